#include "leader.h"

#include "census.h"
#include "lease.h"

#include <slipway/base/clock.h>

constexpr int RETRY_MS = 2000;
constexpr int REFUSED_RETRY_MS = 60'000;
constexpr int REFUSAL_RETRY_MS = 500;
constexpr int SUSPEND_PATIENCE_MS = 2000;

struct Leader {
	Engine *engine;
	void (*changed)(Engine *engine, bool leading);
	pthread_t thread;

	/* Only the thread uses these. */
	Census *census; /* dropped once it has found work for this process */
	Lease *lease;   /* made once something is managed */
	Tenure tenure;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool started, stopping, suspended, poked;
	EngineState state;
	int64_t valid_until_ms;
};

Leader *leader_new(Engine *engine, void (*changed)(Engine *engine, bool leading))
{
	Leader *leader = g_new(Leader, 1);
	*leader = (Leader){
		.engine = engine,
		.changed = changed,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER,
	};
	return leader;
}

static void poke(void *data)
{
	Leader *leader = data;
	LOCKED(&leader->lock);
	leader->poked = true;
	pthread_cond_broadcast(&leader->wake);
}

/* Why this process should not lead, or null. */
static Error *find_obstacle(Leader *leader, bool *any_managed)
{
	const EngineParts *parts = engine_parts(leader->engine);
	*any_managed = !leader->census;
	if (!leader->census)
		return nullptr;
	TRY(census_result(leader->census, any_managed));
	if (!*any_managed)
		return nullptr;
	if (parts->read_only)
		return error_new(ERR_DENIED, "read-only");
	RunBy run_by;
	TRY(engine_run_by(leader->engine, KIND_CLUSTER, true, &run_by));
	g_clear_pointer(&leader->census, census_free);
	return nullptr;
}

static EngineState with_reason(EngineRole role, const char *reason)
{
	EngineState state = { .role = role };
	g_strlcpy(state.reason, reason, sizeof state.reason);
	return state;
}

static EngineState decide(Leader *leader, bool willing, int64_t *next_ms)
{
	bool any_managed = false;
	g_autoptr(Error) obstacle = find_obstacle(leader, &any_managed);
	g_autoptr(Error) trouble = nullptr;
	*next_ms = INT64_MAX;
	if (any_managed) {
		if (!leader->lease)
			leader->lease = lease_new(engine_parts(leader->engine)->store, poke, leader);
		trouble = lease_update(leader->lease, willing && !obstacle, &leader->tenure);
		*next_ms = trouble ? INT64_MAX : leader->tenure.next_ms;
	}
	const Error *cause = obstacle ? obstacle : trouble;
	if (cause)
		*next_ms = MIN(*next_ms, clock_ms() + (error_retryable(cause) ? RETRY_MS : REFUSED_RETRY_MS));

	if (leader->tenure.ours && clock_ms() < leader->tenure.valid_until_ms)
		return with_reason(ROLE_LEADING, "");
	if (*leader->tenure.holder)
		return with_reason(ROLE_FOLLOWING, leader->tenure.holder);
	if (error_is(obstacle, ERR_WAITING) || error_is(trouble, ERR_WAITING))
		return with_reason(ROLE_STARTING, "");
	if (cause || !willing)
		return with_reason(ROLE_STANDING_BY, cause ? cause->message : "suspended");
	return with_reason(any_managed ? ROLE_STARTING : ROLE_IDLE, "");
}

static void announce(Leader *leader, EngineState state)
{
	{
		LOCKED(&leader->lock);
		leader->valid_until_ms = state.role == ROLE_LEADING ? leader->tenure.valid_until_ms : 0;
		if (state.role == leader->state.role && str_eq(state.reason, leader->state.reason))
			return;
		leader->state = state;
		pthread_cond_broadcast(&leader->wake);
	}
	leader->changed(leader->engine, state.role == ROLE_LEADING);
}

/* False once it is time to stop. */
static bool sleep_until(Leader *leader, int64_t next_ms, bool *willing)
{
	LOCKED(&leader->lock);
	while (!leader->poked && !leader->stopping && clock_ms() < next_ms)
		clock_wait(&leader->wake, &leader->lock, next_ms);
	leader->poked = false;
	*willing = !leader->suspended;
	return !leader->stopping;
}

static void *run(void *data)
{
	Leader *leader = data;
	leader->census = census_new(leader->engine, poke, leader);
	bool willing;
	for (int64_t next_ms = 0; sleep_until(leader, next_ms, &willing);)
		announce(leader, decide(leader, willing, &next_ms));
	if (leader->tenure.ours)
		error_free(lease_update(leader->lease, false, &leader->tenure)); /* if this fails, it expires */
	lease_free(leader->lease);
	census_free(leader->census);
	return nullptr;
}

void leader_start(Leader *leader)
{
	LOCKED(&leader->lock);
	if (!leader->started)
		leader->thread = thread_start(run, leader);
	leader->started = true;
}

bool leader_started(Leader *leader)
{
	LOCKED(&leader->lock);
	return leader->started;
}

void leader_free(Leader *leader)
{
	{
		LOCKED(&leader->lock);
		leader->stopping = true;
		pthread_cond_broadcast(&leader->wake);
	}
	if (leader->started)
		pthread_join(leader->thread, nullptr);
	g_free(leader);
}

void leader_suspend(Leader *leader, bool suspend)
{
	LOCKED(&leader->lock);
	leader->suspended = suspend;
	leader->poked = true;
	pthread_cond_broadcast(&leader->wake);
	int64_t deadline_ms = clock_ms() + SUSPEND_PATIENCE_MS;
	while (suspend && leader->state.role == ROLE_LEADING && clock_ms() < deadline_ms)
		clock_wait(&leader->wake, &leader->lock, deadline_ms);
}

EngineState leader_state(Leader *leader)
{
	LOCKED(&leader->lock);
	if (leader->state.role == ROLE_LEADING && clock_ms() >= leader->valid_until_ms)
		return with_reason(ROLE_STARTING, "");
	return leader->state;
}

Error *leader_permit(void *data)
{
	Leader *leader = data;
	LOCKED(&leader->lock);
	if (leader->suspended || clock_ms() >= leader->valid_until_ms)
		return leader_refusal();
	return nullptr;
}

Error *leader_refusal()
{
	return error_retry_after(error_new(ERR_CANCELLED, "this process does not hold the Lease"), REFUSAL_RETRY_MS);
}
