/* LinodeCluster and LinodeFirewall: upstream's ids and tags, and none of its faults. Also runs under ThreadSanitizer.
 */
#include "support/harbour.h"

#include <slipway/operations/session.h>
#include <slipway/reconcile/endpoint.h>

#include <signal.h>
#include <string.h>

#define RECONCILE(status) assert_run(status, SLIPWAY("reconcile", HARBOUR))
#define OTHER_UID "99999999-0000-4000-8000-000000000000"
#define FIREWALL_HEAD "'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'kind': 'LinodeFirewall'"
#define WITH_SECRET "{'spec': {'credentialsRef': {'name': 'linode'}}}"

static int64_t id_of(const char *path)
{
	return json_get_int(sandbox_dump(), path, -1);
}

static const cJSON *create_secret(const char *token)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)token, strlen(token));
	return CREATE(harbour_store(),
	              "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'default', 'name': 'linode'},"
	              " 'data': {'apiToken': '%s'}}",
	              encoded);
}

TEST(one_write_makes_the_balancer_with_upstreams_ids_and_tag)
{
	harbour_build("{'spec': {'network': {'apiserverLoadBalancerPort': 443, 'additionalPorts': [{'port': 8132}]}}}");
	assert_int_equal(sandbox_writes(), 1);
	const cJSON *object = harbour_now(), *balancer = json_get(sandbox_dump(), "nodebalancers[0]");
	assert_int_equal(json_get_int(object, "spec.network.nodeBalancerID", 0), id_of("nodebalancers[0].id"));
	assert_int_equal(json_get_int(object, "spec.network.apiserverNodeBalancerConfigID", 0), id_of("configs[0].id"));
	assert_int_equal(json_get_int(object, "spec.network.additionalPorts[0].nodeBalancerConfigID", 0),
	                 id_of("configs[1].id"));
	assert_string_equal(harbour_host(), json_get_str(balancer, "ipv4", ""));
	assert_json(json_get(object, "spec.controlPlaneEndpoint.port"), "443");
	assert_json(json_get(object, "status.ready"), "true");
	assert_json(json_get(object_condition(object, "Ready"), "reason"), "'LoadBalancerReady'");
	assert_non_null(json_find(json_get(balancer, "tags"), "", object_uid(object)));
}

TEST(a_changed_or_missing_port_is_repaired_and_journalled)
{
	harbour_build("{'spec': {'network': {'additionalPorts': [{'port': 8132}]}}}");
	const char *configs = sandbox_path("/v4/nodebalancers/%s/configs", harbour_balancer_id());
	sandbox_put(sandbox_path("%s/%d", configs, (int)id_of("configs[0].id")), "{'protocol': 'http'}");
	sandbox_put(sandbox_path("%s/%d", configs, (int)id_of("configs[1].id")), "{'port': 9000}");
	RECONCILE(0);
	const cJSON *held = json_get(sandbox_dump(), "configs");
	assert_int_equal(json_count(held, ""), 2);
	assert_json(json_get(port_find(held, 6443), "protocol"), "'tcp'");
	assert_int_equal(json_get_int(port_find(held, 8132), "id", 0),
	                 json_get_int(harbour_now(), "spec.network.additionalPorts[0].nodeBalancerConfigID", -1));
	assert_contains(assert_run(0, SLIPWAY("journal", "-o", "json")), "port 6443 has protocol set to http");
}

TEST(clusters_of_one_name_never_share_a_balancer)
{
	harbour_declare("shop", "{}");
	harbour_build("{}");
	assert_run(0, SLIPWAY("reconcile", HARBOUR, "-n", "shop"));
	assert_int_equal(sandbox_count("nodebalancers"), 2);
	const char *mine = harbour_balancer_id();
	harbour_delete(0);
	assert_int_equal(sandbox_count("nodebalancers"), 1);
	assert_lacks(sandbox_leftovers(), sandbox_path("nodebalancers/%s", mine));
}

TEST(a_dropped_reply_is_found_again_by_its_label_and_tag)
{
	sandbox_fault("{'method': 'POST', 'path': '/v4/nodebalancers', 'drop': true}");
	harbour_build("{}");
	assert_int_equal(sandbox_count("nodebalancers"), 1);
	assert_int_equal(json_get_int(harbour_now(), "spec.network.nodeBalancerID", 0), id_of("nodebalancers[0].id"));
}

TEST(a_supplied_balancer_is_changed_only_once_adopted_and_never_deleted)
{
	sandbox_post("/v4/nodebalancers",
	             "{'id': 4101, 'label': 'harbour', 'region': 'us-ord', 'configs': [{'port': 80}]}");
	harbour_declare("default", "{'spec': {'network': {'nodeBalancerID': 4101}}}");
	assert_contains(RECONCILE(1), "port 6443 is missing");
	assert_int_equal(sandbox_writes(), 0);
	assert_run(0, SLIPWAY("adopt", HARBOUR, "--yes"));
	RECONCILE(0);
	assert_int_equal(sandbox_count("configs"), 2);
	harbour_delete(0);
	assert_null(harbour_now());
	assert_int_equal(sandbox_count("nodebalancers"), 1);
}

TEST(a_balancer_with_another_uid_is_left_alone_until_the_operator_consents)
{
	sandbox_post("/v4/nodebalancers",
	             "{'id': 4101, 'label': 'harbour', 'region': 'us-ord', 'tags': ['" OTHER_UID "']}");
	harbour_declare("default", "{'spec': {'network': {'nodeBalancerID': 4101}}}");
	assert_contains(RECONCILE(1), "another UID");
	assert_contains(harbour_delete(1), "unproven-owner");
	assert_int_equal(sandbox_writes(), 0);
	assert_run(0, SLIPWAY("reconcile", "linodecluster/harbour", "--allow", "unproven-owner"));
	assert_string_equal(sandbox_leftovers(), "");
}

/* Only a pass of its own has its consent, so this fails if it takes another pass's outcome for an answer. */
TEST(a_reconcile_that_outlives_the_leader_makes_its_own_pass)
{
	sandbox_post("/v4/nodebalancers",
	             "{'id': 4101, 'label': 'harbour', 'region': 'us-ord', 'tags': ['" OTHER_UID "']}");
	harbour_declare("default", "{'spec': {'network': {'nodeBalancerID': 4101}}}");
	sandbox_fault("{'hold': true, 'times': -1}");
	Process *leader = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(sandbox_held());
	Process *follower = process_start(ARGV(SLIPWAY("reconcile", "linodecluster/harbour", "--allow", "unproven-owner")));
	assert_eventually(object_annotation(harbour_now(), ANNOTATION_RECONCILE));
	sandbox_clear_faults();
	process_stop(leader, SIGKILL);
	sandbox_release(false);
	assert_int_equal(process_stop(follower, 0), 0);
	assert_non_null(json_find(json_get(sandbox_get("/v4/nodebalancers/4101"), "tags"), "", object_uid(harbour_now())));
}

TEST(a_follower_waits_for_its_own_answer_whatever_the_last_request_said)
{
	harbour_build("{}");
	harbour_annotate(ANNOTATION_RECONCILE, "now");
	Process *leader = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(strstr(object_annotation(harbour_now(), ANNOTATION_PROGRESS), "\"now\""));
	sandbox_delete("/v4/nodebalancers/%s", harbour_balancer_id());
	sandbox_fault("{'delay_ms': 200, 'times': -1}");
	assert_contains(assert_run(1, SLIPWAY("reconcile", "linodecluster/harbour")), "has vanished");
	assert_int_equal(process_stop(leader, SIGTERM), 0);
}

TEST(an_external_endpoint_touches_no_cloud_and_is_never_assumed)
{
	harbour_declare("default", "{'spec': {'controlPlaneEndpoint': {'host': '192.0.2.1', 'port': 6443}}}");
	assert_contains(RECONCILE(1), "the endpoint is already 192.0.2.1");
	assert_null(json_get(harbour_now(), "spec.network.loadBalancerType"));
	PATCH(harbour_store(), harbour_now(), "{'spec': {'network': {'loadBalancerType': 'external'}}}");
	sandbox_clear_log();
	RECONCILE(0);
	assert_int_equal(sandbox_calls(), 0);
	assert_json(json_get(harbour_now(), "status.ready"), "true");
	harbour_delete(0);
}

TEST(a_balancer_that_upstream_forgot_is_found_by_its_tag)
{
	harbour_build("{}");
	PATCH(harbour_store(), harbour_now(),
	      "{'metadata': {'annotations': null, 'finalizers': ['infrastructure.cluster.x-k8s.io/v1alpha1']},"
	      " 'spec': {'network': {'loadBalancerType': 'external', 'nodeBalancerID': null}}}");
	harbour_delete(0);
	assert_null(harbour_now());
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(the_credentials_secret_is_held_until_the_balancer_is_gone)
{
	const cJSON *secret = create_secret("token-in-the-secret\n");
	harbour_build(WITH_SECRET);
	assert_int_equal(sandbox_count("nodebalancers"), 0);
	assert_true(object_has_finalizer(object_now(harbour_store(), secret),
	                                 "linodecluster.infrastructure.cluster.x-k8s.io/default.harbour"));
	assert_ok(store_delete(harbour_store(), object_ref(secret), nullptr, DELETE_BACKGROUND));
	sandbox_use_token("token-in-the-secret");
	assert_int_equal(sandbox_count("nodebalancers"), 1);
	harbour_delete(0);
	assert_null(object_now(harbour_store(), secret));
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_token_that_was_only_ever_refused_binds_nothing)
{
	sandbox_grant("token-that-only-reads", "read_only");
	sandbox_use_token("token-that-only-reads");
	harbour_declare("default", "{}");
	assert_contains(RECONCILE(1), "Linode says:");
	sandbox_use_token(SANDBOX_TOKEN);
	RECONCILE(0);
}

TEST(a_cluster_that_never_had_a_good_token_can_be_deleted)
{
	create_secret("invalid-token");
	harbour_declare("default", WITH_SECRET);
	assert_contains(RECONCILE(1), "Invalid Token");
	harbour_delete(0);
	assert_null(harbour_now());
}

TEST(a_running_balancers_address_can_be_made_stable)
{
	harbour_build("{}");
	const char *host = harbour_host();
	assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--stable-address", "true"));
	assert_run(0, SLIPWAY("endpoint", "recreate", HARBOUR, "--yes"));
	assert_string_equal(json_get_str(sandbox_dump(), "nodebalancers[0].ipv4", ""), host);
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(endpoint_set_edits_the_linode_firewall_that_guards_the_balancer)
{
	const cJSON *firewall = CREATE(harbour_store(), "{" FIREWALL_HEAD ", 'metadata': {'namespace': 'default', 'name':"
	                                                " 'front'}, 'spec': {'inboundPolicy': 'ACCEPT'}}");
	harbour_build("{'spec': {'nodeBalancerFirewallRef': {'name': 'front'}}}");
	assert_int_equal(id_of("firewalls[0].entities[0].id"), id_of("nodebalancers[0].id"));
	assert_contains(assert_run(1, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", FRIEND)), "is disabled");
	PATCH(harbour_store(), firewall, "{'spec': {'enabled': true}}");
	assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", FRIEND, "--allow", "lockout"));
	assert_null(object_annotation(harbour_now(), ANNOTATION_ALLOWED_CIDRS));

	harbour_add_machine("harbour-cp-1");
	RECONCILE(0);
	assert_run(0, SLIPWAY("reconcile", "linodefirewall/front"));
	assert_true(harbour_serves(FRIEND, 6443));
	assert_true(harbour_serves(OWN_MACHINE, 6443));
	assert_false(harbour_serves(STRANGER, 6443));
	assert_contains(assert_run(0, SLIPWAY("endpoint", "show", HARBOUR)), "anyone can reach instance");

	assert_ok(store_delete(harbour_store(), object_ref(firewall), nullptr, DELETE_BACKGROUND));
	assert_contains(assert_run(0, SLIPWAY("reconcile", "linodefirewall/front", "--dry-run")),
	                "it guards LinodeCluster");
	harbour_delete(0);
	if (object_now(harbour_store(), firewall))
		assert_run(0, SLIPWAY("reconcile", "linodefirewall/front"));
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(the_published_port_is_never_taken_away)
{
	harbour_build("{}");
	PATCH(harbour_store(), harbour_now(), "{'spec': {'network': {'apiserverLoadBalancerPort': 443}}}");
	assert_contains(RECONCILE(2), "must go on listening");
	assert_int_equal(id_of("configs[0].port"), 6443);
}

static int calls_to(const char *path)
{
	int count = 0;
	const cJSON *log = sandbox_log();
	JSON_EACH(call, log, "")
		count += json_is(call, "method", "GET") && json_is(call, "path", path);
	return count;
}

static Session *lead()
{
	Session *session = nullptr;
	assert_ok(session_open(&(SessionOptions){ .local = true }, &session));
	engine_start(session->engine);
	return session;
}

TEST(a_fleet_shares_one_listing_and_a_survey_finds_drift)
{
	constexpr int FLEET = 8;
	for (int i = 1; i < FLEET; i++)
		harbour_declare(sandbox_path("team-%d", i), "{}");
	harbour_declare("default", "{}");
	g_autoptr(Session) session = lead();
	assert_eventually(sandbox_count("nodebalancers") == FLEET && json_get_bool(harbour_now(), "status.ready", false) &&
	                  !engine_state(session->engine).busy);
	assert_int_equal(sandbox_writes(), FLEET);
	assert_int_equal(calls_to("/v4/nodebalancers"), 1);

	const Reconciler *reconciler = engine_reconciler(session->engine, KIND_LINODE_CLUSTER);
	sandbox_delete("/v4/nodebalancers/%s/configs/%d", harbour_balancer_id(),
	               (int)json_get_int(harbour_now(), "spec.network.apiserverNodeBalancerConfigID", 0));
	reconciler->survey(session->engine);
	assert_eventually(sandbox_count("configs") == FLEET && !engine_state(session->engine).busy);

	sandbox_delete("/v4/nodebalancers/%s", harbour_balancer_id());
	g_autoptr(Cloud) cloud = nullptr;
	assert_ok(cloud_open(session->clouds, CLOUD_LINODE, nullptr, nullptr, &cloud));
	assert_ok(inventory_list(cloud, ITEM_BALANCER, 0, nullptr));
	reconciler->survey(session->engine);
	assert_eventually(!json_get_bool(harbour_now(), "status.ready", true));
	assert_contains(json_get_str(object_condition(harbour_now(), "Ready"), "message", ""), "has vanished");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, harbour_setup, harbour_teardown)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(one_write_makes_the_balancer_with_upstreams_ids_and_tag),
		CASE(a_changed_or_missing_port_is_repaired_and_journalled),
		CASE(clusters_of_one_name_never_share_a_balancer),
		CASE(a_dropped_reply_is_found_again_by_its_label_and_tag),
		CASE(a_supplied_balancer_is_changed_only_once_adopted_and_never_deleted),
		CASE(a_balancer_with_another_uid_is_left_alone_until_the_operator_consents),
		CASE(a_reconcile_that_outlives_the_leader_makes_its_own_pass),
		CASE(a_follower_waits_for_its_own_answer_whatever_the_last_request_said),
		CASE(an_external_endpoint_touches_no_cloud_and_is_never_assumed),
		CASE(a_balancer_that_upstream_forgot_is_found_by_its_tag),
		CASE(the_credentials_secret_is_held_until_the_balancer_is_gone),
		CASE(a_token_that_was_only_ever_refused_binds_nothing),
		CASE(a_cluster_that_never_had_a_good_token_can_be_deleted),
		CASE(a_running_balancers_address_can_be_made_stable),
		CASE(endpoint_set_edits_the_linode_firewall_that_guards_the_balancer),
		CASE(the_published_port_is_never_taken_away),
		CASE(a_fleet_shares_one_listing_and_a_survey_finds_drift),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
