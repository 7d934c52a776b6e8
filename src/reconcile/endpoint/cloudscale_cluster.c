/* CloudscaleCluster: networks and a load balancer, with the status that the cloudscale provider would write. */
#include "steps.h"

#define PATH_BALANCER "spec.controlPlaneLoadBalancer"
#define DEFAULT_NETWORK_CIDR "172.18.0.0/24"

constexpr int LONGEST_NETWORK_NAME = 64;

static cJSON *zone_of(const cJSON *object)
{
	const char *zone = json_get_str(object, "spec.zone", nullptr);
	return str_empty(zone) ? json_strf("%s1", json_get_str(object, "spec.region", "")) : json_str(zone);
}

static Error *find_or_make_network(Pass *pass, const Holding *holding, const cJSON *wanted, Item **out)
{
	Cloud *cloud = nullptr;
	TRY(pass_cloud(pass, &cloud));
	const char *name = json_get_str(wanted, "name", ""), *supplied = json_get_str(wanted, "uuid", nullptr);
	const char *recorded =
	    json_get_str(json_find(json_get(pass->status, "networks"), "name", name), "networkID", nullptr);
	if (!str_empty(supplied))
		return item_get(cloud, ITEM_NETWORK, supplied, out);
	if (recorded)
		TRY(error_ignore(item_get(cloud, ITEM_NETWORK, recorded, out), ERR_NOT_FOUND));
	if (*out && item_owner(*out) && !str_eq(item_owner(*out), pass->uid)) {
		g_autoptr(Item) foreign = g_steal_pointer(out);
		return owned_take_over(pass, foreign, out);
	}
	g_autofree char *label = item_label(name, pass->uid, LONGEST_NETWORK_NAME);
	g_autoptr(cJSON) body = JSON_OBJECT({ "name", json_str(label) }, { "zone", zone_of(pass->object) },
	                                    { "auto_create_ipv4_subnet", json_bool(false) });
	ARRAY_EACH(const Item, network, holding->owned)
		if (!*out && item_answers(network, body))
			TRY(item_get(cloud, ITEM_NETWORK, network->id, out));
	return *out ? nullptr : owned_create(pass, ITEM_NETWORK, body, out);
}

/* Gives its entry for status.networks. */
static Error *hold_network(Pass *pass, const Holding *holding, const cJSON *wanted, cJSON **out)
{
	bool supplied = !str_empty(json_get_str(wanted, "uuid", nullptr));
	g_autofree char *cidr = nullptr;
	if (supplied && !str_empty(json_get_str(wanted, "cidr", nullptr)))
		return error_new(ERR_INVALID, "give a cidr or a uuid, not both");
	TRY(cidr_normalize(json_get_str(wanted, "cidr", DEFAULT_NETWORK_CIDR), &cidr));
	g_autoptr(Item) network = nullptr;
	TRY(find_or_make_network(pass, holding, wanted, &network));
	g_autoptr(cJSON) subnet = json_copy(json_get(network->raw, "subnets[0]"));
	if (!subnet && !str_eq(item_owner(network), pass->uid))
		return error_new(ERR_FAILED, "%s has no subnet", item_text(network).text);
	if (!subnet) {
		Cloud *cloud = nullptr;
		TRY(pass_cloud(pass, &cloud));
		const char *gateway = json_get_str(wanted, "gatewayAddress", nullptr);
		g_autoptr(cJSON) body = JSON_OBJECT({ "network", json_str(network->id) }, { "cidr", json_str(cidr) },
		                                    { "gateway_address", str_empty(gateway) ? nullptr : json_str(gateway) });
		TRY(cloud_write(cloud, "POST", "/subnets", body, &subnet, "add the subnet %s to %s", cidr,
		                item_text(network).text));
	}
	if (json_get(wanted, "cidr") && !json_is(subnet, "cidr", cidr))
		return error_new(ERR_INVALID, "its subnet is %s, and cannot become %s", json_get_str(subnet, "cidr", ""), cidr);
	*out = JSON_OBJECT({ "name", json_copy(json_get(wanted, "name")) }, { "networkID", json_str(network->id) },
	                   { "subnetID", json_copy(json_get(subnet, "uuid")) },
	                   { "cidr", json_copy(json_get(subnet, "cidr")) }, { "managed", json_bool(!supplied) });
	return nullptr;
}

static Error *ensure_networks(Pass *pass)
{
	TRY(await_owner(pass));
	g_autoptr(Holding) holding = nullptr;
	TRY(owned_find(pass, ITEM_NETWORK, &holding));
	g_autoptr(cJSON) wanted = json_count(pass->object, "spec.networks")
	                              ? json_copy(json_get(pass->object, "spec.networks"))
	                              : JSON_LIST(JSON_OBJECT({ "name", json_str(pass->ref.name) }));
	g_autoptr(cJSON) held = cJSON_CreateArray();
	g_autoptr(GString) note = g_string_new(nullptr);
	JSON_EACH(network, wanted, "") {
		cJSON *entry = nullptr;
		TRY(error_wrap(hold_network(pass, holding, network, &entry), "network %s", json_get_str(network, "name", "")));
		cJSON_AddItemToArray(held, entry);
		g_string_append_printf(note, "%s%s", note->len ? ", " : "", json_get_str(entry, "cidr", ""));
	}
	const char *private = json_get_str(pass->object, PATH_BALANCER ".network", nullptr);
	if (!str_empty(private) && !json_find(held, "name", private))
		return error_new(ERR_INVALID, PATH_BALANCER ".network: spec.networks has no %s", private);
	json_set(pass->status, "networks", g_steal_pointer(&held));
	pass_note(pass, "%s", note->str);
	return nullptr;
}

static Error *delete_networks(Pass *pass)
{
	bool swept = false;
	JSON_EACH(network, pass->status, "networks")
		if (json_get_bool(network, "managed", false)) {
			TRY(owned_delete_by_id(pass, ITEM_NETWORK, json_get_str(network, "networkID", "")));
			swept = true;
		}
	return swept ? nullptr : owned_delete_by_id(pass, ITEM_NETWORK, "");
}

static const char *describe(Pass *pass, cJSON *design)
{
	const cJSON *given = json_get(pass->object, PATH_BALANCER), *monitor = json_get(given, "healthMonitor");
	const cJSON *private =
	    json_find(json_get(pass->status, "networks"), "name", json_get_str(given, "network", nullptr));
	const cJSON *network = private ? private : json_get(pass->status, "networks[0]");
	json_set(design, "region", zone_of(pass->object));
	json_set(design, "plan", json_str(json_get_str(given, "flavor", "lb-standard")));
	json_set(design, "algorithm", json_str(json_get_str(given, "algorithm", "round_robin")));
	json_set(design, "subnet", json_copy(json_get(network, "subnetID")));
	json_set(design, "vip_subnet", json_copy(json_get(private, "subnetID")));
	json_set(design, "monitor",
	         JSON_OBJECT({ "delay_s", json_int(json_get_int(monitor, "delayS", 5)) },
	                     { "timeout_s", json_int(json_get_int(monitor, "timeoutS", 3)) },
	                     { "up_threshold", json_int(json_get_int(monitor, "upThreshold", 2)) },
	                     { "down_threshold", json_int(json_get_int(monitor, "downThreshold", 3)) }));
	return json_get_str(network, "cidr", "");
}

static Error *record(Pass *pass, const Item *balancer, const cJSON *ports)
{
	const Endpoint *endpoint = endpoint_of(pass);
	const Item *address = array_at(endpoint->addresses, 0);
	json_set(pass->status, "loadBalancerID", json_str(balancer->id));
	if (address)
		json_set(pass->status, "floatingIP", json_str(address->id));
	const cJSON *api = port_find(ports, json_get_int(endpoint->design, "ports[0].port", 0));
	if (!api)
		return nullptr;
	json_set(pass->status, "loadBalancerPoolID", json_copy(json_get(api, "id")));
	json_set(pass->status, "loadBalancerListenerID", json_copy(json_get(api, "listener")));
	json_set(pass->status, "loadBalancerHealthMonitorID", json_copy(json_get(api, "monitor")));
	json_set(pass->status, "loadBalancerMemberIDs", nullptr);
	JSON_EACH(member, api, "members")
		json_set(pass->status, "loadBalancerMemberIDs[]", json_copy(json_get(member, "uuid")));
	return nullptr;
}

static bool has_port_ids(Pass *pass)
{
	return json_get(pass->status, "loadBalancerListenerID") &&
	       json_is(pass->status, "loadBalancerID", endpoint_of(pass)->balancer->id);
}

static const Dialect dialect = {
	.describe = describe,
	.record = record,
	.has_port_ids = has_port_ids,
	.ready_path = "initialization.provisioned",
	.balancer_id_path = "status.loadBalancerID",
};

static void report(Pass *pass, const Error *outcome)
{
	report_endpoint(pass, &dialect, outcome);
}

static void survey(Engine *engine)
{
	survey_kind(engine, KIND_CLOUDSCALE_CLUSTER, (const ItemType[]){ ITEM_BALANCER, ITEM_ADDRESS, ITEM_TYPE_COUNT });
}

static const Step steps[] = {
	{ .include = account_steps },
	{ .name = "Networks", .ensure = ensure_networks, .cleanup = delete_networks },
	{ .name = "Machines", .cleanup = await_machines_gone },
	{ .name = "Account", .ensure = read_settings, .data = &dialect },
	{ .name = "Address",
	  .ensure = ensure_address,
	  .cleanup = release_address,
	  .wanted = wants_address,
	  .optional = true },
	{ .name = "Access", .ensure = ensure_access, .wanted = wants_balancer, .optional = true },
	{ .name = "Load balancer", .ensure = ensure_balancer, .cleanup = delete_balancer, .wanted = wants_balancer },
	{ .name = "Ports", .ensure = ensure_ports, .wanted = wants_balancer },
	{ .name = "Routing", .ensure = point_addresses, .wanted = wants_address },
	{ .name = "Endpoint", .ensure = publish_endpoint },
	{ .name = "Reverse DNS", .ensure = ensure_reverse_dns, .wanted = wants_reverse_dns, .optional = true },
	{},
};

const Reconciler cloudscale_cluster_reconciler = {
	.kind = KIND_CLOUDSCALE_CLUSTER,
	.finalizer = "cloudscalecluster.infrastructure.cluster.x-k8s.io",
	.steps = steps,
	.fields = (const char *const[]){ "spec.region", "spec.zone", "spec.credentialsRef", "spec.controlPlaneEndpoint",
	                                 "spec.networks", PATH_BALANCER, "spec.floatingIP", nullptr },
	.triggers = (const Trigger[]){ { KIND_CLOUDSCALE_MACHINE }, {} },
	.can_serve = account_can_serve,
	.report = report,
	.survey = survey,
};
