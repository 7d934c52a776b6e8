/* The inside of a Store, for the files that implement it. */
#pragma once

#include "backend.h"

/* What all the handles on one back end share. */
typedef struct {
	Backend *backend;
	_Atomic int handles;
	_Atomic bool read_only;
	pthread_mutex_t recheck_lock; /* held while unserved kinds are looked for again */
	int64_t recheck_due_ms;
	pthread_mutex_t lock; /* for the rest */
	GHashTable *resolved; /* a name to its const Resource * */
	GHashTable *unserved; /* the names that could not be resolved when last tried */
	int64_t refreshed_ms;
	const char *identity;
} StoreShared;

struct Store {
	StoreShared *shared;
	Backend *backend;
	Gate *gate;          /* Null on the first handle */
	GHashTable *planned; /* in a dry run: Ref * to the object as it would be, or to null if it would be gone */
};

/* True if a kind that was not served still is not, as of two seconds ago. That costs one request for all such kinds,
 * where resolving costs five for each. */
bool store_still_lacks(Store *store, const char *kind);
/* Resolves ref->kind, and brings *ref to the form that back ends expect. */
Error *store_locate(Store *store, Ref *ref, const Resource **out);
