/* Noticing what changed in the cloud: one listing for each account, and a few balancers' ports in turn. */
#include "steps.h"

#include <slipway/base/clock.h>

/* Each costs a list call for the balancer and one for each port, out of 160 a minute. */
constexpr int PORT_CHECKS_PER_SURVEY = 20;

typedef struct {
	unsigned signature; /* of its resources in the last listing */
	int64_t turn_ms;    /* when its ports were last made due */
	int64_t surveyed_ms;
	bool due;
} Seen;

typedef struct {
	pthread_mutex_t lock;
	GHashTable *by_uid; /* to Seen * */
} Memory;

typedef struct {
	Engine *engine;
	const ItemType *types;
} Survey;

static void memory_init(void *scope)
{
	Memory *memory = scope;
	pthread_mutex_init(&memory->lock, nullptr);
	memory->by_uid = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void memory_clear(void *scope)
{
	g_hash_table_unref(((Memory *)scope)->by_uid);
}

static Memory *memory_of(Engine *engine)
{
	static const ScopeType type = { .size = sizeof(Memory), .init = memory_init, .clear = memory_clear };
	return engine_scope(engine, &type);
}

bool ports_are_due(Engine *engine, const char *uid)
{
	Memory *memory = memory_of(engine);
	LOCKED(&memory->lock);
	const Seen *seen = g_hash_table_lookup(memory->by_uid, uid);
	return seen && seen->due;
}

void ports_were_checked(Engine *engine, const char *uid)
{
	Memory *memory = memory_of(engine);
	LOCKED(&memory->lock);
	Seen *seen = g_hash_table_lookup(memory->by_uid, uid);
	if (seen)
		seen->due = false;
}

/* The id to look for: what it records, or an address that was supplied. */
static char *watched_id(const cJSON *object, ItemType type)
{
	const char *stable = type == ITEM_ADDRESS ? endpoint_stable_address(object) : nullptr;
	return address_version(stable) ? g_strdup(stable) : recorded_id(object, type);
}

/* Sets *missing if a listing lacks something that the object records. */
static unsigned signature_of(const Survey *survey, Cloud *cloud, const Entry *entry, bool *missing)
{
	g_autoptr(cJSON) object = entry_parse(entry);
	g_autoptr(GString) text = g_string_new(nullptr);
	for (const ItemType *type = survey->types; *type != ITEM_TYPE_COUNT; type++) {
		g_autofree char *id = watched_id(object, *type);
		if (!id)
			continue;
		/* Half the interval, so that the last survey's listing is too old and this one's is shared. */
		g_autoptr(Error) err = inventory_list(cloud, *type, LISTING_AGE_MS / 2, nullptr);
		g_autoptr(Item) item = inventory_find(cloud, *type, id);
		*missing |= !item && (!err || err->kind == ERR_DENIED);
		g_autofree char *attached = item ? g_strjoinv(",", (char **)item->attached) : nullptr;
		if (item)
			g_string_append_printf(text, "%s %s %s %s %u %s;", id, item->status, item->reverse_dns, attached,
			                       item->rules_digest, item_owner(item) ? item_owner(item) : "");
	}
	return g_string_hash(text);
}

static int by_turn(const void *a, const void *b, void *by_uid)
{
	const Seen *first = g_hash_table_lookup(by_uid, (*(Entry *const *)a)->uid);
	const Seen *second = g_hash_table_lookup(by_uid, (*(Entry *const *)b)->uid);
	return (first->turn_ms > second->turn_ms) - (first->turn_ms < second->turn_ms);
}

/* True when the signature differs from the last survey's. */
static bool remember(Memory *memory, const char *uid, unsigned signature)
{
	LOCKED(&memory->lock);
	Seen *seen = g_hash_table_lookup(memory->by_uid, uid);
	bool changed = seen && seen->signature != signature;
	if (!seen)
		g_hash_table_insert(memory->by_uid, g_strdup(uid), seen = g_new0(Seen, 1));
	seen->signature = signature;
	seen->surveyed_ms = clock_ms();
	return changed;
}

/* Leaves in entries those whose turn it is. */
static void take_turns(Memory *memory, GPtrArray *entries)
{
	LOCKED(&memory->lock);
	g_ptr_array_sort_with_data(entries, by_turn, memory->by_uid);
	g_ptr_array_set_size(entries, (int)MIN(entries->len, PORT_CHECKS_PER_SURVEY));
	ARRAY_EACH(const Entry, entry, entries) {
		Seen *seen = g_hash_table_lookup(memory->by_uid, entry->uid);
		seen->due = true;
		seen->turn_ms = clock_ms();
	}
}

static void survey_account(Account *account, const GPtrArray *entries, void *data)
{
	const Survey *survey = data;
	Memory *memory = memory_of(survey->engine);
	ARRAY_EACH(const Entry, entry, entries) {
		bool missing = false;
		unsigned signature = signature_of(survey, account->cloud, entry, &missing);
		if (remember(memory, entry->uid, signature) || missing)
			engine_wake(survey->engine, entry->ref);
	}
	g_autoptr(GPtrArray) turns = g_ptr_array_copy((GPtrArray *)entries, nullptr, nullptr);
	take_turns(memory, turns);
	ARRAY_EACH(const Entry, entry, turns)
		engine_wake(survey->engine, entry->ref);
}

static gboolean is_forgotten(void *, void *seen, void *)
{
	return clock_ms() - ((const Seen *)seen)->surveyed_ms > 10 * LISTING_AGE_MS;
}

void survey_kind(Engine *engine, const char *kind, const ItemType *types)
{
	g_autoptr(GPtrArray) ours = engine_entries(engine, kind);
	accounts_each(engine, nullptr, ours, survey_account, &(Survey){ engine, types }, nullptr);
	Memory *memory = memory_of(engine);
	LOCKED(&memory->lock);
	g_hash_table_foreach_remove(memory->by_uid, is_forgotten, nullptr);
}
