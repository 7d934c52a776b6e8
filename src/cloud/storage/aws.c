/* One signed exchange. libcurl 7.88 signs the URL as it is given, so the query is sorted and escaped here, every name
 * has its "=", and the body's digest is sent by hand. */
#include "aws.h"

#include <slipway/base/http.h>
#include <slipway/base/text.h>

#include <string.h>

constexpr int LONGEST_REFUSAL = 400;
constexpr int THROTTLED_MS = 3000;

struct Aws {
	char *url, *scope, *credentials, *session_header, *ca_pem;
	bool forms;
	Gate *gate;
};

Aws *aws_new(const AwsOptions *options)
{
	text_keep_secret(options->secret_key);
	if (options->session_token)
		text_keep_secret(options->session_token);
	Aws aws = {
		.url = g_strndup(options->url, strlen(options->url) - g_str_has_suffix(options->url, "/")),
		.scope = g_strjoin(":", "aws:amz", options->region, options->service, nullptr),
		.credentials = g_strjoin(":", options->access_key, options->secret_key, nullptr),
		.session_header =
		    options->session_token ? g_strconcat("x-amz-security-token: ", options->session_token, nullptr) : nullptr,
		.ca_pem = g_strdup(options->ca_pem),
		.forms = str_eq(options->service, "iam"),
		.gate = options->gate,
	};
	return g_memdup2(&aws, sizeof aws);
}

void aws_free(Aws *aws)
{
	if (!aws)
		return;
	g_free(aws->url);
	g_free(aws->scope);
	g_free(aws->credentials);
	g_free(aws->session_header);
	g_free(aws->ca_pem);
	g_free(aws);
}

static char *encode_query(const char *const *query)
{
	GString *text = g_string_new(nullptr);
	for (; query && query[0]; query += 2) {
		if (!query[1])
			continue;
		g_string_append_printf(text, "%s%s=", text->len ? "&" : "", query[0]);
		g_string_append_uri_escaped(text, query[1], nullptr, false);
	}
	return g_string_free(text, false);
}

static char *url_of(const Aws *aws, const AwsCall *call, const char *query)
{
	GString *url = g_string_append_c(g_string_new(aws->url), '/');
	if (call->bucket)
		g_string_append_uri_escaped(url, call->bucket, nullptr, false);
	if (call->key)
		g_string_append_uri_escaped(g_string_append_c(url, '/'), call->key, "/", false);
	if (*query && !aws->forms)
		g_string_append_printf(url, "?%s", query);
	return g_string_free(url, false);
}

/* S3 takes a list of objects to delete only with this. */
static char *md5_header(const char *body)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
	guint8 digest[16];
	gsize size = sizeof digest;
	g_checksum_update(checksum, (const guchar *)body, -1);
	g_checksum_get_digest(checksum, digest, &size);
	g_autofree char *encoded = g_base64_encode(digest, size);
	return g_strconcat("Content-MD5: ", encoded, nullptr);
}

static Error *send_call(const Aws *aws, const AwsCall *call, HttpReply **reply)
{
	g_autofree char *query = encode_query(call->query), *url = url_of(aws, call, query);
	const char *body = aws->forms ? query : call->body;
	g_autofree char *digest = text_sha256(body ?: "");
	g_autoptr(GPtrArray) headers = g_ptr_array_new_null_terminated(4, g_free, true);
	g_ptr_array_add(headers, g_strconcat("x-amz-content-sha256: ", digest, nullptr));
	g_ptr_array_add(headers,
	                g_strconcat("Content-Type: application/", aws->forms ? "x-www-form-urlencoded" : "xml", nullptr));
	if (call->body)
		g_ptr_array_add(headers, md5_header(call->body));
	if (aws->session_header)
		g_ptr_array_add(headers, g_strdup(aws->session_header));
	HttpRequest request = { .method = aws->forms ? "POST" : call->method,
		                    .url = url,
		                    .headers = (const char *const *)headers->pdata,
		                    .body = body,
		                    .body_length = body ? strlen(body) : 0,
		                    .peer = &(HttpPeer){ .ca_pem = aws->ca_pem },
		                    .sigv4 = aws->scope,
		                    .sigv4_credentials = aws->credentials };
	return http_send(&request, reply);
}

static ErrorKind kind_of_refusal(int status, const char *code)
{
	static const struct {
		const char *code;
		ErrorKind kind;
	} kinds[] = {
		{ "NoSuchBucket", ERR_NOT_FOUND },     { "NoSuchEntity", ERR_NOT_FOUND },
		{ "NoSuchUpload", ERR_NOT_FOUND },     { "BucketNotEmpty", ERR_EXISTS },
		{ "BucketAlreadyExists", ERR_EXISTS }, { "BucketAlreadyOwnedByYou", ERR_EXISTS },
		{ "EntityAlreadyExists", ERR_EXISTS }, { "SlowDown", ERR_WAITING },
		{ "Throttling", ERR_WAITING },         { "OperationAborted", ERR_UNAVAILABLE },
		{ "RequestTimeout", ERR_UNAVAILABLE }, { "ConcurrentModification", ERR_UNAVAILABLE },
		{ "InternalError", ERR_UNAVAILABLE },  { "EntityTemporarilyUnmodifiable", ERR_UNAVAILABLE },
		{ "ExpiredToken", ERR_DENIED },        { "NotImplemented", ERR_FAILED },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (str_eq(kinds[i].code, code))
			return kinds[i].kind;
	if (status == 401 || status == 403)
		return ERR_DENIED;
	return status == 429                                       ? ERR_WAITING
	       : status == 408 || (status >= 500 && status != 501) ? ERR_UNAVAILABLE
	                                                           : ERR_FAILED;
}

/* fault is the reply's Error element, or null. */
static Error *refusal(const Aws *aws, int status, const cJSON *fault)
{
	const char *code = json_get_str(fault, "Code", nullptr), *message = json_get_str(fault, "Message", "");
	g_autofree char *words = g_utf8_make_valid(message, (gssize)MIN(strlen(message), LONGEST_REFUSAL));
	ErrorKind kind = kind_of_refusal(status, code);
	Error *err =
	    code ? error_new(kind, "%s says: %.60s%s%s (HTTP %d)", aws->url, code, *words ? ": " : "", words, status)
	         : error_new(kind, "%s answered HTTP %d", aws->url, status);
	err->http_status = status;
	err->retry_after_ms = kind == ERR_WAITING ? THROTTLED_MS : 0;
	return err;
}

static Error *exchange(const Aws *aws, const AwsCall *call, cJSON **out)
{
	g_autoptr(HttpReply) reply = nullptr;
	TRY(send_call(aws, call, &reply));
	g_autoptr(cJSON) document = xml_parse(reply->body->str, reply->body->len);
	/* S3 may send an error after a status of 200. */
	const cJSON *fault = json_get(document, "Error") ?: json_get(document, "ErrorResponse.Error");
	if (reply->status / 100 != 2 || fault)
		return refusal(aws, reply->status, fault);
	/* A proxy's page, or a reply cut short, must not pass for an empty list. */
	if (call->root && !json_get(document, call->root))
		return error_new(ERR_UNAVAILABLE, "the reply from %s is not a %s", aws->url, call->root);
	if (out && call->root)
		*out = json_take(document, call->root);
	return nullptr;
}

Error *aws_call(Aws *aws, const AwsCall *call, cJSON **out)
{
	if (!call->action)
		return exchange(aws, call, out);
	if (!aws->gate)
		return error_new(ERR_DENIED, "%s: this connection only reads", call->action);
	TRY(gate_admit(aws->gate, "%s", call->action));
	return aws->gate->dry_run ? nullptr : error_wrap(exchange(aws, call, out), "%s", call->action);
}
