#include "help.h"

#include "arguments.h"

#include <slipway/operations/table.h>

char *flag_synopsis(const Flag *flag)
{
	const char letter[] = { '-', flag->letter, ',', ' ', '\0' };
	return g_strconcat(flag->letter ? letter : "", "--", flag->name, flag->value ? " " : nullptr, flag->value, nullptr);
}

static void add_heading(Doc *doc, const char *title)
{
	doc_add(doc, 0, TONE_PLAIN, "%s", "");
	doc_add(doc, 0, TONE_HEADING, "%s", title);
}

static void add_term(Doc *doc, const char *term, const char *meaning)
{
	doc_add(doc, 1, TONE_PLAIN, "%-21s %s", term, meaning);
}

static void add_flags(Doc *doc, const Flag *flags)
{
	for (; flags && flags->name; flags++) {
		g_autofree char *synopsis = flag_synopsis(flags);
		add_term(doc, synopsis, flags->help);
	}
}

static void describe_command(Doc *doc, const Command *command)
{
	doc_add(doc, 0, TONE_HEADING, "slipway %s %s", command->name, command->usage ? command->usage : "");
	doc_add(doc, 0, TONE_PLAIN, "\n%s", command->help ? command->help : command->summary);
	add_heading(doc, "Examples");
	for (const char *const *example = command->examples; example && *example; example++)
		doc_add_verbatim(doc, 1, *example);
	if (command->flags || command->changes)
		add_heading(doc, "Flags");
	add_flags(doc, command->flags);
	add_flags(doc, command->changes ? change_flags : nullptr);
	doc_add(doc, 0, TONE_PLAIN, "\nslipway --help lists the flags that every command takes.");
}

static void describe_all(Doc *doc, const char *group)
{
	if (!group) {
		g_autoptr(GString) views = g_string_new(nullptr);
		for (const Table *const *table = tables; *table; table++)
			g_string_append_printf(views, "%s%s", views->len ? ", " : "", (*table)->name);
		doc_add(doc, 0, TONE_HEADING, "slipway: a console and a reconcile core for Kubernetes clusters");
		add_heading(doc, "The console");
		add_term(doc, "slipway --sandbox", "Try it on a simulated cloud, with no account");
		add_term(doc, "slipway [VIEW]", "Open it on your kubeconfig's context, at a view or any kind");
		add_term(doc, "views", views->str);
		add_heading(doc, "Commands");
	}
	for (const Command *const *command = commands; *command; command++)
		if (!group || g_str_has_prefix((*command)->name, group))
			add_term(doc, (*command)->name, (*command)->summary);
	if (!group) {
		add_heading(doc, "Flags, which may stand anywhere");
		add_flags(doc, global_flags);
	}
	doc_add(doc, 0, TONE_PLAIN, "\nslipway COMMAND --help has examples; man slipway has the rest.");
}

void help_print(const Command *command, const char *group)
{
	g_autoptr(Doc) doc = doc_new();
	if (command)
		describe_command(doc, command);
	else
		describe_all(doc, group);
	print_doc(stdout, doc);
}
