/* Printing data and operator text. */
#include "command.h"

#include <langinfo.h>
#include <string.h>
#include <sys/ioctl.h>

constexpr int NARROWEST_TEXT = 20;

void print_data(const Invocation *call, const cJSON *value)
{
	bool yaml = call->output == OUTPUT_YAML;
	g_autofree char *text = yaml ? yaml_print(value) : json_print_pretty(value);
	fputs(text, stdout);
	if (!yaml)
		putchar('\n');
}

/* How much of the text fits in width characters, breaking at a space where it can. */
static size_t first_line_length(const char *text, int width)
{
	if (g_utf8_strlen(text, -1) <= width)
		return strlen(text);
	const char *space = g_utf8_offset_to_pointer(text, width);
	while (space > text && *space != ' ')
		space--;
	return space > text ? (size_t)(space - text) : strcspn(text + 1, " ") + 1;
}

static void print_line(GString *out, const DocLine *line, int columns, bool colour)
{
	static const char *const colours[] = {
		[TONE_DIM] = "2",   [TONE_HEADING] = "1", [TONE_GOOD] = "32",  [TONE_BUSY] = "36",
		[TONE_WARN] = "33", [TONE_BAD] = "31",    [TONE_ADDED] = "32", [TONE_REMOVED] = "31",
	};
	g_autofree char *start =
	    colour && colours[line->tone] ? g_strdup_printf("\033[%sm", colours[line->tone]) : g_strdup("");
	const char *end = *start ? "\033[m" : "";
	int indent = line->depth * 2;
	g_string_append_printf(out, "%*s%s", indent, "", start);
	if (line->marked) {
		g_string_append_printf(out, "%s%s ", tone_symbol(line->tone, str_eq(nl_langinfo(CODESET), "UTF-8")), end);
		indent += 2;
		end = "";
	}
	const char *text = line->text;
	for (;;) {
		size_t length = columns && !line->verbatim ? first_line_length(text, MAX(columns - indent - 1, NARROWEST_TEXT))
		                                           : strlen(text);
		g_string_append_len(out, text, (gssize)length);
		text += length + strspn(text + length, " ");
		if (!*text)
			break;
		g_string_append_printf(out, "\n%*s", indent, "");
	}
	g_string_append_printf(out, "%s\n", end);
}

void print_doc(FILE *stream, const Doc *doc)
{
	struct winsize size = {};
	bool terminal = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0;
	bool colour = terminal && str_empty(g_getenv("NO_COLOR")) && !str_eq(g_getenv("TERM"), "dumb");
	g_autoptr(GString) out = g_string_new(nullptr);
	ARRAY_EACH(const DocLine, line, doc)
		print_line(out, line, size.ws_col, colour);
	fputs(out->str, stream);
}
