/* Myers's algorithm, run forwards in stretches of bounded cost, so that time stays linear in the texts' length. The
 * result is the shortest when the texts differ by no more than one stretch, and correct always. */
#include <slipway/base/diff.h>

#include <glib.h>
#include <string.h>

constexpr int CONTEXT = 3;
constexpr int STRETCH = 256;

typedef struct {
	const char *text; /* the one copy of each distinct line, with its line break */
	bool changed;
} Line;

typedef struct {
	GArray *lines;
	GHashTable *distinct;
	GPtrArray *shared; /* the lines that the other text has too: only they can match */
} Side;

static Side side_read(const char *text, GStringChunk *pool)
{
	Side side = { g_array_new(false, false, sizeof(Line)), g_hash_table_new(nullptr, nullptr), g_ptr_array_new() };
	for (size_t length; *text; text += length) {
		length = strcspn(text, "\n");
		length += text[length] == '\n';
		g_autofree char *copy = g_strndup(text, length);
		Line line = { g_string_chunk_insert_const(pool, copy), true };
		g_array_append_val(side.lines, line);
		g_hash_table_add(side.distinct, (void *)line.text);
	}
	return side;
}

static void side_clear(Side *side)
{
	g_array_unref(side->lines);
	g_hash_table_unref(side->distinct);
	g_ptr_array_unref(side->shared);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

static Line *line_at(const Side *side, guint index)
{
	return index < side->lines->len ? &g_array_index(side->lines, Line, index) : nullptr;
}

static void find_shared(Side *side, const Side *other)
{
	for (guint i = 0; i < side->lines->len; i++)
		if (g_hash_table_contains(other->distinct, line_at(side, i)->text))
			g_ptr_array_add(side->shared, line_at(side, i));
}

typedef struct {
	Line **a, **b;
	int a_count, b_count;
	int *furthest; /* by edits and diagonal: how many lines of a are used up, or -1 */
} Search;

static int *furthest(const Search *search, int edits, int diagonal)
{
	return &search->furthest[edits * edits + edits + diagonal];
}

/* Where this diagonal is entered by one more edit, or -1; *from is the diagonal before it. */
static int entry(const Search *search, int edits, int diagonal, int *from)
{
	if (edits == 0)
		return 0;
	int added = diagonal < edits ? *furthest(search, edits - 1, diagonal + 1) : -1;
	int removed = diagonal > -edits ? *furthest(search, edits - 1, diagonal - 1) : -1;
	added = added - diagonal <= search->b_count ? added : -1;
	removed = removed >= 0 && removed < search->a_count ? removed + 1 : -1;
	*from = removed > added ? diagonal - 1 : diagonal + 1;
	return MAX(added, removed);
}

static void keep_matches(Search *search, int edits, int diagonal)
{
	int a_used = *furthest(search, edits, diagonal), b_used = a_used - diagonal;
	for (int from = 0; edits >= 0; edits--, diagonal = from)
		for (int x = entry(search, edits, diagonal, &from); x < *furthest(search, edits, diagonal); x++)
			search->a[x]->changed = search->b[x - diagonal]->changed = false;
	search->a += a_used;
	search->a_count -= a_used;
	search->b += b_used;
	search->b_count -= b_used;
}

static void match_stretch(Search *search)
{
	int best = -1, best_edits = 0, best_diagonal = 0, from = 0;
	for (int edits = 0; edits <= STRETCH && best < search->a_count + search->b_count; edits++)
		for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
			int x = entry(search, edits, diagonal, &from);
			while (x >= 0 && x < search->a_count && x - diagonal < search->b_count &&
			       search->a[x]->text == search->b[x - diagonal]->text)
				x++;
			*furthest(search, edits, diagonal) = x;
			if (x >= 0 && 2 * x - diagonal > best) {
				best = 2 * x - diagonal;
				best_edits = edits;
				best_diagonal = diagonal;
			}
		}
	keep_matches(search, best_edits, best_diagonal);
}

typedef struct {
	char mark;
	const char *text;
	guint a, b; /* how many lines of each text come before it */
} Row;

static GArray *merge_rows(const Side *before, const Side *after)
{
	GArray *rows = g_array_new(false, false, sizeof(Row));
	for (guint a = 0, b = 0; line_at(before, a) || line_at(after, b);) {
		const Line *old = line_at(before, a), *new = line_at(after, b);
		char mark = old && old->changed ? '-' : new->changed ? '+' : ' ';
		Row row = { mark, mark == '-' ? old->text : new->text, a, b };
		g_array_append_val(rows, row);
		a += mark != '+';
		b += mark != '-';
	}
	return rows;
}

static void print_hunk(GString *out, const Row *first, const Row *last)
{
	guint a_count = last->a + (last->mark != '+') - first->a, b_count = last->b + (last->mark != '-') - first->b;
	g_string_append_printf(out, "@@ -%u,%u +%u,%u @@\n", first->a + (a_count > 0), a_count, first->b + (b_count > 0),
	                       b_count);
	for (const Row *row = first; row <= last; row++) {
		g_string_append(g_string_append_c(out, row->mark), row->text);
		if (!g_str_has_suffix(row->text, "\n"))
			g_string_append(out, "\n\\ No newline at end of file\n");
	}
}

static char *print_hunks(const Row *rows, int count)
{
	GString *out = g_string_new(nullptr);
	for (int at = 0; at < count; at++) {
		if (rows[at].mark == ' ')
			continue;
		int first = at;
		for (int next = at + 1; next < count && next <= at + 2 * CONTEXT + 1; next++)
			if (rows[next].mark != ' ')
				at = next;
		print_hunk(out, &rows[MAX(first - CONTEXT, 0)], &rows[MIN(at + CONTEXT, count - 1)]);
	}
	return g_string_free(out, false);
}

char *diff_lines(const char *before, const char *after)
{
	g_autoptr(GStringChunk) pool = g_string_chunk_new(4096);
	g_auto(Side) a = side_read(before, pool), b = side_read(after, pool);
	find_shared(&a, &b);
	find_shared(&b, &a);
	g_autofree int *table = g_new(int, (STRETCH + 1) * (STRETCH + 1));
	Search search = { (Line **)a.shared->pdata, (Line **)b.shared->pdata, a.shared->len, b.shared->len, table };
	while (search.a_count > 0 && search.b_count > 0)
		match_stretch(&search);
	g_autoptr(GArray) rows = merge_rows(&a, &b);
	return print_hunks((const Row *)rows->data, rows->len);
}
