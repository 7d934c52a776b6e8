#include <slipway/base/text.h>
#include <slipway/store/object.h>

#include <string.h>

Ref object_ref(const cJSON *object)
{
	return REF(object_kind(object), object_namespace(object), object_name(object));
}

const char *object_kind(const cJSON *object)
{
	return kind_of(json_get_str(object, "apiVersion", ""), json_get_str(object, "kind", ""));
}

bool object_is(const cJSON *object, const char *kind)
{
	return str_eq(object_kind(object), kind);
}

const char *object_name(const cJSON *object)
{
	return json_get_str(object, "metadata.name", "");
}

const char *object_namespace(const cJSON *object)
{
	return json_get_str(object, "metadata.namespace", "");
}

const char *object_uid(const cJSON *object)
{
	return json_get_str(object, "metadata.uid", "");
}

const char *object_label(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_member(json_get(object, "metadata.labels"), key));
}

const char *object_annotation(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_member(json_get(object, "metadata.annotations"), key));
}

bool object_deleting(const cJSON *object)
{
	return json_get(object, "metadata.deletionTimestamp") != nullptr;
}

bool object_has_finalizer(const cJSON *object, const char *finalizer)
{
	return json_find(json_get(object, "metadata.finalizers"), "", finalizer) != nullptr;
}

const cJSON *object_condition(const cJSON *object, const char *type)
{
	return json_find(json_get(object, "status.conditions"), "type", type);
}

Ref object_resolve(const cJSON *object, const cJSON *reference)
{
	const char *group = json_get_str(reference, "apiGroup", json_get_str(reference, "apiVersion", ""));
	const char *namespace = json_get_str(reference, "namespace", nullptr),
	           *name = json_get_str(reference, "name", nullptr);
	return REF(kind_of(group, json_get_str(reference, "kind", "")),
	           str_empty(namespace) ? object_namespace(object) : namespace, str_empty(name) ? nullptr : name);
}

Ref object_follow(const cJSON *object, const char *path)
{
	return object_resolve(object, json_get(object, path));
}

Ref object_owner(const cJSON *object, const char *kind)
{
	JSON_EACH(reference, object, "metadata.ownerReferences")
		if (object_is(reference, kind))
			return object_resolve(object, reference);
	return REF(kind, object_namespace(object), nullptr);
}

bool object_owned_by(const cJSON *object, const char *uid)
{
	return json_find(json_get(object, "metadata.ownerReferences"), "uid", uid) != nullptr;
}

cJSON *object_as_owner(const cJSON *owner, bool controller)
{
	return JSON_OBJECT({ "apiVersion", json_copy(json_get(owner, "apiVersion")) },
	                   { "kind", json_copy(json_get(owner, "kind")) }, { "name", json_str(object_name(owner)) },
	                   { "uid", json_str(object_uid(owner)) }, { "controller", controller ? json_bool(true) : nullptr },
	                   { "blockOwnerDeletion", controller ? json_bool(true) : nullptr });
}

const char *object_cluster_name(const cJSON *object)
{
	if (object_is(object, KIND_CLUSTER))
		return object_name(object);
	const char *name = object_label(object, LABEL_CLUSTER_NAME);
	if (str_empty(name))
		name = json_get_str(object, "spec.clusterName", nullptr);
	return str_empty(name) ? object_owner(object, KIND_CLUSTER).name : name;
}

bool object_is_anothers_part(const cJSON *part, const cJSON *namer)
{
	const char *own = object_cluster_name(namer), *its = object_cluster_name(part);
	const char *owner = object_owner(part, object_kind(namer)).name;
	if (object_owned_by(part, object_uid(namer)))
		return false;
	if (owner && !str_eq(owner, object_name(namer)))
		return true;
	return own && ((its && !str_eq(own, its)) || !str_eq(object_namespace(part), object_namespace(namer)));
}

bool object_is_v1beta1(const cJSON *object)
{
	return g_str_has_suffix(json_get_str(object, "apiVersion", ""), "cluster.x-k8s.io/v1beta1");
}

bool object_paused(const cJSON *object)
{
	return object_annotation(object, ANNOTATION_PAUSED) || object_annotation(object, ANNOTATION_KAMAJI_PAUSED) ||
	       (json_get_bool(object, "spec.paused", false) && object_is(object, KIND_CLUSTER));
}

Error *object_secret_value(const cJSON *secret, const char *key, GString **out)
{
	const char *encoded = cJSON_GetStringValue(json_member(json_get(secret, "data"), key));
	if (!encoded)
		return error_new(ERR_NOT_FOUND, "%s has no key %s", ref_text(object_ref(secret)).text, key);
	return error_wrap(text_from_base64(encoded, out), "%s, key %s", ref_text(object_ref(secret)).text, key);
}

/* A short digest still shows whether a value changed. */
static void hide(cJSON *string)
{
	if (!cJSON_IsString(string))
		return;
	g_autofree char *digest = text_sha256(string->valuestring);
	str_replace(&string->valuestring, g_strdup_printf("<hidden, sha256 %.8s>", digest));
}

static bool encodes_private_key(const char *text)
{
	g_autoptr(GString) decoded = nullptr;
	g_autoptr(Error) not_base64 = text_from_base64(text, &decoded);
	return decoded && strstr(decoded->str, "PRIVATE KEY-----");
}

static void redact_strings(cJSON *node)
{
	static const char *const secret_keys[] = { "rootPass", "passwd", "password", "token", "certificateKey", nullptr };
	JSON_EACH(child, node, "")
		redact_strings(child);
	if (!cJSON_IsString(node))
		return;
	if ((node->string && g_strv_contains(secret_keys, node->string)) || encodes_private_key(node->valuestring))
		hide(node);
	else
		str_replace(&node->valuestring, text_redact(node->valuestring));
}

cJSON *object_redacted(const cJSON *object)
{
	cJSON *copy = json_copy(object);
	if (!copy)
		return nullptr;
	json_set(copy, "metadata.managedFields", nullptr);
	/* kubectl keeps a second copy of the whole object here, Secret values included. */
	hide(json_get(copy, ANNOTATION_PATH("kubectl.kubernetes.io/last-applied-configuration")));
	if (object_is(copy, KIND_SECRET)) {
		JSON_EACH(value, copy, "data")
			hide(value);
		JSON_EACH(value, copy, "stringData")
			hide(value);
	}
	redact_strings(copy);
	return copy;
}

static void conceal_strings(cJSON *node)
{
	static const char *const names[] = { "apiVersion", "kind", "namespace", "name", "image", nullptr };
	JSON_EACH(child, node, "")
		conceal_strings(child);
	if (!node->string || !g_strv_contains(names, node->string))
		hide(node);
}

cJSON *object_concealed(const cJSON *object)
{
	cJSON *copy = object_redacted(object);
	if (copy && !object_is(copy, KIND_SECRET))
		conceal_strings(copy);
	return copy;
}
