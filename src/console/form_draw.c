#include "open_form.h"

constexpr int TITLE_LINES = 3;
constexpr int ERROR_LINES = 3;
constexpr int LEAST_CHOICES = 4;

/* Keeps the caret in view. ghost is what Tab would add. */
static void draw_text(const OpenForm *form, Pen *pen, const char *ghost)
{
	const char *text = form->text->str;
	size_t caret = form->secret ? (size_t)g_utf8_strlen(text, (gssize)form->caret) : form->caret;
	g_autofree char *shown =
	    form->secret ? g_strnfill(g_utf8_strlen(text, -1), '*') : g_strconcat(text, ghost, nullptr);
	g_autofree char *before = g_strndup(shown, caret);
	int excess = text_width(before) - (pen->right - pen->x - 2);
	pen_put(pen, TONE_PLAIN, before + (excess > 0 ? text_fitting(before, excess + 1) : 0));
	const char *at = shown + caret, *after = *at ? g_utf8_next_char(at) : at;
	pen_printf(pen, STYLE_CURSOR, "%.*s", MAX(1, (int)(after - at)), *at ? at : " ");
	pen_put(pen, *ghost ? TONE_DIM : TONE_PLAIN, after);
}

static void draw_one_line(const OpenForm *form, int y)
{
	Pen pen = pen_at(y);
	bool completing = form->text->len && form->caret == form->text->len;
	const cJSON *choice = completing ? array_at(form->matches, form->cursor) : nullptr;
	pen_put(&pen, STYLE_KEY, form->prompt ? form->prompt : "");
	draw_text(form, &pen, choice ? choice_label(choice) + form->text->len : "");
	pen.x += 2;
	for (guint i = choice ? form->cursor + 1 : 0; i < form->matches->len; i++) {
		const char *label = choice_label(form->matches->pdata[i]);
		if (pen.x + text_width(label) + 2 > pen.right)
			break;
		pen_printf(&pen, TONE_DIM, "  %s", label);
	}
	if (form->error)
		pen_put_right(&pen, TONE_BAD, form->error);
}

static void draw_choices(OpenForm *form, Area area)
{
	int count = (int)form->matches->len, widest = 0;
	JSON_EACH(choice, form->choices, "")
		widest = MAX(widest, text_width(choice_label(choice)));
	form->page = MAX(1, area.height);
	form->top = MAX(0, MIN(CLAMP(form->top, form->cursor - form->page + 1, form->cursor), count - form->page));
	for (int i = 0; i < area.height && form->top + i < count; i++) {
		const cJSON *choice = form->matches->pdata[form->top + i];
		bool current = form->top + i == form->cursor;
		Role role = current ? STYLE_CURSOR : TONE_PLAIN;
		Pen pen = pen_at(area.top + i);
		pen_put(&pen, role, current ? "▸ " : "  ");
		if (form->several)
			pen_put(&pen, role, json_get_bool(choice, "on", false) ? "[x] " : "[ ] ");
		int start = pen.x;
		pen_put(&pen, role, choice_label(choice));
		pen_fill(&pen, role, " ", start + MIN(widest, draw_width() * 2 / 3) + 1);
		pen_printf(&pen, TONE_DIM, " %s", json_get_str(choice, "note", ""));
	}
	if (!count && area.height && !form->open_ended) {
		Pen pen = pen_at(area.top);
		if (json_count(form->choices, "") == 2)
			pen_printf(&pen, TONE_WARN, "  Answer %s or %s. ^U clears the line.", choice_label(form->choices->child),
			           choice_label(form->choices->child->next));
		else
			pen_put(&pen, TONE_DIM, "  Nothing matches. ^U clears the line.");
	}
}

static Doc *one_paragraph(Tone tone, bool marked, const char *text)
{
	Doc *doc = doc_new();
	if (text)
		doc_add(doc, 0, tone, "%s", text)->marked = marked;
	return doc;
}

static int lines_of(Doc *doc, int most)
{
	g_auto(Pager) pager = {};
	pager_set(&pager, doc);
	int length = pager_length(&pager);
	return MIN(length, most);
}

/* Leaves at least `kept` lines of the area. A body that is cut short says so. */
static void draw_body(OpenForm *form, Area *area, int kept)
{
	int length = pager_length(&form->body), room = MAX(2, area->height - kept);
	if (length < room) {
		pager_draw(&form->body, area_take_top(area, length));
		area_take_top(area, length ? 1 : 0);
	} else {
		pager_draw_with_rule(&form->body, area_take_top(area, room), nullptr);
	}
}

static void draw_hints(OpenForm *form, int y)
{
	Pen pen = pen_at(y);
	frame_hint(&pen, "Enter", form->choices && !form->several ? "choose" : "go ahead");
	frame_hint(&pen, "Esc", form->leave);
	if (form->several)
		frame_hint(&pen, "Space", "on or off");
	if (pager_length(&form->body) > form->body.height)
		frame_hint(&pen, "PgDn", "read on");
	if (form->choices)
		frame_hint(&pen, "↑↓", "move, or type to narrow");
}

void form_draw(OpenForm *form, Area area)
{
	if (form_is_one_line(form)) {
		draw_one_line(form, area.top);
		return;
	}
	Area footer = area_take_bottom(&area, 1);
	const char *aside = json_get_str(array_at(form->matches, form->cursor), "aside", form->aside);
	draw_rule(area_take_top(&area, 1).top, TONE_PLAIN, nullptr, aside);
	draw_doc(one_paragraph(TONE_HEADING, false, form->title), &area, TITLE_LINES);

	/* A prompt that would crowd the answer goes on lines of its own. */
	bool long_prompt = form->prompt && text_width(form->prompt) > draw_width() / 2;
	const char *lead = long_prompt ? form->prompt : nullptr;
	int choices = json_count(form->choices, "");
	int kept = lines_of(one_paragraph(TONE_PLAIN, false, lead), TITLE_LINES) + 1 +
	           lines_of(one_paragraph(TONE_BAD, true, form->error), ERROR_LINES) +
	           MIN(choices, MAX(LEAST_CHOICES, area.height / 2));
	area_take_top(&area, pager_length(&form->body) + kept + 1 < area.height ? 1 : 0);
	draw_body(form, &area, kept);

	draw_doc(one_paragraph(TONE_PLAIN, false, lead), &area, TITLE_LINES);
	Pen pen = pen_at(area_take_top(&area, 1).top);
	if (form->prompt && !long_prompt)
		pen_printf(&pen, TONE_PLAIN, "%s ", form->prompt);
	pen_put(&pen, STYLE_KEY, "› ");
	draw_text(form, &pen, "");
	draw_doc(one_paragraph(TONE_BAD, true, form->error), &area, ERROR_LINES);
	if (form->choices)
		draw_choices(form, area);
	draw_hints(form, footer.top);
}
