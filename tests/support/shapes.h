/* Stuck deletions, built from the descriptions in tests/data/stuck, with what they have in the simulated cloud. */
#pragma once

#include "objects.h"

/* Every shape, as a map by name. */
const cJSON *shapes();
/* Builds it in a new namespace, whose name it gives. */
const char *shape_build(Store *in, const char *name);
const char *shape_namespace();
/* One of the latest shape's objects, "Cluster/edge", as it is now; or null. */
cJSON *shape_object(const char *kind_and_name);
/* "Cluster/edge Secret/token": those of its objects that still exist. */
const char *shape_remains();
/* Fails unless nothing is left of a cluster's shape, here or in the cloud, but its token's Secret, which nothing holds.
 */
void assert_cluster_gone();
/* Takes away all that is left of the latest shape in the store. */
void shape_clear();
