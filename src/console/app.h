/* The console's own workings, shared by its screens. A feature needs only view.h, job.h, form.h and document.h. */
#pragma once

#include "document.h"
#include "input.h"
#include "job.h"
#include "pager.h"

#include <slipway/console/console.h>
#include <slipway/operations/listing.h>

typedef struct Job Job;
typedef struct OpenForm OpenForm;

typedef struct {
	const Action *actions;
	void (*draw)(Console *console, void *state, Area area);
	void (*free)(Console *console, void *state);
	Pager *(*pager)(void *state); /* for a screen of text; a screen without it has the next three */
	void (*move)(void *state, Move move);
	void (*escape)(Console *console, void *state);
	char *(*text)(void *state); /* all of it, for copying */
	/* The rest are optional. */
	void (*refresh)(void *state);
	bool (*update)(Console *console, void *state); /* true when it should be drawn again */
	void (*target)(void *state, Target *target);
} ScreenType;

typedef struct {
	const ScreenType *type;
	void *state;
	char *crumb;
	const Action *own; /* the view's or the document's; may be null */
} Screen;

struct Console {
	const ConsoleOptions *options;
	Session *session;
	char *namespace;
	Theme theme;
	cJSON *kind_names; /* for completion; null until a command is first typed */

	GPtrArray *screens; /* a list at the bottom, and what was opened from it */
	int screens_opened;
	GPtrArray *forms; /* the last has the keys */
	const Table *previous_table;
	const Table *last_view; /* where Esc leads from a kind's list */
	Doc *message;

	GPtrArray *jobs; /* those that are running */
	Job *latest;     /* the last that was not quiet */
	bool pane_open;  /* its progress has the lower pane */
	int jobs_ended;
	pthread_t *disposal; /* see console_dispose */

	GArray *counts; /* an int for each of `views` */
	int64_t counted_ms;
	/* Set by other threads. */
	int cache_changed, state_changed;
	char *warning;

	int64_t update_at, redraw_at;
	bool dirty, quit;
	bool interrupted; /* the last form to go unanswered was left with Ctrl-C */
};

/* console.c. Each asks for one more update or frame, at the latest after this long. */
void console_update_in(Console *console, int64_t ms);
void console_redraw_in(Console *console, int64_t ms);
/* Frees, off the main thread and in the order asked, what may have to wait for the network first. */
void console_dispose(Console *console, GDestroyNotify dispose, void *thing);
ActionFn console_quit, console_stop, console_repaint;

/* stores.c */
void stores_close(Console *console);
void stores_set_namespace(Console *console, const char *namespace);
Error *stores_set_theme(Console *console, const char *name);

/* screens.c. screen_push takes state and crumb. */
void screen_push(Console *console, const ScreenType *type, void *state, char *crumb, const Action *own);
/* Null when there is none. */
Screen *screen_top(const Console *console);
void screens_close(Console *console);
void screens_press(Console *console, const Key *key);
/* The const Action * that a key would reach now and that belong in the footer, in a new array. */
GPtrArray *screens_footer(Console *console);
const Action *action_for_key(const Action *actions, const char *key);
extern const Action move_actions[];
ActionFn screen_back, screen_back_or_quit, screen_refresh;

/* frame.c */
void frame_draw(Console *console);
bool table_has_tab(const Table *table);
/* A key and its label, if there is room for both. */
void frame_hint(Pen *pen, const char *key, const char *label);

/* list.c */
void list_open(Console *console, const Table *table, const char *filter);
/* The list under every other screen, or null. */
const Listing *list_current(const Console *console);
/* {kind, namespace, name} of each marked row in view, which are then unmarked; null when there is none. */
cJSON *list_take_marks(Console *console);
/* A kind that is not installed, or may be listed but not watched, is only a warning. */
Tone problem_tone(ListingStatus status);
extern const Action list_actions[];

/* form.c. The top form takes the keys, and draws in the frame's place below the header. */
OpenForm *form_top(const Console *console);
bool form_is_one_line(const OpenForm *form);
void form_draw(OpenForm *form, Area area);
void form_press(Console *console, const Key *key);
/* Gives an open form of that prompt other choices. */
void form_offer(Console *console, const char *prompt, const cJSON *choices);
/* Closes, unanswered, the forms that were opened with this data, or all of them for null. */
void forms_close(Console *console, const void *data);
extern const Action form_actions[];

/* job.c. What job_start is built on, for work whose result is not JSON. */
typedef struct {
	Error *(*work)(Request *request, void *data);
	void (*finish)(Console *console, const Error *outcome, void *data); /* main thread; not once it is abandoned */
	GDestroyNotify free;
} JobCalls;
/* The result lasts until finish is called. A quiet job's failure is left to finish. */
Job *job_run(Console *console, const char *title, JobDisplay display, const JobCalls *calls, void *data);
void job_abandon(Console *console, Job *job);
/* Runs an action's operation on each of a list of {kind, namespace, name}, which it takes. */
void job_operate(Console *console, const Action *action, cJSON *objects);
bool jobs_update(Console *console);
void jobs_close(Console *console);
/* Adds a line for each that the operator started and is still running, and gives their number. doc may be null. */
int jobs_list(const Console *console, Doc *doc);
void jobs_draw_pane(Console *console, Area area);
/* Closes the pane, if its job has ended. */
void jobs_tidy_pane(Console *console);
ActionFn job_show_latest, job_cancel_or_quit;

/* reading.c: the keys of every screen that is a pager. */
extern const Action reading_actions[];

/* commands.c */
typedef struct {
	const char *name, *alias;
	const char *usage, *help;
	void (*run)(Console *console, const char *argument); /* the argument may be null */
} ConsoleCommand;
extern const ConsoleCommand console_commands[];
ActionFn command_prompt;

/* features/guide.c. With no store open, the first two lead to one. trouble may be null. */
void guide_welcome(Console *console, const char *trouble);
ActionFn guide_open;
/* At the start: goes on with a build that was left unfinished, or points from a cluster to the store that runs it. */
void guide_resume(Console *console);

/* help.c */
ActionFn help_open;
