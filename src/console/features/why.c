/* The live tree of what an object waits for. */
#include "features.h"

#include <slipway/operations/delete.h>
#include <slipway/operations/why.h>

static Error *make(Request *request, Ref ref, const cJSON *, Doc *doc)
{
	g_autoptr(Error) err = why_explain(request, ref, doc, nullptr);
	if (!error_is(err, ERR_NOT_FOUND))
		return g_steal_pointer(&err);
	doc_mark(doc, 0, TONE_GOOD, "%s is gone.", ref_text(ref).text);
	return nullptr;
}

static Error *run_drain(Request *request, Ref ref, cJSON *)
{
	return drain_object(request, ref);
}

/* Wherever the cursor is, the whole deletion is drained, since its order matters. */
static void drain_subject(Console *console, const Target *target)
{
	job_start(console, &(JobSpec){ .title = "drain", .ref = target->subject, .run = run_drain });
}

const Document why_document = {
	.name = "why",
	.make = make,
	.every_s = 10,
	.actions =
	    (const Action[]){
	        { "Enter", "drain", "Finish the deletion: show the plan, ask once, and clean up", .footer = true,
	          .run = drain_subject },
	        {},
	    },
};
