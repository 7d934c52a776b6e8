/* The parts of the search for orphans. */
#pragma once

#include <slipway/operations/orphans.h>

/* Those that can be orphans, in the order in which they can be deleted. Ends with a row of zeros. */
typedef struct {
	const char *name; /* "storage-key" */
	ItemType type;
} OrphanType;
extern const OrphanType orphan_types[];

/* records.c: what the store's objects say is theirs */

typedef struct {
	const char *identity; /* the store's */
	GHashTable *uids;
	GHashTable *clusters;                   /* the names of Clusters and infrastructure clusters */
	GHashTable *resources[ITEM_TYPE_COUNT]; /* ids, addresses and labels */
	GHashTable *released;                   /* the UIDs of objects that a drain let go without touching the cloud */
	cJSON *token_holders;                   /* an object for each Secret that holds a token, by the Secret's name */
} Records;

/* From fresh reads of every namespace, of the kinds that bear on these types (a bit for each). Any failure fails it. */
Error *records_read(Request *request, unsigned types, Records **out);
void records_free(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)
bool records_have(const Records *records, const Item *item);

/* judge.c */

typedef struct {
	const Item *item; /* borrowed */
	bool certain;
	char *evidence;
} Orphan;

/* The Orphan * among these Item * of one account, which are in the order of orphan_types. */
GPtrArray *orphans_judge(const Records *records, const GPtrArray *items);
