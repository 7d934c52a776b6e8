/* HTTP for every client. One thread owns the curl multi handle; any other may call in. */
#pragma once

#include <slipway/base/error.h>

/* How to reach and trust one server. Everything is optional, and is copied by the calls that take it. */
typedef struct {
	const char *ca_pem; /* when set, the only roots trusted */
	const char *client_cert_pem, *client_key_pem;
	const char *server_name; /* the name to check the certificate against, when not the URL's */
	const char *proxy_url;   /* NULL: the environment's, but never for loopback */
	bool insecure;
} HttpPeer;

typedef struct {
	const char *method; /* NULL is GET */
	const char *url;
	const char *const *headers; /* "Name: value", ending with NULL; one that holds a line break is refused */
	const char *body;
	size_t body_length;
	const HttpPeer *peer;
	const char *sigv4, *sigv4_credentials; /* libcurl's "aws:amz:REGION:SERVICE", and "KEY:SECRET" */
	int timeout_ms;                        /* for the whole exchange; 0 is 30 s */
} HttpRequest;

typedef struct {
	int status;
	GHashTable *headers; /* by lower-case name; repeated ones are joined by line breaks */
	GString *body;
} HttpReply;

void http_reply_free(HttpReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpReply, http_reply_free)

/* Blocks until the reply is whole. Any status is success here; getting none is ERR_UNAVAILABLE, or ERR_DENIED when
 * the server's certificate is not trusted. Redirects are not followed. */
Error *http_send(const HttpRequest *request, HttpReply **out);

/* Fails every exchange, now and later, with ERR_CANCELLED, so that the program can stop at once. */
void http_shutdown(void);
