/* What the steps for machines record, for those who show it. */
#pragma once

#include <slipway/store/object.h>

/* Of all that machines are made from. On a MachineDeployment or KubeadmControlPlane it is what is wanted; on a
 * MachineSet or a control-plane Machine, what it was made with. */
#define ANNOTATION_CHECKSUM "slipway.dev/checksum"

/* On a CA's Secret, and from there on each group: when it was renewed. Machines from before then are replaced. */
#define ANNOTATION_CA_RENEWED "slipway.dev/ca-renewed"
/* On a control-plane Machine: when the certificates that kubeadm made there end. */
#define ANNOTATION_CERTIFICATES_EXPIRY "machine.cluster.x-k8s.io/certificates-expiry"

/* On a control-plane machine's LinodeMachine or CloudscaleMachine: it is to be a back end no longer. */
#define ANNOTATION_LEAVING "slipway.dev/leaving"

/* Why the group no longer wants this MachineSet or control-plane Machine; null while it is current. */
const char *group_objection(const cJSON *group, const cJSON *made);
/* Whether two MachineSets or MachineDeployments name the same templates and version. */
bool same_templates(const cJSON *a, const cJSON *b);
/* A MachineDeployment's strategy, or null; and how many machines over and under its replicas a rollout may go. */
const cJSON *deployment_strategy(const cJSON *deployment);
int deployment_surge(const cJSON *deployment);
int deployment_unavailable(const cJSON *deployment);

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
