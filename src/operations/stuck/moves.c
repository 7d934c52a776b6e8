/* What a round does about one deleting object. */
#include "drain.h"

#include <slipway/base/clock.h>

/* A Pod whose deadline is further off than this, or further past, is not waited for. */
constexpr int GRACE_PATIENCE_S = 900;

static bool write_made(Drain *drain, const Node *node, Error *outcome)
{
	drain->moved |= !outcome;
	return drain_outcome(drain, node, outcome);
}

void drain_delete(Drain *drain, Node *node)
{
	if (!drain_outcome(drain, node, bypass_open(drain, node, "DELETE")))
		return;
	Propagation propagation = object_has_finalizer(node->object, "orphan") ? DELETE_ORPHAN : DELETE_BACKGROUND;
	if (write_made(drain, node, store_delete(drain->request->store, node->ref, node->uid, propagation)))
		drain_tell(drain, TONE_GOOD, node, node->holds->len ? "deletion begun" : "deleted");
}

void drain_reword(Drain *drain, const char *purpose, const Node *node)
{
	GPtrArray *writes = drain->request->gate.writes;
	if (writes->len)
		str_replace((char **)&writes->pdata[writes->len - 1],
		            g_strjoin(" ", purpose, ref_text(node->ref).text, nullptr));
}

bool drain_patch(Drain *drain, Node *node, cJSON *patch, const char *purpose)
{
	g_autoptr(cJSON) guarded = patch;
	json_set(guarded, "metadata.uid", json_str(node->uid));
	if (!drain_outcome(drain, node, bypass_open(drain, node, "UPDATE")))
		return false;
	Error *err = store_patch(drain->request->store, node->ref, guarded, nullptr);
	if (!err)
		drain_reword(drain, purpose, node);
	return write_made(drain, node, error_ignore(err, ERR_NOT_FOUND));
}

/* A Namespace keeps some finalizers in its spec, which only a subresource can change. */
static Error *finalize_namespace(Store *store, cJSON *namespace, const char *name)
{
	cJSON *finalizers = json_get(namespace, "spec.finalizers"), *held = json_find(finalizers, "", name);
	if (!held)
		return nullptr;
	cJSON_Delete(cJSON_DetachItemViaPointer(finalizers, held));
	g_autofree char *path = nullptr;
	TRY(store_path(store, object_ref(namespace), &path));
	str_replace(&path, g_strconcat(path, "/finalize", nullptr));
	return store_request(store, "PUT", path, nullptr, namespace, nullptr);
}

static Error *remove_finalizer(Store *store, const Node *node, const char *name)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(store_find(store, node->ref, &object));
	if (!str_eq(object_uid(object), node->uid))
		return nullptr;
	if (object_is(object, KIND_NAMESPACE) && !object_has_finalizer(object, name))
		return finalize_namespace(store, object, name);
	return store_remove_finalizer(store, &object, name);
}

bool drain_remove_finalizer(Drain *drain, Node *node, const char *name)
{
	/* A dry run does not show every write to the next walk. */
	const char *key = graph_text(drain->graph, "%s %s", node->uid, name);
	if (drain->request->options.dry_run && !g_hash_table_add(drain->told, g_strdup(key))) {
		drain_wait_for(drain, node, "going");
		return false;
	}
	if (!drain_outcome(drain, node, bypass_open(drain, node, "UPDATE")) ||
	    !write_made(drain, node, remove_finalizer(drain->request->store, node, name)))
		return false;
	drain_tell(drain, TONE_GOOD, node, graph_text(drain->graph, "finalizer %s removed", name));
	return true;
}

/* One edge is enough, and the next walk shows whether another loop is left. */
static void break_cycle(Drain *drain, Node *node)
{
	if (drain->moved)
		return;
	cJSON *references = json_copy(json_get(node->object, "metadata.ownerReferences"));
	JSON_EACH(reference, references, "") {
		const Node *owner = g_hash_table_lookup(drain->graph->by_uid, json_get_str(reference, "uid", ""));
		if (owner && node_blocker(owner, CAUSE_OWNERSHIP_CYCLE))
			json_set(reference, "blockOwnerDeletion", json_bool(false));
	}
	if (drain_patch(
	        drain, node,
	        JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(node->object, "metadata.resourceVersion")) },
	                    { "metadata.ownerReferences", references }),
	        "unset blockOwnerDeletion on"))
		drain_tell(drain, TONE_GOOD, node, "no longer blocks its owner's deletion");
}

static void stop_at(Drain *drain, const Node *node, const Blocker *blocker)
{
	bool own = ref_equal(blocker->ref, node->ref);
	drain_outcome(drain, node,
	              error_new(ERR_FAILED, "%s%s%s. %s", own ? "" : ref_text(blocker->ref).text, own ? "" : ": ",
	                        blocker->summary, blocker->remedy));
}

static void await_pod(Drain *drain, const Node *node, const Blocker *blocker)
{
	int64_t left = clock_parse(json_get_str(node->object, "metadata.deletionTimestamp", nullptr)) - clock_unix();
	if (ABS(left) > GRACE_PATIENCE_S) {
		stop_at(drain, node, blocker);
		return;
	}
	drain_tell(drain, TONE_BUSY, node, "stopping");
	drain_wait_for(drain, node, blocker->summary);
}

static bool waits_for_others(const Node *node)
{
	ARRAY_EACH(const Hold, hold, node->holds)
		if (hold->edges->len || hold->unsure)
			return true;
	return false;
}

/* Gets the dead webhooks out of the way of what is to be deleted next. True if any of it can be. */
static bool clear_the_way(Drain *drain, const Hold *hold)
{
	bool clear = !hold->edges->len;
	ARRAY_EACH(const Edge, edge, hold->edges)
		if (edge->type == EDGE_DUE && !edge->to->deleting)
			clear |= drain_outcome(drain, edge->to, bypass_open(drain, edge->to, "DELETE"));
	return clear;
}

void drain_delete_due(Drain *drain, const Hold *hold)
{
	ARRAY_EACH(const Edge, edge, hold->edges)
		if (edge->type == EDGE_DUE && !edge->to->deleting)
			drain_delete(drain, edge->to);
}

/* For a finalizer that nobody serves, and that slipway has no steps for. */
static void stand_in(Drain *drain, Node *node, const Hold *hold)
{
	if (hold->edges->len)
		drain_delete_due(drain, hold);
	else if (!hold->known->harmless || hold->unsure)
		drain_force(drain, node, hold);
	else if (!strstr(hold->name, ".topology.") ||
	         drain_outcome(drain, node, delete_unused_templates(drain->graph, node)))
		drain_remove_finalizer(drain, node, hold->name);
}

static void drain_hold(Drain *drain, Node *node, const Hold *hold)
{
	if (!hold->known) {
		if (!waits_for_others(node))
			drain_force(drain, node, hold);
		return;
	}
	if (!hold_has_turn(hold) || !clear_the_way(drain, hold))
		return;
	if (!hold->edges->len && !drain_outcome(drain, node, bypass_open(drain, node, "UPDATE")))
		return;
	if (object_is(node->object, KIND_MACHINE) && drain_machine_holds(drain, node, hold))
		return;
	bool unserved = hold->server == SERVER_ABSENT || hold->server == SERVER_UNHEALTHY || hold->ignored;
	if (!unserved || hold_has_steps(drain->graph, node, hold))
		drain_serve(drain, node, hold);
	else if (hold->known->controller->built_in)
		drain_outcome(drain, node, error_new(ERR_FAILED, "kube-controller-manager is not running: %s", hold->evidence));
	else
		stand_in(drain, node, hold);
}

void drain_node(Drain *drain, Node *node)
{
	const cJSON *pause = node->holds->len ? node_pause(drain->graph, node) : nullptr;
	const Blocker *grace = node_blocker(node, CAUSE_GRACE_PERIOD), *api = node_blocker(node, CAUSE_API_UNAVAILABLE);
	/* A dead conversion webhook hides contents, just as a dead API does. */
	ARRAY_EACH(const Blocker, blocker, node->blockers)
		if (blocker->cause == CAUSE_WEBHOOK_UNAVAILABLE && str_eq(blocker->ref.kind, KIND_CRD))
			api = blocker;
	if (pause && drain->brief->paused && drain->brief->options.release)
		pause_release(drain, node);
	else if (pause)
		drain_outcome(drain, node, error_new(ERR_FAILED, "%s was paused meanwhile", ref_text(object_ref(pause)).text));
	else if (node_blocker(node, CAUSE_OWNERSHIP_CYCLE))
		break_cycle(drain, node);
	else if (grace)
		await_pod(drain, node, grace);
	else if (api)
		stop_at(drain, node, api);
	else if (!node->holds->len)
		drain_wait_for(drain, node, "going");
	else
		ARRAY_EACH(const Hold, hold, node->holds)
			drain_hold(drain, node, hold);
}
