/* The console as the Face of a job's Request: each question waits here while the main thread shows it as a form. */
#include "running_job.h"
#include "terminal.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

/* The next of a series is waited for this long, so that the screen does not blink and no key falls between two. */
constexpr int NEXT_FORM_MS = 100;

static void show(void *data, const Doc *doc)
{
	Job *job = data;
	LOCKED(&job->mutex);
	doc_append(job->unseen, 0, doc);
	terminal_wake();
}

static Error *ask_form(Job *job, const Form *form, char **answer)
{
	LOCKED(&job->mutex);
	job->question = form;
	pthread_cond_broadcast(&job->changed);
	terminal_wake();
	while (job->question && !job->cancelled)
		pthread_cond_wait(&job->changed, &job->mutex);
	job->question = nullptr;
	if (!job->answer || job->cancelled)
		return error_new(ERR_CANCELLED, "cancelled");
	*answer = g_steal_pointer(&job->answer);
	return nullptr;
}

Error *job_ask(Request *request, const Form *form, char **answer)
{
	return ask_form(request->face->data, form, answer);
}

void job_show_only(Request *request, const Doc *doc)
{
	Job *job = request->face->data;
	LOCKED(&job->mutex);
	g_ptr_array_set_size(job->unseen, 0);
	doc_append(job->unseen, 0, doc);
	job->afresh = true;
	terminal_wake();
}

static bool is_in_series(Job *job)
{
	LOCKED(&job->mutex);
	return job->question && job->question->in_series;
}

static void hand_over(Job *job, const char *answer, int64_t patience_ms)
{
	LOCKED(&job->mutex);
	job->question = nullptr;
	str_replace(&job->answer, g_strdup(answer));
	pthread_cond_broadcast(&job->changed);
	for (int64_t until = clock_ms() + patience_ms; !job->question && clock_ms() < until;)
		clock_wait(&job->changed, &job->mutex, until);
}

static void take_answer(Console *console, const char *answer, void *data)
{
	Job *job = data;
	job->asking = false;
	bool in_series = is_in_series(job);
	if (in_series && !answer && console->interrupted) {
		job_cancel(job);
		return;
	}
	hand_over(job, answer, in_series ? NEXT_FORM_MS : 0);
	if (in_series)
		job_put_question(console, job);
}

void job_put_question(Console *console, Job *job)
{
	LOCKED(&job->mutex);
	if (!job->question || job->asking || form_top(console))
		return;
	job->asking = true;
	form_open(console, job->question, take_answer, nullptr, job);
}

/* The store's name stands right where the answer is typed. */
static Error *ask_in_store(Job *job, const Question *question, Form form, char **answer)
{
	const char *store = job->request->session->info->name;
	g_autofree char *where = form.expect ? g_strdup_printf("Type %s to go ahead in %s", form.expect, store)
	                                     : g_strconcat("In ", store, nullptr);
	form.title = question->title;
	form.body = question->body;
	form.prompt = where;
	return ask_form(job, &form, answer);
}

static Error *ask(void *data, const Question *question)
{
	g_autofree char *answer = nullptr;
	if (question->type_name)
		return ask_in_store(data, question, (Form){ .expect = question->type_name }, &answer);
	g_autoptr(cJSON) choices = JSON_LIST(form_choice("no", "No", nullptr), form_choice("yes", "Yes", nullptr));
	TRY(ask_in_store(data, question, (Form){ .choices = choices }, &answer));
	return str_eq(answer, "yes") ? nullptr : error_new(ERR_CANCELLED, "cancelled");
}

static Error *choose(void *data, const Question *question, const char *const *choices, int *chosen)
{
	g_autoptr(cJSON) list = cJSON_CreateArray();
	for (int i = 0; choices[i]; i++)
		cJSON_AddItemToArray(list, json_str(choices[i]));
	g_autofree char *answer = nullptr;
	TRY(ask_in_store(data, question, (Form){ .choices = list }, &answer));
	for (*chosen = 0; !str_eq(choices[*chosen], answer);)
		++*chosen;
	return nullptr;
}

static Error *ask_secret(void *data, const char *prompt, char **secret)
{
	TRY(ask_in_store(data, &(Question){ .title = prompt }, (Form){ .secret = true }, secret));
	text_keep_secret(*secret);
	return nullptr;
}

Face job_face(Job *job)
{
	return (Face){ .show = show,
		           .ask = ask,
		           .choose = choose,
		           .ask_secret = ask_secret,
		           .lend_terminal = terminal_lend,
		           .data = job };
}
