#include "ownership.h"

#include <slipway/base/clock.h>

constexpr int RETRY_MS = 5000;
constexpr int REFUSED_RETRY_MS = 300'000;
/* A Lease that has been quiet this long has run out. */
constexpr int LEASE_QUIET_MS = 65'000;
/* Most commands have ended by then. The watches' first listings cover the gap. */
constexpr int WATCH_AFTER_MS = 500;

typedef struct {
	Ownership *ownership;
	const Controller *controller;
	GPtrArray *watches; /* only the thread uses it */
	bool known, installed;
	Error *trouble;
	int64_t check_ms, lease_ends_ms, watch_ms;
} Verdict;

struct Ownership {
	Store *store;
	void (*changed)(void *data, bool first);
	void *data;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	GPtrArray *verdicts;
	bool stopping;
};

static void verdict_free(void *data)
{
	Verdict *verdict = data;
	g_clear_pointer(&verdict->watches, g_ptr_array_unref);
	error_free(verdict->trouble);
	g_free(verdict);
}

Ownership *ownership_new(Store *store, void (*changed)(void *data, bool first), void *data)
{
	Ownership *ownership = g_new(Ownership, 1);
	*ownership = (Ownership){
		.store = store,
		.changed = changed,
		.data = data,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER,
		.verdicts = g_ptr_array_new_with_free_func(verdict_free),
	};
	return ownership;
}

void ownership_free(Ownership *ownership)
{
	{
		LOCKED(&ownership->lock);
		ownership->stopping = true;
		pthread_cond_broadcast(&ownership->wake);
	}
	if (ownership->verdicts->len)
		pthread_join(ownership->thread, nullptr);
	g_ptr_array_unref(ownership->verdicts);
	g_free(ownership);
}

static void on_deployment(const WatchEvent *event, void *data)
{
	Verdict *verdict = data;
	LOCKED(&verdict->ownership->lock);
	/* A second listing may have missed a deletion. */
	bool relisted = event->type == WATCH_LISTING && verdict->installed;
	if (relisted || event->type == WATCH_DELETE || (event->type == WATCH_PUT && !verdict->installed)) {
		verdict->check_ms = 0;
		pthread_cond_broadcast(&verdict->ownership->wake);
	}
}

static void on_lease(const WatchEvent *event, void *data)
{
	Verdict *verdict = data;
	on_deployment(event, data);
	LOCKED(&verdict->ownership->lock);
	if (event->type == WATCH_PUT) {
		verdict->lease_ends_ms = clock_ms() + LEASE_QUIET_MS;
		pthread_cond_broadcast(&verdict->ownership->wake);
	}
}

static void watch_for(Verdict *verdict, const char *kind, const char *name, const char *labels, WatchFn *notify)
{
	if (!name && !labels)
		return;
	g_autofree char *fields = name ? g_strconcat("metadata.name=", name, nullptr) : nullptr;
	const Query query = { .kind = kind, .labels = labels, .fields = fields, .metadata_only = true, .may_lag = true };
	g_ptr_array_add(verdict->watches, store_watch(verdict->ownership->store, &query, notify, verdict));
}

static void check(Verdict *verdict)
{
	Ownership *ownership = verdict->ownership;
	const Controller *controller = verdict->controller;
	ControllerHealth health = CONTROLLER_ABSENT;
	Error *trouble = error_wrap(controller_health(ownership->store, controller, &health, nullptr),
	                            "cannot tell whether %s is installed", controller->title);
	bool first, differs, installed = health != CONTROLLER_ABSENT;
	{
		LOCKED(&ownership->lock);
		first = !verdict->known;
		differs = first || installed != verdict->installed || !trouble != !verdict->trouble;
		if (trouble)
			verdict->check_ms = clock_ms() + (error_retryable(trouble) ? RETRY_MS : REFUSED_RETRY_MS);
		else if (!verdict->watches)
			verdict->watch_ms = clock_ms() + WATCH_AFTER_MS;
		error_free(verdict->trouble);
		verdict->trouble = trouble;
		verdict->installed = installed;
		verdict->known = true;
		pthread_cond_broadcast(&ownership->wake);
	}
	if (differs)
		ownership->changed(ownership->data, first);
}

static void start_watches(Verdict *verdict)
{
	const Controller *controller = verdict->controller;
	verdict->watches = g_ptr_array_new_with_free_func((GDestroyNotify)watch_stop);
	watch_for(verdict, KIND_DEPLOYMENT, controller->deployment, nullptr, on_deployment);
	watch_for(verdict, KIND_DEPLOYMENT, nullptr, controller->label, on_deployment);
	watch_for(verdict, KIND_LEASE, controller->lease, nullptr, on_lease);
}

/* Waits for a verdict that needs checking, or else watching; null when it is time to stop. */
static Verdict *next_due(Ownership *ownership, bool *to_watch)
{
	LOCKED(&ownership->lock);
	while (!ownership->stopping) {
		int64_t soonest_ms = INT64_MAX, now_ms = clock_ms();
		ARRAY_EACH(Verdict, verdict, ownership->verdicts) {
			int64_t *due_ms = verdict->check_ms < verdict->lease_ends_ms ? &verdict->check_ms : &verdict->lease_ends_ms;
			*to_watch = verdict->watch_ms < *due_ms;
			due_ms = *to_watch ? &verdict->watch_ms : due_ms;
			if (*due_ms <= now_ms) {
				*due_ms = INT64_MAX;
				return verdict;
			}
			soonest_ms = MIN(soonest_ms, *due_ms);
		}
		clock_wait(&ownership->wake, &ownership->lock, soonest_ms);
	}
	return nullptr;
}

static void *run(void *data)
{
	bool to_watch = false;
	for (Verdict *verdict; (verdict = next_due(data, &to_watch));)
		(to_watch ? start_watches : check)(verdict);
	return nullptr;
}

static Verdict *verdict_for(Ownership *ownership, const Controller *controller)
{
	ARRAY_EACH(Verdict, verdict, ownership->verdicts)
		if (verdict->controller == controller)
			return verdict;
	if (!ownership->verdicts->len)
		ownership->thread = thread_start(run, ownership);
	Verdict *verdict = g_new(Verdict, 1);
	*verdict = (Verdict){
		.ownership = ownership, .controller = controller, .lease_ends_ms = INT64_MAX, .watch_ms = INT64_MAX
	};
	g_ptr_array_add(ownership->verdicts, verdict);
	pthread_cond_broadcast(&ownership->wake);
	return verdict;
}

Error *ownership_installed(Ownership *ownership, const Controller *controller, bool wait, bool *out)
{
	LOCKED(&ownership->lock);
	const Verdict *verdict = verdict_for(ownership, controller);
	while (wait && !verdict->known)
		pthread_cond_wait(&ownership->wake, &ownership->lock);
	*out = verdict->installed;
	return verdict->known ? error_copy(verdict->trouble) : error_new(ERR_WAITING, "looking for %s", controller->title);
}
