/* The steps that give a cluster its endpoint on any cloud, and what they share within a pass. */
#pragma once

#include <slipway/reconcile/endpoint.h>

#define PATH_FIREWALL_ID "spec.network.nodeBalancerFirewallID"
#define PATH_HOST "spec.controlPlaneEndpoint.host"
/* A digest of the design that the balancer was last made to match. */
#define ANNOTATION_APPLIED "slipway.dev/applied"

/* What differs between the two kinds. */
typedef struct {
	/* Adds the region and whatever else the kind says to the design, and gives the range that back ends are in. */
	const char *(*describe)(Pass *pass, cJSON *design);
	/* Writes upstream's ids. ports is null when they were not read in this pass. */
	Error *(*record)(Pass *pass, const Item *balancer, const cJSON *ports);
	bool (*has_port_ids)(Pass *pass);
	const char *ready_path; /* in the status */
	const char *balancer_id_path;
} Dialect;

typedef struct {
	const Dialect *dialect;
	const Provider *provider;
	Cloud *cloud;
	cJSON *design, *own_sources;
	Item *balancer;        /* the one that serves, or is about to; null until there is one */
	bool replacing;        /* that was asked for before this pass looked */
	GPtrArray *retiring;   /* the one being replaced, and any duplicate */
	char *vanished;        /* the recorded id, if the cloud no longer has it */
	bool supplied, built;  /* it is the user's own; it was made in this pass */
	GPtrArray *addresses;  /* the stable ones, with the endpoint's first */
	Item *firewall;        /* the one that is to guard it, freshly read */
	cJSON *ports;          /* as last read in this pass, or null */
	Error *access_trouble; /* while either is set nothing new is opened, but what exists is kept up */
	Error *address_trouble;
	bool serving;
} Endpoint;

Endpoint *endpoint_of(Pass *pass);
/* Keeps a copy of a failure in *slot, and passes it on. */
Error *keep_trouble(Error **slot, Error *err);
bool wants_balancer(Pass *pass);

Error *await_owner(Pass *pass);
/* Its step's data is the Dialect. */
Error *read_settings(Pass *pass);
Error *ensure_address(Pass *pass), *release_address(Pass *pass);
bool wants_address(Pass *pass), wants_reverse_dns(Pass *pass);
Error *point_addresses(Pass *pass), *ensure_reverse_dns(Pass *pass);
Error *ensure_access(Pass *pass), *delete_firewall(Pass *pass), *drop_unused_firewall(Pass *pass);
Error *guard_balancer(Pass *pass);
Error *ensure_balancer(Pass *pass), *delete_balancer(Pass *pass), *ensure_ports(Pass *pass);
Error *publish_endpoint(Pass *pass), *await_machines_gone(Pass *pass);
void report_endpoint(Pass *pass, const Dialect *dialect, const Error *outcome);

/* Finds or makes the object's own firewall, and brings its rules and status into line. */
Error *hold_firewall(Pass *pass, const cJSON *rules, bool enabled, Item **out);
/* Consent to change a balancer that the user supplied, unless the cluster was adopted. */
Error *may_change_balancer(Pass *pass, const char *change);
/* Looks for what the annotation says may exist; without it, only when deleting and only in the shared listing. */
Error *delete_if_made(Pass *pass, ItemType type, const char *annotation);

/* Sets `allowed` on each port that the map names, with the sources that are always admitted. */
void ports_restrict(cJSON *ports, const cJSON *access, const cJSON *always);
Error *pass_machines(Pass *pass, cJSON **out);
/* The set of the control-plane machines' private addresses in the range, but for those that are deleting. */
cJSON *backends_within(const cJSON *machines, const char *range);

/* Lists the cloud for every managed object of the kind, and wakes those whose resources changed. types ends with
 * ITEM_TYPE_COUNT. Balancers also have their ports checked, a few at a time. */
void survey_kind(Engine *engine, const char *kind, const ItemType *types);
/* Whether the object's ports are to be read in its next pass. */
bool ports_are_due(Engine *engine, const char *uid);
void ports_were_checked(Engine *engine, const char *uid);
