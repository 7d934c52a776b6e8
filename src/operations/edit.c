#include <slipway/operations/change.h>
#include <slipway/operations/editor.h>

constexpr int TRIES = 5;

typedef struct {
	const cJSON *object; /* as it was read */
	cJSON *offered;      /* the part of it that went to the editor */
} Edit;

static cJSON *editable_part(const cJSON *object)
{
	static const char *const not_ours[] = {
		"status",
		"metadata.managedFields",
		"metadata.resourceVersion",
		"metadata.generation",
		(ANNOTATION_PATH(ANNOTATION_PROGRESS)),
	};
	cJSON *part = json_copy(object);
	for (size_t i = 0; i < G_N_ELEMENTS(not_ours); i++)
		json_set(part, not_ours[i], nullptr);
	if (!json_count(part, "metadata.annotations"))
		json_set(part, "metadata.annotations", nullptr);
	return part;
}

static Error *check_identity(const YamlFile *file, const cJSON *edited, const cJSON *offered, int *line)
{
	static const char *const fixed[] = { "apiVersion",    "kind",
		                                 "metadata.name", "metadata.namespace",
		                                 "metadata.uid",  "metadata.deletionTimestamp",
		                                 "status" };
	for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++) {
		const cJSON *now = json_get(edited, fixed[i]), *place = now ? now : edited;
		if (!json_equal(now, json_get(offered, fixed[i]))) {
			*line = yaml_line(file, place);
			return yaml_error(file, place, "%s cannot be changed by an edit", fixed[i]);
		}
	}
	return nullptr;
}

/* Adds the path of each field that the patch sets and that has been given some other value meanwhile. */
static void find_clashes(const cJSON *patch, const cJSON *then, const cJSON *now, const char *path, GString *paths)
{
	if (!cJSON_IsObject(patch)) {
		if (!json_equal(then, now) && !json_equal(cJSON_IsNull(patch) ? nullptr : patch, now))
			g_string_append_printf(paths, "%s%s", paths->len ? ", " : "", path);
		return;
	}
	JSON_EACH(member, patch, "") {
		g_autofree char *inner = g_strconcat(path, *path ? "." : "", member->string, nullptr);
		find_clashes(member, json_member(then, member->string), json_member(now, member->string), inner, paths);
	}
}

/* Reads it again, and makes the patch hold for just that version. */
static Error *rebase(Request *request, const Edit *edit, cJSON *patch, cJSON **out)
{
	Ref ref = object_ref(edit->object);
	g_autoptr(cJSON) fresh = nullptr;
	TRY(store_get(request->store, ref, &fresh));
	if (!str_eq(object_uid(fresh), object_uid(edit->object)))
		return error_new(ERR_FAILED, "%s was deleted and made again while you edited it", ref_text(ref).text);
	json_set(patch, "metadata.resourceVersion", nullptr);
	g_autoptr(GString) clashes = g_string_new(nullptr);
	find_clashes(patch, edit->object, fresh, "", clashes);
	if (clashes->len)
		return error_new(ERR_FAILED, "someone else changed %s while you edited it, so nothing was saved", clashes->str);
	json_set(patch, "metadata.resourceVersion", json_copy(json_get(fresh, "metadata.resourceVersion")));
	*out = g_steal_pointer(&fresh);
	return nullptr;
}

static Error *consent_to_finalizers(Request *request, const cJSON *object, const cJSON *edited)
{
	JSON_EACH(entry, object, "metadata.finalizers") {
		const char *name = json_get_str(entry, "", "");
		const Finalizer *known = finalizer_named(request->session->controllers, object_kind(object), name);
		if (!object_has_finalizer(edited, name))
			TRY(request_consent(request, RISK_FORCE_FINALIZER,
			                    "Taking off %s skips its clean-up, and leaves %s. Draining does the clean-up first",
			                    name, known && known->leaves ? known->leaves : "whatever it guards"));
	}
	return nullptr;
}

static Error *confirm(Request *request, const Edit *edit, const cJSON *edited, const cJSON *patch)
{
	g_autoptr(cJSON) before = object_redacted(edit->offered);
	g_autoptr(cJSON) after = object_redacted(edited);
	g_autofree char *old_text = yaml_print(before), *new_text = yaml_print(after);
	g_autoptr(Doc) body = doc_new();
	doc_add_diff(body, 0, old_text, new_text);
	if (object_is(edited, KIND_SECRET))
		JSON_EACH(value, patch, "data")
			doc_mark(body, 0, TONE_WARN, "The hidden value of %s changes.", value->string);
	g_autofree char *title = g_strdup_printf("Save %s?", ref_text(object_ref(edit->object)).text);
	return request_confirm(request, &(Question){ .title = title, .body = body });
}

/* In a trial the store only says whether it would take it. A controller's writes get in between often. */
static Error *send_patch(Request *request, const Edit *edit, cJSON *patch, bool trial)
{
	Ref ref = object_ref(edit->object);
	for (int tries = 1;; tries++) {
		g_autoptr(cJSON) fresh = nullptr;
		g_autoptr(cJSON) saved = nullptr;
		TRY(rebase(request, edit, patch, &fresh));
		if (!trial && tries == 1)
			TRY(request_journal(request, "edit", ref, fresh, nullptr));
		Error *err =
		    trial ? store_try_patch(request->store, ref, patch) : store_patch(request->store, ref, patch, &saved);
		if (saved && json_equal(saved, fresh))
			return error_new(ERR_FAILED, "the store ignored the change: it does not let an edit set those fields");
		if (!error_is(err, ERR_CONFLICT) || tries == TRIES)
			return err;
		error_free(err);
	}
}

static int line_in_message(const char *name, const Error *err)
{
	const char *place = g_str_has_prefix(err->message, name) ? err->message + strlen(name) : "";
	return *place == ':' ? (int)g_ascii_strtoll(place + 1, nullptr, 10) : 0;
}

static Error *save(Request *request, const char *name, const GString *text, int *line, void *data)
{
	const Edit *edit = data;
	g_autoptr(YamlFile) file = nullptr;
	Error *err = yaml_read(name, text->str, text->len, YAML_KUBECTL, &file);
	if (err) {
		*line = line_in_message(name, err);
		return err;
	}
	const cJSON *edited = yaml_documents(file)->child;
	if (!cJSON_IsObject(edited) || edited->next)
		return error_new(ERR_INVALID, "%s: it must hold just the one object", name);
	TRY(check_identity(file, edited, edit->offered, line));
	g_autoptr(cJSON) patch = json_merge_diff(edit->offered, edited);
	if (!patch) {
		request_say(request, TONE_PLAIN, "No field was changed.");
		return nullptr;
	}
	TRY(request_check_writers(request, edit->object, patch));
	TRY(send_patch(request, edit, patch, true));
	TRY(consent_to_finalizers(request, edit->object, edited));
	TRY(confirm(request, edit, edited, patch));
	return send_patch(request, edit, patch, false);
}

Error *edit_object(Request *request, Ref ref)
{
	if (request->session->read_only)
		return error_new(ERR_DENIED, "%s is open read-only", request->session->info->name);
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	g_autoptr(cJSON) offered = editable_part(object);
	g_autofree char *text = yaml_print(offered);
	g_autofree char *name = g_strdup_printf("%s-%s%s%s.yaml", kind_name(ref.kind), ref.namespace,
	                                        str_empty(ref.namespace) ? "" : "-", ref.name);
	return editor_run(request, name, text, save, &(Edit){ object, offered });
}
