/* The local store's stand-in for discovery. */
#include "local.h"

#include <slipway/base/asset.h>

typedef struct {
	Resource resource;
	const cJSON *versions;
} LocalResource;

static GPtrArray *resources;

static LocalResource *resource_new(const cJSON *group, const cJSON *kind)
{
	const char *name = json_get_str(group, "group", "");
	g_autofree char *api_version = g_strconcat(name, *name ? "/" : "", json_get_str(group, "versions[0]", ""), nullptr);
	GPtrArray *short_names = g_ptr_array_new();
	JSON_EACH(short_name, kind, "short")
		g_ptr_array_add(short_names, short_name->valuestring);
	g_ptr_array_add(short_names, nullptr);

	LocalResource *local = g_new(LocalResource, 1);
	local->versions = json_get(group, "versions");
	local->resource = (Resource){
		.kind = kind_of(api_version, kind->string),
		.api_version = str_intern(api_version),
		.plural = json_get_str(kind, "plural", ""),
		.singular = g_ascii_strdown(kind->string, -1),
		.short_names = (const char *const *)g_ptr_array_free(short_names, false),
		.namespaced = json_get_bool(kind, "namespaced", true),
		.has_status = json_get_bool(kind, "status", true),
		.listable = true,
	};
	return local;
}

static void load()
{
	resources = g_ptr_array_new();
	JSON_EACH(group, asset_yaml("store/local/kinds.yaml"), "")
		JSON_EACH(kind, group, "kinds")
			g_ptr_array_add(resources, resource_new(group, kind));
}

GPtrArray *local_resources()
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return resources;
}

const Resource *local_resource(const char *kind)
{
	ARRAY_EACH(const Resource, resource, local_resources())
		if (str_eq(resource->kind, kind))
			return resource;
	return nullptr;
}

Error *local_check_version(const Resource *resource, const char *api_version)
{
	const char *slash = strchr(api_version, '/');
	if (json_find(((const LocalResource *)resource)->versions, "", slash ? slash + 1 : api_version))
		return nullptr;
	return error_new(ERR_NO_KIND, "the local store holds %s as %s, not %s", kind_name(resource->kind),
	                 resource->api_version, api_version);
}
