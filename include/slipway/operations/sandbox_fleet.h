/* What a new sandbox opens on. */
#pragma once

#include <slipway/operations/request.h>

/* Applies a small fleet for the core to build, and plants some stuck deletions and orphans, the first time only. */
Error *sandbox_fleet_seed(Request *request);
