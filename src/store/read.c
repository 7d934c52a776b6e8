/* Gets and lists, which in a dry run also see what was planned. */
#include "handle.h"

#include <string.h>

Error *store_get(Store *store, Ref ref, cJSON **out)
{
	const Resource *resource = nullptr;
	TRY(store_locate(store, &ref, &resource));
	void *planned = nullptr;
	if (ref.name && (!store->planned || !g_hash_table_lookup_extended(store->planned, &ref, nullptr, &planned)))
		return store->backend->ops->get(store->backend, resource, ref, out);
	*out = json_copy(planned);
	return planned ? nullptr : error_new(ERR_NOT_FOUND, "%s not found", ref_text(ref).text);
}

Error *store_find(Store *store, Ref ref, cJSON **out)
{
	*out = nullptr;
	if (!ref.name || store_still_lacks(store, ref.kind))
		return nullptr;
	return error_ignore(error_ignore(store_get(store, ref, out), ERR_NOT_FOUND), ERR_NO_KIND);
}

typedef struct {
	GHashTable *planned;
	const char *kind;
	StoreItemFn *each;
	void *data;
} Unplanned;

static void pass_on_unplanned(const char *text, size_t length, void *data)
{
	const Unplanned *filter = data;
	g_autoptr(cJSON) object = nullptr;
	g_autoptr(Error) unreadable = json_parse(text, length, &object);
	if (!g_hash_table_contains(filter->planned, &REF(filter->kind, object_namespace(object), object_name(object))))
		filter->each(text, length, filter->data);
}

Error *store_each(Store *store, const Query *query, StoreItemFn *each, void *data)
{
	const Resource *resource = nullptr;
	TRY(store_resolve(store, query->kind, &resource));
	Query located = *query;
	located.kind = resource->kind;
	if (!resource->namespaced)
		located.namespace = nullptr;
	if (!store->planned)
		return store->backend->ops->each(store->backend, resource, &located, each, data);

	Unplanned filter = { store->planned, resource->kind, each, data };
	TRY(store->backend->ops->each(store->backend, resource, &located, pass_on_unplanned, &filter));
	GHashTableIter planned;
	g_hash_table_iter_init(&planned, store->planned);
	for (void *ref, *object; g_hash_table_iter_next(&planned, &ref, &object);)
		if (object && str_eq(((Ref *)ref)->kind, resource->kind) && query_matches(&located, object)) {
			g_autofree char *text = json_print(object);
			each(text, strlen(text), data);
		}
	return nullptr;
}

typedef struct {
	cJSON *list;
	Error *unreadable;
} Collected;

static void collect(const char *text, size_t length, void *data)
{
	Collected *collected = data;
	cJSON *object = nullptr;
	if (!collected->unreadable)
		collected->unreadable = json_parse(text, length, &object);
	cJSON_AddItemToArray(collected->list, object);
}

Error *store_list(Store *store, const Query *query, cJSON **out)
{
	g_autoptr(cJSON) list = cJSON_CreateArray();
	Collected collected = { .list = list };
	Error *err = store_still_lacks(store, query->kind) ? nullptr : store_each(store, query, collect, &collected);
	err = error_ignore(err, ERR_NO_KIND);
	if (err) {
		error_free(collected.unreadable);
		return err;
	}
	TRY(error_wrap(collected.unreadable, "list %s", kind_name(query->kind)));
	*out = g_steal_pointer(&list);
	return nullptr;
}

typedef struct {
	Store *store;
	const Query *queries;
	cJSON **results;
	Error **errors;
} Batch;

static void list_one(size_t index, void *data)
{
	const Batch *batch = data;
	batch->results[index] = nullptr;
	batch->errors[index] = store_list(batch->store, &batch->queries[index], &batch->results[index]);
}

void store_list_many(Store *store, const Query *queries, size_t count, cJSON **results, Error **errors)
{
	threads_run_each(count, store_info(store)->local ? 1 : READS_AT_ONCE, list_one,
	                 &(Batch){ store, queries, results, errors });
}

Error *store_list_all(Store *store, const Query *queries, size_t count, cJSON **out)
{
	g_autofree cJSON **results = g_new(cJSON *, count);
	g_autofree Error **errors = g_new(Error *, count);
	store_list_many(store, queries, count, results, errors);
	g_autoptr(cJSON) lists = cJSON_CreateArray();
	Error *first = nullptr;
	for (size_t i = 0; i < count; i++) {
		cJSON_AddItemToArray(lists, results[i]);
		if (first)
			error_free(errors[i]);
		else
			first = errors[i];
	}
	TRY(first);
	*out = g_steal_pointer(&lists);
	return nullptr;
}
