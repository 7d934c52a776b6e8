/* A job's progress, in the lower pane or as a screen. */
#include "running_job.h"

#include <slipway/base/clock.h>

static void draw_status(Console *console, const Job *job, int y, const char *title, bool cut)
{
	Age elapsed = clock_age((clock_ms() - job->started_ms) / 1000);
	g_autofree char *status =
	    job->request ? g_strdup_printf("%s %s · %s", draw_symbol(TONE_BUSY), elapsed.text,
	                                   job->cancelled ? "cancelling" : "^C cancels")
	                 : g_strdup_printf("%s%s %s", cut ? "o all · " : "", draw_symbol(job->tone), job->outcome_word);
	if (job->request)
		console_redraw_in(console, 1000 - (clock_ms() - job->started_ms) % 1000);
	draw_rule(y, TONE_HEADING, title, status);
}

void jobs_draw_pane(Console *console, Area area)
{
	Job *job = console->latest;
	Area rule = area_take_top(&area, 1);
	job->output.scrolled_back = false;
	pager_draw(&job->output, area);
	draw_status(console, job, rule.top, job->title, job->output.top > 0);
}

void jobs_tidy_pane(Console *console)
{
	if (console->latest && !console->latest->request)
		console->pane_open = false;
}

static void draw(Console *console, void *state, Area area)
{
	Job *job = state;
	draw_status(console, job, area_take_bottom(&area, 1).top, nullptr, false);
	pager_draw(&job->output, area);
}

static Pager *pager_of(void *state)
{
	return &((Job *)state)->output;
}

static void free_screen(Console *, void *state)
{
	job_unref(state);
}

static const ScreenType job_screen = {
	.actions = reading_actions, .draw = draw, .free = free_screen, .pager = pager_of
};

static Job *job_on_screen(const Console *console)
{
	const Screen *top = screen_top(console);
	return top && top->type == &job_screen ? top->state : nullptr;
}

bool job_is_in_view(const Console *console, const Job *job)
{
	return job == job_on_screen(console) || (job == console->latest && console->pane_open);
}

void job_open_screen(Console *console, Job *job)
{
	console->pane_open = false;
	if (job != job_on_screen(console))
		screen_push(console, &job_screen, job_ref(job), g_strdup(job->title), nullptr);
}

/* The newest that is running, else the last that ran. */
static Job *foremost_job(const Console *console)
{
	Job *found = console->latest;
	if (!console->pane_open)
		ARRAY_EACH(Job, job, console->jobs)
			found = job->display == JOB_QUIET ? found : job;
	return found;
}

void job_show_latest(Console *console, const Target *)
{
	if (foremost_job(console))
		job_open_screen(console, foremost_job(console));
	else
		console_say(console, TONE_DIM, "Nothing has been run yet.");
}

void job_cancel_or_quit(Console *console, const Target *target)
{
	Job *job = job_on_screen(console) ? job_on_screen(console) : console->pane_open ? console->latest : nullptr;
	if (job && job->request && !job->cancelled)
		job_cancel(job);
	else
		console_quit(console, target);
}
