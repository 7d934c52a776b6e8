/* Cloud resources whose owner no longer exists. */
#pragma once

#include <slipway/cloud/inventory.h>
#include <slipway/operations/request.h>

/* Did a workload cluster's cloud controller make it, for a Service? */
bool item_is_for_service(const Item *item);
