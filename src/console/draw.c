#include "draw.h"

#include <curses.h>
#include <langinfo.h>
#include <wchar.h>

constexpr int ELLIPSIS = 0x2026;
/* For moving the cursor to a run of changed cells, or changing the style within one. */
constexpr int SEQUENCE_COST = 8;

static struct {
	bool unicode;
	attr_t effects[STYLE_COUNT];
	short pairs[STYLE_COUNT];
} look;

static const struct {
	const char *characters;
	char stand_in;
} ascii[] = {
	{ "─–—·•", '-' }, { "▸›→»", '>' }, { "‹←«", '<' }, { "…", '~' },   { "↑", '^' },  { "↓", 'v' },
	{ "│", '|' },     { "├└", '+' },   { "×", 'x' },   { "‘’", '\'' }, { "“”", '"' },
};

void draw_set_theme(const Theme *theme)
{
	look.unicode = str_eq(nl_langinfo(CODESET), "UTF-8");
	bool few_colors = COLORS != 256;
	Style text = theme->styles[TONE_PLAIN];
	if (few_colors)
		text = style_in_eight_colors(text, nullptr);
	for (Role role = 0; role < STYLE_COUNT; role++) {
		Style style = role == TONE_PLAIN ? text
		              : few_colors       ? style_in_eight_colors(theme->styles[role], &text)
		                                 : theme->styles[role];
		int foreground = style.foreground == COLOR_UNSET ? text.foreground : style.foreground;
		int background = style.background == COLOR_UNSET ? text.background : style.background;
		bool colored = has_colors() && (foreground != COLOR_UNSET || background != COLOR_UNSET);
		look.pairs[role] = (short)(colored ? role + 1 : 0);
		if (colored)
			init_pair(look.pairs[role], (short)foreground, (short)background);
		look.effects[role] = (style.bold ? A_BOLD : 0) | (style.dim ? A_DIM : 0) | (style.underline ? A_UNDERLINE : 0) |
		                     (style.reverse ? A_REVERSE : 0);
	}
	bkgdset(' ' | COLOR_PAIR(look.pairs[TONE_PLAIN]));
	draw_afresh();
}

Area draw_begin()
{
	erase();
	return (Area){ 0, LINES };
}

int draw_cost()
{
	g_autofree chtype *wanted = g_new(chtype, COLS + 1);
	g_autofree chtype *shown = g_new(chtype, COLS + 1);
	int cost = 0, cursor_y = getcury(curscr), cursor_x = getcurx(curscr);
	for (int y = 0; y < LINES; y++) {
		int count = mvwinchnstr(stdscr, y, 0, wanted, COLS);
		mvwinchnstr(curscr, y, 0, shown, COLS);
		for (int x = 0, last = -COLS; x < count; x++) {
			if (wanted[x] == shown[x])
				continue;
			bool restyled = x > 0 && ((wanted[x] ^ wanted[x - 1]) & A_ATTRIBUTES);
			cost += MIN(x - last, SEQUENCE_COST) + (restyled ? SEQUENCE_COST : 0);
			last = x;
		}
	}
	wmove(curscr, cursor_y, cursor_x);
	return cost;
}

void draw_send()
{
	refresh();
}

void draw_afresh()
{
	clearok(curscr, true);
}

int draw_width()
{
	return COLS;
}

const char *draw_symbol(Tone tone)
{
	return tone_symbol(tone, look.unicode);
}

static wchar_t showable(gunichar character)
{
	if (character >= ' ' && character < 0x7f)
		return (wchar_t)character;
	if (look.unicode)
		return character > 0x9f && wcwidth((wchar_t)character) >= 0 ? (wchar_t)character : L'?';
	for (size_t i = 0; i < G_N_ELEMENTS(ascii); i++)
		if (g_utf8_strchr(ascii[i].characters, -1, character))
			return (unsigned char)ascii[i].stand_in;
	return L'?';
}

/* Moves past one character, or one stray byte. */
static wchar_t next_character(const char **text)
{
	gunichar character = g_utf8_get_char_validated(*text, -1);
	bool valid = g_unichar_validate(character);
	*text = valid ? g_utf8_next_char(*text) : *text + 1;
	return valid ? showable(character) : L'?';
}

int text_width(const char *text)
{
	int width = 0;
	while (*text)
		width += wcwidth(next_character(&text));
	return width;
}

size_t text_fitting(const char *text, int cells)
{
	const char *end = text;
	for (const char *next = text; *next && (cells -= wcwidth(next_character(&next))) >= 0;)
		end = next;
	return end - text;
}

Pen pen_at(int y)
{
	if (move(y, 0) == OK)
		clrtoeol();
	return (Pen){ y, 1, COLS - 1 };
}

static void put_character(Pen *pen, wchar_t character)
{
	mvaddnwstr(pen->y, pen->x, &character, 1);
	pen->x += wcwidth(character);
}

void pen_put(Pen *pen, Role role, const char *text)
{
	int room = pen->right - pen->x;
	bool cut = text[text_fitting(text, room)] != '\0';
	attr_set(look.effects[role], look.pairs[role], nullptr);
	for (const char *end = text + text_fitting(text, room - cut); text < end;)
		put_character(pen, next_character(&text));
	if (cut && room > 0)
		put_character(pen, showable(ELLIPSIS));
}

void pen_printf(Pen *pen, Role role, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	pen_put(pen, role, text);
}

void pen_put_right(Pen *pen, Role role, const char *text)
{
	int start = MAX(pen->x, pen->right - text_width(text));
	pen_put(&(Pen){ pen->y, start, pen->right }, role, text);
	pen->right = start;
}

void pen_fill(Pen *pen, Role role, const char *character, int x)
{
	wchar_t filler = next_character(&character);
	attr_set(look.effects[role], look.pairs[role], nullptr);
	while (pen->x < MIN(x, pen->right))
		put_character(pen, filler);
}

void draw_rule(int y, Role role, const char *title, const char *note)
{
	Pen pen = { pen_at(y).y, 0, COLS };
	pen_put(&pen, STYLE_RULE, "─");
	if (!str_empty(note)) {
		pen_put_right(&pen, STYLE_RULE, " ─");
		pen_put_right(&pen, TONE_PLAIN, note);
		pen_put_right(&pen, STYLE_RULE, "─ ");
	}
	if (!str_empty(title))
		pen_printf(&pen, role, " %s ", title);
	pen_fill(&pen, STYLE_RULE, "─", COLS);
}

Area area_take_top(Area *area, int height)
{
	Area taken = { area->top, CLAMP(height, 0, area->height) };
	area->top += taken.height;
	area->height -= taken.height;
	return taken;
}

Area area_take_bottom(Area *area, int height)
{
	height = CLAMP(height, 0, area->height);
	area->height -= height;
	return (Area){ area->top + area->height, height };
}
