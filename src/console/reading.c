/* The keys of every screen that is a pager. */
#include "app.h"
#include "terminal.h"

/* Many terminals drop a longer OSC 52 without a word. */
#define LONGEST_COPY 74000

static Pager *pager_in_view(const Console *console)
{
	const Screen *top = screen_top(console);
	return top && top->type->pager ? top->type->pager(top->state) : NULL;
}

static void search_typed(Console *console, const char *text, G_GNUC_UNUSED void *data)
{
	if (pager_in_view(console))
		pager_search(pager_in_view(console), text);
}

static void search_entered(Console *console, const char *text, G_GNUC_UNUSED void *data)
{
	if (pager_in_view(console) && !pager_search(pager_in_view(console), text))
		console_say(console, TONE_WARN, "Nothing matches %s.", text);
}

static void ask_search(Console *console, G_GNUC_UNUSED const Target *target)
{
	form_open(console, &(Form){ .prompt = "/" }, search_entered, search_typed, NULL);
}

static void next_match(Console *console, const Target *target)
{
	if (!pager_next_match(pager_in_view(console), target->argument))
		console_say(console, TONE_DIM, "Nothing matches. Press / to search.");
}

static void copy_text(Console *console, G_GNUC_UNUSED const Target *target)
{
	g_autofree char *text = pager_text(pager_in_view(console));
	if (strlen(text) > LONGEST_COPY) {
		console_say(console, TONE_WARN, "It is too long for a terminal's clipboard. `slipway get -o yaml` prints it.");
		return;
	}
	terminal_copy(text);
	console_say(console, TONE_GOOD, "Sent the text to the terminal's clipboard.");
}

const Action reading_actions[] = {
	{ .key = "/", .label = "search", .help = "Search", .footer = true, .untargeted = true, .run = ask_search },
	{ .key = "n", .help = "The next match", .untargeted = true, .run = next_match, .argument = 1 },
	{ .key = "N", .help = "The match before", .untargeted = true, .run = next_match, .argument = -1 },
	{ .key = "C",
	  .label = "copy",
	  .help = "Copy the whole text",
	  .footer = true,
	  .untargeted = true,
	  .run = copy_text },
	{ 0 },
};
