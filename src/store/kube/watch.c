/* Keeps a watcher up to date. Each watch has a thread that waits on one request after another; the objects
 * themselves are handed over by the HTTP thread meanwhile. */
#include "kube.h"

#include <slipway/base/clock.h>

constexpr int FIRST_RETRY_MS = 100;
constexpr int OUTAGE_RETRY_MS = 3000;
/* For what only a person can change: a permission, or a missing CRD. */
constexpr int SLOW_RETRY_MS = 20'000;
/* A watch that ends sooner than this did not really work. */
constexpr int STEADY_MS = 1000;
constexpr int PREVIEW_AFTER_MS = 4;
constexpr int PREVIEW_OBJECTS = 100;

typedef struct {
	Watch base;
	Kube *kube;
	Query query; /* its strings are interned */
	WatchFn *notify;
	void *data;
	pthread_t thread;
	HttpCancel stop;

	const Resource *resource;
	char *version;  /* the last one seen */
	bool must_list; /* what the watcher holds cannot be brought up to date by events */
	bool current;   /* what the watcher was last told */
	bool accepted;  /* the server took the latest watch request */
	HttpCancel end_preview;
	bool listing_began;
	int previewed;
} KubeWatch;

static void tell(KubeWatch *watch, WatchEvent event)
{
	if (event.type != WATCH_PUT && event.type != WATCH_DELETE)
		watch->current = event.type == WATCH_CURRENT;
	watch->notify(&event, watch->data);
}

/* A server takes most of a second to start on a list of thousands, but replays a watch from version 0 at once. So a
 * screenful of that stands in until the list begins, as a listing that the real one then replaces. */
static Error *on_preview_event(const WatchEvent *event, JsonSpan, void *data)
{
	KubeWatch *watch = data;
	if (watch->listing_began || !event || event->type != WATCH_PUT || watch->previewed == PREVIEW_OBJECTS)
		return error_new(ERR_CANCELLED, "enough");
	if (watch->previewed++ == 0)
		tell(watch, (WatchEvent){ .type = WATCH_LISTING });
	tell(watch, *event);
	return nullptr;
}

static void *preview(void *data)
{
	KubeWatch *watch = data;
	KubeEvents events = { .resource = watch->resource,
		                  .query = &watch->query,
		                  .since = "0",
		                  .each = on_preview_event,
		                  .data = watch,
		                  .cancel = &watch->end_preview };
	/* A short list has arrived by then. */
	Error *err = http_pause(&watch->end_preview, PREVIEW_AFTER_MS);
	error_free(err ? err : kube_events(watch->kube, &events));
	return nullptr;
}

static void on_list_begin(void *data)
{
	KubeWatch *watch = data;
	watch->listing_began = true;
	tell(watch, (WatchEvent){ .type = WATCH_LISTING });
}

static void on_list_item(const char *text, size_t length, void *data)
{
	tell(data, (WatchEvent){ .type = WATCH_PUT, .text = text, .length = length });
}

static Error *list(KubeWatch *watch)
{
	TRY(kube_require(watch->kube, watch->query.kind, &watch->stop, &watch->resource));
	watch->end_preview = (HttpCancel){};
	bool previewing = watch->query.preview && !watch->listing_began && !watch->previewed;
	pthread_t previewer = previewing ? thread_start(preview, watch) : pthread_self();
	/* Another of the cluster's servers may be behind the one that was last asked. */
	KubeList request = { .resource = watch->resource,
		                 .query = &watch->query,
		                 .not_older_than = watch->version,
		                 .begin = on_list_begin,
		                 .each = on_list_item,
		                 .data = watch,
		                 .cancel = &watch->stop };
	Error *err = kube_list(watch->kube, &request, &watch->version);
	if (previewing) {
		http_cancel(&watch->end_preview);
		pthread_join(previewer, nullptr);
	}
	/* The version may be from before etcd was restored. */
	if (err && err->http_status == 504)
		g_clear_pointer(&watch->version, g_free);
	TRY(err);
	watch->must_list = false;
	tell(watch, (WatchEvent){ .type = WATCH_CURRENT });
	return nullptr;
}

static void on_accepted(void *data)
{
	KubeWatch *watch = data;
	watch->accepted = true;
	if (!watch->current)
		tell(watch, (WatchEvent){ .type = WATCH_CURRENT });
}

static Error *on_event(const WatchEvent *event, JsonSpan version, void *data)
{
	KubeWatch *watch = data;
	if (version.text)
		str_replace(&watch->version, json_scan_str(version));
	if (event)
		tell(watch, *event);
	return nullptr;
}

static Error *follow(KubeWatch *watch)
{
	g_autofree char *since = g_strdup(str_empty(watch->version) ? "0" : watch->version);
	KubeEvents events = { watch->resource, &watch->query, since, on_accepted, on_event, watch, &watch->stop };
	watch->accepted = false;
	g_autoptr(Error) err = kube_events(watch->kube, &events);
	if (!err)
		return nullptr;
	/* Only a broken connection is resumed. After an outage the server's history may be another, and a watch from a
	 * version that it has not reached would be silent for ever. */
	watch->must_list = !watch->accepted || err->http_status;
	if (err->http_status == 410)
		return nullptr;
	if (err->http_status == 403 || err->http_status == 405)
		return error_retry_after(error_new(ERR_WAITING, "%s may not be watched, so they are listed every %d s",
		                                   watch->resource->plural, SLOW_RETRY_MS / 1000),
		                         SLOW_RETRY_MS);
	return g_steal_pointer(&err);
}

static int retry_ms(const Error *err, int setbacks)
{
	int longest = !err || error_retryable(err) ? OUTAGE_RETRY_MS : SLOW_RETRY_MS;
	int ms = setbacks ? MIN(FIRST_RETRY_MS << MIN(setbacks - 1, 10), longest) : 0;
	return MAX(ms, err ? err->retry_after_ms : 0);
}

static void *run(void *data)
{
	KubeWatch *watch = data;
	for (int setbacks = 0;;) {
		g_autoptr(Error) err = watch->must_list ? list(watch) : nullptr;
		int64_t began_ms = clock_ms();
		if (!err)
			err = follow(watch);
		if (error_is(err, ERR_CANCELLED))
			return nullptr;
		setbacks = watch->accepted && clock_ms() - began_ms >= STEADY_MS ? 0 : setbacks + 1;
		if (err)
			tell(watch, (WatchEvent){ .type = WATCH_TROUBLE, .error = err });
		error_free(http_pause(&watch->stop, retry_ms(err, setbacks)));
	}
}

static void stop(Watch *base)
{
	KubeWatch *watch = (KubeWatch *)base;
	http_cancel(&watch->stop);
	pthread_join(watch->thread, nullptr);
	g_free(watch->version);
	g_free(watch);
}

static void hurry(Watch *base)
{
	http_hurry(&((KubeWatch *)base)->stop);
}

Watch *kube_watch(Backend *backend, const Query *query, WatchFn *notify, void *data)
{
	KubeWatch *watch = g_new(KubeWatch, 1);
	*watch = (KubeWatch){ .base = { stop, hurry },
		                  .kube = (Kube *)backend,
		                  .query = *query,
		                  .notify = notify,
		                  .data = data,
		                  .must_list = true };
	watch->query.kind = str_intern(query->kind);
	watch->query.namespace = str_intern(query->namespace);
	watch->query.labels = str_intern(query->labels);
	watch->query.fields = str_intern(query->fields);
	watch->thread = thread_start(run, watch);
	return &watch->base;
}
