#include "search.h"

#include <slipway/base/clock.h>

constexpr unsigned EVERY_TYPE = ~0U;
constexpr int SECRETS_AT_ONCE = 16;
constexpr int VERDICTS_LAST_MS = 300'000;

static void searched_free(void *data)
{
	Searched *searched = data;
	g_clear_pointer(&searched->orphans, g_ptr_array_unref);
	g_ptr_array_unref(searched->items);
	account_free(searched->account);
	g_free(searched);
}

void search_clear(Search *search)
{
	g_clear_pointer(&search->accounts, g_ptr_array_unref);
	g_clear_pointer(&search->unreadable, g_ptr_array_unref);
}

static int by_id(const void *a, const void *b)
{
	return strcmp((*(Item *const *)a)->id, (*(Item *const *)b)->id);
}

static Error *list_type(Cloud *cloud, ItemType type, GPtrArray **out)
{
	TRY(inventory_list(cloud, type, 0, out));
	g_ptr_array_sort(*out, by_id);
	return nullptr;
}

static Error *list_account(Request *request, Search *search, Searched *searched)
{
	const Account *account = searched->account;
	for (const OrphanType *type = orphan_types; type->name; type++) {
		GPtrArray *items = nullptr;
		g_autoptr(Error) err = list_type(account->cloud, type->type, &items);
		while (error_is(err, ERR_WAITING)) {
			TRY(request_wait(request, err->retry_after_ms));
			error_free(err);
			err = list_type(account->cloud, type->type, &items);
		}
		/* Linode answers so for a service that the account does not have. */
		if (err && err->kind != ERR_NOT_FOUND)
			g_ptr_array_add(search->unreadable, g_strdup_printf("With %s: %s", account->source, err->message));
		if (error_is(err, ERR_UNAVAILABLE) || (err && strstr(err->message, "Invalid Token")))
			break;
		if (items)
			g_ptr_array_extend_and_steal(searched->items, items);
	}
	return request_wait(request, 0);
}

/* A way to an account: holder and token are as for account_open. */
typedef struct {
	Request *request;
	cJSON *holder;
	const char *token;
	Account *account;
	Error *err;
} Way;

static void way_clear(void *data)
{
	Way *way = data;
	cJSON_Delete(way->holder);
	account_free(way->account);
	error_free(way->err);
}

static void open_way(size_t index, void *ways)
{
	Way *way = &g_array_index((GArray *)ways, Way, index);
	Session *session = way->request->session;
	way->err =
	    account_open(session->engine, session->store, &way->request->gate, way->holder, way->token, &way->account);
}

/* Without a credentialsRef, having no token is no fault. */
static Error *add_account(Request *request, Search *search, Way *way)
{
	g_autoptr(Account) account = g_steal_pointer(&way->account);
	if (way->err && json_get(way->holder, "spec.credentialsRef"))
		g_ptr_array_add(search->unreadable, g_strdup(way->err->message));
	if (way->err)
		return nullptr;
	ARRAY_EACH(const Searched, earlier, search->accounts)
		if (str_eq(cloud_fingerprint(earlier->account->cloud), cloud_fingerprint(account->cloud)) &&
		    cloud_info(earlier->account->cloud) == cloud_info(account->cloud))
			return nullptr;
	Searched *searched = g_new(Searched, 1);
	*searched = (Searched){ g_steal_pointer(&account), g_ptr_array_new_with_free_func((GDestroyNotify)item_unref) };
	g_ptr_array_add(search->accounts, searched);
	return list_account(request, search, searched);
}

static Error *add_accounts(Request *request, Search *search, const Records *records)
{
	const char *kinds[] = { KIND_LINODE_CLUSTER, KIND_CLOUDSCALE_CLUSTER };
	g_autoptr(GArray) ways = g_array_new(false, false, sizeof(Way));
	g_array_set_clear_func(ways, way_clear);
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_autoptr(cJSON) bare = JSON_OBJECT({ "apiVersion", json_strf("%s/v1", kind_group(kinds[i])) },
		                                    { "kind", json_str(kind_name(kinds[i])) });
		g_array_append_vals(ways, (Way[]){ { request, json_copy(bare), "" }, { request, json_copy(bare) } }, 2);
	}
	JSON_EACH(holder, records->token_holders, "")
		g_array_append_vals(ways, (&(Way){ request, json_copy(holder) }), 1);
	threads_run_each(ways->len, SECRETS_AT_ONCE, open_way, ways);
	for (guint i = 0; i < ways->len; i++)
		TRY(add_account(request, search, &g_array_index(ways, Way, i)));
	return nullptr;
}

/* Two tokens may open one account, and then show the same resources. True if any is an orphan. */
static bool judge_accounts(Search *search, const Records *records)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
	ARRAY_EACH(Searched, searched, search->accounts) {
		g_clear_pointer(&searched->orphans, g_ptr_array_unref);
		searched->orphans = orphans_judge(records, searched->items);
		for (guint i = searched->orphans->len; i-- > 0;) {
			const Item *item = ((Orphan *)searched->orphans->pdata[i])->item;
			if (!g_hash_table_add(seen, g_strdup_printf("%d %d %s %s", item->cloud, item->type, item->id, item->label)))
				g_ptr_array_remove_index(searched->orphans, i);
		}
	}
	return g_hash_table_size(seen);
}

Error *search_run(Request *request, Search *search)
{
	*search = (Search){ g_ptr_array_new_with_free_func(searched_free), g_ptr_array_new_with_free_func(g_free) };
	g_autoptr(Records) before = nullptr, after = nullptr;
	TRY(records_read(request, EVERY_TYPE, &before));
	TRY(add_accounts(request, search, before));
	if (!search->accounts->len && !search->unreadable->len)
		return error_new(ERR_DENIED, "there is no cloud token to look with. Set LINODE_TOKEN or CLOUDSCALE_API_TOKEN");
	if (!judge_accounts(search, before))
		return nullptr;
	/* An owner exists before its resource, so only records that are newer than the listing can prove it gone. */
	TRY(records_read(request, EVERY_TYPE, &after));
	judge_accounts(search, after);
	return nullptr;
}

typedef struct {
	pthread_mutex_t lock;
	cJSON *verdicts;
	guint question;
	int64_t until_ms;
} Memory;

static void memory_init(void *scope)
{
	*(Memory *)scope = (Memory){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

static void memory_clear(void *scope)
{
	cJSON_Delete(((Memory *)scope)->verdicts);
}

Error *orphans_among(Request *request, const GPtrArray *items, cJSON **out)
{
	static const ScopeType type = { .size = sizeof(Memory), .init = memory_init, .clear = memory_clear };
	Memory *memory = engine_scope(request->session->engine, &type);
	unsigned types = 0, question = 0;
	ARRAY_EACH(const Item, item, items) {
		types |= 1U << item->type;
		question += g_str_hash(item->id);
	}
	LOCKED(&memory->lock);
	if (types && (question != memory->question || clock_ms() >= memory->until_ms)) {
		g_autoptr(Records) records = nullptr;
		TRY(records_read(request, types, &records));
		g_autoptr(GPtrArray) orphans = orphans_judge(records, items);
		cJSON_Delete(memory->verdicts);
		memory->verdicts = cJSON_CreateObject();
		memory->question = question;
		memory->until_ms = clock_ms() + VERDICTS_LAST_MS;
		ARRAY_EACH(const Orphan, orphan, orphans)
			json_set_member(
			    memory->verdicts, orphan->item->id,
			    JSON_OBJECT({ "certain", json_bool(orphan->certain) }, { "evidence", json_str(orphan->evidence) }));
	}
	*out = types ? json_copy(memory->verdicts) : cJSON_CreateObject();
	return nullptr;
}
