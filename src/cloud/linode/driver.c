/* How Linode pages, refuses, tags and describes its resources. */
#include "linode.h"

#include <string.h>

constexpr int PAGE_SIZE = 500;
constexpr int MAX_PAGES = 1000;
constexpr int MAX_STARTS = 3;

/* Pages are offsets, so a deletion between two of them can hide a row: then *shifted is set. */
static Error *read_pages(Cloud *cloud, const char *path, const char *header, cJSON *into, bool *shifted)
{
	int64_t pages = 1, results = 0;
	for (int page = 1; page <= pages; page++) {
		g_autofree char *query = g_strdup_printf("%s?page=%d&page_size=%d", path, page, PAGE_SIZE);
		g_autoptr(cJSON) reply = nullptr;
		TRY(cloud_get_page(cloud, query, header, &reply));
		pages = json_get_int(reply, "pages", -1);
		if (pages < 0 || pages > MAX_PAGES)
			return error_new(ERR_UNAVAILABLE, "Linode's reply is not a list of at most %d pages", MAX_PAGES);
		*shifted |= json_get_int(reply, "results", 0) < results;
		results = json_get_int(reply, "results", 0);
		for (cJSON *data = json_get(reply, "data"); data && data->child;)
			cJSON_AddItemToArray(into, cJSON_DetachItemFromArray(data, 0));
	}
	return nullptr;
}

static Error *list(Cloud *cloud, const char *path, const cJSON *filter, cJSON *into)
{
	g_autofree char *text = filter ? json_print(filter) : nullptr;
	g_autofree char *header = text ? g_strconcat("X-Filter: ", text, nullptr) : nullptr;
	bool shifted = true;
	for (int start = 0; shifted && start < MAX_STARTS; start++) {
		while (into->child)
			cJSON_DeleteItemFromArray(into, 0);
		shifted = false;
		TRY(read_pages(cloud, path, header, into, &shifted));
	}
	return nullptr;
}

/* Linode has no error codes: 400 is validation, conflict and quota alike. */
static void explain(const HttpReply *reply, const cJSON *body, GString *words, ErrorKind *kind)
{
	JSON_EACH(entry, body, "errors") {
		const char *field = json_get_str(entry, "field", nullptr);
		g_string_append_printf(words, "%s%s%s%s", words->len ? "; " : "", field ? field : "", field ? ": " : "",
		                       json_get_str(entry, "reason", ""));
	}
	if (*kind == ERR_FAILED && strstr(words->str, "must be unique"))
		*kind = ERR_EXISTS;
	if (*kind == ERR_FAILED && (strstr(words->str, "Linode busy") || strstr(words->str, "already booted")))
		*kind = ERR_WAITING;
	const char *held = g_hash_table_lookup(reply->headers, "x-oauth-scopes");
	const char *needed = g_hash_table_lookup(reply->headers, "x-accepted-oauth-scopes");
	if (*kind == ERR_DENIED && needed && held && strchr(needed, ':') && strchr(held, ':') && !strstr(held, needed))
		g_string_append_printf(words, " [needs the scope %s]", needed);
}

static char *plan(const char *path, cJSON *body, int serial)
{
	if (str_eq(path, linode_driver.shapes[ITEM_ADDRESS].path)) {
		json_set(body, "address", json_str(PLANNED_ADDRESS));
		return g_strdup(PLANNED_ADDRESS);
	}
	if (str_eq(path, linode_driver.shapes[ITEM_BALANCER].path) && !json_get(body, "ipv4"))
		json_set(body, "ipv4", json_str(PLANNED_ADDRESS));
	json_set(body, "id", json_int(-serial));
	return id_text(json_get(body, "id"));
}

static void add_tag(cJSON *body, const char *tag)
{
	if (!json_find(json_get(body, "tags"), "", tag))
		json_set(body, "tags[]", json_str(tag));
}

static cJSON *tag_filter(const char *tag)
{
	return JSON_OBJECT({ "tags", json_str(tag) });
}

static const char *price_id(ItemType type, const char *plan_name)
{
	if (type == ITEM_BALANCER)
		return plan_name && g_str_has_prefix(plan_name, "premium") ? "nodebalancer-pr100" : "nodebalancer";
	return type == ITEM_ADDRESS ? "reserved-ipv4" : type == ITEM_VOLUME ? "volume" : plan_name;
}

static const RateRule rates[] = {
	{ .methods = "POST", .prefix = "/linode/instances", .whole_path = true, .limit = 8, .window_s = 15 },
	/* These two are not documented. Recorded replies give 5 and 10, and the first reply's headers will say. */
	{ .methods = "DELETE", .prefix = "/networking/reserved/ips", .limit = 60, .window_s = 60 },
	{ .methods = "GET PUT POST", .prefix = "/networking/reserved/ips", .limit = 60, .window_s = 60 },
	{ .prefix = "/images", .lists_only = true, .limit = 20, .window_s = 60 },
	{ .methods = "POST PUT DELETE", .prefix = "/object-storage/", .limit = 60, .window_s = 60 },
	{ .lists_only = true, .limit = 200, .window_s = 60 },
	{ .limit = 1600, .window_s = 60 },
};
static_assert(G_N_ELEMENTS(rates) <= MAX_RATE_RULES);

const Driver linode_driver = {
	.info = { .id = CLOUD_LINODE, .name = "linode", .title = "Linode", .currency = "USD" },
	.version = "v4",
	.token_hint = "Set LINODE_TOKEN, run `linode-cli configure`, or give the object a credentialsRef",
	.update = "PUT",
	.label = "label",
	.created = "created",
	.reverse_dns = "rdns",
	.rates = rates,
	.shapes = {
		[ITEM_BALANCER] = { .noun = "NodeBalancer", .path = "/nodebalancers", .id = "id", .region = "region",
		                    .plan = "type", .addresses = { "ipv4", "ipv6" }, .prices = "/nodebalancers/types",
		                    .unique_label = true },
		[ITEM_INSTANCE] = { .noun = "instance", .path = "/linode/instances", .id = "id", .region = "region",
		                    .plan = "type", .addresses = { "ipv4[]", "ipv6" }, .prices = "/linode/types",
		                    .unique_label = true },
		[ITEM_FIREWALL] = { .noun = "firewall", .path = "/networking/firewalls", .id = "id",
		                    .attached = { "entities[].id" }, .free = true, .unique_label = true },
		[ITEM_ADDRESS] = { .noun = "reserved address", .path = "/networking/reserved/ips", .region = "region",
		                   .addresses = { "address" }, .attached = { "assigned_entity.id" },
		                   .prices = "/networking/reserved/ips/types", .unfiltered = true },
		[ITEM_VOLUME] = { .noun = "volume", .path = "/volumes", .id = "id", .region = "region", .size = "size",
		                  .attached = { "linode_id" }, .prices = "/volumes/types", .unique_label = true },
		[ITEM_VPC] = { .noun = "VPC", .path = "/vpcs", .id = "id", .region = "region",
		               .attached = { "subnets[].linodes[].id" }, .free = true, .untagged = true },
		[ITEM_PLACEMENT_GROUP] = { .noun = "placement group", .path = "/placement/groups", .id = "id",
		                           .region = "region", .attached = { "members[].linode_id" }, .free = true,
		                           .untagged = true },
		[ITEM_BUCKET] = { .noun = "bucket", .path = "/object-storage/buckets", .id = "label", .id_scope = "region",
		                  .region = "region", .untagged = true },
		[ITEM_STORAGE_KEY] = { .noun = "storage key", .path = "/object-storage/keys", .id = "id",
		                       .attached = { "bucket_access[].bucket_name" }, .free = true, .untagged = true },
	},
	.configure = linode_configure,
	.list = list,
	.explain = explain,
	.plan = plan,
	.add_tag = add_tag,
	.tag_filter = tag_filter,
	.price_id = price_id,
};
