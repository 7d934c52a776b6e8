/* Cluster: owns its infrastructure and control plane, mirrors their state, and deletes them in upstream's order. */
#include <slipway/base/clock.h>
#include <slipway/engine/engine.h>
#include <slipway/reconcile/machines.h>

typedef struct {
	int64_t desired, present, ready, available, up_to_date;
} Counts;

typedef struct {
	cJSON *infrastructure, *control_plane;
} Parts;

static void parts_clear(void *scope)
{
	Parts *parts = scope;
	cJSON_Delete(parts->infrastructure);
	cJSON_Delete(parts->control_plane);
}

static Parts *parts_of(Pass *pass)
{
	static const ScopeType type = { .size = sizeof(Parts), .clear = parts_clear };
	return pass_scope(pass, &type);
}

/* The error for a part that is not ready yet, in the part's own words where it has any. */
static Error *await_part(const cJSON *part)
{
	const cJSON *ready = object_condition(part, "Ready");
	const char *words = json_is(ready, "status", "False") ? json_get_str(ready, "message", "") : "";
	return error_new(ERR_WAITING, "%s %s%s%s", kind_name(object_kind(part)), object_name(part),
	                 *words ? ": " : " is not ready", words);
}

static Error *take_ownership(Pass *pass, const char *path, cJSON **out)
{
	Ref ref = object_follow(pass->object, path);
	if (!ref.name)
		return nullptr;
	g_autoptr(cJSON) part = nullptr;
	Error *err = store_get(pass->store, ref, &part);
	/* Nothing ties it to this Cluster until it is owned, so its arrival would wake nobody. */
	if (error_is(err, ERR_NOT_FOUND)) {
		err->kind = ERR_WAITING;
		int64_t age_s = clock_unix() - clock_parse(json_get_str(pass->object, "metadata.creationTimestamp", nullptr));
		err->retry_after_ms = (int)CLAMP(age_s * 250, 100, 30000);
	}
	TRY(err);
	const char *owner = object_owner(part, KIND_CLUSTER).name;
	if (owner && !str_eq(owner, pass->ref.name))
		return error_new(ERR_FAILED, "%s belongs to the Cluster %s", ref_text(ref).text, owner);
	if (object_owned_by(part, pass->uid) && str_eq(object_label(part, LABEL_CLUSTER_NAME), pass->ref.name)) {
		*out = g_steal_pointer(&part);
		return nullptr;
	}
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(part, "metadata.resourceVersion")) },
	                { LABEL_PATH(LABEL_CLUSTER_NAME), json_str(pass->ref.name) });
	JSON_EACH(other, part, "metadata.ownerReferences")
		if (!object_is(other, KIND_CLUSTER))
			json_set(patch, "metadata.ownerReferences[]", json_copy(other));
	json_set(patch, "metadata.ownerReferences[]", object_as_owner(pass->object, false));
	return store_patch(pass->store, ref, patch, out);
}

static Error *ensure_owner(Pass *pass)
{
	Parts *parts = parts_of(pass);
	TRY(take_ownership(pass, "spec.infrastructureRef", &parts->infrastructure));
	TRY(take_ownership(pass, "spec.controlPlaneRef", &parts->control_plane));
	if (!parts->infrastructure && !parts->control_plane)
		return error_new(ERR_FAILED, "it has neither spec.infrastructureRef nor spec.controlPlaneRef");
	pass_note(pass, "owns its %s%s%s", json_get_str(parts->infrastructure, "kind", ""),
	          parts->infrastructure && parts->control_plane ? " and " : "",
	          json_get_str(parts->control_plane, "kind", ""));
	return nullptr;
}

static Error *await_infrastructure(Pass *pass)
{
	const cJSON *infrastructure = parts_of(pass)->infrastructure;
	if (!infrastructure)
		return nullptr;
	if (!infrastructure_provisioned(infrastructure) ||
	    json_is(object_condition(infrastructure, "Ready"), "status", "False"))
		return await_part(infrastructure);
	pass_note(pass, "%s %s is ready", kind_name(object_kind(infrastructure)), object_name(infrastructure));
	return nullptr;
}

/* Copied once: certificates and kubeconfigs hold it from then on. */
static Error *ensure_endpoint(Pass *pass)
{
	static const char *const host = "spec.controlPlaneEndpoint.host", *const endpoint = "spec.controlPlaneEndpoint";
	const Parts *parts = parts_of(pass);
	const cJSON *source =
	    str_empty(json_get_str(parts->infrastructure, host, nullptr)) ? parts->control_plane : parts->infrastructure;
	if (str_empty(json_get_str(pass->object, host, nullptr))) {
		if (str_empty(json_get_str(source, host, nullptr)))
			return error_new(ERR_WAITING, "no controlPlaneEndpoint has been set");
		TRY(pass_patch(pass, JSON_OBJECT({ endpoint, json_copy(json_get(source, endpoint)) })));
	}
	pass_note(pass, "%s:%d", json_get_str(pass->object, host, ""),
	          (int)json_get_int(pass->object, "spec.controlPlaneEndpoint.port", 0));
	return nullptr;
}

static void add_counts(Counts *counts, const cJSON *group)
{
	int64_t ready = json_get_int(group, "status.readyReplicas", 0);
	counts->desired += json_get_int(group, "spec.replicas", 1);
	counts->present += json_get_int(group, "status.replicas", 0);
	counts->ready += ready;
	counts->available += json_get_int(group, "status.availableReplicas", ready);
	counts->up_to_date +=
	    json_get_int(group, "status.upToDateReplicas", json_get_int(group, "status.updatedReplicas", 0));
}

static Error *await_counts(Pass *pass, Counts counts)
{
	g_autofree char *ready = g_strdup_printf("%d/%d ready", (int)counts.ready, (int)counts.desired);
	if (counts.up_to_date < counts.present)
		return error_new(ERR_WAITING, "%s, %d up to date", ready, (int)counts.up_to_date);
	if (counts.ready != counts.desired || counts.present != counts.desired)
		return error_new(ERR_WAITING, "%s", ready);
	pass_note(pass, "%s", ready);
	return nullptr;
}

static Error *await_control_plane(Pass *pass)
{
	const cJSON *control_plane = parts_of(pass)->control_plane;
	Counts counts = {};
	add_counts(&counts, control_plane);
	if (json_get(control_plane, "status.replicas"))
		TRY(await_counts(pass, counts));
	return control_plane_initialized(control_plane) ? nullptr : await_part(control_plane);
}

static bool has_control_plane(Pass *pass)
{
	return object_follow(pass->object, "spec.controlPlaneRef").name != nullptr;
}

static Counts count_workers(Pass *pass, guint *groups)
{
	static const char *const paths[] = { "spec.replicas", "status", nullptr };
	g_autoptr(GPtrArray) entries = cache_of_cluster(engine_parts(pass->engine)->cache, KIND_MACHINE_DEPLOYMENT,
	                                                pass->ref.namespace, pass->ref.name);
	Counts counts = {};
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) group = entry_pick(entry, paths);
		add_counts(&counts, group);
	}
	*groups = entries->len;
	return counts;
}

static bool has_workers(Pass *pass)
{
	guint groups = 0;
	count_workers(pass, &groups);
	return groups > 0;
}

static Error *await_workers(Pass *pass)
{
	guint groups = 0;
	return await_counts(pass, count_workers(pass, &groups));
}

static bool has_controlling_owner(const cJSON *object)
{
	JSON_EACH(owner, object, "metadata.ownerReferences")
		if (json_get_bool(owner, "controller", false) && !object_is(owner, KIND_CLUSTER))
			return true;
	return false;
}

/* Deletes the cluster's objects of one kind that no other of them will, and counts all that are there. */
static Error *remove_listed(Pass *pass, const char *kind, const cJSON *members, GString *left)
{
	int count = 0;
	JSON_EACH(member, members, "") {
		if (!str_eq(object_cluster_name(member), pass->ref.name))
			continue;
		if (!object_deleting(member) && !has_controlling_owner(member))
			TRY(store_delete(pass->store, object_ref(member), object_uid(member), DELETE_BACKGROUND));
		count++;
	}
	if (count)
		g_string_append_printf(left, "%s%d %s%s", left->len ? ", " : "", count, kind_name(kind), count > 1 ? "s" : "");
	return nullptr;
}

/* Waits until there are none. An owner outlasts what it makes, so the kinds may be listed in any order. */
static Error *remove_members(Pass *pass, const char *const *kinds, size_t count, const char *also_labelled)
{
	g_autofree char *selector = g_strconcat(LABEL_CLUSTER_NAME "=", pass->ref.name, also_labelled, nullptr);
	g_autofree Query *queries = g_new(Query, count);
	/* A MachineDeployment gets its label from its first pass, which it may not have had. */
	for (size_t i = 0; i < count; i++)
		queries[i] = (Query){ .kind = kinds[i],
			                  .namespace = pass->ref.namespace,
			                  .labels = str_eq(kinds[i], KIND_MACHINE_DEPLOYMENT) ? nullptr : selector };
	g_autoptr(cJSON) lists = nullptr;
	TRY(store_list_all(pass->store, queries, count, &lists));
	g_autoptr(GString) left = g_string_new(nullptr);
	JSON_EACH(members, lists, "")
		TRY(remove_listed(pass, *kinds++, members, left));
	return left->len ? error_new(ERR_WAITING, "%s being deleted", left->str) : nullptr;
}

static Error *remove_workers(Pass *pass)
{
	static const char *const kinds[] = { KIND_MACHINE_POOL, KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_SET, KIND_MACHINE };
	return pass->deleting ? remove_members(pass, kinds, G_N_ELEMENTS(kinds), ",!" LABEL_CONTROL_PLANE) : nullptr;
}

static Error *remove_control_plane(Pass *pass)
{
	if (!pass->deleting)
		return nullptr;
	TRY(pass_delete_part(pass, "spec.controlPlaneRef"));
	return remove_members(pass, &(const char *){ KIND_MACHINE }, 1, "," LABEL_CONTROL_PLANE);
}

/* The garbage collector would begin these, but once the Cluster has gone nothing names them to finish. */
static Error *remove_firewalls(Pass *pass)
{
	g_autofree char *selector = g_strconcat(LABEL_CLUSTER_NAME "=", pass->ref.name, nullptr);
	g_autoptr(cJSON) firewalls = nullptr;
	TRY(store_list(pass->store,
	               QUERY(.kind = KIND_LINODE_FIREWALL, .namespace = pass->ref.namespace, .labels = selector),
	               &firewalls));
	JSON_EACH(firewall, firewalls, "") {
		Ref owner = object_owner(firewall, KIND_LINODE_CLUSTER);
		if (json_count(firewall, "metadata.ownerReferences") != 1 ||
		    !ref_equal(owner, object_follow(pass->object, "spec.infrastructureRef")))
			continue;
		if (!object_deleting(firewall))
			TRY(store_delete(pass->store, object_ref(firewall), object_uid(firewall), DELETE_BACKGROUND));
		if (json_count(firewall, "metadata.finalizers"))
			return error_new(ERR_WAITING, "LinodeFirewall %s is being deleted", object_name(firewall));
	}
	return nullptr;
}

static Error *remove_infrastructure(Pass *pass)
{
	TRY(pass_delete_part(pass, "spec.infrastructureRef"));
	bool on_linode = str_eq(object_follow(pass->object, "spec.infrastructureRef").kind, KIND_LINODE_CLUSTER);
	return pass->managed && on_linode ? remove_firewalls(pass) : nullptr;
}

static cJSON *counts_to_json(Counts counts)
{
	return JSON_OBJECT({ "desiredReplicas", json_int(counts.desired) }, { "replicas", json_int(counts.present) },
	                   { "readyReplicas", json_int(counts.ready) }, { "availableReplicas", json_int(counts.available) },
	                   { "upToDateReplicas", json_int(counts.up_to_date) });
}

static void report_parts(Pass *pass, bool old)
{
	const Parts *parts = parts_of(pass);
	/* Like upstream's, these two only ever turn true. */
	if (infrastructure_provisioned(parts->infrastructure))
		json_set(pass->status, old ? "infrastructureReady" : "initialization.infrastructureProvisioned",
		         json_bool(true));
	if (control_plane_initialized(parts->control_plane))
		json_set(pass->status, old ? "controlPlaneReady" : "initialization.controlPlaneInitialized", json_bool(true));
	if (parts->control_plane) {
		Counts counts = {};
		add_counts(&counts, parts->control_plane);
		json_set(pass->status, old ? "v1beta2.controlPlane" : "controlPlane", counts_to_json(counts));
	}
	guint groups = 0;
	Counts workers = count_workers(pass, &groups);
	json_set(pass->status, old ? "v1beta2.workers" : "workers", groups ? counts_to_json(workers) : nullptr);
}

static void report(Pass *pass, const Error *outcome)
{
	bool old = object_is_v1beta1(pass->object);
	report_parts(pass, old);
	bool provisioned = !str_empty(json_get_str(pass->object, "spec.controlPlaneEndpoint.host", nullptr));
	json_set(pass->status, "phase",
	         json_str(pass->deleting ? "Deleting"
	                  : provisioned  ? "Provisioned"
	                                 : "Provisioning"));
	json_set(pass->status, "observedGeneration", json_copy(json_get(pass->object, "metadata.generation")));
	pass_condition_from(pass, old ? "Ready" : "Available", "Available", outcome);
}

static void wake_if_deleting(Engine *engine, const Entry *member)
{
	if (member->deleted)
		engine_wake(engine, REF(KIND_CLUSTER, member->ref.namespace, member->cluster));
}

static const Step steps[] = {
	{ .name = "Owner", .ensure = ensure_owner },
	{ .name = "Infrastructure", .ensure = await_infrastructure, .cleanup = remove_infrastructure },
	{ .name = "Endpoint", .ensure = ensure_endpoint },
	{ .name = "Control plane",
	  .ensure = await_control_plane,
	  .cleanup = remove_control_plane,
	  .wanted = has_control_plane },
	{ .name = "Workers", .ensure = await_workers, .cleanup = remove_workers, .wanted = has_workers },
	{},
};

const Reconciler cluster_reconciler = {
	.kind = KIND_CLUSTER,
	.finalizer = "cluster.cluster.x-k8s.io",
	.steps = steps,
	.root = true,
	.fields = (const char *const[]){ "spec.infrastructureRef", "spec.controlPlaneRef", "spec.controlPlaneEndpoint",
	                                 "spec.clusterNetwork", "spec.paused", nullptr },
	.triggers =
	    (const Trigger[]){
	        { KIND_MACHINE_DEPLOYMENT },
	        { KIND_MACHINE, wake_if_deleting },
	        { KIND_LINODE_FIREWALL, wake_if_deleting },
	        {},
	    },
	.report = report,
};
