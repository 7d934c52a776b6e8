/* Reading ahead of a walk, against a scripted server. Also runs under ThreadSanitizer. */
#include "../../src/operations/stuck/reader.h"

#include "support/process.h"
#include "support/stub.h"

#define POD(name) REF(KIND_POD, "shop", name)
#define POD_TEXT(note) "{'apiVersion': 'v1', 'kind': 'Pod', 'note': '" note "'}"

static Stub *stub;
static Store *store;
static Reader *reader;

static int set_up(void **)
{
	stub = stub_start();
	STUB_REPLY(stub, "GET /api/v1 ", 200,
	           .body = "{'resources': [{'name': 'pods', 'kind': 'Pod', 'namespaced': true}]}");
	STUB_REPLY(stub, "pods/a ", 200, .body = POD_TEXT("a"));
	store = stub_store(stub);
	reader = reader_new(store);
	return 0;
}

static int tear_down(void **)
{
	reader_free(reader);
	store_free(store);
	stub_stop(stub);
	return 0;
}

static const char *note_of(Reader *from, const char *name)
{
	const cJSON *pod = nullptr;
	return reader_get(from, POD(name), &pod) ? json_get_str(pod, "note", "absent") : "unread";
}

TEST(an_expected_read_goes_with_the_next_and_is_not_sent_again)
{
	STUB_REPLY(stub, "pods/b ", 200, .body = POD_TEXT("b"));
	reader_expect(reader, POD("b"));
	assert_string_equal(note_of(reader, "a"), "a");
	assert_int_equal(stub_count(stub, "pods/b "), 1);
	assert_string_equal(note_of(reader, "b"), "b");
	assert_int_equal(stub_count(stub, "pods/b "), 1);
}

TEST(a_failure_counts_only_once_the_walk_asks_and_never_as_absence)
{
	STUB_REPLY(stub, "pods/b ", 403, .body = "{'kind': 'Status', 'message': 'no'}", .once = true);
	STUB_REPLY(stub, "pods/b ", 200, .body = POD_TEXT("b"));
	reader_expect(reader, POD("b"));
	assert_string_equal(note_of(reader, "a"), "a");
	assert_int_equal(reader_unread(reader)->len, 0);
	assert_string_equal(note_of(reader, "b"), "unread");
	assert_int_equal(reader_unread(reader)->len, 1);
	assert_string_equal(note_of(reader, "b"), "b");
}

TEST(what_was_read_ahead_is_not_used_after_the_walk_or_by_the_next)
{
	STUB_REPLY(stub, "pods/b ", 200, .body = POD_TEXT("early"), .once = true);
	STUB_REPLY(stub, "pods/b ", 200, .body = POD_TEXT("late"));
	reader_expect(reader, POD("b"));
	assert_string_equal(note_of(reader, "a"), "a");
	g_autoptr(cJSON) reads = reader_settle(reader);
	assert_string_equal(note_of(reader, "b"), "late");

	g_autoptr(Reader) next = reader_new(store);
	reader_expect_again(next, reads);
	assert_string_equal(note_of(next, "b"), "late");
	assert_int_equal(stub_count(stub, "pods/a "), 2);
}

int main()
{
	test_init();
#define WITH_STUB(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		WITH_STUB(an_expected_read_goes_with_the_next_and_is_not_sent_again),
		WITH_STUB(a_failure_counts_only_once_the_walk_asks_and_never_as_absence),
		WITH_STUB(what_was_read_ahead_is_not_used_after_the_walk_or_by_the_next),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
