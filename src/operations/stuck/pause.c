/* A paused cluster may have been moved, and be alive elsewhere. It is unpaused or released, and only by choice. */
#include "drain.h"

static const cJSON *doomed_pause(Graph *graph, const Node *node)
{
	return node->doomed && node->holds->len ? node_pause(graph, node) : nullptr;
}

static Error *ask(Request *request, const cJSON *carrier, bool *release)
{
	/* Either can be the wrong one for good, so Enter alone takes neither. */
	enum { LEAVE, RELEASE, UNPAUSE };
	static const char *const choices[] = {
		[LEAVE] = "Leave it as it is",
		[RELEASE] = "Release it: its cloud resources stay, and are billed",
		[UNPAUSE] = "Unpause it, and delete what it has in the cloud",
		nullptr,
	};
	g_autofree char *title = g_strdup_printf("%s is paused", ref_text(object_ref(carrier)).text);
	g_autoptr(Doc) body = doc_new();
	doc_mark(body, 0, TONE_WARN,
	         "clusterctl move pauses what it moves. If this was moved, its cloud resources are alive "
	         "under another management cluster, and cleaning up would destroy them.");
	int chosen = LEAVE;
	TRY(request->face->choose(request->face->data, &(Question){ .title = title, .body = body }, choices, &chosen));
	*release = chosen == RELEASE;
	return chosen == LEAVE ? error_new(ERR_CANCELLED, "cancelled") : nullptr;
}

Error *pause_choose(Request *request, Graph *graph, Brief *brief)
{
	const cJSON *carrier = nullptr;
	ARRAY_EACH(const Node, node, graph->nodes)
		carrier = doomed_pause(graph, node) ?: carrier;
	brief->paused = carrier;
	if (!carrier && brief->options.release)
		return error_new(ERR_FAILED, "--release is for what is paused, and nothing in %s is",
		                 ref_text(brief->root).text);
	if (!carrier || brief->options.release)
		return nullptr;
	const RequestOptions *options = &request->options;
	bool allowed = options->allow && g_strv_contains(options->allow, RISK_PAUSED);
	if (request->face->choose && !options->yes && !options->dry_run && !allowed && !request->session->read_only)
		return ask(request, carrier, &brief->options.release);
	Error *refused = request_consent(request, RISK_PAUSED,
	                                 "unpause %s and clean up, although it may have been moved and be alive elsewhere",
	                                 ref_text(object_ref(carrier)).text);
	return error_hint(refused, "Or let it go without touching the cloud: --release");
}

static void unpause(Drain *drain, const cJSON *carrier)
{
	Node *node = graph_visit(drain->graph, nullptr, carrier, true);
	if (!graph_first(drain->graph, graph_text(drain->graph, "unpause %s", node->uid)))
		return;
	g_autoptr(cJSON) patch = JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_PAUSED), json_null() },
	                                     { ANNOTATION_PATH(ANNOTATION_KAMAJI_PAUSED), json_null() });
	if (object_is(carrier, KIND_CLUSTER) && json_get_bool(carrier, "spec.paused", false))
		json_set(patch, "spec.paused", json_bool(false));
	if (drain_outcome(drain, node, request_check_writers(drain->request, carrier, patch)) &&
	    drain_patch(drain, node, g_steal_pointer(&patch), "unpause"))
		drain_tell(drain, TONE_GOOD, node, "unpaused");
}

/* Its own annotation keeps each controller off when the Cluster is gone, and makes an interrupted drain ask again. */
static void keep_paused(Drain *drain, Node *node)
{
	if (!controller_of_kind(drain->graph->session->controllers, node->ref.kind) ||
	    object_annotation(node->object, ANNOTATION_PAUSED))
		return;
	drain_patch(drain, node, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_PAUSED), json_str("") }), "keep paused");
}

static bool is_cleanup(const Hold *hold)
{
	return hold->known && !hold->known->controller->built_in && !hold->known->marker;
}

static void strip(Drain *drain, Node *node)
{
	ARRAY_EACH(const Hold, hold, node->holds)
		if (is_cleanup(hold))
			drain_remove_finalizer(drain, node, hold->name);
}

/* A firewall or a VPC that is in no cluster may still serve the one that was moved. */
static bool is_loose(Graph *graph, const Node *node)
{
	CloudId cloud;
	return kind_cloud(node->ref.kind, &cloud) && !node_cluster(graph, node);
}

/* A pause on an owner covers all that goes with it, whether or not upstream would honour it there. */
static GHashTable *released_nodes(Graph *graph)
{
	GHashTable *released = g_hash_table_new(nullptr, nullptr);
	for (guint before = -1; before != g_hash_table_size(released);) {
		before = g_hash_table_size(released);
		ARRAY_EACH(Node, node, graph->nodes) {
			bool covered =
			    doomed_pause(graph, node) || is_loose(graph, node) || g_hash_table_contains(released, node->parent);
			JSON_EACH(owner, node->object, "metadata.ownerReferences")
				covered |=
				    g_hash_table_contains(released, g_hash_table_lookup(graph->by_uid, json_get_str(owner, "uid", "")));
			if (covered && node->doomed)
				g_hash_table_add(released, node);
		}
	}
	return released;
}

Error *pause_check_release(Graph *graph)
{
	g_autoptr(GHashTable) released = released_nodes(graph);
	const Error *hidden = graph_hides_parts(graph);
	if (hidden)
		return error_new(ERR_FAILED, "nothing is released while some of it cannot be read: %s", hidden->message);
	ARRAY_EACH(const Node, node, graph->nodes) {
		if (!node->doomed || g_hash_table_contains(released, node) ||
		    !controller_of_kind(graph->session->controllers, node->ref.kind))
			continue;
		ARRAY_EACH(const Hold, hold, node->holds)
			if (hold->known && hold->known->cloud)
				return error_hint(error_new(ERR_FAILED, "%s is not paused, so it would be cleaned up in the cloud",
				                            ref_text(node->ref).text),
				                  "Pause its Cluster to release that too, or name only what is paused");
	}
	return nullptr;
}

/* As clusterctl move does, finalizers come off before the deletion, so that no controller ever sees one pending. */
static void prepare_release(Drain *drain)
{
	g_autoptr(GHashTable) released = released_nodes(drain->graph);
	ARRAY_EACH(Node, node, drain->graph->nodes)
		if (g_hash_table_contains(released, node))
			keep_paused(drain, node);
	ARRAY_EACH(Node, node, drain->waits->len || drain->obstacles->len ? nullptr : drain->graph->nodes)
		if (g_hash_table_contains(released, node) && !node->deleting)
			strip(drain, node);
}

void pause_settle(Drain *drain)
{
	if (drain->brief->options.release) {
		prepare_release(drain);
		return;
	}
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();
	g_ptr_array_extend(nodes, drain->graph->nodes, nullptr, nullptr);
	ARRAY_EACH(const Node, node, nodes) {
		const cJSON *carrier = doomed_pause(drain->graph, node),
		            *cluster = carrier ? node_cluster(drain->graph, node) : nullptr;
		if (carrier)
			unpause(drain, carrier);
		if (json_get_bool(cluster, "spec.paused", false))
			unpause(drain, cluster);
	}
}

void pause_release(Drain *drain, Node *node)
{
	ARRAY_EACH(const Hold, hold, node->holds) {
		if (!hold->known)
			drain_force(drain, node, hold);
		else if (hold->edges->len)
			drain_delete_due(drain, hold);
		else if (hold->known->controller->built_in)
			drain_wait_for(drain, node, "going");
		else
			drain_remove_finalizer(drain, node, hold->name);
	}
}
