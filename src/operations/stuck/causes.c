/* Finds the root causes in a graph. An object that only waits for another is none. */
#include "graph.h"

#include <slipway/base/clock.h>

#define KIND_API_SERVICE "APIService.apiregistration.k8s.io"

static const struct {
	const char *code, *words;
} causes[] = {
	[CAUSE_CONTROLLER_ABSENT] = { "controller-absent", "controller missing" },
	[CAUSE_CONTROLLER_UNHEALTHY] = { "controller-unhealthy", "controller down" },
	[CAUSE_PAUSED] = { "paused", "paused" },
	[CAUSE_CREDENTIALS_MISSING] = { "credentials-missing", "credentials missing" },
	[CAUSE_CLOUD_ERROR] = { "cloud-error", "cloud refuses" },
	[CAUSE_IN_USE] = { "in-use", "still in use" },
	[CAUSE_HOOK_PENDING] = { "hook-pending", "hook pending" },
	[CAUSE_DRAIN_BLOCKED] = { "drain-blocked", "Node will not drain" },
	[CAUSE_WEBHOOK_UNAVAILABLE] = { "webhook-unavailable", "webhook down" },
	[CAUSE_API_UNAVAILABLE] = { "api-unavailable", "API service down" },
	[CAUSE_OWNERSHIP_CYCLE] = { "ownership-cycle", "ownership cycle" },
	[CAUSE_UNKNOWN_FINALIZER] = { "unknown-finalizer", "unknown finalizer" },
	[CAUSE_GRACE_PERIOD] = { "grace-period", "Pod still stopping" },
	[CAUSE_NOT_READY] = { "not-ready", "not ready" },
};

const char *cause_code(Cause cause)
{
	return causes[cause].code;
}

const char *cause_words(Cause cause)
{
	return causes[cause].words;
}

void graph_block(Graph *graph, Blocker blocker)
{
	if (!blocker.ref.kind)
		blocker.ref = blocker.at->ref;
	if (!graph_first(graph, graph_text(graph, "%d %s %s", blocker.cause, blocker.ref.kind, ref_text(blocker.ref).text)))
		return;
	Blocker *kept = g_memdup2(&blocker, sizeof blocker);
	g_ptr_array_add(graph->blockers, kept);
	g_ptr_array_add(blocker.at->blockers, kept);
}

const Blocker *node_blocker(const Node *node, Cause cause)
{
	ARRAY_EACH(const Blocker, blocker, node->blockers)
		if (blocker->cause == cause)
			return blocker;
	return nullptr;
}

static void diagnose_pause(Graph *graph, Node *node)
{
	const cJSON *carrier = node_pause(graph, node);
	if (!carrier)
		return;
	const char *annotation =
	    object_annotation(carrier, ANNOTATION_PAUSED) ? ANNOTATION_PAUSED : ANNOTATION_KAMAJI_PAUSED;
	Blocker blocker = {
		.cause = CAUSE_PAUSED,
		.ref = object_ref(carrier),
		.at = g_hash_table_lookup(graph->by_uid, object_uid(carrier)) ?: node,
		.summary = "it is paused, so no controller acts on it",
		.evidence = object_annotation(carrier, annotation) ? graph_text(graph, "It has the annotation %s", annotation)
		                                                   : "Its spec.paused is true",
		.remedy = "Unpause it, unless it was paused to be moved to another management cluster",
	};
	if (node->deleting) {
		blocker.remedy = "First learn whether it was moved and is alive elsewhere. Drain then offers to unpause it, "
		                 "which destroys its cloud resources, or to release it without touching the cloud";
		blocker.forcing = "all that it has in the cloud";
	}
	graph_block(graph, blocker);
}

/* The field manager that wrote the finalizer. */
static const char *finalizer_author(Graph *graph, const Node *node, const char *finalizer)
{
	const char *key = graph_text(graph, "v:\"%s\"", finalizer);
	JSON_EACH(entry, node->object, "metadata.managedFields")
		if (json_member(json_get(entry, "fieldsV1[f:metadata][f:finalizers]"), key))
			return json_get_str(entry, "manager", nullptr);
	return nullptr;
}

static void diagnose_unknown(Graph *graph, Node *node)
{
	const char *names = nullptr, *author = nullptr;
	ARRAY_EACH(const Hold, hold, node->holds) {
		if (hold->known)
			continue;
		names = names ? graph_text(graph, "%s or %s", names, hold->name) : hold->name;
		author = author ?: finalizer_author(graph, node, hold->name);
	}
	if (!names)
		return;
	graph_block(
	    graph,
	    (Blocker){
	        .cause = CAUSE_UNKNOWN_FINALIZER,
	        .at = node,
	        .summary = graph_text(graph, "no known controller removes %s", names),
	        .evidence = author ? graph_text(graph, "It was added by the field manager %s", author)
	                           : "Nothing records who added it",
	        .remedy =
	            "Find its owner and let it finish. If that is gone for good, drain removes just that finalizer, with "
	            "your consent",
	        .forcing = "its owner's clean-up undone, and the finalizer cannot be put back",
	    });
}

static void diagnose_users(Graph *graph, Node *node, const Hold *hold)
{
	ARRAY_EACH(const Edge, edge, hold->edges) {
		const Node *user = edge->to;
		if (edge->type != EDGE_USER || user->doomed)
			continue;
		const char *phase = json_get_str(user->object, "status.phase", "");
		bool finished = object_is(user->object, KIND_POD) && (str_eq(phase, "Succeeded") || str_eq(phase, "Failed"));
		graph_block(
		    graph,
		    (Blocker){
		        .cause = CAUSE_IN_USE,
		        .ref = user->ref,
		        .at = node,
		        .summary = graph_text(graph, "it still uses %s %s%s", kind_name(node->ref.kind), node->ref.name,
		                              finished ? ", though it has finished" : ""),
		        .evidence = graph_text(graph, "%s stays until the last user is gone, and this one is not being deleted",
		                               hold->name),
		        .remedy = graph_text(graph, "Delete %s, or move it to another %s; the rest follows by itself",
		                             ref_text(user->ref).text, kind_name(node->ref.kind)),
		        .forcing = hold->known->leaves,
		    });
	}
}

/* The next object on a path of foreground deletions that leads from `from` to `goal`, or null. */
static const Node *path_back(const Node *from, const Node *goal, GHashTable *seen)
{
	ARRAY_EACH(const Hold, hold, from->holds) {
		if (!from->deleting || !str_eq(hold->name, "foregroundDeletion"))
			continue;
		ARRAY_EACH(const Edge, edge, hold->edges)
			if (edge->to == goal || (g_hash_table_add(seen, edge->to) && path_back(edge->to, goal, seen)))
				return edge->to;
	}
	return nullptr;
}

static void diagnose_cycle(Graph *graph, Node *node)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
	const Node *next = path_back(node, node, seen);
	if (!next)
		return;
	graph_block(graph, (Blocker){
	                       .cause = CAUSE_OWNERSHIP_CYCLE,
	                       .at = node,
	                       .summary = graph_text(graph, "it waits for %s %s, and so in the end for itself",
	                                             kind_name(next->ref.kind), next->ref.name),
	                       .evidence = "Each has foregroundDeletion, and their blocking owner references form a loop",
	                       .remedy = "Unset blockOwnerDeletion on one reference of the loop, as drain does",
	                   });
}

static void diagnose_pod(Graph *graph, Node *node)
{
	const char *host = json_get_str(node->object, "spec.nodeName", nullptr);
	if (!host || !json_get_int(node->object, "metadata.deletionGracePeriodSeconds", 0))
		return;
	ARRAY_EACH(const Hold, hold, node->holds)
		if (!hold->known || !hold->known->controller->built_in || hold->edges->len)
			return;
	int64_t left = clock_parse(json_get_str(node->object, "metadata.deletionTimestamp", nullptr)) - clock_unix();
	Blocker blocker = {
		.cause = CAUSE_GRACE_PERIOD,
		.at = node,
		.summary = graph_text(graph, "it has %s more in which to stop", clock_age(left).text),
		.evidence = graph_text(graph, "It has no finalizer, and waits for the kubelet on Node %s", host),
		.remedy = graph_text(graph, "Wait, or shorten it: kubectl delete pod %s -n %s --grace-period=30",
		                     node->ref.name, node->ref.namespace),
		.forcing = "a process that may still run and write",
	};
	if (left < 0) {
		blocker.summary = graph_text(graph, "its Node has not confirmed that it stopped, %s past the deadline",
		                             clock_age(-left).text);
		blocker.remedy = graph_text(graph,
		                            "Check Node %s. If it is known to be off, taint it with "
		                            "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute",
		                            host);
	}
	graph_block(graph, blocker);
}

static void diagnose_api_services(Graph *graph, Node *namespace)
{
	ARRAY_EACH(const cJSON, service, reader_all(graph->reader, KIND_API_SERVICE, "")) {
		const cJSON *available = object_condition(service, "Available");
		if (!json_is(available, "status", "False"))
			continue;
		graph_block(graph,
		            (Blocker){
		                .cause = CAUSE_API_UNAVAILABLE,
		                .ref = object_ref(service),
		                .at = namespace,
		                .summary = "it does not answer, so no namespace can be proved empty",
		                .evidence = graph_text(graph, "%s: %s", json_get_str(available, "reason", "Unavailable"),
		                                       json_get_str(available, "message", "")),
		                .remedy = graph_text(
		                    graph, "Restore Service %s/%s, or delete the APIService if its server is gone for good",
		                    json_get_str(service, "spec.service.namespace", ""),
		                    json_get_str(service, "spec.service.name", "")),
		                .forcing = "contents that outlive the namespace, and return if its name is used again",
		            });
	}
}

static void diagnose_deleting(Graph *graph, Node *node)
{
	if (node->holds->len)
		diagnose_pause(graph, node);
	diagnose_unknown(graph, node);
	diagnose_cycle(graph, node);
	ARRAY_EACH(Hold, hold, node->holds) {
		if (!hold->known)
			continue;
		diagnose_users(graph, node, hold);
		diagnose_hold(graph, node, hold);
		ARRAY_EACH(const Edge, edge, hold->edges)
			if (edge->type == EDGE_DUE && !edge->to->deleting)
				diagnose_webhooks(graph, edge->to, "DELETE");
	}
	if (json_count(node->object, "metadata.finalizers"))
		diagnose_webhooks(graph, node, "UPDATE");
	if (object_is(node->object, KIND_POD))
		diagnose_pod(graph, node);
	if (object_is(node->object, KIND_NAMESPACE))
		diagnose_api_services(graph, node);
}

/* Leaves come first, so a part that explains it has been found by now. */
static void diagnose_unready(Graph *graph, Node *node)
{
	const char *reason = node_unready(graph, node);
	if (!reason)
		return;
	diagnose_pause(graph, node);
	Hold *hold = array_at(node->holds, 0);
	ARRAY_EACH(const Edge, edge, hold ? hold->edges : nullptr)
		if (edge->type != EDGE_USER && node_unready(graph, edge->to))
			return;
	if (hold)
		diagnose_hold(graph, node, hold);
	if (node->blockers->len || node->no_token || node_pause(graph, node))
		return;
	graph_block(graph, (Blocker){
	                       .cause = CAUSE_NOT_READY,
	                       .at = node,
	                       .summary = reason,
	                       .evidence = "These are its own words, from its status",
	                       .remedy = "Wait if it is new; else read its conditions and Events",
	                   });
}

void graph_diagnose(Graph *graph)
{
	ARRAY_EACH(Node, node, graph->nodes) {
		if (node->deleting)
			diagnose_deleting(graph, node);
		else if (graph->readiness && !node->doomed)
			diagnose_unready(graph, node);
	}
	if (graph->nodes->len)
		diagnose_conversion(graph, graph->nodes->pdata[graph->nodes->len - 1]);
}
