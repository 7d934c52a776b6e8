/* The Kubernetes back end against a real API server: trust, logins, discovery, and watches through bad days. What it
 * shares with the local store is in the contract suite. Also runs under ThreadSanitizer. */
#include "support/lab.h"
#include "support/watcher.h"

#include <slipway/base/file.h>
#include <slipway/base/text.h>

#include <fcntl.h>
#include <openssl/x509.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define CA "certificate-authority: ca.crt"
#define ADMIN "client-certificate: admin.crt, client-key: ./admin.key"
#define EXEC_VERSION "client.authentication.k8s.io/v1"
#define EXEC(mode) "exec: {apiVersion: " EXEC_VERSION ", command: ./plugin, interactiveMode: " mode
#define CRDS "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"
#define MAPS(label) QUERY(.kind = KIND_CONFIG_MAP, .namespace = "default", .labels = (label), .may_lag = true)

static Lab *lab;
static KubeOptions hooks;

/* These take the place of OpenSSL's, through which libcurl loads the system's roots. */
static atomic_int system_roots_loaded;

int X509_STORE_load_file(X509_STORE *, const char *)
{
	return ++system_roots_loaded;
}

int X509_STORE_load_path(X509_STORE *, const char *)
{
	return ++system_roots_loaded;
}

static const char *write_in_lab(const char *name, const char *text)
{
	assert_ok(file_write_private(lab_file(lab, name), text, strlen(text)));
	return lab_file(lab, name);
}

/* The kubeconfig is beside the lab's certificates. */
static Store *open_with(const char *cluster, const char *user)
{
	g_autofree char *text =
	    g_strdup_printf("current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
	                    "clusters: [{name: k, cluster: {server: '%s', %s}}]\n"
	                    "users: [{name: u, user: {%s}}]\n",
	                    lab_server(lab), cluster, user);
	KubeOptions options = hooks;
	options.kubeconfig = write_in_lab("trial", text);
	Store *store = nullptr;
	assert_ok(store_open_kube(&options, &store));
	return store;
}

/* The user's name and first group, or the error. */
static const char *who(Store *store)
{
	g_autoptr(cJSON) review = cJSON_CreateObject();
	g_autoptr(GString) reply = nullptr;
	g_autoptr(Error) err =
	    store_request(store, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", nullptr, review, &reply);
	if (err)
		return str_intern(err->message);
	g_autoptr(cJSON) answer = nullptr;
	assert_ok(json_parse(reply->str, reply->len, &answer));
	g_autofree char *text = g_strdup_printf("%s in %s", json_get_str(answer, "status.userInfo.username", ""),
	                                        json_get_str(answer, "status.userInfo.groups[0]", ""));
	return str_intern(text);
}

static const char *who_with(const char *cluster, const char *user)
{
	g_autoptr(Store) store = open_with(cluster, user);
	return who(store);
}

static void create_map(const char *name, const char *label)
{
	g_autoptr(cJSON) map = json_from(
	    "{'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'name': '%s', 'labels': {'%s': ''}}}", name, label);
	assert_ok(store_create(lab_store(lab), map, nullptr));
}

TEST(only_the_named_authority_is_trusted)
{
	assert_string_equal(who_with(CA, ADMIN), "admin in system:masters");
	assert_contains(who_with("certificate-authority: admin.crt", ADMIN), "is not trusted");
	assert_contains(who_with("insecure-skip-tls-verify: true", ADMIN), "admin in");
	assert_int_equal(system_roots_loaded, 0);
	assert_contains(who_with("", ADMIN), "Check the certificate authority");
	assert_int_not_equal(system_roots_loaded, 0);
}

TEST(the_certificate_is_checked_against_tls_server_name)
{
	assert_contains(who_with(CA ", tls-server-name: kubernetes.lab", ADMIN), "admin in");
	assert_contains(who_with(CA ", tls-server-name: other.lab", ADMIN), "is not trusted");
}

TEST(tokens_and_impersonation_say_who_is_asking)
{
	assert_contains(who_with(CA, "token: token-of-user-30"), "user-30 in");
	g_autofree char *masked = text_redact("token-of-user-30");
	assert_lacks(masked, "user-30");
	assert_contains(who_with(CA, "token: mistaken"), "log in again");
	assert_contains(who_with(CA, "client-certificate: admin.crt, client-key: ca.key"), "cannot be used");
	assert_string_equal(who_with(CA, ADMIN ", as: guest, as-groups: [crew], as-user-extra: {a/b: [c]}"),
	                    "guest in crew");

	write_in_lab("token", "expired");
	g_autoptr(Store) store = open_with(CA, "token: token-of-user-30, tokenFile: token");
	assert_contains(who(store), "does not accept the credentials of user \"u\"");
	write_in_lab("token", "token-of-user-31\r\n");
	assert_contains(who(store), "user-31 in");
}

/* Each run adds what it was told to the file "runs", and then runs the script with their number in $n. */
static void write_plugin(const char *script)
{
	g_autofree char *text = g_strconcat(
	    "#!/bin/sh\ncd \"${0%/*}\"; echo \"$KUBERNETES_EXEC_INFO\" >>runs; n=$(wc -l <runs)\n"
	    "give() { printf '{\"apiVersion\": \"" EXEC_VERSION "\", \"status\": {%s}}' \"$1\"; }\n"
	    "token() { give \"\\\"token\\\": \\\"$1\\\", \\\"expirationTimestamp\\\": \\\"$2-01-01T00:00:00Z\\\"\"; }\n",
	    script, nullptr);
	assert_int_equal(chmod(write_in_lab("plugin", text), 0700), 0);
	write_in_lab("runs", "");
}

static const char *plugin_runs()
{
	return assert_run(0, "cat", lab_file(lab, "runs"));
}

TEST(a_plugin_runs_again_only_when_its_token_is_refused_or_expires)
{
	write_plugin("case $n in 1) token revoked 2999;; 2) token $1-2 2001;; *) token $1-$((n + MORE)) 2999;; esac");
	g_autoptr(Store) store = open_with(
	    CA, EXEC("Never") ", args: [token-of-user], env: [{name: MORE, value: '10'}], provideClusterInfo: true}");
	assert_contains(who(store), "user-2 in");
	assert_contains(who(store), "user-13 in");
	assert_contains(who(store), "user-13 in");
	assert_contains(plugin_runs(), lab_server(lab));

	write_plugin("token revoked 2999");
	g_autoptr(Store) refused = open_with(CA, EXEC("Never") "}");
	assert_contains(who(refused), "log in again");
	assert_contains(who_with(CA, "token: token-of-user-1, " EXEC("Never") "}"), "user-1 in");
	assert_contains(assert_run(0, "wc", "-l", lab_file(lab, "runs")), "2 ");
}

TEST(a_plugin_may_give_a_certificate_and_its_failures_are_explained)
{
	write_plugin("pem() { awk '{printf \"%s\\\\n\", $0}' $1; }\n"
	             "give \"\\\"clientCertificateData\\\": \\\"$(pem admin.crt)\\\", "
	             "\\\"clientKeyData\\\": \\\"$(pem admin.key)\\\"\"");
	assert_contains(who_with(CA, EXEC("Never") "}"), "admin in");
	write_plugin("echo hello");
	assert_contains(who_with(CA, EXEC("Never") "}"), "did not print an ExecCredential");
	unlink(lab_file(lab, "plugin"));
	assert_contains(who_with(CA, EXEC("Never") ", installHint: Get it from the wiki.}"), "Get it from the wiki.");
}

static void note_lending(bool lend, void *log)
{
	g_string_append(log, lend ? "lent " : "back ");
}

TEST(the_terminal_is_lent_only_to_a_plugin_that_wants_it)
{
	g_autoptr(GString) log = g_string_new("");
	hooks = (KubeOptions){ .lend_terminal = note_lending, .lend_data = log };
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), input = dup(STDIN_FILENO);
	dup2(terminal, STDIN_FILENO);
	write_plugin("[ -t 0 ] && token token-of-user-1 2999 || { echo Session expired >&2; exit 3; }");
	assert_contains(who_with(CA, EXEC("Never") "}"), "code 3. It said: Session expired");
	assert_string_equal(log->str, "");
	assert_contains(who_with(CA, EXEC("IfAvailable") "}"), "user-1 in");
	assert_string_equal(log->str, "lent back ");
	assert_contains(plugin_runs(), "\"interactive\":true");
	dup2(input, STDIN_FILENO);
	close(input);
	close(terminal);
	hooks = (KubeOptions){};
}

TEST(a_plugin_that_hangs_does_not_hold_up_stopping)
{
	write_plugin("exec sleep 1000");
	g_autoptr(Store) store = open_with(CA, EXEC("Never") "}");
	g_autoptr(Watcher) watcher = watcher_start(store, MAPS(nullptr));
	assert_eventually(*plugin_runs());
}

static void note_warning(const char *text, void *log)
{
	g_string_append_printf(log, "%s;", text);
}

TEST(each_warning_is_passed_on_once)
{
	g_autoptr(GString) log = g_string_new("");
	hooks = (KubeOptions){ .warn = note_warning, .warn_data = log };
	g_autoptr(Store) store = open_with(CA, ADMIN);
	hooks = (KubeOptions){};
	g_autoptr(cJSON) map =
	    json_from("{'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'generateName': 'w'}, 'a': 1, 'b': 2}");
	assert_ok(store_create(store, map, nullptr));
	assert_ok(store_create(store, map, nullptr));
	assert_string_equal(log->str, "unknown field \"a\";unknown field \"b\";");
}

TEST(objects_have_their_kind_in_every_form_of_list)
{
	g_autofree char *filler = g_strnfill(900000, 'x');
	g_autoptr(cJSON) large = json_from("{'apiVersion': 'v1', 'kind': 'ConfigMap', 'data': {'a': '%s'},"
	                                   " 'metadata': {'name': 'large', 'labels': {'large': ''}}}",
	                                   filler);
	Query query = { .kind = KIND_CONFIG_MAP, .labels = "large" }, light = query;
	light.metadata_only = true;
	g_autoptr(Watcher) watcher = watcher_start(lab_store(lab), &light);
	watcher_expect(watcher, "current");
	assert_ok(store_create(lab_store(lab), large, nullptr));
	watcher_expect(watcher, "put large");
	g_autoptr(cJSON) whole = nullptr;
	g_autoptr(cJSON) metadata = nullptr;
	assert_ok(store_list(lab_store(lab), &query, &whole));
	assert_ok(store_list(lab_store(lab), &light, &metadata));
	assert_true(object_is(whole->child, KIND_CONFIG_MAP) && json_is(whole, "[0].data.a", filler));
	assert_true(object_is(metadata->child, KIND_CONFIG_MAP) && !json_get(metadata, "[0].data"));
}

TEST(a_limited_user_is_told_what_is_missing_and_still_gets_what_is_allowed)
{
	create_map("seen", "limited");
	const char *path =
	    lab_user(lab, "default", "[{'apiGroups': [''], 'resources': ['configmaps'], 'verbs': ['list']}]");
	g_autoptr(Store) store = nullptr;
	assert_ok(store_open_kube(&(KubeOptions){ .kubeconfig = path }, &store));
	assert_error(store_list(store, QUERY(.kind = KIND_CONFIG_MAP), nullptr), ERR_DENIED, "cannot list resource");
	g_autoptr(Watcher) watcher = watcher_start(store, QUERY(KIND_CONFIG_MAP, "default", "limited"));
	watcher_expect(watcher, "put seen\ncurrent\ntrouble: configmaps may not be watched, so they are listed every");
}

TEST(a_kind_is_followed_from_its_installation_through_an_upgrade)
{
	Store *store = lab_store(lab);
	g_autoptr(Watcher) watcher = watcher_start(store, QUERY(.kind = KIND_CLUSTER, .may_lag = true));
	watcher_expect(watcher, "has no kind " KIND_CLUSTER ". Install its CRD");
	lab_install(lab, ARGV(KIND_CLUSTER));
	g_autoptr(cJSON) cluster =
	    json_from("{'apiVersion': 'cluster.x-k8s.io/v1beta2', 'kind': 'Cluster', 'metadata': {'name': 'edge'}}");
	assert_error(store_create(store, cluster, nullptr), ERR_NO_KIND, "serves Cluster as cluster.x-k8s.io/v1beta1, not");
	json_set(cluster, "apiVersion", json_str("cluster.x-k8s.io/v1beta1"));
	assert_ok(store_create(store, cluster, nullptr));
	watcher_expect(watcher, "put edge");
	const Resource *resource = nullptr;
	assert_eventually((error_free(store_resolve(store, "CL", &resource)), resource));
	assert_true(resource->namespaced && resource->has_status && resource->listable);

	const char *schema = "'schema': {'openAPIV3Schema': {'type': 'object'}}";
	cJSON *upgrade = json_from("{'spec': {'versions': [{'name': 'v1beta2', 'served': true, 'storage': true, %s},"
	                           " {'name': 'v1beta1', 'served': false, 'storage': false, %s}]}}",
	                           schema, schema);
	assert_int_equal(lab_call(lab, "PATCH", CRDS "clusters.cluster.x-k8s.io", upgrade, nullptr), 200);
	watcher_expect(watcher, "listing\nput edge\ncurrent");
	assert_ok(store_resolve(store, KIND_CLUSTER, &resource));
	assert_string_equal(resource->api_version, "cluster.x-k8s.io/v1beta2");
}

static bool has_stale_group()
{
	g_autoptr(GPtrArray) resources = nullptr;
	g_autoptr(GPtrArray) stale = nullptr;
	assert_ok(store_resources(lab_store(lab), &resources, &stale));
	return str_eq(array_at(stale, 0), "dead.example/v1");
}

TEST(a_dead_api_service_is_stale_not_absent)
{
	const char *services = "/apis/apiregistration.k8s.io/v1/apiservices";
	cJSON *service = json_from("{'metadata': {'name': 'v1.dead.example'}, 'spec': {'group': 'dead.example',"
	                           " 'version': 'v1', 'groupPriorityMinimum': 1, 'versionPriority': 1,"
	                           " 'service': {'namespace': 'default', 'name': 'gone'}}}");
	assert_int_equal(lab_call(lab, "POST", services, service, nullptr), 201);
	assert_eventually(has_stale_group());
	assert_error(store_list(lab_store(lab), QUERY(.kind = "Mast.dead.example"), nullptr), ERR_UNAVAILABLE,
	             "dead.example");
}

TEST(a_watch_reports_a_frozen_or_killed_server_and_recovers)
{
	g_autoptr(Watcher) watcher = watcher_start(lab_store(lab), MAPS("outage"));
	watcher_expect(watcher, "current");
	create_map("before", "outage");
	watcher_expect(watcher, "put before");
	int lists = lab_requests(lab, "list", "configmaps");
	lab_freeze(lab);
	watcher_expect(watcher, "is not answering");
	lab_thaw(lab);
	create_map("thawed", "outage");
	watcher_expect(watcher, "put thawed");
	assert_int_equal(lab_requests(lab, "list", "configmaps"), lists);

	lab_kill(lab);
	watcher_expect(watcher, "Connection refused. Check the network");
	lab_restart(lab);
	watcher_expect(watcher, "listing\nput before\nput thawed\ncurrent");
	create_map("restarted", "outage");
	watcher_expect(watcher, "put restarted");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_named_authority_is_trusted),
		cmocka_unit_test(the_certificate_is_checked_against_tls_server_name),
		cmocka_unit_test(tokens_and_impersonation_say_who_is_asking),
		cmocka_unit_test(a_plugin_runs_again_only_when_its_token_is_refused_or_expires),
		cmocka_unit_test(a_plugin_may_give_a_certificate_and_its_failures_are_explained),
		cmocka_unit_test(the_terminal_is_lent_only_to_a_plugin_that_wants_it),
		cmocka_unit_test(a_plugin_that_hangs_does_not_hold_up_stopping),
		cmocka_unit_test(each_warning_is_passed_on_once),
		cmocka_unit_test(objects_have_their_kind_in_every_form_of_list),
		cmocka_unit_test(a_limited_user_is_told_what_is_missing_and_still_gets_what_is_allowed),
		cmocka_unit_test(a_kind_is_followed_from_its_installation_through_an_upgrade),
		cmocka_unit_test(a_dead_api_service_is_stale_not_absent),
		cmocka_unit_test(a_watch_reports_a_frozen_or_killed_server_and_recovers),
	};
	lab = LAB(.audit = true, .v1beta1_only = true);
	int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
	lab_stop(lab);
	return failures;
}
