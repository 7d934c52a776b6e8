/* An account's shared listing, and its prices. */
#include "client.h"

#include <slipway/base/clock.h>

/* A failure is shared for this long, so that a bad token costs one call and not one for each object. */
constexpr int TROUBLE_AGE_MS = 2000;
constexpr int HOURS_IN_MONTH = 730;

/* One type's listing. The login's lock guards it. */
struct Shelf {
	GHashTable *by_id;    /* to Item * */
	GHashTable *by_owner; /* to a GPtrArray that borrows them */
	GHashTable *overtook; /* while a listing is being read: the ids corrected since it began */
	int64_t as_of, listed_ms, tried_ms;
	Error *trouble;
};

static Shelf *shelf_of(Cloud *cloud, ItemType type)
{
	Shelf **shelf = &cloud->login->shelves[type];
	if (!*shelf) {
		*shelf = g_new0(Shelf, 1);
		(*shelf)->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)item_unref);
		(*shelf)->by_owner = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
	}
	return *shelf;
}

void shelf_free(Shelf *shelf)
{
	if (!shelf)
		return;
	g_hash_table_unref(shelf->by_owner);
	g_hash_table_unref(shelf->by_id);
	error_free(shelf->trouble);
	g_free(shelf);
}

static void shelf_remove(Shelf *shelf, const char *id)
{
	Item *item = g_hash_table_lookup(shelf->by_id, id);
	const char *owner = item ? item_owner(item) : nullptr;
	GPtrArray *owned = owner ? g_hash_table_lookup(shelf->by_owner, owner) : nullptr;
	if (owned && g_ptr_array_remove(owned, item) && !owned->len)
		g_hash_table_remove(shelf->by_owner, owner);
	g_hash_table_remove(shelf->by_id, id);
}

static void shelf_put(Shelf *shelf, const Item *whole)
{
	Item *item = item_without_raw(whole);
	shelf_remove(shelf, item->id);
	g_hash_table_insert(shelf->by_id, (char *)item->id, item);
	const char *owner = item_owner(item);
	if (!owner)
		return;
	if (!g_hash_table_contains(shelf->by_owner, owner))
		g_hash_table_insert(shelf->by_owner, g_strdup(owner), g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(shelf->by_owner, owner), item);
}

void shelf_correct(Cloud *cloud, ItemType type, const char *id, const Item *item)
{
	if (cloud->planned)
		return;
	LOCKED(&cloud->login->lock);
	Shelf *shelf = shelf_of(cloud, type);
	if (shelf->overtook)
		g_hash_table_add(shelf->overtook, g_strdup(id));
	if (item)
		shelf_put(shelf, item);
	else
		shelf_remove(shelf, id);
}

static void shelf_replace(Shelf *shelf, const GPtrArray *items)
{
	g_autoptr(GList) ids = g_hash_table_get_keys(shelf->by_id);
	for (const GList *id = ids; id; id = id->next)
		if (!g_hash_table_contains(shelf->overtook, id->data))
			shelf_remove(shelf, id->data);
	ARRAY_EACH(const Item, item, items)
		if (!g_hash_table_contains(shelf->overtook, item->id))
			shelf_put(shelf, item);
}

/* True when the caller is to read the listing; otherwise *err is the outcome of a recent read. */
static bool begin_reading(Cloud *cloud, ItemType type, int64_t max_age_ms, Error **err)
{
	int64_t asked = clock_ms();
	LOCKED(&cloud->login->lock);
	Shelf *shelf = shelf_of(cloud, type);
	for (;;) {
		if (shelf->as_of && asked - shelf->listed_ms < max_age_ms)
			return false;
		if (!shelf->overtook)
			break;
		pthread_cond_wait(&cloud->login->listed, &cloud->login->lock);
	}
	bool urgent = cloud->gate && cloud->gate->urgent;
	if (shelf->trouble && !urgent && asked - shelf->tried_ms < MIN(max_age_ms, TROUBLE_AGE_MS)) {
		*err = error_copy(shelf->trouble);
		return false;
	}
	shelf->overtook = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	return true;
}

static Error *read_listing(Cloud *cloud, ItemType type)
{
	int64_t began = clock_ms();
	g_autoptr(GPtrArray) items = nullptr;
	Error *err = items_read(cloud, type, nullptr, &items);
	LOCKED(&cloud->login->lock);
	Shelf *shelf = shelf_of(cloud, type);
	if (!err) {
		shelf_replace(shelf, items);
		shelf->as_of = clock_unix();
		shelf->listed_ms = began;
	}
	shelf->tried_ms = clock_ms();
	error_free(shelf->trouble);
	shelf->trouble = error_copy(err);
	g_clear_pointer(&shelf->overtook, g_hash_table_unref);
	pthread_cond_broadcast(&cloud->login->listed);
	return err;
}

Error *inventory_list(Cloud *cloud, ItemType type, int64_t max_age_ms, GPtrArray **out)
{
	Error *err = nullptr;
	if (begin_reading(cloud, type, max_age_ms, &err))
		err = read_listing(cloud, type);
	if (!err && out)
		*out = inventory_peek(cloud, type);
	return err;
}

GPtrArray *inventory_peek(Cloud *cloud, ItemType type)
{
	GPtrArray *items = items_new();
	LOCKED(&cloud->login->lock);
	GHashTableIter each;
	g_hash_table_iter_init(&each, shelf_of(cloud, type)->by_id);
	for (void *item; g_hash_table_iter_next(&each, nullptr, &item);)
		g_ptr_array_add(items, item_ref(item));
	return items;
}

Item *inventory_find(Cloud *cloud, ItemType type, const char *id)
{
	LOCKED(&cloud->login->lock);
	const Item *item = id ? g_hash_table_lookup(shelf_of(cloud, type)->by_id, id) : nullptr;
	return item ? item_ref(item) : nullptr;
}

GPtrArray *inventory_owned_by(Cloud *cloud, ItemType type, const char *uid)
{
	GPtrArray *items = items_new();
	LOCKED(&cloud->login->lock);
	const GPtrArray *owned = g_hash_table_lookup(shelf_of(cloud, type)->by_owner, uid);
	ARRAY_EACH(const Item, item, owned)
		g_ptr_array_add(items, item_ref(item));
	return items;
}

Item *instance_at(Cloud *cloud, const char *region, const char *address)
{
	g_autoptr(GPtrArray) instances = inventory_peek(cloud, ITEM_INSTANCE);
	ARRAY_EACH(const Item, instance, instances)
		if (g_str_has_prefix(address, instance->private_address) && cidr_covers(address, instance->private_address) &&
		    str_eq(instance->region, region))
			return item_ref(instance);
	return nullptr;
}

/* A catalogue never changes once it is set, so it may be read outside the lock. */
static const cJSON *catalogue(Cloud *cloud, ItemType type)
{
	LOCKED(&cloud->login->lock);
	return cloud->login->prices[type];
}

Error *prices_load(Cloud *cloud, ItemType type)
{
	const char *path = cloud->driver->shapes[type].prices;
	if (!path || catalogue(cloud, type))
		return nullptr;
	g_autoptr(cJSON) prices = nullptr;
	TRY(error_wrap(cloud_list(cloud, path, nullptr, &prices), "read prices"));
	LOCKED(&cloud->login->lock);
	if (!cloud->login->prices[type])
		cloud->login->prices[type] = g_steal_pointer(&prices);
	return nullptr;
}

double price_of(Cloud *cloud, ItemType type, const char *plan, const char *region)
{
	const Driver *driver = cloud->driver;
	if (driver->shapes[type].free)
		return 0;
	const cJSON *row = json_find(catalogue(cloud, type), "id", driver->price_id ? driver->price_id(type, plan) : plan);
	const cJSON *price = json_find(json_get(row, "region_prices"), "id", region);
	price = price ? price : json_get(row, "price");
	return json_get_double(price, "monthly", json_get_double(price, "hourly", -1) * HOURS_IN_MONTH);
}

double item_monthly(Cloud *cloud, const Item *item)
{
	return price_of(cloud, item->type, item->plan, item->region) * MAX(item->size_gb, 1);
}
