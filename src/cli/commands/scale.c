#include "../command.h"

#include <slipway/operations/reconcile.h>
#include <slipway/operations/scale.h>

/* Its machines are also the endpoint's back ends, or admitted by it, and no core may be left running to change those.
 */
static Error *await_group(Request *request, const cJSON *group)
{
	Ref ref = object_ref(group);
	g_autoptr(GPtrArray) refs = g_ptr_array_new();
	g_ptr_array_add(refs, &ref);
	TRY(reconcile_until_ready(request, refs));
	g_autoptr(cJSON) cluster = nullptr, infrastructure = nullptr;
	TRY(store_find(request->store, REF(KIND_CLUSTER, ref.namespace, object_cluster_name(group)), &cluster));
	TRY(store_find(request->store, object_follow(cluster, "spec.infrastructureRef"), &infrastructure));
	RunBy run_by = RUN_BY_NOBODY;
	if (infrastructure)
		TRY(object_run_by(request, infrastructure, &run_by));
	return run_by == RUN_BY_SLIPWAY ? reconcile_object(request, object_ref(infrastructure)) : nullptr;
}

static Error *run(Invocation *call)
{
	Request *request = call->request;
	if (!flag_value(call, "replicas"))
		return error_new(ERR_INVALID, "usage: slipway scale KIND/NAME --replicas COUNT");
	g_autofree Ref *target = nullptr;
	g_autoptr(cJSON) group = nullptr;
	TRY(request_target(request, call->args[0], &target));
	TRY(scale_target(request, *target, &group));
	Ref ref = object_ref(group);
	TRY(scale_group(request, ref, flag_value(call, "replicas")));
	RunBy run_by = RUN_BY_UPSTREAM;
	g_autoptr(Error) unknown = object_run_by(request, group, &run_by);
	if (unknown && flag_set(call, "wait"))
		return error_wrap(g_steal_pointer(&unknown), "wait for it");
	if (run_by == RUN_BY_SLIPWAY && flag_set(call, "wait"))
		return await_group(request, group);
	if (run_by == RUN_BY_SLIPWAY && !call->request_options.dry_run)
		request_say(request, TONE_DIM, "The core does this in the console, in slipway serve, or here with --wait.");
	else if (run_by == RUN_BY_NOBODY)
		request_say(request, TONE_WARN, "No controller runs it, so no machine will come or go.");
	else if (flag_set(call, "wait"))
		request_say(request, TONE_DIM, "slipway does not run it, so there is nothing to wait for.");
	return nullptr;
}

const Command scale_command = {
	.name = "scale",
	.usage = "KIND/NAME --replicas COUNT [--wait]",
	.summary = "Change how many machines a group has",
	.help = "Takes a MachineDeployment, a KubeadmControlPlane or one of their Machines, and says what the change "
	        "costs. Machines that go are drained first. A control plane needs an odd number.",
	.examples = (const char *const[]){ "slipway scale md/harbour-md --replicas 5 --wait",
	                                   "slipway scale kcp/harbour-cp --replicas 1 --yes", nullptr },
	.flags = (const Flag[]){ { "replicas", 0, "COUNT", "The number of machines" },
	                         { "wait", 0, nullptr, "Run the core until the objects are ready" },
	                         {} },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
