/* Upstream controllers: which kinds and finalizers each one serves, and whether it is there to serve them. The
 * table is data (controllers.yaml; docs/stuck.md explains each field), and the settings can extend it. */
#pragma once

#include <slipway/base/yaml.h>
#include <slipway/store/store.h>

typedef struct Controllers Controllers;

typedef struct {
	const char *id;                 /* "linode" */
	const char *title;              /* "the Linode provider" */
	const char *deployment, *lease; /* their names, in any namespace; either may be null */
	const char *label;              /* a selector that finds a renamed Deployment, or null */
	bool built_in;                  /* part of Kubernetes, and often invisible: it is never taken for absent */
	bool per_driver;                /* one for each COSI driver, whose name gives the Lease's */
} Controller;

typedef struct {
	const char *name; /* may hold "*" */
	const Controller *controller;
	const char *owes;   /* completes "It must first ...", or null */
	const char *leaves; /* completes "Forcing leaves ...", or null */
	const char *token;  /* the key that its clean-up needs in the Secret of spec.credentialsRef, or null */
	const char *needs;  /* the kind of the owner without which its controller ignores the object, or null */
	const cJSON *waits; /* what must be gone before it comes off */
	bool cloud;         /* its clean-up calls a service that can refuse */
	bool harmless;      /* once its waits are over, drain may remove it for a controller that is not there */
	bool marker;        /* harmless, and removed only in the course of cleaning up what it waits for */
} Finalizer;

/* settings may be null, and is not kept. */
Error *controllers_load(const YamlFile *settings, Controllers **out);
void controllers_free(Controllers *controllers);

/* The upstream controller that would reconcile objects of this kind, or null. */
const Controller *controller_of_kind(const Controllers *controllers, const char *kind);
/* What is known of a finalizer on an object of this kind, or null. */
const Finalizer *finalizer_named(const Controllers *controllers, const char *kind, const char *name);
/* The finalizer that its own controller puts on objects of this kind, or null. */
const Finalizer *finalizer_of_kind(const Controllers *controllers, const char *kind);

typedef enum { CONTROLLER_ABSENT, CONTROLLER_UNHEALTHY, CONTROLLER_HEALTHY } ControllerHealth;

/* From fresh reads. An error, such as a missing permission, means that it is unknown. evidence may be null. */
Error *controller_health(Store *store, const Controller *controller, ControllerHealth *out, char **evidence);
/* Its Deployment or DaemonSet, a ready one if there are several; *out stays null when there is none. */
Error *controller_workload(Store *store, const Controller *controller, cJSON **out);
