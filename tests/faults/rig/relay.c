#include "relay.h"

#include "support/sandbox.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPIRED                                                                                                        \
	"{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"apiVersion\":\"v1\",\"status\":\"Failure\","                \
	"\"message\":\"too old resource version\",\"reason\":\"Expired\",\"code\":410}}\n"
constexpr int LONGEST_CALL_MS = 600'000;

typedef struct {
	int socket;
	pthread_t thread;
	HttpCancel end_watch;
	_Atomic bool watching;
} Connection;

static int listener;
static char *url, *server;
static HttpPeer admin;
static CallFn *handler;
static GPtrArray *connections;
static pthread_mutex_t connections_lock = PTHREAD_MUTEX_INITIALIZER;
static thread_local Connection *this_connection;

void call_free(Call *call)
{
	g_free(call->method);
	g_free(call->path);
	g_ptr_array_unref(call->headers);
	g_string_free(call->body, true);
	g_free(call);
}

static bool is_passed_on(const char *header)
{
	return !g_str_has_prefix(header, "Host:") && !g_str_has_prefix(header, "Accept-Encoding:");
}

/* Null at the end of the connection. */
static Call *read_call(FILE *input, int socket)
{
	char line[8192];
	g_auto(GStrv) words = fgets(line, sizeof line, input) ? g_strsplit(line, " ", 3) : nullptr;
	if (!words || g_strv_length(words) < 3)
		return nullptr;
	Call *call = g_new(Call, 1);
	*call = (Call){ g_strdup(words[0]), g_strdup(words[1]), g_ptr_array_new_null_terminated(8, g_free, true),
		            g_string_new(""), socket };
	call->to_cloud = g_str_has_prefix(call->path, "/v1/") || g_str_has_prefix(call->path, "/v4");
	while (fgets(line, sizeof line, input) && *g_strchomp(line))
		if (g_str_has_prefix(line, "Content-Length:"))
			g_string_set_size(call->body, strtoul(strchr(line, ':') + 1, nullptr, 10));
		else if (is_passed_on(line))
			g_ptr_array_add(call->headers, g_strdup(line));
	if (!*line && fread(call->body->str, 1, call->body->len, input) == call->body->len)
		return call;
	call_free(call);
	return nullptr;
}

static void *serve(void *connection)
{
	this_connection = connection;
	int socket = this_connection->socket;
	FILE *input = fdopen(dup(socket), "r");
	for (Call *call; (call = read_call(input, socket)) && handler(call);)
		continue;
	shutdown(socket, SHUT_RDWR);
	fclose(input);
	return nullptr;
}

int relay_open(CallFn *handle)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, SOMAXCONN), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
	handler = handle;
	connections = g_ptr_array_new_with_free_func(g_free);
	return listener;
}

const char *relay_url()
{
	return url;
}

static const char *lab_text(const Lab *lab, const char *name)
{
	g_autofree char *text = nullptr;
	assert_true(g_file_get_contents(lab_file(lab, name), &text, nullptr, nullptr));
	return str_intern(text);
}

void relay_set_lab(const Lab *lab)
{
	str_replace(&server, lab ? g_strdup(lab_server(lab)) : nullptr);
	if (lab)
		admin = (HttpPeer){ lab_text(lab, "ca.crt"), lab_text(lab, "admin.crt"), lab_text(lab, "admin.key") };
}

void relay_accept()
{
	LOCKED(&connections_lock);
	for (int socket; (socket = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
		Connection *connection = g_new0(Connection, 1);
		connection->socket = socket;
		connection->thread = thread_start(serve, connection);
		g_ptr_array_add(connections, connection);
	}
}

void relay_settle()
{
	relay_accept();
	ARRAY_EACH(Connection, connection, connections)
		http_cancel(&connection->end_watch);
	ARRAY_EACH(Connection, connection, connections) {
		pthread_join(connection->thread, nullptr);
		close(connection->socket);
	}
	g_ptr_array_set_size(connections, 0);
}

void relay_expire_watches()
{
	LOCKED(&connections_lock);
	ARRAY_EACH(Connection, connection, connections)
		if (connection->watching)
			http_cancel(&connection->end_watch);
}

static Error *send_on(const Call *call, HttpRequest request, HttpReply **out)
{
	g_autofree char *target = g_strconcat(call->to_cloud ? sandbox_address() : server, call->path, nullptr);
	request.method = call->method;
	request.url = target;
	request.headers = (const char *const *)call->headers->pdata;
	request.body = call->body->len ? call->body->str : nullptr;
	request.body_length = call->body->len;
	request.peer = call->to_cloud ? nullptr : &admin;
	request.timeout_ms = LONGEST_CALL_MS;
	return http_send(&request, out);
}

HttpReply *call_forward(const Call *call)
{
	HttpReply *reply = nullptr;
	error_free(send_on(call, (HttpRequest){}, &reply));
	return reply;
}

static bool send_text(int socket, const char *text)
{
	return send(socket, text, strlen(text), MSG_NOSIGNAL) == (ssize_t)strlen(text);
}

bool call_answer(const Call *call, int status, const char *headers, const char *body)
{
	g_autofree char *text =
	    g_strdup_printf("HTTP/1.1 %d Relayed\r\nContent-Length: %zu\r\n%s\r\n%s", status, strlen(body), headers, body);
	return send_text(call->socket, text);
}

static bool answer_with(const Call *call, const HttpReply *reply)
{
	g_autoptr(GString) headers = g_string_new("");
	for (const char *const *name = ARGV("content-type", "etag", "retry-after"); *name; name++)
		if (http_header(reply, *name))
			g_string_append_printf(headers, "%s: %s\r\n", *name, http_header(reply, *name));
	return call_answer(call, reply->status, headers->str, reply->body->str);
}

bool call_pass(const Call *call)
{
	g_autoptr(HttpReply) reply = call_forward(call);
	return reply && answer_with(call, reply);
}

void call_ignore(const Call *call)
{
	poll(&(struct pollfd){ .fd = call->socket, .events = POLLRDHUP }, 1, -1);
}

/* The reply ends with the connection, so it needs no framing. */
static Error *pass_piece(const char *piece, size_t length, void *data)
{
	Connection *connection = data;
	bool sent = connection->watching ? send(connection->socket, piece, length, MSG_NOSIGNAL) == (ssize_t)length
	                                 : send_text(connection->socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
	connection->watching = true;
	return sent ? nullptr : error_new(ERR_UNAVAILABLE, "the client has gone");
}

void call_stream(const Call *call)
{
	g_autoptr(HttpReply) reply = nullptr;
	HttpRequest request = { .sink = pass_piece, .sink_data = this_connection, .cancel = &this_connection->end_watch };
	g_autoptr(Error) err = send_on(call, request, &reply);
	if (error_is(err, ERR_CANCELLED))
		send_text(call->socket, EXPIRED);
	else if (reply && !this_connection->watching)
		answer_with(call, reply);
}
