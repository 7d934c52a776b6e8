/* Claims, Buckets and accesses in the local store, on the simulated Linode and on a real SeaweedFS. */
#include "support/claims.h"

static S3Key build(const char *class)
{
	declare(class);
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	return key_in(store, "writer");
}

static const cJSON *the_bucket()
{
	return json_first(all_of(store, KIND_BUCKET), "");
}

static void begin_deleting(const cJSON *object)
{
	assert_ok(store_delete(store, object_ref(object), nullptr, DELETE_BACKGROUND));
}

static void force_away(const cJSON *object)
{
	PATCH(store, object, "{'metadata': {'finalizers': null}}");
	begin_deleting(object);
}

TEST(a_key_reaches_its_own_bucket_alone_and_is_refused_once_its_access_is_deleted)
{
	add_claim("other", "bucketClassName", "delete");
	add_access("reader", "logs", "plain");
	add_access("neighbour", "other", "rw");
	S3Key writer = build("delete");
	assert_run(0, SLIPWAY("reconcile", "bucketaccess/reader"));
	assert_run(0, SLIPWAY("reconcile", "bucketaccess/neighbour"));
	S3Key reader = key_in(store, "reader"), neighbour = key_in(store, "neighbour");

	assert_string_equal(writer.bucket + strlen("bucket-"), object_uid(claim));
	assert_int_equal(s3_call(writer, "PUT", "hello", "%s/a", writer.bucket).status, 200);
	assert_string_equal(s3_call(writer, "GET", nullptr, "%s/a", writer.bucket).body, "hello");
	assert_string_equal(s3_call(reader, "GET", nullptr, "%s/a", writer.bucket).body, "hello");
	assert_contains(s3_call(reader, "GET", nullptr, "%s?list-type=2", writer.bucket).body, "<Key>a</Key>");
	assert_int_equal(s3_call(reader, "PUT", "x", "%s/b", writer.bucket).status, 403);
	assert_int_equal(s3_call(reader, "DELETE", nullptr, "%s/a", writer.bucket).status, 403);
	assert_int_equal(s3_call(neighbour, "GET", nullptr, "%s/a", writer.bucket).status, 403);
	assert_int_equal(s3_call(neighbour, "PUT", "x", "%s/a", writer.bucket).status, 403);
	assert_int_equal(s3_call(neighbour, "GET", nullptr, "%s?list-type=2", writer.bucket).status, 403);
	assert_true(s3_call(writer, "DELETE", nullptr, "%s", writer.bucket).status >= 400);
	assert_contains(assert_run(0, SLIPWAY("get", "buckets", "logs")), "Ready   Delete   2/2");

	const char *said = assert_run(0, SLIPWAY("delete", ACCESS, "--yes"));
	assert_int_equal(s3_call(writer, "GET", nullptr, "%s/a", writer.bucket).status, 403);
	assert_int_equal(s3_call(reader, "GET", nullptr, "%s/a", writer.bucket).status, 200);
	assert_null(secret_named(store, "writer"));
	assert_lacks(said, writer.secret);
	assert_lacks(assert_run(0, SLIPWAY("journal", "-o", "json")), writer.secret);
	assert_run(0, SLIPWAY("delete", "bucketclaim/other", "--yes"));
	delete_all();
}

TEST(the_objects_have_upstreams_names_and_a_second_pass_changes_nothing)
{
	S3Key key = build("delete");
	const cJSON *secret = secret_named(store, "writer"), *bucket = the_bucket();
	assert_true(json_equal(
	    bucket_info(store, "writer"),
	    JSON("{'metadata': {'name': 'bc-%s', 'creationTimestamp': null}, 'spec': {'bucketName': 'bucket-%s',"
	         "'authenticationType': 'Key', 'protocols': ['S3'], 'secretAzure': null, 'secretS3': {'endpoint': '%s',"
	         "'region': 'us-ord', 'accessKeyID': '%s', 'accessSecretKey': '%s'}}}",
	         object_uid(grantee), object_uid(claim), sandbox_address() + strlen("http://"), key.key, key.secret)));
	assert_json(json_get(secret, "metadata.finalizers"), "['" COSI_FINALIZER("secret") "']");
	assert_json(json_get(bucket, "metadata.finalizers"),
	            "['" COSI_FINALIZER("bucket") "', '" COSI_FINALIZER("bucketaccess-bucket") "']");
	assert_json(json_get(object_now(store, claim), "metadata.finalizers"), "['" COSI_FINALIZER("bucketclaim") "']");
	assert_json(json_get(object_now(store, grantee), "metadata.finalizers"), "['" COSI_FINALIZER("bucketaccess") "']");
	assert_true(
	    json_equal(json_get(bucket, "status"), JSON("{'bucketReady': true, 'bucketID': 'us-ord/%s'}", key.bucket)));
	assert_true(json_equal(
	    json_get(object_now(store, grantee), "status"),
	    JSON("{'accessGranted': true, 'accountID': '%d'}", (int)json_get_int(sandbox_dump(), "keys[0].id", 0))));
	sandbox_clear_log();
	assert_run(0, SLIPWAY("reconcile", CLAIM));
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	assert_run(0, SLIPWAY("delete", CLAIM, "--dry-run"));
	assert_int_equal(sandbox_writes(), 0);
	assert_true(json_equal(secret, secret_named(store, "writer")));
}

TEST(objects_are_deleted_only_with_consent_and_after_every_key_is_revoked)
{
	S3Key key = build("delete");
	s3_call(key, "PUT", "x", "%s/a", key.bucket);
	assert_contains(assert_refused(SLIPWAY("delete", CLAIM, "--yes")), "--allow empty-bucket");
	assert_int_equal(live_keys(grantee), 0);
	assert_int_equal(real_buckets(), 1);
	assert_contains(assert_run(0, SLIPWAY("why", CLAIM)), "Delete every object");
	assert_contains(assert_run(0, SLIPWAY("get", "buckets")), "Needs consent");
	assert_run(0, SLIPWAY("drain", CLAIM, "--yes", "--allow", "empty-bucket"));
	assert_clean();
}

TEST(a_class_that_says_so_empties_its_bucket_whatever_the_objects_are_called)
{
	static const char *const names[] = { "a%20b%2Bc", "%3Cx%3E%26%27%22", "line%0D%0Abreak", "%20edge%20", "%C3%BC/%25",
		                                 "a/b/c",     "bell%07",          "folder/" };
	add_class("force", "Delete", on_s3 ? ", 'cleanup': 'force'" : ", 'cosi.linode.com/v1/cleanup': 'force'");
	S3Key key = build("force");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_int_equal(s3_call(key, "PUT", "", "%s/%s", key.bucket, names[i]).status, 200);
	for (int i = 0; i < 1001; i++)
		assert_int_equal(s3_call(key, "PUT", "", "%s/%d", key.bucket, i).status, 200);
	assert_run(0, SLIPWAY("delete", CLAIM, "--yes"));
	assert_clean();
}

TEST(old_versions_and_unfinished_uploads_are_contents_too)
{
	S3Key key = build("delete");
	assert_int_equal(s3_call(admin(), "PUT",
	                         "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>",
	                         "%s?versioning=", key.bucket)
	                     .status,
	                 200);
	s3_call(key, "PUT", "one", "%s/a", key.bucket);
	s3_call(key, "PUT", "two", "%s/a", key.bucket);
	assert_int_equal(s3_call(key, "DELETE", nullptr, "%s/a", key.bucket).status, 204);
	assert_lacks(s3_call(key, "GET", nullptr, "%s?list-type=2", key.bucket).body, "<Contents>");
	assert_contains(assert_refused(SLIPWAY("delete", CLAIM, "--yes")), "empty-bucket");
	delete_all();

	key = build("delete");
	assert_int_equal(s3_call(key, "POST", "", "%s/big%%20one?uploads=", key.bucket).status, 200);
	assert_contains(assert_refused(SLIPWAY("delete", CLAIM, "--yes")), "empty-bucket");
	delete_all();
}

TEST(retain_keeps_the_data_and_a_record_that_only_its_own_claim_can_bind)
{
	add_class("kept", "delete", "");
	S3Key old = build("kept");
	s3_call(old, "PUT", "precious", "%s/a", old.bucket);
	assert_contains(assert_run(0, SLIPWAY("delete", CLAIM, "--yes", "--allow", "empty-bucket")), "with all its data");
	assert_int_equal(live_keys(grantee), 0);
	const char *record = object_name(the_bucket()), *listed = assert_run(0, SLIPWAY("get", "buckets"));
	assert_contains(listed, "Retained");
	assert_contains(listed, old.bucket);

	add_claim("thief", "existingBucketName", record);
	assert_contains(assert_refused(SLIPWAY("reconcile", "bucketclaim/thief")), "is kept for the claim default/logs");
	assert_run(0, SLIPWAY("delete", "bucketclaim/thief", "--yes"));
	add_claim("logs", "existingBucketName", record);
	add_access("writer", "logs", "rw");
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	S3Key key = key_in(store, "writer");
	assert_string_equal(s3_call(key, "GET", nullptr, "%s/a", key.bucket).body, "precious");

	PATCH(store, the_bucket(), "{'spec': {'deletionPolicy': 'Delete'}}");
	assert_contains(assert_refused(SLIPWAY("delete", CLAIM, "--yes", "--allow", "empty-bucket")), "unproven-owner");
	assert_run(0, SLIPWAY("drain", CLAIM, "--yes", "--allow", "empty-bucket", "--allow", "unproven-owner"));
	assert_clean();
}

TEST(a_claim_whose_bucket_was_never_made_goes_with_its_ungranted_access)
{
	sandbox_fault("{'method': 'POST', 'path': '*/buckets', 'status': 400, 'reason': 'Quota reached', 'times': -1}");
	declare("delete");
	assert_contains(assert_refused(SLIPWAY("reconcile", ACCESS)), "Quota reached");
	delete_all();

	sandbox_use_token("invalid");
	declare("delete");
	assert_contains(assert_refused(SLIPWAY("reconcile", ACCESS)), "401");
	assert_run(0, SLIPWAY("delete", CLAIM, "--yes"));
	assert_string_equal(cosi_leftovers(store), "");
}

TEST(a_deletion_that_began_unseen_is_finished_and_the_names_can_be_used_again)
{
	S3Key old = build("delete");
	begin_deleting(claim);
	Process *server = process_start(ARGV("slipway", "--local", "serve"));
	assert_eventually(!*cosi_leftovers(store));
	assert_clean();
	declare("delete");
	assert_eventually(json_get_bool(object_now(store, grantee), "status.accessGranted", false));
	assert_string_not_equal(key_in(store, "writer").bucket, old.bucket);
	begin_deleting(claim);
	assert_eventually(!*cosi_leftovers(store));
	assert_int_equal(process_stop(server, SIGTERM), 0);
	assert_clean();
}

TEST(a_key_is_revoked_though_its_claim_bucket_class_or_secret_went_first)
{
	for (int lost = 0; lost < 3; lost++) {
		S3Key key = build("delete");
		const cJSON *bucket = the_bucket();
		force_away(lost == 0 ? secret_named(store, "writer") : lost == 1 ? bucket : claim);
		begin_deleting(grantee);
		if (lost == 1)
			begin_deleting(claim);
		if (lost == 2)
			begin_deleting(JSON("{" COSI("BucketAccessClass") ", 'metadata': {'name': 'rw'}}"));
		assert_run(0, SLIPWAY("delete", lost == 2 ? ACCESS : CLAIM, "--yes"));
		assert_int_equal(s3_call(key, "GET", nullptr, "%s?list-type=2", key.bucket).status, 403);
		g_autofree char *target = g_strconcat("bucket/", object_name(bucket), nullptr);
		if (lost == 2)
			assert_run(0, SLIPWAY("delete", target, "--yes"));
		/* Forcing a Bucket away is what leaves its storage. */
		if (lost == 1 && on_s3)
			s3_call(admin(), "DELETE", nullptr, "%s", key.bucket);
		else if (lost == 1)
			sandbox_delete("/v4/object-storage/buckets/us-ord/%s", key.bucket);
		assert_clean();
	}
}

TEST(a_secret_that_slipway_did_not_make_is_neither_overwritten_nor_deleted)
{
	const cJSON *secret =
	    CREATE(store, "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'writer', 'namespace': 'default'},"
	                  "'data': {'BucketInfo': 'e30='}}");
	declare("delete");
	assert_contains(assert_refused(SLIPWAY("reconcile", ACCESS)), "was not made for this access");
	assert_false(json_get_bool(object_now(store, grantee), "status.accessGranted", true));
	assert_int_equal(live_keys(grantee), 0);
	assert_run(0, SLIPWAY("delete", CLAIM, "--yes"));
	assert_true(json_equal(secret, object_now(store, secret)));
	begin_deleting(secret);
	assert_clean();
}

TEST(another_drivers_bucket_is_never_freed_without_consent)
{
	const cJSON *bucket =
	    CREATE(store, "{" COSI("Bucket") ", 'metadata': {'name': 'theirs', 'finalizers': ['" COSI_FINALIZER(
	                      "bucket") "']},"
	                                "'spec': {'driverName': 'ceph.example.org', 'deletionPolicy': 'Delete'}}");
	begin_deleting(bucket);
	bucket = object_now(store, bucket);
	build("delete");
	assert_contains(assert_refused(SLIPWAY("drain", "bucket/theirs", "--yes")), "force-finalizer");
	assert_true(json_equal(bucket, object_now(store, bucket)));
	assert_run(0, SLIPWAY("drain", "bucket/theirs", "--yes", "--allow", "force-finalizer"));
	delete_all();
}

TEST(a_bucket_outlasts_its_own_deletion_for_as_long_as_its_claim_lives)
{
	S3Key key = build("delete");
	g_autofree char *target = g_strconcat("bucket/", key.bucket, nullptr);
	assert_contains(assert_refused(SLIPWAY("delete", target, "--yes")), "still uses");
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	assert_int_equal(s3_call(key, "PUT", "x", "%s/a", key.bucket).status, 200);
	delete_all();
}

TEST(a_lost_key_or_an_edited_access_gets_one_new_key_and_a_lost_bucket_is_not_hidden)
{
	S3Key key = build("delete");
	force_away(secret_named(store, "writer"));
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	assert_int_equal(s3_call(key, "PUT", "x", "%s/a", key.bucket).status, 403);

	sandbox_delete("/v4/object-storage/keys/%s", json_get_str(object_now(store, grantee), "status.accountID", ""));
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	assert_int_equal(s3_call(key_in(store, "writer"), "DELETE", nullptr, "%s/a", key.bucket).status, 204);

	PATCH(store, grantee, "{'spec': {'bucketAccessClassName': 'plain', 'credentialsSecretName': 'moved'}}");
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	assert_null(secret_named(store, "writer"));
	assert_int_equal(s3_call(key_in(store, "moved"), "PUT", "x", "%s/a", key.bucket).status, 403);
	assert_int_equal(live_keys(grantee), 1);

	Process *server = process_start(ARGV("slipway", "--local", "serve"));
	PATCH(store, grantee, "{'spec': {'bucketClaimName': 'missing'}}");
	assert_eventually(!json_get_bool(object_now(store, grantee), "status.accessGranted", true));
	assert_int_equal(live_keys(grantee), 0);
	assert_eventually(strstr(assert_run(0, SLIPWAY("why", ACCESS)), "BucketClaim default/missing does not exist"));
	assert_int_equal(process_stop(server, SIGTERM), 0);
	PATCH(store, grantee, "{'spec': {'bucketClaimName': 'logs'}}");
	assert_run(0, SLIPWAY("reconcile", ACCESS));
	assert_int_equal(live_keys(grantee), 1);

	sandbox_delete("/v4/object-storage/buckets/us-ord/%s", key.bucket);
	g_autofree char *target = g_strconcat("bucket/", key.bucket, nullptr);
	assert_contains(assert_refused(SLIPWAY("reconcile", target)), "no longer exists");
	assert_int_equal(real_buckets(), 0);
	delete_all();
}

TEST(under_another_accounts_token_nothing_is_taken_for_gone)
{
	build("delete");
	sandbox_grant("rotated", "*");
	sandbox_use_token("of-another-account");
	const char *said = assert_refused(SLIPWAY("delete", CLAIM, "--yes"));
	assert_contains(said, "--allow unproven-absence");
	assert_non_null(object_now(store, grantee));
	assert_string_equal(sandbox_leftovers(), "");
	sandbox_use_token("rotated");
	delete_all();
}

TEST(a_bucket_that_was_there_before_is_not_taken_by_its_name)
{
	sandbox_post("/v4/object-storage/buckets", "{'label': 'photos', 'region': 'us-ord'}");
	CREATE(
	    store,
	    "{" COSI(
	        "Bucket") ", 'metadata': {'name': 'photos'}, 'spec': {'driverName': '" DRIVER_LINODE "',"
	                  "'deletionPolicy': 'Delete', 'parameters': {'cosi.linode.com/v1/region': 'us-ord', 'cosi.linode.com/v1/cleanup': 'force'}}}");
	assert_contains(assert_refused(SLIPWAY("reconcile", "bucket/photos")), "set spec.existingBucketID");
	assert_run(0, SLIPWAY("delete", "bucket/photos", "--yes"));
	assert_int_equal(sandbox_writes(), 0);
}

TEST(a_slip_in_a_class_is_named_before_anything_is_made)
{
	const cJSON *class = add_class("slip", "Delete", ", 'cosi.linode.com/v1/policy': '{}'");
	declare("slip");
	assert_contains(assert_refused(SLIPWAY("reconcile", CLAIM)),
	                "does not implement the parameter cosi.linode.com/v1/policy");
	PATCH(store, class, "{'parameters': {'cosi.linode.com/v1/policy': null, 'cosi.linode.com/v1/acl': 'public'}}");
	assert_contains(assert_refused(SLIPWAY("reconcile", CLAIM)), "cosi.linode.com/v1/acl must be private");
	assert_null(the_bucket());
	PATCH(store, class, "{'parameters': {'cosi.linode.com/v1/acl': null}}");
	assert_run(0, SLIPWAY("reconcile", CLAIM));
}

TEST(the_logins_secret_stays_until_the_last_bucket_is_gone)
{
	g_unsetenv("AWS_ACCESS_KEY_ID");
	const cJSON *login =
	    CREATE(store, "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'login', 'namespace': 'default'},"
	                  "'stringData': {'AWS_ACCESS_KEY_ID': '" WEED_KEY "\\n', 'AWS_SECRET_ACCESS_KEY': '" WEED_SECRET
	                  "\\n'}}");
	const cJSON *class = add_class("own", "Delete", ", 'credentialsSecret': 'default/login', 'region': 'eu-west-1'");
	build("own");
	begin_deleting(login);
	begin_deleting(class);
	assert_contains(assert_run(0, SLIPWAY("why", "secret/login")), "still uses");
	delete_all();
}

int main()
{
	test_init();
	weed_start();
	const struct CMUnitTest tests[] = {
		ON_LINODE(the_objects_have_upstreams_names_and_a_second_pass_changes_nothing),
		ON_LINODE(a_claim_whose_bucket_was_never_made_goes_with_its_ungranted_access),
		ON_LINODE(a_deletion_that_began_unseen_is_finished_and_the_names_can_be_used_again),
		ON_LINODE(a_secret_that_slipway_did_not_make_is_neither_overwritten_nor_deleted),
		ON_LINODE(another_drivers_bucket_is_never_freed_without_consent),
		ON_LINODE(a_bucket_outlasts_its_own_deletion_for_as_long_as_its_claim_lives),
		ON_LINODE(a_lost_key_or_an_edited_access_gets_one_new_key_and_a_lost_bucket_is_not_hidden),
		ON_LINODE(under_another_accounts_token_nothing_is_taken_for_gone),
		ON_LINODE(a_bucket_that_was_there_before_is_not_taken_by_its_name),
		ON_LINODE(a_slip_in_a_class_is_named_before_anything_is_made),
		ON_BOTH(a_key_reaches_its_own_bucket_alone_and_is_refused_once_its_access_is_deleted),
		ON_BOTH(objects_are_deleted_only_with_consent_and_after_every_key_is_revoked),
		ON_BOTH(a_class_that_says_so_empties_its_bucket_whatever_the_objects_are_called),
		ON_BOTH(retain_keeps_the_data_and_a_record_that_only_its_own_claim_can_bind),
		ON_BOTH(a_key_is_revoked_though_its_claim_bucket_class_or_secret_went_first),
		ON_S3(old_versions_and_unfinished_uploads_are_contents_too),
		ON_S3(the_logins_secret_stays_until_the_last_bucket_is_gone),
	};
	return cmocka_run_group_tests(tests, sandbox_start, claims_stop);
}
