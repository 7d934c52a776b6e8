#include "list.h"

constexpr int GAP = 2;
constexpr int WIDEST_GAP = 4;
constexpr int SYMBOL_WIDTH = 2;
constexpr int COMFORTABLE_WIDTH = 24;
constexpr int LEAST_WIDTH = 4;
constexpr int TALLEST_PANE = 14;
constexpr int NOTICE_LINES = 3;

typedef struct {
	int *widths; /* 0 for a column that is left out */
	int gap;
} Layout;

static int total_width(const List *list, const int *widths, int gap, bool squeezed)
{
	int total = -gap;
	for (int i = 0; i < list->columns; i++)
		if (widths[i])
			total += gap + (squeezed && list->table->columns[i].grow ? MIN(widths[i], COMFORTABLE_WIDTH) : widths[i]);
	return total;
}

static bool drop_least_wanted(const List *list, int *widths)
{
	int worst = 0;
	for (int i = 0; i < list->columns; i++)
		worst = MAX(worst, widths[i] ? list->table->columns[i].priority : 0);
	for (int i = list->columns - 1; worst && i >= 0; i--) {
		if (!widths[i] || list->table->columns[i].priority != worst)
			continue;
		widths[i] = 0;
		/* Neighbouring numbers of one priority, such as CONTROL and WORKERS, are read together. */
		if (i == 0 || list->table->columns[i].type != CELL_NUMBER || list->table->columns[i - 1].type != CELL_NUMBER)
			break;
	}
	return worst > 0;
}

static bool narrow_widest(const List *list, int *widths)
{
	int widest = 0, most = 0;
	for (int i = 0; i < list->columns; i++) {
		int excess = widths[i] + (list->table->columns[i].grow && widths[i] > COMFORTABLE_WIDTH ? draw_width() : 0);
		if (excess > most) {
			widest = i;
			most = excess;
		}
	}
	if (widths[widest] <= LEAST_WIDTH)
		return false;
	widths[widest]--;
	return true;
}

/* Shifting passes over what is shown first, in the order in which it would be kept. */
static void shift_out(const List *list, int *widths)
{
	for (int n = 0; n < list->shift; n++) {
		int best = -1;
		for (int i = 0; i < list->columns; i++) {
			int priority = list->table->columns[i].priority;
			if (widths[i] && priority && (best < 0 || priority < list->table->columns[best].priority))
				best = i;
		}
		if (best >= 0)
			widths[best] = 0;
	}
}

static int fit_columns(const Console *console, List *list, int *widths)
{
	int room = draw_width() - 2, gap = GAP;
	for (int i = 0; i < list->columns; i++) {
		const Column *column = &list->table->columns[i];
		int width = listing_column_width(list->listing, i) + (column->type == CELL_STATE ? SYMBOL_WIDTH : 0);
		bool says_nothing =
		    listing_column_is_blank(list->listing, i) || (console->namespace && str_eq(column->title, "NAMESPACE"));
		widths[i] = says_nothing ? 0 : MIN(width, room);
	}
	shift_out(list, widths);
	list->cramped = false;
	while (total_width(list, widths, gap, true) > room && drop_least_wanted(list, widths))
		list->cramped = true;
	while (total_width(list, widths, gap, false) > room && narrow_widest(list, widths))
		continue;
	while (gap < WIDEST_GAP && total_width(list, widths, gap + 1, false) <= room)
		gap++;
	list->movable_shown = 0;
	for (int i = 0; i < list->columns; i++)
		list->movable_shown += widths[i] && list->table->columns[i].priority;
	return gap;
}

static void put_cell(Pen *pen, const Column *column, int width, Role role, Role padding, const char *text)
{
	Pen cell = { pen->y, pen->x, MIN(pen->x + width, pen->right) };
	if (column->type == CELL_NUMBER || column->type == CELL_AGE)
		pen_fill(&cell, padding, " ", cell.right - text_width(text));
	pen_put(&cell, role, text);
	pen_fill(&cell, padding, " ", cell.right);
	pen->x = cell.right;
}

static void draw_titles(const List *list, Layout layout, int y)
{
	Pen pen = pen_at(y);
	for (int i = 0; i < list->columns; i++) {
		const Column *column = &list->table->columns[i];
		if (!layout.widths[i])
			continue;
		int start = pen.x;
		put_cell(&pen, column, layout.widths[i], STYLE_TITLES, TONE_PLAIN, column->title);
		if (i == list->sort)
			pen_put(&(Pen){ y, start - 1, start }, STYLE_KEY, list->descending ? "↓" : "↑");
		pen.x += layout.gap;
	}
	if (list->cramped)
		pen_put(&(Pen){ y, pen.right, pen.right + 1 }, TONE_DIM, "›");
}

static void draw_row(Console *console, const List *list, Layout layout, int index, int y)
{
	const Row *row = listing_row(list->listing, index);
	/* The cursor's bar covers what names the row. The state keeps its colour, and a move costs few bytes. */
	bool current = index == list->cursor, marked = g_hash_table_contains(list->marks, row->id);
	Pen pen = pen_at(y);
	pen_put(&(Pen){ y, 0, 1 }, current ? STYLE_CURSOR : STYLE_MARKED, marked ? "*" : current ? "▸" : "");
	for (int i = 0, gap = 0; i < list->columns; i++) {
		const Column *column = &list->table->columns[i];
		if (!layout.widths[i])
			continue;
		current &= column->type != CELL_STATE || !gap;
		Role padding = current ? STYLE_CURSOR : TONE_PLAIN, text_role = marked && !current ? STYLE_MARKED : padding;
		CellBuffer buffer;
		const char *text = listing_cell(list->listing, row, i, &buffer);
		bool state = column->type == CELL_STATE && *text;
		if ((column->type == CELL_AGE || (state && row->state.since)) && g_str_has_suffix(text, "s"))
			console_redraw_in(console, 1000 - g_get_real_time() / 1000 % 1000 + 1);
		g_autofree char *with_symbol = state ? g_strconcat(draw_symbol(row->state.tone), " ", text, nullptr) : nullptr;
		pen_fill(&pen, padding, " ", pen.x + gap);
		put_cell(&pen, column, layout.widths[i], state && !current ? (Role)row->state.tone : text_role, padding,
		         state ? with_symbol : text);
		gap = layout.gap;
	}
}

static void draw_rows(Console *console, List *list, Area area)
{
	g_autofree int *widths = g_new(int, list->columns);
	Layout layout = { widths, fit_columns(console, list, widths) };
	draw_titles(list, layout, area_take_top(&area, 1).top);
	int count = listing_count(list->listing);
	list->page = MAX(1, area.height);
	list->top = CLAMP(list->top, list->cursor - list->page + 1, list->cursor);
	list->top = MAX(0, MIN(list->top, count - list->page));
	for (int i = 0; i < area.height && list->top + i < count; i++)
		draw_row(console, list, layout, list->top + i, area.top + i);
}

Tone problem_tone(ListingStatus status)
{
	return status.health == CACHE_UNSERVED || error_is(status.problem, ERR_WAITING) ? TONE_WARN : TONE_BAD;
}

/* To someone who only observes, the header says enough. */
static bool core_is_missed(Session *session)
{
	g_autoptr(GPtrArray) clusters = cache_all(session->cache, KIND_CLUSTER);
	bool managed = session->info->local;
	ARRAY_EACH(const Entry, cluster, clusters)
		managed |= cluster->managed;
	return managed && !session->read_only;
}

/* What keeps the rows from being whole and current, or the core from working. */
static Doc *notices(const Console *console, ListingStatus status)
{
	Doc *doc = doc_new();
	EngineState core = engine_state(console->session->engine);
	if (status.problem)
		doc_mark(doc, 0, problem_tone(status), "%s", status.problem->message);
	else if (core.role == ROLE_STANDING_BY && core_is_missed(console->session))
		doc_mark(doc, 0, TONE_WARN, "The core stands by: %s", core.reason);
	return doc;
}

static Doc *why_no_rows(const Console *console, const List *list, ListingStatus status)
{
	Doc *doc = doc_new();
	if (status.total)
		doc_add(doc, 0, TONE_DIM, "Nothing matches %s. Esc clears the filter.", list->filter);
	else if (status.health == CACHE_LOADING)
		doc_add(doc, 0, TONE_DIM, "Loading from %s", console->session->info->location);
	else if (status.health != CACHE_CURRENT)
		doc_add(doc, 0, TONE_DIM, "slipway keeps trying. :ctx switches to another context, and q quits.");
	else if (console->namespace)
		doc_add(doc, 0, TONE_PLAIN, "None in the namespace %s. Press 0 for every namespace.", console->namespace);
	else
		doc_add(doc, 0, TONE_PLAIN, "%s", list->table->empty ? list->table->empty : "There are none.");
	return doc;
}

/* A view's title is a plural, and a kind's is its singular. */
static char *noun_for(const Table *table, int count)
{
	if (!table_has_tab(table))
		return g_utf8_strdown(count == 1 ? table->title : table->name, -1);
	bool trim = count == 1 && g_str_has_suffix(table->title, "s");
	return g_utf8_strdown(table->title, (gssize)strlen(table->title) - trim);
}

static char *summary(const List *list, ListingStatus status, int hidden_lines)
{
	GString *text = g_string_new(nullptr);
	if (hidden_lines > 0 && !list->zoomed)
		g_string_append(text, "z more · ");
	if (g_hash_table_size(list->marks))
		g_string_append_printf(text, "%u marked · ", g_hash_table_size(list->marks));
	if (list->filter)
		g_string_append_printf(text, "/%.*s · %d of ", (int)text_fitting(list->filter, COMFORTABLE_WIDTH), list->filter,
		                       listing_count(list->listing));
	else if (status.trouble && status.trouble < status.total)
		g_string_append_printf(text, "%d in trouble · ", status.trouble);
	g_autofree char *noun = noun_for(list->table, status.total);
	/* What could not be read is not counted as none. */
	if (status.total || status.health == CACHE_CURRENT)
		g_string_append_printf(text, "%d %s", status.total, noun);
	return g_string_free(text, false);
}

static void draw_detail(const List *list, ListingStatus status, Area area)
{
	const Row *row = listing_row(list->listing, list->cursor);
	Area rule = area_take_top(&area, 1);
	g_auto(Pager) pager = {};
	pager_set(&pager, row && area.height ? listing_detail(list->listing, row) : doc_new());
	pager_draw(&pager, area);
	g_autofree char *title =
	    row ? g_strconcat(row->ref.namespace, str_empty(row->ref.namespace) ? "" : "/", row->ref.name, nullptr)
	        : nullptr;
	g_autofree char *note = summary(list, status, pager_length(&pager) - area.height);
	if (rule.height)
		draw_rule(rule.top, TONE_HEADING, title, note);
}

/* With its rule. It takes what a short list leaves, by the rows before the filter, so that typing does not move it. */
static int pane_height(const Console *console, const List *list, int total, int room)
{
	if (console->pane_open)
		return 0;
	if (!total)
		return 1;
	int least = MIN(room * 2 / 5, TALLEST_PANE), spare = MIN(room - total - 2, room * 2 / 3);
	return list->zoomed ? room - 2 : MAX(least, spare);
}

void list_draw(Console *console, void *state, Area area)
{
	List *list = state;
	ListingStatus status = listing_status(list->listing);
	draw_doc(notices(console, status), &area, status.total ? NOTICE_LINES : area.height - 2);
	draw_detail(list, status, area_take_bottom(&area, pane_height(console, list, status.total, area.height)));
	if (listing_count(list->listing)) {
		draw_rows(console, list, area);
	} else {
		area_take_top(&area, 1);
		draw_doc(why_no_rows(console, list, status), &area, area.height);
	}
}
