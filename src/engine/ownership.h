/* Which upstream controllers are installed, kept current by watches. Any thread may call. */
#pragma once

#include <slipway/engine/controllers.h>

typedef struct Ownership Ownership;

/* changed runs on a thread of its own when the first answer about a controller arrives, and when one changes. */
Ownership *ownership_new(Store *store, void (*changed)(void *data, bool first), void *data);
void ownership_free(Ownership *ownership);
/* Without wait, ERR_WAITING until the first answer. */
Error *ownership_installed(Ownership *ownership, const Controller *controller, bool wait, bool *out);
