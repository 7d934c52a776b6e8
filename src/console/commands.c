/* What ":" takes: a command, or a view or kind to list. */
#include "app.h"
#include "features/features.h"

#define PROMPT ":"

typedef struct {
	char *name, *filter;
	int screens_opened; /* when it began */
	const Table *table;
} Lookup;

static Error *find_kind(Request *request, void *data)
{
	Lookup *lookup = data;
	return table_for_kind(request->session, lookup->name, &lookup->table);
}

static void open_kind(Console *console, const Error *outcome, void *data)
{
	const Lookup *lookup = data;
	/* A slow answer does not take the operator from where they have gone since. */
	if (lookup->screens_opened != console->screens_opened)
		return;
	g_clear_pointer(&console->message, g_ptr_array_unref);
	if (!outcome) {
		list_open(console, lookup->table, lookup->filter);
		return;
	}
	if (!list_current(console))
		list_open(console, tables[0], nullptr);
	console_say(console, TONE_BAD, "%s", outcome->message);
}

static void lookup_free(void *data)
{
	Lookup *lookup = data;
	g_free(lookup->name);
	g_free(lookup->filter);
	g_free(lookup);
}

static void open_filtered(Console *console, const char *name, const char *filter)
{
	static const JobCalls calls = { find_kind, open_kind, lookup_free };
	if (table_named(name)) {
		list_open(console, table_named(name), filter);
		return;
	}
	Lookup lookup = { g_strdup(name), g_strdup(filter), console->screens_opened };
	job_run(console, name, JOB_QUIET, &calls, g_memdup2(&lookup, sizeof lookup));
	console_say(console, TONE_BUSY, "Looking up %s", name);
}

void console_open(Console *console, const char *name)
{
	open_filtered(console, name, nullptr);
}

static void switch_namespace(Console *console, const char *name)
{
	if (name)
		stores_set_namespace(console, str_eq(name, "all") ? nullptr : name);
	else
		console_open(console, "namespaces");
}

static void theme_chosen(Console *console, const char *name, void *)
{
	g_autoptr(Error) err = name ? stores_set_theme(console, name) : nullptr;
	if (err)
		console_say(console, TONE_BAD, "%s", err->message);
}

static void switch_theme(Console *console, const char *name)
{
	g_auto(GStrv) names = console_theme_names();
	g_autoptr(cJSON) choices = cJSON_CreateStringArray((const char *const *)names, (int)g_strv_length(names));
	if (name)
		theme_chosen(console, name, nullptr);
	else
		form_open(console, &(Form){ .title = "Theme", .choices = choices }, theme_chosen, nullptr, nullptr);
}

static void show_help(Console *console, const char *)
{
	help_open(console, nullptr);
}

static void list_orphans(Console *console, const char *)
{
	show_orphans(console, nullptr);
}

static void quit(Console *console, const char *)
{
	console_quit(console, nullptr);
}

const ConsoleCommand console_commands[] = {
	{ .usage = ":KIND", .help = "List a view or any kind; add a namespace, /filter or label=value" },
	{ "context", "ctx", ":ctx [NAME]", "Switch to another context, the local store or the sandbox", switch_context },
	{ "namespace", "ns", ":ns [NAME]", "Show one namespace, or \"all\"; alone, list them", switch_namespace },
	{ "theme", "skin", ":theme [NAME]", "Try a theme; `theme` in the settings keeps it", switch_theme },
	{ "orphans", "orphan", ":orphans", "List cloud resources whose owner is gone", list_orphans },
	{ "help", "h", ":help", "These keys", show_help },
	{ "quit", "q", ":q", "Quit", quit },
	{},
};

/* "pods kube-system /dns" and "machines tier=db", as k9s reads them. */
static void list_with(Console *console, char **words)
{
	g_autofree char *name = g_strdup(words[0]);
	g_autofree char *filter = nullptr;
	for (char **word = words + 1; *word && !filter; word++) {
		g_autofree char *rest = g_strjoinv(" ", word);
		if (**word == '/')
			filter = g_strdup(rest + 1);
		else if (strchr(*word, '='))
			filter = g_strconcat("-l ", rest, nullptr);
		else
			switch_namespace(console, *word);
	}
	open_filtered(console, name, filter);
}

static void run_command(Console *console, const char *line, void *)
{
	if (str_empty(line))
		return;
	g_auto(GStrv) words = g_regex_split_simple(" +", line, 0, 0);
	g_autofree char *name = g_ascii_strdown(words[0], (gssize)strcspn(words[0], "!"));
	for (const ConsoleCommand *command = console_commands; command->help; command++) {
		if (str_eq(name, command->name) || str_eq(name, command->alias)) {
			command->run(console, words[1]);
			return;
		}
	}
	list_with(console, words);
}

static void add_name(cJSON *names, GHashTable *seen, const char *name)
{
	if (name && g_hash_table_add(seen, (void *)name))
		cJSON_AddItemToArray(names, json_str(name));
}

/* resources may be null. */
static cJSON *completions(const GPtrArray *resources)
{
	cJSON *names = cJSON_CreateArray();
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	for (const Table *const *table = tables; *table; table++)
		add_name(names, seen, (*table)->name);
	for (const ConsoleCommand *command = console_commands; command->help; command++)
		add_name(names, seen, command->name);
	ARRAY_EACH(const Resource, resource, resources)
		add_name(names, seen, resource->listable ? resource->plural : nullptr);
	ARRAY_EACH(const Resource, resource, resources)
		for (const char *const *name = resource->short_names; name && *name; name++)
			add_name(names, seen, *name);
	return names;
}

/* Without them the views and commands still complete, and the header already says what is wrong. */
static Error *read_kinds(Request *request, Ref, cJSON *args)
{
	g_autoptr(GPtrArray) resources = nullptr;
	g_autoptr(Error) err = store_resources(request->store, &resources, nullptr);
	json_set(args, "names", err ? nullptr : completions(resources));
	return nullptr;
}

static void offer_kinds(Console *console, Ref, const cJSON *args)
{
	cJSON_Delete(console->kind_names);
	console->kind_names = json_copy(json_get(args, "names"));
	if (console->kind_names)
		form_offer(console, PROMPT, console->kind_names);
}

void command_prompt(Console *console, const Target *)
{
	if (!console->kind_names) {
		console->kind_names = completions(nullptr);
		job_start(console,
		          &(JobSpec){ .title = "read kinds", .display = JOB_QUIET, .run = read_kinds, .done = offer_kinds });
	}
	form_open(console, &(Form){ .prompt = PROMPT, .choices = console->kind_names, .open_ended = true }, run_command,
	          nullptr, nullptr);
}
