/* The part of a table that waits on the network, on a thread of its own. Any thread may call. */
#pragma once

#include <slipway/operations/listing.h>

typedef struct Gatherer Gatherer;

typedef struct {
	cJSON *items;
	bool whole; /* else it holds only the objects that had changed */
	Error *err;
} Gathering;
void gathering_free(Gathering *gathering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gathering, gathering_free)

/* It is idle until asked. wake is called after each gathering. */
Gatherer *gatherer_new(Session *session, const Table *table, ListingWakeFn *wake, void *data);
void gatherer_free(Gatherer *gatherer);
/* For everything or, in a table of the server's columns, for one object. */
void gatherer_ask(Gatherer *gatherer, const Ref *only);
/* The oldest that is not yet taken, or null. */
Gathering *gatherer_take(Gatherer *gatherer);

/* kind_table.c: adds an item for each object, or for the one that ref names, with the server's cells. */
Error *server_rows(Session *session, Ref ref, cJSON *items);
