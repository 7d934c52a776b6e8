#include "relay.h"

#include "loop.h"

#include <slipway/base/util.h>

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct Relay Relay;

/* One socket, and what has been read from it but not yet written to the other. */
typedef struct {
	Watch watch;
	Relay *relay;
	char buffer[16384];
	size_t start, end;
	bool ended;
} Side;

struct Relay {
	Side sides[2];
	const void *owner;
	GList link;
};

static GQueue relays = G_QUEUE_INIT;

static void relay_free(Relay *relay)
{
	close(relay->sides[0].watch.fd);
	close(relay->sides[1].watch.fd);
	g_queue_unlink(&relays, &relay->link);
	g_free(relay);
}

static bool is_empty(const Side *side)
{
	return side->start == side->end;
}

/* False when the connection has broken. */
static bool pump(Side *from, const Side *to)
{
	if (is_empty(from) && !from->ended) {
		ssize_t count = recv(from->watch.fd, from->buffer, sizeof from->buffer, 0);
		if (count < 0)
			return errno == EAGAIN;
		from->start = 0;
		from->end = count;
		from->ended = count == 0;
		if (from->ended)
			shutdown(to->watch.fd, SHUT_WR);
	}
	if (is_empty(from))
		return true;
	ssize_t count = send(to->watch.fd, from->buffer + from->start, from->end - from->start, MSG_NOSIGNAL);
	from->start += MAX(count, 0);
	return count >= 0 || errno == EAGAIN;
}

static void await(Side *side, const Side *other)
{
	loop_watch(&side->watch, (is_empty(side) && !side->ended ? EPOLLIN : 0) | (is_empty(other) ? 0 : EPOLLOUT));
}

static void side_ready(Watch *watch)
{
	Relay *relay = ((Side *)watch)->relay;
	Side *a = &relay->sides[0], *b = &relay->sides[1];
	if (!pump(a, b) || !pump(b, a) || (a->ended && b->ended)) {
		relay_free(relay);
		return;
	}
	await(a, b);
	await(b, a);
}

void relay_start(int client, int server, const void *owner)
{
	Relay *relay = g_new0(Relay, 1);
	relay->owner = owner;
	relay->link.data = relay;
	g_queue_push_tail_link(&relays, &relay->link);
	for (int i = 0; i < 2; i++) {
		relay->sides[i].watch = (Watch){ .fd = i ? server : client, .ready = side_ready };
		relay->sides[i].relay = relay;
		loop_watch(&relay->sides[i].watch, EPOLLIN);
	}
}

void relay_cut(const void *owner)
{
	for (GList *link = relays.head, *next; link; link = next) {
		next = link->next;
		if (((Relay *)link->data)->owner == owner)
			relay_free(link->data);
	}
}

unsigned relay_count()
{
	return relays.length;
}
