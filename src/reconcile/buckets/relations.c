/* How COSI's objects name each other. They have no owner references. */
#include "steps.h"

#include <string.h>

static const char *text_at(const cJSON *object, const char *path)
{
	const char *text = json_get_str(object, path, nullptr);
	return str_empty(text) ? nullptr : text;
}

bool cosi_is_v1alpha1(const cJSON *object)
{
	return json_is(object, "apiVersion", COSI_VERSION);
}

char *claim_bucket_name(const cJSON *claim)
{
	const char *name = text_at(claim, "status.bucketName")
	                       ?: text_at(claim, "status.boundBucketName") ?: text_at(claim, "spec.existingBucketName");
	return name ? g_strdup(name) : g_strconcat(cosi_is_v1alpha1(claim) ? "bucket-" : "bc-", object_uid(claim), nullptr);
}

const cJSON *bucket_claim_reference(const cJSON *bucket)
{
	return json_get(bucket, "spec.bucketClaim") ?: json_get(bucket, "spec.bucketClaimRef") ?: json_get(bucket, "spec.bucketRequest");
}

Ref bucket_claim(const cJSON *bucket)
{
	const cJSON *reference = bucket_claim_reference(bucket);
	return REF(json_get(bucket, "spec.bucketRequest") ? KIND_BUCKET_REQUEST : KIND_BUCKET_CLAIM,
	           json_get_str(reference, "namespace", ""), text_at(reference, "name"));
}

bool bucket_is_bound_to(const cJSON *bucket, const cJSON *claim)
{
	return claim && str_eq(text_at(bucket_claim_reference(bucket), "uid"), object_uid(claim));
}

const char *bucket_recorded_id(const cJSON *bucket)
{
	return text_at(bucket, "status.bucketID") ?: text_at(bucket, "spec.existingBucketID");
}

bool bucket_retains(const cJSON *bucket)
{
	return !json_is(bucket, "spec.deletionPolicy", "Delete");
}

Error *claim_find_bucket(Store *store, const cJSON *claim, cJSON **out)
{
	g_autofree char *name = claim ? claim_bucket_name(claim) : nullptr;
	g_autoptr(cJSON) bucket = nullptr;
	TRY(store_find(store, REF(KIND_BUCKET, "", name), &bucket));
	if (bucket_is_bound_to(bucket, claim))
		*out = g_steal_pointer(&bucket);
	return nullptr;
}

Error *access_find_bucket(Store *store, const cJSON *access, cJSON **out)
{
	g_autoptr(cJSON) claim = nullptr;
	TRY(store_find(store, REF(KIND_BUCKET_CLAIM, object_namespace(access), text_at(access, "spec.bucketClaimName")),
	               &claim));
	return claim_find_bucket(store, claim, out);
}

cJSON *access_grant(const cJSON *access)
{
	const char *text = object_annotation(access, ANNOTATION_GRANT) ?: "";
	g_autoptr(cJSON) grant = nullptr;
	error_free(json_parse(text, strlen(text), &grant));
	/* A copy of an access brings the original's annotations. */
	return json_is(grant, "uid", object_uid(access)) ? g_steal_pointer(&grant) : nullptr;
}

Ref access_secret(const cJSON *access)
{
	return REF(KIND_SECRET, object_namespace(access), text_at(access, "spec.credentialsSecretName"));
}

/* Where each version and kind keeps it. */
static char *stated_driver(const cJSON *object)
{
	static const char *const paths[] = { "status.driverName", "spec.driverName", "driverName", "spec.provisioner" };
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (text_at(object, paths[i]))
			return g_strdup(text_at(object, paths[i]));
	return nullptr;
}

Error *cosi_driver_name(Store *store, const cJSON *object, char **out)
{
	g_autoptr(cJSON) grant = access_grant(object), class = nullptr, bucket = nullptr, secret = nullptr;
	if ((*out = stated_driver(object) ?: g_strdup(text_at(grant, "driver"))) || !object_is(object, KIND_BUCKET_ACCESS))
		return nullptr;
	TRY(store_find(store, REF(KIND_BUCKET_ACCESS_CLASS, "", text_at(object, "spec.bucketAccessClassName")), &class));
	if ((*out = stated_driver(class)))
		return nullptr;
	TRY(access_find_bucket(store, object, &bucket));
	if ((*out = stated_driver(bucket)))
		return nullptr;
	TRY(error_ignore(store_find(store, access_secret(object), &secret), ERR_DENIED));
	g_autoptr(cJSON) info = secret_is_of(secret, object) ? secret_info(secret) : nullptr;
	if (g_str_has_suffix(json_get_str(info, "spec.secretS3.endpoint", ""), ".linodeobjects.com"))
		*out = g_strdup(DRIVER_LINODE);
	return nullptr;
}

char *cosi_driver_lease(const char *driver)
{
	g_autofree char *name = g_strdelimit(g_ascii_strdown(driver, -1), ".", '-');
	return g_strconcat(name, "-cosi", nullptr);
}
