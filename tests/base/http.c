/* The HTTP client, against a scripted server. Also runs under ThreadSanitizer. */
#include "support/process.h"
#include "support/stub.h"

#include <slipway/base/http.h>

static Error *send_to(const Stub *stub, HttpRequest request, HttpReply **out)
{
	g_autofree char *url = g_strconcat(stub_url(stub), request.url, nullptr);
	request.url = url;
	g_autoptr(HttpReply) unwanted = nullptr;
	return http_send(&request, out ? out : &unwanted);
}

TEST(any_status_is_a_reply_and_redirects_are_not_followed)
{
	g_autoptr(Stub) stub = stub_start();
	STUB_REPLY(stub, "GET /a", 302, "Location: /b\r\nX-Note: one\r\nx-note:two\r\n", "moved");
	g_autoptr(HttpReply) reply = nullptr;
	assert_ok(send_to(stub, (HttpRequest){ .url = "/a" }, &reply));
	assert_int_equal(reply->status, 302);
	assert_string_equal(reply->body->str, "moved");
	assert_string_equal(http_header(reply, "x-note"), "one\ntwo");
	assert_int_equal(stub_count(stub, "GET"), 1);
}

TEST(a_post_whose_reply_is_lost_is_not_sent_again)
{
	g_autoptr(Stub) stub = stub_start();
	STUB_REPLY(stub, "GET", 200);
	STUB_REPLY(stub, "POST", 0, .once = true);
	STUB_REPLY(stub, "POST", 201);
	assert_ok(send_to(stub, (HttpRequest){ .url = "/keep-the-connection" }, nullptr));
	assert_error(send_to(stub, (HttpRequest){ .method = "POST", .url = "/" }, nullptr), ERR_UNAVAILABLE,
	             "without a reply");
	assert_int_equal(stub_count(stub, "POST"), 1);
}

TEST(only_a_named_proxy_is_used_for_loopback)
{
	g_autoptr(Stub) server = stub_start();
	g_autoptr(Stub) proxy = stub_start();
	g_setenv("http_proxy", stub_url(proxy), true);
	g_unsetenv("NO_PROXY");
	g_unsetenv("no_proxy");
	assert_ok(send_to(server, (HttpRequest){ .url = "/direct" }, nullptr));
	assert_int_equal(stub_count(server, "/direct"), 1);

	g_setenv("no_proxy", "*", true);
	assert_ok(
	    send_to(server, (HttpRequest){ .url = "/by", .peer = &(HttpPeer){ .proxy_url = stub_url(proxy) } }, nullptr));
	assert_int_equal(stub_count(proxy, "/by"), 1);
	assert_int_equal(stub_count(server, "/by"), 0);
	HttpRequest stranded = { .url = "/", .peer = &(HttpPeer){ .proxy_url = "http://127.0.0.1:1" } };
	assert_error(send_to(server, stranded, nullptr), ERR_UNAVAILABLE, "cannot reach the proxy");
}

TEST(bad_requests_are_refused_before_anything_is_sent)
{
	g_autoptr(Stub) stub = stub_start();
	HttpRequest split = { .url = "/", .headers = ARGV("Authorization: Bearer a\r\nX-Other: b") };
	assert_error(send_to(stub, split, nullptr), ERR_INVALID, "the header Authorization holds a line break");
	assert_error(send_to(stub, (HttpRequest){ .url = "/a b" }, nullptr), ERR_INVALID, "not a valid URL");
	g_autofree char *file = g_strconcat("file://", scratch_file("plain", "text"), nullptr);
	assert_error(http_send(&(HttpRequest){ .url = file }, nullptr), ERR_INVALID, "must start with https://");
	assert_int_equal(stub_count(stub, "GET"), 0);
}

static Error *cancel_on_first_byte(const char *, size_t length, void *cancel)
{
	if (length)
		http_cancel(cancel);
	return nullptr;
}

TEST(a_reply_that_never_ends_is_timed_out_or_cancelled)
{
	g_autoptr(Stub) stub = stub_start();
	STUB_REPLY(stub, "GET", 200, .body = "start", .hold = true);
	assert_error(send_to(stub, (HttpRequest){ .url = "/", .timeout_ms = 50 }, nullptr), ERR_UNAVAILABLE, "timed out");
	HttpCancel cancel = {};
	HttpRequest request = { .url = "/", .sink = cancel_on_first_byte, .sink_data = &cancel, .cancel = &cancel };
	assert_error(send_to(stub, request, nullptr), ERR_CANCELLED, "");
	assert_error(http_pause(&cancel, 600000), ERR_CANCELLED, "");
}

typedef struct {
	Stub *stub;
	HttpCancel end;
} Streams;

static void *follow_stream(void *data)
{
	Streams *streams = data;
	error_free(send_to(streams->stub, (HttpRequest){ .url = "/stream", .cancel = &streams->end }, nullptr));
	return nullptr;
}

TEST(a_connection_is_kept_however_many_others_are_in_use)
{
	g_autoptr(Stub) stub = stub_start();
	STUB_REPLY(stub, "/stream", 200, .hold = true);
	Streams streams = { stub };
	pthread_t threads[150];
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		threads[i] = thread_start(follow_stream, &streams);
	assert_eventually(stub_count(stub, "/stream") == G_N_ELEMENTS(threads));
	for (int i = 0; i < 5; i++)
		assert_ok(send_to(stub, (HttpRequest){ .url = "/" }, nullptr));
	int connections = stub_connections(stub);
	http_cancel(&streams.end);
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		pthread_join(threads[i], nullptr);
	assert_int_equal(connections, G_N_ELEMENTS(threads) + 1);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_status_is_a_reply_and_redirects_are_not_followed),
		cmocka_unit_test(a_post_whose_reply_is_lost_is_not_sent_again),
		cmocka_unit_test(only_a_named_proxy_is_used_for_loopback),
		cmocka_unit_test(bad_requests_are_refused_before_anything_is_sent),
		cmocka_unit_test(a_reply_that_never_ends_is_timed_out_or_cancelled),
		cmocka_unit_test(a_connection_is_kept_however_many_others_are_in_use),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
