/* Networks, subnets, the addresses in use, and floating IPs. */
#include "cloudscale.h"

static bool network_created(Call *call, Record *network, const cJSON *body)
{
	if (!json_get_bool(body, "auto_create_ipv4_subnet", true))
		return true;
	g_autoptr(cJSON) subnet =
	    JSON_OBJECT({ "network", json_str(network->id) },
	                { "cidr", json_strf("172.16.%d.0/24", (int)(state_next(call->account, "subnets") % 256)) });
	return resource_create(call, "subnets", nullptr, subnet);
}

static void network_render(const Record *network, cJSON *view)
{
	json_set(view, "subnets", stubs_of(network, "subnets", "@parent"));
}

const Behaviour network_behaviour = { "networks", .created = network_created, .render = network_render };

static bool subnet_changed(Call *call, Record *subnet, const cJSON *)
{
	const char *cidr = json_get_str(subnet->data, "cidr", "");
	const char *gateway = json_get_str(subnet->data, "gateway_address", nullptr);
	if (cidr_bits(cidr) > 24)
		return refuse(call, "cidr", "The subnet must be at least a /24.");
	g_autoptr(GPtrArray) siblings =
	    records_where(subnet->account, "subnets", "@parent", json_get_str(subnet->data, "@parent", ""));
	ARRAY_EACH(const Record, sibling, siblings)
		if (sibling != subnet && json_is(sibling->data, "cidr", cidr))
			return refuse(call, "cidr", "The network already has this subnet.");
	return !gateway || cidr_contains(cidr, gateway) || refuse(call, "gateway_address", "Must be within the subnet.");
}

const Behaviour subnet_behaviour = { "subnets", .changed = subnet_changed };

static void port_new(const Record *owner, const Record *subnet, const char *address)
{
	g_autofree char *id = address_id(subnet, address);
	Record *port = record_add(owner->account, "ports", id, JSON_OBJECT({ "address", json_str(address) }));
	record_link(port, "@parent", owner);
	record_link(port, "@subnet", subnet);
}

bool port_add_private(Call *call, const Record *owner, const Record *subnet, const char *wanted)
{
	const char *cidr = json_get_str(subnet->data, "cidr", "");
	g_autofree char *address = g_strdup(wanted) ?: address_new_within(call->account, "ports", subnet, cidr);
	if (!str_eq(zone_of(subnet), zone_of(owner)))
		return refuse(call, "subnet", "The subnet is in another zone.");
	if (!address || !cidr_contains(cidr, address) || address_holder(call->account, "ports", subnet, address))
		return refuse(call, "address", "The address is in use or outside the subnet.");
	port_new(owner, subnet, address);
	return true;
}

void port_add_public(const Record *owner, bool with_ipv6)
{
	g_autofree char *ipv4 = address_new_public(), *ipv6 = with_ipv6 ? address_new_ipv6() : nullptr;
	port_new(owner, nullptr, ipv4);
	if (ipv6)
		port_new(owner, nullptr, ipv6);
}

static cJSON *usual_ptr(const char *address)
{
	g_autofree char *dashed = g_strdelimit(g_strdup(address), ".:", '-');
	return json_strf("%s.cust.cloudscale.ch", dashed);
}

static int version_of(const char *address)
{
	return is_ipv4(address) ? 4 : 6;
}

cJSON *port_render(const Record *port)
{
	const char *address = json_get_str(port->data, "address", "");
	const Record *subnet = record_follow(port, "@subnet");
	return JSON_OBJECT({ "version", json_int(version_of(address)) }, { "address", json_str(address) },
	                   { "reverse_ptr", subnet ? json_null() : usual_ptr(address) },
	                   { "subnet", subnet ? stub_of(subnet) : json_null() });
}

const char *public_address(const Record *owner, int version)
{
	g_autoptr(GPtrArray) ports = records_linked(owner, "ports", "@parent");
	ARRAY_EACH(const Record, port, ports) {
		const char *address = json_get_str(port->data, "address", "");
		if (!record_follow(port, "@subnet") && version_of(address) == version)
			return address;
	}
	return nullptr;
}

static char *floating_identify(const Call *call, const cJSON *body)
{
	const char *chosen = call->direct ? json_get_str(body, "address", nullptr) : nullptr;
	return chosen                                     ? g_strdup(chosen)
	       : json_get_int(body, "ip_version", 4) == 4 ? address_new_public()
	                                                  : address_new_ipv6();
}

static const Record *target_of(const Record *ip)
{
	return record_follow(ip, "@server") ?: record_follow(ip, "@balancer");
}

static const char *region_of(const Record *target)
{
	return json_get_str(record_find(CATALOGUE, "zones", zone_of(target))->data, "_region", nullptr);
}

static bool floating_created(Call *, Record *ip, const cJSON *body)
{
	record_set(ip, "network", json_strf("%s/%d", ip->id, is_ipv4(ip->id) ? 32 : 128));
	if (!json_get(body, "reverse_ptr"))
		record_set(ip, "reverse_ptr", usual_ptr(ip->id));
	if (json_is(body, "type", "global"))
		record_set(ip, "region", nullptr);
	else if (!json_get(body, "region"))
		record_set(ip, "region", json_str(target_of(ip) ? region_of(target_of(ip)) : "rma"));
	return true;
}

static bool floating_changed(Call *call, Record *ip, const cJSON *body)
{
	bool to_server = json_get(body, "server"), to_balancer = json_get(body, "load_balancer");
	const char *field = to_server ? "server" : "load_balancer";
	if (!to_server && !to_balancer)
		return true;
	if (to_server && to_balancer)
		return refuse(call, nullptr, "Give either a server or a load balancer, not both.");
	record_link(ip, to_server ? "@balancer" : "@server", nullptr);
	record_set(ip, to_server ? "load_balancer" : "server", nullptr);
	if (!public_address(target_of(ip), 4))
		return refuse(call, field, "It has no public address.");
	if (json_get(ip->data, "region") && !json_is(ip->data, "region", region_of(target_of(ip))))
		return refuse(call, field, "It is in another region.");
	listeners_touch(record_find_json(call->account, "load-balancers", json_get(ip->before, "load_balancer")));
	listeners_touch(record_follow(ip, "@balancer"));
	return true;
}

static bool floating_deleting(Call *, Record *ip, const cJSON *)
{
	listeners_touch(record_follow(ip, "@balancer"));
	return true;
}

static void floating_render(const Record *ip, cJSON *view)
{
	const char *next_hop = target_of(ip) ? public_address(target_of(ip), version_of(ip->id)) : nullptr;
	if (next_hop)
		json_set(view, "next_hop", json_str(next_hop));
}

const Behaviour floating_ip_behaviour = {
	"floating-ips",
	.identify = floating_identify,
	.created = floating_created,
	.changed = floating_changed,
	.deleting = floating_deleting,
	.render = floating_render,
};
