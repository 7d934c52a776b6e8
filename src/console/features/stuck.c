/* The keys of the Stuck view, and the list of orphans. */
#include "features.h"

#include <slipway/operations/delete.h>
#include <slipway/operations/orphans.h>

static Error *make_orphans(Request *request, Ref, const cJSON *, Doc *doc)
{
	Error *err = orphans_report(request, doc, nullptr);
	/* The report itself says what it lacks. */
	return doc->len ? error_ignore(err, ERR_FAILED) : err;
}

static Error *run_delete(Request *request, Ref, cJSON *)
{
	return orphans_delete(request);
}

static void delete_orphans(Console *console, const Target *)
{
	job_start(console, &(JobSpec){ .title = "delete orphans", .run = run_delete });
}

void show_orphans(Console *console, const Target *)
{
	document_open(console, &orphans_document, (Ref){}, nullptr);
}

/* clang-format off */
const Document orphans_document = {
	.name = "orphans",
	.make = make_orphans,
	.actions = (const Action[]){
		{ "Ctrl-D", "delete", "Delete the certain orphans, and no others", .footer = true, .untargeted = true, .run = delete_orphans },
		{},
	},
};

const Action stuck_actions[] = {
	{ "Enter", "why", "Say what it waits for, down to the root causes", .footer = true, .show = &why_document },
	{ "w", "why", "The same", .show = &why_document },
	{ "Ctrl-D", "drain", "Finish the deletion: show the plan, ask once, and clean up", .footer = true, .operate = drain_object },
	{ "$", "orphans", "List what earlier deletions left in the cloud", .footer = true, .untargeted = true, .run = show_orphans },
	{},
};
/* clang-format on */
