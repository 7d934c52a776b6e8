#include "deletions.h"

#include "reader.h"

#include <slipway/base/clock.h>

constexpr int SWEEPS_AT_ONCE = 8;
/* A Pod that is given no longer than this to stop, and is within it, is routine. */
constexpr int USUAL_GRACE_S = 600;

Ref deletion_ref(const cJSON *deletion)
{
	return REF(str_intern(json_get_str(deletion, "kind", "")), json_get_str(deletion, "namespace", ""),
	           json_get_str(deletion, "name", ""));
}

static void add_owner(cJSON *deletion, Ref owner)
{
	if (owner.name && !ref_equal(owner, deletion_ref(deletion)))
		json_set(deletion, "owners[]", json_str(ref_text(owner).text));
}

static void add_deletion(cJSON *list, const cJSON *object)
{
	Ref ref = object_ref(object);
	int64_t deadline = clock_parse(json_get_str(object, "metadata.deletionTimestamp", nullptr));
	int64_t grace = json_get_int(object, "metadata.deletionGracePeriodSeconds", 0);
	if (!deadline || (deadline > clock_unix() && grace <= USUAL_GRACE_S))
		return;
	cJSON *deletion = JSON_OBJECT({ "id", json_str(object_uid(object)) }, { "kind", json_str(ref.kind) },
	                              { "namespace", json_str(ref.namespace) }, { "name", json_str(ref.name) },
	                              { "since", json_int(deadline - grace) },
	                              { "version", json_copy(json_get(object, "metadata.resourceVersion")) });
	JSON_EACH(reference, object, "metadata.ownerReferences")
		add_owner(deletion, object_resolve(object, reference));
	add_owner(deletion, REF(KIND_CLUSTER, ref.namespace, object_cluster_name(object)));
	add_owner(deletion, REF(KIND_NAMESPACE, "", str_empty(ref.namespace) ? nullptr : ref.namespace));
	cJSON_AddItemToArray(list, deletion);
}

cJSON *deletions_cached(Session *session)
{
	static const char *const paths[] = { "metadata", nullptr };
	cJSON *list = cJSON_CreateArray();
	g_autoptr(GPtrArray) entries = cache_all(session->cache, nullptr);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) object = entry->deleted ? entry_pick(entry, paths) : nullptr;
		if (object)
			add_deletion(list, object);
	}
	return list;
}

/* The sweep of one kind. */
typedef struct {
	Session *session;
	Query query;
	cJSON *found;
	Error *trouble;
} Stroke;

static void sift(const char *text, size_t length, void *found)
{
	g_autoptr(cJSON) object = nullptr;
	if (g_strstr_len(text, (gssize)length, "\"deletionTimestamp\""))
		error_free(json_parse(text, length, &object));
	if (object)
		add_deletion(found, object);
}

static void sweep_kind(size_t index, void *strokes)
{
	Stroke *stroke = (Stroke *)strokes + index;
	Session *session = stroke->session;
	CacheState held = cache_state(session->cache, stroke->query.kind);
	error_free(held.trouble);
	if (held.health == CACHE_CURRENT && !held.partial)
		return;
	stroke->trouble = error_ignore(store_each(session->store, &stroke->query, sift, stroke->found), ERR_NO_KIND);
	/* Someone who may not look everywhere may still look at home. */
	if (error_is(stroke->trouble, ERR_DENIED) && !stroke->query.namespace) {
		stroke->query.namespace = session->namespace;
		error_free(store_each(session->store, &stroke->query, sift, stroke->found));
	}
}

Error *deletions_sweep(Session *session, cJSON **out)
{
	*out = cJSON_CreateArray();
	g_autoptr(GArray) queries = nullptr;
	TRY(sweep_queries(session->store, "", &queries));
	bool narrow = session->options.once && !session->options.all_namespaces;
	g_autofree Stroke *strokes = g_new(Stroke, queries->len);
	for (guint i = 0; i < queries->len; i++) {
		strokes[i] = (Stroke){ session, g_array_index(queries, Query, i), cJSON_CreateArray() };
		strokes[i].query.namespace = narrow ? session->namespace : nullptr;
		strokes[i].query.may_lag = !session->options.once;
	}
	threads_run_each(queries->len, session->info->local ? 1 : SWEEPS_AT_ONCE, sweep_kind, strokes);

	Error *first = nullptr;
	int unread = 0;
	for (Stroke *stroke = strokes; stroke < strokes + queries->len; stroke++) {
		while (stroke->found->child)
			cJSON_AddItemToArray(*out, cJSON_DetachItemFromArray(stroke->found, 0));
		cJSON_Delete(stroke->found);
		if (stroke->trouble && unread++)
			error_free(stroke->trouble);
		else if (stroke->trouble)
			first = stroke->trouble;
	}
	return error_wrap(first, "%d kind%s could not be swept, so more may be stuck", unread, unread == 1 ? "" : "s");
}

static int by_precedence(const void *a, const void *b)
{
	int64_t keys[2][3];
	for (int i = 0; i < 2; i++) {
		const cJSON *deletion = *(cJSON *const *)(i ? b : a);
		keys[i][0] = json_get_bool(deletion, "part", false);
		keys[i][1] = json_get_int(deletion, "since", 0);
		keys[i][2] = g_str_hash(json_get_str(deletion, "id", ""));
	}
	for (int key = 0; key < 3; key++)
		if (keys[0][key] != keys[1][key])
			return keys[0][key] < keys[1][key] ? -1 : 1;
	return 0;
}

void deletions_order(cJSON *deletions)
{
	g_autoptr(GHashTable) deleting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	for (cJSON *deletion; (deletion = cJSON_DetachItemFromArray(deletions, 0));) {
		if (g_hash_table_add(deleting, g_strdup(ref_text(deletion_ref(deletion)).text)))
			g_ptr_array_add(sorted, deletion);
		else
			cJSON_Delete(deletion);
	}
	ARRAY_EACH(cJSON, deletion, sorted)
		JSON_EACH(owner, deletion, "owners")
			if (g_hash_table_contains(deleting, owner->valuestring))
				json_set(deletion, "part", json_bool(true));
	g_ptr_array_sort(sorted, by_precedence);
	ARRAY_EACH(cJSON, deletion, sorted)
		cJSON_AddItemToArray(deletions, deletion);
}
