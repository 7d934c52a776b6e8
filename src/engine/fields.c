/* Finding the spec fields that a reconciler does not implement. */
#include <slipway/engine/engine.h>

#include <string.h>

static bool is_unset(const cJSON *value)
{
	JSON_EACH(child, value, "")
		if (!is_unset(child))
			return false;
	return !cJSON_IsTrue(value) && !cJSON_IsRaw(value) && str_empty(value->valuestring) && value->valuedouble == 0;
}

static bool has_value(const cJSON *value, const char *text)
{
	g_autofree char *printed = cJSON_IsString(value) ? g_strdup(value->valuestring) : json_print(value);
	return str_eq(printed, text);
}

static void check(const cJSON *value, const char *path, const char *const *fields, GPtrArray *unsupported)
{
	bool partly_allowed = false;
	for (const char *const *field = fields; *field; field++) {
		if (!g_str_has_prefix(*field, path))
			continue;
		const char *rest = *field + strlen(path);
		if (!*rest || (*rest == '=' && has_value(value, rest + 1)))
			return;
		partly_allowed |= *rest == '.' || *rest == '[';
	}
	if (is_unset(value))
		return;
	if (!partly_allowed || !value->child) {
		if (!g_ptr_array_find_with_equal_func(unsupported, path, g_str_equal, nullptr))
			g_ptr_array_add(unsupported, g_strdup(path));
		return;
	}
	JSON_EACH(child, value, "") {
		g_autofree char *below =
		    cJSON_IsArray(value) ? g_strconcat(path, "[]", nullptr) : g_strconcat(path, ".", child->string, nullptr);
		check(child, below, fields, unsupported);
	}
}

GPtrArray *engine_unsupported_fields(const Engine *engine, const cJSON *object)
{
	GPtrArray *unsupported = g_ptr_array_new_null_terminated(1, g_free, true);
	const Reconciler *reconciler = engine_reconciler(engine, object_kind(object));
	const cJSON *spec = json_get(object, "spec");
	if (reconciler && reconciler->fields && spec)
		check(spec, "spec", reconciler->fields, unsupported);
	return unsupported;
}
