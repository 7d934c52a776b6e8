#include "settings.h"

#include "rules.h"

#include <slipway/base/asset.h>

static int64_t now;

static Record *settings_record()
{
	Record *record = record_ensure(NO_ACCOUNT, "settings", "all");
	if (!record->data->child)
		rules_fill(json_get(asset_yaml("sandbox/control.yaml"), "settings"), "default", record->data);
	return record;
}

const cJSON *settings()
{
	return settings_record()->data;
}

void settings_change(const cJSON *changes)
{
	JSON_EACH(change, changes, "") {
		record_set(settings_record(), change->string, json_copy(change));
		if (g_str_has_suffix(change->string, "_ms"))
			record_set(settings_record(), "_waits_ended", json_int(now));
	}
}

void time_advance()
{
	int64_t real = g_get_real_time();
	now = MAX(now + 1, real);
}

int64_t time_now()
{
	return now;
}

void status_begin(const Call *call, Record *record, const char *setting, const char *const *statuses)
{
	record_set(record, "_statuses", cJSON_CreateStringArray(statuses, (int)g_strv_length((char **)statuses)));
	record_set(record, "_since", json_int(call->direct ? 0 : now));
	record_set(record, "_wait", json_int(call->direct ? 0 : json_get_int(settings(), setting, 0) * 1000));
}

static const char *status_at(const Record *record, int64_t index)
{
	return json_get_str(cJSON_GetArrayItem(json_get(record->data, "_statuses"), (int)index), "", nullptr);
}

const char *status_goal(const Record *record)
{
	return status_at(record, json_count(record->data, "_statuses") - 1);
}

bool status_is_new(const Record *record)
{
	return json_get_int(record->data, "_since", 0) == now;
}

const char *status_now(const Record *record)
{
	int64_t since = json_get_int(record->data, "_since", 0), wait = json_get_int(record->data, "_wait", 0);
	if (status_is_new(record))
		return status_at(record, 0);
	if (now < since || now >= since + wait || since < json_get_int(settings(), "_waits_ended", 0))
		return status_goal(record);
	return status_at(record, (now - since) * (json_count(record->data, "_statuses") - 1) / wait);
}

bool status_settled(const Record *record)
{
	return str_eq(status_now(record), status_goal(record));
}
