/* The rules in rules/ are data. A rule is the name of another, the name of a type, or a mapping of these words:
 *
 *   type                  text, integer, boolean, list, mapping or nothing; the other words usually imply it
 *   like, either          all that another rule says; the first of several rules whose type fits
 *   keys, values, items   the rules for members by name, for any member, and for elements
 *   unchecked             keys that are right, but have no rules here
 *   unknown_keys          error, warning or ignored; the file gives the default
 *   required, one_of      keys of which all, or at least one, must be given
 *   needs, excludes       for a key that is set, another that must be, and others that must not
 *   unique                what must differ between elements: the first of these paths that they have
 *   least, most           bounds on a number, on the bytes of text, or on a count
 *   among, schemes        the texts or URL schemes allowed; `later` adds some by version, `open_since` allows any
 *   pattern, key_pattern  a regular expression, which `expects` puts into words
 *   since, yaml_only      when a key exists at all
 *   may_be_empty, binary  "" or !!binary is fine too
 *   note, newer           say this; say that it needs a recent cloud-init
 *   check                 a function, for what these words cannot say */
#include "rules.h"

#include <slipway/base/asset.h>
#include <slipway/base/text.h>

#include <math.h>
#include <string.h>

#define RULE_EACH(link, checker, rule) for (const cJSON *link = rule; link; link = next_rule(checker, link))

typedef struct {
	const char *name, *phrase;
	cJSON_bool (*holds)(const cJSON *node);
} Type;

/* A raw item is text with a NUL, or a very large integer. */
static cJSON_bool is_text(const cJSON *node)
{
	return cJSON_IsString(node) || (cJSON_IsRaw(node) && *node->valuestring == '"');
}

static cJSON_bool is_number(const cJSON *node)
{
	return cJSON_IsNumber(node) || (cJSON_IsRaw(node) && !is_text(node));
}

static const Type types[] = {
	{ "text", "text", is_text },
	{ "integer", "a whole number", is_number },
	{ "boolean", "true or false", cJSON_IsBool },
	{ "list", "a list", cJSON_IsArray },
	{ "mapping", "a mapping", cJSON_IsObject },
	{ "nothing", "nothing", cJSON_IsNull },
	{},
};

static void check_node(Checker *checker, cJSON *node, const cJSON *rule);

static const cJSON *rule_file(const char *name)
{
	g_autofree char *asset = g_strdup_printf("userdata/rules/%s.yaml", name);
	return asset_yaml(asset);
}

/* Null for the name of a type. */
static const cJSON *named_rule(const cJSON *rules, const char *name)
{
	const cJSON *rule = json_member(rules, name);
	const char *base = rule ? nullptr : json_get_str(rules, "extends", nullptr);
	return base ? named_rule(rule_file(base), name) : rule;
}

static const cJSON *next_rule(const Checker *checker, const cJSON *rule)
{
	return cJSON_IsString(rule) ? named_rule(checker->rules, rule->valuestring) : json_member(rule, "like");
}

const cJSON *rule_word(const Checker *checker, const cJSON *rule, const char *word)
{
	RULE_EACH(link, checker, rule)
	if (json_member(link, word))
		return json_member(link, word);
	return nullptr;
}

static const Type *rule_type(const Checker *checker, const cJSON *rule)
{
	const char *name = "text";
	RULE_EACH(link, checker, rule)
	{
		if (cJSON_IsString(link))
			name = link->valuestring;
		else if (json_member(link, "keys") || json_member(link, "values"))
			name = "mapping";
		else
			name = json_member(link, "items") ? "list" : json_get_str(link, "type", "text");
	}
	for (const Type *type = types; type->name; type++)
		if (str_eq(type->name, name))
			return type;
	g_error("user-data rules: nothing is named %s", name);
}

bool is_set(const cJSON *value)
{
	if (cJSON_IsObject(value)) {
		JSON_EACH(member, value, "")
			if (is_set(member))
				return true;
		return false;
	}
	if (cJSON_IsString(value))
		return *value->valuestring;
	return cJSON_IsArray(value) ? value->child != nullptr
	                            : is_number(value) || cJSON_IsRaw(value) || cJSON_IsTrue(value);
}

/* The rule, or the first of its alternatives, whose type the node has. It adds each type that it tried to wanted. */
static const cJSON *fitting_rule(const Checker *checker, const cJSON *node, const cJSON *rule, GPtrArray *wanted)
{
	const cJSON *alternatives = rule_word(checker, rule, "either");
	if (!alternatives) {
		const Type *type = rule_type(checker, rule);
		if (wanted && !g_ptr_array_find(wanted, type->phrase, nullptr))
			g_ptr_array_add(wanted, (void *)type->phrase);
		return type->holds(node) ? rule : nullptr;
	}
	JSON_EACH(alternative, alternatives, "") {
		const cJSON *fitting = fitting_rule(checker, node, alternative, wanted);
		if (fitting)
			return fitting;
	}
	return nullptr;
}

/* "a, b or c". */
static char *list_words(const GPtrArray *words)
{
	GString *text = g_string_new(nullptr);
	for (guint i = 0; i < words->len; i++)
		g_string_append_printf(text, "%s%s", i == 0 ? "" : i + 1 < words->len ? ", " : " or ", (char *)words->pdata[i]);
	return g_string_free(text, false);
}

static char *list_choices(const cJSON *list)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	JSON_EACH(word, list, "")
		if (*word->valuestring)
			g_ptr_array_add(words, word->valuestring);
	return list_words(words);
}

static void report_type(Checker *checker, const cJSON *node, const cJSON *rule)
{
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	fitting_rule(checker, node, rule, wanted);
	g_autofree char *expected = list_words(wanted);
	const Type *found = types;
	while (!found->holds(node))
		found++;
	const char *hint = "";
	if (g_ptr_array_find(wanted, types[0].phrase, nullptr) && !cJSON_IsNull(node) && !cJSON_IsArray(node))
		hint = !cJSON_IsObject(node) ? "; put it in quotes" : checker->is_json ? "" : "; quote text that holds \": \"";
	else if (is_text(node) && (strstr(expected, "number") || strstr(expected, "true")))
		hint = "; write it without quotes";
	report(checker, FINDING_ERROR, node, "expected %s, found %s%s", expected,
	       is_number(node) ? "a number" : found->phrase, hint);
}

bool rule_allows(Checker *checker, const cJSON *rule, const char *list, const cJSON *node, const char *text)
{
	const cJSON *allowed = rule_word(checker, rule, list),
	            *later = json_member(rule_word(checker, rule, "later"), text);
	if (json_find(allowed, "", text) || checker->version >= json_get_double(rule, "open_since", INFINITY) ||
	    (later && checker->version >= later->valuedouble))
		return true;
	g_autofree char *choices = list_choices(allowed);
	if (later)
		report(checker, FINDING_ERROR, node, "%s needs version %.1f.0 or later", text, later->valuedouble);
	else
		report(checker, FINDING_ERROR, node, "expected %s%s", str_eq(list, "schemes") ? "a URL whose scheme is " : "",
		       choices);
	return false;
}

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static void check_bounds(Checker *checker, const cJSON *node, const cJSON *rule)
{
	if (!json_member(rule, "least") && !json_member(rule, "most"))
		return;
	double size = cJSON_IsNumber(node) ? node->valuedouble
	              : node->valuestring  ? (double)strlen(node->valuestring)
	                                   : cJSON_GetArraySize(node);
	double least = json_get_double(rule, "least", -INFINITY), most = json_get_double(rule, "most", INFINITY);
	const char *unit = cJSON_IsNumber(node) ? "" : node->valuestring ? " bytes" : " entries";
	if (size < least && size == 0)
		report(checker, FINDING_ERROR, node, "may not be empty; fill it or remove it");
	else if (size < least || size > most)
		report(checker, FINDING_ERROR, node, "expected at %s %.0f%s, found %.0f", size < least ? "least" : "most",
		       size < least ? least : most, unit, size);
}

static void check_presence(Checker *checker, const cJSON *node, const cJSON *rule)
{
	JSON_EACH(key, rule, "required") {
		const cJSON *value = json_get(node, key->valuestring);
		if (!value || json_is(value, "", "") || (cJSON_IsArray(value) && !value->child))
			report(checker, FINDING_ERROR, node, "%s is required", key->valuestring);
	}
	bool has_one = !json_member(rule, "one_of");
	JSON_EACH(key, rule, "one_of")
		has_one |= is_set(json_member(node, key->valuestring));
	if (!has_one) {
		g_autofree char *choices = list_choices(json_member(rule, "one_of"));
		report(checker, FINDING_ERROR, node, "%s is required", choices);
	}
	JSON_EACH(need, rule, "needs")
		if (is_set(json_member(node, need->string)) && !is_set(json_member(node, need->valuestring)))
			report(checker, FINDING_ERROR, json_member(node, need->string), "needs %s as well", need->valuestring);
	JSON_EACH(first, rule, "excludes")
		JSON_EACH(second, first, "")
			if (is_set(json_member(node, first->string)) && is_set(json_member(node, second->valuestring)))
				report(checker, FINDING_ERROR, json_member(node, second->valuestring), "cannot be used with %s",
				       first->string);
}

static void check_unique(Checker *checker, const cJSON *list, const cJSON *paths)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	int count = 0;
	JSON_EACH(item, list, "") {
		const cJSON *key = nullptr;
		for (const cJSON *path = paths->child; path && !cJSON_IsString(key); path = path->next)
			key = json_get(item, path->valuestring);
		count++;
		if (!cJSON_IsString(key) || strstr(key->valuestring, JINJA_VALUE))
			continue;
		int earlier = GPOINTER_TO_INT(g_hash_table_lookup(seen, key->valuestring));
		if (earlier)
			report(checker, FINDING_ERROR, key, "the same as in entry [%d]", earlier - 1);
		else
			g_hash_table_insert(seen, key->valuestring, GINT_TO_POINTER(count));
	}
}

/* The rule for a key; failing that, the rule of a key that differs only in letter case. */
static const cJSON *key_rule(const Checker *checker, const cJSON *rule, const char *key)
{
	const cJSON *similar = nullptr;
	RULE_EACH(link, checker, rule)
	JSON_EACH(known, link, "keys") {
		if (str_eq(known->string, key))
			return known;
		if (!similar && g_ascii_strcasecmp(known->string, key) == 0)
			similar = known;
	}
	return similar;
}

static void report_unknown(Checker *checker, const cJSON *member, const cJSON *rule)
{
	const char *fallback = json_get_str(checker->rules, "unknown_keys", nullptr);
	const char *treatment = json_get_str(rule_word(checker, rule, "unknown_keys"), "", fallback);
	if (str_eq(treatment, "ignored") || strstr(member->string, JINJA_VALUE))
		return;
	g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(8, nullptr, true);
	RULE_EACH(link, checker, rule)
	{
		JSON_EACH(key, link, "keys")
			g_ptr_array_add(known, key->string);
		JSON_EACH(key, link, "unchecked")
			g_ptr_array_add(known, key->valuestring);
	}
	const char *meant = text_nearest(member->string, (const char *const *)known->pdata);
	g_autofree char *hint = meant ? g_strdup_printf("; did you mean %s?", meant) : g_strdup("");
	bool fatal = str_eq(treatment, "error");
	report(checker, fatal ? FINDING_ERROR : FINDING_WARNING, member, "unknown key%s%s",
	       fatal ? "" : ", which is ignored", hint);
}

static void check_named_member(Checker *checker, cJSON *member, const cJSON *rule)
{
	const cJSON *own = key_rule(checker, rule, member->string);
	if (own && !str_eq(own->string, member->string) && checker->version > 0) {
		/* Ignition, being Go, reads a key in any letter case. */
		report(checker, FINDING_WARNING, member, "write this key as %s", own->string);
		str_replace(&member->string, g_strdup(own->string));
	}
	double since = json_get_double(own, "since", 0);
	if (json_find(rule_word(checker, rule, "unchecked"), "", member->string))
		report(checker, FINDING_NOTE, member, "unchecked: slipway has no rules for this");
	else if (!own || !str_eq(own->string, member->string))
		report_unknown(checker, member, rule);
	else if (checker->version < since)
		report(checker, FINDING_WARNING, member, "ignored before version %.1f.0", since);
	else if (checker->is_json && json_member(own, "yaml_only"))
		report(checker, FINDING_WARNING, member, "ignored in JSON: only the YAML form has it");
	else if (!cJSON_IsNull(member) || !json_member(checker->rules, "null_is_absent"))
		check_node(checker, member, own);
}

static void check_children(Checker *checker, const cJSON *node, const cJSON *rule)
{
	const cJSON *each = rule_word(checker, rule, cJSON_IsArray(node) ? "items" : "values");
	const char *pattern = json_get_str(rule_word(checker, rule, "key_pattern"), "", nullptr);
	JSON_EACH(child, node, "") {
		if (pattern && !matches(pattern, child->string))
			report(checker, FINDING_ERROR, child, "expected %s", rule_word(checker, rule, "expects")->valuestring);
		else if (each)
			check_node(checker, child, each);
		else if (rule_word(checker, rule, "keys"))
			check_named_member(checker, child, rule);
	}
}

static CheckFn *find_check(const char *name)
{
	const Check *const tables[] = { cloud_config_checks, resource_checks, storage_checks, unit_checks };
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const Check *check = tables[i]; check->name; check++)
			if (str_eq(check->name, name))
				return check->run;
	g_error("user-data rules: no check is named %s", name);
}

static void check_words(Checker *checker, const cJSON *node, const cJSON *link, const cJSON *rule)
{
	const char *text = node->valuestring, *pattern = json_get_str(link, "pattern", nullptr);
	check_bounds(checker, node, link);
	check_presence(checker, node, link);
	if (json_member(link, "among"))
		rule_allows(checker, link, "among", node, text);
	if (pattern && !matches(pattern, text))
		report(checker, FINDING_ERROR, node, "expected %s", json_get_str(link, "expects", nullptr));
	if (json_member(link, "unique"))
		check_unique(checker, node, json_member(link, "unique"));
	if (json_member(link, "check"))
		find_check(json_get_str(link, "check", nullptr))(checker, node, rule);
}

/* What has the right type in JSON, but not for the program that reads the text. */
static bool check_spelling(Checker *checker, const cJSON *node, const cJSON *rule)
{
	const char *spelling = spelling_of(checker, node);
	if (cJSON_IsString(node) && spelling && !(*spelling == '!' && json_member(rule, "binary")))
		report(checker, FINDING_ERROR, node, "expected text, found %s",
		       *spelling == '!' ? "!!binary" : "a date; put it in quotes");
	else if (cJSON_IsNumber(node) && (node->valuedouble != floor(node->valuedouble) ||
	                                  (spelling && strpbrk(spelling, ".eE") && !strpbrk(spelling, "xX"))))
		report(checker, FINDING_ERROR, node, "expected a whole number, without a point");
	else
		return true;
	return false;
}

static void check_node(Checker *checker, cJSON *node, const cJSON *rule)
{
	const cJSON *fitting = fitting_rule(checker, node, rule, nullptr);
	const char *text = cJSON_GetStringValue(node);
	if (str_eq(text, JINJA_VALUE) || (fitting && text && strstr(text, JINJA_VALUE)))
		return;
	if (!fitting) {
		report_type(checker, node, rule);
		return;
	}
	if ((str_eq(text, "") && json_member(fitting, "may_be_empty")) || !check_spelling(checker, node, fitting))
		return;
	const char *note = json_get_str(rule, "note", json_get_str(fitting, "note", nullptr));
	if (note || json_member(fitting, "newer"))
		report(checker, FINDING_NOTE, node, "%s",
		       note ? note : "the schema of cloud-init 22.4 refuses this; newer ones have it");
	check_children(checker, node, fitting);
	RULE_EACH(link, checker, fitting)
	if (cJSON_IsObject(link))
		check_words(checker, node, link, fitting);
}

static void check_repeats(Checker *checker, const cJSON *node)
{
	for (const cJSON *child = node->child; child; child = child->next) {
		int earlier = yaml_replaced_line(checker->file, child);
		if (earlier)
			report(checker, FINDING_WARNING, child, "repeats the key on line %d, whose value is lost",
			       earlier + (checker->origin->packed ? 0 : checker->origin->offset));
		check_repeats(checker, child);
	}
}

void rules_check(Checker checker, const char *rules, const char *rule)
{
	g_autoptr(GHashTable) parents = g_hash_table_new(nullptr, nullptr);
	checker.parents = parents;
	checker.rules = rule_file(rules);
	check_node(&checker, checker.root, named_rule(checker.rules, rule));
	if (checker.file && !checker.branches)
		check_repeats(&checker, checker.root);
}
