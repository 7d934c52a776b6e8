#include <slipway/base/clock.h>
#include <slipway/operations/reconcile.h>

/* Every wait here ends with a change; this only bounds the cost of a missed one. */
constexpr int RECHECK_MS = 5000;
constexpr int LISTING_PATIENCE_MS = 120'000;

typedef struct {
	Request *request;
	bool in_person;    /* run each first pass on this thread, where it can ask for consent */
	GHashTable *asked; /* a Ref * to the version that holds a request for another leader, or to "" */
	unsigned term;     /* the core's, when those were asked for */
} Settling;

static Error *send_request(Request *request, Ref ref, cJSON **out)
{
	g_autofree char *stamp = clock_format_precise();
	g_autoptr(cJSON) patch = JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_RECONCILE), json_str(stamp) });
	return store_patch(request->store, ref, patch, out);
}

Error *wake_object(Request *request, Ref ref)
{
	return send_request(request, ref, nullptr);
}

Error *object_run_by(Request *request, const cJSON *object, RunBy *out)
{
	Engine *engine = request->session->engine;
	g_autoptr(cJSON) cluster = nullptr;
	if (!engine_manages(engine, object, nullptr) && !object_is(object, KIND_CLUSTER))
		TRY(store_find(request->store, REF(KIND_CLUSTER, object_namespace(object), object_cluster_name(object)),
		               &cluster));
	return engine_run_by(engine, object_kind(object), engine_manages(engine, object, cluster), out);
}

Error *await_core(Request *request, EngineState *out)
{
	Engine *engine = request->session->engine;
	engine_start(engine);
	for (;;) {
		EngineState state = *out = engine_state(engine);
		if (state.role == ROLE_LEADING || state.role == ROLE_FOLLOWING)
			return nullptr;
		if (state.role == ROLE_STANDING_BY)
			return error_new(ERR_FAILED, "the core cannot run here: %s", state.reason);
		TRY(error_wrap(request_wait(request, RECHECK_MS), "start the core"));
	}
}

static bool is_ours(Engine *engine, const Entry *entry)
{
	const Reconciler *reconciler = engine_reconciler(engine, entry->ref.kind);
	if (!reconciler || reconciler->cleanup_only)
		return false;
	/* While that cannot be told, it is waited for and not passed over. */
	RunBy run_by;
	g_autoptr(Error) unknown = engine_run_by(engine, entry->ref.kind, true, &run_by);
	return unknown || run_by == RUN_BY_SLIPWAY;
}

/* The entry, then what it owns that is ours, owners first. */
static GPtrArray *family_of(Session *session, const Entry *root)
{
	GPtrArray *family = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref);
	g_autoptr(GHashTable) seen = g_hash_table_new(ref_key_hash, ref_key_equal);
	g_ptr_array_add(family, entry_ref(root));
	g_hash_table_add(seen, (Ref *)&root->ref);
	ARRAY_EACH(const Entry, owner, family) {
		g_autoptr(GPtrArray) owned = cache_owned_by(session->cache, nullptr, owner->ref);
		ARRAY_EACH(const Entry, entry, owned)
			if (!g_hash_table_contains(seen, &entry->ref) && is_ours(session->engine, entry)) {
				g_ptr_array_add(family, entry_ref(entry));
				g_hash_table_add(seen, (Ref *)&entry->ref);
			}
	}
	return family;
}

/* A Machine passes on what its parts wait for, and a MachineDeployment what its sets do. */
static bool is_spoken_for(const Settling *settling, const Entry *entry)
{
	for (int i = 0; i < entry->owner_count; i++)
		if ((str_eq(entry->owners[i].kind, KIND_MACHINE) || str_eq(entry->owners[i].kind, KIND_MACHINE_DEPLOYMENT)) &&
		    g_hash_table_contains(settling->asked, &entry->owners[i]))
			return true;
	return false;
}

/* A pass that an operator asks for stops for consent at whatever holds up a Machine's removal. Where the Machine is
 * only a part of what they named, that is an ordinary wait in a rollout. */
static bool is_left_to_the_core(const Entry *entry, const Entry *root)
{
	return entry != root && str_eq(entry->ref.kind, KIND_MACHINE);
}

static Error *ask_once(Settling *settling, const Entry *entry, bool quietly)
{
	Ref ref = entry->ref;
	if (g_hash_table_contains(settling->asked, &ref))
		return nullptr;
	Request *request = settling->request;
	g_autoptr(cJSON) stamped = nullptr;
	if (!is_spoken_for(settling, entry))
		request_follow(request, ref);
	if (!settling->term) {
		engine_reserve(request->session->engine, ref, false);
		if (!quietly)
			TRY(error_ignore(send_request(request, ref, &stamped), ERR_NOT_FOUND));
	} else if (settling->in_person && !quietly) {
		PassOptions options = request_pass_options(request);
		g_autoptr(Error) outcome = engine_run(request->session->engine, ref, &options, nullptr);
		if (outcome && !error_retryable(outcome))
			return error_wrap(g_steal_pointer(&outcome), "%s", ref_text(ref).text);
	} else {
		engine_wake(request->session->engine, ref);
	}
	g_hash_table_insert(settling->asked, ref_copy(ref),
	                    g_strdup(json_get_str(stamped, "metadata.resourceVersion", "")));
	return nullptr;
}

/* The latest request is ours or a later one, whose answer covers ours. Stamps are not compared: clocks differ, and
 * people write them by hand. */
static bool leader_has_answered(const Settling *settling, const Entry *entry, const cJSON *object,
                                const cJSON *progress)
{
	const char *asked_at = g_hash_table_lookup(settling->asked, &entry->ref);
	return progress && g_ascii_strtoull(entry->version, nullptr, 10) >= g_ascii_strtoull(asked_at, nullptr, 10) &&
	       str_eq(json_get_str(progress, "request", ""), object_annotation(object, ANNOTATION_RECONCILE) ?: "") &&
	       json_get_int(progress, "generation", 0) >= json_get_int(object, "metadata.generation", 0);
}

/* Null when it is done, ERR_WAITING while it may still get there. */
static Error *verdict_on(Settling *settling, const Entry *entry)
{
	static const char *const paths[] = { "metadata.uid", "metadata.generation", ANNOTATION_PATH(ANNOTATION_PROGRESS),
		                                 (ANNOTATION_PATH(ANNOTATION_RECONCILE)), nullptr };
	Engine *engine = settling->request->session->engine;
	bool leading = settling->term, busy = leading && engine_is_busy(engine, entry->ref);
	/* The passes that follow from an operator's request are waited for too. */
	if (busy && settling->in_person)
		engine_hurry(engine, entry->ref);
	g_autoptr(cJSON) object = entry_pick(entry, paths);
	g_autoptr(cJSON) progress = engine_progress(engine, object);
	/* What has gone meanwhile has lost its live progress, and its annotation is from before its last pass. */
	g_autoptr(Entry) still_there = cache_get(settling->request->session->cache, entry->ref);
	if (!still_there)
		return error_new(ERR_WAITING, "%s is gone", ref_text(entry->ref).text);
	bool answered = leading ? !busy && engine_state(engine).term == settling->term
	                        : leader_has_answered(settling, entry, object, progress);
	if (!answered)
		return error_new(ERR_WAITING, "%s: %s", ref_text(entry->ref).text,
		                 json_get_str(progress, "message", "a pass is due"));
	if (!is_spoken_for(settling, entry))
		request_show_progress(settling->request, entry->ref, progress);
	const char *state = json_get_str(progress, "state", "done");
	if (str_eq(state, "done") && !entry->deleted)
		return nullptr;
	bool final = tone_of_progress(state) == TONE_BAD || str_eq(state, "paused");
	return error_new(final ? ERR_FAILED : ERR_WAITING, "%s: %s", ref_text(entry->ref).text,
	                 json_get_str(progress, "message", entry->deleted ? "being deleted" : state));
}

static Error *look_at(Settling *settling, Ref ref)
{
	Request *request = settling->request;
	EngineState core;
	TRY(await_core(request, &core));
	/* What was asked of one leader is not answered by the next, and the last one's "done" would pass for an answer. */
	if (core.term != settling->term)
		g_hash_table_remove_all(settling->asked);
	settling->term = core.term;
	g_autoptr(Entry) root = cache_get(request->session->cache, ref);
	if (!root) {
		g_autoptr(cJSON) object = nullptr;
		TRY(store_get(request->store, ref, &object));
		return error_new(ERR_WAITING, "%s has not reached the cache", ref_text(ref).text);
	}
	g_autoptr(GPtrArray) family = family_of(request->session, root);
	ARRAY_EACH(const Entry, entry, family)
		TRY(ask_once(settling, entry, is_left_to_the_core(entry, root)));
	g_autoptr(Error) waiting = nullptr;
	ARRAY_EACH(const Entry, entry, family) {
		Error *verdict = verdict_on(settling, entry);
		if (!verdict)
			continue;
		if (verdict->kind != ERR_WAITING)
			return verdict;
		/* The deepest says most. */
		error_free(waiting);
		waiting = verdict;
	}
	return g_steal_pointer(&waiting);
}

static Error *settle(Settling *settling, Ref ref)
{
	for (;;) {
		g_autoptr(Error) verdict = look_at(settling, ref);
		if (!error_retryable(verdict))
			return g_steal_pointer(&verdict);
		TRY(error_wrap(request_wait(settling->request, RECHECK_MS), "%s", verdict->message));
	}
}

static Error *load_managed_kinds(Session *session)
{
	const Reconciler *const *all = engine_parts(session->engine)->reconcilers;
	for (const Reconciler *const *reconciler = all; *reconciler; reconciler++)
		cache_want(session->cache, (*reconciler)->kind);
	for (const Reconciler *const *reconciler = all; *reconciler; reconciler++)
		TRY(error_ignore(cache_await(session->cache, (*reconciler)->kind, clock_ms() + LISTING_PATIENCE_MS),
		                 ERR_DENIED));
	return nullptr;
}

static Error *plan_pass(Request *request, GHashTable *planned, Ref ref)
{
	if (g_hash_table_contains(planned, &ref))
		return nullptr;
	g_hash_table_add(planned, ref_copy(ref));
	PassOptions options = request_pass_options(request);
	g_autoptr(cJSON) progress = nullptr;
	g_autoptr(Error) outcome = engine_run(request->session->engine, ref, &options, &progress);
	if (progress) {
		g_autoptr(Doc) doc = doc_new();
		doc_add(doc, 0, TONE_HEADING, "%s", ref_text(ref).text);
		doc_add_progress(doc, 1, progress);
		request_show(request, doc);
	}
	return error_wrap(error_ignore(g_steal_pointer(&outcome), ERR_WAITING), "%s", ref_text(ref).text);
}

/* Clusters go first, since their members wait to be owned. */
static Error *plan_passes(Request *request, const GPtrArray *refs)
{
	g_autoptr(GHashTable) planned = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, nullptr);
	ARRAY_EACH(const Ref, ref, refs)
		if (str_eq(ref->kind, KIND_CLUSTER))
			TRY(plan_pass(request, planned, *ref));
	ARRAY_EACH(const Ref, ref, refs) {
		TRY(plan_pass(request, planned, *ref));
		g_autoptr(Entry) root = cache_get(request->session->cache, *ref);
		g_autoptr(GPtrArray) family = root ? family_of(request->session, root) : nullptr;
		ARRAY_EACH(const Entry, entry, family)
			TRY(plan_pass(request, planned, entry->ref));
	}
	return nullptr;
}

static Error *see_through(Request *request, const GPtrArray *refs, bool in_person)
{
	if (!refs->len)
		return nullptr;
	if (!request->options.dry_run) {
		ARRAY_EACH(const Ref, ref, refs)
			request_follow(request, *ref);
		engine_start(request->session->engine);
	}
	TRY(load_managed_kinds(request->session));
	if (request->options.dry_run)
		return plan_passes(request, refs);
	g_autoptr(GHashTable) asked = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, g_free);
	Settling settling = { request, in_person, asked };
	ARRAY_EACH(const Ref, ref, refs)
		TRY(settle(&settling, *ref));
	return nullptr;
}

Error *reconcile_until_ready(Request *request, const GPtrArray *refs)
{
	return see_through(request, refs, false);
}

/* Starting the core lists every kind and wakes every managed object, which costs more than a pass that is soon done.
 * Whatever has to be waited for is left to the core. */
static Error *try_one_pass(Request *request, Ref ref, bool *done)
{
	PassOptions options = request_pass_options(request);
	g_autoptr(cJSON) progress = nullptr;
	request_follow(request, ref);
	g_autoptr(Error) outcome = engine_run_briefly(request->session->engine, ref, &options, &progress);
	*done = json_is(progress, "state", "done");
	if (*done)
		request_show_progress(request, ref, progress);
	if (!outcome || error_retryable(outcome) || outcome->kind == ERR_CANCELLED)
		return nullptr;
	return error_wrap(g_steal_pointer(&outcome), "%s", ref_text(ref).text);
}

static Error *reconcile_in_person(Request *request, Ref ref, bool solitary)
{
	bool done = false;
	if (solitary && !request->options.dry_run)
		TRY(try_one_pass(request, ref, &done));
	if (done)
		return nullptr;
	g_autoptr(GPtrArray) refs = g_ptr_array_new();
	g_ptr_array_add(refs, &ref);
	engine_reserve(request->session->engine, ref, !request->options.dry_run);
	Error *err = see_through(request, refs, true);
	engine_reserve(request->session->engine, ref, false);
	return err;
}

Error *reconcile_object(Request *request, Ref ref)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	RunBy run_by;
	TRY(object_run_by(request, object, &run_by));
	const Reconciler *reconciler = engine_reconciler(request->session->engine, ref.kind);
	const Controller *controller = controller_of_kind(request->session->controllers, ref.kind);
	if (reconciler && run_by == RUN_BY_NOBODY && controller)
		return error_new(ERR_FAILED, "nothing runs %s: %s is not installed. Install it, or adopt the cluster",
		                 ref_text(ref).text, controller->title);
	if (!reconciler || run_by != RUN_BY_SLIPWAY) {
		TRY(wake_object(request, ref));
		if (!request->options.dry_run)
			request_say(request, TONE_GOOD, "Annotated %s to wake %s", ref_text(ref).text,
			            controller ? controller->title : "its controller");
		return nullptr;
	}
	ref = object_ref(object);
	Error *err = reconcile_in_person(request, ref, reconciler->solitary);
	if (object_deleting(object))
		err = error_ignore(err, ERR_NOT_FOUND);
	if (!err && !request->options.dry_run)
		request_say(request, TONE_GOOD, "%s is %s", ref_text(ref).text,
		            object_deleting(object) ? "gone" : "reconciled");
	return err;
}
