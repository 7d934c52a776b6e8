/* Faults, the log, lasting state, and one process shared by several users. */
#include "client.h"

#include <slipway/cloud/sandbox.h>

#include <signal.h>
#include <unistd.h>

#define BALANCER "{'region': 'us-ord'}"

static Error *create_balancer()
{
	g_autoptr(cJSON) body = json_from(BALANCER);
	g_autoptr(HttpReply) own = nullptr;
	return sandbox_send("POST", NODEBALANCERS, nullptr, body, &own);
}

static void *create_in_thread(void *)
{
	return create_balancer();
}

TEST(a_fault_hits_only_the_requests_that_it_names)
{
	sandbox_fault("{'method': 'WRITE', 'path': '/v4/nodebalancers*', 'nth': 2, 'times': 2, 'status': 503}");
	static const int statuses[] = { 200, 503, 503, 200 };
	for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
		assert_int_equal(ask("GET", NODEBALANCERS, nullptr), 200);
		assert_int_equal(ask("POST", "/v4beta/nodebalancers", BALANCER), statuses[i]);
	}
	assert_int_equal(sandbox_count("nodebalancers"), 2);
	assert_int_equal(sandbox_calls(), 8);
	assert_int_equal(sandbox_writes(), 4);
	assert_json(json_get(sandbox_log(), "[3]"),
	            "{'method': 'POST', 'path': '/v4/nodebalancers', 'body': {'region': 'us-ord'}, 'status': 503}");
	sandbox_clear_log();
	assert_json(sandbox_log(), "[]");
	assert_int_equal(sandbox_writes(), 0);
}

TEST(a_fault_speaks_as_the_cloud_or_its_proxy_would)
{
	sandbox_fault("{'status': 429, 'retry_after': 7, 'times': -1}");
	assert_answers(429, "GET", NODEBALANCERS, nullptr, "[{\"reason\":\"Too many requests\"}]");
	assert_string_equal(http_header(reply, "retry-after"), "7");
	assert_answers(429, "GET", "/v1/servers", nullptr, "detail");
	sandbox_clear_faults();
	sandbox_fault("{'status': 502, 'html': true, 'after': true, 'delay_ms': 5}");
	assert_answers(502, "POST", NODEBALANCERS, BALANCER, "<h1>502 Bad Gateway");
	assert_int_equal(sandbox_count("nodebalancers"), 1);
	assert_refused("POST", "/sandbox/faults", "{'status': 500, 'pth': '/v4'}", "Unknown field");
}

TEST(a_dropped_reply_follows_the_effect)
{
	sandbox_fault("{'drop': true}");
	assert_error(create_balancer(), ERR_UNAVAILABLE, "");
	assert_int_equal(sandbox_count("nodebalancers"), 1);
}

TEST(a_request_is_held_before_or_after_its_effect)
{
	for (int i = 0; i < 4; i++) {
		bool after = i & 1, proceed = i & 2;
		sandbox_reset(nullptr);
		sandbox_fault("{'hold': true, 'after': %s}", after ? "true" : "false");
		pthread_t client;
		void *outcome = nullptr;
		assert_int_equal(pthread_create(&client, nullptr, create_in_thread, nullptr), 0);
		assert_eventually(sandbox_held() == 1);
		assert_int_equal(sandbox_count("nodebalancers"), after);
		sandbox_release(proceed);
		pthread_join(client, &outcome);
		assert_int_equal(outcome == nullptr, proceed);
		error_free(outcome);
		assert_int_equal(sandbox_count("nodebalancers"), after || proceed);
	}
}

TEST(accounts_and_settings_survive_a_kill)
{
	sandbox_set("{'quotas': {'nodebalancers': 1}}");
	sandbox_post(FIREWALLS, "{'id': 1}");
	sandbox_post(INSTANCES, "{'id': 2}");
	sandbox_delete(INSTANCES "/2");
	sandbox_post(NODEBALANCERS, "{'id': 4101, 'label': 'kept', 'firewall_id': 1, 'configs': [{'port': 6443}]}");
	assert_refused("PUT", NODEBALANCERS "/4101", "{'label': 'x'}", "label");
	const cJSON *before = sandbox_dump();
	const char *address = sandbox_path("%s", sandbox_address());
	sandbox_crash();
	assert_string_equal(sandbox_address(), address);
	assert_true(json_equal(sandbox_dump(), before));
	assert_refused("POST", NODEBALANCERS, BALANCER, "limit reached");
	assert_string_not_equal(field(sandbox_post(NODEBALANCERS, "{}"), "ipv4"), field(before, "nodebalancers[0].ipv4"));
}

static bool answers(const char *url)
{
	g_autoptr(HttpReply) own = nullptr;
	g_autoptr(Error) err = http_send(&(HttpRequest){ .url = sandbox_path("%s/v4/regions", url) }, &own);
	return !err;
}

/* This program, run with a directory, is one more user of the sandbox there. */
static int use_until_killed(const char *directory)
{
	Sandbox *sandbox = nullptr;
	assert_ok(sandbox_attach(directory, &sandbox));
	g_print("%s\n", sandbox_url(sandbox));
	return pause();
}

TEST(users_share_one_process_which_stops_after_the_last)
{
	const char *directory = scratch_path("shared state");
	g_setenv("PATH", sandbox_path("%s:%s", build_path("."), g_getenv("PATH")), true);
	Sandbox *first = nullptr;
	assert_ok(sandbox_attach(directory, &first));
	const char *url = sandbox_path("%s", sandbox_url(first));
	Process *second = process_start(ARGV(build_path("tests/sandbox-control"), directory));
	assert_eventually(strchr(process_output(second), '\n'));
	assert_contains(process_output(second), url);
	assert_contains(assert_run(1, "slipway-sandbox", "--state", directory), "already running");

	sandbox_detach(first);
	assert_true(answers(url));
	process_stop(second, SIGKILL);
	assert_eventually(!answers(url));

	for (int i = 0; i < 3; i++) {
		assert_ok(sandbox_attach(directory, &first));
		assert_true(answers(sandbox_url(first)));
		sandbox_detach(first);
	}
	assert_eventually(!answers(url));
	scratch_file("broken/clouds.db", "This is not a database, though it is long enough to be taken for one.");
	assert_error(sandbox_attach(scratch_path("broken"), &first), ERR_FAILED, "clouds.db");
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return use_until_killed(argv[1]);
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(a_fault_hits_only_the_requests_that_it_names), CASE(a_fault_speaks_as_the_cloud_or_its_proxy_would),
		CASE(a_dropped_reply_follows_the_effect),           CASE(a_request_is_held_before_or_after_its_effect),
		CASE(accounts_and_settings_survive_a_kill),         CASE(users_share_one_process_which_stops_after_the_last),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
