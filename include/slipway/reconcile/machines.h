/* What the steps for machines record, for those who show it. */
#pragma once

#include <slipway/store/object.h>

/* Of all that machines are made from. On a MachineDeployment or KubeadmControlPlane it is what is wanted; on a
 * MachineSet or a control-plane Machine, what it was made with. */
#define ANNOTATION_CHECKSUM "slipway.dev/checksum"

/* Its Ready condition holds, and it is not being deleted. */
bool machine_ready(const cJSON *machine);
/* spec.replicas of a MachineDeployment, MachineSet or KubeadmControlPlane. */
int group_replicas(const cJSON *group);
/* Refuses a number of machines that the group cannot have. */
Error *group_check_replicas(const cJSON *group, int64_t replicas);
/* The template of its machines' infrastructure. */
Ref group_infrastructure(const cJSON *group);
/* Of any infrastructure object. */
bool infrastructure_provisioned(const cJSON *object);
/* Of a Cluster or a control plane: its API has answered at some time. */
bool control_plane_initialized(const cJSON *object);
