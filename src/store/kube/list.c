/* Lists, split into their items as they arrive. */
#include "kube.h"

#include <string.h>

#define PAGE_SIZE "500"
constexpr int LIST_TIMEOUT_MS = 600'000;
#define METADATA_LIST "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
constexpr int QUICK_RESCAN_BYTES = 32 << 10;

JsonSpan typist_complete(Typist *typist, JsonSpan object)
{
	bool metadata_only = typist->query->metadata_only;
	if (!metadata_only && json_scan_member(object, "apiVersion").text)
		return object;
	JsonSpan rest =
	    metadata_only ? json_scan_member(object, "metadata") : JSON_SPAN(object.text + 1, object.length - 1);
	if (!typist->typed)
		typist->typed = g_string_new("");
	const char *kind = typist->resource->kind;
	g_string_printf(typist->typed, "{\"apiVersion\":\"%s\",\"kind\":\"%.*s\",%s", typist->resource->api_version,
	                (int)strcspn(kind, "."), kind, metadata_only ? "\"metadata\":" : "");
	g_string_append_len(typist->typed, rest.text, rest.length);
	if (metadata_only)
		g_string_append_c(typist->typed, '}');
	return JSON_SPAN(typist->typed->str, typist->typed->len);
}

void typist_clear(Typist *typist)
{
	if (typist->typed)
		g_string_free(g_steal_pointer(&typist->typed), true);
}

void kube_add_parameter(GString *path, const char *name, const char *value)
{
	if (str_empty(value))
		return;
	g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
	g_string_append_uri_escaped(path, value, nullptr, false);
}

GString *kube_query_path(const Resource *resource, const Query *query)
{
	g_autofree char *collection = resource_path(
	    resource->api_version, resource->namespaced ? query->namespace : nullptr, resource->plural, nullptr);
	GString *path = g_string_new(collection);
	kube_add_parameter(path, "labelSelector", query->labels);
	kube_add_parameter(path, "fieldSelector", query->fields);
	return path;
}

Error *kube_check_pending(const GString *pending)
{
	const int limit_mib = 64;
	if (pending->len > (size_t)limit_mib << 20)
		return error_new(ERR_FAILED, "the server sent an object of more than %d MiB", limit_mib);
	return nullptr;
}

typedef enum { BEFORE_LIST, IN_LIST, IN_ITEMS, AFTER_LIST } Place;

typedef struct {
	const KubeList *list;
	bool first_page, had_items;
	Typist typist;
	Place place;
	GString *pending; /* what has arrived and is not yet whole */
	size_t worth_at;  /* the length at which to look at it again, so that a huge item is not scanned over and over */
	cJSON *metadata;
} Page;

static void page_clear(Page *page)
{
	typist_clear(&page->typist);
	g_string_free(page->pending, true);
	cJSON_Delete(page->metadata);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

/* These give where the next thing starts, or null when more must arrive first. */
static const char *take_item(Page *page, const char *at, const char *end)
{
	if (*at == ']') {
		page->place = IN_LIST;
		return at + 1;
	}
	const char *past = *at == '{' ? json_scan_skip(at, end) : nullptr;
	if (past) {
		JsonSpan item = typist_complete(&page->typist, JSON_SPAN(at, past - at));
		page->list->each(item.text, item.length, page->list->data);
	}
	return past;
}

static const char *take_member(Page *page, const char *at, const char *end)
{
	if (*at == '}') {
		page->place = AFTER_LIST;
		return at + 1;
	}
	const char *key_end = json_scan_skip(at, end), *colon = key_end ? json_scan_space(key_end, end) : end;
	const char *value = colon < end ? json_scan_space(colon + 1, end) : end;
	if (value == end)
		return nullptr;
	JsonSpan key = JSON_SPAN(at, key_end - at);
	page->had_items |= json_scan_is(key, "items");
	if (*value == '[' && json_scan_is(key, "items")) {
		page->place = IN_ITEMS;
		return value + 1;
	}
	const char *past = json_scan_skip(value, end);
	if (!past || past == end)
		return nullptr;
	if (!page->metadata && json_scan_is(key, "metadata"))
		page->metadata = json_scan_parse(JSON_SPAN(value, past - value));
	return past;
}

static const char *take_next(Page *page, const char *at, const char *end)
{
	if (*at == ',')
		return at + 1;
	if (page->place == IN_ITEMS)
		return take_item(page, at, end);
	if (page->place == IN_LIST)
		return take_member(page, at, end);
	if (page->place == AFTER_LIST || *at != '{')
		return nullptr;
	page->place = IN_LIST;
	return at + 1;
}

static void take_what_is_whole(Page *page)
{
	const char *at = page->pending->str, *end = at + page->pending->len;
	for (const char *next; (at = json_scan_space(at, end)) < end && (next = take_next(page, at, end));)
		at = next;
	g_string_erase(page->pending, 0, at - page->pending->str);
	page->worth_at = page->pending->len > QUICK_RESCAN_BYTES ? page->pending->len * 2 : 0;
}

static Error *on_piece(const char *piece, size_t length, void *data)
{
	Page *page = data;
	if (page->first_page && page->list->begin)
		page->list->begin(page->list->data);
	page->first_page = false;
	g_string_append_len(page->pending, piece, length);
	if (page->pending->len >= page->worth_at)
		take_what_is_whole(page);
	return kube_check_pending(page->pending);
}

/* Replaces *metadata, the last page's, with this one's. */
static Error *read_page(Kube *kube, const KubeList *list, cJSON **metadata)
{
	g_autoptr(GString) path = kube_query_path(list->resource, list->query);
	if (list->query->may_lag) {
		/* Served whole from the server's memory, several times faster than pages from etcd. */
		kube_add_parameter(path, "resourceVersion", list->not_older_than ? list->not_older_than : "0");
		kube_add_parameter(path, "resourceVersionMatch", list->not_older_than ? "NotOlderThan" : nullptr);
	} else {
		kube_add_parameter(path, "limit", PAGE_SIZE);
	}
	kube_add_parameter(path, "continue", json_get_str(*metadata, "continue", nullptr));
	g_auto(Page) page = {
		.list = list, .first_page = !*metadata, .typist = { list->resource, list->query }, .pending = g_string_new("")
	};
	KubeRequest request = { .path = path->str,
		                    .accept = list->query->metadata_only ? METADATA_LIST : nullptr,
		                    .timeout_ms = LIST_TIMEOUT_MS,
		                    .sink = on_piece,
		                    .sink_data = &page,
		                    .cancel = list->cancel };
	TRY(kube_confirm_unserved(kube, list->resource->kind, list->resource->api_version, list->cancel,
	                          kube_send(kube, &request, nullptr)));
	take_what_is_whole(&page);
	if (!page.had_items)
		return kube_not_an_api_server(kube);
	if (page.place != AFTER_LIST)
		return error_new(ERR_UNAVAILABLE, "the list of %s was cut short", list->resource->plural);
	cJSON_Delete(*metadata);
	*metadata = g_steal_pointer(&page.metadata);
	return nullptr;
}

Error *kube_list(Kube *kube, const KubeList *list, char **version)
{
	g_autoptr(cJSON) metadata = nullptr;
	do
		TRY(read_page(kube, list, &metadata));
	while (!str_empty(json_get_str(metadata, "continue", nullptr)));
	if (version)
		str_replace(version, g_strdup(json_get_str(metadata, "resourceVersion", nullptr)));
	return nullptr;
}
