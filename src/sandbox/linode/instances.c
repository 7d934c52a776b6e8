/* Instances, their boot profiles and their power states. */
#include "linode.h"

#include <slipway/base/text.h>

constexpr int LARGEST_USER_DATA = 16384;

static bool check_credentials(Call *call, const cJSON *body)
{
	return call->direct || !json_get(body, "image") || json_get(body, "root_pass") ||
	       json_count(body, "authorized_keys") || json_count(body, "authorized_users") ||
	       refuse(call, nullptr, "Must provide valid root_pass, authorized_keys, or authorized_users");
}

static bool store_user_data(Call *call, Record *instance, const cJSON *body)
{
	const char *field = "metadata.user_data", *encoded = json_get_str(body, field, nullptr);
	record_set(instance, "_user_data", str_empty(encoded) ? nullptr : json_str(encoded));
	if (str_empty(encoded))
		return true;
	g_autoptr(GString) decoded = nullptr;
	g_autoptr(Error) err = text_from_base64(encoded, &decoded);
	const Record *image = record_find_json(CATALOGUE, "images", json_get(body, "image"));
	if (err)
		return refuse(call, field, "user_data must be base64 encoded");
	if (decoded->len > LARGEST_USER_DATA)
		return refuse(call, field, "decoded user_data must not exceed %d bytes", LARGEST_USER_DATA);
	if (image && !json_find(json_get(image->data, "capabilities"), "", "cloud-init"))
		return refuse(call, field, "The selected image does not support cloud-init");
	return region_offers(region_of(instance), "Metadata") ||
	       refuse(call, field, "Metadata is not available in the selected region");
}

static const Record *boot_profile_of(const Record *instance)
{
	return records_first(records_linked(instance, "boot-profiles", "@parent"));
}

/* The guest learns its private address only from the network helper, and only as it boots. */
static void boot(const Call *call, Record *instance, const char *first_status)
{
	bool helper = json_get_bool(boot_profile_of(instance)->data, "_network_helper", false);
	record_set(instance, "_has_private_network", json_bool(helper));
	status_begin(call, instance, "boot_ms", STATUSES(first_status, "booting", "running"));
}

static bool install_image(Call *call, Record *instance, const cJSON *body, const char *first_status)
{
	const Record *image = record_find_json(CATALOGUE, "images", json_get(body, "image"));
	if (!check_credentials(call, body) || !store_user_data(call, instance, body))
		return false;
	if (image && !boot_profile_of(instance)) {
		g_autoptr(cJSON) profile = JSON_OBJECT(
		    { "label", json_strf("My %s Disk Profile", json_get_str(image->data, "label", "")) },
		    { "kernel", json_str("linode/grub2") }, { "interfaces", json_copy(json_get(body, "interfaces")) });
		if (!resource_create(call, "boot-profiles", instance, profile))
			return false;
	}
	if (image && json_get_bool(body, "booted", true))
		boot(call, instance, first_status);
	else
		status_begin(call, instance, "boot_ms", STATUSES(first_status, "offline"));
	return true;
}

static bool instance_created(Call *call, Record *instance, const cJSON *body)
{
	label_by_default(instance, "linode");
	g_autofree char *ipv6 = address_new_ipv6();
	record_set(instance, "ipv6", json_strf("%s/128", ipv6));
	const Record *group = record_find_json(call->account, "placement-groups", json_get(body, "placement_group.id"));
	return ip_assign_public(call, instance, json_get_str(body, "ipv4[0]", nullptr)) &&
	       (!json_get_bool(body, "private_ip", false) || ip_assign_private(call, instance)) &&
	       (!group || placement_assign(call, group, instance)) && firewall_attach_named(call, instance, body) &&
	       install_image(call, instance, body, "provisioning");
}

static void instance_render(const Record *instance, cJSON *view)
{
	static const char *const specs[] = { "disk", "memory", "vcpus", "transfer" };
	const Record *type = record_find_json(CATALOGUE, "types", json_get(instance->data, "type"));
	json_set(view, "specs", JSON_OBJECT({ "gpus", json_int(0) }, { "accelerated_devices", json_int(0) }));
	for (size_t i = 0; type && i < G_N_ELEMENTS(specs); i++)
		json_set(json_get(view, "specs"), specs[i], json_copy(json_get(type->data, specs[i])));
	json_set(view, "has_user_data", json_bool(json_get(instance->data, "_user_data")));
	const Record *group = record_follow(instance, "@group");
	json_set(view, "placement_group",
	         group ? JSON_OBJECT({ "id", id_of(group) }, { "label", json_copy(json_get(group->data, "label")) })
	               : json_null());
	entity_render_locks(instance, view);
}

static bool check_idle(Call *call, const Record *instance)
{
	return call->direct || status_settled(instance) || refuse(call, nullptr, "Linode busy.");
}

static bool start(Call *call, Record *instance, const char *first_status)
{
	if (!check_idle(call, instance))
		return false;
	if (!boot_profile_of(instance))
		return refuse(call, nullptr, "Linode has no config profile to boot.");
	boot(call, instance, first_status);
	return true;
}

static bool instance_boot(Call *call, Record *instance, const cJSON *)
{
	if (str_eq(status_now(instance), "running"))
		return refuse(call, nullptr, "Linode %s already booted.", instance->id);
	return start(call, instance, "booting");
}

static bool instance_reboot(Call *call, Record *instance, const cJSON *)
{
	return start(call, instance, "rebooting");
}

static bool instance_shutdown(Call *call, Record *instance, const cJSON *)
{
	if (!check_idle(call, instance))
		return false;
	status_begin(call, instance, "boot_ms", STATUSES("shutting_down", "offline"));
	return true;
}

static bool instance_rebuild(Call *call, Record *instance, const cJSON *body)
{
	if (!body_check(call, "rebuild-instance", body) || !check_idle(call, instance) ||
	    !install_image(call, instance, body, "rebuilding"))
		return false;
	record_set(instance, "image", json_copy(json_get(body, "image")));
	reply_json(call, resource_render(instance)); /* which still shows the old type */
	if (json_get(body, "type"))
		record_set(instance, "type", json_copy(json_get(body, "type")));
	return true;
}

static bool instance_volumes(Call *call, Record *instance, const cJSON *)
{
	return reply_page(call, kind_named("volumes"), records_linked(instance, "volumes", "@holder"));
}

static bool instance_deleting(Call *call, Record *instance, const cJSON *body)
{
	if (str_eq(status_now(instance), "cloning") || str_eq(status_now(instance), "restoring"))
		return refuse(call, nullptr, "Linode busy.");
	return entity_deleting(call, instance, body);
}

const Behaviour instance_behaviour = {
	"instances",
	.created = instance_created,
	.deleting = instance_deleting,
	.render = instance_render,
	.actions =
	    (const Action[]){
	        { "POST", "boot", instance_boot },
	        { "POST", "reboot", instance_reboot },
	        { "POST", "shutdown", instance_shutdown },
	        { "POST", "rebuild", instance_rebuild },
	        { "GET", "ips", instance_ips_list },
	        { "POST", "ips", instance_ip_add },
	        { "GET", "firewalls", firewalls_list },
	        { "PUT", "firewalls", firewalls_replace },
	        { "GET", "volumes", instance_volumes },
	        {},
	    },
};

static bool profile_changed(Call *call, Record *profile, const cJSON *body)
{
	bool helper = json_get_bool(profile->data, "_network_helper", json_get_bool(settings(), "network_helper", true));
	record_set(profile, "_network_helper", json_bool(json_get_bool(body, "helpers.network", helper)));
	if (!json_get(body, "interfaces"))
		return true;
	record_set(profile, "interfaces", json_copy(json_get(body, "interfaces")));
	g_autoptr(GPtrArray) old = records_linked(profile, "vpc-ips", "@parent");
	ARRAY_EACH(Record, ip, old)
		record_remove(ip);
	JSON_EACH(interface, body, "interfaces")
		if (json_is(interface, "purpose", "vpc") && !vpc_ip_add(call, profile, json_get(interface, "subnet_id")))
			return false;
	return true;
}

static void profile_render(const Record *profile, cJSON *view)
{
	json_set(view, "helpers.network", json_copy(json_get(profile->data, "_network_helper")));
}

const Behaviour boot_profile_behaviour = { "boot-profiles", .changed = profile_changed, .render = profile_render };

Record *instance_at(const char *account, const char *address, const Record *subnet)
{
	return record_follow(address_holder(account, subnet ? "vpc-ips" : "ips", subnet, address), "@holder");
}
