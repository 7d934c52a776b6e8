/* KubeadmControlPlane: the cluster's keys, and its control-plane machines, changed one at a time. */
#include "internal.h"
#include "kubeadm.h"

#include <slipway/reconcile/phases.h>

constexpr int HEALTH_POLL_MS = 2000;
constexpr int KUBEADM_CERTIFICATE_DAYS = 365;

typedef struct {
	cJSON *machines;    /* oldest first */
	GPtrArray *staying; /* those that are not being deleted */
	const cJSON *leaving;
	const cJSON *group;
	int outdated; /* of those staying */
} Members;

static void members_clear(Members *members)
{
	cJSON_Delete(members->machines);
	g_clear_pointer(&members->staying, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Members, members_clear)

static bool is_current(const Members *members, const cJSON *machine)
{
	return !group_objection(members->group, machine);
}

static Error *members_read(Pass *pass, Members *members)
{
	TRY(list_owned(pass, KIND_MACHINE, &members->machines));
	members->staying = g_ptr_array_new();
	members->group = pass->object;
	rollout_schedule(pass);
	JSON_EACH(machine, members->machines, "") {
		if (object_deleting(machine)) {
			members->leaving = machine;
			continue;
		}
		g_ptr_array_add(members->staying, machine);
		members->outdated += !is_current(members, machine);
	}
	return nullptr;
}

static const char *oldest_version(const cJSON *machines)
{
	const char *oldest = nullptr;
	JSON_EACH(machine, machines, "") {
		const char *version = json_get_str(machine, "spec.version", nullptr);
		if (version && (!oldest || strverscmp(version, oldest) < 0))
			oldest = version;
	}
	return oldest;
}

/* Only machines that joined count: a version that never came up may be taken back. */
static Error *check_upgrade(const cJSON *machines, const char *version)
{
	JSON_EACH(machine, machines, "") {
		const char *running = json_get_str(machine, "spec.version", nullptr);
		int step = kubeadm_minor(version) - kubeadm_minor(running);
		if (machine_node(machine) && running && (step < 0 || step > 1))
			return error_new(ERR_INVALID, "Machine %s has %s, from which Kubernetes cannot go to %s: %s",
			                 object_name(machine), running, version,
			                 step < 0 ? "there is no way back" : "take one minor version at a time");
	}
	return nullptr;
}

/* A machine that another controller made at this version is taken to be current, so adopting replaces nothing. */
static Error *ensure_checksum(Pass *pass)
{
	TRY(group_check_replicas(pass->object, json_get_int(pass->object, "spec.replicas", 1)));
	const char *version = json_get_str(pass->object, "spec.version", nullptr);
	TRY(kubeadm_check_version(version));
	const Blueprint *blueprint = nullptr;
	TRY(blueprint_of(pass, &blueprint));
	g_autoptr(cJSON) machines = nullptr;
	TRY(list_owned(pass, KIND_MACHINE, &machines));
	TRY(check_upgrade(machines, version));
	JSON_EACH(machine, machines, "") {
		if (!object_annotation(machine, ANNOTATION_CHECKSUM) && json_is(machine, "spec.version", version))
			TRY(patch_other(pass->store, machine, checksum_patch(blueprint->checksum)));
		TRY(blueprint_tend_machine(pass, machine));
	}
	pass_note(pass, "checksum %.8s", blueprint->checksum);
	return pass_patch(pass, checksum_patch(blueprint->checksum));
}

static Error *add_machine(Pass *pass, bool first)
{
	const Blueprint *blueprint = nullptr;
	TRY(blueprint_of(pass, &blueprint));
	int64_t days =
	    json_get_int(pass->object, "spec.kubeadmConfigSpec.clusterConfiguration.certificateValidityPeriodDays",
	                 KUBEADM_CERTIFICATE_DAYS);
	g_autofree char *expiry = clock_format(clock_unix() + CLAMP(days, 1, 36500) * DAY_S);
	TRY(blueprint_make_machine(pass, JSON_OBJECT({ "[" ANNOTATION_CHECKSUM "]", json_str(blueprint->checksum) },
	                                             { "[" ANNOTATION_CERTIFICATES_EXPIRY "]", json_str(expiry) },
	                                             { "[" ANNOTATION_FIRST "]", first ? json_str("true") : nullptr })));
	return error_new(ERR_WAITING, "adding a machine");
}

/* Whether the first machine holds a cluster cannot be known from here, so it is never replaced unasked. */
static Error *await_first_machine(const Members *members, Error *unanswered)
{
	const cJSON *first = members->machines->child;
	g_autoptr(Error) cause = await_first_answer(first, unanswered);
	if (!json_get(first, "spec.providerID"))
		return machine_not_ready(first);
	if (members->outdated)
		return error_hint(g_steal_pointer(&cause),
		                  "The spec has changed since Machine %s was made: delete it to start again.",
		                  object_name(first));
	return g_steal_pointer(&cause);
}

static Error *ensure_api(Pass *pass)
{
	g_auto(Members) members = {};
	TRY(members_read(pass, &members));
	bool initialized = control_plane_initialized(pass->object) || control_plane_initialized(pass->cluster);
	if (!members.machines->child && initialized)
		return error_new(ERR_FAILED, "every control-plane machine is gone, and etcd with them. Delete the cluster");
	if (!members.machines->child)
		return add_machine(pass, true);
	Store *tenant = nullptr;
	Error *err = tenant_of(pass, &tenant);
	if (err)
		return initialized ? err : await_first_machine(&members, err);
	tenant_watch(pass, QUERY(.kind = KIND_NODE), "");
	json_set(pass->status, object_is_v1beta1(pass->object) ? "initialized" : "initialization.controlPlaneInitialized",
	         json_bool(true));
	pass_note(pass, "%s", store_info(tenant)->location);
	return nullptr;
}

/* A new cluster has no Ready Node until it has a network, so growing one asks only that etcd is well. */
static Error *check_others(Pass *pass, const Members *members, const cJSON *except, bool need_ready)
{
	Store *tenant = nullptr;
	TRY(tenant_of(pass, &tenant));
	ARRAY_EACH(const cJSON, machine, members->staying) {
		if (machine == except)
			continue;
		if (!machine_node(machine) || (need_ready && !machine_ready(machine)))
			return members->outdated && is_current(members, machine) ? rollout_held(pass, machine)
			                                                         : machine_not_ready(machine);
		TRY(error_retry_after(etcd_check_member(tenant, machine, nullptr), HEALTH_POLL_MS));
	}
	return nullptr;
}

static int eagerness_to_go(const Members *members, const cJSON *machine)
{
	return 4 * (object_annotation(machine, ANNOTATION_DELETE_FIRST) != nullptr) + 2 * !is_current(members, machine) +
	       !machine_ready(machine);
}

static const cJSON *next_to_go(const Members *members)
{
	const cJSON *chosen = nullptr;
	ARRAY_EACH(const cJSON, machine, members->staying)
		if (!chosen || eagerness_to_go(members, machine) > eagerness_to_go(members, chosen))
			chosen = machine;
	return chosen;
}

static Error *remove_machine(Pass *pass, const Members *members, const cJSON *machine)
{
	TRY(check_others(pass, members, machine, machine_node(machine) != nullptr));
	TRY(store_delete(pass->store, object_ref(machine), object_uid(machine), DELETE_BACKGROUND));
	return error_new(ERR_WAITING, "removing Machine %s", object_name(machine));
}

static Error *ensure_machines(Pass *pass)
{
	TRY(announce_renewal(pass));
	g_auto(Members) members = {};
	TRY(members_read(pass, &members));
	int count = (int)members.staying->len, wanted = group_replicas(pass->object);
	/* The last machine cannot go until another has taken over its etcd. */
	if (members.leaving && count)
		return error_new(ERR_WAITING, "removing Machine %s", object_name(members.leaving));
	const cJSON *going = next_to_go(&members);
	bool stillborn = count > 1 && !is_current(&members, going) && !machine_node(going);
	if (count > wanted || stillborn)
		return remove_machine(pass, &members, going);
	if (count < wanted || members.outdated) {
		TRY(check_others(pass, &members, nullptr, count == wanted));
		return add_machine(pass, false);
	}
	ARRAY_EACH(const cJSON, machine, members.staying)
		if (!machine_ready(machine))
			return machine_not_ready(machine);
	pass_note(pass, "%d ready", count);
	return nullptr;
}

static Error *delete_machines(Pass *pass)
{
	g_autoptr(cJSON) all = nullptr, owned = nullptr;
	TRY(list_in_cluster(pass, KIND_MACHINE, &all));
	JSON_EACH(machine, all, "")
		if (!machine_in_control_plane(machine) && !object_owned_by(machine, pass->uid))
			return error_retry_after(
			    error_new(ERR_WAITING, "the workers go first, such as Machine %s", object_name(machine)),
			    HEALTH_POLL_MS);
	TRY(list_owned(pass, KIND_MACHINE, &owned));
	JSON_EACH(machine, owned, "")
		if (object_annotation(machine, HOOK_ETCD))
			TRY(patch_other(pass->store, machine, JSON_OBJECT({ ANNOTATION_PATH(HOOK_ETCD), json_null() })));
	if (pass->cluster && !pass->gate->dry_run)
		tenant_forget(pass->engine, pass->cluster);
	return delete_and_wait(pass, owned);
}

static void report(Pass *pass, const Error *outcome)
{
	g_auto(Members) members = {};
	g_autoptr(Error) err = members_read(pass, &members);
	if (err)
		return;
	Tally tally = {};
	JSON_EACH(machine, members.machines, "")
		tally_add(&tally, machine, is_current(&members, machine));
	g_autofree char *selector =
	    g_strdup_printf(LABEL_CLUSTER_NAME "=%s," LABEL_CONTROL_PLANE, object_cluster_name(pass->object) ?: "");
	report_group(pass, tally, selector, outcome);
	/* Add-ons follow this, and its own write would not wake it. */
	if (!str_eq(json_get_str(pass->status, "version", nullptr), oldest_version(members.machines)))
		pass_again_in(pass, 0);
	json_set(pass->status, "version", json_str(oldest_version(members.machines)));
	/* Joining and leaving machines are etcd members for only part of the time, so they are not counted. */
	bool quorate = tally.ready > MIN(tally.all, group_replicas(pass->object)) / 2;
	pass_condition(pass, "Available", quorate, quorate ? "Available" : "NotAvailable", nullptr);
	if (object_is_v1beta1(pass->object))
		json_set(pass->status, "ready", json_bool(tally.ready > 0));
}

const Reconciler kubeadm_control_plane_reconciler = {
	.kind = KIND_KUBEADM_CONTROL_PLANE,
	.finalizer = "kubeadm.controlplane.cluster.x-k8s.io",
	.steps =
	    (const Step[]){
	        { .name = "Cluster", .ensure = require_cluster },
	        { .name = "Certificates", .ensure = ensure_certificates },
	        { .name = "Kubeconfig", .ensure = ensure_kubeconfig },
	        { .name = "Templates", .ensure = ensure_checksum },
	        { .name = "API", .ensure = ensure_api },
	        { .include = phase_steps },
	        { .name = "Machines", .ensure = ensure_machines, .cleanup = delete_machines },
	        {},
	    },
	.fields =
	    (const char *const[]){
	        "spec.replicas",
	        "spec.version",
	        "spec.rollout.after",
	        "spec.rollout.before",
	        "spec.rolloutBefore",
	        "spec.rollout.strategy.type=RollingUpdate",
	        "spec.rollout.strategy.rollingUpdate.maxSurge=1",
	        "spec.rolloutAfter",
	        "spec.rolloutStrategy.type=RollingUpdate",
	        "spec.rolloutStrategy.rollingUpdate.maxSurge=1",
	        "spec.machineTemplate.metadata",
	        MACHINE_FIELDS("spec.machineTemplate."),
	        MACHINE_FIELDS("spec.machineTemplate.spec."),
	        KUBEADM_FIELDS("spec.kubeadmConfigSpec."),
	        nullptr,
	    },
	.triggers =
	    (const Trigger[]){
	        { KIND_CLUSTER },
	        { KIND_CLUSTER_RESOURCE_SET, phases_wake_namespace },
	        { KIND_LINODE_MACHINE_TEMPLATE },
	        { KIND_CLOUDSCALE_MACHINE_TEMPLATE },
	        {},
	    },
	.report = report,
};
