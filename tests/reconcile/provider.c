/* One suite for both clouds: what an endpoint does, seen through real connections to the simulated balancers. */
#include "support/harbour.h"

#include <slipway/reconcile/endpoint.h>

#include <string.h>

#define CLOUD ((const HarbourCloud *)*state)
#define ONLY_FRIEND "{\"6443\": [\"127.1.0.0/16\"]}"
#define STABLE "{'metadata': {'annotations': {'" ANNOTATION_STABLE_ADDRESS "': 'true'}}}"
#define RECONCILE(status) assert_run(status, SLIPWAY("reconcile", HARBOUR))

static void set_extra_port(const HarbourCloud *cloud, bool wanted)
{
	if (cloud == &on_linode)
		PATCH(harbour_store(), harbour_now(), "{'spec': {'network': {'additionalPorts': %s}}}",
		      wanted ? "[{'port': 8132}]" : "null");
	else
		harbour_annotate(ANNOTATION_ADDITIONAL_PORTS, wanted ? "[8132]" : nullptr);
}

/* Stable, named, with a machine, and admitting only the friend. */
static void build_guarded()
{
	harbour_build(STABLE);
	harbour_add_machine("harbour-cp-1");
	harbour_annotate(ANNOTATION_ALLOWED_CIDRS, ONLY_FRIEND);
	harbour_annotate(ANNOTATION_REVERSE_DNS, "api.example.com");
	RECONCILE(0);
}

static void assert_guarded()
{
	assert_true(harbour_serves(FRIEND, 6443));
	assert_true(harbour_serves(OWN_MACHINE, 6443));
	assert_false(harbour_serves(STRANGER, 6443));
}

static const cJSON *shown()
{
	g_autoptr(Run) run = RUN(SLIPWAY("endpoint", "show", HARBOUR, "-o", "json"));
	cJSON *parsed = nullptr;
	assert_ok(json_parse(run->out, strlen(run->out), &parsed));
	return json_kept(parsed);
}

TEST(machines_are_back_ends_on_every_port_until_they_are_deleted)
{
	harbour_build("{}");
	assert_false(harbour_serves(STRANGER, 6443));
	const cJSON *machine = harbour_add_machine("harbour-cp-1");
	set_extra_port(CLOUD, true);
	RECONCILE(0);
	assert_true(harbour_serves(STRANGER, 6443));
	assert_true(harbour_serves(STRANGER, 8132));
	assert_contains(assert_run(0, SLIPWAY("get", "balancers")), "6443,8132   open,open   1/1");

	sandbox_clear_log();
	const char *version = json_get_str(harbour_now(), "metadata.resourceVersion", "");
	RECONCILE(0);
	assert_int_equal(sandbox_writes(), 0);
	assert_string_equal(json_get_str(harbour_now(), "metadata.resourceVersion", ""), version);

	PATCH(harbour_store(), machine, "{'metadata': {'finalizers': ['example.org/hold']}}");
	assert_ok(store_delete(harbour_store(), object_ref(machine), nullptr, DELETE_BACKGROUND));
	RECONCILE(0);
	assert_false(harbour_serves(STRANGER, 6443));
	assert_false(harbour_serves(STRANGER, 8132));
	PATCH(harbour_store(), machine, "{'metadata': {'finalizers': null}}");
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_lost_reply_to_any_write_leaks_and_duplicates_nothing)
{
	harbour_declare("default", STABLE);
	harbour_annotate(ANNOTATION_ALLOWED_CIDRS, ONLY_FRIEND);
	int steps = 0;
	while (killed_after_write(1, ARGV(SLIPWAY("reconcile", HARBOUR))))
		assert_in_range(++steps, 1, 12);
	assert_true(steps >= 3);
	assert_int_equal(sandbox_count(CLOUD->balancers), 1);
	assert_int_equal(sandbox_count(CLOUD->addresses), CLOUD->addresses_each);
	assert_json(json_get(shown(), "ports[0].allowed"), "['127.1.0.0/16']");
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(what_was_made_but_never_recorded_is_deleted_too)
{
	harbour_declare("default", STABLE);
	harbour_annotate(ANNOTATION_ALLOWED_CIDRS, ONLY_FRIEND);
	while (!sandbox_count(CLOUD->balancers))
		assert_true(killed_after_write(1, ARGV(SLIPWAY("reconcile", HARBOUR))));
	assert_null(recorded_id(harbour_now(), ITEM_BALANCER));
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_restricted_port_is_never_open_while_it_changes)
{
	build_guarded();
	assert_guarded();
	const char *changes[] = { "{\"6443\": [\"127.1.0.1\", \"2001:db8::/32\"], \"8132\": [\"127.1.0.0/24\"]}",
		                      ONLY_FRIEND };
	for (int change = 0; change < 2; change++) {
		harbour_annotate(ANNOTATION_ALLOWED_CIDRS, changes[change]);
		set_extra_port(CLOUD, change == 0);
		do {
			assert_guarded();
			assert_false(harbour_serves(STRANGER, 8132));
		} while (killed_after_write(1, ARGV(SLIPWAY("reconcile", HARBOUR))));
		assert_int_equal(harbour_serves(FRIEND, 8132), change == 0);
	}
}

TEST(bad_cidrs_are_refused_by_name_and_the_old_rules_stay)
{
	static const char *const cases[][2] = {
		{ "{\"6443\": []}", "port 6443: the list is empty" },
		{ "{\"6443\": null}", "port 6443: the list is empty" },
		{ "{\"22\": [\"10.0.0.0/8\"]}", "port 22: nothing listens there" },
		{ "{\"6443\": [\"10.0.0/8\"]}", "\"10.0.0/8\" is not a CIDR" },
		{ "10.0.0.0/8", ANNOTATION_ALLOWED_CIDRS },
	};
	build_guarded();
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		harbour_annotate(ANNOTATION_ALLOWED_CIDRS, cases[i][0]);
		assert_contains(RECONCILE(2), cases[i][1]);
		assert_guarded();
	}
	/* Meanwhile the back ends are kept up, and no new port is opened. */
	harbour_add_machine("harbour-cp-2");
	set_extra_port(CLOUD, true);
	RECONCILE(2);
	assert_json(json_get(shown(), "ports[0].up"), "2");
	assert_false(harbour_serves(STRANGER, 8132));
	assert_guarded();
}

TEST(hand_edits_show_as_open_and_are_repaired)
{
	build_guarded();
	if (CLOUD == &on_linode)
		sandbox_put(
		    sandbox_path("/v4/networking/firewalls/%d", (int)json_get_int(sandbox_dump(), "firewalls[0].id", 0)),
		    "{'status': 'disabled'}");
	else
		sandbox_put(
		    sandbox_path("/v1/load-balancers/listeners/%s", json_get_str(sandbox_dump(), "listeners[0].uuid", "")),
		    "{'allowed_cidrs': []}");
	assert_true(harbour_serves(STRANGER, 6443));
	assert_contains(assert_run(0, SLIPWAY("endpoint", "show", HARBOUR)), "admits everyone");
	assert_run(0, SLIPWAY("reconcile", HARBOUR, "--dry-run"));
	assert_true(harbour_serves(STRANGER, 6443));
	RECONCILE(0);
	assert_guarded();
	assert_contains(assert_run(0, SLIPWAY("journal")), CLOUD == &on_linode ? "set firewall" : "repair");
}

TEST(endpoint_set_asks_before_narrowing_the_api_port_or_opening_one)
{
	harbour_build("{}");
	harbour_add_machine("harbour-cp-1");
	RECONCILE(0);
	sandbox_clear_log();
	assert_contains(assert_run(1, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", FRIEND, "--yes")), "--allow lockout");
	assert_contains(assert_run(2, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", "22=" FRIEND)), "nothing listens");
	assert_contains(assert_run(2, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", "6443=")), "empty");
	assert_contains(assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", FRIEND, "--dry-run")), "It would");
	assert_int_equal(sandbox_writes(), 0);
	assert_null(object_annotation(harbour_now(), ANNOTATION_ALLOWED_CIDRS));

	assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", FRIEND, "--allow", "lockout"));
	assert_guarded();
	assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", "6443=127.1.0.0/16"));
	assert_contains(assert_run(1, SLIPWAY("endpoint", "set", HARBOUR, "--open", "6443")), "open to everyone");
	assert_guarded();
	assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--open", "6443", "--yes"));
	assert_true(harbour_serves(STRANGER, 6443));
	assert_int_equal(sandbox_count("firewalls"), 0);

	assert_run(0, SLIPWAY("endpoint", "show", HARBOUR));
	harbour_annotate(ANNOTATION_PAUSED, "");
	assert_contains(assert_run(1, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", FRIEND)), "nothing would enforce");
}

static void assert_one_balancer_at(const HarbourCloud *cloud, const char *host)
{
	assert_int_equal(sandbox_count(cloud->balancers), 1);
	assert_int_equal(sandbox_count(cloud->addresses), cloud->addresses_each);
	assert_string_equal(harbour_host(), host);
	assert_null(object_annotation(harbour_now(), ANNOTATION_REPLACE));
	assert_guarded();
	const cJSON *addresses = json_get(sandbox_dump(), cloud->addresses);
	JSON_EACH(address, addresses, "")
		assert_json(json_get(address, cloud == &on_linode ? "rdns" : "reverse_ptr"), "'api.example.com'");
}

TEST(recreate_keeps_the_address_and_survives_a_kill_at_each_step)
{
	build_guarded();
	const char *host = harbour_host();
	assert_contains(assert_run(1, SLIPWAY("endpoint", "recreate", HARBOUR)),
	                CLOUD == &on_linode ? "gap" : "built first");
	bool killed = true;
	for (int step = 1; killed; step++) {
		const char *old = harbour_balancer_id();
		killed = killed_after_write(step, ARGV(SLIPWAY("endpoint", "recreate", HARBOUR, "--yes")));
		assert_true(killed || step > 2);
		assert_false(harbour_serves(STRANGER, 6443));
		if (CLOUD == &on_cloudscale)
			assert_guarded();
		if (killed)
			RECONCILE(0);
		assert_string_not_equal(harbour_balancer_id(), old);
		assert_one_balancer_at(CLOUD, host);
	}
	g_autofree char *record = g_strdup_printf("api.example.com. 300 IN A %s\n", host);
	assert_contains(assert_run(0, SLIPWAY("endpoint", "show", HARBOUR)), record);
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_replacement_that_is_asked_for_during_a_pass_is_made)
{
	build_guarded();
	const char *host = harbour_host(), *old = harbour_balancer_id();
	set_extra_port(CLOUD, true);
	sandbox_fault("{'method': 'WRITE', 'hold': true}");
	Process *pass = process_start(ARGV(SLIPWAY("reconcile", HARBOUR)));
	assert_eventually(sandbox_held());
	harbour_annotate(ANNOTATION_REPLACE, old);
	sandbox_release(true);
	assert_int_equal(process_stop(pass, 0), 0);
	RECONCILE(0);
	assert_string_not_equal(harbour_balancer_id(), old);
	assert_one_balancer_at(CLOUD, host);
}

TEST(a_vanished_balancer_is_rebuilt_at_its_stable_address)
{
	build_guarded();
	const char *host = harbour_host();
	sandbox_delete("%s/%s", CLOUD->balancers_path, harbour_balancer_id());
	RECONCILE(0);
	assert_one_balancer_at(CLOUD, host);
}

TEST(without_a_stable_address_the_endpoint_never_changes)
{
	harbour_build("{}");
	const char *host = harbour_host();
	assert_contains(assert_run(1, SLIPWAY("endpoint", "recreate", HARBOUR, "--yes")), "no stable address");
	sandbox_delete("%s/%s", CLOUD->balancers_path, harbour_balancer_id());
	assert_contains(RECONCILE(1), "has vanished");
	assert_json(json_get(object_condition(harbour_now(), "Ready"), "status"), "'False'");
	assert_contains(assert_run(0, SLIPWAY("get", "balancers")), "Not found");
	harbour_annotate(ANNOTATION_STABLE_ADDRESS, "true");
	assert_contains(RECONCILE(1), "already");
	assert_int_equal(sandbox_count(CLOUD->balancers) + sandbox_count(CLOUD->addresses), 0);
	assert_string_equal(harbour_host(), host);
	harbour_delete(0);
}

TEST(a_supplied_address_is_used_and_kept)
{
	const cJSON *made = CLOUD == &on_linode ? sandbox_post("/v4/networking/reserved/ips", "{'region': 'us-ord'}")
	                                        : sandbox_post("/v1/floating-ips", "{'ip_version': 4, 'region': 'rma'}");
	const char *text = json_get_str(made, CLOUD == &on_linode ? "address" : "network", "");
	g_autofree char *address = g_strndup(text, strcspn(text, "/"));
	harbour_declare("default", "{}");
	harbour_annotate(ANNOTATION_STABLE_ADDRESS, "127.9.9.9");
	assert_contains(RECONCILE(1), "the account holds no");
	harbour_annotate(ANNOTATION_STABLE_ADDRESS, address);
	RECONCILE(0);
	assert_run(0, SLIPWAY("endpoint", "recreate", HARBOUR, "--yes"));
	assert_string_equal(harbour_host(), address);
	harbour_delete(0);
	assert_int_equal(sandbox_count(CLOUD->balancers), 0);
	assert_int_equal(sandbox_count(CLOUD->addresses), 1);
}

TEST(a_refused_address_stops_the_cluster_and_a_refused_name_does_not)
{
	const char *path = CLOUD == &on_linode ? "/v4/networking/*ips*" : "/v1/floating-ips*";
	sandbox_fault("{'method': 'POST', 'path': '%s', 'status': 400, 'reason': 'Over quota', 'times': -1}", path);
	harbour_declare("default", STABLE);
	assert_contains(RECONCILE(1), "says: Over quota");
	assert_contains(json_get_str(object_condition(harbour_now(), "Ready"), "message", ""), "Over quota");
	assert_int_equal(sandbox_count(CLOUD->balancers), 0);
	sandbox_clear_faults();
	RECONCILE(0);

	sandbox_fault("{'method': 'WRITE', 'path': '%s', 'status': 400, 'reason': 'No such record', 'times': -1}", path);
	harbour_annotate(ANNOTATION_REVERSE_DNS, "api.example.com");
	RECONCILE(0);
	assert_json(json_get(object_condition(harbour_now(), "Ready"), "status"), "'True'");
	assert_contains(json_get_str(object_condition(harbour_now(), CONDITION_REVERSE_DNS), "message", ""),
	                "No such record");
}

TEST(under_another_token_nothing_is_rebuilt_or_released)
{
	harbour_build(STABLE);
	sandbox_use_token("token-of-another-account");
	RECONCILE(1);
	assert_string_equal(sandbox_leftovers(), "");
	assert_contains(harbour_delete(1), "unproven-absence");
	assert_non_null(harbour_now());

	sandbox_use_token(SANDBOX_TOKEN);
	sandbox_grant("rotated-token-of-the-account", "*");
	sandbox_use_token("rotated-token-of-the-account");
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(an_address_that_was_made_twice_is_deleted_and_the_endpoint_stays)
{
	harbour_build(STABLE);
	const char *host = harbour_host();
	g_autoptr(cJSON) twin =
	    JSON_OBJECT({ "region", json_str(CLOUD == &on_linode ? "us-ord" : "rma") },
	                { "ip_version", CLOUD == &on_linode ? nullptr : json_int(4) },
	                { "tags", json_copy(json_get(json_get(sandbox_dump(), CLOUD->addresses), "[0].tags")) });
	g_autofree char *body = json_print(twin);
	sandbox_post(CLOUD == &on_linode ? "/v4/networking/reserved/ips" : "/v1/floating-ips", "%s", body);
	RECONCILE(0);
	assert_int_equal(sandbox_count(CLOUD->addresses), CLOUD->addresses_each);
	assert_contains(sandbox_leftovers(), host);
	assert_contains(assert_run(0, SLIPWAY("journal")), "delete a duplicate");
}

/* The provider's tag on a network has the network's name as its value, and its members go some time after a balancer.
 */
TEST(a_network_that_the_cloudscale_provider_made_is_deleted_once_it_is_free)
{
	harbour_build("{}");
	const char *path = sandbox_path("/v1/networks/%s", json_get_str(harbour_now(), "status.networks[0].networkID", ""));
	sandbox_put(path, "{'tags': {'capcs-cluster-harbour': 'main'}}");
	sandbox_fault("{'method': 'DELETE', 'path': '%s', 'status': 400, 'reason': 'It has pool members'}", path);
	harbour_delete(0);
	assert_string_equal(sandbox_leftovers(), "");
}

#define ON(cloud, name) { #name " " #cloud, name, harbour_setup, harbour_teardown, (void *)&cloud }
#define ON_BOTH(name) ON(on_linode, name), ON(on_cloudscale, name)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		ON_BOTH(machines_are_back_ends_on_every_port_until_they_are_deleted),
		ON_BOTH(a_lost_reply_to_any_write_leaks_and_duplicates_nothing),
		ON_BOTH(what_was_made_but_never_recorded_is_deleted_too),
		ON_BOTH(a_restricted_port_is_never_open_while_it_changes),
		ON_BOTH(bad_cidrs_are_refused_by_name_and_the_old_rules_stay),
		ON_BOTH(hand_edits_show_as_open_and_are_repaired),
		ON_BOTH(endpoint_set_asks_before_narrowing_the_api_port_or_opening_one),
		ON_BOTH(recreate_keeps_the_address_and_survives_a_kill_at_each_step),
		ON_BOTH(a_replacement_that_is_asked_for_during_a_pass_is_made),
		ON_BOTH(a_vanished_balancer_is_rebuilt_at_its_stable_address),
		ON_BOTH(without_a_stable_address_the_endpoint_never_changes),
		ON_BOTH(a_supplied_address_is_used_and_kept),
		ON_BOTH(a_refused_address_stops_the_cluster_and_a_refused_name_does_not),
		ON_BOTH(under_another_token_nothing_is_rebuilt_or_released),
		ON_BOTH(an_address_that_was_made_twice_is_deleted_and_the_endpoint_stays),
		ON(on_cloudscale, a_network_that_the_cloudscale_provider_made_is_deleted_once_it_is_free),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
