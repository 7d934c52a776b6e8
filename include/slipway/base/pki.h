/* Certificates and keys as PEM text, made as kubeadm makes them. */
#pragma once

#include <slipway/base/json.h>

typedef struct {
	char *cert, *key;
} KeyPair;
void key_pair_clear(KeyPair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyPair, key_pair_clear)

typedef struct {
	const char *common_name;
	const char *organization; /* may be null */
	const char *const *hosts; /* names and addresses, ending with null, for a server; null for a client or a CA */
	int days;
	/* By kubeadm's names, such as "RSA-2048". Null is ECDSA-P256, which is made at once and is small in user-data. */
	const char *algorithm;
} CertSpec;

/* A new key, and a certificate for it from the issuer. With no issuer it is a self-signed CA. */
Error *pki_issue(const KeyPair *issuer, const CertSpec *spec, KeyPair *out);
/* A self-signed CA's certificate again, with the same key, name and length of life, from now. */
Error *pki_renew(const KeyPair *authority, char **cert);
/* A key that signs service account tokens; out->cert is its public half. */
Error *pki_signing_key(const char *algorithm, KeyPair *out);

/* "sha256:HEX" of the certificate's public key, by which a joining node knows its cluster. */
Error *pki_pin(const char *cert, char **out);
/* In Unix seconds. */
Error *pki_validity(const char *cert, int64_t *from, int64_t *until);

/* A kubeconfig of one context. The caller owns it. */
cJSON *pki_kubeconfig(const char *cluster, const char *server, const char *ca_cert, const char *user,
                      const KeyPair *client);

/* Unguessable lower-case letters and digits. The caller frees it. */
char *pki_random(size_t length);
