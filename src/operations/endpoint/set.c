/* Changing who may connect, the stable address and its name. */
#include "change.h"

#include <slipway/cloud/firewall.h>
#include <slipway/operations/reconcile.h>

#include <string.h>

#define PATH_ALLOWED ANNOTATION_PATH(ANNOTATION_ALLOWED_CIDRS)

typedef struct {
	cJSON *object, *patch;            /* the infrastructure cluster; its patch may be empty */
	cJSON *firewall, *firewall_patch; /* both null unless a LinodeFirewall takes the CIDRs */
	cJSON *access;                    /* by port: the set that it is to admit, or null */
	char *api_port;
	Doc *plan;
	bool opens, narrows_api;
} Edit;

static void edit_clear(Edit *edit)
{
	cJSON_Delete(edit->object);
	cJSON_Delete(edit->patch);
	cJSON_Delete(edit->firewall);
	cJSON_Delete(edit->firewall_patch);
	cJSON_Delete(edit->access);
	g_free(edit->api_port);
	g_ptr_array_unref(edit->plan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Edit, edit_clear)

cJSON *endpoint_split_cidrs(const char *text)
{
	cJSON *list = cJSON_CreateArray();
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", -1);
	for (char **word = words; *word; word++)
		if (**word)
			cJSON_AddItemToArray(list, json_str(*word));
	return list;
}

static Error *read_access(Edit *edit, const cJSON *given)
{
	g_autoptr(cJSON) ports = nullptr;
	TRY(endpoint_ports(edit->object, &ports));
	edit->api_port = id_text(json_get(ports, "[0].port"));
	edit->access = cJSON_CreateObject();
	JSON_EACH(entry, given, "")
		TRY(endpoint_add_access(edit->access, ports, *entry->string ? entry->string : edit->api_port, entry));
	return nullptr;
}

static void describe_port(Edit *edit, const cJSON *entry, const cJSON *before)
{
	const cJSON *after = cJSON_IsNull(entry) ? nullptr : entry;
	g_autofree char *was = before ? cidrs_text(before) : g_strdup("everyone"), *will = cidrs_text(after);
	if (cidrs_open(after)) {
		edit->opens |= !cidrs_open(before);
		doc_mark(edit->plan, 0, TONE_WARN, "Port %s will be open to everyone.", entry->string);
	} else {
		doc_mark(edit->plan, 0, TONE_PLAIN, "Port %s will admit only %s, and the cluster's own machines.",
		         entry->string, will);
	}
	doc_add(edit->plan, 1, TONE_DIM, "Now: %s", *was ? was : "nobody");
	bool narrows = after && !before && !cidrs_cover(after, "0.0.0.0/0");
	JSON_EACH(cidr, before, "")
		narrows |= !cidrs_cover(after, cidr->valuestring);
	edit->narrows_api |= narrows && str_eq(entry->string, edit->api_port);
}

static Error *edit_annotation(Edit *edit)
{
	const char *text = object_annotation(edit->object, ANNOTATION_ALLOWED_CIDRS);
	g_autoptr(cJSON) map = nullptr;
	if (!str_empty(text))
		TRY(error_hint(error_wrap(json_parse(text, strlen(text), &map), "%s", ANNOTATION_ALLOWED_CIDRS),
		               "Correct or remove the annotation"));
	/* What was refused is not in force, so each port is then taken to have been open. */
	g_autoptr(cJSON) before = nullptr;
	g_autoptr(Error) refused = endpoint_access(edit->object, &before);
	JSON_EACH(entry, edit->access, "") {
		describe_port(edit, entry, json_member(before, entry->string));
		edit->opens |= refused && cJSON_IsNull(entry);
	}
	json_merge(&map, edit->access);
	g_autofree char *printed = json_print_canonical(map);
	json_set(edit->patch, PATH_ALLOWED, map->child ? json_str(printed) : json_null());
	return nullptr;
}

static Error *edit_firewall(Request *request, Edit *edit)
{
	TRY(store_get(request->store, endpoint_firewall_ref(edit->object), &edit->firewall));
	TRY(check_enforced(request, edit->firewall, true));
	TRY(firewall_patch(request, edit->object, edit->firewall, edit->access, &edit->firewall_patch));
	g_autoptr(cJSON) without_machines = json_copy(edit->firewall);
	json_set(json_find(json_get(without_machines, "spec.inboundRules"), "label", RULE_MACHINES), "addresses", nullptr);
	g_autoptr(cJSON) rules = nullptr;
	error_free(linode_firewall_rules(without_machines, &rules));
	JSON_EACH(entry, edit->access, "") {
		g_autoptr(cJSON) before = firewall_admits(rules, g_ascii_strtoll(entry->string, nullptr, 10));
		describe_port(edit, entry, before);
	}
	RunBy run_by = RUN_BY_NOBODY;
	TRY(object_run_by(request, edit->object, &run_by));
	if (run_by != RUN_BY_SLIPWAY)
		doc_mark(edit->plan, 0, TONE_WARN,
		         "Only today's machines are admitted: slipway does not run this cluster, so "
		         "list the addresses that later ones will have.");
	return nullptr;
}

static Error *edit_address(Edit *edit, const EndpointChange *change)
{
	const char *name = change->reverse_dns, *address = change->stable_address;
	if (address && (!*address || str_eq(address, "false")))
		return error_new(ERR_INVALID,
		                 "a stable address is \"true\" or an address; it is released only with its cluster");
	if (address) {
		json_set(edit->patch, ANNOTATION_PATH(ANNOTATION_STABLE_ADDRESS), json_str(address));
		doc_mark(edit->plan, 0, TONE_PLAIN,
		         str_eq(address, "true") ? "Its address will be reserved, and billed until the cluster is deleted."
		                                 : "It will use that address, which is kept when the cluster is deleted.");
	}
	if (name) {
		json_set(edit->patch, ANNOTATION_PATH(ANNOTATION_REVERSE_DNS), *name ? json_str(name) : json_null());
		doc_mark(edit->plan, 0, TONE_PLAIN, "Its reverse DNS will be %s.", *name ? name : "the cloud's own");
	}
	return nullptr;
}

static Error *check_patched(Request *request, const Edit *edit, const EndpointChange *change)
{
	g_autoptr(cJSON) patched = json_copy(edit->object);
	g_autoptr(cJSON) access = nullptr;
	json_merge(&patched, edit->patch);
	if (change->access && !edit->firewall)
		TRY(endpoint_access(patched, &access));
	if (change->stable_address)
		TRY(endpoint_check_address(patched));
	if (change->reverse_dns)
		TRY(endpoint_check_reverse_dns(patched));
	TRY(check_enforced(request, edit->object, false));
	/* An unrelated fault must not keep a locked-out operator from changing the CIDRs. */
	g_autoptr(Error) failure = rehearse(request, edit->object, edit->patch, edit->plan);
	if (failure && change->stable_address)
		return g_steal_pointer(&failure);
	if (failure)
		doc_mark(edit->plan, 0, TONE_WARN, "It would then stop at %s", failure->message);
	return request_check_writers(request, edit->object, edit->patch);
}

static Error *prepare(Request *request, Edit *edit, const EndpointChange *change)
{
	if (!endpoint_has_balancer(edit->object))
		return error_new(ERR_FAILED, "nothing would enforce the change: %s has no balancer of its own",
		                 ref_text(object_ref(edit->object)).text);
	if (change->access) {
		TRY(read_access(edit, change->access));
		TRY(endpoint_firewall_ref(edit->object).name ? edit_firewall(request, edit) : edit_annotation(edit));
	}
	TRY(edit_address(edit, change));
	if (edit->firewall) {
		TRY(rehearse(request, edit->firewall, edit->firewall_patch, edit->plan));
		TRY(request_check_writers(request, edit->firewall, edit->firewall_patch));
	}
	return edit->patch->child ? check_patched(request, edit, change) : nullptr;
}

static Error *check_named(Request *request, const cJSON *object)
{
	g_autoptr(cJSON) now = nullptr;
	TRY(store_get(request->store, object_ref(object), &now));
	const cJSON *condition = object_condition(now, CONDITION_REVERSE_DNS);
	if (!json_is(condition, "status", "False"))
		return nullptr;
	return error_hint(error_new(ERR_FAILED, "%s", json_get_str(condition, "message", "")),
	                  "The name is saved and will be tried again; `slipway endpoint show` prints the records it needs");
}

Error *endpoint_set(Request *request, Ref ref, const EndpointChange *change)
{
	g_auto(Edit) edit = { .patch = cJSON_CreateObject(), .plan = doc_new() };
	TRY(endpoint_object(request, ref, &edit.object));
	TRY(prepare(request, &edit, change));
	RefText name = ref_text(object_ref(edit.object));
	g_autofree char *title =
	    g_strdup_printf(edit.opens ? "Open a port of %s to everyone?" : "Change the endpoint of %s?", name.text);
	TRY(confirm_or_show(request, title, edit.plan, edit.opens));
	if (edit.narrows_api)
		TRY(request_consent(
		    request, RISK_LOCKOUT,
		    "narrow port %s of %s, which cuts off whatever runs the cluster unless its address is listed",
		    edit.api_port, name.text));
	if (edit.firewall)
		TRY(carry_out(request, "endpoint set", edit.firewall, edit.firewall_patch));
	if (edit.patch->child)
		TRY(carry_out(request, "endpoint set", edit.object, edit.patch));
	return str_empty(change->reverse_dns) || request->options.dry_run ? nullptr : check_named(request, edit.object);
}
