#include "harbour.h"

#include <slipway/base/file.h>
#include <slipway/reconcile/account.h>

#include <arpa/inet.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const HarbourCloud on_linode = {
	.kind = KIND_LINODE_CLUSTER,
	.machine_kind = KIND_LINODE_MACHINE,
	.api_version = "infrastructure.cluster.x-k8s.io/v1alpha2",
	.spec = "{'region': 'us-ord'}",
	.balancers = "nodebalancers",
	.addresses = "reserved-ips",
	.balancers_path = "/v4/nodebalancers",
	.addresses_each = 1,
};

const HarbourCloud on_cloudscale = {
	.kind = KIND_CLOUDSCALE_CLUSTER,
	.machine_kind = KIND_CLOUDSCALE_MACHINE,
	.api_version = "infrastructure.cluster.x-k8s.io/v1beta2",
	.spec = "{'region': 'rma'}",
	.balancers = "load-balancers",
	.addresses = "floating-ips",
	.balancers_path = "/v1/load-balancers",
	.addresses_each = 2,
};

static const HarbourCloud *cloud;
static Store *store;
static int backend = -1;
static pthread_t greeter;

static struct sockaddr_in loopback(const char *address, int port)
{
	struct sockaddr_in socket_address = { .sin_family = AF_INET, .sin_port = htons(port) };
	assert_true(g_str_has_prefix(address, "127."));
	assert_int_equal(inet_pton(AF_INET, address, &socket_address.sin_addr), 1);
	return socket_address;
}

static void *greet(void *)
{
	for (int client; (client = accept4(backend, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(client))
		send(client, "!", 1, MSG_NOSIGNAL);
	return nullptr;
}

static void start_backend()
{
	struct sockaddr_in address = loopback("127.0.0.1", 0);
	socklen_t size = sizeof address;
	backend = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(backend, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(backend, 64), 0);
	assert_int_equal(getsockname(backend, (struct sockaddr *)&address, &size), 0);
	greeter = thread_start(greet, nullptr);
	sandbox_map_backend("*:6443", ntohs(address.sin_port));
	sandbox_map_backend("*:8132", ntohs(address.sin_port));
}

int harbour_setup(void **state)
{
	cloud = *state ? *state : &on_linode;
	test_fresh_home(nullptr);
	sandbox_reset(nullptr);
	g_autofree char *path = file_state_path("store.db");
	assert_ok(store_open_local(path, "local", &store));
	start_backend();
	return 0;
}

int harbour_teardown(void **)
{
	shutdown(backend, SHUT_RDWR);
	pthread_join(greeter, nullptr);
	close(backend);
	g_clear_pointer(&store, store_free);
	return 0;
}

Store *harbour_store()
{
	return store;
}

void harbour_declare(const char *namespace, const char *patch)
{
	cJSON *object = json_from("{'apiVersion': '%s', 'kind': '%s', 'metadata': {'namespace': '%s', 'name': 'harbour'},"
	                          " 'spec': %s}",
	                          cloud->api_version, kind_name(cloud->kind), namespace, cloud->spec);
	json_merge(&object, JSON("%s", patch));
	object_created(store, json_kept(object));
	CREATE(store,
	       "{" CLUSTER_HEAD ", 'metadata': {'namespace': '%s', 'name': 'harbour'}, 'spec': {'infrastructureRef':"
	       " {'apiGroup': 'infrastructure.cluster.x-k8s.io', 'kind': '%s', 'name': 'harbour'}}}",
	       namespace, kind_name(cloud->kind));
}

void harbour_build(const char *patch)
{
	harbour_declare("default", patch);
	assert_run(0, SLIPWAY("reconcile", HARBOUR));
}

const cJSON *harbour_now()
{
	cJSON *object = nullptr;
	assert_ok(store_find(store, REF(cloud->kind, "default", "harbour"), &object));
	return object ? json_kept(object) : nullptr;
}

const char *harbour_host()
{
	return json_get_str(harbour_now(), "spec.controlPlaneEndpoint.host", "");
}

const char *harbour_balancer_id()
{
	g_autofree char *id = recorded_id(harbour_now(), ITEM_BALANCER);
	assert_non_null(id);
	return str_intern(id);
}

void harbour_annotate(const char *key, const char *value)
{
	cJSON *patch = JSON("{'metadata': {'annotations': {}}}");
	json_set_member(json_get(patch, "metadata.annotations"), key, value ? json_str(value) : json_null());
	object_patched(store, harbour_now(), patch);
}

static const char *start_instance(const char *name)
{
	if (cloud == &on_linode) {
		const cJSON *made =
		    sandbox_post("/v4/linode/instances", "{'label': '%s', 'region': 'us-ord', 'private_ip': true}", name);
		JSON_EACH(address, made, "ipv4")
			if (g_str_has_prefix(address->valuestring, "192.168."))
				return address->valuestring;
		fail_msg("%s has no private address", name);
	}
	const cJSON *made = sandbox_post("/v1/servers", "{'name': '%s', 'zone': 'rma1', 'interfaces': [{'network': '%s'}]}",
	                                 name, json_get_str(harbour_now(), "status.networks[0].networkID", ""));
	return json_get_str(made, "interfaces[0].addresses[0].address", "");
}

const cJSON *harbour_add_machine(const char *name)
{
	const cJSON *machine =
	    CREATE(store,
	           "{'apiVersion': '%s', 'kind': '%s', 'metadata': {'namespace': 'default', 'name': '%s', 'annotations':"
	           " {'" ANNOTATION_PAUSED "': ''}, 'labels': {'" LABEL_CLUSTER_NAME "': 'harbour', '" LABEL_CONTROL_PLANE
	           "': ''}}}",
	           cloud->api_version, kind_name(cloud->machine_kind), name);
	return PATCH(store, machine,
	             "{'status': {'addresses': [{'type': 'ExternalIP', 'address': '" OWN_MACHINE "'},"
	             " {'type': 'InternalIP', 'address': '%s'}]}}",
	             start_instance(name));
}

const char *harbour_delete(int status)
{
	g_autoptr(cJSON) machines = nullptr;
	assert_ok(store_list(store, QUERY(.kind = cloud->machine_kind), &machines));
	JSON_EACH(machine, machines, "")
		assert_ok(store_delete(store, object_ref(machine), nullptr, DELETE_BACKGROUND));
	const cJSON *held = sandbox_dump();
	JSON_EACH(instance, held, "instances")
		sandbox_delete("/v4/linode/instances/%d", (int)json_get_int(instance, "id", 0));
	JSON_EACH(server, held, "servers")
		sandbox_delete("/v1/servers/%s", json_get_str(server, "uuid", ""));
	Ref ref = REF(cloud->kind, "default", "harbour");
	g_autofree char *target = g_strconcat(cloud->kind, "/harbour", nullptr);
	assert_ok(store_delete(store, ref, nullptr, DELETE_BACKGROUND));
	return assert_run(status, SLIPWAY("reconcile", target));
}

bool harbour_serves(const char *source, int port)
{
	struct sockaddr_in from = loopback(source, 0), to = loopback(harbour_host(), port);
	int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval patience = { .tv_sec = 60 };
	setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
	assert_int_equal(bind(client, (struct sockaddr *)&from, sizeof from), 0);
	char greeting = 0;
	bool served = connect(client, (struct sockaddr *)&to, sizeof to) == 0 && recv(client, &greeting, 1, 0) == 1;
	close(client);
	return served;
}

static bool has_ended(const Process *process)
{
	siginfo_t info = {};
	return waitid(P_PID, process_id(process), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

bool killed_after_write(int nth, const char *const *argv)
{
	sandbox_fault("{'method': 'WRITE', 'nth': %d, 'hold': true, 'after': true}", nth);
	Process *process = process_start(argv);
	assert_eventually(sandbox_held() || has_ended(process));
	bool held = sandbox_held();
	const char *output = str_intern(process_output(process));
	if (process_stop(process, held ? SIGKILL : 0) != 0 && !held)
		fail_msg("%s", output);
	sandbox_release(false);
	sandbox_clear_faults();
	return held;
}
