#include "step_lines.h"

#include <slipway/base/clock.h>
#include <slipway/operations/request.h>

typedef struct {
	Request request;
	Face quiet_face; /* a rehearsal's */
	int64_t deadline_ms;
	GPtrArray *journal_ids;
	GPtrArray *consents; /* "RISK: text", given or assumed */
	bool subscribed;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool poked, cancelled;

	pthread_mutex_t show_lock; /* steps are shown from the workers too */
	StepLines *steps;
	GHashTable *own_passes; /* a Ref * to the GThread whose passes over it are the only ones shown */
} Inside;

static Inside *inside(const Request *request)
{
	return (Inside *)request;
}

Request *request_new(Session *session, const Face *face, const RequestOptions *options)
{
	Inside *self = g_new(Inside, 1);
	*self = (Inside){
		.request = { .session = session, .face = face, .options = *options },
		.deadline_ms = options->timeout_ms ? clock_ms() + options->timeout_ms : INT64_MAX,
		.journal_ids = g_ptr_array_new_with_free_func(g_free),
		.consents = g_ptr_array_new_with_free_func(g_free),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER,
		.show_lock = PTHREAD_MUTEX_INITIALIZER,
		.steps = step_lines_new(),
		.own_passes = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, nullptr),
	};
	self->request.gate = (Gate){
		.read_only = session->read_only,
		.dry_run = options->dry_run,
		.urgent = true,
		.writes = g_ptr_array_new_with_free_func(g_free),
	};
	self->request.store = store_with_gate(session->store, &self->request.gate);
	return &self->request;
}

Request *request_rehearsal(const Request *request)
{
	RequestOptions options = request->options;
	options.dry_run = true;
	Request *rehearsal = request_new(request->session, nullptr, &options);
	rehearsal->face = &inside(rehearsal)->quiet_face;
	return rehearsal;
}

void request_show(Request *request, const Doc *doc)
{
	LOCKED(&inside(request)->show_lock);
	if (request->face->show && doc->len)
		request->face->show(request->face->data, doc);
}

void request_say(Request *request, Tone tone, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	g_autoptr(Doc) doc = doc_new();
	doc_add(doc, 0, tone, "%s", text)->marked = tone >= TONE_GOOD && tone <= TONE_BAD;
	request_show(request, doc);
}

static bool follows(const Inside *self, Ref ref)
{
	const GThread *only = g_hash_table_lookup(self->own_passes, &ref);
	return only ? only == g_thread_self() : step_lines_follows(self->steps, ref);
}

static void show_changed_steps(Request *request, Ref ref, const cJSON *progress, bool only_if_followed)
{
	g_autoptr(Doc) doc = doc_new();
	LOCKED(&inside(request)->show_lock);
	if (!request->face->show || (only_if_followed && !follows(inside(request), ref)))
		return;
	step_lines_add(inside(request)->steps, ref, progress, doc);
	if (doc->len)
		request->face->show(request->face->data, doc);
}

/* Gives when to call it again. */
static int64_t show_lasting_waits(Request *request)
{
	g_autoptr(Doc) doc = doc_new();
	LOCKED(&inside(request)->show_lock);
	int64_t next_ms = step_lines_add_due(inside(request)->steps, doc);
	if (doc->len)
		request->face->show(request->face->data, doc);
	return next_ms;
}

void request_show_progress(Request *request, Ref ref, const cJSON *progress)
{
	show_changed_steps(request, ref, progress, false);
}

void request_poke(Request *request)
{
	Inside *self = inside(request);
	LOCKED(&self->lock);
	self->poked = true;
	pthread_cond_broadcast(&self->wake);
}

void request_cancel(Request *request)
{
	Inside *self = inside(request);
	LOCKED(&self->lock);
	self->cancelled = true;
	pthread_cond_broadcast(&self->wake);
}

static void on_engine(const Ref *ref, const cJSON *progress, void *data)
{
	if (ref)
		show_changed_steps(data, *ref, progress, true);
	else
		request_poke(data);
}

static void on_cache(const char *, const Entry *, const Entry *, void *data)
{
	request_poke(data);
}

static void subscribe(Request *request)
{
	if (inside(request)->subscribed)
		return;
	inside(request)->subscribed = true;
	engine_subscribe(request->session->engine, on_engine, request);
	cache_subscribe(request->session->cache, on_cache, request);
	/* Whatever changed before now was missed. */
	request_poke(request);
}

void request_follow(Request *request, Ref ref)
{
	subscribe(request);
	LOCKED(&inside(request)->show_lock);
	step_lines_follow(inside(request)->steps, ref);
}

void request_follow_own(Request *request, Ref ref)
{
	subscribe(request);
	LOCKED(&inside(request)->show_lock);
	g_hash_table_insert(inside(request)->own_passes, ref_copy(ref), g_thread_self());
}

/* False if only the time ended it. */
static bool sleep_until(Inside *self, int64_t until_ms)
{
	LOCKED(&self->lock);
	while (!self->poked && !self->cancelled && clock_ms() < until_ms)
		clock_wait(&self->wake, &self->lock, until_ms);
	return self->poked || self->cancelled;
}

Error *request_wait(Request *request, int64_t max_ms)
{
	Inside *self = inside(request);
	if (max_ms > 0)
		subscribe(request);
	int64_t until_ms = clock_ms() + MIN(max_ms, self->deadline_ms - clock_ms());
	for (bool woken = false; !woken && clock_ms() < until_ms;) {
		int64_t next_ms = show_lasting_waits(request);
		woken = sleep_until(self, MIN(next_ms, until_ms));
	}
	LOCKED(&self->lock);
	self->poked &= max_ms <= 0;
	if (self->cancelled)
		return error_new(ERR_CANCELLED, "interrupted");
	if (clock_ms() >= self->deadline_ms)
		return error_new(ERR_WAITING, "timed out after %s", clock_age(request->options.timeout_ms / 1000).text);
	return nullptr;
}

void request_free(Request *request)
{
	if (!request)
		return;
	Inside *self = inside(request);
	if (self->subscribed) {
		engine_unsubscribe(request->session->engine, on_engine, request);
		cache_unsubscribe(request->session->cache, on_cache, request);
	}
	store_free(request->store);
	g_ptr_array_unref(request->gate.writes);
	g_ptr_array_unref(self->journal_ids);
	g_ptr_array_unref(self->consents);
	step_lines_free(self->steps);
	g_hash_table_unref(self->own_passes);
	g_free(self);
}

static void show_plan(Request *request)
{
	g_autoptr(Doc) doc = doc_new();
	doc_add(doc, 0, TONE_HEADING,
	        request->gate.writes->len ? "Dry run. It would:" : "Dry run. It would change nothing.");
	ARRAY_EACH(const char, write, request->gate.writes)
		doc_mark(doc, 1, TONE_PLAIN, "%s", write);
	ARRAY_EACH(const char, consent, request_risks(request))
		doc_mark(doc, 1, TONE_WARN, "need --allow %s", consent);
	request_show(request, doc);
}

void request_finish(Request *request, const Error *outcome)
{
	GPtrArray *ids = inside(request)->journal_ids;
	if (request->options.dry_run && (!outcome || request->gate.writes->len))
		show_plan(request);
	ARRAY_EACH(const char, id, ids) {
		/* The writes go with the last entry alone, or many objects would each repeat them all. */
		const GPtrArray *writes = id == array_at(ids, ids->len - 1) ? request->gate.writes : nullptr;
		g_autoptr(Error) unwritten = journal_end(request->session->journal, id, writes, outcome);
		if (unwritten)
			request_say(request, TONE_WARN, "%s", unwritten->message);
	}
	g_ptr_array_set_size(ids, 0);
}

static Error *refuse_if_read_only(const Request *request)
{
	if (!request->session->read_only)
		return nullptr;
	return error_new(ERR_DENIED, "%s is open read-only: nothing was changed", request->session->info->name);
}

Error *request_journal(Request *request, const char *action, Ref ref, const cJSON *before, const cJSON *detail)
{
	if (request->options.dry_run)
		return nullptr;
	TRY(refuse_if_read_only(request));
	char *id = nullptr;
	TRY(journal_begin(request->session->journal, action, ref, before, detail, &id));
	g_ptr_array_add(inside(request)->journal_ids, id);
	return nullptr;
}

Error *request_confirm(Request *request, const Question *question)
{
	if (!request->options.dry_run) {
		TRY(refuse_if_read_only(request));
		if (!request->options.yes && request->face->ask)
			return request->face->ask(request->face->data, question);
	}
	if (question->body)
		request_show(request, question->body);
	if (request->options.dry_run || request->options.yes)
		return nullptr;
	return error_new(ERR_FAILED, "%s There is no terminal to ask on: add --yes to go ahead", question->title);
}

Error *request_consent(Request *request, const char *risk, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	g_autofree char *consent = g_strdup_printf("%s: %s", risk, text);
	GPtrArray *consents = inside(request)->consents;
	if (g_ptr_array_find_with_equal_func(consents, consent, g_str_equal, nullptr))
		return nullptr;
	if (!request->options.dry_run && !(request->options.allow && g_strv_contains(request->options.allow, risk))) {
		TRY(refuse_if_read_only(request));
		/* --yes means that nobody is there to be asked. */
		if (!request->face->ask || request->options.yes)
			return error_hint(error_new(ERR_CONSENT, "%s", text), "That needs consent: --allow %s", risk);
		g_autofree char *title = g_strdup_printf("Allow %s?", risk);
		g_autoptr(Doc) body = doc_new();
		doc_mark(body, 0, TONE_WARN, "%s", text);
		TRY(request->face->ask(request->face->data, &(Question){ .title = title, .body = body }));
	}
	g_ptr_array_add(consents, g_steal_pointer(&consent));
	return nullptr;
}

const GPtrArray *request_risks(const Request *request)
{
	return inside(request)->consents;
}

static Error *consent_in_pass(const char *risk, const char *text, void *data)
{
	return request_consent(data, risk, "%s", text);
}

PassOptions request_pass_options(Request *request)
{
	return (PassOptions){
		.store = request->store, .gate = &request->gate, .consent = consent_in_pass, .consent_data = request
	};
}
