/* Which store the console is on, and the settings that go with it. */
#include "app.h"
#include "terminal.h"

#include <slipway/operations/sandbox_fleet.h>

static void cache_changed(const char *, const Entry *, const Entry *, void *data)
{
	Console *console = data;
	if (g_atomic_int_compare_and_exchange(&console->cache_changed, false, true))
		terminal_wake();
}

static void core_changed(const Ref *, const cJSON *, void *data)
{
	Console *console = data;
	g_atomic_int_set(&console->state_changed, true);
	terminal_wake();
}

static void server_warned(const char *text, void *data)
{
	Console *console = data;
	g_free(g_atomic_pointer_exchange(&console->warning, g_strdup(text)));
	terminal_wake();
}

static void give_up_lease(void *engine)
{
	engine_suspend(engine, true);
}

void stores_close(Console *console)
{
	Session *session = g_steal_pointer(&console->session);
	if (session) {
		cache_unsubscribe(session->cache, cache_changed, console);
		engine_unsubscribe(session->engine, core_changed, console);
		console_dispose(console, give_up_lease, session->engine);
	}
	forms_close(console, nullptr);
	screens_close(console);
	jobs_close(console);
	if (session)
		console_dispose(console, (GDestroyNotify)session_close, session);
	g_clear_pointer(&console->namespace, g_free);
	g_clear_pointer(&console->kind_names, cJSON_Delete);
	g_array_set_size(console->counts, 0);
}

/* The context's colour, if the settings give it one, as a badge. */
static Error *read_context_style(const Session *session, Style *style)
{
	const cJSON *context = json_member(json_get(session->settings, "contexts"), session->info->name);
	const cJSON *color = json_member(context, "color");
	if (!color)
		return nullptr;
	TRY(style_parse(session->settings_file, color, style));
	style->bold = true;
	style->reverse = style->background == COLOR_UNSET;
	return nullptr;
}

static bool colorless()
{
	return !terminal_has_color() || !str_empty(g_getenv("NO_COLOR"));
}

static void show_theme(const Console *console)
{
	Theme theme = console->theme;
	/* A bad colour has already kept the store from opening. */
	if (console->session && !colorless())
		error_free(read_context_style(console->session, &theme.styles[STYLE_CONTEXT]));
	draw_set_theme(&theme);
}

Error *stores_set_theme(Console *console, const char *name)
{
	g_autoptr(YamlFile) settings = nullptr;
	TRY(settings_load(&settings));
	const char *saved = settings ? json_get_str(json_first(yaml_documents(settings), ""), "theme", nullptr) : nullptr;
	name = name ? name : console->options->theme;
	TRY(theme_load(name ? name : saved ? saved : "default", &console->theme));
	if (!terminal_has_color() || (colorless() && !name))
		TRY(theme_load("monochrome", &console->theme));
	show_theme(console);
	return nullptr;
}

static Error *seed_sandbox(Request *request, Ref, cJSON *)
{
	return sandbox_fleet_seed(request);
}

Error *console_switch(Console *console, const SessionOptions *options)
{
	SessionOptions own = *options;
	const char **const texts[] = { &own.kube.kubeconfig, &own.kube.context, &own.namespace, &own.selector };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		*texts[i] = str_intern(*texts[i]);
	own.kube.lend_terminal = terminal_lend;
	own.kube.warn = server_warned;
	own.kube.warn_data = console;
	g_autoptr(Session) session = nullptr;
	TRY(session_open(&own, &session));
	Style style = {};
	TRY(read_context_style(session, &style));

	const Listing *listing = list_current(console);
	const char *view = !console->session ? console->options->view : listing ? listing_table(listing)->name : nullptr;
	view = str_intern(view);
	stores_close(console);
	console->session = g_steal_pointer(&session);
	console->namespace = own.all_namespaces ? nullptr : g_strdup(own.namespace);
	console->previous_table = nullptr;
	cache_subscribe(console->session->cache, cache_changed, console);
	engine_subscribe(console->session->engine, core_changed, console);
	show_theme(console);
	console_open(console, view ? view : tables[0]->name);
	if (console->session->sandbox && !console->session->read_only)
		job_start(console, &(JobSpec){ .title = "set up the sandbox", .display = JOB_QUIET, .run = seed_sandbox });
	return nullptr;
}

void stores_set_namespace(Console *console, const char *namespace)
{
	const Listing *listing = list_current(console);
	/* Someone who may not read every namespace has a cache of just one. */
	if (namespace && listing &&
	    (listing_status(listing).partial || listing_status(listing).health == CACHE_FORBIDDEN)) {
		SessionOptions options = console->session->options;
		/* The kubeconfig's current context may have changed since the start. */
		options.kube.context = console->session->info->local ? nullptr : console->session->info->name;
		options.namespace = namespace;
		options.all_namespaces = false;
		g_autoptr(Error) err = console_switch(console, &options);
		if (err)
			console_say(console, TONE_BAD, "%s", err->message);
		return;
	}
	str_replace(&console->namespace, g_strdup(namespace));
	list_open(console, listing ? listing_table(listing) : tables[0], nullptr);
}
