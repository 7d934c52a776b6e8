/* Reading a ClusterResourceSet: whom it selects, and the manifests in its ConfigMaps and Secrets. */
#include "internal.h"

#include <slipway/base/text.h>

#define SECRET_TYPE "addons.cluster.x-k8s.io/resource-set"
/* Each is a line in an annotation, and those share 256 KiB. */
constexpr int MOST_OBJECTS = 500;

Error *sets_list(Engine *engine, Store *store, const char *namespace, cJSON **out)
{
	g_autoptr(cJSON) sets = nullptr;
	TRY(store_list(store, QUERY(.kind = KIND_CLUSTER_RESOURCE_SET, .namespace = namespace), &sets));
	RunBy run_by = RUN_BY_SLIPWAY;
	if (sets->child)
		TRY(engine_run_by(engine, KIND_CLUSTER_RESOURCE_SET, true, &run_by));
	*out = run_by == RUN_BY_SLIPWAY ? g_steal_pointer(&sets) : nullptr;
	return nullptr;
}

/* As upstream, an empty selector selects nothing. */
bool set_selects(const cJSON *set, const cJSON *target)
{
	g_autofree char *selector = selector_from_json(json_get(set, "spec.clusterSelector"));
	return *selector && !object_deleting(set) && selector_matches(selector, json_get(target, "metadata.labels"));
}

static Error *read_source(Store *store, Ref ref, cJSON **out)
{
	bool secret = str_eq(ref.kind, KIND_SECRET);
	if (!secret && !str_eq(ref.kind, KIND_CONFIG_MAP))
		return error_new(ERR_INVALID, "spec.resources: the kind \"%s\" is neither ConfigMap nor Secret", ref.kind);
	g_autoptr(cJSON) source = nullptr, texts = cJSON_CreateObject();
	TRY(store_find(store, ref, &source));
	if (!source)
		return error_new(ERR_WAITING, "there is no %s", ref_text(ref).text);
	/* Otherwise whoever may write a set could copy any Secret beside it into a cluster of theirs. */
	if (secret && !json_is(source, "type", SECRET_TYPE))
		return error_new(ERR_INVALID, "%s must have the type " SECRET_TYPE, ref_text(ref).text);
	JSON_EACH(value, source, "data") {
		g_autoptr(GString) decoded = nullptr;
		if (secret)
			TRY(object_secret_value(source, value->string, &decoded));
		json_set_member(texts, value->string, secret ? json_str(decoded->str) : json_copy(value));
	}
	*out = g_steal_pointer(&texts);
	return nullptr;
}

static bool names_kind(const cJSON *manifest, const char *kind)
{
	return g_ascii_strcasecmp(object_kind(manifest), kind) == 0;
}

/* Leaves what can be sent, in the form that a server gives back. */
static cJSON *sendable(const cJSON *manifest)
{
	static const char *const the_servers[] = { "status",
		                                       "metadata.creationTimestamp",
		                                       "metadata.generation",
		                                       "metadata.managedFields",
		                                       "metadata.resourceVersion",
		                                       "metadata.uid" };
	cJSON *object = json_copy(manifest);
	for (size_t i = 0; i < G_N_ELEMENTS(the_servers); i++)
		json_set(object, the_servers[i], nullptr);
	/* Whoever aggregates a role owns its rules. */
	if (json_get(object, "aggregationRule"))
		json_set(object, "rules", nullptr);
	g_autoptr(cJSON) plain = names_kind(object, KIND_SECRET) ? json_take(object, "stringData") : nullptr;
	JSON_EACH(value, cJSON_IsObject(plain) ? plain : nullptr, "") {
		g_autofree char *path = g_strdup_printf("data[%s]", value->string);
		json_set(object, path, cJSON_IsString(value) ? json_base64(value->valuestring) : json_copy(value));
	}
	return object;
}

static Error *add_manifest(const YamlFile *file, const cJSON *manifest, cJSON *objects)
{
	bool wrapped = g_str_has_suffix(json_get_str(manifest, "kind", ""), "List") && json_member(manifest, "items");
	if (wrapped || cJSON_IsArray(manifest)) {
		JSON_EACH(item, manifest, wrapped ? "items" : "")
			TRY(add_manifest(file, item, objects));
		return nullptr;
	}
	const char *kind = json_get_str(manifest, "kind", ""), *api_version = json_get_str(manifest, "apiVersion", "");
	if (!*kind || !*api_version || !*object_name(manifest))
		return yaml_error(file, manifest, "a manifest needs apiVersion, kind and metadata.name");
	if (strchr(kind, ' ') || strchr(api_version, ' ') || strchr(object_namespace(manifest), ' '))
		return yaml_error(file, manifest, "its apiVersion, kind or namespace holds a space");
	if (json_count(objects, "") == MOST_OBJECTS)
		return yaml_error(file, manifest, "a set may hold %d objects", MOST_OBJECTS);
	cJSON_AddItemToArray(objects, sendable(manifest));
	return nullptr;
}

static Error *add_manifests(Ref source, const cJSON *texts, cJSON *objects)
{
	g_autoptr(cJSON) keys = sorted_keys(texts);
	JSON_EACH(key, keys, "") {
		const char *text = json_get_str(json_member(texts, key->valuestring), "", "");
		g_autofree char *name = g_strdup_printf("%s %s, %s", source.kind, source.name, key->valuestring);
		g_autoptr(YamlFile) file = nullptr;
		TRY(yaml_read(name, text, strlen(text), YAML_KUBECTL, &file));
		JSON_EACH(manifest, yaml_documents(file), "")
			TRY(add_manifest(file, manifest, objects));
	}
	return nullptr;
}

/* Namespaces and definitions go before what needs them. Of two manifests for one object, the later counts. */
static cJSON *in_order(const cJSON *objects)
{
	g_autoptr(GHashTable) last = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	JSON_EACH(object, objects, "")
		g_hash_table_replace(last, object_key(object), object);
	cJSON *ordered = cJSON_CreateArray();
	for (int early = 1; early >= 0; early--)
		JSON_EACH(object, objects, "") {
			g_autofree char *key = object_key(object);
			if (early == (names_kind(object, KIND_NAMESPACE) || names_kind(object, KIND_CRD)) &&
			    g_hash_table_lookup(last, key) == object)
				cJSON_AddItemToArray(ordered, json_copy(object));
		}
	return ordered;
}

const cJSON *source_among(const cJSON *sources, const cJSON *source)
{
	JSON_EACH(other, sources, "")
		if (json_is(other, "kind", json_get_str(source, "kind", "")) &&
		    json_is(other, "name", json_get_str(source, "name", "")))
			return other;
	return nullptr;
}

Error *set_render(Store *store, const cJSON *set, const cJSON *record, Bundle **out)
{
	const char *strategy = json_get_str(set, "spec.strategy", "ApplyOnce");
	g_autoptr(Bundle) bundle = bundle_new(STEP_RESOURCE_SETS, object_name(set));
	bundle->once = !str_eq(strategy, "Reconcile");
	if (bundle->once && !str_eq(strategy, "ApplyOnce"))
		return error_new(ERR_INVALID, "spec.strategy must be ApplyOnce or Reconcile, not \"%s\"", strategy);
	bundle->sources = cJSON_CreateArray();
	bundle->confidential = cJSON_CreateArray();
	g_autoptr(cJSON) objects = cJSON_CreateArray();
	JSON_EACH(resource, set, "spec.resources") {
		const cJSON *applied = bundle->once ? source_among(json_get(record, "once"), resource) : nullptr;
		if (applied) {
			cJSON_AddItemToArray(bundle->sources, json_copy(applied));
			continue;
		}
		Ref ref = REF(json_get_str(resource, "kind", ""), object_namespace(set), json_get_str(resource, "name", "-"));
		g_autoptr(cJSON) texts = nullptr;
		TRY(read_source(store, ref, &texts));
		int before = json_count(objects, "");
		TRY(add_manifests(ref, texts, objects));
		const cJSON *added = str_eq(ref.kind, KIND_SECRET) ? cJSON_GetArrayItem(objects, before) : nullptr;
		for (; added; added = added->next)
			cJSON_AddItemToArray(bundle->confidential, json_str(object_name(added)));
		g_autofree char *hash = values_digest(texts, G_CHECKSUM_SHA256);
		cJSON_AddItemToArray(bundle->sources,
		                     JSON_OBJECT({ "kind", json_str(ref.kind) }, { "name", json_str(ref.name) },
		                                 { "hash", json_strf("sha256:%s", hash) }));
	}
	bundle->objects = in_order(objects);
	g_autofree char *text = json_print_canonical(bundle->sources);
	bundle->checksum = text_sha256(text);
	bundle->inputs = g_strdup(bundle->checksum);
	*out = g_steal_pointer(&bundle);
	return nullptr;
}

void sets_watch_sources(Pass *pass, const cJSON *sets)
{
	const char *const kinds[] = { KIND_CONFIG_MAP, KIND_SECRET };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autoptr(cJSON) names = cJSON_CreateArray();
		JSON_EACH(set, sets, "")
			JSON_EACH(resource, set, "spec.resources")
				if (json_is(resource, "kind", kinds[i]))
					cJSON_AddItemToArray(names, json_str(json_get_str(resource, "name", "")));
		if (names->child)
			management_watch(pass, kinds[i], names);
	}
}
