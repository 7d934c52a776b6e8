#include "bills.h"

#include <slipway/base/text.h>
#include <slipway/operations/orphans.h>

constexpr int NAMED_AT_MOST = 3;

struct Bills {
	Session *session;
	GPtrArray *all;
	GHashTable *by_owner, *accounts;
	bool unpriced[CLOUD_COUNT]; /* asking for prices has failed, and would again */
};

static void bill_free(void *data)
{
	Bill *bill = data;
	g_free(bill->owner);
	g_free(bill->id);
	g_free(bill->cluster);
	g_free(bill);
}

Bills *bills_new(Session *session)
{
	Bills *bills = g_new0(Bills, 1);
	bills->session = session;
	bills->all = g_ptr_array_new_with_free_func(bill_free);
	bills->by_owner = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
	bills->accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)account_free);
	return bills;
}

void bills_free(Bills *bills)
{
	g_ptr_array_unref(bills->all);
	g_hash_table_unref(bills->by_owner);
	g_hash_table_unref(bills->accounts);
	g_free(bills);
}

/* Opened now and kept, since the Secret may go with the cluster. */
static Account *account_for(Bills *bills, Graph *graph, const Node *node, const char *token)
{
	Ref secret = credentials_secret(node->object);
	const char *key = secret.name ? graph_text(graph, "%s", ref_text(secret).text)
	                              : graph_text(graph, "%s %s %s", node->ref.kind, node->ref.namespace,
	                                           object_cluster_name(node->object) ?: "");
	Account *account = nullptr;
	if (!g_hash_table_lookup_extended(bills->accounts, key, nullptr, (void **)&account)) {
		error_free(account_open(bills->session->engine, graph->store, nullptr, node->object, token, &account));
		g_hash_table_insert(bills->accounts, g_strdup(key), account);
	}
	return account;
}

/* Prices are the same in every account, and most need none: so a lost token, or a cloud that is out of reach, neither
 * hides them nor holds up the answer. */
static double monthly_cost(Bills *bills, const Bill *bill, const cJSON *object)
{
	g_autoptr(Cloud) public = nullptr;
	g_autoptr(Error) failed = cloud_open_public(bills->session->clouds, bill->cloud, &public);
	if (failed)
		return -1;
	Cloud *cloud = public;
	failed = bills->unpriced[bill->cloud] ? nullptr : prices_load(cloud, bill->type);
	bills->unpriced[bill->cloud] |= error_is(failed, ERR_UNAVAILABLE);
	if (error_is(failed, ERR_DENIED) && bill->account)
		error_free(prices_load(cloud = bill->account->cloud, bill->type));
	return price_of(cloud, bill->type, json_get_str(object, "spec.type", json_get_str(object, "spec.flavor", "")),
	                json_get_str(object, "spec.region", ""));
}

const GPtrArray *bills_of(Bills *bills, Graph *graph, const Node *node, const char *token)
{
	CloudId cloud;
	GPtrArray *list = g_hash_table_lookup(bills->by_owner, node->uid);
	if (list || !kind_cloud(node->ref.kind, &cloud))
		return list;
	list = g_ptr_array_new();
	g_hash_table_insert(bills->by_owner, g_strdup(node->uid), list);
	for (ItemType type = 0; type < ITEM_TYPE_COUNT; type++) {
		char *id = recorded_id(node->object, type);
		if (!id)
			continue;
		Bill *bill = g_new0(Bill, 1);
		*bill = (Bill){
			.owner = ref_copy(node->ref),
			.type = type,
			.cloud = cloud,
			.id = id,
			.cluster = g_strdup(object_cluster_name(node->object)),
			.account = account_for(bills, graph, node, token),
		};
		bill->monthly = monthly_cost(bills, bill, node->object);
		g_ptr_array_add(list, bill);
		g_ptr_array_add(bills->all, bill);
	}
	return list;
}

const GPtrArray *bills_all(const Bills *bills)
{
	return bills->all;
}

static void append_counts(GString *text, const GPtrArray *list)
{
	for (int kind = 0; kind < CLOUD_COUNT * ITEM_TYPE_COUNT; kind++) {
		CloudId cloud = kind / ITEM_TYPE_COUNT;
		ItemType type = kind % ITEM_TYPE_COUNT;
		int count = 0;
		ARRAY_EACH(const Bill, bill, list)
			count += bill->cloud == cloud && bill->type == type;
		const char *noun = item_noun(cloud, type);
		if (count)
			g_string_append_printf(text, "%s%d %s%s", text->len ? ", " : "", count, noun,
			                       count == 1                    ? ""
			                       : g_str_has_suffix(noun, "s") ? "es"
			                                                     : "s");
	}
}

char *bills_text(const GPtrArray *list)
{
	if (!list || !list->len)
		return nullptr;
	GString *text = g_string_new(nullptr);
	double totals[CLOUD_COUNT] = {};
	bool unknown = false;
	ARRAY_EACH(const Bill, bill, list) {
		if (list->len <= NAMED_AT_MOST)
			g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", item_noun(bill->cloud, bill->type),
			                       bill->id);
		totals[bill->cloud] += MAX(bill->monthly, 0);
		unknown |= bill->monthly < 0;
	}
	if (list->len > NAMED_AT_MOST)
		append_counts(text, list);
	bool priced = false;
	for (CloudId cloud = 0; cloud < CLOUD_COUNT; cloud++) {
		g_autofree char *money = text_money(totals[cloud], cloud_about(cloud)->currency);
		if (totals[cloud] > 0)
			g_string_append_printf(text, ", at %s%s a month", unknown ? "least " : "", money);
		priced |= totals[cloud] > 0;
	}
	if (unknown && !priced)
		g_string_append(text, ", at a price that could not be read");
	return g_string_free(text, false);
}

static void add_left(Doc *doc, Cloud *cloud, const Item *item, const char *origin)
{
	error_free(prices_load(cloud, item->type));
	double monthly = item_monthly(cloud, item);
	g_autofree char *money = text_money(monthly, cloud_info(cloud)->currency);
	doc_mark(doc, 1, TONE_WARN, "%s, %s%s%s%s", item_text(item).text, origin, monthly > 0 ? ": " : "",
	         monthly > 0 ? money : "", monthly > 0 ? " a month" : "");
}

static void add_if_left(Doc *doc, const Bill *bill)
{
	g_autoptr(Item) item = nullptr;
	g_autoptr(Error) err =
	    bill->account ? error_ignore(item_get(bill->account->cloud, bill->type, bill->id, &item), ERR_NOT_FOUND)
	                  : error_new(ERR_DENIED, "there is no token for its account");
	g_autofree char *origin = g_strconcat("of ", ref_text(*bill->owner).text, nullptr);
	if (item)
		add_left(doc, bill->account->cloud, item, origin);
	else if (err)
		doc_mark(doc, 1, TONE_WARN, "perhaps %s %s, %s: %s", item_noun(bill->cloud, bill->type), bill->id, origin,
		         err->message);
}

static void add_service_balancers(Doc *doc, const Bill *bill)
{
	g_autoptr(GPtrArray) tagged = nullptr;
	if (bill->type != ITEM_BALANCER || !bill->account || !bill->cluster || bill->cloud != CLOUD_LINODE)
		return;
	error_free(items_tagged(bill->account->cloud, ITEM_BALANCER, bill->cluster, &tagged));
	ARRAY_EACH(const Item, item, tagged)
		if (item_is_for_service(item))
			add_left(doc, bill->account->cloud, item, "made for a Service in a cluster of this name");
}

void bills_report_left(Bills *bills, Doc *doc)
{
	g_autoptr(Doc) left = doc_new();
	bool certain = true;
	ARRAY_EACH(const Bill, bill, bills->all) {
		add_if_left(left, bill);
		add_service_balancers(left, bill);
		certain &= bill->account && bill->account->certain;
	}
	if (left->len)
		doc_add(doc, 0, TONE_HEADING, "Still in the cloud:");
	else if (bills->all->len)
		doc_mark(doc, 0, TONE_GOOD, "Nothing that it recorded is still billed%s", certain ? "" : " to this account");
	doc_append(doc, 0, left);
}
