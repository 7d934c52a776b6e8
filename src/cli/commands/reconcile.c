#include "../command.h"

#include <slipway/operations/phases.h>
#include <slipway/operations/reconcile.h>

static Error *run(Invocation *call)
{
	if (!flag_value(call, "step"))
		return run_on_target(call, reconcile_object);
	g_autofree Ref *ref = nullptr;
	TRY(request_target(call->request, call->args[0], &ref));
	return phases_run_step(call->request, *ref, flag_value(call, "step"));
}

const Command reconcile_command = {
	.name = "reconcile",
	.usage = "KIND/NAME",
	.summary = "Reconcile an object now, showing each step",
	.help = "Reconciles a managed object and what it owns until they settle. For an observed object it wakes the "
	        "upstream controller, by changing an annotation. With --dry-run it reports drift without repairing it.",
	.examples = (const char *const[]){ "slipway reconcile cluster/harbour -n shop",
	                                   "slipway reconcile cluster/harbour --dry-run", nullptr },
	.flags = (const Flag[]){ STEP_FLAG, {} },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
