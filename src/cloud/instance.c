#include <slipway/base/pki.h>
#include <slipway/base/util.h>
#include <slipway/cloud/instance.h>

constexpr int LINODE_USER_DATA_LIMIT = 16384;
#define LINODE_DEFAULT_IMAGE "linode/ubuntu22.04"
constexpr int PASSWORD_LENGTH = 40;

static void add_address(cJSON *list, bool private, const char *text)
{
	if (str_empty(text))
		return;
	cJSON_AddItemToArray(list, JSON_OBJECT({ "type", json_str(private ? "InternalIP" : "ExternalIP") },
	                                       { "address", json_strf("%.*s", (int)strcspn(text, "/"), text) }));
}

static Error *linode_describe(const InstanceRequest *request, cJSON **body)
{
	const cJSON *spec = json_get(request->machine, "spec");
	g_autofree char *user_data = g_base64_encode((const guchar *)request->user_data->str, request->user_data->len);
	*body = JSON_OBJECT({ "label", json_str(request->label) }, { "region", json_copy(json_get(spec, "region")) },
	                    { "type", json_copy(json_get(spec, "type")) },
	                    { "image", json_str(json_get_str(spec, "image", LINODE_DEFAULT_IMAGE)) },
	                    { "root_pass", json_copy(json_get(spec, "rootPass")) },
	                    { "authorized_keys", json_copy(json_get(spec, "authorizedKeys")) },
	                    { "authorized_users", json_copy(json_get(spec, "authorizedUsers")) },
	                    { "backups_enabled", json_copy(json_get(spec, "backupsEnabled")) },
	                    { "disk_encryption", json_copy(json_get(spec, "diskEncryption")) },
	                    { "tags", json_copy(json_get(spec, "tags")) },
	                    { "firewall_id", request->firewall_id ? json_int(request->firewall_id) : nullptr },
	                    { "private_ip", json_bool(true) }, { "interface_generation", json_str("legacy_config") },
	                    { "swap_size", json_int(0) }, { "booted", json_bool(false) },
	                    { "metadata.user_data", json_str(user_data) });
	/* The Linode provider looks for this tag. Linode refuses one of this length. */
	const char *cluster = json_get_str(request->infrastructure, "metadata.name", "");
	if (strlen(cluster) >= 3 && strlen(cluster) <= 50 && !json_find(json_get(*body, "tags"), "", cluster))
		json_set(*body, "tags[]", json_str(cluster));
	if (!json_get(spec, "rootPass") && !json_count(spec, "authorizedKeys") && !json_count(spec, "authorizedUsers")) {
		g_autofree char *password = pki_random(PASSWORD_LENGTH);
		json_set(*body, "root_pass", json_strf("%s-Z7", password));
	}
	return nullptr;
}

/* Only Linode's network helper gives the guest its private address, and an account may have it off by default. */
static Error *linode_enable_network_helper(Cloud *cloud, const Item *instance)
{
	g_autofree char *path = CLOUD_PATH("/linode/instances/%s/configs", instance->id);
	g_autoptr(cJSON) profiles = nullptr;
	TRY(cloud_list(cloud, path, nullptr, &profiles));
	if (!profiles->child)
		return error_new(ERR_WAITING, "%s has no boot profile yet", item_text(instance).text);
	if (json_get_bool(profiles->child, "helpers.network", false))
		return nullptr;
	g_autofree char *profile = g_strdup_printf("%s/%" G_GINT64_FORMAT, path, json_get_int(profiles->child, "id", 0));
	g_autoptr(cJSON) body = JSON_OBJECT({ "helpers", json_copy(json_get(profiles->child, "helpers")) },
	                                    { "helpers.network", json_bool(true) });
	return cloud_write(cloud, "PUT", profile, body, nullptr, "turn on the network helper of %s",
	                   item_text(instance).text);
}

static Error *linode_start(Cloud *cloud, const Item *instance)
{
	if (str_eq(instance->status, "running") || str_eq(instance->status, "booting"))
		return nullptr;
	if (!str_eq(instance->status, "offline"))
		return error_new(ERR_WAITING, "%s is being provisioned", item_text(instance).text);
	TRY(linode_enable_network_helper(cloud, instance));
	g_autofree char *path = CLOUD_PATH("/linode/instances/%s/boot", instance->id);
	g_autoptr(cJSON) body = cJSON_CreateObject();
	return cloud_write(cloud, "POST", path, body, nullptr, "boot %s", item_text(instance).text);
}

static bool linode_is_private(const char *address)
{
	return g_str_has_prefix(address, "192.168.");
}

static cJSON *linode_addresses(const cJSON *raw)
{
	cJSON *list = cJSON_CreateArray();
	JSON_EACH(address, raw, "ipv4")
		if (!linode_is_private(json_get_str(address, "", "")))
			add_address(list, false, json_get_str(address, "", nullptr));
	add_address(list, false, json_get_str(raw, "ipv6", nullptr));
	JSON_EACH(address, raw, "ipv4")
		if (linode_is_private(json_get_str(address, "", "")))
			add_address(list, true, address->valuestring);
	return list;
}

static Error *cloudscale_add_network(const InstanceRequest *request, const char *name, cJSON *body)
{
	const cJSON *networks = json_get(request->infrastructure, "status.networks");
	const char *id =
	    json_get_str(name ? json_find(networks, "name", name) : json_first(networks, ""), "networkID", nullptr);
	if (!id)
		return error_new(ERR_FAILED, "its CloudscaleCluster has no network %s", name ?: "yet");
	json_set(body, "interfaces[]", JSON_OBJECT({ "network", json_str(id) }));
	return nullptr;
}

static void cloudscale_add_public(const char *family, cJSON *body)
{
	json_set(body, "interfaces[]", JSON_OBJECT({ "network", json_str("public") }));
	json_set(body, "use_ipv6", json_bool(!str_eq(family, "IPv4")));
}

static Error *cloudscale_describe(const InstanceRequest *request, cJSON **out)
{
	const cJSON *spec = json_get(request->machine, "spec");
	const char *zone = json_get_str(request->infrastructure, "spec.zone", nullptr);
	const char *region = json_get_str(request->infrastructure, "spec.region", "");
	g_autoptr(cJSON) body =
	    JSON_OBJECT({ "name", json_str(request->label) }, { "zone", zone ? json_str(zone) : json_strf("%s1", region) },
	                { "flavor", json_copy(json_get(spec, "flavor")) }, { "image", json_copy(json_get(spec, "image")) },
	                { "volume_size_gb", json_copy(json_get(spec, "rootVolumeSize")) },
	                { "tags", json_copy(json_get(spec, "tags")) }, { "ssh_keys", cJSON_CreateArray() },
	                { "user_data", json_str(request->user_data->str) });
	/* The cloudscale provider looks for this tag. */
	g_autofree char *tag =
	    g_strdup_printf("tags[capcs-cluster-%s]", json_get_str(request->infrastructure, "metadata.name", ""));
	json_set(body, tag, json_str("owned"));
	JSON_EACH(interface, spec, "interfaces") {
		if (json_is(interface, "type", "public"))
			cloudscale_add_public(json_get_str(interface, "ipFamily", nullptr), body);
		else
			TRY(cloudscale_add_network(request, json_get_str(interface, "network", nullptr), body));
	}
	if (!json_count(spec, "interfaces")) {
		cloudscale_add_public(nullptr, body);
		TRY(cloudscale_add_network(request, nullptr, body));
	}
	*out = g_steal_pointer(&body);
	return nullptr;
}

static cJSON *cloudscale_addresses(const cJSON *raw)
{
	cJSON *list = cJSON_CreateArray();
	JSON_EACH(interface, raw, "interfaces")
		JSON_EACH(address, interface, "addresses")
			add_address(list, !json_is(interface, "type", "public"), json_get_str(address, "address", nullptr));
	return list;
}

static const InstanceDriver drivers[CLOUD_COUNT] = {
	[CLOUD_LINODE] = {
		.scheme = "linode",
		.user_data_limit = LINODE_USER_DATA_LIMIT,
		.has_firewalls = true,
		.describe = linode_describe,
		.start = linode_start,
		.addresses = linode_addresses,
	},
	[CLOUD_CLOUDSCALE] = { .scheme = "cloudscale", .describe = cloudscale_describe, .addresses = cloudscale_addresses },
};

const InstanceDriver *instance_driver(CloudId cloud)
{
	return &drivers[cloud];
}
