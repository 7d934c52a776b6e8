/* Getting, editing and undoing user-data, through the commands and the console. */
#include "support/lab.h"
#include "support/terminal.h"

#include <slipway/base/file.h>
#include <slipway/base/yaml.h>

#include <string.h>
#include <sys/stat.h>

#define KEY_BODY "bm90LWEtcmVhbC1rZXk"
#define SLIPWAY(status, ...) assert_run(status, "slipway", "user-data", __VA_ARGS__)
#define GET(...) SLIPWAY(0, "get", __VA_ARGS__)

static Lab *lab;
static int tests_begun;
static char namespace[16];

static cJSON *fetch(const char *kind, const char *name)
{
	cJSON *object = nullptr;
	assert_ok(store_get(lab_store(lab), REF(kind, namespace, name), &object));
	return object;
}

static void patch(const char *kind, const char *name, const char *json)
{
	g_autoptr(cJSON) change = json_from("%s", json);
	assert_ok(store_patch(lab_store(lab), REF(kind, namespace, name), change, nullptr));
}

static void assert_field(const char *kind, const char *name, const char *path, const char *part)
{
	g_autoptr(cJSON) object = fetch(kind, name);
	g_autofree char *value = json_print(json_get(object, path));
	assert_contains(value, part);
}

/* Each test has the same fleet, in a namespace of its own. */
static int set_up(void **state)
{
	test_fresh_home(state);
	g_snprintf(namespace, sizeof namespace, "n%d", ++tests_begun);
	g_autoptr(cJSON) space =
	    json_from("{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': '%s'}}", namespace);
	assert_ok(store_create(lab_store(lab), space, nullptr));
	g_autoptr(YamlFile) fleet = nullptr, config = nullptr;
	assert_ok(yaml_read_file(source_path("tests/data/user-data/fleet.yaml"), &fleet));
	JSON_EACH(object, yaml_documents(fleet), "") {
		json_set(object, "metadata.namespace", json_str(namespace));
		assert_ok(store_create(lab_store(lab), object, nullptr));
	}
	assert_ok(yaml_read_file(lab_kubeconfig(lab), &config));
	json_set(yaml_documents(config)->child, "contexts[0].context.namespace", json_str(namespace));
	g_autofree char *text = yaml_print(yaml_documents(config)->child);
	g_setenv("KUBECONFIG", scratch_file("kubeconfig", text), true);
	return 0;
}

/* The script gets the editor's arguments, and the file as $file. Its name is that of an editor that takes +LINE. */
static void use_editor(const char *script)
{
	g_autofree char *text = g_strconcat("#!/bin/sh\nfor file; do :; done\n", script, "\n", nullptr);
	const char *path = scratch_file("vi", text);
	chmod(path, 0700);
	g_setenv("VISUAL", path, true);
}

static char *read_whole(const char *path)
{
	GString *text = nullptr;
	assert_ok(file_read(path, 1 << 20, &text));
	return g_string_free(text, false);
}

static char *kept_text(const char *output)
{
	assert_contains(output, "kept in /");
	const char *start = strstr(output, "kept in /") + strlen("kept in ");
	g_autofree char *path = g_strndup(start, strcspn(start, "\n"));
	struct stat info;
	assert_int_equal(stat(path, &info), 0);
	assert_int_equal(info.st_mode & 0777, 0600);
	return read_whole(path);
}

TEST(get_finds_where_the_data_comes_from_and_masks_keys)
{
	assert_contains(GET("machine/workers-a-1"), "KubeadmConfigTemplate");
	assert_contains(GET("machine/workers-a-1"), "- echo one\n");
	assert_contains(GET("md/flat"), "mode: 0644\n    contents:\n      inline: hello there\n");
	assert_contains(GET("secret/workers-a-1"), "hostname: made");
	assert_lacks(GET("kcp/edge"), KEY_BODY);
	assert_lacks(GET("kcp/edge"), "LS0tLS1CRUdJTi");
	assert_contains(GET("kcp/edge", "--show-secrets"), KEY_BODY);
	assert_contains(SLIPWAY(2, "get", "cluster/edge"), "name one: kubeadmcontrolplane/edge, machinedeployment/");
	assert_contains(SLIPWAY(2, "get", "namespace/default"), "holds no user-data");
}

TEST(writing_back_what_was_read_changes_nothing)
{
	int writes = lab_requests(lab, "write", nullptr);
	static const char *const targets[] = { "md/workers", "md/flat", "kcp/edge" };
	use_editor("touch \"$file\"");
	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
		g_autoptr(Run) got = RUN("slipway", "user-data", "get", targets[i]);
		assert_contains(SLIPWAY(0, "set", targets[i], "-f", scratch_file("same", got->out)), "Nothing was changed");
		assert_contains(SLIPWAY(0, "edit", targets[i]), "Nothing was changed");
	}
	assert_int_equal(lab_requests(lab, "write", nullptr), writes);
}

TEST(a_template_is_replaced_for_one_group_and_undo_goes_back)
{
	use_editor("sed -i 's/echo \\w*/&x/' \"$file\"");
	assert_contains(SLIPWAY(1, "edit", "md/workers"), "add --yes");
	assert_contains(SLIPWAY(0, "edit", "md/workers", "--dry-run"), "It would:");
	assert_field(KIND_MACHINE_DEPLOYMENT, "workers", "spec.template.spec.bootstrap.configRef.name", "\"nodes\"");

	const char *output = SLIPWAY(0, "edit", "secret/workers-a-1", "--yes");
	assert_contains(output, "-- echo one\n+- echo onex\n");
	assert_contains(output, "workers: replaces 3 machines, one at a time");
	assert_field(KIND_MACHINE_DEPLOYMENT, "workers", "spec.template.spec.bootstrap.configRef.name", "\"nodes-");
	assert_field(KIND_KUBEADM_CONFIG_TEMPLATE, "nodes", "spec", "echo one\"");
	assert_contains(GET("md/batch"), "echo one\n");

	SLIPWAY(0, "edit", "md/workers", "--yes");
	assert_contains(GET("md/workers"), "echo onexx\n");
	SLIPWAY(0, "undo", "md/workers", "--yes");
	assert_contains(GET("md/workers"), "echo onex\n");
	SLIPWAY(0, "undo", "md/workers", "--yes");
	assert_field(KIND_MACHINE_DEPLOYMENT, "workers", "spec.template.spec.bootstrap.configRef.name", "\"nodes\"");
	assert_contains(SLIPWAY(1, "undo", "md/workers", "--yes"), "left to undo");

	assert_contains(SLIPWAY(0, "edit", "kubeadmconfigtemplate/nodes", "--yes"),
	                "batch: replaces 10 machines, up to 3 at a time");
	assert_contains(GET("md/workers"), "echo onex\n");
}

TEST(a_secret_keeps_comments_and_machines_get_json)
{
	g_autoptr(cJSON) before = fetch(KIND_SECRET, "flat");
	use_editor("sed -i '1i # why' \"$file\"");
	assert_contains(SLIPWAY(0, "edit", "md/flat", "--yes"), "none is replaced");
	assert_field(KIND_SECRET, "flat", "data.value", json_get_str(before, "data.value", nullptr));
	use_editor("sed -i s/there/again/ \"$file\"");
	assert_contains(SLIPWAY(0, "edit", "md/flat", "--yes"), "flat: reaches only new machines");
	assert_contains(GET("md/flat"), "# why\n");
	g_autoptr(cJSON) after = fetch(KIND_SECRET, "flat");
	g_autoptr(GString) value = nullptr;
	assert_ok(object_secret_value(after, "value", &value));
	assert_contains(value->str, "\"mode\":420,\"contents\":{\"source\":\"data:,hello%20again\"}");

	SLIPWAY(0, "undo", "md/flat", "--yes");
	assert_field(KIND_SECRET, "flat", "data.value", json_get_str(before, "data.value", nullptr));
	patch(KIND_SECRET, "flat", "{'immutable': true}");
	assert_contains(SLIPWAY(0, "edit", "md/flat", "--yes"), "flat: replaces 1 machine");
	assert_contains(GET("md/flat"), "hello again");
}

TEST(undo_brings_back_a_key_that_the_journal_never_held)
{
	const char *output =
	    SLIPWAY(0, "set", "kcp/edge", "-f", scratch_file("spec", "preKubeadmCommands: [ls]\n"), "--yes");
	assert_contains(output, "replaces 3 machines, one at a time");
	g_autofree char *path = file_state_path("journal.jsonl"), *journal = read_whole(path);
	assert_contains(journal, "change user-data");
	g_autofree char *seen = g_strconcat(output, journal, nullptr);
	assert_lacks(seen, KEY_BODY);
	assert_lacks(seen, "LS0tLS1CRUdJTi");

	patch(KIND_KUBEADM_CONTROL_PLANE, "edge", "{'spec': {'kubeadmConfigSpec': {'verbosity': 2}}}");
	assert_contains(SLIPWAY(1, "undo", "kcp/edge", "--yes"), "has changed since");
	SLIPWAY(0, "undo", "kcp/edge", "--yes", "--allow", "other-writer");
	assert_field(KIND_KUBEADM_CONTROL_PLANE, "edge", "spec.kubeadmConfigSpec.files", KEY_BODY);
}

TEST(errors_warnings_masks_and_other_writers_stop_a_change)
{
	assert_contains(SLIPWAY(2, "set", "md/workers", "-f", scratch_file("a", "file: []\n"), "--yes"),
	                "a:1: file: unknown key");
	assert_contains(SLIPWAY(2, "set", "md/workers", "-f", scratch_file("a", "#cloud-config\nruncmd: [ls]\n"), "--yes"),
	                "expected a KubeadmConfig spec");
	g_autoptr(Run) masked = RUN("slipway", "user-data", "get", "kcp/edge");
	g_autofree char *longer = g_strconcat(masked->out, "verbosity: 1\n", nullptr);
	assert_contains(SLIPWAY(2, "set", "kcp/edge", "-f", scratch_file("a", longer), "--yes"), "--show-secrets");

	const char *misspelt = scratch_file("a", "#cloud-config\nruncmds: [ls]\n");
	assert_contains(SLIPWAY(1, "set", "md/flat", "-f", misspelt, "--yes"), "--allow warnings");
	patch(KIND_SECRET, "flat", "{'metadata': {'labels': {'kustomize.toolkit.fluxcd.io/name': 'fleet'}}}");
	assert_contains(SLIPWAY(1, "set", "md/flat", "-f", misspelt, "--yes", "--allow", "warnings"),
	                "Flux Kustomization fleet");
	assert_contains(SLIPWAY(1, "set", "md/flat", "-f", misspelt, "--yes", "--read-only"), "read-only");
	assert_contains(GET("md/flat"), "hello there");
}

TEST(a_change_made_meanwhile_is_not_overwritten)
{
	g_autofree char *script =
	    g_strdup_printf("sed -i s/one/mine/ \"$file\"; %s user-data set md/workers --yes -f %s", build_path("slipway"),
	                    scratch_file("theirs", "preKubeadmCommands: [echo theirs]\n"));
	use_editor(script);
	const char *output = SLIPWAY(1, "edit", "md/workers", "--yes");
	assert_contains(output, "changed by someone else");
	g_autofree char *kept = kept_text(output);
	assert_contains(kept, "echo mine");
	assert_contains(GET("md/workers"), "echo theirs");
}

TEST(text_outlasts_a_hang_up_and_the_next_edit_says_where)
{
	use_editor("sed -i s/one/mine/ \"$file\"; echo editing; read -r line");
	Term *term = TERM(ARGV("slipway", "user-data", "edit", "md/workers"));
	assert_shows(term, "editing");
	term_hang_up(term);
	assert_int_not_equal(term_wait(term), 0);
	term_stop(term);
	use_editor("true");
	g_autofree char *kept = kept_text(SLIPWAY(0, "edit", "md/workers"));
	assert_contains(kept, "echo mine");
	assert_contains(GET("md/workers"), "echo one");
}

TEST(the_console_reopens_at_the_error_then_shows_the_effect)
{
	use_editor("if [ \"$1\" = +3 ]; then sed -i 's/- a: b/- fixed/' \"$file\"; else echo '- a: b' >>\"$file\"; fi");
	Term *term = CONSOLE("machines.cluster.x-k8s.io", "-n", namespace);
	assert_shows(term, "workers-a-1");
	term_press(term, "u");
	assert_shows(term, "preKubeadmCommands[1]: expected text");
	term_press(term, "y Enter");
	assert_shows(term, "+- fixed");
	assert_shows(term, "replaces 3 machines");
	term_press(term, "y Enter");
	assert_shows(term, "Saved in KubeadmConfigTemplate");
	term_stop(term);
	assert_contains(GET("md/workers"), "- fixed");
}

int main()
{
	test_init();
	lab = LAB(.crds = ARGV(KIND_CLUSTER, KIND_MACHINE, KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT, KIND_KUBEADM_CONFIG,
	                       KIND_KUBEADM_CONFIG_TEMPLATE, KIND_KUBEADM_CONTROL_PLANE),
	          .audit = true);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(get_finds_where_the_data_comes_from_and_masks_keys, set_up),
		cmocka_unit_test_setup(writing_back_what_was_read_changes_nothing, set_up),
		cmocka_unit_test_setup(a_template_is_replaced_for_one_group_and_undo_goes_back, set_up),
		cmocka_unit_test_setup(a_secret_keeps_comments_and_machines_get_json, set_up),
		cmocka_unit_test_setup(undo_brings_back_a_key_that_the_journal_never_held, set_up),
		cmocka_unit_test_setup(errors_warnings_masks_and_other_writers_stop_a_change, set_up),
		cmocka_unit_test_setup(a_change_made_meanwhile_is_not_overwritten, set_up),
		cmocka_unit_test_setup(text_outlasts_a_hang_up_and_the_next_edit_says_where, set_up),
		cmocka_unit_test_setup(the_console_reopens_at_the_error_then_shows_the_effect, set_up),
	};
	int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
	lab_stop(lab);
	return failed;
}
