/* Linode's Cloud Firewalls. Rules are in its own form: {inbound, inbound_policy, outbound, outbound_policy}. */
#pragma once

#include <slipway/cloud/provider.h>

/* Appends a rule to the list, as several if it has more addresses than one may hold, and as none if it has none.
 * `rule` has all but the addresses. */
void firewall_add_rule(cJSON *list, const cJSON *rule, const cJSON *cidrs);
/* ERR_INVALID when there are more than Linode allows. */
Error *firewall_check_size(const cJSON *rules);
/* Rules that enforce a design's ports and close every other. */
Error *firewall_rules_for(const cJSON *ports, cJSON **out);
/* The set of sources that the rules admit to a TCP port, erring towards more; null for everyone. */
cJSON *firewall_admits(const cJSON *rules, int64_t port);

/* These take a firewall that was freshly read. */
bool firewall_is(const Item *firewall, const cJSON *rules, bool enabled);
Error *firewall_put(Cloud *cloud, const Item *firewall, const cJSON *rules, bool enabled);
bool firewall_guards(const Item *firewall, const Item *balancer);

Error *firewall_attach(Cloud *cloud, const Item *firewall, const Item *balancer);
