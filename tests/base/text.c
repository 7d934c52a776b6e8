#include "support/check.h"

#include <slipway/base/text.h>
#include <slipway/store/object.h>

static void assert_becomes(char *(*change)(const char *), const char *text, const char *expected)
{
	g_autofree char *changed = change(text);
	assert_string_equal(changed, expected);
}

TEST(controls_and_reordering_marks_become_visible)
{
	assert_becomes(text_sanitize, "a\033[2J\r\x7f é", "a^[[2J^M^? é");
	assert_becomes(text_sanitize,
	               "\xc2\x9b"
	               "1m\xff",
	               "<U+009B>1m\xef\xbf\xbd");
	assert_becomes(text_sanitize, (const char[]){ (char)0xe2, (char)0x80, (char)0xae, 0 }, "<U+202E>");
}

TEST(keys_and_tokens_are_masked_and_names_are_not)
{
	assert_becomes(text_redact,
	               "a:\n  -----BEGIN EC PRIVATE KEY-----\n  AAAA\n  BBBB\n  -----END EC PRIVATE KEY-----\nb",
	               "a:\n  -----BEGIN EC PRIVATE KEY-----\n  <hidden>\n  -----END EC PRIVATE KEY-----\nb");
	assert_becomes(text_redact, "-----BEGIN PRIVATE KEY-----\nAAAA cut sho", "-----BEGIN PRIVATE KEY-----\n<hidden>");
	assert_becomes(text_redact, "token: abcdef.0123456789abcdef\n", "token: abcdef.****************\n");
	assert_becomes(text_redact, "linode.objectstorageapi.example.org", "linode.objectstorageapi.example.org");
	text_keep_secret("a-planted-cloud-token");
	assert_becomes(text_redact, "Bearer a-planted-cloud-token!", "Bearer <hidden>!");
}

TEST(a_redacted_secret_keeps_no_value_not_even_in_kubectls_copy)
{
	g_autoptr(cJSON) secret =
	    json_from("{'apiVersion':'v1','kind':'Secret','data':{'k':'c2VjcmV0'},'stringData':{'s':'plain'},"
	              "'metadata':{'annotations':{'kubectl.kubernetes.io/last-applied-configuration':'c2VjcmV0'}}}");
	g_autoptr(cJSON) safe = object_redacted(secret);
	g_autofree char *text = json_print(safe);
	assert_lacks(text, "c2VjcmV0");
	assert_lacks(text, "plain");
	assert_contains(text, "\"k\":\"<hidden");
}

TEST(base64_is_strict)
{
	g_autoptr(GString) bytes = nullptr;
	assert_ok(text_from_base64("YQBi\r\nYw==\n", &bytes));
	assert_memory_equal(bytes->str, "a\0bc", 5);
	GString *none = nullptr;
	assert_error(text_from_base64("YQ", &none), ERR_INVALID, "padded");
	assert_error(text_from_base64("Y=Q=", &none), ERR_INVALID, "character 3");
}

TEST(a_mistyped_word_finds_its_neighbour_and_a_strange_one_does_not)
{
	static const char *const words[] = { "drain", "delete", "get", nullptr };
	assert_string_equal(text_nearest("drian", words), "drain");
	assert_string_equal(text_nearest("gte", words), "get");
	assert_null(text_nearest("pods", words));
}

int main()
{
	base_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(controls_and_reordering_marks_become_visible),
		cmocka_unit_test(keys_and_tokens_are_masked_and_names_are_not),
		cmocka_unit_test(a_redacted_secret_keeps_no_value_not_even_in_kubectls_copy),
		cmocka_unit_test(base64_is_strict),
		cmocka_unit_test(a_mistyped_word_finds_its_neighbour_and_a_strange_one_does_not),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
