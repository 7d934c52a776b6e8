/* A cluster's CAs and admin kubeconfig, in the Secrets where Cluster API keeps them. */
#include "internal.h"
#include "kubeadm.h"

#include <slipway/base/text.h>
#include <slipway/base/yaml.h>

constexpr int CA_DAYS = 3650;
constexpr int ADMIN_DAYS = 365;
constexpr int EXPIRY_CHECK_MS = 3'600'000;

/* A CA is renewed in the last fifth of its life. */
constexpr int CA_RENEWAL_SHARE = 5;
constexpr int CA_WARNING_S = 180 * DAY_S;
#define PKI "/etc/kubernetes/pki/"

const ClusterKey cluster_keys[] = {
	{ "ca", "kubernetes", PKI "ca.crt", PKI "ca.key" },
	{ "etcd", "etcd-ca", PKI "etcd/ca.crt", PKI "etcd/ca.key" },
	{ "proxy", "front-proxy-ca", PKI "front-proxy-ca.crt", PKI "front-proxy-ca.key" },
	{ "sa", nullptr, PKI "sa.pub", PKI "sa.key" },
	{},
};

static char *secret_name(const Pass *pass, const char *suffix)
{
	return g_strjoin("-", object_name(pass->cluster), suffix, nullptr);
}

static Error *find_key_secret(Pass *pass, const ClusterKey *key, cJSON **out)
{
	g_autofree char *name = secret_name(pass, key->suffix);
	return store_get(pass->store, REF(KIND_SECRET, pass->ref.namespace, name), out);
}

static Error *pair_in(const cJSON *secret, KeyPair *out)
{
	g_autoptr(GString) cert = nullptr, private_key = nullptr;
	Error *err = object_secret_value(secret, "tls.crt", &cert) ?: object_secret_value(secret, "tls.key", &private_key);
	if (err) {
		err->kind = ERR_FAILED;
		return err;
	}
	*out = (KeyPair){ .cert = g_strdup(cert->str), .key = g_strdup(private_key->str) };
	return nullptr;
}

Error *cluster_key_read(Pass *pass, const ClusterKey *key, KeyPair *out)
{
	g_autoptr(cJSON) secret = nullptr;
	TRY(find_key_secret(pass, key, &secret));
	return pair_in(secret, out);
}

static Error *create_key(Pass *pass, const ClusterKey *key, KeyPair *out)
{
	g_autofree char *name = secret_name(pass, key->suffix);
	g_autoptr(cJSON) machines = nullptr;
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
		.algorithm = json_get_str(config, "encryptionAlgorithm", nullptr),
	};
	TRY(key->common_name ? pki_issue(nullptr, &spec, out) : pki_signing_key(spec.algorithm, out));
	return create_cluster_secret(
	    pass, name, JSON_OBJECT({ "[tls.crt]", json_base64(out->cert) }, { "[tls.key]", json_base64(out->key) }));
}

/* The latest time at which one of the CAs was renewed, or 0. */
static const ScopeType renewal_scope = { sizeof(int64_t) };

/* It keeps its key, so old and new machines trust each other. One that the user supplied is theirs to renew. */
static Error *renew_if_due(Pass *pass, const cJSON *secret, KeyPair *pair)
{
	int64_t *renewed = pass_scope(pass, &renewal_scope), from = 0, until = 0;
	*renewed = MAX(*renewed, clock_parse(object_annotation(secret, ANNOTATION_CA_RENEWED)));
	TRY(pki_validity(pair->cert, &from, &until));
	if (!object_owned_by(secret, pass->uid) || until - clock_unix() > (until - from) / CA_RENEWAL_SHARE)
		return nullptr;
	char *cert = nullptr;
	TRY(pki_renew(pair, &cert));
	str_replace(&pair->cert, cert);
	/* Objects' times are whole seconds, and a machine from this very second may have the old one. */
	*renewed = clock_unix() + 1;
	g_autofree char *when = clock_format(*renewed);
	return patch_other(pass->store, secret,
	                   JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_CA_RENEWED), json_str(when) },
	                               { "data[tls.crt]", json_base64(cert) }));
}

static Error *ensure_key(Pass *pass, const ClusterKey *key, int64_t *until)
{
	g_autoptr(cJSON) secret = nullptr;
	g_auto(KeyPair) pair = {};
	TRY(error_ignore(find_key_secret(pass, key, &secret), ERR_NOT_FOUND));
	TRY(secret ? pair_in(secret, &pair) : create_key(pass, key, &pair));
	if (!key->common_name)
		return nullptr;
	int64_t from = 0;
	return error_wrap(renew_if_due(pass, secret, &pair) ?: pki_validity(pair.cert, &from, until), "Secret %s-%s",
	                  object_name(pass->cluster), key->suffix);
}

Error *announce_renewal(Pass *pass)
{
	const int64_t *renewed = pass_scope(pass, &renewal_scope);
	g_autofree char *when = clock_format(*renewed);
	return *renewed ? pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_CA_RENEWED), json_str(when) }))
	                : nullptr;
}

Error *ensure_certificates(Pass *pass)
{
	int64_t first_to_end = G_MAXINT64;
	for (const ClusterKey *key = cluster_keys; key->suffix; key++) {
		int64_t until = G_MAXINT64;
		TRY(ensure_key(pass, key, &until));
		first_to_end = MIN(first_to_end, until);
	}
	/* For every expiry: the CAs', the kubeconfig's and the machines' own. */
	pass_again_in(pass, EXPIRY_CHECK_MS);
	g_autofree char *date = clock_format(first_to_end);
	g_autofree char *message = g_strdup_printf("the CAs last until %.10s", date);
	bool lasting = first_to_end - clock_unix() > CA_WARNING_S;
	pass_note(pass, "%s", message);
	pass_condition(pass, "CertificatesAvailable", lasting, lasting ? "Available" : "Expiring",
	               lasting ? nullptr : message);
	return nullptr;
}

static Error *issue_kubeconfig(Pass *pass, const char *server, cJSON **data)
{
	g_auto(KeyPair) ca = {}, admin = {};
	TRY(cluster_key_read(pass, &cluster_keys[0], &ca));
	CertSpec spec = { .common_name = "kubernetes-admin", .organization = "system:masters", .days = ADMIN_DAYS };
	TRY(pki_issue(&ca, &spec, &admin));
	g_autofree char *user = secret_name(pass, "admin");
	g_autoptr(cJSON) kubeconfig = pki_kubeconfig(object_name(pass->cluster), server, ca.cert, user, &admin);
	g_autofree char *text = yaml_print(kubeconfig);
	*data = JSON_OBJECT({ "value", json_base64(text) });
	return nullptr;
}

/* The middle of its client certificate's life; or at once, if it trusts a CA that has since been renewed. */
static Error *renewal_time(Pass *pass, const cJSON *secret, int64_t *out)
{
	g_autoptr(GString) text = nullptr, cert = nullptr;
	g_autoptr(cJSON) kubeconfig = nullptr;
	int64_t from = 0, until = 0;
	TRY(object_secret_value(secret, "value", &text));
	TRY(yaml_parse(object_name(secret), text->str, &kubeconfig));
	TRY(text_from_base64(json_get_str(kubeconfig, "users[0].user.client-certificate-data", ""), &cert));
	TRY(pki_validity(cert->str, &from, &until));
	g_auto(KeyPair) ca = {};
	if (*(int64_t *)pass_scope(pass, &renewal_scope))
		TRY(cluster_key_read(pass, &cluster_keys[0], &ca));
	g_autoptr(cJSON) authority = json_base64(ca.cert);
	bool stale =
	    authority && !json_equal(authority, json_get(kubeconfig, "clusters[0].cluster.certificate-authority-data"));
	*out = stale ? 0 : from + (until - from) / 2;
	return nullptr;
}

Error *ensure_kubeconfig(Pass *pass)
{
	g_autofree char *endpoint = kubeadm_endpoint(pass->cluster);
	if (!endpoint || !cluster_provisioned(pass->cluster))
		return error_new(ERR_WAITING, "the cluster has no endpoint yet");
	g_autofree char *name = secret_name(pass, "kubeconfig");
	g_autoptr(cJSON) secret = nullptr;
	TRY(store_find(pass->store, REF(KIND_SECRET, pass->ref.namespace, name), &secret));
	if (secret && !object_owned_by(secret, pass->uid)) {
		pass_note(pass, "Secret %s, as supplied", name);
		return nullptr;
	}
	pass_note(pass, "Secret %s", name);

	int64_t renew_at = 0;
	/* One that cannot be read is of no use to anyone, so it is made again. */
	if (secret)
		error_free(renewal_time(pass, secret, &renew_at));
	if (renew_at > clock_unix())
		return nullptr;
	g_autofree char *server = g_strconcat("https://", endpoint, nullptr);
	cJSON *data = nullptr;
	TRY(issue_kubeconfig(pass, server, &data));
	return secret ? patch_other(pass->store, secret, JSON_OBJECT({ "data", data }))
	              : create_cluster_secret(pass, name, data);
}
