/* JSON by path, over cJSON.
 *
 * Paths read "spec.ports[0].name" or "metadata.labels[example.org/team]"; "" is the root. Keys are
 * case-sensitive. Getters accept a null root, return the fallback for a missing or mistyped value, and
 * borrow from root. Threads may share a tree that nobody writes.
 *
 * A number that a double cannot hold exactly, and a string that holds a NUL, are kept as raw items: they
 * print as they were read, and json_get_str gives its fallback for such a string. */
#pragma once

#include <slipway/base/error.h>

#include <cJSON.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* Null when missing; a JSON null counts as missing. */
cJSON *json_get(const cJSON *root, const char *path);
/* One member by its literal key, which may hold dots and brackets. A JSON null is returned. */
cJSON *json_member(const cJSON *object, const char *key);
const char *json_get_str(const cJSON *root, const char *path, const char *fallback);
int64_t json_get_int(const cJSON *root, const char *path, int64_t fallback);
double json_get_double(const cJSON *root, const char *path, double fallback);
bool json_get_bool(const cJSON *root, const char *path, bool fallback);
/* True when the value at path is this string. */
bool json_is(const cJSON *root, const char *path, const char *text);
/* The number of elements or members at path. */
int json_count(const cJSON *root, const char *path);
/* The first element of a list whose value at path is this string; path "" suits a list of strings. */
cJSON *json_find(const cJSON *list, const char *path, const char *text);

/* Walks the elements or members at path, if any. A member's key is item->string. */
#define JSON_EACH(item, root, path) for (cJSON *item = json_first(root, path); item; item = item->next)
cJSON *json_first(const cJSON *root, const char *path);

/* Takes value and creates its parents. A null value removes the field. "list[]" appends to a list. */
void json_set(cJSON *root, const char *path, cJSON *value);
/* As json_set, for one literal key. */
void json_set_member(cJSON *object, const char *key, cJSON *value);
/* Detaches the value at path for the caller to own. */
cJSON *json_take(cJSON *root, const char *path);

typedef struct {
	const char *path;
	cJSON *value;
} JsonField;
/* Takes each value and creates its parents. A null value omits the field. The caller owns the result. */
cJSON *json_build(const JsonField *fields);
#define JSON_OBJECT(...) json_build((const JsonField[]){ __VA_ARGS__, { nullptr, nullptr } })
/* Takes each value; null ones are left out. */
cJSON *json_list(cJSON *const *values, size_t count);
#define JSON_LIST(...)                                                                                                 \
	json_list((cJSON *const[]){ __VA_ARGS__ }, sizeof((cJSON *const[]){ __VA_ARGS__ }) / sizeof(cJSON *))

cJSON *json_str(const char *text); /* copies text; null gives null */
cJSON *json_strf(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
cJSON *json_base64(const char *text); /* as in a Secret's data; null gives null */
cJSON *json_int(int64_t value);
cJSON *json_bool(bool value);
cJSON *json_null();
cJSON *json_copy(const cJSON *value); /* Null gives null */

/* Refuses trailing junk and nesting past 1,000 levels, as ERR_INVALID with line and column. */
Error *json_parse(const char *text, size_t length, cJSON **out);
/* Compact text. The caller frees these three with g_free. */
char *json_print(const cJSON *value);
/* Indented by four spaces, as kubectl prints it, with no control character left raw. */
char *json_print_pretty(const cJSON *value);
/* Compact with sorted keys: the form to hash. */
char *json_print_canonical(const cJSON *value);

/* Deep equality in which key order does not count. Null equals null. */
bool json_equal(const cJSON *a, const cJSON *b);
/* Applies an RFC 7386 merge patch to *target, which may be null or be replaced. */
void json_merge(cJSON **target, const cJSON *patch);
/* The merge patch that turns one value into the other, or null when they are equal. */
cJSON *json_merge_diff(const cJSON *from, const cJSON *to);
