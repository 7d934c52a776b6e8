/* Every deletion under way in the store: live for the kinds that the cache holds, and as last swept for the rest. */
#pragma once

#include <slipway/operations/request.h>

/* A JSON list of {id, kind, namespace, name, since, version, owners: [Ref as text]}, where the id is the UID. */
cJSON *deletions_cached(Session *session);
/* The same for every other kind, from metadata alone. The error says what could not be read; *out has the rest. */
Error *deletions_sweep(Session *session, cJSON **out);
/* Sorts a list so that a deletion comes before those that are likely a part of it, and marks those as "part". */
void deletions_order(cJSON *deletions);
Ref deletion_ref(const cJSON *deletion);
