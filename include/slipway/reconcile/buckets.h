/* COSI's objects: how they name each other, and which of them slipway has a driver for. Getters borrow. */
#pragma once

#include <slipway/cloud/storage.h>
#include <slipway/engine/engine.h>

/* What claims and accesses were called in 2021. */
#define KIND_BUCKET_REQUEST "BucketRequest.objectstorage.k8s.io"
#define KIND_BUCKET_ACCESS_REQUEST "BucketAccessRequest.objectstorage.k8s.io"
/* Selects the Deployment of Linode's own driver. */
#define LINODE_DRIVER_LABEL "app.kubernetes.io/name=linode-cosi-driver"
/* On a Bucket that records where retained data is: when its claim went. */
#define ANNOTATION_RETAINED "slipway.dev/retained"

/* The only version that slipway acts on. */
bool cosi_is_v1alpha1(const cJSON *object);
/* The name of the Bucket that the claim has, asks for, or would get. The caller frees it. */
char *claim_bucket_name(const cJSON *claim);
/* {namespace, name, uid}, in which the UID is set once it is bound; or null. */
const cJSON *bucket_claim_reference(const cJSON *bucket);
/* The claim that the Bucket is bound to or kept for; the name is null when there is none. */
Ref bucket_claim(const cJSON *bucket);
/* Is it this very claim's, and not that of another of the same name? */
bool bucket_is_bound_to(const cJSON *bucket, const cJSON *claim);
/* The id that it records or was given, or null. */
const char *bucket_recorded_id(const cJSON *bucket);
/* Anything but exactly "Delete" retains. */
bool bucket_retains(const cJSON *bucket);

/* The name of the driver of a Bucket or a BucketAccess, from fresh reads of whatever still tells. *out stays null if
 * nothing does; the caller frees it. */
Error *cosi_driver_name(Store *store, const cJSON *object, char **out);
/* The Lease that an upstream driver of this name holds. The caller frees it. */
char *cosi_driver_lease(const char *driver);
