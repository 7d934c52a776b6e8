/* NodeBalancers, their configs and their nodes. */
#include "linode.h"

/* Traffic and health checks come from this range. */
#define BALANCER_SOURCE "192.168.255.2"

static bool balancer_created(Call *call, Record *balancer, const cJSON *body)
{
	label_by_default(balancer, "balancer");
	const Record *ip = ip_assign_public(call, balancer, json_get_str(body, "ipv4", nullptr));
	if (!ip)
		return false;
	g_autofree char *dashed = g_strdelimit(g_strdup(ip->id), ".", '-'), *ipv6 = address_new_ipv6();
	record_set(balancer, "ipv4", json_str(ip->id));
	record_set(balancer, "ipv6", json_str(ipv6));
	record_set(balancer, "hostname", json_strf("%s.ip.linodeusercontent.com", dashed));
	return firewall_attach_named(call, balancer, body) &&
	       resource_create_each(call, "nodebalancer-vpcs", balancer, body, "vpcs") &&
	       resource_create_each(call, "configs", balancer, body, "configs");
}

const Behaviour nodebalancer_behaviour = {
	"nodebalancers",
	.created = balancer_created,
	.deleting = entity_deleting,
	.render = entity_render_locks,
	.actions =
	    (const Action[]){ { "GET", "firewalls", firewalls_list }, { "PUT", "firewalls", firewalls_replace }, {} },
};

static const Record *balancer_of(const Record *part)
{
	return str_eq(part->kind, "nodebalancers") ? part : balancer_of(record_follow(part, "@parent"));
}

static bool part_deleting(Call *call, Record *part, const cJSON *)
{
	return entity_unlocked(call, balancer_of(part), true);
}

static Backend backend_of(const Record *node)
{
	Backend backend = { node->account };
	g_autofree char *address = endpoint_split(json_get_str(node->data, "address", ""), &backend.port);
	g_strlcpy(backend.address, address, sizeof backend.address);
	const Record *subnet = record_follow(node, "@subnet"), *instance = instance_at(node->account, address, subnet);
	if (instance && str_eq(status_now(instance), "running") &&
	    (subnet || json_get_bool(instance->data, "_has_private_network", true)) &&
	    firewall_admits(instance, BALANCER_SOURCE, backend.port))
		backend.machine = instance;
	return backend;
}

static const char *node_status(const Record *node)
{
	Backend backend = backend_of(node);
	return !status_settled(node) ? "Unknown" : backend_is_up(&backend) ? "UP" : "DOWN";
}

static bool node_changed(Call *call, Record *node, const cJSON *)
{
	const char *endpoint = json_get_str(node->data, "address", "");
	if (json_is(node->before, "address", endpoint))
		return true;
	int port = 0;
	g_autofree char *address = endpoint_split(endpoint, &port);
	const Record *subnet = record_follow(node, "@subnet");
	if (!address || !cidr_contains(subnet ? json_get_str(subnet->data, "ipv4", "") : PRIVATE_RANGE, address))
		return refuse(call, "address", "Must be a valid private IPv4 address and a port");
	const Record *instance = instance_at(call->account, address, subnet);
	if (!call->direct && (!instance || !str_eq(region_of(instance), region_of(node))))
		return refuse(call, "address", "Must be an address of one of your Linodes in this region");
	if (subnet)
		record_set(node, "vpc_config_id",
		           id_of(records_first(records_linked(balancer_of(node), "nodebalancer-vpcs", "@parent"))));
	status_begin(call, node, "change_ms", STATUSES("Unknown", "checked"));
	return true;
}

static void node_render(const Record *node, cJSON *view)
{
	json_set(view, "status", json_str(node_status(node)));
	json_set(view, "config_id", id_of(record_follow(node, "@parent")));
	json_set(view, "nodebalancer_id", id_of(balancer_of(node)));
}

const Behaviour node_behaviour = { "nodes", .changed = node_changed, .deleting = part_deleting, .render = node_render };

static bool config_created(Call *call, Record *config, const cJSON *body)
{
	return resource_create_each(call, "nodes", config, body, "nodes");
}

static bool config_changed(Call *call, Record *config, const cJSON *)
{
	const cJSON *data = config->data;
	g_autoptr(GPtrArray) siblings = records_linked(balancer_of(config), "configs", "@parent");
	ARRAY_EACH(const Record, other, siblings)
		if (other != config && json_equal(json_get(other->data, "port"), json_get(data, "port")) &&
		    json_is(other->data, "protocol", "udp") == json_is(data, "protocol", "udp"))
			return refuse(call, "port", "Port is already in use by another config on this NodeBalancer");
	if (json_get_int(data, "check_interval", 0) <= json_get_int(data, "check_timeout", 0))
		return refuse(call, "check_interval", "check_interval must be greater than check_timeout");
	return json_is(data, "proxy_protocol", "none") || json_is(data, "protocol", "tcp") ||
	       refuse(call, "proxy_protocol", "Proxy Protocol is only available for TCP");
}

static void config_render(const Record *config, cJSON *view)
{
	g_autoptr(GPtrArray) nodes = records_linked(config, "nodes", "@parent");
	int up = 0;
	ARRAY_EACH(const Record, node, nodes)
		up += str_eq(node_status(node), "UP");
	json_set(view, "nodebalancer_id", id_of(balancer_of(config)));
	json_set(view, "nodes_status", JSON_OBJECT({ "up", json_int(up) }, { "down", json_int(nodes->len - up) }));
}

static bool config_rebuild(Call *call, Record *config, const cJSON *body)
{
	if (!body_check(call, "rebuild-config", body) || !resource_update(call, config, body))
		return false;
	g_autoptr(GPtrArray) left_out = records_linked(config, "nodes", "@parent");
	int index = 0;
	JSON_EACH(item, body, "nodes") {
		g_string_printf(call->place, "nodes[%d].", index++);
		Record *node = record_find_json(call->account, "nodes", json_get(item, "id"));
		if (json_get(item, "id") && !g_ptr_array_remove(left_out, node))
			return refuse(call, "id", "Node not found");
		if (node ? !resource_update(call, node, item) : !resource_create(call, "nodes", config, item))
			return false;
	}
	ARRAY_EACH(Record, node, left_out)
		if (!resource_delete(call, node))
			return false;
	return reply_json(call, resource_render(config));
}

static void config_addresses(const Record *config, GPtrArray *addresses)
{
	g_ptr_array_add(addresses, json_get(balancer_of(config)->data, "ipv4")->valuestring);
}

static bool config_admits(const Record *config, const char *source)
{
	return firewall_admits(balancer_of(config), source, (int)json_get_int(config->data, "port", 0));
}

static void add_backends(const Record *config, const char *mode, GArray *backends)
{
	g_autoptr(GPtrArray) nodes = records_linked(config, "nodes", "@parent");
	ARRAY_EACH(const Record, node, nodes) {
		Backend backend = backend_of(node);
		if (json_is(node->data, "mode", mode))
			g_array_append_val(backends, backend);
	}
}

static void config_backends(const Record *config, GArray *backends)
{
	add_backends(config, "accept", backends);
	if (!backends->len)
		add_backends(config, "backup", backends);
}

const Behaviour config_behaviour = {
	"configs",
	.created = config_created,
	.changed = config_changed,
	.deleting = part_deleting,
	.render = config_render,
	.actions = (const Action[]){ { "POST", "rebuild", config_rebuild }, {} },
	.frontend = &(const Frontend){ "port", config_addresses, config_admits, config_backends },
};
