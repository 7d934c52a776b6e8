/* Trees from libyaml's events, which alone tell 1 from '1' and let nesting be counted as it happens. */
#include "file.h"

#include <slipway/base/text.h>
#include <slipway/base/util.h>

#include <math.h>
#include <string.h>
#include <yaml.h>

#define CORE_TAG "tag:yaml.org,2002:"

typedef struct {
	YamlFile *file;
	const char *text;
	size_t length;
	yaml_parser_t parser;
	yaml_event_t event;
	GHashTable *anchors; /* name to node; null while the node is still open */
	GHashTable *merged;  /* members that came by a merge key */
	size_t alias_bytes;
	const char *unsearched; /* for stray tabs; null when there is no need to look */
	size_t searched_characters;
} Reader;

static Error *read_node(Reader *reader, int depth, cJSON **out);

static int event_line(const Reader *reader)
{
	return (int)reader->event.start_mark.line + 1;
}

static int line_at(const Reader *reader, size_t offset)
{
	int line = 1;
	for (size_t at = 0; at < MIN(offset, reader->length); at++)
		line += reader->text[at] == '\n';
	return line;
}

/* Text that was copied from a page often has these. They look like spaces, and trip the parser a line later. */
static int nearby_no_break_space(const Reader *reader, int line)
{
	int at_line = 1;
	for (size_t at = 0; at + 1 < reader->length && at_line <= line; at++) {
		if (at_line >= line - 1 && memcmp(reader->text + at, "\u00a0", 2) == 0)
			return at_line;
		at_line += reader->text[at] == '\n';
	}
	return 0;
}

static Error *syntax_error(const Reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	int line = (int)parser->problem_mark.line + 1, context_line = (int)parser->context_mark.line + 1;
	if (parser->error == YAML_READER_ERROR)
		return file_error_at(reader->file, line_at(reader, parser->problem_offset), "not readable as text: %s",
		                     parser->problem);
	if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
		return file_error_at(reader->file, line, "a tab where YAML wants spaces");
	if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '`' && !parser->problem_mark.column)
		return file_error_at(reader->file, line, "a Markdown fence, which is not YAML: remove the line");
	int pasted_line = nearby_no_break_space(reader, line);
	if (pasted_line)
		return file_error_at(reader->file, pasted_line, "a no-break space (U+00A0) is no space to YAML, so then: %s",
		                     parser->problem);
	if (!parser->context || context_line == line)
		return file_error_at(reader->file, line, "%s", parser->problem);
	return file_error_at(reader->file, line, "%s, %s that begins on line %d", parser->problem, parser->context,
	                     context_line);
}

/* PyYAML takes a tab only in quotes, a block or a comment, where libyaml takes one for any space. */
static Error *check_tabs(Reader *reader)
{
	const yaml_event_t *event = &reader->event;
	if (!reader->unsearched || (event->type != YAML_SCALAR_EVENT && event->type != YAML_STREAM_END_EVENT))
		return nullptr;
	bool quoted = event->type == YAML_SCALAR_EVENT && event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
	const char *at = reader->unsearched, *end = reader->text + reader->length;
	for (bool in_comment = false; reader->searched_characters < event->end_mark.index && at < end;
	     at = g_utf8_next_char(at)) {
		bool within = reader->searched_characters++ >= event->start_mark.index;
		in_comment = !within && *at != '\n' && (in_comment || *at == '#');
		if (*at == '\t' && !in_comment && !(within && quoted))
			return file_error_at(reader->file, line_at(reader, at - reader->text),
			                     "a tab outside quotes, which cloud-init cannot read");
	}
	reader->unsearched = at;
	return nullptr;
}

static Error *advance(Reader *reader)
{
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) ? check_tabs(reader) : syntax_error(reader);
}

static Error *copy_node(Reader *reader, const cJSON *node, int depth, cJSON **out)
{
	YamlFile *file = reader->file;
	reader->alias_bytes += 2 * sizeof *node + (node->valuestring ? strlen(node->valuestring) : 0);
	if (reader->alias_bytes > YAML_MAX_BYTES)
		return file_error_at(file, event_line(reader), "aliases expand to more than %d MiB", YAML_MAX_BYTES >> 20);
	g_autoptr(cJSON) copy = cJSON_Duplicate(node, false);
	g_clear_pointer(&copy->string, g_free);
	for (const cJSON *child = node->child; child; child = child->next) {
		cJSON *child_copy = nullptr;
		TRY(file_check_depth(file, event_line(reader), depth + 1));
		TRY(copy_node(reader, child, depth + 1, &child_copy));
		child_copy->string = g_strdup(child->string);
		reader->alias_bytes += child->string ? strlen(child->string) : 0;
		cJSON_AddItemToArray(copy, child_copy);
	}
	file_set_line(file, copy, yaml_line(file, node));
	if (yaml_spelling(file, node))
		g_hash_table_insert(file->spellings, copy, g_strdup(yaml_spelling(file, node)));
	*out = g_steal_pointer(&copy);
	return nullptr;
}

static Error *read_alias(Reader *reader, int depth, cJSON **out)
{
	const char *name = (const char *)reader->event.data.alias.anchor;
	void *node = nullptr;
	if (!g_hash_table_lookup_extended(reader->anchors, name, nullptr, &node))
		return file_error_at(reader->file, event_line(reader), "the alias *%s has no anchor before it", name);
	if (!node)
		return file_error_at(reader->file, event_line(reader), "the alias *%s is used inside its own anchor", name);
	return copy_node(reader, node, depth, out);
}

static Error *read_binary(Reader *reader, const char *text, cJSON **out)
{
	g_autoptr(GString) bytes = nullptr;
	g_autoptr(GString) encoded = g_string_new(text);
	g_string_replace(encoded, " ", "", 0);
	g_autoptr(Error) err = text_from_base64(encoded->str, &bytes);
	if (err)
		return file_error_at(reader->file, event_line(reader), "the !!binary value is not base64");
	if (reader->file->dialect == YAML_CLOUD_INIT) {
		*out = json_str(encoded->str);
		file_set_spelling(reader->file, *out, "!!binary", strlen("!!binary"));
	} else if (g_utf8_validate_len(bytes->str, bytes->len, nullptr)) {
		*out = json_str(bytes->str);
	} else {
		return file_error_at(reader->file, event_line(reader),
		                     "the !!binary value is not text, so JSON cannot hold it");
	}
	return nullptr;
}

/* kubectl ignores a tag that it does not know; cloud-init drops the whole configuration. */
static Error *check_tag(const Reader *reader, const char *tag)
{
	static const char *const known[] = {
		"str",    "int",       "float", "bool",  "null",           "map",  "seq", "set",
		"binary", "timestamp", "omap",  "pairs", "python/unicode", nullptr
	};
	if (!tag || reader->file->dialect != YAML_CLOUD_INIT || str_eq(tag, "!") ||
	    (g_str_has_prefix(tag, CORE_TAG) && g_strv_contains(known, tag + strlen(CORE_TAG))))
		return nullptr;
	g_autofree char *shown = text_sanitize(tag);
	return file_error_at(reader->file, event_line(reader), "unknown tag %s; quote text that begins with !", shown);
}

static bool fits_type(const cJSON *value, const char *type)
{
	if (str_eq(type, "null") || str_eq(type, "bool"))
		return *type == 'n' ? cJSON_IsNull(value) : cJSON_IsBool(value);
	return cJSON_IsNumber(value) || cJSON_IsRaw(value);
}

static Error *read_scalar(Reader *reader, cJSON **out)
{
	YamlFile *file = reader->file;
	const char *text = (const char *)reader->event.data.scalar.value,
	           *tag = (const char *)reader->event.data.scalar.tag;
	size_t length = reader->event.data.scalar.length;
	const char *type = tag && g_str_has_prefix(tag, CORE_TAG) ? tag + strlen(CORE_TAG) : nullptr;
	TRY(check_tag(reader, tag));
	if (str_eq(type, "binary"))
		return read_binary(reader, text, out);

	bool typed = type && g_strv_contains((const char *const[]){ "int", "float", "bool", "null", nullptr }, type);
	bool plain = !tag && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	g_autoptr(cJSON) value = plain || typed ? scalar_resolve(text, file->dialect) : nullptr;
	if (typed && !fits_type(value, type))
		return file_error_at(file, event_line(reader), "the value is not of the type !!%s", type);
	if (cJSON_IsNumber(value) && !isfinite(value->valuedouble))
		return file_error_at(file, event_line(reader), "%s is a number that JSON cannot hold; quote it", text);
	if (plain && file->dialect == YAML_CLOUD_INIT && str_eq(text, "="))
		return file_error_at(file, event_line(reader), "cloud-init cannot read a bare =; quote it");
	*out = value ? value : scalar_text(text, length);
	if (g_steal_pointer(&value) || (plain && file->dialect == YAML_CLOUD_INIT && scalar_is_date(text)))
		file_set_spelling(file, *out, text, length);
	return nullptr;
}

static Error *read_sequence(Reader *reader, int depth, cJSON *list)
{
	for (;;) {
		TRY(advance(reader));
		if (reader->event.type == YAML_SEQUENCE_END_EVENT)
			return nullptr;
		cJSON *element = nullptr;
		TRY(read_node(reader, depth, &element));
		cJSON_AddItemToArray(list, element);
	}
}

/* To kubectl a merge overrides the keys before it; to PyYAML, only those that were merged too. */
static Error *merge_mapping(Reader *reader, int depth, Mapping *mapping, const cJSON *source)
{
	if (!cJSON_IsObject(source))
		return yaml_error(reader->file, source, "<< takes a mapping or a list of mappings");
	JSON_EACH(member, source, "") {
		const cJSON *earlier = mapping_find(mapping, member->string);
		if (earlier && reader->file->dialect == YAML_CLOUD_INIT && !g_hash_table_contains(reader->merged, earlier))
			continue;
		cJSON *copy = nullptr;
		TRY(mapping_check_room(reader->file, mapping, event_line(reader)));
		TRY(copy_node(reader, member, depth, &copy));
		copy->string = g_strdup(member->string);
		g_hash_table_add(reader->merged, copy);
		mapping_put(reader->file, mapping, copy);
	}
	return nullptr;
}

static Error *read_merge(Reader *reader, int depth, Mapping *mapping)
{
	cJSON *source = nullptr;
	TRY(advance(reader));
	TRY(read_node(reader, depth, &source));
	cJSON_AddItemToArray(reader->file->discarded, source);
	if (!cJSON_IsArray(source))
		return merge_mapping(reader, depth, mapping, source);
	/* The first of a list wins, so it goes last. */
	for (const cJSON *item = source->child; item;) {
		item = item->prev;
		TRY(merge_mapping(reader, depth, mapping, item));
		if (item == source->child)
			break;
	}
	return nullptr;
}

static Error *read_key(Reader *reader, int depth, char **out)
{
	const yaml_event_t *event = &reader->event;
	if (event->type == YAML_SCALAR_EVENT && !event->data.scalar.anchor && !event->data.scalar.tag) {
		/* Nearly every key is simple text, which needs no node. */
		const char *text = (const char *)event->data.scalar.value;
		g_autoptr(cJSON) typed = scalar_resolve(text, reader->file->dialect);
		if (!typed && strlen(text) == event->data.scalar.length) {
			*out = g_strdup(text);
			return nullptr;
		}
	}
	cJSON *key = nullptr;
	TRY(read_node(reader, depth, &key));
	cJSON_AddItemToArray(reader->file->discarded, key);
	if (cJSON_IsObject(key) || cJSON_IsArray(key))
		return yaml_error(reader->file, key, "a key cannot be a list or a mapping; quote text that begins with { or [");
	if ((cJSON_IsNull(key) && reader->file->dialect == YAML_KUBECTL) || (cJSON_IsRaw(key) && *key->valuestring == '"'))
		return yaml_error(reader->file, key, "a key cannot be null or hold a NUL");
	*out = cJSON_IsString(key) ? g_strdup(key->valuestring) : json_print(key);
	return nullptr;
}

static Error *read_member(Reader *reader, int depth, Mapping *mapping)
{
	const yaml_event_t *event = &reader->event;
	if (event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
	    str_eq((const char *)event->data.scalar.value, "<<"))
		return read_merge(reader, depth, mapping);

	int line = event_line(reader);
	g_autofree char *key = nullptr;
	cJSON *value = nullptr;
	TRY(mapping_check_room(reader->file, mapping, line));
	TRY(read_key(reader, depth, &key));
	TRY(advance(reader));
	TRY(read_node(reader, depth, &value));
	value->string = g_steal_pointer(&key);
	file_set_line(reader->file, value, line);
	const cJSON *replaced = mapping_put(reader->file, mapping, value);
	if (replaced && !g_hash_table_contains(reader->merged, replaced))
		mapping_note_repeat(reader->file, value, replaced);
	return nullptr;
}

static Error *read_mapping(Reader *reader, int depth, cJSON *object)
{
	g_auto(Mapping) mapping = { .object = object };
	for (;;) {
		TRY(advance(reader));
		if (reader->event.type == YAML_MAPPING_END_EVENT)
			return nullptr;
		TRY(read_member(reader, depth, &mapping));
	}
}

static Error *read_collection(Reader *reader, int depth, cJSON **out)
{
	const yaml_event_t *event = &reader->event;
	bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
	TRY(file_check_depth(reader->file, event_line(reader), depth));
	TRY(check_tag(reader, (const char *)(is_list ? event->data.sequence_start.tag : event->data.mapping_start.tag)));
	g_autoptr(cJSON) node = is_list ? cJSON_CreateArray() : cJSON_CreateObject();
	TRY(is_list ? read_sequence(reader, depth, node) : read_mapping(reader, depth, node));
	*out = g_steal_pointer(&node);
	return nullptr;
}

static const char *event_anchor(const yaml_event_t *event)
{
	switch (event->type) {
	case YAML_SCALAR_EVENT:
		return (const char *)event->data.scalar.anchor;
	case YAML_SEQUENCE_START_EVENT:
		return (const char *)event->data.sequence_start.anchor;
	case YAML_MAPPING_START_EVENT:
		return (const char *)event->data.mapping_start.anchor;
	default:
		return nullptr;
	}
}

/* Reads the node that begins at the current event, and stops on its last. */
static Error *read_node(Reader *reader, int depth, cJSON **out)
{
	int line = event_line(reader);
	TRY(file_check_room(reader->file, line));
	g_autofree char *anchor = g_strdup(event_anchor(&reader->event));
	if (anchor)
		g_hash_table_insert(reader->anchors, g_strdup(anchor), nullptr);
	if (reader->event.type == YAML_ALIAS_EVENT)
		TRY(read_alias(reader, depth, out));
	else
		TRY(reader->event.type == YAML_SCALAR_EVENT ? read_scalar(reader, out)
		                                            : read_collection(reader, depth + 1, out));
	file_set_line(reader->file, *out, line);
	if (anchor)
		g_hash_table_insert(reader->anchors, g_steal_pointer(&anchor), *out);
	return nullptr;
}

static Error *read_documents(Reader *reader)
{
	YamlFile *file = reader->file;
	for (int count = 0; reader->event.type != YAML_STREAM_END_EVENT;) {
		TRY(advance(reader));
		if (reader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (++count > 1 && file->dialect == YAML_CLOUD_INIT)
			return file_error_at(file, event_line(reader), "a second document begins here; cloud-init reads only one");
		cJSON *document = nullptr;
		g_hash_table_remove_all(reader->anchors);
		TRY(advance(reader));
		TRY(read_node(reader, 0, &document));
		cJSON_AddItemToArray(cJSON_IsNull(document) ? file->discarded : file->documents, document);
	}
	return nullptr;
}

Error *read_yaml_stream(YamlFile *file, const char *text, size_t length)
{
	g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	g_autoptr(GHashTable) merged = g_hash_table_new(nullptr, nullptr);
	Reader reader = { .file = file, .text = text, .length = length, .anchors = anchors, .merged = merged };
	if (file->dialect == YAML_CLOUD_INIT && memchr(text, '\t', length))
		reader.unsearched = text;
	yaml_parser_initialize(&reader.parser);
	yaml_parser_set_input_string(&reader.parser, (const guchar *)text, length);
	Error *err = read_documents(&reader);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	return err;
}
