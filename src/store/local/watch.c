/* Watches on the file. One thread sleeps until inotify says that some process has committed, then gives each watch the
 * rows whose version is past the last that it saw. */
#include "local.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

constexpr int RETRY_MS = 1000;
/* A round costs every watch a transaction, so changes in quick succession share one. */
constexpr int REST_US = 3000;

typedef struct {
	Watch base;
	Watcher *watcher;
	Query query;
	GStringChunk *strings; /* the query's */
	WatchFn *notify;
	void *data;
	char *version;     /* the store's when it last looked; null until it has listed */
	GHashTable *shown; /* with a selector: the UIDs that match it */
	unsigned round;    /* the last in which it was served */
} LocalWatch;

struct Watcher {
	char *path;
	Db *db;
	int changes, wake; /* inotify, and an eventfd */
	pthread_t thread;
	pthread_mutex_t lock; /* over what follows */
	pthread_cond_t served;
	GPtrArray *watches;
	LocalWatch *serving;
	bool started, stopping;
};

static void tell(LocalWatch *watch, WatchEventType type, const char *text, size_t length)
{
	watch->notify(&(WatchEvent){ .type = type, .text = text, .length = length }, watch->data);
}

static void tell_put(const char *text, size_t length, void *data)
{
	tell(data, WATCH_PUT, text, length);
}

static void tell_delete(const char *text, size_t length, void *data)
{
	tell(data, WATCH_DELETE, text, length);
}

/* An object that stops matching a selector is gone, as far as the watch can see. */
static void pass_on(LocalWatch *watch, const char *text, size_t length, bool removed)
{
	const Query *query = &watch->query;
	if (!watch->shown && str_empty(query->namespace) && !query->metadata_only) {
		tell(watch, removed ? WATCH_DELETE : WATCH_PUT, text, length);
		return;
	}
	g_autoptr(cJSON) object = nullptr;
	g_autoptr(Error) unreadable = json_parse(text, length, &object);
	if (unreadable)
		return;
	bool matches = query_matches(query, object);
	if (matches && !removed) {
		if (watch->shown)
			g_hash_table_add(watch->shown, g_strdup(object_uid(object)));
		objects_emit(query, object, tell_put, watch);
	} else if (watch->shown ? g_hash_table_remove(watch->shown, object_uid(object)) : matches) {
		objects_emit(query, object, tell_delete, watch);
	}
}

static void on_stored(const char *text, size_t length, void *data)
{
	pass_on(data, text, length, false);
}

static void on_removed(const char *text, size_t length, void *data)
{
	pass_on(data, text, length, true);
}

static Error *list(Db *db, LocalWatch *watch)
{
	if (watch->shown)
		g_hash_table_remove_all(watch->shown);
	tell(watch, WATCH_LISTING, nullptr, 0);
	Query whole = watch->query;
	whole.metadata_only &= !watch->shown; /* the selector may need any field */
	TRY(objects_each(db, &whole, watch->shown ? on_stored : tell_put, watch));
	tell(watch, WATCH_CURRENT, nullptr, 0);
	return nullptr;
}

static Error *catch_up(Db *db, void *data)
{
	LocalWatch *watch = data;
	g_autofree char *seen = g_steal_pointer(&watch->version);
	TRY(DB_TEXT(db, &watch->version, "SELECT version FROM counter"));
	if (!watch->version)
		return error_new(ERR_FAILED, "the local store is damaged: it has no version");
	if (!seen || g_ascii_strtoll(watch->version, nullptr, 10) - g_ascii_strtoll(seen, nullptr, 10) > REMOVALS_KEPT)
		return list(db, watch);
	const char *kind = watch->query.kind;
	TRY(DB_EACH(db, on_removed, watch, "SELECT body FROM removed WHERE kind = ? AND version > ?", kind, seen));
	return DB_EACH(db, on_stored, watch, "SELECT body FROM objects WHERE kind = ? AND version > ? ORDER BY version",
	               kind, seen);
}

static Error *listen_to_file(Watcher *watcher)
{
	if (watcher->changes < 0)
		watcher->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	/* A writer that is killed between its commit and its signal still closes the file. */
	if (watcher->changes < 0 || inotify_add_watch(watcher->changes, watcher->path, IN_ATTRIB | IN_CLOSE_WRITE) < 0)
		return error_new(ERR_UNAVAILABLE, "watch %s with inotify: %s", watcher->path, g_strerror(errno));
	return db_open(watcher->path, false, &watcher->db);
}

/* Returns whether it should be tried again before long. */
static bool serve(Watcher *watcher, LocalWatch *watch)
{
	g_autoptr(Error) err = watcher->db ? nullptr : listen_to_file(watcher);
	if (!err)
		err = db_transact(watcher->db, false, catch_up, watch);
	if (!err)
		return false;
	g_clear_pointer(&watch->version, g_free);
	watch->notify(&(WatchEvent){ .type = WATCH_TROUBLE, .error = err }, watch->data);
	if (error_retryable(err))
		return true;
	watch->round = G_MAXUINT; /* an unknown kind or a bad selector stays so */
	return false;
}

static LocalWatch *next_to_serve(Watcher *watcher, unsigned round)
{
	LOCKED(&watcher->lock);
	watcher->serving = nullptr;
	pthread_cond_broadcast(&watcher->served);
	ARRAY_EACH(LocalWatch, watch, watcher->watches) {
		if (watch->round < round) {
			watch->round = round;
			return watcher->serving = watch;
		}
	}
	return nullptr;
}

/* False when it is time to stop. */
static bool await_change(Watcher *watcher, int timeout_ms)
{
	struct pollfd sources[] = { { .fd = watcher->wake, .events = POLLIN },
		                        { .fd = watcher->changes, .events = POLLIN } };
	poll(sources, G_N_ELEMENTS(sources), timeout_ms);
	char drained[4096];
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
		while (sources[i].revents && read(sources[i].fd, drained, sizeof drained) > 0)
			continue;
	LOCKED(&watcher->lock);
	return !watcher->stopping;
}

static void *run(void *data)
{
	Watcher *watcher = data;
	bool retry = false;
	for (unsigned round = 1; await_change(watcher, retry ? RETRY_MS : -1); round++) {
		retry = false;
		for (LocalWatch *watch; (watch = next_to_serve(watcher, round));)
			retry |= serve(watcher, watch);
		g_usleep(REST_US);
	}
	return nullptr;
}

static void stop(Watch *base)
{
	LocalWatch *watch = (LocalWatch *)base;
	Watcher *watcher = watch->watcher;
	LOCKED(&watcher->lock);
	g_ptr_array_remove(watcher->watches, watch);
	while (watcher->serving == watch)
		pthread_cond_wait(&watcher->served, &watcher->lock);
	g_clear_pointer(&watch->shown, g_hash_table_unref);
	g_string_chunk_free(watch->strings);
	g_free(watch->version);
	g_free(watch);
}

Watch *watcher_add(Watcher *watcher, const Query *query, WatchFn *notify, void *data)
{
	LocalWatch *watch = g_new(LocalWatch, 1);
	*watch = (LocalWatch){ .base.stop = stop, .watcher = watcher, .query = *query, .notify = notify, .data = data };
	watch->strings = g_string_chunk_new(128);
	const char **texts[] = { &watch->query.kind, &watch->query.namespace, &watch->query.labels, &watch->query.fields };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		*texts[i] = g_string_chunk_insert(watch->strings, *texts[i] ? *texts[i] : "");
	if (*watch->query.labels || *watch->query.fields)
		watch->shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);

	LOCKED(&watcher->lock);
	g_ptr_array_add(watcher->watches, watch);
	if (!watcher->started) {
		watcher->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (watcher->wake < 0)
			g_error("watch %s: %s", watcher->path, g_strerror(errno));
		watcher->thread = thread_start(run, watcher);
		watcher->started = true;
	}
	eventfd_write(watcher->wake, 1);
	return &watch->base;
}

Watcher *watcher_new(const char *path)
{
	Watcher *watcher = g_new(Watcher, 1);
	*watcher = (Watcher){
		.path = g_strdup(path),
		.changes = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.served = PTHREAD_COND_INITIALIZER,
		.watches = g_ptr_array_new(),
	};
	return watcher;
}

void watcher_free(Watcher *watcher)
{
	if (watcher->started) {
		pthread_mutex_lock(&watcher->lock);
		watcher->stopping = true;
		pthread_mutex_unlock(&watcher->lock);
		eventfd_write(watcher->wake, 1);
		pthread_join(watcher->thread, nullptr);
		close(watcher->wake);
	}
	if (watcher->changes >= 0)
		close(watcher->changes);
	g_clear_pointer(&watcher->db, db_close);
	g_ptr_array_unref(watcher->watches);
	g_free(watcher->path);
	g_free(watcher);
}
