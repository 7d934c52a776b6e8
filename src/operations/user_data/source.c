#include "source.h"

#include <string.h>

constexpr int MAX_OWNERS = 8;

static const struct {
	const char *kind, *path;
} spec_paths[] = {
	{ KIND_KUBEADM_CONTROL_PLANE, "spec.kubeadmConfigSpec" },
	{ KIND_KUBEADM_CONFIG_TEMPLATE, "spec.template.spec" },
	{ KIND_KUBEADM_CONFIG, "spec" },
};

static const char *const group_kinds[] = { KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_SET, KIND_MACHINE_POOL, nullptr };

void source_free(Source *source)
{
	if (!source)
		return;
	cJSON_Delete(source->holder);
	cJSON_Delete(source->group);
	g_free(source->text);
	g_free(source);
}

const char *source_spec_path(const Source *source)
{
	for (size_t i = 0; i < G_N_ELEMENTS(spec_paths); i++)
		if (object_is(source->holder, spec_paths[i].kind))
			return spec_paths[i].path;
	return nullptr;
}

char *source_stem(const Source *source)
{
	const char *name = object_name(source->holder), *dash = strrchr(name, '-');
	return g_strndup(name, dash && object_annotation(source->holder, ANNOTATION_REPLACES) ? (size_t)(dash - name)
	                                                                                      : strlen(name));
}

/* Null unless the YAML form that is kept beside the value still means the same as it. */
static char *kept_yaml_form(const cJSON *secret, const char *value_as_yaml)
{
	g_autoptr(GString) yaml = nullptr, rendered = nullptr;
	g_autoptr(Error) err = object_secret_value(secret, KEY_YAML_FORM, &yaml);
	g_autoptr(UserData) data = err ? nullptr : userdata_read("", yaml->str, yaml->len);
	if (err || (err = userdata_render(data, &rendered)))
		return nullptr;
	g_autoptr(UserData) made = userdata_read("", rendered->str, rendered->len);
	g_autofree char *made_as_yaml = userdata_editable(made);
	return str_eq(made_as_yaml, value_as_yaml) ? g_strdup(yaml->str) : nullptr;
}

static Error *secret_text(const cJSON *secret, char **out)
{
	g_autoptr(GString) value = nullptr;
	TRY(object_secret_value(secret, "value", &value));
	g_autoptr(UserData) data = userdata_read("", value->str, value->len);
	g_autofree char *editable = userdata_editable(data);
	if (!editable)
		return error_new(ERR_FAILED, "the value of %s is not text", ref_text(object_ref(secret)).text);
	*out = kept_yaml_form(secret, editable) ?: g_steal_pointer(&editable);
	return nullptr;
}

Error *source_in(Store *store, Ref holder, Source **out)
{
	g_autoptr(Source) source = g_new0(Source, 1);
	TRY(store_get(store, holder, &source->holder));
	const char *path = source_spec_path(source);
	if (path)
		source->text = json_get(source->holder, path) ? yaml_print(json_get(source->holder, path)) : g_strdup("{}\n");
	else if (object_is(source->holder, KIND_SECRET))
		TRY(secret_text(source->holder, &source->text));
	else
		return error_new(
		    ERR_INVALID,
		    "%s holds no user-data that slipway knows; name a cluster, a node group, a machine or a Secret",
		    ref_text(holder).text);
	*out = g_steal_pointer(&source);
	return nullptr;
}

/* What made the object, and would make it again. */
static Ref maker_of(const cJSON *object)
{
	static const char *const makers[] = { KIND_KUBEADM_CONFIG, KIND_MACHINE,     KIND_KUBEADM_CONTROL_PLANE,
		                                  KIND_MACHINE_POOL,   KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT };
	size_t count = object_is(object, KIND_SECRET)                    ? 1
	               : object_is(object, KIND_KUBEADM_CONFIG_TEMPLATE) ? 0
	                                                                 : G_N_ELEMENTS(makers);
	for (size_t i = 0; i < count; i++)
		if (object_owner(object, makers[i]).name)
			return object_owner(object, makers[i]);
	return (Ref){};
}

/* What a group or a lone machine takes its user-data from; for any other object, itself. */
static Ref holder_of(const cJSON *object)
{
	bool is_group = g_strv_contains(group_kinds, object_kind(object));
	if (!is_group && !object_is(object, KIND_MACHINE))
		return object_ref(object);
	Ref config = object_follow(object, is_group ? GROUP_TEMPLATE : "spec.bootstrap.configRef");
	const char *secret = json_get_str(object, is_group ? GROUP_SECRET : "spec.bootstrap.dataSecretName", nullptr);
	return config.name ? config : REF(KIND_SECRET, object_namespace(object), secret);
}

/* Those of the namespace that no other group made. */
static Error *list_groups(Store *store, const char *namespace, cJSON **out)
{
	g_autoptr(cJSON) groups = cJSON_CreateArray();
	for (const char *const *kind = group_kinds; *kind; kind++) {
		g_autoptr(cJSON) list = nullptr;
		TRY(store_list(store, QUERY(.kind = *kind, .namespace = namespace), &list));
		JSON_EACH(group, list, "")
			if (!maker_of(group).name && !object_deleting(group))
				cJSON_AddItemToArray(groups, json_copy(group));
	}
	*out = g_steal_pointer(&groups);
	return nullptr;
}

Error *source_users(Store *store, const Source *source, cJSON **out)
{
	g_autoptr(cJSON) groups = nullptr;
	if (object_is(source->holder, KIND_KUBEADM_CONTROL_PLANE)) {
		*out = JSON_LIST(json_copy(source->holder));
		return nullptr;
	}
	TRY(list_groups(store, object_namespace(source->holder), &groups));
	*out = cJSON_CreateArray();
	JSON_EACH(group, groups, "")
		if (ref_equal(holder_of(group), object_ref(source->holder)))
			cJSON_AddItemToArray(*out, json_copy(group));
	return nullptr;
}

static Error *choose_among(Request *request, const cJSON *cluster, const GPtrArray *refs, int *chosen)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(refs->len, g_free, true);
	ARRAY_EACH(const Ref, ref, refs) {
		g_autofree char *kind = g_ascii_strdown(kind_name(ref->kind), -1);
		g_ptr_array_add(names, g_strconcat(kind, "/", ref->name, nullptr));
	}
	if (request->face->choose && !request->options.yes)
		return request->face->choose(request->face->data, &(Question){ .title = "Whose user-data?" },
		                             (const char *const *)names->pdata, chosen);
	g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
	return error_new(ERR_INVALID, "%s has user-data in %u places; name one: %s", ref_text(object_ref(cluster)).text,
	                 refs->len, all);
}

static Error *choose_in_cluster(Request *request, const cJSON *cluster, cJSON **out)
{
	g_autoptr(GPtrArray) refs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(cJSON) groups = nullptr;
	Ref control_plane = object_follow(cluster, "spec.controlPlaneRef");
	if (control_plane.name && str_eq(control_plane.kind, KIND_KUBEADM_CONTROL_PLANE))
		g_ptr_array_add(refs, ref_copy(control_plane));
	TRY(list_groups(request->store, object_namespace(cluster), &groups));
	JSON_EACH(group, groups, "")
		if (str_eq(object_cluster_name(group), object_name(cluster)))
			g_ptr_array_add(refs, ref_copy(object_ref(group)));
	if (refs->len == 0)
		return error_new(ERR_NOT_FOUND, "%s has no KubeadmControlPlane and no node group, and so no user-data",
		                 ref_text(object_ref(cluster)).text);
	int chosen = 0;
	if (refs->len > 1)
		TRY(choose_among(request, cluster, refs, &chosen));
	return store_get(request->store, *(Ref *)refs->pdata[chosen], out);
}

Error *source_find(Request *request, Ref ref, Source **out)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	for (int i = 0; i < MAX_OWNERS && (object_is(object, KIND_CLUSTER) || maker_of(object).name); i++) {
		g_autoptr(cJSON) below = g_steal_pointer(&object);
		if (object_is(below, KIND_CLUSTER))
			TRY(choose_in_cluster(request, below, &object));
		else
			TRY(store_get(request->store, maker_of(below), &object));
	}
	if (!holder_of(object).name)
		return error_new(ERR_NOT_FOUND, "%s names no bootstrap configuration and no Secret",
		                 ref_text(object_ref(object)).text);
	TRY(source_in(request->store, holder_of(object), out));
	if (g_strv_contains(group_kinds, object_kind(object)))
		(*out)->group = g_steal_pointer(&object);
	return nullptr;
}

Error *source_again(Request *request, const Source *source, Source **out)
{
	if (source->group)
		return source_find(request, object_ref(source->group), out);
	return source_in(request->store, object_ref(source->holder), out);
}
