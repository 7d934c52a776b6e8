#include "pager.h"

constexpr int INDENT = 2;
constexpr int MARGINS = 2;
constexpr int NARROWEST = 12;

typedef struct {
	int line, start, end; /* which line of the doc, and which of its bytes */
	int hang;             /* how much further in than the line's first piece */
} Piece;

int move_within(Move move, int at, int count, int page)
{
	const int steps[] = { [MOVE_UP] = -1,          [MOVE_DOWN] = 1,       [MOVE_PAGE_UP] = -page,
		                  [MOVE_PAGE_DOWN] = page, [MOVE_FIRST] = -count, [MOVE_LAST] = count };
	return MAX(0, MIN(at + steps[move], count - 1));
}

static const DocLine *line_at(const Pager *pager, int index)
{
	return index < 0 ? nullptr : array_at(pager->doc, index);
}

static int line_count(const Pager *pager)
{
	return pager->doc ? (int)pager->doc->len : 0;
}

static const Piece *piece_at(const Pager *pager, int index)
{
	return &g_array_index(pager->pieces, Piece, index);
}

/* Where the line's text starts, after its symbol. */
static int indent_of(const DocLine *line)
{
	return MAX(0, MIN(line->depth * INDENT, draw_width() - NARROWEST)) + (line->marked ? INDENT : 0);
}

/* A wrapped line goes on under its last column ("key   meaning"), or within its own indentation. */
static int hang_of(const DocLine *line, int room)
{
	int hang = (int)strspn(line->text, " ");
	if (line->verbatim)
		return hang && hang < room / 2 ? hang + INDENT : 0;
	g_autofree char *head = g_strndup(line->text, text_fitting(line->text, room * 2 / 5));
	char *gap = g_strrstr(head, "  ");
	if (!gap)
		return 0;
	gap[2] = '\0';
	return text_width(head);
}

static void wrap_line(Pager *pager, int index)
{
	const DocLine *line = line_at(pager, index);
	const char *text = line->text;
	int room = MAX(2, pager->width - MARGINS - indent_of(line)), start = 0, hang = 0;
	do {
		int end = start + (int)text_fitting(text + start, room - hang), space = end;
		while (text[end] && !line->verbatim && space > start && text[space] != ' ')
			space--;
		end = space > start ? space : end;
		g_array_append_vals(pager->pieces, &(Piece){ index, start, end, hang }, 1);
		hang = start == 0 && text[end] ? hang_of(line, room) : hang;
		start = end + (line->verbatim ? 0 : (int)strspn(text + end, " "));
	} while (text[start]);
}

int pager_length(Pager *pager)
{
	if (!pager->pieces)
		pager->pieces = g_array_new(false, false, sizeof(Piece));
	if (pager->width != draw_width())
		g_array_set_size(pager->pieces, 0);
	pager->width = draw_width();
	int wrapped = pager->pieces->len ? piece_at(pager, (int)pager->pieces->len - 1)->line + 1 : 0;
	while (wrapped < line_count(pager))
		wrap_line(pager, wrapped++);
	return (int)pager->pieces->len;
}

/* The line about the same object that is nearest to the cursor, else the nearest that is about any. */
static int carry_cursor(const Pager *pager, const Doc *doc)
{
	const Ref *was = pager_about(pager);
	int best = -1, best_distance = G_MAXINT;
	for (int i = 0; pager->selects && i < (int)doc->len; i++) {
		const DocLine *line = doc->pdata[i];
		if (!line->about)
			continue;
		int distance = ABS(i - pager->cursor) + (was && ref_equal(*was, *line->about) ? 0 : (int)doc->len);
		if (distance < best_distance) {
			best = i;
			best_distance = distance;
		}
	}
	return best;
}

void pager_set(Pager *pager, Doc *doc)
{
	pager->cursor = carry_cursor(pager, doc);
	g_clear_pointer(&pager->doc, g_ptr_array_unref);
	pager->doc = doc;
	pager->width = 0;
}

void pager_append(Pager *pager, const Doc *more)
{
	if (!pager->doc)
		pager_set(pager, doc_new());
	doc_append(pager->doc, 0, more);
}

void pager_clear(Pager *pager)
{
	g_clear_pointer(&pager->doc, g_ptr_array_unref);
	g_clear_pointer(&pager->pieces, g_array_unref);
	g_clear_pointer(&pager->search, g_regex_unref);
}

const Ref *pager_about(const Pager *pager)
{
	const DocLine *line = line_at(pager, pager->cursor);
	return line ? line->about : nullptr;
}

/* Sets the role of each byte that the expression's first group matches, or else the whole of it. */
static void paint(guint8 *roles, const char *text, const GRegex *expression, int group, Role role)
{
	g_autoptr(GMatchInfo) match = nullptr;
	int start = 0, end = 0;
	for (g_regex_match(expression, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, nullptr))
		if (g_match_info_fetch_pos(match, group, &start, &end) && start >= 0)
			memset(roles + start, role, end - start);
}

static void paint_yaml(guint8 *roles, const char *text)
{
	static GRegex *entry;
	if (!entry)
		entry = g_regex_new("^[ -]*([^ #]+:)(?: (true|false|null|[-0-9.]+)$| |$)", 0, 0, nullptr);
	paint(roles, text, entry, 1, STYLE_FIELD);
	paint(roles, text, entry, 2, STYLE_LITERAL);
}

/* A role for each byte of the line. */
static guint8 *paint_line(const Pager *pager, int index)
{
	const DocLine *line = line_at(pager, index);
	size_t size = strlen(line->text) + 1;
	/* The symbol is enough for a step that is going well. */
	bool calm = line->marked && (line->tone == TONE_GOOD || line->tone == TONE_BUSY);
	guint8 *roles = memset(g_malloc(size), calm ? TONE_PLAIN : line->tone, size);
	if (index == pager->cursor)
		memset(roles, STYLE_CURSOR, size);
	else if (pager->yaml && line->verbatim)
		paint_yaml(roles, line->text);
	if (pager->search)
		paint(roles, line->text, pager->search, 0, STYLE_MATCH);
	return roles;
}

static void draw_piece(const Pager *pager, const Piece *piece, const guint8 *roles, int y)
{
	const DocLine *line = line_at(pager, piece->line);
	Pen pen = pen_at(y);
	pen.x += indent_of(line) + piece->hang;
	if (piece->start == 0 && piece->line == pager->cursor)
		pen_put(&(Pen){ y, 0, 1 }, STYLE_KEY, "▸");
	if (piece->start == 0 && line->marked)
		pen_put(&(Pen){ y, pen.x - INDENT, pen.x }, line->tone, draw_symbol(line->tone));
	for (int start = piece->start, end = start; start < piece->end; start = end) {
		while (end < piece->end && roles[end] == roles[start])
			end++;
		pen_printf(&pen, roles[start], "%.*s", end - start, line->text + start);
	}
}

static int last_top(Pager *pager)
{
	return MAX(0, pager_length(pager) - pager->height);
}

void pager_draw(Pager *pager, Area area)
{
	pager->height = area.height;
	pager->top = pager->tail && !pager->scrolled_back ? last_top(pager) : MIN(pager->top, last_top(pager));
	g_autofree guint8 *roles = nullptr;
	for (int i = 0; i < area.height && pager->top + i < (int)pager->pieces->len; i++) {
		const Piece *piece = piece_at(pager, pager->top + i);
		if (!roles || piece->start == 0) {
			g_free(roles);
			roles = paint_line(pager, piece->line);
		}
		draw_piece(pager, piece, roles, area.top + i);
	}
}

void pager_draw_with_rule(Pager *pager, Area area, const char *title)
{
	Area rule = area_take_bottom(&area, 1);
	pager_draw(pager, area);
	int length = pager_length(pager);
	g_autofree char *place = g_strdup_printf("%d-%d of %d", pager->top + 1, pager->top + area.height, length);
	draw_rule(rule.top, TONE_HEADING, title, length > area.height ? place : nullptr);
}

void draw_doc(Doc *doc, Area *area, int most)
{
	g_auto(Pager) pager = {};
	pager_set(&pager, doc);
	int length = pager_length(&pager);
	pager_draw(&pager, area_take_top(area, MIN(length, most)));
}

static void scroll_to(Pager *pager, int top)
{
	int last = last_top(pager);
	pager->top = CLAMP(top, 0, last);
	pager->scrolled_back = pager->top < last;
}

/* The first screen line from `from` on, in that direction and before `limit`, at which the cursor may stop; or -1. */
static int find_stop(const Pager *pager, int from, int direction, int limit)
{
	for (int i = from; i != limit && i >= 0 && i < (int)pager->pieces->len; i += direction)
		if (piece_at(pager, i)->start == 0 && line_at(pager, piece_at(pager, i)->line)->about)
			return i;
	return -1;
}

static int first_piece_of(Pager *pager, int line)
{
	int length = pager_length(pager), index = 0;
	while (index < length && piece_at(pager, index)->line < line)
		index++;
	return index;
}

static bool in_view(const Pager *pager, int piece)
{
	return piece >= pager->top && piece < pager->top + pager->height;
}

/* Moves the cursor to the next stop in view, if there is one. */
static bool step_cursor(Pager *pager, int direction)
{
	int at = first_piece_of(pager, pager->cursor), above = pager->top - 1, below = pager->top + pager->height;
	int from = direction > 0 ? MAX(at, above) + 1 : MIN(at, below) - 1;
	int stop = in_view(pager, from) ? find_stop(pager, from, direction, direction > 0 ? below : above) : -1;
	if (stop >= 0)
		pager->cursor = piece_at(pager, stop)->line;
	return stop >= 0;
}

void pager_move(Pager *pager, Move move)
{
	int direction = move == MOVE_UP || move == MOVE_PAGE_UP || move == MOVE_FIRST ? -1 : 1;
	bool one_line = move == MOVE_UP || move == MOVE_DOWN, has_cursor = pager_about(pager);
	if (has_cursor && one_line && step_cursor(pager, direction))
		return;
	scroll_to(pager, move_within(move, pager->top, pager_length(pager), pager->height));
	while (has_cursor && step_cursor(pager, direction) && !one_line)
		continue;
}

bool pager_next_match(Pager *pager, int direction)
{
	int count = line_count(pager);
	for (int step = 1; pager->search && step <= count; step++) {
		int index = (pager->match + direction * step + 2 * count) % count;
		const DocLine *line = line_at(pager, index);
		if (!g_regex_match(pager->search, line->text, 0, nullptr))
			continue;
		pager->match = index;
		if (pager->selects && line->about)
			pager->cursor = index;
		int piece = first_piece_of(pager, index);
		if (!in_view(pager, piece) || pager->top < last_top(pager))
			scroll_to(pager, piece - pager->height / 3);
		return true;
	}
	return false;
}

bool pager_search(Pager *pager, const char *pattern)
{
	g_clear_pointer(&pager->search, g_regex_unref);
	if (str_empty(pattern))
		return true;
	g_autofree char *literal = g_regex_escape_string(pattern, -1);
	pager->search = g_regex_new(pattern, G_REGEX_CASELESS, 0, nullptr);
	if (!pager->search)
		pager->search = g_regex_new(literal, G_REGEX_CASELESS, 0, nullptr);
	pager->match = (pager->top < pager_length(pager) ? piece_at(pager, pager->top)->line : 0) - 1;
	return pager_next_match(pager, 1);
}

char *pager_text(const Pager *pager)
{
	GString *text = g_string_new(nullptr);
	ARRAY_EACH(const DocLine, line, pager->doc)
		g_string_append_printf(text, "%*s%s%s%s\n", line->depth * INDENT, "",
		                       line->marked ? draw_symbol(line->tone) : "", line->marked ? " " : "", line->text);
	return g_string_free(text, false);
}
