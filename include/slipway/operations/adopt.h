/* Making an observed cluster managed. */
#pragma once

#include <slipway/operations/request.h>

/* Takes the object's whole cluster and reconciles it, or refuses, listing everything in the way. */
Error *adopt_object(Request *request, Ref ref);
