/* An endpoint as the cloud has it. */
#include "sighting.h"

#include <slipway/base/text.h>

#include <string.h>

constexpr int RECORD_TTL_S = 300;

Error *endpoint_object(Request *request, Ref ref, cJSON **out)
{
	g_autoptr(cJSON) cluster = nullptr;
	Ref target = ref;
	if (str_eq(ref.kind, KIND_CLUSTER)) {
		TRY(store_get(request->store, ref, &cluster));
		target = object_follow(cluster, "spec.infrastructureRef");
	}
	if (!kind_is_infrastructure_cluster(target.kind))
		return error_new(ERR_INVALID, "%s is not a cluster on Linode or cloudscale", ref_text(ref).text);
	return store_get(request->store, target, out);
}

cJSON *sighting_of_balancer(Cloud *cloud, const Item *balancer)
{
	double monthly = item_monthly(cloud, balancer);
	return JSON_OBJECT({ "id", json_str(balancer->id) }, { "name", json_str(item_text(balancer).text) },
	                   { "label", json_str(balancer->label) }, { "address", json_str(balancer->address) },
	                   { "region", json_str(balancer->region) }, { "owner", json_str(item_owner(balancer)) },
	                   { "monthly", monthly < 0 ? nullptr : cJSON_CreateNumber(monthly) },
	                   { "currency", json_str(cloud_info(cloud)->currency) });
}

char *sighting_cost(const cJSON *balancer)
{
	double monthly = json_get_double(balancer, "monthly", -1);
	return monthly < 0 ? nullptr : text_money(monthly, json_get_str(balancer, "currency", ""));
}

static cJSON *sighting_of_port(const cJSON *port, const cJSON *own)
{
	const cJSON *allowed = json_get(port, "allowed");
	cJSON *others = allowed ? cJSON_CreateArray() : nullptr;
	JSON_EACH(cidr, allowed, "")
		if (!json_find(own, "", cidr->valuestring))
			cJSON_AddItemToArray(others, json_copy(cidr));
	return JSON_OBJECT({ "port", json_copy(json_get(port, "port")) }, { "up", json_copy(json_get(port, "up")) },
	                   { "down", json_copy(json_get(port, "down")) },
	                   { "open", json_bool(cidrs_open(allowed) || json_get(port, "exposed")) }, { "allowed", others },
	                   { "machines", json_int(json_count(allowed, "") - json_count(others, "")) },
	                   { "exposed", json_copy(json_get(port, "exposed")) });
}

Error *sighting_of_ports(Store *store, Cloud *cloud, const cJSON *object, const Item *balancer, cJSON **out)
{
	const Provider *provider = provider_of(balancer->cloud);
	g_autoptr(cJSON) ports = nullptr;
	g_autoptr(cJSON) machines = nullptr;
	TRY(provider->read_ports(cloud, balancer, false, &ports));
	TRY(provider->read_exposure(cloud, balancer, ports));
	/* If the machines cannot be read, their addresses show among the rest. */
	JSON_EACH(port, ports, "")
		if (object && !machines && json_get(port, "allowed"))
			error_free(endpoint_machines(store, object, &machines));
	g_autoptr(cJSON) own = endpoint_own_sources(object, machines);
	*out = cJSON_CreateArray();
	JSON_EACH(port, ports, "")
		cJSON_AddItemToArray(*out, sighting_of_port(port, own));
	return nullptr;
}

static void add_address(cJSON *shown, const Item *address, bool supplied)
{
	json_set(shown, "addresses[]",
	         JSON_OBJECT({ "address", json_str(address->id) }, { "supplied", json_bool(supplied) },
	                     { "reverseDNS", *address->reverse_dns ? json_str(address->reverse_dns) : nullptr }));
}

static Error *read_addresses(Request *request, Account *account, const cJSON *object, cJSON *shown)
{
	const char *asked = endpoint_stable_address(object);
	if (!asked)
		return nullptr;
	g_autoptr(Holding) holding = nullptr;
	TRY(holding_read(account, request->store, object, ITEM_ADDRESS, &holding));
	ARRAY_EACH(const Item, address, holding->owned)
		add_address(shown, address, false);
	g_autoptr(Item) supplied = nullptr;
	if (!holding->owned->len && address_version(asked))
		TRY(error_ignore(item_get(account->cloud, ITEM_ADDRESS, asked, &supplied), ERR_NOT_FOUND));
	if (supplied)
		add_address(shown, supplied, true);
	return nullptr;
}

static void add_record(cJSON *shown, const char *name, const char *address)
{
	int version = address_version(address);
	if (version)
		json_set(shown, "records[]",
		         json_strf("%s %d IN %s %s", name, RECORD_TTL_S, version == 4 ? "A" : "AAAA", address));
}

static void add_records_for(cJSON *shown, const char *name)
{
	JSON_EACH(entry, shown, "addresses")
		add_record(shown, name, json_get_str(entry, "address", nullptr));
	if (!json_count(shown, "addresses"))
		add_record(shown, name, json_get_str(shown, "balancer.address", nullptr));
}

static char *absolute_name(const char *name)
{
	return name_is_host(name) ? g_strconcat(name, g_str_has_suffix(name, ".") ? "" : ".", nullptr) : nullptr;
}

static void add_records(const cJSON *object, cJSON *shown)
{
	g_autofree char *host = absolute_name(json_get_str(shown, "host", nullptr));
	g_autofree char *reverse = absolute_name(object_annotation(object, ANNOTATION_REVERSE_DNS));
	g_autofree char *relative = g_strconcat("api.", object_name(object), nullptr);
	add_records_for(shown, reverse ? reverse : host ? host : relative);
	if (reverse && host && g_ascii_strcasecmp(reverse, host) != 0)
		add_records_for(shown, host);
}

static Error *read_cloud(Request *request, const cJSON *object, cJSON *shown)
{
	g_autoptr(Account) account = nullptr;
	g_autoptr(Holding) holding = nullptr;
	TRY(account_open(request->session->engine, request->store, &request->gate, object, nullptr, &account));
	TRY(holding_read(account, request->store, object, ITEM_BALANCER, &holding));
	json_set(shown, "cloud", json_str(cloud_info(account->cloud)->name));
	TRY(read_addresses(request, account, object, shown));
	const Item *balancer = holding->unproven ? holding->unproven : array_at(holding->owned, 0);
	if (!balancer && holding->missing)
		json_set(shown, "problem",
		         json_strf("%s %s is not in the account of %s",
		                   item_noun(cloud_info(account->cloud)->id, ITEM_BALANCER), holding->missing,
		                   account->source));
	if (!balancer)
		return nullptr;
	error_free(prices_load(account->cloud, ITEM_BALANCER));
	json_set(shown, "balancer", sighting_of_balancer(account->cloud, balancer));
	cJSON *ports = nullptr;
	TRY(sighting_of_ports(request->store, account->cloud, object, balancer, &ports));
	json_set(shown, "ports", ports);
	return nullptr;
}

Error *endpoint_show(Request *request, Ref ref, cJSON **out)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(endpoint_object(request, ref, &object));
	const cJSON *naming = object_condition(object, CONDITION_REVERSE_DNS);
	g_autoptr(cJSON) shown = JSON_OBJECT(
	    { "cluster", json_str(ref_text(object_ref(object)).text) },
	    { "host", json_copy(json_get(object, "spec.controlPlaneEndpoint.host")) },
	    { "port", json_copy(json_get(object, "spec.controlPlaneEndpoint.port")) },
	    { "external", endpoint_has_balancer(object) ? nullptr : json_bool(true) },
	    { "reverseDNSProblem", json_is(naming, "status", "False") ? json_copy(json_get(naming, "message")) : nullptr },
	    { "ports", cJSON_CreateArray() }, { "addresses", cJSON_CreateArray() }, { "records", cJSON_CreateArray() });
	if (endpoint_has_balancer(object))
		TRY(read_cloud(request, object, shown));
	add_records(object, shown);
	*out = g_steal_pointer(&shown);
	return nullptr;
}

void sighting_describe_balancer(const cJSON *balancer, Doc *doc)
{
	g_autofree char *cost = sighting_cost(balancer);
	doc_add(doc, 0, TONE_PLAIN, "%s at %s in %s%s%s%s", json_get_str(balancer, "name", ""),
	        json_get_str(balancer, "address", ""), json_get_str(balancer, "region", ""), cost ? ", " : "",
	        cost ? cost : "", cost ? " a month" : "");
}

static char *who_may_connect(const cJSON *port)
{
	if (!json_get(port, "allowed"))
		return g_strdup("everyone");
	g_autofree char *cidrs = cidrs_text(json_get(port, "allowed"));
	if (json_get_int(port, "machines", 0))
		return g_strconcat(cidrs, *cidrs ? " and " : "", "its own machines", nullptr);
	return g_strdup(*cidrs ? cidrs : "nobody");
}

void sighting_describe_ports(const cJSON *ports, Doc *doc)
{
	JSON_EACH(port, ports, "") {
		int up = (int)json_get_int(port, "up", 0), down = (int)json_get_int(port, "down", 0);
		g_autofree char *who = who_may_connect(port);
		g_autofree char *health = up + down ? g_strdup_printf("%d up, %d down", up, down) : g_strdup("no back ends");
		doc_mark(doc, 1,
		         down ? (up ? TONE_WARN : TONE_BAD)
		         : up ? TONE_GOOD
		              : TONE_DIM,
		         "Port %d: %s; admits %s", (int)json_get_int(port, "port", 0), health, who);
		if (json_get(port, "exposed"))
			doc_mark(doc, 2, TONE_WARN, "Open all the same: anyone can reach %s, around the balancer",
			         json_get_str(port, "exposed", ""));
	}
}

static void describe_addresses(const cJSON *shown, Doc *doc)
{
	JSON_EACH(address, shown, "addresses")
		doc_add(doc, 0, TONE_PLAIN, "Stable address %s%s%s%s", json_get_str(address, "address", ""),
		        json_get_bool(address, "supplied", false) ? " (supplied)" : "",
		        json_get(address, "reverseDNS") ? ", named " : "", json_get_str(address, "reverseDNS", ""));
	if (json_get(shown, "balancer") && !json_count(shown, "addresses"))
		doc_add(doc, 0, TONE_DIM, "No stable address: the endpoint would not outlive this balancer.");
	if (json_get(shown, "reverseDNSProblem"))
		doc_mark(doc, 0, TONE_WARN, "Reverse DNS: %s", json_get_str(shown, "reverseDNSProblem", ""));
}

void endpoint_describe(const cJSON *shown, Doc *doc)
{
	const char *host = json_get_str(shown, "host", "");
	g_autofree char *endpoint =
	    g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, (int)json_get_int(shown, "port", 0));
	doc_add(doc, 0, TONE_HEADING, "%s: %s", json_get_str(shown, "cluster", ""), *host ? endpoint : "no endpoint yet");
	if (json_get(shown, "external"))
		doc_add(doc, 0, TONE_DIM, "It is external: the cluster has no balancer of its own.");
	if (json_get(shown, "problem"))
		doc_mark(doc, 0, TONE_BAD, "%s", json_get_str(shown, "problem", ""));
	if (json_get(shown, "balancer"))
		sighting_describe_balancer(json_get(shown, "balancer"), doc);
	sighting_describe_ports(json_get(shown, "ports"), doc);
	describe_addresses(shown, doc);
	if (json_count(shown, "records"))
		doc_add(doc, 0, TONE_HEADING, "DNS records to create:");
	JSON_EACH(record, shown, "records")
		doc_add_verbatim(doc, 0, record->valuestring);
}
