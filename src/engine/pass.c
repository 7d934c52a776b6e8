/* One pass: read, decide whether it is ours, add the finalizer, walk, record, release. */
#include "internal.h"

#include <slipway/base/text.h>
#include <slipway/engine/risk.h>

static void walk_set_object(Walk *walk, cJSON *object)
{
	if (!object)
		return;
	if (object != walk->pass.object)
		cJSON_Delete(walk->pass.object);
	walk->pass.object = object;
	/* A walk of one step, or one that sends nothing, does not stand in for the pass that a change calls for. */
	if (!walk->pass.gate->dry_run && !walk->options->only_step)
		g_ptr_array_add(walk->turn->versions, g_strdup(json_get_str(object, "metadata.resourceVersion", "")));
}

/* What others ask of the object, but for where the patch writes. */
static cJSON *wishes_beside(const cJSON *object, const cJSON *patch)
{
	static const char *const paths[] = { "spec", "metadata.labels", "metadata.annotations", "metadata.ownerReferences",
		                                 "metadata.deletionTimestamp" };
	cJSON *wishes = cJSON_CreateObject();
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		cJSON *value = json_copy(json_get(object, paths[i]));
		if (json_get(patch, paths[i]))
			json_merge(&value, json_get(patch, paths[i]));
		json_set(wishes, paths[i], value);
	}
	return wishes;
}

void walk_take_reply(Walk *walk, const cJSON *patch, cJSON *reply)
{
	/* A watch may skip to the reply's version, which counts as dealt with, so a change inside it would wake nobody. */
	g_autoptr(cJSON) before = wishes_beside(walk->pass.object, patch), after = wishes_beside(reply, patch);
	if (reply && !json_equal(before, after))
		pass_again_in(&walk->pass, 0);
	walk_set_object(walk, reply);
}

/* The finalizers on the object that this reconciler's clean-up satisfies. */
static GPtrArray *our_finalizers(const Walk *walk)
{
	const Reconciler *reconciler = walk->reconciler;
	GPtrArray *ours = g_ptr_array_new_with_free_func(g_free);
	JSON_EACH(held, walk->pass.object, "metadata.finalizers") {
		const char *name = json_get_str(held, "", "");
		if (reconciler_removes(reconciler, name))
			g_ptr_array_add(ours, g_strdup(name));
	}
	return ours;
}

static Error *load(Walk *walk)
{
	Pass *pass = &walk->pass;
	cJSON *object = nullptr;
	TRY(store_find(pass->store, pass->ref, &object));
	if (!object)
		return nullptr;
	walk_set_object(walk, object);
	pass->uid = g_strdup(object_uid(object));
	pass->deleting = object_deleting(object);
	pass->status =
	    cJSON_IsObject(json_get(object, "status")) ? json_copy(json_get(object, "status")) : cJSON_CreateObject();
	if (object_is(object, KIND_CLUSTER)) {
		pass->cluster = json_copy(object);
		return nullptr;
	}
	return store_find(pass->store, REF(KIND_CLUSTER, pass->ref.namespace, object_cluster_name(object)), &pass->cluster);
}

/* Whether there is anything here for slipway to walk. */
static Error *decide(Walk *walk, bool *ours)
{
	Pass *pass = &walk->pass;
	g_autoptr(GPtrArray) finalizers = our_finalizers(walk);
	if (pass->deleting ? !finalizers->len : walk->reconciler->cleanup_only)
		return nullptr;
	if (walk->options->drain && !pass->deleting)
		return error_new(ERR_FAILED, "%s is not being deleted", ref_text(pass->ref).text);
	RunBy run_by = RUN_BY_NOBODY;
	if (engine_manages(pass->engine, pass->object, pass->cluster))
		TRY(engine_run_by(pass->engine, pass->ref.kind, true, &run_by));
	pass->managed = run_by == RUN_BY_SLIPWAY;
	*ours = pass->managed || walk->options->drain;
	return *ours && walk->reconciler->claims ? walk->reconciler->claims(pass, ours) : nullptr;
}

static bool is_paused(const Pass *pass)
{
	return object_paused(pass->object) || json_get_bool(pass->cluster, "spec.paused", false);
}

static Error *refuse_unsupported(Pass *pass)
{
	g_autoptr(GPtrArray) fields = engine_unsupported_fields(pass->engine, pass->object);
	if (!fields->len)
		return nullptr;
	g_autofree char *names = g_strjoinv(", ", (char **)fields->pdata);
	return error_new(ERR_FAILED, "slipway does not implement %s. Remove %s, or leave this to the upstream controller",
	                 names, fields->len > 1 ? "them" : "it");
}

static Error *prepare(Walk *walk)
{
	Pass *pass = &walk->pass;
	if (is_paused(pass))
		TRY(pass_consent(pass, RISK_PAUSED,
		                 "Clean up %s, which is paused and may be alive under another management cluster",
		                 ref_text(pass->ref).text));
	if (pass->deleting)
		return nullptr;
	TRY(refuse_unsupported(pass));
	if (!walk->reconciler->finalizer)
		return nullptr;
	TRY(store_add_finalizer(pass->store, &pass->object, walk->reconciler->finalizer));
	walk_set_object(walk, pass->object);
	return nullptr;
}

static Error *release(Walk *walk)
{
	g_autoptr(GPtrArray) finalizers = our_finalizers(walk);
	ARRAY_EACH(const char, finalizer, finalizers)
		TRY(store_remove_finalizer(walk->pass.store, &walk->pass.object, finalizer));
	return nullptr;
}

static void conclude(Walk *walk, const char *state, const char *message, const char *request)
{
	g_autofree char *safe = message ? text_redact(message) : nullptr;
	json_set(walk->progress, "state", json_str(state));
	json_set(walk->progress, "message", json_str(safe));
	json_set(walk->progress, "risk", str_eq(state, "consent") ? json_str(walk->risk) : nullptr);
	json_set(walk->progress, "generation", json_copy(json_get(walk->pass.object, "metadata.generation")));
	json_set(walk->progress, "request", json_str(request));
}

static Error *write_status(Walk *walk, const cJSON *before)
{
	Pass *pass = &walk->pass;
	cJSON *change = json_merge_diff(before, pass->status);
	if (!change)
		return nullptr;
	g_autoptr(cJSON) patch = JSON_OBJECT({ "metadata.uid", json_str(pass->uid) }, { "status", change });
	cJSON *reply = nullptr;
	TRY(store_patch_status(pass->store, pass->ref, patch, &reply));
	walk_take_reply(walk, patch, reply);
	return nullptr;
}

/* The status and the progress annotation, each only if it changed. */
static Error *record(Walk *walk, const cJSON *status_before, const Error *outcome, bool walked)
{
	Pass *pass = &walk->pass;
	bool passing = error_is(outcome, ERR_CONFLICT) || error_is(outcome, ERR_CANCELLED);
	bool released = pass->deleting && walked && !outcome;
	if (!pass->managed || passing || released || walk->options->only_step)
		return nullptr;
	if (walked && walk->reconciler->report)
		walk->reconciler->report(pass, outcome);
	TRY(write_status(walk, status_before));
	if (pass->gate->dry_run)
		return nullptr;
	g_autofree char *text = json_print(walk->progress);
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_PROGRESS), json_str(text) }));
}

static Error *reconcile(Walk *walk)
{
	Pass *pass = &walk->pass;
	g_autoptr(cJSON) status_before = json_copy(pass->status);
	g_autofree char *request = g_strdup(object_annotation(pass->object, ANNOTATION_RECONCILE));
	g_autoptr(cJSON) last = engine_progress(pass->engine, pass->object);
	pass->requested |= request && !json_is(last, "request", request);
	walk_begin(walk);
	if (is_paused(pass) && !walk->options->drain) {
		conclude(walk, "paused", "Paused: slipway changes nothing until it is resumed", request);
		return record(walk, status_before, nullptr, false);
	}
	Error *outcome = prepare(walk);
	if (outcome)
		walk_retry(walk, outcome);
	else
		outcome = walk_steps(walk);
	if (!outcome && pass->deleting && !walk->options->only_step && (outcome = release(walk)))
		walk_retry(walk, outcome);
	if (error_is(outcome, ERR_CONFLICT))
		conclude(walk, "running", nullptr, nullptr);
	else
		conclude(walk, state_of(outcome), outcome ? outcome->message : nullptr, request);

	Error *unrecorded = error_ignore(record(walk, status_before, outcome, true), ERR_NOT_FOUND);
	if (!unrecorded)
		return outcome;
	walk_retry(walk, unrecorded);
	error_free(outcome);
	unrecorded = error_wrap(unrecorded, "record the outcome");
	conclude(walk, state_of(unrecorded), unrecorded->message, nullptr);
	return unrecorded;
}

/* Without this, the last pass's progress would read as current. */
static void report_no_start(Walk *walk, const Error *outcome)
{
	Pass *pass = &walk->pass;
	walk_retry(walk, outcome);
	g_autoptr(Entry) entry = cache_get(pass->engine->parts.cache, pass->ref);
	if (!entry || walk->options->drain || !engine_manages_entry(pass->engine, entry))
		return;
	g_autoptr(cJSON) known = entry_parse(entry);
	pass->uid = pass->uid ?: g_strdup(entry->uid);
	walk->progress = engine_progress(pass->engine, known) ?: cJSON_CreateObject();
	conclude(walk, state_of(outcome), outcome->message, json_get_str(walk->progress, "request", nullptr));
}

static void walk_clear(Walk *walk)
{
	g_ptr_array_unref(walk->scopes);
	g_ptr_array_unref(walk->journal_ids);
	g_free(walk->note);
	g_free((char *)walk->pass.uid);
	cJSON_Delete(walk->progress);
	cJSON_Delete(walk->pass.object);
	cJSON_Delete(walk->pass.status);
	cJSON_Delete(walk->pass.cluster);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

Error *pass_run(Engine *engine, Turn *turn, const PassOptions *options, int64_t *again_ms, cJSON **progress)
{
	g_auto(Walk) walk = {
		.pass = {
			.engine = engine,
			.store = options->store,
			.gate = options->gate,
			.ref = *turn->ref,
			.requested = options->gate->urgent,
			.alone = options->only_step != nullptr,
			.token = options->token,
			.listings = options->listings,
		},
		.reconciler = engine_reconciler(engine, turn->ref->kind),
		.options = options,
		.turn = turn,
		.scopes = scopes_new(),
		.journal_ids = g_ptr_array_new_with_free_func(g_free),
		.again_ms = -1,
	};
	bool ours = false;
	Error *outcome = load(&walk);
	if (!outcome && walk.pass.object)
		outcome = decide(&walk, &ours);
	if (outcome)
		report_no_start(&walk, outcome);
	else if (ours)
		outcome = reconcile(&walk);
	else if (walk.pass.uid && !options->gate->dry_run)
		progress_forget(engine, walk.pass.uid);

	/* If the journal cannot take the ending, the entry still shows what was about to change. */
	ARRAY_EACH(const char, id, walk.journal_ids)
		error_free(journal_end(engine->parts.journal, id, options->gate->writes, outcome));
	if (walk.progress) {
		progress_publish(&walk);
		/* Only a leader's own record stays current; anyone else reads the annotation. An object that went during
		 * the pass will not be reported gone again. */
		g_autoptr(Entry) entry = cache_get(engine->parts.cache, walk.pass.ref);
		bool gone = walk.pass.deleting && !(entry && str_eq(entry->uid, walk.pass.uid));
		if ((gone || !engine->leading) && !options->gate->dry_run)
			progress_forget(engine, walk.pass.uid);
	}
	if (progress)
		*progress = g_steal_pointer(&walk.progress);
	turn->failures = walk.failed ? turn->failures + 1 : 0;
	*again_ms = walk.again_ms;
	return outcome;
}
