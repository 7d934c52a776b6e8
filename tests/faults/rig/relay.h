/* One plain HTTP port in front of the sandbox and an API server, where a test decides what becomes of each call. */
#pragma once

#include "support/lab.h"

#include <slipway/base/http.h>

typedef struct {
	char *method, *path;
	GPtrArray *headers;
	GString *body;
	int socket;
	bool to_cloud;
} Call;
void call_free(Call *call);

/* Takes the call, on its connection's own thread. False closes the connection. */
typedef bool CallFn(Call *call);

/* Gives the listening socket. Call relay_accept whenever that is readable. */
int relay_open(CallFn *handle);
const char *relay_url();
/* Where calls that are not a cloud's go. It may be null. */
void relay_set_lab(const Lab *lab);
void relay_accept();
/* Once the client has ended: waits until none of its calls is under way. */
void relay_settle();

/* Sends the call on. Null if the server gave no reply. */
HttpReply *call_forward(const Call *call);
/* These two say whether the connection can be kept. headers each end with "\r\n". */
bool call_answer(const Call *call, int status, const char *headers, const char *body);
bool call_pass(const Call *call);
/* Waits until the client gives up. */
void call_ignore(const Call *call);

/* Passes on a watch until it ends. */
void call_stream(const Call *call);
/* Ends each open watch as an API server does when its version is too old. */
void relay_expire_watches();
