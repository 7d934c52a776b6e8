/* What the Stuck table offers beyond its rows. */
#pragma once

#include <slipway/operations/session.h>

/* How many deletions have taken too long: those in the cache, and those that the table last swept up. An object that
 * goes as part of another's deletion is not counted. It never waits. */
int stuck_count(Session *session);
