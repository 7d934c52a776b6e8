/* A finalizer that someone serves: its own controller, which is woken; another slipway; or the step tables, here. */
#include "drain.h"

#include <slipway/base/clock.h>
#include <slipway/operations/reconcile.h>

constexpr int FIRST_RETRY_MS = 250;
constexpr int LONGEST_RETRY_MS = 10'000;
constexpr int LISTINGS_LAST_MS = 5000;

/* The latest try at one finalizer. It is made again only when something has changed, or its time has come. */
typedef struct {
	guint situation;
	Error *outcome;
	int64_t again_at_ms;
	int repeats;
	bool made;
} Attempt;

void attempt_free(void *attempt)
{
	error_free(((Attempt *)attempt)->outcome);
	g_free(attempt);
}

static guint situation(const Node *node, const Hold *hold)
{
	guint hash = node->holds->len * 31 + node->refusals->len;
	ARRAY_EACH(const Edge, edge, hold->edges)
		hash = hash * 31 + g_str_hash(edge->to->uid) + edge->to->deleting;
	return hash;
}

static Attempt *attempt_at(Drain *drain, const char *purpose, const Node *node, const Hold *hold)
{
	const char *key = graph_text(drain->graph, "%s %s %s", purpose, node->uid, hold->name);
	Attempt *attempt = g_hash_table_lookup(drain->attempts, key);
	if (!attempt || attempt->situation != situation(node, hold)) {
		attempt = g_new0(Attempt, 1);
		attempt->situation = situation(node, hold);
		g_hash_table_insert(drain->attempts, g_strdup(key), attempt);
	}
	return attempt;
}

static const char *token_for(Drain *drain, const Node *node, const Hold *hold)
{
	const char *fault = token_fault(drain->graph, node, hold);
	return fault ? g_hash_table_lookup(drain->brief->tokens, fault) : nullptr;
}

/* The core's passes lack the operator's token, and their failing for want of it is no news. */
static void follow(Drain *drain, const Node *node, const Hold *hold)
{
	if (str_empty(token_for(drain, node, hold)))
		request_follow(drain->request, node->ref);
	else
		request_follow_own(drain->request, node->ref);
}

static Error *run_steps(Drain *drain, const Node *node, const Hold *hold, bool as_leader)
{
	Request *request = drain->request;
	PassOptions options = request_pass_options(request);
	options.drain = !as_leader;
	options.token = token_for(drain, node, hold);
	if (clock_ms() >= drain->listings_end_ms) {
		g_hash_table_remove_all(drain->listings);
		drain->listings_end_ms = clock_ms() + LISTINGS_LAST_MS;
	}
	options.listings = drain->listings;
	g_autoptr(cJSON) progress = nullptr;
	if (!request->options.dry_run)
		follow(drain, node, hold);
	Error *outcome = engine_run(request->session->engine, node->ref, &options, &progress);
	if (node->no_token && str_empty(options.token) &&
	    (error_is(outcome, ERR_DENIED) || error_is(outcome, ERR_NOT_FOUND)))
		return error_hint(outcome, "Restore the Secret, or give a token for the same account with --token-file");
	if (!outcome && progress)
		drain_tell(drain, TONE_GOOD, node, "cleaned up, and its finalizer removed");
	return outcome;
}

static void clean_up(Drain *drain, const Node *node, const Hold *hold, bool as_leader)
{
	Request *request = drain->request;
	Attempt *attempt = attempt_at(drain, "clean", node, hold);
	bool first = !attempt->made;
	if (first || (!request->options.dry_run && clock_ms() >= attempt->again_at_ms)) {
		guint writes = request->gate.writes->len;
		error_free(attempt->outcome);
		attempt->outcome = run_steps(drain, node, hold, as_leader);
		attempt->made = true;
		drain->moved |= first && (!attempt->outcome || request->gate.writes->len > writes);
		/* With nothing to show for it, the steps left this object to someone else. */
		if (!attempt->outcome && !first && request->gate.writes->len == writes && !as_leader)
			attempt->outcome = error_new(ERR_FAILED, "slipway cannot do what %s stands for here", hold->name);
		g_autofree char *webhook = attempt->outcome ? webhook_named_in(attempt->outcome->message) : nullptr;
		bool final = attempt->outcome && !error_retryable(attempt->outcome) && !webhook;
		int64_t backoff_ms = MIN(FIRST_RETRY_MS << MIN(attempt->repeats, 6), LONGEST_RETRY_MS);
		attempt->repeats++;
		attempt->again_at_ms =
		    final ? INT64_MAX : clock_ms() + ((attempt->outcome ? attempt->outcome->retry_after_ms : 0) ?: backoff_ms);
	}
	drain->again_ms = MIN(drain->again_ms, MAX(attempt->again_at_ms - clock_ms(), 1));
	if (drain_outcome(drain, node, attempt->outcome ? error_copy(attempt->outcome) : nullptr))
		drain_wait_for(drain, node, "going");
}

/* Someone who may not wake it can still wait for it. */
static void wake_once(Drain *drain, const Node *node, const Hold *hold)
{
	Attempt *attempt = attempt_at(drain, "wake", node, hold);
	if (!attempt->made && !drain->request->options.dry_run)
		error_free(wake_object(drain->request, node->ref));
	attempt->made = true;
}

static void await_controller(Drain *drain, const Node *node, const Hold *hold)
{
	const Controller *controller = hold->known->controller;
	const Blocker *refused = node_blocker(node, CAUSE_CLOUD_ERROR);
	/* The plan goes on to what Kubernetes is certain to delete, where that needs more than deleting. */
	ARRAY_EACH(const Edge, edge, controller->built_in && drain->request->options.dry_run ? hold->edges : nullptr)
		if (edge->type != EDGE_USER && !edge->to->deleting && edge->to->holds->len)
			drain_delete(drain, edge->to);
	if (!controller->built_in || object_is(node->object, KIND_NAMESPACE))
		wake_once(drain, node, hold);
	const char *what =
	    hold->server == SERVER_UNKNOWN
	        ? graph_text(drain->graph,
	                     "%s has yet to remove %s; whether it is running could not be read, so slipway only waits",
	                     controller->title, hold->name)
	    : refused ? graph_text(drain->graph, "%s reports: %s", controller->title, refused->summary)
	              : graph_text(drain->graph, "%s has yet to remove %s", controller->title, hold->name);
	drain_tell(drain, refused ? TONE_WARN : TONE_BUSY, node, what);
	drain_wait_for(drain, node, what);
}

static void follow_leader(Drain *drain, const Node *node, const Hold *hold)
{
	g_autoptr(cJSON) progress = engine_progress(drain->request->session->engine, node->object);
	bool current = json_get_bool(progress, "deleting", false);
	if (node->no_token || (current && json_is(progress, "state", "consent"))) {
		clean_up(drain, node, hold, false);
		return;
	}
	bool woken = attempt_at(drain, "wake", node, hold)->made;
	wake_once(drain, node, hold);
	bool answered =
	    woken && current && json_is(progress, "request", object_annotation(node->object, ANNOTATION_RECONCILE) ?: "");
	if (current)
		request_show_progress(drain->request, node->ref, progress);
	if (answered && json_is(progress, "state", "failed"))
		drain_outcome(drain, node, error_new(ERR_FAILED, "%s", json_get_str(progress, "message", "the leader failed")));
	else
		drain_wait_for(drain, node,
		               current ? json_get_str(progress, "message", "the leader is at work")
		                       : "the leader has yet to begin");
}

static void serve_managed(Drain *drain, const Node *node, const Hold *hold)
{
	Engine *engine = drain->request->session->engine;
	if (drain->request->options.dry_run) {
		clean_up(drain, node, hold, false);
		return;
	}
	follow(drain, node, hold);
	engine_start(engine);
	EngineRole role = engine_state(engine).role;
	drain->awaits_core |= role == ROLE_STARTING;
	if (role == ROLE_STARTING)
		drain_outcome(drain, node, error_new(ERR_WAITING, "the core is starting"));
	else if (role == ROLE_FOLLOWING)
		follow_leader(drain, node, hold);
	else
		clean_up(drain, node, hold, role == ROLE_LEADING);
}

void drain_serve(Drain *drain, Node *node, const Hold *hold)
{
	bool able = (hold->server == SERVER_HEALTHY || hold->server == SERVER_UNKNOWN) && !hold->ignored;
	if (hold->server == SERVER_SLIPWAY)
		serve_managed(drain, node, hold);
	else if (able && !(node->no_token && hold_has_steps(drain->graph, node, hold)))
		await_controller(drain, node, hold);
	else
		clean_up(drain, node, hold, false);
}
