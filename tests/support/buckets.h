/* COSI's objects in the default namespace, and S3 spoken as a workload would speak it. Results last until the program
 * ends. */
#pragma once

#include "objects.h"

#include <slipway/reconcile/buckets.h>

#define COSI(kind) "'apiVersion': 'objectstorage.k8s.io/v1alpha1', 'kind': '" kind "'"
#define COSI_FINALIZER(name) "cosi.objectstorage.k8s.io/" name "-protection"

typedef struct {
	const char *url, *key, *secret;
	const char *bucket; /* the one that it is for, or null */
} S3Key;

typedef struct {
	int status;
	const char *body;
} S3Reply;

/* The Secret of this name, or null. */
const cJSON *secret_named(Store *store, const char *name);
const cJSON *bucket_info(Store *store, const char *secret);
S3Key key_in(Store *store, const char *secret);
/* The path follows the first slash, and is already escaped and sorted. body may be null. */
S3Reply s3_call(S3Key key, const char *method, const char *body, const char *fmt, ...) G_GNUC_PRINTF(4, 5);
S3Reply iam_call(S3Key key, const char *fmt, ...) G_GNUC_PRINTF(2, 3);

const cJSON *all_of(Store *store, const char *kind);
/* The claims, Buckets, accesses and Secrets in the store as "Kind/name ...", or "". */
const char *cosi_leftovers(Store *store);

/* As assert_run with status 1, which must not be for running out of time. */
#define assert_refused(...) not_for_time(assert_run(1, __VA_ARGS__))
const char *not_for_time(const char *output);
