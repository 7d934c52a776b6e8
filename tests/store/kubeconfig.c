/* Reading kubeconfigs, which needs no server. */
#include "support/process.h"

#include <slipway/store/store.h>

#define ONE_CONTEXT(cluster, user)                                                                                     \
	"current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"                                      \
	"clusters: [{name: k, cluster: {server: 'https://127.0.0.1:1', " cluster "}}]\nusers: [{name: u, user: {" user     \
	"}}]\n"
#define PEM_DATA "LS0tLS1CRUdJTiA="

static void assert_opens(KubeOptions options, const char *expected)
{
	g_autoptr(Store) store = nullptr;
	assert_ok(store_open_kube(&options, &store));
	const StoreInfo *info = store_info(store);
	g_autofree char *seen = g_strjoin(" ", info->name, info->location, info->namespace, nullptr);
	assert_string_equal(seen, expected);
}

TEST(in_a_list_of_files_the_first_whole_entry_wins)
{
	const char *first = scratch_file("first", "contexts: [{name: a, context: {cluster: k}}]\n");
	const char *second = scratch_file("second", "current-context: a\n"
	                                            "contexts: [{name: a, context: {cluster: k, namespace: lost}},\n"
	                                            "  {name: b.c, context: {cluster: k, namespace: shop}}]\n"
	                                            "clusters: [{name: k, cluster: {server: 'https://127.0.0.1:2/'}}]\n");
	const char *third = scratch_file("third", ONE_CONTEXT("", ""));
	g_autofree char *list =
	    g_strjoin(":", "", scratch_path("missing"), scratch_file("empty", ""), first, second, third, nullptr);
	g_setenv("KUBECONFIG", list, true);
	assert_opens((KubeOptions){}, "a https://127.0.0.1:2 default");
	assert_opens((KubeOptions){ .context = "b.c" }, "b.c https://127.0.0.1:2 shop");
	assert_opens((KubeOptions){ .kubeconfig = third }, "c https://127.0.0.1:1 default");
	assert_error(store_open_kube(&(KubeOptions){ .context = "d" }, nullptr), ERR_INVALID, "It has: a, b.c, c");
	g_autoptr(cJSON) contexts = nullptr;
	assert_ok(kube_contexts(&(KubeOptions){}, &contexts));
	assert_json(json_get(contexts, "[1]"), "{'name': 'b.c', 'server': 'https://127.0.0.1:2/'}");
	g_unsetenv("KUBECONFIG");
}

TEST(a_byte_order_mark_and_crlf_change_nothing)
{
	g_autoptr(GString) text = g_string_new("\xEF\xBB\xBF# saved on Windows\n---\n" ONE_CONTEXT("", "") "---\n");
	g_string_replace(text, "\n", "\r\n", 0);
	assert_opens((KubeOptions){ .kubeconfig = scratch_file("windows", text->str) }, "c https://127.0.0.1:1 default");
}

TEST(having_none_differs_from_naming_a_missing_one)
{
	assert_error(store_open_kube(&(KubeOptions){}, nullptr), ERR_NOT_FOUND, ".kube/config");
	assert_error(store_open_kube(&(KubeOptions){ .kubeconfig = scratch_path("typo") }, nullptr), ERR_INVALID, "typo");
}

TEST(a_mistake_is_named_with_its_place)
{
	static const char *const cases[][2] = {
		{ "clusters: [\n", "bad:" },
		{ "kind: Pod\n", "bad:1: this is not a kubeconfig" },
		{ "users:\n- name: u\n- name: u\n", "bad:3: there are two users named \"u\"" },
		{ "contexts: [{name: c}]\n", "does not say which context to use. It has: c" },
		{ "current-context: c\ncontexts: [{name: c, context: {cluster: x}}]\n", "has no cluster \"x\"" },
		{ ONE_CONTEXT("certificate-authority: a, certificate-authority-data: b", ""), "cluster \"k\": it has both" },
		{ ONE_CONTEXT("certificate-authority: gone.crt", ""), "/gone.crt" },
		{ ONE_CONTEXT("certificate-authority-data: '*'", ""), "certificate-authority-data: " },
		{ ONE_CONTEXT("certificate-authority-data: aGk=", ""), "holds no PEM" },
		{ ONE_CONTEXT("certificate-authority-data: " PEM_DATA ", insecure-skip-tls-verify: true", ""),
		  "both insecure" },
		{ ONE_CONTEXT("proxy-url: 'ftp://127.0.0.1'", ""), "proxy-url must be" },
		{ ONE_CONTEXT("", "client-certificate-data: " PEM_DATA), "user \"u\": it has a client certificate but no" },
		{ ONE_CONTEXT("", "as-groups: [g]"), "need a user" },
		{ ONE_CONTEXT("", "auth-provider: {name: gcp}"), "Use its exec plugin" },
		{ ONE_CONTEXT("", "exec: {command: a, apiVersion: client.authentication.k8s.io/v1}"), "interactiveMode" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_error(store_open_kube(&(KubeOptions){ .kubeconfig = scratch_file("bad", cases[i][0]) }, nullptr),
		             ERR_INVALID, cases[i][1]);
}

TEST(one_from_a_secret_may_not_run_programs_or_read_files)
{
	static const char *const refused[] = {
		ONE_CONTEXT("certificate-authority: a", ""),
		ONE_CONTEXT("", "client-certificate: a"),
		ONE_CONTEXT("", "client-key: a"),
		ONE_CONTEXT("", "tokenFile: a"),
		ONE_CONTEXT("", "exec: {command: a}"),
		ONE_CONTEXT("", "auth-provider: {name: oidc}"),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
		assert_error(store_open_untrusted("shop/edge", refused[i], nullptr), ERR_INVALID,
		             "may not run programs or read");
	g_autoptr(Store) store = nullptr;
	assert_ok(store_open_untrusted("shop/edge", ONE_CONTEXT("", "token: abcdefghijkl"), &store));
	assert_string_equal(store_info(store)->name, "shop/edge");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_a_list_of_files_the_first_whole_entry_wins),
		cmocka_unit_test(a_byte_order_mark_and_crlf_change_nothing),
		cmocka_unit_test(having_none_differs_from_naming_a_missing_one),
		cmocka_unit_test(a_mistake_is_named_with_its_place),
		cmocka_unit_test(one_from_a_secret_may_not_run_programs_or_read_files),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
