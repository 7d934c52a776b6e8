/* The cluster that a Cluster or a TenantControlPlane stands for, reached through its admin kubeconfig Secret.
 * `owner` is either kind of object. */
#pragma once

#include <slipway/engine/step.h>

/* The object itself if it is a TenantControlPlane, else its Cluster. */
const cJSON *tenant_owner(const cJSON *object, const cJSON *cluster);
/* ERR_NOT_FOUND, naming the Secret, while there is none. */
Error *tenant_kubeconfig(Store *store, const cJSON *owner, GString **out);

/* A new handle whose writes pass gate, on a connection that passes share and that follows the Secret. It is given
 * only if the tenant has just answered; otherwise this fails within two seconds (ten for an urgent gate), and at once
 * for the next caller: ERR_UNAVAILABLE, or ERR_WAITING while there is no Secret, both with retry_after_ms. */
Error *tenant_open(Engine *engine, Store *store, Gate *gate, const cJSON *owner, Store **out);
/* The same for the pass's TenantControlPlane or Cluster, opened once a pass. The pass owns it. */
Error *tenant_of(Pass *pass, Store **out);
/* After tenant_of: wakes the pass's object when something that the query finds in the tenant changes, or the tenant
 * comes or goes. With a name, changes to other objects are ignored. Passes share one watch for equal queries. */
void tenant_watch(Pass *pass, const Query *query, const char *name);
/* The same for a JSON list of names, which replaces the last one for that query. A new connection is watched only
 * after a moment, and another pass covers the gap. */
void tenant_watch_drift(Pass *pass, const Query *query, const cJSON *names);
/* The same in the pass's own store, for a kind that is too large or too secret for the cache. */
void management_watch(Pass *pass, const char *kind, const cJSON *names);
/* Closes the connection and its watches. */
void tenant_forget(Engine *engine, const cJSON *owner);
/* For a survey: does so for every owner that is gone, or no longer managed. */
void tenant_forget_unmanaged(Engine *engine);

/* A new bootstrap token, "abcdef.0123456789abcdef". The caller frees it. */
char *tenant_token_new();
/* Makes the token valid for joining for an hour, unless it has half of that left. */
Error *tenant_token_ensure(Store *tenant, const char *token, const char *description);
Error *tenant_token_remove(Store *tenant, const char *token);
int64_t tenant_token_seconds_left(const cJSON *secret);

/* kubeadm's v1beta4 ClusterConfiguration, from a KubeadmControlPlane's spec.kubeadmConfigSpec (which may be null),
 * its spec.version and its Cluster. What kubeadm would default is left out. The caller owns it. */
cJSON *kubeadm_cluster_configuration(const cJSON *config_spec, const char *version, const cJSON *cluster);
