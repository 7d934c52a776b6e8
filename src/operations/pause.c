#include <slipway/operations/change.h>

static void set_annotation(cJSON *patch, const char *key, cJSON *value)
{
	if (!json_get(patch, "metadata.annotations"))
		json_set(patch, "metadata.annotations", cJSON_CreateObject());
	json_set_member(json_get(patch, "metadata.annotations"), key, value);
}

/* Resuming takes off every mark that pauses it, whoever set it. */
static cJSON *patch_for(const cJSON *object, bool pause)
{
	static const char *const marks[] = { ANNOTATION_PAUSED, ANNOTATION_KAMAJI_PAUSED };
	cJSON *patch = JSON_OBJECT({ "metadata.uid", json_str(object_uid(object)) });
	if (object_is(object, KIND_CLUSTER))
		json_set(patch, "spec.paused", pause ? json_bool(true) : json_null());
	else if (pause)
		set_annotation(patch, marks[object_is(object, KIND_TENANT_CONTROL_PLANE)], json_str("true"));
	for (size_t i = 0; !pause && i < G_N_ELEMENTS(marks); i++)
		if (object_annotation(object, marks[i]))
			set_annotation(patch, marks[i], json_null());
	return patch;
}

static void add_effect(Doc *doc, const cJSON *object, bool pause)
{
	const char *what = object_is(object, KIND_CLUSTER) ? "it, or anything in it," : "it";
	if (pause) {
		doc_add(doc, 0, TONE_PLAIN,
		        "Nothing will repair, scale or delete %s until it is resumed. What runs keeps running.", what);
		return;
	}
	doc_add(doc, 0, TONE_PLAIN, "Its controller will act on it again.");
	doc_mark(doc, 0, TONE_WARN, "If it was paused to be moved, a copy may be alive on another management cluster.");
	if (object_deleting(object))
		doc_mark(doc, 0, TONE_BAD, "It is being deleted: resuming lets its cloud resources be destroyed.");
}

Error *pause_or_resume_object(Request *request, Ref ref)
{
	if (!g_str_has_suffix(ref.kind, ".cluster.x-k8s.io") && !str_eq(ref.kind, KIND_TENANT_CONTROL_PLANE))
		return error_new(ERR_INVALID, "a %s cannot be paused: only Cluster API's kinds and a TenantControlPlane can",
		                 kind_name(ref.kind));
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	bool pause = !object_paused(object);
	g_autoptr(cJSON) patch = patch_for(object, pause);
	g_autofree char *title = g_strdup_printf("%s %s?", pause ? "Pause" : "Resume", ref_text(ref).text);
	g_autoptr(Doc) effect = doc_new();
	add_effect(effect, object, pause);
	TRY(request_check_writers(request, object, patch));
	TRY(request_confirm(request, &(Question){ .title = title, .body = effect }));
	TRY(request_journal(request, pause ? "pause" : "resume", ref, object, patch));
	return store_patch(request->store, ref, patch, nullptr);
}
