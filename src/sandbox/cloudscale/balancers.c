/* Load balancers, with their pools, members, listeners and health monitors. */
#include "cloudscale.h"

static Record *balancer_of(const Record *part)
{
	return str_eq(part->kind, "load-balancers") ? (Record *)part : balancer_of(record_follow(part, "@parent"));
}

/* Any change to a part is a change to its load balancer, which takes one at a time. */
static bool begin_change(Call *call, Record *part, const cJSON *)
{
	Record *balancer = balancer_of(part);
	if (!call->direct && !status_settled(balancer) && !status_is_new(balancer))
		return refuse_with(call, 409, "The load balancer is changing. Try again later.");
	status_begin(call, balancer, "change_ms", STATUSES("changing", "running"));
	return true;
}

/* Of one kind, in all of a load balancer's pools. */
static GPtrArray *parts_of(const Record *balancer, const char *kind)
{
	GPtrArray *parts = g_ptr_array_new();
	g_autoptr(GPtrArray) pools = records_linked(balancer, "pools", "@parent");
	ARRAY_EACH(const Record, pool, pools)
		g_ptr_array_extend_and_steal(parts, records_linked(pool, kind, "@parent"));
	return parts;
}

void listeners_touch(const Record *balancer)
{
	g_autoptr(GPtrArray) listeners = balancer ? parts_of(balancer, "listeners") : nullptr;
	ARRAY_EACH(Record, listener, listeners)
		record_touch(listener);
}

static Backend backend_of(const Record *member)
{
	Backend backend = { member->account, .port = (int)json_get_int(member->data, "protocol_port", 0) };
	g_strlcpy(backend.address, json_get_str(member->data, "address", ""), sizeof backend.address);
	const Record *port = address_holder(member->account, "ports", record_follow(member, "@subnet"), backend.address);
	const Record *owner = record_follow(port, "@parent");
	if (owner && str_eq(owner->kind, "servers") && str_eq(status_now(owner), "running"))
		backend.machine = owner;
	return backend;
}

static const char *monitor_status(const Record *member)
{
	if (!records_first(records_linked(record_follow(member, "@parent"), "monitors", "@parent")))
		return "no_monitor";
	Backend backend = backend_of(member);
	return !status_settled(balancer_of(member)) ? "changing" : backend_is_up(&backend) ? "up" : "down";
}

static bool balancer_created(Call *call, Record *balancer, const cJSON *body)
{
	const Record *subnet = record_find_json(call->account, "subnets", json_get(body, "vip_addresses[0].subnet"));
	if (!subnet && json_count(body, "vip_addresses"))
		return refuse(call, "vip_addresses", "A VIP address needs a subnet.");
	if (!subnet)
		port_add_public(balancer, true);
	else if (!port_add_private(call, balancer, subnet, json_get_str(body, "vip_addresses[0].address", nullptr)))
		return false;
	return true;
}

static void balancer_render(const Record *balancer, cJSON *view)
{
	g_autoptr(GPtrArray) ports = records_linked(balancer, "ports", "@parent");
	ARRAY_EACH(const Record, port, ports)
		json_set(view, "vip_addresses[]", port_render(port));
	g_autoptr(GPtrArray) members = parts_of(balancer, "members"), listeners = parts_of(balancer, "listeners");
	guint down = 0;
	ARRAY_EACH(const Record, member, members)
		down += str_eq(monitor_status(member), "down");
	if (json_is(view, "status", "running") && listeners->len && (down || !members->len))
		json_set(view, "status", json_str(down == members->len ? "error" : "degraded"));
}

const Behaviour load_balancer_behaviour = {
	"load-balancers",         .created = balancer_created, .changed = begin_change,
	.deleting = begin_change, .render = balancer_render,
};

const Behaviour pool_behaviour = { "pools", .changed = begin_change, .deleting = begin_change };

static void part_render(const Record *part, cJSON *view)
{
	json_set(view, "pool", stub_of(record_follow(part, "@parent")));
	json_set(view, "load_balancer", stub_of(balancer_of(part)));
}

/* Takes siblings. */
static bool has_twin(const Record *part, GPtrArray *siblings, const char *field, const char *other_field)
{
	g_autoptr(GPtrArray) all = siblings;
	ARRAY_EACH(const Record, other, all)
		if (other != part && json_equal(json_get(other->data, field), json_get(part->data, field)) &&
		    json_equal(json_get(other->data, other_field), json_get(part->data, other_field)))
			return true;
	return false;
}

static bool member_created(Call *call, Record *member, const cJSON *body)
{
	const Record *subnet = record_follow(member, "@subnet");
	if (!cidr_contains(json_get_str(subnet->data, "cidr", ""), json_get_str(body, "address", "")))
		return refuse(call, "address", "Must be within the subnet.");
	return !has_twin(member, records_linked(record_follow(member, "@parent"), "members", "@parent"), "address",
	                 "protocol_port") ||
	       refuse(call, nullptr, "The pool already has a member with this address and port.");
}

static void member_render(const Record *member, cJSON *view)
{
	part_render(member, view);
	json_set(view, "monitor_status", json_str(monitor_status(member)));
}

const Behaviour member_behaviour = {
	"members", .created = member_created, .changed = begin_change, .deleting = begin_change, .render = member_render,
};

static bool monitor_created(Call *call, Record *monitor, const cJSON *)
{
	return records_first(records_linked(record_follow(monitor, "@parent"), "monitors", "@parent")) == monitor ||
	       refuse(call, "pool", "The pool already has a health monitor.");
}

const Behaviour monitor_behaviour = {
	"monitors", .created = monitor_created, .changed = begin_change, .deleting = begin_change, .render = part_render,
};

static bool listener_changed(Call *call, Record *listener, const cJSON *body)
{
	if (has_twin(listener, parts_of(balancer_of(listener), "listeners"), "protocol_port", "protocol"))
		return refuse(call, "protocol_port", "The load balancer already has a listener on this port.");
	return begin_change(call, listener, body);
}

static void listener_addresses(const Record *listener, GPtrArray *addresses)
{
	const char *own = public_address(balancer_of(listener), 4);
	if (own)
		g_ptr_array_add(addresses, (char *)own);
	g_autoptr(GPtrArray) floating = records_linked(balancer_of(listener), "floating-ips", "@balancer");
	ARRAY_EACH(const Record, ip, floating)
		g_ptr_array_add(addresses, ip->id);
}

static bool listener_admits(const Record *listener, const char *source)
{
	const cJSON *allowed = json_get(listener->data, "allowed_cidrs");
	return !cJSON_GetArraySize(allowed) || cidrs_contain(allowed, source);
}

static void listener_backends(const Record *listener, GArray *backends)
{
	g_autoptr(GPtrArray) members = records_linked(record_follow(listener, "@parent"), "members", "@parent");
	ARRAY_EACH(const Record, member, members) {
		Backend backend = backend_of(member);
		if (json_get_bool(member->data, "enabled", true))
			g_array_append_val(backends, backend);
	}
}

const Behaviour listener_behaviour = {
	"listeners",
	.changed = listener_changed,
	.deleting = begin_change,
	.render = part_render,
	.frontend = &(const Frontend){ "protocol_port", listener_addresses, listener_admits, listener_backends },
};
