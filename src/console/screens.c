/* The stack of screens, and which action a key reaches. */
#include "app.h"

void screen_push(Console *console, const ScreenType *type, void *state, char *crumb, const Action *own)
{
	jobs_tidy_pane(console);
	console->screens_opened++;
	g_ptr_array_add(console->screens, g_memdup2(&(Screen){ type, state, crumb, own }, sizeof(Screen)));
	console->dirty = true;
}

Screen *screen_top(const Console *console)
{
	return array_at(console->screens, console->screens->len - 1);
}

static void screen_pop(Console *console)
{
	g_autofree Screen *screen = g_ptr_array_steal_index(console->screens, console->screens->len - 1);
	screen->type->free(console, screen->state);
	g_free(screen->crumb);
}

void screens_close(Console *console)
{
	while (console->screens->len)
		screen_pop(console);
}

void screen_back(Console *console, const Target *)
{
	const Screen *top = screen_top(console);
	if (console->pane_open)
		console->pane_open = false;
	else if (top && top->type->escape)
		top->type->escape(console, top->state);
	else if (console->screens->len > 1)
		screen_pop(console);
}

void screen_refresh(Console *console, const Target *)
{
	const Screen *top = screen_top(console);
	if (top && top->type->refresh)
		top->type->refresh(top->state);
}

void screen_back_or_quit(Console *console, const Target *target)
{
	if (console->screens->len > 1)
		screen_pop(console);
	else
		console_quit(console, target);
}

static void move_cursor(Console *console, const Target *target)
{
	const Screen *top = screen_top(console);
	jobs_tidy_pane(console);
	if (top && top->type->pager)
		pager_move(top->type->pager(top->state), target->argument);
	else if (top)
		top->type->move(top->state, target->argument);
}

#define MOVE(key_, help_, move_)                                                                                       \
	{ .key = key_, .help = help_, .untargeted = true, .run = move_cursor, .argument = move_ }
const Action move_actions[] = {
	MOVE("j Down", "Down a line", MOVE_DOWN),
	MOVE("k Up", "Up a line", MOVE_UP),
	MOVE("Ctrl-F PgDn", "Down a page", MOVE_PAGE_DOWN),
	MOVE("Ctrl-B PgUp", "Up a page", MOVE_PAGE_UP),
	MOVE("g Home", "To the top", MOVE_FIRST),
	MOVE("G End", "To the bottom", MOVE_LAST),
	{},
};

static bool has_key(const Action *action, const char *key)
{
	g_auto(GStrv) keys = g_strsplit(action->key, " ", -1);
	return g_strv_contains((const char *const *)keys, key);
}

const Action *action_for_key(const Action *actions, const char *key)
{
	for (const Action *action = actions; action && action->key; action++)
		if (has_key(action, key))
			return action;
	return nullptr;
}

static bool applies(const Action *action, const Target *target)
{
	if (action->untargeted)
		return true;
	return target->ref.name && (!action->kinds || g_strv_contains(action->kinds, target->ref.kind));
}

/* The const Action * that apply to what the cursor is on, in the order in which they are tried. */
static GPtrArray *actions_in_reach(const Console *console, Target *target)
{
	const Screen *top = screen_top(console);
	if (top && top->type->target)
		top->type->target(top->state, target);
	const Action *const lists[] = {
		top ? top->own : nullptr,           object_actions, console->screens->len == 1 ? row_actions : nullptr,
		top ? top->type->actions : nullptr, move_actions,   global_actions
	};
	GPtrArray *found = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (const Action *action = lists[i]; action && action->key; action++)
			if (applies(action, target))
				g_ptr_array_add(found, (void *)action);
	return found;
}

/* Above a list, the way back has the place of the command prompt, and what is open already needs no hint. */
static bool worth_a_hint(const Console *console, const Action *action)
{
	if (console->screens->len > 1 && action->run == command_prompt)
		return false;
	return action->footer && !(action->show && action->show == document_in_view(console));
}

static const Action *first_with_key(const GPtrArray *actions, const char *key)
{
	ARRAY_EACH(const Action, action, actions)
		if (has_key(action, key))
			return action;
	return nullptr;
}

GPtrArray *screens_footer(Console *console)
{
	g_autoptr(GPtrArray) actions = actions_in_reach(console, &(Target){});
	GPtrArray *shown = g_ptr_array_new();
	ARRAY_EACH(Action, action, actions) {
		g_autofree char *key = g_strndup(action->key, strcspn(action->key, " "));
		if (worth_a_hint(console, action) && first_with_key(actions, key) == action)
			g_ptr_array_add(shown, action);
	}
	return shown;
}

static void perform(Console *console, const Action *action, Target target)
{
	/* The action may close the screen that these belong to. */
	g_autofree Ref *ref = target.ref.name ? ref_copy(target.ref) : nullptr;
	g_autofree Ref *subject = target.subject.name ? ref_copy(target.subject) : nullptr;
	g_autoptr(cJSON) item = json_copy(target.item);
	target = (Target){ ref ? *ref : (Ref){}, item, subject ? *subject : (Ref){}, target.key, action->argument };
	if (action->operate) {
		cJSON *marked = list_take_marks(console);
		job_operate(console, action, marked ? marked : JSON_LIST(ref_to_json(target.ref)));
	} else if (action->show) {
		document_open(console, action->show, target.ref, g_steal_pointer(&item));
	} else {
		action->run(console, &target);
	}
}

void screens_press(Console *console, const Key *key)
{
	const Action *global = action_for_key(global_actions, key->name);
	if (form_top(console) && !(global && (global->run == console_stop || global->run == console_repaint))) {
		form_press(console, key);
		return;
	}
	if (key->pasted)
		console_say(console, TONE_DIM, "Pasted text is not taken as keys. Press / or : first.");
	Target target = { .key = key->name };
	g_autoptr(GPtrArray) actions = actions_in_reach(console, &target);
	const Action *action = first_with_key(actions, key->name);
	if (action)
		perform(console, action, target);
}
