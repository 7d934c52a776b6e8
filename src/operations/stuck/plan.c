/* What the one question shows: what will go, what it costs, and what a rehearsal of the drain did. */
#include "drain.h"
#include "why.h"

constexpr int WRITES_SHOWN = 8;

static void plan_objects(Doc *doc, const Graph *graph)
{
	g_autoptr(GPtrArray) kinds = g_ptr_array_new();
	ARRAY_EACH(const Node, node, graph->nodes)
		if (node->doomed && !g_ptr_array_find(kinds, node->ref.kind, nullptr))
			g_ptr_array_add(kinds, (char *)node->ref.kind);
	g_autoptr(GString) text = g_string_new(nullptr);
	ARRAY_EACH(const char, kind, kinds) {
		const Node *one = nullptr;
		int count = 0;
		ARRAY_EACH(const Node, node, graph->nodes) {
			if (node->doomed && node->ref.kind == kind) {
				one = node;
				count++;
			}
		}
		g_string_append(text, text->len ? ", " : "");
		if (count == 1)
			g_string_append_printf(text, "%s %s", kind_name(kind), one->ref.name);
		else
			g_string_append_printf(text, "%d %s%s", count, kind_name(kind),
			                       g_str_has_suffix(kind_name(kind), "s") ? "es" : "s");
	}
	doc_add(doc, 0, TONE_PLAIN, "These go: %s.", text->len ? text->str : "nothing more");
}

static void plan_cloud(Doc *doc, const Brief *brief, const Bills *bills)
{
	g_autofree char *billed = bills_text(bills_all(bills));
	if (billed)
		doc_mark(doc, 0, TONE_WARN, brief->options.release ? "These stay in the cloud: %s" : "In the cloud: %s",
		         billed);
	GHashTableIter each;
	g_hash_table_iter_init(&each, brief->tokens);
	for (char *fault, *token; g_hash_table_iter_next(&each, (void **)&fault, (void **)&token);)
		doc_mark(doc, 0, TONE_WARN, "%s, so %s is used", fault,
		         *token ? "the token that you gave" : "slipway's own token");
}

/* The deletions of objects, which the plan has listed already, and bookkeeping. */
static bool is_routine(const char *write, GHashTable *deletions)
{
	static const char *const openings[] = { "change ", "update the status of ", "keep paused " };
	for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
		if (g_str_has_prefix(write, openings[i]))
			return true;
	return g_hash_table_contains(deletions, write);
}

static void plan_writes(Doc *doc, const Graph *graph, const Request *rehearsal)
{
	g_autoptr(GHashTable) deletions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	ARRAY_EACH(const Node, node, graph->nodes)
		g_hash_table_add(deletions, g_strconcat("delete ", ref_text(node->ref).text, nullptr));
	int finalizers = 0, others = 0;
	g_autoptr(Doc) lines = doc_new();
	ARRAY_EACH(const char, write, rehearsal->gate.writes) {
		if (g_str_has_prefix(write, "remove the finalizer "))
			finalizers++;
		else if (!is_routine(write, deletions) && ++others <= WRITES_SHOWN)
			doc_mark(lines, 1, TONE_PLAIN, "%s", write);
	}
	if (others > WRITES_SHOWN)
		doc_mark(lines, 1, TONE_PLAIN, "make %d more changes, which --dry-run lists", others - WRITES_SHOWN);
	if (finalizers)
		doc_mark(lines, 1, TONE_PLAIN, "remove %d finalizer%s", finalizers,
		         finalizers == 1 ? "" : "s, one at a time, children first");
	if (lines->len)
		doc_add(doc, 0, TONE_HEADING, "%sslipway will:", request_risks(rehearsal)->len ? "With that consent, " : "");
	doc_append(doc, 0, lines);
}

static Error *plan_moves(Doc *doc, Request *request, const Graph *graph, const Brief *brief, GPtrArray *foreseen)
{
	g_autoptr(Request) rehearsal = request_rehearsal(request);
	g_autoptr(Error) outcome = drain_run(rehearsal, brief);
	ARRAY_EACH(const char, risk, request_risks(rehearsal)) {
		doc_mark(doc, 0, TONE_WARN, "Needs its own consent, %s", risk);
		g_ptr_array_add(foreseen, g_strdup(risk));
	}
	if (outcome)
		doc_mark(doc, 0, TONE_BAD, "%s", outcome->message);
	plan_writes(doc, graph, rehearsal);
	if (!outcome && !rehearsal->gate.writes->len)
		doc_add(doc, 0, TONE_PLAIN, "slipway will wake what is in charge of it, and wait.");
	return request_wait(request, 0);
}

Error *plan_write(Doc *doc, Request *request, const Graph *graph, const Brief *brief, const Bills *bills,
                  GPtrArray *foreseen)
{
	plan_cloud(doc, brief, bills);
	plan_objects(doc, graph);
	doc_add_unread(doc, graph);
	return request->options.dry_run ? nullptr : plan_moves(doc, request, graph, brief, foreseen);
}
