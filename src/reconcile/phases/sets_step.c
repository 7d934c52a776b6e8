/* The step that applies a tenant's ClusterResourceSets, and keeps Cluster API's binding for them. */
#include "internal.h"

/* A binding that an earlier cluster of the same name left behind says nothing about this one. */
static bool binding_is_for(Pass *pass, const cJSON *binding)
{
	return object_owned_by(binding, object_uid(pass->cluster)) ||
	       (ledger_of(pass)->adopted && !object_owner(binding, KIND_CLUSTER).name);
}

static const cJSON *bound_resources(const cJSON *binding, const char *set)
{
	return json_get(json_find(json_get(binding, "spec.bindings"), "clusterResourceSetName", set), "resources");
}

static void learn_from_binding(const cJSON *resources, cJSON *record)
{
	JSON_EACH(resource, json_get(record, "checksum") ? nullptr : resources, "")
		if (json_get_bool(resource, "applied", false) && !source_among(json_get(record, "once"), resource))
			json_set(record, "once[]",
			         JSON_OBJECT({ "kind", json_copy(json_get(resource, "kind")) },
			                     { "name", json_copy(json_get(resource, "name")) },
			                     { "hash", json_copy(json_get(resource, "hash")) }));
}

static Error *converge_set(Pass *pass, const cJSON *set, cJSON *record, cJSON **sources)
{
	g_autoptr(Bundle) bundle = nullptr;
	json_set(record, "tried", nullptr);
	TRY(set_render(pass->store, set, record, &bundle));
	if (!bundle->once)
		json_set(record, "once", nullptr);
	json_set(record, "tried", json_str(bundle->checksum));
	TRY(bundle_converge(pass, bundle));
	json_set(record, "tried", nullptr);
	if (json_get(record, "held"))
		return nullptr;
	if (bundle->once) {
		json_set(record, "once", json_copy(bundle->sources));
		json_set(record, "note", json_str("applied once, and not compared since"));
	}
	*sources = g_steal_pointer(&bundle->sources);
	return nullptr;
}

/* Takes sources. */
static cJSON *binding_entry(const char *set, cJSON *sources, const cJSON *before, const cJSON *record)
{
	JSON_EACH(source, sources, "") {
		const cJSON *earlier = source_among(before, source);
		bool same =
		    json_get(earlier, "lastAppliedTime") && json_equal(json_get(earlier, "hash"), json_get(source, "hash"));
		json_set(source, "applied", json_bool(true));
		json_set(source, "lastAppliedTime",
		         json_copy(same ? json_get(earlier, "lastAppliedTime") : json_get(record, "applied")));
	}
	return JSON_OBJECT({ "clusterResourceSetName", json_str(set) }, { "resources", sources ?: json_copy(before) });
}

static Error *write_binding(Pass *pass, const cJSON *binding, const cJSON *entries)
{
	if (!entries->child)
		return binding ? store_delete(pass->store, object_ref(binding), object_uid(binding), DELETE_BACKGROUND)
		               : nullptr;
	if (binding_is_for(pass, binding) && json_equal(json_get(binding, "spec.bindings"), entries))
		return nullptr;
	const Resource *resource = nullptr;
	TRY(store_resolve(pass->store, KIND_RESOURCE_SET_BINDING, &resource));
	g_autoptr(cJSON) wanted = JSON_OBJECT(
	    { "apiVersion", json_str(resource->api_version) }, { "kind", json_str(kind_name(resource->kind)) },
	    { "metadata.name", json_str(object_name(pass->cluster)) },
	    { "metadata.namespace", json_str(pass->ref.namespace) },
	    { "metadata.ownerReferences[]", object_as_owner(pass->cluster, false) },
	    { "spec.clusterName", json_str(object_name(pass->cluster)) }, { "spec.bindings", json_copy(entries) });
	return binding ? store_patch(pass->store, object_ref(binding), wanted, nullptr)
	               : store_create(pass->store, wanted, nullptr);
}

/* Takes err. */
static void keep_first(Error **first, const char *name, Error *err)
{
	if (*first)
		error_free(err);
	else
		*first = error_wrap(err, "%s", name);
}

static void remove_others(Pass *pass, const cJSON *selected, Error **first)
{
	cJSON *records = ledger_of(pass)->records;
	g_autoptr(cJSON) names = sorted_keys(records);
	JSON_EACH(name, names, "") {
		const char *set =
		    g_str_has_prefix(name->valuestring, SET_PREFIX) ? name->valuestring + strlen(SET_PREFIX) : nullptr;
		const cJSON *record = json_member(records, name->valuestring);
		if (!set || json_find(selected, "metadata.name", set))
			continue;
		g_autoptr(Bundle) bundle = bundle_new(STEP_RESOURCE_SETS, set);
		Error *err =
		    json_get(record, "once") ? nullptr : ledger_conclude(pass, bundle->name, bundle_converge(pass, bundle));
		if (!err)
			json_set_member(records, bundle->name, nullptr);
		keep_first(first, set, err);
	}
}

static Error *converge_sets(Pass *pass, const cJSON *selected)
{
	bool bound = pass->cluster && (selected->child || json_member(ledger_of(pass)->records, STEP_RESOURCE_SETS));
	g_autoptr(cJSON) binding = nullptr, entries = cJSON_CreateArray();
	if (bound)
		TRY(store_find(pass->store, REF(KIND_RESOURCE_SET_BINDING, pass->ref.namespace, object_name(pass->cluster)),
		               &binding));
	Error *first = nullptr;
	JSON_EACH(set, selected, "") {
		g_autofree char *name = g_strconcat(SET_PREFIX, object_name(set), nullptr);
		const cJSON *before = binding_is_for(pass, binding) ? bound_resources(binding, object_name(set)) : nullptr;
		cJSON *record = ledger_record(pass, name), *sources = nullptr;
		learn_from_binding(before, record);
		if (!object_paused(set))
			keep_first(&first, object_name(set),
			           ledger_conclude(pass, name, converge_set(pass, set, record, &sources)));
		if (json_count(sources ?: before, ""))
			cJSON_AddItemToArray(entries, binding_entry(object_name(set), g_steal_pointer(&sources), before, record));
		cJSON_Delete(sources);
	}
	remove_others(pass, selected, &first);
	if (bound)
		keep_first(&first, "the binding", write_binding(pass, binding, entries));
	return first;
}

Error *ensure_resource_sets(Pass *pass)
{
	g_autoptr(cJSON) sets = nullptr, selected = cJSON_CreateArray();
	TRY(sets_list(pass->engine, pass->store, pass->ref.namespace, &sets));
	if (!sets) {
		pass_note(pass, "left to Cluster API");
		return nullptr;
	}
	g_autoptr(GString) names = g_string_new(nullptr);
	JSON_EACH(set, sets, "")
		if (set_selects(set, pass->cluster ?: pass->object)) {
			cJSON_AddItemToArray(selected, json_copy(set));
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", object_name(set));
		}
	sets_watch_sources(pass, selected);
	Error *err = converge_sets(pass, selected);
	json_set_member(ledger_of(pass)->records, STEP_RESOURCE_SETS, cJSON_CreateObject());
	pass_note(pass, "%s", names->len ? names->str : "none");
	return err;
}
