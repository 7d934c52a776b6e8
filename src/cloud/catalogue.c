#include "client/client.h"

#include <slipway/cloud/catalogue.h>

#define NO_SUCH_NETWORK "/networks/00000000-0000-0000-0000-000000000000"

static Error *linode_check_token(Cloud *cloud)
{
	static const char *const needed[] = { "linodes:read_write", "nodebalancers:read_write", "firewall:read_write" };
	g_autoptr(cJSON) profile = nullptr;
	g_autofree char *scopes = nullptr;
	TRY(cloud_get_with_scopes(cloud, "/profile", &profile, &scopes));
	if (json_get_bool(profile, "restricted", false))
		return error_new(ERR_DENIED,
		                 "the token is a restricted user's, who may not tag instances. Tags are how slipway "
		                 "knows what is its own, so use the token of a user with full access");
	g_auto(GStrv) held = g_strsplit_set(scopes ?: "*", ", ", -1);
	g_autoptr(GString) lacking = g_string_new(nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
		if (!g_strv_contains((const char *const *)held, "*") && !g_strv_contains((const char *const *)held, needed[i]))
			g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "", needed[i]);
	return lacking->len ? error_new(ERR_DENIED, "the token lacks %s", lacking->str) : nullptr;
}

static Error *cloudscale_check_token(Cloud *cloud)
{
	g_autoptr(cJSON) regions = nullptr, nothing = cJSON_CreateObject();
	TRY(cloud_list(cloud, "/regions", nullptr, &regions));
	if (!cloud->gate || cloud->gate->dry_run || cloud->gate->read_only)
		return nullptr;
	g_autoptr(Error) err =
	    cloud_write(cloud, "PATCH", NO_SUCH_NETWORK, nothing, nullptr, "see whether the token may write");
	return error_is(err, ERR_DENIED) ? error_new(ERR_DENIED, "the token is read-only") : nullptr;
}

Error *catalogue_check_token(Cloud *cloud)
{
	return cloud_info(cloud)->id == CLOUD_LINODE ? linode_check_token(cloud) : cloudscale_check_token(cloud);
}

static bool linode_can(const cJSON *region, const char *capability)
{
	return json_find(json_get(region, "capabilities"), "", capability);
}

static bool linode_region_will_do(const cJSON *region)
{
	return str_eq(json_get_str(region, "status", "ok"), "ok") && !json_is(region, "site_type", "distributed") &&
	       linode_can(region, "Linodes") && linode_can(region, "NodeBalancers") &&
	       linode_can(region, "Cloud Firewall") && linode_can(region, "Metadata");
}

/* Plans with a GPU or another accelerator are sold in few places, and the stock image has no drivers for them. */
static bool linode_sells(const cJSON *region, const cJSON *plan)
{
	if (json_get(plan, "successor") || json_is(plan, "class", "gpu") || json_is(plan, "class", "accelerated"))
		return false;
	return !json_is(plan, "class", "premium") || linode_can(region, "Premium Plans");
}

static Error *linode_read(Cloud *cloud, cJSON *catalogue)
{
	g_autoptr(cJSON) regions = nullptr, plans = nullptr;
	TRY(cloud_list(cloud, "/regions", nullptr, &regions));
	TRY(cloud_list(cloud, "/linode/types", nullptr, &plans));
	JSON_EACH(region, regions, "")
		if (linode_region_will_do(region))
			json_set(catalogue, "regions[]",
			         JSON_OBJECT({ "id", json_str(json_get_str(region, "id", "")) },
			                     { "label", json_str(json_get_str(region, "label", nullptr)) }));
	JSON_EACH(plan, plans, "") {
		bool shared = json_is(plan, "class", "standard") || json_is(plan, "class", "nanode");
		cJSON *row = JSON_OBJECT(
		    { "id", json_str(json_get_str(plan, "id", "")) }, { "cpus", json_int(json_get_int(plan, "vcpus", 0)) },
		    { "memoryMB", json_int(json_get_int(plan, "memory", 0)) }, { "dedicated", json_bool(!shared) });
		JSON_EACH(region, regions, "")
			if (linode_sells(region, plan))
				json_set(row, "regions[]", json_str(json_get_str(region, "id", "")));
		json_set(catalogue, "plans[]", row);
	}
	return nullptr;
}

/* A cluster is made in its region's first zone. */
static Error *cloudscale_read(Cloud *cloud, cJSON *catalogue)
{
	g_autoptr(cJSON) regions = nullptr, flavors = nullptr;
	TRY(cloud_list(cloud, "/regions", nullptr, &regions));
	TRY(cloud_list(cloud, "/flavors", nullptr, &flavors));
	JSON_EACH(region, regions, "")
		json_set(catalogue, "regions[]",
		         JSON_OBJECT({ "id", json_str(json_get_str(region, "slug", "")) },
		                     { "label", json_strf("zone %s1", json_get_str(region, "slug", "")) }));
	JSON_EACH(flavor, flavors, "") {
		const char *id = json_get_str(flavor, "slug", "");
		cJSON *row = JSON_OBJECT({ "id", json_str(id) }, { "cpus", json_int(json_get_int(flavor, "vcpu_count", 0)) },
		                         { "memoryMB", json_int(json_get_int(flavor, "memory_gb", 0) * 1024) },
		                         { "dedicated", json_bool(g_str_has_prefix(id, "plus")) });
		JSON_EACH(region, json_get(flavor, "gpu") ? nullptr : regions, "") {
			g_autofree char *zone = g_strconcat(json_get_str(region, "slug", ""), "1", nullptr);
			if (!json_get(flavor, "zones") || json_find(json_get(flavor, "zones"), "slug", zone))
				json_set(row, "regions[]", json_str(json_get_str(region, "slug", "")));
		}
		json_set(catalogue, "plans[]", row);
	}
	return nullptr;
}

Error *catalogue_read(Cloud *cloud, cJSON **out)
{
	g_autoptr(cJSON) catalogue = cJSON_CreateObject();
	Error *err = (cloud_info(cloud)->id == CLOUD_LINODE ? linode_read : cloudscale_read)(cloud, catalogue);
	TRY(error_wrap(err, "read %s's catalogue", cloud_info(cloud)->title));
	TRY(prices_load(cloud, ITEM_INSTANCE));
	TRY(prices_load(cloud, ITEM_BALANCER));
	*out = g_steal_pointer(&catalogue);
	return nullptr;
}
