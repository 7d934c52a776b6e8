/* Upstream controllers: which kinds and finalizers each one serves, and whether it is there to serve them. The
 * table is data, which the settings can extend. */
#pragma once

#include <slipway/base/yaml.h>
#include <slipway/store/store.h>

typedef struct Controllers Controllers;

typedef struct {
	const char *id;                 /* "linode" */
	const char *title;              /* "the Linode provider" */
	const char *deployment, *lease; /* their names, in any namespace; either may be NULL */
	const char *label;              /* a selector that finds a renamed Deployment, or NULL */
} Controller;

/* settings may be NULL. */
Error *controllers_load(const YamlFile *settings, Controllers **out);
void controllers_free(Controllers *controllers);

/* The upstream controller that would reconcile objects of this kind, or NULL. */
const Controller *controller_of_kind(const Controllers *controllers, const char *kind);

typedef enum { CONTROLLER_ABSENT, CONTROLLER_UNHEALTHY, CONTROLLER_HEALTHY } ControllerHealth;

/* From fresh reads. An error, such as a missing permission, means that it is unknown. evidence may be NULL. */
Error *controller_health(Store *store, const Controller *controller, ControllerHealth *out, char **evidence);
