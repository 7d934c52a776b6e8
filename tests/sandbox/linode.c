/* The simulated Linode does, and refuses, what the real one does. */
#include "client.h"

#define IMAGE "'region': 'us-ord', 'type': 'g6-standard-2', 'image': 'linode/ubuntu24.04', 'root_pass': 'long-enough'"

TEST(one_call_builds_a_balancer_and_deleting_it_takes_its_parts)
{
	sandbox_post(INSTANCES, "{'id': 7101, 'private_ip': true}");
	assert_answers(200, "POST", NODEBALANCERS,
	               "{'region': 'us-ord', 'configs': [{'port': 6443, 'protocol': 'tcp',"
	               " 'nodes': [{'label': 'one', 'address': '192.168.128.2:6443'}]}]}",
	               "\"ipv4\":\"127.");
	const char *path = sandbox_path(NODEBALANCERS "/%s", field(answer, "id"));
	assert_json(json_get(sandbox_get("%s/configs", path), "data[0].nodes_status"), "{'up': 1, 'down': 0}");
	sandbox_post(INSTANCES "/7101/shutdown", "{}");
	assert_json(json_get(sandbox_get("%s/configs", path), "data[0].nodes_status"), "{'up': 0, 'down': 1}");
	assert_answers(200, "DELETE", path, nullptr, "{}");
	assert_answers(200, "DELETE", INSTANCES "/7101", nullptr, "{}");
	assert_json(sandbox_dump(), "{}");
}

TEST(a_refused_request_leaves_nothing_behind)
{
	static const char *const cases[][3] = {
		{ NODEBALANCERS, "{}", "region is required" },
		{ NODEBALANCERS, "{'region': 'aq-edge-1'}", "NodeBalancers is not available" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'label': 'has.dot'}", "label is not valid" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'tags': ['ab']}", "tags[0]" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'firewall_id': 9}", "firewall_id is not valid" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'ipv4': '192.0.2.1'}", "valid reserved" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'configs': [{'port': 1}, {'port': 1}]}", "configs[1].port" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'configs': [{'port': 1.5}]}", "Must be an integer" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'configs': [{'check_interval': 5}]}", "greater than check_timeout" },
		{ NODEBALANCERS, "{'region': 'us-ord', 'configs': [{'nodes': [{'label': 'one', 'address': '192.0.2.1:1'}]}]}",
		  "configs[0].nodes[0].address" },
		{ NODEBALANCERS,
		  "{'region': 'us-ord', 'configs': [{'nodes': [{'label': 'one', 'address': '192.168.128.9:1'}]}]}",
		  "one of your Linodes" },
		{ NODEBALANCERS, "[]", "Invalid JSON" },
		{ INSTANCES, "{" IMAGE ", 'label': 'two--dashes'}", "label is not valid" },
		{ INSTANCES, "{" IMAGE ", 'metadata': {'user_data': '!'}}", "base64" },
		{ INSTANCES, "{" IMAGE ", 'private_ip': true, 'interface_generation': 'linode'}", "private_ip" },
		{ "/v4/vpcs", "{'label': 'net', 'region': 'us-east'}", "VPCs is not available" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused("POST", cases[i][0], cases[i][1], cases[i][2]);
	assert_json(sandbox_dump(), "{}");

	sandbox_post(NODEBALANCERS, "{'label': 'taken'}");
	const cJSON *before = sandbox_post(NODEBALANCERS, "{'id': 4101, 'label': 'other'}");
	assert_refused("POST", NODEBALANCERS, "{'region': 'gb-lon', 'label': 'taken'}", "Label must be unique");
	assert_refused("PUT", NODEBALANCERS "/4101", "{'label': 'taken', 'tags': ['new']}", "Label must be unique");
	assert_true(json_equal(before, sandbox_get(NODEBALANCERS "/4101")));
}

TEST(a_rebuild_replaces_the_nodes_or_changes_none)
{
	sandbox_post(INSTANCES, "{'private_ip': true}");
	sandbox_post(NODEBALANCERS, "{'id': 1, 'configs': [{'id': 2, 'nodes': [{'id': 3, 'address': '192.168.128.2:1'},"
	                            " {'id': 4, 'address': '192.168.128.2:2'}]}]}");
	const char *path = NODEBALANCERS "/1/configs/2/rebuild";
	assert_refused("POST", path, "{'port': 443}", "nodes is required");
	assert_refused("POST", path, "{'nodes': [{'id': 3, 'weight': 9}, {'id': 99}]}", "nodes[1].id");
	assert_string_equal(field(sandbox_dump(), "nodes[0].weight"), "50");
	assert_answers(200, "POST", path, "{'nodes': [{'id': 4}, {'label': 'new', 'address': '192.168.128.2:3'}]}", "");
	const cJSON *dump = sandbox_dump();
	assert_int_equal(json_count(dump, "nodes"), 2);
	assert_string_equal(field(dump, "nodes[0].id"), "4");
	assert_true(json_get_int(dump, "nodes[1].id", 0) > INT32_MAX - 2);
}

static int results(const char *filter)
{
	assert_int_equal(ask_with(sandbox_path("X-Filter: %s", filter), "GET", NODEBALANCERS, nullptr), 200);
	return (int)json_get_int(answer, "results", -1);
}

TEST(lists_are_paged_and_filtered)
{
	for (int i = 0; i < 60; i++)
		sandbox_post(NODEBALANCERS, "{'label': 'lb-%02d', 'tags': ['all', '%s']}", i, i % 3 ? "some" : "third");
	assert_answers(200, "GET", NODEBALANCERS "?page=3&page_size=25", nullptr, "\"page\":3,\"pages\":3,\"results\":60");
	assert_int_equal(json_count(answer, "data"), 10);
	assert_string_equal(field(answer, "data[0].label"), "lb-50");
	assert_refused("GET", NODEBALANCERS "?page_size=501", nullptr, "25-500");
	assert_int_equal(results("{\"tags\": \"third\"}"), 20);
	assert_int_equal(results("{\"tags\": \"third\", \"label\": {\"+gte\": \"lb-30\", \"+lt\": \"lb-36\"}}"), 2);
	assert_int_equal(results("{\"+or\": [{\"label\": \"lb-01\"}, {\"label\": {\"+contains\": \"-5\"}}]}"), 11);
	assert_int_equal(results("{\"+and\": [{\"tags\": \"all\"}, {\"label\": {\"+neq\": \"lb-00\"}}]}"), 59);
	assert_int_equal(results("{\"+order_by\": \"label\", \"+order\": \"desc\"}"), 60);
	assert_string_equal(field(answer, "data[0].label"), "lb-59");
	assert_int_equal(ask_with("X-Filter: {\"+or\": [{\"colour\": 1}]}", "GET", NODEBALANCERS, nullptr), 400);
	assert_contains(reply->body->str, "Cannot filter on colour");
}

TEST(tokens_see_only_their_own_account_within_their_scopes)
{
	sandbox_post(NODEBALANCERS, "{'id': 4101}");
	sandbox_grant("second", "*");
	sandbox_grant("reader", "read_only");
	sandbox_grant("narrow", "linodes:read_write");
	sandbox_grant("revoked", nullptr);
	static const struct {
		const char *token;
		int read, write;
	} cases[] = { { "second", 200, 200 },   { "reader", 200, 401 },  { "narrow", 401, 401 },
		          { "stranger", 404, 404 }, { "revoked", 401, 401 }, { "invalid-1", 401, 401 } };
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		sandbox_use_token(cases[i].token);
		assert_int_equal(ask("GET", NODEBALANCERS "/4101", nullptr), cases[i].read);
		assert_int_equal(ask("PUT", NODEBALANCERS "/4101", "{}"), cases[i].write);
	}
	sandbox_use_token("narrow");
	assert_answers(200, "GET", "/v4beta/profile", nullptr, "username");
	assert_string_equal(http_header(reply, "x-oauth-scopes"), "linodes:read_write");
	const char *uid = field(answer, "uid");
	sandbox_use_token(SANDBOX_TOKEN);
	assert_string_equal(field(sandbox_get("/v4/profile"), "uid"), uid);
}

TEST(rate_limits_apply_by_token_and_operation_once_switched_on)
{
	sandbox_set("{'rate_limits': true}");
	for (int left = 9; left >= 0; left--) {
		assert_int_equal(ask("GET", RESERVED, nullptr), 200);
		assert_string_equal(http_header(reply, "x-ratelimit-remaining"), sandbox_path("%d", left));
	}
	assert_answers(429, "GET", RESERVED, nullptr, "{\"errors\":[{\"reason\":\"Too many requests\"}]}");
	assert_in_range(g_ascii_strtoll(http_header(reply, "retry-after"), nullptr, 10), 1, 60);
	assert_int_equal(ask("GET", NODEBALANCERS, nullptr), 200);
	assert_string_equal(http_header(reply, "x-ratelimit-limit"), "200");
	sandbox_use_token("another");
	assert_int_equal(ask("GET", RESERVED, nullptr), 200);
}

static const char *with_rules(int count, const char *rule)
{
	g_autoptr(GString) rules = g_string_new(nullptr);
	for (int i = 0; i < count; i++)
		g_string_append_printf(rules, "%s{'action': 'ACCEPT', 'protocol': 'TCP', %s}", i ? ", " : "", rule);
	return sandbox_path("{'inbound_policy': 'DROP', 'outbound_policy': 'ACCEPT', 'inbound': [%s]}", rules->str);
}

#define ANYONE "'addresses': {'ipv4': ['0.0.0.0/0']}"

TEST(firewalls_keep_to_their_limits)
{
	const char *path = FIREWALLS "/1/rules";
	sandbox_post(FIREWALLS, "{'id': 1}");
	assert_answers(200, "PUT", path, with_rules(25, "'ports': '22, 80-90', " ANYONE), "\"version\":2");
	assert_refused("PUT", path, with_rules(26, ANYONE), "Too many rules");
	assert_refused("PUT", path, with_rules(1, "'ports': '90-80', " ANYONE), "ascend");
	assert_refused("PUT", path, with_rules(1, "'ports': '022', " ANYONE), "ports is not valid");
	assert_refused("PUT", path, with_rules(1, "'ports': '1-2,3-4,5-6,7-8,9-10,11-12,13-14,15-16', " ANYONE),
	               "Too many");
	assert_refused("PUT", path, with_rules(1, "'addresses': {'ipv4': ['192.0.2.1']}"), "valid IPv4");
	assert_refused("PUT", path, with_rules(1, "'addresses': {'ipv4': ['::/0']}"), "valid IPv4");
	assert_refused("PUT", path, with_rules(1, "'addresses': {'ipv4': ['0.0.0.0/0'], 'ipv6': []}"), "ipv6");
	assert_int_equal(json_count(sandbox_get("%s", path), "inbound"), 25);

	sandbox_post(FIREWALLS, "{'id': 2}");
	sandbox_post(NODEBALANCERS, "{'id': 3, 'firewall_id': 1}");
	assert_refused("POST", FIREWALLS "/2/devices", "{'type': 'nodebalancer', 'id': 3}", "Too many active");
	assert_answers(200, "PUT", NODEBALANCERS "/3/firewalls", "{'firewall_ids': [2]}", "\"results\":1");
	assert_json(json_get(sandbox_get(FIREWALLS "/1"), "entities"), "[]");
}

TEST(an_instance_is_busy_until_it_has_booted)
{
	sandbox_set("{'boot_ms': 3600000, 'network_helper': false}");
	assert_answers(200, "POST", INSTANCES, "{" IMAGE ", 'booted': false, 'private_ip': true}", "provisioning");
	const char *path = sandbox_path(INSTANCES "/%s", field(answer, "id")), *boot = sandbox_path("%s/boot", path);
	assert_refused("POST", boot, nullptr, "{\"errors\":[{\"reason\":\"Linode busy.\"}]}");
	sandbox_set("{'boot_ms': 0}");
	assert_answers(200, "GET", path, nullptr, "offline");
	assert_answers(200, "POST", boot, nullptr, "{}");
	assert_refused("POST", boot, nullptr, "already booted.");

	sandbox_post(NODEBALANCERS, "{'configs': [{'nodes': [{'address': '192.168.128.2:6443'}]}]}");
	assert_string_equal(field(sandbox_dump(), "nodes[0].status"), "DOWN");
	sandbox_put(sandbox_path("%s/configs/%s", path, field(sandbox_dump(), "boot-profiles[0].id")),
	            "{'helpers': {'network': true}}");
	assert_answers(200, "POST", sandbox_path("%s/reboot", path), nullptr, "{}");
	assert_string_equal(field(sandbox_dump(), "nodes[0].status"), "UP");
}

TEST(user_data_is_limited_and_write_only)
{
	static guchar bytes[16385] = { 0x1f, 0x8b };
	g_autofree char *most = g_base64_encode(bytes, 16384), *over = g_base64_encode(bytes, 16385);
	assert_refused("POST", INSTANCES, sandbox_path("{" IMAGE ", 'metadata': {'user_data': '%s'}}", over),
	               "decoded user_data must not exceed 16384 bytes");
	assert_answers(200, "POST", INSTANCES, sandbox_path("{" IMAGE ", 'metadata': {'user_data': '%s'}}", most),
	               "\"has_user_data\":true");
	assert_lacks(reply->body->str, "AAAA");
	const GString *received = sandbox_user_data("instances", field(answer, "id"));
	assert_int_equal(received->len, 16384);
	assert_memory_equal(received->str, bytes, 16384);
}

TEST(a_reserved_address_outlives_its_balancer_but_its_name_does_not)
{
	const char *address = field(sandbox_post(RESERVED, "{}"), "address");
	const char *ip = sandbox_path("/v4/networking/ips/%s", address);
	const char *on_it = sandbox_path("{'region': 'us-ord', 'ipv4': '%s'}", address);
	assert_refused("PUT", ip, "{'rdns': 'api.example.org'}", "assigned");
	assert_refused("POST", NODEBALANCERS, sandbox_path("{'region': 'gb-lon', 'ipv4': '%s'}", address), "same region");
	sandbox_post(NODEBALANCERS, "{'id': 1, 'ipv4': '%s'}", address);
	assert_answers(200, "PUT", ip, "{'rdns': 'api.example.org'}", "api.example.org");
	assert_refused("POST", NODEBALANCERS, on_it, "must be currently unassigned");
	sandbox_delete(NODEBALANCERS "/1");
	assert_string_equal(sandbox_leftovers(), sandbox_path("reserved-ips/%s", address));
	assert_answers(200, "POST", NODEBALANCERS, on_it, address);
	assert_answers(200, "GET", ip, nullptr, "\"rdns\":null");
}

TEST(what_is_attached_or_locked_cannot_be_deleted)
{
	sandbox_post("/v4/vpcs", "{'id': 1, 'label': 'net', 'subnets': [{'id': 2, 'label': 'a', 'ipv4': '10.0.0.0/24'}]}");
	sandbox_post("/v4/placement/groups", "{'id': 3, 'label': 'apart'}");
	sandbox_post(INSTANCES,
	             "{'id': 4, 'placement_group': {'id': 3}, 'interfaces': [{'purpose': 'vpc', 'subnet_id': 2}]}");
	sandbox_post("/v4/volumes", "{'id': 5, 'label': 'data', 'linode_id': 4}");
	sandbox_post("/v4/locks", "{'id': 6, 'entity_type': 'linode', 'entity_id': 4, 'lock_type': 'cannot_delete'}");
	assert_refused("DELETE", "/v4/vpcs/1", nullptr, "Linodes are assigned");
	assert_refused("DELETE", "/v4/placement/groups/3", nullptr, "Linodes assigned");
	assert_refused("DELETE", "/v4/volumes/5", nullptr, "detached");
	assert_refused("DELETE", INSTANCES "/4", nullptr, "locked");
	assert_int_equal(sandbox_count("ips"), 1);
	sandbox_delete("/v4/locks/6");
	sandbox_delete(INSTANCES "/4");
	sandbox_delete("/v4/vpcs/1");
	sandbox_delete("/v4/placement/groups/3");
	assert_string_equal(sandbox_leftovers(), "volumes/5");
	assert_answers(200, "GET", "/v4/volumes/5", nullptr, "\"linode_id\":null");
}

static int s3(const cJSON *key, const char *method, const char *path, const char *body)
{
	g_clear_pointer(&reply, http_reply_free);
	assert_ok(http_send(&(HttpRequest){ .method = method,
	                                    .url = sandbox_path("http://%s%s", field(key, "regions[0].s3_endpoint"), path),
	                                    .body = body,
	                                    .body_length = body ? strlen(body) : 0,
	                                    .sigv4 = "aws:amz:us-ord:s3",
	                                    .sigv4_credentials =
	                                        sandbox_path("%s:%s", field(key, "access_key"), field(key, "secret_key")) },
	                    &reply));
	return reply->status;
}

static const cJSON *key_for(const char *permissions)
{
	return sandbox_post(
	    "/v4/object-storage/keys",
	    "{'label': 'k', 'bucket_access': [{'region': 'us-ord', 'bucket_name': 'logs', 'permissions': '%s'}]}",
	    permissions);
}

TEST(a_key_reaches_only_its_bucket_and_a_full_bucket_stays)
{
	const char *buckets = "/v4/object-storage/buckets", *logs = "/v4/object-storage/buckets/us-ord/logs";
	sandbox_post(buckets, "{'label': 'logs'}");
	sandbox_post(buckets, "{'label': 'other'}");
	const cJSON *writer = key_for("read_write"), *reader = key_for("read_only");
	const char *writer_path = sandbox_path("/v4/object-storage/keys/%s", field(writer, "id"));
	assert_answers(200, "GET", writer_path, nullptr, "[REDACTED]");
	assert_int_equal(s3(writer, "PUT", "/logs/a%26b/c", "hello"), 200);
	assert_int_equal(s3(writer, "PUT", "/other/a", "hello"), 403);
	assert_int_equal(s3(reader, "DELETE", "/logs/a%26b/c", nullptr), 403);
	assert_int_equal(s3(reader, "GET", "/logs/a%26b/c", nullptr), 200);
	assert_string_equal(reply->body->str, "hello");
	assert_int_equal(s3(reader, "GET", "/logs?list-type=2", nullptr), 200);
	assert_contains(reply->body->str, "<Key>a&amp;b/c</Key>");

	assert_answers(200, "POST", buckets, "{'region': 'us-ord', 'label': 'logs'}", "\"objects\":1");
	assert_refused("DELETE", logs, nullptr, "not empty");
	assert_int_equal(s3(writer, "DELETE", "/logs/a%26b/c", nullptr), 204);
	sandbox_delete("%s", writer_path);
	assert_int_equal(s3(writer, "GET", "/logs", nullptr), 403);
	assert_answers(200, "DELETE", logs, nullptr, "{}");
	sandbox_use_token("stranger");
	assert_refused("POST", buckets, "{'region': 'us-ord', 'label': 'other'}", "not available");
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(one_call_builds_a_balancer_and_deleting_it_takes_its_parts),
		CASE(a_refused_request_leaves_nothing_behind),
		CASE(a_rebuild_replaces_the_nodes_or_changes_none),
		CASE(lists_are_paged_and_filtered),
		CASE(tokens_see_only_their_own_account_within_their_scopes),
		CASE(rate_limits_apply_by_token_and_operation_once_switched_on),
		CASE(firewalls_keep_to_their_limits),
		CASE(an_instance_is_busy_until_it_has_booted),
		CASE(user_data_is_limited_and_write_only),
		CASE(a_reserved_address_outlives_its_balancer_but_its_name_does_not),
		CASE(what_is_attached_or_locked_cannot_be_deleted),
		CASE(a_key_reaches_only_its_bucket_and_a_full_bucket_stays),
	};
	return cmocka_run_group_tests(tests, sandbox_start, sandbox_stop);
}
