/* An access's credentials Secret, in COSI's format. */
#include "steps.h"

#define SECRET_FINALIZER COSI_FINALIZER("secret")

cJSON *secret_info(const cJSON *secret)
{
	g_autoptr(GString) text = nullptr;
	cJSON *info = nullptr;
	if (secret)
		error_free(object_secret_value(secret, "BucketInfo", &text));
	if (text)
		error_free(json_parse(text->str, text->len, &info));
	return info;
}

/* Upstream sets no owner, but writes the access's UID into the name of the BucketInfo. */
bool secret_is_of(const cJSON *secret, const cJSON *access)
{
	g_autoptr(cJSON) info = secret_info(secret);
	g_autofree char *name = g_strconcat("bc-", object_uid(access), nullptr);
	return json_is(info, "metadata.name", name) ||
	       (object_owned_by(secret, object_uid(access)) && object_has_finalizer(secret, SECRET_FINALIZER));
}

Error *secret_put(Pass *pass, const cJSON *existing, const cJSON *bucket, const cJSON *key)
{
	g_autoptr(cJSON) info = JSON_OBJECT(
	    { "metadata.name", json_strf("bc-%s", pass->uid) }, { "metadata.creationTimestamp", json_null() },
	    { "spec.bucketName", json_copy(json_get(bucket, "name")) }, { "spec.authenticationType", json_str("Key") },
	    { "spec.secretS3.endpoint", json_copy(json_get(bucket, "endpoint")) },
	    { "spec.secretS3.region", json_copy(json_get(bucket, "region")) },
	    { "spec.secretS3.accessKeyID", json_copy(json_get(key, "access_key")) },
	    { "spec.secretS3.accessSecretKey", json_copy(json_get(key, "secret_key")) },
	    { "spec.secretAzure", json_null() }, { "spec.protocols", JSON_LIST(json_str("S3")) });
	g_autofree char *text = json_print(info);
	Ref ref = access_secret(pass->object);
	g_autoptr(cJSON) secret =
	    existing
	        ? json_copy(existing)
	        : JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Secret") },
	                      { "metadata.name", json_str(ref.name) }, { "metadata.namespace", json_str(ref.namespace) },
	                      { "metadata.finalizers", JSON_LIST(json_str(SECRET_FINALIZER)) },
	                      { "metadata.ownerReferences", JSON_LIST(object_as_owner(pass->object, false)) },
	                      { "type", json_str("Opaque") });
	json_set(secret, "data.BucketInfo", json_base64(text));
	return existing ? store_update(pass->store, secret, nullptr) : store_create(pass->store, secret, nullptr);
}

Error *secret_remove(Pass *pass, const char *name)
{
	Ref ref = REF(KIND_SECRET, pass->ref.namespace, str_empty(name) ? nullptr : name);
	g_autoptr(cJSON) secret = nullptr;
	TRY(store_find(pass->store, ref, &secret));
	if (!secret_is_of(secret, pass->object)) {
		if (secret)
			pass_note(pass, "%s was not made for this access, and stays", ref_text(ref).text);
		return nullptr;
	}
	if (!object_deleting(secret))
		TRY(store_delete(pass->store, ref, object_uid(secret), DELETE_BACKGROUND));
	return store_remove_finalizer(pass->store, &secret, SECRET_FINALIZER);
}
