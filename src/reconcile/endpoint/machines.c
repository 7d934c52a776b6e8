/* The cluster's machines, as its endpoint sees them: back ends, and sources that are always admitted. */
#include "steps.h"

#include <slipway/base/clock.h>
#include <slipway/reconcile/machines.h>

#include <string.h>

constexpr int CACHE_PATIENCE_MS = 10'000;

static const char *machine_kind(const cJSON *object)
{
	return object_is(object, KIND_LINODE_CLUSTER) ? KIND_LINODE_MACHINE : KIND_CLOUDSCALE_MACHINE;
}

static const char *cluster_name(const cJSON *object)
{
	return object_cluster_name(object) ? object_cluster_name(object) : object_name(object);
}

Error *endpoint_machines(Store *store, const cJSON *object, cJSON **out)
{
	g_autofree char *labels = g_strconcat(LABEL_CLUSTER_NAME "=", cluster_name(object), nullptr);
	return store_list(
	    store, QUERY(.kind = machine_kind(object), .namespace = object_namespace(object), .labels = labels), out);
}

/* With only their addresses. */
static cJSON *endpoint_machines_cached(Cache *cache, const cJSON *object)
{
	static const char *const paths[] = { "metadata.labels", "metadata.deletionTimestamp",
		                                 (ANNOTATION_PATH(ANNOTATION_LEAVING)), "status.addresses", nullptr };
	g_autoptr(GPtrArray) entries =
	    cache_of_cluster(cache, machine_kind(object), object_namespace(object), cluster_name(object));
	cJSON *machines = cJSON_CreateArray();
	ARRAY_EACH(const Entry, entry, entries)
		cJSON_AddItemToArray(machines, entry_pick(entry, paths));
	return machines;
}

Error *pass_machines(Pass *pass, cJSON **out)
{
	if (pass->requested)
		return endpoint_machines(pass->store, pass->object, out);
	/* A cache that is still loading would read as a cluster with no back ends. */
	Cache *cache = engine_parts(pass->engine)->cache;
	TRY(cache_await(cache, machine_kind(pass->object), clock_ms() + CACHE_PATIENCE_MS));
	*out = endpoint_machines_cached(cache, pass->object);
	return nullptr;
}

cJSON *endpoint_own_sources(const cJSON *object, const cJSON *machines)
{
	cJSON *sources = cJSON_CreateArray();
	JSON_EACH(machine, machines, "")
		JSON_EACH(entry, machine, "status.addresses") {
			const char *text = json_get_str(entry, "address", "");
			g_autofree char *address = g_strndup(text, strcspn(text, "/"));
			if (json_is(entry, "type", "ExternalIP") && address_version(address))
				cidrs_add(sources, address);
		}
	JSON_EACH(network, object, "status.networks")
		if (!str_empty(json_get_str(network, "cidr", nullptr)))
			cidrs_add(sources, json_get_str(network, "cidr", nullptr));
	return sources;
}

cJSON *backends_within(const cJSON *machines, const char *range)
{
	cJSON *backends = cJSON_CreateArray();
	JSON_EACH(machine, machines, "") {
		if (!object_label(machine, LABEL_CONTROL_PLANE) || object_deleting(machine) ||
		    object_annotation(machine, ANNOTATION_LEAVING))
			continue;
		JSON_EACH(entry, machine, "status.addresses")
			if (json_is(entry, "type", "InternalIP") && cidr_covers(range, json_get_str(entry, "address", "")))
				cidrs_add(backends, json_get_str(entry, "address", ""));
	}
	return backends;
}

Error *await_machines_gone(Pass *pass)
{
	g_autoptr(cJSON) machines = nullptr;
	TRY(endpoint_machines(pass->store, pass->object, &machines));
	if (!machines->child)
		return nullptr;
	return error_new(ERR_WAITING, "waiting for %s to go, since it needs this cluster's account and network",
	                 ref_text(object_ref(machines->child)).text);
}
