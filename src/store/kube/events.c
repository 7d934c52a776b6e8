/* One watch request, split into its events as they arrive. */
#include "kube.h"

#include <string.h>

#define METADATA "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
constexpr int SHORTEST_S = 300;
constexpr int GRACE_S = 15;

typedef struct {
	Kube *kube;
	const KubeEvents *events;
	Typist typist;
	GString *pending;
} Stream;

static Error *take_event(Stream *stream, JsonSpan line)
{
	JsonSpan type = json_scan_member(line, "type"), object = json_scan_member(line, "object");
	if (!object.text || object.text[0] != '{')
		return kube_not_an_api_server(stream->kube);
	if (json_scan_is(type, "ERROR")) {
		g_autoptr(cJSON) status = json_scan_parse(object);
		return kube_status_error(stream->kube, (int)json_get_int(status, "code", 500), status);
	}
	JsonSpan version = json_scan_get(object, "metadata.resourceVersion");
	if (json_scan_is(type, "BOOKMARK"))
		return stream->events->each(nullptr, version, stream->events->data);
	object = typist_complete(&stream->typist, object);
	WatchEvent event = { json_scan_is(type, "DELETED") ? WATCH_DELETE : WATCH_PUT, object.text, object.length };
	return stream->events->each(&event, version, stream->events->data);
}

/* A piece may hold part of a line, or many. */
static Error *on_piece(const char *piece, size_t length, void *data)
{
	Stream *stream = data;
	GString *pending = stream->pending;
	if (length == 0 && stream->events->begin)
		stream->events->begin(stream->events->data);
	const char *end = piece + length;
	for (const char *newline; (newline = memchr(piece, '\n', end - piece)); piece = newline + 1) {
		g_string_append_len(pending, piece, newline - piece);
		if (pending->len)
			TRY(take_event(stream, JSON_SPAN(pending->str, pending->len)));
		g_string_truncate(pending, 0);
	}
	g_string_append_len(pending, piece, end - piece);
	return kube_check_pending(pending);
}

Error *kube_events(Kube *kube, const KubeEvents *events)
{
	/* Spread out, so that watches that began together do not end together. */
	int seconds = SHORTEST_S + (int)(g_get_monotonic_time() % SHORTEST_S);
	g_autoptr(GString) path = kube_query_path(events->resource, events->query);
	kube_add_parameter(path, "resourceVersion", events->since);
	g_string_append_printf(path, "&watch=1&timeoutSeconds=%d", seconds);
	/* With bookmarks a replay becomes a streaming list, which fails on an etcd that cannot report progress. */
	kube_add_parameter(path, "allowWatchBookmarks", str_eq(events->since, "0") ? nullptr : "true");
	g_autoptr(GString) pending = g_string_new("");
	Stream stream = { kube, events, { events->resource, events->query }, pending };
	KubeRequest request = { .path = path->str,
		                    .accept = events->query->metadata_only ? METADATA : nullptr,
		                    .timeout_ms = (seconds + GRACE_S) * 1000,
		                    .sink = on_piece,
		                    .sink_data = &stream,
		                    .cancel = events->cancel };
	Error *err = kube_send(kube, &request, nullptr);
	typist_clear(&stream.typist);
	return kube_confirm_unserved(kube, events->resource->kind, events->resource->api_version, events->cancel, err);
}
