/* A simulated cluster's kinds and objects. */
#include "tenant.h"

#include <slipway/base/asset.h>
#include <slipway/base/clock.h>

static GHashTable *described; /* a description to its Resource, which is never freed */

static const Resource *resource_for(const char *api_version, const char *name, const cJSON *names, bool namespaced,
                                    bool has_status)
{
	const char *plural = json_get_str(names, "plural", "");
	g_autofree char *key = g_strdup_printf("%s %s %s %d%d", api_version, name, plural, namespaced, has_status);
	described = described ?: g_hash_table_new(g_str_hash, g_str_equal);
	Resource *resource = g_hash_table_lookup(described, key);
	if (resource)
		return resource;
	g_autoptr(GStrvBuilder) short_names = g_strv_builder_new();
	JSON_EACH(short_name, names, "shortNames")
		g_strv_builder_add(short_names, json_get_str(short_name, "", ""));
	resource = g_new(Resource, 1);
	*resource = (Resource){
		.kind = kind_of(api_version, name),
		.api_version = str_intern(api_version),
		.plural = str_intern(plural),
		.singular = g_ascii_strdown(name, -1),
		.short_names = (const char *const *)g_strv_builder_end(short_names),
		.namespaced = namespaced,
		.has_status = has_status,
	};
	g_hash_table_insert(described, g_steal_pointer(&key), resource);
	return resource;
}

static const Resource *defined_by(const cJSON *definition)
{
	const cJSON *spec = json_get(definition, "spec"), *version = json_first(spec, "versions");
	g_autofree char *api_version =
	    g_strjoin("/", json_get_str(spec, "group", "-"), json_get_str(version, "name", "v1"), nullptr);
	return resource_for(api_version, json_get_str(spec, "names.kind", ""), json_get(spec, "names"),
	                    json_is(spec, "scope", "Namespaced"), json_get(version, "subresources.status"));
}

GPtrArray *sim_resources(const Record *cluster)
{
	GPtrArray *resources = g_ptr_array_new();
	JSON_EACH(group, asset_yaml("sandbox/tenant/kinds.yaml"), "")
		JSON_EACH(kind, group, "")
			g_ptr_array_add(resources, (Resource *)resource_for(group->string, kind->string, kind,
			                                                    json_get_bool(kind, "namespaced", true),
			                                                    json_get_bool(kind, "status", false)));
	g_autoptr(GPtrArray) definitions = records_all(cluster->id, KIND_CRD);
	ARRAY_EACH(const Record, definition, definitions)
		g_ptr_array_add(resources, (Resource *)defined_by(json_get(definition->data, "object")));
	return resources;
}

static char *id_of(Ref ref)
{
	return g_strjoin(" ", ref.namespace, ref.name ?: "", nullptr);
}

static Record *record_of(const Record *cluster, Ref ref)
{
	g_autofree char *id = id_of(ref);
	return record_find(cluster->id, ref.kind, id);
}

const cJSON *sim_get(const Record *cluster, Ref ref)
{
	const Record *record = record_of(cluster, ref);
	return record ? json_get(record->data, "object") : nullptr;
}

cJSON *sim_list(const Record *cluster, const Query *query)
{
	cJSON *list = cJSON_CreateArray();
	g_autoptr(GPtrArray) records = records_all(cluster->id, query->kind);
	ARRAY_EACH(const Record, record, records)
		if (query_matches(query, json_get(record->data, "object")))
			cJSON_AddItemToArray(list, json_copy(json_get(record->data, "object")));
	return list;
}

static void stamp(Record *cluster, cJSON *object)
{
	int64_t revision = json_get_int(cluster->data, "revision", 1) + 1;
	g_autofree char *changed = g_strdup_printf("changed[%s]", object_kind(object));
	record_set(cluster, "revision", json_int(revision));
	record_set(cluster, changed, json_int(revision));
	json_set(object, "metadata.resourceVersion", json_strf("%" G_GINT64_FORMAT, revision));
}

static void store_object(Record *cluster, cJSON *object)
{
	const cJSON *current = sim_get(cluster, object_ref(object));
	if (json_equal(current, object))
		return;
	stamp(cluster, object);
	watches_tell(cluster, current, object);
	g_autofree char *id = id_of(object_ref(object));
	record_set(record_ensure(cluster->id, object_kind(object), id), "object", json_copy(object));
}

void sim_remove(Record *cluster, Ref ref)
{
	Record *record = record_of(cluster, ref);
	if (!record)
		return;
	g_autoptr(cJSON) last = json_copy(json_get(record->data, "object"));
	stamp(cluster, last);
	watches_tell(cluster, last, nullptr);
	record_remove(record);
	if (!object_is(last, KIND_NAMESPACE))
		return;
	g_autoptr(GPtrArray) resources = sim_resources(cluster);
	ARRAY_EACH(const Resource, resource, resources) {
		g_autoptr(cJSON) within = sim_list(cluster, QUERY(.kind = resource->kind, .namespace = object_name(last)));
		JSON_EACH(object, resource->namespaced ? within : nullptr, "")
			sim_remove(cluster, object_ref(object));
	}
}

Error *sim_write(Record *cluster, const Write *write, cJSON **out)
{
	const cJSON *current = sim_get(cluster, write->ref);
	if (!current && *write->ref.namespace && (write->verb == WRITE_CREATE || write->verb == WRITE_APPLY) &&
	    !sim_get(cluster, REF(KIND_NAMESPACE, "", write->ref.namespace)))
		return error_new(ERR_NOT_FOUND, "namespaces \"%s\" not found", write->ref.namespace);
	TRY(write_outcome(write, current, out));
	bool namespace_goes = write->verb == WRITE_DELETE && object_is(current, KIND_NAMESPACE);
	if (write->trial)
		return nullptr;
	if (*out && !namespace_goes)
		store_object(cluster, *out);
	else
		sim_remove(cluster, write->ref);
	return nullptr;
}

void sim_put(Record *cluster, cJSON *object)
{
	g_autoptr(cJSON) given = object;
	g_autoptr(cJSON) merged = json_copy(sim_get(cluster, object_ref(given)));
	if (!merged) {
		g_autofree char *uid = g_uuid_string_random(), *now = clock_format(clock_unix());
		merged = JSON_OBJECT({ "metadata.uid", json_str(uid) }, { "metadata.creationTimestamp", json_str(now) });
	}
	json_merge(&merged, given);
	store_object(cluster, merged);
}

cJSON *sim_template(const char *name, cJSON *values)
{
	g_autoptr(cJSON) taken = values;
	g_autofree char *asset = g_strconcat("sandbox/tenant/", name, nullptr);
	cJSON *object = nullptr;
	Error *err = template_render(asset, taken, &object);
	if (err)
		g_error("%s", err->message);
	return object;
}
