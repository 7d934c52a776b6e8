#include "entry.h"

#include <slipway/base/clock.h>

/* One kind. The events that feed it come one at a time. */
typedef struct {
	Cache *cache;
	const char *kind, *fields;
	bool shown;
	Packer packer;
	GHashTable *unlisted; /* during a listing: the entries that it has not yet named */
	Watch *watch;         /* under cache->starting */
	/* Under cache->lock. */
	GHashTable *entries; /* a set, found by the Ref that each starts with */
	CacheState state;
	pthread_t helper; /* lists once, or moves the watch to the fallback namespace */
	bool has_helper;
} Held;

typedef struct {
	CacheFn *notify;
	void *data;
} Subscriber;

struct Cache {
	Store *store;
	CacheOptions options;

	pthread_mutex_t starting; /* over watches and closing */
	bool closing;

	pthread_mutex_t telling;
	GArray *subscribers;

	pthread_mutex_t lock;
	pthread_cond_t settled;
	GHashTable *kinds;                 /* of Held */
	GHashTable *by_cluster, *by_owner; /* from a Ref to an array of entries */
};

static void release_entry(void *entry)
{
	entry_unref(entry);
}

static void release_array(void *array)
{
	g_ptr_array_unref(array);
}

static void tell(Held *held, const Entry *before, const Entry *after)
{
	Cache *cache = held->cache;
	LOCKED(&cache->telling);
	for (guint i = 0; i < cache->subscribers->len; i++) {
		const Subscriber *subscriber = &g_array_index(cache->subscribers, Subscriber, i);
		subscriber->notify(held->kind, before, after, subscriber->data);
	}
}

static void index_add(GHashTable *index, Ref key, Entry *entry)
{
	GPtrArray *entries = g_hash_table_lookup(index, &key);
	if (!entries)
		g_hash_table_insert(index, ref_copy(key), entries = g_ptr_array_sized_new(2));
	g_ptr_array_add(entries, entry);
}

static void index_remove(GHashTable *index, Ref key, Entry *entry)
{
	GPtrArray *entries = g_hash_table_lookup(index, &key);
	if (g_ptr_array_remove_fast(entries, entry) && !entries->len)
		g_hash_table_remove(index, &key);
}

static void reindex(Cache *cache, Entry *entry, void (*change)(GHashTable *, Ref, Entry *))
{
	if (entry->cluster)
		change(cache->by_cluster, REF(KIND_CLUSTER, entry->ref.namespace, entry->cluster), entry);
	for (int i = 0; i < entry->owner_count; i++)
		change(cache->by_owner, entry->owners[i], entry);
}

/* Either may be null. The cache takes a reference to after. */
static void replace(Held *held, Entry *before, Entry *after)
{
	Cache *cache = held->cache;
	pthread_mutex_lock(&cache->lock);
	if (before) {
		reindex(cache, before, index_remove);
		g_hash_table_steal(held->entries, before);
	}
	if (after) {
		reindex(cache, after, index_add);
		g_hash_table_add(held->entries, entry_ref(after));
	}
	pthread_mutex_unlock(&cache->lock);
	tell(held, before, after);
	entry_unref(before);
}

static void take_object(Held *held, const WatchEvent *event)
{
	g_autoptr(Entry) entry = entry_new(held->kind, JSON_SPAN(event->text, event->length), &held->packer);
	if (!entry)
		return;
	/* Only the feeding thread changes the set, so it may read without the lock. */
	Entry *before = g_hash_table_lookup(held->entries, &entry->ref);
	bool same = before && str_eq(before->uid, entry->uid);
	if (event->type == WATCH_DELETE && !same)
		return;
	if (held->unlisted)
		g_hash_table_remove(held->unlisted, before);
	if (event->type == WATCH_DELETE)
		replace(held, before, nullptr);
	else if (!same || !str_eq(before->version, entry->version))
		replace(held, before, entry);
}

static void begin_listing(Held *held)
{
	g_clear_pointer(&held->unlisted, g_hash_table_unref);
	held->unlisted = g_hash_table_new(nullptr, nullptr);
	GHashTableIter walk;
	g_hash_table_iter_init(&walk, held->entries);
	for (void *entry; g_hash_table_iter_next(&walk, &entry, nullptr);)
		g_hash_table_add(held->unlisted, entry);
}

static void end_listing(Held *held)
{
	g_autoptr(GHashTable) gone = g_steal_pointer(&held->unlisted);
	if (!gone)
		return;
	GHashTableIter walk;
	g_hash_table_iter_init(&walk, gone);
	for (void *entry; g_hash_table_iter_next(&walk, &entry, nullptr);)
		replace(held, entry, nullptr);
}

static void set_health(Held *held, CacheHealth health, const Error *trouble)
{
	CacheState *state = &held->state;
	pthread_mutex_lock(&held->cache->lock);
	bool same = state->health == health && (!trouble || str_eq(trouble->message, state->trouble->message));
	if (health == CACHE_CURRENT || state->health == CACHE_CURRENT)
		state->as_of = clock_unix() - (trouble ? trouble->silent_ms / 1000 : 0);
	state->health = health;
	error_free(state->trouble);
	state->trouble = trouble ? error_copy(trouble) : nullptr;
	pthread_cond_broadcast(&held->cache->settled);
	pthread_mutex_unlock(&held->cache->lock);
	if (!same)
		tell(held, nullptr, nullptr);
}

static Query query_of(const Held *held, const char *namespace)
{
	return (Query){ .kind = held->kind,
		            .fields = held->fields,
		            .namespace = namespace,
		            .metadata_only = str_eq(held->kind, KIND_SECRET),
		            .may_lag = true,
		            .preview = held->shown };
}

static WatchFn on_event;

static void *fall_back(void *data)
{
	Held *held = data;
	Cache *cache = held->cache;
	LOCKED(&cache->starting);
	if (cache->closing)
		return nullptr;
	watch_stop(held->watch);
	pthread_mutex_lock(&cache->lock);
	held->state.partial = true;
	pthread_mutex_unlock(&cache->lock);
	Query query = query_of(held, cache->options.fallback_namespace);
	held->watch = store_watch(cache->store, &query, on_event, held);
	return nullptr;
}

/* The cache's lock is held. */
static void start_helper(Held *held, void *(*run)(void *))
{
	held->helper = thread_start(run, held);
	held->has_helper = true;
}

/* A watch cannot be replaced from within its own call, so a helper does it. */
static bool is_falling_back(Held *held, const Error *trouble)
{
	const CacheOptions *options = &held->cache->options;
	if (trouble->http_status != 403 || options->once || options->namespace || !options->fallback_namespace)
		return false;
	LOCKED(&held->cache->lock);
	if (!held->has_helper)
		start_helper(held, fall_back);
	return !held->state.partial;
}

static void on_event(const WatchEvent *event, void *data)
{
	Held *held = data;
	if (event->type == WATCH_PUT || event->type == WATCH_DELETE) {
		take_object(held, event);
	} else if (event->type == WATCH_LISTING) {
		begin_listing(held);
	} else if (event->type == WATCH_CURRENT) {
		end_listing(held);
		set_health(held, CACHE_CURRENT, nullptr);
	} else if (error_is(event->error, ERR_NO_KIND)) {
		begin_listing(held);
		end_listing(held);
		set_health(held, CACHE_UNSERVED, event->error);
	} else if (!is_falling_back(held, event->error)) {
		set_health(held, error_is(event->error, ERR_DENIED) ? CACHE_FORBIDDEN : CACHE_STALE, event->error);
	}
}

static void on_listed(const char *text, size_t length, void *data)
{
	take_object(data, &(WatchEvent){ .type = WATCH_PUT, .text = text, .length = length });
}

static void *list_once(void *data)
{
	Held *held = data;
	Query query = query_of(held, held->cache->options.namespace);
	g_autoptr(Error) err = store_each(held->cache->store, &query, on_listed, held);
	on_event(&(WatchEvent){ .type = err ? WATCH_TROUBLE : WATCH_CURRENT, .error = err }, held);
	return nullptr;
}

/* Null if the kind was already held. */
static Held *hold(Cache *cache, const char *kind, const char *fields, bool shown)
{
	LOCKED(&cache->lock);
	if (g_hash_table_contains(cache->kinds, kind))
		return nullptr;
	Held *held = g_new(Held, 1);
	*held = (Held){
		.cache = cache,
		.kind = str_intern(kind),
		.fields = str_intern(fields),
		.shown = shown,
		.entries = g_hash_table_new_full(ref_key_hash, ref_key_equal, release_entry, nullptr),
		.state.health = CACHE_LOADING,
	};
	g_hash_table_insert(cache->kinds, (char *)held->kind, held);
	if (cache->options.once)
		start_helper(held, list_once);
	return held;
}

static void want(Cache *cache, const char *kind, const char *fields, bool shown)
{
	Held *held = hold(cache, kind, fields, shown);
	if (!held || cache->options.once)
		return;
	Query query = query_of(held, cache->options.namespace);
	LOCKED(&cache->starting);
	held->watch = store_watch(cache->store, &query, on_event, held);
}

void cache_want(Cache *cache, const char *kind)
{
	want(cache, kind, nullptr, false);
}

void cache_want_shown(Cache *cache, const char *kind, const char *name)
{
	g_autofree char *fields = name ? g_strconcat("metadata.name=", name, nullptr) : nullptr;
	want(cache, kind, fields, true);
}

Error *cache_await(Cache *cache, const char *kind, int64_t deadline_ms)
{
	cache_want(cache, kind);
	LOCKED(&cache->lock);
	const CacheState *state = &((Held *)g_hash_table_lookup(cache->kinds, kind))->state;
	while (state->health == CACHE_LOADING) {
		if (clock_ms() >= deadline_ms)
			return error_new(ERR_UNAVAILABLE, "timed out listing %s objects", kind_name(kind));
		clock_wait(&cache->settled, &cache->lock, deadline_ms);
	}
	return state->as_of || state->health == CACHE_UNSERVED ? nullptr : error_copy(state->trouble);
}

static Held *held_of(Cache *cache, const char *kind)
{
	LOCKED(&cache->lock);
	return g_hash_table_lookup(cache->kinds, kind);
}

void cache_hurry(Cache *cache, const char *kind)
{
	LOCKED(&cache->starting);
	const Held *held = held_of(cache, kind);
	watch_hurry(held ? held->watch : nullptr);
}

CacheState cache_state(Cache *cache, const char *kind)
{
	LOCKED(&cache->lock);
	const Held *held = g_hash_table_lookup(cache->kinds, kind);
	CacheState state = held ? held->state : (CacheState){ .health = CACHE_UNWANTED };
	if (state.health == CACHE_CURRENT)
		state.as_of = clock_unix();
	state.trouble = state.trouble ? error_copy(state.trouble) : nullptr;
	return state;
}

Entry *cache_get(Cache *cache, Ref ref)
{
	LOCKED(&cache->lock);
	const Held *held = ref.kind && ref.name ? g_hash_table_lookup(cache->kinds, ref.kind) : nullptr;
	if (!held)
		return nullptr;
	const Entry *entry = g_hash_table_lookup(held->entries, &ref);
	if (!entry) /* the kind may be cluster-scoped */
		entry = g_hash_table_lookup(held->entries, &REF(ref.kind, "", ref.name));
	return entry ? entry_ref(entry) : nullptr;
}

GPtrArray *cache_all(Cache *cache, const char *kind)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(release_entry);
	LOCKED(&cache->lock);
	GHashTableIter kinds, entries;
	g_hash_table_iter_init(&kinds, cache->kinds);
	for (Held *held; g_hash_table_iter_next(&kinds, nullptr, (void **)&held);) {
		if (kind && !str_eq(kind, held->kind))
			continue;
		g_hash_table_iter_init(&entries, held->entries);
		for (void *entry; g_hash_table_iter_next(&entries, &entry, nullptr);)
			g_ptr_array_add(found, entry_ref(entry));
	}
	return found;
}

static void add_of_kind(GPtrArray *found, const GPtrArray *entries, const char *kind)
{
	ARRAY_EACH(const Entry, entry, entries)
		if (!kind || str_eq(kind, entry->ref.kind))
			g_ptr_array_add(found, entry_ref(entry));
}

GPtrArray *cache_of_cluster(Cache *cache, const char *kind, const char *namespace, const char *cluster)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(release_entry);
	LOCKED(&cache->lock);
	if (cluster)
		add_of_kind(found, g_hash_table_lookup(cache->by_cluster, &REF(KIND_CLUSTER, namespace, cluster)), kind);
	return found;
}

GPtrArray *cache_owned_by(Cache *cache, const char *kind, Ref owner)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(release_entry);
	LOCKED(&cache->lock);
	if (!str_empty(owner.namespace)) {
		add_of_kind(found, g_hash_table_lookup(cache->by_owner, &owner), kind);
		return found;
	}
	/* What a cluster-scoped object owns is filed under each namespace. */
	GHashTableIter walk;
	g_hash_table_iter_init(&walk, cache->by_owner);
	const Ref *key;
	for (void *entries; g_hash_table_iter_next(&walk, (void **)&key, &entries);)
		if (str_eq(key->name, owner.name) && str_eq(key->kind, owner.kind))
			add_of_kind(found, entries, kind);
	return found;
}

void cache_subscribe(Cache *cache, CacheFn *notify, void *data)
{
	LOCKED(&cache->telling);
	g_array_append_vals(cache->subscribers, &(Subscriber){ notify, data }, 1);
}

void cache_unsubscribe(Cache *cache, CacheFn *notify, void *data)
{
	LOCKED(&cache->telling);
	for (guint i = cache->subscribers->len; i-- > 0;) {
		const Subscriber *subscriber = &g_array_index(cache->subscribers, Subscriber, i);
		if (subscriber->notify == notify && subscriber->data == data)
			g_array_remove_index(cache->subscribers, i);
	}
}

static void held_free(void *data)
{
	Held *held = data;
	g_clear_pointer(&held->unlisted, g_hash_table_unref);
	g_hash_table_unref(held->entries);
	packer_clear(&held->packer);
	error_free(held->state.trouble);
	g_free(held);
}

Cache *cache_new(Store *store, const CacheOptions *options)
{
	Cache *cache = g_new(Cache, 1);
	*cache = (Cache){
		.store = store,
		.options = options ? *options : (CacheOptions){},
		.starting = PTHREAD_MUTEX_INITIALIZER,
		.telling = PTHREAD_MUTEX_INITIALIZER,
		.subscribers = g_array_new(false, false, sizeof(Subscriber)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.settled = PTHREAD_COND_INITIALIZER,
		.kinds = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, held_free),
		.by_cluster = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, release_array),
		.by_owner = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, release_array),
	};
	cache->options.namespace = str_intern(cache->options.namespace);
	cache->options.fallback_namespace = str_intern(cache->options.fallback_namespace);
	return cache;
}

void cache_free(Cache *cache)
{
	if (!cache)
		return;
	pthread_mutex_lock(&cache->starting);
	cache->closing = true;
	pthread_mutex_unlock(&cache->starting);
	GHashTableIter walk;
	g_hash_table_iter_init(&walk, cache->kinds);
	for (Held *held; g_hash_table_iter_next(&walk, nullptr, (void **)&held);) {
		g_clear_pointer(&held->watch, watch_stop);
		if (held->has_helper)
			pthread_join(held->helper, nullptr);
	}
	g_hash_table_unref(cache->kinds);
	g_hash_table_unref(cache->by_cluster);
	g_hash_table_unref(cache->by_owner);
	g_array_unref(cache->subscribers);
	g_free(cache);
}
