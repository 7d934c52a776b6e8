#include "../command.h"

#include <slipway/operations/orphans.h>

static Error *run(Invocation *call)
{
	if (flag_set(call, "delete"))
		return orphans_delete(call->request);
	g_autoptr(Doc) doc = call->output == OUTPUT_TABLE ? doc_new() : nullptr;
	g_autoptr(cJSON) answer = nullptr;
	Error *err = orphans_report(call->request, doc, doc ? nullptr : &answer);
	if (doc)
		print_doc(stdout, doc);
	else if (answer)
		print_data(call, answer);
	return err;
}

const Command orphans_command = {
	.name = "orphans",
	.usage = "",
	.summary = "List cloud resources whose owner is gone, with their cost",
	.help =
	    "Looks for balancers, instances, firewalls, addresses, volumes, networks and storage keys in every account that slipway "
	    "or an object has a token for. What an object in any namespace records is never listed. Only what bears this "
	    "store's identity is certain; the rest may belong to another management cluster. It exits 1 if anything "
	    "could not be read.",
	.examples = (const char *const[]){ "slipway orphans", "slipway orphans --delete --dry-run", nullptr },
	.flags =
	    (const Flag[]){ { "delete", 0, nullptr, "Delete those that are certain, with --allow unproven-owner" }, {} },
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
