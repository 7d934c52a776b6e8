/* The example clusters, whole, in the local store and the simulated clouds. What these return lasts until the program
 * ends. */
#pragma once

#include "harbour.h"

#define LINODE_EXAMPLE "examples/cluster.yaml"
#define CLOUDSCALE_EXAMPLE "examples/cluster-cloudscale.yaml"
#define CONTROL_PLANE "kcp/harbour-cp"
#define WORKERS "md/harbour-md"

/* For cmocka. The sandbox must be running. */
int machines_setup(void **state);
int machines_teardown(void **state);
Store *machines_store();

/* The path of a copy of the example. changes is a map from kind to a merge patch for each object of that kind, written
 * as for json_from; null leaves them out. Its Secret holds the sandbox's token. */
const char *example_with(const char *example, const char *changes);
/* Applies that, and waits until the cluster is ready. */
void example_build(const char *example, const char *changes);
/* Runs the core until the whole cluster has settled. */
void machines_settle();

const cJSON *stored(const char *kind, const char *name);
/* The Machines of harbour-cp or harbour-md, as a JSON list; and their names, sorted and joined by spaces. */
const cJSON *machines_of(const char *group);
const char *names_of(const char *group);
/* The text that the cloud was given for a Machine. */
const char *user_data_of(const cJSON *machine);
const char *instance_id_of(const cJSON *machine);
/* The cluster's own API, by what `slipway kubeconfig` prints. The caller frees it. */
Store *tenant_store();
