/* A table for any kind. On an API server its columns are those that kubectl would print. */
#include "gatherer.h"

#include <slipway/base/clock.h>
#include <slipway/base/json_scan.h>
#include <slipway/operations/state.h>

#define AS_TABLE "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"
constexpr int PAGE_SIZE = 500;

/* The namespace that the session reads, or null for all. */
static const char *scope_of(Session *session, const char *kind)
{
	if (session->options.once)
		return session->options.all_namespaces ? nullptr : session->namespace;
	CacheState state = cache_state(session->cache, kind);
	error_free(state.trouble);
	return state.partial ? session->namespace : nullptr;
}

static Error *fetch(Session *session, Ref ref, int limit, const char *token, GString **out)
{
	if (!ref.namespace)
		ref.namespace = ref.name && session->options.all_namespaces ? nullptr : scope_of(session, ref.kind);
	/* A name across all namespaces is a list. */
	const char *name = ref.namespace ? nullptr : g_steal_pointer(&ref.name);
	g_autofree char *base = nullptr;
	TRY(store_path(session->store, ref, &base));
	g_autoptr(GString) path = g_string_new(base);
	const char *const parameters[][2] = {
		{ "&fieldSelector=metadata.name%3D", name },
		{ "&labelSelector=", session->options.once ? session->options.selector : nullptr },
		{ "&continue=", token },
	};
	if (!ref.name)
		g_string_append_printf(path, "?limit=%d", limit);
	for (size_t i = 0; !ref.name && i < G_N_ELEMENTS(parameters); i++)
		if (!str_empty(parameters[i][1]))
			g_string_append_uri_escaped(g_string_append(path, parameters[i][0]), parameters[i][1], nullptr, false);
	return store_request(session->store, "GET", path->str, AS_TABLE, nullptr, out);
}

/* An item has the shape of an object too, so that columns read the same from both. */
static cJSON *item_of(const char *kind, JsonSpan row)
{
	static const char *const kept[] = {
		"name", "namespace", "uid", "labels", "creationTimestamp", "deletionTimestamp"
	};
	cJSON *metadata = cJSON_CreateObject();
	JSON_SCAN_EACH(member, json_scan_get(row, "object.metadata"))
	for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
		if (json_scan_is(member.key, kept[i]))
			json_set_member(metadata, kept[i], json_scan_parse(member.value));
	const char *name = json_get_str(metadata, "name", ""), *namespace = json_get_str(metadata, "namespace", "");
	const char *uid = json_get_str(metadata, "uid", nullptr);
	return JSON_OBJECT({ "id", uid ? json_str(uid) : json_strf("%s/%s", namespace, name) }, { "kind", json_str(kind) },
	                   { "namespace", json_str(namespace) }, { "name", json_str(name) }, { "metadata", metadata },
	                   { "cells", json_scan_parse(json_scan_member(row, "cells")) });
}

Error *server_rows(Session *session, Ref ref, cJSON *items)
{
	g_autofree char *token = nullptr;
	do {
		g_autoptr(GString) reply = nullptr;
		TRY(fetch(session, ref, PAGE_SIZE, token, &reply));
		JsonSpan page = JSON_SPAN(reply->str, reply->len);
		if (!json_scan_is(json_scan_member(page, "kind"), "Table"))
			return error_new(ERR_FAILED, "the server prints no table for %s. Use -o yaml", ref.kind);
		JSON_SCAN_EACH(row, json_scan_member(page, "rows"))
		cJSON_AddItemToArray(items, item_of(ref.kind, row.value));
		str_replace(&token, json_scan_str(json_scan_get(page, "metadata.continue")));
	} while (!str_empty(token));
	return nullptr;
}

static RowState state_of(const RowSource *source)
{
	return row_state_of_object(source->session, source->object ? source->object : source->item);
}

static void describe(const RowSource *source, Doc *doc)
{
	doc_add_deletion(doc, source->object);
	g_autoptr(cJSON) progress = source->object ? engine_progress(source->session->engine, source->object) : nullptr;
	if (progress)
		doc_add_progress(doc, 0, progress);
	else
		doc_add_conditions(doc, 0, source->object);
	JSON_EACH(reference, source->object, "metadata.ownerReferences") {
		Ref owner = object_resolve(source->object, reference);
		if (owner.name)
			doc_add(doc, 0, TONE_PLAIN, "Owned by %s", ref_text(owner).text)->about = ref_copy(owner);
	}
	JSON_EACH(label, source->object, "metadata.labels")
		doc_add(doc, 0, TONE_DIM, "%s=%s", label->string, json_get_str(label, "", ""));
}

/* Name and age are left out: they come from the object, and so never lag. */
static void add_server_columns(GArray *columns, const cJSON *definitions)
{
	int index = 0;
	JSON_EACH(definition, definitions, "") {
		g_autofree char *title = g_ascii_strup(json_get_str(definition, "name", ""), -1);
		g_autofree char *path = g_strdup_printf("cells[%d]", index++);
		if (str_eq(title, "NAME") || str_eq(title, "AGE"))
			continue;
		for (char *c = title; *c; c++)
			*c = g_ascii_isprint(*c) ? *c : '?';
		Column column = {
			.title = str_intern(title),
			.path = str_intern(path),
			.type = json_is(definition, "type", "integer") || json_is(definition, "type", "number") ? CELL_NUMBER
			                                                                                        : CELL_TEXT,
			.priority =
			    json_get_int(definition, "priority", 0) ? PRIORITY_WIDE + index : MIN(2 + index, PRIORITY_WIDE - 1),
		};
		g_array_append_val(columns, column);
	}
}

static Column *columns_of(const Resource *resource, const cJSON *definitions)
{
	const Column first[] = {
		{ .title = "NAMESPACE", .path = "metadata.namespace", .priority = 1 },
		{ .title = "NAME", .path = "metadata.name", .grow = true },
		{ .title = json_find(definitions, "name", "State") ? "HEALTH" : "STATE", .type = CELL_STATE },
	};
	const Column age = { .title = "AGE", .path = "metadata.creationTimestamp", .type = CELL_AGE, .priority = 2 };
	GArray *columns = g_array_new(true, true, sizeof(Column));
	g_array_append_vals(columns, first + !resource->namespaced, 2 + resource->namespaced);
	add_server_columns(columns, definitions);
	g_array_append_val(columns, age);
	return (Column *)g_array_free(columns, false);
}

static Error *fetch_definitions(Session *session, const char *kind, cJSON **out)
{
	g_autoptr(GString) reply = nullptr;
	/* The session's own namespace is the likeliest to be allowed, and any will do. */
	TRY(fetch(session, REF(kind, session->namespace, nullptr), 1, nullptr, &reply));
	*out = json_scan_parse(json_scan_member(JSON_SPAN(reply->str, reply->len), "columnDefinitions"));
	return nullptr;
}

typedef struct {
	Table table;
	const char *kinds[2];
} KindTable;

static Table *table_new(const Resource *resource, const cJSON *definitions, bool once)
{
	static const char *const fields[] = {
		(ANNOTATION_PATH(ANNOTATION_PAUSED)),
		(ANNOTATION_PATH(ANNOTATION_KAMAJI_PAUSED)),
		"spec.paused",
		"status.ready",
		"status.phase",
		"status.conditions[type=Available]",
		"status.conditions[type=Ready]",
		nullptr,
	};
	KindTable *made = g_new0(KindTable, 1);
	made->kinds[0] = resource->kind;
	made->table = (Table){
		.name = str_intern(resource->plural),
		.title = kind_name(resource->kind),
		.empty = g_strdup_printf("No %s.", resource->plural),
		.kinds = definitions && once ? nullptr : made->kinds, /* a command needs no more than the server's rows */
		.fields = fields,
		.columns = columns_of(resource, definitions),
		.state = state_of,
		.detail = describe,
		.server_kind = definitions ? resource->kind : nullptr,
	};
	return &made->table;
}

Error *table_for_kind(Session *session, const char *name, const Table **out)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static GHashTable *made;
	const Resource *resource = nullptr;
	TRY(store_resolve(session->store, name, &resource));
	if (!resource->listable)
		return error_new(ERR_INVALID, "%s cannot be listed", resource->plural);
	g_autoptr(cJSON) definitions = nullptr;
	if (!session->info->local)
		TRY(fetch_definitions(session, resource->kind, &definitions));

	g_autofree char *shape = definitions ? json_print(definitions) : nullptr;
	g_autofree char *key = g_strdup_printf("%s %d %s", resource->kind, session->options.once, shape ? shape : "");
	LOCKED(&lock);
	if (!made)
		made = g_hash_table_new(g_str_hash, g_str_equal);
	if (!g_hash_table_contains(made, key))
		g_hash_table_insert(made, g_strdup(key), table_new(resource, definitions, session->options.once));
	*out = g_hash_table_lookup(made, key);
	return nullptr;
}

const Table *table_named(const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	for (const Table *const *table = tables; *table; table++)
		if (str_eq((*table)->name, lower) || ((*table)->aliases && g_strv_contains((*table)->aliases, lower)))
			return *table;
	return nullptr;
}
