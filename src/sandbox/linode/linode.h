/* What the parts of the simulated Linode share. */
#pragma once

#include "../resource.h"

#define PRIVATE_RANGE "192.168.128.0/17"

extern const Cloud linode_cloud;
extern const Behaviour nodebalancer_behaviour, config_behaviour, node_behaviour, nodebalancer_vpc_behaviour,
    firewall_behaviour, device_behaviour, lock_behaviour, instance_behaviour, boot_profile_behaviour, ip_behaviour,
    reserved_ip_behaviour, volume_behaviour, vpc_behaviour, vpc_subnet_behaviour, placement_group_behaviour,
    bucket_behaviour, key_behaviour;

/* Checks an action's body against the rules of that name in kinds.yaml. */
bool body_check(Call *call, const char *name, const cJSON *body);
/* Replies with the page that the call asks for, after its X-Filter. Takes records. */
bool reply_page(Call *call, const Kind *kind, GPtrArray *records);
bool linode_reply_list(Call *call, const Kind *kind, const Record *parent);

cJSON *id_of(const Record *record); /* a copy; null gives JSON null */
const char *region_of(const Record *record);
bool region_offers(const char *region, const char *capability);
bool same_region(Call *call, const char *field, const Record *a, const Record *b);
/* Gives a record with no label one made of the prefix and its id. */
void label_by_default(Record *record, const char *prefix);

/* Instances and NodeBalancers are entities: they hold addresses, firewalls and locks. */
Record *entity_find(const Call *call, const char *type, const cJSON *id);
cJSON *entity_render(const Record *entity); /* Null gives JSON null */
void entity_render_locks(const Record *entity, cJSON *view);
/* Refuses if a lock keeps the entity, or one of its parts, from being deleted. */
bool entity_unlocked(Call *call, const Record *entity, bool part);
/* The deleting hook of an entity: it respects locks and gives up its addresses. */
Hook entity_deleting;

/* Attaches the firewall that the body names by firewall_id, if any. */
Hook firewall_attach_named;
Hook firewalls_list, firewalls_replace;
bool firewall_admits(const Record *entity, const char *source, int port);

/* Gives the entity a new public address, or the reserved one that is wanted. Null when refused. */
Record *ip_assign_public(Call *call, Record *entity, const char *wanted);
Record *ip_assign_private(Call *call, Record *instance);
void ips_release(const Record *entity);
Hook instance_ips_list, instance_ip_add;

/* The instance that has this private or VPC address, running or not. subnet may be null. */
Record *instance_at(const char *account, const char *address, const Record *subnet);
bool vpc_ip_add(Call *call, const Record *profile, const cJSON *subnet_id);
bool placement_assign(Call *call, const Record *group, Record *instance);
