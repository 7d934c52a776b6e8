/* Moves that skip what was owed, each with a consent of its own. */
#include "drain.h"

#define ANNOTATION_SKIP_DRAIN "machine.cluster.x-k8s.io/exclude-node-draining"
#define ANNOTATION_SKIP_DETACH "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"

/* How long something is given to finish by itself, in seconds since its deletion began. */
constexpr int UNKNOWN_OWNER_PATIENCE_S = 10;
constexpr int MACHINE_PATIENCE_S = 120;
constexpr int ALLOWED_PATIENCE_S = 2;

/* True once it is allowed. Until the patience has run out it only waits. */
static bool consents(Drain *drain, const Node *node, const char *risk, int patience_s, const char *text)
{
	const RequestOptions *options = &drain->request->options;
	if (options->allow && g_strv_contains(options->allow, risk))
		patience_s = MIN(patience_s, ALLOWED_PATIENCE_S);
	int64_t left_s = patience_s - node_deleting_for(node);
	if (left_s <= 0 || options->dry_run)
		return drain_outcome(drain, node, request_consent(drain->request, risk, "%s", text));
	Error *waiting = error_new(ERR_WAITING, "it may yet finish by itself; if not, --allow %s would %s", risk, text);
	return drain_outcome(drain, node, error_retry_after(waiting, (int)left_s * 1000));
}

void drain_force(Drain *drain, Node *node, const Hold *hold)
{
	Graph *graph = drain->graph;
	const char *leaves = hold->known ? hold_leaves(graph, node, hold) : "its owner's clean-up undone";
	const char *text = graph_text(graph, "remove the finalizer %s from %s with no clean-up, which leaves %s",
	                              hold->name, ref_text(node->ref).text, leaves ?: "its work undone");
	if (!hold->known)
		drain_tell(drain, TONE_BUSY, node, graph_text(graph, "held by %s, of no known controller", hold->name));
	if (!consents(drain, node, RISK_FORCE_FINALIZER, hold->known ? 0 : UNKNOWN_OWNER_PATIENCE_S, text))
		return;
	g_autoptr(cJSON) detail = JSON_OBJECT({ "finalizer", json_str(hold->name) });
	if (drain_outcome(drain, node,
	                  request_journal(drain->request, "force finalizer", node->ref, node->object, detail)) &&
	    drain_remove_finalizer(drain, node, hold->name))
		drain_tell(drain, TONE_WARN, node, graph_text(graph, "that leaves %s", leaves ?: "its work undone"));
}

static void annotate(Drain *drain, Node *node, const char *key, cJSON *value, const char *purpose, const char *said)
{
	cJSON *annotations = cJSON_CreateObject();
	json_set_member(annotations, key, value);
	if (drain_patch(drain, node, JSON_OBJECT({ "metadata.annotations", annotations }), purpose))
		drain_tell(drain, TONE_GOOD, node, said);
}

static bool control_plane_is_unserved(Graph *graph, const Node *machine)
{
	const cJSON *owner = nullptr;
	const Controller *controller = controller_of_kind(graph->session->controllers, KIND_KUBEADM_CONTROL_PLANE);
	Server server = controller_server(graph, controller, nullptr);
	if (reader_get(graph->reader, object_owner(machine->object, KIND_KUBEADM_CONTROL_PLANE), &owner) && !owner)
		return true;
	return server == SERVER_ABSENT || server == SERVER_UNHEALTHY;
}

static void lift_hook(Drain *drain, Node *node, const char *hook)
{
	Graph *graph = drain->graph;
	const cJSON *cluster = node_cluster(graph, node);
	bool etcd = g_str_has_suffix(hook, "/kcp-cleanup"), unserved = etcd && control_plane_is_unserved(graph, node);
	/* An etcd that is going whole needs no member removed. */
	bool safe = unserved && (cluster ? object_deleting(cluster) : !reader_unread(graph->reader)->len);
	const char *text = graph_text(graph, "lift the hook %s from %s%s", hook, ref_text(node->ref).text,
	                              etcd ? ", which leaves a dead etcd member" : " before its owner has finished");
	if (safe || consents(drain, node, etcd ? RISK_SKIP_ETCD : RISK_SKIP_HOOK, unserved ? 0 : MACHINE_PATIENCE_S, text))
		annotate(drain, node, hook, json_null(), graph_text(graph, "lift the hook %s from", strchr(hook, '/') + 1),
		         graph_text(graph, "hook %s lifted", hook));
}

/* Only under Cluster API's own controller: slipway's steps for a Machine ask for these consents themselves. */
bool drain_machine_holds(Drain *drain, Node *node, const Hold *hold)
{
	const Blocker *hooked = node_blocker(node, CAUSE_HOOK_PENDING),
	              *undrained = node_blocker(node, CAUSE_DRAIN_BLOCKED);
	if (hold->server == SERVER_SLIPWAY || (!hooked && !undrained))
		return false;
	drain_tell(drain, TONE_BUSY, node, (hooked ?: undrained)->summary);
	g_autoptr(GPtrArray) hooks = machine_hooks(node->object);
	ARRAY_EACH(const cJSON, hook, hooks)
		lift_hook(drain, node, hook->string);
	if (hooked)
		return true;
	const char *skip =
	    object_annotation(node->object, ANNOTATION_SKIP_DRAIN) ? ANNOTATION_SKIP_DETACH : ANNOTATION_SKIP_DRAIN;
	if (object_annotation(node->object, skip))
		return false;
	const char *text = graph_text(drain->graph, "delete %s without waiting for its Pods and volumes to leave",
	                              ref_text(node->ref).text);
	if (consents(drain, node, RISK_SKIP_EVICTION, MACHINE_PATIENCE_S, text))
		annotate(drain, node, skip, json_str(""),
		         str_eq(skip, ANNOTATION_SKIP_DRAIN) ? "skip draining" : "skip detaching the volumes of",
		         "will not wait for its Node to empty");
	return true;
}
