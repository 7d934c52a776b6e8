/* LinodeCluster: a NodeBalancer, with the ids and status that the Linode provider would write. */
#include "steps.h"

#define PATH_BALANCER_ID "spec.network.nodeBalancerID"
#define PATH_API_PORT_ID "spec.network.apiserverNodeBalancerConfigID"
#define PATH_MORE_PORTS "spec.network.additionalPorts"

static const char *describe(Pass *pass, cJSON *design)
{
	json_set(design, "region", json_str(json_get_str(pass->object, "spec.region", "")));
	return "192.168.128.0/17";
}

static cJSON *port_id(const cJSON *ports, int64_t number)
{
	const char *id = json_get_str(port_find(ports, number), "id", nullptr);
	return id ? json_int(g_ascii_strtoll(id, nullptr, 10)) : nullptr;
}

static Error *record(Pass *pass, const Item *balancer, const cJSON *ports)
{
	int64_t id = g_ascii_strtoll(balancer->id, nullptr, 10);
	if (!ports && id == json_get_int(pass->object, PATH_BALANCER_ID, 0))
		return nullptr;
	cJSON *more = json_copy(json_get(pass->object, PATH_MORE_PORTS));
	JSON_EACH(entry, more, "")
		json_set(entry, "nodeBalancerConfigID", port_id(ports, json_get_int(entry, "port", 0)));
	cJSON *api = port_id(ports, json_get_int(endpoint_of(pass)->design, "ports[0].port", 0));
	/* A list is replaced whole, so the version guards against undoing someone's edit of it. */
	const cJSON *version = more ? json_get(pass->object, "metadata.resourceVersion") : nullptr;
	return pass_patch(pass,
	                  JSON_OBJECT({ PATH_BALANCER_ID, json_int(id) }, { PATH_API_PORT_ID, api ? api : json_null() },
	                              { PATH_MORE_PORTS, more }, { "metadata.resourceVersion", json_copy(version) }));
}

static bool has_port_ids(Pass *pass)
{
	JSON_EACH(entry, pass->object, PATH_MORE_PORTS)
		if (!json_get(entry, "nodeBalancerConfigID"))
			return false;
	return json_get(pass->object, PATH_API_PORT_ID);
}

static const Dialect dialect = {
	.describe = describe,
	.record = record,
	.has_port_ids = has_port_ids,
	.ready_path = "ready",
	.balancer_id_path = PATH_BALANCER_ID,
};

static void report(Pass *pass, const Error *outcome)
{
	report_endpoint(pass, &dialect, outcome);
}

static Error *can_serve(Engine *engine, const cJSON *object)
{
	return endpoint_has_balancer(object) ? account_can_serve(engine, object) : nullptr;
}

static void survey(Engine *engine)
{
	survey_kind(engine, KIND_LINODE_CLUSTER,
	            (const ItemType[]){ ITEM_BALANCER, ITEM_FIREWALL, ITEM_ADDRESS, ITEM_TYPE_COUNT });
}

static void wake_users_of_firewall(Engine *engine, const Entry *firewall)
{
	static const char *const paths[] = { "metadata.namespace", "spec.nodeBalancerFirewallRef", nullptr };
	Cache *cache = engine_parts(engine)->cache;
	g_autoptr(GPtrArray) entries =
	    firewall->cluster ? cache_of_cluster(cache, KIND_LINODE_CLUSTER, firewall->ref.namespace, firewall->cluster)
	                      : cache_all(cache, KIND_LINODE_CLUSTER);
	ARRAY_EACH(const Entry, entry, entries) {
		g_autoptr(cJSON) object = entry_pick(entry, paths);
		if (ref_equal(endpoint_firewall_ref(object), firewall->ref))
			engine_wake(engine, entry->ref);
	}
}

static const Step steps[] = {
	{ .include = account_steps },
	{ .name = "Machines", .cleanup = await_machines_gone },
	{ .name = "Account", .ensure = read_settings, .data = &dialect },
	{ .name = "Address",
	  .ensure = ensure_address,
	  .cleanup = release_address,
	  .wanted = wants_address,
	  .optional = true },
	{ .name = "Access",
	  .ensure = ensure_access,
	  .cleanup = delete_firewall,
	  .wanted = wants_balancer,
	  .optional = true },
	{ .name = "NodeBalancer", .ensure = ensure_balancer, .cleanup = delete_balancer, .wanted = wants_balancer },
	{ .name = "Ports", .ensure = ensure_ports, .wanted = wants_balancer },
	{ .name = "Endpoint", .ensure = publish_endpoint },
	{ .name = "Reverse DNS", .ensure = ensure_reverse_dns, .wanted = wants_reverse_dns, .optional = true },
	{},
};

const Reconciler linode_cluster_reconciler = {
	.kind = KIND_LINODE_CLUSTER,
	.finalizer = "linodecluster.infrastructure.cluster.x-k8s.io",
	.old_finalizers = linode_old_finalizers,
	.steps = steps,
	.fields =
	    (const char *const[]){
	        "spec.region",
	        "spec.controlPlaneEndpoint",
	        "spec.credentialsRef",
	        "spec.nodeBalancerFirewallRef",
	        "spec.network.loadBalancerType=NodeBalancer",
	        "spec.network.loadBalancerType=external",
	        "spec.network.apiserverLoadBalancerPort",
	        PATH_BALANCER_ID,
	        PATH_API_PORT_ID,
	        PATH_MORE_PORTS,
	        PATH_FIREWALL_ID,
	        nullptr,
	    },
	.triggers = (const Trigger[]){ { KIND_LINODE_MACHINE }, { KIND_LINODE_FIREWALL, wake_users_of_firewall }, {} },
	.can_serve = can_serve,
	.report = report,
	.survey = survey,
};
