#include "claims.h"

#include <slipway/base/file.h>

Store *store;
bool on_s3;
const cJSON *claim, *grantee;

S3Key admin()
{
	return (S3Key){ weed_url(), WEED_KEY, WEED_SECRET };
}

static int occurrences(const char *text, const char *part)
{
	int count = 0;
	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

int real_buckets()
{
	return on_s3 ? occurrences(s3_call(admin(), "GET", nullptr, "%s", "").body, "<Bucket>") : sandbox_count("buckets");
}

int live_keys(const cJSON *access)
{
	if (!on_s3)
		return sandbox_count("keys");
	return occurrences(iam_call(admin(), "Action=ListAccessKeys&UserName=ba-%s", object_uid(access)).body, "<member>");
}

void assert_clean()
{
	assert_string_equal(cosi_leftovers(store), "");
	assert_string_equal(sandbox_leftovers(), "");
	assert_int_equal(real_buckets(), 0);
	if (on_s3)
		assert_lacks(iam_call(admin(), "Action=ListUsers").body, "ba-");
}

static const char *driver()
{
	return on_s3 ? DRIVER_S3 : DRIVER_LINODE;
}

static const char *prefix()
{
	return on_s3 ? "" : "cosi.linode.com/v1/";
}

const cJSON *add_class(const char *name, const char *policy, const char *more)
{
	return CREATE(store,
	              "{" COSI("BucketClass") ", 'metadata': {'name': '%s'}, 'driverName': '%s', 'deletionPolicy': '%s',"
	                                      "'parameters': {'%s%s': '%s' %s}}",
	              name, driver(), policy, prefix(), on_s3 ? "endpoint" : "region", on_s3 ? weed_url() : "us-ord", more);
}

const cJSON *add_claim(const char *name, const char *field, const char *value)
{
	return CREATE(store,
	              "{" COSI("BucketClaim") ", 'metadata': {'name': '%s', 'namespace': 'default'},"
	                                      "'spec': {'%s': '%s', 'protocols': ['S3']}}",
	              name, field, value);
}

const cJSON *add_access(const char *name, const char *claim_name, const char *class)
{
	return CREATE(
	    store,
	    "{" COSI(
	        "BucketAccess") ", 'metadata': {'name': '%s', 'namespace': 'default'}, 'spec': {"
	                        "'bucketClaimName': '%s', 'bucketAccessClassName': '%s', 'credentialsSecretName': '%s'}}",
	    name, claim_name, class, name);
}

void declare(const char *class)
{
	claim = add_claim("logs", "bucketClassName", class);
	grantee = add_access("writer", "logs", "rw");
}

void delete_all()
{
	assert_run(0, SLIPWAY("delete", CLAIM, "--yes", "--allow", "empty-bucket"));
	assert_clean();
}

int claims_set_up(void **state)
{
	on_s3 = *state;
	test_fresh_home(nullptr);
	sandbox_reset(nullptr);
	g_setenv("AWS_ACCESS_KEY_ID", WEED_KEY, true);
	g_setenv("AWS_SECRET_ACCESS_KEY", WEED_SECRET, true);
	g_autofree char *path = file_state_path("store.db");
	assert_ok(store_open_local(path, "local", &store));
	add_class("delete", "Delete", "");
	CREATE(
	    store,
	    "{" COSI("BucketAccessClass") ", 'metadata': {'name': 'rw'}, 'driverName': '%s', 'authenticationType': 'Key',"
	                                  "'parameters': {'%spermissions': 'read_write'}}",
	    driver(), prefix());
	CREATE(store,
	       "{" COSI(
	           "BucketAccessClass") ", 'metadata': {'name': 'plain'}, 'driverName': '%s', 'authenticationType': 'Key'}",
	       driver());
	return 0;
}

int claims_tear_down(void **)
{
	g_clear_pointer(&store, store_free);
	return 0;
}

int claims_stop(void **state)
{
	weed_stop();
	return sandbox_stop(state);
}
