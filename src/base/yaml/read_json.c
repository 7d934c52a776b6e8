/* Strict JSON with the line of each node. cJSON gives no lines, and takes text that Go refuses, such as 0644. */
#include "file.h"

#include <string.h>

typedef struct {
	YamlFile *file;
	const char *at, *end;
	int line;
} Reader;

static Error *read_value(Reader *reader, int depth, cJSON **out);

static Error *refuse(const Reader *reader, const char *cause)
{
	return file_error_at(reader->file, reader->line, "not valid JSON: %s", cause);
}

/* The next character that is not white space; NUL at the end. */
static char peek(Reader *reader)
{
	for (; reader->at < reader->end; reader->at++) {
		if (*reader->at == '\n')
			reader->line++;
		else if (*reader->at != ' ' && *reader->at != '\t' && *reader->at != '\r')
			return *reader->at;
	}
	return '\0';
}

static bool accept(Reader *reader, char wanted)
{
	bool found = peek(reader) == wanted;
	reader->at += found;
	return found;
}

static Error *read_string(Reader *reader, cJSON **out)
{
	const char *start = reader->at, *at = start + 1;
	for (; at < reader->end && *at != '"'; at += *at == '\\' ? 2 : 1)
		if ((guchar)*at < ' ')
			return refuse(reader, "a string holds a raw line break or control character");
	if (at >= reader->end)
		return refuse(reader, "a string is not closed");
	reader->at = at + 1;
	if (!g_utf8_validate_len(start, at - start, nullptr))
		return refuse(reader, "a string is not UTF-8");
	g_autoptr(Error) err = json_parse(start, reader->at - start, out);
	return err ? refuse(reader, "a string holds a bad escape") : nullptr;
}

static bool is_number(const char *word)
{
	const char *digits = word + (*word == '-'), *point = strchr(word, '.');
	return g_ascii_isdigit(*digits) && !(*digits == '0' && g_ascii_isdigit(digits[1])) &&
	       (!point || g_ascii_isdigit(point[1]));
}

static Error *read_word(Reader *reader, cJSON **out)
{
	const char *start = reader->at;
	while (reader->at < reader->end && *reader->at && (g_ascii_isalnum(*reader->at) || strchr("+-.", *reader->at)))
		reader->at++;
	g_autofree char *word = g_strndup(start, reader->at - start);
	if (!*word)
		return refuse(reader, start == reader->end ? "the text ends too soon" : "expected a value");
	g_autoptr(Error) err = nullptr;
	if ((!g_ascii_isalpha(*word) && !is_number(word)) || (err = json_parse(word, strlen(word), out)))
		return file_error_at(reader->file, reader->line, "not valid JSON: %.40s is no JSON value", word);
	file_set_spelling(reader->file, *out, word, strlen(word));
	return nullptr;
}

static Error *read_member(Reader *reader, int depth, Mapping *mapping)
{
	g_autoptr(cJSON) key = nullptr;
	if (peek(reader) != '"')
		return refuse(reader, "expected a key in double quotes");
	int line = reader->line;
	TRY(mapping_check_room(reader->file, mapping, line));
	TRY(read_string(reader, &key));
	if (!cJSON_IsString(key))
		return refuse(reader, "a key holds a NUL");
	if (!accept(reader, ':'))
		return refuse(reader, "expected a colon after the key");
	cJSON *value = nullptr;
	TRY(read_value(reader, depth, &value));
	value->string = g_steal_pointer(&key->valuestring);
	file_set_line(reader->file, value, line);
	mapping_note_repeat(reader->file, value, mapping_put(reader->file, mapping, value));
	return nullptr;
}

static Error *read_element(Reader *reader, int depth, cJSON *list)
{
	cJSON *value = nullptr;
	TRY(read_value(reader, depth, &value));
	cJSON_AddItemToArray(list, value);
	return nullptr;
}

static Error *read_collection(Reader *reader, int depth, cJSON **out)
{
	TRY(file_check_depth(reader->file, reader->line, depth));
	char closer = *reader->at++ == '{' ? '}' : ']';
	g_autoptr(cJSON) node = closer == '}' ? cJSON_CreateObject() : cJSON_CreateArray();
	g_auto(Mapping) mapping = { .object = node };
	while (!accept(reader, closer)) {
		if (node->child && !accept(reader, ','))
			return refuse(reader, peek(reader) ? "expected a comma or a closing bracket" : "the text ends too soon");
		int comma_line = reader->line;
		if (peek(reader) == closer)
			return file_error_at(reader->file, comma_line, "not valid JSON: a comma before a closing bracket");
		TRY(closer == '}' ? read_member(reader, depth, &mapping) : read_element(reader, depth, node));
	}
	*out = g_steal_pointer(&node);
	return nullptr;
}

static Error *read_value(Reader *reader, int depth, cJSON **out)
{
	char first = peek(reader);
	int line = reader->line;
	TRY(file_check_room(reader->file, line));
	if (first == '{' || first == '[')
		TRY(read_collection(reader, depth + 1, out));
	else
		TRY(first == '"' ? read_string(reader, out) : read_word(reader, out));
	file_set_line(reader->file, *out, line);
	return nullptr;
}

Error *read_json_stream(YamlFile *file, const char *text, size_t length)
{
	Reader reader = { .file = file, .at = text, .end = text + length, .line = 1 };
	for (peek(&reader); reader.at < reader.end; peek(&reader))
		TRY(read_element(&reader, 0, file->documents));
	return nullptr;
}
