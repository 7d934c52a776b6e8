/* What a LinodeCluster or a CloudscaleCluster asks of its endpoint, in the same terms for both. */
#pragma once

#include <slipway/cloud/provider.h>
#include <slipway/reconcile/account.h>

#define ANNOTATION_ALLOWED_CIDRS "slipway.dev/allowed-cidrs"
#define ANNOTATION_STABLE_ADDRESS "slipway.dev/stable-address"
#define ANNOTATION_REVERSE_DNS "slipway.dev/reverse-dns"
#define ANNOTATION_ADDITIONAL_PORTS "slipway.dev/additional-ports"
/* The id of a balancer that is to be replaced. It is removed once that is done. */
#define ANNOTATION_REPLACE "slipway.dev/replace-balancer"

#define CONDITION_REVERSE_DNS "ReverseDNSReady"
/* The label of the rule in a LinodeFirewall that is kept admitting the cluster's machines. */
#define RULE_MACHINES "slipway-machines"

/* False when the endpoint is someone else's: external, DNS, or with the load balancer turned off. */
bool endpoint_has_balancer(const cJSON *object);
/* The ports that it listens on, as a design's, with the API server's first. */
Error *endpoint_ports(const cJSON *object, cJSON **out);
/* Reads and checks the allowed CIDRs, as a map from port to set; it is empty without the annotation. */
Error *endpoint_access(const cJSON *object, cJSON **out);
/* Checks one port and its list of CIDRs against a design's ports, and adds them to such a map. A JSON null is kept. */
Error *endpoint_add_access(cJSON *access, const cJSON *ports, const char *port, const cJSON *cidrs);
/* "true", the address that was supplied, or null. It is borrowed from the object. */
const char *endpoint_stable_address(const cJSON *object);
/* Checks the stable address and the reverse DNS name that it asks for. */
Error *endpoint_check_address(const cJSON *object);
Error *endpoint_check_reverse_dns(const cJSON *object);
/* Is it a host name of two labels or more? It may be null. */
bool name_is_host(const char *name);
/* The LinodeFirewall that it names; the name is null when there is none. */
Ref endpoint_firewall_ref(const cJSON *object);

/* The machines of its cluster as a JSON list, freshly read. */
Error *endpoint_machines(Store *store, const cJSON *object, cJSON **out);
/* The set of addresses that they connect from, which is always admitted. */
cJSON *endpoint_own_sources(const cJSON *object, const cJSON *machines);

/* A LinodeFirewall's rules as Linode takes them. */
Error *linode_firewall_rules(const cJSON *firewall, cJSON **out);
/* A set as the `addresses` of one of a LinodeFirewall's rules. */
cJSON *linode_firewall_addresses(const cJSON *cidrs);
