/* MachineDeployment: a MachineSet for each checksum, and the rollout from the old ones to the current one. */
#include "internal.h"
#include "kubeadm.h"

#include <slipway/base/text.h>

#define LABEL_TEMPLATE_HASH "machine-template-hash"
constexpr int HASH_LENGTH = 5;
/* So that a set's name fits a label's value, and its machines' names end in their own suffix. */
constexpr int LONGEST_PREFIX = 51;

typedef struct {
	const cJSON *object;
	int replicas; /* as this pass wants it */
	Tally tally;
} Set;

/* The sets, oldest first, and their machines, as read at the start of the pass. */
typedef struct {
	cJSON *objects, *machines;
	GPtrArray *sets;
	Set *current;
} Fleet;

static void fleet_clear(void *scope)
{
	Fleet *fleet = scope;
	cJSON_Delete(fleet->objects);
	cJSON_Delete(fleet->machines);
	g_clear_pointer(&fleet->sets, g_ptr_array_unref);
	*fleet = (Fleet){};
}

static const ScopeType fleet_scope = { sizeof(Fleet), .clear = fleet_clear };

/* A set's name follows from its inputs, so a repeated call cannot make a second one. */
static char *wanted_hash(const Pass *pass)
{
	g_autofree char *inputs =
	    g_strdup_printf("%s %s %" G_GINT64_FORMAT, pass->uid,
	                    object_annotation(pass->object, ANNOTATION_CHECKSUM) ?: "", rollout_cutoff(pass->object));
	char *hash = text_sha256(inputs);
	hash[HASH_LENGTH] = '\0';
	return hash;
}

/* The hash settles it where the store's clock is behind ours. */
static bool is_current(const Pass *pass, const cJSON *set)
{
	g_autofree char *hash = wanted_hash(pass);
	return !object_deleting(set) &&
	       (!group_objection(pass->object, set) || str_eq(object_label(set, LABEL_TEMPLATE_HASH), hash));
}

static Error *fleet_read(Pass *pass, Fleet *fleet)
{
	fleet_clear(fleet);
	TRY(list_owned(pass, KIND_MACHINE_SET, &fleet->objects));
	TRY(list_in_cluster(pass, KIND_MACHINE, &fleet->machines));
	fleet->sets = g_ptr_array_new_with_free_func(g_free);
	rollout_schedule(pass);
	JSON_EACH(object, fleet->objects, "") {
		Set *set = g_new0(Set, 1);
		*set = (Set){ .object = object, .replicas = object_deleting(object) ? 0 : group_replicas(object) };
		JSON_EACH(machine, fleet->machines, "")
			if (object_owned_by(machine, object_uid(object)))
				tally_add(&set->tally, machine, false);
		if (is_current(pass, object) && (!fleet->current || set->replicas >= fleet->current->replicas))
			fleet->current = set;
		g_ptr_array_add(fleet->sets, set);
	}
	return nullptr;
}

/* A set that another controller made from these templates is taken to be current, so adopting replaces nothing. */
static Error *ensure_checksum(Pass *pass)
{
	const Blueprint *blueprint = nullptr;
	TRY(blueprint_of(pass, &blueprint));
	g_autoptr(cJSON) sets = nullptr;
	TRY(list_owned(pass, KIND_MACHINE_SET, &sets));
	JSON_EACH(set, sets, "")
		if (!object_annotation(set, ANNOTATION_CHECKSUM) && same_templates(set, pass->object))
			TRY(patch_other(pass->store, set, checksum_patch(blueprint->checksum)));
	pass_note(pass, "checksum %.8s", blueprint->checksum);
	g_autoptr(cJSON) control_plane = nullptr;
	TRY(store_find(pass->store, object_follow(pass->cluster, "spec.controlPlaneRef"), &control_plane));
	cJSON *patch = checksum_patch(blueprint->checksum);
	json_set(patch, ANNOTATION_PATH(ANNOTATION_CA_RENEWED),
	         json_str(object_annotation(control_plane, ANNOTATION_CA_RENEWED)));
	return pass_patch(pass, patch);
}

/* The deployment's template, with the labels that tell one set's machines from another's. */
static cJSON *template_for(const Pass *pass, const char *hash)
{
	cJSON *template = json_copy(json_get(pass->object, "spec.template"));
	JSON_EACH(label, pass->object, "spec.selector.matchLabels") {
		g_autofree char *path = g_strdup_printf("metadata.labels[%s]", label->string);
		json_set(template, path, json_copy(label));
	}
	json_set(template, LABEL_PATH(LABEL_CLUSTER_NAME), json_str(object_name(pass->cluster)));
	json_set(template, LABEL_PATH(LABEL_DEPLOYMENT_NAME), json_str(pass->ref.name));
	json_set(template, LABEL_PATH(LABEL_TEMPLATE_HASH), json_str(hash));
	return template;
}

static void copy_deletion_order(const cJSON *deployment, cJSON *set)
{
	if (object_is_v1beta1(deployment))
		json_set(set, "spec.deletePolicy", json_copy(json_get(deployment, "spec.strategy.rollingUpdate.deletePolicy")));
	else
		json_set(set, "spec.deletion", json_copy(json_get(deployment, "spec.deletion")));
}

static Error *create_set(Pass *pass)
{
	const char *checksum = object_annotation(pass->object, ANNOTATION_CHECKSUM);
	g_autofree char *hash = wanted_hash(pass);
	cJSON *template = template_for(pass, hash);
	const cJSON *labels = json_get(template, "metadata.labels");
	g_autoptr(cJSON) set = JSON_OBJECT(
	    { "apiVersion", json_copy(json_get(pass->object, "apiVersion")) }, { "kind", json_str("MachineSet") },
	    { "metadata.name", json_strf("%.*s-%s", LONGEST_PREFIX, pass->ref.name, hash) },
	    { "metadata.namespace", json_str(pass->ref.namespace) }, { "metadata.labels", json_copy(labels) },
	    { ANNOTATION_PATH(ANNOTATION_CHECKSUM), json_str(checksum) },
	    { "metadata.ownerReferences[]", object_as_owner(pass->object, true) },
	    { "metadata.finalizers[]", json_str(FINALIZER_MACHINE_SET) },
	    { "spec.clusterName", json_str(object_name(pass->cluster)) }, { "spec.replicas", json_int(0) },
	    { "spec.selector", json_copy(json_get(pass->object, "spec.selector")) },
	    { "spec.selector.matchLabels[" LABEL_TEMPLATE_HASH "]", json_str(hash) }, { "spec.template", template });
	copy_deletion_order(pass->object, set);
	Error *err = store_create(pass->store, set, nullptr);
	if (error_is(err, ERR_EXISTS))
		err->kind = ERR_WAITING; /* for an earlier set of that name to finish going */
	return err;
}

/* A kubelet may not be newer than the API server that it joins. */
static Error *await_control_plane_version(Pass *pass)
{
	const char *version = json_get_str(pass->object, "spec.template.spec.version", nullptr);
	g_autoptr(cJSON) control_plane = nullptr;
	TRY(store_find(pass->store, object_follow(pass->cluster, "spec.controlPlaneRef"), &control_plane));
	const char *serving =
	    json_get_str(control_plane, "status.version", json_get_str(control_plane, "spec.version", nullptr));
	if (kubeadm_minor(serving) >= 0 && kubeadm_minor(version) > kubeadm_minor(serving))
		return error_new(ERR_WAITING, "workers cannot have %s while the control plane has %s", version, serving);
	return nullptr;
}

static Error *ensure_current_set(Pass *pass)
{
	Fleet *fleet = pass_scope(pass, &fleet_scope);
	TRY(fleet_read(pass, fleet));
	if (!fleet->current) {
		if (json_get_bool(pass->object, "spec.paused", false))
			return error_new(ERR_WAITING, "its rollouts are paused by spec.paused");
		TRY(await_control_plane_version(pass));
		TRY(create_set(pass));
		TRY(fleet_read(pass, fleet));
	}
	if (!fleet->current)
		return error_retry_after(error_new(ERR_WAITING, "its MachineSet is being made"), 1000);
	const cJSON *set = fleet->current->object;
	pass_note(pass, "%s", object_name(set));
	g_autoptr(cJSON) wanted = json_copy(set);
	const char *hash = json_get_str(set, "spec.template." LABEL_PATH(LABEL_TEMPLATE_HASH), nullptr);
	json_set(wanted, "spec.template", template_for(pass, hash));
	copy_deletion_order(pass->object, wanted);
	cJSON *patch = json_merge_diff(set, wanted);
	return patch ? patch_other(pass->store, set, patch) : nullptr;
}

static int least_available(const cJSON *deployment)
{
	return group_replicas(deployment) - deployment_unavailable(deployment);
}

static int available(const Set *set)
{
	return MIN(set->tally.ready, set->replicas);
}

/* Machines that are on their way out count against the surge, since they are still billed. */
static void grow_current(const cJSON *deployment, Fleet *fleet)
{
	int wanted = group_replicas(deployment), others = 0;
	int surge = deployment_surge(deployment);
	ARRAY_EACH(const Set, set, fleet->sets)
		others += set == fleet->current ? 0 : MAX(set->replicas, set->tally.all);
	fleet->current->replicas = MIN(wanted, MAX(fleet->current->replicas, wanted + surge - others));
}

/* Old machines go only as far as ready ones cover for them: first those that are not ready, from the newest set. */
static void shrink_old(const cJSON *deployment, Fleet *fleet)
{
	int spare = available(fleet->current) - least_available(deployment), spare_ready = spare;
	ARRAY_EACH(const Set, set, fleet->sets) {
		spare += set == fleet->current ? 0 : set->replicas;
		spare_ready += set == fleet->current ? 0 : available(set);
	}
	for (guint i = fleet->sets->len; i-- > 0;) {
		Set *set = fleet->sets->pdata[i];
		int going = set == fleet->current ? 0 : MAX(0, MIN(spare, set->replicas - available(set)));
		set->replicas -= going;
		spare -= going;
	}
	ARRAY_EACH(Set, set, fleet->sets) {
		int going = set == fleet->current ? 0 : MAX(0, MIN(MIN(spare, spare_ready), set->replicas));
		set->replicas -= going;
		spare -= going;
		spare_ready -= going;
	}
}

static Error *write_sets(Pass *pass, const Fleet *fleet)
{
	ARRAY_EACH(const Set, set, fleet->sets) {
		if (object_deleting(set->object))
			continue;
		if (set != fleet->current && !set->replicas && !set->tally.all)
			TRY(store_delete(pass->store, object_ref(set->object), object_uid(set->object), DELETE_BACKGROUND));
		else
			TRY(patch_other(pass->store, set->object, JSON_OBJECT({ "spec.replicas", json_int(set->replicas) })));
	}
	return nullptr;
}

static Tally fleet_tally(const Fleet *fleet)
{
	Tally tally = { .current = fleet->current ? fleet->current->tally.all : 0 };
	ARRAY_EACH(const Set, set, fleet->sets) {
		tally.all += set->tally.all;
		tally.ready += set->tally.ready;
		tally.deleting += set->tally.deleting;
	}
	return tally;
}

static Error *await_machines(Pass *pass, const Fleet *fleet)
{
	Tally tally = fleet_tally(fleet);
	int wanted = group_replicas(pass->object);
	JSON_EACH(machine, fleet->machines, "")
		if (object_owned_by(machine, object_uid(fleet->current->object)) && !object_deleting(machine) &&
		    !machine_ready(machine))
			return tally.current < tally.all ? rollout_held(pass, machine) : machine_not_ready(machine);
	if (tally.current < tally.all)
		return error_new(ERR_WAITING, "%d of %d replaced", fleet->current->tally.ready, wanted);
	if (tally.all != wanted || tally.deleting)
		return error_new(ERR_WAITING, "scaling to %d", wanted);
	pass_note(pass, "%d ready", wanted);
	return nullptr;
}

static Error *ensure_machines(Pass *pass)
{
	TRY(group_check_replicas(pass->object, json_get_int(pass->object, "spec.replicas", 1)));
	Fleet *fleet = pass_scope(pass, &fleet_scope);
	if (!fleet->current)
		TRY(ensure_current_set(pass));
	Tally tally = fleet_tally(fleet);
	if (json_get_bool(pass->object, "spec.paused", false) && tally.current < tally.all)
		return error_new(ERR_WAITING, "its rollout is paused by spec.paused");
	grow_current(pass->object, fleet);
	shrink_old(pass->object, fleet);
	TRY(write_sets(pass, fleet));
	return await_machines(pass, fleet);
}

static Error *delete_sets(Pass *pass)
{
	g_autoptr(cJSON) sets = nullptr;
	TRY(list_owned(pass, KIND_MACHINE_SET, &sets));
	return delete_and_wait(pass, sets);
}

static void report(Pass *pass, const Error *outcome)
{
	Fleet *fleet = pass_scope(pass, &fleet_scope);
	g_autoptr(Error) err = fleet->sets ? nullptr : fleet_read(pass, fleet);
	if (err)
		return;
	Tally tally = fleet_tally(fleet);
	int wanted = group_replicas(pass->object);
	g_autofree char *selector = selector_from_json(json_get(pass->object, "spec.selector"));
	report_group(pass, tally, selector, outcome);
	json_set(pass->status, "phase",
	         json_str(tally.ready < wanted ? "ScalingUp"
	                  : tally.all > wanted ? "ScalingDown"
	                                       : "Running"));
	bool enough = tally.ready >= least_available(pass->object);
	pass_condition(pass, "Available", enough, enough ? "Available" : "NotAvailable", nullptr);
}

const Reconciler machine_deployment_reconciler = {
	.kind = KIND_MACHINE_DEPLOYMENT,
	.finalizer = "cluster.x-k8s.io/machinedeployment",
	.steps =
	    (const Step[]){
	        { .name = "Cluster", .ensure = require_cluster },
	        { .name = "Templates", .ensure = ensure_checksum },
	        { .name = "MachineSet", .ensure = ensure_current_set, .cleanup = delete_sets },
	        { .name = "Machines", .ensure = ensure_machines },
	        {},
	    },
	.fields =
	    (const char *const[]){
	        "spec.clusterName",
	        "spec.replicas",
	        "spec.selector",
	        "spec.paused",
	        "spec.deletion",
	        "spec.rollout.after",
	        "spec.rollout.strategy.type=RollingUpdate",
	        "spec.rollout.strategy.rollingUpdate",
	        "spec.rolloutAfter",
	        "spec.strategy.type=RollingUpdate",
	        "spec.strategy.rollingUpdate",
	        "spec.minReadySeconds=0",
	        "spec.progressDeadlineSeconds",
	        "spec.revisionHistoryLimit",
	        "spec.template.metadata",
	        MACHINE_FIELDS("spec.template.spec."),
	        nullptr,
	    },
	.triggers =
	    (const Trigger[]){
	        { KIND_CLUSTER },
	        { KIND_KUBEADM_CONTROL_PLANE },
	        { KIND_KUBEADM_CONFIG_TEMPLATE },
	        { KIND_LINODE_MACHINE_TEMPLATE },
	        { KIND_CLOUDSCALE_MACHINE_TEMPLATE },
	        {},
	    },
	.report = report,
};
