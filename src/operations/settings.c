/* config.yaml. Its keys are checked here; the values of those that belong to one feature, by that feature. */
#include <slipway/base/file.h>
#include <slipway/base/text.h>
#include <slipway/operations/session.h>

static Error *check_keys(const YamlFile *file, const cJSON *map, const char *what, const char *const *known)
{
	if (!cJSON_IsObject(map))
		return cJSON_IsNull(map) ? nullptr : yaml_error(file, map, "%s must be a map", what);
	JSON_EACH(member, map, "") {
		if (g_strv_contains(known, member->string))
			continue;
		const char *nearest = text_nearest(member->string, known);
		g_autofree char *all = g_strjoinv(", ", (char **)known);
		Error *err = yaml_error(file, member, "unknown setting \"%s\"", member->string);
		return nearest ? error_hint(err, "Did you mean %s?", nearest) : error_hint(err, "Known here: %s", all);
	}
	return nullptr;
}

static Error *check_settings(const YamlFile *file, const cJSON *settings)
{
	static const char *const top[] = { "store", "theme", "contexts", "controllers", nullptr };
	static const char *const of_context[] = { "readOnly", "color", nullptr };
	if (settings->next)
		return yaml_error(file, settings->next, "a second document: the settings are one map");
	TRY(check_keys(file, settings, "the settings", top));
	const cJSON *store = json_get(settings, "store"), *contexts = json_get(settings, "contexts");
	if (store && !json_is(store, "", "local") && !json_is(store, "", "kubeconfig"))
		return yaml_error(file, store, "store must be local or kubeconfig");
	if (contexts && !cJSON_IsObject(contexts))
		return yaml_error(file, contexts, "contexts must be a map from a context's name to its settings");
	JSON_EACH(context, contexts, "") {
		TRY(check_keys(file, context, "a context's settings", of_context));
		const cJSON *read_only = json_get(context, "readOnly");
		if (read_only && !cJSON_IsBool(read_only))
			return yaml_error(file, read_only, "readOnly must be true or false");
	}
	return nullptr;
}

Error *settings_load(YamlFile **out)
{
	g_autofree char *path = file_config_path("config.yaml");
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return nullptr;
	g_autoptr(YamlFile) file = nullptr;
	TRY(yaml_read_file(path, &file));
	if (yaml_documents(file)->child)
		TRY(check_settings(file, yaml_documents(file)->child));
	*out = g_steal_pointer(&file);
	return nullptr;
}
