/* The scanner, with the parser as its oracle. */
#include "support/check.h"

#include <slipway/base/json_scan.h>

#include <string.h>

static JsonSpan span_of(const char *text)
{
	return JSON_SPAN(text, strlen(text));
}

TEST(paths_find_what_the_parser_finds)
{
	const char *text =
	    " { \"a\" : {\"b\":[1, {\"c\":\"}\\\"\"} ,null], \"x.y/z\":-1.5e3, \"\\u006b\":true}, \"n\":null}";
	const char *paths[] = { "", "a", "a.b[0]", "a.b[1].c", "a.b[2]", "a.b[3]", "a[x.y/z]", "a.k", "a.K", "n", "a.b.c" };
	g_autoptr(cJSON) tree = json_scan_parse(span_of(text));
	assert_non_null(tree);
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autoptr(cJSON) found = json_scan_parse(json_scan_get(span_of(text), paths[i]));
		assert_true(json_equal(found, json_get(tree, paths[i])));
	}
	g_autofree char *decoded = json_scan_str(json_scan_get(span_of(text), "a.b[1].c"));
	assert_string_equal(decoded, "}\"");
	assert_non_null(json_scan_member(span_of(text), "n").text);
}

static cJSON *random_value(GRand *rand, int depth)
{
	if (depth == 0 || g_rand_int_range(rand, 0, 3) == 0) {
		char text[40] = "";
		for (int i = g_rand_int_range(rand, 0, sizeof text); i-- > 0;)
			text[i] = "\\\\\"{}[]a,:"[g_rand_int_range(rand, 0, 10)];
		return json_str(text);
	}
	cJSON *list = cJSON_CreateArray();
	for (int i = g_rand_int_range(rand, 0, 4); i > 0; i--)
		cJSON_AddItemToArray(list, JSON_OBJECT({ "k", random_value(rand, depth - 1) }));
	return list;
}

TEST(a_value_ends_where_it_ends_and_is_never_whole_when_cut_short)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	for (int round = 0; round < 300; round++) {
		g_autoptr(cJSON) value = random_value(rand, 3);
		g_autofree char *text = json_print(value), *twice = g_strconcat(text, text, nullptr);
		size_t length = strlen(text);
		assert_ptr_equal(json_scan_skip(twice, twice + 2 * length), twice + length);
		for (size_t cut = 1; cut < length; cut++) {
			g_autofree char *part = g_memdup2(text, cut);
			assert_null(json_scan_skip(part, part + cut));
			assert_null(json_scan_get(JSON_SPAN(part, cut), "[9].k").text);
		}
		int count = 0;
		JSON_SCAN_EACH(element, span_of(text))
		count++;
		assert_int_equal(count, cJSON_GetArraySize(value));
	}
}

int main()
{
	base_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_find_what_the_parser_finds),
		cmocka_unit_test(a_value_ends_where_it_ends_and_is_never_whole_when_cut_short),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
