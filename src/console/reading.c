/* The keys of every screen that is a pager. */
#include "app.h"

static Pager *pager_in_view(const Console *console)
{
	const Screen *top = screen_top(console);
	return top && top->type->pager ? top->type->pager(top->state) : nullptr;
}

static void search_typed(Console *console, const char *text, void *)
{
	if (pager_in_view(console))
		pager_search(pager_in_view(console), text);
}

static void search_entered(Console *console, const char *text, void *)
{
	if (pager_in_view(console) && !pager_search(pager_in_view(console), text))
		console_say(console, TONE_WARN, "Nothing matches %s.", text);
}

static void ask_search(Console *console, const Target *)
{
	form_open(console, &(Form){ .prompt = "/" }, search_entered, search_typed, nullptr);
}

static void next_match(Console *console, const Target *target)
{
	if (!pager_next_match(pager_in_view(console), target->argument))
		console_say(console, TONE_DIM, "Nothing matches. Press / to search.");
}

const Action reading_actions[] = {
	{ .key = "/",
	  .label = "search",
	  .help = "Search",
	  .footer = true,
	  .pinned = true,
	  .untargeted = true,
	  .run = ask_search },
	{ .key = "n", .help = "The next match", .untargeted = true, .run = next_match, .argument = 1 },
	{ .key = "N", .help = "The match before", .untargeted = true, .run = next_match, .argument = -1 },
	{},
};
