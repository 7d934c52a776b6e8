/* What the kinds that make up machines share. */
#pragma once

#include <slipway/base/clock.h>
#include <slipway/base/pki.h>
#include <slipway/engine/engine.h>
#include <slipway/reconcile/machines.h>
#include <slipway/reconcile/tenant.h>

constexpr int DAY_S = 86400;
#define FINALIZER_MACHINE "machine.cluster.x-k8s.io"
#define FINALIZER_MACHINE_SET "cluster.x-k8s.io/machineset"
#define LABEL_DEPLOYMENT_NAME "cluster.x-k8s.io/deployment-name"
#define ANNOTATION_DELETE_FIRST "cluster.x-k8s.io/delete-machine"
/* On the Machine that runs `kubeadm init`. */
#define ANNOTATION_FIRST "slipway.dev/first-machine"
/* On a deleting Machine, once its etcd member is dealt with. */
#define ANNOTATION_ETCD_REMOVED "slipway.dev/etcd-member-removed"
/* The upstream control plane's own hook, which stands for removing the etcd member. */
#define HOOK_ETCD "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"

/* The fields of a Machine's spec that are implemented, for Reconciler.fields. */
#define MACHINE_FIELDS(at)                                                                                             \
	at "clusterName", at "bootstrap", at "infrastructureRef", at "version", at "deletion", at "nodeDrainTimeout",      \
	    at "nodeDeletionTimeout", at "nodeVolumeDetachTimeout", at "minReadySeconds=0"

/* relatives.c */

/* The objects of a kind in the pass's cluster, and those of them that its object owns, oldest first. */
Error *list_in_cluster(Pass *pass, const char *kind, cJSON **out);
Error *list_owned(Pass *pass, const char *kind, cJSON **out);
/* Deletes each object of the list, and waits until the list is empty. */
Error *delete_and_wait(Pass *pass, const cJSON *objects);
/* Takes a merge patch, and sends it if it changes the object. */
Error *patch_other(Store *store, const cJSON *object, cJSON *patch);
/* Makes `owner` an owner of the object. A controller also gives it its cluster's label. */
Error *take_ownership(Pass *pass, const cJSON *object, const cJSON *owner, bool controller);
/* A step: ties the object to its Cluster, and waits while that is missing or being deleted. */
Error *require_cluster(Pass *pass);
/* The Machine that owns the pass's object, or ERR_WAITING. */
Error *owning_machine(Pass *pass, cJSON **out);
/* Its Cluster's LinodeCluster or CloudscaleCluster, once that is provisioned. */
Error *provisioned_infrastructure(Pass *pass, cJSON **out);
/* A Trigger for Machines: wakes their bootstrap and infrastructure objects. */
void wake_machine_parts(Engine *engine, const Entry *machine);
/* A Trigger for Clusters: wakes the Machines and parts that are not ready. A Cluster's counts change with every
 * machine, which is no reason to look at all the others again. */
void wake_unready(Engine *engine, const Entry *cluster);
/* A Secret in Cluster API's form, owned by the pass's object. Takes data, whose values are base64. */
Error *create_cluster_secret(Pass *pass, const char *name, cJSON *data);

/* facts.c */

const char *machine_node(const cJSON *machine); /* or null */
bool machine_in_control_plane(const cJSON *machine);
/* Why it is not ready, in its own words. */
const char *machine_reason(const cJSON *machine);
/* "Machine NAME is not ready". Only a failure's reason is added: a wait's changes too often to pass on. */
Error *machine_not_ready(const cJSON *machine);
bool cluster_provisioned(const cJSON *cluster);
int64_t created_at(const cJSON *object);

typedef struct {
	int all, ready, current, deleting;
} Tally;
void tally_add(Tally *tally, const cJSON *machine, bool current);
/* Fills a group's status with its counts, its selector and its summary conditions. */
void report_group(Pass *pass, Tally tally, const char *selector, const Error *outcome);

/* rollout.c */

/* Machines made before this time are out of date; 0 when there is no such time, or it has not come. */
int64_t rollout_cutoff(const cJSON *group);
/* Asks for a pass when such a time comes. */
void rollout_schedule(Pass *pass);
/* Why a rollout is held up by this new machine: a wait at first, and later a failure. */
Error *rollout_held(Pass *pass, const cJSON *machine);
/* What to say while the API of a cluster has never answered: nothing alarming, until this machine is overdue. Takes
 * cause. */
Error *await_first_answer(const cJSON *machine, Error *cause);

/* blueprint.c: what a MachineDeployment, MachineSet or KubeadmControlPlane makes its machines from. */

typedef struct {
	cJSON *infrastructure; /* the template */
	cJSON *bootstrap;      /* the template, or null when the user-data is the user's own Secret */
	char *checksum;
} Blueprint;

/* Of the pass's object, read once a pass. */
Error *blueprint_of(Pass *pass, const Blueprint **out);
cJSON *checksum_patch(const char *checksum);
/* Takes annotations, which may be null. */
Error *blueprint_make_machine(Pass *pass, cJSON *annotations);
/* Gives a machine any part that a crash left unmade, and the labels and time-outs that need no new machine. */
Error *blueprint_tend_machine(Pass *pass, const cJSON *machine);

/* secrets.c */

typedef struct {
	const char *suffix;      /* of its Secret's name */
	const char *common_name; /* Null for the service account key */
	const char *cert_path, *key_path;
} ClusterKey;
/* The cluster's CA comes first. Ends with a row of zeros. */
extern const ClusterKey cluster_keys[];
/* A missing Secret is ERR_NOT_FOUND. */
Error *cluster_key_read(Pass *pass, const ClusterKey *key, KeyPair *out);
/* Steps of a KubeadmControlPlane. */
Error *ensure_certificates(Pass *pass);
Error *ensure_kubeconfig(Pass *pass);
/* After those, once the cluster itself has the renewed CA: has its machines replaced. */
Error *announce_renewal(Pass *pass);

/* removal.c and etcd.c: what is owed before a Machine's instance goes, to be walked backwards. */

extern const Step removal_steps[];
/* Steps of removal_steps. */
Error *await_quorum(Pass *pass);
Error *remove_etcd_member(Pass *pass);
/* Whether the cluster will outlive the Machine, so that its Node and etcd member matter. */
Error *cluster_lives_on(Pass *pass, bool *out);
/* Whether a time-out of the Machine's spec, by its v1beta1 name, has passed. 0 is never. */
bool removal_timed_out(const Pass *pass, const char *field, int64_t fallback_s);
/* Whether its instance has begun to go, after which nothing is owed to what ran on it. */
Error *instance_going(Pass *pass, bool *out);
/* Takes what holds up a Machine's removal. It is a wait, unless an operator is there and allows `skipping`. */
Error *removal_blocked(Pass *pass, Error *cause, const char *risk, const char *skipping);
/* Fails unless the control-plane machine's etcd member is serving. image may be null; the caller frees it. */
Error *etcd_check_member(Store *tenant, const cJSON *machine, char **image);

/* firewall.c: steps of a LinodeMachine. */

Error *ensure_machine_firewall(Pass *pass);
Error *admit_machine(Pass *pass);
Error *unadmit_machine(Pass *pass);
/* The id of the firewall that it is to be created behind. */
Error *machine_firewall_id(Pass *pass, int64_t *out);
