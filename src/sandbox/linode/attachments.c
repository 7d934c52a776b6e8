/* What an instance can be attached to: volumes, VPCs and placement groups. */
#include "linode.h"

constexpr int LARGEST_PLACEMENT_GROUP = 5;

static bool volume_attach(Call *call, Record *volume, const cJSON *body)
{
	if (!body_check(call, "attach", body))
		return false;
	if (record_follow(volume, "@holder"))
		return refuse(call, nullptr, "Volume is already attached.");
	const Record *instance = record_find_json(call->account, "instances", json_get(body, "linode_id"));
	if (!json_get(volume->data, "region"))
		record_set(volume, "region", json_str(region_of(instance)));
	record_link(volume, "@holder", instance);
	record_set(volume, "linode_id", id_of(instance));
	return same_region(call, "linode_id", volume, instance) && reply_json(call, resource_render(volume));
}

static bool volume_detach(Call *, Record *volume, const cJSON *)
{
	record_link(volume, "@holder", nullptr);
	record_set(volume, "linode_id", nullptr);
	return true;
}

static bool volume_created(Call *call, Record *volume, const cJSON *body)
{
	if (json_get(body, "linode_id"))
		return volume_attach(call, volume, body);
	return json_get(body, "region") || refuse(call, "region", "Must provide a region or a Linode ID");
}

static bool volume_deleting(Call *call, Record *volume, const cJSON *)
{
	return !record_follow(volume, "@holder") ||
	       refuse(call, nullptr, "Volume must be detached before it can be deleted.");
}

static void volume_render(const Record *volume, cJSON *view)
{
	const Record *instance = record_follow(volume, "@holder");
	json_set(view, "linode_label", instance ? json_copy(json_get(instance->data, "label")) : json_null());
	json_set(view, "filesystem_path",
	         json_strf("/dev/disk/by-id/scsi-0Linode_Volume_%s", json_get_str(view, "label", "")));
}

const Behaviour volume_behaviour = {
	"volumes",
	.created = volume_created,
	.deleting = volume_deleting,
	.render = volume_render,
	.actions = (const Action[]){ { "POST", "attach", volume_attach }, { "POST", "detach", volume_detach }, {} },
};

static bool vpc_created(Call *call, Record *vpc, const cJSON *body)
{
	return resource_create_each(call, "vpc-subnets", vpc, body, "subnets");
}

static void vpc_render(const Record *vpc, cJSON *view)
{
	json_set(view, "subnets", resource_render_linked(vpc, "vpc-subnets", "@parent"));
}

const Behaviour vpc_behaviour = { "vpcs", .created = vpc_created, .render = vpc_render };

static void subnet_render(const Record *subnet, cJSON *view)
{
	json_set(view, "linodes", cJSON_CreateArray());
	json_set(view, "nodebalancers", cJSON_CreateArray());
	g_autoptr(GPtrArray) ips = records_linked(subnet, "vpc-ips", "@subnet");
	ARRAY_EACH(const Record, ip, ips)
		json_set(view, "linodes[]", JSON_OBJECT({ "id", id_of(record_follow(ip, "@holder")) }));
	g_autoptr(GPtrArray) ranges = records_linked(subnet, "nodebalancer-vpcs", "@subnet");
	ARRAY_EACH(const Record, range, ranges)
		json_set(view, "nodebalancers[]",
		         JSON_OBJECT({ "id", id_of(record_follow(range, "@parent")) },
		                     { "ipv4_range", json_copy(json_get(range->data, "ipv4_range")) }));
}

const Behaviour vpc_subnet_behaviour = { "vpc-subnets", .render = subnet_render };

/* Of an instance's address or a NodeBalancer's range. */
static bool join_subnet(Call *call, Record *member, const char *owner_field, const Record *owner)
{
	const Record *subnet = record_follow(member, "@subnet");
	record_set(member, owner_field, id_of(owner));
	record_set(member, "vpc_id", id_of(record_follow(subnet, "@parent")));
	return same_region(call, "subnet_id", subnet, owner);
}

static bool nodebalancer_vpc_created(Call *call, Record *range, const cJSON *)
{
	return join_subnet(call, range, "nodebalancer_id", record_follow(range, "@parent"));
}

const Behaviour nodebalancer_vpc_behaviour = { "nodebalancer-vpcs", .created = nodebalancer_vpc_created };

bool vpc_ip_add(Call *call, const Record *profile, const cJSON *subnet_id)
{
	const Record *instance = record_follow(profile, "@parent");
	const Record *subnet = record_find_json(call->account, "vpc-subnets", subnet_id);
	if (!subnet)
		return refuse(call, "subnet_id", "subnet_id is required");
	const char *range = json_get_str(subnet->data, "ipv4", "");
	g_autofree char *address = address_new_within(call->account, "vpc-ips", subnet, range);
	if (!address)
		return refuse(call, "subnet_id", "No addresses are available in this subnet");
	g_autofree char *id = address_id(subnet, address), *gateway = cidr_host(range, 1);
	Record *ip = record_add(call->account, "vpc-ips", id,
	                        JSON_OBJECT({ "address", json_str(address) }, { "gateway", json_str(gateway) },
	                                    { "prefix", json_int(cidr_bits(range)) }, { "subnet_id", id_of(subnet) },
	                                    { "region", json_str(region_of(instance)) }, { "config_id", id_of(profile) }));
	record_link(ip, "@parent", profile);
	record_link(ip, "@holder", instance);
	record_link(ip, "@subnet", subnet);
	return join_subnet(call, ip, "linode_id", instance);
}

bool placement_assign(Call *call, const Record *group, Record *instance)
{
	g_autoptr(GPtrArray) members = records_linked(group, "instances", "@group");
	if (members->len >= LARGEST_PLACEMENT_GROUP)
		return refuse(call, "placement_group", "Placement Group is at its capacity of %d Linodes",
		              LARGEST_PLACEMENT_GROUP);
	record_link(instance, "@group", group);
	return same_region(call, "placement_group", group, instance);
}

static bool group_assign(Call *call, Record *group, const cJSON *body)
{
	if (!body_check(call, "members", body))
		return false;
	JSON_EACH(id, body, "linodes")
		if (!placement_assign(call, group, record_find_json(call->account, "instances", id)))
			return false;
	return reply_json(call, resource_render(group));
}

static bool group_unassign(Call *call, Record *group, const cJSON *body)
{
	if (!body_check(call, "members", body))
		return false;
	JSON_EACH(id, body, "linodes") {
		Record *instance = record_find_json(call->account, "instances", id);
		if (record_follow(instance, "@group") != group)
			return refuse(call, "linodes", "Linode %s is not in this Placement Group", instance->id);
		record_link(instance, "@group", nullptr);
	}
	return reply_json(call, resource_render(group));
}

static void group_render(const Record *group, cJSON *view)
{
	json_set(view, "members", cJSON_CreateArray());
	g_autoptr(GPtrArray) members = records_linked(group, "instances", "@group");
	ARRAY_EACH(const Record, instance, members)
		json_set(view, "members[]", JSON_OBJECT({ "linode_id", id_of(instance) }, { "is_compliant", json_bool(true) }));
}

const Behaviour placement_group_behaviour = {
	"placement-groups",
	.render = group_render,
	.actions = (const Action[]){ { "POST", "assign", group_assign }, { "POST", "unassign", group_unassign }, {} },
};
