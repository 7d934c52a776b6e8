/* BucketClaim: makes or binds a Bucket, and lets go only after its accesses and its Bucket. */
#include "steps.h"

static Ref class_of(const cJSON *claim)
{
	return REF(KIND_BUCKET_CLASS, "", json_get_str(claim, "spec.bucketClassName", nullptr));
}

static Error *claims(Pass *pass, bool *ours)
{
	*ours = cosi_is_v1alpha1(pass->object);
	if (pass->deleting || !*ours)
		return nullptr;
	g_autofree char *name = claim_bucket_name(pass->object);
	g_autoptr(cJSON) bucket = nullptr, class = nullptr;
	TRY(find_watched(pass, REF(KIND_BUCKET, "", name), &bucket));
	if (!bucket && str_empty(json_get_str(pass->object, "spec.existingBucketName", nullptr)))
		TRY(find_watched(pass, class_of(pass->object), &class));
	/* Until something names a driver, the steps say what is missing. */
	if (!bucket && !class)
		return nullptr;
	return driver_is_ours(pass, json_get_str(bucket, "spec.driverName", json_get_str(class, "driverName", nullptr)),
	                      ours);
}

static Error *check_protocols(const cJSON *claim)
{
	JSON_EACH(protocol, claim, "spec.protocols")
		if (g_ascii_strcasecmp(json_get_str(protocol, "", ""), "S3") != 0)
			return error_new(ERR_FAILED, "spec.protocols asks for %s, and slipway serves only S3",
			                 json_get_str(protocol, "", "something unknown"));
	return nullptr;
}

static cJSON *reference_to(const Pass *pass)
{
	return JSON_OBJECT({ "name", json_str(pass->ref.name) }, { "namespace", json_str(pass->ref.namespace) },
	                   { "uid", json_str(pass->uid) });
}

/* The class is checked first: its parameters are copied once, so mending it later would change nothing. */
static Error *create_bucket(Pass *pass, const char *name, cJSON **out)
{
	g_autoptr(cJSON) class = nullptr;
	TRY(await_object(pass, class_of(pass->object), &class));
	const StorageDriver *driver = storage_driver_named(json_get_str(class, "driverName", nullptr));
	if (!driver)
		return error_new(ERR_CONFLICT, "%s is another driver's", ref_text(object_ref(class)).text);
	TRY(error_wrap(storage_check_class(driver, json_get(class, "parameters")), "%s", ref_text(object_ref(class)).text));
	g_autoptr(cJSON) bucket =
	    JSON_OBJECT({ "apiVersion", json_str(COSI_VERSION) }, { "kind", json_str("Bucket") },
	                { "metadata.name", json_str(name) }, { LABEL_PATH(LABEL_MANAGED), json_str("true") },
	                { "metadata.finalizers", JSON_LIST(json_str(COSI_FINALIZER("bucket"))) },
	                { "spec.driverName", json_copy(json_get(class, "driverName")) },
	                { "spec.bucketClassName", json_str(object_name(class)) },
	                { "spec.bucketClaim", reference_to(pass) }, { "spec.protocols", JSON_LIST(json_str("S3")) },
	                { "spec.parameters", json_copy(json_get(class, "parameters")) },
	                { "spec.deletionPolicy", json_str(json_get_str(class, "deletionPolicy", "Retain")) });
	return store_create(pass->store, bucket, out);
}

static Error *check_free(const Pass *pass, const cJSON *bucket)
{
	Ref kept_for = bucket_claim(bucket);
	RefText text = ref_text(object_ref(bucket));
	if (object_deleting(bucket))
		return error_new(ERR_FAILED, "%s is being deleted", text.text);
	if (!str_empty(json_get_str(bucket, "spec.bucketClaim.uid", nullptr)))
		return error_new(ERR_FAILED, "%s is bound to %s %s. To free it, remove its spec.bucketClaim.uid", text.text,
		                 ref_equal(kept_for, pass->ref) ? "an earlier" : "the claim", kept_for.name ?: "of that UID");
	if ((kept_for.name && !str_eq(kept_for.name, pass->ref.name)) ||
	    (*kept_for.namespace && !str_eq(kept_for.namespace, pass->ref.namespace)))
		return error_new(ERR_FAILED, "%s is kept for the claim %s/%s. To give it to another, edit its spec.bucketClaim",
		                 text.text, kept_for.namespace, kept_for.name ?: "*");
	return nullptr;
}

/* A Bucket follows its claim in being managed. */
static Error *bind_bucket(Pass *pass, cJSON **bucket)
{
	bool bound = bucket_is_bound_to(*bucket, pass->object);
	if (bound && engine_manages(pass->engine, *bucket, nullptr))
		return nullptr;
	if (!bound)
		TRY(check_free(pass, *bucket));
	g_autoptr(cJSON) before = g_steal_pointer(bucket);
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(before, "metadata.resourceVersion")) },
	                { LABEL_PATH(LABEL_MANAGED), json_str("true") },
	                { ANNOTATION_PATH(ANNOTATION_RETAINED), json_null() }, { "spec.bucketClaim", reference_to(pass) });
	return store_patch(pass->store, object_ref(before), patch, bucket);
}

static Error *ensure_bucket(Pass *pass)
{
	TRY(check_protocols(pass->object));
	const char *existing = json_get_str(pass->object, "spec.existingBucketName", "");
	g_autofree char *name = claim_bucket_name(pass->object);
	if (*existing && !str_eq(existing, name))
		return error_new(ERR_FAILED, "it is bound to Bucket %s, and spec.existingBucketName cannot change that", name);
	Ref ref = REF(KIND_BUCKET, "", name);
	g_autoptr(cJSON) bucket = nullptr;
	TRY(find_watched(pass, ref, &bucket));
	json_set(pass->status, "bucketReady",
	         json_bool(bucket_is_bound_to(bucket, pass->object) && json_get_bool(bucket, "status.bucketReady", false)));
	if (!bucket && !*existing && g_str_has_suffix(name, pass->uid))
		TRY(create_bucket(pass, name, &bucket));
	else if (!bucket)
		TRY(await_object(pass, ref, &bucket));
	TRY(bind_bucket(pass, &bucket));
	json_set(pass->status, "bucketName", json_str(name));
	TRY(await_ready(pass, bucket));
	json_set(pass->status, "bucketReady", json_bool(true));
	pass_note(pass, "%s", name);
	return nullptr;
}

static Error *delete_accesses(Pass *pass)
{
	return revoke_accesses(pass, pass->ref);
}

static Error *delete_bucket(Pass *pass)
{
	cJSON *bucket = nullptr;
	TRY(claim_find_bucket(pass->store, pass->object, &bucket));
	g_autoptr(cJSON) buckets = JSON_LIST(bucket);
	/* One that nothing has seen yet would go with no record of where its data is. */
	if (bucket && !object_deleting(bucket) && !object_has_finalizer(bucket, COSI_FINALIZER("bucket")) &&
	    bucket_recorded_id(bucket) && storage_driver_named(json_get_str(bucket, "spec.driverName", nullptr))) {
		g_autoptr(cJSON) held = json_copy(bucket);
		TRY(store_add_finalizer(pass->store, &held, COSI_FINALIZER("bucket")));
	}
	return delete_and_await(pass, buckets);
}

/* The schema refuses a status without it. */
static void report(Pass *pass, const Error *)
{
	json_set(pass->status, "bucketReady", json_bool(json_get_bool(pass->status, "bucketReady", false)));
}

const Reconciler bucket_claim_reconciler = {
	.kind = KIND_BUCKET_CLAIM,
	.finalizer = COSI_FINALIZER("bucketclaim"),
	.steps =
	    (const Step[]){
	        { .name = "Bucket", .ensure = ensure_bucket, .cleanup = delete_bucket },
	        { .name = "Accesses", .cleanup = delete_accesses },
	        {},
	    },
	.root = true,
	.fields = (const char *const[]){ "spec.bucketClassName", "spec.existingBucketName", "spec.protocols", nullptr },
	.triggers = cosi_triggers,
	.claims = claims,
	.report = report,
};
