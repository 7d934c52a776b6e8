/* A cluster's CAs and admin kubeconfig, in the Secrets where Cluster API keeps them. */
#include "internal.h"
#include "kubeadm.h"

#include <slipway/base/text.h>
#include <slipway/base/yaml.h>

#define CA_DAYS 3650
#define ADMIN_DAYS 365
#define DAY_S 86400
#define CA_WARNING_S (180 * DAY_S)
#define PKI "/etc/kubernetes/pki/"

const ClusterKey cluster_keys[] = {
	{ "ca", "kubernetes", PKI "ca.crt", PKI "ca.key" },
	{ "etcd", "etcd-ca", PKI "etcd/ca.crt", PKI "etcd/ca.key" },
	{ "proxy", "front-proxy-ca", PKI "front-proxy-ca.crt", PKI "front-proxy-ca.key" },
	{ "sa", NULL, PKI "sa.pub", PKI "sa.key" },
	{ 0 },
};

static char *secret_name(const Pass *pass, const char *suffix)
{
	return g_strjoin("-", object_name(pass->cluster), suffix, NULL);
}

Error *cluster_key_read(Pass *pass, const ClusterKey *key, KeyPair *out)
{
	g_autofree char *name = secret_name(pass, key->suffix);
	g_autoptr(cJSON) secret = NULL;
	g_autoptr(GString) cert = NULL, private_key = NULL;
	TRY(store_get(pass->store, REF(KIND_SECRET, pass->ref.namespace, name), &secret));
	Error *err = object_secret_value(secret, "tls.crt", &cert) ?: object_secret_value(secret, "tls.key", &private_key);
	if (err) {
		err->kind = ERR_FAILED;
		return err;
	}
	*out = (KeyPair){ .cert = g_strdup(cert->str), .key = g_strdup(private_key->str) };
	return NULL;
}

static Error *create_key(Pass *pass, const ClusterKey *key, KeyPair *out)
{
	g_autofree char *name = secret_name(pass, key->suffix);
	g_autoptr(cJSON) machines = NULL;
	TRY(list_owned(pass, KIND_MACHINE, &machines));
	if (machines->child || control_plane_initialized(pass->object))
		return error_new(ERR_FAILED,
		                 "Secret %s is gone, and a new key would not fit the running cluster. Restore it, "
		                 "or copy %s and %s from a control-plane machine",
		                 name, key->cert_path, key->key_path);
	const cJSON *config = json_get(pass->object, "spec.kubeadmConfigSpec.clusterConfiguration");
	CertSpec spec = {
		.common_name = key->common_name,
		.days = (int)json_get_int(config, "caCertificateValidityPeriodDays", CA_DAYS),
		.algorithm = json_get_str(config, "encryptionAlgorithm", NULL),
	};
	TRY(key->common_name ? pki_issue(NULL, &spec, out) : pki_signing_key(spec.algorithm, out));
	return create_cluster_secret(
	    pass, name, JSON_OBJECT({ "[tls.crt]", json_base64(out->cert) }, { "[tls.key]", json_base64(out->key) }));
}

Error *ensure_certificates(Pass *pass)
{
	int64_t first_to_end = G_MAXINT64;
	for (const ClusterKey *key = cluster_keys; key->suffix; key++) {
		g_auto(KeyPair) pair = { 0 };
		TRY(error_ignore(cluster_key_read(pass, key, &pair), ERR_NOT_FOUND));
		if (!pair.cert)
			TRY(create_key(pass, key, &pair));
		int64_t from = 0, until = G_MAXINT64;
		if (key->common_name)
			TRY(error_wrap(pki_validity(pair.cert, &from, &until), "Secret %s-%s", object_name(pass->cluster),
			               key->suffix));
		first_to_end = MIN(first_to_end, until);
	}
	g_autofree char *date = clock_format(first_to_end);
	g_autofree char *message = g_strdup_printf("the CAs last until %.10s", date);
	bool lasting = first_to_end - clock_unix() > CA_WARNING_S;
	pass_note(pass, "%s", message);
	pass_condition(pass, "CertificatesAvailable", lasting, lasting ? "Available" : "Expiring",
	               lasting ? NULL : message);
	return NULL;
}

static Error *issue_kubeconfig(Pass *pass, const char *server, cJSON **data)
{
	g_auto(KeyPair) ca = { 0 }, admin = { 0 };
	TRY(cluster_key_read(pass, &cluster_keys[0], &ca));
	CertSpec spec = { .common_name = "kubernetes-admin", .organization = "system:masters", .days = ADMIN_DAYS };
	TRY(pki_issue(&ca, &spec, &admin));
	g_autofree char *user = secret_name(pass, "admin");
	g_autoptr(cJSON) kubeconfig = pki_kubeconfig(object_name(pass->cluster), server, ca.cert, user, &admin);
	g_autofree char *text = yaml_print(kubeconfig);
	*data = JSON_OBJECT({ "value", json_base64(text) });
	return NULL;
}

/* The middle of its client certificate's life. */
static Error *renewal_time(const cJSON *secret, int64_t *out)
{
	g_autoptr(GString) text = NULL, cert = NULL;
	g_autoptr(cJSON) kubeconfig = NULL;
	int64_t from = 0, until = 0;
	TRY(object_secret_value(secret, "value", &text));
	TRY(yaml_parse(object_name(secret), text->str, &kubeconfig));
	TRY(text_from_base64(json_get_str(kubeconfig, "users[0].user.client-certificate-data", ""), &cert));
	TRY(pki_validity(cert->str, &from, &until));
	*out = from + (until - from) / 2;
	return NULL;
}

Error *ensure_kubeconfig(Pass *pass)
{
	g_autofree char *endpoint = kubeadm_endpoint(pass->cluster);
	if (!endpoint || !cluster_provisioned(pass->cluster))
		return error_new(ERR_WAITING, "the cluster has no endpoint yet");
	g_autofree char *name = secret_name(pass, "kubeconfig");
	g_autoptr(cJSON) secret = NULL;
	TRY(store_find(pass->store, REF(KIND_SECRET, pass->ref.namespace, name), &secret));
	if (secret && !object_owned_by(secret, pass->uid)) {
		pass_note(pass, "Secret %s, as supplied", name);
		return NULL;
	}
	pass_note(pass, "Secret %s", name);
	pass_again_in(pass, DAY_S * 1000);
	int64_t renew_at = 0;
	/* One that cannot be read is of no use to anyone, so it is made again. */
	if (secret)
		error_free(renewal_time(secret, &renew_at));
	if (renew_at > clock_unix())
		return NULL;
	g_autofree char *server = g_strconcat("https://", endpoint, NULL);
	cJSON *data = NULL;
	TRY(issue_kubeconfig(pass, server, &data));
	return secret ? patch_other(pass->store, secret, JSON_OBJECT({ "data", data }))
	              : create_cluster_secret(pass, name, data);
}
