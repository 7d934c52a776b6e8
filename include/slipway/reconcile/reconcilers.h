/* Every kind that slipway has steps for. */
#pragma once

#include <slipway/engine/step.h>

/* Ends with null. */
extern const Reconciler *const reconcilers[];
