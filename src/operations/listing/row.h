/* Rows as a Listing keeps them, and the sorted, filtered set of them. */
#pragma once

#include <slipway/operations/listing.h>

typedef struct {
	const char *text;
	int64_t number; /* what it sorts by, unless it is text: a time, or a quantity in thousandths */
} Cell;

/* One allocation, with its strings after its cells. */
typedef struct KeptRow KeptRow;
struct KeptRow {
	Row row;
	KeptRow *sibling; /* the next row of the same object, or of the same gathering */
	int ordinal;      /* its place among those */
	Cell cells[];
};

int table_column_count(const Table *table);
/* What entry_pick must give for the table's rows, in a new array that ends with null. */
GPtrArray *table_paths(const Table *table);

/* Copies what it keeps of the source. */
KeptRow *row_new(const Table *table, const RowSource *source, int ordinal);
void row_free(KeptRow *row);
const char *row_cell(const Table *table, const KeptRow *row, int column, CellBuffer *buffer);

typedef struct {
	const Table *table;
	GHashTable *by_id;
	GPtrArray *all, *shown; /* both in order */
	int *widths;            /* of each column's cells: they only grow, until rows_measure */
	int total, trouble;

	int sort_column;
	bool descending;
	char *namespace;
	char *selector, *text; /* the filter is one of these two, or else pattern */
	GRegex *pattern;
	bool inverted;
} RowSet;

void rows_init(RowSet *rows, const Table *table);
/* It does not own the rows. */
void rows_clear(RowSet *rows);
/* False, adding nothing, if the id is taken. */
bool rows_add(RowSet *rows, KeptRow *row);
void rows_remove(RowSet *rows, const KeptRow *row);
void rows_measure(RowSet *rows);
int rows_index_of(const RowSet *rows, const char *id);
void rows_set_namespace(RowSet *rows, const char *namespace);
Error *rows_set_filter(RowSet *rows, const char *filter);
void rows_set_sort(RowSet *rows, int column, bool descending);
