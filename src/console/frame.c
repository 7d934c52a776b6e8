/* What surrounds every screen: the header, the tabs or breadcrumbs, the job's pane and the footer. */
#include "app.h"

#include <slipway/base/clock.h>

constexpr int NARROW = 72;
constexpr int MESSAGE_LINES = 4;
constexpr int HINT_GAP = 2;

static const char *const role_names[] = {
	[ROLE_STARTING] = nullptr,
	[ROLE_IDLE] = "observing",
	[ROLE_STANDING_BY] = "core: standing by",
	[ROLE_FOLLOWING] = "core: following",
	[ROLE_LEADING] = "core: leading",
};

static void draw_freshness(Console *console, Pen *pen, ListingStatus status)
{
	if (status.health == CACHE_STALE || status.health == CACHE_FORBIDDEN) {
		Tone tone = problem_tone(status);
		const char *word = status.health == CACHE_FORBIDDEN ? "denied"
		                   : tone == TONE_WARN              ? "as of"
		                   : status.as_of                   ? "stale"
		                                                    : "unreachable";
		Age age = status.as_of ? clock_age(clock_unix() - status.as_of) : (Age){ "" };
		g_autofree char *text = g_strdup_printf("%s %s %s", draw_symbol(tone), word, age.text);
		pen_put_right(pen, tone, g_strchomp(text));
		if (g_str_has_suffix(age.text, "s"))
			console_redraw_in(console, 1000);
	} else {
		bool loading = status.health == CACHE_LOADING || status.health == CACHE_UNWANTED;
		pen_put_right(pen, loading ? TONE_BUSY : TONE_GOOD, loading ? "loading" : "live");
	}
}

/* Each of these is left out if there is no room for it beside `reserved` more cells. */
static void add_status(Pen *pen, Role role, const char *text, int reserved)
{
	if (!text || pen->right - text_width(text) - text_width(" · ") - reserved <= pen->x)
		return;
	pen_put_right(pen, TONE_DIM, " · ");
	pen_put_right(pen, role, text);
}

static void draw_header(Console *console, int y)
{
	const Session *session = console->session;
	Pen pen = pen_at(y);
	if (!session || draw_width() >= NARROW)
		pen_put(&pen, STYLE_KEY, "slipway ");
	else
		pen.x--;
	if (!session)
		return;
	const Listing *listing = list_current(console);
	ListingStatus status = listing ? listing_status(listing) : (ListingStatus){ .health = CACHE_LOADING };
	draw_freshness(console, &pen, status);
	if (session->read_only) {
		pen_put_right(&pen, TONE_PLAIN, " ");
		pen_put_right(&pen, STYLE_BADGE, " read-only ");
	}
	pen_printf(&pen, session->sandbox ? STYLE_BADGE : STYLE_CONTEXT, " %s ", session->info->name);

	const char *only = console->namespace ? console->namespace : status.partial ? session->namespace : nullptr;
	g_autofree char *scope = g_strconcat(session->sandbox ? " " : "· ", only ? only : "all namespaces",
	                                     status.partial ? " only" : "", nullptr);
	EngineRole role = engine_state(session->engine).role;
	int running = jobs_list(console, nullptr);
	g_autofree char *jobs = running ? g_strdup_printf("%s %d running", draw_symbol(TONE_BUSY), running) : nullptr;
	if (!session->read_only && !(role == ROLE_STANDING_BY && status.health == CACHE_STALE))
		add_status(&pen, role == ROLE_STANDING_BY ? TONE_WARN : TONE_DIM, role_names[role], text_width(scope));
	add_status(&pen, TONE_BUSY, jobs, text_width(scope));
	pen.right--;
	pen_put(&pen, only ? TONE_PLAIN : TONE_DIM, scope);
}

bool table_has_tab(const Table *table)
{
	return table_named(table->name) == table;
}

static int count_of(const Console *console, const Table *table)
{
	for (guint i = 0; i < console->counts->len; i++)
		if (str_eq(views[i].table, table->name))
			return g_array_index(console->counts, int, i);
	return 0;
}

/* Tabs further than `reach` from the current one keep only their number. It gives where the line ends, and with no pen
 * only measures. */
static int lay_out_tabs(const Console *console, Pen *pen, int current, int reach, int gap)
{
	int x = 1;
	for (int i = 0; tables[i]; i++) {
		int count = count_of(console, tables[i]);
		const char *title = ABS(i - current) <= reach || count ? tables[i]->title : "";
		g_autofree char *number = count ? g_strdup_printf(" %d", count) : g_strdup("");
		if (pen) {
			pen->x = x;
			pen_printf(pen, STYLE_KEY, "%d ", i + 1);
			pen_put(pen, i == current ? STYLE_TAB : TONE_DIM, title);
			pen_put(pen, TONE_BAD, number);
		}
		x += (*title ? 2 : 1) + text_width(title) + text_width(number) + gap;
	}
	return x - gap;
}

static void draw_tabs(const Console *console, int y, const Table *table)
{
	Pen pen = pen_at(y);
	pen.right++;
	int current = -1, reach = 0;
	for (; tables[reach]; reach++)
		current = tables[reach] == table ? reach : current;
	bool tight = lay_out_tabs(console, nullptr, current, reach, 2) > pen.right;
	int gap = tight && lay_out_tabs(console, nullptr, current, reach, 1) <= pen.right ? 1 : 2;
	while (reach > 0 && lay_out_tabs(console, nullptr, current, reach, gap) > pen.right)
		reach--;
	lay_out_tabs(console, &pen, current, reach, gap);
}

/* The last ones, if not all fit. */
static void draw_crumbs(const Console *console, int y)
{
	Pen pen = pen_at(y);
	guint count = console->screens->len, first = count;
	for (int room = pen.right - pen.x - 1; first > 0; first--) {
		const Screen *screen = console->screens->pdata[first - 1];
		room -= text_width(screen->crumb) + text_width(" › ");
		if (room < 0 && first < count)
			break;
	}
	pen_put(&pen, TONE_DIM, first ? "… › " : "");
	for (guint i = first; i < count; i++) {
		const Screen *screen = console->screens->pdata[i];
		pen_put(&pen, i + 1 == count ? STYLE_TAB : TONE_DIM, screen->crumb);
		pen_put(&pen, TONE_DIM, i + 1 == count ? "" : " › ");
	}
}

void frame_hint(Pen *pen, const char *key, const char *label)
{
	bool control = g_str_has_prefix(key, "Ctrl-");
	const char *name = control ? key + strlen("Ctrl-") : key;
	g_autofree char *first = g_strdup_printf("%s%.*s", control ? "^" : "", (int)strcspn(name, " "), name);
	if (pen->x + text_width(first) + 1 + text_width(label) > pen->right)
		return;
	pen_put(pen, STYLE_KEY, first);
	pen_printf(pen, TONE_DIM, " %s", label);
	pen->x += HINT_GAP;
}

static int hint_width(const Action *action)
{
	return (int)strcspn(action->key, " ") + 1 + text_width(action->label);
}

/* The pinned hints lead to everything else, so they always have their place, at the end. */
static void draw_hints(Console *console, int y)
{
	g_autoptr(GPtrArray) actions = screens_footer(console);
	Pen pen = pen_at(y);
	pen.right = draw_width();
	ARRAY_EACH(const Action, action, actions)
		pen.right -= action->pinned ? hint_width(action) + HINT_GAP : 0;
	if (console->screens->len > 1)
		frame_hint(&pen, "Esc", "back");
	ARRAY_EACH(const Action, action, actions)
		if (!action->pinned)
			frame_hint(&pen, action->key, action->label);
	pen.right = draw_width();
	ARRAY_EACH(const Action, action, actions)
		if (action->pinned)
			frame_hint(&pen, action->key, action->label);
}

static void draw_message(const Console *console, Area area)
{
	g_auto(Pager) pager = {};
	pager_append(&pager, console->message);
	int length = pager_length(&pager);
	pager_draw(&pager, area_take_bottom(&area, MIN(length, MESSAGE_LINES)));
}

static void draw_screen(Console *console, Area area)
{
	const Screen *top = screen_top(console);
	const Listing *listing = list_current(console);
	const Table *table = listing ? listing_table(listing) : nullptr;
	int y = area_take_top(&area, 1).top;
	if (console->screens->len > 1 || (table && !table_has_tab(table)))
		draw_crumbs(console, y);
	else if (console->session)
		draw_tabs(console, y, table);
	Area pane = area_take_bottom(&area, console->pane_open ? area.height / 2 : 0);
	if (top)
		top->type->draw(console, top->state, area);
	if (console->pane_open)
		jobs_draw_pane(console, pane);
}

void frame_draw(Console *console)
{
	Area area = draw_begin();
	OpenForm *form = form_top(console);
	draw_header(console, area_take_top(&area, 1).top);
	if (form && !form_is_one_line(form)) {
		form_draw(form, area);
		return;
	}
	Area above_footer = area, footer = area_take_bottom(&above_footer, 1);
	draw_screen(console, above_footer);
	if (form)
		form_draw(form, footer);
	else
		draw_hints(console, footer.top);
	if (console->message)
		draw_message(console, form ? above_footer : area);
}
