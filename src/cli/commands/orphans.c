#include "../command.h"

#include <slipway/operations/orphans.h>

static Error *run(Invocation *call)
{
	if (flag_set(call, "delete"))
		return orphans_delete(call->request);
	g_autoptr(Doc) doc = call->output == OUTPUT_TABLE ? doc_new() : NULL;
	g_autoptr(cJSON) answer = NULL;
	Error *err = orphans_report(call->request, doc, doc ? NULL : &answer);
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
	.examples = (const char *const[]){ "slipway orphans", "slipway orphans --delete --dry-run", NULL },
	.flags =
	    (const Flag[]){ { "delete", 0, NULL, "Delete those that are certain, with --allow unproven-owner" }, { 0 } },
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run,
};
