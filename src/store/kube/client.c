/* One request to the API server: credentials, tries, warnings, and errors that say what to do. */
#include "kube.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

#include <stdlib.h>
#include <string.h>

#define JSON_TYPE "application/json"
/* Exempt from the server's queues, and answered from memory. */
#define PROBE_PATH "/livez?exclude=etcd"
constexpr int WARNINGS_KEPT = 1000;

Error *kube_not_an_api_server(const Kube *kube)
{
	return error_new(ERR_UNAVAILABLE,
	                 "%s did not answer as a Kubernetes API server does. Check the server of context %s",
	                 kube->config->server, kube->config->context);
}

static bool has_cause(const cJSON *status, const char *path, const char *value)
{
	return json_find(json_get(status, "details.causes"), path, value) != nullptr;
}

static ErrorKind kind_of_status(int code, const cJSON *status, const char *message)
{
	switch (code) {
	case 401:
	case 403:
	case 407:
		return ERR_DENIED;
	case 404:
		return json_get(status, "details.name") ? ERR_NOT_FOUND : ERR_NO_KIND;
	case 409:
		return json_is(status, "reason", "AlreadyExists") ? ERR_EXISTS : ERR_CONFLICT;
	case 410:
		return ERR_CONFLICT;
	case 422:
		return has_cause(status, "field", "metadata.uid") ? ERR_CONFLICT : ERR_INVALID;
	case 400:
	case 413:
	case 415:
		return ERR_INVALID;
	case 408:
	case 429:
		return ERR_UNAVAILABLE;
	case 500:
		/* An apply with an unknown field, and an object too large for etcd. */
		if (strstr(message, "failed to create typed patch object") || strstr(message, "request is too large") ||
		    strstr(message, "larger than max"))
			return ERR_INVALID;
		return ERR_UNAVAILABLE;
	default:
		return code > 500 ? ERR_UNAVAILABLE : ERR_FAILED;
	}
}

Error *kube_status_error(const Kube *kube, int code, const cJSON *status)
{
	const Kubeconfig *config = kube->config;
	g_autofree char *message = text_redact(json_get_str(status, "message", ""));
	Error *err = error_new(kind_of_status(code, status, message), "%s", message);
	err->http_status = code;
	if (code == 401)
		return error_hint(error_wrap(err, "%s does not accept the credentials of user \"%s\"", config->server,
		                             config->user ? config->user : ""),
		                  "They may have expired: log in again, or get a new kubeconfig for context %s.",
		                  config->context);
	if (code == 403 && strstr(message, "\" cannot "))
		return error_hint(err, "Ask the cluster's administrator for that permission.");
	if (code >= 429 || !json_is(status, "kind", "Status"))
		return error_wrap(err, "HTTP %d from %s", code, config->server);
	return err;
}

/* The server answers some requests in plain text, and a proxy may send a whole page. */
static Error *reply_error(const Kube *kube, const HttpReply *reply)
{
	/* An API server never answers in HTML. A proxy's page must not pass for an unserved kind, a missing permission or a
	 * bad object, though it may ask for a login, or for patience. */
	bool judges = reply->status / 100 == 4 && reply->status != 401 && reply->status != 407 && reply->status != 413 &&
	              reply->status != 429;
	if (judges && g_str_has_prefix(http_header(reply, "content-type") ?: "", "text/html"))
		return error_wrap(kube_not_an_api_server(kube), "HTTP %d", reply->status);
	g_autoptr(cJSON) status = json_scan_parse(JSON_SPAN(reply->body->str, reply->body->len));
	if (!json_is(status, "kind", "Status")) {
		g_autofree char *start = g_strstrip(g_strndup(reply->body->str, 200)), *line = text_sanitize(start);
		cJSON_Delete(status);
		status = JSON_OBJECT({ "message", json_str(*line ? line : "no reason given") });
	}
	const char *seconds = http_header(reply, "retry-after");
	return error_retry_after(kube_status_error(kube, reply->status, status),
	                         seconds ? (int)CLAMP(strtol(seconds, nullptr, 10), 0, 3600) * 1000 : 0);
}

static void warn_once(Kube *kube, const char *text)
{
	LOCKED(&kube->warned_lock);
	if (g_hash_table_size(kube->warned) >= WARNINGS_KEPT)
		g_hash_table_remove_all(kube->warned);
	if (g_hash_table_add(kube->warned, g_strdup(text)))
		kube->options.warn(text, kube->options.warn_data);
}

/* Each reads: 299 - "text", and a proxy may have joined several with commas. */
static void pass_on_warnings(Kube *kube, const HttpReply *reply)
{
	static const char start[] = "299 - \"";
	for (const char *at = http_header(reply, "warning"); at && kube->options.warn && (at = strstr(at, start));) {
		g_autoptr(GString) text = g_string_new("");
		for (at += strlen(start); *at && *at != '"'; at++) {
			at += *at == '\\' && at[1];
			g_string_append_c(text, *at);
		}
		g_autofree char *safe = text_sanitize(text->str);
		/* Advice about a name that upstream chose, and that slipway must use. */
		if (!strstr(safe, "prefer a domain-qualified finalizer name"))
			warn_once(kube, safe);
	}
}

static GStrv headers_for(const Kube *kube, const KubeRequest *request, const Credentials *credentials)
{
	GPtrArray *headers = g_ptr_array_new_null_terminated(8, nullptr, true);
	g_ptr_array_add(headers, g_strconcat("Accept: ", request->accept ? request->accept : JSON_TYPE, nullptr));
	const char *type = request->content_type ? request->content_type : JSON_TYPE;
	if (request->body)
		g_ptr_array_add(headers, g_strconcat("Content-Type: ", type, nullptr));
	if (request->unless_etag)
		g_ptr_array_add(headers, g_strconcat("If-None-Match: ", request->unless_etag, nullptr));
	if (credentials->authorization)
		g_ptr_array_add(headers, g_strdup(credentials->authorization));
	ARRAY_EACH(const char, header, kube->config->impersonation)
		g_ptr_array_add(headers, g_strdup(header));
	return (GStrv)g_ptr_array_free(headers, false);
}

static Error *advise(const Kubeconfig *config, Error *err)
{
	if (error_is(err, ERR_DENIED))
		return error_hint(err, "Check the certificate authority and tls-server-name of context %s.", config->context);
	if (error_is(err, ERR_UNAVAILABLE) && g_str_has_prefix(err->message, "cannot reach"))
		return error_hint(err, "Check the network, and that the server of context %s is running.", config->context);
	return err;
}

static Error *send_once(Kube *kube, const KubeRequest *request, const Credentials *credentials, HttpReply **out)
{
	const Kubeconfig *config = kube->config;
	g_auto(GStrv) headers = headers_for(kube, request, credentials);
	g_autofree char *url = g_strconcat(config->server, request->path, nullptr);
	g_autofree char *probe_url = g_strconcat(config->server, PROBE_PATH, nullptr);
	g_autofree char *body = request->body ? json_print(request->body) : nullptr;
	HttpPeer peer = { .ca_pem = config->ca_pem,
		              .client_cert_pem = credentials->cert_pem,
		              .client_key_pem = credentials->key_pem,
		              .server_name = config->server_name,
		              .proxy_url = config->proxy_url,
		              .insecure = config->insecure };
	HttpRequest http = { .method = request->method,
		                 .url = url,
		                 .headers = (const char *const *)headers,
		                 .body = body,
		                 .body_length = body ? strlen(body) : 0,
		                 .peer = &peer,
		                 .timeout_ms = request->timeout_ms,
		                 .compressed = !config->uncompressed,
		                 .sink = request->sink,
		                 .sink_data = request->sink_data,
		                 .cancel = request->cancel,
		                 .probe_url = probe_url };
	g_autoptr(HttpReply) reply = nullptr;
	TRY(advise(config, http_send(&http, &reply)));
	/* A read's warnings are about deprecated kinds, which a sweep of every kind is bound to meet. */
	if (!str_eq(request->method ?: "GET", "GET"))
		pass_on_warnings(kube, reply);
	if (reply->status / 100 != 2 && !(reply->status == 304 && request->unless_etag))
		return reply_error(kube, reply);
	if (out)
		*out = g_steal_pointer(&reply);
	return nullptr;
}

/* How long to wait before sending again a request that was turned away. */
static int throttle_ms(const Error *err, int tries)
{
	/* A kind's cache is filled on first use, in far less than the second that the server asks for. */
	if (strstr(err->message, "storage is (re)initializing"))
		return 10 << MIN(tries, 7);
	return MAX(err->retry_after_ms, THROTTLE_LEAST_MS);
}

Error *kube_send(Kube *kube, const KubeRequest *request, HttpReply **out)
{
	/* After a wait a write must pass its gate again, so sending that again is left to the caller. */
	bool reads = !request->method || str_eq(request->method, "GET"), renewed = false;
	int patience_ms = reads ? THROTTLE_PATIENCE_MS : 0;
	for (int tries = 0;; tries++) {
		g_auto(Credentials) credentials = {};
		TRY(login_credentials(kube->login, request->cancel, &credentials));
		g_autoptr(Error) err = send_once(kube, request, &credentials, out);
		int status = err ? err->http_status : 0;
		if (status == 401 && login_refused(kube->login, &credentials) && !renewed) {
			renewed = true;
			continue;
		}
		/* An eviction gets 429 from a disruption budget, which a moment's wait does not change. A server that is
		 * starting or stopping answers 503, and says when to come back. */
		bool comes_back =
		    status == 429 ? !g_str_has_suffix(request->path, "/eviction") : status == 503 && err->retry_after_ms;
		if (!comes_back || (patience_ms -= throttle_ms(err, tries)) < 0)
			return g_steal_pointer(&err);
		TRY(http_pause(request->cancel, throttle_ms(err, tries)));
	}
}

Error *kube_send_json(Kube *kube, const KubeRequest *request, cJSON **out)
{
	g_autoptr(HttpReply) reply = nullptr;
	TRY(kube_send(kube, request, &reply));
	*out = json_scan_parse(JSON_SPAN(reply->body->str, reply->body->len));
	return *out ? nullptr : kube_not_an_api_server(kube);
}
