#include "forward.h"

#include "loop.h"
#include "relay.h"
#include "resource.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

constexpr int DIAL_TIMEOUT_MS = 200;
constexpr int MOST_DESCRIPTORS = 8192;

/* One address and port of a listener. */
typedef struct {
	Watch watch;
	const Record *listener;
	char *address;
	int port;
	int failure; /* errno, when there is no socket */
	unsigned turn;
} Door;

static GHashTable *doors; /* a listener's record, to a GPtrArray */
static Tenant *simulated_tenant;
static unsigned open_doors, descriptors;

static const Frontend *frontend_of(const Record *record)
{
	const Kind *kind = kind_named(record->kind);
	return kind ? kind->behaviour->frontend : nullptr;
}

static int new_socket()
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

/* The loopback port that stands in for a back end, or 0. */
static int mapped_port(const Backend *backend)
{
	g_autofree char *exact = g_strdup_printf("%s:%d", backend->address, backend->port);
	g_autofree char *any = g_strdup_printf("*:%d", backend->port);
	const Record *mapping =
	    record_find(backend->account, "backends", exact) ?: record_find(backend->account, "backends", any);
	return mapping ? (int)json_get_int(mapping->data, "port", 0) : 0;
}

/* On loopback the answer comes at once, unless the server's backlog is full. */
static int dial(int port)
{
	struct sockaddr_in target = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	struct pollfd attempt = { .fd = new_socket(), .events = POLLOUT };
	if ((connect(attempt.fd, (struct sockaddr *)&target, sizeof target) == 0 || errno == EINPROGRESS) &&
	    poll(&attempt, 1, DIAL_TIMEOUT_MS) == 1 && attempt.revents == POLLOUT)
		return attempt.fd;
	close(attempt.fd);
	return -1;
}

bool backend_is_up(const Backend *backend)
{
	int port = mapped_port(backend);
	if (!port)
		return backend->machine;
	int fd = dial(port);
	return fd >= 0 && close(fd) == 0;
}

/* Takes the client if it returns true. */
static bool hand_over(const Door *door, int client, const Backend *backend)
{
	int port = mapped_port(backend);
	if (!port)
		return backend->machine && simulated_tenant && simulated_tenant(client, backend);
	int server = relay_count() < descriptors / 8 ? dial(port) : -1;
	if (server >= 0)
		relay_start(client, server, door);
	return server >= 0;
}

static void door_ready(Watch *watch)
{
	Door *door = (Door *)watch;
	struct sockaddr_in source = {};
	int client =
	    accept4(watch->fd, (struct sockaddr *)&source, &(socklen_t){ sizeof source }, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (client < 0)
		return;
	time_advance();
	const Frontend *frontend = frontend_of(door->listener);
	g_autoptr(GArray) backends = g_array_new(false, false, sizeof(Backend));
	if (frontend->admits(door->listener, inet_ntoa(source.sin_addr)))
		frontend->backends(door->listener, backends);
	for (guint tried = 0; tried < backends->len; tried++)
		if (hand_over(door, client, &g_array_index(backends, Backend, door->turn++ % backends->len)))
			return;
	setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
	close(client);
}

/* Gives errno. Half of the descriptors are kept for the API and for connections. */
static int door_bind(Door *door)
{
	if (open_doors >= descriptors / 2)
		return EMFILE;
	struct sockaddr_in local = { AF_INET, htons(door->port), { inet_addr(door->address) } };
	int fd = new_socket();
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, (struct sockaddr *)&local, sizeof local) != 0 || listen(fd, SOMAXCONN) != 0) {
		int failure = errno;
		close(fd);
		return failure;
	}
	door->watch = (Watch){ .fd = fd, .ready = door_ready };
	loop_watch(&door->watch, EPOLLIN);
	open_doors++;
	return 0;
}

static void door_free(void *data)
{
	Door *door = data;
	if (!door->failure) {
		relay_cut(door);
		close(door->watch.fd);
		open_doors--;
	}
	g_free(door->address);
	g_free(door);
}

static int port_of(const Record *listener)
{
	return (int)json_get_int(listener->data, frontend_of(listener)->port_field, 0);
}

static GPtrArray *wanted_addresses(const Record *listener)
{
	GPtrArray *addresses = g_ptr_array_new();
	if (!listener->removed && !json_is(listener->data, "protocol", "udp") &&
	    json_get_bool(settings(), "forwarding", true))
		frontend_of(listener)->addresses(listener, addresses);
	return addresses;
}

static void close_unwanted(const Record *listener)
{
	GPtrArray *own = g_hash_table_lookup(doors, listener);
	if (!own)
		return;
	g_autoptr(GPtrArray) wanted = wanted_addresses(listener);
	for (guint i = own->len; i-- > 0;) {
		const Door *door = own->pdata[i];
		if (door->failure || door->port != port_of(listener) ||
		    !g_ptr_array_find_with_equal_func(wanted, door->address, g_str_equal, nullptr))
			g_ptr_array_remove_index(own, i);
	}
	if (!own->len)
		g_hash_table_remove(doors, listener);
}

static gboolean has_address(const void *door, const void *address)
{
	return str_eq(((const Door *)door)->address, address);
}

static void open_wanted(const Record *listener)
{
	g_autoptr(GPtrArray) wanted = wanted_addresses(listener);
	ARRAY_EACH(const char, address, wanted) {
		GPtrArray *own = g_hash_table_lookup(doors, listener);
		if (!cidr_contains("127.0.0.0/8", address) ||
		    (own && g_ptr_array_find_with_equal_func(own, address, has_address, nullptr)))
			continue;
		if (!own) {
			own = g_ptr_array_new_with_free_func(door_free);
			g_hash_table_insert(doors, (Record *)listener, own);
		}
		Door *door = g_new(Door, 1);
		*door = (Door){ .listener = listener, .address = g_strdup(address), .port = port_of(listener) };
		door->failure = door_bind(door);
		g_ptr_array_add(own, door);
	}
}

void forward_sync(const GPtrArray *records)
{
	/* Closing comes first, since an address may have moved from one listener to another. */
	ARRAY_EACH(const Record, record, records)
		close_unwanted(record);
	ARRAY_EACH(const Record, record, records)
		if (frontend_of(record))
			open_wanted(record);
}

void forward_sync_all()
{
	g_autoptr(GPtrArray) all = records_all(nullptr, nullptr);
	forward_sync(all);
}

void forward_start(Tenant *tenant)
{
	struct rlimit limit = {};
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = MIN(limit.rlim_max, MOST_DESCRIPTORS);
	setrlimit(RLIMIT_NOFILE, &limit);
	descriptors = limit.rlim_cur;
	simulated_tenant = tenant;
	doors = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref);
	forward_sync_all();
}

cJSON *forward_status()
{
	cJSON *unbound = cJSON_CreateArray();
	g_autoptr(GList) lists = g_hash_table_get_values(doors);
	for (GList *list = lists; list; list = list->next)
		ARRAY_EACH(const Door, door, list->data)
			if (door->failure)
				cJSON_AddItemToArray(unbound, JSON_OBJECT({ "endpoint", json_strf("%s:%d", door->address, door->port) },
				                                          { "reason", json_str(g_strerror(door->failure)) }));
	return JSON_OBJECT({ "listening", json_int(open_doors) }, { "unbound", unbound });
}
