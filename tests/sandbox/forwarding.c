/* Balancers carry real connections, for the sources that their rules admit. */
#include "client.h"

#include <arpa/inet.h>
#include <unistd.h>

#define INSIDER "127.0.1.5"
#define OUTSIDER "127.0.2.5"
#define ONLY_INSIDERS "['127.0.1.0/24']"
constexpr int PORT = 16443;

static int echo_socket, echo_port;

static void *echo(void *)
{
	for (int client; (client = accept(echo_socket, nullptr, nullptr)) >= 0; close(client)) {
		char buffer[4096];
		for (ssize_t count; (count = recv(client, buffer, sizeof buffer, 0)) > 0;)
			send(client, buffer, count, MSG_NOSIGNAL);
	}
	return nullptr;
}

static int bound_socket(const char *address)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in local = { AF_INET, 0, { inet_addr(address) } };
	assert_int_equal(bind(fd, (struct sockaddr *)&local, sizeof local), 0);
	return fd;
}

static int port_of(int fd)
{
	struct sockaddr_in local = {};
	assert_int_equal(getsockname(fd, (struct sockaddr *)&local, &(socklen_t){ sizeof local }), 0);
	return ntohs(local.sin_port);
}

static int dial(const char *source, const char *address, int port)
{
	assert_true(g_str_has_prefix(address, "127."));
	int fd = bound_socket(source);
	struct sockaddr_in target = { AF_INET, htons(port), { inet_addr(address) } };
	if (connect(fd, (struct sockaddr *)&target, sizeof target) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool gets_through(const char *source, const char *address, int port)
{
	char back[4] = "";
	int fd = dial(source, address, port);
	if (fd < 0)
		return false;
	bool echoed = send(fd, "ping", 4, MSG_NOSIGNAL) == 4 && recv(fd, back, 4, MSG_WAITALL) == 4;
	close(fd);
	return echoed && memcmp(back, "ping", 4) == 0;
}

#define assert_admits(address, insider, outsider)                                                                      \
	do {                                                                                                               \
		assert_int_equal(gets_through(INSIDER, address, PORT), insider);                                               \
		assert_int_equal(gets_through(OUTSIDER, address, PORT), outsider);                                             \
	} while (0)

static const char *plant_nodebalancer(const char *more)
{
	sandbox_map_backend("*:6443", echo_port);
	return field(sandbox_post(NODEBALANCERS,
	                          "{'id': 1, 'configs': [{'id': 2, 'port': %d, 'nodes': ["
	                          "{'id': 3, 'address': '192.168.128.2:6443'}]}]%s}",
	                          PORT, more),
	             "ipv4");
}

TEST(a_nodebalancer_follows_its_firewall_at_every_step)
{
	sandbox_post(
	    FIREWALLS,
	    "{'id': 9, 'rules': {'inbound_policy': 'DROP', 'outbound_policy': 'ACCEPT', 'inbound': ["
	    "{'action': 'ACCEPT', 'protocol': 'TCP', 'ports': '22, 16000-17000', 'addresses': {'ipv4': " ONLY_INSIDERS "}},"
	    "{'action': 'ACCEPT', 'protocol': 'UDP', 'addresses': {'ipv4': ['0.0.0.0/0']}}]}}");
	const char *address = plant_nodebalancer(", 'firewall_id': 9");
	assert_admits(address, true, false);
	sandbox_crash();
	assert_admits(address, true, false);
	sandbox_put(FIREWALLS "/9", "{'status': 'disabled'}");
	assert_admits(address, true, true);
	sandbox_put(FIREWALLS "/9", "{'status': 'enabled'}");
	sandbox_put(FIREWALLS "/9/rules",
	            "{'inbound_policy': 'ACCEPT', 'outbound_policy': 'DROP', 'inbound': ["
	            "{'action': 'DROP', 'protocol': 'TCP', 'addresses': {'ipv4': " ONLY_INSIDERS "}}]}");
	assert_admits(address, false, true);
	sandbox_delete(FIREWALLS "/9");
	assert_admits(address, true, true);

	sandbox_put(NODEBALANCERS "/1/configs/2", "{'port': %d}", PORT + 1);
	assert_admits(address, false, false);
	assert_true(gets_through(INSIDER, address, PORT + 1));
	sandbox_delete(NODEBALANCERS "/1");
	assert_int_equal(dial(INSIDER, address, PORT + 1), -1);
}

TEST(a_dead_back_end_is_down_and_is_passed_over)
{
	const char *address = plant_nodebalancer("");
	int closed = bound_socket("127.0.0.1");
	sandbox_post(NODEBALANCERS "/1/configs/2/nodes", "{'address': '192.168.128.3:6443'}");
	sandbox_map_backend("192.168.128.3:6443", port_of(closed));
	assert_json(json_get(sandbox_get(NODEBALANCERS "/1/configs/2"), "nodes_status"), "{'up': 1, 'down': 1}");
	assert_admits(address, true, true);
	sandbox_put(NODEBALANCERS "/1/configs/2/nodes/3", "{'mode': 'drain'}");
	assert_admits(address, false, false);
	close(closed);
}

static void *send_much(void *fd)
{
	char block[1 << 16];
	for (int i = 0; i < 128; i++) {
		memset(block, i, sizeof block);
		send(*(int *)fd, block, sizeof block, MSG_NOSIGNAL);
	}
	shutdown(*(int *)fd, SHUT_WR);
	return nullptr;
}

TEST(a_long_stream_arrives_whole_after_a_half_close)
{
	int fd = dial(INSIDER, plant_nodebalancer(""), PORT);
	pthread_t sender;
	assert_int_equal(pthread_create(&sender, nullptr, send_much, &fd), 0);
	char block[1 << 16];
	int blocks = 0;
	for (; recv(fd, block, sizeof block, MSG_WAITALL) == sizeof block; blocks++)
		assert_true(block[0] == blocks && block[sizeof block - 1] == blocks);
	assert_int_equal(blocks, 128);
	pthread_join(sender, nullptr);
	close(fd);
}

TEST(forwarding_can_be_off_and_binds_only_loopback)
{
	const char *address = plant_nodebalancer("");
	sandbox_post(NODEBALANCERS, "{'ipv4': '192.0.2.14', 'configs': [{'port': %d}]}", PORT);
	assert_answers(200, "GET", "/sandbox/status", nullptr, "{\"listening\":1,\"unbound\":[]}");
	sandbox_set("{'forwarding': false}");
	assert_int_equal(dial(INSIDER, address, PORT), -1);
	sandbox_set("{'forwarding': true}");
	assert_admits(address, true, true);
}

static void plant_load_balancer(const char *name, const char *allowed)
{
	sandbox_post("/v1/load-balancers", "{'uuid': '%s'}", name);
	sandbox_post("/v1/load-balancers/pools", "{'uuid': '%s', 'load_balancer': '%s'}", name, name);
	sandbox_post(sandbox_path("/v1/load-balancers/pools/%s/members", name), "{'address': '10.0.0.2', 'subnet': 'sub'}");
	sandbox_post("/v1/load-balancers/listeners",
	             "{'uuid': '%s', 'pool': '%s', 'protocol_port': %d, 'allowed_cidrs': %s}", name, name, PORT, allowed);
}

TEST(a_floating_ip_has_the_rules_of_the_listener_that_it_points_at)
{
	sandbox_map_backend("10.0.0.2:6443", echo_port);
	sandbox_post("/v1/networks", "{'uuid': 'net'}");
	sandbox_post("/v1/subnets", "{'uuid': 'sub', 'network': 'net', 'cidr': '10.0.0.0/24'}");
	plant_load_balancer("old", "[]");
	plant_load_balancer("new", ONLY_INSIDERS);
	const char *address = field(sandbox_post("/v1/floating-ips", "{'load_balancer': 'old'}"), "network");
	address = sandbox_path("%.*s", (int)strcspn(address, "/"), address);
	assert_admits(address, true, true);
	sandbox_put(sandbox_path("/v1/floating-ips/%s", address), "{'load_balancer': 'new'}");
	assert_admits(address, true, false);
	sandbox_delete("/v1/load-balancers/old");
	assert_admits(address, true, false);
	sandbox_put("/v1/load-balancers/listeners/new", "{'allowed_cidrs': []}");
	assert_admits(address, true, true);
	sandbox_delete("/v1/floating-ips/%s", address);
	assert_admits(address, false, false);
	assert_admits(field(sandbox_get("/v1/load-balancers/new"), "vip_addresses[0].address"), true, true);
}

int main()
{
	test_init();
	echo_socket = bound_socket("127.0.0.1");
	echo_port = port_of(echo_socket);
	pthread_t server;
	if (listen(echo_socket, SOMAXCONN) != 0 || pthread_create(&server, nullptr, echo, nullptr) != 0)
		return 1;
	pthread_detach(server);
	const struct CMUnitTest tests[] = {
		CASE(a_nodebalancer_follows_its_firewall_at_every_step),
		CASE(a_dead_back_end_is_down_and_is_passed_over),
		CASE(a_long_stream_arrives_whole_after_a_half_close),
		CASE(forwarding_can_be_off_and_binds_only_loopback),
		CASE(a_floating_ip_has_the_rules_of_the_listener_that_it_points_at),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
