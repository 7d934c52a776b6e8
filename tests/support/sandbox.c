#include "sandbox.h"

#include <signal.h>

static Process *process;
static char *directory, *url, *authorization;
static GPtrArray *kept_json, *kept_text;
static pthread_mutex_t keeping = PTHREAD_MUTEX_INITIALIZER;

/* Declares name as the text of the caller's printf arguments. */
#define FORMATTED(name, format)                                                                                        \
	va_list args;                                                                                                      \
	va_start(args, format);                                                                                            \
	g_autofree char *name = g_strdup_vprintf(format, args);                                                            \
	va_end(args)

static void *keep(GPtrArray *list, void *item)
{
	LOCKED(&keeping);
	g_ptr_array_add(list, item);
	return item;
}

static void text_free(void *text)
{
	g_string_free(text, true);
}

static void launch()
{
	process = process_start(ARGV("slipway-sandbox", "--state", directory));
	assert_eventually(strchr(process_output(process), '\n'));
	assert_contains(process_output(process), "http://127.0.0.1:");
	str_replace(&url, g_strchomp(g_strdup(process_output(process))));
}

int sandbox_start(void **)
{
	str_replace(&directory, g_mkdtemp(g_strdup(scratch_path("sandbox-XXXXXX"))));
	kept_json = g_ptr_array_new_with_free_func((GDestroyNotify)cJSON_Delete);
	kept_text = g_ptr_array_new_with_free_func(text_free);
	launch();
	g_setenv("LINODE_URL", url, true);
	g_setenv("CLOUDSCALE_API_URL", url, true);
	sandbox_use_token(SANDBOX_TOKEN);
	return 0;
}

int sandbox_stop(void **)
{
	g_clear_pointer(&kept_json, g_ptr_array_unref);
	g_clear_pointer(&kept_text, g_ptr_array_unref);
	return process_stop(g_steal_pointer(&process), SIGTERM);
}

void sandbox_crash()
{
	process_stop(process, SIGKILL);
	launch();
}

int sandbox_pid()
{
	return process_id(process);
}

const char *sandbox_address()
{
	return url;
}

void sandbox_use_token(const char *token)
{
	g_setenv("LINODE_TOKEN", token, true);
	g_setenv("CLOUDSCALE_API_TOKEN", token, true);
	str_replace(&authorization, g_strconcat("Authorization: Bearer ", token, nullptr));
}

Error *sandbox_send(const char *method, const char *path, const char *header, const cJSON *body, HttpReply **out)
{
	g_autofree char *target = g_strconcat(url, path, nullptr), *text = body ? json_print(body) : nullptr;
	return http_send(&(HttpRequest){ .method = method,
	                                 .url = target,
	                                 .headers = ARGV(authorization, "Content-Type: application/json", header),
	                                 .body = text,
	                                 .body_length = text ? strlen(text) : 0 },
	                 out);
}

static HttpReply *control_reply(const char *method, const char *path, const char *json)
{
	g_autofree char *target = g_strconcat("/sandbox/", path, nullptr);
	g_autoptr(cJSON) body = json ? json_from("%s", json) : nullptr;
	HttpReply *reply = nullptr;
	assert_ok(sandbox_send(method, target, nullptr, body, &reply));
	if (reply->status >= 300)
		fail_msg("%s %s: %d %s", method, target, reply->status, reply->body->str);
	return reply;
}

static const cJSON *control(const char *method, const char *path, const char *json)
{
	g_autoptr(HttpReply) reply = control_reply(method, path, json);
	cJSON *parsed = nullptr;
	if (!reply->body->len)
		return nullptr;
	assert_ok(json_parse(reply->body->str, reply->body->len, &parsed));
	return keep(kept_json, parsed);
}

int sandbox_reset(void **)
{
	sandbox_use_token(SANDBOX_TOKEN);
	control("POST", "reset", "{}");
	g_ptr_array_set_size(kept_json, 0);
	g_ptr_array_set_size(kept_text, 0);
	return 0;
}

const char *sandbox_path(const char *fmt, ...)
{
	FORMATTED(path, fmt);
	return ((GString *)keep(kept_text, g_string_new(path)))->str;
}

void sandbox_grant(const char *token, const char *scopes)
{
	control("POST", "tokens",
	        scopes ? sandbox_path("{'token': '%s', 'scopes': '%s'}", token, scopes)
	               : sandbox_path("{'token': '%s'}", token));
}

static const cJSON *direct(const char *method, const char *path, const char *json)
{
	return control(method, sandbox_path("direct%s", path), json);
}

const cJSON *sandbox_get(const char *path, ...)
{
	FORMATTED(target, path);
	return direct("GET", target, nullptr);
}

const cJSON *sandbox_post(const char *path, const char *json, ...)
{
	FORMATTED(body, json);
	return direct("POST", path, body);
}

const cJSON *sandbox_put(const char *path, const char *json, ...)
{
	FORMATTED(body, json);
	return direct(g_str_has_prefix(path, "/v1/") ? "PATCH" : "PUT", path, body);
}

void sandbox_delete(const char *path, ...)
{
	FORMATTED(target, path);
	direct("DELETE", target, nullptr);
}

const cJSON *sandbox_dump()
{
	return control("GET", "account", nullptr);
}

int sandbox_count(const char *kind)
{
	return json_count(control("GET", sandbox_path("account/%s", kind), nullptr), kind);
}

const char *sandbox_leftovers()
{
	GString *names = keep(kept_text, g_string_new(nullptr));
	JSON_EACH(name, control("GET", "leftovers", nullptr), "")
		g_string_append_printf(names, "%s%s", names->len ? " " : "", name->valuestring);
	return names->str;
}

const GString *sandbox_user_data(const char *kind, const char *id)
{
	g_autoptr(HttpReply) reply = control_reply("GET", sandbox_path("user-data/%s/%s", kind, id), nullptr);
	return keep(kept_text, g_string_new_len(reply->body->str, (gssize)reply->body->len));
}

const cJSON *sandbox_log()
{
	return control("GET", "log", nullptr);
}

static int count(const char *name)
{
	return (int)json_get_int(control("GET", "status", nullptr), name, -1);
}

int sandbox_calls()
{
	return count("calls");
}

int sandbox_writes()
{
	return count("writes");
}

int sandbox_held()
{
	return count("held");
}

void sandbox_clear_log()
{
	control("DELETE", "log", nullptr);
}

void sandbox_fault(const char *json, ...)
{
	FORMATTED(body, json);
	control("POST", "faults", body);
}

void sandbox_clear_faults()
{
	control("DELETE", "faults", nullptr);
}

void sandbox_release(bool proceed)
{
	control("POST", "release", proceed ? "{'proceed': true}" : "{'proceed': false}");
}

void sandbox_set(const char *json, ...)
{
	FORMATTED(body, json);
	control("POST", "settings", body);
}

void sandbox_map_backend(const char *backend, int port)
{
	control("POST", "backends", sandbox_path("{'backend': '%s', 'port': %d}", backend, port));
}
