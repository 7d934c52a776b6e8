#include "../command.h"

#include <slipway/operations/inspect.h>

static Error *print_description(Request *request, Ref ref)
{
	g_autoptr(Doc) doc = doc_new();
	TRY(describe_object(request, ref, doc));
	print_doc(stdout, doc);
	return nullptr;
}

static Error *run(Invocation *call)
{
	return run_on_target(call, print_description);
}

const Command describe_command = {
	.name = "describe",
	.usage = "KIND/NAME",
	.summary = "Show an object with its conditions and Events",
	.help = "For an object of any kind: its state, slipway's steps, the conditions that are wrong, its Events, "
	        "finalizers and owners, and then the rest of it. Secret values and private keys are masked.",
	.examples = (const char *const[]){ "slipway describe cluster/edge -n shop", "slipway describe ns/shop", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = run,
};
