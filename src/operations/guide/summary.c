/* What the answers come to: the plan and its cost. */
#include "internal.h"

#include <slipway/base/text.h>
#include <slipway/cloud/inventory.h>

constexpr int KEY_TAIL = 12;

/* Negative when it is not known. */
static double price(const Guide *guide, const cJSON *answers, ItemType type, const char *plan)
{
	return guide->account ? price_of(guide->account, type, plan, json_get_str(answers, "region", "")) : -1;
}

static char *money(const Guide *guide, double amount)
{
	return amount < 0 ? g_strdup("") : text_money(amount, cloud_about(guide->cloud)->currency);
}

char *guide_plan_price(const Guide *guide, const char *plan)
{
	return money(guide, price(guide, guide->answers, ITEM_INSTANCE, plan));
}

static int count_of(const cJSON *answers, const char *key)
{
	return (int)g_ascii_strtoll(json_get_str(answers, key, ""), nullptr, 10);
}

static double group_price(const Guide *guide, const cJSON *answers, const char *count_key, const char *size_key)
{
	return count_of(answers, count_key) * price(guide, answers, ITEM_INSTANCE, json_get_str(answers, size_key, ""));
}

char *guide_cost(const Guide *guide, const cJSON *answers)
{
	double balancer = price(guide, answers, ITEM_BALANCER, nullptr);
	double control_plane = group_price(guide, answers, "controlPlanes", "controlPlaneSize");
	double workers = group_price(guide, answers, "workers", "workerSize");
	int machines = count_of(answers, "controlPlanes") + count_of(answers, "workers");
	if (balancer < 0 || control_plane < 0 || workers < 0)
		return g_strdup_printf("%d machine%s and a balancer%s", machines, machines == 1 ? "" : "s",
		                       guide_in_sandbox(guide) ? "" : " to pay for");
	g_autofree char *total = money(guide, balancer + control_plane + workers);
	return g_strconcat(total, " a month", guide_in_sandbox(guide) ? " if it were real" : "", nullptr);
}

static void add_row(const Guide *guide, Doc *doc, const char *label, const char *text, double amount)
{
	g_autofree char *cost = money(guide, amount);
	doc_add(doc, 0, TONE_PLAIN, "%-14s %-*s%*s", label, *cost ? 30 : 0, text, *cost ? 8 : 0, cost);
}

static void add_group(const Guide *guide, Doc *doc, const char *label, const char *count_key, const char *size_key)
{
	int count = guide_count(guide, count_key);
	g_autofree char *text = g_strdup_printf("%d x %s", count, guide_answer(guide, size_key));
	add_row(guide, doc, label, count ? text : "none: Pods run on the control plane",
	        count ? group_price(guide, guide->answers, count_key, size_key) : -1);
}

static void add_store(const Guide *guide, Doc *doc)
{
	const StoreInfo *store = guide->request->session->info;
	if (guide_in_sandbox(guide)) {
		doc_add(doc, 0, TONE_DIM, "The sandbox is simulated: nothing is billed.");
		return;
	}
	if (!guide->account)
		doc_add(doc, 0, TONE_WARN, "With no token, the region, the sizes and the cost were not looked up.");
	else if (price(guide, guide->answers, ITEM_BALANCER, nullptr) < 0)
		doc_add(doc, 0, TONE_WARN, "%s's API gives no prices: see its price list.", cloud_about(guide->cloud)->title);
	if (store->local)
		doc_add(doc, 0, TONE_DIM, "The cluster's keys and your token will be kept in %s%s.", store->location,
		        json_get(guide->request->session->settings, "store")
		            ? ""
		            : ", which slipway will then open unless given a --context");
	else
		doc_add(doc, 0, TONE_DIM, "The cluster's keys and your token will be Secrets in %s, namespace %s.", store->name,
		        guide->namespace);
}

void guide_summarize(const Guide *guide, Doc *doc)
{
	const char *key = guide_answer(guide, "sshKey");
	g_autofree char *where =
	    g_strdup_printf("%s, Kubernetes %s, %s %s", guide_answer(guide, "name"), guide_answer(guide, "version"),
	                    cloud_about(guide->cloud)->title, guide_answer(guide, "region"));
	g_autofree char *ssh = str_eq(key, NONE)
	                           ? g_strdup(NONE)
	                           : g_strdup_printf("%s, with %.*s ...%s", guide_cloud(guide)->ssh_user,
	                                             (int)strcspn(key, " "), key, key + strlen(key) - KEY_TAIL);
	g_autofree char *addons =
	    g_strconcat("CoreDNS", guide_has_addon(guide, "kube-proxy") ? ", kube-proxy" : "",
	                guide_has_addon(guide, "flannel") ? ", Flannel" : "; no Pod network", nullptr);
	g_autofree char *cost = guide_cost(guide, guide->answers);
	add_row(guide, doc, "Cluster", where, -1);
	add_group(guide, doc, "Control plane", "controlPlanes", "controlPlaneSize");
	add_group(guide, doc, "Workers", "workers", "workerSize");
	add_row(guide, doc, "Endpoint", item_noun(guide->cloud, ITEM_BALANCER),
	        price(guide, guide->answers, ITEM_BALANCER, nullptr));
	if (str_eq(guide_answer(guide, "allow"), EVERYONE))
		doc_add(doc, 0, TONE_WARN, "%-14s %s", "API open to", "everyone: the whole internet can connect");
	else
		add_row(guide, doc, "API open to", guide_answer(guide, "allow"), -1);
	add_row(guide, doc, "SSH", ssh, -1);
	add_row(guide, doc, "Add-ons", addons, -1);
	doc_add(doc, 0, TONE_HEADING, "%-14s %s", "Cost", cost);
	add_store(guide, doc);
}

/* Building destroys nothing, so a script needs no --yes; but whoever is there is asked before money is spent. */
Error *guide_confirm(const Guide *guide)
{
	Request *request = guide->request;
	if (guide_in_sandbox(guide) || !request->face->ask || guide->begun)
		return nullptr;
	g_autofree char *cost = guide_cost(guide, guide->answers);
	g_autofree char *title =
	    g_strdup_printf("Build %s? It is billed until you delete it: %s.", guide_answer(guide, "name"), cost);
	return request_confirm(request, &(Question){ .title = title });
}
