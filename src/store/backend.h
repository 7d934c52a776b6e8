/* What a back end gives store.c, which adds the gate, dry runs and the conveniences. All of it is thread-safe. */
#pragma once

#include <slipway/store/rules.h>

/* How long a request may wait in all, and at least, on a server that answers 429. */
constexpr int THROTTLE_PATIENCE_MS = 5000;
constexpr int THROTTLE_LEAST_MS = 250;

typedef struct Backend Backend;

typedef struct {
	/* The const Resource * and the stale group versions, in new arrays. With refresh, asks the server again. */
	Error *(*resources)(Backend *backend, bool refresh, GPtrArray **out, GPtrArray **stale);
	/* If set, finds one "Kind.group" more cheaply than resources would. *out is null when it is not served. */
	Error *(*resolve)(Backend *backend, const char *kind, const Resource **out);
	/* Optional. Whether it has learnt of the kind already, as a watch does; it asks nothing. */
	bool (*knows)(Backend *backend, const char *kind);
	Error *(*get)(Backend *backend, const Resource *resource, Ref ref, cJSON **out);
	Error *(*each)(Backend *backend, const Resource *resource, const Query *query, StoreItemFn *each, void *data);
	/* *out stays null when a deletion removed the object. */
	Error *(*write)(Backend *backend, const Write *write, cJSON **out);
	/* Null where there is no server. */
	Error *(*request)(Backend *backend, const char *method, const char *path, const char *accept, const cJSON *body,
	                  GString **out);
	Watch *(*watch)(Backend *backend, const Query *query, WatchFn *notify, void *data);
	void (*free)(Backend *backend);
} BackendOps;

/* The first member of each back end's own struct, and of its watches'. */
struct Backend {
	const BackendOps *ops;
	StoreInfo info;
};
struct Watch {
	void (*stop)(Watch *watch);  /* and frees it */
	void (*hurry)(Watch *watch); /* optional */
};

/* Takes backend. */
Store *store_new(Backend *backend);
/* Picks among const Resource * as store_resolve does. Null when none has that name. */
const Resource *resource_named(const GPtrArray *resources, const char *name);
/* The escaped path of a group version, a collection or an object: parts that are null or "" are left out. */
char *resource_path(const char *api_version, const char *namespace, const char *plural, const char *name);
