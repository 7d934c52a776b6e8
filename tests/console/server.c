/* The console on a real API server: a cluster's whole life, bad input and bad days.
 * Also runs under ThreadSanitizer. */
#include "support/lab.h"
#include "support/objects.h"
#include "support/sandbox.h"
#include "support/terminal.h"

#include <slipway/base/file.h>

#define HARBOUR(kind_) JSON("{" kind_ ", 'metadata': {'namespace': 'default', 'name': 'harbour'}}")
#define CLUSTER HARBOUR(CLUSTER_HEAD)
#define INFRASTRUCTURE HARBOUR("'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'kind': 'LinodeCluster'")
#define HOLD_THE_CREATE "{'method': 'POST', 'path': '/v4/nodebalancers', 'hold': true}"
#define READ_CLUSTERS(verbs) "[{'apiGroups': ['cluster.x-k8s.io'], 'resources': ['clusters'], 'verbs': [" verbs "]}]"

static Lab *lab;
static const char *manifest;

static int start(void **state)
{
	lab = LAB(.audit = true);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	manifest = shared_path("cases/linode-cluster.yaml") ? shared_path("cases/linode-cluster.yaml")
	                                                    : source_path("examples/endpoint.yaml");
	return sandbox_start(state);
}

static int stop(void **state)
{
	lab_stop(lab);
	return sandbox_stop(state);
}

static bool lease_is_held()
{
	g_autoptr(cJSON) lease = nullptr;
	assert_ok(store_find(lab_store(lab), REF(KIND_LEASE, "kube-system", "slipway"), &lease));
	return *json_get_str(lease, "spec.holderIdentity", "");
}

static cJSON *add_observed(const char *namespace, const char *name)
{
	return CREATE(lab_store(lab),
	              "{" CLUSTER_HEAD ", 'metadata': {'namespace': '%s', 'name': '%s'}, 'spec': {'paused': false}}",
	              namespace, name);
}

TEST(a_missing_crd_is_said_and_rows_come_once_it_is_installed)
{
	Term *term = TERM(ARGV("slipway"));
	assert_row(term, "▲", "Cluster");
	assert_hides(term, "0 clusters");
	lab_install(lab, ARGV(KIND_CLUSTER, KIND_LINODE_CLUSTER));
	CREATE(lab_store(lab), "{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': 'shop'}}");
	add_observed("shop", "quay");
	assert_row(term, "quay", "nobody");
	assert_shows(term, "observing · live");
	term_stop(term);
	const int made_by_this_test = 2;
	assert_int_equal(lab_requests(lab, "write", nullptr), made_by_this_test);
}

static void delete_harbour(Term *term, const char *prompt)
{
	term_press(term, "Ctrl-D");
	assert_shows(term, prompt);
	assert_shows(term, "$10 a month");
	term_type(term, "harbor\r");
	assert_shows(term, "That is not harbour");
	term_press(term, "Ctrl-U");
	term_type(term, "harbour\r");
	assert_shows(term, "● done");
}

TEST(a_cluster_is_built_step_by_step_reconciled_and_deleted)
{
	sandbox_fault(HOLD_THE_CREATE);
	assert_run(0, "slipway", "apply", "-f", manifest);
	Term *term = CONSOLE("-n", "default");
	assert_shows(term, "● Owner");
	assert_shows(term, "◐ NodeBalancer");
	assert_shows(term, "core: leading");
	assert_eventually(sandbox_held() == 1);
	term_press(term, "q");
	assert_shows(term, "Quit with work under way?");
	assert_shows(term, "waits until the next start");
	term_press(term, "Esc");
	sandbox_release(true);
	assert_row(term, "▸", "● Ready");
	const char *address = json_get_str(sandbox_dump(), "nodebalancers[0].ipv4", "none");
	assert_row(term, "▸", address);
	assert_true(json_is(object_now(lab_store(lab), INFRASTRUCTURE), "spec.controlPlaneEndpoint.host", address));

	term_press(term, "r");
	assert_shows(term, "Cluster default/harbour is reconciled");
	assert_int_equal(sandbox_writes(), 1);
	term_press(term, "Enter");
	assert_shows(term, "Clusters › tree");
	assert_shows(term, "● LinodeCluster harbour");
	term_press(term, "2");
	assert_row(term, "▸", "6443");
	assert_row(term, "▸", "$10");
	term_press(term, "1");
	assert_row(term, "▸", "slipway");

	delete_harbour(term, "Type harbour to go ahead in lab");
	assert_string_equal(sandbox_leftovers(), "");
	assert_null(object_now(lab_store(lab), CLUSTER));
	assert_null(object_now(lab_store(lab), INFRASTRUCTURE));
	term_stop(term);
}

TEST(the_same_manifest_does_the_same_in_the_local_store_and_the_sandbox)
{
	static const char *const stores[][2] = { { "--local", "go ahead in local" },
		                                     { "--sandbox", "go ahead in sandbox" } };
	for (size_t i = 0; i < G_N_ELEMENTS(stores); i++) {
		assert_run(0, "slipway", stores[i][0], "apply", "-f", manifest);
		Term *term = CONSOLE(stores[i][0], "-n", "default");
		assert_row(term, "slipway ", stores[i][0] + 2);
		assert_row(term, "▸harbour", "● Ready");
		delete_harbour(term, stores[i][1]);
		term_stop(term);
	}
	assert_string_equal(sandbox_leftovers(), "");
}

TEST(a_bad_token_is_shown_in_the_clouds_words)
{
	assert_run(0, "slipway", "--local", "apply", "-f", manifest);
	Term *term = TERM(ARGV("slipway", "--local"), .env = ARGV("LINODE_TOKEN=invalid-token-of-nobody"));
	assert_row(term, "▸", "✖");
	assert_shows(term, "Invalid Token");
	assert_shows(term, "─ LinodeCluster harbour ✖ Account");
	assert_shows(term, "Check that the token is current");
	assert_lacks(term_bytes(term), "token-of-nobody");
	term_stop(term);
}

TEST(suspending_and_hanging_up_give_up_the_lease_and_kubectl_delete_cleans_up)
{
	assert_run(0, "slipway", "apply", "-f", manifest);
	Term *shell = TERM(ARGV("bash", "--norc", "-i"), .env = ARGV("PS1=prompt>"));
	assert_shows(shell, "prompt>");
	g_autofree char *command = g_strdup_printf("'%s' -n default\r", build_path("slipway"));
	term_type(shell, command);
	assert_row(shell, "▸", "● Ready");
	/* It waits only two seconds for the server before it stops, which a busy machine may exceed. */
	bool given_up = false;
	for (int tries = 0; tries < 4 && !given_up; tries++) {
		term_press(shell, "Ctrl-Z");
		assert_shows(shell, "Stopped");
		given_up = !lease_is_held();
		term_type(shell, "printf '\\033[H\\033[2J'; fg\r");
		assert_shows(shell, "core: leading");
	}
	assert_true(given_up);
	assert_eventually(lease_is_held());

	assert_run(0, "kubectl", "delete", "cluster", "harbour", "--timeout=80s");
	assert_shows(shell, "None in the namespace default");
	assert_string_equal(sandbox_leftovers(), "");
	assert_run(0, "slipway", "apply", "-f", manifest);
	assert_row(shell, "▸", "● Ready");
	term_hang_up(shell);
	term_wait(shell);
	assert_eventually(!lease_is_held());
	term_stop(shell);
	assert_run(0, "slipway", "delete", "cluster/harbour", "--yes");
}

/* Stands in for a kubelet: it serves the file that has the request's path and query as its name. */
static Process *serve_log(const char *path, const char *text, int *port)
{
	g_autofree char *name = g_strconcat("kubelet/containerLogs/", path, "?limitBytes=2097152&tailLines=1000", nullptr);
	assert_ok(file_write_private(scratch_path(name), text, strlen(text)));
	Process *kubelet =
	    process_start(ARGV("env", "-C", scratch_path("kubelet"), "openssl", "s_server", "-WWW", "-accept",
	                       "127.0.0.1:0", "-cert", lab_file(lab, "admin.crt"), "-key", lab_file(lab, "admin.key")));
	assert_eventually(strstr(process_output(kubelet), "ACCEPT"));
	*port = (int)g_ascii_strtoll(strrchr(process_output(kubelet), ':') + 1, nullptr, 10);
	return kubelet;
}

TEST(an_object_shows_its_events_and_its_controllers_log_and_is_paused)
{
	int port = 0;
	Process *kubelet = serve_log("shop/capi-1/manager", "I0104 all is well\nE0104 quay: \033]0;title\aquota\n", &port);
	Store *store = lab_store(lab);
	PATCH(store, CREATE(store, "{'apiVersion': 'v1', 'kind': 'Node', 'metadata': {'name': 'one'}}"),
	      "{'status': {'addresses': [{'type': 'InternalIP', 'address': '127.0.0.1'}],"
	      " 'daemonEndpoints': {'kubeletEndpoint': {'Port': %d}}}}",
	      port);
	assert_run(0, "kubectl", "-n", "shop", "create", "deployment", "capi-controller-manager",
	           "--image=manager.invalid");
	CREATE(store,
	       "{'apiVersion': 'v1', 'kind': 'ServiceAccount', 'metadata': {'namespace': 'shop', 'name': 'default'}}");
	CREATE(store, "{'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'namespace': 'shop', 'name': 'capi-1', 'labels':"
	              " {'app': 'capi-controller-manager'}}, 'spec': {'nodeName': 'one', 'containers': [{'name': 'manager',"
	              " 'image': 'manager.invalid'}]}}");
	const cJSON *quay =
	    object_now(store, JSON("{" CLUSTER_HEAD ", 'metadata': {'namespace': 'shop', 'name': 'quay'}}"));
	CREATE(store,
	       "{'apiVersion': 'v1', 'kind': 'Event', 'metadata': {'namespace': 'shop', 'name': 'e'}, 'type': 'Warning',"
	       " 'reason': 'Aground', 'message': 'low tide', 'involvedObject': {'namespace': 'shop', 'uid': '%s'}}",
	       object_uid(quay));

	Term *term = TERM(ARGV("slipway"));
	assert_row(term, "▸", "upstream");
	term_press(term, "d");
	assert_shows(term, "Aground: low tide");
	term_press(term, "l");
	assert_shows(term, "quay: ^[]0;title^Gquota");
	assert_hides(term, "all is well");
	term_press(term, "l");
	assert_shows(term, "all is well");
	assert_lacks(term_bytes(term), "\033]0");

	term_press(term, "1 p");
	assert_shows(term, "Pause Cluster shop/quay?");
	term_press(term, "y Enter");
	assert_row(term, "▸", "Paused");
	term_press(term, "p");
	assert_shows(term, "Resume Cluster shop/quay?");
	term_press(term, "y Enter");
	assert_row(term, "▸", "Pending");
	term_type(term, ":deploy\r");
	assert_row(term, "NAME", "UP-TO-DATE");
	assert_row(term, "▸", "0/1");
	term_stop(term);
	process_stop(kubelet, SIGTERM);
}

TEST(a_user_can_work_in_one_namespace_or_without_watch_and_is_told_what_is_denied)
{
	Term *term = CONSOLE("--kubeconfig", lab_user(lab, "shop", READ_CLUSTERS("'get', 'list', 'watch'")));
	assert_row(term, "▸", "quay");
	assert_shows(term, "shop only");
	term_type(term, ":secrets\r");
	assert_row(term, "✖", "secrets");
	term_stop(term);

	term = CONSOLE("--kubeconfig", lab_user(lab, nullptr, READ_CLUSTERS("'get', 'list'")));
	assert_row(term, "▸", "quay");
	assert_shows(term, "as of");
	add_observed("shop", "wharf");
	term_press(term, "Ctrl-R");
	assert_shows(term, "wharf");
	term_stop(term);

	term = CONSOLE("--kubeconfig", lab_user(lab, nullptr, "[]"));
	assert_shows(term, "✖ denied");
	assert_hides(term, "0 clusters");
	term_stop(term);
}

/* The context "lab" logs in through a plugin that asks for the token; "gone" has no server. */
static const char *two_contexts(const char *current)
{
	const char *plugin = scratch_file(
	    "plugin", "printf 'Token: ' >&2; read -r token\nprintf '{\"apiVersion\": \"client.authentication.k8s.io/v1\","
	              " \"kind\": \"ExecCredential\", \"status\": {\"token\": \"%s\"}}' \"$token\"\n");
	g_autofree char *text = g_strdup_printf(
	    "current-context: %s\ncontexts:\n- {name: lab, context: {cluster: lab, user: asks, namespace: shop}}\n"
	    "- {name: gone, context: {cluster: gone}}\nclusters:\n- {name: gone, cluster: {server: 'https://127.0.0.1:1'}}\n"
	    "- {name: lab, cluster: {server: '%s', certificate-authority: %s}}\nusers:\n- name: asks\n  user:\n    exec:"
	    " {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always, command: sh, args: [%s]}\n",
	    current, lab_server(lab), lab_file(lab, "ca.crt"), plugin);
	return scratch_file("two-contexts", text);
}

TEST(a_login_gets_the_terminal_and_is_renewed_and_the_context_stays_until_it_is_switched)
{
	Term *term = CONSOLE("--kubeconfig", two_contexts("lab"));
	assert_shows(term, "Token:");
	term_type(term, "expired\r");
	assert_shows(term, "Token: expired Token:");
	term_type(term, "token-of-user-1\r");
	assert_shows(term, "2 clusters");

	two_contexts("gone");
	term_type(term, ":ns shop\r");
	assert_shows(term, "user-1 Token:");
	term_type(term, "token-of-user-1\r");
	assert_shows(term, "lab · shop");
	assert_row(term, "▸", "quay");
	assert_hides(term, "The core stands by");
	term_press(term, "Space");
	assert_shows(term, "1 marked");
	term_type(term, ":ctx gone\r");
	assert_row(term, "gone", "unreachable");
	assert_shows(term, "127.0.0.1:1");
	assert_hides(term, "quay");
	assert_hides(term, "marked");
	term_stop(term);
}

TEST(when_the_server_freezes_or_dies_the_rows_are_called_stale_until_it_is_back)
{
	Term *term = TERM(ARGV("slipway"));
	assert_shows(term, "2 clusters");
	assert_shows(term, "live");
	lab_freeze(lab);
	term_press(term, "j");
	assert_row(term, "▸", "wharf");
	assert_row(term, "lab", "✖ stale");
	assert_eventually(g_regex_match_simple("stale ([1-9][0-9]s|[0-9]+m)", term_screen(term), 0, 0));
	term_press(term, "y");
	assert_shows(term, "Out of date");
	assert_shows(term, "name: wharf");
	lab_thaw(lab);
	assert_hides(term, "Out of date");
	term_press(term, "Esc");
	assert_shows(term, "live");
	lab_kill(lab);
	assert_row(term, "lab", "✖ stale");
	assert_row(term, "▸", "wharf");
	lab_restart(lab);
	add_observed("shop", "pier");
	assert_shows(term, "3 clusters");
	assert_shows(term, "live");
	term_stop(term);
}

static int set_up(void **state)
{
	test_fresh_home(state);
	return sandbox_reset(state);
}

int main()
{
	test_init();
#define FRESH(test) cmocka_unit_test_setup(test, set_up)
	const struct CMUnitTest tests[] = {
		FRESH(a_missing_crd_is_said_and_rows_come_once_it_is_installed),
		FRESH(a_cluster_is_built_step_by_step_reconciled_and_deleted),
		FRESH(the_same_manifest_does_the_same_in_the_local_store_and_the_sandbox),
		FRESH(a_bad_token_is_shown_in_the_clouds_words),
		FRESH(suspending_and_hanging_up_give_up_the_lease_and_kubectl_delete_cleans_up),
		FRESH(an_object_shows_its_events_and_its_controllers_log_and_is_paused),
		FRESH(a_user_can_work_in_one_namespace_or_without_watch_and_is_told_what_is_denied),
		FRESH(a_login_gets_the_terminal_and_is_renewed_and_the_context_stays_until_it_is_switched),
		FRESH(when_the_server_freezes_or_dies_the_rows_are_called_stale_until_it_is_back),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
