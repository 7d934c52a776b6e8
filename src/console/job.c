#include "running_job.h"
#include "terminal.h"

#include <slipway/base/clock.h>
#include <slipway/base/counted.h>

Job *job_ref(Job *job)
{
	return counted_ref(job);
}

static void job_clear(void *data)
{
	Job *job = data;
	g_free(job->title);
	pager_clear(&job->output);
	g_ptr_array_unref(job->unseen);
	g_free(job->answer);
	error_free(job->outcome);
	pthread_mutex_destroy(&job->mutex);
	pthread_cond_destroy(&job->changed);
}

void job_unref(Job *job)
{
	counted_unref(job, job_clear);
}

static void *run_thread(void *data)
{
	Job *job = data;
	Error *outcome = job->calls->work(job->request, job->data);
	request_finish(job->request, outcome);
	LOCKED(&job->mutex);
	job->outcome = outcome;
	job->ended = true;
	terminal_wake();
	return nullptr;
}

Job *job_run(Console *console, const char *title, JobDisplay display, const JobCalls *calls, void *data)
{
	Job *job = counted_new(sizeof(Job));
	*job = (Job){
		.title = g_strdup(title),
		.display = display,
		.calls = calls,
		.data = data,
		.face = job_face(job),
		.output = { .tail = true },
		.started_ms = clock_ms(),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.unseen = doc_new(),
	};
	job->request = request_new(console->session, &job->face, &(RequestOptions){});
	g_ptr_array_add(console->jobs, job);
	if (display != JOB_QUIET) {
		g_clear_pointer(&console->latest, job_unref);
		console->latest = job_ref(job);
		console->pane_open = display == JOB_PANE;
	}
	if (display == JOB_SCREEN)
		job_open_screen(console, job);
	job->thread = thread_start(run_thread, job);
	return job;
}

void job_cancel(Job *job)
{
	request_cancel(job->request);
	LOCKED(&job->mutex);
	job->cancelled = true;
	pthread_cond_broadcast(&job->changed);
}

static void reap(void *data)
{
	Job *job = data;
	pthread_join(job->thread, nullptr);
	g_clear_pointer(&job->request, request_free);
	job->calls->free(job->data);
	job_unref(job);
}

void job_abandon(Console *console, Job *job)
{
	if (!g_ptr_array_remove(console->jobs, job))
		return;
	forms_close(console, job);
	job_cancel(job);
	console_dispose(console, reap, job);
}

void jobs_close(Console *console)
{
	g_clear_pointer(&console->latest, job_unref);
	console->pane_open = false;
	while (console->jobs->len)
		job_abandon(console, console->jobs->pdata[0]);
}

/* With its output if that is in view, and otherwise in a message. */
static void report(Console *console, Job *job)
{
	const Error *outcome = job->outcome;
	bool cancelled = error_is(outcome, ERR_CANCELLED), silent = !job->output.doc;
	job->tone = !outcome ? TONE_GOOD : cancelled || error_is(outcome, ERR_WAITING) ? TONE_WARN : TONE_BAD;
	job->outcome_word = !outcome ? "done" : cancelled ? "cancelled" : job->tone == TONE_WARN ? "unfinished" : "failed";
	bool explained =
	    outcome && !str_empty(outcome->message) && !str_eq(outcome->message, "cancelled") && !job->cancelled;
	if (explained) {
		g_autoptr(Doc) last = doc_new();
		doc_mark(last, 0, job->tone, "%s", outcome->message);
		pager_append(&job->output, last);
	}
	if (job == console->latest && silent && job->tone != TONE_BAD)
		console->pane_open = false;
	if (!job_is_in_view(console, job))
		console_say(console, job->tone, "%s: %s", job->title, explained ? outcome->message : job->outcome_word);
}

/* Takes in what it has shown, and says whether it has ended. */
static bool catch_up(Job *job, bool *changed)
{
	LOCKED(&job->mutex);
	if (job->afresh) {
		pager_set(&job->output, doc_new());
		job->afresh = false;
		*changed = true;
	}
	if (job->unseen->len && job->display != JOB_QUIET) {
		pager_append(&job->output, job->unseen);
		*changed = true;
	}
	g_ptr_array_set_size(job->unseen, 0);
	return job->ended;
}

bool jobs_update(Console *console)
{
	bool changed = false;
	for (guint i = 0; i < console->jobs->len;) {
		Job *job = console->jobs->pdata[i++];
		job_put_question(console, job);
		if (!catch_up(job, &changed))
			continue;
		g_ptr_array_remove(console->jobs, job);
		forms_close(console, job);
		pthread_join(job->thread, nullptr);
		g_clear_pointer(&job->request, request_free);
		if (job->display != JOB_QUIET)
			report(console, job);
		/* This may start or end any other job. */
		job->calls->finish(console, job->outcome, job->data);
		job->calls->free(job->data);
		job_unref(job);
		changed = true;
		i = 0;
	}
	return changed;
}

int jobs_list(const Console *console, Doc *doc)
{
	int count = 0;
	ARRAY_EACH(const Job, job, console->jobs) {
		count += job->display != JOB_QUIET;
		if (doc && job->display != JOB_QUIET)
			doc_mark(doc, 0, TONE_BUSY, "%s", job->title);
	}
	return count;
}

Ref ref_from_json(const cJSON *object)
{
	return REF(str_intern(json_get_str(object, "kind", nullptr)), json_get_str(object, "namespace", nullptr),
	           json_get_str(object, "name", nullptr));
}

cJSON *ref_to_json(Ref ref)
{
	return JSON_OBJECT({ "kind", json_str(ref.kind) }, { "namespace", json_str(ref.namespace) },
	                   { "name", json_str(ref.name) });
}

typedef struct {
	JobSpec spec;
	Error *(*operate)(Request *request, Ref ref); /* in place of spec.run */
	cJSON *objects;
} Order;

/* One object's failure does not keep the rest from their turn, but saying no to one does. */
static Error *operate_on_each(Request *request, const Order *order)
{
	int failed = 0;
	JSON_EACH(object, order->objects, "") {
		Ref ref = ref_from_json(object);
		TRY(request_wait(request, 0));
		request_say(request, TONE_HEADING, "%s", ref_text(ref).text);
		g_autoptr(Error) err = order->operate(request, ref);
		if (error_is(err, ERR_CANCELLED))
			return g_steal_pointer(&err);
		if (err)
			request_say(request, TONE_BAD, "%s", err->message);
		failed += err != nullptr;
	}
	return failed ? error_new(ERR_FAILED, "%d of %d failed", failed, json_count(order->objects, "")) : nullptr;
}

static Error *carry_out(Request *request, void *data)
{
	const Order *order = data;
	Ref first = ref_from_json(order->objects->child);
	if (!order->operate)
		return order->spec.run(request, first, order->spec.args);
	return order->objects->child->next ? operate_on_each(request, order) : order->operate(request, first);
}

static void finish_order(Console *console, const Error *outcome, void *data)
{
	const Order *order = data;
	console->jobs_ended++;
	if (outcome && order->spec.display == JOB_QUIET && !error_is(outcome, ERR_CANCELLED))
		console_say(console, TONE_BAD, "%s: %s", order->spec.title, outcome->message);
	if (!outcome && order->spec.done)
		order->spec.done(console, ref_from_json(order->objects->child), order->spec.args);
}

static void free_order(void *data)
{
	Order *order = data;
	cJSON_Delete(order->objects);
	cJSON_Delete(order->spec.args);
	g_free(order);
}

static void place_order(Console *console, Order order)
{
	static const JobCalls calls = { carry_out, finish_order, free_order };
	Ref first = ref_from_json(order.objects->child);
	int count = json_count(order.objects, "");
	order.spec.title = str_intern(order.spec.title);
	g_autofree char *title = count > 1    ? g_strdup_printf("%s %d objects", order.spec.title, count)
	                         : first.name ? g_strdup_printf("%s %s", order.spec.title, ref_text(first).text)
	                                      : g_strdup(order.spec.title);
	job_run(console, title, order.spec.display, &calls, g_memdup2(&order, sizeof order));
}

void job_start(Console *console, const JobSpec *spec)
{
	Order order = { *spec, nullptr, JSON_LIST(ref_to_json(spec->ref)) };
	if (!order.spec.args)
		order.spec.args = cJSON_CreateObject();
	place_order(console, order);
}

void job_operate(Console *console, const Action *action, cJSON *objects)
{
	place_order(console, (Order){ { .title = action->label, .display = action->argument }, action->operate, objects });
}
