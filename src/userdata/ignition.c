/* Ignition as JSON and in its YAML form. */
#include "formats.h"

#include <slipway/base/text.h>

static const char *const versions[] = {
	"2.3.0", "3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0", "3.6.0", nullptr
};

void ignition_check(UserData *data, Checker checker)
{
	const cJSON *node = json_get(checker.root, "ignition.version");
	const char *version = json_get_str(node, "", "");
	if (!g_strv_contains(versions, version)) {
		origin_report(checker.origin, FINDING_ERROR,
		              checker.file ? yaml_line(checker.file, node ? node : checker.root) : 0,
		              "ignition.version %s: expected one of 3.0.0 to 3.6.0, such as 3.4.0, or Cluster API's 2.3.0",
		              node ? "is not known" : "is required");
		return;
	}
	data->format_name = g_strconcat("Ignition ", version, nullptr);
	checker.version = g_ascii_strtod(version, nullptr);
	rules_check(checker, checker.version < 3 ? "ignition-2" : "ignition-3", "root");
}

static const char *why_not_user_data(const char *text, const cJSON *root)
{
	g_autoptr(GString) decoded = nullptr;
	g_autoptr(Error) not_base64 = text_from_base64(text, &decoded);
	if (!text[strspn(text, " \t\r\n")])
		return "there is nothing in it";
	if (json_get(root, "variant") && json_get(root, "version"))
		return "this is Butane, which slipway does not translate; run butane on it, and use the Ignition that it prints";
	if (json_get(root, "apiVersion") && json_get(root, "kind"))
		return "this is a Kubernetes object, not user-data";
	if (decoded && (is_gzip(decoded) || strspn(decoded->str, "#{")))
		return "this is user-data in base64; decode it first";
	if (strstr(text, "cloud-config"))
		return "#cloud-config must be the very first line, spelt just so, or the machine boots unconfigured";
	return "not user-data: expected a first line of #cloud-config, #! or ## template: jinja, a MIME multipart, or "
	       "Ignition with ignition.version; a machine would boot unconfigured";
}

void ignition_read(UserData *data)
{
	const Origin origin = { .findings = data->findings };
	const char *text = data->text->str;
	bool is_json = text[strspn(text, " \t\r\n")] == '{';
	bool meant = is_json || g_regex_match_simple("^[\"']?ignition[\"']? *:", text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
	g_autoptr(YamlFile) file = origin_parse(&origin, text, data->text->len, is_json ? YAML_JSON : YAML_KUBECTL);
	cJSON *root = file ? yaml_documents(file)->child : nullptr;
	if (!meant || json_get(root, "variant") || json_get(root, "apiVersion")) {
		g_ptr_array_set_size(data->findings, 0);
		origin_report(&origin, FINDING_ERROR, 1, "%s", why_not_user_data(text, root));
		return;
	}
	data->format = USERDATA_IGNITION;
	if (!root)
		return;
	ignition_check(data, (Checker){ .origin = &origin, .file = file, .root = root, .is_json = is_json });
	data->tree = cJSON_DetachItemViaPointer(yaml_documents(file), root);
	if (!is_json)
		g_string_free(g_steal_pointer(&data->text), true);
}

void ignition_add_file(cJSON *tree, const char *path, int mode, const char *text)
{
	bool is_old = json_is(tree, "ignition.version", "2.3.0");
	json_set(tree, "storage.files[]",
	         JSON_OBJECT({ "filesystem", is_old ? json_str("root") : nullptr }, { "path", json_str(path) },
	                     { "mode", json_int(mode) }, { "overwrite", json_bool(true) },
	                     { "contents.inline", json_str(text) }));
}

static void replace_member(cJSON *object, cJSON *member, const char *key, cJSON *value)
{
	value->string = g_strdup(key);
	cJSON_ReplaceItemViaPointer(object, member, value);
}

void ignition_encode(cJSON *node)
{
	JSON_EACH(child, node, "")
		ignition_encode(child);
	cJSON *contents = json_member(node, "inline");
	if (!cJSON_IsString(contents))
		return;
	g_autoptr(GString) bytes = g_string_new(contents->valuestring);
	g_autoptr(GString) packed = json_is(node, "compression", "gzip") ? gzip_pack(bytes) : nullptr;
	g_autofree char *url = data_url_encode(packed ? packed : bytes);
	json_set_member(node, "source", nullptr);
	replace_member(node, contents, "source", json_str(url));
}

static void decode_resource(cJSON *resource, cJSON *source)
{
	g_autoptr(GString) bytes = nullptr, unpacked = nullptr;
	if (!g_str_has_prefix(source->valuestring, "data:") || data_url_decode(source->valuestring, &bytes))
		return;
	g_autoptr(Error) err = json_is(resource, "compression", "gzip") ? gzip_unpack(bytes, &unpacked) : nullptr;
	const GString *contents = unpacked ? unpacked : bytes;
	if (!err && g_utf8_validate_len(contents->str, contents->len, nullptr))
		replace_member(resource, source, "inline", json_str(contents->str));
}

void ignition_decode(cJSON *node)
{
	JSON_EACH(child, node, "")
		ignition_decode(child);
	cJSON *source = json_member(node, "source"), *mode = json_member(node, "mode");
	if (cJSON_IsString(source))
		decode_resource(node, source);
	if (cJSON_IsNumber(mode) && mode->valueint > 0) {
		g_autofree char *octal = g_strdup_printf("0%03o", mode->valueint);
		replace_member(node, mode, "mode", cJSON_CreateRaw(octal));
	}
}
