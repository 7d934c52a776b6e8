/* The sandbox's drills, as a newcomer meets them. Also runs under ThreadSanitizer. */
#include "support/terminal.h"

static void answer_yes(Term *term, const char *question)
{
	assert_shows(term, question);
	term_press(term, "y Enter");
}

static Term *open_on_stuck()
{
	Term *term = CONSOLE("--sandbox");
	assert_shows(term, "Stuck 3");
	term_type(term, ":stuck\r");
	assert_row(term, "unknown finalizer", "Namespace");
	assert_hides(term, "ConfigMap ✖");
	assert_row(term, "moved", "paused");
	assert_row(term, "edge", "credentials missing");
	return term;
}

TEST(one_key_shows_the_cause_and_enter_drains)
{
	Term *term = CONSOLE("--sandbox");
	assert_row(term, "edge", "Stuck 41m");
	term_type(term, "/edge\r");
	assert_row(term, "▸", "edge");
	term_press(term, "w");
	assert_shows(term, "Secret shop/edge-token does not exist");
	assert_shows(term, "at $24 a month");
	term_press(term, "Enter");
	assert_shows(term, "Use slipway's own token");
	term_press(term, "Enter");
	assert_shows(term, "at $34 a month");
	assert_shows(term, "delete NodeBalancer");
	answer_yes(term, "Drain Cluster shop/edge?");
	assert_shows(term, "Nothing that it recorded is still billed");
	assert_shows(term, "Cluster shop/edge is gone.");
	term_press(term, "Esc Esc");
	assert_shows(term, "Stuck 2");
	term_stop(term);
}

TEST(the_stuck_view_follows_a_drain_that_needs_consent)
{
	Term *term = open_on_stuck();
	term_press(term, "g");
	assert_shows(term, "no known controller removes backup.example.com/snapshot");
	term_press(term, "Ctrl-D");
	answer_yes(term, "Drain Namespace reports?");
	answer_yes(term, "Allow force-finalizer?");
	assert_shows(term, "Namespace reports is gone");
	assert_hides(term, "unknown finalizer");
	assert_shows(term, "Stuck 2");
	term_stop(term);
}

TEST(orphans_are_marked_listed_and_only_the_certain_one_is_deleted)
{
	Term *term = open_on_stuck();
	term_type(term, ":balancers\r");
	assert_row(term, "ccm-", "Orphan?");
	assert_row(term, " staging  ", "Orphan ");
	term_type(term, "$");
	assert_shows(term, "1 certain orphan, $10 a month");
	assert_shows(term, "1 possible orphan");
	term_press(term, "Ctrl-D");
	answer_yes(term, "Delete 1 orphan");
	answer_yes(term, "Allow unproven-owner");
	assert_shows(term, "(staging) deleted");
	assert_hides(term, "1 certain orphan");
	assert_shows(term, "1 possible orphan");
	term_stop(term);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(one_key_shows_the_cause_and_enter_drains, test_fresh_home),
		cmocka_unit_test_setup(the_stuck_view_follows_a_drain_that_needs_consent, test_fresh_home),
		cmocka_unit_test_setup(orphans_are_marked_listed_and_only_the_certain_one_is_deleted, test_fresh_home),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
