/* Only a machine can render a template, so its outline is checked in its place. */
#include "formats.h"

typedef struct {
	const Origin *origin;
	const char *text;
	GString *outline;
	int owed_lines; /* line breaks within tags, which are put back at the end of the line */
	int open_blocks;
	bool branches;
} Outliner;

static void copy_text(Outliner *outliner, const char *from, const char *to)
{
	for (; from < to; from++) {
		g_string_append_c(outliner->outline, *from);
		for (; *from == '\n' && outliner->owed_lines > 0; outliner->owed_lines--)
			g_string_append_c(outliner->outline, '\n');
	}
}

static const char *refuse(const Outliner *outliner, const char *at, const char *cause)
{
	origin_report(outliner->origin, FINDING_ERROR, count_lines(outliner->text, at) + 1,
	              "jinja: %s; put text that is not jinja between {%% raw %%} and {%% endraw %%}", cause);
	return nullptr;
}

static char *first_word(const char *tag)
{
	const char *word = tag + 2 + strspn(tag + 2, "-+ \t\n");
	return g_strndup(word, strspn(word, G_CSET_a_2_z));
}

static const char *copy_raw(Outliner *outliner, const char *tag, const char *body)
{
	for (const char *end = body; (end = strstr(end, "{%")); end += 2) {
		g_autofree char *word = first_word(end);
		if (str_eq(word, "endraw") && strstr(end, "%}")) {
			copy_text(outliner, body, end);
			return strstr(end, "%}") + 2;
		}
	}
	return refuse(outliner, tag, "this {% raw %} is never ended");
}

/* Gives what follows the tag, or null if it is broken. */
static const char *read_tag(Outliner *outliner, const char *tag)
{
	const char *close = strstr(tag + 2, tag[1] == '{' ? "}}" : tag[1] == '%' ? "%}" : "#}");
	if (!close)
		return refuse(outliner, tag,
		              tag[1] == '#' ? "{# begins a comment that is never closed" : "this tag is never closed");
	outliner->owed_lines += count_lines(tag, close);
	if (tag[1] == '{' && strchr(".$}", tag[2 + strspn(tag + 2, "-+ \t\n")]))
		return refuse(outliner, tag, "this is not an expression");
	if (tag[1] == '{')
		g_string_append(outliner->outline, JINJA_VALUE);
	if (tag[1] != '%')
		return close + 2;

	g_autofree char *word = first_word(tag);
	if (str_eq(word, "raw"))
		return copy_raw(outliner, tag, close + 2);
	outliner->branches = true;
	outliner->open_blocks +=
	    (str_eq(word, "if") || str_eq(word, "for")) - (str_eq(word, "endif") || str_eq(word, "endfor"));
	return outliner->open_blocks < 0 ? refuse(outliner, tag, "this ends a block that never began") : close + 2;
}

GString *jinja_outline(const Origin *origin, const char *text, bool *branches)
{
	g_autoptr(GString) outline = g_string_new(nullptr);
	Outliner outliner = { .origin = origin, .text = text, .outline = outline };
	const char *at = text;
	while (at && *at) {
		if (*at == '{' && at[1] && strchr("{%#", at[1])) {
			at = read_tag(&outliner, at);
		} else {
			copy_text(&outliner, at, at + 1);
			at++;
		}
	}
	if (at && outliner.open_blocks > 0)
		at = refuse(&outliner, at - 1, "an if or a for is never ended");
	*branches = outliner.branches;
	return at ? g_steal_pointer(&outline) : nullptr;
}
