/* Whole lives of a cluster under faults, each from a seed. A few run by default; for others, or one again:
 *
 *   FAULT_SEEDS=0-999 build/tests/faults-lives
 *
 * Two lives in three are killed at every 29th write to the cloud or the store. The seed chooses the first, so a range
 * of seeds kills slipway at each write in turn. Other faults, and more kills, strike calls at random. */
#include "rig/faults.h"

#include <slipway/base/gzip.h>
#include <slipway/reconcile/endpoint.h>

#include <stdio.h>
#include <string.h>

#define CONTROL_PLANE "kubeadmcontrolplane/harbour-cp"
#define WORKERS "machinedeployment/harbour-md"

enum {
	/* Of so many seeds the last two use the API server, since it costs far more. */
	SEEDS_IN_ROUND = 32,
	RUNS_WITH_FAULTS = 20,
	/* One in so many commands that do not finish is left so, and everything is deleted as it stands. */
	GIVING_UP_ODDS = 50,
};

static const unsigned quick_seeds[] = { 0, 3, 94, 95 };

static Lab *lab;
static GRand *whim;
static bool ended_well, may_give_up;

/* What the cloud is to hold. */
static struct {
	int control_plane, workers, buckets;
	const char *host;
} wanted;

static bool gives_up()
{
	return may_give_up && g_rand_int_range(whim, 0, GIVING_UP_ODDS) == 0;
}

/* Runs it until it succeeds, as an operator would. False if they give up first. */
#define INSIST(...) insist(ARGV(__VA_ARGS__))
static bool insist(const char *const *arguments)
{
	for (int run = 0; !faults_run(arguments, run < RUNS_WITH_FAULTS); run++)
		if (gives_up())
			return false;
	return true;
}

static void assert_count(const cJSON *dump, const char *kind, int count)
{
	g_autoptr(cJSON) ours = world_resources(dump, kind);
	if (json_count(ours, "") != count)
		fail_msg("%d %s are wanted, and there are %d: %s", count, kind, json_count(ours, ""), json_print(ours));
}

static void assert_linode_is_exact(const cJSON *dump)
{
	int machines = wanted.control_plane + wanted.workers;
	assert_count(dump, "configs", 1);
	assert_count(dump, "nodes", wanted.control_plane);
	assert_count(dump, "firewalls", machines ? 2 : 1); /* the balancer's, and the machines' */
	assert_count(dump, "devices", 1 + machines);
	assert_count(dump, "instances", machines);
}

static void assert_cloudscale_is_exact(const cJSON *dump)
{
	for (const char *const *kind = ARGV("networks", "subnets", "pools", "listeners", "monitors"); *kind; kind++)
		assert_count(dump, *kind, 1);
	assert_true(json_count(dump, "listeners[0].allowed_cidrs"));
	assert_count(dump, "members", wanted.control_plane);
	assert_count(dump, "servers", wanted.control_plane + wanted.workers);
}

static void assert_bucket_is_exact(const cJSON *dump)
{
	assert_count(dump, "buckets", wanted.buckets);
	assert_count(dump, "keys", wanted.buckets);
	if (!wanted.buckets)
		return;
	g_autoptr(GString) info = nullptr;
	g_autoptr(cJSON) keys = world_resources(dump, "keys");
	assert_ok(object_secret_value(world_object(KIND_SECRET, "backups"), "BucketInfo", &info));
	assert_contains(info->str, json_get_str(keys, "[0].access_key", "no key"));
}

/* What a late create makes is found at the next look, which a running core takes within minutes. */
static void look_again_after_a_late_write()
{
	if (faults_wrote_late())
		faults_run(ARGV("reconcile", wanted.buckets ? "bucketaccess/backups" : HARBOUR), false);
}

static void assert_cloud_is_exact()
{
	look_again_after_a_late_write();
	const cJSON *dump = sandbox_dump();
	(world.cloud == &on_linode ? assert_linode_is_exact : assert_cloudscale_is_exact)(dump);
	assert_count(dump, world.cloud->balancers, 1);
	assert_count(dump, world.cloud->addresses, world.cloud->addresses_each);
	assert_bucket_is_exact(dump);

	const char *host = json_get_str(world_object(KIND_CLUSTER, "harbour"), "spec.controlPlaneEndpoint.host", "");
	wanted.host = wanted.host ? wanted.host : host;
	assert_string_equal(host, wanted.host);
	g_autoptr(cJSON) addresses = world_resources(dump, world.cloud->addresses);
	g_autofree char *text = json_print(addresses);
	assert_contains(text, host);
	JSON_EACH(address, addresses, "")
		assert_non_null(json_get(address, world.cloud == &on_linode ? "assigned_entity" : "load_balancer"));
}

static const char *data_path(const char *name)
{
	return source_path(sandbox_path("tests/data/faults/%s.yaml", name));
}

static const char *manifest_for_cloud(const char *name)
{
	g_autofree char *text = nullptr;
	assert_true(g_file_get_contents(data_path(name), &text, nullptr, nullptr));
	g_autoptr(GString) manifest = g_string_new(text);
	g_string_replace(manifest, "PROVIDER", world.cloud == &on_linode ? "Linode" : "Cloudscale", 0);
	return scratch_file("cluster.yaml", manifest->str);
}

static bool create_from(const char *name)
{
	return INSIST("apply", "--wait", "-f", manifest_for_cloud(name), "-f", data_path(kind_name(world.cloud->kind)));
}

static bool create()
{
	wanted.control_plane = wanted.workers = 1;
	return create_from("cluster");
}

static bool create_without_machines()
{
	return create_from("no-machines");
}

static bool scale(const char *group, int count)
{
	return INSIST("scale", group, "--replicas", sandbox_path("%d", count), "--wait", "--yes");
}

static bool add_worker()
{
	return scale(WORKERS, ++wanted.workers);
}

static bool remove_worker()
{
	return scale(WORKERS, --wanted.workers);
}

static bool grow_control_plane()
{
	return scale(CONTROL_PLANE, wanted.control_plane += 2);
}

static bool shrink_control_plane()
{
	return scale(CONTROL_PLANE, wanted.control_plane -= 2);
}

static bool edit_user_data()
{
	if (!INSIST("user-data", "set", WORKERS, "-f", data_path("user-data"), "--yes") || !INSIST("reconcile", HARBOUR))
		return false;
	look_again_after_a_late_write();
	const char *kind = world.cloud == &on_linode ? "instances" : "servers";
	g_autoptr(cJSON) machines = world_resources(sandbox_dump(), kind);
	int edited = 0;
	JSON_EACH(machine, machines, "") {
		g_autofree char *id = id_text(json_get(machine, "id") ?: json_get(machine, "uuid"));
		const GString *given = sandbox_user_data(kind, id);
		g_autoptr(GString) unzipped = nullptr;
		error_free(gzip_unpack(given, &unzipped));
		edited += strstr((unzipped ?: given)->str, "second-thoughts") != nullptr;
	}
	assert_int_equal(edited, wanted.workers);
	return true;
}

static const char *balancer_id()
{
	g_autofree char *id = recorded_id(world_object(world.cloud->kind, "harbour"), ITEM_BALANCER);
	return str_intern(id);
}

static bool recreate_endpoint()
{
	const char *old = balancer_id();
	/* Once it has begun, running it again would begin another. */
	while (!faults_run(ARGV("endpoint", "recreate", HARBOUR, "--yes"), true) && str_eq(balancer_id(), old) &&
	       !object_annotation(world_object(world.cloud->kind, "harbour"), ANNOTATION_REPLACE))
		continue;
	if (gives_up() || !INSIST("reconcile", sandbox_path("%s/harbour", world.cloud->kind)))
		return false;
	assert_string_not_equal(balancer_id(), old);
	return true;
}

static bool add_bucket()
{
	wanted.buckets = 1;
	return INSIST("apply", "--wait", "-f", data_path("bucket"));
}

static void delete_if_there(const char *kind, const char *name)
{
	for (int run = 0; world_object(kind, name); run++)
		if (faults_run(ARGV("delete", sandbox_path("%s/%s", kind, name), "--yes"), run < RUNS_WITH_FAULTS))
			assert_null(world_object(kind, name));
}

/* False if the operator gave up. */
typedef bool Stage();

static Stage *const *stages_for(unsigned seed, bool on_server)
{
	static Stage *const usual[] = { create,     add_worker, remove_worker, edit_user_data, recreate_endpoint,
		                            add_bucket, nullptr };
	static Stage *const larger[] = { create,         grow_control_plane,   recreate_endpoint,
		                             edit_user_data, shrink_control_plane, nullptr };
	static Stage *const cheap[] = { create_without_machines, recreate_endpoint, add_bucket, nullptr };
	if (on_server)
		return seed % 3 == 0 ? usual : cheap;
	return seed % 11 == 1 ? larger : seed % 3 == 2 ? cheap : usual;
}

static void a_life(void **state)
{
	unsigned seed = GPOINTER_TO_UINT(*state);
	bool on_server = seed % SEEDS_IN_ROUND >= SEEDS_IN_ROUND - 2;
	ended_well = false;
	test_fresh_home(nullptr);
	sandbox_reset(nullptr);
	if (on_server && !lab)
		lab = LAB(.crds = ARGV("*"), .controllers = true);
	world = (World){ seed % 2 ? &on_cloudscale : &on_linode, on_server ? lab : nullptr, sandbox_path("life-%u", seed) };
	if (on_server)
		CREATE(lab_store(lab), "{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': '%s'}}",
		       world.namespace);
	world_begin();
	faults_begin(seed);
	g_rand_set_seed(whim, ~seed);
	memset(&wanted, 0, sizeof wanted);

	for (Stage *const *stage = stages_for(seed, on_server); *stage && (*stage)(); stage++)
		assert_cloud_is_exact();
	delete_if_there(KIND_BUCKET_CLAIM, "backups");
	/* A claim that went before its first pass took no access with it. */
	delete_if_there(KIND_BUCKET_ACCESS, "backups");
	delete_if_there(KIND_CLUSTER, "harbour");
	assert_world_is_empty();
	ended_well = true;
}

/* What a failed life leaves on the API server would be reconciled in the next. */
static int after_life(void **)
{
	if (ended_well)
		return 0;
	fprintf(stderr, "%s", faults_story());
	if (world.lab)
		g_clear_pointer(&lab, lab_stop);
	return 0;
}

/* Which calls meet a fault depends on how the threads ran, so a kind may have been left out by chance. */
TEST(those_lives_met_every_kind_of_fault)
{
	static const unsigned spare_seeds[] = { 190, 5, 350, 8 };
	for (size_t i = 0; i < G_N_ELEMENTS(spare_seeds) && !faults_tally(); i++)
		a_life(&(void *){ GUINT_TO_POINTER(spare_seeds[i]) });
	assert_true(faults_tally());
}

static void add_life(GArray *tests, unsigned seed)
{
	g_autofree char *name = g_strdup_printf("seed %u", seed);
	struct CMUnitTest test = { str_intern(name), a_life, nullptr, after_life, GUINT_TO_POINTER(seed) };
	g_array_append_val(tests, test);
}

/* "7", "0-999" or "7,30-39". */
static void add_lives(GArray *tests, const char *seeds)
{
	g_auto(GStrv) ranges = g_strsplit(seeds, ",", -1);
	for (char **range = ranges; *range; range++) {
		const char *dash = strchr(*range, '-');
		for (guint64 seed = g_ascii_strtoull(*range, nullptr, 10);
		     seed <= g_ascii_strtoull(dash ? dash + 1 : *range, nullptr, 10); seed++)
			add_life(tests, (unsigned)seed);
	}
}

int main()
{
	test_init();
	const char *seeds = g_getenv("FAULT_SEEDS");
	g_autoptr(GArray) tests = g_array_new(false, false, sizeof(struct CMUnitTest));
	may_give_up = seeds;
	if (seeds) {
		add_lives(tests, seeds);
	} else {
		for (size_t i = 0; i < G_N_ELEMENTS(quick_seeds); i++)
			add_life(tests, quick_seeds[i]);
		g_array_append_vals(tests, &(struct CMUnitTest)cmocka_unit_test(those_lives_met_every_kind_of_fault), 1);
	}
	whim = g_rand_new();
	sandbox_start(nullptr);
	faults_init();
	int failed = _cmocka_run_group_tests("lives", (struct CMUnitTest *)tests->data, tests->len, nullptr, nullptr);
	if (seeds)
		faults_tally();
	g_clear_pointer(&lab, lab_stop);
	return sandbox_stop(nullptr) || failed;
}
