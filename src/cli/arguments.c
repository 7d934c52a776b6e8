#include "arguments.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

#include <getopt.h>
#include <string.h>

const Flag global_flags[] = {
	{ "kubeconfig", 0, "FILE", "The kubeconfig, in place of $KUBECONFIG or ~/.kube/config" },
	{ "context", 0, "NAME", "The kubeconfig context, in place of the current one" },
	{ "local", 0, nullptr, "Keep objects in a file on this machine, with no management cluster" },
	{ "sandbox", 0, nullptr, "Use a practice store and a simulated cloud, with no account" },
	{ "namespace", 'n', "NAME", "The namespace" },
	{ "all-namespaces", 'A', nullptr, "Every namespace" },
	{ "selector", 'l', "LABELS", "Only objects with these labels, such as team=shop" },
	{ "output", 'o', "FORMAT", "table, json or yaml" },
	{ "read-only", 0, nullptr, "Refuse every write to a store or a cloud" },
	{ "timeout", 0, "DURATION", "Stop waiting after this long, such as 90s or 10m" },
	{ "theme", 0, "NAME", "The console's colours" },
	{ "help", 'h', nullptr, "Show help" },
	{ "version", 0, nullptr, "Show the version" },
	{},
};

const Flag change_flags[] = {
	{ "dry-run", 0, nullptr, "Show what would be done, and change nothing" },
	{ "yes", 'y', nullptr, "Do not ask; this covers only the safe steps" },
	{ "allow", 0, "RISK", "Consent to one kind of risky step; may be repeated" },
	{},
};

const GPtrArray *flag_values(const Invocation *call, const char *name)
{
	return g_hash_table_lookup(call->flags, name);
}

const char *flag_value(const Invocation *call, const char *name)
{
	const GPtrArray *values = flag_values(call, name);
	return values ? values->pdata[values->len - 1] : nullptr;
}

bool flag_set(const Invocation *call, const char *name)
{
	return flag_values(call, name) && !str_eq(flag_value(call, name), "false");
}

static const Flag *flag_in(const Flag *flags, const char *name)
{
	for (; flags && flags->name; flags++)
		if (str_eq(flags->name, name))
			return flags;
	return nullptr;
}

/* Flags may stand before the command's name, so all commands' flags are read together. */
static GPtrArray *every_flag()
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();
	g_ptr_array_add(tables, (Flag *)global_flags);
	g_ptr_array_add(tables, (Flag *)change_flags);
	for (const Command *const *command = commands; *command; command++)
		if ((*command)->flags)
			g_ptr_array_add(tables, (Flag *)(*command)->flags);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *flags = g_ptr_array_new();
	ARRAY_EACH(const Flag, table, tables)
		for (const Flag *flag = table; flag->name; flag++)
			if (g_hash_table_add(seen, (char *)flag->name))
				g_ptr_array_add(flags, (Flag *)flag);
	return flags;
}

static Error *unknown_flag(const GPtrArray *flags, const char *word)
{
	g_autofree char *name = g_strndup(word, strcspn(word, "="));
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(flags->len, nullptr, true);
	ARRAY_EACH(const Flag, flag, flags)
		g_ptr_array_add(names, (char *)flag->name);
	const char *nearest = text_nearest(name + strspn(name, "-"), (const char *const *)names->pdata);
	Error *err = error_new(ERR_INVALID, "unknown flag %s", name);
	return nearest ? error_hint(err, "Did you mean --%s?", nearest) : error_hint(err, "See slipway --help.");
}

static Error *record_flag(Invocation *call, const Flag *flag, const char *value)
{
	/* kubectl's --dry-run takes a mode. */
	static const char *const switch_values[] = { "true", "false", "client", "server", nullptr };
	if (!flag->value && value && !g_strv_contains(switch_values, value))
		return error_new(ERR_INVALID, "--%s takes no value", flag->name);
	GPtrArray *values = g_hash_table_lookup(call->flags, flag->name);
	if (!values)
		g_hash_table_insert(call->flags, (char *)flag->name, values = g_ptr_array_new());
	g_ptr_array_add(values, (char *)(value ? value : "true"));
	return nullptr;
}

static Error *read_flags(int argc, char **argv, Invocation *call, GPtrArray *words)
{
	constexpr int WORD = 1;
	constexpr int FIRST_LONG = 256;
	g_autoptr(GPtrArray) flags = every_flag();
	g_autofree struct option *options = g_new0(struct option, flags->len + 1);
	g_autoptr(GString) letters = g_string_new("-:");
	const Flag *by_letter[FIRST_LONG] = {};
	for (guint i = 0; i < flags->len; i++) {
		const Flag *flag = flags->pdata[i];
		options[i] = (struct option){ flag->name, flag->value ? required_argument : optional_argument, nullptr,
			                          FIRST_LONG + (int)i };
		by_letter[(guchar)flag->letter] = flag;
		if (flag->letter)
			g_string_append_printf(letters, "%c%s", flag->letter, flag->value ? ":" : "");
	}
	optind = 0;
	for (int found, at = 1; (found = getopt_long(argc, argv, letters->str, options, nullptr)) != -1; at = optind) {
		if (found == WORD)
			g_ptr_array_add(words, optarg);
		else if (found == ':')
			return error_new(ERR_INVALID, "%s needs a value", argv[at]);
		else if (found == '?')
			return unknown_flag(flags, argv[at]);
		else if (found >= FIRST_LONG)
			TRY(record_flag(call, flags->pdata[found - FIRST_LONG], optarg));
		else
			TRY(record_flag(call, by_letter[found], by_letter[found]->value ? optarg + (*optarg == '=') : nullptr));
	}
	while (optind < argc)
		g_ptr_array_add(words, argv[optind++]);
	return nullptr;
}

const Command *command_named(char *const *words, int *used)
{
	g_autofree char *pair = words[0] && words[1] ? g_strjoin(" ", words[0], words[1], nullptr) : nullptr;
	for (*used = 2; *used > 0; --*used)
		for (const Command *const *command = commands; *command; command++)
			if (str_eq((*command)->name, *used == 2 ? pair : words[0]))
				return *command;
	return nullptr;
}

static Error *check_flags_apply(const Invocation *call)
{
	const Command *command = call->command;
	GHashTableIter given;
	g_hash_table_iter_init(&given, call->flags);
	for (void *name; g_hash_table_iter_next(&given, &name, nullptr);)
		if (!flag_in(global_flags, name) && !(command && flag_in(command->flags, name)) &&
		    !(command && command->changes && flag_in(change_flags, name)))
			return error_new(ERR_INVALID, "%s does not take --%s", command ? command->name : "the console",
			                 (char *)name);
	return nullptr;
}

static Error *read_risks(Invocation *call)
{
	g_autoptr(GStrvBuilder) allowed = g_strv_builder_new();
	g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, nullptr, true);
	for (const Risk *risk = risks; risk->name; risk++)
		g_ptr_array_add(known, (char *)risk->name);
	ARRAY_EACH(const char, value, flag_values(call, "allow")) {
		g_auto(GStrv) names = g_strsplit(value, ",", -1);
		for (char **name = names; *name; name++) {
			if (!g_strv_contains((const char *const *)known->pdata, *name)) {
				g_autofree char *all = g_strjoinv(", ", (char **)known->pdata);
				return error_new(ERR_INVALID, "--allow %s: the risks are %s", *name, all);
			}
			g_strv_builder_add(allowed, *name);
		}
	}
	call->request_options.allow = (const char *const *)g_strv_builder_end(allowed);
	return nullptr;
}

static Error *read_options(Invocation *call)
{
	const char *output = flag_value(call, "output"), *timeout = flag_value(call, "timeout");
	call->output = str_eq(output, "json") ? OUTPUT_JSON : str_eq(output, "yaml") ? OUTPUT_YAML : OUTPUT_TABLE;
	if (output && call->output == OUTPUT_TABLE && !str_eq(output, "table") && !str_eq(output, "wide"))
		return error_new(ERR_INVALID, "-o %s: the formats are table, json and yaml", output);
	call->session_options = (SessionOptions){
		.kube = { .kubeconfig = flag_value(call, "kubeconfig"), .context = flag_value(call, "context") },
		.local = flag_set(call, "local"),
		.sandbox = flag_set(call, "sandbox"),
		.read_only = flag_set(call, "read-only"),
		.namespace = str_empty(flag_value(call, "namespace")) ? nullptr : flag_value(call, "namespace"),
		.all_namespaces = flag_set(call, "all-namespaces"),
		.selector = flag_value(call, "selector"),
		.once = call->command && call->command->needs == NEEDS_SNAPSHOT,
	};
	if (call->session_options.selector)
		TRY(error_wrap(selector_check(call->session_options.selector), "-l"));
	call->request_options = (RequestOptions){
		.dry_run = flag_set(call, "dry-run"),
		.yes = flag_set(call, "yes"),
		.timeout_ms = timeout ? clock_parse_duration_ms(timeout) : 0,
	};
	if (call->request_options.timeout_ms < 0)
		return error_new(ERR_INVALID, "--timeout %s: give a number and a unit, such as 90s or 10m", timeout);
	return read_risks(call);
}

Error *arguments_parse(int argc, char **argv, Invocation *call)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, nullptr, true);
	call->flags = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)g_ptr_array_unref);
	TRY(read_flags(argc, argv, call, words));
	int used = 0;
	call->command = command_named((char **)words->pdata, &used);
	call->args = g_strdupv((char **)words->pdata + used);
	if (call->command || !words->len)
		TRY(check_flags_apply(call));
	return read_options(call);
}

void invocation_clear(Invocation *call)
{
	g_strfreev(call->args);
	g_strfreev((char **)call->request_options.allow);
	g_clear_pointer(&call->flags, g_hash_table_unref);
}
