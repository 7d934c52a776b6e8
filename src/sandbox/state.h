/* Everything the sandbox knows: JSON records in memory, each mirrored in one SQLite row. One thread uses them.
 *
 * A field that starts with "_" is hidden from clients. One that starts with "@" is hidden too, and links to another
 * record of the same account. Changes are provisional until state_commit. */
#pragma once

#include <slipway/base/json.h>
#include <slipway/base/util.h>

#define NO_ACCOUNT "-"
#define CATALOGUE "catalogue" /* the account of regions, plans and images, which are not saved */

typedef struct {
	const char *account, *kind;
	char *id;
	int64_t serial; /* the order of creation */
	cJSON *data;    /* change it only through record_set */
	bool removed;   /* it is freed at the next commit */
	bool pending;
	cJSON *before;
	GPtrArray *terms;
} Record;

/* A null path keeps nothing on disk. */
Error *state_open(const char *path);
void state_close();
/* The records added, changed or removed since the last commit. */
const GPtrArray *state_pending();
Error *state_commit();
void state_rollback();
/* Adds to the catalogue. Takes data. */
void state_publish(const char *kind, const char *id, cJSON *data);
/* Counts from 1. */
int64_t state_next(const char *account, const char *counter);

/* Takes data. */
Record *record_add(const char *account, const char *kind, const char *id, cJSON *data);
/* Finds the record, or adds an empty one. */
Record *record_ensure(const char *account, const char *kind, const char *id);
/* As json_set. */
void record_set(Record *record, const char *path, cJSON *value);
/* Makes it pending without changing it. */
void record_touch(Record *record);
void record_remove(Record *record);
Record *record_find(const char *account, const char *kind, const char *id);
/* By an id that is a JSON string or number. */
Record *record_find_json(const char *account, const char *kind, const cJSON *id);

/* A null target unlinks. */
void record_link(Record *record, const char *link, const Record *target);
Record *record_follow(const Record *record, const char *link);

/* The caller frees these lists, which are in order of creation. A null account or kind means any. */
GPtrArray *records_all(const char *account, const char *kind);
GPtrArray *records_where(const char *account, const char *kind, const char *field, const char *value);
GPtrArray *records_linked(const Record *target, const char *kind, const char *link);
/* Whether records_where can find by this field, by an element of it, or by a member as "FIELD.KEY". */
bool state_indexes(const char *field);
/* Takes records. */
Record *records_first(GPtrArray *records);
