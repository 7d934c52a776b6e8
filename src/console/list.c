#include "list.h"
#include "terminal.h"

#include <slipway/base/clock.h>

constexpr int UPDATE_BUDGET_MS = 8;
/* Rows follow a filter at each pause in the typing: redrawing them for every letter would swamp a slow link. */
constexpr int TYPING_PAUSE_MS = 120;
/* Columns grow at once but shrink only this often, so that passing states do not shake the table. */
constexpr int MEASURE_EVERY_MS = 2000;
/* While a list loads, rows past the first screenful wait for a pause in the keys, so as not to shift under the cursor.
 */
constexpr int STILL_AFTER_KEY_MS = 300;
constexpr int STILL_AT_MOST_MS = 1000;

static const ScreenType list_screen;

static List *root_list(const Console *console)
{
	const Screen *root = array_at(console->screens, 0);
	return root && root->type == &list_screen ? root->state : nullptr;
}

const Listing *list_current(const Console *console)
{
	const List *list = root_list(console);
	return list ? list->listing : nullptr;
}

static void put_cursor(List *list, int index)
{
	list->cursor = MAX(0, MIN(index, listing_count(list->listing) - 1));
	const Row *row = listing_row(list->listing, list->cursor);
	str_replace(&list->cursor_id, row ? g_strdup(row->id) : nullptr);
}

/* To wherever its row has gone; if that is gone for good, to the row at `otherwise`. */
static void follow_cursor(List *list, int otherwise)
{
	int index = list->cursor_id ? listing_index_of(list->listing, list->cursor_id) : -1;
	if (list->cursor_id)
		put_cursor(list, index < 0 ? otherwise : index);
}

static Error *set_filter(List *list, const char *filter)
{
	TRY(listing_set_filter(list->listing, filter));
	str_replace(&list->filter, str_empty(filter) ? nullptr : g_strdup(filter));
	follow_cursor(list, 0);
	/* What it is meant to find may be among the rows that wait. */
	list->key_ms = 0;
	return nullptr;
}

static bool take_typed_filter(Console *console, List *list)
{
	int64_t early_ms = list->typed_due_ms - clock_ms();
	if (list->typed && early_ms > 0)
		console_update_in(console, early_ms);
	if (!list->typed || early_ms > 0)
		return false;
	/* A selector is often wrong while it is half typed. */
	error_free(set_filter(list, list->typed));
	g_clear_pointer(&list->typed, g_free);
	return true;
}

static bool shrink_columns(Console *console, List *list, bool rows_changed)
{
	int64_t now = clock_ms();
	if (rows_changed && !list->measure_due_ms)
		list->measure_due_ms = now + MEASURE_EVERY_MS;
	if (list->measure_due_ms > now)
		console_update_in(console, list->measure_due_ms - now);
	if (!list->measure_due_ms || list->measure_due_ms > now)
		return false;
	list->measure_due_ms = 0;
	listing_measure(list->listing);
	return true;
}

static bool take_rows(Console *console, List *list)
{
	int64_t now = clock_ms(), due_ms = MIN(list->key_ms + STILL_AFTER_KEY_MS, list->taken_ms + STILL_AT_MOST_MS);
	bool full = listing_count(list->listing) > list->page;
	if (now < due_ms && full && listing_status(list->listing).health == CACHE_LOADING) {
		console_update_in(console, due_ms - now);
		return false;
	}
	list->taken_ms = now;
	return listing_update(list->listing, UPDATE_BUDGET_MS);
}

/* The cursor keeps to the top until the first rows have all come, and to its row from then on. */
static bool update(Console *console, void *state)
{
	List *list = state;
	bool changed = take_typed_filter(console, list);
	changed |= take_rows(console, list);
	if (changed)
		follow_cursor(list, list->cursor);
	if (!list->cursor_id && changed)
		console_update_in(console, 0);
	else if (!list->cursor_id && listing_status(list->listing).health != CACHE_LOADING)
		put_cursor(list, 0);
	return shrink_columns(console, list, changed) || changed;
}

static void move(void *state, Move how)
{
	List *list = state;
	int count = listing_count(list->listing);
	list->key_ms = clock_ms();
	if (how == MOVE_PAGE_UP || how == MOVE_PAGE_DOWN)
		list->top = move_within(how, list->top, count, list->page);
	put_cursor(list, move_within(how, list->cursor, count, list->page));
}

static void target_row(void *state, Target *target)
{
	const List *list = state;
	const Row *row = listing_row(list->listing, list->cursor);
	if (row && !str_empty(row->ref.name))
		target->ref = target->subject = row->ref;
	target->item = row ? row->item : nullptr;
}

static void escape(Console *console, void *state)
{
	List *list = state;
	if (list->zoomed)
		list->zoomed = false;
	else if (g_hash_table_size(list->marks))
		g_hash_table_remove_all(list->marks);
	else if (list->filter)
		error_free(set_filter(list, nullptr));
	else if (!table_has_tab(list->table))
		list_open(console, console->last_view ? console->last_view : tables[0], nullptr);
}

/* Every column of the rows that pass the filter, apart by tabs. */
static char *text_of(void *state)
{
	const List *list = state;
	GString *text = g_string_new(nullptr);
	for (int index = -1; index < listing_count(list->listing); index++)
		for (int i = 0; i < list->columns; i++) {
			CellBuffer buffer;
			g_string_append(text, index < 0
			                          ? list->table->columns[i].title
			                          : listing_cell(list->listing, listing_row(list->listing, index), i, &buffer));
			g_string_append_c(text, i + 1 < list->columns ? '\t' : '\n');
		}
	return g_string_free(text, false);
}

static void refresh(void *state)
{
	listing_refresh(((List *)state)->listing);
}

static void free_list(Console *console, void *state)
{
	List *list = state;
	console_dispose(console, (GDestroyNotify)listing_free, list->listing);
	g_hash_table_unref(list->marks);
	g_free(list->cursor_id);
	g_free(list->filter);
	g_free(list->typed);
	g_free(list);
}

static const ScreenType list_screen = {
	.actions = list_actions,
	.draw = list_draw,
	.move = move,
	.free = free_list,
	.update = update,
	.target = target_row,
	.escape = escape,
	.text = text_of,
	.refresh = refresh,
};

static void filter_entered(Console *console, const char *text, void *)
{
	List *list = root_list(console);
	g_clear_pointer(&list->typed, g_free);
	g_autoptr(Error) err = set_filter(list, text);
	if (err)
		console_say(console, TONE_BAD, "%s", err->message);
}

static void filter_typed(Console *console, const char *text, void *)
{
	List *list = root_list(console);
	str_replace(&list->typed, g_strdup(text));
	list->key_ms = clock_ms();
	list->typed_due_ms = list->key_ms + TYPING_PAUSE_MS;
}

static void wake(void *)
{
	terminal_wake();
}

void list_open(Console *console, const Table *table, const char *filter)
{
	const List *before = root_list(console);
	if (before && before->table != table)
		console->previous_table = before->table;
	if (table_has_tab(table))
		console->last_view = table;
	screens_close(console);
	List *list = g_new(List, 1);
	*list = (List){
		.listing = listing_new(console->session, table, wake, nullptr),
		.table = table,
		.marks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
		.sort = LISTING_TROUBLE_FIRST,
	};
	while (table->columns[list->columns].title)
		list->columns++;
	listing_set_namespace(list->listing, console->namespace);
	const View *view = views;
	while (view->table && !str_eq(view->table, table->name))
		view++;
	screen_push(console, &list_screen, list, g_strdup(table->title), view->actions);

	const char *selector = console->session->options.selector;
	g_autofree char *by_labels = selector ? g_strconcat("-l ", selector, nullptr) : nullptr;
	if (filter || by_labels)
		filter_entered(console, filter ? filter : by_labels, nullptr);
	console_update_in(console, 0);
}

cJSON *list_take_marks(Console *console)
{
	List *list = root_list(console);
	if (!list || console->screens->len > 1 || !g_hash_table_size(list->marks))
		return nullptr;
	g_autoptr(cJSON) objects = cJSON_CreateArray();
	g_autoptr(GHashTable) seen = g_hash_table_new(ref_key_hash, ref_key_equal);
	const Row *row;
	for (int i = 0; (row = listing_row(list->listing, i)); i++)
		if (g_hash_table_contains(list->marks, row->id) && !str_empty(row->ref.name) &&
		    g_hash_table_add(seen, (void *)&row->ref))
			cJSON_AddItemToArray(objects, ref_to_json(row->ref));
	g_hash_table_remove_all(list->marks);
	return objects->child ? g_steal_pointer(&objects) : nullptr;
}

static void ask_filter(Console *console, const Target *)
{
	List *list = root_list(console);
	list->key_ms = clock_ms();
	form_open(console, &(Form){ .prompt = "/", .initial = list->filter }, filter_entered, filter_typed, nullptr);
}

static void toggle_mark(Console *console, const Target *)
{
	List *list = root_list(console);
	put_cursor(list, list->cursor);
	if (!g_hash_table_remove(list->marks, list->cursor_id))
		g_hash_table_add(list->marks, g_strdup(list->cursor_id));
}

static void mark_range(Console *console, const Target *)
{
	List *list = root_list(console);
	const Row *row;
	for (int i = list->cursor; (row = listing_row(list->listing, i)); i--)
		if (!g_hash_table_add(list->marks, g_strdup(row->id)))
			break;
}

static void sort_by(List *list, int column)
{
	put_cursor(list, list->cursor);
	list->descending = column == list->sort && !list->descending;
	list->sort = column;
	listing_set_sort(list->listing, column, list->descending);
	follow_cursor(list, 0);
}

static void sort_by_title(Console *console, const char *title, void *)
{
	List *list = root_list(console);
	for (int i = 0; title && list && i < list->columns; i++)
		if (str_eq(list->table->columns[i].title, title))
			sort_by(list, i);
}

enum { BY_TROUBLE, BY_NAME, BY_AGE, BY_NAMESPACE };

static void sort_rows(Console *console, const Target *target)
{
	static const char *const titles[] = { [BY_NAME] = "NAME", [BY_AGE] = "AGE", [BY_NAMESPACE] = "NAMESPACE" };
	if (target->argument == BY_TROUBLE)
		sort_by(root_list(console), LISTING_TROUBLE_FIRST);
	else
		sort_by_title(console, titles[target->argument], nullptr);
}

static void ask_sort(Console *console, const Target *)
{
	g_autoptr(cJSON) titles = cJSON_CreateArray();
	for (const Column *column = root_list(console)->table->columns; column->title; column++)
		cJSON_AddItemToArray(titles, json_str(column->title));
	form_open(console, &(Form){ .title = "Sort by", .choices = titles }, sort_by_title, nullptr, nullptr);
}

static void shift_columns(Console *console, const Target *target)
{
	List *list = root_list(console);
	if (target->argument > 0 ? list->cramped : list->shift > 0)
		list->shift += target->argument;
}

static void cycle_columns(Console *console, const Target *)
{
	List *list = root_list(console);
	list->shift = list->cramped ? list->shift + list->movable_shown : 0;
}

static void toggle_zoom(Console *console, const Target *)
{
	List *list = root_list(console);
	list->zoomed = !list->zoomed;
	console->pane_open = false;
}

#define ON_LIST(key_, help_, run_, ...) { .key = key_, .help = help_, .untargeted = true, .run = run_, __VA_ARGS__ }
const Action list_actions[] = {
	ON_LIST("/", "Filter: text, a regular expression, !to invert, -f fuzzy or -l label=value", ask_filter,
	        .label = "filter", .footer = true, .pinned = true),
	{ .key = "Space",
	  .help = "Mark the row; what changes an object then acts on every marked one",
	  .run = toggle_mark },
	{ .key = "Ctrl-Space", .help = "Mark every row up to the mark above", .run = mark_range },
	ON_LIST("S", "Sort by state, trouble first; any sort again reverses it", sort_rows, .argument = BY_TROUBLE),
	ON_LIST("N", "Sort by name", sort_rows, .argument = BY_NAME),
	ON_LIST("A", "Sort by age", sort_rows, .argument = BY_AGE),
	ON_LIST("P", "Sort by namespace", sort_rows, .argument = BY_NAMESPACE),
	ON_LIST("O", "Sort by any column", ask_sort),
	ON_LIST("Right", "Bring in the columns that do not fit", shift_columns, .argument = 1),
	ON_LIST("Left", "Back to the first columns", shift_columns, .argument = -1),
	ON_LIST("Ctrl-W", "The next screenful of columns, and then the first again", cycle_columns),
	ON_LIST("z Enter", "Give the lower pane the whole screen, or take it back", toggle_zoom),
	{},
};
