/* What the cloud has for one cluster's endpoint, in the form that endpoint_show gives. */
#pragma once

#include <slipway/operations/endpoint.h>
#include <slipway/reconcile/endpoint.h>

/* The LinodeCluster or CloudscaleCluster that ref is, or names. */
Error *endpoint_object(Request *request, Ref ref, cJSON **out);

cJSON *sighting_of_balancer(Cloud *cloud, const Item *balancer);
/* object may be null, for a balancer that no cluster has. */
Error *sighting_of_ports(Store *store, Cloud *cloud, const cJSON *object, const Item *balancer, cJSON **out);
void sighting_describe_balancer(const cJSON *balancer, Doc *doc);
void sighting_describe_ports(const cJSON *ports, Doc *doc);
/* "$10", or null when the price is unknown. The caller frees it. */
char *sighting_cost(const cJSON *balancer);

/* The latest that was gathered for the Balancers table: {balancer, ports, vanished, trouble}; or null. */
cJSON *sighting_recall(Session *session, const char *uid);
Error *sightings_gather(Request *request, cJSON *items);
