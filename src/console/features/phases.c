/* The keys of the Phases and Add-ons views, whose rows are steps of a control plane. */
#include "features.h"

#include <slipway/operations/phases.h>

constexpr int COMPARE_EVERY_S = 10;

static Error *make_diff(Request *request, Ref ref, const cJSON *args, Doc *doc)
{
	g_autoptr(cJSON) steps = nullptr;
	TRY(phases_diff(request, ref, json_get_str(args, "id", nullptr), &steps));
	phases_diff_describe(steps, doc);
	return nullptr;
}

static Error *run_step(Request *request, Ref ref, cJSON *args)
{
	return phases_run_step(request, ref, json_get_str(args, "id", ""));
}

static void start_step(Console *console, const Target *target)
{
	job_start(console,
	          &(JobSpec){ .title = "run", .ref = target->subject, .args = json_copy(target->item), .run = run_step });
}

/* The row's object is the whole control plane, which is not what anyone means to delete or scale here. */
static void explain_changing(Console *console, const Target *)
{
	console_say(console, TONE_DIM,
	            "A step is changed or turned off in its control plane's spec: press e to edit that.");
}

/* clang-format off */
const Action step_actions[] = {
	{ "Enter", "diff", "Compare the cluster with this step, and show its last repair", .footer = true, .show = &diff_document },
	{ "r", "run", "Run this step now, or wake its controller", .footer = true, .run = start_step },
	{ "Ctrl-D s u U", "change", "Say how a step is changed or turned off", .run = explain_changing },
	{},
};
/* clang-format on */

/* It has the same keys, but for the one that opens it. */
const Document diff_document = { "diff", make_diff, &step_actions[1], .every_s = COMPARE_EVERY_S };
