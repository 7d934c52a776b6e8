/* Machines on a real API server, whose schemas (upstream's own, where they are at hand) check all that is written. */
#include "support/lab.h"
#include "support/machines.h"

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

static int object_writes(void)
{
	return lab_requests(lab, "write", NULL) - lab_requests(lab, "write", "leases");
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

int main(void)
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cluster_comes_up_rolls_rests_and_goes),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
