/* Reading, creating, tagging and deleting resources of any type. */
#include "client.h"

constexpr int DELETION_POLL_MS = 2000;

static char *item_path(const Cloud *cloud, ItemType type, const char *id)
{
	const Shape *shape = &cloud->driver->shapes[type];
	g_auto(GStrv) parts = g_strsplit(id, "/", shape->id_scope ? 2 : 1);
	g_autofree char *pattern = g_strconcat(shape->path, shape->id_scope ? "/%s/%s" : "/%s", nullptr);
	return cloud_path_build(pattern, (const char *const *)parts);
}

Error *item_get(Cloud *cloud, ItemType type, const char *id, Item **out)
{
	const char *noun = cloud->driver->shapes[type].noun;
	if (!noun || str_empty(id))
		return error_new(ERR_INVALID, "%s has no such resource", cloud->driver->info.title);
	g_autofree char *path = item_path(cloud, type, id);
	cJSON *raw = nullptr;
	Error *err = cloud_get(cloud, path, &raw);
	if (error_is(err, ERR_NOT_FOUND))
		shelf_correct(cloud, type, id, nullptr);
	TRY(error_wrap(err, "read %s %s", noun, id));
	*out = item_parse(cloud->driver, type, raw);
	shelf_correct(cloud, type, (*out)->id, *out);
	return nullptr;
}

static bool planned_gone(const Cloud *cloud, const Item *item)
{
	g_autofree char *path = cloud->planned ? item_path(cloud, item->type, item->id) : nullptr;
	return path && json_get(json_member(cloud->planned, path), "gone");
}

Error *items_read(Cloud *cloud, ItemType type, const cJSON *filter, GPtrArray **out)
{
	const Shape *shape = &cloud->driver->shapes[type];
	g_autoptr(cJSON) list = nullptr;
	if (shape->noun)
		TRY(error_wrap(cloud_list(cloud, shape->path, filter, &list), "list each %s", shape->noun));
	*out = items_new();
	while (list && list->child)
		g_ptr_array_add(*out, item_parse(cloud->driver, type, cJSON_DetachItemFromArray(list, 0)));
	return nullptr;
}

Error *items_tagged(Cloud *cloud, ItemType type, const char *tag, GPtrArray **out)
{
	const Shape *shape = &cloud->driver->shapes[type];
	g_autoptr(cJSON) filter = shape->unfiltered ? nullptr : cloud->driver->tag_filter(tag);
	g_autoptr(GPtrArray) items = nullptr;
	if (!shape->untagged)
		TRY(items_read(cloud, type, filter, &items));
	*out = items_new();
	ARRAY_EACH(const Item, item, items)
		if (item_has_tag(item, tag) && !planned_gone(cloud, item)) {
			shelf_correct(cloud, type, item->id, item);
			g_ptr_array_add(*out, item_ref(item));
		}
	return nullptr;
}

static void add_tags(const Cloud *cloud, cJSON *body, const char *const *tags)
{
	for (; *tags; tags++)
		cloud->driver->add_tag(body, *tags);
}

Error *item_create(Cloud *cloud, ItemType type, const cJSON *body, const char *const *tags, Item **out)
{
	const Shape *shape = &cloud->driver->shapes[type];
	g_autoptr(cJSON) tagged = json_copy(body);
	if (!shape->untagged)
		add_tags(cloud, tagged, tags);
	const char *label = json_get_str(body, cloud->driver->label, nullptr);
	const char *family = json_get_int(body, "ip_version", 4) == 4 ? "(IPv4)" : "(IPv6)";
	cJSON *raw = nullptr;
	TRY(cloud_write(cloud, "POST", shape->path, tagged, &raw, "create %s %s", shape->noun, label ? label : family));
	g_autoptr(Item) item = item_parse(cloud->driver, type, raw);
	if (!*item->id)
		return error_new(ERR_UNAVAILABLE, "%s gave the new %s no id", cloud->driver->info.title, shape->noun);
	shelf_correct(cloud, type, item->id, item);
	*out = g_steal_pointer(&item);
	return nullptr;
}

Error *item_retag(Cloud *cloud, const Item *item, const char *const *tags, Item **out)
{
	g_autoptr(cJSON) body = cJSON_CreateObject();
	add_tags(cloud, body, tags);
	g_autofree char *path = item_path(cloud, item->type, item->id);
	TRY(cloud_write(cloud, cloud->driver->update, path, body, nullptr, "tag %s", item_text(item).text));
	return item_get(cloud, item->type, item->id, out);
}

Error *item_delete(Cloud *cloud, const Item *item)
{
	g_autofree char *path = item_path(cloud, item->type, item->id);
	TRY(error_ignore(cloud_write(cloud, "DELETE", path, nullptr, nullptr, "delete %s", item_text(item).text),
	                 ERR_NOT_FOUND));
	g_autoptr(Item) still = nullptr;
	TRY(error_ignore(item_get(cloud, item->type, item->id, &still), ERR_NOT_FOUND));
	if (still)
		return error_retry_after(error_new(ERR_WAITING, "waiting for %s to go", item_text(item).text),
		                         DELETION_POLL_MS);
	return nullptr;
}
