#include "call.h"

Call *call_new(const char *method, const char *path)
{
	Call *call = g_new(Call, 1);
	*call = (Call){
		.method = g_utf8_make_valid(method, -1),
		.path = g_utf8_make_valid(path, -1),
		.query = cJSON_CreateObject(),
		.headers = cJSON_CreateObject(),
		.text = g_string_new(nullptr),
		.place = g_string_new(nullptr),
		.status = 200,
		.errors = cJSON_CreateArray(),
		.reply_headers = cJSON_CreateObject(),
	};
	return call;
}

void call_free(Call *call)
{
	g_free(call->method);
	g_free(call->path);
	cJSON *trees[] = { call->query, call->headers, call->body, call->errors, call->reply, call->reply_headers };
	for (size_t i = 0; i < G_N_ELEMENTS(trees); i++)
		cJSON_Delete(trees[i]);
	g_string_free(call->text, true);
	g_string_free(call->place, true);
	if (call->reply_text)
		g_string_free(call->reply_text, true);
	g_free(call);
}

const char *token_digest(const char *token)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
	digest[16] = '\0';
	return str_intern(digest);
}

static void identify(Call *call, const char *token)
{
	call->token = token_digest(token);
	const Record *grant = record_find(NO_ACCOUNT, "tokens", call->token);
	if (grant)
		call->scopes = str_intern(json_get_str(grant->data, "scopes", nullptr));
	else if (*token && !g_str_has_prefix(token, "invalid"))
		call->scopes = "*";
	if (call->scopes)
		call->account = grant ? str_intern(json_get_str(grant->data, "account", nullptr)) : call->token;
}

void call_prepare(Call *call)
{
	const char *authorization = json_get_str(call->headers, "authorization", "");
	if (g_str_has_prefix(authorization, "Bearer "))
		identify(call, authorization + strlen("Bearer "));

	g_autoptr(Error) err = call->text->len ? json_parse(call->text->str, call->text->len, &call->body) : nullptr;
	if (!call->text->len)
		call->body = cJSON_CreateObject();
	if (!cJSON_IsObject(call->body))
		g_clear_pointer(&call->body, cJSON_Delete);
}

bool call_is(const Call *call, const char *method)
{
	return str_eq(call->method, method);
}

bool call_writes(const Call *call)
{
	return !call_is(call, "GET") && !call_is(call, "HEAD");
}

bool refuse(Call *call, const char *field, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	g_autofree char *reason = g_strdup_vprintf(fmt, args);
	va_end(args);
	cJSON *place = field ? json_strf("%s%s", call->place->str, field) : nullptr;
	cJSON_AddItemToArray(call->errors, JSON_OBJECT({ "reason", json_str(reason) }, { "field", place }));
	call->status = 400;
	return false;
}

bool refuse_with(Call *call, int status, const char *reason)
{
	refuse(call, nullptr, "%s", reason);
	call->status = status;
	return false;
}

bool reply_json(Call *call, cJSON *reply)
{
	cJSON_Delete(call->reply);
	call->reply = reply;
	return true;
}

bool reply_text(Call *call, const char *content_type, GString *text)
{
	if (call->reply_text)
		g_string_free(call->reply_text, true);
	call->reply_text = text;
	reply_header(call, "Content-Type", json_str(content_type));
	return reply_json(call, nullptr);
}

bool reply_base64(Call *call, const char *encoded)
{
	gsize length = 0;
	g_autofree char *bytes = (char *)g_base64_decode(encoded, &length);
	return reply_text(call, "application/octet-stream", g_string_new_len(bytes, (gssize)length));
}

void reply_errors(Call *call)
{
	reply_json(call, JSON_OBJECT({ "errors", json_copy(call->errors) }));
}

void reply_header(Call *call, const char *name, cJSON *value)
{
	json_set_member(call->reply_headers, name, value);
}

const char *path_after(const char *path, const char *prefix)
{
	if (!g_str_has_prefix(path, prefix))
		return nullptr;
	path += strlen(prefix);
	return *path == '/' ? path + 1 : *path ? nullptr : path;
}
