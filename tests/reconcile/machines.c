/* Whole clusters, from nothing to ready and back, and what their machines are given. */
#include "support/machines.h"
#include "support/terminal.h"

#include <slipway/base/file.h>
#include <slipway/base/gzip.h>
#include <slipway/base/yaml.h>
#include <slipway/reconcile/machines.h>
#include <slipway/userdata/userdata.h>

#include <sys/stat.h>

#define ONE_AND_ONE "'KubeadmControlPlane': {'spec': {'replicas': 1}}, 'MachineDeployment': {'spec': {'replicas': 1}}"
constexpr int ROOM_FOR_THE_USER = 8192;

static void assert_deletes_cleanly()
{
	assert_run(0, SLIPWAY("delete", HARBOUR, "--yes"));
	assert_string_equal(sandbox_leftovers(), "");
	assert_null(stored(KIND_SECRET, "harbour-ca"));
}

/* Writes a cloud-config's files below a new directory, and gives that. */
static const char *write_files(const cJSON *machine)
{
	g_autoptr(cJSON) config = nullptr;
	assert_ok(yaml_parse("user-data", user_data_of(machine), &config));
	JSON_EACH(file, config, "write_files") {
		g_autofree char *name = g_strconcat(object_name(machine), json_get_str(file, "path", ""), nullptr);
		assert_ok(file_make_parent(scratch_path(name)));
		const char *path = scratch_file(name, json_get_str(file, "content", ""));
		if (g_str_has_suffix(path, ".sh"))
			assert_run(0, "sh", "-n", path);
	}
	return scratch_path(object_name(machine));
}

/* It changes only the file that it is given, since the other programs that it calls are stand-ins here. */
static void fill_in_address(const char *root, const char *config)
{
	assert_ok(file_make_parent(scratch_path("bin/ip")));
	chmod(
	    scratch_file("bin/ip", "#!/bin/sh\necho '2: eth0 inet 203.0.113.9/24'; echo '2: eth0 inet 192.168.128.9/17'\n"),
	    0700);
	chmod(scratch_file("bin/systemctl", "#!/bin/sh\n"), 0700);
	chmod(scratch_file("bin/kubeadm", "#!/bin/sh\n"), 0700);
	g_autofree char *path = g_strconcat("PATH=", scratch_path("bin"), ":/usr/bin:/bin", nullptr);
	g_autofree char *script = g_strconcat(root, "/etc/slipway/prepare.sh", nullptr);
	assert_run(0, "env", path, "sh", script, config);
}

/* kubeadm issues every leaf certificate from the CAs that the machine was given. */
static void assert_kubeadm_accepts(const cJSON *machine)
{
	const char *root = write_files(machine);
	bool first = object_annotation(machine, "slipway.dev/first-machine");
	g_autofree char *config =
	    g_strconcat(root, first ? "/run/kubeadm/kubeadm.yaml" : "/run/kubeadm/kubeadm-join-config.yaml", nullptr);
	g_autoptr(GString) text = nullptr;
	fill_in_address(root, config);
	assert_ok(file_read(config, YAML_MAX_BYTES, &text));
	assert_contains(text->str, "192.168.128.9");
	assert_lacks(text->str, "0.0.0.0");
	assert_run(0, "kubeadm", "config", "validate", "--config", config);
	if (!first)
		return;
	g_string_append_printf(text, "certificatesDir: %s/etc/kubernetes/pki\nencryptionAlgorithm: ECDSA-P256\n", root);
	const char *said =
	    assert_run(0, "kubeadm", "init", "phase", "certs", "all", "--config", scratch_file("kubeadm.yaml", text->str));
	assert_contains(said, "Using existing ca certificate authority");
	assert_contains(said, "Using existing etcd/ca certificate authority");
	assert_contains(said, "Using existing front-proxy-ca certificate authority");
	assert_contains(said, "Using the existing \"sa\" key");
	assert_contains(said, json_get_str(stored(KIND_CLUSTER, "harbour"), "spec.controlPlaneEndpoint.host", "none"));
}

static void assert_firewall_admits(const cJSON *machine, const cJSON *peer)
{
	const cJSON *firewall =
	    json_first(sandbox_get("/v4/linode/instances/%s/firewalls", instance_id_of(machine)), "data");
	assert_true(json_is(firewall, "status", "enabled") && json_is(firewall, "rules.inbound_policy", "DROP"));
	g_autofree char *peers = json_print(json_find(json_get(firewall, "rules.inbound"), "label", "ACCEPT-peers-tcp"));
	assert_contains(
	    peers, json_get_str(json_find(json_get(peer, "status.addresses"), "type", "InternalIP"), "address", "none"));
}

static void build_with_an_api_that_answers_late()
{
	sandbox_set("{'forwarding': false}");
	Process *core = process_start(ARGV(SLIPWAY("apply", "-f", example_with(LINODE_EXAMPLE, "{}"), "--wait")));
	assert_eventually(json_is(machines_of("harbour-cp")->child, "status.phase", "Provisioned") &&
	                  json_count(machines_of("harbour-md"), "") == 2);
	assert_contains(assert_run(0, SLIPWAY("get", "machines")), "Joining");
	/* No joining instance is made until then. */
	assert_int_equal(sandbox_count("instances"), 1);
	sandbox_set("{'forwarding': true}");
	assert_int_equal(process_stop(core, 0), 0);
}

TEST(a_linode_cluster_comes_up_with_what_real_kubeadm_accepts_and_goes_without_trace)
{
	build_with_an_api_that_answers_late();
	assert_int_equal(sandbox_count("instances"), 5);
	assert_int_equal(sandbox_count("nodes"), 3);
	JSON_EACH(machine, machines_of("harbour-cp"), "") {
		assert_kubeadm_accepts(machine);
		assert_firewall_admits(machine, machine);
		g_autoptr(GString) text = g_string_new(user_data_of(machine)), packed = gzip_pack(text);
		assert_in_range(packed->len, 1, USERDATA_LINODE_LIMIT - ROOM_FOR_THE_USER);
		assert_lacks(text->str, SANDBOX_TOKEN);
	}
	const cJSON *worker = machines_of("harbour-md")->child;
	assert_kubeadm_accepts(worker);
	assert_firewall_admits(worker, worker);
	assert_lacks(user_data_of(worker), "PRIVATE KEY");
	assert_lacks(user_data_of(worker), "bootcmd");
	assert_contains(user_data_of(worker), "-d 169.254.169.254 -j DROP");
	assert_contains(assert_run(0, "cloud-init-schema", scratch_file("worker.yaml", user_data_of(worker))), "Valid");

	const char *kubeconfig = scratch_file("kubeconfig", assert_run(0, SLIPWAY("kubeconfig", "harbour")));
	const char *seen =
	    assert_run(0, "kubectl", "--kubeconfig", kubeconfig, "get", "nodes,secrets", "-A", "-o", "name", "-l", "!none");
	assert_contains(seen, object_name(worker));
	assert_lacks(seen, "bootstrap-token");

	/* If these change while the example does not, upgrading slipway replaces every machine. */
	assert_contains(object_annotation(stored(KIND_KUBEADM_CONTROL_PLANE, "harbour-cp"), ANNOTATION_CHECKSUM),
	                "a7e07f5d");
	assert_contains(object_annotation(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), ANNOTATION_CHECKSUM), "64e6c0ca");
	/* As when they are adopted: what has no checksum is the baseline. */
	const char *without =
	    "{'metadata': {'annotations': {'" ANNOTATION_CHECKSUM "': null}, 'labels': {'machine-template-hash': null}}}";
	PATCH(machines_store(), machines_of("harbour-cp")->child, "%s", without);
	PATCH(machines_store(), stored(KIND_MACHINE_SET, object_owner(worker, KIND_MACHINE_SET).name), "%s", without);
	sandbox_clear_log();
	machines_settle();
	assert_int_equal(sandbox_writes(), 0);
	assert_deletes_cleanly();
}

TEST(a_cloudscale_cluster_takes_ignition_that_the_real_validator_accepts)
{
	example_build(CLOUDSCALE_EXAMPLE,
	              "{'MachineDeployment': {'spec': {'replicas': 1}},"
	              " 'KubeadmConfigTemplate': {'spec': {'template': {'spec': {'format': 'ignition', 'users':"
	              " [{'name': 'ann', 'sudo': 'ALL=(ALL) ALL', 'sshAuthorizedKeys': ['ssh-ed25519 AAAA']}]}}}}}");
	assert_int_equal(sandbox_count("servers"), 2);
	assert_int_equal(sandbox_count("members"), 1);
	const cJSON *worker = machines_of("harbour-md")->child, *first = machines_of("harbour-cp")->child;
	assert_run(0, "ignition-validate", scratch_file("worker.ign", user_data_of(worker)));
	assert_contains(user_data_of(worker), object_name(worker));
	assert_contains(user_data_of(first), "path: /etc/slipway/firewall.sh");
	assert_kubeadm_accepts(first);
	assert_contains(assert_run(0, SLIPWAY("get", "machines")), "flex-4-2");
	assert_deletes_cleanly();
}

TEST(a_secret_of_the_users_own_gets_the_guard_and_on_cloudscale_the_firewall)
{
	CREATE(machines_store(),
	       "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'default', 'name': 'own'},"
	       " 'stringData': {'value': '#!/bin/sh\\necho mine\\n'}}");
	example_build(CLOUDSCALE_EXAMPLE, "{'Cluster': {'spec': {'controlPlaneRef': null}}, 'KubeadmControlPlane': null,"
	                                  " 'MachineDeployment': {'spec': {'replicas': 1, 'template': {'spec':"
	                                  " {'bootstrap': {'configRef': null, 'dataSecretName': 'own'}}}}}}");
	const char *given = user_data_of(machines_of("harbour-md")->child);
	assert_contains(given, "-d 169.254.169.254 -j DROP");
	assert_contains(given, "-i \"$public\" -j DROP");
	assert_contains(given, "\n\n#!/bin/sh\necho mine\n");
}

TEST(kill_9_after_every_cloud_write_still_makes_one_of_each)
{
	const char *manifest = example_with(LINODE_EXAMPLE, "{" ONE_AND_ONE "}");
	int kills = 0;
	while (killed_after_write(1, ARGV(SLIPWAY("apply", "-f", manifest, "--wait"))))
		assert_in_range(++kills, 1, 40);
	assert_in_range(kills, 6, 40);
	assert_int_equal(sandbox_count("instances"), 2);
	assert_int_equal(sandbox_count("firewalls"), 1);
	assert_deletes_cleanly();
}

TEST(scaling_says_the_cost_and_refuses_what_would_do_harm)
{
	const cJSON *own =
	    sandbox_post("/v4/networking/firewalls",
	                 "{'label': 'own', 'rules': {'inbound_policy': 'ACCEPT', 'outbound_policy': 'ACCEPT'}}");
	g_autofree char *changes = g_strdup_printf(
	    "{" ONE_AND_ONE ", 'LinodeMachineTemplate': {'spec': {'template': {'spec': {'firewallID': %d}}}}}",
	    (int)json_get_int(own, "id", 0));
	example_build(LINODE_EXAMPLE, changes);
	assert_contains(assert_run(2, SLIPWAY("scale", CONTROL_PLANE, "--replicas", "2")), "odd number");
	assert_contains(assert_run(2, SLIPWAY("scale", WORKERS, "--replicas", "3x")), "not a number");
	assert_contains(assert_run(2, SLIPWAY("scale", HARBOUR, "--replicas", "3")), "cannot be scaled");
	g_autoptr(Run) unasked = RUN(SLIPWAY("scale", WORKERS, "--replicas", "0"));
	assert_contains(unasked->err, "--yes");
	assert_run(0, SLIPWAY("scale", WORKERS, "--replicas", "0", "--dry-run"));
	assert_int_equal(json_get_int(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), "spec.replicas", -1), 1);
	assert_contains(assert_run(0, SLIPWAY("scale", WORKERS, "--replicas", "0", "--yes", "--wait")), "$24 a month less");
	assert_int_equal(sandbox_count("instances"), 1);

	/* As after adopting: the first machines behind slipway's firewall have peers that are not. */
	PATCH(machines_store(), stored(KIND_LINODE_MACHINE_TEMPLATE, "harbour-md"),
	      "{'spec': {'template': {'spec': {'firewallID': null}}}}");
	Term *term = CONSOLE("--local", "machines");
	assert_row(term, "harbour-cp-", "$24");
	assert_row(term, "harbour-md", "No machines");
	term_type(term, "/-md\r");
	assert_row(term, "▸", "harbour-md");
	term_press(term, "s");
	assert_shows(term, "It is scaled to 0");
	term_type(term, "2\r");
	assert_shows(term, "Adds 2 g6-standard-2 machines: $48 a month more");
	term_press(term, "y Enter");
	assert_eventually(json_get_int(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), "status.readyReplicas", 0) == 2);
	assert_row(term, "harbour-md-", "Ready");
	term_stop(term);
	assert_firewall_admits(machines_of("harbour-md")->child, machines_of("harbour-cp")->child);
}

static bool endpoint_admits(const char *address)
{
	g_autofree char *rules = json_print(
	    sandbox_get("/v4/nodebalancers/%d/firewalls", (int)json_get_int(sandbox_dump(), "nodebalancers[0].id", 0)));
	return strstr(rules, sandbox_path("\"%s/32", address));
}

TEST(a_worker_that_was_scaled_away_is_no_longer_admitted_when_the_wait_ends)
{
	example_build(LINODE_EXAMPLE, "{" ONE_AND_ONE "}");
	assert_run(0, SLIPWAY("endpoint", "set", HARBOUR, "--cidrs", "127.0.0.1", "--yes", "--allow", "lockout"));
	const cJSON *addresses = json_get(machines_of("harbour-md")->child, "status.addresses");
	const char *address = json_get_str(json_find(addresses, "type", "ExternalIP"), "address", "none");
	assert_true(endpoint_admits(address));
	sandbox_fault("{'method': 'GET', 'path': '/v4/networking/firewalls*', 'delay_ms': 300, 'times': -1}");
	assert_run(0, SLIPWAY("scale", WORKERS, "--replicas", "0", "--yes", "--wait"));
	assert_false(endpoint_admits(address));
}

int main()
{
	test_init();
#define CASE(name) cmocka_unit_test_setup_teardown(name, machines_setup, machines_teardown)
	const struct CMUnitTest tests[] = {
		CASE(a_linode_cluster_comes_up_with_what_real_kubeadm_accepts_and_goes_without_trace),
		CASE(a_cloudscale_cluster_takes_ignition_that_the_real_validator_accepts),
		CASE(a_secret_of_the_users_own_gets_the_guard_and_on_cloudscale_the_firewall),
		CASE(kill_9_after_every_cloud_write_still_makes_one_of_each),
		CASE(scaling_says_the_cost_and_refuses_what_would_do_harm),
		CASE(a_worker_that_was_scaled_away_is_no_longer_admitted_when_the_wait_ends),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
