/* The main loop: sleep until a key or a change, take it in, and draw. */
#include "app.h"
#include "terminal.h"

#include <slipway/base/clock.h>

#include <signal.h>
#include <unistd.h>

/* Changes that nobody asked for are drawn at about this many bytes a second once they exceed a screenful, which
 * leaves a 64 kbit/s link more than half free for the answers to keys. */
constexpr int BACKGROUND_BYTES_PER_S = 3000;
constexpr int LONGEST_HOLD_MS = 1000;
constexpr int FRAME_MS = 40;
constexpr int COUNT_EVERY_MS = 1000;
constexpr int AGES_EVERY_MS = 30'000;
constexpr int PATIENCE_AT_EXIT_S = 10;

typedef struct {
	int64_t sent_ms, hold_until;
	int64_t allowance; /* in bytes, as of sent_ms */
} Pace;

typedef struct {
	pthread_t *previous;
	GDestroyNotify dispose;
	void *thing;
} Disposal;

void console_say(Console *console, Tone tone, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	g_clear_pointer(&console->message, g_ptr_array_unref);
	console->message = doc_new();
	doc_add(console->message, 0, tone, "%s", text)->marked = tone != TONE_PLAIN && tone != TONE_DIM;
	console->dirty = true;
}

/* 0 is never. */
static int64_t sooner(int64_t a, int64_t b)
{
	return a && b ? MIN(a, b) : MAX(a, b);
}

void console_update_in(Console *console, int64_t ms)
{
	console->update_at = sooner(console->update_at, clock_ms() + ms);
}

void console_redraw_in(Console *console, int64_t ms)
{
	console->redraw_at = sooner(console->redraw_at, clock_ms() + ms);
}

static void join_disposal(pthread_t *thread)
{
	if (thread)
		pthread_join(*thread, nullptr);
	g_free(thread);
}

static void *run_disposal(void *data)
{
	g_autofree Disposal *disposal = data;
	join_disposal(disposal->previous);
	disposal->dispose(disposal->thing);
	return nullptr;
}

void console_dispose(Console *console, GDestroyNotify dispose, void *thing)
{
	Disposal disposal = { console->disposal, dispose, thing };
	console->disposal = g_new(pthread_t, 1);
	*console->disposal = thread_start(run_disposal, g_memdup2(&disposal, sizeof disposal));
}

static void quit_if_confirmed(Console *console, const char *answer, void *)
{
	console->quit = str_eq(answer, "quit");
}

void console_quit(Console *console, const Target *)
{
	g_autoptr(Doc) body = doc_new();
	jobs_list(console, body);
	EngineState core = console->session ? engine_state(console->session->engine) : (EngineState){};
	if (core.role == ROLE_LEADING && core.busy)
		doc_mark(body, 0, TONE_BUSY, "the core's work on %d object%s", core.busy, core.busy == 1 ? "" : "s");
	console->quit = !body->len;
	if (console->quit)
		return;
	doc_add(body, 0, TONE_PLAIN,
	        "\nNothing is lost. The core's work waits until the next start of slipway, or `slipway serve`; "
	        "what you started goes on when you ask for it again.");
	g_autoptr(cJSON) choices = JSON_LIST(json_str("quit"), json_str("stay"));
	form_open(console,
	          &(Form){ .title = "Quit with work under way?", .body = body, .choices = choices, .leave = "stay" },
	          quit_if_confirmed, nullptr, nullptr);
}

static void pause_core(bool paused, void *data)
{
	Console *console = data;
	if (console->session)
		engine_suspend(console->session->engine, paused);
}

void console_stop(Console *console, const Target *)
{
	terminal_stop(pause_core, console);
}

void console_repaint(Console *, const Target *)
{
	draw_afresh();
}

static bool update_counts(Console *console)
{
	int64_t since = clock_ms() - console->counted_ms;
	if (!console->session || (!g_atomic_int_get(&console->cache_changed) && since < AGES_EVERY_MS))
		return false;
	if (since < COUNT_EVERY_MS) {
		console_update_in(console, COUNT_EVERY_MS - since);
		return false;
	}
	g_atomic_int_set(&console->cache_changed, false);
	console->counted_ms = clock_ms();
	bool changed = false;
	for (guint i = 0; views[i].table; i++) {
		int count = views[i].count ? views[i].count(console->session) : 0;
		g_array_set_size(console->counts, MAX(i + 1, console->counts->len));
		changed |= count != g_array_index(console->counts, int, i);
		g_array_index(console->counts, int, i) = count;
	}
	return changed;
}

static void update(Console *console)
{
	console->update_at = 0;
	bool changed = g_atomic_int_compare_and_exchange(&console->state_changed, true, false);
	g_autofree char *warning = g_atomic_pointer_exchange(&console->warning, nullptr);
	if (warning)
		console_say(console, TONE_WARN, "%s", warning);
	changed |= jobs_update(console);
	ARRAY_EACH(Screen, screen, console->screens)
		changed |= screen->type->update && screen->type->update(console, screen->state);
	changed |= update_counts(console);
	if (console->redraw_at && console->redraw_at <= clock_ms()) {
		console->redraw_at = 0;
		changed = true;
	}
	console->dirty |= changed;
}

static bool loading(const Console *console)
{
	const Listing *listing = list_current(console);
	return !listing || listing_status(listing).health == CACHE_LOADING;
}

/* prompt: the frame answers a key, and goes at once. */
static void draw(Console *console, Pace *pace, bool prompt)
{
	int64_t now = clock_ms();
	if (!prompt && now < pace->hold_until)
		return;
	console->redraw_at = now + AGES_EVERY_MS;
	int64_t screenful = (int64_t)draw_begin().height * draw_width();
	frame_draw(console);
	int64_t waited = now - pace->sent_ms, cost = prompt ? 0 : draw_cost();
	int64_t allowance = MIN(screenful, pace->allowance + waited * BACKGROUND_BYTES_PER_S / 1000);
	if (cost > allowance && waited < LONGEST_HOLD_MS && !form_top(console)) {
		pace->hold_until = now + MIN((cost - allowance) * 1000 / BACKGROUND_BYTES_PER_S + 1, LONGEST_HOLD_MS - waited);
		return;
	}
	draw_send();
	console->dirty = false;
	/* What a key or a first listing sets off may take a screenful of its own. */
	*pace =
	    (Pace){ now, cost ? now + FRAME_MS : 0, prompt || loading(console) ? 2 * screenful : MAX(allowance - cost, 0) };
}

static bool press_keys(Console *console, Input *input)
{
	bool pressed = false;
	for (Key key; !console->quit && !terminal_is_lent() && input_next(input, form_top(console), &key);
	     g_free(key.text)) {
		/* Keys that arrive together, as over a slow link, each act on what the one before has opened. */
		if (pressed)
			update(console);
		g_clear_pointer(&console->message, g_ptr_array_unref);
		screens_press(console, &key);
		pressed = true;
	}
	return pressed;
}

static void run_loop(Console *console)
{
	g_autoptr(GString) bytes = g_string_new(nullptr);
	Input input = { bytes };
	Pace pace = {};
	for (bool prompt = true; !console->quit;) {
		update(console);
		bool drawing = !terminal_is_lent();
		if (drawing && (prompt || console->dirty))
			draw(console, &pace, prompt);
		if (console->session && !loading(console))
			engine_start(console->session->engine);

		int64_t frame_at = console->dirty ? MAX(pace.hold_until, 1) : console->redraw_at;
		TerminalEvents events =
		    terminal_wait(sooner(console->update_at, drawing ? sooner(frame_at, input_deadline(&input)) : 0));
		if (events.quit || (events.readable && !input_read(&input)))
			return;
		if (events.stop)
			console_stop(console, nullptr);
		prompt = press_keys(console, &input) || events.repaint || events.stop;
	}
}

static void exit_now(int)
{
	_exit(0);
}

/* All state is in the store and the cloud, so a server that has stopped answering is not waited for. */
static void finish(Console *console)
{
	terminal_close();
	signal(SIGALRM, exit_now);
	alarm(PATIENCE_AT_EXIT_S);
	stores_close(console);
	join_disposal(console->disposal);
	alarm(0);
	g_ptr_array_unref(console->screens);
	g_ptr_array_unref(console->forms);
	g_ptr_array_unref(console->jobs);
	g_array_unref(console->counts);
	g_free(console->warning);
	g_clear_pointer(&console->message, g_ptr_array_unref);
}

static Error *start(Console *console)
{
	const ConsoleOptions *options = console->options;
	TRY(stores_set_theme(console, nullptr));
	if (options->guide) {
		guide_open(console, nullptr);
		return nullptr;
	}
	Error *err = console_switch(console, &options->session);
	if (!err)
		guide_resume(console);
	if (error_is(err, ERR_NOT_FOUND) && !options->session.kube.kubeconfig && !options->session.kube.context) {
		guide_welcome(console, nullptr);
		return error_ignore(err, ERR_NOT_FOUND);
	}
	return err;
}

Error *console_run(const ConsoleOptions *options)
{
	TRY(terminal_open());
	Console console = {
		.options = options,
		.screens = g_ptr_array_new(),
		.forms = g_ptr_array_new(),
		.jobs = g_ptr_array_new(),
		.counts = g_array_new(false, true, sizeof(int)),
	};
	Error *err = start(&console);
	if (!err)
		run_loop(&console);
	finish(&console);
	return err;
}
