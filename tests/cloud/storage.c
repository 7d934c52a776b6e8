/* The S3 and IAM client, against replies that Amazon documents and SeaweedFS does not give. */
#include "support/objects.h"
#include "support/stub.h"

#include <slipway/cloud/storage.h>

#define FAULT(code) "<Error><Code>" code "</Code><Message>No</Message></Error>"
#define OBJECTS(inner) "<?xml version='1.0'?>\n<ListBucketResult xmlns='x'>" inner "</ListBucketResult>"
#define KEYS(id, more)                                                                                                 \
	"<ListAccessKeysResponse><ListAccessKeysResult><AccessKeyMetadata>\n <member><AccessKeyId>" id                     \
	"</AccessKeyId></member>\n</AccessKeyMetadata>" more "</ListAccessKeysResult></ListAccessKeysResponse>"
#define BUCKET JSON("{'id': 'logs', 'name': 'logs'}")

static Stub *stub;
static Clouds *clouds;
static Storage *storage;
static Gate gate;

static int setup(void **)
{
	stub = stub_start();
	clouds = clouds_new(nullptr);
	gate = (Gate){};
	assert_ok(storage_open(clouds, storage_driver_named("S3.slipway.dev"), JSON("{'endpoint': '%s/'}", stub_url(stub)),
	                       JSON("{'AWS_ACCESS_KEY_ID': 'id', 'AWS_SECRET_ACCESS_KEY': 'very-secret'}"), &gate,
	                       &storage));
	return 0;
}

static int teardown(void **)
{
	storage_free(storage);
	clouds_free(clouds);
	stub_stop(stub);
	return 0;
}

TEST(only_the_services_own_word_proves_a_bucket_absent)
{
	static const struct {
		int status;
		const char *body;
		ErrorKind kind;
		const char *says;
	} cases[] = {
		{ 404, "<html>Not here</html>", ERR_FAILED, "HTTP 404" },
		{ 200, "", ERR_UNAVAILABLE, "is not a ListBucketResult" },
		{ 200, "<html>Log in</html>", ERR_UNAVAILABLE, "is not a ListBucketResult" },
		{ 200, "<ListBucketResult><Contents>", ERR_UNAVAILABLE, "is not a ListBucketResult" },
		{ 200, FAULT("InternalError"), ERR_UNAVAILABLE, "InternalError" },
		{ 301, FAULT("PermanentRedirect"), ERR_FAILED, "PermanentRedirect: No" },
		{ 403, FAULT("AccessDenied"), ERR_DENIED, "AccessDenied" },
		{ 503, FAULT("SlowDown"), ERR_WAITING, "SlowDown" },
	};
	cJSON *found = nullptr;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		STUB_REPLY(stub, "GET /logs?", cases[i].status, .body = cases[i].body, .once = true);
		assert_error(storage_find_bucket(storage, "logs", &found), cases[i].kind, cases[i].says);
	}
	STUB_REPLY(stub, "GET /logs?", 404, .body = FAULT("NoSuchBucket"));
	assert_ok(storage_find_bucket(storage, "logs", &found));
	assert_null(found);
	assert_error(storage_find_bucket(storage, "*", &found), ERR_FAILED, "not a bucket's name");
	assert_int_equal(stub_count(stub, "very-secret"), 0);
}

TEST(an_empty_page_that_has_more_is_not_an_empty_bucket)
{
	STUB_REPLY(stub, "list-type=2", 200, .body = OBJECTS("<IsTruncated>true</IsTruncated>"));
	STUB_REPLY(stub, "versions=", 200, .once = true,
	           .body = "<ListVersionsResult><DeleteMarker><Key>a</Key></DeleteMarker></ListVersionsResult>");
	STUB_REPLY(stub, "GET /logs?", 501, .body = FAULT("NotImplemented"));
	assert_error(storage_delete_bucket(storage, BUCKET), ERR_EXISTS, "not empty");
	assert_error(storage_delete_bucket(storage, BUCKET), ERR_UNAVAILABLE, "there is more");
	assert_int_equal(stub_count(stub, "DELETE "), 0);
}

TEST(an_object_that_will_not_go_stops_the_emptying_and_is_named)
{
	STUB_REPLY(stub, "list-type=2", 200, .body = OBJECTS("<Contents><Key>locked</Key></Contents>"));
	STUB_REPLY(stub, "POST /logs?delete=", 200, .once = true,
	           .body = "<DeleteResult><Error><Key>locked</Key><Code>AccessDenied</Code></Error></DeleteResult>");
	STUB_REPLY(stub, "POST /logs?delete=", 200, .body = "<DeleteResult/>");
	assert_error(storage_purge_bucket(storage, BUCKET, "emptier"), ERR_FAILED, "locked cannot be deleted");
	assert_error(storage_purge_bucket(storage, BUCKET, "emptier"), ERR_UNAVAILABLE, "still lists");
	assert_int_equal(stub_count(stub, "Content-MD5: "), 2);
	assert_int_equal(stub_count(stub, "DELETE "), 0);
}

TEST(keys_are_read_from_every_page_and_a_missing_user_has_none)
{
	g_autoptr(cJSON) keys = nullptr, none = nullptr;
	STUB_REPLY(stub, "POST", 200, .once = true, .body = KEYS("A", "<IsTruncated>true</IsTruncated><Marker>m</Marker>"));
	STUB_REPLY(stub, "POST", 200, .once = true, .body = KEYS("B", "<IsTruncated>false</IsTruncated>"));
	STUB_REPLY(stub, "POST", 404, .body = "<ErrorResponse>" FAULT("NoSuchEntity") "</ErrorResponse>");
	assert_ok(storage_keys(storage, "ba-1", nullptr, &keys));
	assert_json(
	    keys, "[{'id': 'A', 'access_key': 'A', 'account': 'ba-1'}, {'id': 'B', 'access_key': 'B', 'account': 'ba-1'}]");
	assert_ok(storage_keys(storage, "ba-1", nullptr, &none));
	assert_json(none, "[]");
	assert_ok(storage_revoke(storage, "ba-1"));
}

TEST(a_dry_run_and_a_read_only_gate_send_nothing)
{
	g_autoptr(cJSON) made = nullptr, key = nullptr;
	gate.read_only = true;
	assert_error(storage_create_bucket(storage, "logs", &made), ERR_DENIED, "read-only");
	gate = (Gate){ .dry_run = true };
	assert_ok(storage_create_bucket(storage, "logs", &made));
	assert_ok(storage_create_key(storage, "ba-1", made, true, &key));
	assert_ok(storage_purge_bucket(storage, made, "emptier"));
	assert_int_equal(stub_count(stub, "HTTP/"), 0);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(only_the_services_own_word_proves_a_bucket_absent),
		CASE(an_empty_page_that_has_more_is_not_an_empty_bucket),
		CASE(an_object_that_will_not_go_stops_the_emptying_and_is_named),
		CASE(keys_are_read_from_every_page_and_a_missing_user_has_none),
		CASE(a_dry_run_and_a_read_only_gate_send_nothing),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
