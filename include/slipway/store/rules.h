/* What Kubernetes makes of a write or a query, with no I/O. */
#pragma once

#include <slipway/store/store.h>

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

/* The object as the write would leave it, by Kubernetes' rules and with no I/O: for the local store and for dry
 * runs. current is null when there is none. *out stays null when the object goes. It assigns a new object's UID,
 * and creationTimestamp, generation and deletionTimestamp, but never resourceVersion. */
Error *write_outcome(const Write *write, const cJSON *current, cJSON **out);
/* Does the object satisfy the query's namespace, labels and fields? */
bool query_matches(const Query *query, const cJSON *object);
