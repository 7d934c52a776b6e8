#include "census.h"

typedef struct {
	Census *census;
	const Reconciler *reconciler;
	Watch *watch;
	bool answered;
	Error *trouble;
	GHashTable *objects; /* a UID to the Error that keeps us from serving it, or to null */
} Count;

struct Census {
	Engine *engine;
	void (*changed)(void *data);
	void *data;
	pthread_mutex_t lock;
	GPtrArray *counts;
};

static void count_object(Count *count, const WatchEvent *event)
{
	g_autoptr(cJSON) object = nullptr;
	g_autoptr(Error) unreadable = json_parse(event->text, event->length, &object);
	if (event->type == WATCH_DELETE || unreadable) {
		g_hash_table_remove(count->objects, object_uid(object));
		return;
	}
	Error *obstacle =
	    count->reconciler->can_serve ? count->reconciler->can_serve(count->census->engine, object) : nullptr;
	g_hash_table_insert(count->objects, g_strdup(object_uid(object)), obstacle);
}

static void on_event(const WatchEvent *event, void *data)
{
	Count *count = data;
	{
		LOCKED(&count->census->lock);
		if (event->type == WATCH_LISTING) {
			g_hash_table_remove_all(count->objects);
			count->answered = false;
		} else if (event->type == WATCH_PUT || event->type == WATCH_DELETE) {
			count_object(count, event);
		} else {
			count->answered = true;
			error_free(count->trouble);
			count->trouble = error_ignore(error_copy(event->error), ERR_NO_KIND);
		}
		if (!count->answered)
			return;
	}
	count->census->changed(count->census->data);
}

static void count_free(void *data)
{
	Count *count = data;
	watch_stop(count->watch);
	g_hash_table_unref(count->objects);
	error_free(count->trouble);
	g_free(count);
}

Census *census_new(Engine *engine, void (*changed)(void *data), void *data)
{
	const EngineParts *parts = engine_parts(engine);
	Census *census = g_new(Census, 1);
	*census = (Census){ engine, changed, data, PTHREAD_MUTEX_INITIALIZER, g_ptr_array_new_with_free_func(count_free) };
	for (const Reconciler *const *each = parts->reconcilers; *each; each++) {
		const Reconciler *reconciler = *each;
		if (!reconciler->root && !reconciler->can_serve)
			continue;
		Count *count = g_new(Count, 1);
		*count = (Count){
			.census = census,
			.reconciler = reconciler,
			.objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)error_free),
		};
		g_ptr_array_add(census->counts, count);
		const Query query = {
			.kind = reconciler->kind,
			.labels = store_info(parts->store)->local ? nullptr : LABEL_MANAGED "=true",
			.metadata_only = !reconciler->can_serve,
			.may_lag = true,
		};
		count->watch = store_watch(parts->store, &query, on_event, count);
	}
	return census;
}

void census_free(Census *census)
{
	if (!census)
		return;
	g_ptr_array_unref(census->counts);
	g_free(census);
}

static gboolean is_served(void *, void *obstacle, void *data)
{
	*(const Error **)data = obstacle;
	return !obstacle;
}

Error *census_result(Census *census, bool *any_managed)
{
	LOCKED(&census->lock);
	const Error *trouble = nullptr, *obstacle = nullptr;
	bool serves_some = false;
	ARRAY_EACH(const Count, count, census->counts) {
		if (!count->answered)
			return error_new(ERR_WAITING, "looking for managed objects");
		trouble = trouble ? trouble : count->trouble;
		*any_managed |= g_hash_table_size(count->objects) > 0;
		if (count->reconciler->can_serve && g_hash_table_size(count->objects) && !serves_some) {
			g_hash_table_find(count->objects, is_served, &obstacle);
			serves_some = !obstacle;
		}
	}
	return error_copy(trouble ? trouble : obstacle);
}
