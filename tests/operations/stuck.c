/* why, the Stuck table and drain, on a real API server. */
#include "support/lab.h"
#include "support/sandbox.h"
#include "support/shapes.h"

#include <slipway/base/file.h>

#include <signal.h>

#define IN_SHAPE(...) "slipway", "-n", shape_namespace(), "--timeout", "120s", __VA_ARGS__
#define DRAIN(...) IN_SHAPE("drain", "--yes", __VA_ARGS__)

static Lab *lab;

static int start(void **state)
{
	lab = LAB(.crds = ARGV("*"), .controllers = true);
	return sandbox_start(state);
}

static int stop(void **state)
{
	lab_stop(lab);
	return sandbox_stop(state);
}

static int set_up(void **state)
{
	test_fresh_home(state);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	return sandbox_reset(state);
}

static int tear_down(void **)
{
	shape_clear();
	return 0;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Takes lines. */
static const char *sorted(GPtrArray *lines)
{
	g_ptr_array_sort(lines, by_text);
	g_ptr_array_add(lines, nullptr);
	g_autofree char *text = g_strjoinv("; ", (char **)lines->pdata);
	g_ptr_array_unref(lines);
	return str_intern(text);
}

static const cJSON *answer_to(const char *target, const char *namespace)
{
	g_autoptr(Run) run = RUN("slipway", "why", target, "-n", namespace, "-o", "json");
	cJSON *answer = nullptr;
	assert_string_equal(run->err, "");
	assert_int_equal(run->status, 0);
	assert_ok(json_parse(run->out, strlen(run->out), &answer));
	return json_kept(answer);
}

static char *blocker_line(const cJSON *blocker)
{
	return g_strjoin(" ", json_get_str(blocker, "cause", ""), json_get_str(blocker, "kind", ""),
	                 json_get_str(blocker, "name", ""), nullptr);
}

static const char *blockers_of(const cJSON *answer)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	JSON_EACH(blocker, answer, "blockers") {
		assert_true(json_get(blocker, "summary") && json_get(blocker, "remedy") && json_get(blocker, "evidence"));
		g_ptr_array_add(lines, blocker_line(blocker));
	}
	return sorted(lines);
}

static bool gives(const char *target, const char *namespace, const char *expected)
{
	static const char *earlier;
	const char *found = blockers_of(answer_to(target, namespace));
	if (found != earlier && found != expected)
		print_message("So far: %s\n", earlier = found);
	return found == expected;
}

TEST(gives_exactly_its_blockers)
{
	const cJSON *shape = *state;
	const char *namespace = shape_build(lab_store(lab), shape->string), *target = json_get_str(shape, "target", "");
	if (str_eq(target, "namespace"))
		target = sandbox_path("namespace/%s", namespace);
	GPtrArray *lines = g_ptr_array_new();
	JSON_EACH(line, shape, "blockers")
		g_ptr_array_add(lines, line->valuestring);
	const char *expected = sorted(lines);
	g_unsetenv("LINODE_TOKEN");
	/* The API server takes a moment to learn of a webhook or an API service. */
	assert_eventually(gives(target, namespace, expected));
	const char *tree = json_get(shape, "says") ? assert_run(0, "slipway", "why", target, "-n", namespace) : "";
	JSON_EACH(words, shape, "says")
		assert_contains(tree, words->valuestring);
	assert_int_equal(sandbox_writes(), 0);
}

TEST(with_limited_permissions_it_answers_in_part_and_says_so)
{
	const char *namespace = shape_build(lab_store(lab), "provider-uninstalled");
	g_setenv(
	    "KUBECONFIG",
	    lab_user(lab, namespace, "[{'apiGroups': ['cluster.x-k8s.io'], 'resources': ['*'], 'verbs': ['get', 'list']}]"),
	    true);
	const char *tree = assert_run(0, "slipway", "why", "cluster/edge", "-n", namespace);
	assert_contains(tree, "Machine edge-md-a-1: deleting");
	assert_contains(tree, "only part of the picture");
	assert_contains(tree, "linodemachines");
	assert_lacks(tree, "nothing blocks it");
	/* Forbidden is not absent. */
	assert_string_equal(blockers_of(answer_to("cluster/edge", namespace)), "");

	const char *table = assert_run(1, "slipway", "get", "stuck", "-n", namespace);
	assert_contains(table, "not all readable");
	assert_contains(table, "more may be stuck");
}

TEST(the_settings_teach_it_a_finalizer)
{
	const char *namespace = shape_build(lab_store(lab), "unknown-finalizer");
	g_autofree char *path = file_config_path("config.yaml"), *directory = g_path_get_dirname(path);
	g_mkdir_with_parents(directory, 0700);
	g_file_set_contents(
	    path,
	    "controllers:\n"
	    "  - id: backup\n"
	    "    title: the backup operator\n"
	    "    deployment: backup-operator\n"
	    "    finalizers:\n"
	    "      - {name: backup.example.com/*, owes: take a last snapshot, leaves: no snapshot}\n"
	    "      - {name: audit.example.com/export, waits: [{named: Secret, by: data.copy, user: true}]}\n",
	    -1, nullptr);
	assert_string_equal(blockers_of(answer_to("cm/held", namespace)),
	                    "controller-absent ConfigMap held; in-use Secret part");
	const char *tree = assert_run(0, "slipway", "why", "cm/held", "-n", namespace);
	assert_contains(tree, "the backup operator is not installed");
	assert_contains(tree, "Forcing leaves no snapshot.");

	g_file_set_contents(path, "controllers:\n  - id: backup\n    deploymnet: backup-operator\n", -1, nullptr);
	assert_contains(assert_run(2, "slipway", "why", "cm/held", "-n", namespace), "config.yaml:3");
}

TEST(the_table_has_one_row_for_a_deletion_and_all_that_goes_with_it)
{
	const char *namespace = shape_build(lab_store(lab), "provider-uninstalled");
	const cJSON *held = CREATE(lab_store(lab),
	                           "{" CONFIG_MAP_HEAD ", 'metadata': {'name': 'held', 'namespace': '%s', "
	                           "'finalizers': ['audit.example.com/export']}}",
	                           namespace);
	assert_ok(store_delete(lab_store(lab), object_ref(held), nullptr, DELETE_BACKGROUND));
	g_autoptr(Run) run = RUN("slipway", "get", "stuck", "-n", namespace, "-o", "json");
	g_autoptr(cJSON) rows = nullptr;
	assert_ok(json_parse(run->out, strlen(run->out), &rows));
	int in_namespace = 0;
	JSON_EACH(row, rows, "")
		in_namespace += json_is(row, "namespace", namespace);
	assert_int_equal(in_namespace, 2);
	assert_true(json_is(json_find(rows, "name", "edge"), "root_cause", "controller missing"));
	assert_true(json_is(json_find(rows, "name", "edge"), "objects", "5"));
	assert_true(json_is(json_find(rows, "name", "held"), "root_cause", "unknown finalizer"));
}

TEST(what_is_not_there_is_an_error)
{
	assert_contains(assert_run(1, "slipway", "why", "cluster/none"), "Cluster default/none does not exist");
}

TEST(with_no_controller_one_drain_leaves_nothing_and_touches_nothing_else)
{
	shape_build(lab_store(lab), "nothing-installed");
	sandbox_post("/v4/linode/instances", "{'id': 7900, 'label': 'edge-by-hand', 'tags': ['edge']}");
	sandbox_post("/v4/nodebalancers",
	             "{'id': 4900, 'label': 'ccm-0123456789ab', 'tags': ['edge'], 'region': 'us-ord'}");

	const char *said = assert_run(0, DRAIN("cluster/edge"));
	const char *order[] = { "instance 7101 (edge-md-a-1) is gone",
		                    "instance 7100 (edge-cp-1) is gone",
		                    "NodeBalancer 4101 (edge) is gone",
		                    "VPC 6101 (edge) is gone",
		                    "Still in the cloud",
		                    "NodeBalancer 4900 (ccm-0123456789ab), made for a Service" };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		assert_contains(said, order[i]);
		said = strstr(said, order[i]);
	}
	sandbox_delete("/v4/linode/instances/7900");
	sandbox_delete("/v4/nodebalancers/4900");
	assert_cluster_gone();
}

TEST(under_a_controller_that_only_looks_healthy_it_does_its_part_and_waits)
{
	shape_build(lab_store(lab), "provider-uninstalled");
	Process *drain = process_start(ARGV(DRAIN("cluster/edge")));
	assert_eventually(strstr(process_output(drain), "Cluster API has yet to remove machine.cluster.x-k8s.io"));
	assert_int_not_equal(process_stop(drain, SIGINT), 0);
	assert_lacks(sandbox_leftovers(), "7101");
	assert_contains(sandbox_leftovers(), "7100");
	assert_non_null(object_annotation(shape_object("Machine/edge-md-a-1"), ANNOTATION_RECONCILE));

	/* On a slow machine the time may run out before it has begun to wait. */
	const char *said = "";
	for (int seconds = 2; seconds < 100 && !strstr(said, ", waiting for"); seconds *= 2)
		said = assert_run(1, "slipway", "-n", shape_namespace(), "drain", "cluster/edge", "--yes", "--timeout",
		                  sandbox_path("%ds", seconds));
	assert_contains(said, sandbox_path("waiting for Machine %s/edge-md-a-1", shape_namespace()));
	assert_non_null(shape_object("Machine/edge-md-a-1"));
}

static bool has_bypass()
{
	return json_get(shape_object("ValidatingWebhookConfiguration/policy"), "webhooks[0].matchConditions");
}

static bool is_guarded(const char *object)
{
	g_autoptr(Error) err =
	    store_try_patch(lab_store(lab), object_ref(shape_object(object)), JSON("{'data': {'a': 'b'}}"));
	return err && strstr(err->message, "failed calling webhook");
}

TEST(a_dead_webhook_is_bypassed_with_consent_for_one_object_and_not_for_good)
{
	shape_build(lab_store(lab), "dead-webhook-on-a-finalizer");
	assert_eventually(is_guarded("ConfigMap/bystander"));
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "--allow bypass-webhook");
	assert_false(has_bypass());

	/* The VPC goes after the Cluster, so by then the bypass has been used. */
	sandbox_fault("{'method': 'DELETE', 'path': '/v4/vpcs/*', 'hold': true}");
	Process *drain = process_start(ARGV(DRAIN("cluster/edge", "--allow", "bypass-webhook")));
	assert_eventually(sandbox_held());
	process_stop(drain, SIGKILL);
	sandbox_release(false);
	assert_true(has_bypass());
	assert_true(is_guarded("ConfigMap/bystander"));

	/* A slipway with no journal of it. */
	test_fresh_home(nullptr);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	assert_contains(assert_run(0, IN_SHAPE("get", "stuck")), "Bypassed");
	assert_run(0, DRAIN("validatingwebhookconfiguration/policy"));
	assert_false(has_bypass());
}

static bool namespace_exists()
{
	return object_now(lab_store(lab),
	                  JSON("{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': '%s'}}", shape_namespace()));
}

TEST(a_terminating_namespace_is_explained_and_drained_of_its_cluster)
{
	shape_build(lab_store(lab), "namespace-with-a-cluster");
	const char *target = sandbox_path("namespace/%s", shape_namespace());
	assert_contains(assert_run(0, "slipway", "why", target),
	                "LinodeFirewall edge: the Linode provider is not installed");
	assert_run(0, DRAIN(target));
	assert_string_equal(sandbox_leftovers(), "");
	assert_false(namespace_exists());
}

TEST(who_may_not_see_the_controllers_cleans_up_nothing)
{
	shape_build(lab_store(lab), "provider-uninstalled");
	g_setenv("KUBECONFIG",
	         lab_user(lab, shape_namespace(), "[{'apiGroups': ['*'], 'resources': ['*'], 'verbs': ['*']}]"), true);
	Process *drain = process_start(ARGV(DRAIN("cluster/edge")));
	assert_eventually(strstr(process_output(drain), "has yet to remove") || strstr(process_output(drain), "slipway: "));
	assert_contains(process_output(drain), "could not be read");
	assert_eventually(object_annotation(shape_object("LinodeMachine/edge-md-a-1"), ANNOTATION_RECONCILE));
	process_stop(drain, SIGINT);
	assert_int_equal(sandbox_writes(), 0);
}

TEST(who_may_not_list_a_dependent_is_not_told_that_all_is_gone)
{
	shape_build(lab_store(lab), "no-machines-and-nothing-installed");
	g_setenv("KUBECONFIG",
	         lab_user(lab, nullptr,
	                  "[{'apiGroups': ['', 'apps', 'coordination.k8s.io', 'cluster.x-k8s.io', "
	                  "'controlplane.cluster.x-k8s.io'], 'resources': ['*'], 'verbs': ['*']}, {'apiGroups': ['*'], "
	                  "'resources': ['linodeclusters', 'linodemachines', 'linodefirewalls'], 'verbs': ['*']}]"),
	         true);
	assert_contains(assert_run(1, DRAIN("cluster/edge")), "some of what depended on it may be left");
	assert_string_equal(sandbox_leftovers(), "vpcs/6101");
}

/* A folder with a setup.sh, a teardown.sh and the expected.json. */
TEST(gives_the_expected_blockers)
{
	const char *folder = *state;
	g_autofree char *text = nullptr;
	g_autoptr(cJSON) expected = nullptr;
	assert_true(g_file_get_contents(sandbox_path("%s/expected.json", folder), &text, nullptr, nullptr));
	assert_ok(json_parse(text, strlen(text), &expected));
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	JSON_EACH(blocker, expected, "blockers")
		g_ptr_array_add(lines, blocker_line(blocker));
	const char *blockers = sorted(lines);
	const char *target =
	    sandbox_path("%s/%s", json_get_str(expected, "target.resource", ""), json_get_str(expected, "target.name", ""));
	assert_run(0, sandbox_path("%s/setup.sh", folder));
	assert_eventually(gives(target, json_get_str(expected, "target.namespace", "default"), blockers));
}

static int tear_down_case(void **state)
{
	assert_run(0, sandbox_path("%s/teardown.sh", (const char *)*state));
	return 0;
}

static int start_for_cases(void **state)
{
	lab = LAB(.crds = ARGV("*"), .controllers = true, .workloads = true);
	return sandbox_start(state);
}

/* They need Deployments to make Pods, which the shapes must not have. */
static int run_shared_cases(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
	g_autoptr(GArray) tests = g_array_new(false, false, sizeof(struct CMUnitTest));
	for (const char *name; (name = g_dir_read_name(folder));) {
		g_autofree char *own = g_build_filename(path, name, nullptr);
		struct CMUnitTest test = { str_intern(name), gives_the_expected_blockers, set_up, tear_down_case,
			                       (char *)str_intern(own) };
		g_array_append_val(tests, test);
	}
	return _cmocka_run_group_tests("cases", (struct CMUnitTest *)tests->data, tests->len, start_for_cases, stop);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main()
{
	test_init();
	const struct CMUnitTest fixed[] = {
		CASE(with_limited_permissions_it_answers_in_part_and_says_so),
		CASE(the_settings_teach_it_a_finalizer),
		CASE(the_table_has_one_row_for_a_deletion_and_all_that_goes_with_it),
		CASE(what_is_not_there_is_an_error),
		CASE(with_no_controller_one_drain_leaves_nothing_and_touches_nothing_else),
		CASE(under_a_controller_that_only_looks_healthy_it_does_its_part_and_waits),
		CASE(a_dead_webhook_is_bypassed_with_consent_for_one_object_and_not_for_good),
		CASE(a_terminating_namespace_is_explained_and_drained_of_its_cluster),
		CASE(who_may_not_see_the_controllers_cleans_up_nothing),
		CASE(who_may_not_list_a_dependent_is_not_told_that_all_is_gone),
	};
	g_autoptr(GArray) tests = g_array_new(false, false, sizeof(struct CMUnitTest));
	g_array_append_vals(tests, fixed, G_N_ELEMENTS(fixed));
	JSON_EACH(shape, shapes(), "") {
		struct CMUnitTest test = { shape->string, gives_exactly_its_blockers, set_up, tear_down, shape };
		if (json_get(shape, "target"))
			g_array_append_val(tests, test);
	}
	int failed = _cmocka_run_group_tests("stuck", (struct CMUnitTest *)tests->data, tests->len, start, stop);
	return failed + (shared_path("cases/stuck") ? run_shared_cases(shared_path("cases/stuck")) : 0);
}
