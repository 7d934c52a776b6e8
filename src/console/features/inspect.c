#include "features.h"

#include <slipway/operations/inspect.h>

constexpr int EVENTS_EVERY_S = 10;
constexpr int LOG_EVERY_S = 3;

static Error *make_description(Request *request, Ref ref, const cJSON *, Doc *doc)
{
	return describe_object(request, ref, doc);
}

static Error *make_yaml(Request *request, Ref ref, const cJSON *, Doc *doc)
{
	return inspect_yaml(request, ref, doc);
}

static Error *make_secret(Request *request, Ref ref, const cJSON *, Doc *doc)
{
	return inspect_secret(request, ref, doc);
}

static Error *make_tree(Request *request, Ref ref, const cJSON *, Doc *doc)
{
	return inspect_tree(request, ref, doc);
}

static Error *make_logs(Request *request, Ref ref, const cJSON *args, Doc *doc)
{
	return inspect_logs(request, ref, json_get_bool(args, "whole", false), doc);
}

static void show_whole_log(Console *console, const Target *target)
{
	document_open(console, &logs_document, target->subject, JSON_OBJECT({ "whole", json_bool(true) }));
}

static const Action logs_actions[] = {
	{ "l", "every line", "Every line, not just those that name the object", .footer = true, .run = show_whole_log },
	{},
};
static const Action tree_actions[] = {
	{ "Enter", "describe", "Describe the object", .show = &describe_document },
	{},
};

const Document describe_document = { "describe", make_description, .every_s = EVENTS_EVERY_S, .yaml = true };
const Document yaml_document = { "yaml", make_yaml, .yaml = true };
const Document secret_document = { "decoded", make_secret };
const Document tree_document = { "tree", make_tree, tree_actions };
const Document logs_document = { "logs", make_logs, logs_actions, .every_s = LOG_EVERY_S, .tail = true };

static Error *find_owner(Request *request, Ref ref, cJSON *args)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	const cJSON *chosen = json_first(object, "metadata.ownerReferences");
	JSON_EACH(reference, object, "metadata.ownerReferences")
		chosen = json_get_bool(reference, "controller", false) ? reference : chosen;
	Ref owner = object_resolve(object, chosen);
	json_set(args, "owner", owner.name ? ref_to_json(owner) : nullptr);
	return nullptr;
}

static void open_owner(Console *console, Ref ref, const cJSON *args)
{
	if (json_get(args, "owner"))
		document_open(console, &describe_document, ref_from_json(json_get(args, "owner")), nullptr);
	else
		console_say(console, TONE_DIM, "%s has no owner.", ref_text(ref).text);
}

void show_owner(Console *console, const Target *target)
{
	job_start(console, &(JobSpec){ "find the owner", JOB_QUIET, target->ref, .run = find_owner, .done = open_owner });
}
