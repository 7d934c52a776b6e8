/* The screen that shows a table: list.c keeps its state and takes its keys, and list_draw.c draws it. */
#pragma once

#include "app.h"

typedef struct {
	Listing *listing;
	const Table *table;
	int columns;
	char *cursor_id; /* Null until there is a reason to keep to one row */
	int cursor, top, page;
	GHashTable *marks; /* of row ids */
	char *filter;
	char *typed; /* a filter that is still being typed, and takes effect at typed_due_ms */
	int64_t typed_due_ms;
	int64_t key_ms, taken_ms; /* when the operator last moved or typed here, and when rows were last taken in */
	int64_t measure_due_ms;   /* 0 while no row has changed since the columns were measured */
	int sort;
	bool descending;
	int shift;         /* how many columns that can go are left out at the left */
	int movable_shown; /* how many of those in view can go */
	bool cramped;      /* some were left out for want of room */
	bool zoomed;
} List;

void list_draw(Console *console, void *state, Area area);
