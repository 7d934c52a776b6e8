/* Finding, owning and deleting the objects around a pass's own. */
#include "internal.h"

constexpr int NAMES_SHOWN = 3;

static int by_age(const void *a, const void *b)
{
	const cJSON *left = *(cJSON *const *)a, *right = *(cJSON *const *)b;
	int64_t older = created_at(left) - created_at(right);
	return older ? (older < 0 ? -1 : 1) : strcmp(object_name(left), object_name(right));
}

static Error *list_sorted(Pass *pass, const char *kind, const char *owner_uid, cJSON **out)
{
	const char *cluster = object_cluster_name(pass->object);
	g_autofree char *labels = cluster ? g_strconcat(LABEL_CLUSTER_NAME "=", cluster, nullptr) : nullptr;
	g_autoptr(cJSON) all = nullptr;
	TRY(store_list(pass->store, QUERY(.kind = kind, .namespace = pass->ref.namespace, .labels = labels), &all));
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	JSON_EACH(object, all, "")
		if (!owner_uid || object_owned_by(object, owner_uid))
			g_ptr_array_add(chosen, object);
	g_ptr_array_sort(chosen, by_age);
	*out = cJSON_CreateArray();
	ARRAY_EACH(cJSON, object, chosen)
		cJSON_AddItemToArray(*out, cJSON_DetachItemViaPointer(all, object));
	return nullptr;
}

Error *list_in_cluster(Pass *pass, const char *kind, cJSON **out)
{
	return list_sorted(pass, kind, nullptr, out);
}

Error *list_owned(Pass *pass, const char *kind, cJSON **out)
{
	return list_sorted(pass, kind, pass->uid, out);
}

Error *delete_and_wait(Pass *pass, const cJSON *objects)
{
	if (!objects->child)
		return nullptr;
	if (object_has_finalizer(pass->object, "orphan"))
		return error_new(ERR_WAITING, "what it owns is being orphaned");
	g_autoptr(GString) names = g_string_new(nullptr);
	int count = 0;
	JSON_EACH(object, objects, "") {
		if (!object_deleting(object))
			TRY(store_delete(pass->store, object_ref(object), object_uid(object), DELETE_BACKGROUND));
		if (count++ < NAMES_SHOWN)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", object_name(object));
	}
	if (count > NAMES_SHOWN)
		g_string_append_printf(names, " and %d more", count - NAMES_SHOWN);
	return error_new(ERR_WAITING, "deleting %s %s", kind_name(object_kind(objects->child)), names->str);
}

Error *patch_other(Store *store, const cJSON *object, cJSON *patch)
{
	g_autoptr(cJSON) owned = patch;
	g_autoptr(cJSON) patched = json_copy(object);
	json_merge(&patched, patch);
	if (json_equal(patched, object))
		return nullptr;
	json_set(owned, "metadata.uid", json_str(object_uid(object)));
	Error *err = store_patch(store, object_ref(object), owned, nullptr);
	/* It has gone since it was read, which the next pass will see. */
	if (error_is(err, ERR_NOT_FOUND))
		err->kind = ERR_CONFLICT;
	return err;
}

Error *take_ownership(Pass *pass, const cJSON *object, const cJSON *owner, bool controller)
{
	if (object_owned_by(object, object_uid(owner)))
		return nullptr;
	const cJSON *owners = json_get(object, "metadata.ownerReferences");
	JSON_EACH(other, owners, "")
		if (controller && json_get_bool(other, "controller", false))
			return error_new(ERR_FAILED, "%s belongs to %s", ref_text(object_ref(object)).text,
			                 ref_text(object_resolve(object, other)).text);
	cJSON *patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(object, "metadata.resourceVersion")) },
	                { "metadata.ownerReferences", json_copy(owners) },
	                { "metadata.ownerReferences[]", object_as_owner(owner, controller) },
	                { LABEL_PATH(LABEL_CLUSTER_NAME), controller ? json_str(object_name(pass->cluster)) : nullptr });
	return object == pass->object ? pass_patch(pass, patch) : patch_other(pass->store, object, patch);
}

Error *require_cluster(Pass *pass)
{
	const char *name = object_cluster_name(pass->object);
	if (!pass->cluster)
		return name ? error_new(ERR_WAITING, "there is no Cluster %s", name)
		            : error_new(ERR_WAITING, "it belongs to no Cluster yet");
	if (object_deleting(pass->cluster))
		return error_new(ERR_WAITING, "Cluster %s is being deleted", name);
	TRY(pass_patch(pass, JSON_OBJECT({ LABEL_PATH(LABEL_CLUSTER_NAME), json_str(object_name(pass->cluster)) })));
	return json_count(pass->object, "metadata.ownerReferences")
	           ? nullptr
	           : take_ownership(pass, pass->object, pass->cluster, false);
}

Error *owning_machine(Pass *pass, cJSON **out)
{
	TRY(store_find(pass->store, object_owner(pass->object, KIND_MACHINE), out));
	return *out && pass->cluster ? nullptr : error_new(ERR_WAITING, "it belongs to no Machine yet");
}

void wake_machine_parts(Engine *engine, const Entry *machine)
{
	static const char *const paths[] = { "spec.infrastructureRef", "spec.bootstrap.configRef", nullptr };
	if (!engine_manages_entry(engine, machine))
		return;
	g_autoptr(cJSON) object = entry_pick(machine, paths);
	for (const char *const *path = paths; *path; path++) {
		Ref part = object_follow(object, *path);
		if (part.name && engine_reconciler(engine, part.kind))
			engine_wake(engine, REF(part.kind, machine->ref.namespace, part.name));
	}
}

Error *create_cluster_secret(Pass *pass, const char *name, cJSON *data)
{
	g_autoptr(cJSON) secret =
	    JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Secret") },
	                { "metadata.name", json_str(name) }, { "metadata.namespace", json_str(pass->ref.namespace) },
	                { LABEL_PATH(LABEL_CLUSTER_NAME), json_str(object_name(pass->cluster)) },
	                { "metadata.ownerReferences[]", object_as_owner(pass->object, true) },
	                { "type", json_str("cluster.x-k8s.io/secret") }, { "data", data });
	return store_create(pass->store, secret, nullptr);
}

Error *provisioned_infrastructure(Pass *pass, cJSON **out)
{
	TRY(store_find(pass->store, object_follow(pass->cluster, "spec.infrastructureRef"), out));
	if (!infrastructure_provisioned(*out) || !cluster_provisioned(pass->cluster))
		return error_new(ERR_WAITING, "the cluster's infrastructure is not ready");
	return nullptr;
}

void wake_unready(Engine *engine, const Entry *cluster)
{
	static const char *const paths[] = { "status.conditions", nullptr };
	static const char *const kinds[] = { KIND_MACHINE, KIND_KUBEADM_CONFIG, KIND_LINODE_MACHINE,
		                                 KIND_CLOUDSCALE_MACHINE };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds) && engine_manages_entry(engine, cluster); i++) {
		g_autoptr(GPtrArray) entries =
		    cache_of_cluster(engine_parts(engine)->cache, kinds[i], cluster->ref.namespace, cluster->ref.name);
		ARRAY_EACH(const Entry, entry, entries) {
			g_autoptr(cJSON) object = entry_pick(entry, paths);
			if (!machine_ready(object))
				engine_wake(engine, entry->ref);
		}
	}
}
