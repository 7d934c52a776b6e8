/* A cluster's endpoint: showing it, changing who may reach it, and replacing its balancer. Each call takes a Cluster, a
 * LinodeCluster or a CloudscaleCluster, and none needs the tenant's API. */
#pragma once

#include <slipway/operations/request.h>

/* From fresh reads: {cluster, host, port, cloud, balancer: {id, name, address, region, monthly, currency},
 * ports: [{port, up, down, open, allowed, machines, exposed}], addresses: [{address, reverseDNS, supplied}],
 * records: [zone-file line]}. `allowed` is what the cloud enforces, less the `machines` addresses of its own. */
Error *endpoint_show(Request *request, Ref ref, cJSON **out);
void endpoint_describe(const cJSON *shown, Doc *doc);

/* What is null stays as it is. */
typedef struct {
	const cJSON *access;        /* by port ("" for the API server's): a list of CIDRs, or null to open it to all */
	const char *stable_address; /* "true", or an address that the account holds */
	const char *reverse_dns;    /* "" removes it */
} EndpointChange;

/* Checks the change, shows the plan, asks, and sees it through. */
Error *endpoint_set(Request *request, Ref ref, const EndpointChange *change);
/* CIDRs as people type them, apart by commas or spaces, as a JSON list. */
cJSON *endpoint_split_cidrs(const char *text);

Error *endpoint_recreate(Request *request, Ref ref);
