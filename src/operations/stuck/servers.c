/* Who serves a finalizer, and why they have not removed it. */
#include "graph.h"

#include <slipway/base/clock.h>
#include <slipway/reconcile/buckets.h>

constexpr int HEALTH_LASTS_MS = 5000;

Server controller_server(Graph *graph, const Controller *controller, const char **evidence)
{
	static const Server servers[] = {
		[CONTROLLER_ABSENT] = SERVER_ABSENT,
		[CONTROLLER_UNHEALTHY] = SERVER_UNHEALTHY,
		[CONTROLLER_HEALTHY] = SERVER_HEALTHY,
	};
	const char *key = graph_text(graph, "health %s %s", controller->id, controller->lease ?: "");
	cJSON *finding = g_hash_table_lookup(graph->findings->health, key);
	if (graph_first(graph, key) && json_get_int(finding, "until", 0) <= clock_ms()) {
		ControllerHealth health;
		g_autofree char *text = nullptr;
		Error *err = controller_health(graph->store, controller, &health, &text);
		/* Few may read kube-system, and Kubernetes' own controllers are rarely at fault. */
		bool assumed = err && controller->built_in;
		finding = JSON_OBJECT({ "server", json_int(assumed ? SERVER_HEALTHY
		                                           : err   ? SERVER_UNKNOWN
		                                                   : servers[health]) },
		                      { "evidence", json_str(text) },
		                      { "until", json_int(err && !assumed ? 0 : clock_ms() + HEALTH_LASTS_MS) });
		g_hash_table_insert(graph->findings->health, g_strdup(key), finding);
		if (assumed)
			error_free(err);
		else
			reader_note(graph->reader, nullptr, err);
	}
	if (evidence)
		*evidence = graph_text(graph, "%s", json_get_str(finding, "evidence", ""));
	return json_get_int(finding, "server", SERVER_UNKNOWN);
}

static Server upstream_server(Graph *graph, const Node *node, Hold *hold)
{
	Controller controller = *hold->known->controller;
	if (controller.per_driver) {
		const char *driver = storage_driver_of(graph, node);
		hold->evidence = "Nothing says which driver made it: its class is gone";
		if (!driver)
			return SERVER_ABSENT;
		g_autofree char *lease = cosi_driver_lease(driver);
		controller.lease = graph_text(graph, "%s", lease);
		controller.label = str_eq(driver, DRIVER_LINODE) ? LINODE_DRIVER_LABEL : nullptr;
	}
	return controller_server(graph, &controller, &hold->evidence);
}

bool hold_has_steps(const Graph *graph, const Node *node, const Hold *hold)
{
	const Reconciler *reconciler = engine_reconciler(graph->session->engine, node->ref.kind);
	return reconciler && reconciler_removes(reconciler, hold->name) && !storage_is_foreign(graph, node);
}

const char *hold_leaves(Graph *graph, const Node *node, const Hold *hold)
{
	const cJSON *storage = json_get(node->object, "status.storage");
	if (!node->deleting || !hold->known)
		return nullptr;
	if (!object_is(node->object, KIND_TENANT_CONTROL_PLANE) || !hold->known->cloud || !storage)
		return hold->known->leaves;
	return graph_text(graph, "%s: schema %s and user %s in DataStore %s", hold->known->leaves,
	                  json_get_str(storage, "setup.schema", "(unrecorded)"),
	                  json_get_str(storage, "setup.user", "(unrecorded)"),
	                  tenant_data_store(node->object).name ?: "(unrecorded)");
}

static void block_on_controller(Graph *graph, Node *node, const Hold *hold, const char *summary, const char *repair)
{
	bool can_drain = hold->known->harmless || hold_has_steps(graph, node, hold);
	const char *owes = hold->known->owes ?: "remove the finalizer";
	Blocker blocker = {
		.cause = hold->server == SERVER_UNHEALTHY ? CAUSE_CONTROLLER_UNHEALTHY : CAUSE_CONTROLLER_ABSENT,
		.at = node,
		.summary = summary,
		.evidence = hold->evidence,
		.remedy = repair,
	};
	if (node->deleting) {
		blocker.forcing = hold_leaves(graph, node, hold);
		blocker.remedy = can_drain ? graph_text(graph, "%s; or drain it, and slipway will %s", repair, owes)
		                           : graph_text(graph, "%s, so that it can %s", repair, owes);
	}
	graph_block(graph, blocker);
}

static void block_on_cloud(Graph *graph, Node *node, const Hold *hold, const char *words, const char *evidence)
{
	graph_block(graph, (Blocker){
	                       .cause = CAUSE_CLOUD_ERROR,
	                       .at = node,
	                       .summary = words,
	                       .evidence = evidence,
	                       .remedy = "Fix what the message names; it is tried again by itself",
	                       .forcing = hold_leaves(graph, node, hold),
	                   });
}

static int64_t event_time(const cJSON *event)
{
	const char *made = json_get_str(event, "eventTime", json_get_str(event, "metadata.creationTimestamp", nullptr));
	return clock_parse(json_get_str(event, "series.lastObservedTime", json_get_str(event, "lastTimestamp", made)));
}

/* The latest since its deletion began. A cluster-scoped object's are kept in the namespace "default". */
static const cJSON *latest_warning(Graph *graph, const Node *node)
{
	const char *namespace = str_empty(node->ref.namespace) ? "default" : node->ref.namespace;
	const cJSON *latest = nullptr;
	int64_t since = clock_parse(json_get_str(node->object, "metadata.deletionTimestamp", nullptr));
	ARRAY_EACH(
	    const cJSON, event,
	    reader_query(graph->reader, QUERY(.kind = KIND_EVENT, .namespace = namespace, .fields = "type=Warning"))) {
		const cJSON *about = json_get(event, "involvedObject");
		bool named = json_is(about, "name", node->ref.name) && json_is(about, "kind", kind_name(node->ref.kind));
		bool current = event_time(event) >= since || strstr(json_get_str(event, "reason", ""), "Delete");
		if (named && str_eq(json_get_str(about, "uid", node->uid), node->uid) && current &&
		    event_time(event) >= event_time(latest))
			latest = event;
	}
	return latest;
}

static void diagnose_cloud(Graph *graph, Node *node, const Hold *hold)
{
	const cJSON *event = latest_warning(graph, node);
	const char *failure = object_failure(node->object);
	if (event)
		block_on_cloud(graph, node, hold, json_get_str(event, "message", "its clean-up fails"),
		               graph_text(graph, "Warning Event %s, last seen %s ago; %s is healthy",
		                          json_get_str(event, "reason", ""), clock_age(clock_unix() - event_time(event)).text,
		                          hold->known->controller->title));
	else if (failure)
		block_on_cloud(graph, node, hold, failure,
		               graph_text(graph, "Its status says so, and %s is healthy", hold->known->controller->title));
}

/* Upstream's controllers give up on an object whose owner was forced away. */
static const char *missing_owner(Graph *graph, const Node *node, const Hold *hold)
{
	const cJSON *found = nullptr;
	if (!hold->known->needs || !node->deleting)
		return nullptr;
	Ref cluster = REF(KIND_CLUSTER, node->ref.namespace, object_cluster_name(node->object));
	Ref owner = str_eq(hold->known->needs, KIND_CLUSTER) ? cluster : object_owner(node->object, hold->known->needs);
	if (reader_get(graph->reader, owner, &found) && !found)
		return kind_name(hold->known->needs);
	return cluster.name && reader_get(graph->reader, cluster, &found) && !found ? "Cluster" : nullptr;
}

static void diagnose_healthy(Graph *graph, Node *node, Hold *hold)
{
	if (node->no_token || node_pause(graph, node))
		return;
	const char *part = storage_missing_part(graph, node);
	if (hold->known->cloud && !hold->edges->len && !part)
		diagnose_cloud(graph, node, hold);
	const char *owner = part ?: node->blockers->len ? nullptr : missing_owner(graph, node, hold);
	hold->ignored = owner;
	if (!owner || !hold_has_turn(hold))
		return;
	hold->evidence = graph_text(graph, "Its %s no longer exists, or never owned it", owner);
	block_on_controller(graph, node, hold,
	                    graph_text(graph, "%s ignores it without its %s", hold->known->controller->title, owner),
	                    graph_text(graph, "Restore its %s", owner));
}

static void diagnose_slipway(Graph *graph, Node *node, Hold *hold)
{
	Engine *engine = graph->session->engine;
	if (node->no_token || node->blockers->len || node_pause(graph, node))
		return;
	g_autoptr(cJSON) progress = engine_progress(engine, node->object);
	const char *state = json_get_str(progress, "state", "");
	bool current = json_get_bool(progress, "deleting", false) == node->deleting;
	if (current && (str_eq(state, "failed") || str_eq(state, "retrying") || str_eq(state, "consent"))) {
		block_on_cloud(graph, node, hold, graph_text(graph, "%s", json_get_str(progress, "message", state)),
		               "slipway's latest pass over it ended so");
		Blocker *blocker = array_at(node->blockers, 0);
		if (blocker && str_eq(state, "consent"))
			blocker->remedy = "Drain it, which asks for your consent";
		return;
	}
	bool led = true;
	if (!node->deleting || hold_has_turn(hold))
		reader_note(graph->reader, nullptr, engine_is_led(engine, &led));
	if (led)
		return;
	hold->evidence = "It is managed by slipway, and no slipway leads";
	block_on_controller(graph, node, hold, "no slipway is running", "Open the console, or run slipway serve");
}

void diagnose_hold(Graph *graph, Node *node, Hold *hold)
{
	const char *title = hold->known->controller->title;
	bool ours = hold_has_steps(graph, node, hold) &&
	            engine_manages(graph->session->engine, node->object, node_cluster(graph, node));
	if (hold->known->marker && node->deleting && !hold->edges->len && !hold->unsure && !ours) {
		hold->server = SERVER_ABSENT;
		hold->evidence = graph_text(graph, "What %s protected is gone", hold->name);
		hold->ignored = true;
		graph_block(graph, (Blocker){
		                       .cause = CAUSE_CONTROLLER_ABSENT,
		                       .at = node,
		                       .summary = graph_text(graph, "nothing is left to remove %s", hold->name),
		                       .evidence = "It comes off when another object is cleaned up, and that object is gone",
		                       .remedy = "Drain it: the finalizer protects nothing now",
		                   });
		return;
	}
	hold->server = upstream_server(graph, node, hold);
	if (hold->server == SERVER_ABSENT && ours)
		hold->server = SERVER_SLIPWAY;
	diagnose_credentials(graph, node, hold);
	if (node->deleting && object_is(node->object, KIND_MACHINE))
		diagnose_machine(graph, node, hold);

	bool turn = !node->deleting || hold_has_turn(hold);
	if (hold->server == SERVER_SLIPWAY)
		diagnose_slipway(graph, node, hold);
	else if (hold->server == SERVER_HEALTHY)
		diagnose_healthy(graph, node, hold);
	else if (hold->server == SERVER_ABSENT && turn)
		block_on_controller(graph, node, hold, graph_text(graph, "%s is not installed", title),
		                    graph_text(graph, "Install %s", title));
	else if (hold->server == SERVER_UNHEALTHY && turn)
		block_on_controller(graph, node, hold, graph_text(graph, "%s is not running", title),
		                    graph_text(graph, "Repair %s", title));
}
