/* Short ways for a test to make and read stored objects. JSON is written as for json_from, and what these return
 * lasts until the program ends. */
#pragma once

#include "process.h"

#include <slipway/store/store.h>

#define CLUSTER_HEAD "'apiVersion': 'cluster.x-k8s.io/v1beta2', 'kind': 'Cluster'"
#define CONFIG_MAP_HEAD "'apiVersion': 'v1', 'kind': 'ConfigMap'"

/* Takes value. */
cJSON *json_kept(cJSON *value);
#define JSON(...) json_kept(json_from(__VA_ARGS__))

/* A write that fails, fails the test. */
#define CREATE(store, ...) object_created(store, JSON(__VA_ARGS__))
#define PATCH(store, object, ...) object_patched(store, object, JSON(__VA_ARGS__))
cJSON *object_created(Store *store, const cJSON *object);
/* The patch's status, if any, goes to the status subresource. */
cJSON *object_patched(Store *store, const cJSON *object, const cJSON *patch);
/* The object of that name as it is now, or null. */
cJSON *object_now(Store *store, const cJSON *object);
