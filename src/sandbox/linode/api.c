/* Linode's way of speaking: tokens and scopes, limits, ids and times. */
#include "../traffic.h"
#include "linode.h"

#include <slipway/base/asset.h>
#include <slipway/base/clock.h>

constexpr int USUAL_FIRST_ID = 1000001;

bool body_check(Call *call, const char *name, const cJSON *body)
{
	return rules_check(call, json_member(json_get(asset_yaml(linode_cloud.kinds), "bodies"), name), body, false);
}

cJSON *id_of(const Record *record)
{
	return record ? json_copy(json_get(record->data, "id")) : json_null();
}

const char *region_of(const Record *record)
{
	return json_get_str(record->data, "region", nullptr) ?: region_of(record_follow(record, "@parent"));
}

bool region_offers(const char *region, const char *capability)
{
	const Record *record = record_find(CATALOGUE, "regions", region);
	return record && json_find(json_get(record->data, "capabilities"), "", capability);
}

bool same_region(Call *call, const char *field, const Record *a, const Record *b)
{
	return str_eq(region_of(a), region_of(b)) || refuse(call, field, "Must be in the same region");
}

void label_by_default(Record *record, const char *prefix)
{
	if (!json_get(record->data, "label"))
		record_set(record, "label", json_strf("%s%s", prefix, record->id));
}

static cJSON *new_id(const Kind *kind)
{
	return json_int(json_get_int(kind->spec, "first_id", USUAL_FIRST_ID) + state_next(NO_ACCOUNT, "linode-ids") - 1);
}

static void stamp(Record *record, bool created)
{
	const cJSON *shown = json_get(kind_named(record->kind)->spec, "stamps");
	g_autofree char *now = clock_format(time_now() / G_USEC_PER_SEC);
	now[strlen(now) - 1] = '\0'; /* Linode names no zone */
	if (created && (!shown || json_find(shown, "", "created")))
		record_set(record, "created", json_str(now));
	if (!shown)
		record_set(record, "updated", json_str(now));
}

const Cloud linode_cloud = {
	.kinds = "sandbox/linode/kinds.yaml",
	.catalogue = "sandbox/linode/catalogue.yaml",
	.behaviours =
	    (const Behaviour *const[]){ &nodebalancer_behaviour, &config_behaviour, &node_behaviour,
	                                &nodebalancer_vpc_behaviour, &firewall_behaviour, &device_behaviour,
	                                &lock_behaviour, &instance_behaviour, &boot_profile_behaviour, &ip_behaviour,
	                                &reserved_ip_behaviour, &volume_behaviour, &vpc_behaviour, &vpc_subnet_behaviour,
	                                &placement_group_behaviour, &bucket_behaviour, &key_behaviour, nullptr },
	.id_field = "id",
	.update_method = "PUT",
	.not_found = "Not found",
	.new_id = new_id,
	.stamp = stamp,
	.reply_list = linode_reply_list,
};

static char *scopes_held(const Call *call)
{
	if (!str_eq(call->scopes, "read_only"))
		return g_strdup(call->scopes ?: "unknown");
	GString *all = g_string_new(nullptr);
	JSON_EACH(spec, asset_yaml(linode_cloud.kinds), "kinds") {
		const char *scope = json_get_str(spec, "scope", "");
		if (!strstr(all->str, scope))
			g_string_append_printf(all, "%s%s:read_only", all->len ? " " : "", scope);
	}
	return g_string_free(all, false);
}

/* scope is null where any token will do. */
static bool authorize(Call *call, const char *scope, bool public)
{
	g_autofree char *held = scopes_held(call);
	g_autofree char *full = scope ? g_strconcat(scope, ":read_write", nullptr) : g_strdup("*");
	g_autofree char *needed = scope && !call_writes(call) ? g_strconcat(scope, ":read_only", nullptr) : g_strdup(full);
	reply_header(call, "X-OAuth-Scopes", json_str(held));
	reply_header(call, "X-Accepted-OAuth-Scopes", json_str(needed));
	if (!call->account)
		return (public && !call->token) || refuse_with(call, 401, "Invalid Token");
	g_auto(GStrv) words = g_strsplit_set(held, " ,", -1);
	const char *const *list = (const char *const *)words;
	return !scope || call->direct || str_eq(held, "*") || g_strv_contains(list, needed) ||
	       g_strv_contains(list, full) ||
	       refuse_with(call, 401, "Your OAuth token is not authorized to use this endpoint.");
}

static bool within_limit(Call *call)
{
	JSON_EACH(limit, asset_yaml(linode_cloud.kinds), "limits")
		if (traffic_matches(limit, call))
			return limit_admit(call, limit);
	return true;
}

static bool reply_profile(Call *call)
{
	return reply_json(call, JSON_OBJECT({ "uid", json_int(g_str_hash(call->account) % 10000000) },
	                                    { "username", json_strf("sandbox-%.8s", call->account) },
	                                    { "email", json_str("operator@example.org") }, { "timezone", json_str("UTC") },
	                                    { "restricted", json_bool(false) }, { "authorized_keys", json_null() }));
}

/* A bucket is not looked for in a region that cannot hold one, and the 404 says so. */
static bool storage_region_exists(Call *call, const char *path)
{
	const char *bucket = path_after(path, "object-storage/buckets") ?: "";
	g_autofree char *region = g_strndup(bucket, strcspn(bucket, "/"));
	return !*region || region_offers(region, "Object Storage") ||
	       refuse_with(call, 404, "The specified region was not found or does not support Object Storage.");
}

static bool serve(Call *call, const char *path)
{
	if (str_eq(path, "profile") && call_is(call, "GET"))
		return authorize(call, nullptr, false) && within_limit(call) && reply_profile(call);
	const Kind *kind = kind_at(&linode_cloud, path);
	if (!kind)
		return refuse_with(call, 404, linode_cloud.not_found);
	reply_json(call, cJSON_CreateObject());
	return authorize(call, json_get_str(kind->spec, "scope", nullptr), kind->public) && within_limit(call) &&
	       storage_region_exists(call, path) && resource_serve(call, kind, path);
}

const Api linode_api = { "/v4", serve, reply_errors };
