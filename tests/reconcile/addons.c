/* A KubeadmControlPlane's phases and add-ons on the simulated cloud, and their views. */
#include "support/objects.h"
#include "support/sandbox.h"
#include "support/stub.h"
#include "support/terminal.h"

#include <slipway/base/file.h>
#include <slipway/reconcile/phases.h>
#include <slipway/reconcile/tenant.h>

#define SLIPWAY(...) "slipway", "--local", "--timeout", "120s", __VA_ARGS__
#define CONTROL_PLANE REF(KIND_KUBEADM_CONTROL_PLANE, "default", "harbour-cp")
#define COREFILE REF(KIND_CONFIG_MAP, "kube-system", "coredns")
#define PROXY REF(KIND_DAEMON_SET, "kube-system", "kube-proxy")
#define BINDING REF(KIND_RESOURCE_SET_BINDING, "default", "harbour")

static Store *store, *tenant;

static cJSON *read_from(Store *from, Ref ref)
{
	cJSON *object = nullptr;
	assert_ok(store_find(from, ref, &object));
	return object ? json_kept(object) : nullptr;
}

static int start(void **state)
{
	sandbox_start(state);
	assert_run(0, SLIPWAY("apply", "-f", source_path("examples/cluster.yaml"), "-f",
	                      source_path("examples/resource-set.yaml"), "--wait"));
	g_autofree char *path = file_state_path("store.db");
	assert_ok(store_open_local(path, "local", &store));
	g_autoptr(GString) kubeconfig = nullptr;
	assert_ok(tenant_kubeconfig(store, read_from(store, REF(KIND_CLUSTER, "default", "harbour")), &kubeconfig));
	assert_ok(store_open_untrusted("harbour", kubeconfig->str, &tenant));
	return 0;
}

static int stop(void **state)
{
	store_free(tenant);
	store_free(store);
	return sandbox_stop(state);
}

TEST(a_new_cluster_has_its_add_ons_and_a_binding)
{
	assert_non_null(read_from(tenant, REF("PriorityClass.scheduling.k8s.io", "", "batch")));
	assert_json(json_get(read_from(store, BINDING), "spec.bindings[0].resources[0].applied"), "true");
	const char *rows = assert_run(0, SLIPWAY("get", "addons", "harbour"));
	assert_true(g_regex_match_simple("coredns +in sync .* coredns:v1.12.1", rows, 0, 0));
	assert_true(g_regex_match_simple("set/defaults +in sync", rows, 0, 0));
	assert_lacks(rows, "konnectivity");
	assert_contains(assert_run(2, SLIPWAY("diff", "cluster/harbour", "--step", "dns")), "coredns, kube-proxy");
}

TEST(the_views_show_drift_and_run_a_step)
{
	Term *term = CONSOLE("--local", "addons");
	assert_row(term, "kube-proxy", "5/5");
	PATCH(tenant, read_from(tenant, COREFILE),
	      "{'metadata': {'annotations': {'slipway.dev/keep': ''}}, 'data': {'Corefile': 'by hand'}}");
	assert_row(term, "coredns", "drifted");
	term_press(term, "g Enter");
	assert_shows(term, "- Corefile: by hand");
	term_press(term, "r");
	assert_shows(term, "coredns is drifted");
	PATCH(tenant, read_from(tenant, COREFILE), "{'metadata': {'annotations': null}}");
	assert_shows(term, "had been edited");
	term_type(term, ":phases\r");
	assert_row(term, "kubelet-config", "in sync");
	term_type(term, ":clusters\r");
	assert_row(term, "▸", "harbour");
	term_press(term, "Enter");
	assert_row(term, "resource-sets", "defaults");
	term_stop(term);
}

TEST(two_steps_do_not_fight_over_one_object)
{
	const cJSON *source = read_from(store, REF(KIND_CONFIG_MAP, "default", "defaults"));
	PATCH(store, source,
	      "{'data': {'dns': '{apiVersion: v1, kind: ConfigMap, metadata: {name: coredns, namespace: kube-system},"
	      " data: {Corefile: other}}'}}");
	assert_contains(assert_run(1, SLIPWAY("reconcile", "clusterresourceset/defaults")), "belongs to coredns too");
	assert_contains(json_get_str(read_from(tenant, COREFILE), "data.Corefile", ""), "cluster.local");
	/* The cluster's record still holds that failure, which is no verdict on the corrected set. */
	PATCH(store, source, "{'data': {'dns': null}}");
	assert_run(0, SLIPWAY("reconcile", "clusterresourceset/defaults"));
}

TEST(what_a_set_keeps_in_a_secret_stays_out_of_the_journal_and_the_diff)
{
	Ref login = REF(KIND_CONFIG_MAP, "kube-system", "login");
	cJSON *source = JSON("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'login'},"
	                     " 'type': 'addons.cluster.x-k8s.io/resource-set'}");
	json_set(source, "data.all",
	         json_base64("{apiVersion: v1, kind: ConfigMap, metadata: {name: login, namespace: kube-system},"
	                     " data: {cloud: swordfish}}"));
	object_created(store, source);
	Ref set = REF(KIND_CLUSTER_RESOURCE_SET, "default", "defaults");
	PATCH(store, read_from(store, set), "{'spec': {'resources': [{'kind': 'Secret', 'name': 'login'}]}}");
	assert_run(0, SLIPWAY("reconcile", "cluster/harbour", "--step", "set/defaults"));
	PATCH(tenant, read_from(tenant, login), "{'data': {'cloud': 'swordfish too'}}");
	assert_lacks(assert_run(1, SLIPWAY("diff", "cluster/harbour", "--step", "set/defaults")), "swordfish");
	assert_run(0, SLIPWAY("reconcile", "cluster/harbour", "--step", "set/defaults"));
	assert_true(json_is(read_from(tenant, login), "data.cloud", "swordfish"));

	PATCH(store, read_from(store, set), "{'spec': {'resources': [{'kind': 'ConfigMap', 'name': 'defaults'}]}}");
	assert_run(0, SLIPWAY("reconcile", "cluster/harbour", "--step", "set/defaults"));
	assert_null(read_from(tenant, login));
	const char *journal = assert_run(0, SLIPWAY("journal", "-o", "json"));
	assert_contains(journal, "kube-system/login");
	assert_lacks(journal, "swordfish");
}

TEST(kube_proxy_is_upgraded_only_after_the_control_plane)
{
	PATCH(store, read_from(store, CONTROL_PLANE), "{'spec': {'version': 'v1.34.4'}}");
	const char *plan = assert_run(0, SLIPWAY("reconcile", "kcp/harbour-cp", "--dry-run"));
	assert_contains(plan, "ConfigMap kube-system/kubeadm-config");
	assert_lacks(plan, "DaemonSet kube-system/kube-proxy");
	assert_run(0, SLIPWAY("reconcile", "kcp/harbour-cp"));
	assert_true(json_is(read_from(tenant, PROXY), "spec.template.spec.containers[0].image",
	                    "registry.k8s.io/kube-proxy:v1.34.4"));
}

TEST(a_skipped_add_on_goes_and_one_that_is_taken_over_stays)
{
	/* Another's object in the place of one of slipway's, and one of slipway's that has lost its label. */
	Ref theirs = REF("ServiceAccount", "kube-system", "kube-proxy");
	assert_ok(store_delete(tenant, theirs, nullptr, DELETE_BACKGROUND));
	CREATE(tenant, "{'apiVersion': 'v1', 'kind': 'ServiceAccount',"
	               " 'metadata': {'name': 'kube-proxy', 'namespace': 'kube-system'}}");
	assert_run(0, SLIPWAY("reconcile", "cluster/harbour", "--step", "kube-proxy"));
	PATCH(tenant, read_from(tenant, PROXY), "{'metadata': {'labels': {'slipway.dev/made-for': null}}}");

	PATCH(store, read_from(store, CONTROL_PLANE),
	      "{'metadata': {'annotations': {'controlplane.cluster.x-k8s.io/skip-coredns': ''}},"
	      " 'spec': {'kubeadmConfigSpec': {'initConfiguration': {'skipPhases': ['addon', 'upload-config/kubelet']}}}}");
	const char *const steps[] = { "coredns", "kube-proxy", "kubelet-config" };
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		assert_contains(assert_run(0, SLIPWAY("reconcile", "cluster/harbour", "--step", steps[i])), "is off");
	assert_null(read_from(tenant, PROXY));
	assert_non_null(read_from(tenant, theirs));
	assert_non_null(read_from(tenant, COREFILE));
	assert_non_null(read_from(tenant, REF(KIND_CONFIG_MAP, "kube-system", "kubelet-config")));
}

/* A real one is like this only for a moment, and does not let those namespaces be deleted. */
static Stub *start_newborn_server()
{
	Stub *stub = stub_start();
	STUB_REPLY(stub, "GET /api/v1 ", 200,
	           .body = "{'resources': [{'name': 'namespaces', 'kind': 'Namespace'},"
	                   " {'name': 'configmaps', 'kind': 'ConfigMap', 'namespaced': true}]}");
	STUB_REPLY(stub, "GET /apis/rbac.authorization.k8s.io ", 200,
	           .body = "{'versions': [{'groupVersion': 'rbac.authorization.k8s.io/v1'}]}");
	STUB_REPLY(stub, "GET /apis/rbac.authorization.k8s.io/v1 ", 200,
	           .body = "{'resources': [{'name': 'roles', 'kind': 'Role', 'namespaced': true},"
	                   " {'name': 'rolebindings', 'kind': 'RoleBinding', 'namespaced': true}]}");
	STUB_REPLY(stub, "watch=1", 200, .hold = true);
	STUB_REPLY(stub, "/namespaces?", 200, .body = "{'items': []}");
	STUB_REPLY(stub, "/kube-system/", 404,
	           .body = "{'kind': 'Status', 'message': 'namespaces \\'kube-system\\' not found',"
	                   " 'details': {'name': 'kube-system'}}");
	return stub;
}

TEST(an_api_server_that_has_yet_to_make_its_namespaces_is_waited_for)
{
	g_autoptr(Stub) stub = start_newborn_server();
	g_autofree char *kubeconfig = g_strdup_printf("{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
	                                              " clusters: [{name: c, cluster: {server: \"%s\"}}]}",
	                                              stub_url(stub));
	cJSON *secret = JSON("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'new-admin-kubeconfig'}}");
	json_set(secret, "data[admin.conf]", json_base64(kubeconfig));
	object_created(store, secret);
	const cJSON *owner = CREATE(store, "{'apiVersion': 'kamaji.clastix.io/v1alpha1', 'kind': 'TenantControlPlane',"
	                                   " 'metadata': {'name': 'new'}, 'spec': {'kubernetes': {'version': 'v1.34.3'},"
	                                   " 'networkProfile': {'address': '192.0.2.10'}}}");
	assert_contains(assert_run(1, SLIPWAY("reconcile", "tcp/new", "--step", "kubeadm-config")), "kube-system");
	g_autoptr(cJSON) records = phases_records(read_from(store, object_ref(owner)));
	assert_contains(json_get_str(records, "kubeadm-config.note", ""), "namespaces \"kube-system\" not found");
	assert_json(json_get(records, "kubeadm-config.state"), "'pending'");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_cluster_has_its_add_ons_and_a_binding),
		cmocka_unit_test(the_views_show_drift_and_run_a_step),
		cmocka_unit_test(two_steps_do_not_fight_over_one_object),
		cmocka_unit_test(what_a_set_keeps_in_a_secret_stays_out_of_the_journal_and_the_diff),
		cmocka_unit_test(kube_proxy_is_upgraded_only_after_the_control_plane),
		cmocka_unit_test(a_skipped_add_on_goes_and_one_that_is_taken_over_stays),
		cmocka_unit_test(an_api_server_that_has_yet_to_make_its_namespaces_is_waited_for),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
