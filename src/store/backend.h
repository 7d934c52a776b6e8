/* What a back end gives store.c, which adds the gate, dry runs and the conveniences. All of it is thread-safe. */
#pragma once

#include <slipway/store/store.h>

/* How long a request may wait in all, and at least, on a server that answers 429. */
#define THROTTLE_PATIENCE_MS 5000
#define THROTTLE_LEAST_MS 250

typedef enum {
	WRITE_CREATE,
	WRITE_UPDATE,
	WRITE_APPLY,
	WRITE_MERGE,
	WRITE_MERGE_STATUS,
	WRITE_JSON_PATCH,
	WRITE_DELETE,
} WriteVerb;

typedef struct {
	WriteVerb verb;
	const Resource *resource;
	Ref ref;           /* its namespace is "" exactly when the kind is cluster-scoped */
	const cJSON *body; /* the object, the patch or DeleteOptions. An object's own apiVersion is the one to use */
	bool force;        /* of an apply */
	bool trial;        /* validate strictly, and change nothing */
} Write;

typedef struct Backend Backend;

typedef struct {
	/* The const Resource * and the stale group versions, in new arrays. With refresh, asks the server again. */
	Error *(*resources)(Backend *backend, bool refresh, GPtrArray **out, GPtrArray **stale);
	/* If set, finds one "Kind.group" more cheaply than resources would. *out is NULL when it is not served. */
	Error *(*resolve)(Backend *backend, const char *kind, const Resource **out);
	Error *(*get)(Backend *backend, const Resource *resource, Ref ref, cJSON **out);
	Error *(*each)(Backend *backend, const Resource *resource, const Query *query, StoreItemFn *each, void *data);
	/* *out stays NULL when a deletion removed the object. */
	Error *(*write)(Backend *backend, const Write *write, cJSON **out);
	/* NULL where there is no server. */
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
	void (*stop)(Watch *watch); /* and frees it */
};

/* Takes backend. */
Store *store_new(Backend *backend);
/* Picks among const Resource * as store_resolve does. NULL when none has that name. */
const Resource *resource_named(const GPtrArray *resources, const char *name);
/* The escaped path of a group version, a collection or an object: parts that are NULL or "" are left out. */
char *resource_path(const char *api_version, const char *namespace, const char *plural, const char *name);

/* The object as the write would leave it, by Kubernetes' rules and with no I/O: for the local store and for dry
 * runs. current is NULL when there is none. *out stays NULL when the object goes. It assigns a new object's UID,
 * and creationTimestamp, generation and deletionTimestamp, but never resourceVersion. */
Error *write_outcome(const Write *write, const cJSON *current, cJSON **out);
/* Does the object satisfy the query's namespace, labels and fields? */
bool query_matches(const Query *query, const cJSON *object);
