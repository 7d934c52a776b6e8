/* A local store, whole, to and from a file. Both are safe while other processes use the store. */
#pragma once

#include <slipway/store/store.h>

/* Writes a new file with mode 0600, never over another. count is of the objects that it holds. */
Error *store_backup(Store *store, const char *path, int *count);
/* Fills a store that holds nothing of a user's, keeping every UID and so the store's identity. It passes gate. */
Error *store_restore(Store *store, Gate *gate, const char *path, int *count);
/* Adds a list of objects just as they are, UIDs and times included, all at once or not at all. For drills. */
Error *store_plant(Store *store, Gate *gate, cJSON *objects);
