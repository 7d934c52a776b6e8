/* One exchange with a cloud: the rate limit, the gate, a dry run's placeholders, and what a refusal means. */
#include "client.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

#include <string.h>

/* cloudscale's own controller allows a write two minutes: under load a create takes over one. */
constexpr int WRITE_TIMEOUT_MS = 120'000;
constexpr int BUSY_WAIT_MS = 2000;
constexpr int QUICK_FAILURE_MS = 3000;
constexpr int LONGEST_REFUSAL = 600;
constexpr int PUBLIC_PATIENCE_MS = 3500;

typedef struct {
	const char *method, *path, *header;
	const cJSON *body;
	const char *action; /* Null for a read */
	bool listing;
	char **scopes; /* if set, gets those that the reply says the token holds */
} Call;

static ErrorKind kind_of_status(int status, const cJSON *body)
{
	if (status == 429)
		return ERR_WAITING;
	/* What is not JSON came from a proxy, and says nothing about the resource. */
	if (!body || status == 408 || status >= 500)
		return ERR_UNAVAILABLE;
	if (status == 401 || status == 403)
		return ERR_DENIED;
	return status == 404 ? ERR_NOT_FOUND : ERR_FAILED;
}

static Error *refusal(const Driver *driver, const Call *call, const HttpReply *reply, const cJSON *body, int window_ms)
{
	ErrorKind kind = kind_of_status(reply->status, body);
	g_autoptr(GString) words = g_string_new(nullptr);
	driver->explain(reply, body, words, &kind);
	if (kind == ERR_FAILED && reply->status == 400 && driver->delays_deletions && str_eq(call->method, "DELETE"))
		kind = ERR_UNAVAILABLE;
	g_autofree char *redacted = text_redact(words->str);
	g_autofree char *cut = g_utf8_make_valid(redacted, (gssize)MIN(strlen(redacted), LONGEST_REFUSAL));
	Error *err = *cut ? error_new(kind, "%s says: %s (HTTP %d)", driver->info.title, cut, reply->status)
	                  : error_new(kind, "%s answered HTTP %d", driver->info.title, reply->status);
	err->http_status = reply->status;
	if (kind == ERR_WAITING)
		err->retry_after_ms = reply->status == 429 ? window_ms : BUSY_WAIT_MS;
	if (kind == ERR_DENIED)
		return error_hint(err, "Check that the token is current and may do this");
	return err;
}

static Error *send_call(Cloud *cloud, const Call *call, HttpReply **reply)
{
	const Settings *settings = cloud->login->settings;
	g_autofree char *url = g_strconcat(settings->origin, "/", settings->version, call->path, nullptr);
	g_autofree char *text = call->body ? json_print(call->body) : nullptr;
	const char *token = cloud->login->authorization;
	const char *headers[] = { "Content-Type: application/json", token ?: call->header, token ? call->header : nullptr,
		                      nullptr };
	if (call->action)
		TRY(gate_admit(cloud->gate, "%s", call->action));
	HttpRequest request = { .method = call->method,
		                    .url = url,
		                    .headers = headers,
		                    .body = text,
		                    .body_length = text ? strlen(text) : 0,
		                    .timeout_ms = call->action ? WRITE_TIMEOUT_MS
		                                  : token      ? 0
		                                               : PUBLIC_PATIENCE_MS,
		                    .peer = &(HttpPeer){ .ca_pem = settings->ca_pem } };
	return error_wrap(http_send(&request, reply), "reach %s", cloud->driver->info.title);
}

static Error *exchange(Cloud *cloud, const Call *call, cJSON **out)
{
	Allowance *allowance = nullptr;
	TRY(rate_take(cloud, call->method, call->path, call->listing, &allowance));
	g_autoptr(HttpReply) reply = nullptr;
	Error *err = send_call(cloud, call, &reply);
	int window_ms = rate_settle(cloud, allowance, reply);
	TRY(err);

	g_autoptr(cJSON) body = nullptr;
	if (reply->status == 204)
		body = cJSON_CreateObject();
	else
		error_free(json_parse(reply->body->str, reply->body->len, &body));
	if (reply->status / 100 != 2)
		return refusal(cloud->driver, call, reply, body, window_ms);
	if (!cJSON_IsObject(body) && !cJSON_IsArray(body))
		return error_new(ERR_UNAVAILABLE, "the reply from %s is not JSON", cloud->login->settings->origin);
	if (call->scopes)
		*call->scopes = g_strdup(g_hash_table_lookup(reply->headers, "x-oauth-scopes"));
	if (out)
		*out = g_steal_pointer(&body);
	return nullptr;
}

/* A read is safe to repeat, so a passing fault gets one more try at once. */
static Error *read_call(Cloud *cloud, const Call *call, cJSON **out)
{
	int64_t began = clock_ms();
	Error *err = exchange(cloud, call, out);
	if (!error_is(err, ERR_UNAVAILABLE) || clock_ms() - began > QUICK_FAILURE_MS)
		return err;
	error_free(err);
	return exchange(cloud, call, out);
}

Error *cloud_get_page(Cloud *cloud, const char *path, const char *header, cJSON **out)
{
	return read_call(cloud, &(Call){ .method = "GET", .path = path, .header = header, .listing = true }, out);
}

Error *cloud_get_with_scopes(Cloud *cloud, const char *path, cJSON **out, char **scopes)
{
	return read_call(cloud, &(Call){ .method = "GET", .path = path, .scopes = scopes }, out);
}

/* Is the path below something that the cloud does not have, or would no longer have? */
static bool below_planned(const Cloud *cloud, const char *path)
{
	JSON_EACH(entry, cloud->planned, "")
		if (!json_get(entry, "changed") && g_str_has_prefix(path, entry->string) && path[strlen(entry->string)] == '/')
			return true;
	return false;
}

Error *cloud_get(Cloud *cloud, const char *path, cJSON **out)
{
	const cJSON *planned = json_member(cloud->planned, path);
	if (json_get(planned, "made")) {
		*out = json_copy(json_get(planned, "made"));
		return nullptr;
	}
	if (json_get(planned, "gone"))
		return error_new(ERR_NOT_FOUND, "%s would be gone", path);
	if (below_planned(cloud, path))
		return error_new(ERR_WAITING, "waiting for what is planned to exist");
	TRY(read_call(cloud, &(Call){ .method = "GET", .path = path }, out));
	if (planned)
		json_merge(out, json_get(planned, "changed"));
	return nullptr;
}

Error *cloud_list(Cloud *cloud, const char *path, const cJSON *filter, cJSON **out)
{
	g_autoptr(cJSON) list = cJSON_CreateArray();
	if (!below_planned(cloud, path))
		TRY(cloud->driver->list(cloud, path, filter, list));
	*out = g_steal_pointer(&list);
	return nullptr;
}

static cJSON *plan_write(Cloud *cloud, const Call *call)
{
	cJSON *reply = call->body ? json_copy(call->body) : cJSON_CreateObject();
	if (!cloud->planned)
		cloud->planned = cJSON_CreateObject();
	cJSON *made = json_get(json_member(cloud->planned, call->path), "made");
	if (str_eq(call->method, "POST")) {
		g_autofree char *id = cloud->driver->plan(call->path, reply, json_count(cloud->planned, "") + 1);
		g_autofree char *path = g_strconcat(call->path, "/", id, nullptr);
		json_set_member(cloud->planned, path, JSON_OBJECT({ "made", json_copy(reply) }));
	} else if (str_eq(call->method, "DELETE")) {
		json_set_member(cloud->planned, call->path, JSON_OBJECT({ "gone", json_bool(true) }));
	} else if (made) {
		JSON_EACH(field, reply, "")
			json_set_member(made, field->string, json_copy(field));
	} else {
		json_set_member(cloud->planned, call->path, JSON_OBJECT({ "changed", json_copy(reply) }));
	}
	return reply;
}

void plan_side_effect(Cloud *cloud, const char *path, cJSON *resource)
{
	if (cloud->planned)
		json_set_member(cloud->planned, path, JSON_OBJECT({ "made", resource }));
	else
		cJSON_Delete(resource);
}

Error *cloud_write(Cloud *cloud, const char *method, const char *path, const cJSON *body, cJSON **out, const char *fmt,
                   ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *action = g_strdup_vprintf(fmt, args);
	va_end(args);
	Call call = { .method = method, .path = path, .body = body, .action = action };
	if (!cloud->gate)
		return error_new(ERR_DENIED, "%s: this connection only reads", action);
	if (!cloud->gate->dry_run) {
		Error *err = exchange(cloud, &call, out);
		/* The gate's own refusals already name the write. */
		return err && strstr(err->message, action) ? err : error_wrap(err, "%s", action);
	}
	TRY(gate_admit(cloud->gate, "%s", action));
	g_autoptr(cJSON) reply = plan_write(cloud, &call);
	if (out)
		*out = g_steal_pointer(&reply);
	return nullptr;
}
