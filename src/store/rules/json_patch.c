/* RFC 6902 patches, and the RFC 6901 pointers in them. */
#include "rules.h"

#include <string.h>

/* Where a pointer leads. value is null when nothing is there yet. */
typedef struct {
	cJSON *parent, *value;
	char *key;
	int index; /* when the parent is a list */
} Place;

static void place_clear(Place *place)
{
	g_free(place->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

static bool step_into(Place *place, const char *token)
{
	GString *key = g_string_new(token);
	g_string_replace(key, "~1", "/", 0);
	g_string_replace(key, "~0", "~", 0);
	str_replace(&place->key, g_string_free(key, false));
	place->parent = place->value;
	if (!cJSON_IsArray(place->parent)) {
		place->value = json_member(place->parent, place->key);
		return cJSON_IsObject(place->parent);
	}
	guint64 index = cJSON_GetArraySize(place->parent);
	bool valid = str_eq(token, "-") || g_ascii_string_to_unsigned(token, 10, 0, index, &index, nullptr);
	place->index = (int)index;
	place->value = valid ? cJSON_GetArrayItem(place->parent, place->index) : nullptr;
	return valid;
}

/* False when there is no such place, even for a new value. */
static bool locate(cJSON *root, const char *pointer, Place *place)
{
	if (*pointer != '/')
		return false;
	g_auto(GStrv) tokens = g_strsplit(pointer, "/", -1);
	place->value = root;
	for (char **token = tokens + 1; *token; token++)
		if (!step_into(place, *token))
			return false;
	return true;
}

static Error *nothing_at(const char *pointer)
{
	return error_new(ERR_INVALID, "JSON patch: there is nothing at \"%s\"", pointer);
}

static Error *add(cJSON *root, const char *pointer, const cJSON *value)
{
	g_auto(Place) place = {};
	if (!value)
		return error_new(ERR_INVALID, "JSON patch: no value for \"%s\"", pointer);
	if (!locate(root, pointer, &place))
		return nothing_at(pointer);
	if (cJSON_IsObject(place.parent)) {
		json_set_member(place.parent, place.key, json_copy(value));
		return nullptr;
	}
	/* Some builds of cJSON_InsertItemInArray refuse the middle of a list, so the tail is moved behind it. */
	int following = cJSON_GetArraySize(place.parent) - place.index;
	json_set(place.parent, "[]", json_copy(value));
	for (cJSON *item = place.value, *next; following-- > 0; item = next) {
		next = item->next;
		cJSON_AddItemToArray(place.parent, cJSON_DetachItemViaPointer(place.parent, item));
	}
	return nullptr;
}

static Error *fetch(cJSON *root, const char *pointer, bool remove, cJSON **out)
{
	g_auto(Place) place = {};
	if (!locate(root, pointer, &place) || !place.value)
		return nothing_at(pointer);
	*out = remove ? cJSON_DetachItemViaPointer(place.parent, place.value) : json_copy(place.value);
	return nullptr;
}

/* As on an API server, a missing member equals null. */
static Error *test(cJSON *root, const char *pointer, const cJSON *value)
{
	g_auto(Place) place = {};
	if (locate(root, pointer, &place) && (place.value ? json_equal(place.value, value) : cJSON_IsNull(value)))
		return nullptr;
	return error_new(ERR_CONFLICT, "%s has changed since it was read", pointer);
}

static Error *apply_operation(cJSON *root, const cJSON *operation)
{
	const char *op = json_get_str(operation, "op", ""), *path = json_get_str(operation, "path", "");
	const cJSON *value = json_member(operation, "value");
	g_autoptr(cJSON) taken = nullptr;
	if (str_eq(op, "test"))
		return test(root, path, value);
	if (str_eq(op, "add"))
		return add(root, path, value);
	if (str_eq(op, "remove") || str_eq(op, "replace")) {
		TRY(fetch(root, path, true, &taken));
		return str_eq(op, "replace") ? add(root, path, value) : nullptr;
	}
	if (str_eq(op, "move") || str_eq(op, "copy")) {
		TRY(fetch(root, json_get_str(operation, "from", ""), str_eq(op, "move"), &taken));
		return add(root, path, taken);
	}
	return error_new(ERR_INVALID, "JSON patch: \"%s\" is not an operation", op);
}

Error *json_patch_apply(cJSON *object, const cJSON *operations)
{
	if (!cJSON_IsArray(operations))
		return error_new(ERR_INVALID, "a JSON patch must be a list");
	JSON_EACH(operation, operations, "")
		TRY(apply_operation(object, operation));
	return nullptr;
}
