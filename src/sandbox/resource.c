#include "resource.h"

static const cJSON *rules_of(const Kind *kind)
{
	return json_get(kind->spec, "fields");
}

cJSON *resource_render(const Record *record)
{
	const Kind *kind = kind_named(record->kind);
	cJSON *view = cJSON_CreateObject();
	JSON_EACH(field, record->data, "")
		if (!strchr("_@", *field->string))
			cJSON_AddItemToArray(view, json_copy(field));
	/* Constant fields are not stored, which keeps a large account small. */
	JSON_EACH(field, kind->spec, "initial")
		if (!json_member(record->data, field->string))
			cJSON_AddItemToArray(view, json_copy(field));
	if (status_goal(record))
		json_set(view, "status", json_str(status_now(record)));
	if (kind->cloud->render)
		kind->cloud->render(record, view);
	if (kind->behaviour->render)
		kind->behaviour->render(record, view);
	return view;
}

cJSON *resource_render_linked(const Record *target, const char *kind, const char *link)
{
	cJSON *list = cJSON_CreateArray();
	g_autoptr(GPtrArray) records = records_linked(target, kind, link);
	ARRAY_EACH(const Record, record, records)
		cJSON_AddItemToArray(list, resource_render(record));
	return list;
}

static bool store_field(Call *call, Record *record, const cJSON *rule, const cJSON *value)
{
	const char *taken = json_get_str(rule, "unique", nullptr), *link = json_get_str(rule, "link", nullptr);
	if (taken) {
		const Record *holder =
		    records_first(records_where(call->account, record->kind, rule->string, value->valuestring));
		if (holder && holder != record)
			return refuse(call, rule->string, "%s", taken);
	}
	if (link)
		record_link(record, link, rule_target(call->account, rule, value));
	if (!json_get_bool(rule, "input", false))
		record_set(record, rule->string, json_copy(value));
	return true;
}

static bool store_fields(Call *call, Record *record, const cJSON *body, bool creating)
{
	const Kind *kind = kind_named(record->kind);
	JSON_EACH(rule, rules_of(kind), "") {
		bool nullable = json_get_bool(rule, "nullable", false),
		     fixed = !creating && json_get_bool(rule, "fixed", false);
		const cJSON *value = nullable ? json_member(body, rule->string) : json_get(body, rule->string);
		if (value && fixed && kind->cloud->fixed_field && !json_equal(value, json_get(record->data, rule->string)))
			return refuse(call, rule->string, "%s", kind->cloud->fixed_field);
		if (value && !fixed && !store_field(call, record, rule, value))
			return false;
	}
	return true;
}

static bool run_hook(Hook *hook, Call *call, Record *record, const cJSON *body)
{
	return !hook || hook(call, record, body);
}

/* Through the control API a caller may set what only the cloud could. */
static void overrule(const Call *call, Record *record, const cJSON *body)
{
	if (!call->direct)
		return;
	const char *status = json_get_str(body, "status", nullptr);
	if (status && status_goal(record))
		status_begin(call, record, "", STATUSES(status));
	if (json_get(body, "created"))
		record_set(record, "created", json_copy(json_get(body, "created")));
}

static bool within_quota(Call *call, const Kind *kind)
{
	const cJSON *quota = json_member(json_get(settings(), "quotas"), kind->name);
	if (!quota || call->direct)
		return true;
	g_autoptr(GPtrArray) held = records_all(call->account, kind->name);
	return held->len < json_get_int(quota, "", 0) ||
	       refuse(call, nullptr, "%s",
	              json_get_str(kind->spec, "quota", "Account limit reached. Please open a support ticket."));
}

static cJSON *choose_id(Call *call, const Kind *kind, const cJSON *body)
{
	const char *field = kind->cloud->id_field;
	const cJSON *chosen = call->direct && !json_get(rules_of(kind), field) ? json_get(body, field) : nullptr;
	if (chosen &&
	    ((!cJSON_IsNumber(chosen) && !cJSON_IsString(chosen)) || record_find_json(call->account, kind->name, chosen))) {
		refuse(call, field, "Must be an id that is not in use");
		return nullptr;
	}
	cJSON *id = chosen ? json_copy(chosen) : kind->cloud->new_id(kind);
	while (record_find_json(call->account, kind->name, id)) {
		cJSON_Delete(id);
		id = kind->cloud->new_id(kind);
	}
	return id;
}

static Record *add_record(Call *call, const Kind *kind, const cJSON *body)
{
	if (kind->behaviour->identify) {
		g_autofree char *id = kind->behaviour->identify(call, body);
		return record_ensure(call->account, kind->name, id);
	}
	cJSON *id = choose_id(call, kind, body);
	g_autofree char *digits = id ? json_print(id) : nullptr;
	return id ? record_add(call->account, kind->name, json_get_str(id, "", digits),
	                       JSON_OBJECT({ kind->cloud->id_field, id }))
	          : nullptr;
}

Record *resource_create(Call *call, const char *kind_name, const Record *parent, const cJSON *body)
{
	const Kind *kind = kind_named(kind_name);
	g_autoptr(cJSON) full = json_copy(body);
	if (call->direct)
		rules_fill(rules_of(kind), "sample", full);
	rules_fill(rules_of(kind), "default", full);
	if (!rules_check(call, rules_of(kind), full, false) || !within_quota(call, kind))
		return nullptr;
	Record *record = add_record(call, kind, full);
	if (!record || !record->pending)
		return record;
	record_link(record, "@parent", parent);
	kind->cloud->stamp(record, true);
	if (!store_fields(call, record, full, true) || !run_hook(kind->behaviour->created, call, record, full) ||
	    !run_hook(kind->behaviour->changed, call, record, full))
		return nullptr;
	overrule(call, record, body);
	return record;
}

bool resource_create_each(Call *call, const char *kind, const Record *parent, const cJSON *body, const char *field)
{
	size_t outer = call->place->len;
	int index = 0;
	JSON_EACH(item, body, field) {
		g_string_append_printf(call->place, "%s[%d].", field, index++);
		bool made = resource_create(call, kind, parent, item);
		g_string_truncate(call->place, outer);
		if (!made)
			return false;
	}
	return true;
}

bool resource_update(Call *call, Record *record, const cJSON *body)
{
	const Kind *kind = kind_named(record->kind);
	if (!rules_check(call, rules_of(kind), body, true) || !store_fields(call, record, body, false))
		return false;
	kind->cloud->stamp(record, false);
	overrule(call, record, body);
	return run_hook(kind->behaviour->changed, call, record, body);
}

static bool release_linked(Call *call, const Record *record, const char *kind, const cJSON *entry)
{
	const char *link = json_get_str(entry, "link", "@parent"), *clear = json_get_str(entry, "clear", nullptr);
	g_autoptr(GPtrArray) linked = records_linked(record, kind, link);
	ARRAY_EACH(Record, other, linked) {
		if (json_get(entry, "refuse"))
			return refuse(call, nullptr, "%s", json_get_str(entry, "refuse", ""));
		if (clear) {
			record_link(other, link, nullptr);
			record_set(other, clear, json_null());
		} else if (!resource_delete(call, other)) {
			return false;
		}
	}
	return true;
}

bool resource_delete(Call *call, Record *record)
{
	const Kind *kind = kind_named(record->kind);
	if (!run_hook(kind->behaviour->deleting, call, record, nullptr))
		return false;
	JSON_EACH(entry, kind->spec, "linked")
		if (!release_linked(call, record, json_get_str(entry, "kind", ""), entry))
			return false;
	record_remove(record);
	return true;
}
