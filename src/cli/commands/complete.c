/* What may follow on a command line, for the shells' completion scripts. */
#include "../arguments.h"

#include <slipway/base/text.h>
#include <slipway/console/console.h>
#include <slipway/operations/table.h>

#include <string.h>

typedef struct {
	const char *typed;
	const char *before; /* what goes in front of each candidate */
	GHashTable *offered;
} Offers;

static void offer(Offers *offers, const char *word, const char *after)
{
	g_autofree char *whole = g_strconcat(offers->before, word, after, nullptr);
	char *safe = text_sanitize(whole);
	if (g_hash_table_add(offers->offered, safe) && g_str_has_prefix(safe, offers->typed))
		puts(safe);
}

static void offer_each(Offers *offers, const char *const *words)
{
	for (; *words; words++)
		offer(offers, *words, "");
}

static void offer_flags(Offers *offers, const Flag *flags)
{
	offers->before = "--";
	for (; flags && flags->name; flags++)
		offer(offers, flags->name, "");
}

static void offer_object(const char *text, size_t length, void *offers)
{
	g_autoptr(cJSON) object = nullptr;
	error_free(json_parse(text, length, &object));
	offer(offers, object_name(object), "");
}

/* The objects of a kind, or with no kind the kinds themselves, each followed by `after`. */
static Error *offer_from_store(Offers *offers, const Invocation *line, const char *kind, const char *after)
{
	g_autoptr(Session) session = nullptr;
	TRY(session_open(&line->session_options, &session));
	if (kind)
		return store_each(session->store,
		                  QUERY(.kind = kind, .namespace = session->namespace, .metadata_only = true, .may_lag = true),
		                  offer_object, offers);
	g_autoptr(GPtrArray) resources = nullptr;
	TRY(store_resources(session->store, &resources, nullptr));
	ARRAY_EACH(const Resource, resource, resources)
		offer(offers, *after && !str_empty(resource->singular) ? resource->singular : resource->plural, after);
	return nullptr;
}

static void offer_views(Offers *offers)
{
	for (const Table *const *table = tables; *table; table++)
		offer(offers, (*table)->name, "");
}

static Error *offer_value(Offers *offers, const Invocation *line, const char *flag)
{
	if (str_eq(flag, "-n") || str_eq(flag, "--namespace"))
		return offer_from_store(offers, line, KIND_NAMESPACE, "");
	if (str_eq(flag, "--context")) {
		g_autoptr(cJSON) contexts = nullptr;
		TRY(kube_contexts(&line->session_options.kube, &contexts));
		JSON_EACH(context, contexts, "")
			offer(offers, json_get_str(context, "name", ""), "");
	}
	if (str_eq(flag, "-o") || str_eq(flag, "--output"))
		offer_each(offers, (const char *const[]){ "table", "json", "yaml", nullptr });
	for (const Risk *risk = risks; str_eq(flag, "--allow") && risk->name; risk++)
		offer(offers, risk->name, "");
	if (str_eq(flag, "--theme")) {
		g_auto(GStrv) themes = console_theme_names();
		offer_each(offers, (const char *const *)themes);
	}
	return nullptr;
}

static void offer_commands(Offers *offers, const char *first_word)
{
	for (const Command *const *command = commands; *command; command++) {
		g_auto(GStrv) words = g_strsplit((*command)->name, " ", 2);
		if (!first_word || (words[1] && str_eq(words[0], first_word)))
			offer(offers, words[first_word != nullptr], "");
	}
	if (!first_word)
		offer_views(offers);
}

static Error *offer_argument(Offers *offers, const Invocation *line)
{
	const char *usage = line->command->usage ? line->command->usage : "", *slash = strchr(offers->typed, '/');
	if (g_str_has_prefix(usage, "KIND/NAME") && !line->args[0]) {
		g_autofree char *kind = slash ? g_strndup(offers->typed, slash - offers->typed) : nullptr;
		g_autofree char *before = kind ? g_strconcat(kind, "/", nullptr) : g_strdup("");
		offers->before = before;
		return offer_from_store(offers, line, kind, "/");
	}
	if (g_str_has_prefix(usage, "CLUSTER"))
		return offer_from_store(offers, line, KIND_CLUSTER, "");
	if (!g_str_has_prefix(usage, "KIND") || g_strv_length(line->args) > 1)
		return nullptr;
	if (!line->args[0])
		offer_views(offers);
	return offer_from_store(offers, line, line->args[0], "");
}

static Error *run(Invocation *call)
{
	int count = (int)g_strv_length(call->args);
	g_autoptr(GHashTable) offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	Offers offers = { .typed = call->args[count - 1], .before = "", .offered = offered };
	g_autofree char **argv = g_new0(char *, count + 1);
	argv[0] = (char *)"slipway";
	memcpy(argv + 1, call->args, (count - 1) * sizeof *argv);

	/* What is typed so far fails to parse when its last flag still lacks a value, and then parses without it. */
	g_auto(Invocation) line = {};
	g_auto(Invocation) shorter = {};
	g_autoptr(Error) unfinished = arguments_parse(count, argv, &line);
	if (unfinished) {
		TRY(arguments_parse(count - 1, argv, &shorter));
		return offer_value(&offers, &shorter, argv[count - 1]);
	}
	if (g_str_has_prefix(offers.typed, "--") && strchr(offers.typed, '=')) {
		g_autofree char *flag = g_strndup(offers.typed, strcspn(offers.typed, "=")),
		                *before = g_strconcat(flag, "=", nullptr);
		offers.before = before;
		return offer_value(&offers, &line, flag);
	}
	if (*offers.typed == '-') {
		offer_flags(&offers, line.command ? line.command->flags : nullptr);
		offer_flags(&offers, line.command && line.command->changes ? change_flags : nullptr);
		offer_flags(&offers, global_flags);
		return nullptr;
	}
	if (line.command)
		return offer_argument(&offers, &line);
	offer_commands(&offers, line.args[0]);
	return nullptr;
}

const Command complete_command = {
	.name = "complete",
	.usage = "-- WORD...",
	.summary = "List completions, for a shell",
	.help =
	    "Prints each way to finish the last word, a line each. The completion scripts for bash, zsh and fish call it.",
	.examples = (const char *const[]){ "slipway complete -- why cluster/ha", nullptr },
	.min_args = 1,
	.max_args = G_MAXINT,
	.run = run,
};
