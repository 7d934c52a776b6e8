/* What each kind can own in a cloud, where it records the id, and how upstream marks it. */
#pragma once

#include <slipway/reconcile/account.h>

/* Precedes a fingerprint under which nothing was made, since the cloud refused. */
#define FINGERPRINT_UNUSED "unused-"

typedef enum {
	MARK_NONE,             /* upstream makes no such thing */
	MARK_UID,              /* tagged with the object's UID */
	MARK_NAME,             /* labelled with its name */
	MARK_NAME_AND_CLUSTER, /* that, and tagged with its infrastructure cluster's name */
	MARK_CAPCS_CLUSTER,    /* tagged capcs-cluster-NAME */
	MARK_CAPCS_MACHINE,    /* named as the object, with any capcs tag */
} Mark;

typedef struct {
	const char *kind;
	ItemType type;
	const char *id_paths[2];
	Mark mark;
	bool suppliable; /* the user may name one of their own, which is then left alone */
} Claim;

/* Never null: a type that the kind does not record is found by our tag alone. */
const Claim *claim_of(const char *kind, ItemType type);

/* The fingerprint of the token that last saw the object's resources, or null. */
const char *recorded_fingerprint(const cJSON *object);

/* The LinodeCluster or CloudscaleCluster that the object belongs to; *out stays null if there is none. */
Error *infrastructure_cluster_of(Store *store, const cJSON *object, const cJSON *cluster, cJSON **out);

/* Of the object's own resources of one type, deletes each that repeats another, and takes it out of the array. */
Error *drop_twins(Pass *pass, Cloud *cloud, GPtrArray *items);
