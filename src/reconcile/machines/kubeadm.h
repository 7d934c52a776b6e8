/* From a KubeadmConfig's spec, of either version, to kubeadm's own configuration. */
#pragma once

#include <slipway/store/object.h>

/* The fields of such a spec that are implemented, for Reconciler.fields. */
// clang-format off
#define KUBEADM_CLUSTER_FIELDS(at) \
	at "apiServer", at "controllerManager", at "scheduler", at "dns", at "etcd.local", at "featureGates", \
	at "imageRepository", at "controlPlaneEndpoint", at "encryptionAlgorithm", at "certificateValidityPeriodDays", \
	at "caCertificateValidityPeriodDays", at "certificatesDir=/etc/kubernetes/pki", at "networking", \
	at "clusterName", at "kubernetesVersion", at "apiVersion", at "kind"
#define KUBEADM_NODE_FIELDS(at) \
	at "nodeRegistration", at "patches", at "skipPhases", at "timeouts", at "apiVersion", at "kind"
#define KUBEADM_FIELDS(at) \
	KUBEADM_CLUSTER_FIELDS(at "clusterConfiguration."), \
	KUBEADM_NODE_FIELDS(at "initConfiguration."), at "initConfiguration.localAPIEndpoint", \
	KUBEADM_NODE_FIELDS(at "joinConfiguration."), at "joinConfiguration.controlPlane", \
	at "joinConfiguration.caCertPath", at "joinConfiguration.discovery.bootstrapToken", \
	at "joinConfiguration.discovery.timeout", \
	at "files[].path", at "files[].content", at "files[].contentFrom", at "files[].contentFormat=Raw", \
	at "files[].encoding", at "files[].owner", at "files[].permissions", at "files[].append", \
	at "users[].name", at "users[].gecos", at "users[].groups", at "users[].homeDir", at "users[].shell", \
	at "users[].passwd", at "users[].passwdFrom", at "users[].primaryGroup", at "users[].lockPassword", \
	at "users[].sudo", at "users[].sshAuthorizedKeys", at "users[].inactive=false", \
	at "bootCommands", at "preKubeadmCommands", at "postKubeadmCommands", at "ntp", at "mounts", \
	at "diskSetup", at "format", at "verbosity"
// clang-format on

/* What is left for the machine to fill in with its private address. kubeadm reads it as "choose one". */
#define KUBEADM_ANY_ADDRESS "0.0.0.0"

/* A copy without empty parts, and with extra arguments as lists, so that both versions compare equal. */
cJSON *kubeadm_normalized(const cJSON *config_spec);
/* "HOST:PORT", or null while the Cluster has no endpoint. The caller frees it. */
char *kubeadm_endpoint(const cJSON *cluster);
/* The 34 of "v1.34.3", or -1. */
int kubeadm_minor(const char *version);
/* Refuses a version whose kubeadm cannot read what is written here. */
Error *kubeadm_check_version(const char *version);

typedef struct {
	const cJSON *spec, *cluster;
	const char *name, *version;
	bool control_plane;
	bool first;              /* it makes the cluster, where the others join it */
	const char *token, *pin; /* for joining, unless the spec has its own */
} KubeadmNode;

/* The YAML documents for kubeadm's --config. The caller frees them. */
char *kubeadm_documents(const KubeadmNode *node);
