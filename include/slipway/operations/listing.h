/* The live, sorted and filtered rows of a Table. One thread owns a Listing, and makes every call. Rows change only
 * within the calls that take a Listing that is not const, so hold a row's id rather than the row. */
#pragma once

#include <slipway/operations/table.h>

typedef struct Listing Listing;

typedef struct {
	const char *id; /* unique in the listing, and the same for as long as the row exists */
	Ref ref;        /* what keys act on; its strings are "" when a gathered item names nothing */
	RowState state;
	const Entry *entry; /* Null for a gathered row */
	const cJSON *item;  /* from expand or gather, else null */
} Row;

/* Says that listing_update has work. It runs on any thread, once until the next update, and must be quick. */
typedef void ListingWakeFn(void *data);

/* Starts loading, and returns at once. It opens on the session's -n, -A and -l. wake may be null. */
Listing *listing_new(Session *session, const Table *table, ListingWakeFn *wake, void *data);
/* Cancels a gather, and waits for it to end. */
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
const Table *listing_table(const Listing *listing);

/* Takes in what has changed, remaking only those rows, for about budget_ms at most (0: no limit). If work is left it
 * calls wake again. True when anything that is shown may differ. */
bool listing_update(Listing *listing, int budget_ms);
/* For a command: waits until all is loaded and updates. Fails if any of it is unknown, or no kind is served. */
Error *listing_await(Listing *listing, int64_t deadline_ms);
/* Runs the table's gather again, and lists again now any kind that is not being watched. */
void listing_refresh(Listing *listing);

/* Null shows every namespace. Rows that have none always show. */
void listing_set_namespace(Listing *listing, const char *namespace);
/* Text or a regular expression, in any letter case, over all cells; "!" before it inverts; "-l SELECTOR" is by labels;
 * "-f LETTERS" is fuzzy; null or "" is none. What is not a valid expression is taken as text. A bad selector fails, and
 * changes nothing. */
Error *listing_set_filter(Listing *listing, const char *filter);
/* By a column's index. LISTING_TROUBLE_FIRST, the default, is by state and then by namespace and name. */
constexpr int LISTING_TROUBLE_FIRST = -1;
void listing_set_sort(Listing *listing, int column, bool descending);

/* The rows that pass the namespace and the filter, in order. */
int listing_count(const Listing *listing);
/* Null when there is none at that index. */
const Row *listing_row(const Listing *listing, int index);
/* -1 when that row is gone or filtered out. */
int listing_index_of(const Listing *listing, const char *id);

typedef struct {
	char text[64];
} CellBuffer;
/* One line of sanitised text, which may be in buffer. Ages are as of now; a state has no symbol. */
const char *listing_cell(const Listing *listing, const Row *row, int column, CellBuffer *buffer);
/* In terminal cells: the widest that its title and its cells have been. A state's symbol is not counted. */
int listing_column_width(const Listing *listing, int column);
bool listing_column_is_blank(const Listing *listing, int column);
/* Lets columns shrink to the cells that there are now. It reads every row. */
void listing_measure(Listing *listing);
/* Of one cell's text, by the same measure. */
int cell_width(const char *text);
/* The pane that follows the cursor, made anew for the caller to own. */
Doc *listing_detail(const Listing *listing, const Row *row);

typedef struct {
	int total;   /* rows in the namespace, before the filter */
	int trouble; /* those of them whose tone is TONE_BAD or TONE_WARN */
	/* The worst among its kinds and its gather. CACHE_UNSERVED only when none of its kinds is installed. */
	CacheHealth health;
	bool partial;         /* only one namespace may be read */
	int64_t as_of;        /* Unix seconds when stale rows were last current; 0 if never */
	const Error *problem; /* why it is stale, forbidden or unserved; lasts until the next update */
} ListingStatus;
ListingStatus listing_status(const Listing *listing);

/* A table for any kind that store_resolve knows: with the columns that an API server prints, or with name, state and
 * age in the local store. It may wait on the network. The table lasts as long as the process. */
Error *table_for_kind(Session *session, const char *name, const Table **out);
