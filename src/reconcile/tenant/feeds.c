#include "feeds.h"

#include <slipway/engine/engine.h>

typedef struct {
	Engine *engine;
	Watch *watch;
	pthread_mutex_t lock;
	GHashTable *listeners; /* Ref * to the names it cares for, or null */
	bool current;
	_Atomic int *starting; /* until its first answer, if it starts with others */
} Feed;

static void feed_free(void *data)
{
	Feed *feed = data;
	watch_stop(feed->watch);
	g_hash_table_unref(feed->listeners);
	pthread_mutex_destroy(&feed->lock);
	g_free(feed);
}

void feeds_init(void *scope)
{
	Feeds *feeds = scope;
	pthread_mutex_init(&feeds->lock, nullptr);
	feeds->by_query = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, feed_free);
}

void feeds_clear(void *scope)
{
	Feeds *feeds = scope;
	g_hash_table_unref(feeds->by_query);
	pthread_mutex_destroy(&feeds->lock);
}

/* A watch that comes or goes wakes every listener, since anything may have changed meanwhile. */
static void feed_heard(const WatchEvent *event, void *data)
{
	Feed *feed = data;
	LOCKED(&feed->lock);
	bool was_current = feed->current;
	g_autofree char *changed = nullptr;
	if (event->type == WATCH_PUT || event->type == WATCH_DELETE) {
		if (!was_current)
			return;
		changed = json_scan_str(json_scan_get(JSON_SPAN(event->text, event->length), "metadata.name"));
	} else {
		feed->current = event->type == WATCH_CURRENT;
		bool first = feed->starting && event->type != WATCH_LISTING;
		if (first ? --*g_steal_pointer(&feed->starting) > 0 : feed->current == was_current)
			return;
	}
	GHashTableIter listeners;
	void *ref, *names;
	g_hash_table_iter_init(&listeners, feed->listeners);
	while (g_hash_table_iter_next(&listeners, &ref, &names))
		if (!changed || !names || json_find(names, "", changed))
			engine_wake(feed->engine, *(Ref *)ref);
}

void feeds_listen(Feeds *feeds, Pass *pass, Store *store, const Query *query, const cJSON *names, bool together)
{
	if (!pass->managed || pass->gate->dry_run)
		return;
	g_autofree char *key =
	    g_strjoin("\n", query->kind, query->namespace ?: "", query->labels ?: "", query->fields ?: "", nullptr);
	LOCKED(&feeds->lock);
	Feed *feed = g_hash_table_lookup(feeds->by_query, key);
	if (!feed) {
		feed = g_new0(Feed, 1);
		feed->engine = pass->engine;
		feed->starting = together ? &feeds->starting : nullptr;
		feeds->starting += together;
		feed->listeners = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, (GDestroyNotify)cJSON_Delete);
		pthread_mutex_init(&feed->lock, nullptr);
		g_hash_table_insert(feeds->by_query, g_steal_pointer(&key), feed);
	}
	{
		LOCKED(&feed->lock);
		void *before = nullptr;
		bool listening = g_hash_table_lookup_extended(feed->listeners, &pass->ref, nullptr, &before);
		bool is_new = !listening;
		JSON_EACH(name, before ? names : nullptr, "")
			is_new |= !json_find(before, "", name->valuestring);
		g_hash_table_replace(feed->listeners, ref_copy(pass->ref), json_copy(names));
		/* The pass read these before it listened, and so may have missed a change. */
		if (is_new && feed->current)
			pass_again_in(pass, 0);
	}
	if (!feed->watch)
		feed->watch = store_watch(store, query, feed_heard, feed);
}
