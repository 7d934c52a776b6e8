/* Trees to and from text. */
#include <slipway/base/json.h>

#include <string.h>

/* Integers with this many digits may not survive a double. */
constexpr int LONG_INTEGER_DIGITS = 16;

static Error *error_at(const char *text, const char *place, const char *cause)
{
	int line = 1;
	const char *line_start = text;
	for (const char *at = text; at < place; at++)
		if (*at == '\n') {
			line++;
			line_start = at + 1;
		}
	return error_new(ERR_INVALID, "line %d, column %d: %s", line, (int)(place - line_start) + 1, cause);
}

/* Finds the next string or number in text that has already parsed, and moves *cursor past it. */
static const char *next_scalar(const char **cursor, const char *end, bool *lossy)
{
	const char *start = *cursor;
	while (start < end && *start != '"' && *start != '-' && !g_ascii_isdigit(*start))
		start++;
	const char *at = start + 1;
	*lossy = false;
	if (*start == '"') {
		for (; *at != '"'; at += *at == '\\' ? 2 : 1)
			if (*at == '\\' && at[1] == 'u' && memcmp(at + 2, "0000", 4) == 0)
				*lossy = true;
		at++;
	} else {
		while (at < end && g_ascii_isdigit(*at))
			at++;
		*lossy = at - start >= LONG_INTEGER_DIGITS + (*start == '-');
		while (at < end && *at && strchr("0123456789.eE+-", *at))
			at++;
	}
	*cursor = at;
	return start;
}

/* Walks the tree and its text side by side, making a raw item of each value that cJSON altered. */
static void keep_lossy_values(cJSON *node, const char **cursor, const char *end)
{
	bool lossy = false;
	if (node->string)
		next_scalar(cursor, end, &lossy);
	if (cJSON_IsString(node) || cJSON_IsNumber(node)) {
		const char *start = next_scalar(cursor, end, &lossy);
		if (lossy) {
			g_free(node->valuestring);
			node->valuestring = g_strndup(start, *cursor - start);
			node->type = cJSON_Raw;
		}
	}
	for (cJSON *child = node->child; child; child = child->next)
		keep_lossy_values(child, cursor, end);
}

static bool has_large_number(const cJSON *node)
{
	for (const cJSON *child = node->child; child; child = child->next)
		if (has_large_number(child))
			return true;
	return cJSON_IsNumber(node) && ABS(node->valuedouble) >= 1e15;
}

Error *json_parse(const char *text, size_t length, cJSON **out)
{
	if (length == 0)
		return error_new(ERR_INVALID, "no JSON: the text is empty");
	const char *stop = text, *end = text + length;
	/* cJSON takes one into a string, and cuts the string there. */
	const char *nul = memchr(text, '\0', length);
	if (nul)
		return error_at(text, nul, "not valid JSON: a NUL byte");
	g_autoptr(cJSON) root = cJSON_ParseWithLengthOpts(text, length, &stop, false);
	if (!root)
		return error_at(text, stop, "not valid JSON");
	while (stop < end && g_ascii_isspace(*stop))
		stop++;
	if (stop < end)
		return error_at(text, stop, "more text follows the JSON value");
	if (has_large_number(root) || memmem(text, length, "\\u0000", 6))
		keep_lossy_values(root, &text, end);
	*out = g_steal_pointer(&root);
	return nullptr;
}

char *json_print(const cJSON *value)
{
	return value ? cJSON_PrintUnformatted(value) : g_strdup("null");
}

static void new_line(GString *out, int depth)
{
	g_string_append_c(out, '\n');
	for (int i = 0; i < depth; i++)
		g_string_append_len(out, "    ", 4);
}

/* Copies the string that starts at text, escaping DEL and the C1 controls, which cJSON leaves raw. */
static const char *append_string(GString *out, const char *text)
{
	const char *run = text, *at = text + 1;
	for (; *at != '"'; at++) {
		bool is_c1 = (guchar)at[0] == 0xc2 && (guchar)at[1] >= 0x80 && (guchar)at[1] < 0xa0;
		if (*at == '\\') {
			at++;
		} else if (is_c1 || *at == 0x7f) {
			g_string_append_len(out, run, at - run);
			at += is_c1;
			g_string_append_printf(out, "\\u%04x", (guchar)*at);
			run = at + 1;
		}
	}
	g_string_append_len(out, run, at + 1 - run);
	return at;
}

char *json_print_pretty(const cJSON *value)
{
	g_autofree char *compact = json_print(value);
	GString *out = g_string_sized_new(strlen(compact) * 2);
	int depth = 0;
	for (const char *at = compact; *at; at++) {
		if (*at == '"') {
			at = append_string(out, at);
			continue;
		}
		if (*at == '}' || *at == ']')
			new_line(out, --depth);
		g_string_append_c(out, *at);
		if ((*at == '{' && at[1] == '}') || (*at == '[' && at[1] == ']'))
			g_string_append_c(out, *++at);
		else if (*at == '{' || *at == '[')
			new_line(out, ++depth);
		else if (*at == ',')
			new_line(out, depth);
		else if (*at == ':')
			g_string_append_c(out, ' ');
	}
	return g_string_free(out, false);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

static void sort_keys(cJSON *node)
{
	for (cJSON *child = node->child; child; child = child->next)
		sort_keys(child);
	if (!cJSON_IsObject(node))
		return;
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	while (node->child)
		g_ptr_array_add(members, cJSON_DetachItemViaPointer(node, node->child));
	g_ptr_array_sort(members, compare_keys);
	for (guint i = 0; i < members->len; i++)
		cJSON_AddItemToArray(node, members->pdata[i]);
}

char *json_print_canonical(const cJSON *value)
{
	g_autoptr(cJSON) sorted = value ? json_copy(value) : json_null();
	sort_keys(sorted);
	return json_print(sorted);
}
