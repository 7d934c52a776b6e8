/* The guide, as a newcomer meets it. Also runs under ThreadSanitizer. */
#include "support/sandbox.h"
#include "support/terminal.h"

#include <slipway/base/file.h>

#include <unistd.h>

static int fresh(void **state)
{
	test_fresh_home(state);
	sandbox_reset(state);
	return chdir(g_getenv("HOME"));
}

static void answer(Term *term, const char *question, const char *typed)
{
	assert_shows(term, question);
	term_type(term, typed);
	term_press(term, "Enter");
}

static void take_defaults_from(Term *term, int first)
{
	for (int step = first; step <= 10; step++)
		answer(term, sandbox_path("%d of 10", step), "");
	assert_shows(term, "Review");
}

/* From `slipway init` to the review, with the token that it finds. */
static Term *review_on_linode()
{
	Term *term = CONSOLE("init");
	answer(term, "Which cloud", "");
	answer(term, "state be kept", "");
	answer(term, "Enter uses the one in LINODE_TOKEN", "");
	take_defaults_from(term, 1);
	return term;
}

/* Stage by stage, so that each has the whole of the test's patience. */
static void await_ready(Term *term)
{
	for (const char *const *sign = ARGV("[1-3] of 3 ready|Next:", "4 applied|Next:", "3 of 3 ready|Next:"); *sign;
	     sign++)
		assert_eventually(g_regex_match_simple(*sign, term_screen(term), 0, 0));
	assert_shows(term, "harbour is Ready");
}

static void build(Term *term)
{
	answer(term, "Build it", "");
	answer(term, "It is billed until you delete it", "yes");
}

TEST(the_defaults_give_a_ready_cluster_in_the_sandbox_on_a_small_screen)
{
	Term *term = TERM(ARGV("slipway"), .columns = 60, .rows = 15);
	assert_shows(term, "Welcome to slipway");
	assert_hides(term, "--local");
	term_press(term, "Enter");
	answer(term, "Which cloud", "sandbox: cloud");
	take_defaults_from(term, 1);
	term_press(term, "Enter");
	await_ready(term);
	assert_shows(term, "slipway --sandbox delete cluster/harbour");
	term_stop(term);
	assert_int_equal(sandbox_calls(), 0);
}

TEST(answers_are_checked_in_place_priced_and_kept_through_a_lost_connection)
{
	g_unsetenv("LINODE_TOKEN");
	Term *term = CONSOLE("init");
	answer(term, "Which cloud", "");
	answer(term, "state be kept", "");
	answer(term, "Your Linode API token", "invalid-one");
	answer(term, "Invalid Token", SANDBOX_TOKEN);
	answer(term, "What is the cluster called?", "My Cluster");
	assert_shows(term, "a name is 3 to 20");
	term_press(term, "Ctrl-U");
	answer(term, "1 of 10", "quay");
	assert_shows(term, "Chicago");
	assert_hides(term, "aq-edge-1");
	term_type(term, "paulo");
	assert_shows(term, "$114.80 a month");
	term_press(term, "Enter");
	answer(term, "3 of 10", "3");
	assert_shows(term, "4 of 10 · $182 a month");
	assert_hides(term, "g6-standard-1");
	term_press(term, "Esc");
	assert_shows(term, "3 of 10");
	assert_row(term, "▸", "3");
	term_press(term, "Enter");
	assert_shows(term, "4 of 10");
	assert_lacks(term_bytes(term), SANDBOX_TOKEN);
	term_hang_up(term);
	term_wait(term);
	term_stop(term);
	assert_run(1, "grep", "-r", SANDBOX_TOKEN, g_getenv("HOME"));

	term = TERM(ARGV("slipway"));
	answer(term, "Go on with quay", "");
	answer(term, "Your Linode API token", SANDBOX_TOKEN);
	take_defaults_from(term, 4);
	assert_shows(term, "quay, Kubernetes v1.34.3, Linode br-gru");
	answer(term, "Review", "save");
	answer(term, "Save the manifests as", "");
	assert_shows(term, "Saved");
	assert_run(0, "grep", "replicas: 3", "quay.yaml");
	assert_run(1, "grep", "-e", SANDBOX_TOKEN, "-e", "kind: Secret", "quay.yaml");
	term_press(term, "Ctrl-C");
	assert_shows(term, "Nothing is lost");
	term_stop(term);
	assert_int_equal(sandbox_writes(), 0);
}

TEST(the_next_start_goes_on_with_a_build)
{
	sandbox_set("{'boot_ms': 3600000}");
	Term *term = review_on_linode();
	build(term);
	assert_row(term, "Machines", "0 of 3 ready");
	assert_shows(term, "is starting");
	assert_eventually(sandbox_count("instances") == 1);
	term_hang_up(term);
	term_wait(term);
	term_stop(term);

	sandbox_set("{'boot_ms': 0}");
	g_unsetenv("LINODE_TOKEN");
	term = TERM(ARGV("slipway"));
	await_ready(term);
	assert_shows(term, "harbour is Ready: $82 a month");
	assert_shows(term, "export KUBECONFIG=~/.kube/harbour.kubeconfig");
	term_stop(term);
	term = CONSOLE("--kubeconfig", ".kube/harbour.kubeconfig");
	assert_shows(term, "Its machines are in the local store");
	term_type(term, ":ctx --local\r");
	assert_row(term, "▸", "Ready");
	term_press(term, "3");
	assert_shows(term, "Enter diff r run w why");
	assert_hides(term, "u user-data");

	/* Enter alone neither abandons a paused cluster's machines nor destroys them. */
	term_press(term, "1");
	assert_row(term, "▸", "Ready");
	term_press(term, "p");
	answer(term, "Pause Cluster", "yes");
	assert_row(term, "▸", "Paused");
	term_press(term, "Ctrl-D");
	answer(term, "harbour is paused", "");
	assert_shows(term, "delete Cluster default/harbour: cancelled");
	term_stop(term);
	assert_int_equal(sandbox_count("instances"), 3);
}

TEST(after_a_failure_one_may_retry_change_an_answer_or_remove_it_all)
{
	sandbox_set("{'quotas': {'instances': 0}}");
	Term *term = review_on_linode();
	build(term);
	assert_shows(term, "The build of harbour has stopped");
	assert_shows(term, "Machines: ");
	sandbox_fault("{'method': 'POST', 'path': '/v4/linode/instances', 'hold': true}");
	term_press(term, "Enter");
	assert_eventually(sandbox_held() == 1);
	assert_shows(term, "Building harbour");
	sandbox_release(true);
	answer(term, "has stopped", "change");
	answer(term, "Which answer?", "region");
	answer(term, "Which region?", "paris");
	answer(term, "after removing what was made so far", "");
	answer(term, "Type harbour", "harbour");
	answer(term, "has stopped", "remove");
	assert_string_equal(json_get_str(sandbox_dump(), "nodebalancers[0].region", ""), "fr-par");
	answer(term, "Type harbour", "harbour");
	assert_shows(term, "Nothing of harbour is left");
	term_stop(term);
	assert_string_equal(sandbox_leftovers(), "");
	assert_lacks(assert_run(0, "slipway", "--local", "get", "secrets"), "harbour");
}

TEST(a_context_is_offered_but_never_taken_for_granted)
{
	const char *kubeconfig = "{current-context: prod, clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}],"
	                         " contexts: [{name: prod, context: {cluster: c}}]}";
	assert_ok(file_write_private(".kube/config", kubeconfig, strlen(kubeconfig)));
	Term *term = TERM(ARGV("slipway"));
	assert_shows(term, "prod");
	term_press(term, "n");
	answer(term, "Which cloud", "");
	assert_row(term, "▸", "On this machine");
	answer(term, "state be kept", "prod");
	assert_shows(term, "prod: ");
	assert_row(term, "▸", "On this machine");
	term_stop(term);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_defaults_give_a_ready_cluster_in_the_sandbox_on_a_small_screen, fresh),
		cmocka_unit_test_setup(answers_are_checked_in_place_priced_and_kept_through_a_lost_connection, fresh),
		cmocka_unit_test_setup(the_next_start_goes_on_with_a_build, fresh),
		cmocka_unit_test_setup(after_a_failure_one_may_retry_change_an_answer_or_remove_it_all, fresh),
		cmocka_unit_test_setup(a_context_is_offered_but_never_taken_for_granted, fresh),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
