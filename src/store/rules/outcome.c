/* What a write does to an object, by Kubernetes' rules. */
#include "rules.h"

#include <slipway/base/clock.h>

#include <string.h>

#define GENERATION "metadata.generation"
#define DELETION_TIME "metadata.deletionTimestamp"

/* What only the store writes. */
static const char *const system_fields[] = {
	"metadata.uid",
	"metadata.resourceVersion",
	"metadata.creationTimestamp",
	GENERATION,
	DELETION_TIME,
	"metadata.deletionGracePeriodSeconds",
};

Error *error_absent(Ref ref)
{
	return error_new(ERR_NOT_FOUND, "%s not found", ref_text(ref).text);
}

bool object_released(const cJSON *object)
{
	return object_deleting(object) && !json_first(object, "metadata.finalizers") &&
	       !(object_is(object, KIND_NAMESPACE) && json_first(object, "spec.finalizers"));
}

static void drop_if_empty(cJSON *object, const char *path)
{
	const cJSON *value = json_get(object, path);
	if ((cJSON_IsObject(value) || cJSON_IsArray(value)) && !value->child)
		json_set(object, path, nullptr);
}

void object_drop_finalizer(cJSON *object, const char *finalizer)
{
	cJSON *finalizers = json_get(object, "metadata.finalizers");
	cJSON_Delete(cJSON_DetachItemViaPointer(finalizers, json_find(finalizers, "", finalizer)));
	drop_if_empty(object, "metadata.finalizers");
}

static void carry(cJSON *object, const cJSON *from, const char *path)
{
	json_set(object, path, json_copy(json_get(from, path)));
}

static void set_now(cJSON *object, const char *path)
{
	g_autofree char *now = clock_format(clock_unix());
	json_set(object, path, json_str(now));
}

static void next_generation(cJSON *object)
{
	if (json_get(object, GENERATION))
		json_set(object, GENERATION, json_int(json_get_int(object, GENERATION, 0) + 1));
}

/* conditions may hold a uid and a resourceVersion. */
static Error *check_conditions(Ref ref, const cJSON *conditions, const cJSON *current)
{
	const char *uid = json_get_str(conditions, "uid", ""), *version = json_get_str(conditions, "resourceVersion", "");
	if (*uid && !str_eq(uid, object_uid(current)))
		return error_new(ERR_CONFLICT, "%s is no longer the object with UID %s", ref_text(ref).text, uid);
	if (*version && current && !json_is(current, "metadata.resourceVersion", version))
		return error_new(ERR_CONFLICT, "%s has been modified since it was read", ref_text(ref).text);
	return nullptr;
}

static Error *begin_deletion(const Write *write, const cJSON *current, cJSON **out)
{
	static const char *const lasting[] = { "default", "kube-system", "kube-public", nullptr };
	bool namespace = object_is(current, KIND_NAMESPACE);
	if (namespace && g_strv_contains(lasting, write->ref.name))
		return error_new(ERR_DENIED, "%s may not be deleted", ref_text(write->ref).text);
	TRY(check_conditions(write->ref, json_get(write->body, "preconditions"), current));

	cJSON *object = *out = json_copy(current);
	const char *policy = json_get_str(write->body, "propagationPolicy", nullptr);
	static const char *const policies[][2] = { { "Foreground", FINALIZER_FOREGROUND }, { "Orphan", FINALIZER_ORPHAN } };
	for (size_t i = 0; policy && i < G_N_ELEMENTS(policies); i++) {
		if (!str_eq(policy, policies[i][0]))
			object_drop_finalizer(object, policies[i][1]);
		else if (!object_has_finalizer(object, policies[i][1]))
			json_set(object, "metadata.finalizers[]", json_str(policies[i][1]));
	}
	if (object_deleting(current))
		return nullptr;
	set_now(object, DELETION_TIME);
	next_generation(object);
	if (namespace)
		json_set(object, "status.phase", json_str("Terminating"));
	else
		json_set(object, "metadata.deletionGracePeriodSeconds", json_int(0));
	return nullptr;
}

static Error *fold_string_data(cJSON *object)
{
	g_autoptr(cJSON) texts = object_is(object, KIND_SECRET) ? json_take(object, "stringData") : nullptr;
	if (texts && !cJSON_IsObject(texts))
		return error_new(ERR_INVALID, "stringData: must be a map");
	JSON_EACH(text, texts, "") {
		if (!cJSON_IsString(text))
			return error_new(ERR_INVALID, "stringData: the value of %s must be a string; put it in quotes",
			                 text->string);
		if (!json_get(object, "data"))
			json_set(object, "data", cJSON_CreateObject());
		g_autofree char *encoded = g_base64_encode((const guchar *)text->valuestring, strlen(text->valuestring));
		json_set_member(json_get(object, "data"), text->string, json_str(encoded));
	}
	return nullptr;
}

/* The object that the caller asks for, before the store has had its say. */
static Error *requested(const Write *write, const cJSON *current, cJSON **out)
{
	if (write->verb == WRITE_JSON_PATCH) {
		g_autoptr(cJSON) patched = json_copy(current);
		TRY(json_patch_apply(patched, write->body));
		json_merge(out, patched); /* which leaves out nulls */
		return fold_string_data(*out);
	}
	if (!cJSON_IsObject(write->body))
		return error_new(ERR_INVALID, "expected a map of fields");
	if (write->verb == WRITE_MERGE || write->verb == WRITE_MERGE_STATUS)
		*out = json_copy(current);
	json_merge(out, write->body);
	return fold_string_data(*out);
}

static void generate_name(cJSON *object)
{
	static const char letters[] = "bcdfghjklmnpqrstvwxz2456789";
	const char *prefix = json_get_str(object, "metadata.generateName", "");
	if (*object_name(object) || !*prefix)
		return;
	char suffix[6] = "";
	for (int i = 0; i < 5; i++)
		suffix[i] = letters[g_random_int_range(0, sizeof letters - 1)];
	json_set(object, "metadata.name", json_strf("%.58s%s", prefix, suffix));
}

static bool is_core(const cJSON *object)
{
	return !*kind_group(object_kind(object));
}

static void initialise(cJSON *object)
{
	generate_name(object);
	g_autofree char *uid = g_uuid_string_random();
	json_set(object, "metadata.uid", json_str(uid));
	set_now(object, "metadata.creationTimestamp");
	if (!is_core(object) && !object_is(object, KIND_LEASE))
		json_set(object, GENERATION, json_int(1));
	if (object_is(object, KIND_NAMESPACE)) {
		json_set(object, "spec.finalizers", JSON_LIST(json_str("kubernetes")));
		json_set(object, "status.phase", json_str("Active"));
	}
}

static void normalise(cJSON *object, const cJSON *current)
{
	static const char *const optional[] = { "metadata.labels", "metadata.annotations", "metadata.finalizers",
		                                    "metadata.ownerReferences" };
	for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
		drop_if_empty(object, optional[i]);
	if (is_core(object))
		drop_if_empty(object, "data");
	if (object_is(object, KIND_SECRET) && !json_get(object, "type"))
		json_set(object, "type", json_str("Opaque"));
	if (!object_is(object, KIND_NAMESPACE))
		return;
	json_set(object, LABEL_PATH("kubernetes.io/metadata.name"), json_str(object_name(object)));
	if (current)
		carry(object, current, "spec");
}

static bool has_new_content(const cJSON *object, const cJSON *other)
{
	JSON_EACH(member, object, "")
		if (!str_eq(member->string, "metadata") && !json_equal(member, json_member(other, member->string)))
			return true;
	return false;
}

/* Puts back what the caller may not change, and fills in what the store supplies. */
static Error *finish(const Write *write, const cJSON *current, cJSON *object)
{
	if (!json_get(object, "apiVersion"))
		json_set(object, "apiVersion", json_str(write->resource->api_version));
	if (!object_is(object, write->resource->kind) || (current && !str_eq(object_name(object), write->ref.name)))
		return error_new(ERR_INVALID, "its kind and name cannot be changed");
	json_set(object, "metadata.namespace", *write->ref.namespace ? json_str(write->ref.namespace) : nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(system_fields); i++)
		carry(object, current, system_fields[i]);
	if (write->resource->has_status)
		carry(object, current, "status");
	if (!current)
		initialise(object);
	normalise(object, current);
	TRY(object_validate(object, current));
	if (write->verb != WRITE_APPLY)
		fields_record_update(object, current);
	if (current && (has_new_content(object, current) || has_new_content(current, object)))
		next_generation(object);
	return nullptr;
}

static Error *change(const Write *write, const cJSON *current, cJSON **out)
{
	g_autoptr(cJSON) sent = nullptr;
	TRY(requested(write, current, &sent));
	if (write->verb != WRITE_CREATE)
		TRY(check_conditions(write->ref, json_get(sent, "metadata"), current));
	if (write->verb == WRITE_MERGE_STATUS) {
		*out = json_copy(current);
		carry(*out, sent, "status");
		return nullptr;
	}
	if (write->verb == WRITE_UPDATE && !json_get(sent, "metadata.resourceVersion") &&
	    json_get(current, "metadata.resourceVersion") && strchr(kind_group(write->resource->kind), '.'))
		return error_new(ERR_INVALID, "metadata.resourceVersion: must be specified for an update");
	if (write->verb == WRITE_APPLY) {
		json_set(sent, "metadata.managedFields", nullptr);
		*out = current ? json_copy(current) : cJSON_CreateObject();
		TRY(fields_apply(*out, sent, write->force));
	} else {
		*out = g_steal_pointer(&sent);
	}
	return finish(write, current, *out);
}

Error *write_result(const Write *write, const cJSON *current, cJSON **out)
{
	if (current && write->verb == WRITE_CREATE)
		return error_new(ERR_EXISTS, "%s already exists", ref_text(write->ref).text);
	if (!current && write->verb != WRITE_CREATE && write->verb != WRITE_APPLY)
		return error_absent(write->ref);
	if (write->verb == WRITE_MERGE_STATUS && !write->resource->has_status)
		return error_new(ERR_INVALID, "a %s has no status", kind_name(write->resource->kind));

	g_autoptr(cJSON) object = nullptr;
	Error *err =
	    write->verb == WRITE_DELETE ? begin_deletion(write, current, &object) : change(write, current, &object);
	if (error_is(err, ERR_INVALID))
		return error_wrap(err, "%s is invalid", ref_text(write->ref).text);
	if (!err)
		*out = g_steal_pointer(&object);
	return err;
}

Error *write_outcome(const Write *write, const cJSON *current, cJSON **out)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(write_result(write, current, &object));
	if (!object_released(object))
		*out = g_steal_pointer(&object);
	return nullptr;
}
