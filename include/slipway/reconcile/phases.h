/* kubeadm's phases and the add-ons: one table of steps for a KubeadmControlPlane and a TenantControlPlane, either of
 * which is an `owner` here. */
#pragma once

#include <slipway/engine/step.h>

/* On the owner. A JSON map from a step's name, or SET_PREFIX and a ClusterResourceSet's, to its record:
 *   state             "in sync", "pending", "drifted", "failed" or "off", and `note`, which says why
 *   checksum, applied of what was last applied, and when; `inputs` leaves out the template
 *   image, rollout    of its workloads
 *   repaired          {at, what} for the latest drift
 *   repairs           from an object's key to how often it has been put back: {of, at, count}
 *   objects           from each object's key to its UID if slipway made it, else ""
 *   confidential      some of them came out of a Secret
 *   held              what differed when slipway came to it, or is fought over: left so until its own inputs change
 *   released          an operator has asked for what is held to be applied
 *   stored            digests of what the server made of an object, where that is not what was sent
 *   once              the sources of an ApplyOnce set that have been applied */
#define ANNOTATION_PHASES "slipway.dev/phases"
#define SET_PREFIX "set/"
#define STEP_RESOURCE_SETS "resource-sets"
/* On an object in the tenant: it is reported, and left alone. */
#define ANNOTATION_KEEP "slipway.dev/keep"
/* The description of the tokens that phase_steps removes once they have expired. */
#define JOIN_TOKEN_DESCRIPTION "Made by slipway join-command"

/* The data of each of phase_steps that has a template, which has the step's name. */
typedef struct {
	bool addon;
	const char *kubeadm_phase; /* its name in skipPhases */
	const char *kamaji_addon;  /* its key under spec.addons and status.addons */
	const char *hands_off;     /* Cluster API's annotation for leaving it to someone else */
	const char *const *inputs; /* the settings that its template reads; ends with null */
	/* Both optional: refuses settings that will not do, and finishes the rendered list. */
	Error *(*check)(const cJSON *settings);
	Error *(*finish)(const cJSON *settings, cJSON *objects);
} Phase;

extern const Step phase_steps[];
/* For the triggers of an owner's reconciler, on KIND_CLUSTER_RESOURCE_SET. */
void phases_wake_namespace(Engine *engine, const Entry *changed);

/* False for a step that this kind of owner cannot have. */
bool phase_applies(const Phase *phase, const cJSON *owner);
bool phase_wanted(const Phase *phase, const cJSON *owner);
/* The owner's records: an empty map if it has none. The caller owns it. */
cJSON *phases_records(const cJSON *owner);

/* Reads the tenant and changes nothing. It gives a list with an item for each step, or for the one named:
 *   {name, checksum, error, objects: [{name, verdict, spared, live, wanted}]}
 * A verdict is "same", "missing", "different" or "unwanted"; `spared` says why it would be left so. The last two are
 * YAML of the fields that slipway owns, without secret values. cluster may be null for a TenantControlPlane. */
Error *phases_compare(Engine *engine, Store *store, Gate *gate, const cJSON *owner, const cJSON *cluster,
                      const char *only, cJSON **out);
/* "HOST:PORT" where machines reach the cluster, and its CA as PEM. The caller frees them. */
Error *phases_endpoint(Store *store, const cJSON *owner, const cJSON *cluster, char **endpoint, char **authority);
