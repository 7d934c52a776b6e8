/* Keeping rows in order and filtered. A change costs a binary search; only a new order sorts. */
#include "row.h"

#include <string.h>
#include <wchar.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int urgency(const KeptRow *row)
{
	Tone tone = row->row.state.tone;
	return tone == TONE_BAD ? 0 : tone == TONE_WARN ? 1 : tone == TONE_BUSY ? 2 : 3;
}

static int compare_by_column(const RowSet *rows, const KeptRow *a, const KeptRow *b)
{
	if (rows->sort_column == LISTING_TROUBLE_FIRST)
		return urgency(a) - urgency(b);
	const Cell *left = &a->cells[rows->sort_column], *right = &b->cells[rows->sort_column];
	switch (rows->table->columns[rows->sort_column].type) {
	case CELL_AGE:
		return COMPARE(right->number, left->number);
	case CELL_NUMBER:
		return COMPARE(left->number, right->number);
	case CELL_STATE:
		if (urgency(a) != urgency(b))
			return urgency(a) - urgency(b);
		return strcmp(left->text, right->text);
	default:
		return g_ascii_strcasecmp(left->text, right->text);
	}
}

/* No two rows are equal, so a search finds exactly one place. */
static int compare(const RowSet *rows, const KeptRow *a, const KeptRow *b)
{
	int order = compare_by_column(rows, a, b);
	if (!order)
		order = strcmp(a->row.ref.namespace, b->row.ref.namespace);
	if (!order)
		order = strcmp(a->row.ref.name, b->row.ref.name);
	if (!order)
		order = strcmp(a->row.ref.kind, b->row.ref.kind);
	if (!order)
		order = a->ordinal - b->ordinal;
	if (!order)
		order = strcmp(a->row.id, b->row.id);
	return rows->descending ? -order : order;
}

static int compare_slots(const void *a, const void *b, void *rows)
{
	return compare(rows, *(KeptRow *const *)a, *(KeptRow *const *)b);
}

/* Where the row is, or would go. */
static guint place_of(const RowSet *rows, const GPtrArray *array, const KeptRow *row)
{
	guint low = 0, high = array->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (compare(rows, array->pdata[middle], row) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool has_labels(const KeptRow *row, const char *selector)
{
	static const char *const paths[] = { "metadata.labels", nullptr };
	g_autoptr(cJSON) object = row->row.entry ? entry_pick(row->row.entry, paths) : nullptr;
	return selector_matches(selector, json_get(object ? object : row->row.item, paths[0]));
}

/* Ages are left out: they change while the row does not. */
static bool has_text(const RowSet *rows, const KeptRow *row)
{
	for (int i = 0; rows->table->columns[i].title; i++) {
		const char *text = row->cells[i].text;
		if (rows->table->columns[i].type != CELL_AGE &&
		    (rows->text ? strcasestr(text, rows->text) != nullptr : g_regex_match(rows->pattern, text, 0, nullptr)))
			return true;
	}
	return false;
}

static bool passes_filter(const RowSet *rows, const KeptRow *row)
{
	if (rows->selector)
		return has_labels(row, rows->selector) != rows->inverted;
	return (!rows->text && !rows->pattern) || has_text(rows, row) != rows->inverted;
}

static bool in_namespace(const RowSet *rows, const KeptRow *row)
{
	return !rows->namespace || !*row->row.ref.namespace || str_eq(rows->namespace, row->row.ref.namespace);
}

/* Counts the row in or out, if it is in the namespace. */
static bool tally(RowSet *rows, const KeptRow *row, int change)
{
	if (!in_namespace(rows, row))
		return false;
	rows->total += change;
	rows->trouble += urgency(row) < 2 ? change : 0;
	return true;
}

int cell_width(const char *text)
{
	int width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += (guchar)*text < 0x80 ? 1 : ABS(wcwidth((wchar_t)g_utf8_get_char(text)));
	return width;
}

static void widen(RowSet *rows, const KeptRow *row)
{
	const int age = 4; /* "364d" */
	for (int i = 0; rows->table->columns[i].title; i++) {
		const Cell *cell = &row->cells[i];
		int width = cell_width(cell->text);
		if (cell->number && rows->table->columns[i].type == CELL_AGE)
			width = age;
		else if (cell->number && rows->table->columns[i].type == CELL_STATE)
			width += 1 + age;
		rows->widths[i] = MAX(rows->widths[i], width);
	}
}

void rows_measure(RowSet *rows)
{
	memset(rows->widths, 0, table_column_count(rows->table) * sizeof *rows->widths);
	ARRAY_EACH(const KeptRow, row, rows->all)
		if (in_namespace(rows, row))
			widen(rows, row);
}

bool rows_add(RowSet *rows, KeptRow *row)
{
	if (g_hash_table_contains(rows->by_id, row->row.id))
		return false;
	g_hash_table_insert(rows->by_id, (char *)row->row.id, row);
	g_ptr_array_insert(rows->all, (int)place_of(rows, rows->all, row), row);
	if (!tally(rows, row, 1))
		return true;
	widen(rows, row);
	if (passes_filter(rows, row))
		g_ptr_array_insert(rows->shown, (int)place_of(rows, rows->shown, row), row);
	return true;
}

int rows_index_of(const RowSet *rows, const char *id)
{
	const KeptRow *row = id ? g_hash_table_lookup(rows->by_id, id) : nullptr;
	if (!row)
		return -1;
	guint place = place_of(rows, rows->shown, row);
	return array_at(rows->shown, place) == row ? (int)place : -1;
}

void rows_remove(RowSet *rows, const KeptRow *row)
{
	int index = rows_index_of(rows, row->row.id);
	if (index >= 0)
		g_ptr_array_remove_index(rows->shown, index);
	g_ptr_array_remove_index(rows->all, place_of(rows, rows->all, row));
	g_hash_table_remove(rows->by_id, row->row.id);
	tally(rows, row, -1);
}

static void choose_again(RowSet *rows)
{
	g_ptr_array_set_size(rows->shown, 0);
	rows->total = rows->trouble = 0;
	ARRAY_EACH(KeptRow, row, rows->all)
		if (tally(rows, row, 1) && passes_filter(rows, row))
			g_ptr_array_add(rows->shown, row);
}

void rows_set_namespace(RowSet *rows, const char *namespace)
{
	str_replace(&rows->namespace, str_empty(namespace) ? nullptr : g_strdup(namespace));
	choose_again(rows);
	rows_measure(rows);
}

static void drop_filter(RowSet *rows)
{
	g_clear_pointer(&rows->selector, g_free);
	g_clear_pointer(&rows->text, g_free);
	g_clear_pointer(&rows->pattern, g_regex_unref);
}

/* These letters in this order, with anything between them. Each is taken at its first place, so nothing backtracks. */
static GRegex *fuzzy_pattern(const char *letters)
{
	g_autofree char *valid = g_utf8_make_valid(letters, -1);
	g_autoptr(GString) pattern = g_string_new("^");
	for (const char *at = valid; *at; at = g_utf8_next_char(at))
		g_string_append_printf(pattern, "(?>.*?\\x{%x})", g_utf8_get_char(at));
	return g_regex_new(pattern->str, G_REGEX_CASELESS, 0, nullptr);
}

Error *rows_set_filter(RowSet *rows, const char *filter)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(filter ? filter : ""));
	bool inverted = *trimmed == '!';
	const char *text = g_strchug(trimmed + inverted);
	bool by_labels = g_str_has_prefix(text, "-l ");
	if (by_labels)
		TRY(selector_check(text + 3));

	drop_filter(rows);
	rows->inverted = inverted;
	if (by_labels)
		rows->selector = g_strdup(text + 3);
	else if (g_str_has_prefix(text, "-f "))
		rows->pattern = fuzzy_pattern(text + 3);
	else if (strpbrk(text, "\\^$.|?*+()[]{}") || !g_str_is_ascii(text))
		rows->pattern = g_utf8_validate(text, -1, nullptr) ? g_regex_new(text, G_REGEX_CASELESS, 0, nullptr) : nullptr;
	if (!by_labels && !rows->pattern && *text)
		rows->text = g_strdup(text);
	choose_again(rows);
	return nullptr;
}

void rows_set_sort(RowSet *rows, int column, bool descending)
{
	rows->sort_column = column >= 0 && column < table_column_count(rows->table) ? column : LISTING_TROUBLE_FIRST;
	rows->descending = descending;
	g_ptr_array_sort_with_data(rows->all, compare_slots, rows);
	choose_again(rows);
}

void rows_init(RowSet *rows, const Table *table)
{
	*rows = (RowSet){
		.table = table,
		.by_id = g_hash_table_new(g_str_hash, g_str_equal),
		.all = g_ptr_array_new(),
		.shown = g_ptr_array_new(),
		.widths = g_new0(int, table_column_count(table)),
		.sort_column = LISTING_TROUBLE_FIRST,
	};
}

void rows_clear(RowSet *rows)
{
	drop_filter(rows);
	g_hash_table_unref(rows->by_id);
	g_ptr_array_unref(rows->all);
	g_ptr_array_unref(rows->shown);
	g_free(rows->widths);
	g_free(rows->namespace);
}
