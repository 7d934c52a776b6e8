#include "traffic.h"

#include "settings.h"

#include <microhttpd.h>

constexpr int LOG_LENGTH = 4096;
constexpr int RAISED_LIMIT = 1'000'000;

static cJSON *entries[LOG_LENGTH];
static int64_t last_entry, cleared_at, writes, faults_hit;
static cJSON *faults, *windows;

int64_t traffic_record(const Call *call)
{
	cJSON **slot = &entries[++last_entry % LOG_LENGTH];
	cJSON_Delete(*slot);
	*slot = JSON_OBJECT({ "method", json_str(call->method) }, { "path", json_str(call->path) },
	                    { "query", call->query->child ? json_copy(call->query) : nullptr },
	                    { "filter", json_copy(json_get(call->headers, "x-filter")) },
	                    { "body", call->text->len ? json_copy(call->body) : nullptr }, { "status", json_int(0) });
	writes += call_writes(call);
	return last_entry;
}

static int64_t first_kept()
{
	return MAX(cleared_at, last_entry - LOG_LENGTH) + 1;
}

void traffic_answered(int64_t entry, int status)
{
	if (entry >= first_kept())
		json_set(entries[entry % LOG_LENGTH], "status", json_int(status));
}

cJSON *traffic_log()
{
	cJSON *log = cJSON_CreateArray();
	for (int64_t entry = first_kept(); entry <= last_entry; entry++)
		cJSON_AddItemToArray(log, json_copy(entries[entry % LOG_LENGTH]));
	return log;
}

cJSON *traffic_counts()
{
	return JSON_OBJECT({ "calls", json_int(last_entry - cleared_at) }, { "writes", json_int(writes) },
	                   { "faults_hit", json_int(faults_hit) },
	                   { "faults_pending", json_int(cJSON_GetArraySize(faults)) });
}

void traffic_clear_log()
{
	cleared_at = last_entry;
	writes = faults_hit = 0;
}

bool traffic_matches(const cJSON *pattern, const Call *call)
{
	const char *method = json_get_str(pattern, "method", call->method);
	return (str_eq(method, "WRITE") ? call_writes(call) : call_is(call, method)) &&
	       g_pattern_match_simple(json_get_str(pattern, "path", "*"), call->path);
}

void fault_add(const cJSON *fault)
{
	if (!faults)
		faults = cJSON_CreateArray();
	cJSON_AddItemToArray(faults, json_copy(fault));
}

void faults_clear()
{
	g_clear_pointer(&faults, cJSON_Delete);
}

cJSON *fault_for(const Call *call)
{
	cJSON *hit = nullptr;
	JSON_EACH(fault, faults, "") {
		if (!traffic_matches(fault, call))
			continue;
		int64_t nth = json_get_int(fault, "nth", 1);
		if (nth > 1)
			json_set(fault, "nth", json_int(nth - 1));
		else if (!hit)
			hit = fault;
	}
	if (!hit)
		return nullptr;
	faults_hit++;
	int64_t times = json_get_int(hit, "times", 1);
	json_set(hit, "times", json_int(times - 1));
	return times == 1 ? cJSON_DetachItemViaPointer(faults, hit) : json_copy(hit);
}

void fault_reply(const cJSON *fault, const Api *api, Call *call)
{
	int status = (int)json_get_int(fault, "status", 500);
	const char *usual = status == 429 ? "Too many requests" : MHD_get_reason_phrase_for(status);
	const char *reason = json_get_str(fault, "reason", usual);
	cJSON_Delete(call->errors);
	call->errors = cJSON_CreateArray();
	refuse_with(call, status, reason);
	if (json_get_bool(fault, "html", false)) {
		g_autofree char *page = g_markup_printf_escaped("<html><body><h1>%d %s</h1></body></html>\n", status, reason);
		reply_text(call, "text/html", g_string_new(page));
		reply_header(call, "Server", json_str("nginx"));
	} else {
		api->explain(call);
	}
	if (status == 429 || json_get(fault, "retry_after"))
		reply_header(call, "Retry-After", json_int(json_get_int(fault, "retry_after", 1)));
	JSON_EACH(header, fault, "headers")
		reply_header(call, header->string, json_copy(header));
}

bool limit_admit(Call *call, const cJSON *limit)
{
	if (call->direct)
		return true;
	/* With no headers, a client would keep to the documented limits all the same. */
	if (!json_get_bool(settings(), "rate_limits", false)) {
		reply_header(call, "X-RateLimit-Limit", json_int(RAISED_LIMIT));
		reply_header(call, "X-RateLimit-Remaining", json_int(RAISED_LIMIT));
		return true;
	}
	if (!windows)
		windows = cJSON_CreateObject();
	g_autofree char *key = g_strconcat(json_get_str(limit, "name", ""), " ", call->token ?: "", nullptr);
	int64_t now = time_now() / G_USEC_PER_SEC, most = json_get_int(limit, "limit", 0);
	if (json_get_int(json_member(windows, key), "reset", 0) <= now)
		json_set_member(windows, key, JSON_OBJECT({ "reset", json_int(now + json_get_int(limit, "seconds", 60)) }));
	cJSON *window = json_member(windows, key);
	int64_t used = json_get_int(window, "used", 0) + 1, reset = json_get_int(window, "reset", 0);
	json_set(window, "used", json_int(used));
	reply_header(call, "X-RateLimit-Limit", json_int(most));
	reply_header(call, "X-RateLimit-Remaining", json_int(MAX(most - used, 0)));
	reply_header(call, "X-RateLimit-Reset", json_int(reset));
	reply_header(call, "Retry-After", json_int(reset - now));
	return used <= most || refuse_with(call, 429, "Too many requests");
}

void limits_clear()
{
	g_clear_pointer(&windows, cJSON_Delete);
}
