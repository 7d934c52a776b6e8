/* Checks on what slipway itself runs: buckets, a Cluster, and that cluster's tenant. */
#include "support/sandbox.h"
#include "support/terminal.h"

#include <slipway/base/file.h>

#include <signal.h>

#define SLIPWAY(...) "slipway", "--local", __VA_ARGS__
#define DOMAIN "domain:\n  type: kubernetes\n  kubernetes-spec:\n"
#define COSI "apiVersion: objectstorage.k8s.io/v1alpha1"
#define CLAIM_IN(region)                                                                                               \
	DOMAIN "    create-resources:\n    - name: made\n      manifest: |\n"                                              \
	       "        {" COSI ", kind: BucketClass, metadata: {name: probe}, deletionPolicy: Delete,\n"                  \
	       "         driverName: objectstorage.cosi.linode.com, parameters: {cosi.linode.com/v1/region: " region       \
	       "}}\n"                                                                                                      \
	       "        ---\n"                                                                                             \
	       "        {" COSI ", kind: BucketClaim, metadata: {name: probe, namespace: default},\n"                      \
	       "         spec: {bucketClassName: probe, protocols: [S3]}}\n"                                               \
	       "    wait:\n    - {group: objectstorage.k8s.io, version: v1alpha1, resource: bucketclaims,\n"               \
	       "       namespace: default, name: probe, timeout: 1h}\n"
#define CHECK(text) SLIPWAY("check", scratch_file("check.yaml", text), "--confirm-execution")

TEST(a_claim_gets_its_bucket_with_no_other_slipway_running_and_a_failed_one_ends_the_wait)
{
	assert_run(0, CHECK(CLAIM_IN("us-ord")));
	assert_int_equal(sandbox_writes(), 2);
	assert_contains(assert_run(1, CHECK(CLAIM_IN("nowhere"))), "not satisfied: BucketClaim default/probe: Bucket");
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(an_interrupted_check_leaves_no_bucket)
{
	Process *process = process_start(ARGV(CHECK(
	    CLAIM_IN("us-ord") "    - {version: v1, resource: pods, namespace: default, name: never, timeout: 1h}\n")));
	assert_eventually(strstr(process_output(process), "wait for Pod"));
	assert_int_equal(sandbox_count("buckets"), 1);
	assert_int_equal(process_stop(process, SIGINT), 1);
	assert_string_equal(sandbox_leftovers(), "");
	assert_contains(assert_run(0, SLIPWAY("get", "buckets")), "No buckets");
}

TEST(a_cluster_is_waited_for_and_c_runs_the_built_in_checks_and_the_users_own_in_it)
{
	assert_run(0, SLIPWAY("apply", "-f", source_path("examples/cluster.yaml")));
	assert_run(0, CHECK(DOMAIN "    wait: {group: cluster.x-k8s.io, version: v1beta2, resource: clusters,\n"
	                           "           namespace: default, name: harbour, timeout: 2m}\n"));
	assert_true(sandbox_count("instances") > 0);
	assert_lacks(assert_run(0, SLIPWAY("check", "--cluster", "harbour", "--confirm-execution")), "not yet removed");

	static const char own[] =
	    "metadata: {name: My own}\n" DOMAIN
	    "    resources: [{name: pods, resource-rule: {version: v1, resource: pods, namespaces: [default]}}]\n";
	g_autofree char *path = file_config_path("checks/own.yaml");
	assert_ok(file_write_private(path, own, strlen(own)));
	Term *term = CONSOLE("--local");
	assert_row(term, "▸", "harbour");
	term_press(term, "c");
	assert_shows(term, "Deployment default/slipway-check");
	term_press(term, "y Enter");
	assert_shows(term, "delete Deployment default/slipway-check");
	assert_shows(term, "My own ● read pods: 0 found ● satisfied");
	term_stop(term);
}

TEST(what_a_killed_check_left_is_replaced_and_a_namesake_is_not)
{
	static const char leftover[] =
	    "{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0}, metadata: {name: slipway-check, namespace: default, annotations: {slipway.dev/disposable: '%s'}}}";
	assert_run(0, SLIPWAY("apply", "-f", source_path("examples/cluster.yaml"), "--wait"));
	g_autoptr(Run) admin = RUN(SLIPWAY("kubeconfig", "harbour"));
	const char *kubeconfig = scratch_file("harbour.kubeconfig", admin->out);
	const char *const *check = ARGV(SLIPWAY("check", "--cluster", "harbour", "--confirm-execution"));
	for (const char *const *mark = ARGV("no", "true"); *mark; mark++) {
		assert_run(0, "slipway", "--kubeconfig", kubeconfig, "apply", "-f",
		           scratch_file("left.yaml", sandbox_path(leftover, *mark)));
		g_autoptr(Run) run = run_program(check, nullptr);
		bool ours = str_eq(*mark, "true");
		assert_int_equal(run->status, !ours);
		assert_contains(run->err, ours ? "which an earlier run left" : "refused Deployment default/slipway-check");
		assert_run(ours, "slipway", "--kubeconfig", kubeconfig, "get", "deployment", "slipway-check", "-o", "yaml");
	}
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_claim_gets_its_bucket_with_no_other_slipway_running_and_a_failed_one_ends_the_wait),
		cmocka_unit_test(an_interrupted_check_leaves_no_bucket),
		cmocka_unit_test(a_cluster_is_waited_for_and_c_runs_the_built_in_checks_and_the_users_own_in_it),
		cmocka_unit_test(what_a_killed_check_left_is_replaced_and_a_namesake_is_not),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
