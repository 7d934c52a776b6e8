/* Cluster API kinds that slipway does not create, and can only clean up. */
#include <slipway/engine/step.h>

#define KIND_RESOURCE_SET_BINDING "ClusterResourceSetBinding.addons.cluster.x-k8s.io"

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
	        { 0 },
	    },
	.cleanup_only = true,
};

static Error *leave_binding(Pass *pass, cJSON *binding)
{
	cJSON *sets = json_get(binding, "spec.bindings"), *own = json_find(sets, "clusterResourceSetName", pass->ref.name);
	if (!own)
		return NULL;
	cJSON_Delete(cJSON_DetachItemViaPointer(sets, own));
	if (!sets->child)
		return store_delete(pass->store, object_ref(binding), object_uid(binding), DELETE_BACKGROUND);
	cJSON *owners = json_get(binding, "metadata.ownerReferences");
	cJSON_Delete(cJSON_DetachItemViaPointer(owners, json_find(owners, "uid", pass->uid)));
	return store_update(pass->store, binding, NULL);
}

static Error *leave_bindings(Pass *pass)
{
	g_autoptr(cJSON) bindings = NULL;
	TRY(store_list(pass->store, QUERY(.kind = KIND_RESOURCE_SET_BINDING, .namespace = pass->ref.namespace), &bindings));
	JSON_EACH(binding, bindings, "")
		TRY(leave_binding(pass, binding));
	return NULL;
}

const Reconciler cluster_resource_set_reconciler = {
	.kind = KIND_CLUSTER_RESOURCE_SET,
	.finalizer = "addons.cluster.x-k8s.io",
	.steps = (const Step[]){ { .name = "Bindings", .cleanup = leave_bindings }, { 0 } },
	.cleanup_only = true,
};
