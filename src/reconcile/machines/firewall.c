/* The LinodeFirewall that a cluster's machines share, and each machine's place in it. */
#include "internal.h"

#include <slipway/base/asset.h>

constexpr int FIREWALL_POLL_MS = 500;

static const struct {
	const char *label, *protocol;
} peer_rules[] = { { "peers-tcp", "TCP" }, { "peers-udp", "UDP" }, { "peers-ipip", "IPENCAP" } };

static char *shared_name(const Pass *pass)
{
	return g_strconcat(object_cluster_name(pass->object) ?: "", "-machines", nullptr);
}

static Ref firewall_of(const Pass *pass)
{
	return REF(KIND_LINODE_FIREWALL, json_get_str(pass->object, "spec.firewallRef.namespace", pass->ref.namespace),
	           json_get_str(pass->object, "spec.firewallRef.name", nullptr));
}

static void set_admitted(cJSON *rule, const char *address, bool admitted)
{
	g_autofree char *range = g_strconcat(address, "/32", nullptr);
	cJSON *ranges = json_get(rule, "addresses.ipv4"), *listed = json_find(ranges, "", range);
	if (admitted && !listed)
		json_set(rule, "addresses.ipv4[]", json_str(range));
	else if (!admitted && listed)
		cJSON_Delete(cJSON_DetachItemViaPointer(ranges, listed));
}

static cJSON *rules_with_machine(const cJSON *firewall, const cJSON *status, bool admitted)
{
	cJSON *rules = json_copy(json_get(firewall, "spec.inboundRules")) ?: cJSON_CreateArray();
	for (size_t i = 0; i < G_N_ELEMENTS(peer_rules); i++) {
		cJSON *rule = json_find(rules, "label", peer_rules[i].label);
		if (!rule) {
			rule = JSON_OBJECT({ "label", json_str(peer_rules[i].label) }, { "action", json_str("ACCEPT") },
			                   { "protocol", json_str(peer_rules[i].protocol) });
			cJSON_AddItemToArray(rules, rule);
		}
		JSON_EACH(entry, status, "addresses") {
			const char *address = json_get_str(entry, "address", ":");
			if (!strchr(address, ':'))
				set_admitted(rule, address, admitted);
		}
		if (!json_count(rule, "addresses.ipv4"))
			cJSON_Delete(cJSON_DetachItemViaPointer(rules, rule));
	}
	return rules;
}

/* Machines that were adopted, or are behind another firewall, must reach the new ones too. */
static Error *admit_existing(Pass *pass, cJSON *firewall)
{
	g_autoptr(cJSON) machines = nullptr;
	TRY(list_in_cluster(pass, KIND_LINODE_MACHINE, &machines));
	JSON_EACH(machine, machines, "")
		if (!object_deleting(machine))
			json_set(firewall, "spec.inboundRules", rules_with_machine(firewall, json_get(machine, "status"), true));
	return nullptr;
}

static Error *create_shared(Pass *pass, const char *name)
{
	g_autoptr(cJSON) infrastructure = nullptr, firewall = nullptr;
	TRY(provisioned_infrastructure(pass, &infrastructure));
	const cJSON *credentials =
	    json_get(pass->object, "spec.credentialsRef") ?: json_get(infrastructure, "spec.credentialsRef");
	g_autoptr(cJSON) values =
	    JSON_OBJECT({ "name", json_str(name) }, { "namespace", json_str(pass->ref.namespace) },
	                { "cluster", json_str(object_name(pass->cluster)) },
	                { "owner", object_as_owner(infrastructure, false) }, { "credentials", json_copy(credentials) });
	TRY(template_render("reconcile/machines/firewall.yaml", values, &firewall));
	TRY(admit_existing(pass, firewall));
	return error_ignore(store_create(pass->store, firewall, nullptr), ERR_EXISTS);
}

/* An instance that exists already is left behind whatever it has. */
Error *ensure_machine_firewall(Pass *pass)
{
	g_autofree char *name = shared_name(pass);
	const char *chosen = firewall_of(pass).name;
	if (json_get(pass->object, "spec.providerID") || json_get_int(pass->object, "spec.firewallID", 0) ||
	    (chosen && !str_eq(chosen, name)))
		return nullptr;
	g_autoptr(cJSON) machine = nullptr, existing = nullptr;
	TRY(owning_machine(pass, &machine));
	TRY(store_find(pass->store, REF(KIND_LINODE_FIREWALL, pass->ref.namespace, name), &existing));
	if (!existing)
		TRY(create_shared(pass, name));
	return pass_patch(pass, JSON_OBJECT({ "spec.firewallRef.name", json_str(name) }));
}

Error *machine_firewall_id(Pass *pass, int64_t *out)
{
	*out = json_get_int(pass->object, "spec.firewallID", 0);
	if (*out)
		return nullptr;
	g_autoptr(cJSON) firewall = nullptr;
	TRY(store_find(pass->store, firewall_of(pass), &firewall));
	*out = json_get_int(firewall, "spec.firewallID", 0);
	if (*out && json_get_bool(firewall, "status.ready", false) && !object_deleting(firewall))
		return nullptr;
	const char *why = json_get_str(object_condition(firewall, "Ready"), "message", "");
	return error_retry_after(
	    error_new(ERR_WAITING, "%s is not ready%s%s", ref_text(firewall_of(pass)).text, *why ? ": " : "", why),
	    *why ? 10 * FIREWALL_POLL_MS : FIREWALL_POLL_MS);
}

static Error *update_peers(Pass *pass, bool admitted)
{
	g_autofree char *name = shared_name(pass);
	g_autoptr(cJSON) firewall = nullptr;
	if (pass->managed)
		TRY(store_find(pass->store, REF(KIND_LINODE_FIREWALL, pass->ref.namespace, name), &firewall));
	if (!firewall || object_deleting(firewall))
		return nullptr;
	return patch_other(
	    pass->store, firewall,
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(firewall, "metadata.resourceVersion")) },
	                { "spec.inboundRules", rules_with_machine(firewall, pass->status, admitted) }));
}

Error *admit_machine(Pass *pass)
{
	return update_peers(pass, true);
}

/* Its addresses will pass to somebody else. */
Error *unadmit_machine(Pass *pass)
{
	return update_peers(pass, false);
}
