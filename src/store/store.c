/* Handles, and finding kinds by name. */
#include "handle.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

#include <string.h>

/* How soon an unknown kind may send us back to discovery. */
constexpr int REFRESH_INTERVAL_MS = 2000;

Store *store_new(Backend *backend)
{
	StoreShared *shared = g_new0(StoreShared, 1);
	shared->backend = backend;
	shared->refreshed_ms = clock_ms();
	shared->resolved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	shared->unserved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	pthread_mutex_init(&shared->lock, nullptr);
	pthread_mutex_init(&shared->recheck_lock, nullptr);
	return store_with_gate(&(Store){ .shared = shared }, nullptr);
}

Store *store_with_gate(Store *store, Gate *gate)
{
	Store *handle = g_new0(Store, 1);
	*handle = (Store){ .shared = store->shared, .backend = store->shared->backend, .gate = gate };
	handle->shared->handles++;
	return handle;
}

void store_set_read_only(Store *store)
{
	store->shared->read_only = true;
}

void store_free(Store *store)
{
	if (!store)
		return;
	if (--store->shared->handles == 0) {
		store->backend->ops->free(store->backend);
		g_hash_table_unref(store->shared->resolved);
		g_hash_table_unref(store->shared->unserved);
		g_free(store->shared);
	}
	g_clear_pointer(&store->planned, g_hash_table_unref);
	g_free(store);
}

const StoreInfo *store_info(const Store *store)
{
	return &store->backend->info;
}

Error *store_identity(Store *store, const char **out)
{
	{
		LOCKED(&store->shared->lock);
		if ((*out = store->shared->identity))
			return nullptr;
	}
	g_autoptr(cJSON) system = nullptr;
	TRY(error_wrap(store_get(store, REF(KIND_NAMESPACE, "", "kube-system"), &system), "read this store's identity"));
	LOCKED(&store->shared->lock);
	*out = store->shared->identity = str_intern(object_uid(system));
	return nullptr;
}

Error *store_resources(Store *store, GPtrArray **out, GPtrArray **stale)
{
	g_autoptr(GPtrArray) unanswered = nullptr;
	TRY(store->backend->ops->resources(store->backend, true, out, &unanswered));
	if (stale)
		*stale = g_steal_pointer(&unanswered);
	return nullptr;
}

static bool same_word(const char *word, size_t length, const char *name)
{
	return name && strlen(name) == length && g_ascii_strncasecmp(word, name, length) == 0;
}

/* After the first dot comes "GROUP", its leading labels, or "VERSION.GROUP". */
static bool in_group(const Resource *resource, const char *qualifier)
{
	const char *dot = strchr(resource->kind, '.'), *group = dot ? dot + 1 : "";
	const char *slash = strrchr(resource->api_version, '/'), *version = slash ? slash + 1 : resource->api_version;
	if (g_str_has_prefix(qualifier, version) && qualifier[strlen(version)] == '.')
		qualifier += strlen(version) + 1;
	size_t length = strlen(qualifier);
	return g_ascii_strncasecmp(group, qualifier, length) == 0 && (!group[length] || group[length] == '.');
}

/* How well the name fits; 0 for not at all. */
static int name_rank(const Resource *resource, const char *name)
{
	if (str_eq(resource->kind, name))
		return 100;
	size_t length = strcspn(name, ".");
	if (name[length] && !in_group(resource, name + length + 1))
		return 0;
	/* Where several groups share a name, the core group's is meant, then Cluster API's. */
	int preference = !strchr(resource->kind, '.') ? 2 : g_str_has_suffix(resource->kind, "cluster.x-k8s.io");
	if (same_word(name, length, resource->plural) || same_word(name, length, resource->singular) ||
	    (strcspn(resource->kind, ".") == length && g_ascii_strncasecmp(name, resource->kind, length) == 0))
		return 20 + preference;
	for (const char *const *short_name = resource->short_names; short_name && *short_name; short_name++)
		if (same_word(name, length, *short_name))
			return 10 + preference;
	return 0;
}

const Resource *resource_named(const GPtrArray *resources, const char *name)
{
	const Resource *best = nullptr;
	int best_rank = 0;
	ARRAY_EACH(const Resource, resource, resources) {
		int rank = name_rank(resource, name);
		if (rank > best_rank) {
			best = resource;
			best_rank = rank;
		}
	}
	return best;
}

static const char *stale_version_of(const char *name, const GPtrArray *stale)
{
	ARRAY_EACH(const char, group_version, stale)
		if (strchr(name, '.') && str_eq(kind_group(kind_of(group_version, "")), kind_group(name)))
			return group_version;
	return nullptr;
}

static Error *unknown_kind(Store *store, const char *name, const GPtrArray *resources, const GPtrArray *stale)
{
	const char *where = store_info(store)->name, *unanswered = stale_version_of(name, stale);
	if (unanswered)
		return error_new(ERR_UNAVAILABLE, "the API %s of %s does not answer", unanswered, where);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, nullptr, true);
	ARRAY_EACH(const Resource, resource, resources)
		g_ptr_array_add(names, (char *)resource->plural);
	Error *err = error_new(ERR_NO_KIND, "%s has no kind %s", where, name);
	const char *nearest = text_nearest(name, (const char *const *)names->pdata);
	if (nearest)
		return error_hint(err, "Did you mean %s?", nearest);
	return store_info(store)->local ? err : error_hint(err, "Install its CRD, or check the context.");
}

static bool may_refresh(StoreShared *shared)
{
	LOCKED(&shared->lock);
	if (clock_ms() - shared->refreshed_ms < REFRESH_INTERVAL_MS)
		return false;
	shared->refreshed_ms = clock_ms();
	return true;
}

static Error *discover(Store *store, const char *name, bool refresh, const Resource **out)
{
	g_autoptr(GPtrArray) resources = nullptr;
	g_autoptr(GPtrArray) stale = nullptr;
	TRY(store->backend->ops->resources(store->backend, refresh, &resources, &stale));
	if ((*out = resource_named(resources, name)))
		return nullptr;
	if (!refresh && may_refresh(store->shared))
		return discover(store, name, true, out);
	return unknown_kind(store, name, resources, stale);
}

static Error *resolve(Store *store, const char *name, const Resource **out)
{
	{
		LOCKED(&store->shared->lock);
		if ((*out = g_hash_table_lookup(store->shared->resolved, name)))
			return nullptr;
	}
	if (store->backend->ops->resolve && g_ascii_isupper(*name))
		TRY(store->backend->ops->resolve(store->backend, name, out));
	if (*out)
		return nullptr;
	TRY(discover(store, name, false, out));
	LOCKED(&store->shared->lock);
	g_hash_table_insert(store->shared->resolved, g_strdup(name), (Resource *)*out);
	return nullptr;
}

Error *store_resolve(Store *store, const char *name, const Resource **out)
{
	Error *err = resolve(store, name, out);
	LOCKED(&store->shared->lock);
	if (error_is(err, ERR_NO_KIND))
		g_hash_table_add(store->shared->unserved, g_strdup(name));
	else
		g_hash_table_remove(store->shared->unserved, name);
	return err;
}

static bool was_unserved(StoreShared *shared, const char *kind)
{
	LOCKED(&shared->lock);
	return g_hash_table_contains(shared->unserved, kind);
}

bool store_still_lacks(Store *store, const char *kind)
{
	StoreShared *shared = store->shared;
	const BackendOps *ops = store->backend->ops;
	if (!ops->knows || !was_unserved(shared, kind))
		return false;
	LOCKED(&shared->recheck_lock);
	if (!was_unserved(shared, kind))
		return false;
	int64_t now = clock_ms();
	bool refresh = now >= shared->recheck_due_ms;
	g_autoptr(GPtrArray) resources = nullptr, stale = nullptr;
	g_autoptr(Error) err = ops->resources(store->backend, refresh, &resources, &stale);
	if (err) {
		/* Those who wait behind this call would each wait as long. */
		pthread_mutex_lock(&shared->lock);
		g_hash_table_remove_all(shared->unserved);
		pthread_mutex_unlock(&shared->lock);
		return false;
	}
	if (refresh)
		shared->recheck_due_ms = now + REFRESH_INTERVAL_MS;
	return !ops->knows(store->backend, kind) && !resource_named(resources, kind) && !stale_version_of(kind, stale);
}

static bool is_path_segment(const char *name)
{
	return *name && !str_eq(name, ".") && !str_eq(name, "..") && !strpbrk(name, "/%");
}

Error *store_locate(Store *store, Ref *ref, const Resource **out)
{
	TRY(store_resolve(store, ref->kind, out));
	ref->kind = (*out)->kind;
	if (!(*out)->namespaced)
		ref->namespace = "";
	else if (str_empty(ref->namespace))
		ref->namespace = store_info(store)->namespace;
	if ((ref->name && !is_path_segment(ref->name)) || (*ref->namespace && !is_path_segment(ref->namespace)))
		return error_new(ERR_INVALID, "%s: not a valid name", ref_text(*ref).text);
	return nullptr;
}

char *resource_path(const char *api_version, const char *namespace, const char *plural, const char *name)
{
	GString *path = g_string_new(strchr(api_version, '/') ? "/apis/" : "/api/");
	g_string_append_uri_escaped(path, api_version, "/", false);
	const char *segments[] = { str_empty(namespace) ? nullptr : "namespaces", namespace, plural, name };
	for (size_t i = 0; i < G_N_ELEMENTS(segments); i++)
		if (!str_empty(segments[i]))
			g_string_append_uri_escaped(g_string_append_c(path, '/'), segments[i], nullptr, false);
	return g_string_free(path, false);
}

Error *store_path(Store *store, Ref ref, char **out)
{
	const Resource *resource = nullptr;
	bool all_namespaces = !ref.name && str_empty(ref.namespace);
	TRY(store_locate(store, &ref, &resource));
	*out = resource_path(resource->api_version, all_namespaces ? nullptr : ref.namespace, resource->plural, ref.name);
	return nullptr;
}

Watch *store_watch(Store *store, const Query *query, WatchFn *notify, void *data)
{
	return store->backend->ops->watch(store->backend, query, notify, data);
}

void watch_hurry(Watch *watch)
{
	if (watch && watch->hurry)
		watch->hurry(watch);
}

void watch_stop(Watch *watch)
{
	if (watch)
		watch->stop(watch);
}
