/* Sends a walk's reads. Those that are expected go side by side with the next one that is needed, so a distant server
 * costs a round trip for each level of a graph, and not one for each read. */
#pragma once

#include <slipway/store/store.h>

/* A read is described as JSON, so that one walk's reads can be kept as what to expect of the next. */
cJSON *read_of_object(Ref ref);
cJSON *read_of_query(const Query *query);

typedef struct Fetcher Fetcher;

Fetcher *fetcher_new(Store *store);
void fetcher_free(Fetcher *fetcher);

/* Takes read. A wrong guess costs a request, and its failure is never reported. */
void fetcher_expect(Fetcher *fetcher, cJSON *read);
/* Takes read. *out is a list, an object, or null for an object that is absent. */
Error *fetcher_read(Fetcher *fetcher, cJSON *read, cJSON **out);
/* Drops the answers that nobody has asked for, so that a later read is fresh. Gives the reads so far, in a new list. */
cJSON *fetcher_settle(Fetcher *fetcher);
