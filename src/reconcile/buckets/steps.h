/* What the steps of claims, Buckets and accesses share. */
#pragma once

#include <slipway/engine/risk.h>
#include <slipway/reconcile/account.h>
#include <slipway/reconcile/buckets.h>

#define COSI_VERSION "objectstorage.k8s.io/v1alpha1"
#define COSI_FINALIZER(name) "cosi.objectstorage.k8s.io/" name "-protection"
/* On an access, from before its key is made: all that revoking needs, since its class, claim and Bucket may go first.
 * Whoever can edit the access can edit this, so nothing is ever granted by it.
 *   {uid, driver, parameters, bucket, claim, class, secret} */
#define ANNOTATION_GRANT "slipway.dev/grant"
/* How often a bucket or a key is looked for again. */
constexpr int RECHECK_MS = 600'000;

/* relations.c */
/* The Bucket that is bound to the claim, which may be null. *out stays null if there is none. */
Error *claim_find_bucket(Store *store, const cJSON *claim, cJSON **out);
Error *access_find_bucket(Store *store, const cJSON *access, cJSON **out);
/* Null when it has none of its own. The caller owns it. */
cJSON *access_grant(const cJSON *access);
Ref access_secret(const cJSON *access);

/* waits.c */
extern const Trigger cosi_triggers[];
/* As store_find, and the next change to that object brings another pass. */
Error *find_watched(Pass *pass, Ref ref, cJSON **out);
/* The same, and waits for it to exist. */
Error *await_object(Pass *pass, Ref ref, cJSON **out);
/* Waits until a claim or a Bucket is ready. Its failure is the caller's too. */
Error *await_ready(Pass *pass, const cJSON *object);
/* Deletes them, and waits until all are gone. */
Error *delete_and_await(Pass *pass, const cJSON *objects);
/* The same for every access to the claim of this name. */
Error *revoke_accesses(Pass *pass, Ref claim);

/* login.c */
typedef struct {
	Storage *storage;
	bool certain; /* it is the account that made the object's bucket or key, so not finding that proves it gone */
} Login;
void login_clear(Login *login);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Login, login_clear)
/* By the operator's token; else the parameters' Secret; else, for an observed object, its driver's; else our own. */
Error *login_open(Pass *pass, const char *driver, const cJSON *parameters, Login *login);
/* Call it on seeing the bucket or key, and before making one. It may pass_patch. */
Error *login_remember(Pass *pass, Login *login);
/* The Secret that the parameters name, or null. Release it with g_free. */
Ref *login_secret(const cJSON *parameters);
/* For Reconciler.claims. */
Error *driver_is_ours(Pass *pass, const char *driver, bool *ours);

/* secret.c */
/* The Secret's BucketInfo, or null. The caller owns it. */
cJSON *secret_info(const cJSON *secret);
bool secret_is_of(const cJSON *secret, const cJSON *access);
/* Writes the access's Secret. `existing` is its own present one, or null. */
Error *secret_put(Pass *pass, const cJSON *existing, const cJSON *bucket, const cJSON *key);
/* Deletes the Secret of this name, if it was made for the access. */
Error *secret_remove(Pass *pass, const char *name);
