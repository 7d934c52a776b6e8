#include "linode.h"

#include <slipway/cloud/firewall.h>

#include <string.h>

constexpr int MAX_RULES = 25;
constexpr int MAX_ADDRESSES = 255;
constexpr int MAX_PORTS = 15;

static const char *const directions[][2] = { { "inbound", "inbound_policy" }, { "outbound", "outbound_policy" } };

void firewall_add_rule(cJSON *list, const cJSON *rule, const cJSON *cidrs)
{
	cJSON *current = nullptr;
	int count = 0;
	JSON_EACH(cidr, cidrs, "") {
		if (count++ % MAX_ADDRESSES == 0)
			cJSON_AddItemToArray(list, current = json_copy(rule));
		json_set(current, strchr(cidr->valuestring, ':') ? "addresses.ipv6[]" : "addresses.ipv4[]", json_copy(cidr));
	}
}

Error *firewall_check_size(const cJSON *rules)
{
	int count = json_count(rules, "inbound") + json_count(rules, "outbound");
	if (count <= MAX_RULES)
		return nullptr;
	return error_new(ERR_INVALID, "that takes %d firewall rules of up to %d addresses each, and Linode allows %d",
	                 count, MAX_ADDRESSES, MAX_RULES);
}

static void accept_ports(cJSON *rules, const char *label, const char *ports, const cJSON *cidrs)
{
	g_autoptr(cJSON) rule = JSON_OBJECT({ "action", json_str("ACCEPT") }, { "protocol", json_str("TCP") },
	                                    { "ports", json_str(ports) }, { "label", json_str(label) });
	firewall_add_rule(json_get(rules, "inbound"), rule, cidrs);
}

Error *firewall_rules_for(const cJSON *ports, cJSON **out)
{
	/* Closed by default, so that a port is shut both before its rule is added and after it is removed. */
	g_autoptr(cJSON) rules =
	    JSON_OBJECT({ "inbound", cJSON_CreateArray() }, { "inbound_policy", json_str("DROP") },
	                { "outbound", cJSON_CreateArray() }, { "outbound_policy", json_str("ACCEPT") });
	g_autoptr(cJSON) everyone = JSON_LIST(json_str("0.0.0.0/0"), json_str("::/0"));
	g_autoptr(GString) open = g_string_new(nullptr);
	int open_count = 0;
	JSON_EACH(port, ports, "") {
		g_autofree char *number = id_text(json_get(port, "port")), *label = g_strconcat("port-", number, nullptr);
		if (json_get(port, "allowed"))
			accept_ports(rules, label, number, json_get(port, "allowed"));
		else
			g_string_append_printf(open, "%s%s", open_count++ ? "," : "", number);
		if (open_count == MAX_PORTS || (open_count && !port->next)) {
			accept_ports(rules, "open-ports", open->str, everyone);
			g_string_truncate(open, open_count = 0);
		}
	}
	TRY(firewall_check_size(rules));
	*out = g_steal_pointer(&rules);
	return nullptr;
}

static bool rule_meets(const cJSON *rule, int64_t port)
{
	if (!json_is(rule, "protocol", "TCP") && !json_is(rule, "protocol", "ALL") && !json_is(rule, "protocol", "6"))
		return false;
	g_auto(GStrv) pieces = g_strsplit(json_get_str(rule, "ports", ""), ",", -1);
	for (char **piece = pieces; *piece; piece++) {
		const char *dash = strchr(*piece, '-');
		if (port >= g_ascii_strtoll(*piece, nullptr, 10) &&
		    port <= g_ascii_strtoll(dash ? dash + 1 : *piece, nullptr, 10))
			return true;
	}
	return !*pieces;
}

static cJSON *rule_sources(const cJSON *rule)
{
	cJSON *set = cidrs_from(json_get(rule, "addresses.ipv4"));
	JSON_EACH(cidr, rule, "addresses.ipv6")
		cidrs_add(set, json_get_str(cidr, "", ""));
	return set;
}

cJSON *firewall_admits(const cJSON *rules, int64_t port)
{
	g_autoptr(cJSON) admitted = cJSON_CreateArray();
	g_autoptr(cJSON) dropped = cJSON_CreateArray();
	JSON_EACH(rule, rules, "inbound") {
		g_autoptr(cJSON) sources = rule_meets(rule, port) ? rule_sources(rule) : nullptr;
		JSON_EACH(cidr, sources, "")
			if (!cidrs_cover(dropped, cidr->valuestring))
				cidrs_add(json_is(rule, "action", "ACCEPT") ? admitted : dropped, cidr->valuestring);
	}
	const char *families[] = { "0.0.0.0/0", "::/0" };
	int whole = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		if (!json_is(rules, "inbound_policy", "DROP") && !cidrs_cover(dropped, families[i]))
			cidrs_add(admitted, families[i]);
		whole += cidrs_cover(admitted, families[i]);
	}
	return whole == 2 ? nullptr : g_steal_pointer(&admitted);
}

/* What the rules do, without their labels, spelling or the order of their addresses. */
static cJSON *meaning_of(const cJSON *rules)
{
	cJSON *meaning = cJSON_CreateArray();
	for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
		JSON_EACH(rule, rules, directions[i][0]) {
			g_auto(GStrv) pieces = g_strsplit(json_get_str(rule, "ports", ""), " ", -1);
			g_autofree char *ports = g_strjoinv("", pieces);
			cJSON_AddItemToArray(meaning,
			                     JSON_LIST(json_copy(json_get(rule, "action")), json_copy(json_get(rule, "protocol")),
			                               json_str(ports), rule_sources(rule)));
		}
		cJSON_AddItemToArray(meaning, json_str(json_get_str(rules, directions[i][1], "")));
	}
	return meaning;
}

static bool has_rules(const Item *firewall, const cJSON *rules)
{
	g_autoptr(cJSON) held = meaning_of(json_get(firewall->raw, "rules"));
	g_autoptr(cJSON) wanted = meaning_of(rules);
	return json_equal(held, wanted);
}

static bool is_enabled(const Item *firewall)
{
	return !str_eq(firewall->status, "disabled");
}

bool firewall_is(const Item *firewall, const cJSON *rules, bool enabled)
{
	return has_rules(firewall, rules) && is_enabled(firewall) == enabled;
}

Error *firewall_put(Cloud *cloud, const Item *firewall, const cJSON *rules, bool enabled)
{
	g_autofree char *path = CLOUD_PATH("/networking/firewalls/%s", firewall->id);
	g_autofree char *rules_path = g_strconcat(path, "/rules", nullptr);
	if (!has_rules(firewall, rules))
		TRY(cloud_write(cloud, "PUT", rules_path, rules, nullptr, "set the rules of %s", item_text(firewall).text));
	if (is_enabled(firewall) == enabled)
		return nullptr;
	g_autoptr(cJSON) body = JSON_OBJECT({ "status", json_str(enabled ? "enabled" : "disabled") });
	return cloud_write(cloud, "PUT", path, body, nullptr, "%s %s", enabled ? "enable" : "disable",
	                   item_text(firewall).text);
}

bool firewall_guards(const Item *firewall, const Item *balancer)
{
	JSON_EACH(entity, firewall->raw, "entities")
		if (json_is(entity, "type", "nodebalancer") &&
		    json_get_int(entity, "id", 0) == g_ascii_strtoll(balancer->id, nullptr, 10))
			return true;
	return false;
}

Error *firewall_attach(Cloud *cloud, const Item *firewall, const Item *balancer)
{
	g_autofree char *path = CLOUD_PATH("/networking/firewalls/%s/devices", firewall->id);
	g_autoptr(cJSON) body = JSON_OBJECT({ "id", json_int(g_ascii_strtoll(balancer->id, nullptr, 10)) },
	                                    { "type", json_str("nodebalancer") });
	return cloud_write(cloud, "POST", path, body, nullptr, "put %s behind %s", item_text(balancer).text,
	                   item_text(firewall).text);
}
