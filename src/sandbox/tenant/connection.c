/* Clients of simulated API servers: TLS and just enough HTTP/1.1, on the one thread. libmicrohttpd cannot be given a
 * certificate for each connection, nor check a client's, without a second TLS library. */
#include "../loop.h"
#include "../settings.h"
#include "tenant.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/timerfd.h>
#include <unistd.h>

constexpr int TICK_NS = 200'000'000;
constexpr int LARGEST_REQUEST = 4 << 20;
constexpr int LARGEST_BACKLOG = 64 << 20;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

typedef struct {
	Watch watch;
	SSL *tls;
	const char *account, *machine_kind;
	char *machine_id;
	const char *cluster; /* its id, interned */
	GString *in, *out;
	bool watching;
	Query watched;
} Connection;

static GPtrArray *connections;
static Watch ticker;

static Record *cluster_of(const Connection *connection)
{
	return cluster_served_by(record_find(connection->account, connection->machine_kind, connection->machine_id));
}

static void set_ticking(bool ticking)
{
	struct timespec interval = { .tv_nsec = ticking ? TICK_NS : 0 };
	timerfd_settime(ticker.fd, 0, &(struct itimerspec){ interval, interval }, nullptr);
}

static void connection_close(Connection *connection)
{
	g_ptr_array_remove_fast(connections, connection);
	SSL_free(connection->tls);
	close(connection->watch.fd);
	g_string_free(connection->in, true);
	g_string_free(connection->out, true);
	g_free(connection->machine_id);
	g_free(connection);
	if (!connections->len)
		set_ticking(false);
}

static void commit()
{
	g_autoptr(Error) err = state_commit();
	if (err) {
		g_printerr("slipway-sandbox: %s\n", err->message);
		state_rollback();
	}
}

static void send_chunk(Connection *connection, const char *text)
{
	if (*text)
		g_string_append_printf(connection->out, "%zx\r\n%s\r\n", strlen(text), text);
	loop_watch(&connection->watch, EPOLLIN | EPOLLOUT);
}

void watches_tell(const Record *cluster, const cJSON *before, const cJSON *after)
{
	ARRAY_EACH(Connection, connection, connections) {
		if (!connection->watching || !str_eq(connection->cluster, cluster->id) ||
		    !object_is(after ?: before, connection->watched.kind))
			continue;
		bool matched = before && query_matches(&connection->watched, before);
		bool matches = after && query_matches(&connection->watched, after);
		if (!matched && !matches)
			continue;
		g_autofree char *event = rest_event(!matches ? "DELETED" : matched ? "MODIFIED" : "ADDED", after ?: before);
		send_chunk(connection, event);
	}
}

static const char *header(char **lines, const char *name)
{
	size_t length = strlen(name);
	for (; *lines; lines++)
		if (g_ascii_strncasecmp(*lines, name, length) == 0 && (*lines)[length] == ':')
			return g_strstrip(*lines + length + 1);
	return "";
}

static char **split_path(const char *path)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) segments = g_strsplit(path, "/", -1);
	for (char **segment = segments; *segment; segment++) {
		g_autofree char *plain = g_uri_unescape_string(*segment, nullptr);
		if (!str_empty(plain))
			g_strv_builder_add(builder, plain);
	}
	return g_strv_builder_end(builder);
}

static bool answer(Connection *connection, char **lines, const char *body)
{
	g_auto(GStrv) words = g_strsplit(lines[0] ?: "", " ", 3);
	if (g_strv_length(words) != 3)
		return false;
	g_auto(GStrv) halves = g_strsplit(words[1], "?", 2);
	g_auto(GStrv) path = split_path(halves[0] ?: "");
	g_autoptr(GHashTable) query =
	    g_uri_parse_params(halves[0] && halves[1] ? halves[1] : "", -1, "&", G_URI_PARAMS_WWW_FORM, nullptr);
	KubeCall call = { cluster_of(connection),
		              words[0],
		              header(lines, "content-type"),
		              body,
		              path,
		              query,
		              SSL_get0_peer_certificate(connection->tls) != nullptr };
	if (!call.cluster || !query)
		return false;
	rest_serve(&call);
	commit();
	g_autofree char *reply = call.reply;
	g_string_append_printf(connection->out, "HTTP/1.1 %d Simulated\r\nContent-Type: application/json\r\n", call.status);
	if (!call.watching) {
		g_string_append_printf(connection->out, "Content-Length: %zu\r\n\r\n%s", strlen(reply), reply);
		return true;
	}
	connection->watching = true;
	connection->watched = call.watched;
	g_string_append(connection->out, "Transfer-Encoding: chunked\r\n\r\n");
	send_chunk(connection, reply);
	return true;
}

/* False when the connection is of no more use. */
static bool answer_all(Connection *connection)
{
	GString *in = connection->in;
	for (const char *end; !connection->watching && (end = strstr(in->str, "\r\n\r\n"));) {
		g_autofree char *head = g_strndup(in->str, end - in->str);
		g_auto(GStrv) lines = g_strsplit(head, "\r\n", -1);
		size_t start = strlen(head) + 4, length = g_ascii_strtoull(header(lines, "content-length"), nullptr, 10);
		if (length > LARGEST_REQUEST || *header(lines, "transfer-encoding"))
			return false;
		if (in->len < start + length)
			break;
		g_autofree char *body = g_strndup(in->str + start, length);
		g_string_erase(in, 0, (gssize)(start + length));
		if (!answer(connection, lines, body))
			return false;
	}
	return true;
}

static bool can_go_on(const Connection *connection, int result)
{
	int cause = SSL_get_error(connection->tls, result);
	ERR_clear_error();
	return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE;
}

static bool receive(Connection *connection)
{
	char piece[16384];
	int length;
	while ((length = SSL_read(connection->tls, piece, sizeof piece)) > 0)
		if (g_string_append_len(connection->in, piece, length)->len > 2 * LARGEST_REQUEST)
			return false;
	return can_go_on(connection, length);
}

static bool transmit(Connection *connection)
{
	GString *out = connection->out;
	while (out->len) {
		int length = SSL_write(connection->tls, out->str, (int)MIN(out->len, LARGEST_BACKLOG));
		if (length <= 0)
			return can_go_on(connection, length) && out->len < LARGEST_BACKLOG;
		g_string_erase(out, 0, length);
	}
	return true;
}

static void connection_ready(Watch *watch)
{
	Connection *connection = (Connection *)watch;
	time_advance();
	if (receive(connection) && answer_all(connection) && transmit(connection))
		loop_watch(watch, EPOLLIN | (connection->out->len || SSL_want_write(connection->tls) ? EPOLLOUT : 0));
	else
		connection_close(connection);
}

/* Machines boot by the clock, which only those who are connected can tell. */
static void tick(Watch *watch)
{
	uint64_t ticks;
	if (read(watch->fd, &ticks, sizeof ticks) < 0)
		return;
	time_advance();
	g_autoptr(GHashTable) accounts = g_hash_table_new(nullptr, nullptr);
	ARRAY_EACH(const Connection, connection, connections)
		if (g_hash_table_add(accounts, (char *)connection->account))
			machines_advance(connection->account);
	commit();
	for (guint i = connections->len; i-- > 0;)
		if (!cluster_of(connections->pdata[i]))
			connection_close(connections->pdata[i]);
}

static BIO *pem_of(const Record *cluster, const char *field)
{
	return BIO_new_mem_buf(json_get_str(cluster->data, field, ""), -1);
}

static SSL_CTX *context_new(const Record *cluster)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_mode(context,
	                 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_NO_AUTO_CHAIN);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
	g_autoptr(BIO) ca_pem = pem_of(cluster, "ca"), cert_pem = pem_of(cluster, "cert"), key_pem = pem_of(cluster, "key");
	g_autoptr(X509) ca = PEM_read_bio_X509(ca_pem, nullptr, nullptr, nullptr),
	                cert = PEM_read_bio_X509(cert_pem, nullptr, nullptr, nullptr);
	g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(key_pem, nullptr, nullptr, nullptr);
	X509_STORE_add_cert(SSL_CTX_get_cert_store(context), ca);
	SSL_CTX_use_cert_and_key(context, cert, key, nullptr, 1);
	return context;
}

/* Reading keys costs more than a handshake, and connections come in runs, so the last cluster's are kept. */
static SSL *tls_for(const Record *cluster, int client)
{
	static SSL_CTX *context;
	static char *made_from;
	g_autofree char *certificates =
	    g_strconcat(json_get_str(cluster->data, "ca", ""), json_get_str(cluster->data, "cert", ""), nullptr);
	if (!str_eq(certificates, made_from)) {
		SSL_CTX_free(context);
		context = context_new(cluster);
		str_replace(&made_from, g_steal_pointer(&certificates));
	}
	SSL *tls = SSL_new(context);
	SSL_set_fd(tls, client);
	SSL_set_accept_state(tls);
	return tls;
}

bool tenant_accept(int client, const Backend *backend)
{
	if (!connections) {
		connections = g_ptr_array_new();
		ticker = (Watch){ .fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), .ready = tick };
		loop_watch(&ticker, EPOLLIN);
	}
	machines_advance(backend->machine->account);
	commit();
	const Record *cluster = cluster_served_by(backend->machine);
	if (!cluster || backend->port != json_get_int(backend->machine->data, "_boot.port", 6443))
		return false;
	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	Connection *connection = g_new(Connection, 1);
	*connection = (Connection){
		.watch = { .fd = client, .ready = connection_ready },
		.tls = tls_for(cluster, client),
		.account = backend->machine->account,
		.machine_kind = backend->machine->kind,
		.machine_id = g_strdup(backend->machine->id),
		.cluster = str_intern(cluster->id),
		.in = g_string_new(nullptr),
		.out = g_string_new(nullptr),
	};
	if (!connections->len)
		set_ticking(true);
	g_ptr_array_add(connections, connection);
	loop_watch(&connection->watch, EPOLLIN);
	return true;
}
