/* One COSI object waiting for another. A pass says what it has read, so that a change wakes just those it concerns. */
#include "steps.h"

constexpr int BUSY_POLL_MS = 100;

typedef struct {
	pthread_mutex_t lock;
	GHashTable *by_target; /* a Ref * to a set of Ref * */
} Waiters;

static void waiters_init(void *scope)
{
	*(Waiters *)scope =
	    (Waiters){ PTHREAD_MUTEX_INITIALIZER,
		           g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, (GDestroyNotify)g_hash_table_unref) };
}

static void waiters_clear(void *scope)
{
	g_hash_table_unref(((Waiters *)scope)->by_target);
}

static const ScopeType waiters_type = { sizeof(Waiters), waiters_init, waiters_clear };

static GHashTable *take_waiters(Engine *engine, Ref target)
{
	Waiters *waiters = engine_scope(engine, &waiters_type);
	LOCKED(&waiters->lock);
	g_autofree void *key = nullptr;
	void *set = nullptr;
	g_hash_table_steal_extended(waiters->by_target, &target, &key, &set);
	return set;
}

static void wake_waiters(Engine *engine, const Entry *changed)
{
	g_autoptr(GHashTable) set = take_waiters(engine, changed->ref);
	g_autoptr(GList) refs = set ? g_hash_table_get_keys(set) : nullptr;
	for (const GList *each = refs; each; each = each->next)
		engine_wake(engine, *(Ref *)each->data);
}

const Trigger cosi_triggers[] = {
	{ KIND_BUCKET, wake_waiters },
	{ KIND_BUCKET_CLAIM, wake_waiters },
	{ KIND_BUCKET_ACCESS, wake_waiters },
	{ KIND_BUCKET_CLASS, wake_waiters },
	{ KIND_BUCKET_ACCESS_CLASS, wake_waiters },
	{},
};

static void add_waiter(Pass *pass, Ref target)
{
	Waiters *waiters = engine_scope(pass->engine, &waiters_type);
	LOCKED(&waiters->lock);
	GHashTable *set = g_hash_table_lookup(waiters->by_target, &target);
	if (!set)
		g_hash_table_insert(waiters->by_target, ref_copy(target),
		                    set = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, nullptr));
	g_hash_table_add(set, ref_copy(pass->ref));
}

Error *find_watched(Pass *pass, Ref ref, cJSON **out)
{
	if (str_empty(ref.name))
		return nullptr;
	add_waiter(pass, ref);
	return store_find(pass->store, ref, out);
}

Error *await_object(Pass *pass, Ref ref, cJSON **out)
{
	if (str_empty(ref.name))
		return error_new(ERR_FAILED, "its spec names no %s", kind_name(ref.kind));
	TRY(find_watched(pass, ref, out));
	return *out ? nullptr : error_new(ERR_WAITING, "%s does not exist", ref_text(ref).text);
}

Error *await_ready(Pass *pass, const cJSON *object)
{
	Ref ref = object_ref(object);
	bool ready = json_get_bool(object, "status.bucketReady", false);
	if (!ready && !engine_manages(pass->engine, object, nullptr))
		return error_new(ERR_WAITING, "%s is not managed by slipway. Adopt it", ref_text(ref).text);
	if (pass->requested && !pass->gate->dry_run && object_is(object, KIND_BUCKET))
		engine_request(pass->engine, ref);
	if (ready)
		return nullptr;
	bool busy = engine_is_busy(pass->engine, ref);
	g_autoptr(cJSON) progress = engine_progress(pass->engine, object);
	const char *message = json_get_str(progress, "message", nullptr);
	bool failed = json_is(progress, "state", "failed") || json_is(progress, "state", "consent");
	/* The pass under way may succeed, or fail alike and write nothing that would wake this one. */
	if (json_is(progress, "state", "running"))
		return error_retry_after(error_new(ERR_WAITING, "%s is not ready", ref_text(ref).text), BUSY_POLL_MS);
	if (failed && (busy || engine_is_busy(pass->engine, ref)))
		return error_retry_after(error_new(ERR_WAITING, "%s is being tried again", ref_text(ref).text), BUSY_POLL_MS);
	if (!message || (!failed && !object_is(object, KIND_BUCKET)))
		return error_new(ERR_WAITING, "%s is not ready", ref_text(ref).text);
	return error_new(failed ? ERR_FAILED : ERR_WAITING, "%s: %s", ref_text(ref).text, message);
}

Error *delete_and_await(Pass *pass, const cJSON *objects)
{
	JSON_EACH(object, objects, "")
		if (!object_deleting(object))
			TRY(store_delete(pass->store, object_ref(object), object_uid(object), DELETE_BACKGROUND));
	JSON_EACH(object, objects, "") {
		g_autoptr(cJSON) left = nullptr;
		TRY(find_watched(pass, object_ref(object), &left));
		if (str_eq(object_uid(left), object_uid(object)))
			return error_new(ERR_WAITING, "%s is being deleted", ref_text(object_ref(left)).text);
	}
	return nullptr;
}

typedef struct {
	const char *claim;
	cJSON *found;
} Search;

static void keep_if_to_claim(const char *text, size_t length, void *data)
{
	Search *search = data;
	g_autoptr(cJSON) access = nullptr;
	if (g_strstr_len(text, (gssize)length, search->claim))
		error_free(json_parse(text, length, &access));
	if (json_is(access, "spec.bucketClaimName", search->claim))
		cJSON_AddItemToArray(search->found, g_steal_pointer(&access));
}

Error *revoke_accesses(Pass *pass, Ref claim)
{
	g_autoptr(cJSON) accesses = cJSON_CreateArray();
	if (claim.name && !str_empty(claim.namespace))
		TRY(error_ignore(store_each(pass->store, QUERY(.kind = KIND_BUCKET_ACCESS, .namespace = claim.namespace),
		                            keep_if_to_claim, &(Search){ claim.name, accesses }),
		                 ERR_NO_KIND));
	return delete_and_await(pass, accesses);
}
