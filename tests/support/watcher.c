#include "watcher.h"

#include <slipway/base/json_scan.h>

#include <string.h>

struct Watcher {
	const char *kind;
	Watch *watch;
	pthread_mutex_t lock;
	GString *log;
};

static void note(const WatchEvent *event, void *data)
{
	static const char *const words[] = { [WATCH_LISTING] = "listing",
		                                 [WATCH_PUT] = "put ",
		                                 [WATCH_DELETE] = "delete ",
		                                 [WATCH_CURRENT] = "current",
		                                 [WATCH_TROUBLE] = "trouble: " };
	Watcher *watcher = data;
	g_autoptr(cJSON) object = json_scan_parse(JSON_SPAN(event->text, event->length));
	const char *detail = event->error ? event->error->message : "";
	if (event->text)
		detail = object_is(object, watcher->kind) ? object_name(object) : "untyped";
	LOCKED(&watcher->lock);
	g_string_append_printf(watcher->log, "%s%s\n", words[event->type], detail);
}

Watcher *watcher_start(Store *store, const Query *query)
{
	Watcher *watcher = g_new(Watcher, 1);
	*watcher = (Watcher){ .kind = query->kind, .lock = PTHREAD_MUTEX_INITIALIZER, .log = g_string_new("") };
	watcher->watch = store_watch(store, query, note, watcher);
	return watcher;
}

void watcher_stop(Watcher *watcher)
{
	watch_stop(watcher->watch);
	g_string_free(watcher->log, true);
	g_free(watcher);
}

static bool consume(Watcher *watcher, const char *text)
{
	LOCKED(&watcher->lock);
	const char *found = strstr(watcher->log->str, text);
	if (found)
		g_string_erase(watcher->log, 0, found + strlen(text) - watcher->log->str);
	return found;
}

void watcher_expect(Watcher *watcher, const char *text)
{
	for (int64_t since = 0; !consume(watcher, text);) {
		pthread_mutex_lock(&watcher->lock);
		g_autofree char *wish = g_strdup_printf("\"%s\" in:\n%.600s", text, watcher->log->str);
		pthread_mutex_unlock(&watcher->lock);
		check_patience(&since, wish, __FILE__, __LINE__);
	}
}
