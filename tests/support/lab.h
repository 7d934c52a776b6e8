/* A real etcd and kube-apiserver from PATH, on loopback. They die with the test program, so start, and restart, a lab
 * from the main thread. Starting one costs seconds: share it among a program's tests. Several may run at once. */
#pragma once

#include "process.h"

#include <slipway/store/store.h>

typedef struct Lab Lab;

typedef struct {
	const char *const *crds;  /* as for lab_install */
	bool upstream_crds;       /* with their real schemas, where ../shared has them: far slower to install */
	bool v1beta1_only;        /* an older Cluster API */
	bool controllers;         /* garbage collection, namespace deletion and the signing of cluster-info */
	bool workloads;           /* with controllers: every other one too, so Deployments make Pods */
	bool audit;               /* for lab_requests */
	const char *const *flags; /* more for kube-apiserver */
} LabOptions;
#define LAB(...) lab_start(&(const LabOptions){ __VA_ARGS__ })
Lab *lab_start(const LabOptions *options);
/* Stop every watch first. */
void lab_stop(Lab *lab);

/* Installs the CRDs of these kinds (KIND_CLUSTER), groups ("cluster.x-k8s.io") or "*", and waits until they serve. */
void lab_install(Lab *lab, const char *const *kinds);

/* The path of the admin's kubeconfig, which refers to no other file. Its context is "lab". */
const char *lab_kubeconfig(const Lab *lab);
/* The admin's, borrowed. */
Store *lab_store(Lab *lab);
/* "https://127.0.0.1:PORT". The certificate also names localhost and kubernetes.lab. */
const char *lab_server(const Lab *lab);
/* The path of ca.crt, ca.key, admin.crt or admin.key. */
const char *lab_file(const Lab *lab, const char *name);

/* Makes a user who logs in by token, and gives the path of their kubeconfig. rules is a list of RBAC rules, written
 * as for json_from: "[{'apiGroups': [''], 'resources': ['pods'], 'verbs': ['list']}]". They hold in the namespace,
 * which must exist, or everywhere if it is null. */
const char *lab_user(Lab *lab, const char *namespace, const char *rules);

/* The requests that slipway, in this process or another, has made. verb is as in RBAC, or "write" for any that
 * changes something; plural is a resource's. Null matches all. */
int lab_requests(const Lab *lab, const char *verb, const char *plural);

/* These act on the API server alone. It comes back on the same port, with the same objects. */
void lab_freeze(Lab *lab);
void lab_thaw(Lab *lab);
void lab_kill(Lab *lab);
void lab_restart(Lab *lab);

/* A request as the admin that lab_requests does not count. Takes body, which may be null; a PATCH is a merge patch.
 * It gives the HTTP status, or 0 if there was no reply. reply may be null. */
int lab_call(const Lab *lab, const char *method, const char *path, cJSON *body, cJSON **reply);
/* The options that it was started with; only their flags of type bool are kept. */
const LabOptions *lab_options(const Lab *lab);

/* A free port on loopback. *held is a socket that is bound but does not listen: it keeps the port from anyone who asks
 * for a free one, and lets a server have it. */
int hold_port(int *held);
