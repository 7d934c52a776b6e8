/* cloud-init's formats, which their first line tells apart. */
#include "formats.h"

#include <slipway/base/text.h>

#define BLANKS " \t\r\n"
constexpr int MIME_WINDOW = 4096;
constexpr int MAX_NESTING = 8;

typedef struct {
	const Origin *origin;
	const char *text;
	int depth;
	bool branches;
} Piece;

typedef struct {
	const char *header, *mime_type, *name;
	UserDataFormat format;
	/* It may give the tree of a cloud-config. Null when there is nothing to check. */
	cJSON *(*read)(Piece piece);
} Format;

static const Format *format_of(const char *text);

int count_lines(const char *from, const char *to)
{
	int count = 0;
	for (; from < to; from++)
		count += *from == '\n';
	return count;
}

static YamlFile *parse_piece(const Piece *piece)
{
	GPtrArray *findings = piece->origin->findings;
	guint before = findings->len;
	YamlFile *file = origin_parse(piece->origin, piece->text, strlen(piece->text), YAML_CLOUD_INIT);
	if (!file && piece->branches) {
		g_ptr_array_set_size(findings, before);
		origin_report(piece->origin, FINDING_NOTE, 1,
		              "unchecked: the template is not YAML until its conditions are decided");
	}
	return file;
}

/* A tree holds !!binary content as its base64, so the file's encoding has to say so. */
static void spell_out_binary(const YamlFile *file, const cJSON *root)
{
	JSON_EACH(entry, root, "write_files") {
		cJSON *content = json_get(entry, "content");
		const char *encoding = json_get_str(entry, "encoding", "");
		g_autoptr(GString) once = nullptr;
		if (!str_eq(yaml_spelling(file, content), "!!binary"))
			continue;
		g_autoptr(Error) err = strstr(encoding, "64") ? text_from_base64(content->valuestring, &once) : nullptr;
		if (once)
			str_replace(&content->valuestring, g_strdup(once->str));
		else
			json_set(entry, "encoding", json_str(*encoding == 'g' ? "gzip+base64" : "base64"));
	}
}

static cJSON *read_cloud_config(Piece piece)
{
	g_autoptr(YamlFile) file = parse_piece(&piece);
	cJSON *root = file ? yaml_documents(file)->child : nullptr;
	if (file && !root)
		origin_report(piece.origin, piece.depth ? FINDING_WARNING : FINDING_ERROR, 1,
		              "this cloud-config is empty; write {} if that is meant");
	if (!root)
		return nullptr;
	rules_check((Checker){ .origin = piece.origin, .file = file, .root = root, .branches = piece.branches },
	            "cloud-config", "root");
	spell_out_binary(file, root);
	return cJSON_DetachItemViaPointer(yaml_documents(file), root);
}

static cJSON *read_archive(Piece piece)
{
	g_autoptr(YamlFile) file = parse_piece(&piece);
	cJSON *root = file ? yaml_documents(file)->child : nullptr;
	if (root)
		rules_check((Checker){ .origin = piece.origin, .file = file, .root = root }, "cloud-config", "archive");
	int count = 0;
	JSON_EACH(entry, root, "") {
		const char *text = json_get_str(entry, cJSON_IsString(entry) ? "" : "content", "");
		g_autofree char *part = g_strdup_printf("part %d", ++count);
		Origin origin = { piece.origin->findings, part, piece.origin->offset + yaml_line(file, entry) - 1, true };
		cJSON_Delete(cloud_init_read_part(&origin, json_get_str(entry, "type", nullptr), text, piece.depth + 1));
	}
	return nullptr;
}

static cJSON *read_script(Piece piece)
{
	const char *interpreter = piece.text + strspn(piece.text, BLANKS);
	if (!g_str_has_prefix(interpreter, "#!") || interpreter[2 + strspn(interpreter + 2, " \t")] != '/')
		origin_report(piece.origin, FINDING_WARNING, 1,
		              "a script should begin with #! and its interpreter's full path");
	return nullptr;
}

static cJSON *read_include(Piece piece)
{
	g_auto(GStrv) lines = g_strsplit(piece.text, "\n", -1);
	for (int i = 0; lines[i]; i++) {
		const char *line = g_strstrip(lines[i]);
		if (*line && *line != '#' && *line != '/' && !g_uri_peek_scheme(line) && !strstr(line, JINJA_VALUE))
			origin_report(piece.origin, FINDING_ERROR, i + 1, "expected a URL");
	}
	origin_report(piece.origin, FINDING_NOTE, 1, "unchecked: what is included is not fetched");
	return nullptr;
}

static cJSON *read_multipart(Piece piece)
{
	multipart_read(piece.origin, piece.text, piece.depth);
	return nullptr;
}

static const char *after_first_line(const char *text)
{
	text += strspn(text, BLANKS);
	text += strcspn(text, "\n");
	return text + (*text == '\n');
}

static cJSON *read_template(Piece piece)
{
	const char *body = after_first_line(piece.text);
	Origin origin = *piece.origin;
	origin.offset += origin.packed ? 0 : count_lines(piece.text, body);
	g_autoptr(GString) outline = jinja_outline(&origin, body, &piece.branches);
	const Format *format = outline ? format_of(outline->str) : nullptr;
	if (outline && (!format || format->read == read_template || format->read == read_multipart))
		origin_report(&origin, FINDING_ERROR, 1, "expected #cloud-config or #! after the jinja header");
	else if (format && format->read)
		cJSON_Delete(format->read((Piece){ &origin, outline->str, piece.depth, piece.branches }));
	return nullptr;
}

/* A header comes before any that it begins with. */
static const Format formats[] = {
	{ "#cloud-config-archive", "text/cloud-config-archive", "cloud-config archive", USERDATA_MULTIPART, read_archive },
	{ "#cloud-config-jsonp", "text/cloud-config-jsonp", "cloud-config patch", USERDATA_SCRIPT },
	{ "#cloud-config", "text/cloud-config", "cloud-config", USERDATA_CLOUD_CONFIG, read_cloud_config },
	{ "## template: jinja", "text/jinja2", "jinja template", USERDATA_CLOUD_CONFIG, read_template },
	{ "#!", "text/x-shellscript", "script", USERDATA_SCRIPT, read_script },
	{ "#cloud-boothook", "text/cloud-boothook", "boot hook", USERDATA_SCRIPT },
	{ "#part-handler", "text/part-handler", "part handler", USERDATA_SCRIPT },
	{ "#include", "text/x-include", "include list", USERDATA_INCLUDE, read_include },
	{ nullptr, "multipart/", "MIME multipart", USERDATA_MULTIPART, read_multipart },
};
static const Format *const multipart = &formats[G_N_ELEMENTS(formats) - 1];

static const Format *format_of(const char *text)
{
	text += strspn(text, BLANKS);
	for (const Format *format = formats; format->header; format++)
		if (g_ascii_strncasecmp(text, format->header, strlen(format->header)) == 0)
			return format;
	return nullptr;
}

static const Format *format_of_type(const char *type)
{
	for (const Format *format = formats; format <= multipart; format++)
		if (g_str_has_prefix(type, format->mime_type))
			return format;
	return nullptr;
}

cJSON *cloud_init_read_part(const Origin *origin, const char *type, const char *text, int depth)
{
	bool by_header = !type || str_eq(type, "text/plain") || str_eq(type, "text/x-not-multipart") ||
	                 (str_eq(type, "text/x-shellscript") && format_of(text));
	const Format *format = by_header ? format_of(text) : format_of_type(type);
	if (depth > MAX_NESTING)
		origin_report(origin, FINDING_ERROR, 1, "parts are nested more than %d deep", MAX_NESTING);
	else if (!format)
		origin_report(origin, FINDING_WARNING, 1, "cloud-init ignores a part of this type");
	else if (format->read)
		return format->read((Piece){ .origin = origin, .text = text, .depth = depth });
	return nullptr;
}

static int mime_version_line(const char *text)
{
	g_autofree char *start = g_strndup(text, MIME_WINDOW);
	const char *found = strcasestr(start, "mime-version:");
	return found ? count_lines(start, found) + 1 : 0;
}

bool cloud_init_read(UserData *data)
{
	const Origin origin = { .findings = data->findings };
	const char *text = data->text->str, *start = text + strspn(text, BLANKS);
	const Format *format = format_of(text);
	int mime_line = mime_version_line(text);
	if (!format && (!mime_line || *start == '{' || !strcasestr(text, "content-type:")))
		return false;
	if (format && mime_line)
		origin_report(&origin, FINDING_WARNING, mime_line,
		              "with MIME-Version: this near its start, cloud-init reads the data as a MIME message");
	format = format ? format : multipart;
	if (format->format != USERDATA_SCRIPT && strlen(text) != data->text->len)
		origin_report(&origin, FINDING_ERROR, count_lines(text, text + strlen(text)) + 1,
		              "not readable as text: it holds a NUL");
	data->tree = format->read ? format->read((Piece){ .origin = &origin, .text = text }) : nullptr;

	const Format *inner = format->read == read_template ? format_of(after_first_line(text)) : nullptr;
	data->format = inner ? inner->format : format->format;
	data->format_name = inner ? g_strconcat(inner->name, " (jinja)", nullptr) : g_strdup(format->name);
	/* At boot, blanks before the header and its letter case do not count, but they do to the kernel and the schema. */
	g_string_erase(data->text, 0, start - text);
	if (format->header)
		g_string_overwrite(data->text, 0, format->header);
	return true;
}
