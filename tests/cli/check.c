/* Checks, on a real API server and with the real opa. */
#include "support/lab.h"

#include <slipway/base/yaml.h>

#include <signal.h>

#define DOMAIN "domain:\n  type: kubernetes\n  kubernetes-spec:\n"
#define CREATE(name, object) "    create-resources:\n    - name: " name "\n      manifest: '" object "'\n"
#define CONFIG_MAP(name) "{apiVersion: v1, kind: ConfigMap, metadata: {name: " name ", namespace: default}}"
#define READ_MAPS                                                                                                      \
	"    resources:\n    - {name: maps, resource-rule: {version: v1, resource: configmaps, namespaces: [default]}}\n"
#define POLICY(rego) "provider:\n  type: opa\n  opa-spec:\n    rego: |\n      package validate\n      " rego "\n"

static Lab *lab;

static int start(void **)
{
	lab = LAB(.crds = ARGV(KIND_BUCKET_CLAIM), .controllers = true);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	return 0;
}

static int stop(void **)
{
	lab_stop(lab);
	return 0;
}

static const char *check(int status, const char *validation)
{
	return assert_run(status, "slipway", "check", scratch_file("check.yaml", validation), "--confirm-execution", "-o",
	                  "json");
}

static bool exists(const char *kind, const char *namespace, const char *name)
{
	g_autoptr(cJSON) object = nullptr;
	assert_ok(store_find(lab_store(lab), REF(kind, namespace, name), &object));
	return object != nullptr;
}

static void set_status(const char *kind, const char *namespace, const char *name, const char *status)
{
	assert_eventually(exists(kind, namespace, name));
	g_autoptr(cJSON) patch = json_from("{'status':%s}", status);
	assert_ok(store_patch_status(lab_store(lab), REF(kind, namespace, name), patch, nullptr));
}

TEST(the_policy_sees_what_was_created_and_read_and_then_it_is_gone)
{
	const char *output = check(0, DOMAIN CREATE("made", CONFIG_MAP("a")) READ_MAPS POLICY(
	                                  "validate { input.made[0].metadata.uid == input.maps[_].metadata.uid }"));
	assert_contains(output, "\"result\": \"satisfied\"");
	assert_lacks(output, "managedFields");
	assert_false(exists(KIND_CONFIG_MAP, "default", "a"));
}

TEST(nothing_is_created_without_consent_or_with_a_repeated_name)
{
	const char *path = scratch_file("check.yaml", DOMAIN CREATE("made", CONFIG_MAP("b")));
	assert_contains(assert_run(1, "slipway", "check", path), "--confirm-execution");
	assert_contains(assert_run(1, "slipway", "check", path, "--confirm-execution", "--read-only"), "read-only");
	assert_contains(check(2, DOMAIN CREATE("maps", CONFIG_MAP("b")) READ_MAPS),
	                "check.yaml:8: the name maps is used twice");
	assert_contains(check(2, DOMAIN READ_MAPS "providers: {type: opa}\n"), "check.yaml:6: providers names no policy");
	assert_contains(check(2, DOMAIN READ_MAPS "  provider: {type: opa}\n"), "check.yaml:6: provider names no policy");
	assert_contains(check(2, DOMAIN READ_MAPS "    wiat: {name: a}\n"),
	                "check.yaml:6: wiat names no policy and no stage");
	assert_lacks(assert_run(0, "slipway", "journal"), "default/b");
}

TEST(an_object_that_was_already_there_is_refused_with_the_reason_and_kept)
{
	assert_run(0, "slipway", "apply", "-f", scratch_file("theirs.yaml", CONFIG_MAP("theirs")));
	assert_contains(check(0, DOMAIN CREATE("made", CONFIG_MAP("theirs")) POLICY("validate { count(input.made) == 0 }")),
	                "already exists");
	assert_true(exists(KIND_CONFIG_MAP, "default", "theirs"));
}

#define CLAIM_AND_WAIT                                                                                                 \
	DOMAIN CREATE(                                                                                                     \
	    "claim",                                                                                                       \
	    "{apiVersion: objectstorage.k8s.io/v1alpha1, kind: BucketClaim, metadata: {name: logs, namespace: default}, spec: {protocols: [S3]}}") "    wait: {group: objectstorage.k8s.io, version: v1alpha1, resource: bucketclaims, namespace: default, name: logs, timeout: 5m}\n"

static Process *start_waiting(const char *validation)
{
	Process *process =
	    process_start(ARGV("slipway", "check", scratch_file("waits.yaml", validation), "--confirm-execution"));
	assert_eventually(strstr(process_output(process), "wait for"));
	return process;
}

TEST(a_claim_is_waited_for_until_it_has_a_bucket_and_ctrl_c_cleans_up)
{
	assert_int_equal(process_stop(start_waiting(CLAIM_AND_WAIT), SIGINT), 1);
	assert_eventually(!exists(KIND_BUCKET_CLAIM, "default", "logs"));
	Process *process = start_waiting(CLAIM_AND_WAIT);
	set_status(KIND_BUCKET_CLAIM, "default", "logs", "{'bucketReady':true}");
	assert_int_equal(process_stop(process, 0), 0);
}

TEST(a_failed_state_ends_the_wait_early)
{
	Process *process = start_waiting(DOMAIN CREATE(
	    "pod",
	    "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: default}, spec: {containers: [{name: c, image: i}]}}") "    wait: {version: v1, resource: pods, namespace: default, name: p, timeout: 1h}\n");
	set_status(KIND_POD, "default", "p",
	           "{'containerStatuses':[{'name':'c','state':{'waiting':{'reason':'CrashLoopBackOff'}}}]}");
	assert_eventually(
	    strstr(process_output(process), "not satisfied: Pod default/p: its container c is in CrashLoopBackOff"));
	assert_int_equal(process_stop(process, 0), 1);
	assert_false(exists(KIND_POD, "default", "p"));
}

TEST(a_policy_has_no_network_and_kyverno_only_collects)
{
	assert_contains(check(1, DOMAIN READ_MAPS POLICY(
	                             "validate { http.send({\"method\": \"GET\", \"url\": \"http://127.0.0.1:1\"}) }")),
	                "undefined function http.send");
	assert_contains(check(1, DOMAIN READ_MAPS "provider: {type: kyverno}\n"), "kyverno policies are not supported");
	g_autoptr(Run) collected = RUN("slipway", "check", scratch_path("check.yaml"), "--collect", "-o", "yaml");
	assert_int_equal(collected->status, 0);
	assert_true(g_str_has_prefix(collected->out, "maps:\n"));
	assert_contains(collected->out, "kind: ConfigMap");
}

TEST(a_group_and_an_older_version_resolve_through_discovery)
{
	check(
	    0, DOMAIN
	    "    resources:\n    - {name: old, resource-rule: {group: autoscaling, version: v1, resource: horizontalpodautoscalers}}\n");
	assert_contains(
	    check(1, DOMAIN "    resources:\n    - {name: d, resource-rule: {version: v1, resource: deployments}}\n"),
	    "group: \\\"apps\\\"");
	assert_contains(
	    check(1, DOMAIN
	          "    resources:\n    - {name: d, resource-rule: {group: apps, version: v9, resource: deployments}}\n"),
	    "apps/v9");
	assert_contains(check(1, DOMAIN "    wait: {group: apps, version: v9, resource: deployments, name: d}\n"),
	                "deployments in version v9");
}

static const char *lula_file(const char *name, const char *file)
{
	g_autofree char *path = g_strdup_printf("upstream/lula/%s/%s", name, file);
	return shared_path(path);
}

/* Applies the file, or deletes what it holds. Namespaces stay, since removing one takes seconds. */
static void stage(const char *path, bool present)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read_file(path, &file));
	if (present)
		assert_run(0, "slipway", "apply", "-f", path);
	JSON_EACH(object, present ? nullptr : yaml_documents(file), "")
		if (!object_is(object, KIND_NAMESPACE))
			assert_ok(store_delete(lab_store(lab), object_ref(object), nullptr, DELETE_BACKGROUND));
}

static void run_lulas_cases()
{
	static const struct {
		const char *name, *setup;
		int status;
		const char *says;
	} cases[] = {
		{ "create-admission", "setup.yaml", 0, "violates PodSecurity" },
		{ "bad-missing-object", "setup.yaml", 1, "not found" },
		{ "bad-namespace-on-cluster-kind", "setup.yaml", 1, "not in a namespace" },
		{ "bad-output-path", nullptr, 2, "validation.yaml:22: an output path" },
		{ "bad-rego", "setup.yaml", 1, "the policy is at fault" },
		{ "bad-shape", nullptr, 2, "domain must be a map" },
		{ "bad-wait", nullptr, 2, "wait lacks name" },
		{ "empty-list", "setup.yaml", 0, "read empty: 0 found" },
		{ "fields", "setup.yaml", 0, "read secret" },
		{ "multi-document", "setup.yaml", 1,
		  "satisfied      Validate pods with label foo=bar\nnot-satisfied  Kyverno" },
		{ "outputs-1", "setup.yaml", 0, "validate.test: hello world" },
		{ "pod-label", "setup.yaml", 0, "" },
		{ "pod-label", "setup-fail.yaml", 1, "the policy's" },
		{ "pod-label-3", "setup.yaml", 0, "" },
		{ "pod-label-3", "setup-fail.yaml", 0, "" },
		{ "pod-label-module", "setup.yaml", 0, "" },
		{ "pod-label-module", "setup-fail.yaml", 1, "the policy's" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		if (cases[i].setup)
			stage(lula_file(cases[i].name, cases[i].setup), true);
		assert_contains(assert_run(cases[i].status, "slipway", "check", lula_file(cases[i].name, "validation.yaml"),
		                           "--confirm-execution"),
		                cases[i].says);
		if (cases[i].setup)
			stage(lula_file(cases[i].name, cases[i].setup), false);
		if (i == 0)
			assert_true(exists(KIND_NAMESPACE, "", "secure-ns") && !exists(KIND_NAMESPACE, "", "validation-test"));
	}
}

TEST(a_deployment_is_waited_for_and_lulas_own_cases_give_their_results)
{
	static const char available[] =
	    "{'observedGeneration':1,'replicas':1,'updatedReplicas':1,'readyReplicas':1,'availableReplicas':1,"
	    "'conditions':[{'type':'Available','status':'True'}]}";
	const char *path = scratch_file(
	    "deployment.yaml",
	    DOMAIN CREATE(
	        "made",
	        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: test-deployment, namespace: default}, spec: {selector: {matchLabels: {a: b}},"
	        " template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}") "    wait: {group: apps, version: v1, resource: deployments, namespace: default, name: test-deployment}\n");
	const char *namespace = "default";
	if (shared_path("upstream/lula")) {
		run_lulas_cases();
		path = lula_file("create-wait-read", "validation.yaml");
		namespace = "validation-test";
	}
	Process *process = process_start(ARGV("slipway", "check", path, "--confirm-execution"));
	set_status(KIND_DEPLOYMENT, namespace, "test-deployment", available);
	assert_int_equal(process_stop(process, 0), 0);
	assert_false(exists(KIND_DEPLOYMENT, namespace, "test-deployment"));
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_policy_sees_what_was_created_and_read_and_then_it_is_gone),
		cmocka_unit_test(nothing_is_created_without_consent_or_with_a_repeated_name),
		cmocka_unit_test(an_object_that_was_already_there_is_refused_with_the_reason_and_kept),
		cmocka_unit_test(a_claim_is_waited_for_until_it_has_a_bucket_and_ctrl_c_cleans_up),
		cmocka_unit_test(a_failed_state_ends_the_wait_early),
		cmocka_unit_test(a_policy_has_no_network_and_kyverno_only_collects),
		cmocka_unit_test(a_group_and_an_older_version_resolve_through_discovery),
		cmocka_unit_test(a_deployment_is_waited_for_and_lulas_own_cases_give_their_results),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
