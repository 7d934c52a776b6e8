/* A file's documents, and where each node came from. */
#include "file.h"

#include <slipway/base/file.h>
#include <slipway/base/util.h>

#include <string.h>

#define BOM "\xef\xbb\xbf"
constexpr int INDEXED_FROM = 16;

Error *file_error_at(const YamlFile *file, int line, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *cause = g_strdup_vprintf(fmt, args);
	va_end(args);
	if (line == 0)
		return error_new(ERR_INVALID, "%s: %s", file->name, cause);
	return error_new(ERR_INVALID, "%s:%d: %s", file->name, line, cause);
}

Error *yaml_error(const YamlFile *file, const cJSON *node, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *cause = g_strdup_vprintf(fmt, args);
	va_end(args);
	return file_error_at(file, yaml_line(file, node), "%s", cause);
}

Error *file_check_room(const YamlFile *file, int line)
{
	if (g_hash_table_size(file->lines) >= YAML_MAX_VALUES)
		return file_error_at(file, line, "more than the limit of %d values: split the file", YAML_MAX_VALUES);
	return nullptr;
}

Error *file_check_depth(const YamlFile *file, int line, int depth)
{
	return depth > YAML_MAX_DEPTH ? file_error_at(file, line, "nested more than %d levels deep", YAML_MAX_DEPTH)
	                              : nullptr;
}

void file_set_line(YamlFile *file, const cJSON *node, int line)
{
	g_hash_table_insert(file->lines, (void *)node, GINT_TO_POINTER(line));
}

void file_set_spelling(YamlFile *file, const cJSON *node, const char *text, size_t length)
{
	bool is_decimal = cJSON_IsNumber(node) && (*text != '0' || length == 1) && strspn(text, "0123456789") >= length;
	bool is_usual_word = cJSON_IsBool(node) && (*text == 't' || *text == 'f');
	if (!is_decimal && !is_usual_word && !cJSON_IsNull(node))
		g_hash_table_insert(file->spellings, (void *)node, g_strndup(text, length));
}

int yaml_line(const YamlFile *file, const cJSON *node)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(file->lines, node));
}

int yaml_replaced_line(const YamlFile *file, const cJSON *node)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(file->replaced, node));
}

const char *yaml_spelling(const YamlFile *file, const cJSON *node)
{
	return g_hash_table_lookup(file->spellings, node);
}

cJSON *yaml_documents(const YamlFile *file)
{
	return file->documents;
}

cJSON *mapping_find(const Mapping *mapping, const char *key)
{
	return mapping->index ? g_hash_table_lookup(mapping->index, key) : json_member(mapping->object, key);
}

const cJSON *mapping_put(YamlFile *file, Mapping *mapping, cJSON *value)
{
	cJSON *earlier = mapping_find(mapping, value->string);
	if (earlier)
		cJSON_AddItemToArray(file->discarded, cJSON_DetachItemViaPointer(mapping->object, earlier));
	cJSON_AddItemToArray(mapping->object, value);
	mapping->count++;
	if (mapping->index) {
		g_hash_table_insert(mapping->index, value->string, value);
	} else if (mapping->count == INDEXED_FROM) {
		mapping->index = g_hash_table_new(g_str_hash, g_str_equal);
		JSON_EACH(member, mapping->object, "")
			g_hash_table_insert(mapping->index, member->string, member);
	}
	return earlier;
}

Error *mapping_check_room(const YamlFile *file, const Mapping *mapping, int line)
{
	return mapping->count < YAML_MAX_KEYS
	           ? nullptr
	           : file_error_at(file, line, "a map has more than the limit of %d keys", YAML_MAX_KEYS);
}

void mapping_note_repeat(YamlFile *file, const cJSON *value, const cJSON *replaced)
{
	if (replaced)
		g_hash_table_insert(file->replaced, (void *)value, GINT_TO_POINTER(yaml_line(file, replaced)));
}

void mapping_clear(Mapping *mapping)
{
	g_clear_pointer(&mapping->index, g_hash_table_unref);
}

static YamlFile *file_new(const char *name, YamlDialect dialect)
{
	YamlFile *file = g_new(YamlFile, 1);
	*file = (YamlFile){
		.name = g_strdup(name),
		.dialect = dialect,
		.documents = cJSON_CreateArray(),
		.discarded = cJSON_CreateArray(),
		.lines = g_hash_table_new(nullptr, nullptr),
		.replaced = g_hash_table_new(nullptr, nullptr),
		.spellings = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
	};
	return file;
}

void yaml_file_free(YamlFile *file)
{
	if (!file)
		return;
	g_free(file->name);
	cJSON_Delete(file->documents);
	cJSON_Delete(file->discarded);
	g_hash_table_unref(file->lines);
	g_hash_table_unref(file->replaced);
	g_hash_table_unref(file->spellings);
	g_free(file);
}

static Error *read_as(bool json, const char *name, const char *text, size_t length, YamlDialect dialect, YamlFile **out)
{
	g_autoptr(YamlFile) file = file_new(name, dialect);
	TRY(json ? read_json_stream(file, text, length) : read_yaml_stream(file, text, length));
	*out = g_steal_pointer(&file);
	return nullptr;
}

static bool starts_with_brace(const char *text, size_t length)
{
	size_t at = 0;
	while (at < length && g_ascii_isspace(text[at]))
		at++;
	return at < length && text[at] == '{';
}

/* Files that were joined end to end each bring their own BOM. Null when there is none. */
static GString *without_boms(const char *text, size_t length)
{
	if (!memmem(text, length, BOM, strlen(BOM)))
		return nullptr;
	GString *clean = g_string_sized_new(length);
	for (const char *line = text, *end = text + length, *next; line < end; line = next) {
		const char *line_end = memchr(line, '\n', end - line);
		next = line_end ? line_end + 1 : end;
		if (next - line >= 3 && memcmp(line, BOM, 3) == 0)
			line += 3;
		g_string_append_len(clean, line, next - line);
	}
	return clean;
}

Error *yaml_read(const char *name, const char *text, size_t length, YamlDialect dialect, YamlFile **out)
{
	if (length > YAML_MAX_BYTES)
		return error_new(ERR_INVALID, "%s: larger than the limit of %d MiB", name, YAML_MAX_BYTES >> 20);
	g_autoptr(GString) clean = without_boms(text, length);
	if (clean) {
		text = clean->str;
		length = clean->len;
	}
	if (dialect != YAML_KUBECTL || !starts_with_brace(text, length))
		return read_as(dialect == YAML_JSON, name, text, length, dialect, out);

	/* As kubectl does: JSON first, then YAML, and JSON's complaint if it is neither. */
	g_autoptr(Error) as_json = read_as(true, name, text, length, dialect, out);
	g_autoptr(Error) as_yaml = as_json ? read_as(false, name, text, length, dialect, out) : nullptr;
	if (!as_yaml)
		return nullptr;
	return memmem(text, length, "\n---", 4) ? g_steal_pointer(&as_yaml) : g_steal_pointer(&as_json);
}

Error *yaml_read_file(const char *path, YamlFile **out)
{
	g_autoptr(GString) text = nullptr;
	TRY(file_read(path, YAML_MAX_BYTES, &text));
	return yaml_read(str_eq(path, "-") ? "standard input" : path, text->str, text->len, YAML_KUBECTL, out);
}

Error *yaml_parse(const char *name, const char *text, cJSON **out)
{
	g_autoptr(YamlFile) file = nullptr;
	TRY(yaml_read(name, text, strlen(text), YAML_KUBECTL, &file));
	cJSON *first = file->documents->child;
	if (first && first->next)
		return yaml_error(file, first->next, "a second document begins here, and only one is expected");
	*out = first ? cJSON_DetachItemViaPointer(file->documents, first) : cJSON_CreateObject();
	return nullptr;
}
