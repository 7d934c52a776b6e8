/* Several operators on one real API server, each with no more than deploy/rbac.yaml gives them.
 * Also runs under ThreadSanitizer. */
#include "support/lab.h"
#include "support/sandbox.h"
#include "support/terminal.h"

#include <signal.h>

#define AS(kubeconfig, ...) "slipway", "--kubeconfig", kubeconfig, "--timeout", "120s", __VA_ARGS__

static Lab *lab;
static const char *viewer, *changer, *server;

static const char *kubeconfig_of(const char *account)
{
	g_autoptr(Run) token = RUN("kubectl", "-n", "kube-system", "create", "token", account);
	assert_int_equal(token->status, 0);
	g_autofree char *text =
	    g_strdup_printf("current-context: lab\ncontexts: [{name: lab, context: {cluster: lab, user: me}}]\n"
	                    "clusters: [{name: lab, cluster: {server: '%s', certificate-authority: '%s'}}]\n"
	                    "users: [{name: me, user: {token: %s}}]\n",
	                    lab_server(lab), lab_file(lab, "ca.crt"), g_strchomp(token->out));
	return scratch_file(account, text);
}

static const char *person(const char *name, const char *const *roles)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	g_string_printf(text, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: kube-system}}", name);
	for (const char *const *role = roles; *role; role++)
		g_string_append_printf(text,
		                       "\n---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, "
		                       "metadata: {name: %s-%s}, roleRef: {kind: ClusterRole, name: %s}, "
		                       "subjects: [{kind: ServiceAccount, name: %s, namespace: kube-system}]}",
		                       name, *role, *role, name);
	assert_run(0, "slipway", "apply", "-f", scratch_file("person.yaml", text->str));
	return kubeconfig_of(name);
}

static int start(void **state)
{
	lab = LAB(.crds = ARGV("*"));
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	assert_run(0, "kubectl", "apply", "-f", source_path("deploy/rbac.yaml"));
	viewer = person("viewer", ARGV("slipway-viewer"));
	changer = person("operator", ARGV("slipway-viewer", "slipway-operator"));
	server = kubeconfig_of("slipway");
	return sandbox_start(state);
}

static int stop(void **state)
{
	lab_stop(lab);
	return sandbox_stop(state);
}

static int count_of(const char *kind)
{
	g_autoptr(cJSON) objects = nullptr;
	assert_ok(store_list(lab_store(lab), QUERY(.kind = kind), &objects));
	return json_count(objects, "");
}

static Process *serve_as(const char *role)
{
	Process *process = process_start(ARGV("slipway", "--kubeconfig", server, "serve"));
	assert_eventually(strstr(process_output(process), role));
	return process;
}

static void stop_serving(Process *process)
{
	kill(process_id(process), SIGTERM);
	assert_eventually(strstr(process_output(process), "\"stop\""));
	assert_lacks(process_output(process), "forbidden");
	g_auto(GStrv) lines = g_strsplit(process_output(process), "\n", -1);
	for (char **line = lines; **line; line++) {
		g_autoptr(cJSON) entry = nullptr;
		assert_ok(json_parse(*line, strlen(*line), &entry));
		assert_non_null(json_get(entry, "time"));
	}
	assert_int_equal(process_stop(process, 0), 0);
}

/* The example, with one machine in each group. */
static const char *small_cluster()
{
	g_autoptr(Run) smaller = RUN("sed", "s/replicas: [0-9]*/replicas: 1/", source_path("examples/cluster.yaml"));
	return scratch_file("cluster.yaml", smaller->out);
}

TEST(the_roles_are_enough_for_a_clusters_life_and_no_more)
{
	const char *manifest = small_cluster();
	assert_contains(assert_run(1, AS(viewer, "apply", "-f", manifest)), "forbidden");
	assert_run(0, AS(changer, "apply", "-f", manifest));
	Process *leader = serve_as("\"leading\"");
	assert_run(0, AS(changer, "apply", "-f", manifest, "-f", source_path("examples/bucket.yaml"), "--wait"));
	assert_int_equal(sandbox_count("instances"), 2);

	for (const char *const *view = ARGV("clusters", "balancers", "machines", "phases", "addons"); *view; view++) {
		const char *rows = assert_run(0, AS(viewer, "get", *view));
		assert_contains(rows, "harbour");
		assert_lacks(rows, "forbidden");
	}
	assert_lacks(assert_run(0, AS(viewer, "why", "cluster/harbour")), "forbidden");
	assert_contains(assert_run(1, AS(viewer, "kubeconfig", "harbour")), "forbidden");
	assert_contains(assert_run(1, AS(viewer, "delete", "cluster/harbour", "--yes")), "forbidden");
	assert_contains(assert_run(1, AS(server, "delete", "cluster/harbour", "--yes")), "forbidden");
	assert_int_equal(sandbox_count("instances"), 2);

	const char *edited = scratch_file("edited.yaml", "preKubeadmCommands: [date]\n");
	assert_run(0, AS(changer, "user-data", "set", "machinedeployment/harbour-md", "-f", edited, "--yes"));
	assert_run(0, AS(changer, "reconcile", "cluster/harbour"));
	assert_run(0, AS(changer, "delete", "bucketclaim/logs", "--yes"));
	assert_run(0, AS(changer, "delete", "cluster/harbour", "--yes"));
	assert_string_equal(sandbox_leftovers(), "");
	assert_int_equal(count_of(KIND_MACHINE), 0);
	stop_serving(leader);
}

TEST(a_leader_frozen_past_its_lease_is_replaced_and_starts_no_write_when_it_wakes)
{
	/* It freezes between looking for the NodeBalancer and creating it. */
	sandbox_fault("{'method': 'GET', 'path': '/v4/nodebalancers', 'hold': true, 'after': true}");
	assert_run(0, AS(changer, "apply", "-f", source_path("examples/endpoint.yaml")));
	Process *first = serve_as("\"leading\""), *second = serve_as("\"following\"");
	assert_eventually(sandbox_held() == 1);
	Term *console = CONSOLE("--kubeconfig", changer);
	assert_shows(console, "following");
	kill(process_id(first), SIGSTOP);
	sandbox_release(true);
	assert_row(console, "harbour", ":6443");
	assert_contains(process_output(second), "\"leading\"");

	kill(process_id(first), SIGCONT);
	assert_eventually(strstr(process_output(first), "\"following\""));
	stop_serving(first);
	assert_int_equal(sandbox_writes(), 1);

	Process *drain = process_start(ARGV(AS(changer, "delete", "cluster/harbour", "--yes")));
	g_autoptr(Run) again = RUN(AS(changer, "delete", "cluster/harbour", "--yes"));
	assert_true(again->status == 0 || strstr(again->err, "not found"));
	process_stop(drain, 0);
	assert_int_equal(count_of(KIND_CLUSTER) + count_of(KIND_LINODE_CLUSTER), 0);
	assert_string_equal(sandbox_leftovers(), "");
	term_stop(console);
	stop_serving(second);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_roles_are_enough_for_a_clusters_life_and_no_more, sandbox_reset),
		cmocka_unit_test_setup(a_leader_frozen_past_its_lease_is_replaced_and_starts_no_write_when_it_wakes,
		                       sandbox_reset),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
