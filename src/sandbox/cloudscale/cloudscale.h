/* What the parts of the simulated cloudscale.ch share. */
#pragma once

#include "../resource.h"

extern const Cloud cloudscale_cloud;
extern const Behaviour network_behaviour, subnet_behaviour, server_behaviour, server_group_behaviour,
    load_balancer_behaviour, pool_behaviour, member_behaviour, listener_behaviour, monitor_behaviour,
    floating_ip_behaviour;

/* How one resource refers to another: {href, uuid, name}, or {slug, name} for the catalogue. */
cJSON *stub_of(const Record *record);
cJSON *stubs_of(const Record *target, const char *kind, const char *link);
const char *zone_of(const Record *record);

/* A port is one address of a server or a load balancer. wanted may be null. */
bool port_add_private(Call *call, const Record *owner, const Record *subnet, const char *wanted);
void port_add_public(const Record *owner, bool with_ipv6);
cJSON *port_render(const Record *port);
/* The owner's public address of this IP version, or null. */
const char *public_address(const Record *owner, int version);
/* Has the listeners' sockets follow a change in the load balancer's addresses. It may be null. */
void listeners_touch(const Record *balancer);
