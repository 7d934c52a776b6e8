/* The Stuck view: a row for each deletion under way, with its root cause. What goes as part of another is in that row.
 */
#include "deletions.h"
#include "why.h"

#include <slipway/base/clock.h>
#include <slipway/operations/state.h>
#include <slipway/operations/stuck.h>

/* Causes that no watch sees, such as a Lease running out, are looked for this often while the view is open. */
constexpr int RECHECK_MS = 5000;
/* With hundreds of deletions, the rows come first and their causes follow. */
constexpr int GATHER_BUDGET_MS = 700;

typedef struct {
	pthread_mutex_t lock; /* guards the next three */
	cJSON *swept;         /* deletions of the kinds that are not watched */
	GHashTable *shown;    /* each UID that was last gathered, to whether it had a row */
	bool sweep_due;

	pthread_mutex_t gathering; /* guards the rest */
	Error *unswept;
	cJSON *bypasses;
	GHashTable *diagnoses; /* by UID: {round, cause, at, detail, parts} */
	int round;             /* each deletion is diagnosed once in a round */
	Reader *reader;        /* what this round has read, while some deletions have yet to have their turn */
	bool round_over;
	guint fingerprint;
	int64_t worked_ms, ended_ms;
} Memory;

static void memory_init(void *scope)
{
	*(Memory *)scope = (Memory){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.gathering = PTHREAD_MUTEX_INITIALIZER,
		.shown = g_hash_table_new(g_str_hash, g_str_equal),
		.diagnoses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cJSON_Delete),
	};
}

static void memory_clear(void *scope)
{
	Memory *memory = scope;
	cJSON_Delete(memory->swept);
	cJSON_Delete(memory->bypasses);
	error_free(memory->unswept);
	g_clear_pointer(&memory->reader, reader_free);
	g_hash_table_unref(memory->shown);
	g_hash_table_unref(memory->diagnoses);
}

static Memory *memory_of(Session *session)
{
	static const ScopeType type = { .size = sizeof(Memory), .init = memory_init, .clear = memory_clear };
	return engine_scope(session->engine, &type);
}

static bool is_watched(Session *session, const char *kind)
{
	CacheState state = cache_state(session->cache, kind);
	error_free(state.trouble);
	return state.health == CACHE_CURRENT && !state.partial;
}

static cJSON *all_deletions(Session *session, Memory *memory)
{
	LOCKED(&memory->lock);
	/* Chosen before the cache is read, or a kind that finished loading between the two would be in neither. */
	g_autoptr(GPtrArray) unwatched = g_ptr_array_new();
	JSON_EACH(deletion, memory->swept, "")
		if (!is_watched(session, deletion_ref(deletion).kind))
			g_ptr_array_add(unwatched, deletion);
	cJSON *deletions = deletions_cached(session);
	ARRAY_EACH(const cJSON, deletion, unwatched)
		cJSON_AddItemToArray(deletions, json_copy(deletion));
	deletions_order(deletions);
	return deletions;
}

int stuck_count(Session *session)
{
	/* Namespaces wait their turn behind the first screen. */
	CacheState first = cache_state(session->cache, KIND_CLUSTER);
	error_free(first.trouble);
	if (first.health != CACHE_LOADING && first.health != CACHE_UNWANTED)
		cache_want(session->cache, KIND_NAMESPACE);
	Memory *memory = memory_of(session);
	g_autoptr(cJSON) deletions = all_deletions(session, memory);
	LOCKED(&memory->lock);
	int count = 0;
	JSON_EACH(deletion, deletions, "") {
		void *had_row = nullptr;
		bool gathered =
		    g_hash_table_lookup_extended(memory->shown, json_get_str(deletion, "id", ""), nullptr, &had_row);
		bool has_row = gathered ? had_row != nullptr : !json_get(deletion, "part");
		count += has_row && clock_unix() - json_get_int(deletion, "since", 0) >= STUCK_AFTER_S;
	}
	return count;
}

static void forget(Session *session)
{
	Memory *memory = memory_of(session);
	LOCKED(&memory->lock);
	memory->sweep_due = true;
}

static cJSON *find_bypasses(Request *request)
{
	g_autoptr(Reader) reader = reader_new(request->store);
	g_autoptr(GPtrArray) configurations = webhook_configurations(reader);
	cJSON *rows = cJSON_CreateArray();
	ARRAY_EACH(const cJSON, configuration, configurations)
		if (configuration_has_bypass(configuration))
			json_set(rows, "[]",
			         JSON_OBJECT({ "id", json_str(object_uid(configuration)) },
			                     { "kind", json_str(object_kind(configuration)) },
			                     { "name", json_str(object_name(configuration)) }, { "bypass", json_bool(true) },
			                     { "cause", json_str("left by a drain") }));
	return rows;
}

static bool take_sweep_due(Memory *memory)
{
	LOCKED(&memory->lock);
	bool due = memory->sweep_due;
	memory->sweep_due = false;
	return due;
}

static void sweep(Session *session, Memory *memory)
{
	cJSON *swept = nullptr;
	error_free(memory->unswept);
	memory->unswept = deletions_sweep(session, &swept);
	memory->round_over = true;
	memory->worked_ms = memory->ended_ms = 0;
	LOCKED(&memory->lock);
	cJSON_Delete(memory->swept);
	memory->swept = swept;
}

static void begin_round_if_due(Request *request, Memory *memory, const cJSON *deletions)
{
	guint fingerprint = 0;
	JSON_EACH(deletion, deletions, "")
		fingerprint += g_str_hash(json_get_str(deletion, "version", ""));
	int64_t rested_ms = clock_ms() - memory->ended_ms;
	bool due = !memory->ended_ms || fingerprint != memory->fingerprint || rested_ms >= RECHECK_MS;
	if (!memory->round_over || !due || rested_ms < 3 * memory->worked_ms)
		return;
	if (!memory->ended_ms || json_count(memory->bypasses, "")) {
		cJSON_Delete(memory->bypasses);
		memory->bypasses = find_bypasses(request);
	}
	if (memory->ended_ms && error_is(memory->unswept, ERR_UNAVAILABLE) && !error_is_conversion(memory->unswept))
		forget(request->session);
	g_clear_pointer(&memory->reader, reader_free);
	memory->round++;
	memory->worked_ms = 0;
	memory->fingerprint = fingerprint;
}

static void add_parts(cJSON *parts, const Node *node, GHashTable *seen)
{
	ARRAY_EACH(const Hold, hold, node->holds) {
		ARRAY_EACH(const Edge, edge, hold->edges) {
			if (edge->type == EDGE_USER || !g_hash_table_add(seen, edge->to))
				continue;
			if (edge->to->deleting)
				cJSON_AddItemToArray(parts, json_str(edge->to->uid));
			add_parts(parts, edge->to, seen);
		}
	}
}

static cJSON *causes_in_brief(const Graph *graph)
{
	const Blocker *first = array_at(graph->blockers, 0);
	if (!first)
		return json_str(reader_unread(graph->reader)->len ? "not all readable" : "none found");
	guint kinds = 0;
	ARRAY_EACH(const Blocker, blocker, graph->blockers)
		kinds |= 1U << blocker->cause;
	int others = __builtin_popcount(kinds) - 1;
	return others ? json_strf("%s +%d", cause_words(first->cause), others) : json_str(cause_words(first->cause));
}

static cJSON *diagnose(Graph *graph, Bills *bills, const cJSON *deletion)
{
	Node *root = nullptr;
	g_autoptr(Doc) doc = doc_new();
	g_autoptr(Error) err = why_walk(graph, deletion_ref(deletion), &root);
	if (error_is(err, ERR_NOT_FOUND) || (root && root->object && !json_is(deletion, "id", root->uid)))
		return JSON_OBJECT({ "gone", json_bool(true) });
	cJSON *diagnosis = JSON_OBJECT({ "cause", causes_in_brief(graph) }, { "parts", cJSON_CreateArray() });
	const Blocker *first = array_at(graph->blockers, 0);
	json_set(diagnosis, "at", first ? json_str(ref_text(first->ref).text) : nullptr);
	if (root) {
		g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
		g_hash_table_add(seen, root);
		add_parts(json_get(diagnosis, "parts"), root, seen);
		why_brief(graph, bills, root, doc);
	} else {
		doc_mark(doc, 0, TONE_WARN, "%s", err->message);
	}
	ARRAY_EACH(const DocLine, line, doc)
		json_set(diagnosis, "detail[]",
		         JSON_OBJECT({ "text", json_str(line->text) }, { "depth", json_int(line->depth) },
		                     { "tone", json_int(line->tone) }, { "marked", json_bool(line->marked) }));
	return diagnosis;
}

static cJSON *diagnose_in_round(Request *request, Memory *memory, Findings *findings, Bills *bills,
                                const cJSON *deletion)
{
	g_autoptr(Graph) graph = graph_new(request, findings);
	/* The request ends with the view, and the reader may outlast it. */
	memory->reader = memory->reader ?: reader_new(request->session->store);
	graph_swap_reader(graph, &memory->reader);
	cJSON *diagnosis = diagnose(graph, bills, deletion);
	json_set(diagnosis, "round", json_int(memory->round));
	graph_swap_reader(graph, &memory->reader);
	/* One deletion's failed reads are no part of the next one's answer. */
	if (reader_unread(memory->reader)->len)
		g_clear_pointer(&memory->reader, reader_free);
	return diagnosis;
}

static bool any_is_new(Memory *memory, const cJSON *deletions)
{
	LOCKED(&memory->lock);
	JSON_EACH(deletion, deletions, "")
		if (!g_hash_table_contains(memory->shown, json_get_str(deletion, "id", "")))
			return true;
	return false;
}

/* Diagnoses what this round has yet to, for as long as it may, and notes the UIDs that need no row. */
static Error *diagnose_all(Request *request, Memory *memory, const cJSON *deletions, GHashTable *hidden)
{
	int64_t began_ms = clock_ms(), until_ms = request->session->options.once ? INT64_MAX : began_ms + GATHER_BUDGET_MS;
	g_autoptr(Findings) findings = findings_new();
	g_autoptr(Bills) bills = bills_new(request->session);
	/* Earlier reads would show such an object as it was before its deletion, or not at all. */
	if (any_is_new(memory, deletions))
		g_clear_pointer(&memory->reader, reader_free);
	bool worked = false, over = true;
	JSON_EACH(deletion, deletions, "") {
		const char *uid = json_get_str(deletion, "id", "");
		if (g_hash_table_contains(hidden, uid))
			continue;
		cJSON *diagnosis = g_hash_table_lookup(memory->diagnoses, uid);
		bool due = json_get_int(diagnosis, "round", -1) != memory->round;
		over &= !due || clock_ms() < until_ms;
		if (due && over) {
			TRY(request_wait(request, 0));
			diagnosis = diagnose_in_round(request, memory, findings, bills, deletion);
			g_hash_table_insert(memory->diagnoses, g_strdup(uid), diagnosis);
			worked = true;
		}
		if (json_get(diagnosis, "gone") || (!diagnosis && json_get(deletion, "part")))
			g_hash_table_add(hidden, g_strdup(uid));
		JSON_EACH(part, diagnosis, "parts")
			g_hash_table_add(hidden, g_strdup(part->valuestring));
	}
	if (worked || !memory->ended_ms) {
		memory->ended_ms = clock_ms();
		memory->worked_ms += memory->ended_ms - began_ms;
	}
	memory->round_over = over;
	if (over)
		g_clear_pointer(&memory->reader, reader_free);
	return nullptr;
}

static gboolean is_not_among(void *uid, void *, void *shown)
{
	return !g_hash_table_contains(shown, uid);
}

static Error *gather(Request *request, cJSON *items)
{
	Session *session = request->session;
	Memory *memory = memory_of(session);
	LOCKED(&memory->gathering);
	if (!session->options.once) {
		cache_want(session->cache, KIND_CLUSTER);
		cache_want(session->cache, KIND_NAMESPACE);
	}
	if (take_sweep_due(memory))
		sweep(session, memory);
	g_autoptr(cJSON) deletions = all_deletions(session, memory);
	g_autoptr(GHashTable) hidden = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	begin_round_if_due(request, memory, deletions);
	TRY(diagnose_all(request, memory, deletions, hidden));

	GHashTable *shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	JSON_EACH(deletion, deletions, "") {
		const char *uid = json_get_str(deletion, "id", "");
		g_hash_table_insert(shown, g_strdup(uid), GINT_TO_POINTER(!g_hash_table_contains(hidden, uid)));
		if (g_hash_table_contains(hidden, uid))
			continue;
		cJSON *item = json_copy(deletion);
		JSON_EACH(member, g_hash_table_lookup(memory->diagnoses, uid), "")
			json_set_member(item, member->string, json_copy(member));
		cJSON_AddItemToArray(items, item);
	}
	JSON_EACH(bypass, memory->bypasses, "")
		cJSON_AddItemToArray(items, json_copy(bypass));
	g_hash_table_foreach_remove(memory->diagnoses, is_not_among, shown);
	CacheState live = cache_state(session->cache, KIND_NAMESPACE);
	LOCKED(&memory->lock);
	g_hash_table_unref(memory->shown);
	memory->shown = shown;
	if (live.health == CACHE_STALE)
		return live.trouble;
	error_free(live.trouble);
	return error_copy(memory->unswept);
}

static RowState state_of(const RowSource *source)
{
	if (json_get(source->item, "bypass"))
		return row_state(TONE_WARN, "Bypassed");
	return row_state_deleting(json_get_int(source->item, "since", 0));
}

static char *format_kind(const RowSource *source, const Column *)
{
	return g_strdup(kind_name(deletion_ref(source->item).kind));
}

static char *format_or_dash(const RowSource *source, const Column *column)
{
	const char *text = json_get_str(source->item, column->path, "");
	return g_strdup(*text ? text : "-");
}

static char *format_cause(const RowSource *source, const Column *)
{
	return g_strdup(json_get_str(source->item, "cause", "looking"));
}

static char *format_objects(const RowSource *source, const Column *)
{
	return g_strdup_printf("%d", 1 + json_count(source->item, "parts"));
}

static void describe(const RowSource *source, Doc *doc)
{
	if (json_get(source->item, "bypass"))
		doc_add(doc, 0, TONE_PLAIN, "%s Press Enter twice to remove it.", BYPASS_EXPLAINED);
	JSON_EACH(line, source->item, "detail")
		doc_add(doc, (int)json_get_int(line, "depth", 0), (Tone)json_get_int(line, "tone", 0), "%s",
		        json_get_str(line, "text", ""))
		    ->marked = json_get_bool(line, "marked", false);
}

const Table stuck_table = {
	.name = "stuck",
	.title = "Stuck",
	.aliases = (const char *const[]){ "deleting", "terminating", nullptr },
	.empty = "Nothing is being deleted. Press $ to look for what earlier deletions left in the cloud.",
	.columns =
	    (const Column[]){
	        { .title = "NAMESPACE", .path = "namespace", .format = format_or_dash, .priority = 1 },
	        { .title = "NAME", .path = "name", .grow = true },
	        { .title = "KIND", .format = format_kind, .priority = 2 },
	        { .title = "STATE", .type = CELL_STATE },
	        { .title = "ROOT CAUSE", .format = format_cause },
	        { .title = "OBJECTS", .format = format_objects, .type = CELL_NUMBER, .priority = 3 },
	        { .title = "AT", .path = "at", .format = format_or_dash, .priority = 4 },
	        {},
	    },
	.state = state_of,
	.gather = gather,
	.gather_every_s = 1,
	.forget = forget,
	.detail = describe,
};
