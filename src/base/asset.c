#include <slipway/base/asset.h>
#include <slipway/base/util.h>
#include <slipway/base/yaml.h>

#include <string.h>

const char *asset_text(const char *name)
{
	for (const Asset *asset = assets; asset->name; asset++)
		if (str_eq(asset->name, name))
			return asset->text;
	return nullptr;
}

static cJSON *parse_asset(const char *name)
{
	const char *text = asset_text(name);
	g_autoptr(YamlFile) file = nullptr;
	g_autoptr(Error) err = text ? yaml_read(name, text, strlen(text), YAML_KUBECTL, &file) : nullptr;
	if (!file)
		g_error("asset %s: %s", name, err ? err->message : "missing");
	cJSON *documents = cJSON_CreateArray();
	documents->child = g_steal_pointer(&yaml_documents(file)->child);
	return documents;
}

static const cJSON *asset_documents(const char *name)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static GHashTable *parsed;
	LOCKED(&lock);
	if (!parsed)
		parsed = g_hash_table_new(g_str_hash, g_str_equal);
	if (!g_hash_table_contains(parsed, name))
		g_hash_table_insert(parsed, g_strdup(name), parse_asset(name));
	return g_hash_table_lookup(parsed, name);
}

const cJSON *asset_yaml(const char *name)
{
	const cJSON *first = asset_documents(name)->child;
	if (!first || first->next)
		g_error("asset %s: expected one document", name);
	return first;
}

static Error *splice(GString *out, const char *path, const cJSON *values)
{
	const cJSON *value = json_get(values, path);
	if (!value)
		return error_new(ERR_FAILED, "no value for ${%s}", path);
	if (!cJSON_IsString(value) && !cJSON_IsNumber(value) && !cJSON_IsRaw(value) && !cJSON_IsBool(value))
		return error_new(ERR_FAILED, "${%s} is within text, so it cannot be a list or a mapping", path);
	g_autofree char *printed = cJSON_IsString(value) ? nullptr : json_print(value);
	g_string_append(out, printed ? printed : value->valuestring);
	return nullptr;
}

static Error *fill_text(const char *text, const cJSON *values, char **out)
{
	g_autoptr(GString) filled = g_string_new(nullptr);
	for (const char *at = text; *at;) {
		const char *close = g_str_has_prefix(at, "${") ? strchr(at, '}') : nullptr;
		if (g_str_has_prefix(at, "$${")) {
			g_string_append(filled, "${");
			at += 3;
		} else if (close) {
			g_autofree char *path = g_strndup(at + 2, close - at - 2);
			TRY(splice(filled, path, values));
			at = close + 1;
		} else {
			g_string_append_c(filled, *at++);
		}
	}
	*out = g_string_free(g_steal_pointer(&filled), false);
	return nullptr;
}

static Error *fill_string(const char *text, const cJSON *values, cJSON **out)
{
	const char *close = g_str_has_prefix(text, "${") ? strchr(text, '}') : nullptr;
	if (close && !close[1]) {
		bool optional = close[-1] == '?';
		g_autofree char *path = g_strndup(text + 2, close - text - 2 - optional);
		*out = json_copy(json_get(values, path));
		return *out || optional ? nullptr : error_new(ERR_FAILED, "no value for ${%s}", path);
	}
	g_autofree char *filled = nullptr;
	TRY(fill_text(text, values, &filled));
	*out = json_str(filled);
	return nullptr;
}

Error *template_fill(const cJSON *node, const cJSON *values, cJSON **out)
{
	if (cJSON_IsString(node))
		return fill_string(node->valuestring, values, out);
	g_autoptr(cJSON) copy = cJSON_Duplicate(node, false);
	for (const cJSON *child = node->child; child; child = child->next) {
		g_autoptr(cJSON) filled = nullptr;
		TRY(template_fill(child, values, &filled));
		if (!filled)
			continue;
		g_clear_pointer(&filled->string, g_free);
		if (child->string)
			TRY(fill_text(child->string, values, &filled->string));
		cJSON_AddItemToArray(copy, g_steal_pointer(&filled));
	}
	*out = g_steal_pointer(&copy);
	return nullptr;
}

Error *template_render(const char *name, const cJSON *values, cJSON **out)
{
	return error_wrap(template_fill(asset_yaml(name), values, out), "template %s", name);
}

Error *template_render_all(const char *name, const cJSON *values, cJSON **out)
{
	return error_wrap(template_fill(asset_documents(name), values, out), "template %s", name);
}
