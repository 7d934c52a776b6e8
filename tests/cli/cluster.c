/* A cluster through the commands, on a real API server: who acts on it, and who does not.
 * Also runs under ThreadSanitizer. */
#include "support/lab.h"
#include "support/sandbox.h"

#include <signal.h>

#define CLUSTER REF(KIND_CLUSTER, "default", "harbour")
#define INFRASTRUCTURE REF(KIND_LINODE_CLUSTER, "default", "harbour")
#define LEASE REF(KIND_LEASE, "kube-system", "slipway")

static Lab *lab;
static const char *manifest;

static int start(void **state)
{
	lab = LAB(.crds = ARGV(KIND_CLUSTER, KIND_LINODE_CLUSTER), .upstream_crds = true, .audit = true);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	manifest = shared_path("cases/linode-cluster.yaml") ? shared_path("cases/linode-cluster.yaml")
	                                                    : source_path("examples/endpoint.yaml");
	return sandbox_start(state);
}

static int stop(void **state)
{
	lab_stop(lab);
	return sandbox_stop(state);
}

/* As JSON text; null when the object or the value is missing. */
static const char *value_of(Ref ref, const char *path)
{
	g_autoptr(cJSON) object = nullptr;
	assert_ok(store_find(lab_store(lab), ref, &object));
	g_autofree char *text = json_get(object, path) ? json_print(json_get(object, path)) : nullptr;
	return str_intern(text);
}

static int object_writes()
{
	return lab_requests(lab, "write", nullptr) - lab_requests(lab, "write", "leases");
}

static void assert_all_gone()
{
	assert_eventually(!value_of(CLUSTER, "kind") && !value_of(INFRASTRUCTURE, "kind"));
	assert_string_equal(sandbox_leftovers(), "");
}

static Process *serve_as(const char *role)
{
	Process *server = process_start(ARGV("slipway", "serve"));
	assert_eventually(strstr(process_output(server), role));
	return server;
}

TEST(with_nothing_managed_the_core_writes_nothing)
{
	assert_int_equal(process_stop(serve_as("\"idle\""), SIGTERM), 0);
	assert_int_equal(lab_requests(lab, "write", nullptr), 0);
}

TEST(one_cloud_write_gives_both_objects_their_endpoint_and_kubectl_delete_takes_it_away)
{
	assert_run(0, "slipway", "apply", "-f", manifest, "--wait");
	assert_int_equal(sandbox_writes(), 1);
	assert_contains(value_of(CLUSTER, "spec.controlPlaneEndpoint"),
	                json_get_str(sandbox_dump(), "nodebalancers[0].ipv4", "none"));
	assert_string_equal(value_of(CLUSTER, "spec.controlPlaneEndpoint"),
	                    value_of(INFRASTRUCTURE, "spec.controlPlaneEndpoint"));
	assert_string_equal(value_of(CLUSTER, "status.initialization.infrastructureProvisioned"), "true");
	assert_string_equal(value_of(INFRASTRUCTURE, "status.ready"), "true");
	assert_string_equal(value_of(INFRASTRUCTURE, "metadata.ownerReferences[0].uid"), value_of(CLUSTER, "metadata.uid"));

	int writes = object_writes();
	assert_contains(assert_run(0, "slipway", "reconcile", "cluster/harbour"), "is reconciled");
	assert_int_equal(object_writes(), writes);
	assert_int_equal(sandbox_writes(), 1);
	assert_lacks(assert_run(0, "slipway", "apply", "-f", manifest), " changed");

	Process *server = serve_as("\"leading\"");
	assert_run(0, "kubectl", "delete", "cluster", "harbour", "--timeout=80s");
	assert_all_gone();
	assert_int_equal(process_stop(server, SIGTERM), 0);
	assert_string_equal(value_of(LEASE, "spec.holderIdentity"), "\"\"");
}

TEST(read_only_lets_no_write_reach_the_store_or_the_cloud)
{
	assert_run(0, "slipway", "apply", "-f", manifest);
	int writes = lab_requests(lab, "write", nullptr);
	assert_run(1, "slipway", "--read-only", "apply", "-f", manifest);
	assert_run(1, "slipway", "--read-only", "reconcile", "cluster/harbour");
	assert_run(1, "slipway", "--read-only", "adopt", "cluster/harbour", "--yes");
	assert_run(1, "slipway", "--read-only", "delete", "cluster/harbour", "--yes");
	assert_contains(assert_run(0, "slipway", "--read-only", "reconcile", "cluster/harbour", "--dry-run"), "It would:");
	Process *server = process_start(ARGV("slipway", "serve", "--read-only"));
	assert_eventually(strstr(process_output(server), "\"read-only\""));
	assert_int_equal(process_stop(server, SIGTERM), 0);
	assert_int_equal(lab_requests(lab, "write", nullptr), writes);
	assert_int_equal(sandbox_writes(), 0);
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes");
	assert_all_gone();
}

TEST(who_may_not_see_the_controllers_is_not_told_that_there_is_nothing_to_wait_for)
{
	assert_run(0, "slipway", "apply", "-f", manifest);
	const char *limited = lab_user(lab, "default", "[{'apiGroups': ['*'], 'resources': ['*'], 'verbs': ['*']}]");
	assert_contains(
	    assert_run(1, "slipway", "--kubeconfig", limited, "-n", "default", "apply", "-f", manifest, "--wait"),
	    "the core cannot run here");
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes");
	assert_all_gone();
}

TEST(the_servers_refusal_of_one_document_applies_none)
{
	const char *path = scratch_file(
	    "bad.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\n---\n"
	                "apiVersion: v1\nkind: Service\nmetadata: {name: bad}\nspec:\n  ports: [{port: 99999}]\n");
	assert_contains(assert_run(2, "slipway", "apply", "-f", path), "bad.yaml:9:");
	assert_null(value_of(REF(KIND_CONFIG_MAP, "default", "good"), "kind"));
}

TEST(an_installed_controller_keeps_its_kind_and_adopting_waits_for_it_to_go)
{
	assert_run(0, "kubectl", "create", "deployment", "capi-controller-manager", "--image=manager.invalid");
	assert_run(0, "kubectl", "create", "deployment", "capl-controller-manager", "--image=manager.invalid");
	assert_contains(assert_run(0, "slipway", "apply", "-f", manifest, "--wait"), "runs none of these");
	assert_null(value_of(CLUSTER, "metadata.labels"));
	assert_contains(assert_run(1, "slipway", "adopt", "cluster/harbour", "--yes"), "the Linode provider is installed");
	assert_contains(assert_run(0, "slipway", "reconcile", "cluster/harbour"), "to wake");
	assert_non_null(value_of(CLUSTER, ANNOTATION_PATH(ANNOTATION_RECONCILE)));

	assert_run(0, "kubectl", "label", "cluster", "harbour", LABEL_MANAGED "=true");
	Process *server = serve_as("\"leading\"");
	assert_null(value_of(CLUSTER, "metadata.finalizers"));
	assert_run(0, "kubectl", "delete", "deployment", "capi-controller-manager");
	assert_eventually(value_of(INFRASTRUCTURE, "metadata.ownerReferences"));
	assert_null(value_of(INFRASTRUCTURE, "metadata.finalizers"));
	assert_int_equal(sandbox_writes(), 0);

	assert_run(0, "kubectl", "delete", "deployment", "capl-controller-manager");
	assert_contains(assert_run(0, "slipway", "adopt", "cluster/harbour", "--yes"), "is reconciled");
	assert_int_equal(sandbox_count("nodebalancers"), 1);
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes");
	assert_all_gone();
	assert_int_equal(process_stop(server, SIGTERM), 0);
}

int main()
{
	test_init();
#define FRESH(test) cmocka_unit_test_setup(test, sandbox_reset)
	const struct CMUnitTest tests[] = {
		FRESH(with_nothing_managed_the_core_writes_nothing),
		FRESH(one_cloud_write_gives_both_objects_their_endpoint_and_kubectl_delete_takes_it_away),
		FRESH(read_only_lets_no_write_reach_the_store_or_the_cloud),
		FRESH(who_may_not_see_the_controllers_is_not_told_that_there_is_nothing_to_wait_for),
		FRESH(the_servers_refusal_of_one_document_applies_none),
		FRESH(an_installed_controller_keeps_its_kind_and_adopting_waits_for_it_to_go),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
