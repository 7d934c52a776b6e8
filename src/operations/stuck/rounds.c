#include "drain.h"

#include <slipway/base/clock.h>

/* Waits end with a change to something watched; this bounds the cost of one that is not. */
constexpr int RECHECK_MS = 5000;
constexpr int WEBHOOK_SETTLES_MS = 300;
constexpr int WATCHES_AT_MOST = 24;
constexpr int REASONS_SHOWN = 8;

Ref dependent_ref(const cJSON *dependent)
{
	return REF(str_intern(json_get_str(dependent, "kind", "")), json_get_str(dependent, "namespace", ""),
	           json_get_str(dependent, "name", ""));
}

void drain_tell(Drain *drain, Tone tone, const Node *node, const char *text)
{
	char *line = g_strdup_printf("%s  %s", ref_text(node->ref).text, text);
	if (g_hash_table_add(drain->told, line) && !drain->request->options.dry_run)
		request_say(drain->request, tone, "%s", line);
}

static void on_change(const WatchEvent *event, void *data)
{
	Drain *drain = data;
	if (event->type == WATCH_LISTING || event->type == WATCH_TROUBLE)
		return;
	drain->changed = true;
	request_poke(drain->request);
}

static void watch(Drain *drain, const Node *node)
{
	if (drain->request->options.dry_run || g_hash_table_contains(drain->watches, node->uid))
		return;
	if (g_hash_table_size(drain->watches) >= WATCHES_AT_MOST) {
		drain->again_ms = MIN(drain->again_ms, RECHECK_MS / 2);
		return;
	}
	const char *by_name = graph_text(drain->graph, "metadata.name=%s", node->ref.name);
	const Query *query =
	    QUERY(.kind = node->ref.kind, .namespace = node->ref.namespace, .fields = by_name, .metadata_only = true);
	g_hash_table_insert(drain->watches, g_strdup(node->uid),
	                    store_watch(drain->request->session->store, query, on_change, drain));
}

void drain_wait_for(Drain *drain, const Node *node, const char *what)
{
	g_ptr_array_add(drain->waits, g_strdup_printf("%s: %s", ref_text(node->ref).text, what));
	watch(drain, node);
	ARRAY_EACH(const Hold, hold, node->holds)
		ARRAY_EACH(const Edge, edge, hold->edges)
			if (edge->type == EDGE_DUE && !edge->to->deleting)
				watch(drain, edge->to);
}

bool drain_outcome(Drain *drain, const Node *node, Error *outcome)
{
	g_autoptr(Error) err = outcome;
	if (!err)
		return true;
	char *webhook = webhook_named_in(err->message);
	/* The next walk knows that it is dead; and a bypass takes a moment to reach the API server's admission. */
	if (webhook) {
		g_hash_table_add(drain->findings->dead_webhooks, webhook);
		err->kind = ERR_UNAVAILABLE;
		err->retry_after_ms = WEBHOOK_SETTLES_MS;
	}
	if (err->kind == ERR_CANCELLED && !drain->fatal) {
		drain->fatal = g_steal_pointer(&err);
	} else if (error_retryable(err)) {
		int soon_ms = err->kind == ERR_CONFLICT ? 50 : err->kind == ERR_UNAVAILABLE ? 1000 : RECHECK_MS;
		drain->again_ms = MIN(drain->again_ms, err->retry_after_ms ?: soon_ms);
		drain_wait_for(drain, node, err->message);
	} else if (g_hash_table_add(drain->stopped, (Node *)node)) {
		g_ptr_array_add(drain->obstacles, g_strdup_printf("%s: %s", ref_text(node->ref).text, err->message));
	}
	return false;
}

/* A user that was forced away, or failed early, leaves its finalizer on the Secret. */
static Error *release_secret(Drain *drain, const cJSON *dependent)
{
	Ref ref = REF(KIND_SECRET, json_get_str(dependent, "secret.namespace", ""),
	              json_get_str(dependent, "secret.name", nullptr));
	g_autoptr(cJSON) secret = nullptr;
	g_autofree char *finalizer = secret_finalizer(dependent_ref(dependent));
	TRY(error_ignore(store_find(drain->request->store, ref, &secret), ERR_DENIED));
	return object_has_finalizer(secret, finalizer) ? store_remove_finalizer(drain->request->store, &secret, finalizer)
	                                               : nullptr;
}

typedef enum { OWNERS_NONE, OWNERS_GONE, OWNERS_GOING, OWNERS_LIVING } Owners;

static Error *owners_of(Drain *drain, const Node *node, Owners *out)
{
	*out = OWNERS_NONE;
	JSON_EACH(reference, node->object, "metadata.ownerReferences") {
		const char *uid = json_get_str(reference, "uid", "");
		const cJSON *owner = nullptr;
		if (!reader_get(drain->graph->reader, object_resolve(node->object, reference), &owner))
			return error_new(ERR_FAILED, "its owner could not be read");
		bool going = object_deleting(owner) ||
		             (!g_hash_table_contains(drain->settled, uid) && json_find(drain->brief->dependents, "uid", uid));
		*out = MAX(*out, !str_eq(object_uid(owner), uid) ? OWNERS_GONE : going ? OWNERS_GOING : OWNERS_LIVING);
	}
	return nullptr;
}

/* Does the garbage collector's work for it, and leaves what has found another owner since it was recorded. */
static void collect(Drain *drain, const cJSON *dependent, Node *node)
{
	Owners owners;
	if (node->deleting || !drain_outcome(drain, node, owners_of(drain, node, &owners)) || owners == OWNERS_GOING)
		return;
	if (owners == OWNERS_LIVING || (owners == OWNERS_NONE && json_get(dependent, "collected"))) {
		drain_tell(drain, TONE_WARN, node, "stays: it no longer depends on this alone");
		g_hash_table_add(drain->settled, g_strdup(node->uid));
		drain->moved = true;
	} else {
		drain_delete(drain, node);
	}
}

/* While the root is there, its graph holds all that can move. */
static Error *add_dependents(Drain *drain, bool root_gone, GHashTable *left)
{
	JSON_EACH(dependent, drain->brief->dependents, "") {
		const char *uid = json_get_str(dependent, "uid", "");
		Node *node = g_hash_table_lookup(drain->graph->by_uid, uid);
		if (g_hash_table_contains(drain->settled, uid) ||
		    (!root_gone && !drain->pause_pending &&
		     (!json_get(dependent, "secret") || json_get(dependent, "collected"))))
			continue;
		if (!node)
			TRY(graph_add(drain->graph, dependent_ref(dependent), &node));
		if (node && str_eq(node->uid, uid)) {
			node_doom(node);
			g_hash_table_insert(left, node, dependent);
			continue;
		}
		/* Another object of that name would hold the Secret by the same finalizer. */
		if (!node)
			TRY(release_secret(drain, dependent));
		g_hash_table_add(drain->settled, g_strdup(uid));
	}
	return nullptr;
}

/* A namespace deletes its contents in no order, which is how clusters lose their credentials; so they go first. */
static void begin(Drain *drain, Node *root)
{
	bool clusters = false;
	ARRAY_EACH(Node, node, object_is(root->object, KIND_NAMESPACE) ? drain->graph->nodes : nullptr) {
		if (!object_is(node->object, KIND_CLUSTER) || node->parent != root)
			continue;
		clusters = true;
		if (!node->deleting)
			drain_delete(drain, node);
	}
	if (!clusters || (drain->request->options.dry_run && drain->waits->len))
		drain_delete(drain, root);
}

static void move(Drain *drain, Node *root, GHashTable *left)
{
	ARRAY_EACH(Node, node, drain->graph->nodes) {
		const cJSON *dependent = g_hash_table_lookup(left, node);
		if (drain->fatal)
			return;
		if (node->deleting && (dependent || node->parent || node == root))
			drain_node(drain, node);
		else if (dependent && !root)
			collect(drain, dependent, node);
	}
	if (root && !root->deleting && !drain->fatal)
		begin(drain, root);
}

static Error *play_round(Drain *drain, bool *done)
{
	const Brief *brief = drain->brief;
	g_autoptr(GHashTable) left = g_hash_table_new(nullptr, nullptr);
	const cJSON *object = nullptr;
	Node *root = nullptr;
	reader_expect_again(drain->graph->reader, drain->reads ?: brief->reads);
	expect_webhook_configurations(drain->graph->reader);
	if (!reader_get(drain->graph->reader, brief->root, &object) || str_eq(object_uid(object), brief->root_uid))
		TRY(graph_add(drain->graph, brief->root, &root));
	if (root)
		node_doom(root);
	TRY(add_dependents(drain, !root, left));
	*done = !root && !g_hash_table_size(left);
	if (*done)
		return nullptr;
	if (!drain->pause_pending)
		graph_diagnose(drain->graph);
	cJSON_Delete(drain->reads);
	drain->reads = reader_settle(drain->graph->reader);
	if (drain->pause_pending) {
		pause_settle(drain);
		drain->pause_pending = drain->waits->len || drain->obstacles->len;
		drain->moved = !drain->pause_pending;
	} else {
		move(drain, root, left);
	}
	return g_steal_pointer(&drain->fatal);
}

static char *list_reasons(const char *opening, const GPtrArray *reasons)
{
	GString *text = g_string_new(opening);
	for (guint i = 0; i < MIN(reasons->len, REASONS_SHOWN); i++)
		g_string_append_printf(text, "%s%s", reasons->len > 1 ? "\n  " : " ", (char *)reasons->pdata[i]);
	if (reasons->len > REASONS_SHOWN)
		g_string_append_printf(text, "\n  and %u more", reasons->len - REASONS_SHOWN);
	return g_string_free(text, false);
}

static Error *blocked(Drain *drain)
{
	ARRAY_EACH(const Blocker, blocker, drain->graph->blockers)
		if (blocker->cause == CAUSE_IN_USE || !drain->obstacles->len)
			g_ptr_array_add(drain->obstacles, g_strdup_printf("%s: %s. %s", ref_text(blocker->ref).text,
			                                                  blocker->summary, blocker->remedy));
	ARRAY_EACH(const Unread, unread, reader_unread(drain->graph->reader))
		g_ptr_array_add(drain->obstacles, g_strdup(unread->error->message));
	g_autofree char *text =
	    list_reasons(drain->request->options.dry_run ? "It would stop at:" : "blocked:", drain->obstacles);
	return error_new(ERR_FAILED, "%s", text);
}

static bool has_changed(const Drain *drain)
{
	return drain->changed ||
	       (drain->awaits_core && engine_state(drain->request->session->engine).role != ROLE_STARTING);
}

static Error *sleep_until_changed(Drain *drain)
{
	int64_t until_ms = clock_ms() + (drain->moved ? 0 : drain->again_ms);
	Error *err = nullptr;
	do
		err = request_wait(drain->request, MAX(until_ms - clock_ms(), 0));
	while (!err && !has_changed(drain) && clock_ms() < until_ms);
	if (!error_is(err, ERR_WAITING))
		return err;
	ARRAY_EACH(const char, obstacle, drain->obstacles)
		g_ptr_array_add(drain->waits, g_strdup(obstacle));
	g_autofree char *text = list_reasons(drain->waits->len ? ", waiting for" : "", drain->waits);
	str_replace(&err->message, g_strconcat(err->message, text, nullptr));
	return err;
}

static gboolean is_not_in_graph(void *uid, void *, void *graph)
{
	return !g_hash_table_contains(((Graph *)graph)->by_uid, uid);
}

static Error *next_round(Drain *drain, bool *done)
{
	g_autoptr(Graph) graph = graph_new(drain->request, drain->findings);
	g_autoptr(GPtrArray) waits = g_ptr_array_new_with_free_func(g_free),
	                     obstacles = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) stopped = g_hash_table_new(nullptr, nullptr);
	g_autoptr(GHashTable) listings =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
	drain->graph = graph;
	drain->waits = waits;
	drain->obstacles = obstacles;
	drain->stopped = stopped;
	drain->listings = listings;
	drain->listings_end_ms = 0;
	drain->moved = false;
	drain->changed = false;
	drain->awaits_core = false;
	drain->again_ms = RECHECK_MS;

	Error *err = play_round(drain, done);
	if (error_retryable(err) && !error_is_conversion(err) && !drain->request->options.dry_run) {
		g_ptr_array_add(waits, g_strdup(err->message));
		drain->again_ms = 1000;
		g_clear_pointer(&err, error_free);
	}
	if (err || *done)
		return err;
	bool unreachable = false;
	ARRAY_EACH(const Unread, unread, reader_unread(graph->reader))
		unreachable |= error_retryable(unread->error) && !error_is_conversion(unread->error);
	/* Another drain, or a controller, may have moved things on since this round's reads: only a second look is final.
	 */
	bool halted = !drain->moved && !waits->len && !unreachable, again = halted && !drain->halted;
	drain->halted = halted;
	if (halted)
		return again && !drain->request->options.dry_run ? nullptr : blocked(drain);
	*done = drain->request->options.dry_run && !drain->moved;
	g_hash_table_foreach_remove(drain->watches, is_not_in_graph, graph);
	return *done ? nullptr : sleep_until_changed(drain);
}

Error *drain_run(Request *request, const Brief *brief)
{
	g_autoptr(Findings) findings = findings_new();
	g_autoptr(GHashTable) attempts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, attempt_free);
	g_autoptr(GHashTable) settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	Drain drain = {
		request, brief, findings, attempts, .settled = settled, .told = told, .pause_pending = brief->paused
	};
	g_autoptr(GHashTable) watches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)watch_stop);
	drain.watches = watches;
	Error *err = nullptr;
	for (bool done = false; !done && !err;)
		err = next_round(&drain, &done);
	cJSON_Delete(drain.reads);
	return err;
}
