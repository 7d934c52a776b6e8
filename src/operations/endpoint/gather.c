/* Keeps the Balancers table's knowledge of the clouds current, within a share of their rate limits. */
#include "sighting.h"

#include <slipway/base/clock.h>
#include <slipway/operations/orphans.h>

/* Reading one balancer's ports takes two list calls or more, and the core needs most of them. */
constexpr int PORT_READS_AT_FIRST = 60;
constexpr int PORT_READS_PER_MINUTE = 20;
constexpr int SPACING_MS = 1000;
constexpr int CACHE_PATIENCE_MS = 60'000;

typedef struct {
	cJSON *seen;
	char *version; /* of the object when it was seen */
	int64_t seen_ms, ports_ms;
} Sighting;

typedef struct {
	pthread_mutex_t lock;      /* guards by_uid and each Sighting.seen */
	pthread_mutex_t gathering; /* guards all else */
	GHashTable *by_uid;
	cJSON *listings;   /* by fingerprint, every balancer in that account */
	GHashTable *items; /* the same, as arrays of Item */
	double port_reads;
	int64_t gathered_ms;
} Memory;

typedef struct {
	Request *request;
	Memory *memory;
} Gathering;

static void sighting_free(void *data)
{
	Sighting *sighting = data;
	cJSON_Delete(sighting->seen);
	g_free(sighting->version);
	g_free(sighting);
}

static void memory_init(void *scope)
{
	*(Memory *)scope =
	    (Memory){ .lock = PTHREAD_MUTEX_INITIALIZER,
		          .gathering = PTHREAD_MUTEX_INITIALIZER,
		          .by_uid = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sighting_free),
		          .listings = cJSON_CreateObject(),
		          .items = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref) };
}

static void memory_clear(void *scope)
{
	Memory *memory = scope;
	g_hash_table_unref(memory->by_uid);
	cJSON_Delete(memory->listings);
	g_hash_table_unref(memory->items);
}

static Memory *memory_of(Session *session)
{
	static const ScopeType type = { .size = sizeof(Memory), .init = memory_init, .clear = memory_clear };
	return engine_scope(session->engine, &type);
}

cJSON *sighting_recall(Session *session, const char *uid)
{
	Memory *memory = memory_of(session);
	LOCKED(&memory->lock);
	const Sighting *sighting = g_hash_table_lookup(memory->by_uid, uid);
	return sighting ? json_copy(sighting->seen) : nullptr;
}

static Sighting *sighting_for(Memory *memory, const char *uid)
{
	LOCKED(&memory->lock);
	if (!g_hash_table_contains(memory->by_uid, uid))
		g_hash_table_insert(memory->by_uid, g_strdup(uid), g_new0(Sighting, 1));
	return g_hash_table_lookup(memory->by_uid, uid);
}

/* Takes seen. */
static void remember(Memory *memory, const Entry *entry, cJSON *seen)
{
	Sighting *sighting = sighting_for(memory, entry->uid);
	LOCKED(&memory->lock);
	cJSON_Delete(sighting->seen);
	sighting->seen = seen;
	str_replace(&sighting->version, g_strdup(entry->version));
	sighting->seen_ms = clock_ms();
}

static Error *list_account(Memory *memory, Cloud *cloud)
{
	g_autoptr(GPtrArray) balancers = nullptr;
	TRY(inventory_list(cloud, ITEM_BALANCER, LISTING_AGE_MS / 2, &balancers));
	error_free(prices_load(cloud, ITEM_BALANCER));
	cJSON *listing = cJSON_CreateArray();
	ARRAY_EACH(const Item, balancer, balancers)
		cJSON_AddItemToArray(listing, sighting_of_balancer(cloud, balancer));
	json_set_member(memory->listings, cloud_fingerprint(cloud), listing);
	g_hash_table_insert(memory->items, g_strdup(cloud_fingerprint(cloud)), g_steal_pointer(&balancers));
	return nullptr;
}

/* Ports that cannot be read now are shown as they were, with their age, if the object has not changed since. */
static void add_ports(const Gathering *gathering, Cloud *cloud, const Entry *entry, const Item *balancer, cJSON *seen)
{
	Sighting *before = sighting_for(gathering->memory, entry->uid);
	cJSON *ports = nullptr;
	if (gathering->memory->port_reads >= 1) {
		gathering->memory->port_reads--;
		g_autoptr(cJSON) object = entry_parse(entry);
		g_autoptr(Error) err = sighting_of_ports(gathering->request->store, cloud, object, balancer, &ports);
		json_set(seen, "ports_trouble", err ? json_str(err->message) : nullptr);
		before->ports_ms = clock_ms();
	}
	if (ports) {
		json_set(seen, "ports", ports);
		json_set(seen, "ports_as_of", json_int(clock_unix()));
	} else if (str_eq(before->version, entry->version)) {
		json_set(seen, "ports", json_copy(json_get(before->seen, "ports")));
		json_set(seen, "ports_as_of", json_copy(json_get(before->seen, "ports_as_of")));
	}
}

static Error *sight(const Gathering *gathering, const Account *account, const Entry *entry, cJSON *seen)
{
	g_autoptr(cJSON) object = entry_pick(entry, recorded_id_paths);
	g_autofree char *id = recorded_id(object, ITEM_BALANCER);
	g_autoptr(Item) balancer = inventory_find(account->cloud, ITEM_BALANCER, id);
	if (id && !balancer)
		TRY(error_ignore(item_get(account->cloud, ITEM_BALANCER, id, &balancer), ERR_NOT_FOUND));
	if (id && !balancer)
		json_set(seen, "vanished",
		         json_strf("%s %s is not in the account of %s",
		                   item_noun(cloud_info(account->cloud)->id, ITEM_BALANCER), id, account->source));
	if (balancer) {
		json_set(seen, "balancer", sighting_of_balancer(account->cloud, balancer));
		add_ports(gathering, account->cloud, entry, balancer, seen);
	}
	return nullptr;
}

static void sight_account(Account *account, const GPtrArray *entries, void *data)
{
	const Gathering *gathering = data;
	g_autoptr(Error) unlisted = list_account(gathering->memory, account->cloud);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(Error) stopped = request_wait(gathering->request, 0);
		if (stopped)
			return;
		cJSON *seen = cJSON_CreateObject();
		g_autoptr(Error) err = unlisted ? error_copy(unlisted) : sight(gathering, account, entry, seen);
		json_set(seen, "trouble", err ? json_str(err->message) : nullptr);
		remember(gathering->memory, entry, seen);
	}
}

static int by_ports_age(const void *a, const void *b, void *memory)
{
	int64_t first = sighting_for(memory, (*(Entry *const *)a)->uid)->ports_ms;
	int64_t second = sighting_for(memory, (*(Entry *const *)b)->uid)->ports_ms;
	return (first > second) - (first < second);
}

/* Those that changed come first, then those whose ports were read longest ago. */
static GPtrArray *due_among(Memory *memory, const GPtrArray *entries)
{
	GPtrArray *due = g_ptr_array_new();
	ARRAY_EACH(Entry, entry, entries) {
		Sighting *sighting = sighting_for(memory, entry->uid);
		bool changed = !str_eq(sighting->version, entry->version);
		if (changed)
			sighting->ports_ms = sighting->version ? -1 : 0;
		if (changed || clock_ms() - sighting->seen_ms >= LISTING_AGE_MS / 2)
			g_ptr_array_add(due, entry);
	}
	g_ptr_array_sort_with_data(due, by_ports_age, memory);
	return due;
}

static gboolean is_absent_from(void *uid, void *, void *claimed)
{
	return !g_hash_table_contains(claimed, uid);
}

/* A row for each balancer that no object records or owns. It also forgets objects that are gone. */
static void add_unclaimed(Memory *memory, const GPtrArray *entries, cJSON *items)
{
	g_autoptr(GHashTable) claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) object = entry_pick(entry, recorded_id_paths);
		char *id = recorded_id(object, ITEM_BALANCER);
		g_hash_table_add(claimed, g_strdup(entry->uid));
		g_hash_table_add(claimed, id ? id : g_strdup(entry->uid));
	}
	JSON_EACH(listing, memory->listings, "")
		JSON_EACH(balancer, listing, "")
			if (!g_hash_table_contains(claimed, json_get_str(balancer, "owner", "")) &&
			    g_hash_table_add(claimed, g_strdup(json_get_str(balancer, "id", ""))))
				json_set(
				    items, "[]",
				    JSON_OBJECT({ "id", json_copy(json_get(balancer, "id")) }, { "balancer", json_copy(balancer) }));
	LOCKED(&memory->lock);
	g_hash_table_foreach_remove(memory->by_uid, is_absent_from, claimed);
}

/* Where the store cannot all be read, the rows only say that no cluster has them. */
static void mark_orphans(Request *request, Memory *memory, cJSON *rows)
{
	g_autoptr(GHashTable) unclaimed = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(row, rows, "")
		g_hash_table_add(unclaimed, (char *)json_get_str(row, "id", ""));
	g_autoptr(GPtrArray) balancers = g_ptr_array_new();
	JSON_EACH(listing, memory->listings, "")
		ARRAY_EACH(Item, balancer, g_hash_table_lookup(memory->items, listing->string))
			if (g_hash_table_remove(unclaimed, balancer->id))
				g_ptr_array_add(balancers, balancer);
	g_autoptr(cJSON) verdicts = nullptr;
	error_free(orphans_among(request, balancers, &verdicts));
	JSON_EACH(row, rows, "")
		json_set(row, "orphan", json_copy(json_member(verdicts, json_get_str(row, "id", ""))));
}

static Error *list_own_accounts(Session *session, Memory *memory)
{
	for (CloudId id = 0; id < CLOUD_COUNT; id++) {
		g_autoptr(Cloud) cloud = nullptr;
		error_free(cloud_open(session->clouds, id, nullptr, nullptr, &cloud));
		if (cloud)
			TRY(list_account(memory, cloud));
	}
	return nullptr;
}

static Error *take_turn(Request *request, Memory *memory)
{
	for (int64_t left; memory->gathered_ms && (left = memory->gathered_ms + SPACING_MS - clock_ms()) > 0;)
		TRY(request_wait(request, left));
	double earned = memory->gathered_ms ? (double)(clock_ms() - memory->gathered_ms) * PORT_READS_PER_MINUTE / 60000
	                                    : PORT_READS_AT_FIRST;
	memory->port_reads = MIN(memory->port_reads + earned, PORT_READS_AT_FIRST);
	memory->gathered_ms = clock_ms();
	return nullptr;
}

Error *sightings_gather(Request *request, cJSON *items)
{
	Session *session = request->session;
	Memory *memory = memory_of(session);
	LOCKED(&memory->gathering);
	TRY(take_turn(request, memory));
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)entry_unref);
	/* With only one namespace in view, the others' balancers would pass for nobody's. */
	bool sees_all = !session->options.once || session->options.all_namespaces;
	const char *kinds[] = { KIND_LINODE_CLUSTER, KIND_CLOUDSCALE_CLUSTER };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		TRY(cache_await(session->cache, kinds[i], clock_ms() + CACHE_PATIENCE_MS));
		g_ptr_array_extend_and_steal(entries, cache_all(session->cache, kinds[i]));
		CacheState state = cache_state(session->cache, kinds[i]);
		error_free(state.trouble);
		sees_all &= !state.partial;
	}
	g_autoptr(GPtrArray) due = due_among(memory, entries);
	g_autoptr(GHashTable) troubles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)error_free);
	accounts_each(session->engine, nullptr, due, sight_account, &(Gathering){ request, memory }, troubles);
	ARRAY_EACH(const Entry, entry, due) {
		const Error *trouble = g_hash_table_lookup(troubles, entry->uid);
		if (trouble)
			remember(memory, entry, JSON_OBJECT({ "trouble", json_str(trouble->message) }));
	}
	if (!sees_all)
		return nullptr;
	Error *err = list_own_accounts(session, memory);
	add_unclaimed(memory, entries, items);
	mark_orphans(request, memory, items);
	return error_ignore(err, ERR_WAITING);
}
