/* Creating a check's objects, and removing exactly those. */
#include "validation.h"

constexpr int GRACE_MS = 15'000;
#define ANNOTATION_DISPOSABLE "slipway.dev/disposable"

static bool is_disposable(const cJSON *object)
{
	return str_eq(object_annotation(object, ANNOTATION_DISPOSABLE), "true");
}

/* A run that was killed has left what it created, whose name this one needs. Only the mark proves that. */
static Error *clear_leftover(CheckRun *run, const cJSON *object)
{
	Ref ref = object_ref(object);
	g_autoptr(cJSON) earlier = nullptr;
	if (*ref.name && is_disposable(object))
		TRY(store_find(run->store, ref, &earlier));
	if (!is_disposable(earlier))
		return nullptr;
	TRY(request_journal(run->request, "delete what a check left", ref, earlier, nullptr));
	TRY(store_delete(run->store, ref, object_uid(earlier), DELETE_BACKGROUND));
	request_say(run->request, TONE_GOOD, "delete %s, which an earlier run left", ref_text(ref).text);
	check_wake_core(run, ref.kind);
	return run->request->options.dry_run ? nullptr : check_await_gone(run, earlier);
}

/* Records it for the clean-up, even when the reply is lost. */
static Error *create(CheckRun *run, const cJSON *object, cJSON **out)
{
	Ref ref = object_ref(object);
	g_autoptr(cJSON) earlier = nullptr;
	g_autoptr(Error) unknown = *ref.name ? store_find(run->store, ref, &earlier) : nullptr;
	TRY(request_journal(run->request, "create for a check", ref, nullptr, nullptr));
	g_autoptr(cJSON) made = nullptr;
	Error *err = store_create(run->store, object, &made);
	if (error_is(err, ERR_UNAVAILABLE) && *ref.name && !unknown && !earlier)
		error_free(store_find(run->store, ref, &made));
	json_set(made, "metadata.managedFields", nullptr);
	if (made)
		cJSON_InsertItemInArray(run->created, 0, json_copy(made));
	if (!err) {
		check_wake_core(run, object_kind(made));
		request_say(run->request, TONE_GOOD, "create %s", ref_text(object_ref(made)).text);
		*out = g_steal_pointer(&made);
	}
	return err;
}

static Error *ensure_namespace(CheckRun *run, const char *name)
{
	g_autoptr(cJSON) found = nullptr;
	if (*name)
		TRY(store_find(run->store, REF(KIND_NAMESPACE, "", name), &found));
	if (found || !*name)
		return nullptr;
	g_autoptr(cJSON) namespace = JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Namespace") },
	                                         { "metadata.name", json_str(name) });
	return error_wrap(create(run, namespace, &found), "create the namespace %s", name);
}

/* A refusal is no error: admission checks count on it, and find the object missing from the list. */
static Error *offer(CheckRun *run, const cJSON *object, cJSON *accepted)
{
	cJSON *made = nullptr;
	g_autoptr(Error) err = create(run, object, &made);
	cJSON_AddItemToArray(accepted, made);
	if (!err || error_retryable(err) || err->kind == ERR_CANCELLED || err->http_status == 401)
		return g_steal_pointer(&err);
	g_autofree char *key = g_strconcat("refused ", ref_text(object_ref(object)).text, nullptr);
	request_say(run->request, TONE_WARN, "%s: %s", key, err->message);
	json_set_member(run->observations, key, json_str(err->message));
	run->refused = true;
	return nullptr;
}

Error *check_create(CheckRun *run)
{
	JSON_EACH(entry, run->validation->spec, "create-resources") {
		cJSON *accepted = cJSON_CreateArray();
		json_set_member(run->resources, json_get_str(entry, "name", ""), accepted);
		TRY(ensure_namespace(run, json_get_str(entry, "namespace", "")));
		JSON_EACH(object, entry, "objects") {
			TRY(request_wait(run->request, 0));
			TRY(clear_leftover(run, object));
			TRY(offer(run, object, accepted));
		}
	}
	return nullptr;
}

/* Takes err. The verdict stands, but what is left is said. */
static void report_leftover(CheckRun *run, const cJSON *object, Error *err)
{
	g_autofree char *key = g_strconcat("not yet removed: ", ref_text(object_ref(object)).text, nullptr);
	request_say(run->request, TONE_WARN, "%s: %s", key, err->message);
	json_set_member(run->observations, key, json_str(err->message));
	error_free(err);
}

static bool is_over(Request *request)
{
	g_autoptr(Error) end = request_wait(request, 0);
	return end;
}

void check_clean_up(CheckRun *run)
{
	/* All are deleted before any is waited for, so that an interruption cuts short only the waiting. */
	g_autoptr(GPtrArray) going = g_ptr_array_new();
	JSON_EACH(object, run->created, "") {
		Propagation propagation = object_is(object, KIND_NAMESPACE) ? DELETE_BACKGROUND : DELETE_FOREGROUND;
		/* A conflict means that the name is now someone else's. */
		Error *err =
		    error_ignore(store_delete(run->store, object_ref(object), object_uid(object), propagation), ERR_CONFLICT);
		if (err)
			report_leftover(run, object, err);
		else if (!run->request->options.dry_run)
			g_ptr_array_add(going, object);
	}
	/* An interrupted check still waits a little: this process may be the one that does the removing. */
	g_autoptr(Request) grace = nullptr;
	CheckRun lingering = *run;
	ARRAY_EACH(const cJSON, object, going) {
		Error *err = check_await_gone(run, object);
		if (err && !grace && is_over(run->request)) {
			grace = request_new(run->request->session, run->request->face, &(RequestOptions){ .timeout_ms = GRACE_MS });
			request_say(grace, TONE_BUSY, "removing what the check created");
			lingering.request = grace;
			run = &lingering;
			error_free(err);
			err = check_await_gone(run, object);
		}
		if (err)
			report_leftover(run, object, err);
		else
			request_say(run->request, TONE_GOOD, "delete %s", ref_text(object_ref(object)).text);
	}
}
