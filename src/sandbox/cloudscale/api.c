/* cloudscale.ch's way of speaking: references, tags, statuses and errors. */
#include "../api.h"
#include "../server.h"
#include "cloudscale.h"

#include <slipway/base/clock.h>

static char *url_of(const Record *record)
{
	const cJSON *spec = kind_named(record->kind)->spec;
	g_autofree char *base = json_get(spec, "parent") ? url_of(record_follow(record, "@parent"))
	                                                 : g_strdup_printf("http://127.0.0.1:%d/v1", server_port());
	return g_strjoin("/", base, json_get_str(spec, "path", ""), record->id, nullptr);
}

cJSON *stub_of(const Record *record)
{
	if (str_eq(record->account, CATALOGUE))
		return JSON_OBJECT({ "slug", json_str(record->id) }, { "name", json_copy(json_get(record->data, "name")) },
		                   { "vcpu_count", json_copy(json_get(record->data, "vcpu_count")) },
		                   { "memory_gb", json_copy(json_get(record->data, "memory_gb")) });
	g_autofree char *url = url_of(record);
	return JSON_OBJECT({ "href", json_str(url) }, { "uuid", json_str(record->id) },
	                   { "name", json_copy(json_get(record->data, "name")) },
	                   { "cidr", json_copy(json_get(record->data, "cidr")) });
}

cJSON *stubs_of(const Record *target, const char *kind, const char *link)
{
	cJSON *list = cJSON_CreateArray();
	g_autoptr(GPtrArray) records = records_linked(target, kind, link);
	ARRAY_EACH(const Record, record, records)
		cJSON_AddItemToArray(list, stub_of(record));
	return list;
}

const char *zone_of(const Record *record)
{
	return json_get_str(record->data, "zone", nullptr) ?: zone_of(record_follow(record, "@parent"));
}

static void render(const Record *record, cJSON *view)
{
	const Kind *kind = kind_named(record->kind);
	g_autofree char *url = kind->public ? nullptr : url_of(record);
	json_set(view, "href", json_str(url));
	JSON_EACH(rule, kind->spec, "fields") {
		const Record *target = rule_target(record->account, rule, json_get(view, rule->string));
		if (target)
			json_set(view, rule->string, stub_of(target));
	}
}

static cJSON *new_id(const Kind *)
{
	g_autofree char *uuid = g_uuid_string_random();
	return json_str(uuid);
}

static void stamp(Record *record, bool created)
{
	g_autofree char *now = clock_format(time_now() / G_USEC_PER_SEC);
	if (created)
		record_set(record, "created_at", json_str(now));
}

/* "tag:KEY" with no value asks only that the key is there. */
static bool has_tags(const Record *record, const cJSON *query)
{
	JSON_EACH(term, query, "") {
		if (!g_str_has_prefix(term->string, "tag:"))
			continue;
		const cJSON *tag = json_member(json_get(record->data, "tags"), term->string + strlen("tag:"));
		if (!tag || (*term->valuestring && !json_equal(tag, term)))
			return false;
	}
	return true;
}

static GPtrArray *candidates(const Call *call, const Kind *kind, const Record *parent)
{
	JSON_EACH(term, call->query, "") {
		if (parent || !g_str_has_prefix(term->string, "tag:") || !*term->valuestring)
			continue;
		g_autofree char *field = g_strconcat("tags.", term->string + strlen("tag:"), nullptr);
		return records_where(call->account, kind->name, field, term->valuestring);
	}
	return resource_list(call, kind, parent);
}

static bool reply_list(Call *call, const Kind *kind, const Record *parent)
{
	cJSON *list = cJSON_CreateArray();
	g_autoptr(GPtrArray) records = candidates(call, kind, parent);
	ARRAY_EACH(const Record, record, records)
		if (has_tags(record, call->query))
			cJSON_AddItemToArray(list, resource_render(record));
	return reply_json(call, list);
}

const Cloud cloudscale_cloud = {
	.kinds = "sandbox/cloudscale/kinds.yaml",
	.catalogue = "sandbox/cloudscale/catalogue.yaml",
	.behaviours =
	    (const Behaviour *const[]){ &network_behaviour, &subnet_behaviour, &server_behaviour, &server_group_behaviour,
	                                &load_balancer_behaviour, &pool_behaviour, &member_behaviour, &listener_behaviour,
	                                &monitor_behaviour, &floating_ip_behaviour, nullptr },
	.id_field = "uuid",
	.update_method = "PATCH",
	.not_found = "Not found.",
	.fixed_field = "This field cannot be changed.",
	.new_id = new_id,
	.stamp = stamp,
	.render = render,
	.reply_list = reply_list,
};

static bool serve(Call *call, const char *path)
{
	const Kind *kind = kind_at(&cloudscale_cloud, path);
	if (!call->account)
		return refuse_with(call, 401, call->token ? "Invalid token." : "Authentication credentials were not provided.");
	if (call_writes(call) && !call->direct && !str_eq(call->scopes, "*"))
		return refuse_with(call, 403, "You do not have permission to perform this action.");
	if (!kind || g_str_has_suffix(path, "/"))
		return refuse_with(call, 404, cloudscale_cloud.not_found);
	if (!resource_serve(call, kind, path))
		return false;
	if (call_is(call, "PATCH"))
		reply_json(call, nullptr);
	call->status = !call->reply ? 204 : call_is(call, "POST") ? 201 : 200;
	return true;
}

static void explain(Call *call)
{
	cJSON *reply = cJSON_CreateObject();
	JSON_EACH(error, call->errors, "") {
		const char *field = json_get_str(error, "field", nullptr);
		cJSON *reason = json_copy(json_get(error, "reason"));
		json_set_member(reply, field ?: "detail", field ? JSON_LIST(reason) : reason);
	}
	reply_json(call, reply);
}

const Api cloudscale_api = { "/v1", serve, explain };
