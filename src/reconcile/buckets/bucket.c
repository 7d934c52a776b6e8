/* Bucket: the real bucket, which has the object's name unless an existing one was given. */
#include "steps.h"

#include <slipway/base/clock.h>

/* Each is the object's UID, and is set just before: it makes its bucket; it makes a key to empty it. */
#define ANNOTATION_MADE "slipway.dev/bucket-made"
#define ANNOTATION_EMPTYING "slipway.dev/emptying"

constexpr int EMPTYING_TRIES = 5;

static const char *driver_name(const cJSON *bucket)
{
	return json_get_str(bucket, "spec.driverName", nullptr);
}

static const cJSON *parameters_of(const cJSON *bucket)
{
	return json_get(bucket, "spec.parameters");
}

static bool is_marked(const Pass *pass, const char *annotation)
{
	return str_eq(object_annotation(pass->object, annotation), pass->uid);
}

static Error *mark(Pass *pass, const char *path)
{
	return pass_patch(pass, JSON_OBJECT({ path, json_str(pass->uid) }));
}

static bool was_supplied(const cJSON *bucket)
{
	return !str_empty(json_get_str(bucket, "spec.existingBucketID", nullptr));
}

static bool is_bound(const cJSON *bucket)
{
	return !str_empty(json_get_str(bucket_claim_reference(bucket), "uid", nullptr));
}

static char *id_of(const cJSON *bucket)
{
	return g_strdup(bucket_recorded_id(bucket))
	           ?: storage_bucket_id(storage_driver_named(driver_name(bucket)), parameters_of(bucket),
	                                object_name(bucket));
}

static Error *open_login(Pass *pass, Login *login)
{
	return login_open(pass, driver_name(pass->object), parameters_of(pass->object), login);
}

static bool made_for_it(const Pass *pass, const cJSON *found)
{
	bool named_by_uid = is_bound(pass->object) &&
	                    g_str_has_suffix(pass->ref.name, json_get_str(pass->object, "spec.bucketClaim.uid", ""));
	return !was_supplied(pass->object) && json_is(found, "name", pass->ref.name) &&
	       (named_by_uid || is_marked(pass, ANNOTATION_MADE));
}

static Error *claims(Pass *pass, bool *ours)
{
	return driver_is_ours(pass, driver_name(pass->object), ours);
}

static Error *can_serve(Engine *engine, const cJSON *bucket)
{
	const StorageDriver *driver = storage_driver_named(driver_name(bucket));
	if (!driver || json_get(parameters_of(bucket), PARAMETER_SECRET))
		return nullptr;
	g_autoptr(Storage) storage = nullptr;
	return storage_open(engine_parts(engine)->clouds, driver, parameters_of(bucket), nullptr, nullptr, &storage);
}

/* A record of retained data will never need the login, and so does not keep it. */
static bool needs_secret(Pass *pass)
{
	return json_get(parameters_of(pass->object), PARAMETER_SECRET) &&
	       (is_bound(pass->object) || !bucket_retains(pass->object));
}

static Error *hold_login(Pass *pass)
{
	g_autofree Ref *ref = login_secret(parameters_of(pass->object));
	g_autoptr(cJSON) secret = nullptr;
	if (ref)
		TRY(store_find(pass->store, *ref, &secret));
	g_autofree char *finalizer = secret_finalizer(pass->ref);
	if (secret)
		pass_note(pass, "%s", ref_text(*ref).text);
	return !secret || object_deleting(secret) ? nullptr : store_add_finalizer(pass->store, &secret, finalizer);
}

static Error *release_login(Pass *pass)
{
	g_autofree Ref *ref = login_secret(parameters_of(pass->object));
	g_autofree char *finalizer = secret_finalizer(pass->ref);
	g_autoptr(cJSON) secret = nullptr;
	if (ref)
		TRY(store_find(pass->store, *ref, &secret));
	if (!object_has_finalizer(secret, finalizer))
		return nullptr;
	/* The Secret may go the moment it is released, and a later pass could then confirm nothing. */
	if (pass->deleting)
		TRY(mark(pass, ANNOTATION_PATH(ANNOTATION_CLEANED)));
	return store_remove_finalizer(pass->store, &secret, finalizer);
}

static Error *create_bucket(Pass *pass, Login *login, const char *id)
{
	json_set(pass->status, "bucketReady", json_bool(false));
	if (was_supplied(pass->object))
		return error_new(ERR_FAILED, "this account has no bucket %s, which spec.existingBucketID names", id);
	/* An empty bucket in its place would hide that the data is lost. */
	if (bucket_recorded_id(pass->object) || (is_marked(pass, ANNOTATION_MADE) && !login->certain))
		TRY(pass_consent(pass, RISK_UNPROVEN_ABSENCE, "Bucket %s %s. Make it again, empty", id,
		                 login->certain ? "no longer exists" : "is not in this account, which may be the wrong one"));
	TRY(login_remember(pass, login));
	TRY(mark(pass, ANNOTATION_PATH(ANNOTATION_MADE)));
	g_autoptr(cJSON) made = nullptr;
	return storage_create_bucket(login->storage, pass->ref.name, &made);
}

static Error *find_or_create(Pass *pass, Login *login, const char *id)
{
	g_autoptr(cJSON) found = nullptr;
	TRY(storage_find_bucket(login->storage, id, &found));
	if (!found)
		return create_bucket(pass, login, id);
	if (!bucket_recorded_id(pass->object) && !made_for_it(pass, found))
		return error_new(
		    ERR_FAILED, "bucket %s exists, and was not made for this object. To use it, set spec.existingBucketID", id);
	return login_remember(pass, login);
}

static Error *ensure_bucket(Pass *pass)
{
	if (!bucket_recorded_id(pass->object))
		TRY(storage_check_class(storage_driver_named(driver_name(pass->object)), parameters_of(pass->object)));
	g_auto(Login) login = {};
	TRY(open_login(pass, &login));
	g_autofree char *id = id_of(pass->object);
	bool settled = !pass->requested && login.certain && json_get_bool(pass->status, "bucketReady", false);
	if (!settled || !storage_lists(login.storage, ITEM_BUCKET, id))
		TRY(find_or_create(pass, &login, id));
	json_set(pass->status, "bucketID", json_str(id));
	json_set(pass->status, "bucketReady", json_bool(true));
	pass_note(pass, "%s", id);
	pass_again_in(pass, RECHECK_MS);
	return nullptr;
}

/* As a volume waits for its claim. Upstream does not wait, so neither does a drain in its place. */
static Error *delete_accesses(Pass *pass)
{
	g_autoptr(cJSON) claim = nullptr;
	TRY(find_watched(pass, bucket_claim(pass->object), &claim));
	bool own = bucket_is_bound_to(pass->object, claim);
	if (own && pass->managed && !object_deleting(claim))
		return error_new(ERR_WAITING, "%s still uses it", ref_text(object_ref(claim)).text);
	/* Accesses name a claim, and a later claim of that name has another bucket. */
	return own || (!claim && is_bound(pass->object)) ? revoke_accesses(pass, bucket_claim(pass->object)) : nullptr;
}

/* A Bucket that says where the data is, and that a claim of the same name can bind again. */
static Error *record_retained(Pass *pass, const char *id)
{
	/* It sends nothing, but whoever confirms the deletion must read it in the plan. */
	TRY(gate_admit(pass->gate, "keep bucket %s, with all its data", id));
	pass_note(pass, "%s is retained", id);
	if (!is_bound(pass->object))
		return pass_journal(pass, "retain", pass->ref, pass->object, nullptr);
	g_autofree char *name = g_strdup_printf("retained-%.8s", pass->uid), *now = clock_format(clock_unix());
	g_autoptr(cJSON) record = JSON_OBJECT(
	    { "apiVersion", json_str(COSI_VERSION) }, { "kind", json_str("Bucket") }, { "metadata.name", json_str(name) },
	    { LABEL_PATH(LABEL_MANAGED), pass->managed ? json_str("true") : nullptr },
	    { ANNOTATION_PATH(ANNOTATION_RETAINED), json_str(now) }, { "spec", json_copy(json_get(pass->object, "spec")) },
	    { "spec.existingBucketID", json_str(id) }, { "spec.deletionPolicy", json_str("Retain") });
	json_set(record, "spec.bucketClaim.uid", nullptr);
	pass_note(pass, "%s is retained, and Bucket %s records it", id, name);
	g_autoptr(cJSON) earlier = nullptr;
	TRY(store_find(pass->store, object_ref(record), &earlier));
	if (earlier && str_eq(bucket_recorded_id(earlier), id))
		return nullptr;
	TRY(pass_journal(pass, "retain", pass->ref, pass->object, nullptr));
	return store_create(pass->store, record, nullptr);
}

typedef struct {
	const Pass *pass;
	const char *id;
	char *name;
} Rival;

static void check_rival(const char *text, size_t length, void *data)
{
	Rival *rival = data;
	g_autoptr(cJSON) other = nullptr;
	if (!rival->name && g_strstr_len(text, (gssize)length, rival->id))
		error_free(json_parse(text, length, &other));
	g_autofree char *id = storage_bare_id(bucket_recorded_id(other) ?: "");
	if (str_eq(id, rival->id) && !str_eq(object_uid(other), rival->pass->uid))
		rival->name = g_strdup(object_name(other));
}

static Error *prove_owner(Pass *pass, const cJSON *found)
{
	Rival rival = { pass, json_get_str(found, "id", "") };
	Error *err = store_each(pass->store, QUERY(.kind = KIND_BUCKET), check_rival, &rival);
	g_autofree char *name = rival.name;
	TRY(err);
	if (name)
		return pass_consent(pass, RISK_UNPROVEN_OWNER, "Delete bucket %s, which Bucket %s also records", rival.id,
		                    name);
	if (!made_for_it(pass, found))
		return pass_consent(pass, RISK_UNPROVEN_OWNER, "Delete bucket %s, which was not made for this object",
		                    rival.id);
	return nullptr;
}

static Error *consent_to_empty(Pass *pass, const char *id)
{
	Error *err = pass_consent(pass, RISK_EMPTY_BUCKET, "Delete every object in bucket %s, old versions too", id);
	return error_is(err, ERR_CONSENT) ? error_hint(err, "To keep them, set this Bucket's spec.deletionPolicy to Retain")
	                                  : err;
}

static Error *destroy(Pass *pass, Login *login, const char *id, const char *emptier)
{
	g_autoptr(cJSON) found = nullptr;
	TRY(storage_find_bucket(login->storage, id, &found));
	if (!found)
		return login->certain ? nullptr
		                      : pass_consent(pass, RISK_UNPROVEN_ABSENCE,
		                                     "Take bucket %s for gone, though this login may be another account's", id);
	TRY(prove_owner(pass, found));
	TRY(login_remember(pass, login));
	Error *err = storage_delete_bucket(login->storage, found);
	if (!error_is(err, ERR_EXISTS))
		return err;
	error_free(err);
	if (!storage_may_empty(storage_driver_named(driver_name(pass->object)), parameters_of(pass->object), id))
		TRY(consent_to_empty(pass, id));
	TRY(mark(pass, ANNOTATION_PATH(ANNOTATION_EMPTYING)));
	return storage_purge_bucket(login->storage, found, emptier);
}

/* Consent is given in the operator's process, and a leader elsewhere takes its emptying key for one that a crash left,
 * and revokes it. Each try makes a new key, and goes on with what remains. */
static Error *destroy_despite_revocation(Pass *pass, Login *login, const char *id, const char *emptier)
{
	for (int tries = 1;; tries++) {
		Error *err = destroy(pass, login, id, emptier);
		if (!error_is(err, ERR_DENIED) || !is_marked(pass, ANNOTATION_EMPTYING) || tries == EMPTYING_TRIES)
			return err;
		error_free(err);
	}
}

static Error *delete_bucket(Pass *pass)
{
	bool untouched =
	    pass->managed && !bucket_recorded_id(pass->object) && !object_annotation(pass->object, ANNOTATION_FINGERPRINT);
	if (untouched || is_marked(pass, ANNOTATION_CLEANED))
		return nullptr;
	g_autofree char *id = id_of(pass->object), *emptier = g_strconcat("empty-", pass->uid, nullptr);
	bool retains = bucket_retains(pass->object), interrupted = is_marked(pass, ANNOTATION_EMPTYING);
	bool unsure = !bucket_recorded_id(pass->object);
	g_auto(Login) login = {};
	if (!retains || interrupted || unsure)
		TRY(open_login(pass, &login));
	if (interrupted)
		TRY(storage_revoke(login.storage, emptier));
	if (!retains)
		return destroy_despite_revocation(pass, &login, id, emptier);
	g_autoptr(cJSON) found = nullptr;
	if (unsure)
		TRY(storage_find_bucket(login.storage, id, &found));
	return unsure && !found && login.certain ? nullptr : record_retained(pass, id);
}

const Reconciler bucket_reconciler = {
	.kind = KIND_BUCKET,
	.finalizer = COSI_FINALIZER("bucket"),
	.old_finalizers = (const char *const[]){ COSI_FINALIZER("bucketaccess-bucket"), nullptr },
	.steps =
	    (const Step[]){
	        { .name = "Credentials", .ensure = hold_login, .cleanup = release_login, .wanted = needs_secret },
	        { .name = "Storage", .ensure = ensure_bucket, .cleanup = delete_bucket },
	        { .name = "Accesses", .cleanup = delete_accesses },
	        {},
	    },
	.root = true,
	.claims = claims,
	.can_serve = can_serve,
};
