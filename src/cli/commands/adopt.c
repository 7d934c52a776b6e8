#include "../command.h"

#include <slipway/operations/adopt.h>

static Error *run(Invocation *call)
{
	return run_on_target(call, adopt_object);
}

const Command adopt_command = {
	.name = "adopt",
	.usage = "KIND/NAME",
	.summary = "Make an observed cluster managed",
	.help =
	    "Has slipway's core run a whole cluster from now on, or refuses, listing each installed controller and each "
	    "field that slipway does not implement. What exists is the baseline: no machine is replaced.",
	.examples = (const char *const[]){ "slipway adopt cluster/edge -n shop --dry-run",
	                                   "slipway adopt cluster/edge -n shop", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
