/* Creating and updating objects from manifests. */
#pragma once

#include <slipway/operations/request.h>

/* Applies every document of these YamlFile *, or none if any is at fault: each is checked, by the store too, before
 * the first is written. It labels what it creates as managed, unless an upstream controller is there to run it.
 * managed, unless null, gains a Ref * (for g_free) for each object that slipway's core is to run. */
Error *apply_files(Request *request, const GPtrArray *files, GPtrArray *managed);
/* The same for manifests in memory, which errors call by this name. */
Error *apply_text(Request *request, const char *name, const char *text, GPtrArray *managed);
