/* Machines that the cloud refuses or loses. Also runs under ThreadSanitizer. */
#include "support/machines.h"

#include <signal.h>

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

static const char *target_of(const cJSON *machine)
{
	g_autofree char *target = g_strconcat("machine/", object_name(machine), nullptr);
	return str_intern(target);
}

static bool says(const cJSON *machine, const char *text)
{
	const cJSON *ready = object_condition(stored(KIND_MACHINE, object_name(machine)), "Ready");
	return strstr(json_get_str(ready, "message", ""), text);
}

/* The well one was deleted first, but only the lost one can leave without costing the quorum. */
TEST(a_vanished_instance_is_noticed_and_deleting_its_machine_frees_the_control_plane)
{
	example_build(LINODE_EXAMPLE, "{'MachineDeployment': null}");
	const cJSON *well = machines_of("harbour-cp")->child, *lost = well->next;
	assert_true(strcmp(object_name(well), object_name(lost)) < 0);
	assert_contains(assert_run(1, SLIPWAY("delete", target_of(well), "--yes")), "--allow other-writer");
	sandbox_delete("/v4/linode/instances/%s", instance_id_of(lost));
	Process *core = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(says(lost, "has vanished from the cloud"));
	assert_contains(assert_run(0, SLIPWAY("why", target_of(lost))), "has vanished from the cloud");

	assert_ok(store_delete(machines_store(), object_ref(well), nullptr, DELETE_BACKGROUND));
	assert_eventually(says(well, "only 1 of the 2 etcd members"));
	assert_int_equal(sandbox_count("instances"), 2);
	assert_contains(assert_run(0, SLIPWAY("delete", target_of(lost), "--yes")), "will make another");
	assert_eventually(!stored(KIND_MACHINE, object_name(well)) &&
	                  json_get_int(stored(KIND_KUBEADM_CONTROL_PLANE, "harbour-cp"), "status.readyReplicas", 0) == 3);
	assert_int_equal(process_stop(core, SIGTERM), 0);
	assert_int_equal(sandbox_count("instances"), 3);
	g_autoptr(Store) tenant = tenant_store();
	g_autoptr(cJSON) node = nullptr;
	assert_error(store_get(tenant, REF(KIND_NODE, "", object_name(lost)), &node), ERR_NOT_FOUND, "");
}

TEST(a_moments_outage_of_the_cluster_is_waited_out_before_consent_is_asked_for)
{
	example_build(LINODE_EXAMPLE, "{'KubeadmControlPlane': {'spec': {'replicas': 1}}}");
	const cJSON *worker = machines_of("harbour-md")->child;
	sandbox_set("{'forwarding': false}");
	Process *deletion = process_start(ARGV(SLIPWAY("delete", target_of(worker), "--yes", "--allow", "other-writer")));
	assert_eventually(says(worker, "does not answer"));
	sandbox_set("{'forwarding': true}");
	assert_int_equal(process_stop(deletion, 0), 0);
	assert_null(stored(KIND_MACHINE, object_name(worker)));
}

int main()
{
	test_init();
#define CASE(name) cmocka_unit_test_setup_teardown(name, machines_setup, machines_teardown)
	const struct CMUnitTest tests[] = {
		CASE(a_refused_instance_fails_in_the_clouds_words_and_one_reconcile_tries_it_again),
		CASE(a_vanished_instance_is_noticed_and_deleting_its_machine_frees_the_control_plane),
		CASE(a_moments_outage_of_the_cluster_is_waited_out_before_consent_is_asked_for),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
