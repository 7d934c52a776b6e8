/* Finds kubeconfig files and merges them. */
#include "kubeconfig.h"

#include <slipway/base/file.h>
#include <slipway/base/yaml.h>

#include <string.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

/* Of entries that share a name, the first file's wins whole. */
static Error *merge_section(cJSON *merged, const YamlFile *file, const char *path, const char *word)
{
	g_autofree char *section = g_strconcat(word, "s", nullptr);
	const cJSON *list = json_get(json_first(yaml_documents(file), ""), section);
	if (list && !cJSON_IsArray(list))
		return yaml_error(file, list, "%s must be a list", section);
	if (!json_get(merged, section))
		json_set(merged, section, cJSON_CreateObject());
	JSON_EACH(item, list, "") {
		const char *name = json_get_str(item, "name", nullptr);
		if (!name)
			return yaml_error(file, item, "this %s needs a name, as a string", word);
		if (json_find(list, "name", name) != item)
			return yaml_error(file, item, "there are two %s named \"%s\"", section, name);
		if (!json_member(json_get(merged, section), name))
			json_set_member(json_get(merged, section), name,
			                JSON_OBJECT({ "file", json_str(path) }, { "entry", json_copy(json_get(item, word)) }));
	}
	return nullptr;
}

static Error *merge(cJSON *merged, const YamlFile *file, const char *path)
{
	const cJSON *root = json_first(yaml_documents(file), "");
	if (root && (!cJSON_IsObject(root) || !str_eq(json_get_str(root, "kind", "Config"), "Config")))
		return yaml_error(file, root, "this is not a kubeconfig, which is a map with \"kind: Config\"");
	if (str_empty(json_get_str(merged, "current-context", nullptr)))
		json_set(merged, "current-context", json_copy(json_get(root, "current-context")));
	TRY(merge_section(merged, file, path, "cluster"));
	TRY(merge_section(merged, file, path, "user"));
	return merge_section(merged, file, path, "context");
}

static Error *merge_file(cJSON *merged, const char *path)
{
	g_autoptr(YamlFile) file = nullptr;
	TRY(yaml_read_file(path, &file));
	g_autofree char *absolute = g_canonicalize_filename(path, nullptr);
	return merge(merged, file, absolute);
}

static void add_in_cluster_entry(cJSON *merged, const char *section, cJSON *entry)
{
	json_set(merged, section,
	         JSON_OBJECT({ "in-cluster.file", json_str(SERVICE_ACCOUNT "/") }, { "in-cluster.entry", entry }));
}

/* A pod's service account, written as the kubeconfig that means the same. */
static void merge_in_cluster(cJSON *merged)
{
	const char *host = g_getenv("KUBERNETES_SERVICE_HOST"), *port = g_getenv("KUBERNETES_SERVICE_PORT");
	if (str_empty(host) || str_empty(port) || !g_file_test(SERVICE_ACCOUNT "/token", G_FILE_TEST_EXISTS))
		return;
	g_autofree char *namespace = nullptr;
	if (g_file_get_contents(SERVICE_ACCOUNT "/namespace", &namespace, nullptr, nullptr))
		g_strstrip(namespace);
	cJSON *server = json_strf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
	add_in_cluster_entry(merged, "clusters",
	                     JSON_OBJECT({ "server", server }, { "certificate-authority", json_str("ca.crt") }));
	add_in_cluster_entry(merged, "users", JSON_OBJECT({ "tokenFile", json_str("token") }));
	add_in_cluster_entry(merged, "contexts",
	                     JSON_OBJECT({ "cluster", json_str("in-cluster") }, { "user", json_str("in-cluster") },
	                                 { "namespace", json_str(namespace) }));
	json_set(merged, "current-context", json_str("in-cluster"));
}

static Error *merge_all(const KubeOptions *options, cJSON *merged)
{
	if (!str_empty(options->kubeconfig)) {
		Error *err = merge_file(merged, options->kubeconfig);
		if (err)
			err->kind = ERR_INVALID;
		return err;
	}
	const char *list = g_getenv("KUBECONFIG"), *home = g_getenv("HOME");
	g_autofree char *usual = g_build_filename(home ? home : g_get_home_dir(), ".kube", "config", nullptr);
	const char *searched = str_empty(list) ? usual : list;
	g_auto(GStrv) paths = g_strsplit(searched, ":", str_empty(list) ? 1 : -1);
	for (char **path = paths; *path; path++)
		if (**path)
			TRY(error_ignore(merge_file(merged, *path), ERR_NOT_FOUND));
	if (json_count(merged, "contexts") == 0)
		merge_in_cluster(merged);
	if (json_count(merged, "contexts") == 0)
		return error_new(ERR_NOT_FOUND, "there is no kubeconfig with a context in %s", searched);
	return nullptr;
}

Error *kubeconfig_load(const KubeOptions *options, Kubeconfig **out)
{
	g_autoptr(cJSON) merged = cJSON_CreateObject();
	TRY(merge_all(options, merged));
	return kubeconfig_choose(merged, options->context, true, out);
}

Error *kubeconfig_load_untrusted(const char *name, const char *text, Kubeconfig **out)
{
	g_autoptr(YamlFile) file = nullptr;
	g_autoptr(cJSON) merged = cJSON_CreateObject();
	TRY(yaml_read(name, text, strlen(text), YAML_KUBECTL, &file));
	TRY(merge(merged, file, name));
	TRY(kubeconfig_choose(merged, nullptr, false, out));
	str_replace(&(*out)->context, g_strdup(name));
	return nullptr;
}

Error *kube_contexts(const KubeOptions *options, cJSON **out)
{
	g_autoptr(cJSON) merged = cJSON_CreateObject();
	TRY(merge_all(options, merged));
	*out = cJSON_CreateArray();
	JSON_EACH(context, merged, "contexts") {
		const cJSON *cluster = json_member(json_get(merged, "clusters"), json_get_str(context, "entry.cluster", ""));
		cJSON_AddItemToArray(*out, JSON_OBJECT({ "name", json_str(context->string) },
		                                       { "server", json_str(json_get_str(cluster, "entry.server", "")) }));
	}
	return nullptr;
}
