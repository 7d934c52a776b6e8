/* What each storage driver provides. storage.h states the contracts. */
#pragma once

#include "aws.h"

#include <slipway/cloud/storage.h>

/* A table ends with a row of zeros. */
typedef struct {
	const char *name;
	const char *pattern, *expected; /* a regular expression for the whole value, and the same in words */
	bool required;
} Parameter;

struct StorageDriver {
	const char *name;
	const char *prefix; /* of its parameters */
	const Parameter *class_parameters;
	Error *(*open)(Storage *storage, Clouds *clouds, const cJSON *login);
	char *(*bucket_id)(const cJSON *parameters, const char *name);
	Error *(*find_bucket)(Storage *storage, const char *id, cJSON **out);
	Error *(*create_bucket)(Storage *storage, const char *name, cJSON **out);
	Error *(*delete_bucket)(Storage *storage, const cJSON *bucket, bool emptied);
	Error *(*empty_bucket)(Storage *storage, const cJSON *bucket, const char *holder);
	Error *(*keys)(Storage *storage, const char *holder, const char *account, cJSON *into);
	Error *(*create_key)(Storage *storage, const char *holder, const cJSON *bucket, bool writable, cJSON **out);
	Error *(*delete_key)(Storage *storage, const cJSON *key);
	Error *(*delete_holder)(Storage *storage, const char *holder); /* optional */
};

extern const StorageDriver linode_storage, s3_storage;

struct Storage {
	const StorageDriver *driver;
	cJSON *parameters;
	Gate *gate;
	char *fingerprint;
	Cloud *cloud;  /* Linode's */
	Aws *s3, *iam; /* any other's */
};

/* ERR_EXISTS, in the words of storage_delete_bucket. */
Error *bucket_not_empty(const cJSON *bucket);
