/* Allowed CIDRs as an edit to the LinodeFirewall that guards a cluster's NodeBalancer. */
#include "change.h"

#include <slipway/cloud/firewall.h>

#define RULE_PREFIX "slipway-"

/* Our rules would also shut the balancer out of any machine behind the same firewall. */
static Error *check_guards_only_it(Request *request, const cJSON *object, const cJSON *firewall)
{
	RefText name = ref_text(object_ref(firewall));
	if (!json_get_bool(firewall, "spec.enabled", false))
		return error_new(ERR_FAILED, "nothing would enforce the change: %s is disabled. Set its spec.enabled",
		                 name.text);
	g_autofree char *id = recorded_id(firewall, ITEM_FIREWALL), *balancer = recorded_id(object, ITEM_BALANCER);
	if (!id || !balancer)
		return nullptr;
	g_autoptr(Account) account = nullptr;
	g_autoptr(Item) held = nullptr;
	TRY(account_open(request->session->engine, request->store, &request->gate, object, nullptr, &account));
	TRY(item_get(account->cloud, ITEM_FIREWALL, id, &held));
	if (!g_strv_contains(held->attached, balancer))
		return error_new(ERR_FAILED, "nothing would enforce the change: %s is not on NodeBalancer %s",
		                 item_text(held).text, balancer);
	if (held->attached[1])
		return error_new(ERR_FAILED,
		                 "%s guards more than this NodeBalancer, and the change would reach those too. Edit %s",
		                 item_text(held).text, name.text);
	return nullptr;
}

static void add_rule(cJSON *rules, const char *label, const char *action, const char *ports, const cJSON *cidrs)
{
	g_autoptr(cJSON) everyone = JSON_LIST(json_str("0.0.0.0/0"), json_str("::/0"));
	cJSON_AddItemToArray(rules, JSON_OBJECT({ "action", json_str(action) }, { "label", json_str(label) },
	                                        { "protocol", json_str("TCP") }, { "ports", json_str(ports) },
	                                        { "addresses", linode_firewall_addresses(cidrs ? cidrs : everyone) }));
}

/* The first rule that matches wins, so ours decide a port whatever follows them. */
static cJSON *edited_rules(const cJSON *firewall, const cJSON *access)
{
	cJSON *rules = cJSON_CreateArray();
	JSON_EACH(entry, access, "") {
		g_autofree char *label = g_strconcat(RULE_PREFIX, entry->string, nullptr);
		add_rule(rules, label, "ACCEPT", entry->string, cJSON_IsNull(entry) ? nullptr : entry);
		if (!cJSON_IsNull(entry))
			add_rule(rules, label, "DROP", entry->string, nullptr);
	}
	JSON_EACH(rule, firewall, "spec.inboundRules") {
		const char *label = json_get_str(rule, "label", "");
		bool ours = g_str_has_prefix(label, RULE_PREFIX);
		if (!str_eq(label, RULE_MACHINES) && !(ours && json_member(access, json_get_str(rule, "ports", ""))))
			cJSON_AddItemToArray(rules, json_copy(rule));
	}
	return rules;
}

Error *firewall_patch(Request *request, const cJSON *object, const cJSON *firewall, const cJSON *access, cJSON **out)
{
	TRY(check_guards_only_it(request, object, firewall));
	g_autoptr(cJSON) machines = nullptr;
	TRY(endpoint_machines(request->store, object, &machines));
	g_autoptr(cJSON) sources = endpoint_own_sources(object, machines);
	g_autoptr(cJSON) others = edited_rules(firewall, access);
	g_autoptr(cJSON) patch = JSON_OBJECT({ "spec.inboundRules", cJSON_CreateArray() });
	add_rule(json_get(patch, "spec.inboundRules"), RULE_MACHINES, "ACCEPT", nullptr, sources);
	while (others->child)
		json_set(patch, "spec.inboundRules[]", cJSON_DetachItemFromArray(others, 0));

	g_autoptr(cJSON) edited = json_copy(firewall);
	g_autoptr(cJSON) rules = nullptr;
	json_merge(&edited, patch);
	TRY(linode_firewall_rules(edited, &rules));
	*out = g_steal_pointer(&patch);
	return nullptr;
}
