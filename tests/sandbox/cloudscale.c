/* The simulated cloudscale.ch. */
#include "client.h"

#define BALANCERS "/v1/load-balancers"
#define POOL "{'name': 'api', 'load_balancer': 'lb', 'algorithm': 'round_robin', 'protocol': 'tcp'}"

static void plant_network()
{
	sandbox_post("/v1/networks", "{'uuid': 'net', 'auto_create_ipv4_subnet': false}");
	sandbox_post("/v1/subnets", "{'uuid': 'sub', 'network': 'net', 'cidr': '10.0.0.0/24'}");
}

TEST(verbs_references_and_errors_have_their_shapes)
{
	assert_answers(201, "POST", BALANCERS, "{'name': 'api', 'flavor': 'lb-standard', 'zone': 'lpg1'}", "changing");
	assert_json(json_get(answer, "zone"), "{'slug': 'lpg1'}");
	const char *path = field(answer, "href") + strlen(sandbox_address());
	assert_int_equal(ask("PATCH", path, "{'name': 'renamed'}"), 204);
	assert_int_equal(reply->body->len, 0);
	assert_answers(200, "GET", path, nullptr, "renamed");
	assert_refused("PATCH", path, "{'zone': 'rma1'}", "{\"zone\":[\"This field cannot be changed.\"]}");
	sandbox_grant("reader", "read_only");
	sandbox_use_token("reader");
	assert_answers(403, "DELETE", path, nullptr, "detail");
	sandbox_use_token("invalid");
	assert_answers(401, "GET", "/v1/flavors", nullptr, "Invalid token.");
	sandbox_use_token(SANDBOX_TOKEN);
	assert_int_equal(ask("DELETE", path, nullptr), 204);
	assert_answers(404, "GET", path, nullptr, "{\"detail\":\"Not found.\"}");
}

TEST(lists_are_filtered_by_every_tag_given)
{
	sandbox_post("/v1/servers", "{'tags': {'a.b/c': 'one', 'role': 'api'}}");
	sandbox_post("/v1/servers", "{'tags': {'a.b/c': 'one'}}");
	sandbox_post("/v1/servers", "{'tags': {'role': 'one'}}");
	assert_int_equal(json_count(sandbox_get("/v1/servers"), ""), 3);
	assert_int_equal(json_count(sandbox_get("/v1/servers?tag:a.b%%2Fc=one"), ""), 2);
	assert_int_equal(json_count(sandbox_get("/v1/servers?tag:a.b/c=one&tag:role=api"), ""), 1);
	assert_int_equal(json_count(sandbox_get("/v1/servers?tag:role"), ""), 2);
}

TEST(a_load_balancer_takes_one_change_at_a_time)
{
	sandbox_post(BALANCERS, "{'uuid': 'lb'}");
	sandbox_set("{'change_ms': 3600000}");
	assert_answers(201, "POST", BALANCERS "/pools", POOL, "\"uuid\":\"lb\"");
	assert_answers(200, "GET", BALANCERS "/lb", nullptr, "changing");
	assert_answers(409, "POST", BALANCERS "/pools", POOL, "changing");
	assert_answers(409, "PATCH", BALANCERS "/lb", "{'name': 'renamed'}", "changing");
	assert_answers(409, "DELETE", BALANCERS "/lb", nullptr, "changing");
	assert_int_equal(sandbox_count("pools"), 1);
	sandbox_set("{'change_ms': 3600000}");
	assert_int_equal(ask("DELETE", BALANCERS "/lb", nullptr), 204);
	assert_json(sandbox_dump(), "{}");
}

TEST(health_follows_the_servers)
{
	plant_network();
	assert_answers(
	    201, "POST", "/v1/servers",
	    "{'name': 'one', 'flavor': 'flex-4-2', 'image': 'debian-13', 'ssh_keys': [], 'user_data': '#cloud-config',"
	    " 'interfaces': [{'network': 'public'}, {'network': 'net'}]}",
	    "10.0.0.2");
	assert_lacks(reply->body->str, "cloud-config");
	const char *server = field(answer, "uuid");
	assert_string_equal(sandbox_user_data("servers", server)->str, "#cloud-config");
	sandbox_post(BALANCERS, "{'uuid': 'lb'}");
	sandbox_post(BALANCERS "/pools", "{'uuid': 'pool', 'load_balancer': 'lb'}");
	sandbox_post(BALANCERS "/listeners", "{'pool': 'pool'}");
	assert_answers(200, "GET", BALANCERS "/lb", nullptr, "error");

	const char *members = BALANCERS "/pools/pool/members";
	assert_refused("POST", members, "{'name': 'm', 'address': '10.0.1.2', 'subnet': 'sub', 'protocol_port': 1}",
	               "within");
	assert_answers(201, "POST", members, "{'name': 'm', 'address': '10.0.0.2', 'subnet': 'sub', 'protocol_port': 1}",
	               "no_monitor");
	sandbox_post(BALANCERS "/health-monitors", "{'pool': 'pool'}");
	assert_answers(200, "GET", members, nullptr, "\"up\"");
	assert_answers(200, "GET", BALANCERS "/lb", nullptr, "running");
	sandbox_post(members, "{'address': '10.0.0.9', 'subnet': 'sub'}");
	assert_answers(200, "GET", BALANCERS "/lb", nullptr, "degraded");
	assert_int_equal(ask("POST", sandbox_path("/v1/servers/%s/stop", server), nullptr), 204);
	assert_answers(200, "GET", BALANCERS "/lb", nullptr, "error");
	assert_refused("DELETE", "/v1/networks/net", nullptr, "in use");
}

TEST(a_floating_ip_moves_and_outlives_its_load_balancer)
{
	plant_network();
	sandbox_post(BALANCERS, "{'uuid': 'old'}");
	sandbox_post(BALANCERS, "{'uuid': 'new'}");
	sandbox_post(BALANCERS, "{'uuid': 'far', 'zone': 'lpg1'}");
	sandbox_post(BALANCERS, "{'uuid': 'private', 'vip_addresses': [{'subnet': 'sub'}]}");
	assert_answers(201, "POST", "/v1/floating-ips",
	               "{'ip_version': 6, 'load_balancer': 'old', 'reverse_ptr': 'api.example.org'}", "/128");
	const char *path = field(answer, "href") + strlen(sandbox_address());
	assert_refused("PATCH", path, "{'load_balancer': 'private'}", "no public address");
	assert_refused("PATCH", path, "{'load_balancer': 'far'}", "another region");
	assert_int_equal(ask("PATCH", path, "{'load_balancer': 'new'}"), 204);
	sandbox_delete(BALANCERS "/old");
	assert_string_equal(field(sandbox_get("%s", path), "load_balancer.uuid"), "new");
	sandbox_delete(BALANCERS "/new");
	assert_answers(200, "GET", path, nullptr, "\"load_balancer\":null");
	assert_string_equal(field(answer, "reverse_ptr"), "api.example.org");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(verbs_references_and_errors_have_their_shapes),      CASE(lists_are_filtered_by_every_tag_given),
		CASE(a_load_balancer_takes_one_change_at_a_time),         CASE(health_follows_the_servers),
		CASE(a_floating_ip_moves_and_outlives_its_load_balancer),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
