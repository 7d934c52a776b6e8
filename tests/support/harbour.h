/* A cluster named harbour in the local store, on either simulated cloud, driven through the command line. */
#pragma once

#include "objects.h"
#include "sandbox.h"

#define SLIPWAY(...) "slipway", "--local", "--timeout", "120s", __VA_ARGS__
#define HARBOUR "cluster/harbour"
/* Sources for harbour_serves. The machine is the cluster's own. */
#define FRIEND "127.1.0.1"
#define STRANGER "127.2.0.1"
#define OWN_MACHINE "127.3.0.1"

typedef struct {
	const char *kind, *machine_kind, *api_version;
	const char *spec;                  /* the least that it needs, written as for json_from */
	const char *balancers, *addresses; /* as sandbox_count names them */
	const char *balancers_path;
	int addresses_each;
} HarbourCloud;
extern const HarbourCloud on_linode, on_cloudscale;

/* For cmocka. *state is the HarbourCloud, or null for Linode. The sandbox must be running. */
int harbour_setup(void **state);
int harbour_teardown(void **state);
Store *harbour_store();

/* Stores the Cluster and its infrastructure cluster, with a merge patch for the latter, and reconciles nothing. */
void harbour_declare(const char *namespace, const char *patch);
/* The same in the default namespace, and reconciles it. */
void harbour_build(const char *patch);
/* Its infrastructure cluster as it is now, or null. */
const cJSON *harbour_now();
const char *harbour_host();
const char *harbour_balancer_id();
/* A null value removes it. */
void harbour_annotate(const char *key, const char *value);
/* A running control-plane machine, whose ports answer. Nothing reconciles its object, which is returned. */
const cJSON *harbour_add_machine(const char *name);
/* Removes its machines, deletes the infrastructure cluster, and gives what reconciling it then printed. */
const char *harbour_delete(int status);

/* Does a real connection from this loopback address get through to a back end? */
bool harbour_serves(const char *source, int port);
/* Starts the command, and kills it with SIGKILL once its nth write to the cloud has taken effect. False if it ended
 * well before making that many. */
bool killed_after_write(int nth, const char *const *argv);
