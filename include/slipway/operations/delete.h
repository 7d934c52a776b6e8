/* Deleting an object, and finishing a deletion that has begun. Both show the plan, ask once, and succeed only when
 * the object and every dependent are gone. */
#pragma once

#include <slipway/operations/request.h>

typedef struct {
	bool delete;       /* begin the deletion, if nothing has */
	bool release;      /* let go of what is paused, without touching the cloud */
	const char *token; /* in place of a missing Secret, or null */
} DrainOptions;

Error *drain_with(Request *request, Ref ref, const DrainOptions *options);
Error *delete_object(Request *request, Ref ref);
/* Refuses an object that is not being deleted. */
Error *drain_object(Request *request, Ref ref);
