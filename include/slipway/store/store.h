/* Objects with Kubernetes semantics, on an API server or in a local file.
 *
 * A Store is a light handle: a shared back end, and the gate that its writes pass. Calls block, and any thread may
 * make them, but only one at a time through a handle whose gate is a dry run or records writes. Every `out` of a
 * write may be null. In a dry run nothing is sent: a write gives the object as it would be, and later reads
 * through the same handle see it. Every object given out has its kind and apiVersion. */
#pragma once

#include <slipway/base/gate.h>
#include <slipway/store/object.h>

typedef struct Store Store;

typedef struct {
	const char *kubeconfig, *context; /* Null: as kubectl chooses */
	/* If set, brackets an exec plugin that wants the terminal. Called from any thread. */
	void (*lend_terminal)(bool lend, void *data);
	void *lend_data;
	/* If set, gets each distinct warning from the server, such as an unknown field, as safe text. From any thread. */
	void (*warn)(const char *text, void *data);
	void *warn_data;
} KubeOptions;

/* The kubeconfig's contexts, as a list of {"name", "server"}. */
Error *kube_contexts(const KubeOptions *options, cJSON **out);

/* None of these touches the network. Having no kubeconfig at all is ERR_NOT_FOUND. */
Error *store_open_kube(const KubeOptions *options, Store **out);
/* For a kubeconfig out of a Secret, which may not run programs or read files. */
Error *store_open_untrusted(const char *name, const char *kubeconfig_text, Store **out);
Error *store_open_local(const char *path, const char *name, Store **out);
/* Another handle on the same back end. It borrows gate, and keeps the back end open. */
Store *store_with_gate(Store *store, Gate *gate);
/* Refuses every later write through any handle on this back end. */
void store_set_read_only(Store *store);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

typedef struct {
	const char *name;      /* the context's, "local" or "sandbox" */
	const char *location;  /* the server's URL or the file's path */
	const char *user;      /* the kubeconfig's user, or null */
	const char *namespace; /* the context's, else "default" */
	bool local;
} StoreInfo;
const StoreInfo *store_info(const Store *store);
/* What marks cloud resources as this store's: the UID of the namespace kube-system, which a local store has too. */
Error *store_identity(Store *store, const char **out);

/* Lives as long as the back end. */
typedef struct {
	const char *kind;        /* "Cluster.cluster.x-k8s.io", interned */
	const char *api_version; /* the preferred one, which reads use */
	const char *plural, *singular;
	const char *const *short_names; /* ends with null */
	bool namespaced, has_status, listable;
} Resource;

/* Takes a kind, or any name that kubectl accepts, in any letter case. Fails with ERR_NO_KIND, and a suggestion. */
Error *store_resolve(Store *store, const char *name, const Resource **out);
/* Every const Resource *, and the group versions that could not be asked. stale may be null. */
Error *store_resources(Store *store, GPtrArray **out, GPtrArray **stale);

/* ERR_NOT_FOUND only when the store says that this very object is absent. */
Error *store_get(Store *store, Ref ref, cJSON **out);
/* As store_get, but an absent object, an unserved kind or a null name leaves *out null. */
Error *store_find(Store *store, Ref ref, cJSON **out);

typedef struct {
	const char *kind;
	const char *namespace; /* Null or "": all */
	const char *labels;    /* as kubectl's -l */
	const char *fields;    /* as kubectl's --field-selector */
	bool metadata_only;
	bool may_lag; /* the server's cache will do. Never for deciding a clean-up */
	bool preview; /* for a watch that someone is looking at: a screenful comes first, as a listing of its own */
} Query;
#define QUERY(...) (&(const Query){ __VA_ARGS__ })

/* Gets one object as compact JSON text, which is not terminated. It may be called on another thread. */
typedef void StoreItemFn(const char *text, size_t length, void *data);
/* Streams a list of any size, never holding it whole. */
Error *store_each(Store *store, const Query *query, StoreItemFn *each, void *data);
/* A JSON list, for results that are small. An unserved kind gives an empty one. */
Error *store_list(Store *store, const Query *query, cJSON **out);
/* Well inside what an API server lets one client have under way. */
constexpr int READS_AT_ONCE = 32;
/* Runs the queries side by side. results[i] is a JSON list, or else errors[i] is set; the caller owns both. */
void store_list_many(Store *store, const Query *queries, size_t count, cJSON **results, Error **errors);
/* The same where all are needed: a list of their lists, or the first error. */
Error *store_list_all(Store *store, const Query *queries, size_t count, cJSON **out);

Error *store_create(Store *store, const cJSON *object, cJSON **out);
/* Replaces it; a stale metadata.resourceVersion is ERR_CONFLICT. */
Error *store_update(Store *store, const cJSON *object, cJSON **out);
/* Server-side apply as the manager "slipway". With force it takes the fields that others own. */
Error *store_apply(Store *store, const cJSON *object, bool force, cJSON **out);
/* Merge patches. metadata.uid or metadata.resourceVersion in the patch is a condition, failing with ERR_CONFLICT. */
Error *store_patch(Store *store, Ref ref, const cJSON *patch, cJSON **out);
Error *store_patch_status(Store *store, Ref ref, const cJSON *patch, cJSON **out);
/* RFC 6902. A failed test is ERR_CONFLICT. */
Error *store_json_patch(Store *store, Ref ref, const cJSON *operations, cJSON **out);

typedef enum { DELETE_BACKGROUND, DELETE_FOREGROUND, DELETE_ORPHAN } Propagation;
/* Begins a deletion, of that UID only unless it is null. Success does not mean gone; being gone is success. */
Error *store_delete(Store *store, Ref ref, const char *uid, Propagation propagation);

/* Each changes *object to the store's reply, writes nothing if there is nothing to do, and is guarded by its UID
 * and its list of finalizers, failing with ERR_CONFLICT. An object that is gone has lost its finalizer. */
Error *store_add_finalizer(Store *store, cJSON **object, const char *finalizer);
Error *store_remove_finalizer(Store *store, cJSON **object, const char *finalizer);

/* Asks the store whether it would accept the object's apply, or the patch, changing nothing (dryRun=All, strict). */
Error *store_try_apply(Store *store, const cJSON *object, cJSON **out);
Error *store_try_patch(Store *store, Ref ref, const cJSON *patch);

/* What only an API server has: logs, evictions, /finalize, server-side tables, /version. Anything but a GET passes
 * the gate. path starts with "/" and is already escaped. The local store gives ERR_NO_KIND. */
Error *store_request(Store *store, const char *method, const char *path, const char *accept, const cJSON *body,
                     GString **out);
/* The escaped path of an object, or of a collection when ref.name is null. The caller frees it. */
Error *store_path(Store *store, Ref ref, char **out);

typedef enum {
	WATCH_LISTING, /* a full listing starts: whatever it leaves out by WATCH_CURRENT is gone */
	WATCH_PUT,
	WATCH_DELETE,
	WATCH_CURRENT, /* up to date, after a listing or after trouble */
	WATCH_TROUBLE, /* not up to date, and why; it goes on trying by itself */
} WatchEventType;

typedef struct {
	WatchEventType type;
	const char *text; /* of a put or delete, as for StoreItemFn */
	size_t length;
	const Error *error;
} WatchEvent;

typedef struct Watch Watch;
/* Runs on the store's own thread, one event at a time: it must be quick, and must not call the store. */
typedef void WatchFn(const WatchEvent *event, void *data);
/* Lists, then follows changes, resuming and listing again as needed. It returns at once. */
Watch *store_watch(Store *store, const Query *query, WatchFn *notify, void *data);
/* If it is waiting to try again, it does so now. */
void watch_hurry(Watch *watch);
/* When it returns, notify is not running and will not run again. Call it before the last store_free. */
void watch_stop(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_stop)
