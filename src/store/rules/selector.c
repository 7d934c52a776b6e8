/* Label and field selectors, written as kubectl takes them. */
#include "rules.h"

#include <string.h>

#define SPACE " \t\r\n"

typedef enum { TEST_EXISTS, TEST_ABSENT, TEST_IN, TEST_NOT_IN, TEST_GREATER, TEST_LESS } Test;

typedef struct {
	char *key;
	Test test;
	GPtrArray *values;
} Requirement;

/* Longer signs come before the signs that they start with. */
static const struct {
	const char *sign;
	Test test;
	bool takes_set;
} operators[] = {
	{ "==", TEST_IN },  { "=", TEST_IN },        { "!=", TEST_NOT_IN },          { ">", TEST_GREATER },
	{ "<", TEST_LESS }, { "in", TEST_IN, true }, { "notin", TEST_NOT_IN, true },
};

static void requirement_free(void *data)
{
	Requirement *requirement = data;
	g_free(requirement->key);
	g_ptr_array_unref(requirement->values);
	g_free(requirement);
}

static bool take(const char **at, const char *token)
{
	*at += strspn(*at, SPACE);
	if (!g_str_has_prefix(*at, token))
		return false;
	*at += strlen(token);
	return true;
}

static char *take_word(const char **at)
{
	*at += strspn(*at, SPACE);
	size_t length = strcspn(*at, SPACE "=!<>(),");
	*at += length;
	return g_strndup(*at - length, length);
}

static Error *read_values(const char **at, bool set, Requirement *requirement)
{
	if (set && !take(at, "("))
		return error_new(ERR_INVALID, "expected ( after in or notin");
	do
		g_ptr_array_add(requirement->values, take_word(at));
	while (set && take(at, ","));
	return set && !take(at, ")") ? error_new(ERR_INVALID, "expected ) after the values") : nullptr;
}

static Error *read_requirement(const char **at, Requirement *requirement)
{
	requirement->test = take(at, "!") ? TEST_ABSENT : TEST_EXISTS;
	requirement->key = take_word(at);
	if (!*requirement->key)
		return error_new(ERR_INVALID, "a key is missing");
	for (size_t i = 0; requirement->test == TEST_EXISTS && i < G_N_ELEMENTS(operators); i++) {
		if (take(at, operators[i].sign)) {
			requirement->test = operators[i].test;
			return read_values(at, operators[i].takes_set, requirement);
		}
	}
	return nullptr;
}

static Error *parse(const char *selector, GPtrArray **out)
{
	*out = g_ptr_array_new_with_free_func(requirement_free);
	const char *at = selector ? selector + strspn(selector, SPACE) : "";
	if (!*at)
		return nullptr;
	do {
		Requirement *requirement = g_new0(Requirement, 1);
		requirement->values = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(*out, requirement);
		TRY(read_requirement(&at, requirement));
	} while (take(&at, ","));
	return *at ? error_new(ERR_INVALID, "unexpected \"%s\"", at) : nullptr;
}

static bool read_number(const char *text, int64_t *number)
{
	return text && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, number, nullptr);
}

static Error *check_labels(const GPtrArray *requirements)
{
	ARRAY_EACH(const Requirement, requirement, requirements) {
		if (!label_key_valid(requirement->key))
			return error_new(ERR_INVALID, "\"%s\" is not a label's key", requirement->key);
		ARRAY_EACH(const char, value, requirement->values) {
			if (!label_value_valid(value))
				return error_new(ERR_INVALID, "\"%s\" is not a label's value", value);
			if (requirement->test >= TEST_GREATER && !read_number(value, nullptr))
				return error_new(ERR_INVALID, "\"%s\" is not a whole number", value);
		}
	}
	return nullptr;
}

Error *selector_check(const char *selector)
{
	g_autoptr(GPtrArray) requirements = nullptr;
	Error *err = parse(selector, &requirements);
	return error_wrap(err ? err : check_labels(requirements), "label selector \"%s\"", selector);
}

Error *query_check(const Query *query)
{
	g_autoptr(GPtrArray) requirements = nullptr;
	TRY(error_wrap(parse(query->fields, &requirements), "field selector \"%s\"", query->fields));
	return selector_check(query->labels);
}

static bool satisfies(const Requirement *requirement, const char *value)
{
	int64_t have, bound;
	switch (requirement->test) {
	case TEST_EXISTS:
	case TEST_ABSENT:
		return (value != nullptr) == (requirement->test == TEST_EXISTS);
	case TEST_IN:
	case TEST_NOT_IN:
		return (value && g_ptr_array_find_with_equal_func(requirement->values, value, g_str_equal, nullptr)) ==
		       (requirement->test == TEST_IN);
	default:
		return read_number(value, &have) && read_number(requirement->values->pdata[0], &bound) &&
		       (requirement->test == TEST_GREATER ? have > bound : have < bound);
	}
}

/* A selector that cannot be read matches nothing. */
static bool matches(const char *selector, const cJSON *source, const char *(*value_of)(const cJSON *, const char *))
{
	g_autoptr(GPtrArray) requirements = nullptr;
	g_autoptr(Error) err = parse(selector, &requirements);
	if (err)
		return false;
	ARRAY_EACH(const Requirement, requirement, requirements)
		if (!satisfies(requirement, value_of(source, requirement->key)))
			return false;
	return true;
}

static const char *label_value(const cJSON *labels, const char *key)
{
	return cJSON_GetStringValue(json_member(labels, key));
}

static const char *field_value(const cJSON *object, const char *path)
{
	const cJSON *value = json_get(object, path);
	return cJSON_IsBool(value) ? cJSON_IsTrue(value) ? "true" : "false" : json_get_str(value, "", "");
}

bool selector_matches(const char *selector, const cJSON *labels)
{
	return matches(selector, labels, label_value);
}

bool query_matches(const Query *query, const cJSON *object)
{
	const char *namespace = object_namespace(object);
	return (str_empty(query->namespace) || !*namespace || str_eq(query->namespace, namespace)) &&
	       selector_matches(query->labels, json_get(object, "metadata.labels")) &&
	       matches(query->fields, object, field_value);
}

char *selector_equality(const char *selector)
{
	g_autoptr(GPtrArray) requirements = nullptr;
	g_autoptr(Error) err = parse(selector, &requirements);
	ARRAY_EACH(const Requirement, requirement, err ? nullptr : requirements)
		if (requirement->test == TEST_IN && requirement->values->len == 1)
			return g_strconcat(requirement->key, "=", requirement->values->pdata[0], nullptr);
	return nullptr;
}

/* Text that is no key or value must not become syntax, and so select something else: "(?)" cannot be read. */
static const char *word_or_poison(const char *text, bool (*valid)(const char *))
{
	return text && valid(text) ? text : "(?)";
}

static void append_expression(GString *text, const cJSON *expression)
{
	const char *key = word_or_poison(json_get_str(expression, "key", nullptr), label_key_valid);
	const char *test = json_get_str(expression, "operator", "");
	if (str_eq(test, "Exists") || str_eq(test, "DoesNotExist")) {
		g_string_append_printf(text, "%s%s,", str_eq(test, "Exists") ? "" : "!", key);
		return;
	}
	bool known = (str_eq(test, "In") || str_eq(test, "NotIn")) && json_first(expression, "values");
	g_string_append_printf(text, "%s %s (", key, !known ? "(?)" : str_eq(test, "In") ? "in" : "notin");
	JSON_EACH(value, expression, "values")
		g_string_append_printf(text, "%s%s", word_or_poison(cJSON_GetStringValue(value), label_value_valid),
		                       value->next ? "," : "");
	g_string_append(text, "),");
}

char *selector_from_json(const cJSON *label_selector)
{
	GString *text = g_string_new(nullptr);
	JSON_EACH(label, label_selector, "matchLabels")
		g_string_append_printf(text, "%s=%s,", word_or_poison(label->string, label_key_valid),
		                       word_or_poison(cJSON_GetStringValue(label), label_value_valid));
	JSON_EACH(expression, label_selector, "matchExpressions")
		append_expression(text, expression);
	return g_string_free(g_string_truncate(text, text->len - (text->len > 0)), false);
}
