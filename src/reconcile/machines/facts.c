/* Reading and writing what Cluster API's two versions keep in different places. */
#include "internal.h"

constexpr int MOST_REPLICAS = 5000;
constexpr int MOST_ETCD_MEMBERS = 9;

bool machine_ready(const cJSON *machine)
{
	return json_is(object_condition(machine, "Ready"), "status", "True") && !object_deleting(machine);
}

const char *machine_node(const cJSON *machine)
{
	return json_get_str(machine, "status.nodeRef.name", nullptr);
}

bool machine_in_control_plane(const cJSON *machine)
{
	return object_label(machine, LABEL_CONTROL_PLANE) != nullptr;
}

const char *machine_reason(const cJSON *machine)
{
	return json_get_str(object_condition(machine, "Ready"), "message", "it has not reported");
}

Error *machine_not_ready(const cJSON *machine)
{
	bool failed = json_is(machine, "status.phase", "Failed");
	return error_new(ERR_WAITING, "Machine %s is not ready%s%s", object_name(machine), failed ? ": " : "",
	                 failed ? machine_reason(machine) : "");
}

bool infrastructure_provisioned(const cJSON *object)
{
	return json_get_bool(object, "status.initialization.provisioned", json_get_bool(object, "status.ready", false));
}

bool cluster_provisioned(const cJSON *cluster)
{
	return json_get_bool(cluster, "status.initialization.infrastructureProvisioned", false) ||
	       json_get_bool(cluster, "status.infrastructureReady", false);
}

bool control_plane_initialized(const cJSON *object)
{
	return json_get_bool(object, "status.initialization.controlPlaneInitialized", false) ||
	       json_get_bool(object, "status.initialized", false) ||
	       json_get_bool(object, "status.controlPlaneReady", false) ||
	       json_is(object_condition(object, "ControlPlaneInitialized"), "status", "True");
}

int64_t created_at(const cJSON *object)
{
	return clock_parse(json_get_str(object, "metadata.creationTimestamp", nullptr));
}

int group_replicas(const cJSON *group)
{
	return (int)CLAMP(json_get_int(group, "spec.replicas", 1), 0, G_MAXINT / 4);
}

Error *group_check_replicas(const cJSON *group, int64_t replicas)
{
	if (replicas < 0 || replicas > MOST_REPLICAS)
		return error_new(ERR_INVALID, "a group has from 0 to %d machines", MOST_REPLICAS);
	bool runs_etcd = object_is(group, KIND_KUBEADM_CONTROL_PLANE) &&
	                 !json_get(group, "spec.kubeadmConfigSpec.clusterConfiguration.etcd.external");
	if (runs_etcd && (replicas % 2 == 0 || replicas > MOST_ETCD_MEMBERS))
		return error_new(ERR_INVALID, "a control plane needs an odd number of machines, up to %d, for etcd's quorum",
		                 MOST_ETCD_MEMBERS);
	return nullptr;
}

Ref group_infrastructure(const cJSON *group)
{
	if (!object_is(group, KIND_KUBEADM_CONTROL_PLANE))
		return object_follow(group, "spec.template.spec.infrastructureRef");
	return object_follow(group, object_is_v1beta1(group) ? "spec.machineTemplate.infrastructureRef"
	                                                     : "spec.machineTemplate.spec.infrastructureRef");
}

void tally_add(Tally *tally, const cJSON *machine, bool current)
{
	tally->all++;
	tally->ready += machine_ready(machine);
	tally->current += current;
	tally->deleting += object_deleting(machine);
}

void report_group(Pass *pass, Tally tally, const char *selector, const Error *outcome)
{
	bool old_shape = object_is_v1beta1(pass->object);
	bool is_set = object_is(pass->object, KIND_MACHINE_SET);
	bool is_control_plane = object_is(pass->object, KIND_KUBEADM_CONTROL_PLANE);
	json_set(pass->status, "observedGeneration", json_copy(json_get(pass->object, "metadata.generation")));
	json_set(pass->status, "selector", str_empty(selector) ? nullptr : json_str(selector));
	json_set(pass->status, "replicas", json_int(tally.all));
	json_set(pass->status, "readyReplicas", json_int(tally.ready));
	if (!old_shape || !is_control_plane)
		json_set(pass->status, "availableReplicas", json_int(tally.ready));
	if (!is_set)
		json_set(pass->status, old_shape ? "updatedReplicas" : "upToDateReplicas", json_int(tally.current));
	if (!is_set && old_shape)
		json_set(pass->status, "unavailableReplicas", json_int(tally.all - tally.ready));
	pass_condition_from(pass, "Ready", "Ready", outcome);
	if (is_set || old_shape)
		return;
	bool rolling = tally.current < tally.all;
	pass_condition(pass, "RollingOut", rolling, rolling ? "RollingOut" : "NotRollingOut", nullptr);
}
