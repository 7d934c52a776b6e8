#include "fetcher.h"

typedef struct {
	cJSON *read, *answer;
	Error *error;
	bool sent, asked;
} Fetch;

struct Fetcher {
	Store *store;
	GHashTable *by_text; /* a printed read to its Fetch */
	GPtrArray *unsent;
};

cJSON *read_of_object(Ref ref)
{
	return JSON_OBJECT({ "kind", json_str(ref.kind) }, { "namespace", json_str(ref.namespace) },
	                   { "name", json_str(ref.name) });
}

cJSON *read_of_query(const Query *query)
{
	return JSON_OBJECT({ "kind", json_str(query->kind) }, { "namespace", json_str(query->namespace ?: "") },
	                   { "labels", json_str(query->labels) }, { "fields", json_str(query->fields) },
	                   { "metadata", json_bool(query->metadata_only) });
}

static void fetch_free(void *data)
{
	Fetch *fetch = data;
	cJSON_Delete(fetch->read);
	cJSON_Delete(fetch->answer);
	error_free(fetch->error);
	g_free(fetch);
}

Fetcher *fetcher_new(Store *store)
{
	Fetcher *fetcher = g_new(Fetcher, 1);
	*fetcher =
	    (Fetcher){ store, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, fetch_free), g_ptr_array_new() };
	return fetcher;
}

void fetcher_free(Fetcher *fetcher)
{
	g_hash_table_unref(fetcher->by_text);
	g_ptr_array_unref(fetcher->unsent);
	g_free(fetcher);
}

/* Takes read. */
static Fetch *fetch_for(Fetcher *fetcher, cJSON *read)
{
	g_autoptr(cJSON) owned = read;
	g_autofree char *text = json_print(read);
	Fetch *fetch = g_hash_table_lookup(fetcher->by_text, text);
	if (fetch)
		return fetch;
	fetch = g_new0(Fetch, 1);
	fetch->read = g_steal_pointer(&owned);
	g_hash_table_insert(fetcher->by_text, g_steal_pointer(&text), fetch);
	g_ptr_array_add(fetcher->unsent, fetch);
	return fetch;
}

void fetcher_expect(Fetcher *fetcher, cJSON *read)
{
	/* A file has no round trips to save. */
	if (store_info(fetcher->store)->local)
		cJSON_Delete(read);
	else
		fetch_for(fetcher, read);
}

static void send_one(size_t index, void *data)
{
	const Fetcher *fetcher = data;
	Fetch *fetch = fetcher->unsent->pdata[index];
	const cJSON *read = fetch->read;
	Query query = { .kind = json_get_str(read, "kind", ""),
		            .namespace = json_get_str(read, "namespace", ""),
		            .labels = json_get_str(read, "labels", nullptr),
		            .fields = json_get_str(read, "fields", nullptr),
		            .metadata_only = json_get_bool(read, "metadata", false) };
	Ref ref = REF(query.kind, query.namespace, json_get_str(read, "name", nullptr));
	fetch->error =
	    ref.name ? store_find(fetcher->store, ref, &fetch->answer) : store_list(fetcher->store, &query, &fetch->answer);
	fetch->sent = true;
}

Error *fetcher_read(Fetcher *fetcher, cJSON *read, cJSON **out)
{
	Fetch *fetch = fetch_for(fetcher, read);
	if (fetch->asked)
		g_ptr_array_add(fetcher->unsent, fetch);
	if (fetch->asked || !fetch->sent) {
		threads_run_each(fetcher->unsent->len, READS_AT_ONCE, send_one, fetcher);
		g_ptr_array_set_size(fetcher->unsent, 0);
	}
	fetch->asked = true;
	*out = g_steal_pointer(&fetch->answer);
	return g_steal_pointer(&fetch->error);
}

static gboolean note_or_drop(void *, void *data, void *reads)
{
	const Fetch *fetch = data;
	if (fetch->asked)
		cJSON_AddItemToArray(reads, json_copy(fetch->read));
	return !fetch->asked;
}

cJSON *fetcher_settle(Fetcher *fetcher)
{
	cJSON *reads = cJSON_CreateArray();
	g_ptr_array_set_size(fetcher->unsent, 0);
	g_hash_table_foreach_remove(fetcher->by_text, note_or_drop, reads);
	return reads;
}
