/* Reading what a check's rules ask for. */
#include "validation.h"

#include <slipway/base/text.h>

#include <string.h>

Error *check_resolve(CheckRun *run, const cJSON *rule, const Resource **out)
{
	const char *plural = json_get_str(rule, "resource", ""), *group = json_get_str(rule, "group", "");
	g_autofree char *name = *group ? g_strconcat(plural, ".", group, nullptr) : g_strdup(plural);
	TRY(store_resolve(run->store, name, out));
	if (g_ascii_strcasecmp((*out)->plural, plural) == 0 && str_eq(kind_group((*out)->kind), group))
		return nullptr;
	return error_new(ERR_NO_KIND, "there is no resource %s. Did you mean resource: %s, with group: \"%s\"?", name,
	                 (*out)->plural, kind_group((*out)->kind));
}

/* Kept as text, since a list may be long and only a policy or a printer reads it. */
static void add_listed(const char *text, size_t length, void *list)
{
	g_autoptr(cJSON) object = nullptr;
	error_free(json_parse(text, length, &object));
	json_set(object, "metadata.managedFields", nullptr);
	g_autofree char *compact = json_print(object);
	cJSON_AddItemToArray(list, cJSON_CreateRaw(compact));
}

/* The store reads a kind's preferred version, so any other is asked for by its path. */
static Error *read_other_version(CheckRun *run, const Resource *resource, const char *version, Ref ref, cJSON **out)
{
	g_autofree char *preferred_path = nullptr;
	TRY(store_path(run->store, ref, &preferred_path));
	const char *group = kind_group(resource->kind),
	           *rest = strstr(preferred_path, resource->api_version) + strlen(resource->api_version);
	g_autofree char *api_version = *group ? g_strconcat(group, "/", version, nullptr) : g_strdup(version);
	g_autofree char *escaped = g_uri_escape_string(version, nullptr, false);
	g_autofree char *path = g_strconcat(*group ? "/apis/" : "/api", group, "/", escaped, rest, nullptr);
	g_autoptr(GString) reply = nullptr;
	TRY(error_wrap(store_request(run->store, "GET", path, nullptr, nullptr, &reply), "%s in %s", resource->plural,
	               api_version));
	TRY(json_parse(reply->str, reply->len, out));
	JSON_EACH(item, ref.name ? nullptr : *out, "items") {
		json_set(item, "apiVersion", json_str(api_version));
		json_set(item, "kind", json_str(kind_name(resource->kind)));
		json_set(item, "metadata.managedFields", nullptr);
	}
	return nullptr;
}

bool check_is_preferred(const Resource *resource, const char *version)
{
	const char *slash = strchr(resource->api_version, '/');
	return str_eq(slash ? slash + 1 : resource->api_version, version);
}

static Error *list_into(CheckRun *run, const Resource *resource, const char *version, const char *namespace,
                        cJSON *list)
{
	if (check_is_preferred(resource, version))
		return store_each(run->store, QUERY(.kind = resource->kind, .namespace = namespace), add_listed, list);
	g_autoptr(cJSON) reply = nullptr;
	TRY(read_other_version(run, resource, version, REF(resource->kind, namespace, nullptr), &reply));
	JSON_EACH(item, reply, "items")
		cJSON_AddItemToArray(list, json_copy(item));
	return nullptr;
}

/* Lula's paths descend while a part names a map; all that remains is then one key. */
static Error *parse_field(const cJSON *object, const cJSON *field, cJSON **out)
{
	const char *path = json_get_str(field, "jsonpath", ""), *rest = path + (*path == '.');
	for (const char *dot; (dot = strchr(rest, '.')); rest = dot + 1) {
		g_autofree char *part = g_strndup(rest, dot - rest);
		if (!cJSON_IsObject(json_member(object, part)))
			break;
		object = json_member(object, part);
	}
	const char *text = cJSON_GetStringValue(json_member(object, rest));
	if (!text)
		return error_new(ERR_FAILED, "%s names no text", path);
	g_autoptr(GString) decoded = nullptr;
	if (json_get_bool(field, "base64", false)) {
		TRY(error_wrap(text_from_base64(text, &decoded), "%s", path));
		text = decoded->str;
	}
	g_autoptr(cJSON) parsed = nullptr;
	TRY(json_is(field, "type", "yaml") ? yaml_parse(path, text, &parsed)
	                                   : error_wrap(json_parse(text, strlen(text), &parsed), "%s", path));
	if (!cJSON_IsObject(parsed))
		return error_new(ERR_FAILED, "%s does not hold a map", path);
	*out = g_steal_pointer(&parsed);
	return nullptr;
}

static Error *read_rule(CheckRun *run, const cJSON *rule, cJSON **out)
{
	const Resource *resource = nullptr;
	TRY(check_resolve(run, rule, &resource));
	const char *version = json_get_str(rule, "version", "");
	Ref ref = REF(resource->kind, json_get_str(rule, "namespaces[0]", ""), json_get_str(rule, "name", ""));
	if (*ref.namespace && !resource->namespaced)
		return error_new(ERR_NOT_FOUND, "%s are not in a namespace, so none is found in %s", resource->plural,
		                 ref.namespace);
	if (!*ref.name) {
		g_autoptr(cJSON) list = cJSON_CreateArray();
		if (!json_count(rule, "namespaces"))
			TRY(list_into(run, resource, version, "", list));
		JSON_EACH(namespace, rule, "namespaces")
			TRY(list_into(run, resource, version, namespace->valuestring, list));
		*out = g_steal_pointer(&list);
		return nullptr;
	}
	if (!*ref.namespace && resource->namespaced)
		return error_new(ERR_FAILED, "name the namespace that %s is in", ref_text(ref).text);
	g_autoptr(cJSON) object = nullptr;
	TRY(check_is_preferred(resource, version) ? store_get(run->store, ref, &object)
	                                          : read_other_version(run, resource, version, ref, &object));
	json_set(object, "metadata.managedFields", nullptr);
	if (json_get(rule, "field"))
		return parse_field(object, json_get(rule, "field"), out);
	*out = g_steal_pointer(&object);
	return nullptr;
}

Error *check_read(CheckRun *run)
{
	Error *first = nullptr;
	JSON_EACH(entry, run->validation->spec, "resources") {
		const char *name = json_get_str(entry, "name", "");
		cJSON *found = nullptr;
		Error *err = error_wrap(read_rule(run, json_get(entry, "resource-rule"), &found), "read %s", name);
		json_set_member(run->resources, name, found);
		if (found)
			request_say(run->request, TONE_GOOD, "read %s: %d found", name,
			            cJSON_IsArray(found) ? cJSON_GetArraySize(found) : 1);
		if (first)
			error_free(err);
		else
			first = err;
	}
	return first;
}
