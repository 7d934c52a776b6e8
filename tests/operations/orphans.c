/* orphans, in the local store and both simulated clouds. */
#include "support/harbour.h"

#define GONE_UID "0f0f0f0f-1111-4222-8333-444444444444"
#define ORPHANS(...) "slipway", "--local", "orphans", __VA_ARGS__
#define LINODE_MACHINE_HEAD "'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'kind': 'LinodeMachine'"

static const char *identity()
{
	const char *text = nullptr;
	assert_ok(store_identity(harbour_store(), &text));
	return text;
}

static const char *our_tags()
{
	return sandbox_path("['slipway-owner:" GONE_UID "', 'slipway-store:%s']", identity());
}

static void add_balancer(int id, const char *label, const char *tags)
{
	sandbox_post("/v4/nodebalancers", "{'id': %d, 'label': '%s', 'region': 'us-ord', 'tags': %s}", id, label, tags);
}

static void add_instance(int id, const char *label, const char *tags)
{
	sandbox_post("/v4/linode/instances", "{'id': %d, 'label': '%s', 'type': 'g6-standard-2', 'tags': %s}", id, label,
	             tags);
}

/* "balancer staging!, volume pvc-1": the certain ones end in "!". */
static const char *found()
{
	g_autoptr(Run) run = RUN(ORPHANS("-o", "json"));
	g_autoptr(cJSON) answer = nullptr;
	assert_int_equal(run->status, 0);
	assert_ok(json_parse(run->out, strlen(run->out), &answer));
	g_autoptr(GString) text = g_string_new(nullptr);
	JSON_EACH(orphan, answer, "orphans") {
		assert_non_null(json_get(orphan, "evidence"));
		const char *label = json_get_str(orphan, "label", "");
		g_string_append_printf(text, "%s%s%s%s%s", text->len ? ", " : "", json_get_str(orphan, "type", ""),
		                       *label ? " " : "", label, json_get_bool(orphan, "certain", false) ? "!" : "");
	}
	return str_intern(text->str);
}

TEST(a_cluster_has_no_orphans_until_its_finalizer_is_forced)
{
	harbour_build("{'metadata': {'annotations': {'slipway.dev/stable-address': 'true'}}}");
	harbour_annotate("slipway.dev/allowed-cidrs", "{\"6443\": [\"203.0.113.0/24\"]}");
	assert_run(0, SLIPWAY("reconcile", HARBOUR));
	assert_string_equal(found(), "");
	assert_contains(assert_run(0, ORPHANS(nullptr)), "No orphans");

	const cJSON *forced = PATCH(harbour_store(), harbour_now(), "{'metadata': {'finalizers': null}}");
	assert_ok(store_delete(harbour_store(), REF(KIND_CLUSTER, "default", "harbour"), nullptr, DELETE_ORPHAN));
	assert_ok(store_delete(harbour_store(), object_ref(forced), nullptr, DELETE_BACKGROUND));
	PATCH(harbour_store(), JSON("{" CLUSTER_HEAD ", 'metadata': {'name': 'harbour', 'namespace': 'default'}}"),
	      "{'metadata': {'finalizers': null}}");
	assert_contains(found(), "balancer harbour-");
	assert_contains(found(), "address!");
	assert_contains(assert_run(0, SLIPWAY("get", "balancers", "-A")), "Orphan");
	assert_contains(assert_run(1, ORPHANS("--delete")), "add --yes");
	assert_contains(assert_run(1, ORPHANS("--delete", "--yes")), "--allow unproven-owner");
	assert_run(0, ORPHANS("--delete", "--yes", "--allow", "unproven-owner"));
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(only_this_stores_identity_is_certain_and_only_that_is_deleted)
{
	add_balancer(1, "ours", our_tags());
	add_balancer(2, "elsewhere", "['slipway-owner:" GONE_UID "', 'slipway-store:another']");
	add_balancer(3, "edge", "['" GONE_UID "']");
	add_balancer(4, "ccm-0123456789ab", "['edge']");
	add_instance(11, "edge-md-a-1", "['edge']");
	sandbox_post("/v4/networking/firewalls", "{'id': 21, 'label': 'edge-nb'}");
	sandbox_post("/v4/volumes", "{'id': 31, 'label': 'pvc0123456789abcdef', 'size': 20, 'region': 'us-ord'}");
	sandbox_post("/v4/object-storage/keys", "{'id': 41, 'label': 'ba-" GONE_UID "'}");
	sandbox_post("/v1/servers", "{'name': 'alpine-1', 'tags': {'capcs-cluster-alpine': 'owned'}}");
	const char *possible =
	    "balancer elsewhere, balancer edge, balancer ccm-0123456789ab, instance edge-md-a-1, "
	    "firewall edge-nb, volume pvc0123456789abcdef, storage-key ba-" GONE_UID ", instance alpine-1";
	assert_string_equal(found(), sandbox_path("balancer ours!, %s", possible));

	const char *report = assert_run(0, ORPHANS(nullptr));
	assert_contains(report, "1 certain orphan, $10 a month");
	assert_contains(report, "8 possible orphans, at least $56 a month");
	assert_contains(assert_run(0, ORPHANS("--delete", "--dry-run")), "delete NodeBalancer 1 (ours)");
	assert_run(1, ORPHANS("--delete", "--yes", "--read-only"));
	assert_int_equal(sandbox_writes(), 0);
	assert_contains(assert_run(1, ORPHANS("--delete", "--yes")), "--allow unproven-owner");
	assert_run(0, ORPHANS("--delete", "--yes", "--allow", "unproven-owner"));
	assert_int_equal(sandbox_writes(), 1);
	assert_string_equal(found(), possible);
}

TEST(what_any_object_records_is_no_orphan)
{
	Store *store = harbour_store();
	add_instance(11, "recorded", our_tags());
	add_instance(12, "edge-md-not-yet-recorded", "['edge']");
	add_instance(13, "mgmt-control-plane-1", "['mgmt']");
	add_balancer(1, "ccm-0123456789ab", "['edge']");
	add_balancer(2, "ccm-ba9876543210", "['kubernetes']");
	sandbox_post("/v4/object-storage/keys", "{'id': 41, 'label': 'ba-" GONE_UID "'}");
	assert_int_equal(g_regex_match_simple("^([^,]+, ){5}[^,]+$", found(), 0, 0), true);

	CREATE(store, "{" LINODE_MACHINE_HEAD
	              ", 'metadata': {'name': 'restored', 'namespace': 'far'}, 'spec': {'providerID': 'linode://11'}}");
	CREATE(store, "{" LINODE_MACHINE_HEAD ", 'metadata': {'name': 'edge-md-not-yet-recorded', 'namespace': 'far'}}");
	CREATE(store,
	       "{'apiVersion': 'v1', 'kind': 'Node', 'metadata': {'name': 'own'}, 'spec': {'providerID': 'linode://13'}}");
	CREATE(store, "{" CLUSTER_HEAD ", 'metadata': {'name': 'edge', 'namespace': 'far'}}");
	PATCH(store,
	      CREATE(store, "{'apiVersion': 'v1', 'kind': 'Service', 'metadata': {'name': 'own', 'namespace': 'far'}}"),
	      "{'status': {'loadBalancer': {'ingress': [{'ip': '%s'}]}}}",
	      json_get_str(sandbox_get("/v4/nodebalancers/2"), "ipv4", ""));
	PATCH(
	    store,
	    CREATE(
	        store,
	        "{'apiVersion': 'objectstorage.k8s.io/v1alpha1', 'kind': 'BucketAccess', 'metadata': {'name': 'own', 'namespace': 'far'}}"),
	    "{'status': {'accountID': '41'}}");
	assert_string_equal(found(), "");
}

TEST(what_has_no_mark_is_not_reported_and_what_is_in_use_is_not_certain)
{
	add_balancer(1, "by-hand", "['web']");
	add_instance(11, "web-1", "['web']");
	sandbox_post("/v4/volumes", "{'id': 31, 'label': 'photos', 'size': 20, 'region': 'us-ord'}");
	sandbox_post("/v4/networking/firewalls", "{'id': 21, 'label': 'reused', 'tags': %s, 'devices': {'linodes': [11]}}",
	             our_tags());
	assert_string_equal(found(), "firewall reused");
	assert_contains(assert_run(0, ORPHANS("--delete", "--yes")), "nothing was deleted");
}

TEST(what_was_released_after_a_move_is_not_certain)
{
	harbour_build("{}");
	PATCH(harbour_store(), JSON("{" CLUSTER_HEAD ", 'metadata': {'name': 'harbour', 'namespace': 'default'}}"),
	      "{'spec': {'paused': true}}");
	assert_run(0, SLIPWAY("delete", HARBOUR, "--release", "--yes"));
	assert_contains(found(), "balancer harbour-");
	assert_lacks(found(), "!");
}

TEST(an_objects_own_account_is_searched_and_a_failure_is_never_none)
{
	sandbox_use_token("token-of-a-team");
	add_balancer(1, "in-the-teams-account", our_tags());
	sandbox_use_token(SANDBOX_TOKEN);
	assert_string_equal(found(), "");
	harbour_declare("team", "{'spec': {'credentialsRef': {'name': 'token'}}}");
	const char *report = assert_run(1, ORPHANS(nullptr));
	assert_contains(report, "Secret team/token");
	assert_lacks(report, "No orphans");
	CREATE(harbour_store(),
	       "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'token', 'namespace': 'team'}, "
	       "'stringData': {'apiToken': 'token-of-a-team'}}");
	assert_string_equal(found(), "balancer in-the-teams-account!");

	sandbox_fault("{'path': '/v4/volumes', 'status': 403, 'times': -1}");
	report = assert_run(1, ORPHANS(nullptr));
	assert_contains(report, "in-the-teams-account");
	assert_contains(report, "list each volume");
}

#define ON(cloud, test) { #test " " #cloud, test, harbour_setup, harbour_teardown, (void *)&(cloud) }

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		ON(on_linode, a_cluster_has_no_orphans_until_its_finalizer_is_forced),
		ON(on_cloudscale, a_cluster_has_no_orphans_until_its_finalizer_is_forced),
		ON(on_linode, only_this_stores_identity_is_certain_and_only_that_is_deleted),
		ON(on_linode, what_any_object_records_is_no_orphan),
		ON(on_linode, what_has_no_mark_is_not_reported_and_what_is_in_use_is_not_certain),
		ON(on_linode, what_was_released_after_a_move_is_not_certain),
		ON(on_linode, an_objects_own_account_is_searched_and_a_failure_is_never_none),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
