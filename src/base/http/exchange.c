#include "exchange.h"

#include <slipway/base/clock.h>
#include <slipway/base/util.h>

#include <arpa/inet.h>
#include <string.h>

constexpr int BODY_LIMIT_MIB = 256;
constexpr long CONNECT_TIMEOUT_MS = 15'000;

void http_reply_free(HttpReply *reply)
{
	if (!reply)
		return;
	g_hash_table_unref(reply->headers);
	g_string_free(reply->body, true);
	g_free(reply);
}

const char *http_header(const HttpReply *reply, const char *name)
{
	return g_hash_table_lookup(reply->headers, name);
}

static Error *deliver(Exchange *exchange, const char *piece, size_t length)
{
	const HttpRequest *request = exchange->request;
	HttpReply *reply = exchange->reply;
	if (request->sink && reply->status / 100 == 2)
		return request->sink(piece, length, request->sink_data);
	if (reply->body->len + length > (size_t)BODY_LIMIT_MIB << 20)
		return error_new(ERR_FAILED, "%s sent a reply of more than %d MiB", exchange->origin, BODY_LIMIT_MIB);
	g_string_append_len(reply->body, piece, length);
	return nullptr;
}

static size_t on_body(char *piece, size_t, size_t length, void *data)
{
	Exchange *exchange = data;
	if (!exchange->error)
		exchange->error = deliver(exchange, piece, length);
	exchange->heard_ms = clock_ms();
	return exchange->error ? CURL_WRITEFUNC_ERROR : length;
}

static void add_header(GHashTable *headers, const char *line, const char *colon)
{
	char *name = g_ascii_strdown(line, colon - line);
	const char *earlier = g_hash_table_lookup(headers, name), *value = colon + 1 + strspn(colon + 1, " \t");
	g_hash_table_insert(headers, name, earlier ? g_strconcat(earlier, "\n", value, nullptr) : g_strdup(value));
}

static size_t on_header(char *text, size_t, size_t length, void *data)
{
	Exchange *exchange = data;
	g_autofree char *line = g_strchomp(g_strndup(text, length));
	const char *colon = strchr(line, ':');
	if (colon)
		add_header(exchange->reply->headers, line, colon);
	if (*line)
		return length;
	long status = 0;
	curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &status);
	exchange->reply->status = (int)status;
	return on_body(line, 1, 0, exchange) == 0 ? length : CURL_WRITEFUNC_ERROR;
}

/* When a kept connection closes with no reply, libcurl sends the request again, which would create a thing twice. */
static int before_send(void *data, char *, char *, int, int)
{
	Exchange *exchange = data;
	if (exchange->sends++ == 0 || !str_eq(exchange->request->method, "POST"))
		return CURL_PREREQFUNC_OK;
	if (!exchange->error)
		exchange->error = error_new(ERR_UNAVAILABLE, "%s closed the connection without a reply", exchange->origin);
	return CURL_PREREQFUNC_ABORT;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = nullptr;
	curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
	char *copy = g_strdup(text);
	curl_free(text);
	return copy;
}

static bool is_loopback(const char *host)
{
	struct in_addr address;
	return g_ascii_strcasecmp(host, "localhost") == 0 || str_eq(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

static void add_line(struct curl_slist **list, char *line)
{
	*list = curl_slist_append(*list, line);
	g_free(line);
}

/* libcurl checks the certificate against the URL, so the name goes there and the connection is routed back. */
static Error *set_server_name(Exchange *exchange, CURLU *url, const char *host, const char *port, const char *name)
{
	g_autofree char *literal = g_strdup_printf(strchr(name, ':') ? "[%s]" : "%s", name);
	if (curl_url_set(url, CURLUPART_HOST, literal, 0))
		return error_new(ERR_INVALID, "\"%s\" is not a valid TLS server name", name);
	add_line(&exchange->route, g_strdup_printf("::%s:%s", host, port));
	add_line(&exchange->headers, g_strdup_printf(str_eq(port, "443") ? "Host: %s" : "Host: %s:%s", host, port));
	curl_easy_setopt(exchange->easy, CURLOPT_CONNECT_TO, exchange->route);
	return nullptr;
}

static Error *set_address(Exchange *exchange, const HttpPeer *peer)
{
	CURL *easy = exchange->easy;
	g_autoptr(CURLU) url = curl_url();
	CURLUcode code = curl_url_set(url, CURLUPART_URL, exchange->request->url, CURLU_PATH_AS_IS);
	if (code)
		return error_new(ERR_INVALID, "not a valid URL: %s", curl_url_strerror(code));
	g_autofree char *scheme = url_part(url, CURLUPART_SCHEME), *host = url_part(url, CURLUPART_HOST),
	                *port = url_part(url, CURLUPART_PORT);
	bool secure = str_eq(scheme, "https");
	if (!secure && !str_eq(scheme, "http"))
		return error_new(ERR_INVALID, "a URL must start with https:// or http://, not %s://", scheme);
	exchange->origin = g_strdup_printf("%s://%s:%s", scheme, host, port);
	if (secure && !str_empty(peer->server_name))
		TRY(set_server_name(exchange, url, host, port, peer->server_name));
	g_autofree char *whole = url_part(url, CURLUPART_URL);
	curl_easy_setopt(easy, CURLOPT_URL, whole);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)secure);
	if (peer->proxy_url || is_loopback(host)) {
		curl_easy_setopt(easy, CURLOPT_PROXY, peer->proxy_url ? peer->proxy_url : "");
		curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
	}
	return nullptr;
}

static void set_pem(CURL *easy, CURLoption option, const char *pem)
{
	if (pem)
		curl_easy_setopt(easy, option, (&(struct curl_blob){ (char *)pem, strlen(pem), CURL_BLOB_COPY }));
}

static void set_trust(CURL *easy, const HttpPeer *peer)
{
	/* The system's roots would be trusted as well, and take longer to load than a request does. */
	if (peer->ca_pem || peer->insecure) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, (char *)nullptr);
		curl_easy_setopt(easy, CURLOPT_CAPATH, (char *)nullptr);
	}
	set_pem(easy, CURLOPT_CAINFO_BLOB, peer->ca_pem);
	/* libcurl reuses a connection for the same certificate, whatever the key. With the key in it, only its holder can.
	 */
	g_autofree char *identity = g_strconcat(peer->client_cert_pem, "\n", peer->client_key_pem, nullptr);
	set_pem(easy, CURLOPT_SSLCERT_BLOB, identity);
	set_pem(easy, CURLOPT_SSLKEY_BLOB, peer->client_key_pem);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, peer->insecure ? 0L : 1L);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, peer->insecure ? 0L : 2L);
}

static Error *set_message(Exchange *exchange)
{
	const HttpRequest *request = exchange->request;
	CURL *easy = exchange->easy;
	for (const char *const *header = request->headers; header && *header; header++) {
		if (strpbrk(*header, "\r\n"))
			return error_new(ERR_INVALID, "the header %.*s holds a line break", (int)strcspn(*header, ":\r\n"),
			                 *header);
		exchange->headers = curl_slist_append(exchange->headers, *header);
	}
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "slipway/" SLIPWAY_VERSION);
	curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, request->compressed ? "gzip" : nullptr);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	if (str_eq(request->method, "HEAD"))
		curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
	if (request->body || str_eq(request->method, "POST") || str_eq(request->method, "PUT")) {
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body ? request->body : "");
	}
	if (request->sigv4) {
		curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, request->sigv4);
		curl_easy_setopt(easy, CURLOPT_USERPWD, request->sigv4_credentials);
	}
	return nullptr;
}

Error *exchange_open(Exchange *exchange, const HttpRequest *request)
{
	static const HttpPeer default_peer;
	const HttpPeer *peer = request->peer ? request->peer : &default_peer;
	CURL *easy = curl_easy_init();
	*exchange = (Exchange){ .request = request, .easy = easy, .reply = g_new0(HttpReply, 1), .heard_ms = clock_ms() };
	exchange->reply->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	exchange->reply->body = g_string_new("");

	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange->detail);
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_send);
	curl_easy_setopt(easy, CURLOPT_PREREQDATA, exchange);
	set_trust(easy, peer);
	TRY(set_address(exchange, peer));
	return set_message(exchange);
}

/* libcurl's own words leave out the reason, but show when it was a proxy that failed. */
static Error *describe_no_connection(const Exchange *exchange, const char *detail)
{
	long os_error = 0;
	curl_easy_getinfo(exchange->easy, CURLINFO_OS_ERRNO, &os_error);
	g_autofree char *own_port = g_strdup_printf(" port %s ", strrchr(exchange->origin, ':') + 1);
	if (strstr(detail, " port ") && !strstr(detail, own_port))
		return error_new(ERR_UNAVAILABLE, "cannot reach the proxy for %s: %s", exchange->origin, detail);
	return error_new(ERR_UNAVAILABLE, "cannot reach %s: %s", exchange->origin,
	                 os_error ? g_strerror((int)os_error) : detail);
}

static Error *describe(const Exchange *exchange, CURLcode code)
{
	const char *origin = exchange->origin, *detail = *exchange->detail ? exchange->detail : curl_easy_strerror(code);
	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
		return error_new(ERR_DENIED, "the certificate of %s is not trusted: %s", origin, detail);
	case CURLE_SSL_CACERT_BADFILE:
		return error_new(ERR_INVALID, "the certificate authority for %s is not valid PEM", origin);
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_BAD_FUNCTION_ARGUMENT: /* how libcurl reports a bad key */
		return error_new(ERR_INVALID, "the client certificate or key for %s cannot be used: %s", origin, detail);
	case CURLE_COULDNT_CONNECT:
		return describe_no_connection(exchange, detail);
	default:
		return error_new(ERR_UNAVAILABLE, exchange->sends ? "lost the connection to %s: %s" : "cannot reach %s: %s",
		                 origin, detail);
	}
}

void exchange_settle(Exchange *exchange, CURLcode code)
{
	/* An API server closes the connection behind a 401, and libcurl may lose the body, which adds nothing. */
	if (code && !exchange->error && exchange->reply->status != 401)
		exchange->error = describe(exchange, code);
}

void exchange_close(Exchange *exchange)
{
	curl_easy_cleanup(exchange->easy);
	curl_slist_free_all(exchange->headers);
	curl_slist_free_all(exchange->route);
	http_reply_free(exchange->reply);
	error_free(exchange->error);
	g_free(exchange->origin);
}
