/* Load balancers and floating IPs. A port is a pool with its members, a monitor and a listener. */
#include "../client/client.h"

#include <string.h>

#define POOLS "/load-balancers/pools"
#define LISTENERS "/load-balancers/listeners"
#define MONITORS "/load-balancers/health-monitors"

constexpr int CHANGE_POLL_MS = 1000;

/* The port that a change is for. */
typedef struct {
	Cloud *cloud;
	const Item *balancer;
	int number;
} Work;

static cJSON *balancer_body(const cJSON *design)
{
	return JSON_OBJECT({ "name", json_copy(json_get(design, "label")) },
	                   { "flavor", json_copy(json_get(design, "plan")) },
	                   { "zone", json_copy(json_get(design, "region")) },
	                   { "vip_addresses[0].subnet", json_copy(json_get(design, "vip_subnet")) });
}

static cJSON *address_body(const char *region, int version)
{
	return JSON_OBJECT({ "ip_version", json_int(version) }, { "region", json_str(region) });
}

static Error *read_members(Cloud *cloud, cJSON *port)
{
	g_autofree char *path = CLOUD_PATH(POOLS "/%s/members", json_get_str(port, "id", ""));
	cJSON *members = nullptr;
	TRY(cloud_list(cloud, path, nullptr, &members));
	json_set(port, "members", members);
	json_set(port, "backends", cJSON_CreateArray());
	int up = 0;
	JSON_EACH(member, members, "") {
		const char *address = json_get_str(member, "address", "");
		cidrs_add(json_get(port, "backends"), address);
		up += json_is(member, "monitor_status", "up");
		if (!json_get_bool(member, "enabled", true) ||
		    !json_equal(json_get(member, "protocol_port"), json_get(port, "port")))
			json_set(port, "fault", json_strf("has the member %s disabled or on another port", address));
	}
	json_set(port, "up", json_int(up));
	json_set(port, "down", json_int(json_count(members, "") - up));
	return nullptr;
}

static cJSON *port_of_pool(const cJSON *pool, const cJSON *listeners, const cJSON *monitors)
{
	const char *id = json_get_str(pool, "uuid", ""), *in_name = strrchr(json_get_str(pool, "name", ""), '-');
	const cJSON *listener = json_find(listeners, "pool.uuid", id), *monitor = json_find(monitors, "pool.uuid", id);
	const cJSON *cidrs = json_get(listener, "allowed_cidrs");
	/* Until it has a listener, only its name says which port a pool is for. */
	int64_t number = json_get_int(listener, "protocol_port", in_name ? g_ascii_strtoll(in_name + 1, nullptr, 10) : 0);
	return JSON_OBJECT({ "port", json_int(number) }, { "id", json_str(id) },
	                   { "listener", json_copy(json_get(listener, "uuid")) },
	                   { "monitor", json_copy(json_get(monitor, "uuid")) },
	                   { "allowed", !listener || json_count(cidrs, "") ? cidrs_from(cidrs) : nullptr },
	                   { "fault", json_str(!listener  ? "has no listener"
	                                       : !monitor ? "has no monitor"
	                                                  : nullptr) });
}

static Error *read_ports(Cloud *cloud, const Item *balancer, bool, cJSON **out)
{
	g_autoptr(cJSON) pools = nullptr;
	g_autoptr(cJSON) listeners = nullptr;
	g_autoptr(cJSON) monitors = nullptr;
	g_autoptr(cJSON) ports = cJSON_CreateArray();
	TRY(cloud_list(cloud, POOLS, nullptr, &pools));
	TRY(cloud_list(cloud, LISTENERS, nullptr, &listeners));
	TRY(cloud_list(cloud, MONITORS, nullptr, &monitors));
	JSON_EACH(pool, pools, "")
		if (json_is(pool, "load_balancer.uuid", balancer->id)) {
			cJSON *port = port_of_pool(pool, listeners, monitors);
			cJSON_AddItemToArray(ports, port);
			TRY(read_members(cloud, port));
		}
	*out = g_steal_pointer(&ports);
	return nullptr;
}

/* cloudscale has no firewall, so a server with a public address answers there too. */
static Error *read_exposure(Cloud *cloud, const Item *balancer, cJSON *ports)
{
	JSON_EACH(port, ports, "") {
		if (cidrs_open(json_get(port, "allowed")))
			continue;
		TRY(inventory_list(cloud, ITEM_INSTANCE, LISTING_AGE_MS, nullptr));
		JSON_EACH(member, port, "members") {
			g_autoptr(Item) server = instance_at(cloud, balancer->region, json_get_str(member, "address", ""));
			if (server && *server->address)
				json_set(port, "exposed", json_strf("%s at %s", item_text(server).text, server->address));
		}
	}
	return nullptr;
}

/* A load balancer takes one change at a time. */
static Error *await_turn(Cloud *cloud, const Item *balancer)
{
	g_autoptr(Item) now = nullptr;
	TRY(item_get(cloud, ITEM_BALANCER, balancer->id, &now));
	if (!str_eq(now->status, "changing"))
		return nullptr;
	return error_retry_after(error_new(ERR_WAITING, "waiting for %s to finish a change", item_text(now).text),
	                         CHANGE_POLL_MS);
}

/* Takes body. id may be null, to create. */
static Error *change(const Work *work, const char *method, const char *collection, const char *id, cJSON *body,
                     const char *what, cJSON **out)
{
	g_autoptr(cJSON) owned = body;
	g_autofree char *last = id ? CLOUD_PATH("/%s", id) : nullptr, *path = g_strconcat(collection, last, nullptr);
	TRY(await_turn(work->cloud, work->balancer));
	return cloud_write(work->cloud, method, path, body, out, "%s port %d of %s", what, work->number,
	                   item_text(work->balancer).text);
}

static cJSON *part_name(const Work *work)
{
	return json_strf("%s-%d", work->balancer->label, work->number);
}

static Error *put_members(const Work *work, const char *pool, const cJSON *design, const cJSON *found)
{
	g_autofree char *path = CLOUD_PATH(POOLS "/%s/members", pool);
	g_autoptr(cJSON) kept = cJSON_CreateArray();
	JSON_EACH(member, found, "members") {
		const char *address = json_get_str(member, "address", "");
		g_autofree char *what = g_strdup_printf("remove the member %s from", address);
		if (cidrs_cover(json_get(design, "backends"), address) && json_get_bool(member, "enabled", true) &&
		    json_get_int(member, "protocol_port", 0) == work->number)
			cidrs_add(kept, address);
		else
			TRY(change(work, "DELETE", path, json_get_str(member, "uuid", ""), nullptr, what, nullptr));
	}
	JSON_EACH(backend, design, "backends") {
		g_autofree char *address = g_strndup(backend->valuestring, strcspn(backend->valuestring, "/"));
		g_autofree char *what = g_strdup_printf("add the member %s to", address);
		if (!cidrs_cover(kept, address))
			TRY(change(work, "POST", path, nullptr,
			           JSON_OBJECT({ "name", json_str(address) }, { "address", json_str(address) },
			                       { "subnet", json_copy(json_get(design, "subnet")) },
			                       { "protocol_port", json_int(work->number) }),
			           what, nullptr));
	}
	return nullptr;
}

/* An empty list admits everyone. */
static cJSON *allowed_cidrs(const cJSON *port)
{
	return json_get(port, "allowed") ? json_copy(json_get(port, "allowed")) : cJSON_CreateArray();
}

static Error *put_port(Cloud *cloud, const Item *balancer, const cJSON *design, const cJSON *port, const cJSON *found)
{
	const Work work = { cloud, balancer, (int)json_get_int(port, "port", 0) };
	const char *listener = json_get_str(found, "listener", nullptr);
	if (listener && !json_equal(json_get(port, "allowed"), json_get(found, "allowed")))
		TRY(change(&work, "PATCH", LISTENERS, listener, JSON_OBJECT({ "allowed_cidrs", allowed_cidrs(port) }),
		           "set who may connect to", nullptr));
	g_autoptr(cJSON) made = nullptr;
	if (!found)
		TRY(change(&work, "POST", POOLS, nullptr,
		           JSON_OBJECT({ "name", part_name(&work) }, { "load_balancer", json_str(balancer->id) },
		                       { "algorithm", json_copy(json_get(design, "algorithm")) },
		                       { "protocol", json_str("tcp") }),
		           "add a pool for", &made));
	const char *pool = found ? json_get_str(found, "id", "") : json_get_str(made, "uuid", "");
	TRY(put_members(&work, pool, design, found));
	if (!json_get(found, "monitor")) {
		cJSON *monitor = JSON_OBJECT({ "pool", json_str(pool) }, { "type", json_str("tcp") });
		JSON_EACH(setting, design, "monitor")
			json_set_member(monitor, setting->string, json_copy(setting));
		TRY(change(&work, "POST", MONITORS, nullptr, monitor, "add a monitor for", nullptr));
	}
	if (listener)
		return nullptr;
	return change(&work, "POST", LISTENERS, nullptr,
	              JSON_OBJECT({ "name", part_name(&work) }, { "pool", json_str(pool) }, { "protocol", json_str("tcp") },
	                          { "protocol_port", json_int(work.number) }, { "allowed_cidrs", allowed_cidrs(port) }),
	              "listen on", nullptr);
}

static Error *remove_port(Cloud *cloud, const Item *balancer, const cJSON *found)
{
	const Work work = { cloud, balancer, (int)json_get_int(found, "port", 0) };
	const char *listener = json_get_str(found, "listener", nullptr);
	if (listener)
		TRY(change(&work, "DELETE", LISTENERS, listener, nullptr, "stop listening on", nullptr));
	return change(&work, "DELETE", POOLS, json_get_str(found, "id", ""), nullptr, "remove the pool for", nullptr);
}

static Error *point_address(Cloud *cloud, const Item *address, const Item *balancer)
{
	g_autofree char *path = CLOUD_PATH("/floating-ips/%s", address->id);
	g_autoptr(cJSON) body = JSON_OBJECT({ "load_balancer", json_str(balancer->id) });
	TRY(await_turn(cloud, balancer));
	TRY(cloud_write(cloud, "PATCH", path, body, nullptr, "point %s at %s", address->id, item_text(balancer).text));
	cJSON *moved = json_copy(address->raw ? address->raw : body);
	json_set(moved, "network", json_str(address->id));
	json_set(moved, "load_balancer.uuid", json_str(balancer->id));
	plan_side_effect(cloud, path, moved);
	return nullptr;
}

static Error *set_reverse_dns(Cloud *cloud, const Item *address, const char *name)
{
	g_autofree char *path = CLOUD_PATH("/floating-ips/%s", address->id);
	g_autoptr(cJSON) body = JSON_OBJECT({ "reverse_ptr", name ? json_str(name) : json_null() });
	return cloud_write(cloud, "PATCH", path, body, nullptr, "set the reverse DNS of %s to %s", address->id,
	                   name ? name : "its default");
}

const Provider cloudscale_provider = {
	.has_ipv6_addresses = true,
	.balancer_body = balancer_body,
	.address_body = address_body,
	.read_ports = read_ports,
	.read_exposure = read_exposure,
	.put_port = put_port,
	.remove_port = remove_port,
	.point_address = point_address,
	.set_reverse_dns = set_reverse_dns,
};
