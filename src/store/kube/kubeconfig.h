/* One context of a kubeconfig, as kubectl reads it. */
#pragma once

#include <slipway/store/store.h>

typedef struct {
	char *context, *user, *namespace;
	char *server; /* with no slash at its end */
	char *ca_pem, *server_name, *proxy_url;
	bool insecure, uncompressed;
	char *cert_pem, *key_pem;
	char *token, *token_file, *basic; /* basic is "USER:PASSWORD" in base64 */
	cJSON *exec;                      /* the plugin, with its command's path resolved */
	cJSON *exec_cluster;              /* what it is told of the cluster, if it asks */
	GPtrArray *impersonation;         /* headers */
} Kubeconfig;

Error *kubeconfig_load(const KubeOptions *options, Kubeconfig **out);
Error *kubeconfig_load_untrusted(const char *name, const char *text, Kubeconfig **out);
void kubeconfig_free(Kubeconfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kubeconfig, kubeconfig_free)

/* From merged files: {"current-context", "clusters", "users", "contexts"}, each section a map from a name to
 * {"file", "entry"}. Only a trusted one may name files and programs. */
Error *kubeconfig_choose(const cJSON *merged, const char *context, bool trusted, Kubeconfig **out);
