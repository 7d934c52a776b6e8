/* Cloud resources whose owner no longer exists. What any object records is never one, and only what bears this store's
 * identity is certainly one: the rest may belong to another management cluster. */
#pragma once

#include <slipway/cloud/inventory.h>
#include <slipway/operations/request.h>

/* Looks in every account that slipway or an object has a token for. It adds a report to doc, and gives
 * {"orphans": [{cloud, type, id, label, region, monthly, currency, certain, evidence}], "unreadable": [text]} in json.
 * Either may be null. If any of it could not be read, that is the error, and the rest is still given. */
Error *orphans_report(Request *request, Doc *doc, cJSON **json);
/* Deletes those that are certain, after asking, and no others. */
Error *orphans_delete(Request *request);

/* Which of these Item * are orphans, as a map from id to {certain, evidence}. The answer is kept for a few minutes. */
Error *orphans_among(Request *request, const GPtrArray *items, cJSON **out);

/* Did a workload cluster's cloud controller make it, for a Service? */
bool item_is_for_service(const Item *item);
