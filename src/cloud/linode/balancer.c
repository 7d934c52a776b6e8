/* NodeBalancers and reserved addresses. */
#include "linode.h"

#include <slipway/cloud/firewall.h>

#include <string.h>

/* What a port must have, whoever made it. */
static const char *const settings[][2] = {
	{ "protocol", "tcp" },
	{ "algorithm", "roundrobin" },
	{ "check", "connection" },
	{ "proxy_protocol", "none" },
};

static cJSON *config_body(const cJSON *design, const cJSON *port, const cJSON *found)
{
	/* Linode's own timings would leave a dead back end in rotation for 90 s. */
	cJSON *config = JSON_OBJECT({ "port", json_copy(json_get(port, "port")) }, { "stickiness", json_str("none") },
	                            { "check_interval", json_int(5) }, { "check_timeout", json_int(3) },
	                            { "check_attempts", json_int(2) }, { "nodes", cJSON_CreateArray() });
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		json_set(config, settings[i][0], json_str(settings[i][1]));
	JSON_EACH(backend, design, "backends") {
		g_autofree char *address = g_strdup_printf("%.*s:%d", (int)strcspn(backend->valuestring, "/"),
		                                           backend->valuestring, (int)json_get_int(port, "port", 0));
		/* A node that keeps its id keeps its connections. */
		const cJSON *node = json_find(json_get(found, "nodes"), "address", address);
		json_set(config, "nodes[]",
		         JSON_OBJECT({ "id", json_copy(json_get(node, "id")) }, { "address", json_str(address) },
		                     { "label", json_copy(json_get(design, "label")) }, { "mode", json_str("accept") }));
	}
	return config;
}

static cJSON *balancer_body(const cJSON *design)
{
	const char *firewall = json_get_str(design, "firewall", nullptr);
	cJSON *body = JSON_OBJECT({ "label", json_copy(json_get(design, "label")) },
	                          { "region", json_copy(json_get(design, "region")) },
	                          { "ipv4", json_copy(json_get(design, "address")) },
	                          { "firewall_id", firewall ? json_int(g_ascii_strtoll(firewall, nullptr, 10)) : nullptr });
	JSON_EACH(port, design, "ports")
		json_set(body, "configs[]", config_body(design, port, nullptr));
	return body;
}

static cJSON *address_body(const char *region, int)
{
	return JSON_OBJECT({ "region", json_str(region) });
}

static Error *read_nodes(Cloud *cloud, const Item *balancer, cJSON *port)
{
	g_autofree char *path =
	    CLOUD_PATH("/nodebalancers/%s/configs/%s/nodes", balancer->id, json_get_str(port, "id", ""));
	cJSON *nodes = nullptr;
	if (json_get_int(port, "up", 0) + json_get_int(port, "down", 0))
		TRY(cloud_list(cloud, path, nullptr, &nodes));
	json_set(port, "nodes", nodes);
	json_set(port, "backends", cJSON_CreateArray());
	g_autofree char *suffix = g_strdup_printf(":%d", (int)json_get_int(port, "port", 0));
	JSON_EACH(node, nodes, "") {
		const char *address = json_get_str(node, "address", "");
		g_autofree char *host = g_strndup(address, strcspn(address, ":"));
		cidrs_add(json_get(port, "backends"), host);
		if (!g_str_has_suffix(address, suffix) || !json_is(node, "mode", "accept"))
			json_set(port, "fault",
			         json_strf("has the back end %s set to %s", address, json_get_str(node, "mode", "")));
	}
	return nullptr;
}

static Error *read_ports(Cloud *cloud, const Item *balancer, bool with_backends, cJSON **out)
{
	g_autofree char *path = CLOUD_PATH("/nodebalancers/%s/configs", balancer->id);
	g_autoptr(cJSON) configs = nullptr;
	TRY(cloud_list(cloud, path, nullptr, &configs));
	g_autoptr(cJSON) ports = cJSON_CreateArray();
	JSON_EACH(config, configs, "") {
		g_autofree char *id = id_text(json_get(config, "id"));
		cJSON *port = JSON_OBJECT({ "port", json_copy(json_get(config, "port")) }, { "id", json_str(id) },
		                          { "up", json_int(json_get_int(config, "nodes_status.up", 0)) },
		                          { "down", json_int(json_get_int(config, "nodes_status.down", 0)) });
		cJSON_AddItemToArray(ports, port);
		if (with_backends)
			TRY(read_nodes(cloud, balancer, port));
		for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
			if (!json_is(config, settings[i][0], settings[i][1]))
				json_set(
				    port, "fault",
				    json_strf("has %s set to %s", settings[i][0], json_get_str(config, settings[i][0], "nothing")));
	}
	*out = g_steal_pointer(&ports);
	return nullptr;
}

/* The rules of the enabled firewall on a NodeBalancer or an instance; *out stays null if there is none. */
static Error *rules_in_force(Cloud *cloud, const char *pattern, const char *id, cJSON **out)
{
	g_autofree char *path = CLOUD_PATH(pattern, id);
	g_autoptr(cJSON) firewalls = nullptr;
	TRY(cloud_list(cloud, path, nullptr, &firewalls));
	*out = json_copy(json_get(json_find(firewalls, "status", "enabled"), "rules"));
	return nullptr;
}

static Error *find_exposed(Cloud *cloud, const Item *balancer, cJSON *port)
{
	TRY(read_nodes(cloud, balancer, port));
	TRY(inventory_list(cloud, ITEM_INSTANCE, LISTING_AGE_MS, nullptr));
	JSON_EACH(backend, port, "backends") {
		g_autoptr(Item) instance = instance_at(cloud, balancer->region, backend->valuestring);
		g_autoptr(cJSON) rules = nullptr;
		if (!instance || !*instance->address)
			continue;
		TRY(rules_in_force(cloud, "/linode/instances/%s/firewalls", instance->id, &rules));
		g_autoptr(cJSON) admitted = firewall_admits(rules, json_get_int(port, "port", 0));
		if (cidrs_open(admitted)) {
			json_set(port, "exposed", json_strf("%s at %s", item_text(instance).text, instance->address));
			break;
		}
	}
	return nullptr;
}

static Error *read_exposure(Cloud *cloud, const Item *balancer, cJSON *ports)
{
	g_autoptr(cJSON) rules = nullptr;
	TRY(rules_in_force(cloud, "/nodebalancers/%s/firewalls", balancer->id, &rules));
	JSON_EACH(port, ports, "") {
		json_set(port, "allowed", firewall_admits(rules, json_get_int(port, "port", 0)));
		if (!cidrs_open(json_get(port, "allowed")))
			TRY(find_exposed(cloud, balancer, port));
	}
	return nullptr;
}

static Error *put_port(Cloud *cloud, const Item *balancer, const cJSON *design, const cJSON *port, const cJSON *found)
{
	g_autofree char *path =
	    found ? CLOUD_PATH("/nodebalancers/%s/configs/%s/rebuild", balancer->id, json_get_str(found, "id", ""))
	          : CLOUD_PATH("/nodebalancers/%s/configs", balancer->id);
	g_autoptr(cJSON) body = config_body(design, port, found);
	return cloud_write(cloud, "POST", path, body, nullptr, "%s port %d of %s, with %d back end%s",
	                   found ? "set" : "add", (int)json_get_int(port, "port", 0), item_text(balancer).text,
	                   json_count(body, "nodes"), json_count(body, "nodes") == 1 ? "" : "s");
}

static Error *remove_port(Cloud *cloud, const Item *balancer, const cJSON *found)
{
	g_autofree char *path = CLOUD_PATH("/nodebalancers/%s/configs/%s", balancer->id, json_get_str(found, "id", ""));
	return cloud_write(cloud, "DELETE", path, nullptr, nullptr, "remove port %d of %s",
	                   (int)json_get_int(found, "port", 0), item_text(balancer).text);
}

static Error *reserve_address(Cloud *cloud, const char *address)
{
	g_autofree char *path = CLOUD_PATH("/networking/ips/%s", address);
	g_autoptr(cJSON) body = JSON_OBJECT({ "reserved", json_bool(true) });
	TRY(cloud_write(cloud, "PUT", path, body, nullptr, "reserve the address %s", address));
	g_autofree char *reserved = CLOUD_PATH("/networking/reserved/ips/%s", address);
	plan_side_effect(cloud, reserved, JSON_OBJECT({ "address", json_str(address) }));
	return nullptr;
}

static Error *set_reverse_dns(Cloud *cloud, const Item *address, const char *name)
{
	g_autofree char *path = CLOUD_PATH("/networking/ips/%s", address->id);
	g_autoptr(cJSON) body = JSON_OBJECT({ "rdns", name ? json_str(name) : json_null() });
	return cloud_write(cloud, "PUT", path, body, nullptr, "set the reverse DNS of %s to %s", address->id,
	                   name ? name : "its default");
}

const Provider linode_provider = {
	.built_whole = true,
	.uses_firewall = true,
	.balancer_body = balancer_body,
	.address_body = address_body,
	.read_ports = read_ports,
	.read_exposure = read_exposure,
	.put_port = put_port,
	.remove_port = remove_port,
	.reserve_address = reserve_address,
	.set_reverse_dns = set_reverse_dns,
};
