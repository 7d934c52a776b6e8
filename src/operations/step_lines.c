#include "step_lines.h"

#include <slipway/base/clock.h>

/* Most waits are one object's for another, and are over sooner than this. */
constexpr int LASTING_MS = 1500;

typedef struct {
	char *text;
	bool shown;     /* some line of this step has been */
	bool acted;     /* it has removed something, in this pass or an earlier one */
	int64_t due_ms; /* while its text is held back */
	GList held;
} Line;

struct StepLines {
	GHashTable *objects; /* a Ref * to a table from each step's name to its Line */
	GQueue held;         /* the soonest due first */
};

static void line_free(void *data)
{
	Line *line = data;
	g_free(line->text);
	g_free(line);
}

StepLines *step_lines_new()
{
	StepLines *lines = g_new0(StepLines, 1);
	lines->objects = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, (GDestroyNotify)g_hash_table_unref);
	return lines;
}

void step_lines_free(StepLines *lines)
{
	g_hash_table_unref(lines->objects);
	g_free(lines);
}

bool step_lines_follows(const StepLines *lines, Ref ref)
{
	return g_hash_table_contains(lines->objects, &ref);
}

void step_lines_follow(StepLines *lines, Ref ref)
{
	if (!step_lines_follows(lines, ref))
		g_hash_table_insert(lines->objects, ref_copy(ref),
		                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, line_free));
}

static Line *line_of(GHashTable *steps, const char *name)
{
	Line *line = g_hash_table_lookup(steps, name);
	if (!line) {
		line = g_new0(Line, 1);
		line->held.data = line;
		g_hash_table_insert(steps, g_strdup(name), line);
	}
	return line;
}

static void release(StepLines *lines, Line *line)
{
	if (line->due_ms)
		g_queue_unlink(&lines->held, &line->held);
	line->due_ms = 0;
}

static void show(Line *line, Tone tone, Doc *doc)
{
	doc_mark(doc, 0, tone, "%s", line->text);
	line->shown = true;
}

void step_lines_add(StepLines *lines, Ref ref, const cJSON *progress, Doc *doc)
{
	step_lines_follow(lines, ref);
	GHashTable *steps = g_hash_table_lookup(lines->objects, &ref);
	bool deleting = json_get_bool(progress, "deleting", false);
	JSON_EACH(step, progress, "steps") {
		const char *state = json_get_str(step, "state", ""), *name = json_get_str(step, "name", "");
		Line *line = line_of(steps, name);
		line->acted |= json_get_bool(step, "acted", false);
		/* The core's own passes cannot ask. The deletion that follows them does, or says what it lacks. */
		if (tone_of_progress(state) == TONE_DIM || str_eq(state, "running") || (deleting && str_eq(state, "consent")))
			continue;
		g_autofree char *text = g_strdup_printf("%s  %s%s: %s", ref_text(ref).text, deleting ? "remove " : "", name,
		                                        json_get_str(step, "note", state));
		if (str_eq(line->text, text))
			continue;
		str_replace(&line->text, g_steal_pointer(&text));
		release(lines, line);
		if (str_eq(state, "waiting")) {
			line->due_ms = clock_ms() + LASTING_MS;
			g_queue_push_tail_link(&lines->held, &line->held);
		} else if (line->acted || line->shown || json_get(step, "note") || !str_eq(state, "done")) {
			show(line, tone_of_progress(state), doc);
		}
	}
}

int64_t step_lines_add_due(StepLines *lines, Doc *doc)
{
	for (Line *line; (line = g_queue_peek_head(&lines->held));) {
		if (line->due_ms > clock_ms())
			return line->due_ms;
		release(lines, line);
		show(line, tone_of_progress("waiting"), doc);
	}
	return INT64_MAX;
}
