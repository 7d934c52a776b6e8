#include "kubeadm.h"

#include <slipway/base/yaml.h>
#include <slipway/reconcile/tenant.h>

#define API_VERSION "kubeadm.k8s.io/v1beta4"
constexpr int FIRST_MINOR_WITH_API_VERSION = 31;
constexpr int DEFAULT_API_PORT = 6443;

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static cJSON *argument(const char *name, const cJSON *value)
{
	return JSON_OBJECT({ "name", json_str(name) }, { "value", json_copy(value) });
}

static cJSON *arguments_from_map(const cJSON *map)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	JSON_EACH(member, map, "")
		g_ptr_array_add(names, member->string);
	g_ptr_array_sort(names, by_text);
	cJSON *list = cJSON_CreateArray();
	ARRAY_EACH(const char, name, names)
		cJSON_AddItemToArray(list, argument(name, json_member(map, name)));
	return list;
}

static bool says_nothing(const char *key, const cJSON *value)
{
	/* An empty list of taints is how a control plane is told to have none. */
	bool container = cJSON_IsObject(value) || (cJSON_IsArray(value) && !str_eq(key, "taints"));
	return cJSON_IsNull(value) || (container && !value->child);
}

static cJSON *normalized(const char *key, const cJSON *value)
{
	if (!cJSON_IsObject(value))
		return json_copy(value);
	if (str_eq(key, "extraArgs") || str_eq(key, "kubeletExtraArgs"))
		return arguments_from_map(value);
	cJSON *copy = cJSON_CreateObject();
	JSON_EACH(member, value, "") {
		g_autoptr(cJSON) part = normalized(member->string, member);
		if (!says_nothing(member->string, part))
			json_set_member(copy, member->string, g_steal_pointer(&part));
	}
	return copy;
}

cJSON *kubeadm_normalized(const cJSON *config_spec)
{
	return cJSON_IsObject(config_spec) ? normalized(nullptr, config_spec) : cJSON_CreateObject();
}

char *kubeadm_endpoint(const cJSON *cluster)
{
	const char *host = json_get_str(cluster, "spec.controlPlaneEndpoint.host", nullptr);
	int port = (int)json_get_int(cluster, "spec.controlPlaneEndpoint.port", DEFAULT_API_PORT);
	return str_empty(host) ? nullptr : g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

int kubeadm_minor(const char *version)
{
	if (!version || !g_regex_match_simple("^v?1\\.\\d{1,3}\\.\\d+([-+][0-9A-Za-z.+-]+)?\\z", version, 0, 0))
		return -1;
	return (int)g_ascii_strtoll(strchr(version, '.') + 1, nullptr, 10);
}

Error *kubeadm_check_version(const char *version)
{
	if (kubeadm_minor(version) < 0)
		return error_new(ERR_INVALID, "the version \"%s\" is not like v1.34.3", version ?: "");
	if (kubeadm_minor(version) < FIRST_MINOR_WITH_API_VERSION)
		return error_new(ERR_INVALID, "slipway makes machines for Kubernetes 1.%d and later, not %s",
		                 FIRST_MINOR_WITH_API_VERSION, version);
	return nullptr;
}

/* Takes value. */
static void set_default(cJSON *root, const char *path, cJSON *value)
{
	if (json_get(root, path))
		cJSON_Delete(value);
	else if (value)
		json_set(root, path, value);
}

static cJSON *document(const cJSON *config_spec, const char *path, const char *kind)
{
	cJSON *result = JSON_OBJECT({ "apiVersion", json_str(API_VERSION) }, { "kind", json_str(kind) });
	g_autoptr(cJSON) given = kubeadm_normalized(json_get(config_spec, path));
	json_set(given, "apiVersion", nullptr);
	json_set(given, "kind", nullptr);
	json_merge(&result, given);
	return result;
}

static void days_to_hours(cJSON *config, const char *field)
{
	g_autofree char *in_days = g_strconcat(field, "Days", nullptr);
	g_autoptr(cJSON) days = json_take(config, in_days);
	if (days)
		json_set(config, field, json_strf("%dh", 24 * (int)json_get_int(days, "", 0)));
}

static cJSON *joined_ranges(const cJSON *cluster, const char *path)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	JSON_EACH(range, cluster, path)
		g_string_append_printf(text, "%s%s", text->len ? "," : "", json_get_str(range, "", ""));
	return text->len ? json_str(text->str) : nullptr;
}

cJSON *kubeadm_cluster_configuration(const cJSON *config_spec, const char *version, const cJSON *cluster)
{
	cJSON *config = document(config_spec, "clusterConfiguration", "ClusterConfiguration");
	g_autofree char *endpoint = kubeadm_endpoint(cluster);
	json_set(config, "kubernetesVersion", json_strf("%s%s", *version == 'v' ? "" : "v", version));
	set_default(config, "clusterName", json_str(object_name(cluster)));
	set_default(config, "controlPlaneEndpoint", json_str(endpoint));
	set_default(config, "networking.podSubnet", joined_ranges(cluster, "spec.clusterNetwork.pods.cidrBlocks"));
	set_default(config, "networking.serviceSubnet", joined_ranges(cluster, "spec.clusterNetwork.services.cidrBlocks"));
	set_default(config, "networking.dnsDomain", json_copy(json_get(cluster, "spec.clusterNetwork.serviceDomain")));
	json_set(config, "apiServer.timeoutForControlPlane", nullptr);
	days_to_hours(config, "certificateValidityPeriod");
	days_to_hours(config, "caCertificateValidityPeriod");
	return config;
}

static void convert_timeouts(cJSON *config, const cJSON *config_spec)
{
	g_autoptr(cJSON) given = json_take(config, "timeouts");
	JSON_EACH(timeout, given, "") {
		int length = (int)(strlen(timeout->string) - (g_str_has_suffix(timeout->string, "Seconds") ? 7 : 0));
		g_autofree char *path = g_strdup_printf("timeouts[%.*s]", length, timeout->string);
		json_set(config, path, json_strf("%ds", (int)json_get_int(timeout, "", 0)));
	}
	set_default(config, "timeouts.discovery", json_take(config, "discovery.timeout"));
	set_default(config, "timeouts.controlPlaneComponentHealthCheck",
	            json_copy(json_get(config_spec, "clusterConfiguration.apiServer.timeoutForControlPlane")));
}

static void describe_node(cJSON *config, const KubeadmNode *node, const char *api_endpoint_path)
{
	convert_timeouts(config, node->spec);
	set_default(config, "nodeRegistration.name", json_str(node->name));
	g_autoptr(cJSON) any = json_str(KUBEADM_ANY_ADDRESS);
	if (!json_find(json_get(config, "nodeRegistration.kubeletExtraArgs"), "name", "node-ip"))
		json_set(config, "nodeRegistration.kubeletExtraArgs[]", argument("node-ip", any));
	if (!node->control_plane)
		return;
	cJSON *endpoint = json_take(config, api_endpoint_path) ?: cJSON_CreateObject();
	set_default(endpoint, "advertiseAddress", json_copy(any));
	/* Balancers reach a machine on the port that they listen on. */
	int64_t port = json_get_int(node->cluster, "spec.controlPlaneEndpoint.port", DEFAULT_API_PORT);
	set_default(endpoint, "bindPort", json_int(json_get_int(node->cluster, "spec.clusterNetwork.apiServerPort", port)));
	json_set(config, api_endpoint_path, endpoint);
}

static char *init_documents(const KubeadmNode *node)
{
	g_autoptr(cJSON) init = document(node->spec, "initConfiguration", "InitConfiguration");
	describe_node(init, node, "localAPIEndpoint");
	/* kubeadm insists on making a token. Nothing uses it, so it need not last the usual day. */
	json_set(init, "bootstrapTokens", JSON_LIST(JSON_OBJECT({ "ttl", json_str("5m") })));
	g_autoptr(cJSON) cluster = kubeadm_cluster_configuration(node->spec, node->version, node->cluster);
	g_autofree char *init_text = yaml_print(init), *cluster_text = yaml_print(cluster);
	return g_strconcat(init_text, "---\n", cluster_text, nullptr);
}

static char *join_document(const KubeadmNode *node)
{
	g_autoptr(cJSON) join = document(node->spec, "joinConfiguration", "JoinConfiguration");
	if (!node->control_plane)
		json_set(join, "controlPlane", nullptr);
	describe_node(join, node, "controlPlane.localAPIEndpoint");
	g_autofree char *endpoint = kubeadm_endpoint(node->cluster);
	set_default(join, "discovery.bootstrapToken.apiServerEndpoint", json_str(endpoint));
	set_default(join, "discovery.bootstrapToken.token", json_str(node->token));
	set_default(join, "discovery.bootstrapToken.caCertHashes", JSON_LIST(json_str(node->pin)));
	return yaml_print(join);
}

char *kubeadm_documents(const KubeadmNode *node)
{
	return node->first ? init_documents(node) : join_document(node);
}
