/* Machines making and joining clusters, and their Nodes following them up and down. */
#include "../resource.h"
#include "tenant.h"

#include <slipway/base/clock.h>
#include <slipway/base/pki.h>
#include <slipway/base/yaml.h>

constexpr int CERTIFICATE_DAYS = 3650;

static const char *const machine_kinds[] = { "instances", "servers" };
static const char *const static_pods[] = { "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler" };
static const char *const first_namespaces[] = { "default", "kube-system", "kube-public", "kube-node-lease" };

static bool is_running(const Record *machine)
{
	return str_eq(status_now(machine), "running");
}

Record *cluster_served_by(const Record *machine)
{
	Record *cluster = machine ? record_follow(machine, "@tenant") : nullptr;
	bool serves =
	    cluster && is_running(machine) && etcd_has(cluster, json_get_str(machine->data, "_boot.name", nullptr));
	return serves && etcd_quorate(cluster) ? cluster : nullptr;
}

static char *private_address(const Record *machine)
{
	g_autoptr(cJSON) view = resource_render(machine);
	JSON_EACH(address, view, "ipv4")
		if (cidr_contains("192.168.128.0/17", json_get_str(address, "", "")))
			return g_strdup(address->valuestring);
	return g_strdup(
	    json_get_str(json_find(json_get(view, "interfaces"), "type", "private"), "addresses[0].address", ""));
}

static Record *create_cluster(const Record *machine, const cJSON *plan)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	JSON_EACH(host, plan, "hosts")
		g_strv_builder_add(builder, json_get_str(host, "", "kubernetes"));
	g_auto(GStrv) hosts = g_strv_builder_end(builder);
	KeyPair ca = { (char *)json_get_str(plan, "ca", ""), (char *)json_get_str(plan, "caKey", "") };
	g_auto(KeyPair) serving = {};
	CertSpec spec = { "kube-apiserver", .hosts = (const char *const *)hosts, .days = CERTIFICATE_DAYS };
	g_autoptr(Error) err = pki_issue(&ca, &spec, &serving);
	if (err)
		return nullptr;
	Record *cluster = record_add(machine->account, "tenants", json_get_str(plan, "pin", ""),
	                             JSON_OBJECT({ "ca", json_str(ca.cert) }, { "cert", json_str(serving.cert) },
	                                         { "key", json_str(serving.key) },
	                                         { "version", json_str(json_get_str(plan, "version", "v1.34.0")) }));
	for (size_t i = 0; i < G_N_ELEMENTS(first_namespaces); i++)
		sim_put(cluster, JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Namespace") },
		                             { "metadata.name", json_str(first_namespaces[i]) },
		                             { "status.phase", json_str("Active") }));
	return cluster;
}

static bool secret_has(const cJSON *secret, const char *key, const char *wanted)
{
	g_autoptr(GString) value = nullptr;
	g_autoptr(Error) err = object_secret_value(secret, key, &value);
	return !err && str_eq(value->str, wanted);
}

static bool token_is_valid(const Record *cluster, const char *token)
{
	g_auto(GStrv) halves = g_strsplit(token, ".", 2);
	g_autofree char *name = g_strconcat("bootstrap-token-", halves[0], nullptr);
	const cJSON *secret = halves[0] && halves[1] ? sim_get(cluster, REF(KIND_SECRET, "kube-system", name)) : nullptr;
	if (!json_is(secret, "type", "bootstrap.kubernetes.io/token"))
		return false;
	g_autoptr(GString) expiration = nullptr;
	error_free(object_secret_value(secret, "expiration", &expiration));
	return secret_has(secret, "token-secret", halves[1]) &&
	       secret_has(secret, "usage-bootstrap-authentication", "true") &&
	       (!expiration || clock_parse(expiration->str) > clock_unix());
}

/* A joining machine takes its version from the cluster's own configuration, as kubeadm does. */
static void learn_version(Record *cluster)
{
	const cJSON *config = sim_get(cluster, REF(KIND_CONFIG_MAP, "kube-system", "kubeadm-config"));
	g_autoptr(cJSON) parsed = nullptr;
	error_free(yaml_parse("kubeadm-config", json_get_str(config, "data.ClusterConfiguration", ""), &parsed));
	if (json_get_str(parsed, "kubernetesVersion", nullptr))
		record_set(cluster, "version", json_take(parsed, "kubernetesVersion"));
}

static void register_node(Record *cluster, const Record *machine, const cJSON *plan)
{
	const char *name = json_get_str(plan, "name", "");
	bool control_plane = json_get_bool(plan, "controlPlane", false);
	g_autofree char *address = private_address(machine);
	cJSON *taints = json_copy(json_get(plan, "taints"));
	if (!taints && control_plane)
		taints = JSON_LIST(JSON_OBJECT({ "key", json_str("node-role.kubernetes.io/control-plane") },
		                               { "effect", json_str("NoSchedule") }));
	learn_version(cluster);
	sim_put(cluster, sim_template("node.yaml",
	                              JSON_OBJECT({ "name", json_str(name) }, { "address", json_str(address) },
	                                          { "role", control_plane ? json_str("") : nullptr }, { "taints", taints },
	                                          { "version", json_copy(json_get(cluster->data, "version")) })));
	if (!control_plane)
		return;
	etcd_add(cluster, name, address);
	for (size_t i = 0; i < G_N_ELEMENTS(static_pods); i++)
		sim_put(cluster, sim_template("static-pod.yaml", JSON_OBJECT({ "component", json_str(static_pods[i]) },
		                                                             { "node", json_str(name) })));
}

static void try_joining(Record *machine)
{
	if (!json_get(machine->data, "_boot"))
		record_set(machine, "_boot", boot_plan(machine));
	const cJSON *plan = json_get(machine->data, "_boot");
	if (!json_get_str(plan, "pin", nullptr))
		return;
	Record *cluster = record_find(machine->account, "tenants", json_get_str(plan, "pin", nullptr));
	if (json_get_bool(plan, "first", false))
		cluster = cluster ? nullptr : create_cluster(machine, plan);
	else if (cluster && !(etcd_quorate(cluster) && token_is_valid(cluster, json_get_str(plan, "token", ""))))
		cluster = nullptr;
	if (!cluster)
		return;
	record_link(machine, "@tenant", cluster);
	register_node(cluster, machine, plan);
}

/* The names of the cluster's machines that run, as a JSON list; null when it has no machine left. */
static cJSON *running_names(const Record *cluster)
{
	cJSON *names = nullptr;
	for (size_t i = 0; i < G_N_ELEMENTS(machine_kinds); i++) {
		g_autoptr(GPtrArray) machines = records_linked(cluster, machine_kinds[i], "@tenant");
		ARRAY_EACH(const Record, machine, machines) {
			names = names ?: cJSON_CreateArray();
			if (is_running(machine))
				cJSON_AddItemToArray(names, json_copy(json_get(machine->data, "_boot.name")));
		}
	}
	return names;
}

static void remove_cluster(Record *cluster)
{
	g_autoptr(GPtrArray) objects = records_all(cluster->id, nullptr);
	ARRAY_EACH(Record, object, objects)
		record_remove(object);
	record_remove(cluster);
}

static void follow_machines(Record *cluster)
{
	g_autoptr(cJSON) running = running_names(cluster);
	if (!running) {
		remove_cluster(cluster);
		return;
	}
	if (json_equal(running, json_get(cluster->data, "running")))
		return;
	g_autoptr(cJSON) nodes = sim_list(cluster, QUERY(.kind = KIND_NODE));
	JSON_EACH(node, nodes, "") {
		bool up = json_find(running, "", object_name(node));
		json_set(
		    node, "status.conditions",
		    JSON_LIST(JSON_OBJECT({ "type", json_str("Ready") }, { "status", json_str(up ? "True" : "Unknown") },
		                          { "message", json_str(up ? "simulated" : "Kubelet stopped posting node status.") })));
		sim_put(cluster, json_copy(node));
	}
	record_set(cluster, "running", g_steal_pointer(&running));
	workloads_advance(cluster);
}

static void follow_all(const char *account)
{
	g_autoptr(GPtrArray) clusters = records_all(account, "tenants");
	ARRAY_EACH(Record, cluster, clusters)
		follow_machines(cluster);
}

void machines_advance(const char *account)
{
	follow_all(account);
	for (size_t i = 0; i < G_N_ELEMENTS(machine_kinds); i++) {
		g_autoptr(GPtrArray) machines = records_all(account, machine_kinds[i]);
		ARRAY_EACH(Record, machine, machines) {
			if (json_get(machine->data, "@tenant") || !is_running(machine))
				continue;
			try_joining(machine);
			if (json_get(machine->data, "@tenant"))
				follow_machines(record_follow(machine, "@tenant"));
		}
	}
}
