/* drain and delete for controllers that are down, in the local store. stuck.c has what needs an API server. */
#include "support/sandbox.h"
#include "support/shapes.h"

#include <slipway/base/file.h>

#include <signal.h>

#define IN_SHAPE(...) "slipway", "--local", "-n", shape_namespace(), "--timeout", "120s", __VA_ARGS__
#define DRAIN(...) IN_SHAPE("drain", "--yes", __VA_ARGS__)

static Store *store;
static const char *const providers[] = { "cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm",
	                                     "infrastructure-linode", "infrastructure-cloudscale" };

/* With upstream's controllers installed, slipway only observes; with none of them ready, drain stands in. */
static int set_up(void **state)
{
	test_fresh_home(state);
	g_autofree char *path = file_state_path("store.db");
	assert_ok(store_open_local(path, "local", &store));
	for (size_t i = 0; i < G_N_ELEMENTS(providers); i++)
		CREATE(store,
		       "{'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': {'name': '%s', 'namespace': 'default', "
		       "'labels': {'cluster.x-k8s.io/provider': '%s'}}}",
		       providers[i], providers[i]);
	return sandbox_reset(state);
}

static int tear_down(void **)
{
	g_clear_pointer(&store, store_free);
	return 0;
}

static void build(const char *shape)
{
	shape_build(store, shape);
}

TEST(a_dry_run_a_missing_yes_and_read_only_change_nothing)
{
	build("nothing-installed");
	const char *before = sandbox_leftovers(), *objects = shape_remains();
	const char *plan = assert_run(0, IN_SHAPE("drain", "cluster/edge", "--dry-run"));
	assert_contains(plan, "delete instance 7101");
	assert_contains(plan, "delete VPC 6101");
	assert_contains(assert_run(1, IN_SHAPE("drain", "cluster/edge")), "add --yes");
	assert_contains(assert_run(1, DRAIN("cluster/edge", "--read-only")), "read-only");
	assert_string_equal(sandbox_leftovers(), before);
	assert_string_equal(shape_remains(), objects);
}

TEST(it_cleans_up_on_cloudscale)
{
	build("cloudscale-with-nothing-installed");
	assert_run(0, DRAIN("cluster/edge"));
	assert_cluster_gone();
}

TEST(two_drains_at_once_both_succeed)
{
	build("nothing-installed");
	sandbox_fault("{'method': 'DELETE', 'path': '/v4/linode/instances/*', 'hold': true, 'times': 2}");
	Process *drains[] = { process_start(ARGV(DRAIN("cluster/edge"))), process_start(ARGV(DRAIN("cluster/edge"))) };
	assert_eventually(sandbox_held() == 2);
	sandbox_release(true);
	for (size_t i = 0; i < G_N_ELEMENTS(drains); i++) {
		assert_eventually(strstr(process_output(drains[i]), "billed") ||
		                  strstr(process_output(drains[i]), "slipway: "));
		assert_contains(process_output(drains[i]), "is gone, with all that depended on it");
		assert_int_equal(process_stop(drains[i], 0), 0);
	}
	assert_cluster_gone();
}

/* The last kills come after the Cluster has gone, when only the journal knows of its VPC. */
TEST(killed_after_each_deletion_in_the_cloud_it_resumes)
{
	build("nothing-installed");
	for (int kills = 0; *sandbox_leftovers(); kills++) {
		assert_true(kills < 8);
		sandbox_fault("{'method': 'DELETE', 'hold': true, 'after': true}");
		Process *drain = process_start(ARGV(DRAIN("cluster/edge")));
		assert_eventually(sandbox_held() || strstr(process_output(drain), "slipway: "));
		assert_lacks(process_output(drain), "slipway: ");
		process_stop(drain, SIGKILL);
		sandbox_release(false);
	}
	assert_null(shape_object("Cluster/edge"));
	assert_run(0, DRAIN("cluster/edge"));
	assert_cluster_gone();
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "does not exist");
}

TEST(an_instance_that_is_not_provably_the_machines_is_left_alone)
{
	build("provider-uninstalled");
	sandbox_put("/v4/linode/instances/7101", "{'label': 'payroll', 'tags': []}");
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "--allow unproven-owner");
	assert_int_equal(sandbox_writes(), 0);
	assert_non_null(shape_object("LinodeMachine/edge-md-a-1"));
}

TEST(a_refusal_by_the_cloud_keeps_the_finalizer_and_lists_what_is_billed)
{
	build("provider-uninstalled");
	sandbox_fault("{'method': 'DELETE', 'status': 400, 'reason': 'It is locked', 'times': -1}");
	const char *said = assert_run(1, DRAIN("cluster/edge"));
	assert_contains(said, "It is locked");
	assert_contains(strstr(said, "Still in the cloud"), "instance 7101 (edge-md-a-1)");
	assert_non_null(shape_object("LinodeMachine/edge-md-a-1"));
}

TEST(a_paused_cluster_is_released_without_touching_the_cloud)
{
	build("moved");
	const char *before = sandbox_leftovers(), *refusal = assert_run(1, DRAIN("cluster/edge"));
	assert_contains(refusal, "--allow paused");
	assert_contains(refusal, "--release");
	assert_contains(assert_run(0, DRAIN("cluster/edge", "--release")), "Still in the cloud");
	assert_int_equal(sandbox_writes(), 0);
	assert_string_equal(sandbox_leftovers(), before);
	assert_string_equal(shape_remains(), "Secret/token");
	assert_int_equal(json_count(shape_object("Secret/token"), "metadata.finalizers"), 0);
}

TEST(or_unpaused_with_consent)
{
	build("moved");
	assert_run(0, DRAIN("cluster/edge", "--allow", "paused"));
	assert_cluster_gone();
}

TEST(a_token_stands_in_for_a_lost_secret_and_is_not_stored)
{
	build("lost-token-and-nothing-installed");
	sandbox_grant("token-from-the-operator", "*");
	sandbox_use_token("token-of-another-account");
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "--allow unproven-absence");
	assert_non_null(shape_object("LinodeMachine/edge-md-a-1"));

	const char *said =
	    assert_run(0, DRAIN("cluster/edge", "--token-file", scratch_file("token", "token-from-the-operator\r\n")));
	sandbox_use_token(SANDBOX_TOKEN);
	assert_string_equal(sandbox_leftovers(), "");
	assert_string_equal(shape_remains(), "");
	assert_lacks(said, "token-from-the-operator");
	g_autofree char *path = file_state_path("journal.jsonl");
	assert_lacks(assert_run(0, "cat", path), "token-from-the-operator");
}

TEST(with_a_token_given_the_cores_own_passes_are_not_shown_failing_for_want_of_one)
{
	for (size_t i = 0; i < G_N_ELEMENTS(providers); i++)
		assert_ok(store_delete(store, (Ref){ KIND_DEPLOYMENT, "default", providers[i] }, nullptr, DELETE_BACKGROUND));
	build("lost-token-and-nothing-installed");
	const char *said = assert_run(0, DRAIN("cluster/edge", "--token-file", scratch_file("token", SANDBOX_TOKEN)));
	assert_lacks(said, "✖");
	assert_contains(said, "instance 7101 (edge-md-a-1) is gone");
	assert_string_equal(sandbox_leftovers(), "");
	assert_string_equal(shape_remains(), "");
}

TEST(an_unknown_finalizer_is_forced_only_with_consent)
{
	build("unknown-finalizer");
	assert_contains(assert_run(0, IN_SHAPE("drain", "cm/held", "--dry-run")), "need --allow force-finalizer");
	assert_int_equal(json_count(shape_object("ConfigMap/held"), "metadata.finalizers"), 2);
	assert_run(0, DRAIN("cm/held", "--allow", "force-finalizer"));
	assert_string_equal(shape_remains(), "Secret/part");
	assert_contains(assert_run(0, "slipway", "--local", "journal"), "force finalizer");
}

TEST(a_tenant_is_forced_only_after_saying_what_stays_in_its_data_store)
{
	build("kamaji-crashing");
	assert_contains(assert_run(1, DRAIN("tcp/green")), "schema green_db and user green_user in DataStore shared");
	assert_true(object_has_finalizer(shape_object("TenantControlPlane/green"), "finalizer.kamaji.clastix.io"));
	assert_run(0, DRAIN("tcp/green", "--allow", "force-finalizer"));
	assert_string_equal(shape_remains(), "Deployment/renamed-by-helm Secret/etcd-login DataStore/shared");
}

TEST(a_hook_and_an_eviction_each_need_their_own_consent)
{
	const char *hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/snapshot";
	build("hook-and-eviction");
	Process *drain = process_start(ARGV(DRAIN("machine/edge-cp-1", "--allow", "skip-eviction")));
	assert_eventually(strstr(process_output(drain), "waits for the hook snapshot"));
	process_stop(drain, SIGINT);
	assert_non_null(object_annotation(shape_object("Machine/edge-cp-1"), hook));
	drain = process_start(ARGV(DRAIN("machine/edge-cp-1", "--allow", "skip-hook")));
	assert_eventually(!object_annotation(shape_object("Machine/edge-cp-1"), hook));
	process_stop(drain, SIGINT);
	assert_non_null(object_annotation(shape_object("Machine/edge-cp-1"),
	                                  "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"));
	assert_int_equal(sandbox_writes(), 0);
}

TEST(a_user_is_named_and_never_deleted)
{
	build("token-in-use");
	assert_contains(assert_run(1, DRAIN("secret/token")), "it still uses Secret token");
	assert_false(object_deleting(shape_object("LinodeCluster/edge")));
	assert_int_equal(json_count(shape_object("Secret/token"), "metadata.finalizers"), 3);
}

TEST(a_loop_is_broken)
{
	build("loop-of-three");
	assert_run(0, DRAIN("cm/a"));
	assert_string_equal(shape_remains(), "");
}

TEST(delete_begins_a_deletion_and_drain_does_not)
{
	build("standing");
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "is not being deleted");
	assert_run(0, IN_SHAPE("delete", "cluster/edge", "--yes"));
	assert_cluster_gone();
}

TEST(a_namespace_loses_its_clusters_before_their_credentials)
{
	build("standing");
	assert_run(0, IN_SHAPE("delete", sandbox_path("namespace/%s", shape_namespace()), "--yes"));
	assert_string_equal(shape_remains(), "");
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_cluster_that_names_anothers_infrastructure_does_not_take_it_along)
{
	build("standing");
	CREATE(
	    store,
	    "{" CLUSTER_HEAD
	    ", 'metadata': {'name': 'copy', 'namespace': '%s', 'finalizers': ['cluster.cluster.x-k8s.io']}, "
	    "'spec': {'infrastructureRef': {'apiGroup': 'infrastructure.cluster.x-k8s.io', 'kind': 'LinodeCluster', 'name': 'edge'}}}",
	    shape_namespace());
	assert_lacks(assert_run(0, IN_SHAPE("delete", "cluster/copy", "--yes")), "4101");
	assert_false(object_deleting(shape_object("LinodeCluster/edge")));
	assert_int_equal(sandbox_writes(), 0);
}

/* In v1beta1 a reference has a namespace, which a copied manifest keeps. */
TEST(nor_does_a_namesake_in_another_namespace)
{
	build("standing");
	const char *reference =
	    sandbox_path("'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'namespace': '%s'", shape_namespace());
	const cJSON *cluster = CREATE(
	    store,
	    "{'apiVersion': 'cluster.x-k8s.io/v1beta1', 'kind': 'Cluster', 'metadata': {'name': 'edge', 'namespace': "
	    "'default', 'finalizers': ['cluster.cluster.x-k8s.io']}, "
	    "'spec': {'infrastructureRef': {%s, 'kind': 'LinodeCluster', 'name': 'edge'}}}",
	    reference);
	CREATE(store,
	       "{'apiVersion': 'cluster.x-k8s.io/v1beta1', 'kind': 'Machine', 'metadata': {'name': 'edge-md-a-1', "
	       "'namespace': 'default', 'finalizers': ['machine.cluster.x-k8s.io'], "
	       "'labels': {'cluster.x-k8s.io/cluster-name': 'edge'}}, "
	       "'spec': {'infrastructureRef': {%s, 'kind': 'LinodeMachine', 'name': 'edge-md-a-1'}}}",
	       reference);
	const char *before = shape_remains();
	assert_run(0, "slipway", "--local", "--timeout", "120s", "delete", "cluster/edge", "--yes");
	assert_null(object_now(store, cluster));
	assert_false(object_deleting(shape_object("LinodeCluster/edge")));
	assert_string_equal(shape_remains(), before);
	assert_int_equal(sandbox_writes(), 0);
}

TEST(an_instance_that_another_object_records_too_needs_consent)
{
	build("provider-uninstalled");
	CREATE(store, "{'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'kind': 'LinodeMachine', 'metadata': "
	              "{'name': 'edge-md-a-1', 'namespace': 'default'}, 'spec': {'providerID': 'linode://7101'}}");
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "also recorded by LinodeMachine default/edge-md-a-1");
	assert_int_equal(sandbox_writes(), 0);
}

TEST(a_release_is_refused_if_a_part_would_still_be_cleaned_up)
{
	build("standing");
	PATCH(store, shape_object("LinodeCluster/edge"), "{'metadata': {'annotations': {'cluster.x-k8s.io/paused': ''}}}");
	assert_contains(assert_run(1, IN_SHAPE("delete", "cluster/edge", "--yes", "--release")), "is not paused");
	assert_false(object_deleting(shape_object("Cluster/edge")));
	assert_int_equal(sandbox_writes(), 0);
}

TEST(releasing_a_namespace_spares_the_firewall_that_no_cluster_owns)
{
	build("moved-with-a-loose-firewall");
	assert_run(0, IN_SHAPE("delete", sandbox_path("namespace/%s", shape_namespace()), "--yes", "--release"));
	assert_string_equal(shape_remains(), "");
	assert_int_equal(sandbox_writes(), 0);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(a_dry_run_a_missing_yes_and_read_only_change_nothing),
		CASE(it_cleans_up_on_cloudscale),
		CASE(two_drains_at_once_both_succeed),
		CASE(killed_after_each_deletion_in_the_cloud_it_resumes),
		CASE(an_instance_that_is_not_provably_the_machines_is_left_alone),
		CASE(a_refusal_by_the_cloud_keeps_the_finalizer_and_lists_what_is_billed),
		CASE(a_paused_cluster_is_released_without_touching_the_cloud),
		CASE(or_unpaused_with_consent),
		CASE(a_token_stands_in_for_a_lost_secret_and_is_not_stored),
		CASE(with_a_token_given_the_cores_own_passes_are_not_shown_failing_for_want_of_one),
		CASE(an_unknown_finalizer_is_forced_only_with_consent),
		CASE(a_tenant_is_forced_only_after_saying_what_stays_in_its_data_store),
		CASE(a_hook_and_an_eviction_each_need_their_own_consent),
		CASE(a_user_is_named_and_never_deleted),
		CASE(a_loop_is_broken),
		CASE(a_namespace_loses_its_clusters_before_their_credentials),
		CASE(a_cluster_that_names_anothers_infrastructure_does_not_take_it_along),
		CASE(nor_does_a_namesake_in_another_namespace),
		CASE(an_instance_that_another_object_records_too_needs_consent),
		CASE(a_release_is_refused_if_a_part_would_still_be_cleaned_up),
		CASE(releasing_a_namespace_spares_the_firewall_that_no_cluster_owns),
		CASE(delete_begins_a_deletion_and_drain_does_not),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
