/* The parts of man/slipway.1 that come from the program's own tables. UPDATE_MANUAL=1 rewrites them. */
#include "support/process.h"

#include "../../src/cli/arguments.h"
#include "../../src/cli/help.h"

#include <slipway/console/console.h>

/* One line of running text. */
static void add_text(GString *page, const char *text)
{
	if (*text == '.' || *text == '\'')
		g_string_append(page, "\\&");
	for (const char *at = text; *at; at = g_utf8_next_char(at))
		if (*at == '\\' || *at == '-')
			g_string_append(page, *at == '-' ? "\\-" : "\\e");
		else if ((guchar)*at < 0x80)
			g_string_append_c(page, *at);
		else
			g_string_append_printf(page, "\\[u%04X]", g_utf8_get_char(at));
	g_string_append_c(page, '\n');
}

static void add_term(GString *page, const char *term, const char *meaning)
{
	g_string_append(page, ".TP\n.B\n");
	add_text(page, term);
	add_text(page, meaning);
}

static void add_flags(GString *page, const Flag *flags)
{
	for (; flags && flags->name; flags++) {
		g_autofree char *synopsis = flag_synopsis(flags);
		add_term(page, synopsis, flags->help);
	}
}

static void write_commands(GString *page)
{
	for (const Command *const *each = commands; *each; each++) {
		const Command *command = *each;
		g_autofree char *usage = g_strjoin(" ", command->name, command->usage, nullptr);
		g_string_append(page, ".SS ");
		add_text(page, g_strchomp(usage));
		add_text(page, command->help);
		add_flags(page, command->flags);
		g_string_append(page, ".PP\n.RS\n.nf\n");
		for (const char *const *example = command->examples; *example; example++)
			add_text(page, *example);
		g_string_append(page, ".fi\n.RE\n");
	}
}

static void write_flags(GString *page)
{
	add_flags(page, global_flags);
	g_string_append(page, ".PP\nEvery command that changes something also takes:\n");
	add_flags(page, change_flags);
}

static void write_risks(GString *page)
{
	for (const Risk *risk = risks; risk->name; risk++)
		add_term(page, risk->name, risk->help);
}

static void add_key(const KeyHelp *key, void *page)
{
	static const char *section;
	if (!str_eq(section, key->section)) {
		g_string_append(page, ".SS ");
		add_text(page, section = str_intern(key->section));
	}
	add_term(page, key->keys, key->help);
}

static void write_keys(GString *page)
{
	console_each_key(add_key, page);
}

static void regenerate(GString *page, const char *name, void (*write)(GString *page))
{
	g_autofree char *opening = g_strdup_printf(".\\\" generated: %s\n", name);
	const char *begin = strstr(page->str, opening);
	assert_non_null(begin);
	begin += strlen(opening);
	const char *end = strstr(begin, ".\\\" end\n");
	assert_non_null(end);
	g_autoptr(GString) part = g_string_new(nullptr);
	write(part);
	gssize at = begin - page->str;
	g_string_insert(g_string_erase(page, at, end - begin), at, part->str);
}

TEST(the_manual_says_what_the_tables_say)
{
	const char *path = source_path("man/slipway.1");
	g_autofree char *text = nullptr;
	assert_true(g_file_get_contents(path, &text, nullptr, nullptr));
	g_autoptr(GString) page = g_string_new(text);
	regenerate(page, "commands", write_commands);
	regenerate(page, "flags", write_flags);
	regenerate(page, "risks", write_risks);
	regenerate(page, "keys", write_keys);
	if (g_getenv("UPDATE_MANUAL"))
		assert_true(g_file_set_contents(path, page->str, -1, nullptr));
	else if (!str_eq(page->str, text))
		fail_msg("%s is out of date: run this test with UPDATE_MANUAL=1", path);
}

TEST(every_command_has_help_and_examples_that_parse)
{
	for (const Command *const *command = commands; *command; command++) {
		assert_non_null((*command)->help);
		assert_non_null((*command)->examples[0]);
		for (const char *const *example = (*command)->examples; *example; example++) {
			const char *start = strstr(*example, "slipway ");
			assert_non_null(start);
			g_autofree char *line = g_strndup(start, strcspn(start, "|><)"));
			g_auto(GStrv) argv = nullptr;
			g_auto(Invocation) call = {};
			int argc = 0;
			assert_true(g_shell_parse_argv(line, &argc, &argv, nullptr));
			assert_ok(error_wrap(arguments_parse(argc, argv, &call), "%s", line));
			assert_non_null(call.command);
		}
	}
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_manual_says_what_the_tables_say),
		cmocka_unit_test(every_command_has_help_and_examples_that_parse),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
