/* Every kind that slipway has steps for. */
#pragma once

#include <slipway/engine/step.h>

/* Ends with NULL. */
extern const Reconciler *const reconcilers[];
