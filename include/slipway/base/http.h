/* HTTP for every client. One thread owns the curl multi handle; any other may call in. */
#pragma once

#include <slipway/base/error.h>

/* How to reach and trust one server. Everything is optional, and is copied by the calls that take it. */
typedef struct {
	const char *ca_pem; /* when set, the only roots trusted */
	const char *client_cert_pem, *client_key_pem;
	const char *server_name; /* the name to check the certificate against, when not the URL's */
	const char *proxy_url;   /* Null: the environment's, but never for loopback */
	bool insecure;
} HttpPeer;

/* Lets one thread end another's exchanges and pauses. Start it zeroed. */
typedef struct {
	bool cancelled;
	unsigned hurries;
} HttpCancel;

/* Gets a 2xx reply's body piece by piece, after an empty piece that marks its start. It runs on the HTTP thread, so
 * it must be quick and must not send. An error ends the exchange, and is its result. */
typedef Error *HttpSink(const char *piece, size_t length, void *data);

typedef struct {
	const char *method; /* Null is GET */
	const char *url;
	const char *const *headers; /* "Name: value", ending with null; one that holds a line break is refused */
	const char *body;
	size_t body_length;
	const HttpPeer *peer;
	const char *sigv4, *sigv4_credentials; /* libcurl's "aws:amz:REGION:SERVICE", and "KEY:SECRET" */
	int timeout_ms;                        /* for the whole exchange; 0 is 30 s */
	bool compressed;                       /* the reply may travel as gzip */
	HttpSink *sink;                        /* if set, takes the place of the body, which must begin in 65 s */
	void *sink_data;
	const HttpCancel *cancel;
	/* If set, this is fetched when the server has been silent for 10 s. Unless something arrives in 7 s more, all
	 * its exchanges fail, and the next uses a new connection. */
	const char *probe_url;
} HttpRequest;

typedef struct {
	int status;
	GHashTable *headers; /* by lower-case name; repeated ones are joined by line breaks */
	GString *body;
} HttpReply;

void http_reply_free(HttpReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpReply, http_reply_free)

/* Blocks until the reply is whole. Any status is success here; getting none is ERR_UNAVAILABLE, or ERR_DENIED when
 * the server's certificate is not trusted. Redirects are not followed, and a POST is never sent twice. Calls from
 * several threads run side by side, over one connection where the server has HTTP/2. */
Error *http_send(const HttpRequest *request, HttpReply **out);

/* Null when the reply lacks it. The name is in lower case. */
const char *http_header(const HttpReply *reply, const char *name);

/* Fails the exchanges and pauses that use it, now and later, with ERR_CANCELLED. */
void http_cancel(HttpCancel *cancel);
/* Ends early, with no error, the pauses that are using it now. */
void http_hurry(HttpCancel *cancel);
/* Waits before another try. cancel may be null. */
Error *http_pause(const HttpCancel *cancel, int ms);
