/* What a machine is rented as, and its price. */
#pragma once

#include <slipway/operations/request.h>

typedef struct {
	CloudId cloud;
	const char *type, *region; /* type is null on a cloud that slipway does not know */
} Plan;

/* The paths that plan_of reads, for entry_pick; ends with null. */
extern const char *const plan_paths[];
/* Borrows from a LinodeMachine, a CloudscaleMachine or a template of either, which may be null. */
Plan plan_of(const cJSON *object);
/* Reads a cloud's prices, once a session, with the account of `object`, or with our own token if that is null. */
void plan_load_prices(Request *request, CloudId cloud, const cJSON *object);
bool plan_has_prices(Session *session, CloudId cloud);
/* "$72", for a month of this many; null when the price is not known. It never waits. The caller frees it. */
char *plan_cost(Session *session, Plan plan, int count);
