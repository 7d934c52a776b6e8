#include "stub.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
	Stub *stub;
	int socket;
	pthread_t thread;
} Connection;

struct Stub {
	int listener;
	char *url;
	pthread_t thread;
	GPtrArray *connections;
	_Atomic int accepted;
	pthread_mutex_t lock; /* for the rest */
	GArray *replies;
	GPtrArray *requests;
};

/* Its first line and headers, or null at the end of the connection. */
static char *read_request(int socket)
{
	g_autoptr(GString) head = g_string_new("");
	for (char byte; !g_str_has_suffix(head->str, "\r\n\r\n"); g_string_append_c(head, byte))
		if (read(socket, &byte, 1) != 1)
			return nullptr;
	const char *length = strstr(head->str, "Content-Length:");
	for (long left = length ? strtol(strchr(length, ':') + 1, nullptr, 10) : 0; left > 0; left--)
		if (read(socket, &(char){}, 1) != 1)
			return nullptr;
	return g_strdup(head->str);
}

/* Takes request. */
static StubReply choose(Stub *stub, char *request)
{
	LOCKED(&stub->lock);
	g_ptr_array_add(stub->requests, request);
	for (guint i = 0; i < stub->replies->len; i++) {
		StubReply reply = g_array_index(stub->replies, StubReply, i);
		if (!g_strstr_len(request, strcspn(request, "\r"), reply.to))
			continue;
		if (reply.once)
			g_array_remove_index(stub->replies, i);
		return reply;
	}
	return (StubReply){ .status = 404, .body = "404 page not found\n" };
}

static void send_reply(int socket, StubReply reply)
{
	g_autofree char *body = g_strdelimit(g_strdup(reply.body ? reply.body : ""), "'", '"');
	g_autoptr(GString) text = g_string_new("");
	g_string_printf(text, "HTTP/1.1 %d Scripted\r\nTransfer-Encoding: chunked\r\n%s\r\n", reply.status,
	                reply.headers ? reply.headers : "");
	for (const char *at = body; *at;) {
		int size = (int)strnlen(at, reply.piece ? reply.piece : G_MAXINT);
		g_string_append_printf(text, "%x\r\n%.*s\r\n", size, size, at);
		at += size;
	}
	dprintf(socket, "%s%s", text->str, reply.hold ? "" : "0\r\n\r\n");
}

static void *serve(void *data)
{
	const Connection *connection = data;
	for (char *request; (request = read_request(connection->socket));) {
		StubReply reply = choose(connection->stub, request);
		if (!reply.status)
			break;
		send_reply(connection->socket, reply);
	}
	shutdown(connection->socket, SHUT_RDWR);
	return nullptr;
}

static void *accept_all(void *data)
{
	Stub *stub = data;
	for (int socket; (socket = accept4(stub->listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
		Connection *connection = g_new(Connection, 1);
		*connection = (Connection){ stub, socket };
		stub->accepted++;
		connection->thread = thread_start(serve, connection);
		g_ptr_array_add(stub->connections, connection);
	}
	return nullptr;
}

Stub *stub_start()
{
	Stub *stub = g_new0(Stub, 1);
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	stub->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(stub->listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(stub->listener, SOMAXCONN), 0);
	assert_int_equal(getsockname(stub->listener, (struct sockaddr *)&address, &size), 0);
	stub->url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
	stub->connections = g_ptr_array_new_with_free_func(g_free);
	stub->replies = g_array_new(false, false, sizeof(StubReply));
	stub->requests = g_ptr_array_new_with_free_func(g_free);
	pthread_mutex_init(&stub->lock, nullptr);
	stub->thread = thread_start(accept_all, stub);
	return stub;
}

void stub_stop(Stub *stub)
{
	shutdown(stub->listener, SHUT_RDWR);
	pthread_join(stub->thread, nullptr);
	close(stub->listener);
	ARRAY_EACH(Connection, connection, stub->connections) {
		shutdown(connection->socket, SHUT_RDWR);
		pthread_join(connection->thread, nullptr);
		close(connection->socket);
	}
	g_ptr_array_unref(stub->connections);
	g_ptr_array_unref(stub->requests);
	g_array_unref(stub->replies);
	g_free(stub->url);
	g_free(stub);
}

const char *stub_url(const Stub *stub)
{
	return stub->url;
}

Store *stub_store(const Stub *stub)
{
	Store *store = nullptr;
	g_autofree char *text =
	    g_strdup_printf("current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
	                    "clusters: [{name: k, cluster: {server: '%s'}}]\n"
	                    "users: [{name: u, user: {token: only-for-tls}}]\n",
	                    stub_url(stub));
	assert_ok(store_open_untrusted("stub", text, &store));
	return store;
}

void stub_reply(Stub *stub, StubReply reply)
{
	LOCKED(&stub->lock);
	g_array_append_val(stub->replies, reply);
}

int stub_count(Stub *stub, const char *part)
{
	LOCKED(&stub->lock);
	int count = 0;
	ARRAY_EACH(const char, request, stub->requests)
		count += strstr(request, part) != nullptr;
	return count;
}

int stub_connections(Stub *stub)
{
	return stub->accepted;
}
