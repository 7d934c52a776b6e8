/* Trees to YAML. libyaml's emitter leaves "true" and "0644" unquoted, and escapes all that is not ASCII. */
#include "file.h"

#include <string.h>

constexpr int INDENT = 2;
/* A parser looks no further than 1,024 characters for the colon of a key. */
constexpr int LONGEST_SIMPLE_KEY = 1000;

static void print_value(GString *out, const cJSON *value, int indent);

static bool is_printable(gunichar c)
{
	if (c < 0xa0)
		return c >= ' ' && c < 0x7f;
	bool reorders =
	    c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
	return !reorders && c != 0xfeff && c != 0xfffe && c != 0xffff && c <= 0x10ffff;
}

/* Whether all of it is printable or among the others. */
static bool needs_no_escape(const char *text, const char *others)
{
	for (const char *at = text; *at; at = g_utf8_next_char(at)) {
		gunichar c = (guchar)*at < 0x80 ? (guchar)*at : g_utf8_get_char_validated(at, -1);
		if (!is_printable(c) && !strchr(others, *at))
			return false;
	}
	return true;
}

static bool reads_as_text(const char *text, YamlDialect dialect)
{
	g_autoptr(cJSON) typed = scalar_resolve(text, dialect);
	return !typed;
}

static bool can_be_plain(const char *text)
{
	size_t length = strlen(text);
	if (length == 0 || strchr(" ?:,[]{}#&*!|>'\"%@`=<", *text) || strchr(" :", text[length - 1]))
		return false;
	if ((*text == '-' && (length == 1 || text[1] == ' ')) || g_str_has_prefix(text, "---") ||
	    g_str_has_prefix(text, "..") || g_str_has_prefix(text, "._"))
		return false;
	return !strstr(text, ": ") && !strstr(text, " #") && needs_no_escape(text, "") &&
	       reads_as_text(text, YAML_KUBECTL) && reads_as_text(text, YAML_CLOUD_INIT) && !scalar_is_date(text);
}

static void append_character(GString *out, const char **cursor)
{
	const char *at = *cursor;
	gunichar c = g_utf8_get_char_validated(at, -1);
	*cursor = c > 0x10ffff ? at + 1 : g_utf8_next_char(at);
	if (is_printable(c))
		g_string_append_len(out, at, *cursor - at);
	else
		g_string_append_printf(out, "\\u%04x", c > 0x10ffff ? 0xfffd : c);
}

static void print_quoted(GString *out, const char *text)
{
	static const char escaped[] = "\"\\\n\t\r", letters[] = "\"\\ntr";
	g_string_append_c(out, '"');
	for (const char *at = text; *at;) {
		const char *special = strchr(escaped, *at);
		if (!special) {
			append_character(out, &at);
			continue;
		}
		g_string_append_c(out, '\\');
		g_string_append_c(out, letters[special - escaped]);
		at++;
	}
	g_string_append_c(out, '"');
}

static void print_one_line(GString *out, const char *text)
{
	if (can_be_plain(text))
		g_string_append(out, text);
	else if (strpbrk(text, "\"\\") && !strchr(text, '\'') && needs_no_escape(text, ""))
		g_string_append_printf(out, "'%s'", text);
	else
		print_quoted(out, text);
}

static void print_indent(GString *out, int indent)
{
	for (int i = 0; i < indent; i++)
		g_string_append_c(out, ' ');
}

static void print_block(GString *out, const char *text, int indent)
{
	g_string_append_c(out, '|');
	if (g_ascii_isspace(*text))
		g_string_append_c(out, '0' + INDENT);
	g_string_append(out, !g_str_has_suffix(text, "\n") ? "-\n" : g_str_has_suffix(text, "\n\n") ? "+\n" : "\n");
	for (const char *line = text; *line;) {
		size_t length = strcspn(line, "\n");
		print_indent(out, length ? indent : 0);
		g_string_append_len(out, line, length);
		g_string_append_c(out, '\n');
		line += length + (line[length] == '\n');
	}
}

static void print_number(GString *out, const cJSON *number)
{
	if (number->valuedouble == number->valueint) {
		g_string_append_printf(out, "%d", number->valueint);
		return;
	}
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", number->valuedouble), nullptr) !=
	    number->valuedouble)
		g_ascii_dtostr(text, sizeof text, number->valuedouble);
	/* PyYAML wants a point before an exponent. */
	size_t mantissa = strcspn(text, "e");
	g_string_append_printf(out, "%.*s%s%s", (int)mantissa, text, text[mantissa] && !strchr(text, '.') ? ".0" : "",
	                       text + mantissa);
}

static void print_scalar(GString *out, const cJSON *value, int indent)
{
	const char *text = cJSON_GetStringValue(value);
	if (text && strchr(text, '\n') && text[strspn(text, "\n \t")] && needs_no_escape(text, "\n\t")) {
		print_block(out, text, MAX(indent, INDENT));
		return;
	}
	if (text)
		print_one_line(out, text);
	else if (cJSON_IsNumber(value))
		print_number(out, value);
	else if (cJSON_IsRaw(value))
		for (const char *at = value->valuestring; *at;)
			append_character(out, &at);
	else if (cJSON_IsBool(value))
		g_string_append(out, cJSON_IsTrue(value) ? "true" : "false");
	else
		g_string_append(out, cJSON_IsObject(value) ? "{}" : cJSON_IsArray(value) ? "[]" : "null");
	g_string_append_c(out, '\n');
}

static void print_member(GString *out, const cJSON *member, int indent)
{
	size_t start = out->len;
	print_one_line(out, member->string);
	if (out->len - start > LONGEST_SIMPLE_KEY) {
		g_string_append_c(g_string_insert(out, start, "? "), '\n');
		print_indent(out, indent);
	}
	g_string_append_len(out, member->child ? ":\n" : ": ", 2);
	/* As kubectl prints it, a list is not indented under its key. */
	int inner = member->child && cJSON_IsArray(member) ? indent : indent + INDENT;
	print_indent(out, member->child ? inner : 0);
	print_value(out, member, inner);
}

/* The first line's indentation is already written. */
static void print_value(GString *out, const cJSON *value, int indent)
{
	if (!value || !value->child) {
		print_scalar(out, value, indent);
		return;
	}
	for (const cJSON *child = value->child; child; child = child->next) {
		print_indent(out, child == value->child ? 0 : indent);
		if (cJSON_IsObject(value)) {
			print_member(out, child, indent);
		} else {
			g_string_append_len(out, "- ", 2);
			print_value(out, child, indent + INDENT);
		}
	}
}

char *yaml_print(const cJSON *value)
{
	GString *out = g_string_sized_new(1024);
	print_value(out, value, 0);
	return g_string_free(out, false);
}
