/* From a KubeadmControlPlane or a TenantControlPlane to the one set of values that templates read. */
#include "../machines/kubeadm.h"
#include "internal.h"

#include <slipway/base/asset.h>
#include <slipway/base/text.h>
#include <slipway/cloud/cidr.h>

#include <arpa/inet.h>

#define DEFAULT_REPOSITORY "registry.k8s.io"
constexpr int DNS_OFFSET = 10;
#define HOST_NAME "[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?"

static cJSON *with_defaults(const char *name, const cJSON *given)
{
	cJSON *result = json_copy(json_get(asset_yaml("reconcile/phases/defaults.yaml"), name));
	if (given)
		json_merge(&result, given);
	return result;
}

/* The first of the paths that holds some text. */
static const char *first_text(const cJSON *root, const char *const *paths, const char *fallback)
{
	for (; *paths; paths++)
		if (!str_empty(json_get_str(root, *paths, nullptr)))
			return json_get_str(root, *paths, nullptr);
	return fallback;
}
#define FIRST_TEXT(root, fallback, ...) first_text(root, (const char *const[]){ __VA_ARGS__, nullptr }, fallback)

static const cJSON *cluster_in_use(const cJSON *kubeconfig)
{
	const cJSON *context =
	    json_find(json_get(kubeconfig, "contexts"), "name", json_get_str(kubeconfig, "current-context", ""));
	const cJSON *cluster =
	    json_find(json_get(kubeconfig, "clusters"), "name", json_get_str(context, "context.cluster", ""));
	return json_get(cluster ?: json_first(kubeconfig, "clusters"), "cluster");
}

static char *kamaji_endpoint(const cJSON *owner, const cJSON *spec, const char *server)
{
	int port = (int)json_get_int(spec, "networkProfile.port", 0);
	const char *host = FIRST_TEXT(spec, nullptr, "controlPlane.ingress.hostname", "controlPlane.gateway.hostname");
	if (host)
		return strchr(host, ':') ? g_strdup(host) : g_strdup_printf("%s:%d", host, port);
	host = FIRST_TEXT(spec, nullptr, "networkProfile.advertiseAddress", "networkProfile.address");
	if (host)
		return g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
	if (!str_empty(json_get_str(owner, "status.controlPlaneEndpoint", nullptr)))
		return g_strdup(json_get_str(owner, "status.controlPlaneEndpoint", nullptr));
	server = strstr(server, "://") ? strstr(server, "://") + 3 : server;
	return g_strndup(server, strcspn(server, "/"));
}

static cJSON *ranges_of(const cJSON *spec, const char *list, const char *single)
{
	g_autoptr(GString) text = g_string_new(nullptr);
	JSON_EACH(range, spec, list)
		g_string_append_printf(text, "%s%s", text->len ? "," : "", json_get_str(range, "", ""));
	return json_str(text->len ? text->str : json_get_str(spec, single, ""));
}

static void read_kamaji(const cJSON *owner, const char *server, cJSON *settings)
{
	g_autoptr(cJSON) spec = with_defaults("kamaji", json_get(owner, "spec"));
	g_autofree char *endpoint = kamaji_endpoint(owner, spec, server);
	const char *version = json_get_str(spec, "kubernetes.version", "");
	const cJSON *network = json_get(spec, "networkProfile");
	g_autoptr(cJSON) given = JSON_OBJECT(
	    { "clusterConfiguration",
	      JSON_OBJECT({ "apiServer.certSANs",
	                    json_count(network, "certSANs") ? json_copy(json_get(network, "certSANs")) : nullptr },
	                  { "controlPlaneEndpoint", json_str(endpoint) },
	                  { "dns", json_copy(json_get(spec, "addons.coreDNS")) },
	                  { "networking.dnsDomain", json_copy(json_get(network, "clusterDomain")) },
	                  { "networking.podSubnet", ranges_of(network, "podCidrs", "podCidr") },
	                  { "networking.serviceSubnet", ranges_of(network, "serviceCidrs", "serviceCidr") }) });
	json_set(settings, "config", kubeadm_cluster_configuration(given, version, owner));
	json_set(settings, "version", json_copy(json_get(settings, "config.kubernetesVersion")));
	json_set(settings, "cgroupDriver", json_copy(json_get(spec, "kubernetes.kubelet.cgroupfs")));
	json_set(settings, "kubeletPatches", json_take(spec, "kubernetes.kubelet.configurationJSONPatches"));
	json_set(settings, "dnsAddresses", json_copy(json_get(network, "dnsServiceIPs")));
	json_set(settings, "proxy.repository", json_str(FIRST_TEXT(spec, nullptr, "addons.kubeProxy.imageRepository")));
	json_set(settings, "proxy.tag", json_str(FIRST_TEXT(spec, nullptr, "addons.kubeProxy.imageTag")));
	json_set(settings, "agent", json_take(spec, "addons.konnectivity.agent"));
	json_set(settings, "agent.port", json_take(spec, "addons.konnectivity.server.port"));
	json_set(settings, "dnsTagField", json_str("spec.addons.coreDNS.imageTag"));
}

static void read_cluster_api(const cJSON *owner, const cJSON *cluster, cJSON *settings)
{
	const char *version = json_get_str(owner, "spec.version", "");
	json_set(settings, "config",
	         kubeadm_cluster_configuration(json_get(owner, "spec.kubeadmConfigSpec"), version, cluster));
	/* kube-proxy may not be newer than any API server, so add-ons follow the oldest machine. */
	version = FIRST_TEXT(owner, version, "status.version");
	json_set(settings, "version", json_strf("%s%s", *version == 'v' ? "" : "v", version));
	json_set(settings, "cgroupDriver", json_str("systemd"));
	json_set(settings, "dnsTagField", json_str("spec.kubeadmConfigSpec.clusterConfiguration.dns.imageTag"));
}

static cJSON *sorted(const cJSON *value)
{
	g_autofree char *text = json_print_canonical(value);
	cJSON *copy = nullptr;
	error_free(json_parse(text, strlen(text), &copy));
	return copy;
}

/* As kubeadm uploads it: with its defaults, and with durations as Go prints them. */
static void complete_config(const cJSON *owner, cJSON *settings)
{
	g_autoptr(cJSON) config = with_defaults("kubeadm", json_get(settings, "config"));
	if (json_get(config, "etcd.external"))
		json_set(config, "etcd.local", nullptr);
	const char *const periods[] = { "certificateValidityPeriod", "caCertificateValidityPeriod" };
	for (size_t i = 0; i < G_N_ELEMENTS(periods); i++)
		if (g_str_has_suffix(json_get_str(config, periods[i], ""), "h"))
			json_set(config, periods[i], json_strf("%s0m0s", json_get_str(config, periods[i], "")));
	if (!phase_wanted(&coredns_phase, owner))
		json_set(config, "dns.disabled", json_bool(true));
	if (!phase_wanted(&kube_proxy_phase, owner))
		json_set(config, "proxy.disabled", json_bool(true));
	json_set(settings, "config", sorted(config));
}

static Error *check_ranges(const char *what, const char *ranges)
{
	g_auto(GStrv) each = g_strsplit(ranges, ",", -1);
	for (char **range = each; *range; range++) {
		g_autofree char *usual = nullptr;
		TRY(error_wrap(cidr_normalize(*range, &usual), "the %s range", what));
	}
	return nullptr;
}

static Error *dns_address(const char *services, cJSON **out)
{
	g_autofree char *range = g_strndup(services, strcspn(services, ",")), *base = g_strndup(range, strcspn(range, "/"));
	int family = strchr(base, ':') ? AF_INET6 : AF_INET;
	guint8 bytes[16] = {};
	char text[INET6_ADDRSTRLEN] = "";
	if (inet_pton(family, base, bytes) == 1) {
		bytes[family == AF_INET ? 3 : 15] += DNS_OFFSET;
		inet_ntop(family, bytes, text, sizeof text);
	}
	if (!cidr_covers(range, text))
		return error_new(ERR_INVALID, "the service range \"%s\" has no tenth address for DNS", range);
	*out = JSON_LIST(json_str(text));
	return nullptr;
}

/* These are spliced into a Corefile and into arguments, so each must be what it claims to be. */
static Error *read_network(cJSON *settings)
{
	const char *domain = json_get_str(settings, "config.networking.dnsDomain", "");
	const char *endpoint = json_get_str(settings, "config.controlPlaneEndpoint", "");
	const char *pods = json_get_str(settings, "config.networking.podSubnet", "");
	const char *services = json_get_str(settings, "config.networking.serviceSubnet", "");
	if (!g_regex_match_simple("^" HOST_NAME "\\z", domain, 0, 0))
		return error_new(ERR_INVALID, "the cluster domain \"%s\" is not a DNS name", domain);
	if (!g_regex_match_simple("^(" HOST_NAME "|\\[[0-9A-Fa-f:.]+\\])(:\\d{1,5})?\\z", endpoint, 0, 0))
		return error_new(ERR_INVALID, "the endpoint \"%s\" is not HOST:PORT", endpoint);
	TRY(check_ranges("pod", pods));
	TRY(check_ranges("service", services));
	if (!json_count(settings, "dnsAddresses")) {
		cJSON *addresses = nullptr;
		TRY(dns_address(services, &addresses));
		json_set(settings, "dnsAddresses", addresses);
	}
	JSON_EACH(address, settings, "dnsAddresses")
		if (!address_version(json_get_str(address, "", "")))
			return error_new(ERR_INVALID, "the DNS service's \"%s\" is not an address", json_get_str(address, "", ""));
	bool bracketed = *endpoint == '[';
	g_autofree char *host = g_strndup(endpoint + bracketed, strcspn(endpoint + bracketed, bracketed ? "]" : ":"));
	bool six = address_version(json_get_str(settings, "dnsAddresses[0]", "")) == 6;
	g_autoptr(cJSON) network =
	    JSON_OBJECT({ "domain", json_str(domain) }, { "endpoint", json_str(endpoint) }, { "host", json_str(host) },
	                { "pods", json_str(pods) }, { "anyAddress", json_str(six ? "::" : "0.0.0.0") });
	json_merge(&settings, network);
	return nullptr;
}

static Error *read_release(cJSON *settings)
{
	const char *version = json_get_str(settings, "version", "");
	int minor = kubeadm_minor(version);
	const cJSON *releases = asset_yaml("reconcile/phases/releases.yaml");
	if (minor < json_get_int(releases, "[0].minor", 0))
		return error_new(ERR_INVALID, "slipway has phases for Kubernetes v1.%d.0 and later, not \"%s\"",
		                 (int)json_get_int(releases, "[0].minor", 0), version);
	g_autoptr(cJSON) release = nullptr;
	JSON_EACH(row, releases, "")
		if (json_get_int(row, "minor", 0) <= minor)
			json_merge(&release, row);
	if (json_get_int(release, "minor", 0) < minor)
		json_set(release, "images", nullptr);
	cJSON *filled = nullptr;
	TRY(template_fill(release, settings, &filled));
	json_set(settings, "release", filled);
	return nullptr;
}

static void choose_images(cJSON *settings)
{
	const char *repository = FIRST_TEXT(settings, "", "config.dns.imageRepository", "config.imageRepository");
	json_set(settings, "coredns.repository",
	         json_strf("%s%s", repository, str_eq(repository, DEFAULT_REPOSITORY) ? "/coredns" : ""));
	json_set(settings, "coredns.tag",
	         json_str(FIRST_TEXT(settings, nullptr, "config.dns.imageTag", "release.images.coredns")));
	json_set(settings, "proxy.repository",
	         json_str(FIRST_TEXT(settings, "", "proxy.repository", "config.imageRepository")));
	/* A tag cannot hold the "+" of a build's version. */
	g_autofree char *tag = g_strdelimit(g_strdup(FIRST_TEXT(settings, "", "proxy.tag", "version")), "+", '_');
	json_set(settings, "proxy.tag", json_str(tag));
	json_set(settings, "agent.version",
	         json_str(FIRST_TEXT(settings, nullptr, "agent.version", "release.images.konnectivity")));
}

Error *settings_of(Store *store, const cJSON *owner, const cJSON *cluster, cJSON **out)
{
	g_autoptr(GString) text = nullptr;
	g_autoptr(cJSON) kubeconfig = nullptr;
	TRY(tenant_kubeconfig(store, tenant_owner(owner, cluster), &text));
	TRY(yaml_parse("the admin kubeconfig", text->str, &kubeconfig));
	const cJSON *server = cluster_in_use(kubeconfig);
	g_autoptr(cJSON) settings =
	    JSON_OBJECT({ "authority", json_str(FIRST_TEXT(server, nullptr, "certificate-authority-data")) });
	if (object_is(owner, KIND_TENANT_CONTROL_PLANE))
		read_kamaji(owner, json_get_str(server, "server", ""), settings);
	else
		read_cluster_api(owner, cluster, settings);
	complete_config(owner, settings);
	TRY(read_network(settings));
	TRY(read_release(settings));
	choose_images(settings);
	*out = g_steal_pointer(&settings);
	return nullptr;
}

Error *phases_endpoint(Store *store, const cJSON *owner, const cJSON *cluster, char **endpoint, char **authority)
{
	g_autoptr(cJSON) settings = nullptr;
	g_autoptr(GString) pem = nullptr;
	TRY(settings_of(store, owner, cluster, &settings));
	TRY(bootstrap_token_phase.check(settings));
	TRY(text_from_base64(json_get_str(settings, "authority", ""), &pem));
	*endpoint = g_strdup(json_get_str(settings, "endpoint", ""));
	*authority = g_strdup(pem->str);
	return nullptr;
}
