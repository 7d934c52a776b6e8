/* The checks that an API server makes of any object, whatever its schema. */
#include "rules.h"

#include <slipway/base/text.h>

#include <string.h>

#define LOWER_AND_DIGITS G_CSET_a_2_z G_CSET_DIGITS
#define KEY_CHARACTERS LOWER_AND_DIGITS G_CSET_A_2_Z "-_."
constexpr size_t ANNOTATIONS_LIMIT = 256 * 1024;
constexpr size_t DATA_LIMIT = 1024 * 1024;

/* Made of these characters, with a letter or digit at each end. */
static bool is_word(const char *text, size_t length, const char *characters)
{
	return length && strspn(text, characters) >= length && g_ascii_isalnum(text[0]) &&
	       g_ascii_isalnum(text[length - 1]);
}

static bool is_subdomain(const char *text, size_t length)
{
	for (size_t start = 0, part; start <= length; start += part + 1) {
		part = MIN(strcspn(text + start, "."), length - start);
		if (!is_word(text + start, part, LOWER_AND_DIGITS "-"))
			return false;
	}
	return length <= 253;
}

static bool name_is_dns_label(const char *name)
{
	return strlen(name) <= 63 && is_word(name, strlen(name), LOWER_AND_DIGITS "-");
}

bool label_value_valid(const char *value)
{
	return !*value || (strlen(value) <= 63 && is_word(value, strlen(value), KEY_CHARACTERS));
}

bool label_key_valid(const char *key)
{
	const char *slash = strchr(key, '/'), *name = slash ? slash + 1 : key;
	return *name && label_value_valid(name) && (!slash || is_subdomain(key, slash - key));
}

static Error *check_name(const cJSON *object)
{
	const char *name = object_name(object), *namespace = object_namespace(object);
	if (!*name)
		return error_new(ERR_INVALID, "metadata.name: a name or generateName is required");
	if (*namespace && !name_is_dns_label(namespace))
		return error_new(ERR_INVALID, "metadata.namespace: use at most 63 lower-case letters, digits and '-'");
	/* Roles, bindings and a few other built-in kinds take almost any name. */
	if (object_is(object, KIND_EVENT) || g_str_has_suffix(object_kind(object), ".rbac.authorization.k8s.io"))
		return nullptr;
	bool label = object_is(object, KIND_NAMESPACE) || object_is(object, KIND_SERVICE);
	if (label ? name_is_dns_label(name) : is_subdomain(name, strlen(name)))
		return nullptr;
	return error_new(ERR_INVALID,
	                 "metadata.name: use at most %s lower-case letters, digits%s, with a letter or digit at each end",
	                 label ? "63" : "253", label ? " and '-'" : ", '-' and '.'");
}

static bool is_text(const cJSON *value)
{
	return cJSON_IsString(value) || (cJSON_IsRaw(value) && value->valuestring[0] == '"');
}

static bool annotation_key_valid(const char *key)
{
	g_autofree char *lower = g_ascii_strdown(key, -1);
	return label_key_valid(lower);
}

static bool data_key_valid(const char *key)
{
	return *key && strlen(key) <= 253 && !key[strspn(key, KEY_CHARACTERS)] && !str_eq(key, ".") &&
	       !g_str_has_prefix(key, "..");
}

static Error *check_text_map(const cJSON *object, const char *path, bool (*key_valid)(const char *), size_t limit)
{
	if (json_get(object, path) && !cJSON_IsObject(json_get(object, path)))
		return error_new(ERR_INVALID, "%s: must be a map", path);
	size_t size = 0;
	JSON_EACH(member, object, path) {
		if (!key_valid(member->string))
			return error_new(ERR_INVALID, "%s: \"%s\" is not a valid key", path, member->string);
		if (!is_text(member))
			return error_new(ERR_INVALID, "%s: the value of %s must be a string; put it in quotes", path,
			                 member->string);
		size += strlen(member->valuestring);
	}
	return size > limit ? error_new(ERR_INVALID, "%s: may not hold more than %zu bytes", path, limit) : nullptr;
}

static Error *check_labels(const cJSON *object)
{
	TRY(check_text_map(object, "metadata.labels", label_key_valid, SIZE_MAX));
	JSON_EACH(label, object, "metadata.labels")
		if (!label_value_valid(label->valuestring))
			return error_new(ERR_INVALID,
			                 "metadata.labels: the value of %s must be at most 63 letters, digits, '-', '_' and '.', "
			                 "with a letter or digit at each end",
			                 label->string);
	return nullptr;
}

static Error *check_list(const cJSON *object, const char *path)
{
	const cJSON *list = json_get(object, path);
	return list && !cJSON_IsArray(list) ? error_new(ERR_INVALID, "%s: must be a list", path) : nullptr;
}

static Error *check_finalizers(const cJSON *object, const cJSON *current)
{
	TRY(check_list(object, "metadata.finalizers"));
	JSON_EACH(finalizer, object, "metadata.finalizers") {
		if (!cJSON_IsString(finalizer) || !label_key_valid(finalizer->valuestring))
			return error_new(ERR_INVALID, "metadata.finalizers: \"%s\" is not a name such as example.org/cleanup",
			                 json_get_str(finalizer, "", ""));
		if (object_deleting(current) && !object_has_finalizer(current, finalizer->valuestring))
			return error_new(ERR_INVALID, "metadata.finalizers: no new finalizers can be added if the object is "
			                              "being deleted");
	}
	return nullptr;
}

static Error *check_owners(const cJSON *object)
{
	static const char *const required[] = { "apiVersion", "kind", "name", "uid" };
	TRY(check_list(object, "metadata.ownerReferences"));
	int controllers = 0;
	JSON_EACH(owner, object, "metadata.ownerReferences") {
		for (size_t i = 0; i < G_N_ELEMENTS(required); i++)
			if (!*json_get_str(owner, required[i], ""))
				return error_new(ERR_INVALID, "metadata.ownerReferences: %s must not be empty", required[i]);
		controllers += json_get_bool(owner, "controller", false);
	}
	return controllers > 1 ? error_new(ERR_INVALID, "metadata.ownerReferences: only one may be the controller")
	                       : nullptr;
}

static Error *check_secret(const cJSON *secret, const cJSON *current)
{
	TRY(check_text_map(secret, "data", data_key_valid, SIZE_MAX));
	size_t size = 0;
	JSON_EACH(member, secret, "data") {
		g_autoptr(GString) value = nullptr;
		TRY(error_wrap(text_from_base64(member->valuestring, &value), "data: %s", member->string));
		size += value->len;
	}
	if (size > DATA_LIMIT)
		return error_new(ERR_INVALID, "data: may not hold more than %zu bytes", DATA_LIMIT);
	if (current && !json_equal(json_get(secret, "type"), json_get(current, "type")))
		return error_new(ERR_INVALID, "type: field is immutable");
	return nullptr;
}

static Error *check_data(const cJSON *object, const cJSON *current)
{
	static const char *const frozen[] = { "data", "binaryData", "immutable" };
	if (object_is(object, KIND_SECRET))
		TRY(check_secret(object, current));
	else if (object_is(object, KIND_CONFIG_MAP))
		TRY(check_text_map(object, "data", data_key_valid, DATA_LIMIT));
	for (size_t i = 0; json_get_bool(current, "immutable", false) && i < G_N_ELEMENTS(frozen); i++)
		if (!json_equal(json_get(object, frozen[i]), json_get(current, frozen[i])))
			return error_new(ERR_INVALID, "%s: field is immutable when `immutable` is set", frozen[i]);
	return nullptr;
}

Error *object_validate(const cJSON *object, const cJSON *current)
{
	if (!current)
		TRY(check_name(object));
	TRY(check_labels(object));
	TRY(check_text_map(object, "metadata.annotations", annotation_key_valid, ANNOTATIONS_LIMIT));
	TRY(check_finalizers(object, current));
	TRY(check_owners(object));
	return check_data(object, current);
}
