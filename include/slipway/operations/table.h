/* The tables that the console draws and `get` prints. A table is data; a Listing keeps its rows current. */
#pragma once

#include <slipway/operations/request.h>

/* What one row is made from. */
typedef struct {
	Session *session;
	const Entry *entry;  /* Null for a gathered row */
	const cJSON *object; /* the table's fields of the entry, with its name, namespace, uid, times and progress */
	const cJSON *item;   /* from expand or gather, else null */
} RowSource;

/* From this priority up, `get` prints a column only with --wide. */
constexpr int PRIORITY_WIDE = 100;

typedef struct Column Column;
struct Column {
	const char *title;
	const char *path;                                               /* into the item if there is one, else the object */
	char *(*format)(const RowSource *source, const Column *column); /* Null prints what is at path */
	enum { CELL_TEXT, CELL_NUMBER, CELL_AGE, CELL_STATE } type;     /* an age's path holds a time */
	int priority; /* when room runs short the highest go first; 0 never goes */
	bool grow;
};

/* The state cell, and the row's place: trouble sorts first. */
typedef struct {
	Tone tone;
	char text[48];
	int64_t since; /* if set, Unix seconds: its age follows the text */
	int64_t until; /* if set, Unix seconds when time alone changes the state, and the row is made again */
} RowState;

/* Lists end with null or a row of zeros. All the functions but gather are quick, and use only the cache and memory. */
typedef struct {
	const char *name, *title; /* "clusters", "Clusters" */
	const char *const *aliases;
	const char *empty;          /* what to say, and suggest, when there are no rows */
	const char *const *kinds;   /* each object of these gives a row */
	const char *const *related; /* a change to one of these remakes the rows in its cluster */
	const char *const *fields;  /* what to pick from each entry, beyond the columns' paths */
	const Column *columns;
	RowState (*state)(const RowSource *source);
	/* Optional. A JSON list of items, each with an "id", to give an object any number of rows. */
	cJSON *(*expand)(const RowSource *source);
	/* Optional, and may wait on the network. Run when the table is opened, on request and every gather_every_s if
	 * set; all rows are then made again. It may add to `items`: {id, kind, namespace, name, ...}, a row each. */
	Error *(*gather)(Request *request, cJSON *items);
	int gather_every_s;
	/* Optional. Before a gather that the operator caused, by opening the table or asking: drops what it remembers. */
	void (*forget)(Session *session);
	bool gathers_on_change; /* also when an object of its kinds changes; gather must then pace itself */
	/* The pane that follows the cursor. source->object is whole here. */
	void (*detail)(const RowSource *source, Doc *doc);
	bool shows_run_by;       /* its rows use engine_run_by_known: they are made again when the answer changes */
	const char *server_kind; /* see table_for_kind: the server's cells for this kind are each row's item */
	const char *only_name;   /* if set, only what has this name (with expand, or this cluster) gives a row */
} Table;

/* In the order of the console's tabs; ends with null. */
extern const Table *const tables[];
/* By name or alias, in any letter case; or null. */
const Table *table_named(const char *name);
