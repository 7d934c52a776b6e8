/* The console on poor terminals, small ones, and at the far end of a real sshd. */
#include "boats.h"

#include "support/lab.h"

#include <slipway/console/console.h>

#include <signal.h>
#include <unistd.h>

static bool has_sent(Term *term, const char *expression)
{
	return g_regex_match_simple(expression, term_bytes(term), G_REGEX_RAW, 0);
}

#define ANY_COLOR "\033\\[([0-9]+;)*(3[0-8]|4[0-8]|9[0-7])[;m]"

TEST(each_terminal_gets_only_what_it_can_show)
{
	static const struct {
		const char *setting, *never, *cursor;
	} terminals[] = {
		{ "TERM=vt100", ANY_COLOR, "▸" },          { "NO_COLOR=1", ANY_COLOR, "▸" },
		{ "TERM=xterm", "[34]8;5;", "▸" },         { "TERM=screen", "[34]8;5;", "▸" },
		{ "TERM=tmux-256color", "[34]8;2;", "▸" }, { "TERM=not-yet-invented", "[34]8;2;", "▸" },
		{ "LC_ALL=C", "[\\x80-\\xff]", ">" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(terminals); i++) {
		Term *term = showing_boats(TERM(ARGV(ON_BOATS), .env = ARGV(terminals[i].setting)));
		term_type(term, "\033OB");
		assert_row(term, " ketch", terminals[i].cursor);
		assert_eventually(term_look(term, "ketch").reverse);
		assert_false(has_sent(term, terminals[i].never));
		assert_true(has_sent(term, ANY_COLOR) || str_eq(terminals[i].never, ANY_COLOR));
		term_stop(term);
	}
}

TEST(with_no_full_screen_it_says_what_to_use_instead)
{
	Term *term = TERM(ARGV(ON_BOATS), .env = ARGV("TERM=dumb"));
	assert_int_equal(term_wait(term), 2);
	assert_shows(term, "TERM=dumb cannot show the console");
	assert_true(term_is_ordinary(term));
	term_stop(term);
	assert_contains(assert_run(2, ON_BOATS), "ssh -t");
}

TEST(columns_go_by_priority_and_come_back_with_the_room)
{
	const char *long_name = "a-four-masted-barque-of-the-nitrate-trade";
	Term *term = showing_boats(TERM(ARGV(ON_BOATS), .columns = 60, .rows = 15));
	assert_shows(term, "/ filter : command ? help");
	add_boat("yard", long_name, "sail");
	assert_shows(term, "a-four-masted");
	term_resize(term, 38, 15);
	assert_hides(term, "AGE");
	assert_run(0, "slipway", "--local", "-n", "yard", "delete", "configmap", long_name, "--yes");
	assert_shows(term, "NAMESPACE NAME AGE");
	term_press(term, "?");
	for (int size = 1; size < 16; size += 2) {
		term_resize(term, size * 2, size);
		term_press(term, "j q O Ctrl-C d j q ?");
	}
	term_resize(term, 100, 30);
	term_press(term, "Ctrl-L");
	assert_shows(term, "all namespaces");
	term_stop(term);
}

TEST(wide_characters_wrap_whole_and_escape_sequences_stay_text)
{
	CREATE(store,
	       "{" CONFIG_MAP_HEAD ", 'metadata': {'namespace': 'default', 'name': 'ark'}, 'status': {'conditions':"
	       " [{'type': 'Ready', 'status': 'False', 'reason': 'Leak\\u001b[5m', 'message': 'a\\u001b]0;title\\u0007"
	       "b\\u009b5m 港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港港終'}]}}");
	Term *term = TERM(ARGV(ON_BOATS));
	assert_shows(term, "a^[]0;title^Gb");
	assert_shows(term, "港終");
	term_press(term, "d");
	assert_shows(term, "Leak^[[5m");
	term_press(term, "y");
	assert_shows(term, "kind: ConfigMap");
	const char *const outputs[] = {
		term_bytes(term),
		assert_run(0, "slipway", "--local", "describe", "configmap/ark"),
		assert_run(0, "slipway", "--local", "why", "configmap/ark"),
		assert_run(0, "slipway", "--local", "get", "configmap", "ark", "-o", "yaml"),
		assert_run(0, "slipway", "--local", "get", "configmap", "ark", "-o", "json"),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
		assert_lacks(outputs[i], "\033]0");
		assert_lacks(outputs[i], "\033[5m");
		assert_lacks(outputs[i], "\302\233");
	}
	term_stop(term);
}

TEST(a_marked_paste_is_never_keys)
{
	Term *term = showing_boats(TERM(ARGV(ON_BOATS)));
	term_paste(term, "q\r");
	assert_shows(term, "Pasted text is not taken as keys");
	term_press(term, "/");
	term_paste(term, "ketch\r\n");
	assert_shows(term, "1 of 4");
	assert_hides(term, "? help");
	term_press(term, "Esc");
	assert_hides(term, " of 4");
	term_stop(term);
}

TEST(a_burst_of_text_from_a_terminal_that_marks_nothing_is_a_paste_too)
{
	Term *term = showing_boats(TERM(ARGV(ON_BOATS), .env = ARGV("TERM=vt100")));
	term_type(term, "quay-production\ry\r");
	assert_shows(term, "Pasted text is not taken as keys");
	term_stop(term);
}

TEST(every_way_out_restores_the_terminal)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGABRT };
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		Term *term =
		    showing_boats(TERM(ARGV("sh", "-c", "ulimit -c 0; exec \"$0\" --local configmaps", build_path("slipway"))));
		assert_false(term_is_ordinary(term));
		kill(term_pid(term), signals[i]);
		assert_int_equal(term_wait(term), signals[i] == SIGABRT ? 128 + SIGABRT : 0);
		assert_true(term_is_ordinary(term));
		term_stop(term);
	}
}

TEST(every_theme_shows_the_cursor_and_the_default_keeps_the_background)
{
	g_auto(GStrv) names = console_theme_names();
	assert_int_equal(g_strv_length(names), 6);
	for (char **name = names; *name; name++) {
		Term *term = showing_boats(TERM(ARGV(ON_BOATS, "--theme", *name)));
		Look row = term_look(term, "ketch"), cursor = term_look(term, "cutter");
		assert_true(cursor.reverse || cursor.background != row.background);
		if (g_strv_contains(ARGV("default", "monochrome"), *name))
			assert_int_equal(row.background, -1);
		term_stop(term);
	}
}

TEST(a_users_theme_is_used_and_a_bad_one_names_its_line)
{
	write_config("themes/mine.yaml", "\xef\xbb\xbf# mine\r\ntext: \"#ffffff on #000087\"\r\n");
	write_config("themes/bad.yaml", "text: white\n\ngood: greeen\n");
	write_config("config.yaml", "theme: mine\n");
	Term *term = showing_boats(TERM(ARGV(ON_BOATS)));
	assert_int_equal(term_look(term, "ketch").background, 18);
	term_type(term, ":theme bad\r");
	assert_shows(term, "bad.yaml:3: \"greeen\" is no colour");
	term_stop(term);

	term = TERM(ARGV(ON_BOATS, "--theme", "bad"), .columns = 200);
	assert_int_equal(term_wait(term), 2);
	assert_shows(term, "bad.yaml:3:");
	term_stop(term);
}

TEST(the_manuals_examples_are_a_working_config_and_theme)
{
	g_autofree char *page = nullptr;
	assert_true(g_file_get_contents(source_path("man/slipway-config.5"), &page, nullptr, nullptr));
	g_auto(GStrv) parts = g_regex_split_simple("^\\.(?:nf|fi)\n", page, G_REGEX_MULTILINE, 0);
	assert_int_equal(g_strv_length(parts), 5);
	for (int i = 1; i < 5; i += 2) {
		g_autoptr(GString) text = g_string_new(parts[i]);
		g_string_replace(text, "\\-", "-", 0);
		write_config(i == 1 ? "config.yaml" : "themes/harbour.yaml", text->str);
	}
	Term *term = showing_boats(TERM(ARGV(ON_BOATS)));
	assert_int_equal(term_look(term, "cutter").background, 6);
	term_stop(term);
}

/* It admits only a key made here, and runs only the console, whose exit status then names a file. */
static Process *start_sshd(int port)
{
	assert_run(0, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", scratch_path("host"));
	assert_run(0, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", scratch_path("user"));
	g_autofree char *script = g_strdup_printf(
	    "trap : HUP\nenv -i TERM=\"$TERM\" LC_ALL=C.UTF-8 G_SLICE=always-malloc HOME='%s' '%s' --local configmaps\ntouch '%s'-$?\n",
	    g_getenv("HOME"), build_path("slipway"), scratch_path("status"));
	g_autofree char *config = g_strdup_printf(
	    "ListenAddress 127.0.0.1:%d\nHostKey %s\nAuthorizedKeysFile %s\nForceCommand exec sh %s\nStrictModes no\n"
	    "PidFile none\nAuthenticationMethods publickey\nDisableForwarding yes\nPermitUserRC no\n",
	    port, scratch_path("host"), scratch_path("user.pub"), scratch_file("session", script));
	/* Under root it wants the empty directory that its service would have made. */
	if (getuid() == 0)
		g_mkdir_with_parents("/run/sshd", 0755);
	Process *sshd = process_start(ARGV("/usr/sbin/sshd", "-D", "-e", "-f", scratch_file("sshd_config", config)));
	assert_eventually(strstr(process_output(sshd), "Server listening"));
	return sshd;
}

TEST(over_ssh_it_follows_keys_changes_and_resizes_and_exits_when_the_link_drops)
{
	int held = -1, port = hold_port(&held);
	Process *sshd = start_sshd(port);
	close(held);
	g_autofree char *address = g_strdup_printf("ssh://127.0.0.1:%d", port);
	Term *term = showing_boats(TERM(ARGV("ssh", "-tF", "none", "-i", scratch_path("user"), "-oIdentityAgent=none",
	                                     "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", address)));
	term_press(term, "Down d");
	assert_shows(term, "describe ConfigMap default/ketch");
	term_press(term, "Esc");
	add_boat("default", "ark", "none");
	assert_shows(term, "5 configmaps");
	term_resize(term, 60, 15);
	assert_hides(term, "slipway");
	assert_shows(term, "5 configmaps ─");
	term_press(term, "c");
	assert_eventually(strstr(term_bytes(term), "\033]52;c;a2V0Y2g=\a"));

	kill(term_pid(term), SIGKILL);
	term_wait(term);
	assert_eventually(g_file_test(scratch_path("status-0"), G_FILE_TEST_EXISTS));
	term_stop(term);
	process_stop(sshd, SIGTERM);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		WITH_BOATS(each_terminal_gets_only_what_it_can_show),
		WITH_BOATS(with_no_full_screen_it_says_what_to_use_instead),
		WITH_BOATS(columns_go_by_priority_and_come_back_with_the_room),
		WITH_BOATS(wide_characters_wrap_whole_and_escape_sequences_stay_text),
		WITH_BOATS(a_marked_paste_is_never_keys),
		WITH_BOATS(a_burst_of_text_from_a_terminal_that_marks_nothing_is_a_paste_too),
		WITH_BOATS(every_way_out_restores_the_terminal),
		WITH_BOATS(every_theme_shows_the_cursor_and_the_default_keeps_the_background),
		WITH_BOATS(a_users_theme_is_used_and_a_bad_one_names_its_line),
		WITH_BOATS(the_manuals_examples_are_a_working_config_and_theme),
		WITH_BOATS(over_ssh_it_follows_keys_changes_and_resizes_and_exits_when_the_link_drops),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
