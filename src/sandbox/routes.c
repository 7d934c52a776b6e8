/* From a path to a kind, a resource and what to do with it. */
#include "resource.h"

#include <slipway/base/asset.h>

static GHashTable *kinds;

static const Behaviour *behaviour_of(const Cloud *cloud, const char *kind)
{
	static const Behaviour plain = {};
	for (const Behaviour *const *behaviour = cloud->behaviours; *behaviour; behaviour++)
		if (str_eq((*behaviour)->kind, kind))
			return *behaviour;
	return &plain;
}

void cloud_register(const Cloud *cloud)
{
	if (!kinds)
		kinds = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(spec, asset_yaml(cloud->kinds), "kinds") {
		const cJSON *items = json_member(asset_yaml(cloud->catalogue), spec->string);
		Kind *kind = g_new(Kind, 1);
		*kind = (Kind){ spec->string, spec, cloud, behaviour_of(cloud, spec->string), items != nullptr };
		g_hash_table_insert(kinds, spec->string, kind);
		JSON_EACH(item, items, "")
			state_publish(kind->name, json_get_str(item, "id", json_get_str(item, "slug", nullptr)), json_copy(item));
	}
}

const Kind *kind_named(const char *name)
{
	return g_hash_table_lookup(kinds, name);
}

static const char *path_of(const Kind *kind)
{
	return json_get_str(kind->spec, "path", "");
}

/* The longest match wins, so "nodebalancers/types" is not a NodeBalancer. */
static const Kind *kind_below(const Cloud *cloud, const char *parent, const char *path)
{
	const Kind *best = nullptr;
	JSON_EACH(spec, asset_yaml(cloud->kinds), "kinds") {
		const char *start = json_get_str(spec, "path", nullptr);
		if (start && path_after(path, start) && str_eq(json_get_str(spec, "parent", nullptr), parent) &&
		    (!best || strlen(start) > strlen(path_of(best))))
			best = kind_named(spec->string);
	}
	return best;
}

const Kind *kind_at(const Cloud *cloud, const char *path)
{
	return kind_below(cloud, nullptr, path);
}

static bool takes(const Kind *kind, const char *verb)
{
	const cJSON *verbs = json_get(kind->spec, "verbs");
	return kind->public ? str_eq(verb, "list") || str_eq(verb, "get") : !verbs || json_find(verbs, "", verb);
}

static const char *owner_of(const Call *call, const Kind *kind)
{
	return kind->public ? CATALOGUE : call->account;
}

GPtrArray *resource_list(const Call *call, const Kind *kind, const Record *parent)
{
	return parent ? records_linked(parent, kind->name, "@parent") : records_all(owner_of(call, kind), kind->name);
}

static bool serve_collection(Call *call, const Kind *kind, const Record *parent)
{
	if (call_is(call, "GET") && takes(kind, "list"))
		return kind->cloud->reply_list(call, kind, parent);
	if (!call_is(call, "POST") || !takes(kind, "create"))
		return refuse_with(call, 405, "Method Not Allowed");
	const Record *record = resource_create(call, kind->name, parent, call->body);
	return record && reply_json(call, resource_render(record));
}

static bool serve_item(Call *call, const Kind *kind, Record *record)
{
	if (call_is(call, "GET") && takes(kind, "get"))
		return reply_json(call, resource_render(record));
	if (call_is(call, kind->cloud->update_method) && takes(kind, "update"))
		return resource_update(call, record, call->body) && reply_json(call, resource_render(record));
	if (call_is(call, "DELETE") && takes(kind, "delete"))
		return resource_delete(call, record);
	return refuse_with(call, 405, "Method Not Allowed");
}

static bool serve(Call *call, const Kind *kind, const Record *parent, const char *path)
{
	path = path_after(path, path_of(kind));
	if (!*path)
		return serve_collection(call, kind, parent);

	size_t length = strcspn(path, "/");
	if (json_get_int(kind->spec, "segments", 1) == 2 && path[length])
		length += 1 + strcspn(path + length + 1, "/");
	g_autofree char *id = g_strndup(path, length);
	Record *record = record_find(owner_of(call, kind), kind->name, id);
	if (!record || (parent && record_follow(record, "@parent") != parent))
		return refuse_with(call, 404, json_get_str(kind->spec, "missing", kind->cloud->not_found));
	if (!path[length])
		return serve_item(call, kind, record);

	path += length + 1;
	for (const Action *action = kind->behaviour->actions; action && action->name; action++)
		if (call_is(call, action->method) && str_eq(path, action->name))
			return action->run(call, record, call->body);
	const Kind *child = kind_below(kind->cloud, kind->name, path);
	return child ? serve(call, child, record, path) : refuse_with(call, 404, kind->cloud->not_found);
}

bool resource_serve(Call *call, const Kind *kind, const char *path)
{
	return call->body ? serve(call, kind, nullptr, path) : refuse(call, nullptr, "Invalid JSON");
}
