/* Buckets and their keys behind one interface, with a driver for each kind of service. Parameters are a class's, as
 * a JSON map. Errors are as for cloud_get, and nothing here asks for proof of ownership. */
#pragma once

#include <slipway/cloud/inventory.h>

#define DRIVER_LINODE "objectstorage.cosi.linode.com"
#define DRIVER_S3 "s3.slipway.dev"
/* For either driver: "NAMESPACE/NAME" of the Secret to log in with. */
#define PARAMETER_SECRET "credentialsSecret"

typedef struct StorageDriver StorageDriver;
/* One login, for one thread at a time. */
typedef struct Storage Storage;

/* In any letter case. Null for a driver that slipway does not have, or for null. */
const StorageDriver *storage_driver_named(const char *name);
/* Each refuses, by name, a parameter that is missing, unknown or has a value that it cannot take. */
Error *storage_check_class(const StorageDriver *driver, const cJSON *parameters);
Error *storage_check_access_class(const StorageDriver *driver, const cJSON *parameters, bool *writable);

/* login is a Secret's decoded keys as a map, or null for the process's own. gate is as for cloud_open. It touches no
 * network. */
Error *storage_open(Clouds *clouds, const StorageDriver *driver, const cJSON *parameters, const cJSON *login,
                    Gate *gate, Storage **out);
void storage_free(Storage *storage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Storage, storage_free)
/* Names the address and the login without revealing it. */
const char *storage_fingerprint(const Storage *storage);
/* Is it in the account's shared listing, which may be a minute old? False where the driver keeps none, and
 * for a key that has a twin: one whose create was given up on, and took effect late. */
bool storage_lists(Storage *storage, ItemType type, const char *id);

/* The id that a bucket of this name has, or would get. The caller frees it. */
char *storage_bucket_id(const StorageDriver *driver, const cJSON *parameters, const char *name);
/* The same for every id that means the same bucket. The caller frees it. */
char *storage_bare_id(const char *id);
/* Does its class, or its id, say that it is to be emptied when it is deleted? */
bool storage_may_empty(const StorageDriver *driver, const cJSON *parameters, const char *id);

/* A bucket is {id, name, region, endpoint}. *out stays null if the account has none of that id. */
Error *storage_find_bucket(Storage *storage, const char *id, cJSON **out);
Error *storage_create_bucket(Storage *storage, const char *name, cJSON **out);
/* ERR_EXISTS while it holds anything, old versions and unfinished uploads included. Success means confirmed gone. */
Error *storage_delete_bucket(Storage *storage, const cJSON *bucket);
/* Deletes its contents for some seconds, and the bucket once they are gone; until then ERR_WAITING. It may make a key
 * for `holder`, which a crash would leave behind. */
Error *storage_purge_bucket(Storage *storage, const cJSON *bucket, const char *holder);

/* A key is {id, access_key, account}, where account is COSI's accountID. This gives all that were made for the
 * holder. If `account` names one more, that is added with "stranger": true. */
Error *storage_keys(Storage *storage, const char *holder, const char *account, cJSON **out);
/* Limited to the bucket. Each call makes another, and only this reply has its `secret_key`. */
Error *storage_create_key(Storage *storage, const char *holder, const cJSON *bucket, bool writable, cJSON **out);
Error *storage_delete_key(Storage *storage, const cJSON *key);
/* Deletes the holder's keys and then the holder. Success means confirmed gone. */
Error *storage_revoke(Storage *storage, const char *holder);
