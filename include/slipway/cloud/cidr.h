/* Address ranges, and sets of them as sorted JSON lists of strings. A null set admits everyone. */
#pragma once

#include <slipway/base/json.h>

/* Its usual spelling; a bare address gains /32 or /128. ERR_INVALID names the text and what is wrong. */
Error *cidr_normalize(const char *text, char **out);
/* Does the range hold all of the other range or address? False if either is malformed. */
bool cidr_covers(const char *range, const char *other);
/* 4 or 6 for a bare address; 0 for anything else, such as a host name. */
int address_version(const char *text);

/* Adds it in order and in its usual spelling, unless it is there. What is malformed is kept as it is. */
void cidrs_add(cJSON *set, const char *text);
/* A new set from any list of strings. */
cJSON *cidrs_from(const cJSON *list);
bool cidrs_cover(const cJSON *set, const char *other);
/* Does it admit every address of either family? */
bool cidrs_open(const cJSON *set);
/* "203.0.113.0/24, 2001:db8::/32". The caller frees it. */
char *cidrs_text(const cJSON *set);
