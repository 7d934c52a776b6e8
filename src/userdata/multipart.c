/* MIME multipart user-data. */
#include "formats.h"

#include <slipway/base/text.h>

/* Where the headers end and the body begins. */
static const char *find_body(const char *text)
{
	for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
		if (line[strspn(line, "\r")] == '\n')
			return strchr(line, '\n') + 1;
		if (!strchr(line, '\n'))
			break;
	}
	return text + strlen(text);
}

/* What the pattern's one group matches in the headers, or null. */
static char *header_value(const char *text, const char *pattern)
{
	g_autofree char *headers = g_strndup(text, find_body(text) - text);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, nullptr);
	g_autoptr(GMatchInfo) match = nullptr;
	return g_regex_match(regex, headers, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

static char *header_word(const char *text, const char *name)
{
	g_autofree char *pattern = g_strdup_printf("^%s:\\s*([^;\\s]+)", name);
	g_autofree char *word = header_value(text, pattern);
	return word ? g_ascii_strdown(word, -1) : nullptr;
}

static Error *unpack_body(const char *body, GString **out)
{
	g_autoptr(GString) bytes = nullptr;
	TRY(text_from_base64(body, &bytes));
	if (is_gzip(bytes))
		return gzip_unpack(bytes, out);
	*out = g_steal_pointer(&bytes);
	return nullptr;
}

static cJSON *read_part(Origin origin, const char *text, int depth)
{
	g_autofree char *type = header_word(text, "Content-Type"),
	                *encoding = header_word(text, "Content-Transfer-Encoding");
	const char *body = find_body(text);
	if (type && g_str_has_prefix(type, "multipart/"))
		return cloud_init_read_part(&origin, type, text, depth + 1);
	origin.offset += origin.packed ? 0 : count_lines(text, body);
	if (str_eq(encoding, "quoted-printable")) {
		origin_report(&origin, FINDING_NOTE, 1, "unchecked: the part is quoted-printable");
		return nullptr;
	}
	g_autoptr(GString) unpacked = nullptr;
	g_autoptr(Error) err = str_eq(encoding, "base64") ? unpack_body(body, &unpacked) : nullptr;
	if (err) {
		origin_report(&origin, FINDING_ERROR, 1, "%s", err->message);
		return nullptr;
	}
	origin.packed |= unpacked != nullptr;
	bool says_only_gzip = type && g_str_has_prefix(type, "application/") && strstr(type, "zip");
	return cloud_init_read_part(&origin, says_only_gzip ? nullptr : type, unpacked ? unpacked->str : body, depth + 1);
}

/* Unless a part says how to merge, each of its keys replaces the same key of the parts before it. */
static void check_merging(const Origin *origin, const char *text, const cJSON *config, GHashTable *seen)
{
	g_autofree char *merge_type = header_word(text, "(?:X-)?Merge-Type");
	bool merges = merge_type || json_get(config, "merge_how") || json_get(config, "merge_type");
	for (const cJSON *key = cJSON_IsObject(config) ? config->child : nullptr; key; key = key->next)
		if (!g_hash_table_add(seen, g_strdup(key->string)) && !merges)
			origin_report(origin, FINDING_WARNING, 1,
			              "its %.60s replaces that of an earlier part; set merge_how to keep both", key->string);
}

/* The next line that is the delimiter, or null. */
static const char *find_delimiter(const char *text, const char *delimiter)
{
	for (const char *at = text; (at = strstr(at, delimiter)); at++) {
		const char *rest = at + strlen(delimiter);
		rest += g_str_has_prefix(rest, "--") ? 2 : 0;
		if ((at == text || at[-1] == '\n') && strchr("\n", rest[strspn(rest, " \t\r")]))
			return at;
	}
	return nullptr;
}

static void read_parts(const Origin *whole, const char *text, const char *delimiter, int depth)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	const char *at = find_delimiter(find_body(text), delimiter);
	int count = 0, line = at ? count_lines(text, at) : 0;
	while (at && at[strlen(delimiter)] != '-' && strchr(at, '\n')) {
		const char *start = strchr(at, '\n') + 1, *end = find_delimiter(start, delimiter);
		g_autofree char *part = end ? g_strndup(start, end - start) : g_strdup(start);
		g_autofree char *name =
		    whole->part ? g_strdup_printf("%s.%d", whole->part, ++count) : g_strdup_printf("part %d", ++count);
		Origin origin = { whole->findings, name, whole->offset + (whole->packed ? 0 : line + 1), whole->packed };
		g_autoptr(cJSON) config = read_part(origin, part, depth);
		check_merging(&origin, part, config, seen);
		line += 1 + count_lines(part, part + strlen(part));
		at = end;
	}
	if (count == 0)
		origin_report(whole, FINDING_ERROR, 1, "no part begins with the boundary that Content-Type names");
	else if (!at)
		origin_report(whole, FINDING_WARNING, line, "the closing boundary is missing, so the data may be cut short");
}

void multipart_read(const Origin *origin, const char *text, int depth)
{
	Origin trimmed = *origin;
	const char *start = text + strspn(text, " \t\r\n");
	trimmed.offset += trimmed.packed ? 0 : count_lines(text, start);
	g_autofree char *type = header_word(start, "Content-Type");
	g_autofree char *boundary = header_value(start, "\\bboundary=(?|\"([^\"\\n]{1,200})\"|([^;\\s]{1,200}))");
	g_autofree char *delimiter = g_strconcat("--", boundary, nullptr);
	if (!type || !g_str_has_prefix(type, "multipart/"))
		cJSON_Delete(read_part(trimmed, start, depth));
	else if (boundary)
		read_parts(&trimmed, start, delimiter, depth);
	else
		origin_report(&trimmed, FINDING_ERROR, 1, "Content-Type names no boundary");
}
