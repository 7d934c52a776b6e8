#include <slipway/base/clock.h>
#include <slipway/base/pki.h>
#include <slipway/base/util.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

constexpr long CLOCK_SKEW_S = 300;
constexpr int SERIAL_BITS = 63;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GENERAL_NAMES, GENERAL_NAMES_free)

static const struct {
	const char *name, *curve;
	size_t rsa_bits;
} algorithms[] = {
	{ "ECDSA-P256", "P-256" },        { "ECDSA-P384", "P-384" },        { "RSA-2048", .rsa_bits = 2048 },
	{ "RSA-3072", .rsa_bits = 3072 }, { "RSA-4096", .rsa_bits = 4096 },
};

void key_pair_clear(KeyPair *pair)
{
	g_clear_pointer(&pair->cert, g_free);
	g_clear_pointer(&pair->key, g_free);
}

/* libcurl shares the thread's queue of OpenSSL errors, so it is left empty. */
static Error *openssl_error(ErrorKind kind, const char *what)
{
	const char *reason = ERR_reason_error_string(ERR_peek_last_error());
	ERR_clear_error();
	return error_new(kind, "%s%s%s", what, reason ? ": " : "", reason ? reason : "");
}

static Error *new_key(const char *algorithm, EVP_PKEY **out)
{
	for (size_t i = 0; i < G_N_ELEMENTS(algorithms); i++) {
		if (algorithm && !str_eq(algorithm, algorithms[i].name))
			continue;
		*out = algorithms[i].curve ? EVP_EC_gen(algorithms[i].curve) : EVP_RSA_gen(algorithms[i].rsa_bits);
		return *out ? nullptr : openssl_error(ERR_FAILED, "cannot make a key");
	}
	return error_new(ERR_INVALID, "unknown key algorithm %s", algorithm);
}

static char *text_of(BIO *bio)
{
	char *data = nullptr;
	long length = BIO_get_mem_data(bio, &data);
	return g_strndup(data, length);
}

static char *private_pem(const EVP_PKEY *key)
{
	g_autoptr(BIO) bio = BIO_new(BIO_s_mem());
	PEM_write_bio_PrivateKey_traditional(bio, key, nullptr, nullptr, 0, nullptr, nullptr);
	return text_of(bio);
}

static Error *read_cert(const char *pem, X509 **out)
{
	g_autoptr(BIO) bio = BIO_new_mem_buf(pem, -1);
	*out = PEM_read_bio_X509(bio, nullptr, nullptr, nullptr);
	return *out ? nullptr : openssl_error(ERR_INVALID, "not a PEM certificate");
}

static Error *read_issuer(const KeyPair *issuer, X509 **cert, EVP_PKEY **key)
{
	TRY(read_cert(issuer->cert, cert));
	g_autoptr(BIO) bio = BIO_new_mem_buf(issuer->key, -1);
	/* The empty passphrase keeps OpenSSL from asking for one on the terminal. */
	*key = PEM_read_bio_PrivateKey(bio, nullptr, nullptr, (char[]){ "" });
	if (!*key)
		return openssl_error(ERR_INVALID, "the CA's key is not an unencrypted PEM key");
	if (!X509_check_private_key(*cert, *key))
		return openssl_error(ERR_INVALID, "the CA's key does not belong to its certificate");
	return nullptr;
}

static bool add_name(X509 *cert, const char *field, const char *text)
{
	return !text || X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), field, MBSTRING_UTF8,
	                                           (const unsigned char *)text, -1, -1, 0);
}

static bool add_extension(X509 *cert, X509 *issuer, int nid, const char *value)
{
	X509V3_CTX context = {};
	X509V3_set_ctx(&context, issuer, cert, nullptr, nullptr, 0);
	g_autoptr(X509_EXTENSION) extension = X509V3_EXT_conf_nid(nullptr, &context, nid, value);
	return extension && X509_add_ext(cert, extension, -1);
}

static bool add_hosts(X509 *cert, const char *const *hosts)
{
	g_autoptr(GENERAL_NAMES) names = GENERAL_NAMES_new();
	for (; *hosts; hosts++) {
		int type = g_hostname_is_ip_address(*hosts) ? GEN_IPADD : GEN_DNS;
		GENERAL_NAME *name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, type, *hosts, 0);
		if (!name)
			return false;
		sk_GENERAL_NAME_push(names, name);
	}
	return X509_add1_ext_i2d(cert, NID_subject_alt_name, names, 0, 0) == 1;
}

static bool describe(X509 *cert, const CertSpec *spec, EVP_PKEY *key)
{
	g_autoptr(BIGNUM) serial = BN_new();
	return X509_set_version(cert, X509_VERSION_3) && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, 0) &&
	       BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(cert)) &&
	       X509_gmtime_adj(X509_getm_notBefore(cert), -CLOCK_SKEW_S) &&
	       X509_time_adj_ex(X509_getm_notAfter(cert), spec->days, 0, nullptr) &&
	       add_name(cert, "O", spec->organization) && add_name(cert, "CN", spec->common_name) &&
	       X509_set_pubkey(cert, key);
}

static bool make_authority(X509 *cert)
{
	return add_extension(cert, cert, NID_basic_constraints, "critical,CA:TRUE") &&
	       add_extension(cert, cert, NID_key_usage, "critical,digitalSignature,keyEncipherment,keyCertSign") &&
	       add_extension(cert, cert, NID_subject_key_identifier, "hash");
}

static bool make_leaf(X509 *cert, X509 *issuer, const char *const *hosts)
{
	return add_extension(cert, issuer, NID_basic_constraints, "critical,CA:FALSE") &&
	       add_extension(cert, issuer, NID_key_usage, "critical,digitalSignature,keyEncipherment") &&
	       add_extension(cert, issuer, NID_ext_key_usage, hosts ? "serverAuth" : "clientAuth") &&
	       add_extension(cert, issuer, NID_authority_key_identifier, "keyid,issuer") &&
	       (!hosts || add_hosts(cert, hosts));
}

Error *pki_issue(const KeyPair *issuer, const CertSpec *spec, KeyPair *out)
{
	g_autoptr(X509) issuer_cert = nullptr;
	g_autoptr(EVP_PKEY) issuer_key = nullptr;
	if (issuer)
		TRY(read_issuer(issuer, &issuer_cert, &issuer_key));
	g_autoptr(EVP_PKEY) key = nullptr;
	TRY(new_key(spec->algorithm, &key));

	g_autoptr(X509) cert = X509_new();
	g_autoptr(BIO) bio = BIO_new(BIO_s_mem());
	bool made = describe(cert, spec, key) &&
	            X509_set_issuer_name(cert, X509_get_subject_name(issuer ? issuer_cert : cert)) &&
	            (issuer ? make_leaf(cert, issuer_cert, spec->hosts) : make_authority(cert)) &&
	            X509_sign(cert, issuer ? issuer_key : key, EVP_sha256()) && PEM_write_bio_X509(bio, cert);
	if (!made)
		return error_wrap(openssl_error(ERR_FAILED, "cannot make a certificate"), "%s", spec->common_name);
	*out = (KeyPair){ .cert = text_of(bio), .key = private_pem(key) };
	return nullptr;
}

Error *pki_signing_key(const char *algorithm, KeyPair *out)
{
	g_autoptr(EVP_PKEY) key = nullptr;
	TRY(new_key(algorithm, &key));
	g_autoptr(BIO) bio = BIO_new(BIO_s_mem());
	PEM_write_bio_PUBKEY(bio, key);
	*out = (KeyPair){ .cert = text_of(bio), .key = private_pem(key) };
	return nullptr;
}

Error *pki_pin(const char *cert, char **out)
{
	g_autoptr(X509) parsed = nullptr;
	TRY(read_cert(cert, &parsed));
	unsigned char *der = nullptr;
	int length = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(parsed), &der);
	if (length <= 0)
		return openssl_error(ERR_INVALID, "the certificate has no public key");
	g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, der, length);
	OPENSSL_free(der);
	*out = g_strconcat("sha256:", digest, nullptr);
	return nullptr;
}

static int64_t unix_time(const ASN1_TIME *time)
{
	struct tm parts = {};
	return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : 0;
}

Error *pki_validity(const char *cert, int64_t *from, int64_t *until)
{
	g_autoptr(X509) parsed = nullptr;
	TRY(read_cert(cert, &parsed));
	*from = unix_time(X509_get0_notBefore(parsed));
	*until = unix_time(X509_get0_notAfter(parsed));
	return nullptr;
}

Error *pki_renew(const KeyPair *authority, char **cert)
{
	g_autoptr(X509) parsed = nullptr;
	g_autoptr(EVP_PKEY) key = nullptr;
	TRY(read_issuer(authority, &parsed, &key));
	if (X509_self_signed(parsed, 1) != 1)
		return openssl_error(ERR_INVALID, "only its issuer can renew this CA");
	int64_t life_s = unix_time(X509_get0_notAfter(parsed)) - unix_time(X509_get0_notBefore(parsed));
	g_autoptr(BIO) bio = BIO_new(BIO_s_mem());
	if (!X509_gmtime_adj(X509_getm_notBefore(parsed), -CLOCK_SKEW_S) ||
	    !X509_gmtime_adj(X509_getm_notAfter(parsed), life_s) || !X509_sign(parsed, key, EVP_sha256()) ||
	    !PEM_write_bio_X509(bio, parsed))
		return openssl_error(ERR_FAILED, "cannot renew the CA");
	*cert = text_of(bio);
	return nullptr;
}

cJSON *pki_kubeconfig(const char *cluster, const char *server, const char *ca_cert, const char *user,
                      const KeyPair *client)
{
	g_autofree char *context = g_strdup_printf("%s@%s", user, cluster);
	cJSON *cluster_entry = JSON_OBJECT({ "name", json_str(cluster) }, { "cluster.server", json_str(server) },
	                                   { "cluster.certificate-authority-data", json_base64(ca_cert) });
	cJSON *user_entry =
	    JSON_OBJECT({ "name", json_str(user) }, { "user.client-certificate-data", json_base64(client->cert) },
	                { "user.client-key-data", json_base64(client->key) });
	cJSON *context_entry = JSON_OBJECT({ "name", json_str(context) }, { "context.cluster", json_str(cluster) },
	                                   { "context.user", json_str(user) });
	return JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Config") },
	                   { "clusters", JSON_LIST(cluster_entry) }, { "users", JSON_LIST(user_entry) },
	                   { "contexts", JSON_LIST(context_entry) }, { "current-context", json_str(context) });
}

char *pki_random(size_t length)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz0123456789";
	char *text = g_malloc0(length + 1);
	for (size_t i = 0; i < length; i++) {
		uint64_t value = 0;
		if (RAND_bytes((unsigned char *)&value, sizeof value) != 1)
			g_error("the system has no source of random numbers");
		text[i] = alphabet[value % (sizeof alphabet - 1)];
	}
	return text;
}
