/* ClusterResourceSet: each cluster's own pass applies it, so that none waits for another. This says how far they are.
 */
#include "internal.h"

#include <slipway/base/clock.h>

constexpr int LISTING_WAIT_MS = 10'000;

static cJSON *picked(const Entry *entry)
{
	static const char *const paths[] = { "metadata.labels", "metadata.deletionTimestamp",
		                                 (ANNOTATION_PATH(ANNOTATION_PHASES)), nullptr };
	return entry ? entry_pick(entry, paths) : nullptr;
}

/* Its record of the pass's set; an empty one if it has none yet, and null if it is not selected. */
static cJSON *record_in(Pass *pass, const Entry *entry)
{
	Cache *cache = engine_parts(pass->engine)->cache;
	RunBy run_by = RUN_BY_NOBODY;
	if (!str_eq(entry->ref.namespace, pass->ref.namespace) || entry->deleted ||
	    !engine_manages_entry(pass->engine, entry))
		return nullptr;
	error_free(engine_run_by(pass->engine, entry->ref.kind, true, &run_by));
	g_autoptr(Entry) of =
	    entry->cluster ? cache_get(cache, REF(KIND_CLUSTER, entry->ref.namespace, entry->cluster)) : nullptr;
	g_autoptr(cJSON) owner = picked(entry), cluster = picked(of);
	if (run_by != RUN_BY_SLIPWAY || object_deleting(cluster) || !set_selects(pass->object, cluster ?: owner))
		return nullptr;
	g_autoptr(cJSON) records = phases_records(owner);
	g_autofree char *name = g_strconcat(SET_PREFIX, pass->ref.name, nullptr);
	return json_copy(json_member(records, name)) ?: cJSON_CreateObject();
}

/* A set that is applied once is not read again for a cluster that has it. */
static Error *check_record(Pass *pass, const cJSON *record, Bundle **whole)
{
	g_autoptr(Bundle) own = nullptr;
	if (json_get(record, "once") || !*whole)
		TRY(set_render(pass->store, pass->object, record, json_get(record, "once") ? &own : whole));
	const char *checksum = (own ?: *whole)->checksum;
	/* A failure may be that of manifests which have since been corrected. */
	if (json_is(record, "state", "failed") && !json_is(record, "tried", checksum))
		return error_new(ERR_WAITING, "not tried yet");
	if (json_is(record, "state", "failed"))
		return error_new(ERR_FAILED, "%s", json_get_str(record, "note", "failed"));
	if (json_is(record, "state", "pending") || !json_is(record, "checksum", checksum))
		return error_new(ERR_WAITING, "%s", json_get_str(record, "note", "not applied yet"));
	return nullptr;
}

static Error *await_clusters(Pass *pass)
{
	const char *const kinds[] = { KIND_KUBEADM_CONTROL_PLANE, KIND_TENANT_CONTROL_PLANE };
	g_autoptr(cJSON) sets = JSON_LIST(json_copy(pass->object));
	sets_watch_sources(pass, sets);
	g_autoptr(Bundle) whole = nullptr;
	int count = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		TRY(cache_await(engine_parts(pass->engine)->cache, kinds[i], clock_ms() + LISTING_WAIT_MS));
		g_autoptr(GPtrArray) owners = cache_all(engine_parts(pass->engine)->cache, kinds[i]);
		ARRAY_EACH(const Entry, owner, owners) {
			g_autoptr(cJSON) record = record_in(pass, owner);
			if (record)
				TRY(error_wrap(check_record(pass, record, &whole), "%s", owner->cluster ?: owner->ref.name));
			count += record != nullptr;
		}
	}
	/* A mistake in it is worth hearing of before there is a cluster. */
	if (!count)
		TRY(set_render(pass->store, pass->object, nullptr, &whole));
	pass_note(pass, "applied to %d", count);
	return nullptr;
}

static Error *leave_binding(Pass *pass, cJSON *binding)
{
	cJSON *sets = json_get(binding, "spec.bindings"), *own = json_find(sets, "clusterResourceSetName", pass->ref.name);
	if (!own)
		return nullptr;
	cJSON_Delete(cJSON_DetachItemViaPointer(sets, own));
	if (!sets->child)
		return store_delete(pass->store, object_ref(binding), object_uid(binding), DELETE_BACKGROUND);
	cJSON *owners = json_get(binding, "metadata.ownerReferences");
	cJSON_Delete(cJSON_DetachItemViaPointer(owners, json_find(owners, "uid", pass->uid)));
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(binding, "metadata.resourceVersion")) },
	                { "metadata.ownerReferences", json_copy(owners) }, { "spec.bindings", json_copy(sets) });
	return store_patch(pass->store, object_ref(binding), patch, nullptr);
}

/* What it made in a tenant is in that tenant's record, and is removed by that tenant's next pass. */
static Error *leave_bindings(Pass *pass)
{
	g_autoptr(cJSON) bindings = nullptr;
	TRY(store_list(pass->store, QUERY(.kind = KIND_RESOURCE_SET_BINDING, .namespace = pass->ref.namespace), &bindings));
	JSON_EACH(binding, bindings, "")
		TRY(leave_binding(pass, binding));
	return nullptr;
}

static void report(Pass *pass, const Error *outcome)
{
	pass_condition_from(pass, "ResourcesApplied", "Applied", outcome);
	json_set(pass->status, "observedGeneration", json_copy(json_get(pass->object, "metadata.generation")));
}

static void wake_sets(Engine *engine, const Entry *changed)
{
	g_autoptr(GPtrArray) sets = cache_all(engine_parts(engine)->cache, KIND_CLUSTER_RESOURCE_SET);
	ARRAY_EACH(const Entry, set, sets)
		if (str_eq(set->ref.namespace, changed->ref.namespace) && engine_manages_entry(engine, set))
			engine_wake(engine, set->ref);
}

const Reconciler cluster_resource_set_reconciler = {
	.kind = KIND_CLUSTER_RESOURCE_SET,
	.finalizer = "addons.cluster.x-k8s.io",
	.steps = (const Step[]){ { .name = "Clusters", .ensure = await_clusters, .cleanup = leave_bindings }, {} },
	.root = true,
	.fields = (const char *const[]){ "spec.clusterSelector", "spec.resources", "spec.strategy", nullptr },
	.triggers =
	    (const Trigger[]){
	        { KIND_CLUSTER, wake_sets },
	        { KIND_KUBEADM_CONTROL_PLANE, wake_sets },
	        { KIND_TENANT_CONTROL_PLANE, wake_sets },
	        {},
	    },
	.report = report,
};
