/* Waiting, by watch, for objects to be ready or gone. */
#include "validation.h"

#include <slipway/base/clock.h>

#define DEFAULT_TIMEOUT "30s"
constexpr int REMOVAL_TIMEOUT_MS = 300'000;

typedef struct {
	Request *request;
	const char *doomed_uid; /* if set, wait for this to be gone, and not for readiness */
	pthread_mutex_t lock;
	GHashTable *verdicts; /* a UID to its Error, or to null when it is ready */
	bool current;
	Error *trouble;
} Vigil;

static void note_object(Vigil *vigil, const WatchEvent *event)
{
	g_autoptr(cJSON) object = nullptr;
	error_free(json_parse(event->text, event->length, &object));
	if (event->type == WATCH_DELETE)
		g_hash_table_remove(vigil->verdicts, object_uid(object));
	else
		g_hash_table_insert(vigil->verdicts, g_strdup(object_uid(object)),
		                    error_wrap(readiness_of(object), "%s", ref_text(object_ref(object)).text));
}

static void on_event(const WatchEvent *event, void *data)
{
	Vigil *vigil = data;
	LOCKED(&vigil->lock);
	if (event->type == WATCH_LISTING)
		g_hash_table_remove_all(vigil->verdicts);
	if (event->type == WATCH_PUT || event->type == WATCH_DELETE) {
		note_object(vigil, event);
	} else {
		vigil->current = event->type == WATCH_CURRENT;
		error_free(vigil->trouble);
		vigil->trouble = error_copy(event->error);
	}
	request_poke(vigil->request);
}

static Error *verdict(Vigil *vigil, Ref ref)
{
	LOCKED(&vigil->lock);
	if (!vigil->current)
		return vigil->trouble ? error_copy(vigil->trouble)
		                      : error_new(ERR_WAITING, "no answer about %s", ref_text(ref).text);
	if (vigil->doomed_uid)
		return g_hash_table_contains(vigil->verdicts, vigil->doomed_uid)
		           ? error_new(ERR_WAITING, "%s is still being deleted", ref_text(ref).text)
		           : nullptr;
	if (!g_hash_table_size(vigil->verdicts))
		return error_new(ERR_WAITING, "there is no %s", ref.name ? ref_text(ref).text : kind_name(ref.kind));
	const Error *gravest = nullptr;
	GHashTableIter each;
	g_hash_table_iter_init(&each, vigil->verdicts);
	for (void *found; g_hash_table_iter_next(&each, nullptr, &found);)
		if (found && !error_is(gravest, ERR_FAILED))
			gravest = found;
	return error_copy(gravest);
}

static Error *await_verdict(Vigil *vigil, Ref ref, int64_t timeout_ms)
{
	for (int64_t deadline_ms = clock_ms() + timeout_ms;;) {
		g_autoptr(Error) not_yet = verdict(vigil, ref);
		if (!error_retryable(not_yet))
			return g_steal_pointer(&not_yet);
		int64_t left_ms = deadline_ms - clock_ms();
		if (left_ms <= 0)
			return error_wrap(g_steal_pointer(&not_yet), "timed out after %s", clock_age(timeout_ms / 1000).text);
		TRY(error_wrap(request_wait(vigil->request, left_ms), "%s", not_yet->message));
	}
}

/* For the one object, or with no name for all of the kind. */
static Error *keep_vigil(CheckRun *run, Ref ref, const char *doomed_uid, int64_t timeout_ms)
{
	Vigil vigil = {
		.request = run->request,
		.doomed_uid = doomed_uid,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)error_free),
	};
	g_autofree char *fields = ref.name ? g_strconcat("metadata.name=", ref.name, nullptr) : nullptr;
	Watch *watch = store_watch(run->store, QUERY(.kind = ref.kind, .namespace = ref.namespace, .fields = fields),
	                           on_event, &vigil);
	Error *err = await_verdict(&vigil, ref, timeout_ms);
	watch_stop(watch);
	g_hash_table_unref(vigil.verdicts);
	error_free(vigil.trouble);
	return err;
}

void check_wake_core(CheckRun *run, const char *kind)
{
	Request *request = run->request;
	if (run->store == request->store && !request->options.dry_run && engine_reconciler(request->session->engine, kind))
		engine_start(request->session->engine);
}

/* Readiness is read in the preferred version, but one that is not served is a slip. */
static Error *check_version(CheckRun *run, const Resource *resource, const char *version)
{
	if (check_is_preferred(resource, version) || store_info(run->store)->local)
		return nullptr;
	const char *group = kind_group(resource->kind);
	g_autofree char *escaped = g_uri_escape_string(version, nullptr, false);
	g_autofree char *path = g_strconcat(*group ? "/apis/" : "/api", group, "/", escaped, nullptr);
	g_autoptr(GString) reply = nullptr;
	return error_wrap(store_request(run->store, "GET", path, nullptr, nullptr, &reply), "%s in version %s",
	                  resource->plural, version);
}

Error *check_await_gone(CheckRun *run, const cJSON *object)
{
	return keep_vigil(run, object_ref(object), object_uid(object), REMOVAL_TIMEOUT_MS);
}

Error *check_wait(CheckRun *run)
{
	JSON_EACH(wait, run->validation->spec, "wait") {
		const Resource *resource = nullptr;
		TRY(check_resolve(run, wait, &resource));
		TRY(check_version(run, resource, json_get_str(wait, "version", "")));
		check_wake_core(run, resource->kind);
		const char *timeout = json_get_str(wait, "timeout", nullptr);
		Ref ref = REF(resource->kind, resource->namespaced ? json_get_str(wait, "namespace", "") : "",
		              json_get_bool(wait, "all", false) ? nullptr : json_get_str(wait, "name", ""));
		g_autofree char *what =
		    ref.name ? g_strdup(ref_text(ref).text)
		             : g_strdup_printf("all %s%s%s", resource->plural, *ref.namespace ? " in " : "", ref.namespace);
		request_say(run->request, TONE_BUSY, "wait for %s", what);
		if (!run->request->options.dry_run)
			TRY(keep_vigil(run, ref, nullptr, clock_parse_duration_ms(str_empty(timeout) ? DEFAULT_TIMEOUT : timeout)));
	}
	return nullptr;
}
