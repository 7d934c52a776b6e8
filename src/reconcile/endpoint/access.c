/* Who may connect: the allowed CIDRs, and on Linode the firewall that enforces them. */
#include "steps.h"

#include <slipway/cloud/firewall.h>

constexpr int LONGEST_LABEL = 32;

static Error *repair_firewall(Pass *pass, Cloud *cloud, const Item *firewall, const cJSON *rules, bool enabled)
{
	if (firewall_is(firewall, rules, enabled))
		return nullptr;
	TRY(pass_journal(pass, "set firewall", pass->ref, pass->object, firewall->raw));
	return firewall_put(cloud, firewall, rules, enabled);
}

Error *hold_firewall(Pass *pass, const cJSON *rules, bool enabled, Item **out)
{
	Cloud *cloud = nullptr;
	g_autoptr(Holding) holding = nullptr;
	TRY(pass_cloud(pass, &cloud));
	TRY(owned_find(pass, ITEM_FIREWALL, &holding));
	g_autoptr(Item) firewall = nullptr;
	const Item *listed = array_at(holding->owned, 0);
	if (holding->unproven)
		TRY(owned_take_over(pass, holding->unproven, &firewall));
	else if (listed && listed->raw)
		firewall = item_ref(listed);
	else if (listed)
		TRY(error_ignore(item_get(cloud, ITEM_FIREWALL, listed->id, &firewall), ERR_NOT_FOUND));
	if (!firewall) {
		g_autofree char *label = item_label(pass->ref.name, pass->uid, LONGEST_LABEL);
		g_autoptr(cJSON) body = JSON_OBJECT({ "label", json_str(label) }, { "rules", json_copy(rules) });
		TRY(owned_create(pass, ITEM_FIREWALL, body, &firewall));
	}
	TRY(repair_firewall(pass, cloud, firewall, rules, enabled));
	*out = g_steal_pointer(&firewall);
	return nullptr;
}

static Error *record_own(Pass *pass, cJSON *id)
{
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_OWN_FIREWALL), id }));
}

static Error *hold_own_firewall(Pass *pass, Endpoint *endpoint)
{
	g_autoptr(cJSON) rules = nullptr;
	TRY(firewall_rules_for(json_get(endpoint->design, "ports"), &rules));
	if (!object_annotation(pass->object, ANNOTATION_OWN_FIREWALL))
		TRY(record_own(pass, json_str("")));
	TRY(hold_firewall(pass, rules, true, &endpoint->firewall));
	return record_own(pass, json_str(endpoint->firewall->id));
}

/* `endpoint set` leaves a rule for the cluster's machines in a LinodeFirewall, which is kept current here. */
static Error *admit_machines(Pass *pass, const Endpoint *endpoint, cJSON *firewall)
{
	cJSON *rules = json_get(firewall, "spec.inboundRules"), *rule = json_find(rules, "label", RULE_MACHINES);
	g_autoptr(cJSON) addresses = linode_firewall_addresses(endpoint->own_sources);
	if (!rule || json_equal(addresses, json_get(rule, "addresses")))
		return nullptr;
	json_set(rule, "addresses", g_steal_pointer(&addresses));
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(firewall, "metadata.resourceVersion")) },
	                { "spec.inboundRules", json_copy(rules) });
	return store_patch(pass->store, object_ref(firewall), patch, nullptr);
}

static Error *named_firewall_id(Pass *pass, const Endpoint *endpoint, char **out)
{
	Ref ref = endpoint_firewall_ref(pass->object);
	if (json_get_int(pass->object, PATH_FIREWALL_ID, 0))
		*out = id_text(json_get(pass->object, PATH_FIREWALL_ID));
	g_autoptr(cJSON) firewall = nullptr;
	TRY(store_find(pass->store, ref, &firewall));
	if (firewall)
		TRY(admit_machines(pass, endpoint, firewall));
	if (!ref.name || *out)
		return nullptr;
	if (!json_get_int(firewall, "spec.firewallID", 0) || !json_get_bool(firewall, "status.ready", false))
		return error_new(ERR_WAITING, "waiting for %s to %s", ref_text(ref).text, firewall ? "be ready" : "exist");
	*out = id_text(json_get(firewall, "spec.firewallID"));
	return nullptr;
}

static void note_access(Pass *pass, const Endpoint *endpoint, const cJSON *access)
{
	g_autoptr(GString) text = g_string_new(endpoint->firewall ? item_text(endpoint->firewall).text : nullptr);
	JSON_EACH(port, access, "") {
		g_string_append_printf(text, "%s%s from %s", text->len ? "; " : "", port->string, port->child->valuestring);
		if (port->child->next)
			g_string_append_printf(text, " and %d more", json_count(port, "") - 1);
	}
	pass_note(pass, "%s", text->len ? text->str : "open to all");
}

static Error *settle_access(Pass *pass, Endpoint *endpoint)
{
	g_autoptr(cJSON) access = nullptr;
	TRY(endpoint_access(pass->object, &access));
	ports_restrict(json_get(endpoint->design, "ports"), access, endpoint->own_sources);
	g_autofree char *named = nullptr;
	TRY(named_firewall_id(pass, endpoint, &named));
	if (named)
		TRY(item_get(endpoint->cloud, ITEM_FIREWALL, named, &endpoint->firewall));
	else if (access->child && endpoint->provider->uses_firewall)
		TRY(hold_own_firewall(pass, endpoint));
	if (endpoint->firewall)
		json_set(endpoint->design, "firewall", json_str(endpoint->firewall->id));
	note_access(pass, endpoint, access);
	return nullptr;
}

Error *ensure_access(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	return keep_trouble(&endpoint->access_trouble, settle_access(pass, endpoint));
}

static Error *attach(Pass *pass, const Endpoint *endpoint)
{
	const char *own = object_annotation(pass->object, ANNOTATION_OWN_FIREWALL);
	if (own && !str_eq(own, endpoint->firewall->id))
		return error_new(
		    ERR_FAILED,
		    "a NodeBalancer takes one firewall, so changing to %s would leave its ports open for a moment. "
		    "To accept that, first remove both the reference and the allowed CIDRs, then name it again",
		    item_text(endpoint->firewall).text);
	TRY(may_change_balancer(pass, "attach a firewall"));
	TRY(pass_journal(pass, "attach firewall", pass->ref, pass->object, endpoint->firewall->raw));
	return firewall_attach(endpoint->cloud, endpoint->firewall, endpoint->balancer);
}

Error *guard_balancer(Pass *pass)
{
	Endpoint *endpoint = endpoint_of(pass);
	if (!endpoint->firewall || endpoint->built || endpoint->access_trouble ||
	    firewall_guards(endpoint->firewall, endpoint->balancer))
		return nullptr;
	/* The last step reports it, so that the back ends are kept up meanwhile. */
	endpoint->access_trouble = attach(pass, endpoint);
	return nullptr;
}

Error *delete_if_made(Pass *pass, ItemType type, const char *annotation)
{
	if (object_annotation(pass->object, annotation))
		return owned_delete(pass, type);
	Cloud *cloud = nullptr;
	/* Replacing an object whole drops our annotations. A token that may not list these made none. */
	g_autoptr(Error) err = pass->managed && wants_balancer(pass) ? pass_cloud(pass, &cloud) : nullptr;
	if (cloud)
		err = inventory_list(cloud, type, 2 * LISTING_AGE_MS, nullptr);
	if (error_retryable(err))
		return g_steal_pointer(&err);
	g_autoptr(GPtrArray) listed = cloud ? inventory_owned_by(cloud, type, pass->uid) : nullptr;
	return array_at(listed, 0) ? owned_delete(pass, type) : nullptr;
}

Error *delete_firewall(Pass *pass)
{
	return pass->deleting ? delete_if_made(pass, ITEM_FIREWALL, ANNOTATION_OWN_FIREWALL) : nullptr;
}

/* It comes after the ports, so that one which is being removed is never open first. */
Error *drop_unused_firewall(Pass *pass)
{
	const Endpoint *endpoint = endpoint_of(pass);
	if (endpoint->firewall || endpoint->access_trouble || !object_annotation(pass->object, ANNOTATION_OWN_FIREWALL))
		return nullptr;
	TRY(pass_journal(pass, "open all ports", pass->ref, pass->object, nullptr));
	TRY(owned_delete(pass, ITEM_FIREWALL));
	return record_own(pass, json_null());
}
