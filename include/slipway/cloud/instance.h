/* What differs between the clouds in making and starting an instance. */
#pragma once

#include <slipway/cloud/inventory.h>

typedef struct {
	const cJSON *machine;        /* the LinodeMachine or CloudscaleMachine */
	const cJSON *infrastructure; /* its LinodeCluster or CloudscaleCluster */
	const char *label;
	const GString *user_data;
	int64_t firewall_id; /* or 0 */
} InstanceRequest;

typedef struct {
	const char *scheme;     /* of a providerID */
	size_t user_data_limit; /* after gzip; 0 where user-data is sent as plain text */
	bool has_firewalls;     /* else a machine has to filter its own traffic */
	/* The body for owned_create. */
	Error *(*describe)(const InstanceRequest *request, cJSON **body);
	/* Optional: boots a new instance for the first time, or gives ERR_WAITING until it can be. */
	Error *(*start)(Cloud *cloud, const Item *instance);
	/* As status.addresses has them, from Item.raw. */
	cJSON *(*addresses)(const cJSON *raw);
} InstanceDriver;

const InstanceDriver *instance_driver(CloudId cloud);
