/* Balancers that really forward TCP. Nothing is bound or dialled outside 127.0.0.0/8. */
#pragma once

#include "state.h"

typedef struct {
	const char *account;
	char address[16];
	int port;
	const Record *machine; /* the running instance or server that has the address, or null */
} Backend;

/* What a cloud says about one listening port: a NodeBalancer's config, or a load balancer's listener. The rules and
 * back ends are asked for at each connection, so they are never out of date. */
typedef struct {
	const char *port_field;
	void (*addresses)(const Record *listener, GPtrArray *addresses); /* adds borrowed strings */
	bool (*admits)(const Record *listener, const char *source);
	void (*backends)(const Record *listener, GArray *backends); /* adds each Backend that takes new connections */
} Frontend;

/* Serves, in this process, an admitted connection whose back end is a simulated machine. It takes the client's socket,
 * which does not block, by returning true. The back end is borrowed for the call. */
typedef bool Tenant(int client, const Backend *backend);

/* Without a tenant, such connections are closed. */
void forward_start(Tenant *tenant);
/* Opens and closes sockets to match these records, which need not be listeners. Call it before they are committed. */
void forward_sync(const GPtrArray *records);
void forward_sync_all();
/* {listening, unbound: [{endpoint, reason}]}. The caller owns it. */
cJSON *forward_status();

/* By a real connection where the back end is mapped to a loopback port; otherwise by its machine. */
bool backend_is_up(const Backend *backend);
