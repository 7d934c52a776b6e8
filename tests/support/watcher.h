/* Writes down a watch's events, one to a line: "listing", "put NAME", "delete NAME", "current", "trouble: WHY". */
#pragma once

#include "process.h"

#include <slipway/store/store.h>

typedef struct Watcher Watcher;
Watcher *watcher_start(Store *store, const Query *query);
void watcher_stop(Watcher *watcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watcher, watcher_stop)

/* Waits for the text, then forgets all up to its end. An object of another kind is written down as "untyped". */
void watcher_expect(Watcher *watcher, const char *text);
