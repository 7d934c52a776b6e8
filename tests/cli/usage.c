/* Arguments, manifests and settings, on the local store. */
#include "support/sandbox.h"

#include <slipway/base/file.h>

#define MAP "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: first}\n"

static int set_up(void **state)
{
	test_fresh_home(state);
	return sandbox_reset(state);
}

static const char *apply(int status, const char *manifest)
{
	return assert_run(status, "slipway", "--local", "apply", "-f", scratch_file("m.yaml", manifest));
}

static void write_settings(const char *text)
{
	g_autofree char *path = file_config_path("config.yaml");
	assert_ok(file_write_private(path, text, strlen(text)));
}

TEST(mistakes_in_a_command_exit_2_and_suggest_the_right_word)
{
	assert_contains(assert_run(2, "slipway", "aply", "-f", "x"), "Did you mean apply?");
	assert_contains(assert_run(2, "slipway", "user-data", "edt", "cluster/a"), "Did you mean user-data edit?");
	assert_contains(assert_run(2, "slipway", "get", "clusters", "--sandbx"), "Did you mean --sandbox?");
	assert_contains(assert_run(2, "slipway", "get", "clusters", "--wait"), "get does not take --wait");
	assert_contains(assert_run(2, "slipway", "get", "clusters", "-o", "xml"), "table, json and yaml");
	assert_contains(assert_run(2, "slipway", "delete", "cluster/a", "--timeout", "30"), "such as 90s");
	assert_contains(assert_run(2, "slipway", "delete", "cluster/a", "--allow", "all"), "force-finalizer");
	assert_contains(assert_run(2, "slipway", "--local", "reconcile", "harbour"), "is not KIND/NAME");
	assert_contains(assert_run(2, "slipway", "--local", "--context", "prod", "get", "clusters"), "choose one store");
	assert_contains(assert_run(1, "slipway", "get", "clusters"), "--sandbox");
	assert_contains(assert_run(0, "slipway", "--version"), SLIPWAY_VERSION);
}

TEST(a_long_file_is_applied_whole_and_reported_in_its_order)
{
	g_autoptr(GString) manifest = g_string_new(nullptr);
	for (int i = 0; i < 50; i++)
		g_string_append_printf(manifest, "---\n{apiVersion: v1, kind: %s, metadata: {name: n%d}}\n",
		                       i % 20 ? "ConfigMap" : "Secret", i);
	const char *report = apply(0, manifest->str), *again = apply(0, manifest->str);
	for (int i = 0; i < 50; i++) {
		g_autofree char *created = g_strdup_printf("/n%d created", i), *kept = g_strdup_printf("/n%d unchanged", i);
		assert_contains(report, created);
		report = strstr(report, created);
		assert_contains(again, kept);
	}
}

TEST(a_fault_anywhere_in_a_file_names_its_line_and_applies_nothing)
{
	assert_contains(apply(2, MAP "---\nkind: [\n"), "m.yaml:");
	assert_contains(apply(2, MAP "---\napiVersion: v1\nkind: Secret\n"), "m.yaml:5: metadata.name is missing");
	assert_contains(apply(2, MAP "---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: 12\n"),
	                "m.yaml:8: metadata.name must be a string");
	assert_contains(apply(2, MAP "---\n" MAP), "m.yaml:5: ConfigMap default/first is given twice");
	assert_contains(apply(2, MAP "---\napiVersion: v1\nkind: Secret\nmetadata: {name: Not_Valid}\n"), "m.yaml:5:");
	assert_contains(apply(1, MAP "---\napiVersion: example.org/v1\nkind: Boat\nmetadata: {name: a}\n"), "m.yaml:6:");
	assert_contains(apply(2,
	                      MAP "---\napiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: a}\nspec:\n"
	                          "  topology: {version: v1.34.3}\n"),
	                "m.yaml:9: slipway does not implement spec.topology");
	assert_contains(apply(2, "# nothing\n---\n"), "no objects");
	assert_run(1, "slipway", "--local", "get", "configmap", "first");
}

TEST(a_file_as_people_save_it_is_the_same_object)
{
	assert_contains(apply(0, MAP), "ConfigMap default/first created");
	assert_contains(
	    apply(
	        0,
	        "\xef\xbb\xbf# mine\r\n---\r\n---\r\napiVersion: v1\r\nkind: configmap\r\nmetadata:\r\n  name: first\r\n"),
	    "unchanged");
	assert_contains(
	    apply(
	        0,
	        "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", "
	        "\"metadata\": {\"name\": \"first\"}}]}"),
	    "unchanged");
}

TEST(a_dry_run_plans_the_balancer_and_makes_nothing)
{
	const char *plan =
	    assert_run(0, "slipway", "apply", "--dry-run=client", "-f", source_path("examples/endpoint.yaml"), "--local");
	assert_contains(plan, "create NodeBalancer");
	assert_int_equal(sandbox_writes(), 0);
	assert_run(1, "slipway", "--local", "get", "cluster", "harbour");
}

TEST(a_change_that_flux_would_undo_needs_consent)
{
	static const char head[] =
	    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {kustomize.toolkit.fluxcd.io/name: infra}}\n";
	g_autofree char *changed = g_strconcat(head, "data: {k: v}\n", nullptr);
	apply(0, head);
	const char *refusal = apply(1, changed);
	assert_contains(refusal, "Flux Kustomization infra");
	assert_contains(refusal, "k: v");
	assert_run(0, "slipway", "--local", "apply", "-f", scratch_path("m.yaml"), "--allow", "other-writer");
}

TEST(the_journal_keeps_the_object_as_it_was_but_not_its_secrets)
{
	apply(
	    0,
	    "apiVersion: v1\nkind: Secret\nmetadata: {name: s, labels: {was: before}}\nstringData: {k: the-first-value}\n");
	apply(0, "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: the-second-value}\n");
	assert_contains(assert_run(0, "slipway", "--local", "journal"), "apply Secret default/s");
	const char *whole = assert_run(0, "slipway", "--local", "journal", "-oyaml");
	assert_contains(whole, "was: before");
	assert_contains(whole, "outcome: done");
	assert_lacks(whole, "dGhlLWZpcnN0");
	assert_lacks(whole, "-value");
	g_autofree char *path = file_state_path("journal.jsonl");
	assert_string_equal(assert_run(0, "stat", "-c", "%a", path), "600\n");
}

TEST(settings_choose_the_store_mark_it_read_only_and_name_their_faults)
{
	write_settings("store: local\ncontexts:\n  local: {readOnly: true}\n");
	assert_contains(assert_run(1, "slipway", "apply", "-f", scratch_file("m.yaml", MAP)), "read-only");
	write_settings("store: local\ncontexts:\n  local: {readonly: true}\n");
	assert_contains(assert_run(2, "slipway", "get", "clusters"),
	                "config.yaml:3: unknown setting \"readonly\". Did you mean readOnly?");
}

TEST(the_sandbox_builds_the_same_manifest_and_never_uses_the_real_account)
{
	assert_contains(
	    assert_run(0, "slipway", "--sandbox", "apply", "--wait", "-f", source_path("examples/endpoint.yaml")),
	    "Store: sandbox");
	assert_contains(assert_run(0, "slipway", "--sandbox", "get", "balancers"), "harbour");
	assert_contains(assert_run(1, "slipway", "--sandbox", "delete", "cluster/harbour"), "--yes");
	assert_run(0, "slipway", "--sandbox", "delete", "cluster", "harbour", "--yes");
	assert_int_equal(sandbox_calls(), 0);
}

TEST(with_no_token_waiting_says_so_at_once)
{
	g_unsetenv("LINODE_TOKEN");
	assert_contains(assert_run(1, "slipway", "--local", "apply", "--wait", "-f", source_path("examples/endpoint.yaml")),
	                "LINODE_TOKEN");
}

TEST(completion_offers_commands_flags_kinds_and_names)
{
	apply(0, MAP);
	assert_string_equal(assert_run(0, "slipway", "complete", "--", "ado"), "adopt\n");
	assert_string_equal(assert_run(0, "slipway", "complete", "--", "apply", "--dr"), "--dry-run\n");
	assert_string_equal(assert_run(0, "slipway", "complete", "--", "drain", "--allow", "pau"), "paused\n");
	assert_string_equal(assert_run(0, "slipway", "complete", "--", "--local", "delete", "configm"), "configmap/\n");
	assert_string_equal(assert_run(0, "slipway", "complete", "--", "--theme=mono"), "--theme=monochrome\n");
	const char *script =
	    "source \"$1\"; COMP_LINE=\"slipway --local delete configmap/f\"; COMP_POINT=99; _slipway \"$2\" configmap/f; echo \"${COMPREPLY[@]}\"";
	assert_string_equal(
	    assert_run(0, "bash", "-c", script, "bash", source_path("completions/slipway.bash"), build_path("slipway")),
	    "configmap/first\n");
}

int main()
{
	test_init();
#define FRESH(test) cmocka_unit_test_setup(test, set_up)
	const struct CMUnitTest tests[] = {
		FRESH(mistakes_in_a_command_exit_2_and_suggest_the_right_word),
		FRESH(a_long_file_is_applied_whole_and_reported_in_its_order),
		FRESH(a_fault_anywhere_in_a_file_names_its_line_and_applies_nothing),
		FRESH(a_file_as_people_save_it_is_the_same_object),
		FRESH(a_dry_run_plans_the_balancer_and_makes_nothing),
		FRESH(a_change_that_flux_would_undo_needs_consent),
		FRESH(the_journal_keeps_the_object_as_it_was_but_not_its_secrets),
		FRESH(settings_choose_the_store_mark_it_read_only_and_name_their_faults),
		FRESH(the_sandbox_builds_the_same_manifest_and_never_uses_the_real_account),
		FRESH(with_no_token_waiting_says_so_at_once),
		FRESH(completion_offers_commands_flags_kinds_and_names),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
