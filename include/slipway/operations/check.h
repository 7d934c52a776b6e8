/* Checks: Lula validations of the kubernetes domain, which create, wait, read and then judge. */
#pragma once

#include <slipway/operations/request.h>

typedef struct {
	const char *const *paths; /* ends with null; none means the built-in checks and the user's own */
	Ref cluster;              /* run in this Cluster's or TenantControlPlane's tenant; without a name, in the store */
	bool may_create;          /* consent has been given already */
	bool collect_only;        /* no verdict */
} CheckOptions;

/* Loads every file, then runs each validation, showing its stages. *out is a JSON list of {name, result, resources,
 * observations}, in which the objects of a list are raw text. Whatever was created is gone again. A check that is not
 * satisfied is a result, not an error. */
Error *checks_run(Request *request, const CheckOptions *options, cJSON **out);
/* Fails, counting them, unless all the results are satisfied. */
Error *checks_verdict(const cJSON *results);

/* The built-in checks and the user's own, in a cluster's tenant. */
Error *check_cluster(Request *request, Ref cluster);
/* The built-in checks alone, creating without asking: for a cluster that the same request has just built. */
Error *check_new_cluster(Request *request, Ref cluster);
