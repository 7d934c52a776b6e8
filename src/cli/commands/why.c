#include "../command.h"

#include <slipway/operations/why.h>

static Error *run(Invocation *call)
{
	g_autofree Ref *ref = nullptr;
	g_autoptr(Doc) doc = call->output == OUTPUT_TABLE ? doc_new() : nullptr;
	g_autoptr(cJSON) answer = nullptr;
	TRY(request_target(call->request, call->args[0], &ref));
	TRY(why_explain(call->request, *ref, doc, doc ? nullptr : &answer));
	if (doc)
		print_doc(stdout, doc);
	else
		print_data(call, answer);
	return nullptr;
}

const Command why_command = {
	.name = "why",
	.usage = "KIND/NAME",
	.summary = "Say what an object waits for, down to the root causes",
	.help =
	    "Follows what a deleting object waits for, and gives each root cause with its evidence, its remedy and what "
	    "forcing would leave behind. For an object that is not being deleted, it says what keeps it from being "
	    "ready. It changes nothing, and exits 0 whenever it could answer. slipway-runbook(7) explains each cause.",
	.examples =
	    (const char *const[]){ "slipway why cluster/edge -n shop", "slipway why namespace/shop -o json", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = run,
};
