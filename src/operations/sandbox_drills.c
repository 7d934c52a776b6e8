#include "sandbox_drills.h"

#include <slipway/base/asset.h>
#include <slipway/base/clock.h>
#include <slipway/cloud/inventory.h>
#include <slipway/store/backup.h>

#define DRILLS "operations/sandbox_drills.yaml"

/* A new UID for each ${uid.NAME} in the drills, and a time for each ${ago.DURATION}. */
static cJSON *make_values()
{
	cJSON *values = cJSON_CreateObject();
	g_autoptr(GRegex) placeholder = g_regex_new("\\$\\{((uid|ago)\\.([^}]+))}", 0, 0, nullptr);
	g_autoptr(GMatchInfo) match = nullptr;
	for (g_regex_match(placeholder, asset_text(DRILLS), 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, nullptr)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);
		g_autofree char *value = str_eq(parts[2], "uid")
		                             ? g_uuid_string_random()
		                             : clock_format(clock_unix() - clock_parse_duration_ms(parts[3]) / 1000);
		json_set(values, parts[1], json_str(value));
	}
	return values;
}

static Error *make_resource(Request *request, Cloud *cloud, const cJSON *row, cJSON *values)
{
	g_autoptr(cJSON) resource = nullptr;
	const char *identity = nullptr;
	TRY(template_fill(row, values, &resource));
	TRY(store_identity(request->store, &identity));
	const char *uid = json_get_str(resource, "owner", nullptr), *name = json_get_str(resource, "name", "");
	bool balancer = json_is(resource, "type", "balancer");
	g_autofree char *owner = uid ? g_strconcat(TAG_OWNER, uid, nullptr) : nullptr;
	g_autofree char *store = g_strconcat(TAG_STORE, identity, nullptr);
	const char *tags[] = { owner, store, balancer ? uid : nullptr, nullptr };
	g_autoptr(Item) item = nullptr;
	TRY(item_create(cloud, balancer ? ITEM_BALANCER : ITEM_INSTANCE, json_get(resource, "body"), tags, &item));
	json_set_member(json_get(values, "id"), name, json_int(g_ascii_strtoll(item->id, nullptr, 10)));
	json_set_member(json_get(values, "address"), name, json_str(item->address));
	return nullptr;
}

Error *sandbox_drills_plant(Request *request)
{
	g_autoptr(Cloud) cloud = nullptr;
	g_autoptr(cJSON) values = make_values(), objects = nullptr;
	json_set(values, "id", cJSON_CreateObject());
	json_set(values, "address", cJSON_CreateObject());
	TRY(cloud_open(request->session->clouds, CLOUD_LINODE, nullptr, &request->gate, &cloud));
	JSON_EACH(row, asset_yaml(DRILLS), "resources")
		TRY(make_resource(request, cloud, row, values));
	TRY(template_fill(json_get(asset_yaml(DRILLS), "objects"), values, &objects));
	g_autofree char *created = clock_format(clock_unix() - 19 * 24 * 3600);
	JSON_EACH(object, objects, "") {
		json_set(object, "metadata.creationTimestamp", json_str(created));
		json_set(object, "metadata.generation", json_int(1));
	}
	g_autoptr(cJSON) shop = JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str(KIND_NAMESPACE) },
	                                    { "metadata.name", json_str("shop") });
	TRY(error_ignore(store_create(request->store, shop, nullptr), ERR_EXISTS));
	return store_plant(request->store, &request->gate, objects);
}
