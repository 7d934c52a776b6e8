/* A cluster's phases and add-ons. ref is a Cluster, a KubeadmControlPlane or a TenantControlPlane; step is a name
 * from the Phases or Add-ons view. */
#pragma once

#include <slipway/operations/request.h>

/* Reads the tenant, and gives what phases_compare does, with each step's latest repair from the journal as
 * `repair`: {time, objects}. A null step is all of them. */
Error *phases_diff(Request *request, Ref ref, const char *step, cJSON **out);
/* True if anything differs, or could not be compared. */
bool phases_diff_describe(const cJSON *steps, Doc *doc);
/* Runs one step, or wakes the upstream controller. Overwriting what an adopted cluster had needs a confirmation. */
Error *phases_run_step(Request *request, Ref ref, const char *step);
/* Makes a token that lasts an hour, and gives the kubeadm command that joins a machine with it. */
Error *phases_join_command(Request *request, Ref ref, char **out);
