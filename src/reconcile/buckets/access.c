/* BucketAccess: one key, limited to the claim's bucket, and the Secret that holds it. The key is found by the name of
 * its holder, which has the access's UID in it, so one whose secret a crash lost is found and revoked too. */
#include "steps.h"

typedef struct {
	cJSON *bucket; /* the object */
} Scope;

static void scope_clear(void *scope)
{
	cJSON_Delete(((Scope *)scope)->bucket);
}

static const ScopeType scope_type = { .size = sizeof(Scope), .clear = scope_clear };

static char *holder_of(const Pass *pass)
{
	return g_strconcat("ba-", pass->uid, nullptr);
}

static const char *spec(const Pass *pass, const char *field)
{
	return json_get_str(json_get(pass->object, "spec"), field, "");
}

static Ref class_of(const Pass *pass)
{
	return REF(KIND_BUCKET_ACCESS_CLASS, "", spec(pass, "bucketAccessClassName"));
}

static const char *account_of(const Pass *pass)
{
	const char *account = json_get_str(pass->status, "accountID", nullptr);
	return str_empty(account) ? nullptr : account;
}

static Error *claims(Pass *pass, bool *ours)
{
	g_autofree char *driver = nullptr;
	TRY(cosi_driver_name(pass->store, pass->object, &driver));
	/* Until something names a driver the steps say what is missing, so one that was never granted has our finalizer. */
	*ours = cosi_is_v1alpha1(pass->object) && pass->managed && !account_of(pass);
	return !driver || (*ours && pass->deleting) ? nullptr : driver_is_ours(pass, driver, ours);
}

/* What the access asks for now, in the form of ANNOTATION_GRANT. */
static cJSON *grant_for(const Pass *pass, const cJSON *bucket)
{
	return JSON_OBJECT({ "uid", json_str(pass->uid) }, { "driver", json_copy(json_get(bucket, "spec.driverName")) },
	                   { "parameters", json_copy(json_get(bucket, "spec.parameters")) },
	                   { "bucket", json_str(bucket_recorded_id(bucket)) },
	                   { "claim", json_str(spec(pass, "bucketClaimName")) }, { "class", json_str(class_of(pass).name) },
	                   { "secret", json_str(spec(pass, "credentialsSecretName")) });
}

static Error *record_grant(Pass *pass, const cJSON *grant)
{
	g_autofree char *text = json_print(grant);
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_GRANT), json_str(text) }));
}

static Error *open_login(Pass *pass, const cJSON *grant, Login *login)
{
	return login_open(pass, json_get_str(grant, "driver", nullptr), json_get(grant, "parameters"), login);
}

/* Seeing the key or its bucket shows that this is the account. */
static Error *prove_account(Pass *pass, Login *login, const cJSON *grant, const cJSON *keys)
{
	g_autoptr(cJSON) bucket = nullptr;
	if (!login->certain && !keys->child && json_get(grant, "bucket"))
		TRY(storage_find_bucket(login->storage, json_get_str(grant, "bucket", ""), &bucket));
	if (login->certain || keys->child || bucket)
		return login_remember(pass, login);
	return pass_consent(pass, RISK_UNPROVEN_ABSENCE,
	                    "Take the key of %s for revoked, though this login may be another account's",
	                    ref_text(pass->ref).text);
}

static Error *revoke_grant(Pass *pass, const cJSON *grant)
{
	g_auto(Login) login = {};
	g_autofree char *holder = holder_of(pass);
	g_autoptr(cJSON) keys = nullptr;
	TRY(open_login(pass, grant, &login));
	TRY(storage_keys(login.storage, holder, account_of(pass), &keys));
	TRY(prove_account(pass, &login, grant, keys));
	TRY(storage_revoke(login.storage, holder));
	JSON_EACH(key, keys, "") {
		if (!json_get(key, "stranger"))
			continue;
		TRY(pass_consent(pass, RISK_UNPROVEN_OWNER, "Revoke key %s, which this access records but which is labelled %s",
		                 json_get_str(key, "id", ""), json_get_str(key, "label", "")));
		TRY(storage_delete_key(login.storage, key));
	}
	json_set(pass->status, "accessGranted", json_bool(false));
	return nullptr;
}

static Error *await_bucket(Pass *pass)
{
	Scope *scope = pass_scope(pass, &scope_type);
	g_autoptr(cJSON) claim = nullptr, earlier = access_grant(pass->object);
	/* At once, since deleting the earlier claim would no longer find this access. */
	if (earlier && !json_is(earlier, "claim", spec(pass, "bucketClaimName")))
		TRY(revoke_grant(pass, earlier));
	TRY(await_object(pass, REF(KIND_BUCKET_CLAIM, pass->ref.namespace, spec(pass, "bucketClaimName")), &claim));
	if (object_deleting(claim))
		return error_new(ERR_WAITING, "%s is being deleted", ref_text(object_ref(claim)).text);
	TRY(await_ready(pass, claim));
	TRY(claim_find_bucket(pass->store, claim, &scope->bucket));
	if (!bucket_recorded_id(scope->bucket))
		return error_new(ERR_WAITING, "%s has lost its Bucket", ref_text(object_ref(claim)).text);
	pass_note(pass, "%s", object_name(scope->bucket));
	return object_deleting(scope->bucket)
	           ? nullptr
	           : store_add_finalizer(pass->store, &scope->bucket, COSI_FINALIZER("bucketaccess-bucket"));
}

static Error *read_class(Pass *pass, const cJSON *grant, bool *writable)
{
	g_autoptr(cJSON) class = nullptr;
	TRY(await_object(pass, class_of(pass), &class));
	RefText text = ref_text(object_ref(class));
	const char *name = json_get_str(class, "driverName", ""), *protocol = spec(pass, "protocol");
	const StorageDriver *driver = storage_driver_named(name);
	if (!driver || driver != storage_driver_named(json_get_str(grant, "driver", nullptr)))
		return error_new(ERR_FAILED, "%s is for the driver %s, and the bucket's is %s", text.text, name,
		                 json_get_str(grant, "driver", ""));
	if (g_ascii_strcasecmp(json_get_str(class, "authenticationType", ""), "Key") != 0)
		return error_new(ERR_FAILED, "%s: slipway implements only the authenticationType Key", text.text);
	if (*protocol && g_ascii_strcasecmp(protocol, "S3") != 0)
		return error_new(ERR_FAILED, "spec.protocol asks for %s, and slipway serves only S3", protocol);
	return error_wrap(storage_check_access_class(driver, json_get(class, "parameters"), writable), "%s", text.text);
}

static Error *issue_key(Pass *pass, Login *login, const cJSON *grant, const cJSON *secret)
{
	bool writable = false;
	g_autoptr(cJSON) bucket = nullptr, key = nullptr;
	g_autofree char *holder = holder_of(pass);
	TRY(read_class(pass, grant, &writable));
	TRY(storage_find_bucket(login->storage, json_get_str(grant, "bucket", ""), &bucket));
	if (!bucket)
		return error_new(ERR_FAILED, "this account has no bucket %s", json_get_str(grant, "bucket", ""));
	if (json_get_bool(pass->status, "accessGranted", false))
		TRY(pass_journal(pass, "replace a lost key", pass->ref, pass->object, nullptr));
	json_set(pass->status, "accessGranted", json_bool(false));
	TRY(login_remember(pass, login));
	TRY(record_grant(pass, grant));
	/* Nobody has the secret of any that it had. */
	TRY(storage_revoke(login->storage, holder));
	TRY(storage_create_key(login->storage, holder, bucket, writable, &key));
	json_set(pass->status, "accountID", json_copy(json_get(key, "account")));
	Error *err = secret_put(pass, secret, bucket, key);
	/* After no reply the Secret may exist, and be in use. */
	if (err && !error_is(err, ERR_UNAVAILABLE))
		error_free(storage_revoke(login->storage, holder));
	return err;
}

/* Leaves the holder with exactly the key that is in the Secret. */
static Error *settle_keys(Pass *pass, Login *login, const cJSON *grant, const cJSON *secret)
{
	g_autofree char *holder = holder_of(pass);
	g_autoptr(cJSON) info = secret_info(secret), keys = nullptr;
	if (info)
		TRY(storage_keys(login->storage, holder, account_of(pass), &keys));
	const cJSON *live = json_find(keys, "access_key", json_get_str(info, "spec.secretS3.accessKeyID", ""));
	if (!live)
		return issue_key(pass, login, grant, secret);
	TRY(login_remember(pass, login));
	TRY(record_grant(pass, grant));
	json_set(pass->status, "accountID", json_copy(json_get(live, "account")));
	JSON_EACH(key, keys, "")
		if (key != live && !json_get(key, "stranger"))
			TRY(storage_delete_key(login->storage, key));
	return nullptr;
}

/* Its spec has been edited. The new class is checked first, so that a slip does not cost a working key. */
static Error *withdraw_if_changed(Pass *pass, const cJSON *grant)
{
	static const char *const terms[] = { "bucket", "class", "secret" };
	g_autoptr(cJSON) earlier = access_grant(pass->object);
	bool changed = false, writable = false;
	for (size_t i = 0; earlier && i < G_N_ELEMENTS(terms); i++)
		changed |= !json_equal(json_get(earlier, terms[i]), json_get(grant, terms[i]));
	if (!changed)
		return nullptr;
	TRY(read_class(pass, grant, &writable));
	TRY(revoke_grant(pass, earlier));
	if (!json_equal(json_get(earlier, "secret"), json_get(grant, "secret")))
		TRY(secret_remove(pass, json_get_str(earlier, "secret", nullptr)));
	return nullptr;
}

static Error *ensure_key(Pass *pass)
{
	const Scope *scope = pass_scope(pass, &scope_type);
	g_autoptr(cJSON) grant = grant_for(pass, scope->bucket), secret = nullptr;
	if (!access_secret(pass->object).name)
		return error_new(ERR_FAILED, "spec.credentialsSecretName is missing");
	TRY(store_find(pass->store, access_secret(pass->object), &secret));
	if (secret && !secret_is_of(secret, pass->object)) {
		json_set(pass->status, "accessGranted", json_bool(false));
		return error_new(ERR_FAILED,
		                 "%s exists, and was not made for this access. Delete it, or name another in "
		                 "spec.credentialsSecretName",
		                 ref_text(object_ref(secret)).text);
	}
	TRY(withdraw_if_changed(pass, grant));
	g_auto(Login) login = {};
	TRY(open_login(pass, grant, &login));
	bool settled = !pass->requested && secret && login.certain && json_get_bool(pass->status, "accessGranted", false);
	if (!settled || !storage_lists(login.storage, ITEM_STORAGE_KEY, account_of(pass)))
		TRY(settle_keys(pass, &login, grant, secret));
	json_set(pass->status, "accessGranted", json_bool(true));
	pass_note(pass, "in %s", ref_text(access_secret(pass->object)).text);
	pass_again_in(pass, RECHECK_MS);
	return nullptr;
}

static Error *revoke_key(Pass *pass)
{
	g_autoptr(cJSON) grant = access_grant(pass->object), bucket = nullptr;
	if (grant)
		return revoke_grant(pass, grant);
	if (pass->managed && !account_of(pass))
		return nullptr;
	/* Upstream granted it, and kept no record. */
	g_autofree char *driver = nullptr;
	TRY(cosi_driver_name(pass->store, pass->object, &driver));
	TRY(access_find_bucket(pass->store, pass->object, &bucket));
	grant = grant_for(pass, bucket);
	json_set(grant, "driver", json_str(driver));
	return revoke_grant(pass, grant);
}

static Error *delete_secret(Pass *pass)
{
	g_autoptr(cJSON) grant = access_grant(pass->object);
	const char *earlier = json_get_str(grant, "secret", nullptr), *name = spec(pass, "credentialsSecretName");
	if (earlier && !str_eq(earlier, name))
		TRY(secret_remove(pass, earlier));
	return secret_remove(pass, name);
}

static void report(Pass *pass, const Error *)
{
	json_set(pass->status, "accessGranted", json_bool(json_get_bool(pass->status, "accessGranted", false)));
}

const Reconciler bucket_access_reconciler = {
	.kind = KIND_BUCKET_ACCESS,
	.finalizer = COSI_FINALIZER("bucketaccess"),
	.steps =
	    (const Step[]){
	        { .name = "Bucket", .ensure = await_bucket },
	        { .name = "Secret", .cleanup = delete_secret },
	        { .name = "Key", .ensure = ensure_key, .cleanup = revoke_key },
	        {},
	    },
	.root = true,
	.fields = (const char *const[]){ "spec.bucketClaimName", "spec.bucketAccessClassName", "spec.credentialsSecretName",
	                                 "spec.protocol", nullptr },
	.claims = claims,
	.report = report,
};
