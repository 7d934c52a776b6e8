/* Whole clusters, from nothing to ready and back, and what their machines are given.
 * Also runs under ThreadSanitizer. */
#include "support/machines.h"
#include "support/terminal.h"

#include <slipway/base/file.h>
#include <slipway/base/gzip.h>
#include <slipway/base/yaml.h>
#include <slipway/reconcile/machines.h>
#include <slipway/userdata/userdata.h>

#include <signal.h>
#include <sys/stat.h>

#define ONE_AND_ONE "'KubeadmControlPlane': {'spec': {'replicas': 1}}, 'MachineDeployment': {'spec': {'replicas': 1}}"
#define ROOM_FOR_THE_USER 8192

static void assert_deletes_cleanly(void)
{
	assert_run(0, SLIPWAY("delete", HARBOUR, "--yes"));
	assert_string_equal(sandbox_leftovers(), "");
	assert_null(stored(KIND_SECRET, "harbour-ca"));
}

/* Writes a cloud-config's files below a new directory, and gives that. */
static const char *write_files(const cJSON *machine)
{
	g_autoptr(cJSON) config = NULL;
	assert_ok(yaml_parse("user-data", user_data_of(machine), &config));
	JSON_EACH(file, config, "write_files") {
		g_autofree char *name = g_strconcat(object_name(machine), json_get_str(file, "path", ""), NULL);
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
	g_autofree char *path = g_strconcat("PATH=", scratch_path("bin"), ":/usr/bin:/bin", NULL);
	g_autofree char *script = g_strconcat(root, "/etc/slipway/prepare.sh", NULL);
	assert_run(0, "env", path, "sh", script, config);
}

/* kubeadm issues every leaf certificate from the CAs that the machine was given. */
static void assert_kubeadm_accepts(const cJSON *machine)
{
	const char *root = write_files(machine);
	bool first = object_annotation(machine, "slipway.dev/first-machine");
	g_autofree char *config =
	    g_strconcat(root, first ? "/run/kubeadm/kubeadm.yaml" : "/run/kubeadm/kubeadm-join-config.yaml", NULL);
	g_autoptr(GString) text = NULL;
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

static void assert_firewalled(const cJSON *machine)
{
	const cJSON *firewall =
	    json_first(sandbox_get("/v4/linode/instances/%s/firewalls", instance_id_of(machine)), "data");
	assert_true(json_is(firewall, "status", "enabled") && json_is(firewall, "rules.inbound_policy", "DROP"));
	g_autofree char *peers = json_print(json_find(json_get(firewall, "rules.inbound"), "label", "ACCEPT-peers-tcp"));
	assert_contains(
	    peers, json_get_str(json_find(json_get(machine, "status.addresses"), "type", "InternalIP"), "address", "none"));
}

TEST(a_linode_cluster_comes_up_with_what_real_kubeadm_accepts_and_goes_without_trace)
{
	example_build(LINODE_EXAMPLE, "{}");
	assert_int_equal(sandbox_count("instances"), 5);
	assert_int_equal(sandbox_count("nodes"), 3);
	JSON_EACH(machine, machines_of("harbour-cp"), "") {
		assert_kubeadm_accepts(machine);
		assert_firewalled(machine);
		g_autoptr(GString) text = g_string_new(user_data_of(machine)), packed = gzip_pack(text);
		assert_in_range(packed->len, 1, USERDATA_LINODE_LIMIT - ROOM_FOR_THE_USER);
		assert_lacks(text->str, SANDBOX_TOKEN);
	}
	const cJSON *worker = machines_of("harbour-md")->child;
	assert_kubeadm_accepts(worker);
	assert_firewalled(worker);
	assert_lacks(user_data_of(worker), "PRIVATE KEY");
	assert_contains(user_data_of(worker), "-d 169.254.169.254 -j DROP");
	assert_contains(assert_run(0, "cloud-init-schema", scratch_file("worker.yaml", user_data_of(worker))), "Valid");

	const char *kubeconfig = scratch_file("kubeconfig", assert_run(0, SLIPWAY("kubeconfig", "harbour")));
	const char *seen =
	    assert_run(0, "kubectl", "--kubeconfig", kubeconfig, "get", "nodes,secrets", "-A", "-o", "name", "-l", "!none");
	assert_contains(seen, object_name(worker));
	assert_lacks(seen, "bootstrap-token");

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
	              "{'KubeadmConfigTemplate': {'spec': {'template': {'spec': {'format': 'ignition', 'users':"
	              " [{'name': 'ann', 'sudo': 'ALL=(ALL) ALL', 'sshAuthorizedKeys': ['ssh-ed25519 AAAA']}]}}}}}");
	assert_int_equal(sandbox_count("servers"), 3);
	assert_int_equal(sandbox_count("members"), 1);
	const cJSON *worker = machines_of("harbour-md")->child, *first = machines_of("harbour-cp")->child;
	assert_run(0, "ignition-validate", scratch_file("worker.ign", user_data_of(worker)));
	assert_contains(user_data_of(worker), object_name(worker));
	assert_contains(user_data_of(first), "path: /etc/slipway/firewall.sh");
	assert_kubeadm_accepts(first);
	assert_contains(assert_run(0, SLIPWAY("get", "machines")), "flex-4-2");
	assert_deletes_cleanly();
}

TEST(no_joining_instance_is_made_until_the_cluster_answers)
{
	sandbox_set("{'forwarding': false}");
	Process *core = process_start(ARGV(SLIPWAY("apply", "-f", example_with(LINODE_EXAMPLE, "{}"), "--wait")));
	assert_eventually(json_is(machines_of("harbour-cp")->child, "status.phase", "Provisioned") &&
	                  json_count(machines_of("harbour-md"), "") == 2);
	assert_contains(assert_run(0, SLIPWAY("get", "machines")), "Joining");
	assert_int_equal(sandbox_count("instances"), 1);
	sandbox_set("{'forwarding': true}");
	assert_int_equal(process_stop(core, 0), 0);
	assert_int_equal(sandbox_count("instances"), 5);
}

TEST(a_refused_instance_fails_in_the_clouds_words_and_one_reconcile_tries_it_again)
{
	sandbox_fault(
	    "{'method': 'POST', 'path': '/v4/linode/instances', 'status': 400, 'times': -1, 'reason': 'Over the limit'}");
	const char *manifest =
	    example_with(LINODE_EXAMPLE, "{'KubeadmControlPlane': {'spec': {'replicas': 1}}, 'MachineDeployment': null}");
	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_contains(assert_run(1, SLIPWAY("apply", "-f", manifest, "--wait")), "Over the limit");
	assert_eventually(json_is(machines_of("harbour-cp")->child, "status.phase", "Failed"));
	assert_int_equal(process_stop(core, SIGTERM), 0);
	sandbox_clear_faults();
	machines_settle();
	assert_int_equal(sandbox_count("instances"), 1);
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

TEST(a_vanished_instance_is_noticed_and_deleting_its_machine_replaces_it)
{
	example_build(LINODE_EXAMPLE, "{" ONE_AND_ONE "}");
	const cJSON *lost = machines_of("harbour-md")->child;
	sandbox_delete("/v4/linode/instances/%s", instance_id_of(lost));
	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(json_is(stored(KIND_MACHINE, object_name(lost)), "status.phase", "Failed"));
	g_autofree char *target = g_strconcat("machine/", object_name(lost), NULL);
	assert_contains(assert_run(0, SLIPWAY("why", target)), "has vanished from the cloud");
	assert_int_equal(sandbox_count("instances"), 1);
	assert_run(0, SLIPWAY("delete", target, "--yes", "--allow", "other-writer"));
	assert_int_equal(process_stop(core, SIGTERM), 0);
	machines_settle();
	assert_int_equal(sandbox_count("instances"), 2);
	g_autoptr(Store) tenant = tenant_store();
	g_autoptr(cJSON) node = NULL;
	assert_error(store_get(tenant, REF(KIND_NODE, "", object_name(lost)), &node), ERR_NOT_FOUND, "");
}

TEST(scaling_says_the_cost_and_refuses_what_would_do_harm)
{
	example_build(LINODE_EXAMPLE, "{" ONE_AND_ONE "}");
	assert_contains(assert_run(2, SLIPWAY("scale", CONTROL_PLANE, "--replicas", "2")), "odd number");
	assert_contains(assert_run(2, SLIPWAY("scale", WORKERS, "--replicas", "3x")), "not a number");
	assert_contains(assert_run(2, SLIPWAY("scale", HARBOUR, "--replicas", "3")), "cannot be scaled");
	g_autoptr(Run) unasked = RUN(SLIPWAY("scale", WORKERS, "--replicas", "0"));
	assert_contains(unasked->err, "--yes");
	assert_run(0, SLIPWAY("scale", WORKERS, "--replicas", "0", "--dry-run"));
	assert_int_equal(json_get_int(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), "spec.replicas", -1), 1);
	assert_contains(assert_run(0, SLIPWAY("scale", WORKERS, "--replicas", "0", "--yes", "--wait")), "$24 a month less");
	assert_int_equal(sandbox_count("instances"), 1);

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
}

int main(void)
{
	test_init();
#define CASE(name) cmocka_unit_test_setup_teardown(name, machines_setup, machines_teardown)
	const struct CMUnitTest tests[] = {
		CASE(a_linode_cluster_comes_up_with_what_real_kubeadm_accepts_and_goes_without_trace),
		CASE(a_cloudscale_cluster_takes_ignition_that_the_real_validator_accepts),
		CASE(no_joining_instance_is_made_until_the_cluster_answers),
		CASE(a_refused_instance_fails_in_the_clouds_words_and_one_reconcile_tries_it_again),
		CASE(kill_9_after_every_cloud_write_still_makes_one_of_each),
		CASE(a_vanished_instance_is_noticed_and_deleting_its_machine_replaces_it),
		CASE(scaling_says_the_cost_and_refuses_what_would_do_harm),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
