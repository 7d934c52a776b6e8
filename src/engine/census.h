/* Whether anything is managed, and whether this process could serve it: learnt without loading what is observed. */
#pragma once

#include <slipway/engine/engine.h>

typedef struct Census Census;

/* changed is called on the store's thread. */
Census *census_new(Engine *engine, void (*changed)(void *data), void *data);
void census_free(Census *census);
/* Sets *any_managed, and succeeds if there is nothing to keep this process from leading. ERR_WAITING until it knows. */
Error *census_result(Census *census, bool *any_managed);
