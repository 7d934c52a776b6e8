#include "support/check.h"

#include <slipway/base/clock.h>

#include <string.h>

TEST(paths_reach_lists_and_dotted_keys_and_mind_case)
{
	g_autoptr(cJSON) root =
	    json_from("{'Key':1,'key':2,'a':{'ports':[{'n':7}],'l':{'x.org/t':'v','80':'w'}},'z':null}");
	assert_int_equal(json_get_int(root, "key", 0), 2);
	assert_int_equal(json_get_int(root, "a.ports[0].n", 0), 7);
	assert_true(json_is(root, "a.l[x.org/t]", "v"));
	assert_true(json_is(root, "a.l[80]", "w"));
	assert_null(json_get(root, "a.ports[1].n"));
	assert_null(json_get(root, "z"));
	assert_string_equal(json_get_str(root, "key", "fallback"), "fallback");
}

TEST(setting_creates_parents_appends_and_removes)
{
	g_autoptr(cJSON) root = JSON_OBJECT({ "a.b", json_int(1) }, { "gone", nullptr }, { "l[].x", json_str("y") });
	json_set(root, "l[]", json_bool(true));
	json_set(root, "l[0].x", nullptr);
	json_set(root, "a.b.c", JSON_LIST(json_int(1), nullptr));
	assert_json(root, "{'a':{'b':{'c':[1]}},'l':[{},true]}");
}

TEST(large_integers_and_nul_survive_a_round_trip)
{
	const char *text =
	    "{\"a\":[true,-2.5e3,9007199254740993],\"b\":1000000000000000,\"c\":\"x\\u0000y\",\"d\":\"\\\\u0000\"}";
	g_autoptr(cJSON) root = nullptr;
	assert_ok(json_parse(text, strlen(text), &root));
	g_autofree char *printed = json_print(root);
	assert_contains(printed, "9007199254740993],\"b\":1000000000000000,\"c\":\"x\\u0000y\"");
	assert_int_equal(json_get_int(root, "a[2]", 0), 9007199254740993);
	assert_null(json_get_str(root, "c", nullptr));
	assert_string_equal(json_get_str(root, "d", nullptr), "\\u0000");
	g_autoptr(cJSON) made = json_int(1000000000000000);
	assert_true(json_equal(made, json_get(root, "b")));
}

TEST(junk_and_deep_nesting_are_refused_with_their_place)
{
	cJSON *root = nullptr;
	assert_error(json_parse("{}\n x", 5, &root), ERR_INVALID, "line 2, column 2");
	assert_error(json_parse("\"a\0\\u0000\"", 10, &root), ERR_INVALID, "column 3: not valid JSON: a NUL byte");
	assert_error(json_parse("", 0, &root), ERR_INVALID, "empty");
	g_autofree char *deep = g_strnfill(5000, '[');
	assert_error(json_parse(deep, strlen(deep), &root), ERR_INVALID, "not valid JSON");
}

TEST(printing_sorts_indents_and_escapes_controls)
{
	g_autoptr(cJSON) root = json_from("{'b':['\\u009b\\u001b:'],'a':{}}");
	g_autofree char *pretty = json_print_pretty(root), *canonical = json_print_canonical(root);
	assert_string_equal(pretty, "{\n    \"b\": [\n        \"\\u009b\\u001b:\"\n    ],\n    \"a\": {}\n}");
	assert_true(g_str_has_prefix(canonical, "{\"a\":{},\"b\":"));
}

static cJSON *random_tree(GRand *random, int depth)
{
	if (depth == 0 || g_rand_int_range(random, 0, 4) == 0)
		return g_rand_boolean(random) ? json_int(g_rand_int_range(random, 0, 3)) : JSON_LIST(json_bool(true));
	cJSON *object = cJSON_CreateObject();
	for (int i = g_rand_int_range(random, 0, 4); i > 0; i--)
		json_set_member(object, (char[]){ (char)g_rand_int_range(random, 'a', 'e'), 0 },
		                random_tree(random, depth - 1));
	return object;
}

TEST(a_merge_diff_turns_one_tree_into_the_other)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 2000; i++) {
		g_autoptr(cJSON) from = random_tree(random, 3);
		g_autoptr(cJSON) to = random_tree(random, 3);
		g_autoptr(cJSON) patch = json_merge_diff(from, to);
		if (patch)
			json_merge(&from, patch);
		g_autofree char *got = json_print_canonical(from), *wanted = json_print_canonical(to);
		assert_string_equal(got, wanted);
		assert_true(json_equal(from, to));
	}
}

TEST(times_and_durations_read_as_go_reads_them)
{
	assert_int_equal(clock_parse("2018-01-02T03:04:05"), 1514862245);
	assert_int_equal(clock_parse("2018-01-02T04:04:05.123456+01:00"), 1514862245);
	assert_int_equal(clock_parse("yesterday"), 0);
	assert_int_equal(clock_parse_duration_ms("1m30s"), 90000);
	assert_int_equal(clock_parse_duration_ms("1.5ms"), 1);
	assert_int_equal(clock_parse_duration_ms("30"), -1);
	assert_string_equal(clock_age(41 * 60).text, "41m");
}

int main()
{
	base_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_reach_lists_and_dotted_keys_and_mind_case),
		cmocka_unit_test(setting_creates_parents_appends_and_removes),
		cmocka_unit_test(large_integers_and_nul_survive_a_round_trip),
		cmocka_unit_test(junk_and_deep_nesting_are_refused_with_their_place),
		cmocka_unit_test(printing_sorts_indents_and_escapes_controls),
		cmocka_unit_test(a_merge_diff_turns_one_tree_into_the_other),
		cmocka_unit_test(times_and_durations_read_as_go_reads_them),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
