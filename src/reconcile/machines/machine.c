/* Machine: ties bootstrap data, an instance and a Node together. */
#include "internal.h"

constexpr int NODE_DELETION_TIMEOUT_S = 10;
constexpr int PART_POLL_MS = 3000;

static void mark(Pass *pass, const char *old_path, const char *path)
{
	json_set(pass->status, object_is_v1beta1(pass->object) ? old_path : path, json_bool(true));
}

static Error *read_part(Pass *pass, const char *path, cJSON **out)
{
	Ref ref = object_follow(pass->object, path);
	if (!ref.name)
		return error_new(ERR_INVALID, "%s names nothing", path);
	TRY(store_find(pass->store, ref, out));
	if (!*out)
		return error_retry_after(error_new(ERR_WAITING, "there is no %s %s", kind_name(ref.kind), ref.name),
		                         PART_POLL_MS);
	return take_ownership(pass, *out, pass->object, true);
}

static const ScopeType part_failed_scope = { sizeof(bool) };

/* Passes on a part's own reason. Even its failure is only a wait here: the part may be about to be tried again. */
static Error *part_not_ready(Pass *pass, const cJSON *part)
{
	const cJSON *ready = object_condition(part, "Ready");
	const char *message = json_get_str(ready, "message", ""), *after_step = strstr(message, ": ");
	g_autoptr(cJSON) progress = engine_progress(pass->engine, part);
	*(bool *)pass_scope(pass, &part_failed_scope) = json_is(progress, "state", "failed");
	if (!*message)
		return error_new(ERR_WAITING, "its %s is not ready", kind_name(object_kind(part)));
	return error_new(ERR_WAITING, "%s", after_step ? after_step + 2 : message);
}

static Error *ensure_bootstrap(Pass *pass)
{
	if (!json_get(pass->object, "spec.bootstrap.dataSecretName")) {
		g_autoptr(cJSON) config = nullptr;
		TRY(read_part(pass, "spec.bootstrap.configRef", &config));
		const char *name = json_get_str(config, "status.dataSecretName", nullptr);
		if (!name)
			return part_not_ready(pass, config);
		TRY(pass_patch(pass, JSON_OBJECT({ "spec.bootstrap.dataSecretName", json_str(name) })));
	}
	mark(pass, "bootstrapReady", "initialization.bootstrapDataSecretCreated");
	pass_note(pass, "Secret %s", json_get_str(pass->object, "spec.bootstrap.dataSecretName", ""));
	return nullptr;
}

static Error *ensure_infrastructure(Pass *pass)
{
	g_autoptr(cJSON) instance = nullptr;
	TRY(read_part(pass, "spec.infrastructureRef", &instance));
	json_set(pass->status, "addresses",
	         json_count(instance, "status.addresses") ? json_copy(json_get(instance, "status.addresses")) : nullptr);
	const char *id = json_get_str(instance, "spec.providerID", nullptr);
	if (!id || !infrastructure_provisioned(instance) || json_is(object_condition(instance, "Ready"), "status", "False"))
		return part_not_ready(pass, instance);
	mark(pass, "infrastructureReady", "initialization.infrastructureProvisioned");
	pass_note(pass, "%s", id);
	return pass_patch(pass, JSON_OBJECT({ "spec.providerID", json_str(id) }));
}

/* With no cloud controller a Node has no providerID, and is known by its name or address. */
static bool is_node_of(const Pass *pass, const cJSON *node)
{
	const char *id = json_get_str(node, "spec.providerID", nullptr);
	if (!str_empty(id))
		return json_is(pass->object, "spec.providerID", id);
	JSON_EACH(address, node, "status.addresses")
		if (json_find(json_get(pass->status, "addresses"), "address", json_get_str(address, "address", nullptr)))
			return true;
	return str_eq(object_name(node), pass->ref.name);
}

static Error *find_node(Pass *pass, Store *tenant, cJSON **out)
{
	const char *known = machine_node(pass->object);
	if (known)
		return store_find(tenant, REF(KIND_NODE, "", known), out);
	g_autoptr(cJSON) nodes = nullptr;
	TRY(store_list(tenant, QUERY(.kind = KIND_NODE), &nodes));
	JSON_EACH(node, nodes, "")
		if (!*out && is_node_of(pass, node))
			*out = json_copy(node);
	return nullptr;
}

static bool joins_a_cluster(Pass *pass)
{
	return json_get(pass->cluster, "spec.controlPlaneRef") || json_get(pass->object, "spec.bootstrap.configRef");
}

static Error *ensure_node(Pass *pass)
{
	Store *tenant = nullptr;
	Error *err = tenant_of(pass, &tenant);
	if (err && !machine_node(pass->object) && !control_plane_initialized(pass->cluster))
		return await_first_answer(pass->object, err);
	TRY(err);
	tenant_watch(pass, QUERY(.kind = KIND_NODE), machine_node(pass->object));
	g_autoptr(cJSON) node = nullptr;
	TRY(find_node(pass, tenant, &node));
	if (!node && machine_node(pass->object))
		return error_new(ERR_FAILED, "Node %s has been deleted. Delete the Machine to have it replaced",
		                 machine_node(pass->object));
	if (!node)
		return error_new(ERR_WAITING, "it has not joined the cluster");
	const cJSON *id = json_get(pass->object, "spec.providerID");
	if (!json_get(node, "spec.providerID"))
		TRY(patch_other(tenant, node, JSON_OBJECT({ "spec.providerID", json_copy(id) })));
	json_set(pass->status, "nodeRef.name", json_str(object_name(node)));
	if (json_get(node, "status.nodeInfo.machineID"))
		json_set(pass->status, "nodeInfo", json_take(node, "status.nodeInfo"));
	const cJSON *ready = object_condition(node, "Ready");
	if (!json_is(ready, "status", "True"))
		return error_new(ERR_WAITING, "Node %s is not Ready: %s", object_name(node),
		                 json_get_str(ready, "message", "it has not reported"));
	pass_note(pass, "%s", object_name(node));
	return nullptr;
}

static Error *delete_part(Pass *pass, const char *path)
{
	g_autoptr(cJSON) part = nullptr;
	TRY(store_find(pass->store, object_follow(pass->object, path), &part));
	if (!part || object_is_anothers_part(part, pass->object))
		return nullptr;
	g_autoptr(cJSON) parts = JSON_LIST(json_copy(part));
	g_autoptr(Error) err = delete_and_wait(pass, parts);
	if (!error_is(err, ERR_WAITING))
		return g_steal_pointer(&err);
	/* One without a finalizer has gone already. */
	g_autoptr(cJSON) left = nullptr;
	TRY(store_find(pass->store, object_ref(part), &left));
	return left ? error_retry_after(g_steal_pointer(&err), PART_POLL_MS) : nullptr;
}

static Error *delete_infrastructure(Pass *pass)
{
	return delete_part(pass, "spec.infrastructureRef");
}

static Error *delete_bootstrap(Pass *pass)
{
	return delete_part(pass, "spec.bootstrap.configRef");
}

static Error *try_delete_node(Pass *pass)
{
	Store *tenant = nullptr;
	TRY(tenant_of(pass, &tenant));
	g_autoptr(cJSON) node = nullptr;
	TRY(find_node(pass, tenant, &node));
	return node && is_node_of(pass, node) ? store_delete(tenant, object_ref(node), object_uid(node), DELETE_BACKGROUND)
	                                      : nullptr;
}

/* A Node that is left behind harms nothing, so a tenant that does not answer is not waited for long. */
static Error *delete_node(Pass *pass)
{
	bool lives_on = false;
	TRY(cluster_lives_on(pass, &lives_on));
	if (!lives_on || !json_get(pass->object, "spec.providerID") || !joins_a_cluster(pass))
		return nullptr;
	g_autoptr(Error) err = try_delete_node(pass);
	if (error_is(err, ERR_UNAVAILABLE) && !removal_timed_out(pass, "nodeDeletionTimeout", NODE_DELETION_TIMEOUT_S))
		return g_steal_pointer(&err);
	if (err)
		pass_note(pass, "left in the cluster: %s", err->message);
	return nullptr;
}

static const char *phase_of(Pass *pass, const Error *outcome)
{
	if (pass->deleting)
		return "Deleting";
	if ((outcome && !error_retryable(outcome)) || *(bool *)pass_scope(pass, &part_failed_scope))
		return "Failed";
	if (!outcome || json_get(pass->status, "nodeRef"))
		return "Running";
	if (json_get(pass->object, "spec.providerID"))
		return "Provisioned";
	return json_get(pass->object, "spec.bootstrap.dataSecretName") ? "Provisioning" : "Pending";
}

static void report(Pass *pass, const Error *outcome)
{
	json_set(pass->status, "observedGeneration", json_copy(json_get(pass->object, "metadata.generation")));
	json_set(pass->status, "phase", json_str(phase_of(pass, outcome)));
	pass_condition_from(pass, "Ready", "Ready", outcome);
	if (!object_is_v1beta1(pass->object))
		pass_condition(pass, "Available", !outcome, outcome ? "NotReady" : "Available", nullptr);
}

const Reconciler machine_reconciler = {
	.kind = KIND_MACHINE,
	.finalizer = FINALIZER_MACHINE,
	.steps =
	    (const Step[]){
	        { .name = "Cluster", .ensure = require_cluster },
	        { .name = "Node", .cleanup = delete_node },
	        { .name = "Bootstrap", .ensure = ensure_bootstrap, .cleanup = delete_bootstrap },
	        { .name = "Infrastructure", .ensure = ensure_infrastructure, .cleanup = delete_infrastructure },
	        { .name = "Node", .ensure = ensure_node, .wanted = joins_a_cluster },
	        { .include = removal_steps },
	        {},
	    },
	.fields = (const char *const[]){ MACHINE_FIELDS("spec."), "spec.providerID", nullptr },
	.triggers = (const Trigger[]){ { KIND_CLUSTER, wake_unready }, {} },
	.report = report,
};
