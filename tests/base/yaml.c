/* YAML, templates and differences. */
#include "support/process.h"

#include <slipway/base/asset.h>
#include <slipway/base/diff.h>
#include <slipway/base/yaml.h>

#include <string.h>

static Error *read_text(const char *text, YamlDialect dialect, YamlFile **out)
{
	return yaml_read("f", text, strlen(text), dialect, out);
}

static void assert_reads(const char *text, YamlDialect dialect, const char *documents)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(read_text(text, dialect, &file));
	assert_json(yaml_documents(file), documents);
}

static void assert_refused(const char *text, YamlDialect dialect, const char *part)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_error(read_text(text, dialect, &file), ERR_INVALID, part);
}

TEST(scalars_mean_what_they_mean_to_each_reader)
{
	static const char *const rows[][3] = {
		/* written, to kubectl, to cloud-init */
		{ "yes", "true", "true" },
		{ "OFF", "false", "false" },
		{ "y", "true", "'y'" },
		{ "N", "false", "'N'" },
		{ "tRue", "'tRue'", "'tRue'" },
		{ "'yes'", "'yes'", "'yes'" },
		{ "~", "null", "null" },
		{ "Null", "null", "null" },
		{ "", "null", "null" },
		{ "''", "''", "''" },
		{ "!!str 2", "'2'", "'2'" },
		{ "!!int '2'", "2", "2" },
		{ "0644", "420", "420" },
		{ "0o17", "15", "'0o17'" },
		{ "0x1F", "31", "31" },
		{ "0b11", "3", "3" },
		{ "1_000", "1000", "1000" },
		{ "1e3", "1000", "'1e3'" },
		{ "1.0e+3", "1000", "1000" },
		{ "089", "89", "'089'" },
		{ "+1", "1", "1" },
		{ ".5", "0.5", "0.5" },
		{ "-.5", "-0.5", "'-.5'" },
		{ "1.10", "1.1", "1.1" },
		{ "12:30", "'12:30'", "750" },
		{ "12:60", "'12:60'", "'12:60'" },
		{ "1.2.3", "'1.2.3'", "'1.2.3'" },
		{ "2027-01-02", "'2027-01-02'", "'2027-01-02'" },
		{ "1e999", "'1e999'", "'1e999'" },
		{ "9007199254740993", "9007199254740993", "9007199254740993" },
		{ "!!binary aGk=", "'hi'", "'aGk='" },
		{ "\"a\\0b\"", "'a\\u0000b'", "'a\\u0000b'" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		for (YamlDialect dialect = YAML_KUBECTL; dialect <= YAML_CLOUD_INIT; dialect++) {
			g_autofree char *text = g_strdup_printf("key: %s\n", rows[i][0]);
			g_autofree char *expected = g_strdup_printf("[{'key': %s}]", rows[i][1 + dialect]);
			assert_reads(text, dialect, expected);
		}
	assert_reads("on: 1\nn: 2\n0x10: 3\n'y': 4", YAML_KUBECTL, "[{'true': 1, 'false': 2, '16': 3, 'y': 4}]");
	assert_refused("a: .inf", YAML_KUBECTL, "f:1: .inf is a number that JSON cannot hold");
	assert_refused("a: !!int x", YAML_KUBECTL, "not of the type !!int");
	assert_refused("a: {{ x }}", YAML_KUBECTL, "a key cannot be a list or a mapping");
}

TEST(merge_keys_apply_in_each_readers_order)
{
	const char *text = "- &a {p: 1, q: 1}\n- &b {q: 2, r: 2}\n- {p: 0, <<: [*a, *b], r: 0}\n- {'<<': 1}";
	assert_reads(text, YAML_KUBECTL, "[[{'p':1,'q':1}, {'q':2,'r':2}, {'p':1,'q':1,'r':0}, {'<<':1}]]");
	assert_reads(text, YAML_CLOUD_INIT, "[[{'p':1,'q':1}, {'q':2,'r':2}, {'p':0,'q':1,'r':0}, {'<<':1}]]");
	assert_refused("a:\n  <<: 3", YAML_KUBECTL, "f:2: << takes a mapping");
}

TEST(nodes_keep_their_lines_spellings_and_repeats)
{
	g_autoptr(GString) text = g_string_new("a: &old [1]\nmode: 0644\nlist:\n  - x\n");
	for (int i = 0; i < 40; i++)
		g_string_append_printf(text, "k%d: %d\n", i, i);
	g_string_append(text, "a: 2\nb: *old\n");
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(read_text(text->str, YAML_KUBECTL, &file));
	const cJSON *root = yaml_documents(file)->child;
	assert_json(json_get(root, "a"), "2");
	assert_json(json_get(root, "b"), "[1]");
	assert_int_equal(json_count(root, ""), 44);
	assert_int_equal(yaml_replaced_line(file, json_get(root, "a")), 1);
	assert_int_equal(yaml_line(file, json_get(root, "list")), 3);
	assert_string_equal(yaml_spelling(file, json_get(root, "mode")), "0644");
	assert_null(yaml_spelling(file, json_get(root, "k10")));
	assert_error(yaml_error(file, json_get(root, "list[0]"), "no"), ERR_INVALID, "f:4: no");
}

TEST(files_are_read_as_people_save_them)
{
	const char *both = "[{'a': 'x\\n'}, {'b': 1}]";
	assert_reads("---\n# nothing\n---\na: |\n  x\n---\n---\nb: 1\n...\n", YAML_KUBECTL, both);
	assert_reads("\357\273\277a: |\r\n  x\r\n---\r\n\357\273\277b: 1\r\n", YAML_KUBECTL, both);
	assert_reads("\t{\n\t\"a\": \"x\\n\"\n}\n{\"b\": 1}", YAML_KUBECTL, both);
	assert_reads("{a: \"x\\n\"}\n---\n{\"b\": 1}", YAML_KUBECTL, both);
	assert_reads("{\"a\": \"\\ud83d\\ude00\"}", YAML_KUBECTL, "[{'a': '\360\237\230\200'}]");
	g_autoptr(YamlFile) wide = nullptr;
	assert_ok(yaml_read("f", "\377\376b\0:\0 \0\061\0", 10, YAML_KUBECTL, &wide));
	assert_json(yaml_documents(wide), "[{'b': 1}]");
}

TEST(bad_text_is_refused_with_its_line)
{
	assert_refused("a:\n\tb: 1", YAML_KUBECTL, "f:2: a tab where YAML wants spaces");
	assert_refused("a: 1\nb:\u00a02\nc: 3\n", YAML_KUBECTL, "f:2: a no-break space");
	assert_refused("```yaml\na: 1\n```\n", YAML_KUBECTL, "f:1: a Markdown fence");
	assert_refused("a: 1\nb: \377\n", YAML_KUBECTL, "f:2: not readable as text");
	assert_refused("a: 'x\n\n", YAML_KUBECTL, "that begins on line 1");
	assert_refused("{\"a\": 1,\n\"b\": [}", YAML_KUBECTL, "f:2: not valid JSON");
	assert_refused("{\"a\": 0644}", YAML_JSON, "0644 is no JSON value");
	assert_refused("{\"a\": 1,\n}", YAML_JSON, "f:1: not valid JSON: a comma before");
	assert_refused("{\"a\": \"\n\"}", YAML_JSON, "raw line break");
	assert_refused("[\"a\\", YAML_JSON, "not closed");
	assert_refused("a: 1\n---\n", YAML_CLOUD_INIT, "f:2: a second document");
	assert_refused("a: !x y", YAML_CLOUD_INIT, "unknown tag !x");
	assert_refused("# é\t\na: 'é\t'\nb: |\n  x\ty\nc:\td\n", YAML_CLOUD_INIT, "f:5: a tab outside quotes");
	g_autoptr(cJSON) value = nullptr;
	assert_error(yaml_parse("f", "a: 1\n---\nb: 2", &value), ERR_INVALID, "f:3: a second document");
}

TEST(depth_aliases_and_size_have_limits)
{
	g_autofree char *brackets = g_strnfill(100000, '['), *huge = g_malloc0(YAML_MAX_BYTES + 1);
	assert_refused(brackets, YAML_KUBECTL, "nested more than 200 levels");
	assert_refused(brackets, YAML_JSON, "nested more than 200 levels");
	assert_refused("a: &a [*a]", YAML_KUBECTL, "inside its own anchor");
	assert_refused("a: &a 1\n---\nb: *a", YAML_KUBECTL, "f:3: the alias *a has no anchor");
	g_autoptr(GString) wide = g_string_new("- &a0 x\n"), deep = g_string_new("- &a0 x\n");
	for (int i = 0; i < 300; i++) {
		g_string_append_printf(wide, "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
		g_string_append_printf(deep, "- &a%d [*a%d]\n", i + 1, i);
	}
	assert_refused(wide->str, YAML_KUBECTL, "aliases expand to more than 64 MiB");
	assert_refused(deep->str, YAML_KUBECTL, "nested more than 200 levels");
	g_autoptr(GString) keys = g_string_new("{"), values = g_string_new("[");
	for (int i = 0; i <= YAML_MAX_KEYS; i++)
		g_string_append_printf(keys, "\"k%d\": 1, ", i);
	for (int i = 0; i <= YAML_MAX_VALUES; i++)
		g_string_append(values, "\"\",");
	assert_refused(keys->str, YAML_JSON, "limit of 10000 keys");
	assert_refused(keys->str, YAML_CLOUD_INIT, "limit of 10000 keys");
	assert_refused(values->str, YAML_JSON, "limit of 4000000 values");
	g_autoptr(YamlFile) file = nullptr;
	assert_error(yaml_read("f", huge, YAML_MAX_BYTES + 1, YAML_KUBECTL, &file), ERR_INVALID, "limit of 64 MiB");
}

TEST(printing_quotes_only_what_would_change)
{
	g_autoptr(cJSON) value = json_from("{'a': ['true', '0644', '', 'é', '--v=2', {'b': 1e20, 'c': {}}], "
	                                   "'text': 'x\\n\\ny\\n', 'esc': '\\u001b[2J', 'on': [[1]]}");
	g_autofree char *text = yaml_print(value);
	assert_string_equal(text, "a:\n- \"true\"\n- \"0644\"\n- \"\"\n- é\n- --v=2\n- b: 1.0e+20\n  c: {}\n"
	                          "text: |\n  x\n\n  y\nesc: \"\\u001b[2J\"\n\"on\":\n- - 1\n");
}

static char *random_text(GRand *dice)
{
	static const char *const pieces[] = { "a",
		                                  " ",
		                                  "\n",
		                                  "\n",
		                                  "\t",
		                                  "\r",
		                                  ":",
		                                  "#",
		                                  "-",
		                                  "'",
		                                  "\"",
		                                  "\\",
		                                  "0",
		                                  "1",
		                                  "7",
		                                  ".",
		                                  "e",
		                                  "_",
		                                  "x",
		                                  "y",
		                                  "no",
		                                  "~",
		                                  "<<",
		                                  "=",
		                                  "---",
		                                  "...",
		                                  "é",
		                                  "\302\205",
		                                  "\342\200\250",
		                                  "\357\273\277",
		                                  "\033",
		                                  "\177",
		                                  "[",
		                                  ",",
		                                  "|",
		                                  "!",
		                                  "?",
		                                  "+",
		                                  "2027-01-02",
		                                  "\360\237\230\200",
		                                  "\302\240",
		                                  ".inf" };
	GString *text = g_string_new(nullptr);
	for (int count = g_rand_int_range(dice, 0, 300) ? g_rand_int_range(dice, 0, 6) : 700; count > 0; count--)
		g_string_append(text, pieces[g_rand_int_range(dice, 0, G_N_ELEMENTS(pieces))]);
	return g_string_free(text, false);
}

static cJSON *random_value(GRand *dice, int depth)
{
	int type = g_rand_int_range(dice, 0, depth < 3 ? 12 : 8);
	g_autofree char *text = random_text(dice);
	if (type < 5)
		return json_str(text);
	if (type < 7)
		return type == 5 ? json_int((gint32)g_rand_int(dice)) : cJSON_CreateNumber(g_rand_double(dice) / 1e7);
	if (type == 7)
		return *text ? json_bool(*text % 2) : json_null();
	cJSON *node = type % 2 ? cJSON_CreateArray() : cJSON_CreateObject();
	for (int count = g_rand_int_range(dice, 0, 4); count > 0; count--) {
		g_autofree char *key = random_text(dice);
		if (cJSON_IsArray(node))
			cJSON_AddItemToArray(node, random_value(dice, depth + 1));
		else
			json_set_member(node, key, random_value(dice, depth + 1));
	}
	return node;
}

TEST(what_is_printed_reads_back_the_same)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	for (int i = 0; i < 10000; i++) {
		g_autoptr(cJSON) value = random_value(dice, 0);
		g_autofree char *text = yaml_print(value);
		for (YamlDialect dialect = YAML_KUBECTL; dialect <= YAML_CLOUD_INIT && !cJSON_IsNull(value); dialect++) {
			g_autoptr(YamlFile) file = nullptr;
			g_autoptr(Error) err = read_text(text, dialect, &file);
			if (err || !json_equal(yaml_documents(file)->child, value))
				fail_msg("%s in dialect %d:\n%s", err ? err->message : "changed", dialect, text);
			assert_null(strpbrk(text, "\033\177\r"));
		}
	}
}

TEST(every_asset_parses)
{
	for (const Asset *asset = assets; asset->name; asset++) {
		g_autoptr(YamlFile) file = nullptr;
		assert_ok(yaml_read(asset->name, asset->text, strlen(asset->text), YAML_KUBECTL, &file));
	}
	assert_null(asset_text("absent.yaml"));
}

TEST(values_cannot_alter_a_templates_structure)
{
	g_autoptr(cJSON) template = nullptr, filled = nullptr;
	assert_ok(
	    yaml_parse("t", "{a: '${list}', '${name}': 'x-${name}-${count} $${HOME}', b: ['${none?}', 1]}", &template));
	g_autoptr(cJSON) values = json_from("{'list': [1], 'name': 'q: ${count}\\n', 'count': 3}");
	assert_ok(template_fill(template, values, &filled));
	assert_json(filled, "{'a': [1], 'q: ${count}\\n': 'x-q: ${count}\\n-3 ${HOME}', 'b': [1]}");
	json_set(values, "count", nullptr);
	assert_error(template_fill(template, values, &filled), ERR_FAILED, "no value for ${count}");
}

TEST(a_diff_is_unified_hunks)
{
	g_autofree char *same = diff_lines("a\n", "a\n"), *added = diff_lines("", "a");
	g_autofree char *two = diff_lines("1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n", "x\n2\n3\n4\n5\n6\n7\n8\n10\n");
	assert_string_equal(same, "");
	assert_string_equal(added, "@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file\n");
	assert_string_equal(two, "@@ -1,4 +1,4 @@\n-1\n+x\n 2\n 3\n 4\n@@ -6,5 +6,4 @@\n 6\n 7\n 8\n-9\n 10\n");
}

/* Applies the diff to lines that are each one character, and gives how many it added and removed. */
static int assert_applies(const char *before, const char *after)
{
	g_autofree char *diff = diff_lines(before, after);
	g_autoptr(GString) result = g_string_new(nullptr);
	size_t used = 0;
	int edits = 0;
	for (const char *line = diff; *line; line = strchr(line, '\n') + 1) {
		if (*line == '@') {
			char *count = nullptr;
			size_t start = g_ascii_strtoull(line + 4, &count, 10);
			start = 2 * (start - (count[1] != '0'));
			g_string_append_len(result, before + used, start - used);
			used = start;
			continue;
		}
		if (*line != '+')
			assert_int_equal(line[1], before[used]);
		used += *line != '+' ? 2 : 0;
		edits += *line != ' ';
		g_string_append_len(result, line + 1, *line != '-' ? 2 : 0);
	}
	assert_true(str_eq(g_string_append(result, before + used)->str, after));
	return edits;
}

static char *random_lines(GRand *dice, int count)
{
	char *text = g_strnfill(2 * count, '\n');
	for (int i = 0; i < count; i++)
		text[2 * i] = (char)g_rand_int_range(dice, 'a', 'e');
	return text;
}

TEST(a_diff_turns_one_text_into_the_other_at_any_size)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(2);
	for (int i = 0; i < 500; i++) {
		g_autofree char *a = random_lines(dice, i ? i % 23 : 20000), *b = random_lines(dice, i ? i % 31 : 15000);
		assert_applies(a, b);
	}
	g_autofree char *megabyte = random_lines(dice, 500000), *edited = g_strdup(megabyte + 2);
	edited[600000] = 'z';
	assert_int_equal(assert_applies(megabyte, edited), 3);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scalars_mean_what_they_mean_to_each_reader),
		cmocka_unit_test(merge_keys_apply_in_each_readers_order),
		cmocka_unit_test(nodes_keep_their_lines_spellings_and_repeats),
		cmocka_unit_test(files_are_read_as_people_save_them),
		cmocka_unit_test(bad_text_is_refused_with_its_line),
		cmocka_unit_test(depth_aliases_and_size_have_limits),
		cmocka_unit_test(printing_quotes_only_what_would_change),
		cmocka_unit_test(what_is_printed_reads_back_the_same),
		cmocka_unit_test(every_asset_parses),
		cmocka_unit_test(values_cannot_alter_a_templates_structure),
		cmocka_unit_test(a_diff_is_unified_hunks),
		cmocka_unit_test(a_diff_turns_one_text_into_the_other_at_any_size),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
