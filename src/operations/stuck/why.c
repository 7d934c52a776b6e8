/* Draws the graph as a tree, and as JSON. */
#include "why.h"

#include <slipway/base/clock.h>
#include <slipway/operations/why.h>

/* Siblings that hold no cause are counted past this many; so are levels, in indentation. */
constexpr int QUIET_SIBLINGS = 5;
constexpr int DEEPEST = 12;
constexpr int CAUSES_IN_BRIEF = 3;

typedef struct {
	Graph *graph;
	Bills *bills;
	Doc *doc;
	GHashTable *troubled; /* nodes with a cause at or below them */
	GHashTable *drawn;
} Tree;

static void gather_bills(Tree *tree, const Node *node, GHashTable *seen, GPtrArray *list)
{
	if (!g_hash_table_add(seen, (Node *)node))
		return;
	ARRAY_EACH(Bill, bill, bills_of(tree->bills, tree->graph, node, nullptr))
		g_ptr_array_add(list, bill);
	ARRAY_EACH(const Hold, hold, node->holds)
		ARRAY_EACH(const Edge, edge, hold->edges)
			if (edge->type != EDGE_USER)
				gather_bills(tree, edge->to, seen, list);
}

/* What it, and all that would go with it, have in the cloud; or null. */
static const char *billed_below(Tree *tree, const Node *node)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
	g_autoptr(GPtrArray) list = g_ptr_array_new();
	gather_bills(tree, node, seen, list);
	g_autofree char *text = bills_text(list);
	return text ? graph_text(tree->graph, "%s", text) : nullptr;
}

static const char *forcing_text(Tree *tree, const Blocker *blocker)
{
	if (!blocker->forcing)
		return nullptr;
	bool leaks = blocker->cause != CAUSE_IN_USE && blocker->cause != CAUSE_WEBHOOK_UNAVAILABLE;
	const char *billed = leaks ? billed_below(tree, blocker->at) : nullptr;
	return billed ? graph_text(tree->graph, "%s (%s)", blocker->forcing, billed) : blocker->forcing;
}

static const char *short_name(Graph *graph, Ref ref, const Node *beside)
{
	bool near = beside && (str_eq(ref.namespace, beside->ref.namespace) || object_is(beside->object, KIND_NAMESPACE));
	return near ? graph_text(graph, "%s %s", kind_name(ref.kind), ref.name)
	            : graph_text(graph, "%s", ref_text(ref).text);
}

static void draw_blocker(Tree *tree, const Blocker *blocker, int depth)
{
	Graph *graph = tree->graph;
	bool own = ref_equal(blocker->ref, blocker->at->ref);
	const char *name = short_name(graph, blocker->ref, own ? blocker->at->parent : blocker->at);
	doc_mark(tree->doc, depth, TONE_BAD, "%s: %s", name, blocker->summary)->about = ref_copy(blocker->ref);
	/* Fifty machines with one cause need it explained once. */
	if (!graph_first(graph, graph_text(graph, "%s %s %s", blocker->ref.kind, blocker->evidence, blocker->remedy))) {
		const char *billed = own ? billed_below(tree, blocker->at) : nullptr;
		doc_add(tree->doc, depth + 1, TONE_DIM, "%s, as above%s%s", cause_code(blocker->cause), billed ? "; " : "",
		        billed ?: "");
		return;
	}
	doc_add(tree->doc, depth + 1, TONE_DIM, "%s: %s.", cause_code(blocker->cause), blocker->evidence);
	doc_add(tree->doc, depth + 1, TONE_PLAIN, "Remedy: %s.", blocker->remedy);
	const char *forcing = forcing_text(tree, blocker);
	if (forcing)
		doc_add(tree->doc, depth + 1, TONE_WARN, "Forcing leaves %s.", forcing);
}

/* What a node that is no cause itself is doing. */
static const char *activity(Tree *tree, const Node *node)
{
	Graph *graph = tree->graph;
	if (!node->object)
		return "unreadable";
	if (graph->readiness && !node->deleting)
		return node_unready(graph, node) ?: "ready";
	if (!node->deleting) {
		const char *billed = billed_below(tree, node);
		return billed ? graph_text(graph, "still to go, with %s", billed) : "still to go";
	}
	const char *age = graph_text(graph, "deleting for %s", clock_age(node_deleting_for(node)).text);
	ARRAY_EACH(const Hold, hold, node->holds) {
		if (!hold->known || !hold_has_turn(hold) || node->blockers->len || node->no_token || node_pause(graph, node))
			continue;
		if (hold->server == SERVER_UNKNOWN)
			return graph_text(graph, "%s; whether %s is running could not be read", age,
			                  hold->known->controller->title);
		if (object_is(node->object, KIND_NAMESPACE) && !hold->edges->len && !hold->unsure)
			return graph_text(graph, "%s, and empty; drain wakes its controller", age);
		if (!g_hash_table_contains(tree->troubled, node) &&
		    (hold->server == SERVER_HEALTHY || hold->server == SERVER_SLIPWAY))
			return graph_text(graph, "%s; %s has it in hand", age,
			                  hold->server == SERVER_SLIPWAY ? "slipway" : hold->known->controller->title);
	}
	return age;
}

static void draw_node(Tree *tree, const Node *node, int depth);

/* Those with a cause come first, then those that are going, then the rest. */
static int child_rank(const Tree *tree, const Node *node)
{
	return g_hash_table_contains(tree->troubled, node) ? 0 : node->deleting ? 1 : 2;
}

static void draw_children(Tree *tree, const Node *node, int depth)
{
	int quiet = 0;
	for (int rank = 0; rank <= 2; rank++) {
		ARRAY_EACH(const Hold, hold, node->holds) {
			ARRAY_EACH(const Edge, edge, hold->edges) {
				const Node *child = edge->to;
				bool idle_user = edge->type == EDGE_USER && !child->doomed && rank;
				if (child->parent != node || child_rank(tree, child) != rank || idle_user ||
				    !g_hash_table_add(tree->drawn, (Node *)child))
					continue;
				if (!rank || ++quiet <= QUIET_SIBLINGS)
					draw_node(tree, child, depth);
			}
		}
	}
	if (quiet > QUIET_SIBLINGS)
		doc_add(tree->doc, depth, TONE_DIM, "and %d more", quiet - QUIET_SIBLINGS);
}

static void draw_node(Tree *tree, const Node *node, int depth)
{
	const Blocker *first = array_at(node->blockers, 0);
	bool named = first && ref_equal(first->ref, node->ref), troubled = g_hash_table_contains(tree->troubled, node);
	if (!named) {
		Tone tone = node->deleting || troubled ? TONE_BUSY : TONE_DIM;
		doc_mark(tree->doc, depth, tone, "%s: %s", short_name(tree->graph, node->ref, node->parent),
		         activity(tree, node))
		    ->about = ref_copy(node->ref);
	}
	ARRAY_EACH(const Blocker, blocker, node->blockers)
		draw_blocker(tree, blocker, depth + !named);
	if (node->deleting || troubled || !node->parent)
		draw_children(tree, node, MIN(depth + 1, DEEPEST));
}

static void draw_headline(Tree *tree, const Node *root)
{
	guint causes = tree->graph->blockers->len;
	const char *found = graph_text(tree->graph, "%u root cause%s", causes, causes == 1 ? "" : "s");
	if (!causes)
		found = reader_unread(tree->graph->reader)->len ? "no cause found in what could be read" : "nothing blocks it";
	if (!root->object)
		doc_add(tree->doc, 0, TONE_HEADING, "It cannot be read: %s", found);
	else if (root->deleting)
		doc_add(tree->doc, 0, TONE_HEADING, "Deleting for %s: %s", clock_age(node_deleting_for(root)).text, found);
	else if (node_unready(tree->graph, root))
		doc_add(tree->doc, 0, TONE_HEADING, "Not being deleted, and not ready: %s", found);
	else
		doc_add(tree->doc, 0, TONE_HEADING, "Not being deleted: %s", found);
}

void doc_add_unread(Doc *doc, const Graph *graph)
{
	const GPtrArray *unread = reader_unread(graph->reader);
	if (unread->len)
		doc_mark(doc, 0, TONE_WARN, "This is only part of the picture. What could not be read:");
	g_autoptr(GString) others = g_string_new(nullptr);
	for (guint i = 0; i < unread->len; i++) {
		const Unread *one = unread->pdata[i];
		if (i < QUIET_SIBLINGS || !one->kind)
			doc_add(doc, 1, TONE_DIM, "%s", one->error->message);
		else
			g_string_append_printf(others, "%s%s", others->len ? ", " : "Nor: ", kind_name(one->kind));
	}
	if (others->len)
		doc_add(doc, 1, TONE_DIM, "%s", others->str);
}

static void draw_bypasses(Tree *tree)
{
	g_autoptr(GPtrArray) configurations = webhook_configurations(tree->graph->reader);
	ARRAY_EACH(const cJSON, configuration, configurations)
		if (configuration_has_bypass(configuration))
			doc_mark(tree->doc, 0, TONE_WARN, "%s has a bypass that a drain left; the next drain removes it",
			         ref_text(object_ref(configuration)).text);
}

static void draw_tree(Tree *tree, const Node *root)
{
	g_autoptr(GHashTable) troubled = g_hash_table_new(nullptr, nullptr), drawn = g_hash_table_new(nullptr, nullptr);
	tree->troubled = troubled;
	tree->drawn = drawn;
	ARRAY_EACH(const Blocker, blocker, tree->graph->blockers)
		for (Node *node = blocker->at; node && g_hash_table_add(troubled, node);)
			node = node->parent;
	draw_headline(tree, root);
	draw_node(tree, root, 0);
	if (root->deleting)
		draw_bypasses(tree);
	else if (configuration_has_bypass(root->object))
		doc_mark(tree->doc, 0, TONE_WARN, "%s Drain removes it.", BYPASS_EXPLAINED);
	doc_add_unread(tree->doc, tree->graph);
}

static cJSON *blocker_json(Tree *tree, const Blocker *blocker)
{
	return JSON_OBJECT(
	    { "cause", json_str(cause_code(blocker->cause)) }, { "kind", json_str(kind_name(blocker->ref.kind)) },
	    { "namespace", json_str(blocker->ref.namespace) }, { "name", json_str(blocker->ref.name) },
	    { "summary", json_strf("%s: %s.", ref_text(blocker->ref).text, blocker->summary) },
	    { "remedy", json_strf("%s.", blocker->remedy) }, { "evidence", json_strf("%s.", blocker->evidence) },
	    { "forcingLeaves", json_str(forcing_text(tree, blocker)) });
}

static cJSON *tree_json(Tree *tree, const Node *root)
{
	cJSON *json = JSON_OBJECT({ "blockers", cJSON_CreateArray() },
	                          { "deleting", root->object ? json_bool(root->deleting) : json_null() },
	                          { "unreadable", cJSON_CreateArray() });
	ARRAY_EACH(const Blocker, blocker, tree->graph->blockers)
		json_set(json, "blockers[]", blocker_json(tree, blocker));
	ARRAY_EACH(const Unread, unread, reader_unread(tree->graph->reader))
		json_set(json, "unreadable[]", json_str(unread->error->message));
	return json;
}

Error *why_walk(Graph *graph, Ref ref, Node **root)
{
	const cJSON *object = nullptr;
	reader_get(graph->reader, ref, &object);
	graph->readiness = !object_deleting(object);
	if (!graph->readiness)
		expect_webhook_configurations(graph->reader);
	Error *err = graph_add(graph, ref, root);
	if (error_is_conversion(err)) {
		error_free(err);
		*root = graph_add_unreadable(graph, ref);
		diagnose_conversion(graph, *root);
		return nullptr;
	}
	TRY(err);
	if (!*root)
		return error_new(ERR_NOT_FOUND, "%s does not exist", ref_text(ref).text);
	graph_diagnose(graph);
	return nullptr;
}

static void draw_way_to(Tree *tree, const Blocker *blocker)
{
	Graph *graph = tree->graph;
	g_autoptr(GString) path = g_string_new(nullptr);
	for (const Node *node = blocker->at; node->parent; node = node->parent)
		if (!ref_equal(node->ref, blocker->ref))
			g_string_prepend(
			    path, graph_text(graph, "%s%s", short_name(graph, node->ref, node->parent), path->len ? " > " : ""));
	if (path->len)
		doc_add(tree->doc, 1, TONE_DIM, "Through %s", path->str);
}

void why_brief(Graph *graph, Bills *bills, const Node *root, Doc *doc)
{
	g_autoptr(GHashTable) troubled = g_hash_table_new(nullptr, nullptr);
	Tree tree = { .graph = graph, .bills = bills, .doc = doc, .troubled = troubled };
	for (guint i = 0; i < MIN(graph->blockers->len, CAUSES_IN_BRIEF); i++) {
		const Blocker *blocker = graph->blockers->pdata[i];
		doc_mark(doc, 0, TONE_BAD, "%s: %s", short_name(graph, blocker->ref, root), blocker->summary);
		draw_way_to(&tree, blocker);
	}
	if (graph->blockers->len > CAUSES_IN_BRIEF)
		doc_add(doc, 0, TONE_DIM, "and %u more root causes", graph->blockers->len - CAUSES_IN_BRIEF);
	if (!graph->blockers->len)
		doc_mark(doc, 0, TONE_BUSY, "%s: %s", short_name(graph, root->ref, root), activity(&tree, root));
	const char *billed = billed_below(&tree, root);
	if (billed)
		doc_mark(doc, 0, TONE_WARN, "In the cloud: %s", billed);
	doc_add(doc, 0, TONE_DIM, "Press Enter for the evidence and the remedy, and again to drain it.");
}

Error *why_explain(Request *request, Ref ref, Doc *doc, cJSON **json)
{
	g_autoptr(Findings) findings = findings_new();
	g_autoptr(Graph) graph = graph_new(request, findings);
	g_autoptr(Bills) bills = bills_new(request->session);
	Node *root = nullptr;
	TRY(why_walk(graph, ref, &root));
	Tree tree = { .graph = graph, .bills = bills, .doc = doc };
	if (doc)
		draw_tree(&tree, root);
	if (json)
		*json = tree_json(&tree, root);
	return nullptr;
}
