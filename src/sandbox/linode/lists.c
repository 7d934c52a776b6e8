/* Paging and X-Filter. */
#include "linode.h"

static const char *const operators[] = { "+gt", "+gte", "+lt", "+lte", "+neq", "+contains", nullptr };

static bool is_group(const cJSON *term)
{
	return str_eq(term->string, "+and") || str_eq(term->string, "+or");
}

static bool check_key(Call *call, const Kind *kind, const char *key)
{
	return json_find(json_get(kind->spec, "filters"), "", key) || refuse(call, "X-Filter", "Cannot filter on %s", key);
}

static bool check_filter(Call *call, const Kind *kind, const cJSON *filter);

static bool check_term(Call *call, const Kind *kind, const cJSON *term)
{
	if (str_eq(term->string, "+order"))
		return json_is(term, "", "asc") || json_is(term, "", "desc") || refuse(call, "X-Filter", "Invalid order");
	if (str_eq(term->string, "+order_by"))
		return check_key(call, kind, json_get_str(term, "", ""));
	if (is_group(term) ? !cJSON_IsArray(term) : cJSON_IsArray(term))
		return refuse(call, "X-Filter", "Invalid value for %s", term->string);
	JSON_EACH(part, term, "") {
		if (is_group(term) && !check_filter(call, kind, part))
			return false;
		if (!is_group(term) && !g_strv_contains(operators, part->string))
			return refuse(call, "X-Filter", "Invalid operator %s", part->string);
	}
	return is_group(term) || check_key(call, kind, term->string);
}

static bool check_filter(Call *call, const Kind *kind, const cJSON *filter)
{
	if (!cJSON_IsObject(filter))
		return refuse(call, "X-Filter", "Invalid JSON");
	JSON_EACH(term, filter, "")
		if (!check_term(call, kind, term))
			return false;
	return true;
}

static int compare(const cJSON *a, const cJSON *b)
{
	if (cJSON_IsNumber(a) && cJSON_IsNumber(b))
		return (a->valuedouble > b->valuedouble) - (a->valuedouble < b->valuedouble);
	if (cJSON_IsString(a) && cJSON_IsString(b))
		return strcmp(a->valuestring, b->valuestring);
	return !json_equal(a, b);
}

static bool operator_holds(const cJSON *value, const cJSON *operand)
{
	const char *name = operand->string;
	if (str_eq(name, "+contains"))
		return strstr(json_get_str(value, "", ""), json_get_str(operand, "", ""));
	int order = compare(value, operand);
	if (str_eq(name, "+neq"))
		return order != 0;
	return order == 0 ? g_str_has_suffix(name, "e") : (order > 0) == g_str_has_prefix(name, "+gt");
}

static bool value_matches(const cJSON *value, const cJSON *wanted)
{
	if (cJSON_IsArray(value)) {
		JSON_EACH(item, value, "")
			if (value_matches(item, wanted))
				return true;
		return false;
	}
	JSON_EACH(operand, wanted, "")
		if (!operator_holds(value, operand))
			return false;
	return cJSON_IsObject(wanted) || compare(value, wanted) == 0;
}

static const cJSON *field_of(const Record *record, const char *key)
{
	return json_member(record->data, key) ?: json_member(json_get(kind_named(record->kind)->spec, "initial"), key);
}

static bool matches(const Record *record, const cJSON *filter)
{
	JSON_EACH(term, filter, "") {
		int held = 0;
		for (const cJSON *part = is_group(term) ? term->child : nullptr; part; part = part->next)
			held += matches(record, part);
		if (is_group(term) && held < (str_eq(term->string, "+or") ? 1 : cJSON_GetArraySize(term)))
			return false;
		if (*term->string != '+' && !value_matches(field_of(record, term->string), term))
			return false;
	}
	return true;
}

static int by_order(const void *a, const void *b, void *filter)
{
	const char *key = json_get_str(filter, "+order_by", "");
	int order = compare(field_of(*(Record *const *)a, key), field_of(*(Record *const *)b, key));
	return json_is(filter, "+order", "desc") ? -order : order;
}

/* Null when it is not JSON. */
static cJSON *filter_of(const Call *call)
{
	const char *text = json_get_str(call->headers, "x-filter", "{}");
	cJSON *filter = nullptr;
	error_free(json_parse(text, strlen(text), &filter));
	return filter;
}

static bool query_number(Call *call, const char *name, int min, int max, guint64 *number)
{
	const char *text = json_get_str(call->query, name, nullptr);
	return !text || g_ascii_string_to_unsigned(text, 10, min, max, number, nullptr) ||
	       refuse(call, name, "Must be %d-%d", min, max);
}

bool reply_page(Call *call, const Kind *kind, GPtrArray *records)
{
	g_autoptr(GPtrArray) all = records;
	g_autoptr(cJSON) filter = filter_of(call);
	guint64 page = 1, size = 100;
	if (!check_filter(call, kind, filter) || !query_number(call, "page", 1, INT_MAX, &page) ||
	    !query_number(call, "page_size", 25, 500, &size))
		return false;
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	ARRAY_EACH(Record, record, all)
		if (matches(record, filter))
			g_ptr_array_add(found, record);
	if (json_get(filter, "+order_by"))
		g_ptr_array_sort_with_data(found, by_order, filter);

	cJSON *data = cJSON_CreateArray();
	for (guint64 i = (page - 1) * size; i < MIN(page * size, found->len); i++)
		cJSON_AddItemToArray(data, resource_render(found->pdata[i]));
	/* An empty list of images has no pages; any other has one. */
	int64_t pages = MAX((found->len + size - 1) / size, !str_eq(kind->name, "images"));
	return reply_json(call, JSON_OBJECT({ "data", data }, { "page", json_int(pages ? page : 0) },
	                                    { "pages", json_int(pages) }, { "results", json_int(found->len) }));
}

/* Narrows by an index where the filter allows, so that a look-up by tag or label does not grow with the account. */
static GPtrArray *candidates(const Call *call, const Kind *kind, const cJSON *filter)
{
	for (const cJSON *term = cJSON_IsObject(filter) ? filter->child : nullptr; term; term = term->next) {
		if (cJSON_IsString(term) && state_indexes(term->string))
			return records_where(call->account, kind->name, term->string, term->valuestring);
		GPtrArray *found = str_eq(term->string, "+and") ? candidates(call, kind, term->child) : nullptr;
		if (found)
			return found;
	}
	return nullptr;
}

bool linode_reply_list(Call *call, const Kind *kind, const Record *parent)
{
	g_autoptr(cJSON) filter = parent || kind->public ? nullptr : filter_of(call);
	return reply_page(call, kind, candidates(call, kind, filter) ?: resource_list(call, kind, parent));
}
