/* One claim and its access in a fresh local store, on the simulated Linode or on a real SeaweedFS. */
#pragma once

#include "buckets.h"
#include "harbour.h"
#include "weed.h"

#define CLAIM "bucketclaim/logs"
#define ACCESS "bucketaccess/writer"

#define ON_LINODE(test) { #test " (Linode)", test, claims_set_up, claims_tear_down, nullptr }
#define ON_S3(test) { #test " (S3)", test, claims_set_up, claims_tear_down, &on_s3 }
#define ON_BOTH(test) ON_LINODE(test), ON_S3(test)

extern Store *store;
extern bool on_s3;
extern const cJSON *claim, *grantee; /* as declare made them */

int claims_set_up(void **state);
int claims_tear_down(void **state);
int claims_stop(void **state);

/* `more` is further parameters, each after a comma. */
const cJSON *add_class(const char *name, const char *policy, const char *more);
const cJSON *add_claim(const char *name, const char *field, const char *value);
/* Its Secret has its name. */
const cJSON *add_access(const char *name, const char *claim_name, const char *class);
void declare(const char *class);
void delete_all();

S3Key admin();
int real_buckets();
int live_keys(const cJSON *access);
void assert_clean();
