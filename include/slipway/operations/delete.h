/* Deleting an object, and finishing a deletion that has begun. Both show the plan, ask once, and succeed only when
 * the object and every dependent are gone. */
#pragma once

#include <slipway/operations/request.h>

Error *delete_object(Request *request, Ref ref);
/* Refuses an object that is not being deleted. */
Error *drain_object(Request *request, Ref ref);
