/* The cloud clients: settings, refusals, paging, rate limits, dry runs and the shared listing, against scripted and
 * recorded replies. Also runs under ThreadSanitizer. */
#include "support/objects.h"
#include "support/stub.h"

#include <slipway/cloud/inventory.h>

#include <string.h>

#define TOKEN "a-token-for-these-tests"

static Stub *stub;
static Clouds *clouds;
static Cloud *linode;
static Gate gate;

static int close_client(void **)
{
	g_clear_pointer(&linode, cloud_free);
	g_clear_pointer(&clouds, clouds_free);
	g_clear_pointer(&stub, stub_stop);
	g_clear_pointer(&gate.writes, g_ptr_array_unref);
	return 0;
}

static int open_client(void **state)
{
	close_client(state);
	stub = stub_start();
	gate = (Gate){ .writes = g_ptr_array_new_with_free_func(g_free) };
	clouds = clouds_new(stub_url(stub));
	assert_ok(cloud_open(clouds, CLOUD_LINODE, TOKEN, &gate, &linode));
	return 0;
}

static Error *get(Cloud *cloud, const char *path)
{
	g_autoptr(cJSON) reply = nullptr;
	return cloud_get(cloud, path, &reply);
}

static Error *get_with_own_settings(CloudId id)
{
	Clouds *own = clouds_new(nullptr);
	Cloud *cloud = nullptr;
	Error *err = cloud_open(own, id, nullptr, nullptr, &cloud);
	err = err ? err : get(cloud, "/profile");
	cloud_free(cloud);
	clouds_free(own);
	return err;
}

TEST(settings_are_read_as_the_clouds_own_tools_read_them)
{
	STUB_REPLY(stub, .to = "/profile", .status = 200, .body = "{}");
	g_autofree char *url = g_strconcat(stub_url(stub), "/proxy/v4beta/", nullptr);
	g_setenv("LINODE_URL", url, true);
	assert_error(get_with_own_settings(CLOUD_LINODE), ERR_DENIED, "Set LINODE_TOKEN");

	g_setenv("LINODE_CLI_CONFIG",
	         scratch_file("linode-cli", "\xEF\xBB\xBF[DEFAULT]\r\n; note\r\ndefault-user = second\r\n\r\n[first]\r\n"
	                                    "token = first-token\r\n[second]\r\ntoken = second-token \r\n"),
	         true);
	assert_ok(get_with_own_settings(CLOUD_LINODE));
	assert_int_equal(stub_count(stub, "GET /v4beta/profile "), 1);
	assert_int_equal(stub_count(stub, "Bearer second-token\r"), 1);
	g_setenv("LINODE_PROFILE", "third", true);
	assert_error(get_with_own_settings(CLOUD_LINODE), ERR_INVALID, "no section [third]");
	scratch_file("linode-cli", "[default]\nstray-secret\n");
	g_autoptr(Error) err = get_with_own_settings(CLOUD_LINODE);
	assert_contains(err->message, "linode-cli has a line");
	assert_lacks(err->message, "stray-secret");

	g_setenv("LINODE_TOKEN", "winning-token\n", true);
	assert_ok(get_with_own_settings(CLOUD_LINODE));
	assert_int_equal(stub_count(stub, "Bearer winning-token\r"), 1);
	g_setenv("LINODE_TOKEN", "two words", true);
	assert_error(get_with_own_settings(CLOUD_LINODE), ERR_DENIED, "holds a space");

	str_replace(&url, g_strconcat(stub_url(stub), "/v1/", nullptr));
	g_setenv("CLOUDSCALE_API_URL", url, true);
	g_setenv("CLOUDSCALE_API_TOKEN", TOKEN, true);
	assert_ok(get_with_own_settings(CLOUD_CLOUDSCALE));
	assert_int_equal(stub_count(stub, "GET /v1/profile "), 1);
}

TEST(refusals_keep_the_clouds_words_and_get_a_kind)
{
	static const struct {
		int status;
		ErrorKind kind;
		const char *body, *words;
	} cases[] = {
		{ 400, ERR_FAILED, "{'errors': [{'reason': 'Bad', 'field': 'region'}, {'reason': 'Worse'}]}",
		  "make it: Linode says: region: Bad; Worse (HTTP 400)" },
		{ 400, ERR_EXISTS, "{'errors': [{'reason': 'Label must be unique'}]}", "unique" },
		{ 400, ERR_WAITING, "{'errors': [{'reason': 'Linode busy.'}]}", "busy" },
		{ 400, ERR_WAITING, "{'errors': [{'reason': 'Linode 7 already booted.'}]}", "booted" },
		{ 401, ERR_DENIED, "{'errors': [{'reason': 'Invalid Token " TOKEN "'}]}", "Invalid Token" },
		{ 404, ERR_NOT_FOUND, "{'errors': [{'reason': 'Not found'}]}", "Not found" },
		{ 404, ERR_UNAVAILABLE, "<html>a proxy has no such page</html>", "HTTP 404" },
		{ 403, ERR_UNAVAILABLE, "<html>a proxy says no</html>", "HTTP 403" },
		{ 200, ERR_UNAVAILABLE, "<html>sign in to this network</html>", "not JSON" },
		{ 502, ERR_UNAVAILABLE, "", "HTTP 502" },
		{ 0, ERR_UNAVAILABLE, "", "reach Linode" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		STUB_REPLY(stub, .to = "POST", .status = cases[i].status, .body = cases[i].body, .once = true);
		Error *err = cloud_write(linode, "POST", "/things", JSON("{}"), nullptr, "make it");
		assert_lacks(err->message, TOKEN);
		assert_error(err, cases[i].kind, cases[i].words);
		assert_int_equal(stub_count(stub, "POST "), i + 1);
	}
}

TEST(a_read_is_tried_again_after_a_passing_fault)
{
	STUB_REPLY(stub, .to = "GET", .status = 503, .body = "", .once = true);
	STUB_REPLY(stub, .to = "GET", .status = 200, .body = "{}");
	assert_ok(get(linode, "/profile"));
}

TEST(a_listing_starts_again_when_a_deletion_shifts_its_pages)
{
	STUB_REPLY(stub, .to = "page=1", .status = 200, .body = "{'data': [1, 2], 'pages': 2, 'results': 4}", .once = true);
	STUB_REPLY(stub, .to = "page=1", .status = 200, .body = "{'data': [2, 3], 'pages': 2, 'results': 3}");
	STUB_REPLY(stub, .to = "page=2", .status = 200, .body = "{'data': [4], 'pages': 2, 'results': 3}");
	g_autoptr(cJSON) list = nullptr;
	assert_ok(cloud_list(linode, "/things", JSON("{'tags': 'a'}"), &list));
	assert_json(list, "[2, 3, 4]");
	assert_int_equal(stub_count(stub, "X-Filter: {\"tags\":\"a\"}"), 4);
}

TEST(ids_stay_within_their_segment_of_the_path)
{
	g_autofree char *path = CLOUD_PATH("/a/%s/b/%s/%s", "1/../2?x", "..", "2001:db8::1");
	assert_string_equal(path, "/a/1%2F..%2F2%3Fx/b/-/2001:db8::1");
}

TEST(background_work_leaves_a_share_of_the_limit_for_an_operator)
{
	STUB_REPLY(stub, .to = "GET", .status = 200, .body = "{}",
	           .headers = "X-RateLimit-Limit: 100\r\nX-RateLimit-Remaining: 20\r\nRetry-After: 500\r\n");
	assert_ok(get(linode, "/profile"));
	Error *err = get(linode, "/profile");
	assert_in_range(err->retry_after_ms, 100000, 501000);
	assert_error(err, ERR_WAITING, "rate limit");
	assert_int_equal(stub_count(stub, "GET "), 1);

	g_autoptr(Cloud) other = nullptr;
	assert_ok(cloud_open(clouds, CLOUD_LINODE, "another-accounts-token", nullptr, &other));
	assert_ok(get(other, "/profile"));
	gate.urgent = true;
	assert_ok(get(linode, "/profile"));
}

TEST(one_429_holds_back_every_handle_on_the_token)
{
	STUB_REPLY(stub, .to = "GET", .status = 429, .headers = "Retry-After: 500\r\n",
	           .body = "{'errors': [{'reason': 'Too many requests'}]}");
	assert_error(get(linode, "/profile"), ERR_WAITING, "Too many requests");
	Gate hurried = { .urgent = true };
	g_autoptr(Cloud) urgent = nullptr;
	assert_ok(cloud_open(clouds, CLOUD_LINODE, TOKEN, &hurried, &urgent));
	assert_error(get(urgent, "/profile"), ERR_WAITING, "rate limit");
	assert_int_equal(stub_count(stub, "GET "), 1);
}

TEST(read_only_and_dry_runs_send_no_write)
{
	const char *const tags[] = { TAG_OWNER "me", nullptr };
	g_autoptr(Item) made = nullptr;
	gate.read_only = true;
	assert_error(item_create(linode, ITEM_BALANCER, JSON("{'label': 'web'}"), tags, &made), ERR_DENIED, "read-only");
	gate.read_only = false;
	gate.dry_run = true;
	assert_ok(item_create(linode, ITEM_BALANCER, JSON("{'label': 'web'}"), tags, &made));
	g_autoptr(Item) again = nullptr;
	assert_ok(item_get(linode, ITEM_BALANCER, made->id, &again));
	assert_string_equal(item_owner(again), "me");
	assert_null(inventory_find(linode, ITEM_BALANCER, made->id));
	assert_ok(item_delete(linode, made));
	assert_string_equal(gate.writes->pdata[0], "create NodeBalancer web");
	assert_string_equal(gate.writes->pdata[1], "delete NodeBalancer web");
	assert_int_equal(stub_count(stub, " HTTP/"), 0);
}

static void *list_balancers(void *)
{
	g_autoptr(Cloud) cloud = nullptr;
	Error *err = cloud_open(clouds, CLOUD_LINODE, TOKEN, nullptr, &cloud);
	return err ? err : inventory_list(cloud, ITEM_BALANCER, INT32_MAX, nullptr);
}

TEST(callers_share_one_listing_which_fresh_reads_correct)
{
	STUB_REPLY(stub, .to = "/nodebalancers?", .status = 200,
	           .body =
	               "{'data': [{'id': 4294967297, 'tags': ['slipway-owner:me']}, {'id': 2, 'tags': null}], 'pages': 1}");
	STUB_REPLY(stub, .to = "/nodebalancers/", .status = 404, .body = "{'errors': [{'reason': 'Not found'}]}");
	pthread_t threads[6];
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		threads[i] = thread_start(list_balancers, nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
		void *err = nullptr;
		pthread_join(threads[i], &err);
		assert_ok(err);
	}
	assert_int_equal(stub_count(stub, "GET "), 1);
	g_autoptr(GPtrArray) mine = inventory_owned_by(linode, ITEM_BALANCER, "me");
	assert_string_equal(((const Item *)mine->pdata[0])->id, "4294967297");
	Item *gone = nullptr;
	assert_error(item_get(linode, ITEM_BALANCER, "4294967297", &gone), ERR_NOT_FOUND, "Not found");
	g_autoptr(GPtrArray) left = inventory_owned_by(linode, ITEM_BALANCER, "me");
	assert_int_equal(left->len, 0);
}

TEST(a_deletion_counts_only_once_a_read_confirms_it)
{
	STUB_REPLY(stub, .to = "GET", .status = 200, .body = "{'id': 7, 'label': 'web'}");
	STUB_REPLY(stub, .to = "DELETE", .status = 200, .body = "{}");
	g_autoptr(Item) item = nullptr;
	assert_ok(item_get(linode, ITEM_INSTANCE, "7", &item));
	assert_error(item_delete(linode, item), ERR_WAITING, "waiting for instance 7 (web) to go");
}

TEST(prices_follow_the_region_and_fall_back_on_the_hourly_rate)
{
	STUB_REPLY(stub, .to = "/linode/types", .status = 200,
	           .body = "{'pages': 1, 'data': [{'id': 'a', 'price': {'monthly': 24}, 'region_prices': [{'id': 'far', "
	                   "'monthly': 30}]}, {'id': 'b', 'price': {'hourly': 0.5, 'monthly': null}}]}");
	assert_true(price_of(linode, ITEM_INSTANCE, "a", "near") < 0);
	assert_ok(prices_load(linode, ITEM_INSTANCE));
	assert_float_equal(price_of(linode, ITEM_INSTANCE, "a", "near"), 24, 0.001);
	assert_float_equal(price_of(linode, ITEM_INSTANCE, "a", "far"), 30, 0.001);
	assert_float_equal(price_of(linode, ITEM_INSTANCE, "b", "far"), 365, 0.001);
	assert_true(price_of(linode, ITEM_INSTANCE, "c", "far") < 0);
}

TEST(labels_fit_every_rule_and_hold_part_of_the_uid)
{
	static const char *const cases[][2] = {
		{ "harbour", "harbour-1a2b3c4d" },
		{ "7.eu--west", "k7-eu-west-1a2b3c4d" },
		{ "a-very-long-cluster-na.me-indeed", "a-very-long-cluster-na-1a2b3c4d" },
		{ "a-very-long-cluster-name-indeed", "a-very-long-cluster-nam-1a2b3c4d" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *label = item_label(cases[i][0], "1a2b3c4d-0000-4000-8000-000000000000", 32);
		assert_string_equal(label, cases[i][1]);
	}
}

static void check_recorded_item(const cJSON *exchange, const char *path)
{
	static const struct {
		const char *pattern;
		ItemType type;
	} shapes[] = {
		{ "^/nodebalancers/\\d+$", ITEM_BALANCER },          { "^/linode/instances/\\d+$", ITEM_INSTANCE },
		{ "^/networking/firewalls/\\d+$", ITEM_FIREWALL },   { "^/networking/reserved/ips/[\\d.]+$", ITEM_ADDRESS },
		{ "^/object-storage/keys/\\d+$", ITEM_STORAGE_KEY },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
		if (!g_regex_match_simple(shapes[i].pattern, path, 0, 0))
			continue;
		g_autoptr(Item) item = nullptr;
		assert_ok(item_get(linode, shapes[i].type, strrchr(path, '/') + 1, &item));
		assert_string_equal(item->id, strrchr(path, '/') + 1);
		assert_string_equal(item->label, json_get_str(exchange, "response.label", ""));
		assert_int_equal(g_strv_length((char **)item->tags), json_count(exchange, "response.tags"));
	}
}

static void replay(const cJSON *exchange)
{
	const char *whole = json_get_str(exchange, "path", ""), *below = strchr(whole + 1, '/');
	g_autofree char *path = g_strndup(below, strcspn(below, "?"));
	g_autofree char *printed = json_print(json_get(exchange, "response"));
	g_autoptr(GString) body = g_string_new(printed);
	g_string_replace(body, "'", "\\u0027", 0);
	int status = (int)json_get_int(exchange, "status", 0);
	open_client(nullptr);
	STUB_REPLY(stub, .to = " HTTP/", .status = status, .body = body->str);
	g_autoptr(cJSON) reply = nullptr;
	g_autoptr(Error) err = nullptr;
	bool reads = json_is(exchange, "method", "GET"), lists = reads && strstr(whole, "page=");
	if (lists)
		err = cloud_list(linode, path, nullptr, &reply);
	else if (reads)
		err = cloud_get(linode, path, &reply);
	else
		err = cloud_write(linode, json_get_str(exchange, "method", ""), path, json_get(exchange, "request"), &reply,
		                  "it");
	assert_int_equal(err ? err->http_status : 200, status);
	JSON_EACH(entry, exchange, "response.errors")
		assert_contains(err->message, json_get_str(entry, "reason", "?"));
	if (!err && lists)
		assert_int_equal(json_count(reply, ""),
		                 json_count(exchange, "response.data") * MAX(json_get_int(exchange, "response.pages", 0), 1));
	else if (!err)
		assert_true(json_equal(reply, json_get(exchange, "response")));
	if (!err && reads)
		check_recorded_item(exchange, path);
	close_client(nullptr);
}

TEST(recorded_replies_are_understood)
{
	replay(JSON("{'method': 'GET', 'path': '/v4/images?page=1', 'status': 200,"
	            " 'response': {'pages': 0, 'page': 0, 'results': 0, 'data': []}}"));
	const char *directory = shared_path("upstream/linode");
	g_autoptr(GDir) files = directory ? g_dir_open(directory, 0, nullptr) : nullptr;
	for (const char *name; files && (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(directory, name, nullptr), *text = nullptr;
		g_autoptr(cJSON) recording = nullptr;
		assert_true(g_file_get_contents(path, &text, nullptr, nullptr));
		assert_ok(json_parse(text, strlen(text), &recording));
		JSON_EACH(exchange, recording, "exchanges")
			replay(exchange);
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_client, close_client)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(settings_are_read_as_the_clouds_own_tools_read_them),
		CASE(refusals_keep_the_clouds_words_and_get_a_kind),
		CASE(a_read_is_tried_again_after_a_passing_fault),
		CASE(a_listing_starts_again_when_a_deletion_shifts_its_pages),
		CASE(ids_stay_within_their_segment_of_the_path),
		CASE(background_work_leaves_a_share_of_the_limit_for_an_operator),
		CASE(one_429_holds_back_every_handle_on_the_token),
		CASE(read_only_and_dry_runs_send_no_write),
		CASE(callers_share_one_listing_which_fresh_reads_correct),
		CASE(a_deletion_counts_only_once_a_read_confirms_it),
		CASE(prices_follow_the_region_and_fall_back_on_the_hourly_rate),
		CASE(labels_fit_every_rule_and_hold_part_of_the_uid),
		CASE(recorded_replies_are_understood),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
