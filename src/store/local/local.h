/* What the parts of the local back end share. */
#pragma once

#include "database.h"

/* kinds.c */

/* Every const Resource *, for the life of the process. */
GPtrArray *local_resources();
/* By its exact kind, or null. */
const Resource *local_resource(const char *kind);
Error *local_check_version(const Resource *resource, const char *api_version);

/* objects.c: *out stays null when there is no such object. Writes need a transaction. */

/* How many versions back a watch can still learn of removals. */
#define REMOVALS_KEPT 10000

Error *objects_find(Db *db, Ref ref, cJSON **out);
Error *objects_find_uid(Db *db, const char *uid, cJSON **out);
/* In order of namespace and name. */
Error *objects_each(Db *db, const Query *query, StoreItemFn *each, void *data);
/* Gives object the next resourceVersion. current is what it replaces, or null. */
Error *objects_put(Db *db, const cJSON *current, cJSON *object);
Error *objects_remove(Db *db, const cJSON *object);
/* Hands on a stored object in the form that the query asks for. */
void objects_emit(const Query *query, const cJSON *object, StoreItemFn *each, void *data);

/* collect.c */

/* Stores object in place of current, and does all that follows from it: garbage collection and namespace deletion. */
Error *collect_commit(Db *db, const cJSON *current, cJSON *object);

/* watch.c */

typedef struct Watcher Watcher;
Watcher *watcher_new(const char *path);
void watcher_free(Watcher *watcher);
Watch *watcher_add(Watcher *watcher, const Query *query, WatchFn *notify, void *data);
