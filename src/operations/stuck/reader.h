/* The reads of one walk. Each is made once, as narrowly as will do, and what could not be read is remembered and never
 * taken for absent. Everything given out is borrowed for the reader's life. */
#pragma once

#include <slipway/store/store.h>

typedef struct Reader Reader;

Reader *reader_new(Store *store);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* False when it could not be read; else *out is the object, or null if there is none. */
bool reader_get(Reader *reader, Ref ref, const cJSON **out);
/* Each gives an array of const cJSON *, or null when it could not be read. An empty namespace means all. */
const GPtrArray *reader_all(Reader *reader, const char *kind, const char *namespace);
const GPtrArray *reader_members(Reader *reader, const char *kind, const char *namespace, const char *cluster);
const GPtrArray *reader_query(Reader *reader, const Query *query);

/* Each says that the read is likely to follow, so that it goes out beside the next one that has to be made. */
void reader_expect(Reader *reader, Ref ref);
void reader_expect_all(Reader *reader, const char *kind, const char *namespace);
void reader_expect_members(Reader *reader, const char *kind, const char *namespace, const char *cluster);
/* The same for what reader_settle gave of an earlier walk. */
void reader_expect_again(Reader *reader, const cJSON *reads);
/* Ends the reading ahead: what is first asked for later is read then. Gives the reads so far, in a new list. */
cJSON *reader_settle(Reader *reader);

typedef struct {
	GPtrArray *objects;   /* metadata only */
	GHashTable *by_owner; /* UID to an array of them */
	bool complete;
} Sweep;
/* Every object of every kind in a namespace, or in the whole store for "". */
const Sweep *reader_sweep(Reader *reader, const char *namespace);

typedef struct {
	const char *kind; /* Null when the read was not of one kind */
	Error *error;
} Unread;
/* Unread *, one for each kind. */
const GPtrArray *reader_unread(const Reader *reader);
/* Takes err, and is true if there was none. */
bool reader_note(Reader *reader, const char *kind, Error *err);

/* Every kind that holds objects which can be deleted, as metadata queries. */
Error *sweep_queries(Store *store, const char *namespace, GArray **out);
