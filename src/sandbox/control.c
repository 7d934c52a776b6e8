/* The control API, under /sandbox. */
#include "resource.h"
#include "server.h"
#include "traffic.h"

#include <slipway/base/asset.h>

static bool get_status(Call *call, const char *)
{
	cJSON *status = traffic_counts();
	json_set(status, "held", json_int(server_held()));
	json_set(status, "forwarding", forward_status());
	return reply_json(call, status);
}

static bool get_log(Call *call, const char *)
{
	return reply_json(call, traffic_log());
}

static bool clear_log(Call *, const char *)
{
	traffic_clear_log();
	return true;
}

static bool add_fault(Call *call, const char *)
{
	const cJSON *fault = call->body;
	if (!json_get(fault, "status") && !json_get(fault, "delay_ms") && !json_get(fault, "drop") &&
	    !json_get(fault, "hold"))
		return refuse(call, nullptr, "A fault needs status, delay_ms, drop or hold");
	if (json_get_int(fault, "times", 1))
		fault_add(fault);
	return true;
}

static bool clear_faults(Call *, const char *)
{
	faults_clear();
	return true;
}

static bool release(Call *call, const char *)
{
	server_release(json_get_bool(call->body, "proceed", true));
	return true;
}

static bool change_settings(Call *call, const char *)
{
	JSON_EACH(quota, call->body, "quotas")
		if (!kind_named(quota->string))
			return refuse(call, "quotas", "There is no kind %s", quota->string);
	settings_change(call->body);
	if (json_get(call->body, "forwarding"))
		forward_sync_all();
	return true;
}

static bool grant_token(Call *call, const char *)
{
	Record *grant = record_ensure(NO_ACCOUNT, "tokens", token_digest(json_get_str(call->body, "token", "")));
	record_set(grant, "account", json_str(call->account));
	record_set(grant, "scopes", json_copy(json_get(call->body, "scopes")));
	return true;
}

static bool map_backend(Call *call, const char *)
{
	Record *mapping = record_ensure(call->account, "backends", json_get_str(call->body, "backend", ""));
	record_set(mapping, "port", json_copy(json_get(call->body, "port")));
	if (!json_get_int(call->body, "port", 0))
		record_remove(mapping);
	return true;
}

static bool dump_account(Call *call, const char *only_kind)
{
	cJSON *dump = cJSON_CreateObject();
	g_autoptr(GPtrArray) records = records_all(call->account, *only_kind ? only_kind : nullptr);
	ARRAY_EACH(const Record, record, records) {
		g_autofree char *list = g_strconcat(record->kind, "[]", nullptr);
		if (kind_named(record->kind))
			json_set(dump, list, resource_render(record));
	}
	return reply_json(call, dump);
}

static bool list_leftovers(Call *call, const char *)
{
	cJSON *names = cJSON_CreateArray();
	g_autoptr(GPtrArray) records = records_all(call->account, nullptr);
	ARRAY_EACH(const Record, record, records) {
		const Kind *kind = kind_named(record->kind);
		if (kind && !json_get(record->data, "@parent") && !json_get_bool(kind->spec, "part", false))
			cJSON_AddItemToArray(names, json_strf("%s/%s", record->kind, record->id));
	}
	return reply_json(call, names);
}

static bool get_user_data(Call *call, const char *machine)
{
	g_auto(GStrv) parts = g_strsplit(machine, "/", 2);
	const Record *record = parts[0] ? record_find(call->account, parts[0], parts[1]) : nullptr;
	if (!record)
		return refuse_with(call, 404, "No such instance or server");
	return reply_base64(call, json_get_str(record->data, "_user_data", ""));
}

static bool reset(Call *, const char *)
{
	server_release(false);
	faults_clear();
	limits_clear();
	traffic_clear_log();
	g_autoptr(GPtrArray) records = records_all(nullptr, nullptr);
	ARRAY_EACH(Record, record, records)
		if (!str_eq(record->account, CATALOGUE))
			record_remove(record);
	settings();
	return true;
}

static const struct {
	const char *method, *name;
	bool (*run)(Call *call, const char *rest);
	bool needs_account;
} routes[] = {
	{ "GET", "status", get_status },
	{ "GET", "log", get_log },
	{ "DELETE", "log", clear_log },
	{ "POST", "faults", add_fault },
	{ "DELETE", "faults", clear_faults },
	{ "POST", "release", release },
	{ "POST", "settings", change_settings },
	{ "POST", "reset", reset },
	{ "POST", "tokens", grant_token, .needs_account = true },
	{ "POST", "backends", map_backend, .needs_account = true },
	{ "GET", "account", dump_account, .needs_account = true },
	{ "GET", "leftovers", list_leftovers, .needs_account = true },
	{ "GET", "user-data", get_user_data, .needs_account = true },
};

static bool serve(Call *call, const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
		const char *rest = path_after(path, routes[i].name);
		if (!rest || !call_is(call, routes[i].method))
			continue;
		if (routes[i].needs_account && !call->account)
			return refuse_with(call, 401, "Name the account with a valid bearer token");
		if (!call->body)
			return refuse(call, nullptr, "Invalid JSON");
		const cJSON *rules = json_member(asset_yaml("sandbox/control.yaml"), routes[i].name);
		reply_json(call, cJSON_CreateObject());
		return rules_check_strictly(call, rules, call->body) && routes[i].run(call, rest);
	}
	return refuse_with(call, 404, "Not found");
}

const Api control_api = { "/sandbox", serve, reply_errors };
