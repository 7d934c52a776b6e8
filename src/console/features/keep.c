/* Taking what is on the screen elsewhere: to the clipboard, or to a file. */
#include "../app.h"
#include "../terminal.h"
#include "features.h"

#include <slipway/base/clock.h>
#include <slipway/base/file.h>

/* Many terminals drop a longer OSC 52 without a word. */
constexpr int LONGEST_COPY = 74'000;

static char *text_in_view(const Console *console)
{
	const Screen *top = screen_top(console);
	return !top               ? g_strdup("")
	       : top->type->pager ? pager_text(top->type->pager(top->state))
	                          : top->type->text(top->state);
}

void copy_name(Console *console, const Target *target)
{
	terminal_copy(target->ref.name);
	console_say(console, TONE_GOOD, "Sent %s to the terminal's clipboard.", target->ref.name);
}

void copy_screen(Console *console, const Target *)
{
	g_autofree char *text = text_in_view(console);
	if (strlen(text) > LONGEST_COPY) {
		console_say(console, TONE_WARN, "It is too long for a terminal's clipboard. Ctrl-S saves it to a file.");
		return;
	}
	terminal_copy(text);
	console_say(console, TONE_GOOD, "Sent the text to the terminal's clipboard.");
}

void save_screen(Console *console, const Target *)
{
	g_autofree char *text = text_in_view(console), *now = clock_format_precise();
	g_autofree char *name = g_strconcat("saved/", now, ".txt", nullptr), *path = file_state_path(name);
	g_autoptr(Error) err = file_create_private(path, text, strlen(text));
	if (err)
		console_say(console, TONE_BAD, "%s", err->message);
	else
		console_say(console, TONE_GOOD, "Saved to %s", path);
}
