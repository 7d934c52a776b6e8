/* A scripted HTTP server on loopback, for replies that a real server gives only on a bad day. */
#pragma once

#include "check.h"

#include <slipway/store/store.h>

typedef struct Stub Stub;
Stub *stub_start();
void stub_stop(Stub *stub);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stub, stub_stop)
/* "http://127.0.0.1:PORT" */
const char *stub_url(const Stub *stub);
/* A store that takes it for an API server, as a user with the token "only-for-tls". The caller frees it. */
Store *stub_store(const Stub *stub);

typedef struct {
	const char *to;      /* part of the request's first line; the earliest reply that fits is used */
	int status;          /* 0 closes the connection without a reply */
	const char *headers; /* each ending with "\r\n" */
	const char *body;    /* in which ' stands for " */
	size_t piece;        /* if set, the body goes in chunks of this size */
	bool once, hold;     /* hold never ends the reply */
} StubReply;
/* Borrows the strings. A request that no reply fits gets a 404 in plain text. */
#define STUB_REPLY(stub, ...) stub_reply(stub, (StubReply){ __VA_ARGS__ })
void stub_reply(Stub *stub, StubReply reply);

/* How many requests so far have held this text in their first line or headers. */
int stub_count(Stub *stub, const char *part);
int stub_connections(Stub *stub);
