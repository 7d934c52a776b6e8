#include <slipway/base/diff.h>
#include <slipway/base/text.h>
#include <slipway/operations/doc.h>

#include <string.h>

static void line_free(void *data)
{
	DocLine *line = data;
	g_free(line->text);
	g_free(line->about);
	g_free(line);
}

Doc *doc_new()
{
	return g_ptr_array_new_with_free_func(line_free);
}

/* Adds a copy of style for each line of the text. */
static DocLine *add_lines(Doc *doc, DocLine style, const char *text)
{
	guint first = doc->len;
	g_autofree char *redacted = text_redact(text);
	char *start = redacted;
	do {
		char *end = strchrnul(start, '\n'), *next = *end ? end + 1 : end;
		*(end > start && end[-1] == '\r' ? end - 1 : end) = '\0';
		style.text = text_sanitize(start);
		g_ptr_array_add(doc, g_memdup2(&style, sizeof style));
		style.depth += style.marked;
		style.marked = false;
		start = next;
	} while (*start);
	return doc->pdata[first];
}

DocLine *doc_add(Doc *doc, int depth, Tone tone, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	return add_lines(doc, (DocLine){ .depth = depth, .tone = tone }, text);
}

DocLine *doc_mark(Doc *doc, int depth, Tone tone, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	return add_lines(doc, (DocLine){ .depth = depth, .tone = tone, .marked = true }, text);
}

void doc_add_verbatim(Doc *doc, int depth, const char *text)
{
	add_lines(doc, (DocLine){ .depth = depth, .verbatim = true }, text);
}

void doc_add_diff(Doc *doc, int depth, const char *before, const char *after)
{
	/* Masked first: a hunk may start in the middle of a key. */
	g_autofree char *old_text = text_redact(before), *new_text = text_redact(after);
	g_autofree char *diff = diff_lines(old_text, new_text);
	if (!*diff) {
		if (!str_eq(before, after))
			doc_add(doc, depth, TONE_DIM, "Only hidden keys or tokens differ.");
		return;
	}
	g_auto(GStrv) lines = g_strsplit(diff, "\n", -1);
	for (char **line = lines; *line && (**line || line[1]); line++) {
		Tone tone = **line == '+' ? TONE_ADDED : **line == '-' ? TONE_REMOVED : **line == '@' ? TONE_DIM : TONE_PLAIN;
		DocLine added = { .text = text_sanitize(*line), .depth = depth, .tone = tone, .verbatim = true };
		g_ptr_array_add(doc, g_memdup2(&added, sizeof added));
	}
}

static bool is_yet_to_begin(const cJSON *step)
{
	return tone_of_progress(json_get_str(step, "state", "")) == TONE_DIM && !json_get(step, "note");
}

static void add_steps(Doc *doc, int depth, const cJSON *progress, bool briefly)
{
	g_autoptr(GString) later = g_string_new(nullptr);
	int width = 0;
	JSON_EACH(step, progress, "steps")
		if (!json_is(step, "state", "off"))
			width = MAX(width, (int)strlen(json_get_str(step, "name", "")));
	Tone overall = tone_of_progress(json_get_str(progress, "state", ""));
	bool explained = false;
	JSON_EACH(step, progress, "steps") {
		if (json_is(step, "state", "off"))
			continue;
		if (briefly && is_yet_to_begin(step)) {
			g_string_append_printf(later, "%s%s", later->len ? ", " : "", json_get_str(step, "name", ""));
			continue;
		}
		const char *note = json_get_str(step, "note", nullptr);
		Tone tone = tone_of_progress(json_get_str(step, "state", ""));
		doc_mark(doc, depth, tone, "%-*s%s", note ? width + 2 : 0, json_get_str(step, "name", ""), note ? note : "");
		explained |= tone == overall;
	}
	if (!explained && json_get(progress, "message"))
		doc_mark(doc, depth, overall, "%s", json_get_str(progress, "message", ""));
	if (later->len)
		doc_mark(doc, depth, TONE_DIM, "Then %s", later->str);
}

void doc_add_progress(Doc *doc, int depth, const cJSON *progress)
{
	add_steps(doc, depth, progress, false);
}

void doc_add_progress_briefly(Doc *doc, int depth, const cJSON *progress)
{
	add_steps(doc, depth, progress, true);
}

void doc_append(Doc *doc, int depth, const Doc *other)
{
	ARRAY_EACH(const DocLine, line, other) {
		DocLine *copy = g_memdup2(line, sizeof *line);
		copy->text = g_strdup(line->text);
		copy->about = line->about ? ref_copy(*line->about) : nullptr;
		copy->depth += depth;
		g_ptr_array_add(doc, copy);
	}
}

const char *tone_symbol(Tone tone, bool unicode)
{
	static const char *const symbols[][2] = {
		[TONE_PLAIN] = { "-", "·" }, [TONE_DIM] = { ".", "○" },   [TONE_HEADING] = { ">", "›" },
		[TONE_GOOD] = { "*", "●" },  [TONE_BUSY] = { "~", "◐" },  [TONE_WARN] = { "!", "▲" },
		[TONE_BAD] = { "x", "✖" },   [TONE_ADDED] = { "+", "+" }, [TONE_REMOVED] = { "-", "-" },
	};
	return symbols[tone][unicode];
}

Tone tone_of_progress(const char *state)
{
	static const struct {
		const char *state;
		Tone tone;
	} tones[] = {
		{ "done", TONE_GOOD },   { "running", TONE_BUSY }, { "waiting", TONE_BUSY }, { "retrying", TONE_WARN },
		{ "paused", TONE_WARN }, { "consent", TONE_BAD },  { "failed", TONE_BAD },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(tones); i++)
		if (str_eq(state, tones[i].state))
			return tones[i].tone;
	return TONE_DIM;
}
