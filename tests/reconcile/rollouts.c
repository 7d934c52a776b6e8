/* Replacing machines: which ones, in what order, and when not to. */
#include "support/machines.h"

#include <slipway/base/clock.h>
#include <slipway/base/pki.h>
#include <slipway/reconcile/machines.h>

#include <signal.h>

#define ONE_CONTROL_PLANE "'KubeadmControlPlane': {'spec': {'replicas': 1}}"
#define ONE_WORKER "'MachineDeployment': {'spec': {'replicas': 1}}"

/* What the cloud saw of instances since the log was cleared: "+" for each made, and "-" for each deleted. */
static const char *comings_and_goings()
{
	g_autoptr(GString) story = g_string_new(nullptr);
	JSON_EACH(call, sandbox_log(), "") {
		const char *path = json_get_str(call, "path", "");
		if (json_is(call, "method", "POST") && str_eq(path, "/v4/linode/instances"))
			g_string_append_c(story, '+');
		if (json_is(call, "method", "DELETE") && g_str_has_prefix(path, "/v4/linode/instances/"))
			g_string_append_c(story, '-');
	}
	return str_intern(story->str);
}

static const char *edit_user_data(const char *target, const char *script)
{
	g_autofree char *editor = g_strdup_printf("sed -i -e '%s'", script);
	g_setenv("EDITOR", editor, true);
	sandbox_clear_log();
	return assert_run(0, SLIPWAY("user-data", "edit", target, "--yes"));
}

static void assert_all_have(const char *group, int count, const char *text)
{
	assert_int_equal(json_count(machines_of(group), ""), count);
	JSON_EACH(machine, machines_of(group), "")
		assert_contains(user_data_of(machine), text);
}

/* Beside the example's workers, a group of one. */
static void add_group(const char *name, const char *bootstrap_template)
{
	cJSON *group = JSON("{'apiVersion': 'cluster.x-k8s.io/v1beta2', 'kind': 'MachineDeployment',"
	                    " 'metadata': {'namespace': 'default', 'name': '%s'}}",
	                    name);
	json_set(group, "spec", json_copy(json_get(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), "spec")));
	json_set(group, "spec.replicas", json_int(1));
	json_set(group, "spec.selector.matchLabels[cluster.x-k8s.io/deployment-name]", json_str(name));
	json_set(group, "spec.template.spec.bootstrap.configRef.name", json_str(bootstrap_template));
	object_created(machines_store(), group);
}

TEST(one_line_of_cloud_config_or_ignition_replaces_exactly_that_group_new_before_old)
{
	assert_run(0, SLIPWAY("apply", "-f", example_with(LINODE_EXAMPLE, "{" ONE_CONTROL_PLANE "}")));
	CREATE(machines_store(),
	       "{'apiVersion': 'bootstrap.cluster.x-k8s.io/v1beta2', 'kind': 'KubeadmConfigTemplate', 'metadata':"
	       " {'namespace': 'default', 'name': 'flat'}, 'spec': {'template': {'spec': {'format': 'ignition',"
	       " 'files': [{'path': '/etc/motd', 'content': 'A worker'}]}}}}");
	add_group("sharing", "harbour-md");
	add_group("flat", "flat");
	machines_settle();
	assert_int_equal(sandbox_count("instances"), 5);
	const char *control_plane = names_of("harbour-cp"), *sharing = names_of("sharing"), *flat = names_of("flat");

	assert_contains(edit_user_data(WORKERS, "s/A worker/Changed/"), "replaces 2 machines, one at a time");
	machines_settle();
	assert_string_equal(comings_and_goings(), "+-+-");
	assert_all_have("harbour-md", 2, "Changed");
	assert_all_have("harbour-md", 2, "#cloud-config");
	assert_string_equal(names_of("flat"), flat);

	const char *workers = names_of("harbour-md");
	assert_contains(edit_user_data("md/flat", "s/A worker/Changed/"), "replaces 1 machine");
	machines_settle();
	assert_string_equal(comings_and_goings(), "+-");
	assert_all_have("flat", 1, "Changed");
	assert_all_have("flat", 1, "{\"ignition\":");
	assert_string_equal(names_of("harbour-md"), workers);
	assert_string_equal(names_of("harbour-cp"), control_plane);
	assert_string_equal(names_of("sharing"), sharing);
}

TEST(a_group_whose_user_data_is_a_secret_rolls_when_that_is_edited)
{
	CREATE(
	    machines_store(),
	    "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'default', 'name': 'own'},"
	    " 'stringData': {'value': 'ignition: {version: 3.2.0}\\nstorage: {files: [{path: /a, contents: {inline: one}}]}'}}");
	example_build(LINODE_EXAMPLE, "{'Cluster': {'spec': {'controlPlaneRef': null}}, 'KubeadmControlPlane': null,"
	                              " 'MachineDeployment': {'spec': {'template': {'spec':"
	                              " {'bootstrap': {'configRef': null, 'dataSecretName': 'own'}}}}}}");
	JSON_EACH(machine, machines_of("harbour-md"), "") {
		assert_contains(user_data_of(machine), object_name(machine));
		assert_contains(user_data_of(machine), "slipway-guard.service");
	}
	/* If this changes while the example does not, upgrading slipway replaces every machine. */
	assert_string_equal(object_annotation(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), ANNOTATION_CHECKSUM),
	                    "eae69e9abcdf9a0d3fa0e3b8e3bc13a7030941ac1ac187990aec0f07bd60774b");
	assert_contains(edit_user_data(WORKERS, "s/one$/two/"), "replaces 2 machines");
	machines_settle();
	assert_string_equal(comings_and_goings(), "+-+-");
	assert_all_have("harbour-md", 2, "data:,two");
}

/* The simulated etcd counts a member until it is removed, so leaving the old three in would cost its quorum. */
TEST(a_control_plane_changes_one_machine_at_a_time_and_workers_upgrade_after_it)
{
	example_build(LINODE_EXAMPLE,
	              "{'KubeadmControlPlane': {'spec': {'version': 'v1.33.4', 'kubeadmConfigSpec':"
	              " {'joinConfiguration': {'nodeRegistration': {'name': '{{ ds.meta_data.label }}'}}}}},"
	              " 'MachineDeployment':"
	              " {'spec': {'replicas': 1, 'template': {'spec': {'version': 'v1.33.4'}}}}}");
	PATCH(machines_store(), stored(KIND_KUBEADM_CONTROL_PLANE, "harbour-cp"), "{'spec': {'version': 'v1.35.0'}}");
	assert_contains(assert_run(2, SLIPWAY("reconcile", CONTROL_PLANE)), "one minor version at a time");
	PATCH(machines_store(), stored(KIND_KUBEADM_CONTROL_PLANE, "harbour-cp"), "{'spec': {'version': 'v1.34.3'}}");
	PATCH(machines_store(), stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"),
	      "{'spec': {'template': {'spec': {'version': 'v1.34.3'}}}}");
	sandbox_clear_log();
	machines_settle();
	assert_string_equal(comings_and_goings(), "+-+-+-+-");
	assert_all_have("harbour-cp", 3, " v1.34.3 && kubeadm join");
	assert_all_have("harbour-md", 1, " v1.34.3 && kubeadm join");
	JSON_EACH(machine, machines_of("harbour-cp"), "")
		assert_true(strcmp(instance_id_of(machine), instance_id_of(machines_of("harbour-md")->child)) < 0);
	assert_int_equal(sandbox_count("nodes"), 3);
	/* As if it had joined, under a name that is not its own, while nothing was watching. */
	const cJSON *unseen = PATCH(machines_store(), machines_of("harbour-cp")->child, "{'status': {'nodeRef': null}}");
	assert_ok(store_delete(machines_store(), object_ref(unseen), nullptr, DELETE_BACKGROUND));
	assert_run(0, SLIPWAY("scale", CONTROL_PLANE, "--replicas", "1", "--yes", "--wait"));
	g_autoptr(Store) tenant = tenant_store();
	g_autoptr(cJSON) nodes = nullptr;
	assert_ok(store_list(tenant, QUERY(.kind = KIND_NODE), &nodes));
	assert_int_equal(json_count(nodes, ""), 2);
}

TEST(a_machine_that_never_joins_stops_the_rollout_and_undo_keeps_the_old_ones)
{
	example_build(LINODE_EXAMPLE, "{" ONE_CONTROL_PLANE "}");
	const char *workers = names_of("harbour-md"), *control_plane = names_of("harbour-cp");
	PATCH(machines_store(), stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), "{'spec': {'progressDeadlineSeconds': 1}}");
	edit_user_data(WORKERS, "$a preKubeadmCommands: [exit 1]");
	edit_user_data(CONTROL_PLANE, "$a preKubeadmCommands: [exit 1]");
	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(
	    sandbox_count("instances") == 5 &&
	    strstr(json_get_str(object_condition(stored(KIND_MACHINE_DEPLOYMENT, "harbour-md"), "Ready"), "message", ""),
	           "rollout has stopped"));
	assert_eventually(strstr(assert_run(0, SLIPWAY("get", "machines")), "Rollout stopped"));
	assert_int_equal(process_stop(core, SIGTERM), 0);
	assert_lacks(assert_run(0, SLIPWAY("user-data", "undo", WORKERS, "--yes")), "replaces 3 machines");
	assert_run(0, SLIPWAY("user-data", "undo", CONTROL_PLANE, "--yes"));
	machines_settle();
	assert_string_equal(comings_and_goings(), "++--");
	assert_string_equal(names_of("harbour-md"), workers);
	assert_string_equal(names_of("harbour-cp"), control_plane);
}

TEST(a_change_of_type_waits_for_a_disruption_budget)
{
	example_build(LINODE_EXAMPLE, "{" ONE_CONTROL_PLANE ", " ONE_WORKER "}");
	const char *old = names_of("harbour-md");
	g_autoptr(Store) tenant = tenant_store();
	CREATE(tenant,
	       "{'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'namespace': 'default', 'name': 'db', 'labels':"
	       " {'app': 'db'}}, 'spec': {'nodeName': '%s', 'containers': [{'name': 'db'}]}}",
	       old);
	const cJSON *budget = CREATE(
	    tenant, "{'apiVersion': 'policy/v1', 'kind': 'PodDisruptionBudget', 'metadata': {'namespace':"
	            " 'default', 'name': 'db'}, 'spec': {'minAvailable': 1, 'selector': {'matchLabels': {'app': 'db'}}}}");
	sandbox_clear_log();
	PATCH(machines_store(), stored(KIND_LINODE_MACHINE_TEMPLATE, "harbour-md"),
	      "{'spec': {'template': {'spec': {'type': 'g6-standard-4'}}}}");
	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(strstr(json_get_str(object_condition(stored(KIND_MACHINE, old), "Ready"), "message", ""),
	                         "Pod default/db cannot be evicted"));
	/* Waiting for the rollout is no request to skip the eviction, whoever leads. */
	assert_contains(assert_run(1, "slipway", "--local", "--timeout", "2s", "reconcile", WORKERS), "timed out");
	assert_int_equal(process_stop(core, SIGTERM), 0);
	assert_contains(assert_run(1, "slipway", "--local", "--timeout", "2s", "reconcile", WORKERS), "timed out");
	core = process_start(ARGV("slipway", "--local", "serve"));
	assert_string_equal(comings_and_goings(), "+");
	PATCH(tenant, budget, "{'spec': {'minAvailable': 0}}");
	assert_eventually(!stored(KIND_MACHINE, old));
	assert_int_equal(process_stop(core, SIGTERM), 0);
	assert_string_equal(comings_and_goings(), "+-");
	assert_contains(assert_run(0, SLIPWAY("get", "machines")), "g6-standard-4   $48");
}

static const char *secret_value(const char *name, const char *key)
{
	g_autoptr(GString) value = nullptr;
	assert_ok(object_secret_value(stored(KIND_SECRET, name), key, &value));
	return str_intern(value->str);
}

TEST(certificates_are_renewed_before_they_end)
{
	example_build(LINODE_EXAMPLE, "{" ONE_CONTROL_PLANE ", " ONE_WORKER "}");
	const char *workers = names_of("harbour-md"), *control_plane = names_of("harbour-cp");
	PATCH(machines_store(), machines_of("harbour-cp")->child,
	      "{'metadata': {'annotations': {'" ANNOTATION_CERTIFICATES_EXPIRY "': '2020-01-01T00:00:00Z'}}}");
	machines_settle();
	assert_string_not_equal(names_of("harbour-cp"), control_plane);
	assert_string_equal(names_of("harbour-md"), workers);

	/* Certificates of no days began five minutes ago, and have ended. */
	KeyPair ca = { (char *)secret_value("harbour-ca", "tls.crt"), (char *)secret_value("harbour-ca", "tls.key") };
	g_auto(KeyPair) admin = {}, proxy = {};
	assert_ok(pki_issue(&ca, &(CertSpec){ .common_name = "kubernetes-admin" }, &admin));
	assert_ok(pki_issue(nullptr, &(CertSpec){ .common_name = "front-proxy-ca" }, &proxy));
	g_autoptr(cJSON) kubeconfig = pki_kubeconfig("harbour", "https://127.0.0.1:1", ca.cert, "admin", &admin);
	g_autofree char *text = json_print(kubeconfig);
	object_patched(machines_store(), stored(KIND_SECRET, "harbour-kubeconfig"),
	               json_kept(JSON_OBJECT({ "data.value", json_base64(text) })));
	object_patched(machines_store(), stored(KIND_SECRET, "harbour-proxy"),
	               json_kept(JSON_OBJECT({ "data[tls.crt]", json_base64(proxy.cert) },
	                                     { "data[tls.key]", json_base64(proxy.key) })));
	control_plane = names_of("harbour-cp");
	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(!stored(KIND_MACHINE, control_plane) && !stored(KIND_MACHINE, workers));
	assert_int_equal(process_stop(core, SIGTERM), 0);
	g_autofree char *pin_before = nullptr, *pin_after = nullptr;
	int64_t from = 0, until = 0, ended = 0;
	assert_ok(pki_pin(proxy.cert, &pin_before));
	assert_ok(pki_pin(secret_value("harbour-proxy", "tls.crt"), &pin_after));
	assert_string_equal(pin_after, pin_before);
	assert_ok(pki_validity(proxy.cert, &from, &ended));
	assert_ok(pki_validity(secret_value("harbour-proxy", "tls.crt"), &from, &until));
	assert_true(until >= ended + 300);
}

int main()
{
	test_init();
#define CASE(name) cmocka_unit_test_setup_teardown(name, machines_setup, machines_teardown)
	const struct CMUnitTest tests[] = {
		CASE(one_line_of_cloud_config_or_ignition_replaces_exactly_that_group_new_before_old),
		CASE(a_group_whose_user_data_is_a_secret_rolls_when_that_is_edited),
		CASE(a_control_plane_changes_one_machine_at_a_time_and_workers_upgrade_after_it),
		CASE(a_machine_that_never_joins_stops_the_rollout_and_undo_keeps_the_old_ones),
		CASE(a_change_of_type_waits_for_a_disruption_budget),
		CASE(certificates_are_renewed_before_they_end),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
