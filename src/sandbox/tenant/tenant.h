/* The simulated Kubernetes clusters that machines make and join by their user-data, none of whose commands is run.
 *
 * A cluster is a record of the kind "tenants", named by its CA's pin. Its objects are records too, in an account of
 * that name. A machine that has joined links to it by "@tenant". */
#pragma once

#include "../forward.h"

#include <slipway/store/rules.h>

#define LABEL_SIMULATED "slipway.dev/simulated"
#define KIND_BUDGET "PodDisruptionBudget.policy"

/* connection.c: TLS and HTTP/1.1. */

/* A Tenant, for forward_start. */
bool tenant_accept(int client, const Backend *backend);
/* Tells the cluster's watches of a change. Either object may be null. */
void watches_tell(const Record *cluster, const cJSON *before, const cJSON *after);

/* rest.c: the Kubernetes API. */

typedef struct {
	Record *cluster;
	const char *method, *content_type, *body;
	char **path;       /* its segments */
	GHashTable *query; /* of strings */
	bool authenticated;

	int status;
	char *reply; /* the whole reply, or the first events of a watch */
	bool watching;
	Query watched; /* its strings are interned */
} KubeCall;

void rest_serve(KubeCall *call);
/* One line of a watch. The caller frees it. */
char *rest_event(const char *type, const cJSON *object);

/* objects.c */

/* Every const Resource *, with the kinds of the cluster's CRDs. The caller frees the array. */
GPtrArray *sim_resources(const Record *cluster);
/* Borrowed until the next write; null when there is none. */
const cJSON *sim_get(const Record *cluster, Ref ref);
/* A JSON list of copies. */
cJSON *sim_list(const Record *cluster, const Query *query);
Error *sim_write(Record *cluster, const Write *write, cJSON **out);
/* The cluster's own doings. sim_put takes the object, and makes it or merges it in, status and all. */
void sim_put(Record *cluster, cJSON *object);
void sim_remove(Record *cluster, Ref ref);
/* Takes values, and renders a file of this directory. */
cJSON *sim_template(const char *name, cJSON *values);

/* boot.c */

/* Brings an account's clusters up to date with its machines. */
void machines_advance(const char *account);
/* The cluster whose API this machine serves now, or null. */
Record *cluster_served_by(const Record *machine);

/* user_data.c */

/* {name, first, controlPlane, port, taints, token, pin, ca, caKey, hosts, version}, as far as its user-data gives them;
 * empty if that would never run kubeadm. */
cJSON *boot_plan(const Record *machine);

/* workloads.c */

/* Does what controllers, the scheduler and kubelets would. */
void workloads_advance(Record *cluster);
/* ERR_WAITING when a budget forbids it. */
Error *workloads_evict(Record *cluster, const cJSON *pod);
/* Borrowed. */
const char *workloads_log(const cJSON *pod);

/* etcd.c */

void etcd_add(Record *cluster, const char *name, const char *address);
bool etcd_quorate(const Record *cluster);
/* Does what `etcdctl member ...` would, appending what it prints. */
bool etcd_run(Record *cluster, const cJSON *command, GString *output);
bool etcd_has(const Record *cluster, const char *name);
