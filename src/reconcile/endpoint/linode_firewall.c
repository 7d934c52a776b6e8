/* LinodeFirewall: a Cloud Firewall with the rules in its spec. */
#include "steps.h"

#include <slipway/cloud/firewall.h>

#include <string.h>

constexpr int LONGEST_RULE_LABEL = 32;
constexpr int USER_POLL_MS = 5000;

cJSON *linode_firewall_addresses(const cJSON *cidrs)
{
	cJSON *addresses = cJSON_CreateObject();
	JSON_EACH(cidr, cidrs, "")
		json_set(addresses, strchr(cidr->valuestring, ':') ? "ipv6[]" : "ipv4[]", json_copy(cidr));
	return addresses;
}

static Error *add_rule(cJSON *list, const cJSON *given)
{
	g_autoptr(cJSON) cidrs = cJSON_CreateArray();
	JSON_EACH(family, given, "addresses")
		JSON_EACH(cidr, family, "") {
			const char *text = json_get_str(cidr, "", "");
			if (!cidr_covers(text, text))
				return error_new(ERR_INVALID, "\"%.80s\" is not an address or a CIDR", text);
			cidrs_add(cidrs, text);
		}
	const char *action = json_get_str(given, "action", ""), *ports = json_get_str(given, "ports", nullptr);
	const char *description = json_get_str(given, "description", nullptr);
	g_autofree char *label = g_strjoin("-", action, json_get_str(given, "label", ""), nullptr);
	g_autoptr(cJSON) rule =
	    JSON_OBJECT({ "action", json_str(action) }, { "label", json_strf("%.*s", LONGEST_RULE_LABEL, label) },
	                { "protocol", json_copy(json_get(given, "protocol")) },
	                { "ports", str_empty(ports) ? nullptr : json_str(ports) },
	                { "description", str_empty(description) ? nullptr : json_str(description) });
	firewall_add_rule(list, rule, cidrs);
	return nullptr;
}

Error *linode_firewall_rules(const cJSON *firewall, cJSON **out)
{
	static const struct {
		const char *given, *given_policy, *list, *policy;
	} directions[] = {
		{ "spec.inboundRules", "spec.inboundPolicy", "inbound", "inbound_policy" },
		{ "spec.outboundRules", "spec.outboundPolicy", "outbound", "outbound_policy" },
	};
	g_autoptr(cJSON) rules = cJSON_CreateObject();
	for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
		json_set(rules, directions[i].list, cJSON_CreateArray());
		json_set(rules, directions[i].policy, json_str(json_get_str(firewall, directions[i].given_policy, "ACCEPT")));
		JSON_EACH(rule, firewall, directions[i].given)
			TRY(error_wrap(add_rule(json_get(rules, directions[i].list), rule), "%s, rule %s", directions[i].given,
			               json_get_str(rule, "label", "")));
	}
	TRY(firewall_check_size(rules));
	*out = g_steal_pointer(&rules);
	return nullptr;
}

static Error *ensure_firewall(Pass *pass)
{
	g_autoptr(cJSON) rules = nullptr;
	g_autoptr(Item) firewall = nullptr;
	bool enabled = json_get_bool(pass->object, "spec.enabled", false);
	TRY(linode_firewall_rules(pass->object, &rules));
	TRY(hold_firewall(pass, rules, enabled, &firewall));
	pass_note(pass, "%s%s", item_text(firewall).text, enabled ? "" : ", disabled: it admits everyone");
	return pass_patch(pass, JSON_OBJECT({ "spec.firewallID", json_int(g_ascii_strtoll(firewall->id, nullptr, 10)) }));
}

/* As upstream: one that is labelled with a cluster goes when that cluster does. */
static Error *ensure_owner(Pass *pass)
{
	Ref ref = object_follow(pass->cluster, "spec.infrastructureRef");
	g_autoptr(cJSON) owner = nullptr;
	if (str_eq(ref.kind, KIND_LINODE_CLUSTER) && !object_owner(pass->object, KIND_LINODE_CLUSTER).name)
		TRY(store_find(pass->store, ref, &owner));
	if (!owner)
		return nullptr;
	cJSON *patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(pass->object, "metadata.resourceVersion")) },
	                { "metadata.ownerReferences", json_copy(json_get(pass->object, "metadata.ownerReferences")) });
	json_set(patch, "metadata.ownerReferences[]", object_as_owner(owner, false));
	return pass_patch(pass, patch);
}

static bool belongs_to_a_cluster(Pass *pass)
{
	return pass->cluster;
}

/* Linode deletes a firewall that is in use, and leaves what it guarded open. */
static Error *await_unused(Pass *pass)
{
	g_autoptr(cJSON) clusters = nullptr;
	if (pass->managed && json_get_bool(pass->object, "spec.enabled", false))
		TRY(store_list(pass->store, QUERY(.kind = KIND_LINODE_CLUSTER, .namespace = pass->ref.namespace), &clusters));
	JSON_EACH(cluster, clusters, "")
		if (ref_equal(endpoint_firewall_ref(cluster), pass->ref) && json_get(cluster, "spec.network.nodeBalancerID"))
			return error_retry_after(
			    error_new(ERR_WAITING, "it guards %s. Delete that, or set spec.enabled to false to open its ports",
			              ref_text(object_ref(cluster)).text),
			    USER_POLL_MS);
	return nullptr;
}

static Error *cleanup_firewall(Pass *pass)
{
	TRY(await_unused(pass));
	return owned_delete(pass, ITEM_FIREWALL);
}

static void report(Pass *pass, const Error *outcome)
{
	/* A passing fault does not undo the rules that are in force. */
	if (!error_retryable(outcome) || !json_get(pass->status, "ready"))
		json_set(pass->status, "ready", json_bool(!outcome));
	pass_condition_from(pass, "Ready", "FirewallReady", outcome);
}

static void survey(Engine *engine)
{
	survey_kind(engine, KIND_LINODE_FIREWALL, (const ItemType[]){ ITEM_FIREWALL, ITEM_TYPE_COUNT });
}

const Reconciler linode_firewall_reconciler = {
	.kind = KIND_LINODE_FIREWALL,
	.finalizer = "linodefirewall.infrastructure.cluster.x-k8s.io",
	.old_finalizers = linode_old_finalizers,
	.steps =
	    (const Step[]){
	        { .include = account_steps },
	        { .name = "Owner", .ensure = ensure_owner, .wanted = belongs_to_a_cluster },
	        { .name = "Firewall", .ensure = ensure_firewall, .cleanup = cleanup_firewall },
	        {},
	    },
	.root = true,
	.fields =
	    (const char *const[]){
	        "spec.credentialsRef",
	        "spec.enabled",
	        "spec.firewallID",
	        "spec.inboundPolicy",
	        "spec.inboundRules[].action",
	        "spec.inboundRules[].addresses",
	        "spec.inboundRules[].description",
	        "spec.inboundRules[].label",
	        "spec.inboundRules[].ports",
	        "spec.inboundRules[].protocol",
	        "spec.outboundPolicy",
	        "spec.outboundRules[].action",
	        "spec.outboundRules[].addresses",
	        "spec.outboundRules[].description",
	        "spec.outboundRules[].label",
	        "spec.outboundRules[].ports",
	        "spec.outboundRules[].protocol",
	        nullptr,
	    },
	.triggers = (const Trigger[]){ { KIND_LINODE_CLUSTER }, {} },
	.can_serve = account_can_serve,
	.report = report,
	.survey = survey,
};
