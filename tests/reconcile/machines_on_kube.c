/* Machines on a real API server, whose schemas (upstream's own, where they are at hand) check all that is written. */
#include "support/lab.h"
#include "support/machines.h"

#include <slipway/base/file.h>
#include <slipway/reconcile/machines.h>

#include <signal.h>

#define ON_KUBE(...) assert_run(0, "slipway", "--timeout", "120s", __VA_ARGS__)

static Lab *lab;

static int start(void **state)
{
	lab = LAB(.crds = ARGV(KIND_CLUSTER, KIND_MACHINE, KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT, KIND_KUBEADM_CONFIG,
	                       KIND_KUBEADM_CONFIG_TEMPLATE, KIND_KUBEADM_CONTROL_PLANE, KIND_LINODE_CLUSTER,
	                       KIND_LINODE_FIREWALL, KIND_LINODE_MACHINE, KIND_LINODE_MACHINE_TEMPLATE),
	          .upstream_crds = true, .audit = true);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	return sandbox_start(state);
}

static int stop(void **state)
{
	lab_stop(lab);
	return sandbox_stop(state);
}

static int object_writes()
{
	return lab_requests(lab, "write", nullptr) - lab_requests(lab, "write", "leases");
}

TEST(a_cluster_comes_up_rolls_rests_and_goes)
{
	const char *manifest = example_with(
	    LINODE_EXAMPLE,
	    "{'KubeadmControlPlane': {'spec': {'replicas': 1}}, 'MachineDeployment': {'spec': {'replicas': 1}}}");
	assert_lacks(ON_KUBE("apply", "-f", manifest, "--wait"), "unknown field");
	g_setenv("EDITOR", "sed -i s/harbour/ours/", true);
	ON_KUBE("user-data", "edit", WORKERS, "--yes");
	assert_lacks(ON_KUBE("reconcile", HARBOUR), "unknown field");
	assert_int_equal(sandbox_count("instances"), 2);

	int writes = object_writes();
	ON_KUBE("reconcile", HARBOUR);
	assert_int_equal(object_writes(), writes);
	ON_KUBE("delete", HARBOUR, "--yes");
	assert_int_equal(sandbox_count("instances"), 0);
}

#define PAUSED "'annotations': {'" ANNOTATION_PAUSED "': ''}"

static const cJSON *add_control_plane_machine(const char *name, const cJSON *owner)
{
	CREATE(machines_store(),
	       "{'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'kind': 'LinodeMachine',"
	       " 'metadata': {'namespace': 'default', 'name': '%s', " PAUSED "}}",
	       name);
	cJSON *machine =
	    JSON("{'apiVersion': 'cluster.x-k8s.io/v1beta2', 'kind': 'Machine', 'metadata': {'namespace':"
	         " 'default', 'name': '%s', " PAUSED
	         ", 'finalizers': ['machine.cluster.x-k8s.io'], 'labels': {'" LABEL_CLUSTER_NAME
	         "': 'real', '" LABEL_CONTROL_PLANE "': ''}}, 'spec': {'providerID': 'linode://1', 'infrastructureRef':"
	         " {'apiGroup': 'infrastructure.cluster.x-k8s.io', 'kind': 'LinodeMachine', 'name': '%s'}}}",
	         name, name);
	json_set(machine, "metadata.ownerReferences[]", object_as_owner(owner, true));
	CREATE(lab_store(lab), "{'apiVersion': 'v1', 'kind': 'Node', 'metadata': {'name': '%s'}}", name);
	return PATCH(machines_store(), object_created(machines_store(), machine), "{'status': {'nodeRef': {'name': '%s'}}}",
	             name);
}

static const cJSON *add_ready_pod(const char *name, const char *node, const char *metadata)
{
	const cJSON *pod =
	    CREATE(lab_store(lab),
	           "{'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'namespace': 'kube-system',"
	           " 'name': '%s', %s}, 'spec': {'nodeName': '%s', 'terminationGracePeriodSeconds': 0, 'containers':"
	           " [{'name': 'c', 'image': 'etcd.invalid'}]}}",
	           name, metadata, node);
	return PATCH(lab_store(lab), pod,
	             "{'status': {'phase': 'Running', 'conditions': [{'type': 'Ready', 'status': 'True'}]}}");
}

/* A cluster in the local store, whose own API is the lab. It gives the control plane, which nothing runs. */
static const cJSON *add_real_tenant()
{
	g_autoptr(GString) kubeconfig = nullptr;
	assert_ok(file_read(lab_kubeconfig(lab), 1 << 20, &kubeconfig));
	cJSON *secret =
	    JSON("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'default', 'name': 'real-kubeconfig'}}");
	json_set(secret, "data.value", json_base64(kubeconfig->str));
	object_created(machines_store(), secret);
	CREATE(machines_store(), "{" CLUSTER_HEAD ", 'metadata': {'namespace': 'default', 'name': 'real', " PAUSED "}}");
	return CREATE(machines_store(),
	              "{'apiVersion': 'controlplane.cluster.x-k8s.io/v1beta2', 'kind': 'KubeadmControlPlane',"
	              " 'metadata': {'namespace': 'default', 'name': 'real', " PAUSED "}}");
}

static const cJSON *etcdctl_pod()
{
	cJSON *pods = nullptr;
	assert_ok(
	    store_list(lab_store(lab), QUERY(.kind = KIND_POD, .labels = "app.kubernetes.io/managed-by=slipway"), &pods));
	return json_kept(pods)->child;
}

TEST(a_real_budget_holds_the_drain_and_then_etcdctl_is_started_on_the_survivor)
{
	const cJSON *control_plane = add_real_tenant(), *old = add_control_plane_machine("old", control_plane);
	add_control_plane_machine("new", control_plane);
	add_ready_pod("etcd-new", "new", "'labels': {}");
	const cJSON *guarded = add_ready_pod("db", "old", "'labels': {'app': 'db'}"),
	            *loose = add_ready_pod("web", "old", "'labels': {}");
	const cJSON *daemon = add_ready_pod(
	    "agent", "old",
	    "'ownerReferences': [{'apiVersion': 'apps/v1', 'kind': 'DaemonSet', 'name': 'agent', 'uid': '1'}]");
	const cJSON *budget = CREATE(
	    lab_store(lab),
	    "{'apiVersion': 'policy/v1', 'kind': 'PodDisruptionBudget', 'metadata': {'namespace':"
	    " 'kube-system', 'name': 'db'}, 'spec': {'minAvailable': 1, 'selector': {'matchLabels': {'app': 'db'}}}}");
	PATCH(lab_store(lab), budget,
	      "{'status': {'observedGeneration': 1, 'currentHealthy': 1, 'desiredHealthy': 1, 'expectedPods': 1}}");
	assert_ok(store_delete(machines_store(), object_ref(old), nullptr, DELETE_BACKGROUND));
	PATCH(machines_store(), old, "{'metadata': {'annotations': null}}");

	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(strstr(json_get_str(object_condition(stored(KIND_MACHINE, "old"), "Ready"), "message", ""),
	                         "disruption budget"));
	assert_null(object_now(lab_store(lab), loose));
	assert_non_null(object_now(lab_store(lab), guarded));
	assert_non_null(object_annotation(stored(KIND_LINODE_MACHINE, "old"), ANNOTATION_LEAVING));
	assert_null(etcdctl_pod());

	assert_ok(store_delete(lab_store(lab), object_ref(budget), nullptr, DELETE_BACKGROUND));
	assert_eventually(etcdctl_pod());
	assert_int_equal(process_stop(core, SIGTERM), 0);
	assert_true(json_is(etcdctl_pod(), "spec.nodeName", "new"));
	assert_null(object_now(lab_store(lab), guarded));
	assert_non_null(object_now(lab_store(lab), daemon));
	assert_false(object_deleting(stored(KIND_LINODE_MACHINE, "old")));
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cluster_comes_up_rolls_rests_and_goes),
		cmocka_unit_test_setup_teardown(a_real_budget_holds_the_drain_and_then_etcdctl_is_started_on_the_survivor,
		                                machines_setup, machines_teardown),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
