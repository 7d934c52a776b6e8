/* A watch-fed, indexed copy of the kinds that something has asked for. Any thread may call, and nothing but
 * cache_await waits on the network. Never decide a clean-up from it. */
#pragma once

#include <slipway/base/json_scan.h>
#include <slipway/store/store.h>

/* One version of one object, kept as compact text. Immutable, and counted. */
typedef struct {
	Ref ref;
	const char *uid, *version;
	const char *cluster;      /* object_cluster_name, or null */
	int64_t created, deleted; /* Unix seconds; deleted is 0 unless it is deleting */
	const Ref *owners;
	int owner_count;
	bool managed; /* it carries the label itself */
} Entry;

/* The object without its managedFields. Of a Secret, only the metadata is held. */
cJSON *entry_parse(const Entry *entry);
/* A tree of just these paths (ending with null), with apiVersion and kind: far cheaper than entry_parse. At most
 * 60 paths. "status.conditions[type=Ready].status" keeps just the elements of a list that have that value; all
 * the tests on one list must use the same key. */
cJSON *entry_pick(const Entry *entry, const char *const *paths);
Entry *entry_ref(const Entry *entry);
void entry_unref(Entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_unref)

/* What an entry keeps of the text, which is about half. It is not parsed. */
GString *object_text_without_managed_fields(JsonSpan text);

typedef struct Cache Cache;

typedef struct {
	const char *namespace;          /* Null: all */
	const char *fallback_namespace; /* to hold instead of all, for a kind where that is forbidden */
	bool once;                      /* list, and do not watch */
} CacheOptions;

Cache *cache_new(Store *store, const CacheOptions *options);
void cache_free(Cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cache, cache_free)

/* Starts holding a kind, unless it already does. */
void cache_want(Cache *cache, const char *kind);
/* As cache_want, for rows that someone is waiting to see: the first screenful is hurried. With a name it holds just the
 * objects of that name, for a command that will ask nothing else about the kind. */
void cache_want_shown(Cache *cache, const char *kind, const char *name);
/* Wants the kind, and waits for its first listing or the reason there is none. An unserved kind is empty. */
Error *cache_await(Cache *cache, const char *kind, int64_t deadline_ms);

typedef enum {
	CACHE_UNWANTED,
	CACHE_LOADING,
	CACHE_CURRENT,
	CACHE_STALE,     /* the store is out of reach; what is held is as of `as_of` */
	CACHE_FORBIDDEN, /* a bad login or a missing permission */
	CACHE_UNSERVED,  /* the kind is not installed */
} CacheHealth;

typedef struct {
	CacheHealth health;
	bool partial;   /* only fallback_namespace is held */
	int64_t as_of;  /* Unix seconds when it was last known to be current; 0 if never */
	Error *trouble; /* the caller frees it */
} CacheState;
CacheState cache_state(Cache *cache, const char *kind);
/* A kind that is not current is tried again now, rather than in its own time. */
void cache_hurry(Cache *cache, const char *kind);

/* Null when it holds none. The caller unrefs it. */
Entry *cache_get(Cache *cache, Ref ref);
/* New arrays of Entry *, in no order, which unref them when freed. A null kind means every kind held. */
GPtrArray *cache_all(Cache *cache, const char *kind);
GPtrArray *cache_of_cluster(Cache *cache, const char *kind, const char *namespace, const char *cluster);
GPtrArray *cache_owned_by(Cache *cache, const char *kind, Ref owner);

/* before is null for a new object and after for one that is gone; with both null, the kind's state changed. It runs
 * on the store's thread after the cache has changed. It may read the cache, must be quick, and must not call the
 * store or cache_want. */
typedef void CacheFn(const char *kind, const Entry *before, const Entry *after, void *data);
void cache_subscribe(Cache *cache, CacheFn *notify, void *data);
/* When it returns, notify is not running and will not run again. */
void cache_unsubscribe(Cache *cache, CacheFn *notify, void *data);
