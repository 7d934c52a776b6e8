#include "app.h"
#include "terminal.h"

#include <slipway/base/clock.h>

constexpr int LEAST_REST_MS = 100;
constexpr int RETRY_MS = 3000;
constexpr int FAILURE_LINES = 3;

/* What makes an open document out of date. Other threads consult it, and the watch may outlive the screen. */
typedef struct {
	pthread_mutex_t mutex;
	GHashTable *objects; /* of Ref * */
	const char *namespace;
	char *cluster; /* Null: the whole namespace, if that is set */
	Watch *watch;
	int outdated;
} Interest;

typedef struct {
	const Document *document;
	Session *session;
	cJSON *object, *args;
	Pager pager;
	Interest *interest;
	Job *job;
	char *failure;
	int64_t started_ms, rest_until, due_ms;
	int jobs_ended;
} OpenDocument;

/* One run of make. */
typedef struct {
	OpenDocument *open; /* for the main thread alone */
	const Document *document;
	cJSON *object, *args;
	Doc *doc;
} Making;

static void outdate(Interest *interest)
{
	if (g_atomic_int_compare_and_exchange(&interest->outdated, false, true))
		terminal_wake();
}

static void consider(Interest *interest, Ref ref, const char *cluster)
{
	LOCKED(&interest->mutex);
	bool near = interest->namespace && str_eq(ref.namespace, interest->namespace) &&
	            (!interest->cluster || str_eq(cluster, interest->cluster));
	if (near || g_hash_table_contains(interest->objects, &ref))
		outdate(interest);
}

static void cache_changed(const char *, const Entry *before, const Entry *after, void *data)
{
	const Entry *entry = after ? after : before;
	if (entry)
		consider(data, entry->ref, entry->cluster);
	else
		outdate(data);
}

static void core_changed(const Ref *ref, const cJSON *, void *data)
{
	if (ref)
		consider(data, *ref, nullptr);
}

static void object_changed(const WatchEvent *event, void *data)
{
	if (event->type == WATCH_PUT || event->type == WATCH_DELETE)
		outdate(data);
}

static void interest_free(void *data)
{
	Interest *interest = data;
	g_clear_pointer(&interest->watch, watch_stop);
	g_hash_table_unref(interest->objects);
	g_free(interest->cluster);
	pthread_mutex_destroy(&interest->mutex);
	g_free(interest);
}

static Interest *interest_new(Session *session, Ref ref)
{
	Interest *interest = g_new(Interest, 1);
	*interest = (Interest){ .mutex = PTHREAD_MUTEX_INITIALIZER,
		                    .objects = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, nullptr) };
	if (!ref.name)
		return interest;
	g_hash_table_add(interest->objects, ref_copy(ref));
	g_autoptr(Entry) entry = cache_get(session->cache, ref);
	if (str_eq(ref.kind, KIND_NAMESPACE)) {
		interest->namespace = str_intern(ref.name);
	} else if (entry && entry->cluster) {
		interest->namespace = str_intern(ref.namespace);
		interest->cluster = g_strdup(entry->cluster);
	}
	g_autofree char *by_name = g_strconcat("metadata.name=", ref.name, nullptr);
	if (!entry)
		interest->watch =
		    store_watch(session->store, QUERY(ref.kind, ref.namespace, .fields = by_name, .metadata_only = true),
		                object_changed, interest);
	cache_subscribe(session->cache, cache_changed, interest);
	engine_subscribe(session->engine, core_changed, interest);
	return interest;
}

static void take_interest(Interest *interest, const Doc *doc)
{
	LOCKED(&interest->mutex);
	ARRAY_EACH(const DocLine, line, doc)
		if (line->about)
			g_hash_table_add(interest->objects, ref_copy(*line->about));
}

static Error *make(Request *request, void *data)
{
	const Making *making = data;
	return making->document->make(request, ref_from_json(making->object), making->args, making->doc);
}

static void made(Console *, const Error *outcome, void *data)
{
	Making *making = data;
	OpenDocument *open = making->open;
	int64_t now = clock_ms(), again_ms = error_retryable(outcome) ? RETRY_MS : open->document->every_s * 1000;
	open->job = nullptr;
	/* However busy the object is, the document takes no more than a third of a thread. */
	open->rest_until = now + MAX(LEAST_REST_MS, 2 * (now - open->started_ms));
	open->due_ms = again_ms ? now + again_ms : 0;
	str_replace(&open->failure, outcome ? g_strdup(outcome->message) : nullptr);
	if (outcome && !making->doc->len)
		return;
	take_interest(open->interest, making->doc);
	pager_set(&open->pager, g_steal_pointer(&making->doc));
}

static void making_free(void *data)
{
	Making *making = data;
	cJSON_Delete(making->object);
	cJSON_Delete(making->args);
	g_clear_pointer(&making->doc, g_ptr_array_unref);
	g_free(making);
}

static bool update(Console *console, void *state)
{
	static const JobCalls calls = { make, made, making_free };
	OpenDocument *open = state;
	if (open->job || screen_top(console)->state != open)
		return false;
	int64_t now = clock_ms();
	bool outdated = g_atomic_int_get(&open->interest->outdated) || open->jobs_ended != console->jobs_ended;
	if (!outdated && !open->due_ms)
		return false;
	int64_t due = outdated ? open->rest_until : open->due_ms;
	if (due > now) {
		console_update_in(console, due - now);
		return false;
	}
	g_atomic_int_set(&open->interest->outdated, false);
	open->jobs_ended = console->jobs_ended;
	open->started_ms = now;
	Making making = { open, open->document, json_copy(open->object), json_copy(open->args), doc_new() };
	open->job = job_run(console, open->document->name, JOB_QUIET, &calls, g_memdup2(&making, sizeof making));
	return false;
}

static void draw(Console *console, void *state, Area area)
{
	OpenDocument *open = state;
	Doc *notice = doc_new();
	if (open->failure)
		doc_mark(notice, 0, TONE_BAD, "%s%s", open->pager.doc ? "Out of date: " : "", open->failure);
	else if (!open->pager.doc)
		doc_add(notice, 0, TONE_DIM, "Reading…");
	draw_doc(notice, &area, open->pager.doc ? FAILURE_LINES : area.height - 1);
	const Ref *about = pager_about(&open->pager);
	if (console->pane_open)
		pager_draw(&open->pager, area);
	else
		pager_draw_with_rule(&open->pager, area, about ? ref_text(*about).text : nullptr);
}

static void target_line(void *state, Target *target)
{
	const OpenDocument *open = state;
	const Ref *about = pager_about(&open->pager);
	target->subject = ref_from_json(open->object);
	target->ref = about ? *about : target->subject;
	target->item = open->args;
}

static Pager *pager_of(void *state)
{
	return &((OpenDocument *)state)->pager;
}

static void refresh(void *state)
{
	OpenDocument *open = state;
	open->rest_until = 0;
	outdate(open->interest);
}

static void free_document(Console *console, void *state)
{
	OpenDocument *open = state;
	if (open->job)
		job_abandon(console, open->job);
	if (ref_from_json(open->object).name) {
		cache_unsubscribe(open->session->cache, cache_changed, open->interest);
		engine_unsubscribe(open->session->engine, core_changed, open->interest);
	}
	console_dispose(console, interest_free, open->interest);
	pager_clear(&open->pager);
	cJSON_Delete(open->object);
	cJSON_Delete(open->args);
	g_free(open->failure);
	g_free(open);
}

static const ScreenType document_screen = {
	.actions = reading_actions,
	.draw = draw,
	.free = free_document,
	.update = update,
	.target = target_line,
	.pager = pager_of,
	.refresh = refresh,
};

static OpenDocument *open_on_top(const Console *console)
{
	const Screen *top = screen_top(console);
	return top && top->type == &document_screen ? top->state : nullptr;
}

const Document *document_in_view(const Console *console)
{
	return open_on_top(console) ? open_on_top(console)->document : nullptr;
}

void document_open(Console *console, const Document *document, Ref ref, cJSON *args)
{
	OpenDocument *under = open_on_top(console);
	g_autoptr(cJSON) object = ref_to_json(ref);
	bool same_object = under && json_equal(under->object, object);
	if (same_object && under->document == document && json_equal(under->args, args)) {
		cJSON_Delete(args);
		refresh(under);
		return;
	}
	OpenDocument *open = g_new(OpenDocument, 1);
	*open = (OpenDocument){
		.document = document,
		.session = console->session,
		.object = g_steal_pointer(&object),
		.args = args,
		.pager = { .selects = true, .tail = document->tail, .yaml = document->yaml },
		.interest = interest_new(console->session, ref),
	};
	refresh(open);
	char *crumb = ref.name && !same_object ? g_strconcat(document->name, " ", ref_text(ref).text, nullptr)
	                                       : g_strdup(document->name);
	screen_push(console, &document_screen, open, crumb, document->actions);
}
