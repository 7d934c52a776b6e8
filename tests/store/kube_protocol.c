/* The Kubernetes back end, against replies that a healthy, current server does not give.
 * Also runs under ThreadSanitizer. */
#include "support/stub.h"
#include "support/watcher.h"

#define CORE "{'resources': [{'name': 'pods', 'kind': 'Pod', 'namespaced': true, 'verbs': ['list']}]}"
#define POD(name, version) "{'metadata':{'name':'" name "','resourceVersion':'" version "'},'note':'}]\\'\\\\'}"
#define LIST(metadata, items) "{'kind':'PodList', 'metadata':{" metadata "},\n'items':[" items "] }\n"
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"
#define EXPIRED "{'kind':'Status','code':410,'reason':'Expired','message':'too old'}"
#define PODS QUERY(.kind = KIND_POD)
#define POD_A REF(KIND_POD, "shop", "a")

static Stub *stub;
static Store *store;

static int open_stub(void **)
{
	stub = stub_start();
	STUB_REPLY(stub, "GET /api/v1 ", 200, .body = CORE);
	store = stub_store(stub);
	return 0;
}

static int close_stub(void **)
{
	store_free(store);
	stub_stop(stub);
	return 0;
}

TEST(a_list_is_the_same_however_it_is_cut_into_pieces_and_pages)
{
	for (size_t piece = 0; piece < 9; piece++) {
		STUB_REPLY(stub, "limit=500 ", 200, nullptr, LIST("'continue':'a/b'", POD("a", "1") "\n," POD("b", "2")), piece,
		           true);
		STUB_REPLY(stub, "continue=a%2Fb", 200, nullptr, "{'items':null,'n':12,'metadata':{'continue':'c'}}", piece,
		           true);
		STUB_REPLY(stub, "continue=c", 200, nullptr, LIST("'continue':''", POD("c", "3")), piece, true);
		g_autoptr(cJSON) pods = nullptr;
		assert_ok(store_list(store, PODS, &pods));
		assert_int_equal(json_count(pods, ""), 3);
		assert_json(json_get(pods, "[2]"), "{'apiVersion': 'v1', 'kind': 'Pod', 'note': '}]\\'\\\\',"
		                                   " 'metadata': {'name': 'c', 'resourceVersion': '3'}}");
	}
	assert_int_equal(stub_count(stub, "only-for-tls"), 0);
	assert_int_equal(stub_count(stub, "/apis"), 0);
}

TEST(a_broken_list_is_never_taken_for_a_short_one)
{
	STUB_REPLY(stub, "pods", 200, .body = "{'items':[" POD("a", "1"), .once = true);
	assert_error(store_list(store, PODS, nullptr), ERR_UNAVAILABLE, "cut short");
	STUB_REPLY(stub, "pods", 200, .body = "<html>Log in to the guest network</html>", .once = true);
	assert_error(store_list(store, PODS, nullptr), ERR_UNAVAILABLE, "did not answer as a Kubernetes API server");
	STUB_REPLY(stub, "pods", 200, .body = LIST("'continue':'old'", POD("a", "1")), .once = true);
	STUB_REPLY(stub, "continue=old", 410, .body = EXPIRED);
	assert_error(store_list(store, PODS, nullptr), ERR_CONFLICT, "too old");
}

TEST(an_error_in_plain_text_does_not_prove_absence)
{
	g_autoptr(cJSON) pod = nullptr;
	assert_error(store_find(store, POD_A, &pod), ERR_UNAVAILABLE, "is not serving Pod");
	STUB_REPLY(stub, "pods/a", 503, .body = "service unavailable\n\x1b[2J");
	assert_error(store_find(store, POD_A, &pod), ERR_UNAVAILABLE, "service unavailable^J^[[2J");
	STUB_REPLY(stub, "/apis/cluster.x-k8s.io", 404, "Content-Type: text/html\r\n", "<h1>No such backend</h1>");
	assert_error(store_list(store, QUERY(.kind = KIND_MACHINE), &pod), ERR_UNAVAILABLE, "did not answer as");
}

TEST(a_proxys_page_is_no_verdict_on_a_permission_or_an_object)
{
	static const int statuses[] = { 400, 403, 404, 409, 410, 422 };
	for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
		STUB_REPLY(stub, "pods", statuses[i], "Content-Type: text/html\r\n", "<h1>Gateway</h1>", .once = true);
		assert_error(store_list(store, PODS, nullptr), ERR_UNAVAILABLE, "did not answer as");
	}
}

TEST(a_throttled_request_is_sent_again)
{
	STUB_REPLY(stub, "GET /api/v1/namespaces", 429, "Retry-After: 0\r\n", "Too many requests", .once = true);
	STUB_REPLY(stub, "GET /api/v1/namespaces", 503, "Retry-After: 1\r\n", "Starting", .once = true);
	STUB_REPLY(stub, "DELETE", 429, "Retry-After: 0\r\n", "Too many requests", .once = true);
	STUB_REPLY(stub, "pods/a", 200, .body = POD("a", "1"));
	g_autoptr(cJSON) pod = nullptr;
	assert_ok(store_get(store, POD_A, &pod));
	assert_ok(store_delete(store, POD_A, nullptr, DELETE_BACKGROUND));

	STUB_REPLY(stub, "pods", 429, "Retry-After: 60\r\n", "Too many requests");
	g_autoptr(Error) err = store_list(store, PODS, nullptr);
	assert_true(error_retryable(err));
	assert_int_equal(err->retry_after_ms, 60000);
}

TEST(an_old_server_is_asked_group_by_group_and_a_dead_group_is_reported)
{
	STUB_REPLY(stub, "/api ", 200, .body = "{'kind': 'APIVersions', 'versions': ['v1']}");
	STUB_REPLY(stub, "/apis ", 200,
	           .body = "{'kind': 'APIGroupList', 'groups': [{'versions': [{'groupVersion': 'dead.example/v1'}]},"
	                   " {'versions': [{'groupVersion': 'old.example/v2'}, {'groupVersion': 'old.example/v1'}]}]}");
	STUB_REPLY(stub, "/apis/dead.example", 503, .body = "service unavailable");
	STUB_REPLY(stub, "/apis/old.example/", 200,
	           .body = "{'resources': [{'name': 'oars', 'kind': 'Oar'}, {'name': 'oars/status', 'kind': 'Oar'}]}");
	const Resource *oar = nullptr;
	assert_ok(store_resolve(store, "oar", &oar));
	assert_string_equal(oar->api_version, "old.example/v2");
	assert_true(oar->has_status);
	g_autoptr(GPtrArray) resources = nullptr;
	g_autoptr(GPtrArray) stale = nullptr;
	assert_ok(store_resources(store, &resources, &stale));
	assert_int_equal(resources->len, 2);
	assert_string_equal(array_at(stale, 0), "dead.example/v1");
	assert_error(store_list(store, QUERY(.kind = "Mast.dead.example"), nullptr), ERR_UNAVAILABLE, "HTTP 503");
}

static int count_machines()
{
	g_autoptr(cJSON) machines = nullptr;
	assert_ok(store_list(store, QUERY(.kind = KIND_MACHINE), &machines));
	return json_count(machines, "");
}

TEST(an_unserved_kind_is_not_looked_up_for_each_read_and_is_seen_once_it_comes)
{
	STUB_REPLY(stub, "GET /api ", 200, .body = "{'kind': 'APIVersions', 'versions': ['v1']}");
	STUB_REPLY(stub, "GET /apis ", 200, .body = "{'kind': 'APIGroupList'}", .once = true);
	STUB_REPLY(stub, "GET /apis ", 200,
	           .body = "{'kind': 'APIGroupList', 'groups': [{'versions': [{'groupVersion': 'cluster.x-k8s.io/v1'}]}]}");
	STUB_REPLY(stub, "GET /apis/cluster.x-k8s.io/v1 ", 200,
	           .body = "{'resources': [{'name': 'machines', 'kind': 'Machine', 'namespaced': true}]}");
	STUB_REPLY(stub, "/machines", 200, .body = LIST("", POD("a", "1")));
	assert_eventually(count_machines() == 1);
	assert_int_equal(stub_count(stub, "GET /apis/cluster.x-k8s.io "), 1);
}

TEST(a_kind_that_was_unserved_is_not_called_empty_when_the_server_cannot_say)
{
	STUB_REPLY(stub, "GET /api ", 200, .body = "{'kind': 'APIVersions', 'versions': ['v1']}");
	STUB_REPLY(stub, "GET /apis ", 200, .body = "{'kind': 'APIGroupList'}", .once = true);
	assert_int_equal(count_machines(), 0);
	STUB_REPLY(stub, "GET /apis", 500);
	for (int i = 0; i < 3; i++)
		assert_error(store_list(store, QUERY(.kind = KIND_MACHINE), nullptr), ERR_UNAVAILABLE, "HTTP 500");
}

TEST(a_watch_resumes_from_its_last_version_and_lists_again_when_that_has_expired)
{
	STUB_REPLY(stub, "resourceVersion=0 ", 200, .body = LIST("'resourceVersion':'5'", POD("a", "1")));
	STUB_REPLY(stub, "resourceVersion=5&watch", 200, .piece = 7,
	           .body = EVENT("ADDED", POD("b", "6")) EVENT("BOOKMARK", "{'metadata':{'resourceVersion':'8'}}"));
	STUB_REPLY(stub, "resourceVersion=8&watch", 200,
	           .body = EVENT("MODIFIED", POD("b", "9")) EVENT("DELETED", POD("a", "10")) EVENT("ERROR", EXPIRED));
	STUB_REPLY(stub, "resourceVersion=10&resourceVersionMatch=NotOlderThan", 200,
	           .body = LIST("'resourceVersion':'20'", POD("c", "19")));
	STUB_REPLY(stub, "resourceVersion=20&watch", 200, .hold = true);
	g_autoptr(Watcher) watcher = watcher_start(store, QUERY(.kind = KIND_POD, .may_lag = true));
	watcher_expect(watcher, "listing\nput a\ncurrent\nput b\nput b\ndelete a\nlisting\nput c\ncurrent\n");
}

TEST(the_first_objects_do_not_wait_for_a_slow_list)
{
	STUB_REPLY(stub, "resourceVersion=0 ", 429, .body = "storage is (re)initializing");
	STUB_REPLY(stub, "resourceVersion=0&watch", 200, .body = EVENT("ADDED", POD("a", "1")), .hold = true);
	g_autoptr(Watcher) watcher = watcher_start(store, QUERY(.kind = KIND_POD, .may_lag = true, .preview = true));
	watcher_expect(watcher, "listing\nput a\n");
	assert_int_equal(stub_count(stub, "allowWatchBookmarks"), 0);
}

#define STUB_TEST(name) cmocka_unit_test_setup_teardown(name, open_stub, close_stub)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		STUB_TEST(a_list_is_the_same_however_it_is_cut_into_pieces_and_pages),
		STUB_TEST(a_broken_list_is_never_taken_for_a_short_one),
		STUB_TEST(an_error_in_plain_text_does_not_prove_absence),
		STUB_TEST(a_proxys_page_is_no_verdict_on_a_permission_or_an_object),
		STUB_TEST(a_throttled_request_is_sent_again),
		STUB_TEST(an_old_server_is_asked_group_by_group_and_a_dead_group_is_reported),
		STUB_TEST(an_unserved_kind_is_not_looked_up_for_each_read_and_is_seen_once_it_comes),
		STUB_TEST(a_kind_that_was_unserved_is_not_called_empty_when_the_server_cannot_say),
		STUB_TEST(a_watch_resumes_from_its_last_version_and_lists_again_when_that_has_expired),
		STUB_TEST(the_first_objects_do_not_wait_for_a_slow_list),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
