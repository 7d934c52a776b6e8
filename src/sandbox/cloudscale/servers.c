/* Servers and their groups. */
#include "cloudscale.h"

constexpr int LARGEST_GROUP = 4;

static bool add_interface(Call *call, const Record *server, const cJSON *interface, bool ipv6)
{
	if (json_is(interface, "network", "public")) {
		port_add_public(server, ipv6);
		return true;
	}
	const Record *network = record_find_json(call->account, "networks", json_get(interface, "network"));
	const Record *subnet = record_find_json(call->account, "subnets", json_get(interface, "addresses[0].subnet"));
	if (network && !subnet)
		subnet = records_first(records_linked(network, "subnets", "@parent"));
	if (!subnet)
		return refuse(call, "interfaces", "Each interface needs a network that has a subnet.");
	return port_add_private(call, server, subnet, json_get_str(interface, "addresses[0].address", nullptr));
}

/* A custom image, "custom:SLUG", is taken on trust. */
static bool store_image(Call *call, Record *server, const char *slug)
{
	const Record *image = record_find(CATALOGUE, "cloudscale-images", slug);
	record_set(server, "image", image ? json_copy(image->data) : JSON_OBJECT({ "slug", json_str(slug) }));
	return image || g_str_has_prefix(slug, "custom:") || refuse(call, "image", "image is not valid");
}

static bool join_group(Call *call, Record *server, const Record *group)
{
	g_autoptr(GPtrArray) members = records_linked(group, "servers", "@groups");
	record_link(server, "@groups", group);
	return members->len < LARGEST_GROUP ||
	       refuse(call, "server_groups", "A server group holds at most %d servers.", LARGEST_GROUP);
}

static bool server_created(Call *call, Record *server, const cJSON *body)
{
	const char *user_data = json_get_str(body, "user_data", "");
	if (!call->direct && !json_get(body, "ssh_keys") && !json_get(body, "password"))
		return refuse(call, "ssh_keys", "Either ssh_keys or password is required.");
	g_autofree char *encoded = g_base64_encode((const guchar *)user_data, strlen(user_data));
	record_set(server, "_user_data", json_str(encoded));
	record_set(server, "volumes[]",
	           JSON_OBJECT({ "type", json_str("ssd") }, { "size_gb", json_copy(json_get(body, "volume_size_gb")) }));
	JSON_EACH(interface, body, "interfaces")
		if (!add_interface(call, server, interface, json_get_bool(body, "use_ipv6", true)))
			return false;
	status_begin(call, server, "boot_ms", STATUSES("changing", "running"));
	const Record *group = record_find_json(call->account, "server-groups", json_get(body, "server_groups[0]"));
	return store_image(call, server, json_get_str(body, "image", "")) && (!group || join_group(call, server, group));
}

static void server_render(const Record *server, cJSON *view)
{
	const Record *group = record_follow(server, "@groups");
	json_set(view, "server_groups", JSON_LIST(group ? stub_of(group) : nullptr));
	cJSON *interfaces = cJSON_CreateArray();
	g_autoptr(GPtrArray) ports = records_linked(server, "ports", "@parent");
	ARRAY_EACH(const Record, port, ports) {
		const Record *network = record_follow(record_follow(port, "@subnet"), "@parent");
		cJSON *interface = network ? nullptr : json_find(interfaces, "type", "public");
		if (!interface) {
			interface =
			    JSON_OBJECT({ "type", json_str(network ? "private" : "public") },
			                { "network", network ? stub_of(network) : JSON_OBJECT({ "name", json_str("public") }) });
			cJSON_AddItemToArray(interfaces, interface);
		}
		json_set(interface, "addresses[]", port_render(port));
	}
	json_set(view, "interfaces", interfaces);
}

static bool head_for(Call *call, Record *server, const char *status)
{
	if (!call->direct && !status_settled(server))
		return refuse(call, nullptr, "The server is changing. Try again later.");
	status_begin(call, server, "boot_ms", STATUSES("changing", status));
	return true;
}

static bool start(Call *call, Record *server, const cJSON *)
{
	return head_for(call, server, "running");
}

static bool stop(Call *call, Record *server, const cJSON *)
{
	return head_for(call, server, "stopped");
}

const Behaviour server_behaviour = {
	"servers",
	.created = server_created,
	.render = server_render,
	.actions =
	    (const Action[]){ { "POST", "start", start }, { "POST", "reboot", start }, { "POST", "stop", stop }, {} },
};

static void group_render(const Record *group, cJSON *view)
{
	json_set(view, "servers", stubs_of(group, "servers", "@groups"));
}

const Behaviour server_group_behaviour = { "server-groups", .render = group_render };
