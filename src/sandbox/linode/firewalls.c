/* Cloud Firewalls, what they are attached to, and whom they admit. */
#include "linode.h"

constexpr int MOST_RULES = 25;
constexpr int MOST_ADDRESSES = 255;
constexpr int MOST_PORT_PIECES = 15;

/* Reads one piece of "22, 80-90", a text that has passed its pattern. False at the end. */
static bool next_ports(const char **text, int *low, int *high)
{
	char *end = nullptr;
	*low = (int)g_ascii_strtoll(*text, &end, 10);
	*high = *end == '-' ? (int)g_ascii_strtoll(end + 1, &end, 10) : *low;
	*text = end + (*end == ',');
	return *low;
}

static const char *ports_fault(const cJSON *rule)
{
	const char *ports = json_get_str(rule, "ports", "");
	if (*ports && (json_is(rule, "protocol", "ICMP") || json_is(rule, "protocol", "IPENCAP")))
		return "Ports are not allowed for this protocol";
	int pieces = 0;
	for (int low, high; next_ports(&ports, &low, &high); pieces += 1 + (high != low))
		if (high > 65535 || high < low)
			return "Ports must be 1-65535, and ranges must ascend";
	return pieces > MOST_PORT_PIECES ? "Too many ports submitted. Max allowed is 15" : nullptr;
}

static bool check_direction(Call *call, const cJSON *rules, const char *direction)
{
	int index = 0;
	JSON_EACH(rule, rules, direction) {
		g_autofree char *ports = g_strdup_printf("rules.%s[%d].ports", direction, index);
		g_autofree char *addresses = g_strdup_printf("rules.%s[%d].addresses", direction, index++);
		int count = json_count(rule, "addresses.ipv4") + json_count(rule, "addresses.ipv6");
		if (ports_fault(rule))
			return refuse(call, ports, "%s", ports_fault(rule));
		if (!count)
			return refuse(call, addresses, "Must provide at least one address");
		if (count > MOST_ADDRESSES)
			return refuse(call, addresses, "Too many addresses submitted. Max allowed is %d", MOST_ADDRESSES);
	}
	return true;
}

static bool store_rules(Call *call, Record *firewall, const cJSON *rules)
{
	if (json_count(rules, "inbound") + json_count(rules, "outbound") > MOST_RULES)
		return refuse(call, "rules", "Too many rules submitted. Max allowed is %d", MOST_RULES);
	if (!check_direction(call, rules, "inbound") || !check_direction(call, rules, "outbound"))
		return false;
	cJSON *stored = JSON_OBJECT({ "inbound", json_copy(json_member(rules, "inbound")) ?: cJSON_CreateArray() },
	                            { "inbound_policy", json_copy(json_get(rules, "inbound_policy")) },
	                            { "outbound", json_copy(json_member(rules, "outbound")) ?: cJSON_CreateArray() },
	                            { "outbound_policy", json_copy(json_get(rules, "outbound_policy")) });
	g_autofree char *text = json_print_canonical(stored);
	json_set(stored, "version", json_int(json_get_int(firewall->data, "rules.version", 0) + 1));
	json_set(stored, "fingerprint", json_strf("%08x", g_str_hash(text)));
	record_set(firewall, "rules", stored);
	return true;
}

static GPtrArray *firewalls_of(const Record *entity)
{
	GPtrArray *list = records_linked(entity, "devices", "@holder");
	for (guint i = 0; i < list->len; i++)
		list->pdata[i] = record_follow(list->pdata[i], "@parent");
	return list;
}

static bool check_one_enabled(Call *call, const Record *entity)
{
	g_autoptr(GPtrArray) firewalls = firewalls_of(entity);
	int enabled = 0;
	ARRAY_EACH(const Record, firewall, firewalls)
		enabled += json_is(firewall->data, "status", "enabled");
	return enabled <= 1 || refuse(call, nullptr, "Too many active firewalls on this device. Max allowed is 1");
}

static bool device_created(Call *call, Record *device, const cJSON *body)
{
	const Record *entity = entity_find(call, json_get_str(body, "type", nullptr), json_get(body, "id"));
	if (!entity)
		return refuse(call, "id", "id is not valid");
	if (!region_offers(region_of(entity), "Cloud Firewall"))
		return refuse(call, "id", "Cloud Firewall is not available in the selected region");
	g_autoptr(GPtrArray) attached = firewalls_of(entity);
	if (g_ptr_array_find(attached, record_follow(device, "@parent"), nullptr))
		return refuse(call, "id", "This device is already assigned to this Firewall");
	record_link(device, "@holder", entity);
	return check_one_enabled(call, entity);
}

static cJSON *guarded_by(const Record *device)
{
	cJSON *entity = entity_render(record_follow(device, "@holder"));
	json_set(entity, "parent_entity", json_null());
	return entity;
}

static void device_render(const Record *device, cJSON *view)
{
	json_set(view, "entity", guarded_by(device));
}

const Behaviour device_behaviour = { "devices", .created = device_created, .render = device_render };

static bool attach(Call *call, const Record *firewall, const char *type, const cJSON *id)
{
	g_autoptr(cJSON) device = JSON_OBJECT({ "type", json_str(type) }, { "id", json_copy(id) });
	return resource_create(call, "devices", firewall, device);
}

static bool attach_to(Call *call, const Record *entity, const cJSON *firewall_id)
{
	return attach(call, record_find_json(call->account, "firewalls", firewall_id),
	              json_get_str(kind_named(entity->kind)->spec, "entity", nullptr), json_get(entity->data, "id"));
}

bool firewall_attach_named(Call *call, Record *entity, const cJSON *body)
{
	return !json_get(body, "firewall_id") || attach_to(call, entity, json_get(body, "firewall_id"));
}

bool firewalls_list(Call *call, Record *entity, const cJSON *)
{
	return reply_page(call, kind_named("firewalls"), firewalls_of(entity));
}

bool firewalls_replace(Call *call, Record *entity, const cJSON *body)
{
	if (!body_check(call, "firewalls", body))
		return false;
	g_autoptr(GPtrArray) devices = records_linked(entity, "devices", "@holder");
	ARRAY_EACH(Record, device, devices)
		record_remove(device);
	JSON_EACH(id, body, "firewall_ids")
		if (!attach_to(call, entity, id))
			return false;
	return firewalls_list(call, entity, body);
}

static bool firewall_created(Call *call, Record *firewall, const cJSON *body)
{
	label_by_default(firewall, "firewall");
	JSON_EACH(id, body, "devices.linodes")
		if (!attach(call, firewall, "linode", id))
			return false;
	JSON_EACH(id, body, "devices.nodebalancers")
		if (!attach(call, firewall, "nodebalancer", id))
			return false;
	return store_rules(call, firewall, json_get(body, "rules"));
}

static bool firewall_changed(Call *call, Record *firewall, const cJSON *)
{
	g_autoptr(GPtrArray) devices = records_linked(firewall, "devices", "@parent");
	ARRAY_EACH(const Record, device, devices)
		if (!check_one_enabled(call, record_follow(device, "@holder")))
			return false;
	return true;
}

static void firewall_render(const Record *firewall, cJSON *view)
{
	json_set(view, "entities", cJSON_CreateArray());
	g_autoptr(GPtrArray) devices = records_linked(firewall, "devices", "@parent");
	ARRAY_EACH(const Record, device, devices)
		json_set(view, "entities[]", guarded_by(device));
}

static bool get_rules(Call *call, Record *firewall, const cJSON *)
{
	return reply_json(call, json_copy(json_get(firewall->data, "rules")));
}

static bool put_rules(Call *call, Record *firewall, const cJSON *body)
{
	linode_cloud.stamp(firewall, false);
	return body_check(call, "rules", body) && store_rules(call, firewall, body) && get_rules(call, firewall, body);
}

const Behaviour firewall_behaviour = {
	"firewalls",
	.created = firewall_created,
	.changed = firewall_changed,
	.render = firewall_render,
	.actions = (const Action[]){ { "GET", "rules", get_rules }, { "PUT", "rules", put_rules }, {} },
};

static bool rule_matches(const cJSON *rule, const char *source, int port)
{
	static const char *const tcp[] = { "TCP", "ALL", "6", nullptr };
	const char *ports = json_get_str(rule, "ports", "1-65535");
	if (!g_strv_contains(tcp, json_get_str(rule, "protocol", "")) ||
	    !cidrs_contain(json_get(rule, "addresses.ipv4"), source))
		return false;
	for (int low, high; next_ports(&ports, &low, &high);)
		if (port >= low && port <= high)
			return true;
	return false;
}

bool firewall_admits(const Record *entity, const char *source, int port)
{
	g_autoptr(GPtrArray) firewalls = firewalls_of(entity);
	ARRAY_EACH(const Record, firewall, firewalls) {
		if (!json_is(firewall->data, "status", "enabled"))
			continue;
		JSON_EACH(rule, firewall->data, "rules.inbound")
			if (rule_matches(rule, source, port))
				return json_is(rule, "action", "ACCEPT");
		return json_is(firewall->data, "rules.inbound_policy", "ACCEPT");
	}
	return true;
}
