#include "formats.h"

static const char *const general_names[] = {
	[USERDATA_UNKNOWN] = "user-data",
	[USERDATA_CLOUD_CONFIG] = "cloud-config",
	[USERDATA_IGNITION] = "Ignition",
	[USERDATA_KUBEADM] = "KubeadmConfig spec",
};

static UserData *userdata_new(const char *name, UserDataFormat format)
{
	UserData *data = g_new0(UserData, 1);
	data->name = g_strdup(name);
	data->format = format;
	data->findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
	return data;
}

void userdata_free(UserData *data)
{
	if (!data)
		return;
	g_free(data->name);
	g_free(data->format_name);
	g_ptr_array_unref(data->findings);
	if (data->text)
		g_string_free(data->text, true);
	cJSON_Delete(data->tree);
	g_free(data);
}

/* What an editor adds in saving, any of which would leave a machine unconfigured or a script unable to run. */
static void undo_editor_habits(GString *text)
{
	if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff")) {
		g_autofree char *utf8 = g_convert(text->str, text->len, "UTF-8", "UTF-16", nullptr, nullptr, nullptr);
		if (utf8)
			g_string_assign(text, utf8);
	}
	if (g_str_has_prefix(text->str, "\xef\xbb\xbf"))
		g_string_erase(text, 0, 3);
	const char *line_end = strchr(text->str, '\n');
	if (!line_end || line_end == text->str || line_end[-1] != '\r' ||
	    !g_utf8_validate_len(text->str, text->len, nullptr))
		return;
	char *to = text->str;
	for (const char *from = text->str; *from; from++)
		if (from[0] != '\r' || from[1] != '\n')
			*to++ = *from;
	g_string_truncate(text, to - text->str);
}

Error *userdata_unpack(const char *bytes, size_t length, GString **out)
{
	if (length > USERDATA_MAX_BYTES)
		return error_new(ERR_INVALID, "larger than the limit of %d MiB", USERDATA_MAX_BYTES >> 20);
	g_autoptr(GString) given = g_string_new_len(bytes, length);
	if (is_gzip(given))
		TRY(gzip_unpack(given, out));
	else
		*out = g_steal_pointer(&given);
	undo_editor_habits(*out);
	return nullptr;
}

static int compare_lines(const void *a, const void *b)
{
	return (*(Finding *const *)a)->line - (*(Finding *const *)b)->line;
}

UserData *userdata_read(const char *name, const char *bytes, size_t length)
{
	UserData *data = userdata_new(name, USERDATA_UNKNOWN);
	g_autoptr(Error) err = userdata_unpack(bytes, length, &data->text);
	if (err)
		origin_report(&(Origin){ .findings = data->findings }, FINDING_ERROR, 0, "%s", err->message);
	else if (!cloud_init_read(data))
		ignition_read(data);
	g_ptr_array_sort(data->findings, compare_lines);
	return data;
}

UserData *userdata_read_kubeadm(const char *name, const char *text, size_t length)
{
	UserData *data = userdata_new(name, USERDATA_KUBEADM);
	const Origin origin = { .findings = data->findings };
	g_autoptr(YamlFile) file = origin_parse(&origin, text, length, YAML_KUBECTL);
	cJSON *root = file ? yaml_documents(file)->child : nullptr;
	if (file && (!root || json_get(root, "ignition.version") || g_str_has_prefix(text, "#cloud-config"))) {
		origin_report(
		    &origin, FINDING_ERROR, 1,
		    "expected a KubeadmConfig spec, with keys such as files and preKubeadmCommands: this user-data is made from one");
	} else if (root) {
		rules_check((Checker){ .origin = &origin, .file = file, .root = root }, "kubeadm", "root");
		data->tree = cJSON_DetachItemViaPointer(yaml_documents(file), root);
	}
	g_ptr_array_sort(data->findings, compare_lines);
	return data;
}

UserData *userdata_from_tree(const char *name, UserDataFormat format, cJSON *tree, bool jinja)
{
	UserData *data = userdata_new(name, format);
	data->tree = tree;
	data->jinja = jinja;
	const Checker checker = { .origin = &(Origin){ .findings = data->findings }, .root = tree };
	if (format == USERDATA_IGNITION)
		ignition_check(data, checker);
	else
		rules_check(checker, "cloud-config", "root");
	return data;
}

UserDataFormat userdata_format(const UserData *data)
{
	return data->format;
}

const char *userdata_format_name(const UserData *data)
{
	return data->format_name ? data->format_name : general_names[data->format];
}

const GPtrArray *userdata_findings(const UserData *data)
{
	return data->findings;
}

const cJSON *userdata_tree(const UserData *data)
{
	return data->tree;
}

const Finding *userdata_first(const UserData *data, Severity severity)
{
	ARRAY_EACH(const Finding, finding, data->findings)
		if (finding->severity == severity)
			return finding;
	return nullptr;
}

char *userdata_describe(const UserData *data, const Finding *finding)
{
	static const char *const labels[] = {
		[FINDING_ERROR] = "", [FINDING_WARNING] = "warning: ", [FINDING_NOTE] = "note: "
	};
	g_autofree char *line = finding->line ? g_strdup_printf(":%d", finding->line) : g_strdup("");
	return g_strconcat(data->name, line, ": ", labels[finding->severity], finding->path, *finding->path ? ": " : "",
	                   finding->cause, nullptr);
}

Error *userdata_check(const UserData *data)
{
	const Finding *finding = userdata_first(data, FINDING_ERROR);
	g_autofree char *text = finding ? userdata_describe(data, finding) : nullptr;
	return text ? error_new(ERR_INVALID, "%s", text) : nullptr;
}

static bool set_ignition_hostname(cJSON *tree, const char *hostname)
{
	JSON_EACH(list, tree, "storage")
		if (json_find(list, "path", "/etc/hostname"))
			return false;
	g_autofree char *line = g_strconcat(hostname, "\n", nullptr);
	ignition_add_file(tree, "/etc/hostname", 0644, line);
	return true;
}

static bool set_cloud_config_hostname(cJSON *tree, const char *hostname)
{
	if (json_get(tree, "hostname") || json_get(tree, "fqdn"))
		return false;
	json_set(tree, "hostname", json_str(hostname));
	return true;
}

void userdata_set_hostname(UserData *data, const char *hostname)
{
	if (!data->tree || userdata_first(data, FINDING_ERROR))
		return;
	bool changed = data->format == USERDATA_IGNITION ? set_ignition_hostname(data->tree, hostname)
	                                                 : set_cloud_config_hostname(data->tree, hostname);
	if (changed && data->text)
		g_string_free(g_steal_pointer(&data->text), true);
}

Error *userdata_render(const UserData *data, GString **out)
{
	TRY(userdata_check(data));
	if (data->text) {
		*out = g_string_new_len(data->text->str, data->text->len);
	} else if (data->format == USERDATA_IGNITION) {
		g_autoptr(cJSON) encoded = json_copy(data->tree);
		ignition_encode(encoded);
		g_autofree char *json = json_print(encoded);
		*out = g_string_append_c(g_string_new(json), '\n');
	} else {
		g_autofree char *yaml = yaml_print(data->tree);
		*out = g_string_append(g_string_new(data->jinja ? "## template: jinja\n#cloud-config\n" : "#cloud-config\n"),
		                       yaml);
	}
	return nullptr;
}

Error *userdata_encode(const UserData *data, size_t limit, GString **out)
{
	g_autoptr(GString) plain = nullptr;
	TRY(userdata_render(data, &plain));
	g_autoptr(GString) packed = plain->len > limit ? gzip_pack(plain) : nullptr;
	if (packed && packed->len > limit)
		return error_new(ERR_INVALID, "%s: %zu bytes, and %zu gzipped, but the cloud takes at most %zu", data->name,
		                 plain->len, packed->len, limit);
	*out = packed ? g_steal_pointer(&packed) : g_steal_pointer(&plain);
	return nullptr;
}

static bool has_inline(const cJSON *node)
{
	JSON_EACH(child, node, "")
		if (has_inline(child))
			return true;
	return json_member(node, "inline");
}

char *userdata_editable(const UserData *data)
{
	bool is_json = data->format == USERDATA_IGNITION && data->text;
	/* JSON ignores a stray `inline`, to which the YAML form would give a meaning. */
	if (data->text && (!is_json || userdata_first(data, FINDING_ERROR) || has_inline(data->tree)))
		return g_utf8_validate_len(data->text->str, data->text->len, nullptr) ? g_strdup(data->text->str) : nullptr;
	if (!data->tree)
		return nullptr;
	g_autoptr(cJSON) decoded = json_copy(data->tree);
	ignition_decode(decoded);
	return yaml_print(decoded);
}
