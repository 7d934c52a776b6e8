#include "listed.h"

#include <slipway/base/clock.h>
#include <slipway/operations/inspect.h>
#include <slipway/operations/state.h>

constexpr int MOST_EVENTS = 30;

static void add_heading(Doc *doc, const char *title)
{
	doc_add(doc, 0, TONE_PLAIN, " ");
	doc_add(doc, 0, TONE_HEADING, "%s", title);
}

static Age age_at(const cJSON *root, const char *path)
{
	return clock_age(clock_unix() - clock_parse(json_get_str(root, path, nullptr)));
}

static void add_identity(Request *request, const cJSON *object, Doc *doc)
{
	Ref ref = object_ref(object);
	RowState state = state_as_listed(request->session, object);
	doc_add(doc, 0, TONE_HEADING, "%s", ref_text(ref).text)->about = ref_copy(ref);
	if (object_deleting(object))
		doc_add_deletion(doc, object);
	else if (*state.text)
		doc_mark(doc, 0, state.tone, "%s", state.text);
	doc_add(doc, 0, TONE_DIM, "Made %s ago, UID %s\n%s", age_at(object, "metadata.creationTimestamp").text,
	        object_uid(object), json_get_str(object, "apiVersion", ""));
}

static void add_steps(Request *request, const cJSON *object, Doc *doc)
{
	g_autoptr(cJSON) progress = engine_progress(request->session->engine, object);
	if (!progress)
		return;
	add_heading(doc, "Steps");
	doc_add_progress(doc, 1, progress);
}

/* What is wrong comes first, in full; what is well takes one line. */
static void add_conditions(const cJSON *object, Doc *doc)
{
	if (!json_count(object, "status.conditions"))
		return;
	add_heading(doc, "Conditions");
	doc_add_conditions(doc, 1, object);
	g_autoptr(GString) well = g_string_new(nullptr);
	JSON_EACH(condition, object, "status.conditions")
		if (condition_tone(condition) == TONE_GOOD)
			g_string_append_printf(well, "%s%s%s", well->len ? ", " : "",
			                       json_is(condition, "status", "True") ? "" : "not ",
			                       json_get_str(condition, "type", ""));
	if (well->len)
		doc_mark(doc, 1, TONE_GOOD, "%s", well->str);
}

static int64_t event_time(const cJSON *event)
{
	static const char *const paths[] = { "series.lastObservedTime", "lastTimestamp", "eventTime",
		                                 "metadata.creationTimestamp" };
	int64_t time = 0;
	for (size_t i = 0; !time && i < G_N_ELEMENTS(paths); i++)
		time = clock_parse(json_get_str(event, paths[i], nullptr));
	return time;
}

static int newest_first(const void *a, const void *b)
{
	int64_t first = event_time(*(cJSON *const *)a), second = event_time(*(cJSON *const *)b);
	return (first < second) - (first > second);
}

static void add_event(const cJSON *event, Doc *doc)
{
	int64_t count = json_get_int(event, "series.count", json_get_int(event, "count", 1));
	g_autofree char *times = count > 1 ? g_strdup_printf(", %" G_GINT64_FORMAT " times", count) : nullptr;
	doc_mark(doc, 1, json_is(event, "type", "Warning") ? TONE_WARN : TONE_PLAIN, "%s ago%s  %s: %s",
	         clock_age(clock_unix() - event_time(event)).text, times ? times : "", json_get_str(event, "reason", ""),
	         json_get_str(event, "message", ""));
}

static void add_events(Request *request, const cJSON *object, Doc *doc)
{
	if (request->session->info->local)
		return;
	add_heading(doc, "Events");
	g_autofree char *about = g_strconcat("involvedObject.uid=", object_uid(object), nullptr);
	g_autoptr(cJSON) events = nullptr;
	g_autoptr(Error) err =
	    store_list(request->store, QUERY(KIND_EVENT, object_namespace(object), .fields = about), &events);
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	JSON_EACH(event, events, "")
		g_ptr_array_add(sorted, event);
	g_ptr_array_sort(sorted, newest_first);
	if (err)
		doc_mark(doc, 1, TONE_WARN, "Unknown: %s", err->message);
	else if (!sorted->len)
		doc_add(doc, 1, TONE_DIM, "None.");
	for (guint i = 0; i < MIN(sorted->len, MOST_EVENTS); i++)
		add_event(sorted->pdata[i], doc);
	if (sorted->len > MOST_EVENTS)
		doc_add(doc, 1, TONE_DIM, "And %u older.", sorted->len - MOST_EVENTS);
}

static void add_ties(Request *request, const cJSON *object, Doc *doc)
{
	if (json_count(object, "metadata.finalizers"))
		add_heading(doc, "Finalizers");
	JSON_EACH(name, object, "metadata.finalizers") {
		const char *text = json_get_str(name, "", "");
		const Finalizer *known = finalizer_named(request->session->controllers, object_kind(object), text);
		doc_add(doc, 1, TONE_PLAIN, "%s%s%s", text, known ? ", of " : "", known ? known->controller->title : "");
	}
	if (json_count(object, "metadata.ownerReferences"))
		add_heading(doc, "Owners");
	JSON_EACH(reference, object, "metadata.ownerReferences") {
		Ref owner = object_resolve(object, reference);
		if (owner.name)
			doc_add(doc, 1, TONE_PLAIN, "%s %s", kind_name(owner.kind), owner.name);
	}
}

static void add_yaml(Doc *doc, int depth, const cJSON *value)
{
	g_autofree char *text = yaml_print(value);
	doc_add_verbatim(doc, depth, text);
}

/* All that the sections before it have not said. */
static void add_the_rest(const cJSON *object, Doc *doc)
{
	static const char *const said[] = { "apiVersion", "kind", "status.conditions",
		                                (ANNOTATION_PATH(ANNOTATION_PROGRESS)),
		                                (ANNOTATION_PATH("kubectl.kubernetes.io/last-applied-configuration")) };
	g_autoptr(cJSON) rest = object_redacted(object);
	for (size_t i = 0; i < G_N_ELEMENTS(said); i++)
		json_set(rest, said[i], nullptr);
	g_autoptr(cJSON) metadata = json_take(rest, "metadata");
	g_autoptr(cJSON) marks =
	    JSON_OBJECT({ "labels", json_take(metadata, "labels") }, { "annotations", json_take(metadata, "annotations") });
	const cJSON *const groups[] = { marks, rest };
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
		JSON_EACH(member, groups[i], "") {
			if (cJSON_IsObject(member) && !member->child)
				continue;
			g_autofree char *title = g_strdup(member->string);
			title[0] = g_ascii_toupper(title[0]);
			add_heading(doc, title);
			add_yaml(doc, 1, member);
		}
	}
}

/* While the server is away it gives what was last seen, if anything, as well as the error. */
static Error *read_or_recall(Request *request, Ref ref, cJSON **out)
{
	CacheState state = cache_state(request->session->cache, ref.kind);
	g_autoptr(Error) trouble = state.trouble;
	g_autoptr(Entry) entry = cache_get(request->session->cache, ref);
	if (!entry || !error_is(trouble, ERR_UNAVAILABLE))
		return store_get(request->store, ref, out);
	*out = entry_parse(entry);
	return g_steal_pointer(&trouble);
}

Error *describe_object(Request *request, Ref ref, Doc *doc)
{
	g_autoptr(cJSON) object = nullptr;
	Error *err = read_or_recall(request, ref, &object);
	if (!object)
		return err;
	add_identity(request, object, doc);
	add_steps(request, object, doc);
	add_conditions(object, doc);
	if (!err)
		add_events(request, object, doc);
	add_ties(request, object, doc);
	add_the_rest(object, doc);
	return err;
}

Error *inspect_yaml(Request *request, Ref ref, Doc *doc)
{
	g_autoptr(cJSON) object = nullptr;
	Error *err = read_or_recall(request, ref, &object);
	if (!object)
		return err;
	g_autoptr(cJSON) safe = object_redacted(object);
	add_yaml(doc, 0, safe);
	return err;
}

Error *inspect_secret(Request *request, Ref ref, Doc *doc)
{
	g_autoptr(cJSON) secret = nullptr;
	TRY(store_get(request->store, ref, &secret));
	JSON_EACH(member, secret, "data") {
		g_autoptr(GString) value = nullptr;
		TRY(object_secret_value(secret, member->string, &value));
		doc_add(doc, 0, TONE_HEADING, "%s", member->string);
		if (g_utf8_validate_len(value->str, value->len, nullptr))
			doc_add_verbatim(doc, 1, value->str);
		else
			doc_add(doc, 1, TONE_DIM, "%zu bytes that are not text", value->len);
	}
	if (!doc->len)
		doc_add(doc, 0, TONE_DIM, "It holds nothing.");
	return nullptr;
}
