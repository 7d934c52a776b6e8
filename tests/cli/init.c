/* slipway init --answers, against the simulated clouds. */
#include "support/lab.h"
#include "support/objects.h"
#include "support/sandbox.h"

#include <slipway/base/file.h>
#include <slipway/base/yaml.h>

#include <signal.h>
#include <sys/stat.h>

#define KEY "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICbMnt/EYM4qPbWHu2H9vkFDOe4ml44MRqK2iNoVcaeY"
#define SMALL "cloud: linode\nname: harbour\nworkers: 0\nallow: everyone\n"
#define INIT(answers, ...)                                                                                             \
	"slipway", "init", "--timeout", "90s", "--answers", scratch_file("answers.yaml", answers), ##__VA_ARGS__

static int fresh(void **state)
{
	return test_fresh_home(state) || sandbox_reset(state);
}

static const char *in_home(const char *name)
{
	return sandbox_path("%s/%s", g_getenv("HOME"), name);
}

static const char *content_of(const char *path)
{
	g_autoptr(GString) text = nullptr;
	assert_ok(file_read(path, 1 << 20, &text));
	return str_intern(text->str);
}

static void write_in_home(const char *name, const char *text)
{
	assert_ok(file_write_private(in_home(name), text, strlen(text)));
}

TEST(the_example_is_built_and_found_again_under_its_own_kubeconfig)
{
	write_in_home(".kube/harbour.kubeconfig", "mine");
	write_in_home(".config/slipway/config.yaml", "# my colours\ntheme: dark");
	const char *said =
	    assert_run(0, "slipway", "init", "--timeout", "90s", "--answers", source_path("examples/answers.yaml"));
	for (const char *const *part = ARGV("$82 a month", "the whole internet can connect", "3 of 3 ready",
	                                    "coredns, kube-proxy, flannel", "all satisfied", "harbour is Ready",
	                                    "keys live only in ~/.local/state/slipway/store.db", "slipway backup");
	     *part; part++)
		assert_contains(said, *part);
	assert_lacks(said, SANDBOX_TOKEN);
	assert_string_equal(content_of(in_home(".kube/harbour.kubeconfig")), "mine");
	assert_string_equal(content_of(in_home(".config/slipway/config.yaml")),
	                    "# my colours\ntheme: dark\nstore: local\n");
	const char *kubeconfig = in_home(".kube/harbour.kubeconfig.2");
	struct stat info;
	assert_int_equal(stat(kubeconfig, &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
	assert_contains(assert_run(0, "slipway", "--kubeconfig", kubeconfig, "get", "daemonsets", "-n", "kube-system"),
	                "flannel");
	assert_contains(assert_run(2, INIT(SMALL)), "answers.yaml:2: name: local already has Cluster default/harbour");

	/* A week later the token is in no variable, and the new cluster is the current context. */
	g_unsetenv("LINODE_TOKEN");
	write_in_home(".kube/config", content_of(kubeconfig));
	assert_contains(assert_run(0, "slipway", "get", "clusters"), "harbour");

	/* So it is on another machine, after a restore. */
	assert_run(0, "slipway", "backup", in_home("harbour.db"));
	assert_run(0, "rm", "-r", in_home(".config/slipway"), in_home(".local/state/slipway"));
	assert_run(0, "slipway", "restore", in_home("harbour.db"));
	assert_contains(assert_run(0, "slipway", "get", "clusters"), "harbour");
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes", "--timeout", "120s");
	assert_string_equal(sandbox_leftovers(), "");
	for (const char *const *kind = ARGV("secrets", "configmaps", "clusterresourcesets"); *kind; kind++)
		assert_lacks(assert_run(0, "slipway", "get", *kind), "harbour");
}

TEST(cloudscale_is_built_with_the_key_and_without_a_network)
{
	const char *said = assert_run(
	    0, INIT("{cloud: cloudscale, name: alp, workers: 0, addons: [], allow: 127.0.0.1, sshKey: " KEY "}"));
	assert_contains(said, "gives no prices");
	assert_contains(said, "Install a Pod network");
	assert_contains(sandbox_user_data("servers", json_get_str(sandbox_dump(), "servers[0].uuid", ""))->str, KEY);
	assert_contains(json_get_str(sandbox_dump(), "listeners[0].allowed_cidrs[0]", ""), "/");
	const char *held =
	    assert_run(0, "slipway", "--kubeconfig", in_home(".kube/alp.kubeconfig"), "get", "daemonsets", "-A");
	assert_lacks(held, "flannel");
	assert_lacks(held, "kube-proxy");
	assert_run(0, "slipway", "delete", "cluster/alp", "--yes", "--timeout", "120s");
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_killed_build_goes_on_and_makes_nothing_twice)
{
	sandbox_fault("{'method': 'POST', 'path': '/v4/linode/instances', 'hold': true, 'after': true}");
	Process *first = process_start(ARGV(INIT(SMALL)));
	assert_eventually(sandbox_held() == 1);
	process_stop(first, SIGKILL);
	sandbox_release(false);
	assert_contains(assert_run(2, INIT(SMALL "region: fr-par")), "half built from other answers");
	g_unsetenv("LINODE_TOKEN");
	assert_contains(assert_run(0, INIT(SMALL)), "harbour is Ready");
	assert_int_equal(sandbox_count("instances"), 1);
	assert_int_equal(sandbox_count("nodebalancers"), 1);
}

TEST(a_failure_names_the_step_the_cause_and_the_choices)
{
	sandbox_set("{'quotas': {'instances': 0}}");
	const char *said = assert_run(1, INIT("{cloud: linode, name: harbour, workers: 2, allow: everyone}"));
	assert_contains(said, "slipway: Machines: ");
	assert_contains(said, "Linode says");
	assert_contains(said, "slipway --local delete cluster/harbour");
	sandbox_set("{'quotas': {}}");
	assert_contains(assert_run(0, INIT("{cloud: linode, name: harbour, workers: 1, allow: 127.0.0.1}")),
	                "2 of 2 ready");
	assert_int_equal(sandbox_count("instances"), 2);
	assert_int_equal(sandbox_count("nodebalancers"), 1);
	assert_contains(assert_run(0, "slipway", "endpoint", "show", "cluster/harbour"), "127.0.0.1/32");
}

TEST(a_token_is_checked_before_anything_is_made)
{
	sandbox_grant("narrow", "linodes:read_write firewall:read_only");
	sandbox_grant("reader", "read_only");
	sandbox_grant("least", "linodes:read_write nodebalancers:read_write firewall:read_write");
	sandbox_use_token("narrow");
	assert_contains(assert_run(1, INIT(SMALL)), "lacks nodebalancers:read_write, firewall:read_write");
	sandbox_use_token("reader");
	assert_contains(assert_run(1, INIT("{cloud: cloudscale, name: alp}")), "the token is read-only");
	sandbox_use_token("invalid-token");
	assert_contains(assert_run(1, INIT(SMALL)), "Invalid Token");
	g_unsetenv("LINODE_TOKEN");
	assert_contains(assert_run(1, INIT(SMALL)), "there is no token in LINODE_TOKEN");
	assert_contains(assert_run(0, INIT(SMALL, "--dry-run", "-o", "yaml")), "kind: LinodeCluster");
	assert_lacks(assert_run(0, "slipway", "--local", "get", "secrets"), "harbour");
	assert_false(g_file_test(in_home(".config/slipway/config.yaml"), G_FILE_TEST_EXISTS));

	sandbox_use_token("least");
	assert_run(0, INIT(SMALL "addons: [flannel, kube-proxy]"));
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes", "--timeout", "120s");
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_bad_answer_is_refused_with_its_line)
{
	write_in_home("key", "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n-----END OPENSSH PRIVATE KEY-----\n");
	static const char *const cases[][2] = {
		{ "region: aq-edge-1", "is not a region that can hold a cluster. Choose from us-ord" },
		{ "controlPlaneSize: g6-standard-1", "2 CPUs and 2 GB" },
		{ "workerSize: g6-nanode-1", "the 2 GB that a node needs" },
		{ "controlPlanes: 2", "Choose from 1, 3, 5" },
		{ "workers: -1", "from 0 to 100" },
		{ "workers: 1.5", "from 0 to 100" },
		{ "version: 1.30", "slipway builds v1.31 to v1.34" },
		{ "version: v1.34.3; reboot", "slipway builds" },
		{ "sshKey: ~/key", "that is a private key" },
		{ "sshKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICbM", "not one whole SSH public key" },
		{ "allow:", "leave it out for the default" },
		{ "allow: []", "give CIDRs" },
		{ "allow: [10.0.0.0/8]", "include this machine's public IPv4 address" },
		{ "allow: [203.0.113.0/33]", "203.0.113.0/33" },
		{ "addons: [flannel]", "needs kube-proxy" },
		{ "regoin: us-ord", "Did you mean region?" },
		{ "token: abc", "a token does not belong in this file" },
		{ "name: other", "also given on line 2" },
		{ "kubeconfig: ~/key", "never written over" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *said = assert_run(2, INIT(sandbox_path("cloud: linode\nname: harbour\n%s\n", cases[i][0])));
		assert_contains(said, "answers.yaml:3: ");
		assert_contains(said, cases[i][1]);
		assert_lacks(said, "c2VjcmV0");
	}
	assert_contains(assert_run(2, INIT("{cloud: linode, name: My Cluster}")), "lower-case letters");
	assert_contains(assert_run(2, INIT("{cloud: aws, name: harbour}")), "cloud must be");
	assert_contains(assert_run(2, INIT("# nothing\n")), "the answers are one map");
	assert_contains(assert_run(2, "slipway", "init"), "needs --answers");
	assert_int_equal(sandbox_writes(), 0);

	const char *lenient = assert_run(
	    0, INIT("\xEF\xBB\xBF---\r\ncloud: Linode\r\nname: harbour\r\nregion: BR-GRU\r\nversion: 1.33\r\n---\r\n",
	            "--dry-run"));
	assert_contains(lenient, "Kubernetes v1.33.7, Linode br-gru");
	assert_contains(lenient, "$114.80 a month");
}

TEST(an_api_server_takes_the_manifests_strictly_and_is_never_chosen_silently)
{
	Lab *lab = LAB(.crds = ARGV(KIND_CLUSTER, KIND_LINODE_CLUSTER), .upstream_crds = true);
	const char *kubeconfig = lab_kubeconfig(lab);
	assert_contains(assert_run(1, INIT(SMALL, "--kubeconfig", kubeconfig)), "lab has no CRD for KubeadmControlPlane");
	lab_install(lab, ARGV(KIND_KUBEADM_CONTROL_PLANE, KIND_MACHINE_DEPLOYMENT, KIND_KUBEADM_CONFIG_TEMPLATE,
	                      KIND_CLUSTER_RESOURCE_SET, KIND_LINODE_MACHINE_TEMPLATE, KIND_CLOUDSCALE_CLUSTER,
	                      KIND_CLOUDSCALE_MACHINE_TEMPLATE));
	write_in_home(".kube/config", content_of(kubeconfig));
	for (const char *const *cloud = ARGV("linode", "cloudscale"); *cloud; cloud++) {
		for (const char *const *rest =
		         ARGV("allow: everyone", "workers: 0, addons: [], allow: 203.0.113.0/24, sshKey: " KEY);
		     *rest; rest++) {
			g_autoptr(Run) run =
			    RUN(INIT(sandbox_path("{cloud: %s, name: harbour, %s}", *cloud, *rest), "--dry-run", "-o", "yaml"));
			assert_int_equal(run->status, 0);
			assert_contains(run->err, "Store: local");
			assert_lacks(run->out, "kind: Secret");
			assert_lacks(run->out, SANDBOX_TOKEN);
			g_autoptr(YamlFile) manifests = nullptr;
			assert_ok(yaml_read("output", run->out, strlen(run->out), YAML_KUBECTL, &manifests));
			assert_true(json_count(yaml_documents(manifests), "") >= 7);
			JSON_EACH(manifest, yaml_documents(manifests), "")
				assert_ok(store_try_apply(lab_store(lab), manifest, nullptr));
		}
	}

	/* Upstream's controller, even a dead one, would own the cluster. */
	assert_run(0, INIT(SMALL, "--kubeconfig", kubeconfig, "--dry-run"));
	CREATE(lab_store(lab),
	       "{'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': {'name': 'capi', 'namespace': 'default',"
	       "'labels': {'cluster.x-k8s.io/provider': 'cluster-api'}}, 'spec': {'selector': {'matchLabels': {'a': 'b'}},"
	       "'template': {'metadata': {'labels': {'a': 'b'}}, 'spec': {'containers': [{'name': 'm', 'image': 'm'}]}}}}");
	assert_contains(assert_run(1, INIT(SMALL, "--kubeconfig", kubeconfig)), "lab has its own controller for Cluster");
	assert_lacks(assert_run(0, "slipway", "--kubeconfig", kubeconfig, "get", "secrets"), "harbour");
	assert_int_equal(sandbox_writes(), 0);
	lab_stop(lab);
}

TEST(the_live_test_asks_first_and_leaves_nothing)
{
	g_setenv("SLIPWAY", build_path("slipway"), true);
	g_autoptr(Run) declined = run_program(ARGV(source_path("scripts/live-test")), "no\n");
	assert_int_equal(declined->status, 1);
	assert_contains(declined->err, "$58 a month");
	assert_int_equal(sandbox_writes(), 0);
	g_autoptr(Run) agreed = run_program(ARGV(source_path("scripts/live-test")), "yes\n");
	assert_contains(agreed->out, "live-test: passed");
	assert_true(sandbox_writes() > 0);
	assert_string_equal(sandbox_leftovers(), "");

	sandbox_set("{'quotas': {'instances': 0}}");
	g_autoptr(Run) failed = run_program(ARGV(source_path("scripts/live-test")), "yes\n");
	assert_int_equal(failed->status, 1);
	assert_lacks(failed->out, "passed");
	assert_string_equal(sandbox_leftovers(), "");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_example_is_built_and_found_again_under_its_own_kubeconfig, fresh),
		cmocka_unit_test_setup(cloudscale_is_built_with_the_key_and_without_a_network, fresh),
		cmocka_unit_test_setup(a_killed_build_goes_on_and_makes_nothing_twice, fresh),
		cmocka_unit_test_setup(a_failure_names_the_step_the_cause_and_the_choices, fresh),
		cmocka_unit_test_setup(a_token_is_checked_before_anything_is_made, fresh),
		cmocka_unit_test_setup(a_bad_answer_is_refused_with_its_line, fresh),
		cmocka_unit_test_setup(an_api_server_takes_the_manifests_strictly_and_is_never_chosen_silently, fresh),
		cmocka_unit_test_setup(the_live_test_asks_first_and_leaves_nothing, fresh),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
