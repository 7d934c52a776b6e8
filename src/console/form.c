#include "open_form.h"

constexpr int LONGEST_ANSWER = 16384;

cJSON *form_choice(const char *value, const char *label, const char *note)
{
	return JSON_OBJECT({ "value", json_str(value) }, { "label", json_str(label) }, { "note", json_str(note) });
}

static const char *choice_value(const cJSON *choice)
{
	return json_get_str(choice, "value", nullptr);
}

const char *choice_label(const cJSON *choice)
{
	return json_get_str(choice, "label", choice_value(choice));
}

enum { MATCH_WHOLE, MATCH_START, MATCH_PART, MATCH_NONE };

static int match_of(const OpenForm *form, const cJSON *choice)
{
	const char *text = form->text->str, *const names[] = { choice_value(choice), choice_label(choice) };
	/* A question that is answered by name, such as yes or no, must not be answered by a stray letter of one. */
	bool by_start = form_is_one_line(form) || (!form->open_ended && json_count(form->choices, "") <= 2);
	int best = !by_start && strcasestr(json_get_str(choice, "note", ""), text) ? MATCH_PART : MATCH_NONE;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *found = strcasestr(names[i], text);
		if (found == names[i])
			best = MIN(best, strlen(found) == form->text->len ? MATCH_WHOLE : MATCH_START);
		else if (found && !by_start)
			best = MIN(best, MATCH_PART);
	}
	return best;
}

static void find_matches(OpenForm *form)
{
	g_ptr_array_set_size(form->matches, 0);
	form->cursor = 0;
	for (int match = MATCH_WHOLE; match < MATCH_NONE; match++)
		JSON_EACH(choice, form->choices, "")
			if (match_of(form, choice) == match)
				g_ptr_array_add(form->matches, choice);
}

static void set_choices(OpenForm *form, const cJSON *choices)
{
	cJSON_Delete(form->choices);
	form->choices = choices ? cJSON_CreateArray() : nullptr;
	JSON_EACH(choice, choices, "")
		cJSON_AddItemToArray(form->choices, cJSON_IsString(choice) ? form_choice(choice->valuestring, nullptr, nullptr)
		                                                           : json_copy(choice));
	find_matches(form);
}

void form_open(Console *console, const Form *form, FormFn *answered, FormFn *changed, void *data)
{
	OpenForm *open = g_new(OpenForm, 1);
	*open = (OpenForm){
		.title = g_strdup(form->title),
		.aside = g_strdup(form->aside),
		.error = g_strdup(form->error),
		.prompt = g_strdup(form->prompt),
		.expect = g_strdup(form->expect),
		.leave = g_strdup(form->leave ? form->leave : "cancel"),
		.open_ended = form->open_ended,
		.several = form->several,
		.secret = form->secret,
		.text = g_string_new(nullptr),
		.matches = g_ptr_array_new(),
		.answered = answered,
		.changed = changed,
		.data = data,
	};
	if (form->body)
		pager_append(&open->body, form->body);
	set_choices(open, form->choices);
	const cJSON *first = form->initial ? json_find(open->choices, "value", form->initial) : nullptr;
	guint index = 0;
	if (first && g_ptr_array_find(open->matches, first, &index)) {
		open->cursor = (int)index;
	} else if (form->initial && (!form->choices || form->open_ended)) {
		open->caret = g_string_assign(open->text, form->initial)->len;
		find_matches(open);
	}
	g_ptr_array_add(console->forms, open);
	console->dirty = true;
}

static void form_free(OpenForm *form)
{
	char *const texts[] = { form->title, form->aside, form->error, form->prompt, form->expect, form->leave };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	pager_clear(&form->body);
	g_string_free(form->text, true);
	cJSON_Delete(form->choices);
	g_ptr_array_unref(form->matches);
	g_free(form);
}

OpenForm *form_top(const Console *console)
{
	return array_at(console->forms, console->forms->len - 1);
}

bool form_is_one_line(const OpenForm *form)
{
	return !form->title;
}

void form_offer(Console *console, const char *prompt, const cJSON *choices)
{
	ARRAY_EACH(OpenForm, form, console->forms)
		if (str_eq(form->prompt, prompt))
			set_choices(form, choices);
}

void forms_close(Console *console, const void *data)
{
	for (guint i = console->forms->len; i-- > 0;)
		if (!data || ((OpenForm *)console->forms->pdata[i])->data == data)
			form_free(g_ptr_array_steal_index(console->forms, i));
}

static void answer(Console *console, const char *text)
{
	OpenForm *form = g_ptr_array_steal_index(console->forms, console->forms->len - 1);
	form->answered(console, text, form->data);
	form_free(form);
}

static void text_changed(Console *console, OpenForm *form)
{
	g_clear_pointer(&form->error, g_free);
	find_matches(form);
	if (form->changed)
		form->changed(console, form->text->str, form->data);
}

static char *choices_turned_on(const OpenForm *form)
{
	GString *values = g_string_new(nullptr);
	JSON_EACH(choice, form->choices, "")
		if (json_get_bool(choice, "on", false))
			g_string_append_printf(values, "%s%s", values->len ? "," : "", choice_value(choice));
	return g_string_free(values, false);
}

static void accept(Console *console, const Target *)
{
	OpenForm *form = form_top(console);
	const cJSON *choice = form_is_one_line(form) ? nullptr : array_at(form->matches, form->cursor);
	g_autofree char *text = form->several ? choices_turned_on(form)
	                        : choice      ? g_strdup(choice_value(choice))
	                                      : g_strstrip(g_strdup(form->text->str));
	if (form->expect && !str_eq(text, form->expect))
		str_replace(&form->error, g_strdup_printf("That is not %s.", form->expect));
	else if (choice || !form->choices || form->open_ended || form->several)
		answer(console, text);
}

static void leave(Console *console, const Target *target)
{
	console->interrupted = str_eq(target->key, "Ctrl-C");
	answer(console, nullptr);
}

static void move_in_form(Console *console, const Target *target)
{
	OpenForm *form = form_top(console);
	bool one_line = target->argument == MOVE_UP || target->argument == MOVE_DOWN;
	if (form->choices && (one_line || pager_length(&form->body) <= form->body.height))
		form->cursor = move_within(target->argument, form->cursor, (int)form->matches->len, form->page);
	else
		pager_move(&form->body, target->argument);
}

static void complete(Console *console, const Target *)
{
	OpenForm *form = form_top(console);
	const cJSON *choice = array_at(form->matches, form->cursor);
	if (!choice)
		return;
	form->caret = g_string_assign(form->text, choice_value(choice))->len;
	text_changed(console, form);
}

enum { CHARACTER_BEFORE, CHARACTER_AFTER, WORD_BEFORE, LINE_START, LINE_END };

static size_t place_of(const OpenForm *form, int place)
{
	const char *text = form->text->str;
	size_t at = form->caret;
	switch (place) {
	case CHARACTER_BEFORE:
		return at ? g_utf8_prev_char(text + at) - text : 0;
	case CHARACTER_AFTER:
		return text[at] ? (size_t)(g_utf8_next_char(text + at) - text) : at;
	case WORD_BEFORE:
		while (at && text[at - 1] == ' ')
			at--;
		while (at && text[at - 1] != ' ')
			at--;
		return at;
	default:
		return place == LINE_START ? 0 : form->text->len;
	}
}

static void move_caret(Console *console, const Target *target)
{
	form_top(console)->caret = place_of(form_top(console), target->argument);
}

static void erase_to(Console *console, const Target *target)
{
	OpenForm *form = form_top(console);
	size_t place = place_of(form, target->argument), start = MIN(place, form->caret);
	g_string_erase(form->text, (gssize)start, (gssize)(MAX(place, form->caret) - start));
	form->caret = start;
	text_changed(console, form);
}

const Action form_actions[] = {
	{ .key = "Enter", .help = "Answer", .run = accept },
	{ .key = "Esc Ctrl-C", .help = "Leave it unanswered", .run = leave },
	{ .key = "Tab", .help = "Complete", .run = complete },
	{ .key = "Down Ctrl-N", .help = "The next choice", .run = move_in_form, .argument = MOVE_DOWN },
	{ .key = "Up Ctrl-P", .help = "The choice before", .run = move_in_form, .argument = MOVE_UP },
	{ .key = "PgDn Ctrl-F", .help = "Scroll down", .run = move_in_form, .argument = MOVE_PAGE_DOWN },
	{ .key = "PgUp Ctrl-B", .help = "Scroll up", .run = move_in_form, .argument = MOVE_PAGE_UP },
	{ .key = "Left", .help = "Back a character", .run = move_caret, .argument = CHARACTER_BEFORE },
	{ .key = "Right", .help = "On a character", .run = move_caret, .argument = CHARACTER_AFTER },
	{ .key = "Home Ctrl-A", .help = "To the start", .run = move_caret, .argument = LINE_START },
	{ .key = "End Ctrl-E", .help = "To the end", .run = move_caret, .argument = LINE_END },
	{ .key = "Backspace", .help = "Erase the character before", .run = erase_to, .argument = CHARACTER_BEFORE },
	{ .key = "Delete", .help = "Erase this character", .run = erase_to, .argument = CHARACTER_AFTER },
	{ .key = "Ctrl-W", .help = "Erase a word", .run = erase_to, .argument = WORD_BEFORE },
	{ .key = "Ctrl-U", .help = "Erase to the start", .run = erase_to, .argument = LINE_START },
	{},
};

static void type_text(Console *console, OpenForm *form, const Key *key)
{
	g_autofree char *text = g_strdup(key->text);
	for (char *at = text; *at; at++)
		if (g_ascii_iscntrl(*at))
			*at = ' ';
	if (key->pasted)
		g_strstrip(text);
	if (form->text->len + strlen(text) > LONGEST_ANSWER) {
		str_replace(&form->error, g_strdup_printf("An answer holds %d bytes at most.", LONGEST_ANSWER));
		return;
	}
	g_string_insert(form->text, (gssize)form->caret, text);
	form->caret += strlen(text);
	text_changed(console, form);
}

void form_press(Console *console, const Key *key)
{
	OpenForm *form = form_top(console);
	const Action *action = action_for_key(form_actions, key->name);
	cJSON *choice = array_at(form->matches, form->cursor);
	if (action)
		action->run(console, &(Target){ .key = key->name, .argument = action->argument });
	else if (form->several && choice && str_eq(key->name, "Space"))
		json_set(choice, "on", json_bool(!json_get_bool(choice, "on", false)));
	else if (key->text)
		type_text(console, form, key);
}
