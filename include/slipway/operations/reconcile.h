/* Asking for passes, and seeing them through. */
#pragma once

#include <slipway/operations/request.h>

/* Reconciles a managed object and what it owns until they settle; for an observed one, wakes its controller. */
Error *reconcile_object(Request *request, Ref ref);
/* Runs the core, or follows its leader, until each of these Ref * and what it owns is done, showing each step.
 * A dry run plans one pass over each. */
Error *reconcile_until_ready(Request *request, const GPtrArray *refs);
/* Changes an annotation, which wakes whichever controller has the object. */
Error *wake_object(Request *request, Ref ref);
/* Starts the core, and waits until it leads or follows. If it can do neither, that is the error. */
Error *await_core(Request *request, EngineState *out);
/* Who runs this object. */
Error *object_run_by(Request *request, const cJSON *object, RunBy *out);
