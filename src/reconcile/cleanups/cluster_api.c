/* Cluster API kinds that slipway does not create, and can only clean up. */
#include <slipway/engine/step.h>

static Error *delete_part(Pass *pass)
{
	return pass_delete_part(pass, pass->step->data);
}

const Reconciler machine_pool_reconciler = {
	.kind = KIND_MACHINE_POOL,
	.finalizer = "machinepool.cluster.x-k8s.io",
	.steps =
	    (const Step[]){
	        { .name = "Bootstrap", .cleanup = delete_part, .data = "spec.template.spec.bootstrap.configRef" },
	        { .name = "Infrastructure", .cleanup = delete_part, .data = "spec.template.spec.infrastructureRef" },
	        {},
	    },
	.cleanup_only = true,
};
