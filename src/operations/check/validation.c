/* Loading Lula's files. */
#include "validation.h"

#include <slipway/base/clock.h>

#include <string.h>

typedef struct {
	const char *path;
	const YamlFile *file;
	GHashTable *names; /* the output keys so far */
} Loading;

typedef enum { TEXT = cJSON_String, MAP = cJSON_Object, LIST = cJSON_Array, SWITCH = cJSON_True | cJSON_False } Shape;

typedef struct {
	const char *path;
	Shape shape;
	bool required;
} Field;

static Error *check_fields(const Loading *loading, const cJSON *map, const char *what, const Field *fields)
{
	if (!cJSON_IsObject(map))
		return yaml_error(loading->file, map, "%s must be a map", what);
	for (; fields->path; fields++) {
		const cJSON *value = json_get(map, fields->path);
		const char *shape = fields->shape == TEXT   ? "text"
		                    : fields->shape == MAP  ? "a map"
		                    : fields->shape == LIST ? "a list"
		                                            : "true or false";
		if (value && !(value->type & fields->shape))
			return yaml_error(loading->file, value, "%s must be %s", fields->path, shape);
		if (fields->required && (!value || json_is(value, "", "")))
			return yaml_error(loading->file, map, "%s lacks %s", what, fields->path);
	}
	return nullptr;
}
#define CHECK_FIELDS(loading, map, what, ...) check_fields(loading, map, what, (const Field[]){ __VA_ARGS__, {} })

/* Takes err. */
static Error *at_node(const Loading *loading, const cJSON *node, Error *err)
{
	g_autoptr(Error) cause = err;
	return cause ? yaml_error(loading->file, node, "%s", cause->message) : nullptr;
}

static Error *claim_name(Loading *loading, const cJSON *entry)
{
	const char *name = json_get_str(entry, "name", "");
	if (!g_hash_table_add(loading->names, (char *)name))
		return yaml_error(loading->file, entry, "the name %s is used twice, and one result would hide the other", name);
	return nullptr;
}

static Error *load_creation(Loading *loading, cJSON *entry)
{
	TRY(CHECK_FIELDS(loading, entry, "a create-resources entry", { "name", TEXT, true }, { "manifest", TEXT },
	                 { "file", TEXT }, { "namespace", TEXT }));
	TRY(claim_name(loading, entry));
	const char *manifest = json_get_str(entry, "manifest", ""), *source = json_get_str(entry, "file", "");
	if (!*manifest == !*source)
		return yaml_error(loading->file, entry, "give exactly one of manifest and file");
	g_autoptr(GString) text = *manifest ? g_string_new(manifest) : nullptr;
	if (!text)
		TRY(at_node(loading, entry, source_read(source, loading->path, &text)));
	g_autoptr(YamlFile) objects = nullptr;
	TRY(at_node(loading, entry,
	            yaml_read(*source ? source : "its manifest", text->str, text->len, YAML_KUBECTL, &objects)));
	JSON_EACH(object, yaml_documents(objects), "")
		if (!json_get_str(object, "apiVersion", nullptr) || !json_get_str(object, "kind", nullptr))
			return at_node(loading, entry,
			               yaml_error(objects, object, "not a Kubernetes object: it needs apiVersion and kind"));
	json_set(entry, "objects", json_copy(yaml_documents(objects)));
	return nullptr;
}

static Error *check_wait_entry(const Loading *loading, const cJSON *wait)
{
	TRY(CHECK_FIELDS(loading, wait, "wait", { "all", SWITCH }, { "name", TEXT, !json_get_bool(wait, "all", false) },
	                 { "version", TEXT, true }, { "resource", TEXT, true }, { "group", TEXT }, { "namespace", TEXT },
	                 { "timeout", TEXT }));
	const char *timeout = json_get_str(wait, "timeout", "");
	if (*timeout && clock_parse_duration_ms(timeout) < 0)
		return yaml_error(loading->file, json_get(wait, "timeout"), "timeout must be a duration, such as 1m30s");
	return nullptr;
}

static Error *check_reading(Loading *loading, const cJSON *entry)
{
	TRY(CHECK_FIELDS(loading, entry, "a resources entry", { "name", TEXT, true }, { "resource-rule", MAP, true }));
	TRY(claim_name(loading, entry));
	const cJSON *rule = json_get(entry, "resource-rule"), *field = json_get(rule, "field");
	TRY(CHECK_FIELDS(loading, rule, "resource-rule", { "version", TEXT, true }, { "resource", TEXT, true },
	                 { "group", TEXT }, { "namespaces", LIST }, { "name", TEXT, field != nullptr }));
	JSON_EACH(namespace, rule, "namespaces")
		if (!cJSON_IsString(namespace))
			return yaml_error(loading->file, namespace, "a namespace must be text");
	if (!str_empty(json_get_str(rule, "name", nullptr)) && json_count(rule, "namespaces") > 1)
		return yaml_error(loading->file, rule, "a rule with a name takes one namespace at most");
	if (!field)
		return nullptr;
	TRY(CHECK_FIELDS(loading, field, "field", { "jsonpath", TEXT, true }, { "type", TEXT }, { "base64", SWITCH }));
	if (!g_strv_contains((const char *const[]){ "", "json", "yaml", nullptr }, json_get_str(field, "type", "")))
		return yaml_error(loading->file, json_get(field, "type"), "type must be json or yaml");
	return nullptr;
}

static Error *load_domain(Loading *loading, cJSON *document)
{
	cJSON *domain = json_get(document, "domain"), *spec = json_get(domain, "kubernetes-spec");
	TRY(CHECK_FIELDS(loading, domain, "domain", { "type", TEXT, true }));
	if (!json_is(domain, "type", "kubernetes"))
		return yaml_error(loading->file, domain, "the %s domain is not supported: only kubernetes is",
		                  json_get_str(domain, "type", ""));
	TRY(CHECK_FIELDS(loading, domain, "domain", { "kubernetes-spec", MAP, true }));
	TRY(CHECK_FIELDS(loading, spec, "kubernetes-spec", { "create-resources", LIST }, { "resources", LIST }));
	if (!json_count(spec, "create-resources") && !json_count(spec, "resources") && !json_get(spec, "wait"))
		return yaml_error(loading->file, spec, "kubernetes-spec needs create-resources, wait or resources");
	JSON_EACH(entry, spec, "create-resources")
		TRY(load_creation(loading, entry));
	if (json_get(spec, "wait") && !cJSON_IsArray(json_get(spec, "wait")))
		json_set(spec, "wait", JSON_LIST(json_take(spec, "wait")));
	JSON_EACH(wait, spec, "wait")
		TRY(check_wait_entry(loading, wait));
	JSON_EACH(entry, spec, "resources")
		TRY(check_reading(loading, entry));
	return nullptr;
}

static Error *check_output_path(const Loading *loading, const cJSON *path)
{
	if (!path || json_is(path, "", "") || strchr(json_get_str(path, "", ""), '.'))
		return nullptr;
	return yaml_error(loading->file, path, "an output path needs a package and a rule, such as validate.validate");
}

static Error *load_provider(const Loading *loading, cJSON *provider)
{
	TRY(CHECK_FIELDS(loading, provider, "provider", { "type", TEXT, true }));
	if (json_is(provider, "type", "kyverno"))
		return nullptr;
	if (!json_is(provider, "type", "opa"))
		return yaml_error(loading->file, provider, "unknown provider %s: Lula has opa and kyverno",
		                  json_get_str(provider, "type", ""));
	TRY(CHECK_FIELDS(loading, provider, "provider", { "opa-spec", MAP, true }));
	const cJSON *spec = json_get(provider, "opa-spec");
	TRY(CHECK_FIELDS(loading, spec, "opa-spec", { "rego", TEXT, true }, { "modules", MAP }, { "output", MAP },
	                 { "output.observations", LIST }));
	TRY(check_output_path(loading, json_get(spec, "output.validation")));
	JSON_EACH(path, spec, "output.observations")
		TRY(check_output_path(loading, path));
	JSON_EACH(module, spec, "modules") {
		if (!cJSON_IsString(module) || str_eq(module->string, "validate.rego"))
			return yaml_error(loading->file, module, "a module is a name other than validate.rego, and a file or URL");
		g_autoptr(GString) text = nullptr;
		TRY(at_node(loading, module, source_read(module->valuestring, loading->path, &text)));
		str_replace(&module->valuestring, g_strdup(text->str));
	}
	return nullptr;
}

/* Lula drops unknown keys. But with no provider a check passes by its stages alone, so a policy or a stage that is
 * misspelt, or indented wrongly, would pass unseen. */
static Error *refuse_strays(const Loading *loading, const cJSON *document)
{
	static const struct {
		const char *path, *known[5];
	} levels[] = {
		{ "", { "lula-version", "metadata", "domain", "tests" } },
		{ "domain", { "type", "kubernetes-spec" } },
		{ "domain.kubernetes-spec", { "create-resources", "wait", "resources" } },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
		JSON_EACH(member, document, levels[i].path)
			if (member->string && !g_strv_contains(levels[i].known, member->string))
				return yaml_error(
				    loading->file, member,
				    "%s names no policy and no stage here, so the check would pass without it. A policy goes under provider, beside domain",
				    member->string);
	return nullptr;
}

void validation_free(Validation *validation)
{
	g_free(validation->name);
	cJSON_Delete(validation->spec);
	cJSON_Delete(validation->provider);
	g_free(validation);
}

Error *validations_load(const char *path, const YamlFile *file, GPtrArray *validations)
{
	if (!yaml_documents(file)->child)
		return error_new(ERR_INVALID, "%s holds no validation", path);
	JSON_EACH(document, yaml_documents(file), "") {
		g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
		Loading loading = { path, file, names };
		TRY(CHECK_FIELDS(&loading, document, "a validation", { "domain", MAP, true }, { "provider", MAP }));
		TRY(load_domain(&loading, document));
		cJSON *provider = json_get(document, "provider");
		TRY(provider ? load_provider(&loading, provider) : refuse_strays(&loading, document));
		Validation validation = {
			.name = g_strdup(json_get_str(document, "metadata.name", path)),
			.spec = json_copy(json_get(document, "domain.kubernetes-spec")),
			.provider = json_copy(provider),
		};
		g_ptr_array_add(validations, g_memdup2(&validation, sizeof validation));
	}
	return nullptr;
}
