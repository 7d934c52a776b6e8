#include "lease.h"

#include <slipway/base/clock.h>
#include <slipway/engine/engine.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LEASE_REF REF(KIND_LEASE, "kube-system", "slipway")
constexpr int DURATION_S = 15;
/* Writes stop well before anyone else may take over. */
constexpr int VALID_MS = 10'000;
constexpr int RENEW_MS = 3000;
/* Beyond this, a Lease is expired by any reasonable clock and need not be watched running out. */
constexpr int CLOCK_SKEW_S = 120;
constexpr int LOCK_RETRY_MS = 500;

struct Lease {
	Store *store;
	char *identity;
	void (*changed)(void *data);
	void *data;
	int lock_fd;
	Watch *watch;
	cJSON *held; /* our last write, while it is ours */

	pthread_mutex_t lock; /* for what the watch reports */
	cJSON *seen;
	bool current;
	int64_t seen_ms;
	Error *trouble;
};

static void on_lease(const WatchEvent *event, void *data)
{
	Lease *lease = data;
	{
		LOCKED(&lease->lock);
		g_clear_pointer(&lease->trouble, error_free);
		lease->seen_ms = clock_ms();
		if (event->type == WATCH_TROUBLE)
			lease->trouble = error_copy(event->error);
		if (event->type == WATCH_LISTING || event->type == WATCH_PUT || event->type == WATCH_DELETE)
			g_clear_pointer(&lease->seen, cJSON_Delete);
		if (event->type == WATCH_PUT)
			lease->trouble = json_parse(event->text, event->length, &lease->seen);
		if (event->type != WATCH_PUT && event->type != WATCH_DELETE)
			lease->current = event->type == WATCH_CURRENT;
	}
	lease->changed(lease->data);
}

Lease *lease_new(Store *store, void (*changed)(void *data), void *data)
{
	Lease *lease = g_new(Lease, 1);
	*lease = (Lease){
		.store = store,
		.identity =
		    g_strdup_printf("%s@%s_%d_%04x", g_get_user_name(), g_get_host_name(), getpid(), g_random_int() >> 16),
		.changed = changed,
		.data = data,
		.lock_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (!store_info(store)->local && changed)
		lease->watch =
		    store_watch(store, QUERY(.kind = KIND_LEASE, .namespace = "kube-system", .fields = "metadata.name=slipway"),
		                on_lease, lease);
	return lease;
}

void lease_free(Lease *lease)
{
	if (!lease)
		return;
	watch_stop(lease->watch);
	if (lease->lock_fd >= 0)
		close(lease->lock_fd);
	cJSON_Delete(lease->held);
	cJSON_Delete(lease->seen);
	error_free(lease->trouble);
	g_free(lease->identity);
	g_free(lease);
}

static Error *update_file_lock(Lease *lease, bool wanted, Tenure *tenure)
{
	g_autofree char *path = g_strconcat(store_info(lease->store)->location, ".leader", nullptr);
	if (lease->lock_fd < 0 && (lease->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
		return error_new(ERR_FAILED, "open %s: %s", path, g_strerror(errno));
	bool was_ours = tenure->ours;
	*tenure = (Tenure){ .valid_until_ms = INT64_MAX, .next_ms = clock_ms() + LOCK_RETRY_MS };
	if (flock(lease->lock_fd, (wanted ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0) {
		if (pread(lease->lock_fd, tenure->holder, sizeof tenure->holder - 1, 0) <= 0)
			g_strlcpy(tenure->holder, "another slipway", sizeof tenure->holder);
	} else if (wanted) {
		tenure->ours = true;
		tenure->next_ms = INT64_MAX;
		/* The name is only a courtesy to followers, so a full disk does not stop us. */
		[[maybe_unused]] bool named =
		    was_ours || pwrite(lease->lock_fd, lease->identity, strlen(lease->identity) + 1, 0) > 0;
	} else {
		flock(lease->lock_fd, LOCK_UN);
	}
	return nullptr;
}

static cJSON *micro_time()
{
	g_autofree char *now = clock_format_precise();
	return json_str(now);
}

/* Writes the Lease over the version in `from`, so that of two contenders only one succeeds. */
static Error *hold(Lease *lease, const cJSON *from, Tenure *tenure)
{
	g_autoptr(cJSON) record =
	    from ? json_copy(from)
	         : JSON_OBJECT({ "apiVersion", json_str("coordination.k8s.io/v1") }, { "kind", json_str("Lease") },
	                       { "metadata.namespace", json_str(LEASE_REF.namespace) },
	                       { "metadata.name", json_str(LEASE_REF.name) });
	if (!json_is(from, "spec.holderIdentity", lease->identity)) {
		json_set(record, "spec.holderIdentity", json_str(lease->identity));
		json_set(record, "spec.acquireTime", micro_time());
		json_set(record, "spec.leaseTransitions", json_int(json_get_int(from, "spec.leaseTransitions", -1) + 1));
	}
	json_set(record, "spec.leaseDurationSeconds", json_int(DURATION_S));
	json_set(record, "spec.renewTime", micro_time());

	int64_t began_ms = clock_ms();
	cJSON *written = nullptr;
	Error *err = (from ? store_update : store_create)(lease->store, record, &written);
	if (error_is(err, ERR_CONFLICT) || error_is(err, ERR_EXISTS) || error_is(err, ERR_NOT_FOUND))
		g_clear_pointer(&err, error_free);
	TRY(error_wrap(err, "take the Lease kube-system/slipway"));
	cJSON_Delete(lease->held);
	lease->held = written;
	*tenure =
	    (Tenure){ .ours = written != nullptr, .valid_until_ms = began_ms + VALID_MS, .next_ms = began_ms + RENEW_MS };
	return nullptr;
}

static Error *release(Lease *lease, Tenure *tenure)
{
	g_autoptr(cJSON) record = g_steal_pointer(&lease->held);
	*tenure = (Tenure){ .next_ms = clock_ms() };
	json_set(record, "spec.holderIdentity", json_str(""));
	return error_ignore(store_update(lease->store, record, nullptr), ERR_CONFLICT);
}

static Error *take_if_free(Lease *lease, Tenure *tenure)
{
	g_autoptr(cJSON) record = nullptr;
	TRY(store_find(lease->store, LEASE_REF, &record));
	return *json_get_str(record, "spec.holderIdentity", "") ? nullptr : hold(lease, record, tenure);
}

static Error *contend(Lease *lease, bool wanted, Tenure *tenure)
{
	g_autoptr(cJSON) seen = nullptr;
	int64_t seen_ms;
	*tenure = (Tenure){ .next_ms = INT64_MAX };
	{
		LOCKED(&lease->lock);
		TRY(error_wrap(error_copy(lease->trouble), "watch the Lease kube-system/slipway"));
		if (!lease->current)
			return error_new(ERR_WAITING, "reading the Lease");
		seen = json_copy(lease->seen);
		seen_ms = lease->seen_ms;
	}
	const char *holder = json_get_str(seen, "spec.holderIdentity", "");
	int64_t duration_s = json_get_int(seen, "spec.leaseDurationSeconds", DURATION_S);
	int64_t renewed = clock_parse(json_get_str(seen, "spec.renewTime", nullptr));
	/* It is timed on our own clock from when it last changed, since the holder's clock may differ. */
	int64_t expires_ms = seen_ms + duration_s * 1000;
	bool long_dead = renewed + duration_s + CLOCK_SKEW_S < clock_unix() && clock_ms() - seen_ms > RENEW_MS + 1000;
	if (*holder && !str_eq(holder, lease->identity) && clock_ms() < expires_ms && !long_dead) {
		g_strlcpy(tenure->holder, holder, sizeof tenure->holder);
		tenure->next_ms = MIN(expires_ms, clock_ms() + RENEW_MS + 1001);
		return nullptr;
	}
	return wanted ? hold(lease, seen, tenure) : nullptr;
}

Error *lease_update(Lease *lease, bool wanted, Tenure *tenure)
{
	if (store_info(lease->store)->local)
		return update_file_lock(lease, wanted, tenure);
	if (!lease->held && !lease->watch)
		return wanted ? take_if_free(lease, tenure) : nullptr;
	if (!lease->held)
		return contend(lease, wanted, tenure);
	if (!wanted)
		return release(lease, tenure);
	return clock_ms() < tenure->next_ms ? nullptr : hold(lease, lease->held, tenure);
}

Error *engine_is_led(Engine *engine, bool *out)
{
	Store *store = engine_parts(engine)->store;
	g_autoptr(cJSON) record = nullptr;
	if (store_info(store)->local) {
		Tenure tenure = {};
		Lease *lease = lease_new(store, nullptr, nullptr);
		Error *err = update_file_lock(lease, false, &tenure);
		lease_free(lease);
		*out = err || *tenure.holder;
		return err;
	}
	TRY(store_find(store, LEASE_REF, &record));
	*out = *json_get_str(record, "spec.holderIdentity", "") &&
	       clock_parse(json_get_str(record, "spec.renewTime", nullptr)) + DURATION_S >= clock_unix();
	return nullptr;
}
