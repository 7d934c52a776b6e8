/* Addresses. Each has an "ips" record while it is in use or reserved, and a reserved one a "reserved-ips" record too.
 */
#include "linode.h"

static Record *ip_new(const Record *owner, const char *address)
{
	return record_add(owner->account, "ips", address,
	                  JSON_OBJECT({ "address", json_str(address) }, { "region", json_str(region_of(owner)) },
	                              { "public", json_bool(!cidr_contains(PRIVATE_RANGE, address)) },
	                              { "reserved", json_bool(false) }));
}

static bool is_public(const Record *ip)
{
	return json_get_bool(ip->data, "public", false);
}

static Record *ip_give(Record *ip, Record *entity)
{
	record_link(ip, "@holder", entity);
	if (str_eq(entity->kind, "instances")) {
		record_set(ip, "linode_id", id_of(entity));
		record_set(entity, "ipv4[]", json_str(ip->id));
	}
	return ip;
}

static void ip_drop_if_unused(Record *ip)
{
	if (!json_get_bool(ip->data, "reserved", false) && !record_follow(ip, "@holder"))
		record_remove(ip);
}

Record *ip_assign_public(Call *call, Record *entity, const char *wanted)
{
	Record *ip = record_find(call->account, "ips", wanted);
	if (!wanted || (!ip && call->direct && is_ipv4(wanted))) {
		g_autofree char *address = wanted ? g_strdup(wanted) : address_new_public();
		return ip_give(ip_new(entity, address), entity);
	}
	if (!ip || !json_get_bool(ip->data, "reserved", false))
		refuse(call, "ipv4", "Must provide a single valid reserved ipv4 address");
	else if (record_follow(ip, "@holder"))
		refuse(call, "ipv4", "Address must be currently unassigned.");
	else if (same_region(call, "ipv4", ip, entity))
		return ip_give(ip, entity);
	return nullptr;
}

Record *ip_assign_private(Call *call, Record *instance)
{
	if (json_is(instance->data, "interface_generation", "linode")) {
		refuse(call, "private_ip", "Private IPs are not available with Linode Interfaces");
		return nullptr;
	}
	g_autofree char *address = address_new_within(call->account, "ips", nullptr, PRIVATE_RANGE);
	if (!address)
		refuse(call, "private_ip", "No private addresses are available");
	return address ? ip_give(ip_new(instance, address), instance) : nullptr;
}

void ips_release(const Record *entity)
{
	g_autoptr(GPtrArray) ips = records_linked(entity, "ips", "@holder");
	ARRAY_EACH(Record, ip, ips) {
		record_link(ip, "@holder", nullptr);
		record_set(ip, "linode_id", nullptr);
		record_set(ip, "rdns", nullptr);
		ip_drop_if_unused(ip);
	}
}

static void ip_render(const Record *ip, cJSON *view)
{
	g_autofree char *network = g_strconcat(ip->id, "/24", nullptr), *gateway = cidr_host(network, 1);
	g_autofree char *dashed = g_strdelimit(g_strdup(ip->id), ".", '-');
	json_set(view, "gateway", is_public(ip) ? json_str(gateway) : json_null());
	json_set(view, "prefix", json_int(is_public(ip) ? 24 : 17));
	json_set(view, "subnet_mask", json_str(is_public(ip) ? "255.255.255.0" : "255.255.128.0"));
	json_set(view, "assigned_entity", entity_render(record_follow(ip, "@holder")));
	if (is_public(ip) && json_get(view, "linode_id") && !json_get(view, "rdns"))
		json_set(view, "rdns", json_strf("%s.ip.linodeusercontent.com", dashed));
	const Record *reservation = record_find(ip->account, "reserved-ips", ip->id);
	if (reservation)
		json_set(view, "tags", json_copy(json_get(reservation->data, "tags")));
}

static bool ip_changed(Call *call, Record *ip, const cJSON *body)
{
	Record *reservation = record_find(call->account, "reserved-ips", ip->id);
	bool reserve = json_get_bool(body, "reserved", reservation);
	if (json_get(body, "rdns") && (!is_public(ip) || !record_follow(ip, "@holder")))
		return refuse(call, "rdns", "Reverse DNS can be set only on a public address that is assigned.");
	if (reserve && !is_public(ip))
		return refuse(call, "address", "Cannot reserve a private address.");
	if (reserve && !reservation) {
		record_add(call->account, "reserved-ips", ip->id,
		           JSON_OBJECT({ "address", json_str(ip->id) }, { "region", json_str(region_of(ip)) },
		                       { "tags", cJSON_CreateArray() }));
		record_set(ip, "reserved", json_bool(true));
	}
	return reserve || !reservation || resource_delete(call, reservation);
}

const Behaviour ip_behaviour = { "ips", .changed = ip_changed, .render = ip_render };

static char *reservation_identify(const Call *call, const cJSON *body)
{
	const char *chosen = json_get_str(body, "address", "");
	return call->direct && is_ipv4(chosen) ? g_strdup(chosen) : address_new_public();
}

static bool reservation_created(Call *call, Record *reservation, const cJSON *)
{
	Record *ip = record_find(call->account, "ips", reservation->id) ?: ip_new(reservation, reservation->id);
	record_set(reservation, "address", json_str(ip->id));
	record_set(ip, "reserved", json_bool(true));
	return true;
}

static bool reservation_deleting(Call *call, Record *reservation, const cJSON *)
{
	Record *ip = record_find(call->account, "ips", reservation->id);
	record_set(ip, "reserved", json_bool(false));
	ip_drop_if_unused(ip);
	return true;
}

static void reservation_render(const Record *reservation, cJSON *view)
{
	g_autoptr(cJSON) ip = resource_render(record_find(reservation->account, "ips", reservation->id));
	JSON_EACH(field, ip, "")
		json_set_member(view, field->string, json_copy(field));
}

const Behaviour reserved_ip_behaviour = {
	"reserved-ips",
	.identify = reservation_identify,
	.created = reservation_created,
	.deleting = reservation_deleting,
	.render = reservation_render,
};

static cJSON *ipv6_render(const Record *instance, const char *address, bool public)
{
	return JSON_OBJECT({ "address", json_str(address) }, { "gateway", json_str("fe80::1") },
	                   { "subnet_mask", json_str("ffff:ffff:ffff:ffff::") }, { "prefix", json_int(64) },
	                   { "type", json_str("ipv6") }, { "rdns", json_null() }, { "linode_id", id_of(instance) },
	                   { "region", json_str(region_of(instance)) }, { "public", json_bool(public) });
}

bool instance_ips_list(Call *call, Record *instance, const cJSON *)
{
	const char *range = json_get_str(instance->data, "ipv6", "");
	g_autofree char *slaac = g_strndup(range, strcspn(range, "/"));
	cJSON *reply = JSON_OBJECT({ "ipv4.public", cJSON_CreateArray() }, { "ipv4.private", cJSON_CreateArray() },
	                           { "ipv4.shared", cJSON_CreateArray() }, { "ipv4.reserved", cJSON_CreateArray() },
	                           { "ipv4.vpc", resource_render_linked(instance, "vpc-ips", "@holder") },
	                           { "ipv6.slaac", ipv6_render(instance, slaac, true) },
	                           { "ipv6.link_local", ipv6_render(instance, "fe80::2", false) },
	                           { "ipv6.global", cJSON_CreateArray() }, { "ipv6.vpc", cJSON_CreateArray() });
	g_autoptr(GPtrArray) ips = records_linked(instance, "ips", "@holder");
	ARRAY_EACH(const Record, ip, ips)
		json_set(reply, is_public(ip) ? "ipv4.public[]" : "ipv4.private[]", resource_render(ip));
	return reply_json(call, reply);
}

static void check_reserved_address(Call *call, const Record *instance, const char *address, bool public)
{
	const Record *ip = record_find(call->account, "ips", address);
	if (!public)
		refuse(call, "address", "Cannot reserve a private address.");
	else if (!is_ipv4(address))
		refuse(call, "address", "Must provide a valid reserved address");
	else if (!ip || record_follow(ip, "@holder") || !str_eq(region_of(ip), region_of(instance)))
		refuse(call, "address", "Address must be reserved and must be currently unassigned.");
}

bool instance_ip_add(Call *call, Record *instance, const cJSON *body)
{
	const char *address = json_get_str(body, "address", nullptr);
	bool public = json_get_bool(body, "public", false);
	if (!json_is(body, "type", "ipv4"))
		refuse(call, nullptr, "Only addresses of type ipv4 are currently supported.");
	if (address)
		check_reserved_address(call, instance, address, public);
	if (call->errors->child)
		return false;
	const Record *ip = public ? ip_assign_public(call, instance, address) : ip_assign_private(call, instance);
	return ip && reply_json(call, resource_render(ip));
}
