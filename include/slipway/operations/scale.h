/* Changing how many machines a group has. */
#pragma once

#include <slipway/operations/request.h>

/* The control plane or node group that ref is, or that made it. */
Error *scale_target(Request *request, Ref ref, cJSON **out);
/* Says what it costs and asks, then sets the group's replicas. With nobody to ask, only shrinking needs --yes. */
Error *scale_group(Request *request, Ref ref, const char *replicas);
