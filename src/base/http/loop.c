/* The thread that owns the multi handle, and the calls that hand it work. Only it touches libcurl's handles. */
#include "exchange.h"

#include <slipway/base/clock.h>
#include <slipway/base/util.h>

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

constexpr int DEFAULT_TIMEOUT_MS = 30'000;
/* A stream may last for long, but an API server begins one, or gives up itself, within a minute. */
constexpr int STREAM_BEGINS_MS = 65'000;
constexpr int SILENCE_MS = 10'000;
constexpr int PROBE_PATIENCE_MS = 7000;
constexpr int LONGEST_SLEEP_MS = 3'600'000;
/* Those in use count too, and each tenant has one. Past this, every request ends by closing a connection. */
constexpr long CONNECTIONS_KEPT = 16384;

/* What the running calls to one origin share. */
typedef struct {
	int calls;
	int64_t replied_ms; /* by a call that has ended */
	int64_t probed_ms;
} Server;

/* On its caller's stack, but for a probe, which nobody waits for. */
typedef struct {
	HttpRequest request;
	Exchange exchange;
	Server *server;
	int64_t began_ms, deadline_ms;
	bool probe, finished;
	pthread_cond_t wake;
} Call;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cancellation = PTHREAD_COND_INITIALIZER;
static GQueue arrivals = G_QUEUE_INIT;
static bool stopping, flag_raised;
static CURLM *multi;
static int sockets, doorbell; /* epoll, so that a change costs only its own connection; and an eventfd */
static pthread_t thread;
static pid_t owner;
/* The thread's own, and so not under the lock. */
static GPtrArray *running;  /* Call * */
static GHashTable *servers; /* by origin */
static int64_t duties_ms;   /* no call has a deadline or a probe due sooner */

/* With the lock held. */
static Error *check_cancelled(const HttpCancel *cancel)
{
	return stopping || (cancel && cancel->cancelled) ? error_new(ERR_CANCELLED, "cancelled") : nullptr;
}

static const char *origin_of(const Call *call)
{
	return call->exchange.origin ?: "";
}

static void join_server(Call *call)
{
	call->server = g_hash_table_lookup(servers, origin_of(call));
	if (!call->server) {
		call->server = g_new0(Server, 1);
		g_hash_table_insert(servers, g_strdup(origin_of(call)), call->server);
	}
	call->server->calls++;
}

static void leave_server(const Call *call)
{
	if (call->exchange.reply->status)
		call->server->replied_ms = MAX(call->server->replied_ms, call->exchange.heard_ms);
	if (--call->server->calls == 0)
		g_hash_table_remove(servers, origin_of(call));
}

static void finish(Call *call)
{
	g_ptr_array_remove_fast(running, call);
	curl_multi_remove_handle(multi, call->exchange.easy);
	leave_server(call);
	HttpReply *reply = g_steal_pointer(&call->exchange.reply);
	Error *err = g_steal_pointer(&call->exchange.error);
	exchange_close(&call->exchange);
	call->exchange = (Exchange){ .reply = reply, .error = err };
	if (call->probe) {
		exchange_close(&call->exchange);
		g_free(call);
		return;
	}
	LOCKED(&lock);
	call->finished = true;
	pthread_cond_signal(&call->wake);
}

static int64_t expiry_ms(const Call *call)
{
	bool unanswered = call->request.sink && !call->exchange.reply->status;
	return unanswered ? MIN(call->deadline_ms, call->began_ms + STREAM_BEGINS_MS) : call->deadline_ms;
}

static int64_t next_duty_ms(const Call *call)
{
	int64_t quiet_since_ms = MAX(call->exchange.heard_ms, MAX(call->server->replied_ms, call->server->probed_ms));
	return call->request.probe_url ? MIN(expiry_ms(call), quiet_since_ms + SILENCE_MS) : expiry_ms(call);
}

static void start(Call *call)
{
	call->exchange.error = exchange_open(&call->exchange, &call->request);
	join_server(call);
	call->began_ms = clock_ms();
	call->deadline_ms = call->began_ms + (call->request.timeout_ms ? call->request.timeout_ms : DEFAULT_TIMEOUT_MS);
	duties_ms = MIN(duties_ms, next_duty_ms(call));
	g_ptr_array_add(running, call);
	curl_easy_setopt(call->exchange.easy, CURLOPT_PRIVATE, call);
	if (call->exchange.error)
		finish(call);
	else
		curl_multi_add_handle(multi, call->exchange.easy);
}

/* libcurl would go on using an HTTP/2 connection whose streams time out. */
static void give_up(Call *call)
{
	curl_easy_setopt(call->exchange.easy, CURLOPT_FORBID_REUSE, 1L);
	if (!call->exchange.error)
		call->exchange.error = error_new(ERR_UNAVAILABLE, "%s is not answering: timed out", call->exchange.origin);
}

static bool heard_since(const Call *call, int64_t since_ms)
{
	ARRAY_EACH(const Call, other, running)
		if (other->server == call->server && other->exchange.reply->status && other->exchange.heard_ms > since_ms)
			return true;
	return call->server->replied_ms > since_ms;
}

static void expire(Call *call)
{
	give_up(call);
	if (!call->probe || heard_since(call, call->deadline_ms - PROBE_PATIENCE_MS))
		return;
	ARRAY_EACH(Call, other, running) {
		if (other->server != call->server)
			continue;
		give_up(other);
		other->exchange.error->silent_ms = SILENCE_MS + PROBE_PATIENCE_MS;
	}
}

/* One probe serves all of a server's exchanges. It borrows from the request only while it is opened. */
static void start_probe(const Call *silent)
{
	silent->server->probed_ms = clock_ms();
	Call *probe = g_new0(Call, 1);
	probe->probe = true;
	probe->request = (HttpRequest){ .url = silent->request.probe_url,
		                            .headers = silent->request.headers,
		                            .peer = silent->request.peer,
		                            .timeout_ms = PROBE_PATIENCE_MS };
	start(probe);
}

static void keep_time()
{
	int64_t now = clock_ms();
	ARRAY_EACH(Call, call, running) {
		if (now >= expiry_ms(call))
			expire(call);
		else if (now >= next_duty_ms(call) && !call->exchange.error)
			start_probe(call);
	}
}

static void finish_failed()
{
	for (guint i = running->len; i-- > 0;)
		if (((Call *)running->pdata[i])->exchange.error)
			finish(running->pdata[i]);
}

/* The one walk over every call, of which there may be thousands: only for a cancellation or a time that has come. */
static void do_duties()
{
	pthread_mutex_lock(&lock);
	ARRAY_EACH(Call, call, running)
		if (!call->exchange.error)
			call->exchange.error = check_cancelled(call->request.cancel);
	pthread_mutex_unlock(&lock);
	keep_time();
	finish_failed();
	duties_ms = INT64_MAX;
	ARRAY_EACH(const Call, call, running)
		duties_ms = MIN(duties_ms, next_duty_ms(call));
}

/* False once the program is stopping. */
static bool take_orders()
{
	pthread_mutex_lock(&lock);
	GQueue arrived = arrivals;
	g_queue_init(&arrivals);
	bool go_on = !stopping;
	duties_ms = flag_raised ? 0 : duties_ms;
	flag_raised = false;
	pthread_mutex_unlock(&lock);
	for (Call *call; (call = g_queue_pop_head(&arrived));)
		start(call);
	return go_on;
}

static void transfer(curl_socket_t socket, int ready)
{
	int count = 0;
	curl_multi_socket_action(multi, socket, ready, &count);
	for (CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
		char *private = nullptr;
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);
		Call *call = (Call *)private;
		exchange_settle(&call->exchange, message->data.result);
		finish(call);
	}
}

static int on_socket(CURL *, curl_socket_t socket, int wanted, void *, void *)
{
	struct epoll_event event = { .events =
		                             (wanted & CURL_POLL_IN ? EPOLLIN : 0) | (wanted & CURL_POLL_OUT ? EPOLLOUT : 0),
		                         .data.fd = socket };
	if (wanted == CURL_POLL_REMOVE)
		epoll_ctl(sockets, EPOLL_CTL_DEL, socket, nullptr);
	else if (epoll_ctl(sockets, EPOLL_CTL_MOD, socket, &event) != 0)
		epoll_ctl(sockets, EPOLL_CTL_ADD, socket, &event);
	return 0;
}

static int sleep_ms()
{
	long curl_ms = -1;
	curl_multi_timeout(multi, &curl_ms);
	return (int)CLAMP(duties_ms - clock_ms(), 0, curl_ms < 0 ? LONGEST_SLEEP_MS : curl_ms);
}

static void await_and_transfer()
{
	struct epoll_event events[64];
	int count = epoll_wait(sockets, events, G_N_ELEMENTS(events), sleep_ms());
	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == doorbell)
			eventfd_read(doorbell, &(eventfd_t){});
		else
			transfer(events[i].data.fd, (events[i].events & ~EPOLLOUT ? CURL_CSELECT_IN : 0) |
			                                (events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
	}
	transfer(CURL_SOCKET_TIMEOUT, 0);
}

static void *run(void *)
{
	for (; take_orders(); await_and_transfer())
		if (clock_ms() >= duties_ms)
			do_duties();
	do_duties();
	return nullptr;
}

static void raise_flag(bool *flag)
{
	LOCKED(&lock);
	*flag = flag_raised = true;
	pthread_cond_broadcast(&cancellation);
	if (multi)
		eventfd_write(doorbell, 1);
}

/* OpenSSL frees its state at exit, which must not happen under a running transfer. */
static void stop_thread()
{
	if (getpid() != owner)
		return;
	raise_flag(&stopping);
	pthread_join(thread, nullptr);
}

static void start_thread()
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
	sockets = epoll_create1(EPOLL_CLOEXEC);
	doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (epoll_ctl(sockets, EPOLL_CTL_ADD, doorbell, &(struct epoll_event){ EPOLLIN, { .fd = doorbell } }) != 0)
		g_error("wait for the network: %s", g_strerror(errno));
	multi = curl_multi_init();
	curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
	curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, CONNECTIONS_KEPT);
	running = g_ptr_array_new();
	servers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	owner = getpid();
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	thread = thread_start(run, nullptr);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
	atexit(stop_thread);
}

Error *http_send(const HttpRequest *request, HttpReply **out)
{
	Call call = { .request = *request, .wake = PTHREAD_COND_INITIALIZER };
	LOCKED(&lock);
	TRY(check_cancelled(request->cancel));
	if (!multi)
		start_thread();
	g_queue_push_tail(&arrivals, &call);
	eventfd_write(doorbell, 1);
	while (!call.finished)
		pthread_cond_wait(&call.wake, &lock);
	pthread_cond_destroy(&call.wake);
	if (call.exchange.error)
		http_reply_free(call.exchange.reply);
	else
		*out = call.exchange.reply;
	return call.exchange.error;
}

void http_cancel(HttpCancel *cancel)
{
	raise_flag(&cancel->cancelled);
}

void http_hurry(HttpCancel *cancel)
{
	LOCKED(&lock);
	cancel->hurries++;
	pthread_cond_broadcast(&cancellation);
}

Error *http_pause(const HttpCancel *cancel, int ms)
{
	LOCKED(&lock);
	unsigned hurries = cancel ? cancel->hurries : 0;
	for (int64_t until = clock_ms() + ms; clock_ms() < until && (!cancel || cancel->hurries == hurries);) {
		TRY(check_cancelled(cancel));
		clock_wait(&cancellation, &lock, until);
	}
	return check_cancelled(cancel);
}
