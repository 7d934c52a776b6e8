/* A TenantControlPlane on one real API server, with another as its tenant and real kubeadm as the oracle.
 * Also runs under ThreadSanitizer. */
#include "support/lab.h"
#include "support/objects.h"

#include <slipway/base/file.h>
#include <slipway/base/yaml.h>
#include <slipway/reconcile/phases.h>

#include <signal.h>
#include <unistd.h>

#define DEMO REF(KIND_TENANT_CONTROL_PLANE, "default", "demo")
#define KIND_BINDING "ClusterRoleBinding.rbac.authorization.k8s.io"
#define SYSTEM(kind, name) REF(kind, "kube-system", name)
#define COREFILE SYSTEM(KIND_CONFIG_MAP, "coredns")
#define COREDNS SYSTEM(KIND_DEPLOYMENT, "coredns")
#define PROXY SYSTEM(KIND_DAEMON_SET, "kube-proxy")
#define CLUSTER_INFO REF(KIND_CONFIG_MAP, "kube-public", "cluster-info")
#define IMAGE "spec.template.spec.containers[0].image"
#define SLIPWAY(...) "slipway", "--timeout", "120s", __VA_ARGS__

static Lab *management, *tenant;
static Process *server;
static int port;

static const char *read_text(const char *path)
{
	g_autoptr(GString) text = nullptr;
	assert_ok(file_read(path, 1 << 20, &text));
	return str_intern(text->str);
}

static int start(void **)
{
	management =
	    LAB(.crds = ARGV(KIND_TENANT_CONTROL_PLANE, KIND_CLUSTER_RESOURCE_SET), .upstream_crds = true, .audit = true);
	tenant = LAB(.audit = true, .controllers = true);
	port = (int)g_ascii_strtoll(strrchr(lab_server(tenant), ':') + 1, nullptr, 10);
	g_setenv("KUBECONFIG", lab_kubeconfig(management), true);
	return 0;
}

static int stop(void **)
{
	lab_stop(tenant);
	lab_stop(management);
	return 0;
}

static cJSON *read_from(Lab *lab, Ref ref)
{
	cJSON *object = nullptr;
	assert_ok(store_find(lab_store(lab), ref, &object));
	return object ? json_kept(object) : nullptr;
}

static cJSON *live(Ref ref)
{
	return read_from(tenant, ref);
}

static const char *live_text(Ref ref, const char *path)
{
	return json_get_str(live(ref), path, "");
}

static const char *recorded(const char *step, const char *field)
{
	return json_get_str(json_member(json_kept(phases_records(read_from(management, DEMO))), step), field, "");
}

/* As someone who is not slipway. The body is written as for json_from. */
static void edit(Ref ref, const char *patch)
{
	g_autofree char *path = nullptr;
	assert_ok(store_path(lab_store(tenant), ref, &path));
	assert_int_equal(
	    lab_call(tenant, patch ? "PATCH" : "DELETE", path, patch ? json_from("%s", patch) : nullptr, nullptr), 200);
}

static void change_spec(const char *spec)
{
	PATCH(lab_store(management), read_from(management, DEMO), "{'spec': %s}", spec);
}

static void supply_secret(const char *name, const char *kubeconfig)
{
	cJSON *secret = JSON("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': '%s-admin-kubeconfig'}}", name);
	json_set(secret, "data[admin.conf]", json_base64(kubeconfig));
	object_created(lab_store(management), secret);
}

static void declare(const char *name, bool managed)
{
	CREATE(lab_store(management),
	       "{'apiVersion': 'kamaji.clastix.io/v1alpha1', 'kind': 'TenantControlPlane',"
	       " 'metadata': {'name': '%s', 'labels': {'slipway.dev/managed': '%s', 'name': '%s'}},"
	       " 'spec': {'controlPlane': {'service': {'serviceType': 'ClusterIP'}},"
	       "  'kubernetes': {'version': 'v1.34.3', 'kubelet': {}}, 'addons': {'coreDNS': {}, 'kubeProxy': {}},"
	       "  'networkProfile': {'address': '127.0.0.1', 'port': %d, 'certSANs': ['demo.example.test']}}}",
	       name, managed ? "true" : "false", name, port);
}

/* kubeadm reads and writes /etc/kubernetes, so it gets a root of its own. */
static const char *kubeadm_root(const char *name, const char *config)
{
	const char *const files[][2] = { { "kubeadm.yaml", config },
		                             { "etc/kubernetes/pki/ca.crt", read_text(lab_file(tenant, "ca.crt")) },
		                             { "etc/kubernetes/pki/ca.key", read_text(lab_file(tenant, "ca.key")) } };
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_build_filename(name, files[i][0], nullptr);
		assert_ok(file_make_parent(scratch_path(path)));
		scratch_file(path, files[i][1]);
	}
	return scratch_path(name);
}
#define KUBEADM(root, ...)                                                                                             \
	geteuid() ? "unshare" : "env", geteuid() ? "-r" : "--", "kubeadm", "--rootfs", root, __VA_ARGS__, "--config",      \
	    "/kubeadm.yaml"

static void run_kubeadm()
{
	g_autofree char *config = g_strdup_printf(
	    "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
	    "localAPIEndpoint: {advertiseAddress: 192.0.2.10, bindPort: %d}\n"
	    "nodeRegistration: {name: oracle, criSocket: 'unix:///none.sock'}\n"
	    "bootstrapTokens: [{token: abcdef.0123456789abcdef, usages: [authentication]}]\n---\n"
	    "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n"
	    "clusterName: demo\ncontrolPlaneEndpoint: 127.0.0.1:%d\napiServer: {certSANs: [demo.example.test]}\n"
	    "networking: {serviceSubnet: 10.96.0.0/16, podSubnet: 10.244.0.0/16}\n",
	    port, port);
	const char *root = kubeadm_root("oracle", config);
	const char *const phases[][2] = { { "kubeconfig", "admin" },      { "kubeconfig", "super-admin" },
		                              { "upload-config", "kubeadm" }, { "upload-config", "kubelet" },
		                              { "bootstrap-token", "--v=0" }, { "addon", "all" } };
	for (size_t i = 0; i < G_N_ELEMENTS(phases); i++)
		assert_run(0, KUBEADM(root, "init", "phase", phases[i][0], phases[i][1]));
}

/* By ref_text: all that the tenant has of the kinds that phases make, and that `before` lacks. */
static cJSON *snapshot(const cJSON *before)
{
	const char *const kinds[] = { "configmaps",  "secrets", "serviceaccounts", "services",     "daemonsets",
		                          "deployments", "roles",   "rolebindings",    "clusterroles", "clusterrolebindings" };
	cJSON *all = json_kept(cJSON_CreateObject());
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autoptr(cJSON) list = nullptr;
		assert_ok(store_list(lab_store(tenant), QUERY(.kind = kinds[i]), &list));
		JSON_EACH(object, list, "")
			if (!json_member(before, ref_text(object_ref(object)).text) &&
			    !str_eq(object_namespace(object), "default") && !strstr(object_name(object), "apiserver"))
				json_set_member(all, ref_text(object_ref(object)).text, json_copy(object));
	}
	return all;
}

static cJSON *bare, *kubeadms;

static char *comparable(const cJSON *object)
{
	static const char *const left_out[] = {
		/* The server's own. */
		"metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp", "metadata.managedFields",
		/* Deliberate: slipway marks what it creates, so that turning an add-on off removes nothing else. */
		"metadata.labels[slipway.dev/made-for]",
		/* Deliberate: the documents below are compared as data, since YAML has many spellings. This hash is of the
		 * spelling, and is checked apart. */
		"metadata.annotations[kubeadm.kubernetes.io/component-config.hash]"
	};
	g_autoptr(cJSON) copy = json_copy(object);
	for (size_t i = 0; i < G_N_ELEMENTS(left_out); i++)
		json_set(copy, left_out[i], nullptr);
	if (!json_count(copy, "metadata.labels"))
		json_set(copy, "metadata.labels", nullptr);
	JSON_EACH(text, object, "data") {
		cJSON *document = nullptr;
		if (!str_eq(text->string, "Corefile"))
			assert_ok(yaml_parse(text->string, text->valuestring, &document));
		json_set_member(json_get(copy, "data"), text->string, document ?: json_copy(text));
	}
	return json_print_canonical(copy);
}

TEST(an_observed_tenant_that_kubeadm_made_compares_equal_and_is_not_written_to)
{
	bare = snapshot(nullptr);
	run_kubeadm();
	kubeadms = snapshot(bare);
	assert_int_equal(json_count(kubeadms, ""), 28);
	declare("demo", false);
	supply_secret("demo", read_text(lab_kubeconfig(tenant)));
	PATCH(lab_store(management), read_from(management, DEMO),
	      "{'status': {'addons': {'coreDNS': {'enabled': true, 'lastUpdate': '2026-01-02T03:04:05Z'}}}}");
	int writes = lab_requests(management, "write", nullptr);
	assert_run(0, SLIPWAY("diff", "tcp/demo"));
	const char *rows = assert_run(0, SLIPWAY("get", "addons"));
	assert_true(g_regex_match_simple("coredns +recorded", rows, 0, 0));
	assert_true(g_regex_match_simple("kube-proxy +pending", rows, 0, 0));
	assert_true(g_regex_match_simple("konnectivity +off", rows, 0, 0));
	assert_int_equal(lab_requests(tenant, "write", nullptr), 0);
	assert_int_equal(lab_requests(management, "write", nullptr), writes);
}

TEST(running_an_observed_step_wakes_kamaji_and_leaves_the_tenant_alone)
{
	assert_contains(assert_run(1, SLIPWAY("reconcile", "tcp/demo", "--step", "coredns")), "Kamaji is not installed");
	assert_run(0, "kubectl", "create", "deployment", "kamaji", "--image=example.test/kamaji");
	assert_contains(assert_run(0, SLIPWAY("reconcile", "tcp/demo", "--step", "coredns")), "to wake Kamaji");
	assert_non_null(object_annotation(read_from(management, DEMO), "slipway.dev/reconcile"));
	assert_int_equal(lab_requests(tenant, "write", nullptr), 0);
	assert_run(0, "kubectl", "delete", "deployment", "kamaji");
}

TEST(adopting_changes_nothing_in_the_tenant_until_a_step_is_asked_for)
{
	edit(COREFILE, "{'data': {'Corefile': 'by hand'}}");
	edit(PROXY, nullptr);
	assert_lacks(assert_run(1, SLIPWAY("diff", "tcp/demo")), "Left alone");
	assert_run(0, SLIPWAY("adopt", "tcp/demo", "--yes"));
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_int_equal(lab_requests(tenant, "write", nullptr), 0);
	assert_string_equal(recorded("coredns", "state"), "drifted");
	assert_string_equal(recorded("kubelet-config", "state"), "in sync");

	assert_contains(assert_run(1, SLIPWAY("diff", "tcp/demo", "--step", "coredns")), "-  Corefile: by hand");
	g_autoptr(Run) unconfirmed = RUN(SLIPWAY("reconcile", "tcp/demo", "--step", "coredns"));
	assert_contains(unconfirmed->err, "--yes");
	assert_run(0, SLIPWAY("reconcile", "tcp/demo", "--step", "coredns", "--yes"));
	assert_contains(live_text(COREFILE, "data.Corefile"), "cluster.local");
	assert_int_equal(lab_requests(tenant, "write", nullptr), 1);

	/* It repaired the Corefile, and made none of this. */
	change_spec("{'addons': {'coreDNS': null}}");
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_non_null(live(COREFILE));
	assert_null(live(PROXY));
	assert_int_equal(lab_requests(tenant, "delete", nullptr), 0);
}

TEST(the_objects_equal_kubeadms)
{
	assert_run(0, "kubectl", "delete", "tcp/demo");
	JSON_EACH(object, snapshot(bare), "")
		edit(object_ref(object), nullptr);
	declare("demo", true);
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));

	cJSON *ours = snapshot(bare);
	JSON_EACH(object, kubeadms, "") {
		/* Deliberate: there is no token until a machine needs one. */
		if (object_is(object, KIND_SECRET))
			continue;
		g_autofree char *expected = comparable(object), *got = comparable(json_member(ours, object->string));
		assert_string_equal(got, expected);
	}
	assert_int_equal(json_count(ours, ""), 27);
	const cJSON *kubelet = live(SYSTEM(KIND_CONFIG_MAP, "kubelet-config"));
	g_autofree char *hash =
	    g_compute_checksum_for_string(G_CHECKSUM_SHA256, json_get_str(kubelet, "data.kubelet", ""), -1);
	assert_contains(object_annotation(kubelet, "kubeadm.kubernetes.io/component-config.hash"), hash);
}

TEST(kubeadm_discovers_the_cluster_with_a_token_that_goes_when_it_expires)
{
	g_autoptr(Run) made = RUN(SLIPWAY("join-command", "tcp/demo"));
	g_auto(GStrv) words = g_strsplit(g_strstrip(made->out), " ", -1);
	assert_int_equal(g_strv_length(words), 7);
	g_autofree char *config =
	    g_strdup_printf("apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n"
	                    "nodeRegistration: {name: joiner, criSocket: 'unix:///none.sock'}\n"
	                    "controlPlane: {localAPIEndpoint: {advertiseAddress: 192.0.2.11}}\ntimeouts: {discovery: 60s}\n"
	                    "discovery: {bootstrapToken: {apiServerEndpoint: '%s', token: %s, caCertHashes: ['%s']}}\n",
	                    words[2], words[4], words[6]);
	g_autofree char *signature = g_strdup_printf("data.jws-kubeconfig-%.6s", words[4]);
	assert_eventually(json_get(live(CLUSTER_INFO), signature));
	const char *root = kubeadm_root("joiner", config);
	assert_run(0, KUBEADM(root, "join", "phase", "control-plane-prepare", "kubeconfig"));

	/* The signature is no drift, and is not in Kamaji's checksum. */
	assert_run(0, SLIPWAY("diff", "tcp/demo"));
	g_autofree char *md5 =
	    g_compute_checksum_for_string(G_CHECKSUM_MD5, live_text(CLUSTER_INFO, "data.kubeconfig"), -1);
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_true(json_is(read_from(management, DEMO), "status.kubeadmPhase.bootstrapToken.checksum", md5));
	assert_lacks(assert_run(0, SLIPWAY("journal", "-o", "json")), words[4] + 7);

	g_autofree char *name = g_strdup_printf("bootstrap-token-%.6s", words[4]);
	edit(SYSTEM(KIND_SECRET, name), "{'stringData': {'expiration': '2020-01-01T00:00:00Z'}}");
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_null(live(SYSTEM(KIND_SECRET, name)));
}

static int all_writes()
{
	return lab_requests(tenant, "write", nullptr) + lab_requests(management, "write", nullptr) -
	       lab_requests(management, "write", "leases");
}

TEST(a_pass_with_nothing_changed_writes_nothing)
{
	int writes = all_writes(), reads = lab_requests(tenant, "get", nullptr);
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_int_equal(all_writes(), writes);
	assert_true(lab_requests(tenant, "get", nullptr) >= reads + 27);
}

TEST(one_pass_lists_no_tenants_and_gives_the_lease_back)
{
	int lists = lab_requests(management, "list", "tenantcontrolplanes"),
	    leases = lab_requests(management, "write", "leases");
	assert_contains(assert_run(0, SLIPWAY("reconcile", "tcp/demo")), "kube-proxy");
	assert_int_equal(lab_requests(management, "list", "tenantcontrolplanes"), lists);
	assert_eventually(lab_requests(management, "write", "leases") == leases + 2);
	assert_true(json_is(read_from(management, SYSTEM(KIND_LEASE, "slipway")), "spec.holderIdentity", ""));
}

TEST(adopting_again_does_not_undo_what_was_changed_meanwhile)
{
	PATCH(lab_store(management), read_from(management, DEMO),
	      "{'metadata': {'labels': {'slipway.dev/managed': null}}}");
	edit(COREFILE, "{'data': {'Corefile': 'meanwhile'}}");
	assert_run(0, SLIPWAY("adopt", "tcp/demo", "--yes"));
	assert_string_equal(live_text(COREFILE, "data.Corefile"), "meanwhile");
	assert_run(0, SLIPWAY("reconcile", "tcp/demo", "--step", "coredns", "--yes"));
}

TEST(the_pod_range_touches_kube_proxy_and_the_kubeadm_config_alone)
{
	const char *dns = recorded("coredns", "checksum"), *proxy = recorded("kube-proxy", "checksum");
	int writes = lab_requests(tenant, "write", nullptr);
	change_spec("{'networkProfile': {'podCidr': '10.32.0.0/12'}}");
	assert_contains(assert_run(0, SLIPWAY("reconcile", "tcp/demo", "--dry-run")), "ConfigMap kube-system/kube-proxy");
	assert_int_equal(lab_requests(tenant, "write", nullptr), writes);
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_int_equal(lab_requests(tenant, "write", nullptr), writes + 2);
	assert_contains(live_text(SYSTEM(KIND_CONFIG_MAP, "kube-proxy"), "data[config.conf]"), "10.32.0.0/12");
	assert_contains(live_text(SYSTEM(KIND_CONFIG_MAP, "kubeadm-config"), "data.ClusterConfiguration"), "10.32.0.0/12");
	assert_string_equal(recorded("coredns", "checksum"), dns);
	assert_string_not_equal(recorded("kube-proxy", "checksum"), proxy);
}

TEST(edits_and_deletions_are_seen_journalled_and_repaired)
{
	server = process_start(ARGV("slipway", "serve"));
	assert_eventually(strstr(process_output(server), "\"leading\""));
	edit(COREFILE, "{'data': {'Corefile': 'broken', 'theirs': 'stays'}}");
	assert_eventually(strstr(live_text(COREFILE, "data.Corefile"), "cluster.local"));
	assert_string_equal(live_text(COREFILE, "data.theirs"), "stays");
	assert_contains(assert_run(0, SLIPWAY("diff", "tcp/demo", "--step", "coredns")), "-  Corefile: broken");
	assert_contains(assert_run(0, SLIPWAY("journal")), "repair ConfigMap kube-system/coredns");

	edit(PROXY, nullptr);
	assert_eventually(live(PROXY));
	Ref admins = REF(KIND_BINDING, "", "kubeadm:cluster-admins"), service = SYSTEM(KIND_SERVICE, "kube-dns");
	edit(admins,
	     "{'subjects': [{'kind': 'Group', 'name': 'kubeadm:cluster-admins'}, {'kind': 'User', 'name': 'eve'}]}");
	assert_eventually(json_count(live(admins), "subjects") == 1);
	/* An apply alone would give two ports one name. */
	edit(service, "{'spec': {'ports': [{'name': 'dns', 'port': 54, 'protocol': 'UDP'}]}}");
	assert_eventually(json_get_int(live(service), "spec.ports[0].port", 0) == 53);
}

TEST(what_others_own_or_keep_is_left_alone)
{
	edit(COREDNS, "{'spec': {'replicas': 5}}");
	edit(COREDNS, "{'spec': {'template': {'spec': {'dnsPolicy': 'ClusterFirst'}}}}");
	assert_eventually(json_is(live(COREDNS), "spec.template.spec.dnsPolicy", "Default"));
	assert_json(json_get(live(COREDNS), "spec.replicas"), "5");

	edit(COREFILE, "{'metadata': {'annotations': {'slipway.dev/keep': ''}}, 'data': {'Corefile': 'mine'}}");
	assert_eventually(str_eq(recorded("coredns", "state"), "drifted"));
	assert_string_equal(live_text(COREFILE, "data.Corefile"), "mine");
	edit(COREFILE, "{'metadata': {'annotations': null}}");
	assert_eventually(str_eq(recorded("coredns", "state"), "in sync"));
}

TEST(repairs_of_one_object_stop_when_something_keeps_undoing_them)
{
	Ref contested = SYSTEM(KIND_CONFIG_MAP, "kube-proxy");
	for (int i = 0; i < 20; i++) {
		edit(contested, "{'metadata': {'labels': {'app': 'rival'}}}");
		assert_eventually(json_is(live(contested), "metadata.labels.app", "kube-proxy"));
	}
	edit(contested, "{'metadata': {'labels': {'app': 'rival'}}}");
	assert_eventually(strstr(recorded("kube-proxy", "note"), "keeps changing it"));
	edit(PROXY, nullptr);
	assert_eventually(live(PROXY));
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_string_equal(live_text(contested, "metadata.labels.app"), "rival");

	assert_run(0, SLIPWAY("reconcile", "tcp/demo", "--step", "kube-proxy", "--yes"));
	assert_string_equal(live_text(contested, "metadata.labels.app"), "kube-proxy");
	edit(contested, "{'metadata': {'labels': {'app': 'again'}}}");
	assert_eventually(json_is(live(contested), "metadata.labels.app", "kube-proxy"));
}

TEST(images_follow_the_version_and_past_the_table_need_a_tag)
{
	change_spec("{'kubernetes': {'version': 'v1.31.4'}}");
	assert_eventually(str_eq(live_text(PROXY, IMAGE), "registry.k8s.io/kube-proxy:v1.31.4"));
	assert_string_equal(live_text(COREDNS, IMAGE), "registry.k8s.io/coredns/coredns:v1.11.3");
	assert_int_equal(json_count(live(COREDNS), "spec.template.spec.containers[0].ports"), 3);
	assert_lacks(live_text(COREFILE, "data.Corefile"), "disable");

	change_spec("{'kubernetes': {'version': 'v1.35.0'}}");
	assert_eventually(strstr(recorded("coredns", "note"), "Set spec.addons.coreDNS.imageTag"));
	assert_string_equal(live_text(PROXY, IMAGE), "registry.k8s.io/kube-proxy:v1.35.0");
	change_spec("{'addons': {'coreDNS': {'imageTag': 'v1.13.1', 'imageRepository': 'example.test'}}}");
	assert_eventually(str_eq(live_text(COREDNS, IMAGE), "example.test/coredns:v1.13.1"));
}

TEST(turning_an_add_on_off_removes_what_was_made_for_it)
{
	Ref daemons = SYSTEM(KIND_DAEMON_SET, "konnectivity-agent"), pods = SYSTEM(KIND_DEPLOYMENT, "konnectivity-agent");
	Ref account = SYSTEM("ServiceAccount", "konnectivity-agent");
	CREATE(lab_store(tenant), "{'apiVersion': 'v1', 'kind': 'ServiceAccount',"
	                          " 'metadata': {'name': 'konnectivity-agent', 'namespace': 'kube-system'}}");
	int count = json_count(snapshot(bare), "");
	change_spec("{'kubernetes': {'version': 'v1.34.3'}, 'addons': {'konnectivity': {}}}");
	assert_eventually(str_eq(live_text(daemons, IMAGE), "registry.k8s.io/kas-network-proxy/proxy-agent:v0.34.0"));
	assert_eventually(json_is(read_from(management, DEMO), "status.addons.konnectivity.agent.mode", "DaemonSet"));
	change_spec("{'addons': {'konnectivity': {'agent': {'mode': 'Deployment', 'replicas': 3}}}}");
	assert_eventually(!live(daemons) && json_get_int(live(pods), "spec.replicas", 0) == 3);

	change_spec("{'addons': {'konnectivity': null, 'kubeProxy': null}}");
	assert_eventually(!json_get_bool(read_from(management, DEMO), "status.addons.konnectivity.enabled", true));
	assert_int_equal(json_count(snapshot(bare), ""), count - 6);
	assert_non_null(live(account));
	assert_null(live(PROXY));
}

static void declare_set(const char *name, const char *strategy, const char *manifests)
{
	cJSON *source = JSON("{" CONFIG_MAP_HEAD ", 'metadata': {'name': '%s'}}", name);
	json_set(source, "data.all", json_str(manifests));
	assert_ok(store_apply(lab_store(management), source, true, nullptr));
	assert_ok(store_apply(
	    lab_store(management),
	    JSON(
	        "{'apiVersion': 'addons.cluster.x-k8s.io/v1beta2', 'kind': 'ClusterResourceSet',"
	        " 'metadata': {'name': '%s', 'labels': {'slipway.dev/managed': 'true'}}, 'spec': {'strategy': '%s',"
	        " 'clusterSelector': {'matchLabels': {'name': 'demo'}}, 'resources': [{'kind': 'ConfigMap', 'name': '%s'}]}}",
	        name, strategy, name),
	    true, nullptr));
}

#define NETWORK                                                                                                        \
	"\xEF\xBB\xBF# a comment\r\n---\r\n"                                                                               \
	"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: net}, spec: {hard: {cpu: 0.5}}}\r\n---\r\n"  \
	"{apiVersion: v1, kind: namespace, metadata: {name: net}}\r\n---\r\n"
#define NETWORK_SECRET                                                                                                 \
	"{apiVersion: v1, kind: secret, metadata: {name: s, namespace: net}, stringData: {word: swordfish}}\n"

TEST(a_reconciled_set_is_repaired_pruned_and_removed)
{
	Ref quota = REF("ResourceQuota", "net", "q"), secret = REF(KIND_SECRET, "net", "s");
	declare_set("net", "Reconcile", NETWORK NETWORK_SECRET);
	assert_run(0, SLIPWAY("reconcile", "clusterresourceset/net"));
	/* The server's spelling is not drift. */
	assert_string_equal(live_text(quota, "spec.hard.cpu"), "500m");
	int writes = lab_requests(tenant, "write", nullptr);
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_int_equal(lab_requests(tenant, "write", nullptr), writes);
	edit(quota, "{'spec': {'hard': {'cpu': '9'}}}");
	assert_eventually(json_is(live(quota), "spec.hard.cpu", "500m"));

	edit(secret, "{'stringData': {'word': 'other'}}");
	assert_eventually(json_is(live(secret), "data.word", "c3dvcmRmaXNo"));
	assert_lacks(assert_run(0, SLIPWAY("journal", "-o", "json")), "c3dvcmRmaXNo");

	declare_set("net", "Reconcile", "kind: [");
	assert_eventually(strstr(recorded("set/net", "note"), "ConfigMap net, all:"));
	assert_non_null(live(secret));
	declare_set("net", "Reconcile", NETWORK);
	assert_eventually(!live(secret));
	assert_run(0, "kubectl", "delete", "clusterresourceset/net");
	assert_eventually(!live(quota));
	assert_false(object_deleting(live(REF(KIND_NAMESPACE, "", "net"))));
}

TEST(a_set_applied_once_is_never_touched_again)
{
	Ref once = REF(KIND_CONFIG_MAP, "default", "once");
	declare_set("once", "ApplyOnce", "{apiVersion: v1, kind: ConfigMap, metadata: {name: once}, data: {a: first}}");
	assert_run(0, SLIPWAY("reconcile", "clusterresourceset/once"));
	assert_string_equal(live_text(once, "data.a"), "first");
	edit(once, "{'data': {'a': 'edited'}}");
	declare_set("once", "ApplyOnce", "{apiVersion: v1, kind: ConfigMap, metadata: {name: once}, data: {a: second}}");
	assert_run(0, SLIPWAY("reconcile", "tcp/demo"));
	assert_run(0, "kubectl", "delete", "clusterresourceset/once");
	assert_eventually(!*recorded("set/once", "state"));
	assert_string_equal(live_text(once, "data.a"), "edited");
}

TEST(a_tenant_with_no_secret_or_no_answer_says_so_and_holds_up_no_other)
{
	declare("lost", true);
	assert_eventually(
	    strstr(assert_run(0, SLIPWAY("get", "phases", "lost", "--wide")), "Secret default/lost-admin-kubeconfig"));
	g_autoptr(GString) kubeconfig = g_string_new(read_text(lab_kubeconfig(tenant)));
	g_string_replace(kubeconfig, lab_server(tenant), "https://127.0.0.1:1", 0);
	supply_secret("lost", kubeconfig->str);
	assert_eventually(strstr(assert_run(0, SLIPWAY("get", "phases", "lost", "--wide")), "does not answer"));
	edit(COREFILE, nullptr);
	assert_eventually(live(COREFILE));
	assert_true(g_regex_match_simple("demo +Ready", assert_run(0, SLIPWAY("get", "clusters")), 0, 0));
	assert_int_equal(process_stop(server, SIGTERM), 0);
}

int main()
{
	test_init();
	/* Each goes on from where the one before left the tenant. */
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_observed_tenant_that_kubeadm_made_compares_equal_and_is_not_written_to),
		cmocka_unit_test(running_an_observed_step_wakes_kamaji_and_leaves_the_tenant_alone),
		cmocka_unit_test(adopting_changes_nothing_in_the_tenant_until_a_step_is_asked_for),
		cmocka_unit_test(the_objects_equal_kubeadms),
		cmocka_unit_test(kubeadm_discovers_the_cluster_with_a_token_that_goes_when_it_expires),
		cmocka_unit_test(a_pass_with_nothing_changed_writes_nothing),
		cmocka_unit_test(one_pass_lists_no_tenants_and_gives_the_lease_back),
		cmocka_unit_test(adopting_again_does_not_undo_what_was_changed_meanwhile),
		cmocka_unit_test(the_pod_range_touches_kube_proxy_and_the_kubeadm_config_alone),
		cmocka_unit_test(edits_and_deletions_are_seen_journalled_and_repaired),
		cmocka_unit_test(what_others_own_or_keep_is_left_alone),
		cmocka_unit_test(repairs_of_one_object_stop_when_something_keeps_undoing_them),
		cmocka_unit_test(images_follow_the_version_and_past_the_table_need_a_tag),
		cmocka_unit_test(turning_an_add_on_off_removes_what_was_made_for_it),
		cmocka_unit_test(a_reconciled_set_is_repaired_pruned_and_removed),
		cmocka_unit_test(a_set_applied_once_is_never_touched_again),
		cmocka_unit_test(a_tenant_with_no_secret_or_no_answer_says_so_and_holds_up_no_other),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
