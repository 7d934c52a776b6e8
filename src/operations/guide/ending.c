/* The end of a build: the kubeconfig, the way back to the store, and what to type next. */
#include "internal.h"

#include <slipway/base/file.h>
#include <slipway/reconcile/tenant.h>

constexpr int LARGEST_FILE = 1 << 20;

static Error *save_local_as_default()
{
	g_autofree char *path = file_config_path("config.yaml");
	g_autoptr(GString) text = nullptr;
	g_autoptr(cJSON) before = nullptr, after = nullptr;
	TRY(error_ignore(file_read(path, LARGEST_FILE, &text), ERR_NOT_FOUND));
	text = text ?: g_string_new(nullptr);
	TRY(yaml_parse(path, text->str, &before));
	if (json_member(before, "store"))
		return nullptr;
	/* Appended, so that the operator's comments stay; and read back, since not every layout allows that. */
	g_string_append(text, text->len && text->str[text->len - 1] != '\n' ? "\nstore: local\n" : "store: local\n");
	g_autoptr(Error) unreadable = yaml_parse(path, text->str, &after);
	json_set(before, "store", json_str("local"));
	if (unreadable || !json_equal(before, after))
		return error_new(ERR_FAILED, "add \"store: local\" to %s", path);
	g_autofree char *target = realpath(path, nullptr);
	return file_write_private(target ?: path, text->str, text->len);
}

void guide_remember_store(Request *request)
{
	bool local = request->session->info->local && !request->session->sandbox;
	g_autoptr(Error) err = local ? save_local_as_default() : nullptr;
	if (err)
		request_say(request, TONE_WARN, "The local store was not made the default: %s", err->message);
}

Error *guide_local_cluster_at(const char *server, char **name)
{
	g_autofree char *path = file_state_path("store.db");
	g_autoptr(Store) local = nullptr;
	g_autoptr(cJSON) clusters = nullptr;
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return nullptr;
	TRY(store_open_local(path, "local", &local));
	TRY(store_list(local, QUERY(.kind = KIND_CLUSTER), &clusters));
	JSON_EACH(cluster, clusters, "") {
		g_autofree char *url =
		    g_strdup_printf("https://%s:%d", json_get_str(cluster, "spec.controlPlaneEndpoint.host", ""),
		                    (int)json_get_int(cluster, "spec.controlPlaneEndpoint.port", 0));
		if (str_eq(url, server))
			str_replace(name, g_strdup(object_name(cluster)));
	}
	return nullptr;
}

static bool holds(const char *path, const GString *text)
{
	g_autoptr(GString) there = nullptr;
	g_autoptr(Error) err = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, LARGEST_FILE, &there) : nullptr;
	return there && g_string_equal(there, text);
}

/* Takes the first name that is free, or that an earlier try wrote this very text to. */
static Error *write_kubeconfig(const Guide *guide, const GString *text, char **out)
{
	g_autofree char *directory = guide_in_sandbox(guide) ? file_state_path("sandbox") : guide_expand_path("~/.kube");
	g_autofree char *usual = g_strdup_printf("%s/%s.kubeconfig", directory, guide_answer(guide, "name"));
	const char *first = guide->kubeconfig_path ?: usual;
	for (int number = 1;; number++) {
		g_autofree char *path = number == 1 ? g_strdup(first) : g_strdup_printf("%s.%d", first, number);
		g_autoptr(Error) err = holds(path, text) ? nullptr : file_create_private(path, text->str, text->len);
		if (!err)
			*out = g_steal_pointer(&path);
		if (!error_is(err, ERR_EXISTS))
			return g_steal_pointer(&err);
	}
}

static char *shell_word(const char *text)
{
	return g_regex_match_simple("^[\\w@%+=:,./-]+\\z", text, G_REGEX_RAW, 0) ? g_strdup(text) : g_shell_quote(text);
}

/* Short, and fit to paste into a shell. */
static char *shell_path(const char *path)
{
	const char *home = g_getenv("HOME");
	bool below = !str_empty(home) && g_str_has_prefix(path, home) && path[strlen(home)] == '/';
	g_autofree char *word = shell_word(below ? path + strlen(home) + 1 : path);
	return g_strconcat(below ? "~/" : "", word, nullptr);
}

char *guide_invocation(const Guide *guide)
{
	const Session *session = guide->request->session;
	const char *kubeconfig = session->options.kube.kubeconfig;
	GString *text = g_string_new("slipway");
	g_autofree char *file = kubeconfig ? shell_path(kubeconfig) : nullptr, *context = shell_word(session->info->name);
	if (session->info->local)
		g_string_append(text, session->sandbox ? " --sandbox" : " --local");
	else
		g_string_append_printf(text, "%s%s --context %s", file ? " --kubeconfig " : "", file ?: "", context);
	if (!str_eq(guide->namespace, session->info->namespace))
		g_string_append_printf(text, " -n %s", guide->namespace);
	return g_string_free(text, false);
}

static void describe_ending(const Guide *guide, const char *path, Doc *doc)
{
	const StoreInfo *store = guide->request->session->info;
	const char *name = guide_answer(guide, "name");
	g_autofree char *kubeconfig = shell_path(path), *slipway = guide_invocation(guide),
	                *cost = guide_cost(guide, guide->answers);
	g_autofree char *location = shell_path(store->location);
	bool ready = guide_has_addon(guide, "flannel"), own_keys = store->local && !guide_in_sandbox(guide);
	g_autofree char *removal = g_strdup_printf("%s delete cluster/%s", slipway, name);
	doc_mark(doc, 0, TONE_GOOD, "%s %s: %s.", name, ready ? "is Ready" : "has its API up", cost);
	if (guide_in_sandbox(guide))
		doc_add(doc, 1, TONE_DIM, "It answers kubectl while a slipway --sandbox is running.");
	else
		doc_add(doc, 1, TONE_DIM, "It is billed until: %s", removal);
	if (own_keys)
		doc_mark(doc, 0, TONE_WARN, "Its keys live only in %s. Back that up.", location);
	doc_add(doc, 0, TONE_HEADING, "%s", ready ? "Next:" : "Install a Pod network, then build the rest:");
	g_autofree char *third = !ready         ? g_strdup_printf("%s reconcile cluster/%s", slipway, name)
	                         : own_keys     ? g_strdup_printf("slipway backup %s.db", name)
	                         : store->local ? g_strdup(removal)
	                                        : g_strdup("kubectl get pods -A");
	g_autofree char *commands = g_strdup_printf("export KUBECONFIG=%s\nkubectl %s\n%s", kubeconfig,
	                                            ready ? "get nodes" : "apply -f YOUR-NETWORK.yaml", third);
	doc_add_verbatim(doc, 1, commands);
}

Error *guide_finish(Guide *guide, Doc *doc)
{
	Request *request = guide->request;
	g_autoptr(cJSON) cluster = nullptr, finished = JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_UNFINISHED), json_null() });
	g_autoptr(GString) kubeconfig = nullptr;
	g_autofree char *path = nullptr;
	TRY(store_get(request->store, guide_cluster(guide), &cluster));
	TRY(tenant_kubeconfig(request->store, cluster, &kubeconfig));
	TRY(write_kubeconfig(guide, kubeconfig, &path));
	TRY(store_patch(request->store, REF(KIND_SECRET, guide->namespace, guide_part_name(guide, "credentials")), finished,
	                nullptr));
	draft_drop(request->session, guide_answer(guide, "name"));
	describe_ending(guide, path, doc);
	return nullptr;
}
