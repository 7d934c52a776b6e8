/* Resources in common terms, read from either cloud's replies by its table of shapes. */
#include "client.h"

#include <slipway/base/clock.h>
#include <slipway/base/counted.h>

#include <stdio.h>
#include <string.h>

typedef struct {
	Item item;
	GStringChunk *strings;
} Held;

static void held_clear(void *data)
{
	Held *held = data;
	g_free((void *)held->item.tags);
	g_free((void *)held->item.attached);
	cJSON_Delete(held->item.raw);
	g_string_chunk_free(held->strings);
}

Item *item_ref(const Item *item)
{
	return counted_ref((Item *)item);
}

void item_unref(Item *item)
{
	if (item)
		counted_unref(item, held_clear);
}

GPtrArray *items_new()
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)item_unref);
}

char *id_text(const cJSON *value)
{
	if (cJSON_IsString(value))
		return g_strdup(value->valuestring);
	int64_t number = json_get_int(value, "", 0);
	return number ? g_strdup_printf("%" G_GINT64_FORMAT, number) : g_strdup("");
}

/* Takes text. */
static const char *keep(Held *held, char *text)
{
	const char *kept = g_string_chunk_insert(held->strings, text);
	g_free(text);
	return kept;
}

static const char *keep_field(Held *held, const cJSON *raw, const char *path)
{
	return path ? keep(held, id_text(json_get(raw, path))) : "";
}

static void collect(Held *held, const cJSON *node, const char *path, GPtrArray *into)
{
	const char *each = strstr(path, "[]");
	if (each) {
		g_autofree char *list = g_strndup(path, each - path);
		JSON_EACH(element, node, list)
			collect(held, element, each + 2 + (each[2] == '.'), into);
	} else if (json_get(node, path)) {
		g_ptr_array_add(into, (char *)keep_field(held, node, path));
	}
}

static GPtrArray *collect_both(Held *held, const cJSON *raw, const char *const paths[2])
{
	GPtrArray *values = g_ptr_array_new();
	for (int i = 0; i < 2 && paths[i]; i++)
		collect(held, raw, paths[i], values);
	return values;
}

static const char *const *end_list(GPtrArray *values)
{
	g_ptr_array_add(values, nullptr);
	return (const char *const *)g_ptr_array_free(values, false);
}

static bool is_private(const char *address)
{
	return cidr_covers("192.168.0.0/16", address) || cidr_covers("172.16.0.0/12", address) ||
	       cidr_covers("10.0.0.0/8", address);
}

static void read_addresses(Held *held, const Shape *shape, const cJSON *raw)
{
	Item *item = &held->item;
	g_autoptr(GPtrArray) addresses = collect_both(held, raw, shape->addresses);
	item->address = item->address6 = item->private_address = "";
	ARRAY_EACH(char, address, addresses) {
		address[strcspn(address, "/")] = '\0';
		const char **slot = strchr(address, ':') ? &item->address6 : &item->address;
		if (item->type == ITEM_INSTANCE && is_private(address))
			slot = &item->private_address;
		if (!**slot)
			*slot = address;
	}
}

static const char *const *read_tags(Held *held, const cJSON *raw)
{
	GPtrArray *tags = g_ptr_array_new();
	JSON_EACH(tag, raw, "tags") {
		const char *text = json_get_str(tag, "", "");
		g_ptr_array_add(tags,
		                (char *)keep(held, tag->string ? g_strjoin(":", tag->string, text, nullptr) : g_strdup(text)));
	}
	return end_list(tags);
}

static Item *read_item(const Driver *driver, ItemType type, const cJSON *raw)
{
	const Shape *shape = &driver->shapes[type];
	Held *held = counted_new(sizeof(Held));
	held->strings = g_string_chunk_new(256);
	Item *item = &held->item;
	item->cloud = driver->info.id;
	item->type = type;
	read_addresses(held, shape, raw);
	item->id = shape->id ? keep_field(held, raw, shape->id) : *item->address ? item->address : item->address6;
	if (shape->id_scope)
		item->id = keep(held, g_strjoin("/", json_get_str(raw, shape->id_scope, ""), item->id, nullptr));
	item->label = keep_field(held, raw, driver->label);
	item->region = keep_field(held, raw, shape->region);
	item->status = keep_field(held, raw, "status");
	item->plan = keep_field(held, raw, shape->plan);
	item->tags = read_tags(held, raw);
	item->attached = end_list(collect_both(held, raw, shape->attached));
	item->reverse_dns = keep_field(held, raw, driver->reverse_dns);
	g_autofree char *rules =
	    type == ITEM_FIREWALL && json_get(raw, "rules") ? json_print(json_get(raw, "rules")) : nullptr;
	item->rules_digest = rules ? g_str_hash(rules) : 0;
	item->size_gb = shape->size ? (int)json_get_int(raw, shape->size, 0) : 0;
	item->created = clock_parse(json_get_str(raw, driver->created, nullptr));
	return item;
}

Item *item_parse(const Driver *driver, ItemType type, cJSON *raw)
{
	Item *item = read_item(driver, type, raw);
	item->raw = raw;
	return item;
}

Item *item_without_raw(const Item *item)
{
	return read_item(driver_of(item->cloud), item->type, item->raw);
}

const char *item_noun(CloudId cloud, ItemType type)
{
	return driver_of(cloud)->shapes[type].noun;
}

bool item_label_is_unique(CloudId cloud, ItemType type)
{
	return driver_of(cloud)->shapes[type].unique_label;
}

ItemText item_text(const Item *item)
{
	ItemText out;
	const char *noun = item_noun(item->cloud, item->type);
	bool planned = *item->id == '-';
	if (!*item->label || strstr(item->id, item->label))
		snprintf(out.text, sizeof out.text, "%s %s", noun, item->id);
	else if (planned || g_uuid_string_is_valid(item->id))
		snprintf(out.text, sizeof out.text, "%s %s", noun, item->label);
	else
		snprintf(out.text, sizeof out.text, "%s %s (%s)", noun, item->id, item->label);
	return out;
}

bool item_has_tag(const Item *item, const char *tag)
{
	return g_strv_contains(item->tags, tag);
}

const char *item_tag_value(const Item *item, const char *prefix)
{
	for (const char *const *tag = item->tags; *tag; tag++)
		if (g_str_has_prefix(*tag, prefix))
			return *tag + strlen(prefix);
	return nullptr;
}

const char *item_owner(const Item *item)
{
	const char *owner = item_tag_value(item, TAG_OWNER);
	for (const char *const *tag = item->tags; !owner && item->type == ITEM_BALANCER && *tag; tag++)
		if (g_uuid_string_is_valid(*tag))
			owner = *tag;
	return owner;
}

bool item_answers(const Item *item, const cJSON *body)
{
	if (item->type == ITEM_ADDRESS)
		return (json_get_int(body, "ip_version", 4) == 4) == (*item->address != '\0');
	return json_is(body, driver_of(item->cloud)->label, item->label);
}

char *item_label(const char *name, const char *uid, size_t limit)
{
	GString *label = g_string_new(g_ascii_isalpha(*name) ? "" : "k");
	for (; *name && label->len + 9 < limit; name++)
		if (g_ascii_isalnum(*name))
			g_string_append_c(label, *name);
		else if (label->str[label->len - 1] != '-')
			g_string_append_c(label, '-');
	g_string_append_printf(label, "%s%.8s", label->str[label->len - 1] == '-' ? "" : "-", uid);
	return g_string_free(label, false);
}
