/* The right to lead: the Lease kube-system/slipway on an API server, a file lock for a local store. */
#pragma once

#include <slipway/store/store.h>

typedef struct Lease Lease;

typedef struct {
	bool ours;
	char holder[200];       /* another live holder, or "" */
	int64_t valid_until_ms; /* when ours: no write may start after this */
	int64_t next_ms;        /* when to call again */
} Tenure;

/* changed is called, on any thread, when another call is worth while sooner than next_ms. Without it the Lease is read
 * and not watched, and so is taken only if it has no holder. */
Lease *lease_new(Store *store, void (*changed)(void *data), void *data);
void lease_free(Lease *lease);
/* Takes or renews it if wanted and possible, and gives it up if not wanted. One thread calls this. On failure
 * *tenure still holds for as long as it said. */
Error *lease_update(Lease *lease, bool wanted, Tenure *tenure);
