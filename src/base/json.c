/* Reading and building trees by path. */
#include <slipway/base/json.h>

#include <string.h>

/* cJSON prints doubles from here up with an exponent, which an integer field refuses. */
constexpr int64_t LARGEST_PLAIN_INTEGER = 999'999'999'999'999;

typedef struct {
	const char *text;
	size_t length;
	bool bracketed;
} Segment;

/* Returns the rest of the path. */
static const char *next_segment(const char *path, Segment *segment)
{
	segment->bracketed = *path == '[';
	segment->text = path + segment->bracketed;
	segment->length = strcspn(segment->text, segment->bracketed ? "]" : ".[");
	path = segment->text + segment->length;
	path += *path == ']';
	return path + (*path == '.');
}

static bool is_index(Segment segment)
{
	return segment.bracketed && strspn(segment.text, "0123456789") == segment.length;
}

static cJSON *child_at(const cJSON *parent, Segment segment)
{
	if (cJSON_IsArray(parent) && segment.length && is_index(segment))
		return cJSON_GetArrayItem(parent, (int)g_ascii_strtoll(segment.text, nullptr, 10));
	if (!cJSON_IsObject(parent))
		return nullptr;
	for (cJSON *child = parent->child; child; child = child->next)
		if (strncmp(child->string, segment.text, segment.length) == 0 && !child->string[segment.length])
			return child;
	return nullptr;
}

cJSON *json_get(const cJSON *root, const char *path)
{
	cJSON *node = (cJSON *)root;
	while (node && *path) {
		Segment segment;
		path = next_segment(path, &segment);
		node = child_at(node, segment);
	}
	return cJSON_IsNull(node) ? nullptr : node;
}

cJSON *json_member(const cJSON *object, const char *key)
{
	return child_at(object, (Segment){ .text = key, .length = strlen(key) });
}

const char *json_get_str(const cJSON *root, const char *path, const char *fallback)
{
	const cJSON *node = json_get(root, path);
	return cJSON_IsString(node) ? node->valuestring : fallback;
}

static bool is_raw_number(const cJSON *node)
{
	return cJSON_IsRaw(node) && node->valuestring[0] != '"';
}

int64_t json_get_int(const cJSON *root, const char *path, int64_t fallback)
{
	const cJSON *node = json_get(root, path);
	if (is_raw_number(node))
		return g_ascii_strtoll(node->valuestring, nullptr, 10);
	return cJSON_IsNumber(node) && ABS(node->valuedouble) < 9e18 ? (int64_t)node->valuedouble : fallback;
}

double json_get_double(const cJSON *root, const char *path, double fallback)
{
	const cJSON *node = json_get(root, path);
	if (is_raw_number(node))
		return g_ascii_strtod(node->valuestring, nullptr);
	return cJSON_IsNumber(node) ? node->valuedouble : fallback;
}

bool json_get_bool(const cJSON *root, const char *path, bool fallback)
{
	const cJSON *node = json_get(root, path);
	return cJSON_IsBool(node) ? cJSON_IsTrue(node) : fallback;
}

bool json_is(const cJSON *root, const char *path, const char *text)
{
	return text && g_strcmp0(json_get_str(root, path, nullptr), text) == 0;
}

int json_count(const cJSON *root, const char *path)
{
	return cJSON_GetArraySize(json_get(root, path));
}

cJSON *json_first(const cJSON *root, const char *path)
{
	const cJSON *node = json_get(root, path);
	return node ? node->child : nullptr;
}

cJSON *json_find(const cJSON *list, const char *path, const char *text)
{
	JSON_EACH(item, list, "")
		if (json_is(item, path, text))
			return item;
	return nullptr;
}

static void put_child(cJSON *parent, Segment segment, cJSON *value)
{
	cJSON *old = child_at(parent, segment);
	g_clear_pointer(&value->string, g_free);
	if (cJSON_IsObject(parent))
		value->string = g_strndup(segment.text, segment.length);
	if (old)
		cJSON_ReplaceItemViaPointer(parent, old, value);
	else
		cJSON_AddItemToArray(parent, value);
}

static cJSON *take_child(cJSON *parent, Segment segment)
{
	return cJSON_DetachItemViaPointer(parent, child_at(parent, segment));
}

cJSON *json_take(cJSON *root, const char *path)
{
	Segment segment;
	while (*(path = next_segment(path, &segment)))
		root = child_at(root, segment);
	return take_child(root, segment);
}

void json_set(cJSON *root, const char *path, cJSON *value)
{
	if (!value) {
		cJSON_Delete(json_take(root, path));
		return;
	}
	Segment segment, following;
	while (*(path = next_segment(path, &segment))) {
		cJSON *child = child_at(root, segment);
		next_segment(path, &following);
		if (!cJSON_IsObject(child) && !(cJSON_IsArray(child) && is_index(following))) {
			child = is_index(following) ? cJSON_CreateArray() : cJSON_CreateObject();
			put_child(root, segment, child);
		}
		root = child;
	}
	put_child(root, segment, value);
}

void json_set_member(cJSON *object, const char *key, cJSON *value)
{
	Segment segment = { .text = key, .length = strlen(key) };
	if (value)
		put_child(object, segment, value);
	else
		cJSON_Delete(take_child(object, segment));
}

cJSON *json_build(const JsonField *fields)
{
	cJSON *root = cJSON_CreateObject();
	for (; fields->path; fields++)
		if (fields->value)
			json_set(root, fields->path, fields->value);
	return root;
}

cJSON *json_list(cJSON *const *values, size_t count)
{
	cJSON *list = cJSON_CreateArray();
	for (size_t i = 0; i < count; i++)
		cJSON_AddItemToArray(list, values[i]);
	return list;
}

cJSON *json_str(const char *text)
{
	return text ? cJSON_CreateString(text) : nullptr;
}

cJSON *json_strf(const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	return json_str(text);
}

cJSON *json_base64(const char *text)
{
	g_autofree char *encoded = text ? g_base64_encode((const guchar *)text, strlen(text)) : nullptr;
	return json_str(encoded);
}

cJSON *json_int(int64_t value)
{
	if (value >= -LARGEST_PLAIN_INTEGER && value <= LARGEST_PLAIN_INTEGER)
		return cJSON_CreateNumber((double)value);
	g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, value);
	return cJSON_CreateRaw(digits);
}

cJSON *json_bool(bool value)
{
	return cJSON_CreateBool(value);
}

cJSON *json_null()
{
	return cJSON_CreateNull();
}

cJSON *json_copy(const cJSON *value)
{
	return cJSON_Duplicate(value, true);
}
