#include "graph.h"

#include <slipway/base/clock.h>

Findings *findings_new()
{
	Findings *findings = g_new0(Findings, 1);
	findings->health = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)cJSON_Delete);
	findings->dead_webhooks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	return findings;
}

void findings_free(Findings *findings)
{
	g_hash_table_unref(findings->health);
	g_hash_table_unref(findings->dead_webhooks);
	g_free(findings);
}

static void hold_free(void *data)
{
	Hold *hold = data;
	g_ptr_array_unref(hold->edges);
	g_free(hold);
}

static void node_free(void *data)
{
	Node *node = data;
	g_ptr_array_unref(node->holds);
	g_ptr_array_unref(node->collected);
	g_ptr_array_unref(node->blockers);
	g_ptr_array_unref(node->refusals);
	g_free(node);
}

Graph *graph_new(const Request *request, Findings *findings)
{
	Graph *graph = g_new0(Graph, 1);
	*graph = (Graph){
		.session = request->session,
		.store = request->store,
		.reader = reader_new(request->store),
		.findings = findings,
		.nodes = g_ptr_array_new_with_free_func(node_free),
		.by_uid = g_hash_table_new(g_str_hash, g_str_equal),
		.blockers = g_ptr_array_new_with_free_func(g_free),
		.said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
		.texts = g_string_chunk_new(1024),
	};
	return graph;
}

void graph_free(Graph *graph)
{
	g_ptr_array_unref(graph->nodes);
	g_hash_table_unref(graph->by_uid);
	g_ptr_array_unref(graph->blockers);
	g_hash_table_unref(graph->said);
	g_string_chunk_free(graph->texts);
	reader_free(graph->reader);
	g_free(graph);
}

void graph_swap_reader(Graph *graph, Reader **reader)
{
	Reader *own = graph->reader;
	graph->reader = *reader;
	*reader = own;
}

const char *graph_text(Graph *graph, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	return g_string_chunk_insert_const(graph->texts, text);
}

bool graph_first(Graph *graph, const char *key)
{
	return g_hash_table_add(graph->said, g_strdup(key));
}

static void add_hold(Graph *graph, Node *node, const char *name, const Finalizer *known)
{
	Hold *hold = g_new0(Hold, 1);
	hold->name = name;
	hold->known = known ?: finalizer_namesake(graph, node, name);
	hold->edges = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(node->holds, hold);
	if (hold->known)
		hold_follow(graph, node, hold);
}

static void add_holds(Graph *graph, Node *node)
{
	const Controllers *controllers = graph->session->controllers;
	if (graph->readiness && !node->deleting) {
		/* An object that no controller has seen has no finalizer yet, but has the same parts. */
		const Finalizer *usual = finalizer_of_kind(controllers, node->ref.kind);
		if (usual)
			add_hold(graph, node, usual->name, usual);
		return;
	}
	JSON_EACH(name, node->object, "metadata.finalizers")
		if (cJSON_IsString(name))
			add_hold(graph, node, name->valuestring, finalizer_named(controllers, node->ref.kind, name->valuestring));
	if (object_is(node->object, KIND_NAMESPACE))
		JSON_EACH(name, node->object, "spec.finalizers")
			if (cJSON_IsString(name))
				add_hold(graph, node, name->valuestring,
				         finalizer_named(controllers, KIND_NAMESPACE, name->valuestring));
	/* A definition gets its finalizer only when it is deleted, and a Cluster that nothing has reconciled has parts too.
	 */
	if (node->deleting || !(object_is(node->object, KIND_CRD) || object_is(node->object, KIND_CLUSTER)))
		return;
	const Finalizer *usual = finalizer_of_kind(controllers, node->ref.kind);
	if (!object_has_finalizer(node->object, usual->name))
		add_hold(graph, node, usual->name, usual);
}

static bool metadata_will_do(const cJSON *object)
{
	if (object_is(object, KIND_SECRET) || object_is(object, KIND_CONFIG_MAP))
		return true;
	return object_is(object, KIND_POD) ? !object_deleting(object) : !json_count(object, "metadata.finalizers");
}

static Node *node_new(Node *parent, Ref ref, const cJSON *object)
{
	Node *node = g_new0(Node, 1);
	*node = (Node){
		.object = object,
		.ref = ref,
		.uid = object_uid(object),
		.parent = parent,
		.deleting = object_deleting(object),
		.holds = g_ptr_array_new_with_free_func(hold_free),
		.collected = g_ptr_array_new(),
		.blockers = g_ptr_array_new(),
		.refusals = g_ptr_array_new_with_free_func(g_free),
	};
	return node;
}

Node *graph_add_unreadable(Graph *graph, Ref ref)
{
	Node *node = node_new(nullptr, ref, nullptr);
	g_ptr_array_add(graph->nodes, node);
	return node;
}

Node *graph_visit(Graph *graph, Node *parent, const cJSON *object, bool whole)
{
	Node *node = g_hash_table_lookup(graph->by_uid, object_uid(object));
	if (node)
		return node;
	const cJSON *fetched = nullptr;
	if (!whole && !metadata_will_do(object) && reader_get(graph->reader, object_ref(object), &fetched)) {
		if (!str_eq(object_uid(fetched), object_uid(object)))
			return nullptr;
		object = fetched;
	}
	node = node_new(parent, object_ref(object), object);
	g_hash_table_insert(graph->by_uid, (char *)node->uid, node);
	add_holds(graph, node);
	g_ptr_array_add(graph->nodes, node);
	if (node->deleting)
		node_doom(node);
	return node;
}

Error *graph_add(Graph *graph, Ref ref, Node **out)
{
	const cJSON *object = nullptr;
	if (reader_get(graph->reader, ref, &object)) {
		*out = object ? graph_visit(graph, nullptr, object, true) : nullptr;
		return nullptr;
	}
	ARRAY_EACH(const Unread, unread, reader_unread(graph->reader))
		if (str_eq(unread->kind, ref.kind))
			return error_copy(unread->error);
	g_assert_not_reached();
}

void node_doom(Node *node)
{
	if (node->doomed)
		return;
	node->doomed = true;
	ARRAY_EACH(const Hold, hold, node->holds)
		ARRAY_EACH(const Edge, edge, hold->edges)
			if (edge->type != EDGE_USER)
				node_doom(edge->to);
}

static bool outlives(Graph *graph, const cJSON *object)
{
	JSON_EACH(reference, object, "metadata.ownerReferences") {
		const char *uid = json_get_str(reference, "uid", "");
		const Node *node = g_hash_table_lookup(graph->by_uid, uid);
		const cJSON *owner = nullptr;
		if (node && node->doomed)
			continue;
		if (!reader_get(graph->reader, object_resolve(object, reference), &owner) || str_eq(object_uid(owner), uid))
			return true;
	}
	return false;
}

static bool collect_from(Graph *graph, Node *node)
{
	if (!node->doomed || object_has_finalizer(node->object, "orphan") || object_is(node->object, KIND_NAMESPACE) ||
	    object_is(node->object, KIND_CRD))
		return false;
	/* For what has no namespace, only the root is worth a sweep of the whole store. */
	if (str_empty(node->ref.namespace) && node->parent)
		return false;
	bool found = false;
	const Sweep *sweep = reader_sweep(graph->reader, node->ref.namespace);
	ARRAY_EACH(const cJSON, object, g_hash_table_lookup(sweep->by_owner, node->uid)) {
		Node *dependent = g_hash_table_lookup(graph->by_uid, object_uid(object));
		if ((dependent && dependent->doomed) || outlives(graph, object))
			continue;
		dependent = graph_visit(graph, node, object, false);
		if (!dependent)
			continue;
		dependent->parent = node;
		node_doom(dependent);
		g_ptr_array_add(node->collected, dependent);
		found = true;
	}
	return found;
}

void graph_collect(Graph *graph)
{
	for (bool found = true; found;) {
		found = false;
		ARRAY_EACH(Node, node, graph->nodes)
			found |= collect_from(graph, node);
	}
}

const Error *graph_hides_parts(const Graph *graph)
{
	ARRAY_EACH(const Unread, unread, reader_unread(graph->reader))
		if (!unread->kind || (g_str_has_suffix(unread->kind, ".cluster.x-k8s.io") &&
		                      controller_of_kind(graph->session->controllers, unread->kind)))
			return unread->error;
	return nullptr;
}

const cJSON *node_cluster(Graph *graph, const Node *node)
{
	const cJSON *cluster = nullptr;
	if (object_is(node->object, KIND_CLUSTER))
		return node->object;
	reader_get(graph->reader, REF(KIND_CLUSTER, node->ref.namespace, object_cluster_name(node->object)), &cluster);
	return cluster;
}

const cJSON *node_pause(Graph *graph, const Node *node)
{
	const cJSON *data_store = nullptr;
	if (!controller_of_kind(graph->session->controllers, node->ref.kind) &&
	    !g_str_has_suffix(node->ref.kind, ".cluster.x-k8s.io"))
		return nullptr;
	if (object_paused(node->object))
		return node->object;
	if (object_is(node->object, KIND_TENANT_CONTROL_PLANE)) {
		reader_get(graph->reader, tenant_data_store(node->object), &data_store);
		return data_store && object_paused(data_store) ? data_store : nullptr;
	}
	const cJSON *cluster = node_cluster(graph, node);
	return json_get_bool(cluster, "spec.paused", false) ? cluster : nullptr;
}

int64_t node_deleting_for(const Node *node)
{
	/* A Pod's timestamp is its deadline. */
	int64_t since = clock_parse(json_get_str(node->object, "metadata.deletionTimestamp", nullptr)) -
	                json_get_int(node->object, "metadata.deletionGracePeriodSeconds", 0);
	return node->deleting ? MAX(clock_unix() - since, 0) : 0;
}

bool hold_has_due(const Hold *hold)
{
	ARRAY_EACH(const Edge, edge, hold->edges)
		if (edge->type == EDGE_DUE && !edge->to->deleting)
			return true;
	return false;
}

bool hold_has_turn(const Hold *hold)
{
	return !hold->edges->len || hold_has_due(hold);
}
