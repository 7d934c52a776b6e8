#include "server.h"

#include "api.h"
#include "loop.h"
#include "traffic.h"

#include <slipway/base/clock.h>

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>

constexpr int LARGEST_BODY = 8 << 20;
constexpr int64_t HELD = INT64_MAX;

typedef struct {
	struct MHD_Connection *connection;
	Call *call;
	const Api *api; /* set once the request is whole */
	cJSON *fault;
	int64_t entry, wake_ms;
	bool too_large, served, dropped;
} Exchange;

static struct MHD_Daemon *httpd;
static Watch httpd_watch;
static GPtrArray *waiting;
static bool resumed; /* libmicrohttpd has to be run again after that, and does not ask to be */

static void serve(Exchange *exchange)
{
	if (!exchange->served)
		api_run(exchange->api, exchange->call);
	exchange->served = true;
}

static void conclude(Exchange *exchange)
{
	exchange->dropped = json_get_bool(exchange->fault, "drop", false);
	if (json_get(exchange->fault, "status"))
		fault_reply(exchange->fault, exchange->api, exchange->call);
	else if (!exchange->dropped)
		serve(exchange);
	traffic_answered(exchange->entry, exchange->dropped ? 0 : exchange->call->status);
}

/* False when the request has to wait. */
static bool begin(Exchange *exchange)
{
	Call *call = exchange->call;
	call_prepare(call);
	exchange->api = api_for(call);
	if (exchange->api != &control_api && !call->direct) {
		exchange->entry = traffic_record(call);
		exchange->fault = fault_for(call);
	}
	if (exchange->too_large) {
		cJSON_Delete(exchange->fault);
		exchange->fault = JSON_OBJECT({ "status", json_int(MHD_HTTP_CONTENT_TOO_LARGE) });
	}
	const cJSON *fault = exchange->fault;
	if (json_get_bool(fault, "after", json_get_bool(fault, "drop", false)))
		serve(exchange);
	if (!json_get_bool(fault, "hold", false) && !json_get(fault, "delay_ms")) {
		conclude(exchange);
		return true;
	}
	exchange->wake_ms = json_get_bool(fault, "hold", false) ? HELD : clock_ms() + json_get_int(fault, "delay_ms", 0);
	g_ptr_array_add(waiting, exchange);
	MHD_suspend_connection(exchange->connection);
	return false;
}

/* The request takes effect here, not in the handler, which is never called again if the client has gone. */
static void wake(int64_t from_ms, int64_t to_ms, bool proceed)
{
	for (guint i = 0; i < waiting->len;) {
		Exchange *exchange = waiting->pdata[i];
		if (exchange->wake_ms < from_ms || exchange->wake_ms > to_ms) {
			i++;
			continue;
		}
		g_ptr_array_remove_index(waiting, i);
		if (proceed)
			conclude(exchange);
		else
			exchange->dropped = true;
		MHD_resume_connection(exchange->connection);
		resumed = true;
	}
}

void server_release(bool proceed)
{
	wake(HELD, HELD, proceed);
}

int server_held()
{
	int count = 0;
	ARRAY_EACH(const Exchange, exchange, waiting)
		count += exchange->wake_ms == HELD;
	return count;
}

static enum MHD_Result send_reply(const Exchange *exchange)
{
	Call *call = exchange->call;
	if (call->reply) {
		g_autofree char *json = json_print(call->reply);
		reply_text(call, "application/json", g_string_new(json));
	}
	const GString *text = call->reply_text;
	struct MHD_Response *response =
	    MHD_create_response_from_buffer(text ? text->len : 0, text ? text->str : nullptr, MHD_RESPMEM_MUST_COPY);
	JSON_EACH(header, call->reply_headers, "") {
		g_autofree char *number = json_print(header);
		MHD_add_response_header(response, header->string, json_get_str(header, "", number));
	}
	enum MHD_Result result = MHD_queue_response(exchange->connection, call->status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result collect(void *data, enum MHD_ValueKind kind, const char *key, const char *value)
{
	const Call *call = data;
	g_autofree char *name = kind == MHD_HEADER_KIND ? g_ascii_strdown(key, -1) : g_utf8_make_valid(key, -1);
	g_autofree char *text = g_utf8_make_valid(value ?: "", -1);
	json_set_member(kind == MHD_HEADER_KIND ? call->headers : call->query, name, json_str(text));
	return MHD_YES;
}

static enum MHD_Result handle(void *, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *, const char *data, size_t *size, void **slot)
{
	Exchange *exchange = *slot;
	if (!exchange) {
		*slot = exchange = g_new(Exchange, 1);
		*exchange = (Exchange){ connection, call_new(method, path) };
		MHD_get_connection_values(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, collect, exchange->call);
		return MHD_YES;
	}
	if (*size) {
		exchange->too_large |= exchange->call->text->len + *size > LARGEST_BODY;
		if (!exchange->too_large)
			g_string_append_len(exchange->call->text, data, (gssize)*size);
		*size = 0;
		return MHD_YES;
	}
	if (!exchange->api && !begin(exchange))
		return MHD_YES;
	return exchange->dropped ? MHD_NO : send_reply(exchange);
}

static void finish(void *, struct MHD_Connection *, void **slot, enum MHD_RequestTerminationCode)
{
	Exchange *exchange = g_steal_pointer(slot);
	if (!exchange)
		return;
	call_free(exchange->call);
	cJSON_Delete(exchange->fault);
	g_free(exchange);
}

Error *server_start(int port)
{
	struct sockaddr_in local = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	httpd =
	    MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, port, nullptr, nullptr, handle, nullptr,
	                     MHD_OPTION_SOCK_ADDR, &local, MHD_OPTION_NOTIFY_COMPLETED, finish, nullptr, MHD_OPTION_END);
	if (!httpd)
		return error_new(ERR_FAILED, "listen on 127.0.0.1:%d: %s", port, g_strerror(errno));
	waiting = g_ptr_array_new();
	httpd_watch.fd = MHD_get_daemon_info(httpd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	loop_watch(&httpd_watch, EPOLLIN);
	return nullptr;
}

int server_port()
{
	return MHD_get_daemon_info(httpd, MHD_DAEMON_INFO_BIND_PORT)->port;
}

void server_turn()
{
	MHD_UNSIGNED_LONG_LONG wanted = 0;
	int64_t timeout = MHD_get_timeout(httpd, &wanted) == MHD_YES ? (int64_t)wanted : INT_MAX, now = clock_ms();
	ARRAY_EACH(const Exchange, exchange, waiting)
		timeout = CLAMP(exchange->wake_ms - now, 0, timeout);
	loop_wait(resumed ? 0 : (int)timeout);
	wake(0, clock_ms(), true);
	resumed = false;
	MHD_run(httpd);
}
