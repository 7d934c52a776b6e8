/* Connections to tenants. Whether one answers is learnt from a watch, since a watch can be left waiting on a dead
 * address while the worker goes on to other things. */
#include "feeds.h"

#include <slipway/base/clock.h>
#include <slipway/base/counted.h>
#include <slipway/base/text.h>
#include <slipway/engine/engine.h>
#include <slipway/reconcile/tenant.h>

constexpr int PROBE_WAIT_MS = 2000;
constexpr int URGENT_PROBE_WAIT_MS = 10'000;
constexpr int ANSWER_LASTS_MS = 5000;
constexpr int RETRY_MS = 1000;
constexpr int SLOW_RETRY_MS = 15'000;
constexpr int SLOW_RETRY_AFTER_MS = 60'000;
/* A command that runs one pass has ended by then, and never pays for a dozen watches. */
constexpr int DRIFT_WATCH_AFTER_MS = 1000;

typedef struct {
	Ref *owner;
	char *kubeconfig_digest;
	Store *store;
	Feeds feeds;
	int64_t connected_ms;

	pthread_mutex_t watches_lock; /* never taken by a watch's callback */
	Watch *probe;

	pthread_mutex_t lock;
	pthread_cond_t answered;
	int64_t asked_at, answered_at, failing_since; /* answered_at is 0 while a probe is out */
	Error *trouble;
	bool awaited; /* a pass gave up on the probe, so its answer is kept for the next, however late that comes */
} Tenant;

typedef struct {
	pthread_mutex_t lock;
	GHashTable *by_owner; /* by UID */
} Tenants;

static void tenant_clear(void *data)
{
	Tenant *tenant = data;
	g_clear_pointer(&tenant->probe, watch_stop);
	feeds_clear(&tenant->feeds);
	g_free(tenant->owner);
	store_free(tenant->store);
	error_free(tenant->trouble);
	g_free(tenant->kubeconfig_digest);
	pthread_cond_destroy(&tenant->answered);
	pthread_mutex_destroy(&tenant->lock);
	pthread_mutex_destroy(&tenant->watches_lock);
}

static void tenant_unref(void *tenant)
{
	counted_unref(tenant, tenant_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tenant, tenant_unref)

static void tenants_init(void *scope)
{
	Tenants *tenants = scope;
	pthread_mutex_init(&tenants->lock, nullptr);
	tenants->by_owner = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tenant_unref);
}

static void tenants_clear(void *scope)
{
	Tenants *tenants = scope;
	g_hash_table_unref(tenants->by_owner);
	pthread_mutex_destroy(&tenants->lock);
}

static const ScopeType tenants_scope = { sizeof(Tenants), tenants_init, tenants_clear };

/* Kamaji's admin.conf has no rights until a phase has run, so its super-admin comes first. */
static const char *kamaji_key(const cJSON *owner, const cJSON *secret)
{
	const char *chosen = object_annotation(owner, "kamaji.clastix.io/kubeconfig-secret-key");
	if (chosen)
		return chosen;
	return json_get(secret, "data[super-admin.conf]") ? "super-admin.conf" : "admin.conf";
}

const cJSON *tenant_owner(const cJSON *object, const cJSON *cluster)
{
	return object_is(object, KIND_TENANT_CONTROL_PLANE) ? object : cluster;
}

static char *secret_name(const cJSON *owner)
{
	bool kamaji = object_is(owner, KIND_TENANT_CONTROL_PLANE);
	return g_strconcat(object_name(owner), kamaji ? "-admin-kubeconfig" : "-kubeconfig", nullptr);
}

Error *tenant_kubeconfig(Store *store, const cJSON *owner, GString **out)
{
	bool kamaji = object_is(owner, KIND_TENANT_CONTROL_PLANE);
	g_autofree char *name = secret_name(owner);
	Ref ref = REF(KIND_SECRET, object_namespace(owner), name);
	g_autoptr(cJSON) secret = nullptr;
	TRY(store_find(store, ref, &secret));
	if (!secret)
		return error_new(ERR_NOT_FOUND, "there is no admin kubeconfig in %s", ref_text(ref).text);
	return object_secret_value(secret, kamaji ? kamaji_key(owner, secret) : "value", out);
}

static Error *tenant_connect(Engine *engine, const cJSON *owner, const char *kubeconfig, Tenant **out)
{
	g_autofree char *digest = text_sha256(kubeconfig);
	Tenants *tenants = engine_scope(engine, &tenants_scope);
	LOCKED(&tenants->lock);
	Tenant *tenant = g_hash_table_lookup(tenants->by_owner, object_uid(owner));
	if (!tenant || !str_eq(tenant->kubeconfig_digest, digest)) {
		Store *store = nullptr;
		TRY(store_open_untrusted(object_name(owner), kubeconfig, &store));
		if (engine_parts(engine)->read_only)
			store_set_read_only(store);
		tenant = counted_new(sizeof(Tenant));
		tenant->store = store;
		tenant->kubeconfig_digest = g_steal_pointer(&digest);
		tenant->owner = ref_copy(object_ref(owner));
		feeds_init(&tenant->feeds);
		tenant->connected_ms = clock_ms();
		pthread_mutex_init(&tenant->watches_lock, nullptr);
		pthread_mutex_init(&tenant->lock, nullptr);
		pthread_cond_init(&tenant->answered, nullptr);
		g_hash_table_replace(tenants->by_owner, g_strdup(object_uid(owner)), tenant);
	}
	*out = counted_ref(tenant);
	return nullptr;
}

static void probe_heard(const WatchEvent *event, void *data)
{
	Tenant *tenant = data;
	LOCKED(&tenant->lock);
	if (tenant->answered_at || (event->type != WATCH_CURRENT && event->type != WATCH_TROUBLE))
		return;
	error_free(tenant->trouble);
	tenant->trouble = event->type == WATCH_TROUBLE ? error_copy(event->error) : nullptr;
	tenant->answered_at = clock_ms();
	if (!tenant->trouble || !tenant->failing_since)
		tenant->failing_since = tenant->trouble ? tenant->asked_at : 0;
	pthread_cond_broadcast(&tenant->answered);
}

static bool answer_is_stale(Tenant *tenant)
{
	LOCKED(&tenant->lock);
	if (tenant->awaited && !tenant->trouble)
		return false;
	int64_t lasts_ms = tenant->trouble ? RETRY_MS / 2 : ANSWER_LASTS_MS;
	return !tenant->asked_at || (tenant->answered_at && clock_ms() - tenant->answered_at >= lasts_ms);
}

static void probe_if_stale(Tenant *tenant)
{
	LOCKED(&tenant->watches_lock);
	if (!answer_is_stale(tenant))
		return;
	g_clear_pointer(&tenant->probe, watch_stop);
	{
		LOCKED(&tenant->lock);
		tenant->asked_at = clock_ms();
		tenant->answered_at = 0;
	}
	tenant->probe = store_watch(tenant->store, QUERY(.kind = KIND_NAMESPACE, .fields = "metadata.name=kube-system"),
	                            probe_heard, tenant);
}

/* Once it has answered, its thread and its request serve nothing. */
static void end_probe_if_answered(Tenant *tenant)
{
	LOCKED(&tenant->watches_lock);
	pthread_mutex_lock(&tenant->lock);
	bool answered = tenant->answered_at;
	pthread_mutex_unlock(&tenant->lock);
	if (answered)
		g_clear_pointer(&tenant->probe, watch_stop);
}

static Error *await_answer(Tenant *tenant, bool urgent)
{
	LOCKED(&tenant->lock);
	int64_t deadline = tenant->asked_at + (urgent ? URGENT_PROBE_WAIT_MS : PROBE_WAIT_MS);
	while (!tenant->answered_at && clock_ms() < deadline)
		clock_wait(&tenant->answered, &tenant->lock, deadline);
	tenant->awaited = !tenant->answered_at;
	if (tenant->answered_at && !tenant->trouble)
		return nullptr;
	int64_t since = tenant->failing_since ? tenant->failing_since : tenant->asked_at;
	Error *err = error_new(ERR_UNAVAILABLE, "the cluster's API does not answer%s%s", tenant->trouble ? ": " : "",
	                       tenant->trouble ? tenant->trouble->message : "");
	return error_retry_after(err, clock_ms() - since > SLOW_RETRY_AFTER_MS ? SLOW_RETRY_MS : RETRY_MS);
}

static Error *tenant_reach(Engine *engine, Store *store, const Gate *gate, const cJSON *owner, Tenant **out)
{
	g_autoptr(GString) kubeconfig = nullptr;
	Error *err = tenant_kubeconfig(store, owner, &kubeconfig);
	if (error_is(err, ERR_NOT_FOUND)) {
		tenant_forget(engine, owner);
		err->kind = ERR_WAITING;
		return error_retry_after(err, SLOW_RETRY_MS);
	}
	TRY(err);
	g_autoptr(Tenant) tenant = nullptr;
	TRY(tenant_connect(engine, owner, kubeconfig->str, &tenant));
	probe_if_stale(tenant);
	err = await_answer(tenant, gate->urgent);
	end_probe_if_answered(tenant);
	TRY(err);
	*out = g_steal_pointer(&tenant);
	return nullptr;
}

Error *tenant_open(Engine *engine, Store *store, Gate *gate, const cJSON *owner, Store **out)
{
	g_autoptr(Tenant) tenant = nullptr;
	TRY(tenant_reach(engine, store, gate, owner, &tenant));
	*out = store_with_gate(tenant->store, gate);
	return nullptr;
}

void tenant_forget(Engine *engine, const cJSON *owner)
{
	Tenants *tenants = engine_scope(engine, &tenants_scope);
	LOCKED(&tenants->lock);
	g_hash_table_remove(tenants->by_owner, object_uid(owner));
}

static gboolean is_unmanaged(void *uid, void *tenant, void *engine)
{
	g_autoptr(Entry) owner = cache_get(engine_parts(engine)->cache, *((Tenant *)tenant)->owner);
	return !owner || !str_eq(owner->uid, uid) || !engine_manages_entry(engine, owner);
}

void tenant_forget_unmanaged(Engine *engine)
{
	Tenants *tenants = engine_scope(engine, &tenants_scope);
	LOCKED(&tenants->lock);
	g_hash_table_foreach_remove(tenants->by_owner, is_unmanaged, engine);
}

typedef struct {
	Tenant *tenant;
	Store *store;
	Error *failure;
	int64_t began_ms;
} Visit;

static void visit_clear(void *scope)
{
	Visit *visit = scope;
	g_clear_pointer(&visit->store, store_free);
	g_clear_pointer(&visit->tenant, tenant_unref);
	error_free(visit->failure);
}

static const ScopeType visit_scope = { sizeof(Visit), .clear = visit_clear };

Error *tenant_of(Pass *pass, Store **out)
{
	const cJSON *owner = tenant_owner(pass->object, pass->cluster);
	if (!owner)
		return error_new(ERR_WAITING, "it belongs to no Cluster yet");
	Visit *visit = pass_scope(pass, &visit_scope);
	if (!visit->tenant && !visit->failure) {
		visit->began_ms = clock_ms();
		visit->failure = tenant_reach(pass->engine, pass->store, pass->gate, owner, &visit->tenant);
		/* Someone else writes a TenantControlPlane's Secret. */
		g_autofree char *name = secret_name(owner);
		g_autoptr(cJSON) names = JSON_LIST(json_str(name));
		if (visit->failure && owner == pass->object)
			management_watch(pass, KIND_SECRET, names);
	}
	if (visit->failure)
		return error_copy(visit->failure);
	if (!visit->store)
		visit->store = store_with_gate(visit->tenant->store, pass->gate);
	*out = visit->store;
	return nullptr;
}

void tenant_watch(Pass *pass, const Query *query, const char *name)
{
	Tenant *tenant = ((Visit *)pass_scope(pass, &visit_scope))->tenant;
	g_autoptr(cJSON) names = name ? JSON_LIST(json_str(name)) : nullptr;
	if (tenant)
		feeds_listen(&tenant->feeds, pass, tenant->store, query, names, false);
}

void tenant_watch_drift(Pass *pass, const Query *query, const cJSON *names)
{
	const Visit *visit = pass_scope(pass, &visit_scope);
	if (!visit->tenant)
		return;
	int64_t wait_ms = visit->tenant->connected_ms + DRIFT_WATCH_AFTER_MS - visit->began_ms;
	if (wait_ms > 0)
		pass_again_in(pass, wait_ms);
	else
		feeds_listen(&visit->tenant->feeds, pass, visit->tenant->store, query, names, true);
}

void management_watch(Pass *pass, const char *kind, const cJSON *names)
{
	static const ScopeType feeds_scope = { sizeof(Feeds), feeds_init, feeds_clear };
	feeds_listen(engine_scope(pass->engine, &feeds_scope), pass, engine_parts(pass->engine)->store,
	             QUERY(.kind = kind, .metadata_only = true, .may_lag = true), names, false);
}
