/* How cloudscale.ch lists, refuses, tags and describes its resources. */
#include "../client/client.h"

#include <string.h>

static Error *configure(Settings *settings)
{
	const char *url = g_getenv("CLOUDSCALE_API_URL");
	settings->token = g_strdup(g_getenv("CLOUDSCALE_API_TOKEN"));
	/* Some of its tools want /v1 in the URL and some do not, so the path is dropped. */
	g_autofree char *path = nullptr;
	return settings_set_url(settings, "CLOUDSCALE_API_URL", str_empty(url) ? "https://api.cloudscale.ch" : url, &path);
}

static Error *list(Cloud *cloud, const char *path, const cJSON *filter, cJSON *into)
{
	g_autoptr(GString) query = g_string_new(path);
	JSON_EACH(tag, filter, "") {
		g_string_append(query, tag == filter->child ? "?tag:" : "&tag:");
		g_string_append_c(g_string_append_uri_escaped(query, tag->string, nullptr, false), '=');
		g_string_append_uri_escaped(query, json_get_str(tag, "", ""), nullptr, false);
	}
	g_autoptr(cJSON) reply = nullptr;
	TRY(cloud_get_page(cloud, query->str, nullptr, &reply));
	if (!cJSON_IsArray(reply))
		return error_new(ERR_UNAVAILABLE, "cloudscale's reply is not a list");
	into->child = g_steal_pointer(&reply->child);
	return nullptr;
}

static void add_words(const cJSON *node, GString *words)
{
	if (cJSON_IsString(node))
		g_string_append(words, node->valuestring);
	JSON_EACH(part, node, "") {
		if (part != node->child)
			g_string_append(words, "; ");
		if (part->string && !str_eq(part->string, "detail"))
			g_string_append_printf(words, "%s: ", part->string);
		add_words(part, words);
	}
}

static void explain(const HttpReply *reply, const cJSON *body, GString *words, ErrorKind *kind)
{
	add_words(body, words);
	if (reply->status == 409)
		*kind = ERR_WAITING;
}

static char *plan(const char *path, cJSON *body, int serial)
{
	if (str_eq(path, cloudscale_driver.shapes[ITEM_ADDRESS].path)) {
		const char *address = json_get_int(body, "ip_version", 4) == 4 ? PLANNED_ADDRESS : PLANNED_ADDRESS6;
		json_set(body, "network", json_str(address));
		return g_strdup(address);
	}
	if (str_eq(path, cloudscale_driver.shapes[ITEM_BALANCER].path))
		json_set(body, "vip_addresses", JSON_LIST(JSON_OBJECT({ "address", json_str(PLANNED_ADDRESS) })));
	json_set(body, "uuid", json_strf("-%d", serial));
	return id_text(json_get(body, "uuid"));
}

static void add_tag(cJSON *body, const char *tag)
{
	size_t length = strcspn(tag, ":");
	g_autofree char *key = g_strndup(tag, length);
	if (!json_get(body, "tags"))
		json_set(body, "tags", cJSON_CreateObject());
	json_set_member(json_get(body, "tags"), key, json_str(tag + length + (tag[length] == ':')));
}

static cJSON *tag_filter(const char *tag)
{
	g_autoptr(cJSON) body = cJSON_CreateObject();
	add_tag(body, tag);
	return json_take(body, "tags");
}

/* It documents no limit. This one only bounds a fault of ours, and a 429 is still honoured. */
static const RateRule rates[] = { { .limit = 3000, .window_s = 60 } };

const Driver cloudscale_driver = {
	.info = { .id = CLOUD_CLOUDSCALE, .name = "cloudscale", .title = "cloudscale", .currency = "CHF" },
	.version = "v1",
	.token_hint = "Set CLOUDSCALE_API_TOKEN, or give the object a credentialsRef",
	.update = "PATCH",
	.label = "name",
	.created = "created_at",
	.reverse_dns = "reverse_ptr",
	.rates = rates,
	.delays_deletions = true,
	.shapes = {
		[ITEM_BALANCER] = { .noun = "load balancer", .path = "/load-balancers", .id = "uuid", .region = "zone.slug",
		                    .plan = "flavor.slug", .addresses = { "vip_addresses[].address" } },
		[ITEM_INSTANCE] = { .noun = "server", .path = "/servers", .id = "uuid", .region = "zone.slug",
		                    .plan = "flavor.slug", .addresses = { "interfaces[].addresses[].address" } },
		[ITEM_ADDRESS] = { .noun = "floating IP", .path = "/floating-ips", .region = "region.slug",
		                   .addresses = { "network" }, .attached = { "load_balancer.uuid", "server.uuid" } },
		[ITEM_VOLUME] = { .noun = "volume", .path = "/volumes", .id = "uuid", .region = "zone.slug", .size = "size_gb",
		                  .attached = { "server_uuids[]" } },
		[ITEM_PLACEMENT_GROUP] = { .noun = "server group", .path = "/server-groups", .id = "uuid",
		                           .region = "zone.slug", .attached = { "servers[].uuid" }, .free = true },
		[ITEM_NETWORK] = { .noun = "network", .path = "/networks", .id = "uuid", .region = "zone.slug",
		                   .attached = { "subnets[].uuid" }, .free = true },
	},
	.configure = configure,
	.list = list,
	.explain = explain,
	.plan = plan,
	.add_tag = add_tag,
	.tag_filter = tag_filter,
};
