/* Other threads only note which objects changed; the owner's thread makes their rows again. */
#include "gatherer.h"
#include "row.h"

#include <slipway/base/clock.h>

struct Listing {
	Session *session;
	const Table *table;
	GPtrArray *paths;
	RowSet rows;
	GHashTable *of_object; /* from an entry's Ref to the first of its rows */
	int64_t next_expiry;   /* the earliest `until` of a row's state; 0 for none */
	GHashTable *runners;   /* from each kind that has had rows to who was known to run it */
	bool loaded;           /* its kinds have been listed, or have failed, and the rest has been asked for */
	ListingStatus health;  /* without its counts */

	Gatherer *gatherer;
	KeptRow *gathered;
	GHashTable *server_items; /* by UID */
	CacheState gathering;

	ListingWakeFn *wake;
	void *wake_data;
	pthread_mutex_t lock; /* over what follows */
	pthread_cond_t woken;
	GQueue changed;     /* of Ref, oldest first, so that the first page is drawn first */
	GHashTable *queued; /* the same, as a set */
	bool awake, states_changed, follows_server;
};

static bool has_kind(const char *const *kinds, const char *kind)
{
	return kinds && g_strv_contains(kinds, kind);
}

static void wake_owner(void *data)
{
	Listing *listing = data;
	pthread_mutex_lock(&listing->lock);
	bool was_awake = listing->awake;
	listing->awake = true;
	pthread_cond_signal(&listing->woken);
	pthread_mutex_unlock(&listing->lock);
	if (!was_awake && listing->wake)
		listing->wake(listing->wake_data);
}

static void queue(Listing *listing, Ref ref)
{
	LOCKED(&listing->lock);
	if (g_hash_table_contains(listing->queued, &ref))
		return;
	g_queue_push_tail(&listing->changed, ref_copy(ref));
	g_hash_table_add(listing->queued, g_queue_peek_tail(&listing->changed));
}

static Ref *dequeue(Listing *listing)
{
	LOCKED(&listing->lock);
	Ref *ref = g_queue_pop_head(&listing->changed);
	if (ref)
		g_hash_table_remove(listing->queued, ref);
	return ref;
}

/* The objects that a related one bears on: those of its cluster, and its owners. */
static void queue_relatives(Listing *listing, const Entry *related)
{
	if (!related)
		return;
	for (const char *const *kind = listing->table->kinds; kind && *kind; kind++) {
		g_autoptr(GPtrArray) entries =
		    cache_of_cluster(listing->session->cache, *kind, related->ref.namespace, related->cluster);
		ARRAY_EACH(const Entry, entry, entries)
			queue(listing, entry->ref);
	}
	for (int i = 0; i < related->owner_count; i++)
		if (has_kind(listing->table->kinds, related->owners[i].kind))
			queue(listing, related->owners[i]);
}

static void note_states_changed(Listing *listing)
{
	LOCKED(&listing->lock);
	listing->states_changed = true;
}

static bool follows_server(Listing *listing)
{
	LOCKED(&listing->lock);
	return listing->follows_server;
}

static void on_cache(const char *kind, const Entry *before, const Entry *after, void *data)
{
	Listing *listing = data;
	bool own = has_kind(listing->table->kinds, kind), related = has_kind(listing->table->related, kind);
	if (!own && !related)
		return;
	if (!before && !after)
		note_states_changed(listing);
	else if (own)
		queue(listing, (after ? after : before)->ref);
	if (own && after && follows_server(listing))
		gatherer_ask(listing->gatherer, &after->ref);
	if (own && (before || after) && listing->table->gathers_on_change && !listing->session->options.once)
		gatherer_ask(listing->gatherer, nullptr);
	if (related) {
		queue_relatives(listing, before);
		queue_relatives(listing, after);
	}
	wake_owner(listing);
}

static void on_engine(const Ref *ref, const cJSON *, void *data)
{
	Listing *listing = data;
	if (!ref && listing->table->shows_run_by)
		note_states_changed(listing);
	else if (ref && (has_kind(listing->table->kinds, ref->kind) || has_kind(listing->table->related, ref->kind)))
		queue(listing, *ref);
	else
		return;
	wake_owner(listing);
}

static void queue_all(Listing *listing)
{
	for (const char *const *kind = listing->table->kinds; kind && *kind; kind++) {
		g_autoptr(GPtrArray) entries = cache_all(listing->session->cache, *kind);
		ARRAY_EACH(const Entry, entry, entries)
			queue(listing, entry->ref);
	}
}

static void drop_rows(Listing *listing, KeptRow *first)
{
	for (KeptRow *row = first, *next; row; row = next) {
		next = row->sibling;
		rows_remove(&listing->rows, row);
		row_free(row);
	}
}

/* Puts the new row at the head of the chain. */
static void add_row(Listing *listing, const RowSource *source, KeptRow **chain)
{
	KeptRow *row = row_new(listing->table, source, *chain ? (*chain)->ordinal + 1 : 0);
	const char *only = listing->table->only_name;
	bool of_that_cluster = listing->table->expand && source->entry && str_eq(only, source->entry->cluster);
	if ((only && !str_eq(only, row->row.ref.name) && !of_that_cluster) || !rows_add(&listing->rows, row)) {
		row_free(row);
		return;
	}
	row->sibling = *chain;
	*chain = row;
	int64_t until = row->row.state.until;
	if (until && (!listing->next_expiry || until < listing->next_expiry))
		listing->next_expiry = until;
}

/* What is known of who runs the kind, as a number to compare. */
static void *runners_of(const Listing *listing, const char *kind)
{
	RunBy observed, managed;
	bool known = engine_run_by_known(listing->session->engine, kind, false, &observed) &&
	             engine_run_by_known(listing->session->engine, kind, true, &managed);
	return GINT_TO_POINTER(known ? 1 + observed * 8 + managed : 0);
}

static void make_rows(Listing *listing, const Entry *entry)
{
	const Table *table = listing->table;
	if (table->shows_run_by && !g_hash_table_contains(listing->runners, entry->ref.kind))
		g_hash_table_insert(listing->runners, (char *)entry->ref.kind, runners_of(listing, entry->ref.kind));
	g_autoptr(cJSON) object = entry_pick(entry, (const char *const *)listing->paths->pdata);
	RowSource source = { listing->session, entry, object, g_hash_table_lookup(listing->server_items, entry->uid) };
	g_autoptr(cJSON) items = table->expand ? table->expand(&source) : nullptr;
	KeptRow *chain = nullptr;
	if (!table->expand)
		add_row(listing, &source, &chain);
	JSON_EACH(item, items, "") {
		source.item = item;
		add_row(listing, &source, &chain);
	}
	if (chain)
		g_hash_table_insert(listing->of_object, &chain->row.ref, chain);
}

static void remake(Listing *listing, Ref ref)
{
	g_autoptr(Entry) entry = cache_get(listing->session->cache, ref);
	if (!has_kind(listing->table->kinds, ref.kind)) {
		queue_relatives(listing, entry);
		return;
	}
	if (entry)
		ref = entry->ref;
	KeptRow *old = g_hash_table_lookup(listing->of_object, &ref);
	if (old && !(entry && str_eq(entry->uid, old->row.entry->uid)))
		g_hash_table_remove(listing->server_items, old->row.entry->uid);
	g_hash_table_remove(listing->of_object, &ref);
	drop_rows(listing, old);
	if (entry)
		make_rows(listing, entry);
}

static void join_server_items(Listing *listing, cJSON *items)
{
	for (cJSON *item; (item = cJSON_DetachItemViaPointer(items, items->child));) {
		g_hash_table_replace(listing->server_items, (char *)json_get_str(item, "id", ""), item);
		queue(listing,
		      REF(listing->table->server_kind, json_get_str(item, "namespace", ""), json_get_str(item, "name", "")));
	}
}

static void take_gathering(Listing *listing, Gathering *gathering)
{
	CacheState *state = &listing->gathering;
	if (gathering->whole || gathering->err) {
		error_free(state->trouble);
		state->trouble = g_steal_pointer(&gathering->err);
		state->health = !state->trouble                      ? CACHE_CURRENT
		                : state->trouble->kind == ERR_DENIED ? CACHE_FORBIDDEN
		                                                     : CACHE_STALE;
		state->as_of = state->trouble ? state->as_of : clock_unix();
	}
	if (listing->table->server_kind && listing->table->kinds) {
		join_server_items(listing, gathering->items);
		return;
	}
	queue_all(listing);
	if (state->trouble && !gathering->items->child) /* what was known stays, marked as stale */
		return;
	drop_rows(listing, g_steal_pointer(&listing->gathered));
	JSON_EACH(item, gathering->items, "")
		add_row(listing, &(RowSource){ .session = listing->session, .item = item }, &listing->gathered);
}

/* Takes state's trouble. */
static void weigh(ListingStatus *worst, CacheState state)
{
	static const int severity[] = {
		[CACHE_UNSERVED] = 1, [CACHE_CURRENT] = 2, [CACHE_LOADING] = 3, [CACHE_STALE] = 4, [CACHE_FORBIDDEN] = 5
	};
	worst->partial |= state.partial;
	if (severity[state.health] <= severity[worst->health]) {
		error_free(state.trouble);
		return;
	}
	error_free((Error *)worst->problem);
	worst->problem = state.trouble;
	worst->health = state.health;
	worst->as_of = state.as_of;
}

static bool is_loading(const Listing *listing, const char *const *kinds)
{
	for (; kinds && *kinds; kinds++) {
		CacheState state = cache_state(listing->session->cache, *kinds);
		error_free(state.trouble);
		if (state.health == CACHE_LOADING)
			return true;
	}
	return false;
}

static void assess_health(Listing *listing)
{
	error_free((Error *)listing->health.problem);
	listing->health = (ListingStatus){};
	for (const char *const *kind = listing->table->kinds; kind && *kind; kind++)
		weigh(&listing->health, cache_state(listing->session->cache, *kind));
	CacheState gathering = listing->gathering;
	gathering.trouble = gathering.trouble ? error_copy(gathering.trouble) : nullptr;
	weigh(&listing->health, gathering);
}

static void want_related(Listing *listing)
{
	for (const char *const *kind = listing->table->related; kind && *kind; kind++)
		cache_want(listing->session->cache, *kind);
}

/* What only adds to rows waits until the rows themselves are in. */
static void load_the_rest(Listing *listing)
{
	if (listing->loaded || is_loading(listing, listing->table->kinds))
		return;
	listing->loaded = true;
	want_related(listing);
	if (!listing->table->server_kind)
		return;
	pthread_mutex_lock(&listing->lock);
	listing->follows_server = true;
	pthread_mutex_unlock(&listing->lock);
	gatherer_ask(listing->gatherer, nullptr);
}

static void check_runners(Listing *listing)
{
	bool changed = false;
	GHashTableIter walk;
	g_hash_table_iter_init(&walk, listing->runners);
	for (void *kind, *was; g_hash_table_iter_next(&walk, &kind, &was);) {
		void *now = runners_of(listing, kind);
		changed |= now != was;
		g_hash_table_iter_replace(&walk, now);
	}
	if (changed)
		queue_all(listing);
}

static void queue_expired(Listing *listing)
{
	int64_t now = clock_unix();
	if (!listing->next_expiry || now < listing->next_expiry)
		return;
	listing->next_expiry = 0;
	ARRAY_EACH(const KeptRow, row, listing->rows.all)
		if (row->row.state.until && row->row.entry)
			queue(listing, row->row.ref);
}

static bool take_states_changed(Listing *listing)
{
	LOCKED(&listing->lock);
	bool changed = listing->states_changed;
	listing->awake = listing->states_changed = false;
	return changed;
}

bool listing_update(Listing *listing, int budget_ms)
{
	int64_t deadline = budget_ms ? clock_ms() + budget_ms : INT64_MAX;
	bool reassess = take_states_changed(listing), changed = false;
	for (Gathering *gathering; listing->gatherer && (gathering = gatherer_take(listing->gatherer)); reassess = true) {
		take_gathering(listing, gathering);
		gathering_free(gathering);
	}
	if (reassess) {
		load_the_rest(listing);
		check_runners(listing);
		assess_health(listing);
	}
	queue_expired(listing);
	for (Ref *ref; (ref = dequeue(listing));) {
		remake(listing, *ref);
		g_free(ref);
		changed = true;
		if (clock_ms() >= deadline) {
			wake_owner(listing);
			break;
		}
	}
	return changed || reassess;
}

static Error *await_wake(Listing *listing, int64_t deadline_ms)
{
	LOCKED(&listing->lock);
	while (!listing->awake) {
		if (clock_ms() >= deadline_ms)
			return error_new(ERR_UNAVAILABLE, "timed out listing %s", listing->table->name);
		clock_wait(&listing->woken, &listing->lock, deadline_ms);
	}
	return nullptr;
}

/* A kind that failed shows in the health. */
static Error *await_kinds(Listing *listing, const char *const *kinds, int64_t deadline_ms)
{
	for (const char *const *kind = kinds; kind && *kind; kind++) {
		g_autoptr(Error) err = cache_await(listing->session->cache, *kind, deadline_ms);
		if (err && is_loading(listing, (const char *const[]){ *kind, nullptr }))
			return g_steal_pointer(&err);
	}
	return nullptr;
}

/* If it cannot be found out who runs a kind, its rows say so. */
static void await_runners(Listing *listing)
{
	for (const char *const *kind = listing->table->kinds; listing->table->shows_run_by && kind && *kind; kind++) {
		g_autoptr(GPtrArray) entries = cache_all(listing->session->cache, *kind);
		RunBy ignored;
		if (entries->len)
			error_free(engine_run_by(listing->session->engine, *kind, false, &ignored));
	}
}

/* Rows are made last, and so only once. */
Error *listing_await(Listing *listing, int64_t deadline_ms)
{
	want_related(listing);
	TRY(await_kinds(listing, listing->table->kinds, deadline_ms));
	await_runners(listing);
	TRY(await_kinds(listing, listing->table->related, deadline_ms));
	note_states_changed(listing);
	for (listing_update(listing, 0); listing->gathering.health == CACHE_LOADING; listing_update(listing, 0))
		TRY(await_wake(listing, deadline_ms));
	return listing->health.problem ? error_copy(listing->health.problem) : nullptr;
}

void listing_refresh(Listing *listing)
{
	for (const char *const *kind = listing->table->kinds; kind && *kind; kind++)
		cache_hurry(listing->session->cache, *kind);
	if (listing->table->forget)
		listing->table->forget(listing->session);
	if (listing->gatherer)
		gatherer_ask(listing->gatherer, nullptr);
}

static void delete_item(void *item)
{
	cJSON_Delete(item);
}

static void adopt_options(Listing *listing, const SessionOptions *options)
{
	const char *namespace = options->once ? listing->session->namespace : options->namespace;
	rows_set_namespace(&listing->rows, options->all_namespaces ? nullptr : namespace);
	g_autofree char *filter = options->selector ? g_strconcat("-l ", options->selector, nullptr) : nullptr;
	error_free(rows_set_filter(&listing->rows, filter));
}

Listing *listing_new(Session *session, const Table *table, ListingWakeFn *wake, void *data)
{
	Listing *listing = g_new(Listing, 1);
	*listing = (Listing){
		.session = session,
		.table = table,
		.paths = table_paths(table),
		.of_object = g_hash_table_new(ref_key_hash, ref_key_equal),
		.runners = g_hash_table_new(nullptr, nullptr),
		.health.health = CACHE_LOADING,
		.server_items = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, delete_item),
		.wake = wake,
		.wake_data = data,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.woken = PTHREAD_COND_INITIALIZER,
		.queued = g_hash_table_new(ref_key_hash, ref_key_equal),
		.states_changed = true,
	};
	rows_init(&listing->rows, table);
	adopt_options(listing, &session->options);
	if (table->gather || table->server_kind) {
		listing->gatherer = gatherer_new(session, table, wake_owner, listing);
		listing->gathering.health = CACHE_LOADING;
	}
	cache_subscribe(session->cache, on_cache, listing);
	engine_subscribe(session->engine, on_engine, listing);
	for (const char *const *kind = table->kinds; kind && *kind; kind++) {
		bool alone = session->options.once && !table->gather && !table->expand && !has_kind(table->related, *kind);
		cache_want_shown(session->cache, *kind, alone ? table->only_name : nullptr);
	}
	if (table->gather)
		listing_refresh(listing);
	queue_all(listing);
	wake_owner(listing);
	return listing;
}

void listing_free(Listing *listing)
{
	if (!listing)
		return;
	engine_unsubscribe(listing->session->engine, on_engine, listing);
	cache_unsubscribe(listing->session->cache, on_cache, listing);
	g_clear_pointer(&listing->gatherer, gatherer_free);
	ARRAY_EACH(KeptRow, row, listing->rows.all)
		row_free(row);
	rows_clear(&listing->rows);
	g_queue_clear_full(&listing->changed, g_free);
	g_hash_table_unref(listing->queued);
	g_hash_table_unref(listing->server_items);
	g_hash_table_unref(listing->runners);
	g_hash_table_unref(listing->of_object);
	g_ptr_array_unref(listing->paths);
	error_free(listing->gathering.trouble);
	error_free((Error *)listing->health.problem);
	g_free(listing);
}

const Table *listing_table(const Listing *listing)
{
	return listing->table;
}

void listing_set_namespace(Listing *listing, const char *namespace)
{
	rows_set_namespace(&listing->rows, namespace);
}

Error *listing_set_filter(Listing *listing, const char *filter)
{
	return rows_set_filter(&listing->rows, filter);
}

void listing_set_sort(Listing *listing, int column, bool descending)
{
	rows_set_sort(&listing->rows, column, descending);
}

int listing_count(const Listing *listing)
{
	return (int)listing->rows.shown->len;
}

const Row *listing_row(const Listing *listing, int index)
{
	return array_at(listing->rows.shown, index);
}

int listing_index_of(const Listing *listing, const char *id)
{
	return rows_index_of(&listing->rows, id);
}

const char *listing_cell(const Listing *listing, const Row *row, int column, CellBuffer *buffer)
{
	return row_cell(listing->table, (const KeptRow *)row, column, buffer);
}

int listing_column_width(const Listing *listing, int column)
{
	return MAX(listing->rows.widths[column], cell_width(listing->table->columns[column].title));
}

bool listing_column_is_blank(const Listing *listing, int column)
{
	return !listing->rows.widths[column];
}

void listing_measure(Listing *listing)
{
	rows_measure(&listing->rows);
}

Doc *listing_detail(const Listing *listing, const Row *row)
{
	Doc *doc = doc_new();
	if (!row || !listing->table->detail)
		return doc;
	g_autoptr(cJSON) object = row->entry ? entry_parse(row->entry) : nullptr;
	listing->table->detail(&(RowSource){ listing->session, row->entry, object, row->item }, doc);
	return doc;
}

ListingStatus listing_status(const Listing *listing)
{
	ListingStatus status = listing->health;
	status.total = listing->rows.total;
	status.trouble = listing->rows.trouble;
	/* An empty table must not read as complete while its rows wait their turn. */
	LOCKED(&((Listing *)listing)->lock);
	if (status.health == CACHE_CURRENT && !listing->rows.all->len && listing->changed.length)
		status.health = CACHE_LOADING;
	return status;
}
