/* The keys that a k9s user brings along, on the local store. */
#include "boats.h"

#include <slipway/console/console.h>

#define KETCH JSON("{" CONFIG_MAP_HEAD ", 'metadata': {'namespace': 'default', 'name': 'ketch'}}")

static Term *open_boats()
{
	return showing_boats(TERM(ARGV(ON_BOATS)));
}

static void assert_cursor_after(Term *term, const char *keys, const char *name)
{
	term_press(term, keys);
	assert_row(term, "▸", name);
}

static bool stands_above(Term *term, const char *upper, const char *lower)
{
	const char *screen = term_screen(term), *first = strstr(screen, upper), *second = strstr(screen, lower);
	return first && second && first < second;
}

TEST(the_cursor_moves_and_pages_by_letters_and_arrows)
{
	Term *term = open_boats();
	assert_cursor_after(term, "j", "ketch");
	assert_cursor_after(term, "Down", "trawler");
	assert_cursor_after(term, "k Up", "cutter");
	assert_cursor_after(term, "G", "barge");
	assert_cursor_after(term, "g", "cutter");
	for (int i = 10; i < 50; i++) {
		g_autofree char *name = g_strdup_printf("dinghy-%d", i);
		add_boat("default", name, "oar");
	}
	assert_shows(term, "44 configmaps");
	assert_cursor_after(term, "Ctrl-F", "dinghy-21");
	assert_cursor_after(term, "PgDn", "dinghy-33");
	assert_cursor_after(term, "Ctrl-B PgUp", "cutter");
	term_press(term, "q");
	assert_int_equal(term_wait(term), 0);
	assert_true(term_is_ordinary(term));
	term_stop(term);
}

TEST(the_cursor_stays_on_its_object_as_rows_move_and_trouble_sorts_first)
{
	Term *term = open_boats();
	assert_cursor_after(term, "j", "ketch");
	add_boat("default", "ark", "none");
	assert_shows(term, "5 configmaps");
	assert_row(term, "▸", "ketch");

	cJSON *wreck = CREATE(store, "{" CONFIG_MAP_HEAD
	                             ", 'metadata': {'namespace': 'yard', 'name': 'wreck'}, 'status': {'ready': true}}");
	assert_row(term, "wreck", "● Ready");
	PATCH(store, wreck, "{'metadata': {'finalizers': ['example.org/salvage']}}");
	assert_ok(store_delete(store, object_ref(wreck), nullptr, DELETE_BACKGROUND));
	assert_row(term, "wreck", "Deleting");
	assert_eventually(stands_above(term, "wreck", "ark"));
	assert_row(term, "▸", "ketch");
	term_stop(term);
}

TEST(filters_take_text_expressions_inversions_labels_and_fuzzy_letters)
{
	static const char *const cases[][3] = {
		{ "KET", "1 of 4", "ketch" },       { "^(cut|tra)", "2 of 4", "trawler" },
		{ "!ketch", "3 of 4", "barge" },    { "-l rig=sail", "2 of 4", "ketch" },
		{ "-f twlr", "1 of 4", "trawler" }, { "(", "0 of 4", "Nothing matches" },
	};
	Term *term = open_boats();
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		term_press(term, "/");
		term_type(term, cases[i][0]);
		assert_shows(term, cases[i][1]);
		term_press(term, "Enter");
		assert_shows(term, "? help");
		assert_shows(term, cases[i][2]);
		term_press(term, "Esc");
		assert_hides(term, " of 4");
	}
	term_type(term, "/-l rig in\r");
	assert_row(term, "✖", "rig in");
	term_stop(term);
}

TEST(a_sort_key_sorts_and_then_reverses)
{
	Term *term = open_boats();
	term_press(term, "N");
	assert_eventually(stands_above(term, "barge", "cutter"));
	term_press(term, "N");
	assert_eventually(stands_above(term, "trawler", "ketch"));
	assert_row(term, "▸", "cutter");
	term_press(term, "O");
	assert_shows(term, "Sort by");
	term_type(term, "namesp\r");
	assert_shows(term, "↑NAMESPACE");
	assert_eventually(stands_above(term, "cutter", "ketch") && stands_above(term, "trawler", "barge"));
	term_stop(term);
}

TEST(marked_rows_are_each_confirmed_in_the_named_store)
{
	Term *term = open_boats();
	term_press(term, "Space j Space");
	assert_shows(term, "2 marked");
	assert_row(term, "cutter", "*");
	term_press(term, "Ctrl-D");
	assert_shows(term, "Delete ConfigMap default/cutter?");
	assert_shows(term, "In local");
	assert_row(term, "▸", "No");
	term_press(term, "y Enter");
	assert_shows(term, "Delete ConfigMap default/ketch?");
	term_press(term, "Enter");
	assert_shows(term, "cancelled");
	term_press(term, "Esc");
	assert_shows(term, "3 configmaps");
	assert_non_null(object_now(store, KETCH));
	term_stop(term);
}

TEST(commands_complete_take_a_namespace_and_a_filter_and_suggest_a_kind)
{
	Term *term = CONSOLE("--local");
	assert_shows(term, "No clusters");
	term_type(term, ":configm");
	assert_shows(term, ":configmaps");
	term_press(term, "Tab Enter");
	showing_boats(term);
	term_press(term, "Esc");
	assert_shows(term, "No clusters");
	term_type(term, ":cm yard\r");
	assert_shows(term, "local · yard");
	assert_row(term, "▸", "barge");
	term_press(term, "0");
	showing_boats(term);
	term_type(term, ":cm rig=motor\r");
	assert_shows(term, "2 of 4");
	term_type(term, ":secrts\r");
	assert_shows(term, "Did you mean secrets?");
	term_press(term, "Ctrl-A");
	assert_shows(term, "Enter choose");
	term_type(term, "namespaces\r");
	assert_shows(term, "kube-system");
	assert_shows(term, "yard");
	term_press(term, "G Enter");
	assert_shows(term, "local · yard");
	term_type(term, ":q\r");
	assert_int_equal(term_wait(term), 0);
	term_stop(term);
}

TEST(a_kind_near_a_commands_name_opens_and_a_slip_does_not)
{
	Term *term = CONSOLE("--local", "service");
	assert_shows(term, "No services");
	assert_hides(term, "n new");
	term_press(term, "1");
	assert_shows(term, "n new");
	term_stop(term);
	assert_contains(assert_run(2, "slipway", "--local", "serv"), "Did you mean serve?");
}

TEST(yaml_is_coloured_searched_and_live_under_breadcrumbs)
{
	Term *term = open_boats();
	term_press(term, "j Enter");
	assert_shows(term, "ConfigMap › describe ConfigMap default/ketch");
	term_press(term, "y");
	assert_shows(term, "default/ketch › yaml");
	assert_shows(term, "kind: ConfigMap");
	assert_int_not_equal(term_look(term, "berth:").foreground, term_look(term, "north").foreground);
	term_type(term, "/nor.h\r");
	assert_eventually(term_look(term, "north").background >= 0);
	PATCH(store, KETCH, "{'data': {'berth': 'south'}}");
	assert_shows(term, "berth: south");
	term_press(term, "Esc Esc");
	assert_row(term, "▸", "ketch");
	assert_shows(term, "4 configmaps");
	term_stop(term);
}

TEST(a_secret_is_hidden_until_it_is_asked_for)
{
	CREATE(store, "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'default', 'name': 'code'},"
	              " 'data': {'gate': 'b3Blbi1zZXNhbWU='}}");
	Term *term = CONSOLE("--local", "secrets");
	assert_row(term, "▸", "code");
	term_press(term, "y");
	assert_shows(term, "gate:");
	term_press(term, "d");
	assert_shows(term, "Data");
	assert_lacks(term_bytes(term), "b3Blbi1z");
	term_press(term, "x");
	assert_shows(term, "open-sesame");
	term_stop(term);
}

/* The editor changes the berth, and then waits for Enter. */
static Term *start_editing_ketch()
{
	const char *script = scratch_file("editor", "sed -i s/north/east/ \"$1\"; echo in the editor; read -r _\n");
	g_autofree char *editor = g_strconcat("EDITOR=sh ", script, nullptr);
	Term *term = showing_boats(TERM(ARGV(ON_BOATS), .env = ARGV(editor)));
	term_press(term, "j e");
	assert_shows(term, "in the editor");
	assert_true(term_is_ordinary(term));
	return term;
}

TEST(an_edit_shows_its_difference_and_keeps_a_change_to_another_field)
{
	Term *term = start_editing_ketch();
	PATCH(store, KETCH, "{'data': {'crew': 'two'}}");
	term_press(term, "Enter");
	assert_shows(term, "Save ConfigMap default/ketch?");
	assert_row(term, "east", "+");
	term_press(term, "y Enter");
	assert_eventually(json_is(object_now(store, KETCH), "data.berth", "east"));
	assert_true(json_is(object_now(store, KETCH), "data.crew", "two"));
	term_stop(term);
}

TEST(an_edit_never_overwrites_a_change_to_the_same_field)
{
	Term *term = start_editing_ketch();
	PATCH(store, KETCH, "{'data': {'berth': 'west'}}");
	term_press(term, "Enter");
	assert_shows(term, "someone else changed data.berth");
	assert_shows(term, "Your text is kept in");
	assert_true(json_is(object_now(store, KETCH), "data.berth", "west"));
	term_stop(term);
}

TEST(a_hang_up_in_the_editor_keeps_the_text)
{
	Term *term = start_editing_ketch();
	term_hang_up(term);
	assert_int_equal(term_wait(term), 0);
	g_autofree char *drafts = file_state_path("drafts");
	assert_contains(assert_run(0, "grep", "-r", "berth", drafts), "east");
	term_stop(term);
}

TEST(a_name_is_copied_through_osc_52_and_a_list_is_saved_privately)
{
	Term *term = open_boats();
	term_press(term, "c");
	assert_eventually(strstr(term_bytes(term), "\033]52;c;Y3V0dGVy\a"));
	term_press(term, "Ctrl-S");
	assert_shows(term, "Saved to");
	g_autofree char *saved = file_state_path("saved");
	assert_contains(assert_run(0, "find", saved, "-perm", "600", "-exec", "cat", "{}", "+"), "\nyard\tbarge\t");
	term_stop(term);
}

static void expect_key(const KeyHelp *key, void *help)
{
	assert_contains(help, key->help);
}

TEST(help_has_every_key_of_the_tables)
{
	Term *term = showing_boats(TERM(ARGV(ON_BOATS), .columns = 160, .rows = 200));
	term_press(term, "?");
	assert_shows(term, "Erase to the start");
	console_each_key(expect_key, (void *)term_screen(term));
	term_stop(term);
}

TEST(a_read_only_context_says_so_and_changes_nothing)
{
	write_config("config.yaml", "contexts:\n  local: {readOnly: true, color: red}\n");
	Term *term = open_boats();
	assert_row(term, "local", "read-only");
	assert_int_equal(term_look(term, "local").foreground, 1);
	term_press(term, "j Ctrl-D");
	assert_shows(term, "failed");
	assert_row(term, "✖ local", "read-only");
	assert_non_null(object_now(store, KETCH));
	term_stop(term);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		WITH_BOATS(the_cursor_moves_and_pages_by_letters_and_arrows),
		WITH_BOATS(the_cursor_stays_on_its_object_as_rows_move_and_trouble_sorts_first),
		WITH_BOATS(filters_take_text_expressions_inversions_labels_and_fuzzy_letters),
		WITH_BOATS(a_sort_key_sorts_and_then_reverses),
		WITH_BOATS(marked_rows_are_each_confirmed_in_the_named_store),
		WITH_BOATS(commands_complete_take_a_namespace_and_a_filter_and_suggest_a_kind),
		WITH_BOATS(a_kind_near_a_commands_name_opens_and_a_slip_does_not),
		WITH_BOATS(yaml_is_coloured_searched_and_live_under_breadcrumbs),
		WITH_BOATS(a_secret_is_hidden_until_it_is_asked_for),
		WITH_BOATS(an_edit_shows_its_difference_and_keeps_a_change_to_another_field),
		WITH_BOATS(an_edit_never_overwrites_a_change_to_the_same_field),
		WITH_BOATS(a_hang_up_in_the_editor_keeps_the_text),
		WITH_BOATS(a_name_is_copied_through_osc_52_and_a_list_is_saved_privately),
		WITH_BOATS(help_has_every_key_of_the_tables),
		WITH_BOATS(a_read_only_context_says_so_and_changes_nothing),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
