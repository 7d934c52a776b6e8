/* The engine's life, its workers, and who runs what. */
#include "internal.h"
#include "lease.h"

#include <slipway/base/clock.h>

constexpr int SURVEY_INTERVAL_MS = 60'000;

/* A kind's survey waits in the queue as an object with no name. */
static Ref survey_ref(const Reconciler *reconciler)
{
	return REF(reconciler->kind, "", "");
}

static int64_t run_in_background(Engine *engine, Turn *turn)
{
	if (!*turn->ref->name) {
		engine_reconciler(engine, turn->ref->kind)->survey(engine);
		return SURVEY_INTERVAL_MS;
	}
	g_autoptr(GPtrArray) writes = g_ptr_array_new_with_free_func(g_free);
	Gate gate = { .urgent = turn->urgent, .writes = writes, .permit = leader_permit, .permit_data = engine->leader };
	g_autoptr(Store) store = store_with_gate(engine->parts.store, &gate);
	int64_t again_ms = -1;
	error_free(pass_run(engine, turn, &(PassOptions){ .store = store, .gate = &gate }, &again_ms, nullptr));
	return again_ms;
}

static void work(Engine *engine, bool only_urgent)
{
	for (Turn *turn; (turn = queue_next(engine->queue, only_urgent));) {
		queue_done(engine->queue, turn, engine->leading ? run_in_background(engine, turn) : -1);
		engine_notify(engine, nullptr, nullptr);
	}
}

static void *work_on_anything(void *engine)
{
	work(engine, false);
	return nullptr;
}

static void *work_for_operators(void *engine)
{
	work(engine, true);
	return nullptr;
}

static void start_working(Engine *engine)
{
	LOCKED(&engine->start_lock);
	if (engine->stopping)
		return;
	if (!engine->working) {
		triggers_start(engine);
		for (int i = 0; i < WORKERS; i++)
			engine->workers[i] = thread_start(i ? work_on_anything : work_for_operators, engine);
	}
	engine->working = true;
	triggers_wake_all(engine);
	for (const Reconciler *const *reconciler = engine->parts.reconcilers; *reconciler; reconciler++)
		if ((*reconciler)->survey)
			queue_add(engine->queue, survey_ref(*reconciler), SURVEY_INTERVAL_MS, false);
}

static void on_role(Engine *engine, bool leading)
{
	engine->terms += leading;
	engine->leading = leading;
	if (leading) {
		start_working(engine);
	} else {
		queue_clear(engine->queue);
		progress_forget(engine, nullptr);
	}
	engine_notify(engine, nullptr, nullptr);
}

static void on_ownership(void *data, bool first)
{
	Engine *engine = data;
	if (engine->leading && !first)
		triggers_wake_all(engine);
	engine_notify(engine, nullptr, nullptr);
}

Engine *engine_new(const EngineParts *parts)
{
	Engine *engine = g_new(Engine, 1);
	*engine = (Engine){
		.parts = *parts,
		.queue = queue_new(),
		.leader = leader_new(engine, on_role),
		.ownership = ownership_new(parts->store, on_ownership, engine),
		.start_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.subscribers_lock = PTHREAD_MUTEX_INITIALIZER,
		.progress = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.scopes = scopes_new(),
	};
	return engine;
}

void engine_free(Engine *engine)
{
	if (!engine)
		return;
	{
		LOCKED(&engine->start_lock);
		engine->stopping = true;
	}
	queue_close(engine->queue);
	if (engine->working) {
		triggers_stop(engine);
		for (int i = 0; i < WORKERS; i++)
			pthread_join(engine->workers[i], nullptr);
	}
	leader_free(engine->leader);
	g_ptr_array_unref(engine->scopes);
	ownership_free(engine->ownership);
	queue_free(engine->queue);
	g_hash_table_unref(engine->progress);
	g_clear_pointer(&engine->subscribers, g_array_unref);
	g_free(engine);
}

const EngineParts *engine_parts(const Engine *engine)
{
	return &engine->parts;
}

const Reconciler *engine_reconciler(const Engine *engine, const char *kind)
{
	const Reconciler *const *reconciler = engine->parts.reconcilers;
	while (*reconciler && !str_eq((*reconciler)->kind, kind))
		reconciler++;
	return *reconciler;
}

void engine_start(Engine *engine)
{
	leader_start(engine->leader);
}

void engine_suspend(Engine *engine, bool suspend)
{
	leader_suspend(engine->leader, suspend);
}

EngineState engine_state(Engine *engine)
{
	EngineState state = leader_state(engine->leader);
	/* The role is announced a moment before the engine takes work. */
	if (state.role == ROLE_LEADING && !engine->leading)
		state.role = ROLE_STARTING;
	state.term = state.role == ROLE_LEADING ? engine->terms : 0;
	state.busy = queue_busy_count(engine->queue);
	return state;
}

static void enqueue(Engine *engine, Ref ref, bool urgent)
{
	if (engine->leading && !str_empty(ref.name) && engine_reconciler(engine, ref.kind))
		queue_add(engine->queue, ref, 0, urgent);
}

void engine_wake(Engine *engine, Ref ref)
{
	enqueue(engine, ref, false);
}

void engine_request(Engine *engine, Ref ref)
{
	enqueue(engine, ref, true);
}

void engine_reserve(Engine *engine, Ref ref, bool reserve)
{
	queue_reserve(engine->queue, ref, reserve);
}

void engine_hurry(Engine *engine, Ref ref)
{
	queue_hurry(engine->queue, ref);
}

bool engine_is_busy(Engine *engine, Ref ref)
{
	return queue_is_busy(engine->queue, ref);
}

static Error *run_here(Engine *engine, Ref ref, const PassOptions *options, Error *(*permit)(void *data), void *data,
                       cJSON **progress)
{
	if (!engine_reconciler(engine, ref.kind))
		return error_new(ERR_FAILED, "slipway has no steps for a %s", kind_name(ref.kind));
	Gate *gate = options->gate, before = *gate;
	if (!options->drain) {
		gate->permit = permit;
		gate->permit_data = data;
	}
	Turn *turn = queue_take(engine->queue, ref);
	int64_t again_ms = -1;
	Error *outcome = pass_run(engine, turn, options, &again_ms, progress);
	if (options->only_step)
		again_ms = 0; /* a whole pass then records what the step did */
	queue_done(engine->queue, turn, engine->leading && !gate->dry_run ? again_ms : -1);
	*gate = before;
	/* A Lease that lapsed is renewed or passes to another, and either way the work goes on. */
	if (error_is(outcome, ERR_CANCELLED) && outcome->retry_after_ms)
		outcome->kind = ERR_WAITING;
	return outcome;
}

Error *engine_run(Engine *engine, Ref ref, const PassOptions *options, cJSON **progress)
{
	return run_here(engine, ref, options, leader_permit, engine->leader, progress);
}

static Error *within_tenure(void *tenure)
{
	return clock_ms() < ((const Tenure *)tenure)->valid_until_ms ? nullptr : leader_refusal();
}

Error *engine_run_briefly(Engine *engine, Ref ref, const PassOptions *options, cJSON **progress)
{
	if (leader_started(engine->leader))
		return nullptr;
	Lease *lease = lease_new(engine->parts.store, nullptr, nullptr);
	Tenure tenure = {};
	error_free(lease_update(lease, true, &tenure)); /* the core will say why, if it cannot lead either */
	Error *outcome = tenure.ours ? run_here(engine, ref, options, within_tenure, &tenure, progress) : nullptr;
	error_free(lease_update(lease, false, &tenure)); /* if this fails, it expires */
	lease_free(lease);
	return outcome;
}

bool engine_manages(const Engine *engine, const cJSON *object, const cJSON *cluster)
{
	return store_info(engine->parts.store)->local || str_eq(object_label(object, LABEL_MANAGED), "true") ||
	       str_eq(object_label(cluster, LABEL_MANAGED), "true");
}

static Error *find_run_by(Engine *engine, const char *kind, bool managed, bool wait, RunBy *out)
{
	const Controller *controller = controller_of_kind(engine->parts.controllers, kind);
	bool installed = false;
	if (controller && !store_info(engine->parts.store)->local)
		TRY(ownership_installed(engine->ownership, controller, wait, &installed));
	*out = installed ? RUN_BY_UPSTREAM : managed ? RUN_BY_SLIPWAY : RUN_BY_NOBODY;
	return nullptr;
}

Error *engine_run_by(Engine *engine, const char *kind, bool managed, RunBy *out)
{
	return find_run_by(engine, kind, managed, true, out);
}

bool engine_run_by_known(Engine *engine, const char *kind, bool managed, RunBy *out)
{
	g_autoptr(Error) unknown = find_run_by(engine, kind, managed, false, out);
	return !unknown;
}
