#include "rules.h"

#include "net.h"

static void check_fields(Call *call, const cJSON *rules, const cJSON *object, const char *prefix, bool partial);

Record *rule_target(const char *account, const cJSON *rule, const cJSON *value)
{
	const char *kind = json_get_str(rule, "ref", "");
	return record_find_json(CATALOGUE, kind, value) ?: record_find_json(account, kind, value);
}

static bool matches(const char *pattern, const char *text)
{
	static GHashTable *compiled;
	if (!compiled)
		compiled = g_hash_table_new(nullptr, nullptr);
	GRegex *regex = g_hash_table_lookup(compiled, pattern);
	if (!regex) {
		g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
		regex = g_regex_new(whole, G_REGEX_RAW, 0, nullptr);
		g_hash_table_insert(compiled, (char *)pattern, regex);
	}
	return g_regex_match(regex, text, 0, nullptr);
}

static const char *type_fault(const cJSON *rule, const cJSON *value)
{
	if (json_get(rule, "each"))
		return cJSON_IsArray(value) ? nullptr : "Must be a list";
	if (json_get(rule, "fields") || json_get(rule, "values"))
		return cJSON_IsObject(value) ? nullptr : "Must be an object";
	if (json_is(rule, "type", "bool"))
		return cJSON_IsBool(value) ? nullptr : "Must be a boolean";
	if (json_is(rule, "type", "int"))
		return cJSON_IsNumber(value) && (double)json_get_int(value, "", 0) == value->valuedouble ? nullptr
		                                                                                         : "Must be an integer";
	return cJSON_IsString(value) ? nullptr : "Must be a string";
}

static char *size_fault(const cJSON *rule, const cJSON *value)
{
	const char *text = json_get_str(value, "", nullptr);
	int64_t size = text ? (int64_t)strlen(text) : json_get_int(value, "", cJSON_GetArraySize(value));
	int min = json_get_int(rule, "min", 0), max = json_get_int(rule, "max", INT_MAX);
	if ((size >= min && size <= max) || (!json_get(rule, "min") && !json_get(rule, "max")))
		return nullptr;
	const char *unit = text ? " characters" : cJSON_IsArray(value) ? " items" : "";
	return g_strdup_printf("%s be %d-%d%s", text ? "Length must" : "Must", min, max, unit);
}

static char *choice_fault(const cJSON *rule, const cJSON *value)
{
	g_autoptr(GString) choices = g_string_new(nullptr);
	JSON_EACH(choice, rule, "oneOf") {
		if (json_equal(choice, value))
			return nullptr;
		g_autofree char *number = json_print(choice);
		g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", json_get_str(choice, "", number));
	}
	return choices->len ? g_strdup_printf("Must be one of %s", choices->str) : nullptr;
}

static bool is_valid(const Call *call, const cJSON *rule, const cJSON *value)
{
	const char *text = json_get_str(value, "", ""), *pattern = json_get_str(rule, "pattern", nullptr);
	int family = json_get(rule, "cidr") ? cidr_family(text) : -1;
	return (!pattern || matches(pattern, text)) && family && family == json_get_int(rule, "cidr", family) &&
	       (!json_get(rule, "ref") || rule_target(call->account, rule, value));
}

static void check_value(Call *call, const cJSON *rule, const cJSON *value, const char *path)
{
	g_autofree char *fault = g_strdup(type_fault(rule, value)) ?: size_fault(rule, value) ?: choice_fault(rule, value);
	if (!fault && !is_valid(call, rule, value))
		fault = g_strdup_printf("%s is not valid", value->string ?: path);
	if (fault) {
		refuse(call, path, "%s", json_get_str(rule, "error", fault));
		return;
	}
	const char *needed = json_get_str(rule, "needs", nullptr);
	if (needed && !json_find(json_get(rule_target(call->account, rule, value)->data, "capabilities"), "", needed))
		refuse(call, path, "%s is not available in the selected region", needed);

	const cJSON *each = json_get(rule, "each") ?: json_get(rule, "values");
	int index = 0;
	for (const cJSON *item = each ? value->child : nullptr; item; item = item->next) {
		g_autofree char *item_path = g_strdup_printf("%s[%d]", path, index++);
		check_value(call, each, item, item_path);
	}
	g_autofree char *prefix = g_strconcat(path, ".", nullptr);
	check_fields(call, json_get(rule, "fields"), value, prefix, false);
}

static void check_fields(Call *call, const cJSON *rules, const cJSON *object, const char *prefix, bool partial)
{
	JSON_EACH(rule, rules, "") {
		g_autofree char *path = g_strconcat(prefix, rule->string, nullptr);
		const cJSON *value = json_get(object, rule->string);
		if (value)
			check_value(call, rule, value, path);
		else if (!partial && json_get_bool(rule, "required", false))
			refuse(call, path, "%s is required", rule->string);
	}
}

bool rules_check(Call *call, const cJSON *rules, const cJSON *body, bool partial)
{
	check_fields(call, rules, body, "", partial);
	return !call->errors->child;
}

bool rules_check_strictly(Call *call, const cJSON *rules, const cJSON *body)
{
	JSON_EACH(field, body, "")
		if (!json_member(rules, field->string))
			refuse(call, field->string, "Unknown field");
	return rules_check(call, rules, body, false);
}

void rules_fill(const cJSON *rules, const char *key, cJSON *object)
{
	JSON_EACH(rule, rules, "")
		if (json_member(rule, key) && !json_get(object, rule->string))
			json_set(object, rule->string, json_copy(json_member(rule, key)));
}
