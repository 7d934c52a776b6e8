/* COSI on a real API server: with its own schemas, behind upstream's dead ends, and in the console.
 * Also runs under ThreadSanitizer. */
#include "support/buckets.h"
#include "support/lab.h"
#include "support/sandbox.h"
#include "support/terminal.h"

#define SLIPWAY(...) "slipway", "--timeout", "120s", __VA_ARGS__
#define CLAIM "bucketclaim/logs"
#define DRIVER_TOKEN "token-of-the-driver"
#define HELD(name) "'finalizers': ['" COSI_FINALIZER(name) "']"

static Lab *lab;
static Store *store;

static int start(void **state)
{
	lab = LAB(.crds = ARGV("objectstorage.k8s.io"), .upstream_crds = true);
	store = lab_store(lab);
	g_setenv("KUBECONFIG", lab_kubeconfig(lab), true);
	return sandbox_start(state);
}

static int stop(void **state)
{
	lab_stop(lab);
	return sandbox_stop(state);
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

TEST(the_example_is_served_shown_and_removed_by_kubectl)
{
	const char *example = source_path("examples/bucket.yaml");
	assert_run(0, SLIPWAY("apply", "-f", example, "--wait"));
	S3Key key = key_in(store, "logs-bucket");
	assert_int_equal(s3_call(key, "PUT", "x", "%s/a", key.bucket).status, 200);
	Term *term = CONSOLE("buckets");
	assert_row(term, "▸", "logs ● Ready Delete 1/1 us-ord/bucket-");
	assert_shows(term, "Access logs-writer: Granted, in Secret logs-bucket");

	/* Saying no to losing the data comes in time to keep the claim and its key. */
	term_press(term, "Ctrl-D");
	assert_shows(term, "Delete BucketClaim default/logs?");
	term_press(term, "l o g s");
	assert_shows(term, "Answer No or Yes");
	term_press(term, "Ctrl-U y Enter");
	assert_shows(term, "Allow empty-bucket?");
	term_press(term, "Enter");
	assert_shows(term, "cancelled");
	assert_row(term, "▸", "logs ● Ready");
	assert_int_equal(s3_call(key, "GET", nullptr, "%s/a", key.bucket).status, 200);

	assert_run(0, "kubectl", "delete", "-f", example, "--wait=false");
	assert_row(term, "▸", "Needs consent");
	assert_int_equal(sandbox_count("keys"), 0);
	/* As when the console, which leads, revokes the key that the drain is emptying the bucket with. */
	sandbox_fault("{'method': 'GET', 'path': '/bucket-*', 'status': 403, 'times': 5}");
	const char *said = assert_run(0, SLIPWAY("drain", CLAIM, "--yes", "--allow", "empty-bucket"));
	assert_contains(said, "remove Storage: done");
	assert_lacks(said, "remove Credentials");
	assert_lacks(said, "That needs consent");
	assert_shows(term, "No buckets");
	term_stop(term);
	assert_string_equal(cosi_leftovers(store), "");
	assert_string_equal(sandbox_leftovers(), "");
}

typedef struct {
	const cJSON *claim, *bucket, *access, *secret;
} Upstream;

/* What upstream's controller and Linode's driver leave. A retried grant has made a second key. */
static Upstream provision(const char *policy)
{
	Upstream made = {};
	sandbox_use_token(DRIVER_TOKEN);
	made.claim = CREATE(store, "{" COSI("BucketClaim") ", 'metadata': {'name': 'logs', 'namespace': 'default', " HELD(
	                               "bucketclaim") "},"
	                                              "'spec': {'bucketClassName': 'gone', 'protocols': ['S3']}}");
	const char *uid = object_uid(made.claim);
	made.bucket = CREATE(
	    store,
	    "{" COSI("Bucket") ", 'metadata': {'name': 'bucket-%s', 'finalizers': ['" COSI_FINALIZER("bucket") "', '" COSI_FINALIZER(
	        "bucketaccess-bucket") "']}, 'spec': {'driverName': '" DRIVER_LINODE "', 'bucketClassName': 'gone',"
	                               "'deletionPolicy': '%s', 'protocols': ['S3'], 'bucketClaim': {'name': 'logs', 'namespace': 'default', 'uid': '%s'}}}",
	    uid, policy, uid);
	made.access = CREATE(
	    store,
	    "{" COSI("BucketAccess") ", 'metadata': {'name': 'writer', 'namespace': 'default', " HELD(
	        "bucketaccess") "},"
	                        "'spec': {'bucketClaimName': 'logs', 'bucketAccessClassName': 'gone', 'credentialsSecretName': 'writer'}}");
	made.secret =
	    CREATE(store,
	           "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'writer', 'namespace': 'default', " HELD(
	               "secret") "},"
	                         "'stringData': {'BucketInfo': '{\\'metadata\\': {\\'name\\': \\'bc-%s\\'},"
	                         "\\'spec\\': {\\'secretS3\\': {\\'endpoint\\': \\'us-ord-1.linodeobjects.com\\'}}}'}}",
	           object_uid(made.access));
	sandbox_post("/v4/object-storage/buckets", "{'label': 'bucket-%s', 'region': 'us-ord'}", uid);
	sandbox_post("/v4/object-storage/keys", "{'label': 'ba-%s'}", object_uid(made.access));
	const cJSON *key = sandbox_post("/v4/object-storage/keys", "{'label': 'ba-%s'}", object_uid(made.access));
	PATCH(store, made.claim, "{'status': {'bucketReady': true, 'bucketName': 'bucket-%s'}}", uid);
	PATCH(store, made.bucket, "{'status': {'bucketReady': true, 'bucketID': 'us-ord/bucket-%s'}}", uid);
	PATCH(store, made.access, "{'status': {'accessGranted': true, 'accountID': '%d'}}",
	      (int)json_get_int(key, "id", 0));
	sandbox_use_token(SANDBOX_TOKEN);
	return made;
}

static const char *left_in_drivers_account()
{
	sandbox_use_token(DRIVER_TOKEN);
	const char *left = str_intern(sandbox_leftovers());
	sandbox_use_token(SANDBOX_TOKEN);
	return left;
}

static const cJSON *install(const char *name, const char *labels, int ready)
{
	const cJSON *deployment = CREATE(
	    store,
	    "{'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': {'name': '%s', 'namespace': 'kube-system', 'labels': {%s}},"
	    "'spec': {'selector': {'matchLabels': {'a': 'b'}}, 'template': {'metadata': {'labels': {'a': 'b'}},"
	    "'spec': {'containers': [{'name': 'c', 'image': 'i', 'envFrom': [{'secretRef': {'name': 'token'}}]}]}}}}",
	    name, labels);
	return PATCH(store, deployment, "{'status': {'replicas': 1, 'readyReplicas': %d}}", ready);
}

TEST(a_dead_linode_driver_is_named_and_drained_with_its_own_token)
{
	const cJSON *controller = install("container-object-storage-controller", "", 1);
	const cJSON *driver = install("storage", "'app.kubernetes.io/name': 'linode-cosi-driver'", 0);
	Upstream made = provision("Delete");
	begin_deleting(made.claim);
	begin_deleting(made.bucket);
	const char *why = assert_run(0, SLIPWAY("why", CLAIM, "-o", "json"));
	assert_contains(why, "controller-unhealthy");
	assert_contains(why, "the COSI driver is not running");
	assert_contains(assert_refused(SLIPWAY("drain", CLAIM, "--yes")), "--allow unproven-absence");

	const cJSON *token = CREATE(
	    store, "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'token', 'namespace': 'kube-system'},"
	           "'stringData': {'LINODE_TOKEN': '" DRIVER_TOKEN "'}}");
	assert_run(0, SLIPWAY("drain", CLAIM, "--yes"));
	assert_string_equal(cosi_leftovers(store), "Secret/token");
	assert_string_equal(left_in_drivers_account(), "");

	/* Even a healthy driver never finishes these. */
	PATCH(store, driver, "{'status': {'readyReplicas': 1}}");
	made = provision("Delete");
	force_away(made.bucket);
	begin_deleting(made.claim);
	assert_contains(assert_run(0, SLIPWAY("why", CLAIM)), "ignores it without its Bucket");
	assert_run(0, SLIPWAY("drain", CLAIM, "--yes"));
	made = provision("Delete");
	force_away(made.bucket);
	force_away(made.claim);
	begin_deleting(made.access);
	assert_contains(assert_run(0, SLIPWAY("get", "buckets")), "access/writer");
	assert_contains(assert_run(0, SLIPWAY("why", "bucketaccess/writer")), "ignores it without its BucketClaim");
	assert_run(0, SLIPWAY("drain", "bucketaccess/writer", "--yes"));
	assert_string_equal(cosi_leftovers(store), "Secret/token");
	assert_lacks(left_in_drivers_account(), "keys/");

	begin_deleting(controller);
	made = provision("Retain");
	PATCH(store, driver, "{'status': {'readyReplicas': 0}}");
	assert_run(0, SLIPWAY("delete", CLAIM, "--yes"));
	assert_contains(left_in_drivers_account(), object_name(made.bucket));
	assert_contains(assert_run(0, SLIPWAY("get", "buckets")), object_name(made.bucket));
	begin_deleting(json_first(all_of(store, KIND_BUCKET), ""));
	begin_deleting(driver);
	begin_deleting(token);
}

static void define(const char *kind, const char *plural, const char *version, const char *scope)
{
	g_autofree char *name = g_strconcat(plural, ".objectstorage.k8s.io", nullptr);
	assert_ok(store_delete(store, REF(KIND_CRD, "", name), nullptr, DELETE_BACKGROUND));
	const cJSON *definition = JSON(
	    "{'apiVersion': 'apiextensions.k8s.io/v1', 'kind': 'CustomResourceDefinition', 'metadata': {'name': '%s', 'annotations':"
	    "{'api-approved.kubernetes.io': 'unapproved'}}, 'spec': {'group': 'objectstorage.k8s.io', 'scope': '%s', 'names': {'kind': '%s',"
	    "'plural': '%s'}, 'versions': [{'name': '%s', 'served': true, 'storage': true, 'schema': {'openAPIV3Schema':"
	    "{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}}}]}}",
	    name, scope, kind, plural, version);
	assert_eventually(!object_now(store, definition));
	object_created(store, definition);
	g_autofree char *path = g_strdup_printf("/apis/objectstorage.k8s.io/%s/%s", version, plural);
	assert_eventually(lab_call(lab, "GET", path, nullptr, nullptr) == 200);
}

static const cJSON *post(const char *path, cJSON *object)
{
	cJSON *reply = nullptr;
	g_autofree char *whole = g_strconcat("/apis/objectstorage.k8s.io/", path, nullptr);
	assert_int_equal(lab_call(lab, "POST", whole, object, &reply), 201);
	return json_kept(reply);
}

static bool lists(const char *text)
{
	g_autoptr(Run) run = RUN("slipway", "get", "buckets");
	return strstr(run->out, text);
}

#define NEWER(kind) "'apiVersion': 'objectstorage.k8s.io/v1alpha2', 'kind': '" kind "'"
#define PROTECTED "'finalizers': ['objectstorage.k8s.io/protection']"

TEST(the_finalizers_of_2021_are_listed_and_explained)
{
	define("BucketRequest", "bucketrequests", "v1alpha1", "Namespaced");
	post("v1alpha1/namespaces/default/bucketrequests",
	     json_from("{" COSI("BucketRequest") ", 'metadata': {'name': 'old', " HELD(
	         "bucketrequest") "}, 'status': {'bucketName': 'gone'}}"));
	lab_call(lab, "DELETE", "/apis/objectstorage.k8s.io/v1alpha1/namespaces/default/bucketrequests/old", nullptr,
	         nullptr);
	assert_eventually(lists("old    Deleting"));
	assert_contains(assert_run(0, SLIPWAY("why", "bucketrequest/old")),
	                "nothing is left to remove " COSI_FINALIZER("bucketrequest"));
	assert_run(0, SLIPWAY("drain", "bucketrequest/old", "--yes"));
}

TEST(v1alpha2_is_listed_and_explained_and_never_cleaned_up)
{
	define("Bucket", "buckets", "v1alpha2", "Cluster");
	define("BucketClaim", "bucketclaims", "v1alpha2", "Namespaced");
	define("BucketAccess", "bucketaccesses", "v1alpha2", "Namespaced");
	const cJSON *claim =
	    post("v1alpha2/namespaces/default/bucketclaims",
	         json_from("{" NEWER("BucketClaim") ", 'metadata': {'name': 'logs', " PROTECTED "},"
	                                            "'status': {'readyToUse': true, 'boundBucketName': 'bc-1'}}"));
	post(
	    "v1alpha2/buckets",
	    json_from(
	        "{" NEWER(
	            "Bucket") ", 'metadata': {'name': 'bc-1', " PROTECTED "}, 'spec': {'driverName': '" DRIVER_LINODE "',"
	                      "'deletionPolicy': 'Delete', 'bucketClaimRef': {'name': 'logs', 'namespace': 'default', 'uid': '%s'}},"
	                      "'status': {'readyToUse': true, 'bucketID': 'us-ord/bc-1'}}",
	        object_uid(claim)));
	post("v1alpha2/namespaces/default/bucketaccesses",
	     json_from("{" NEWER("BucketAccess") ", 'metadata': {'name': 'writer', " PROTECTED
	                                         "}, 'spec': {'bucketClaims': [{'bucketClaimName': 'logs'}]},"
	                                         "'status': {'readyToUse': true, 'driverName': '" DRIVER_LINODE "'}}"));
	assert_eventually(lists("logs   Ready   Delete   1/1        us-ord/bc-1"));
	sandbox_clear_log();
	assert_contains(assert_refused(SLIPWAY("delete", CLAIM, "--yes")),
	                "BucketAccess default/writer: it still uses BucketClaim logs");
	assert_contains(assert_refused(SLIPWAY("delete", "bucketaccess/writer", "--yes")), "force-finalizer");
	assert_contains(assert_run(0, SLIPWAY("why", CLAIM)), "the COSI driver is not installed");
	assert_int_equal(sandbox_writes(), 0);
}

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_example_is_served_shown_and_removed_by_kubectl),
		cmocka_unit_test(a_dead_linode_driver_is_named_and_drained_with_its_own_token),
		cmocka_unit_test(the_finalizers_of_2021_are_listed_and_explained),
		cmocka_unit_test(v1alpha2_is_listed_and_explained_and_never_cleaned_up),
	};
	return cmocka_run_group_tests(tests, start, stop);
}
