/* What an account could build a cluster from. */
#pragma once

#include <slipway/cloud/clouds.h>

/* ERR_DENIED, saying what it lacks, unless the token may make and remove a cluster. It changes nothing. cloudscale
 * tells only by refusing a write, so there a dry run learns just that the token is valid. */
Error *catalogue_check_token(Cloud *cloud);

/* {"regions": [{"id", "label"}], "plans": [{"id", "cpus", "memoryMB", "dedicated", "regions": [id]}]}, from the live
 * API. Regions that lack what a cluster needs are left out. price_of then knows instances and balancers. */
Error *catalogue_read(Cloud *cloud, cJSON **out);
