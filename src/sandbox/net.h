/* Addresses and ranges, as text. */
#pragma once

#include "state.h"

/* 4 or 6 for "ADDRESS/BITS" of that family; otherwise 0. */
int cidr_family(const char *cidr);
int cidr_bits(const char *cidr);
/* False too when either is malformed or their families differ. */
bool cidr_contains(const char *cidr, const char *address);
bool cidrs_contain(const cJSON *cidrs, const char *address);
bool is_ipv4(const char *address);
/* Splits "IPV4:PORT". The caller frees the result, which is null for anything else. */
char *endpoint_split(const char *endpoint, int *port);

/* The caller frees these. */
char *cidr_host(const char *cidr, uint32_t offset);
/* On loopback, and never given twice. Each state starts at a random place, so that sandboxes can run side by side. */
char *address_new_public();
char *address_new_ipv6();
/* The id of an address's record. Subnets may overlap, so it includes the subnet, which is null for any other address.
 */
char *address_id(const Record *subnet, const char *address);
/* The next in an IPv4 range that has no record of this kind; null when the range is full. */
char *address_new_within(const char *account, const char *kind, const Record *subnet, const char *cidr);

Record *address_holder(const char *account, const char *kind, const Record *subnet, const char *address);
