/* Reading about one object, of any kind. Each adds to a Doc. */
#pragma once

#include <slipway/operations/request.h>

/* Its state, owners, finalizers, steps, conditions and Events, and then the rest of it. Secret values are masked. */
Error *describe_object(Request *request, Ref ref, Doc *doc);
/* As YAML, without managedFields, and with secret values masked. */
Error *inspect_yaml(Request *request, Ref ref, Doc *doc);
/* A Secret's values, decoded. Private keys stay masked. */
Error *inspect_secret(Request *request, Ref ref, Doc *doc);
/* A cluster and what belongs to it, from the cache: each object's line is about it. */
Error *inspect_tree(Request *request, Ref ref, Doc *doc);
/* The log of a Pod or a workload; for any other object, that of the controller that it waits for. Unless `whole` is
 * set, a controller's log is cut to the lines that name the object, if any do. */
Error *inspect_logs(Request *request, Ref ref, bool whole, Doc *doc);
