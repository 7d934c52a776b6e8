/* The stuck deletions and orphans that a new sandbox has, to practise on. */
#pragma once

#include <slipway/operations/request.h>

/* ERR_EXISTS if something has taken a drill's name. */
Error *sandbox_drills_plant(Request *request);
