/* The cache, listings and the Clusters table, on the local store, and `get` on top of them.
 * Also runs under ThreadSanitizer. */
#include "../support/objects.h"

#include <slipway/base/clock.h>
#include <slipway/base/yaml.h>
#include <slipway/operations/listing.h>
#include <slipway/operations/state.h>

#include <stdatomic.h>
#include <string.h>

#define AVAILABLE "'conditions': [{'type': 'Available', 'status': 'True'}]"
#define LINODE_HEAD "'apiVersion': 'infrastructure.cluster.x-k8s.io/v1alpha2', 'kind': 'LinodeCluster'"

static Session *session;
static Store *store;

static int open_session(void **state)
{
	test_fresh_home(state);
	assert_ok(session_open(&(SessionOptions){ .local = true }, &session));
	store = session->store;
	return 0;
}

static int close_session(void **)
{
	session_close(session);
	return 0;
}

static cJSON *new_cluster(const char *namespace, const char *name, const char *status)
{
	cJSON *cluster =
	    CREATE(store,
	           "{" CLUSTER_HEAD ", 'metadata': {'namespace': '%s', 'name': '%s', 'labels': {'team': '%s'}},"
	           " 'spec': {'infrastructureRef': {'apiGroup': 'infrastructure.cluster.x-k8s.io',"
	           " 'kind': 'LinodeCluster', 'name': '%s'}}}",
	           namespace, name, namespace, name);
	return PATCH(store, cluster, "{'status': {%s}}", status);
}

static void set_progress(const cJSON *object, const char *progress)
{
	g_autofree char *text = json_print(JSON("%s", progress));
	object_patched(store, object, json_kept(JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_PROGRESS), json_str(text) })));
}

static int column_titled(const Listing *listing, const char *title)
{
	int index = 0;
	while (!str_eq(listing_table(listing)->columns[index].title, title))
		index++;
	return index;
}

/* One column of every row, after an update. */
static const char *column_text(Listing *listing, const char *title)
{
	listing_update(listing, 0);
	g_autoptr(GString) text = g_string_new(nullptr);
	CellBuffer buffer;
	for (int i = 0; i < listing_count(listing); i++)
		g_string_append_printf(text, "%s%s", i ? "|" : "",
		                       listing_cell(listing, listing_row(listing, i), column_titled(listing, title), &buffer));
	return str_intern(text->str);
}
#define assert_column(listing, title, expected) assert_eventually(str_eq(column_text(listing, title), expected))

static const char *detail_text(Listing *listing, int index)
{
	g_autoptr(Doc) doc = listing_detail(listing, listing_row(listing, index));
	g_autoptr(GString) text = g_string_new(nullptr);
	ARRAY_EACH(const DocLine, line, doc)
		g_string_append_printf(text, "%s\n", line->text);
	return str_intern(text->str);
}

static Listing *loaded(const Table *table)
{
	Listing *listing = listing_new(session, table, nullptr, nullptr);
	assert_ok(listing_await(listing, clock_ms() + 60000));
	return listing;
}

static guint length_of(GPtrArray *entries)
{
	guint length = entries->len;
	g_ptr_array_unref(entries);
	return length;
}

TEST(the_cache_gives_back_each_object_exactly)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(7);
	g_autoptr(GPtrArray) made = g_ptr_array_new();
	static const char *const words[] = { "the same long phrase, again ", "\"{[\\", "é", "x", "0123456789abcdef0" };
	for (int i = 0; i < 40; i++) {
		cJSON *object = JSON("{" CONFIG_MAP_HEAD ", 'metadata': {'name': 'm%d'}}", i);
		g_autoptr(GString) text = g_string_new(nullptr);
		for (int count = i % 10 == 9 ? 9000 : g_rand_int_range(dice, 0, 200); count > 0; count--)
			g_string_append(text, words[g_rand_int_range(dice, 0, G_N_ELEMENTS(words))]);
		for (int count = i == 20 ? 70000 : 0; count > 0; count--)
			g_string_append_c(text, g_rand_int_range(dice, 'A', 'Z'));
		json_set(object, "data.k", json_str(text->str));
		g_ptr_array_add(made, object_created(store, object));
	}
	assert_ok(cache_await(session->cache, KIND_CONFIG_MAP, clock_ms() + 60000));
	ARRAY_EACH(cJSON, object, made) {
		g_autoptr(Entry) entry = cache_get(session->cache, object_ref(object));
		g_autoptr(cJSON) cached = entry_parse(entry);
		json_set(object, "metadata.managedFields", nullptr);
		assert_true(json_equal(cached, object));
	}
}

TEST(managed_fields_are_cut_out_wherever_they_stand)
{
	static const char *const cases[][2] = {
		{ "{'metadata':{'managedFields':[{}],'a':1},'b':2}", "{'metadata':{'a':1},'b':2}" },
		{ "{'z':1,'metadata':{'managedFields':[]}}", "{'z':1,'metadata':{}}" },
		{ "{'metadata': {'a': 1, 'managedFields': [] }}", "{'metadata':{'a':1}}" },
		{ "{'spec':{'managedFields':1}}", "{'spec':{'managedFields':1}}" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strdelimit(g_strdup(cases[i][0]), "'", '"');
		g_autoptr(GString) cut = object_text_without_managed_fields(JSON_SPAN(text, strlen(text)));
		assert_json(json_kept(json_scan_parse(JSON_SPAN(cut->str, cut->len))), cases[i][1]);
	}
}

TEST(entries_are_picked_from_and_indexed)
{
	Cache *cache = session->cache;
	cJSON *cluster = new_cluster(
	    "shop", "edge",
	    "'phase': 'P', 'phases': 1, 'list': [1, 2], 'conditions': [{'type': 'A', 'n': 1}, {'type': 'AB', 'n': 2}]");
	cJSON *secret =
	    JSON("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'shop', 'name': 'ca', 'annotations':"
	         " {'kubectl.kubernetes.io/last-applied-configuration': 'c2VjcmV0'}}, 'data': {'k': 'c2VjcmV0'}}");
	json_set(secret, "metadata.ownerReferences[]", object_as_owner(cluster, true));
	object_created(store, secret);
	assert_ok(cache_await(cache, KIND_CLUSTER, clock_ms() + 60000));
	assert_ok(cache_await(cache, KIND_SECRET, clock_ms() + 60000));
	assert_ok(cache_await(cache, "Teapot.example.org", clock_ms() + 60000));

	g_autoptr(Entry) entry = cache_get(cache, object_ref(cluster));
	assert_json(json_kept(entry_pick(entry, ARGV("status.phase", "status.list[1]", "status.conditions[type=A].n",
	                                             "metadata.labels[team]", "absent.path", "kind.below"))),
	            "{" CLUSTER_HEAD ", 'metadata': {'labels': {'team': 'shop'}},"
	            " 'status': {'phase': 'P', 'list': [1, 2], 'conditions': [{'n': 1}]}}");
	g_autoptr(Entry) hidden = cache_get(cache, object_ref(secret));
	g_autofree char *held = json_print(json_kept(entry_parse(hidden)));
	assert_lacks(held, "c2VjcmV0");

	assert_int_equal(length_of(cache_of_cluster(cache, nullptr, "shop", "edge")), 2);
	assert_int_equal(length_of(cache_of_cluster(cache, nullptr, "other", "edge")), 0);
	assert_int_equal(length_of(cache_owned_by(cache, KIND_SECRET, object_ref(cluster))), 1);
	assert_ok(store_delete(store, object_ref(cluster), nullptr, DELETE_BACKGROUND));
	assert_eventually(length_of(cache_all(cache, nullptr)) == 0);
	assert_int_equal(length_of(cache_owned_by(cache, nullptr, object_ref(cluster))), 0);
	assert_string_equal(entry->ref.name, "edge");
}

TEST(clusters_of_every_sort_say_how_they_stand)
{
	new_cluster(
	    "a", "ready",
	    AVAILABLE
	    ", 'controlPlane': {'desiredReplicas': 3, 'readyReplicas': 3}, 'workers': {'desiredReplicas': 2, 'readyReplicas': 2}");
	new_cluster("a", "short", AVAILABLE ", 'workers': {'desiredReplicas': 2, 'readyReplicas': 1}");
	new_cluster(
	    "b", "down",
	    "'initialization': {'controlPlaneInitialized': true}, 'conditions': [{'type': 'Paused', 'status': 'False'},"
	    " {'type': 'Available', 'status': 'False', 'message': 'etcd \\u001b[2J is down'}]");
	PATCH(store, new_cluster("b", "paused", AVAILABLE),
	      "{'spec': {'paused': true, 'controlPlaneEndpoint': {'host': '2001:db8::1', 'port': 6443}}}");
	PATCH(
	    store,
	    CREATE(
	        store,
	        "{'apiVersion': 'cluster.x-k8s.io/v1beta1', 'kind': 'Cluster', 'metadata': {'namespace': 'c', 'name': 'old'}}"),
	    "{'status': {'conditions': [{'type': 'Ready', 'status': 'True'}], 'v1beta2': {'workers': {'desiredReplicas': 4, 'readyReplicas': 4}}}}");
	PATCH(
	    store,
	    CREATE(
	        store,
	        "{'apiVersion': 'kamaji.clastix.io/v1alpha1', 'kind': 'TenantControlPlane', 'metadata': {'namespace': 'c', 'name': 'tenant'}}"),
	    "{'status': {'controlPlaneEndpoint': '192.0.2.9:6443', 'kubernetesResources': {'version': {'status': 'Upgrading'}, 'deployment': {'readyReplicas': 1}}}}");

	g_autoptr(Listing) listing = loaded(table_named("CL"));
	assert_string_equal(column_text(listing, "NAME"), "down|short|paused|tenant|ready|old");
	assert_string_equal(column_text(listing, "STATE"), "Unavailable|Degraded|Paused|Upgrading|Ready|Ready");
	assert_string_equal(column_text(listing, "NODES"), "-|1/2|-|-|5/5|4/4");
	assert_string_equal(column_text(listing, "CONTROL"), "-|-|-|1/2|3/3|-");
	assert_string_equal(column_text(listing, "ENDPOINT"), "-|-|[2001:db8::1]:6443|192.0.2.9:6443|-|-");
	assert_int_equal(listing_status(listing).trouble, 3);
	assert_contains(detail_text(listing, 0), "Available is False\netcd ^[[2J is down\n");
	assert_lacks(detail_text(listing, 0), "Paused");
}

TEST(a_row_follows_its_steps_its_infrastructure_and_its_deletion)
{
	g_autoptr(Listing) listing = loaded(table_named("clusters"));
	cJSON *cluster = new_cluster("shop", "edge", "'phase': 'Provisioning'");
	set_progress(
	    cluster,
	    "{'state': 'waiting', 'steps': [{'name': 'Owner', 'state': 'done'}, {'name': 'Unused', 'state': 'off'},"
	    " {'name': 'Machines', 'state': 'waiting'}, {'name': 'Last', 'state': 'pending'}]}");
	assert_column(listing, "STATE", "Machines 2/3");
	g_autofree char *id = g_strdup(listing_row(listing, 0)->id);

	cJSON *infrastructure = CREATE(
	    store, "{" LINODE_HEAD ", 'metadata': {'namespace': 'shop', 'name': 'edge', 'labels': {'" LABEL_CLUSTER_NAME
	           "': 'edge'}}}");
	set_progress(infrastructure,
	             "{'state': 'failed', 'steps': [{'name': 'Balancer', 'state': 'failed', 'note': 'Invalid Token'}]}");
	assert_column(listing, "STATE", "Balancer failed");
	assert_contains(detail_text(listing, 0), "Machines");
	assert_contains(detail_text(listing, 0), "LinodeCluster edge\nBalancer  Invalid Token");

	assert_ok(store_delete(store, object_ref(infrastructure), nullptr, DELETE_BACKGROUND));
	PATCH(store, cluster, "{'status': {" AVAILABLE "}}");
	PATCH(store, cluster, "{'metadata': {'annotations': null, 'finalizers': ['example.org/hold']}}");
	assert_column(listing, "STATE", "Ready");
	assert_ok(store_delete(store, object_ref(cluster), nullptr, DELETE_BACKGROUND));
	assert_eventually(g_str_has_prefix(column_text(listing, "STATE"), "Deleting "));
	assert_contains(detail_text(listing, 0), "held by example.org/hold");
	assert_int_equal(listing_index_of(listing, id), 0);
	assert_string_equal(row_state_deleting(clock_unix() - STUCK_AFTER_S).text, "Stuck");

	PATCH(store, cluster, "{'metadata': {'finalizers': null}}");
	assert_column(listing, "NAME", "");
	assert_int_equal(listing_index_of(listing, id), -1);
}

TEST(rows_are_filtered_and_sorted)
{
	new_cluster("shop", "edge", AVAILABLE ", 'workers': {'desiredReplicas': 10, 'readyReplicas': 10}");
	new_cluster("shop", "harbour", AVAILABLE ", 'workers': {'desiredReplicas': 9, 'readyReplicas': 9}");
	new_cluster("pay", "core", "'phase': 'Failed'");
	g_autoptr(Listing) listing = loaded(table_named("clusters"));
	static const char *const cases[][2] = {
		{ "EDG", "edge" },
		{ "^(core|edge)$", "core|edge" },
		{ "!shop", "core" },
		{ "failed", "core" },
		{ "edge(", "" },
		{ "!", "core|edge|harbour" },
		{ "-l team=shop", "edge|harbour" },
		{ "!-l team=shop", "core" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_ok(listing_set_filter(listing, cases[i][0]));
		assert_string_equal(column_text(listing, "NAME"), cases[i][1]);
	}
	assert_error(listing_set_filter(listing, "-l a in b"), ERR_INVALID, "selector");
	assert_string_equal(column_text(listing, "NAME"), "core");
	assert_int_equal(listing_status(listing).total, 3);

	assert_ok(listing_set_filter(listing, nullptr));
	listing_set_sort(listing, column_titled(listing, "NODES"), false);
	assert_string_equal(column_text(listing, "NODES"), "-|9/9|10/10");
	listing_set_sort(listing, column_titled(listing, "NAME"), true);
	listing_set_namespace(listing, "shop");
	new_cluster("pay", "unseen", "");
	new_cluster("shop", "fleet", "");
	assert_column(listing, "NAME", "harbour|fleet|edge");
	assert_int_equal(listing_status(listing).total, 3);
}

static atomic_int rows_made, wakes, gathers;

static RowState counted_state(const RowSource *source)
{
	rows_made++;
	return row_state(json_is(source->object, "data.v", "0") ? TONE_BAD : TONE_GOOD, "%s",
	                 json_get_str(source->object, "data.v", ""));
}

static void count_wake(void *)
{
	wakes++;
}

static const Column map_columns[] = { { "NAME", "metadata.name" }, { "STATE", .type = CELL_STATE }, {} };
static const Table maps = { .name = "maps",
	                        .kinds = ARGV(KIND_CONFIG_MAP),
	                        .fields = ARGV("data"),
	                        .columns = map_columns,
	                        .state = counted_state };

static void *churn(void *)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(11);
	for (int i = 0; i < 300; i++) {
		g_autoptr(cJSON) map = json_from("{" CONFIG_MAP_HEAD ", 'metadata': {'name': 'm%d'}, 'data': {'v': '%d'}}",
		                                 g_rand_int_range(dice, 0, 40), g_rand_int_range(dice, 0, 4));
		error_free(i % 4 ? store_apply(store, map, true, nullptr)
		                 : store_delete(store, object_ref(map), nullptr, DELETE_BACKGROUND));
	}
	return nullptr;
}

TEST(a_listing_kept_through_churn_equals_a_new_one_and_one_change_makes_one_row)
{
	g_autoptr(Listing) listing = listing_new(session, &maps, count_wake, nullptr);
	assert_ok(listing_set_filter(listing, "!^3$"));
	pthread_t writer = thread_start(churn, nullptr);
	assert_eventually(listing_update(listing, 1) && listing_count(listing) > 5);
	pthread_join(writer, nullptr);
	cJSON *last = CREATE(store, "{" CONFIG_MAP_HEAD ", 'metadata': {'name': 'zz'}}");
	assert_eventually(strstr(column_text(listing, "NAME"), "zz"));
	Listing *fresh = loaded(&maps);
	assert_ok(listing_set_filter(fresh, "!^3$"));
	assert_string_equal(column_text(listing, "NAME"), column_text(fresh, "NAME"));
	assert_string_equal(column_text(listing, "STATE"), column_text(fresh, "STATE"));
	assert_int_equal(listing_status(listing).trouble, listing_status(fresh).trouble);
	listing_free(fresh);

	rows_made = wakes = 0;
	PATCH(store, last, "{'data': {'v': 'changed'}}");
	assert_eventually(wakes > 0 && strstr(column_text(listing, "STATE"), "changed"));
	assert_int_equal(rows_made, 1);
}

static cJSON *expand_keys(const RowSource *source)
{
	cJSON *items = cJSON_CreateArray();
	JSON_EACH(member, source->object, "data")
		json_set(items, "[]", JSON_OBJECT({ "id", json_str(member->string) }));
	return items;
}

static Error *gather_then_fail(Request *, cJSON *items)
{
	if (gathers++)
		return error_new(ERR_UNAVAILABLE, "the cloud is down");
	json_set(items, "[]", json_from("{'id': 'stray', 'namespace': 'z'}"));
	return nullptr;
}

TEST(expanded_and_gathered_rows_stay_when_a_gather_fails)
{
	static const Column columns[] = { { "ID", "id" }, {} };
	const Table table = { .name = "keys",
		                  .kinds = maps.kinds,
		                  .fields = maps.fields,
		                  .columns = columns,
		                  .expand = expand_keys,
		                  .gather = gather_then_fail };
	cJSON *map = CREATE(store, "{" CONFIG_MAP_HEAD ", 'metadata': {'name': 'm'}, 'data': {'b': '', 'a': ''}}");
	g_autoptr(Listing) listing = loaded(&table);
	assert_string_equal(column_text(listing, "ID"), "b|a|stray");
	PATCH(store, map, "{'data': {'b': null}}");
	listing_refresh(listing);
	assert_eventually(str_eq(column_text(listing, "ID"), "a|stray") && listing_status(listing).health == CACHE_STALE);
	assert_contains(listing_status(listing).problem->message, "the cloud is down");
	assert_true(listing_status(listing).as_of > 0);
}

#define GET(status, ...) assert_run(status, "slipway", "--local", "get", __VA_ARGS__)

TEST(get_prints_tables_and_streams_objects)
{
	new_cluster("shop", "edge", AVAILABLE ", 'note': 'two\\n\\nlines\\n\\n'");
	new_cluster("pay", "core", "'phase': 'Failed'");
	assert_true(
	    g_regex_match_simple("^NAMESPACE +NAME +STATE .*\npay +core +Failed .* slipway .*\nshop +edge +Ready .*\n$",
	                         GET(0, "clusters", "-A"), 0, 0));
	assert_true(g_str_has_prefix(GET(0, "cluster/edge", "-n", "shop", "--no-headers"), "edge "));
	assert_lacks(GET(0, "clusters", "-A", "-l", "team=pay"), "edge");
	assert_contains(GET(0, "clusters"), "No clusters in namespace default");
	assert_contains(GET(1, "cluster", "core", "-n", "shop"), "core");
	assert_contains(GET(1, "clustres"), "Did you mean clusters?");
	assert_contains(GET(2, "clusters", "-l", "a in b"), "selector");

	g_autoptr(cJSON) stored = nullptr;
	assert_ok(store_list(store, QUERY(.kind = KIND_CLUSTER), &stored));
	JSON_EACH(item, stored, "")
		json_set(item, "metadata.managedFields", nullptr);
	static const char *const formats[] = { "json", "yaml" };
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_autoptr(cJSON) all = nullptr;
		g_autoptr(cJSON) none = nullptr;
		assert_ok(yaml_parse("output", GET(0, "clusters", "-A", "-o", formats[i]), &all));
		assert_true(json_equal(json_get(all, "items"), stored));
		assert_ok(yaml_parse("output", GET(0, "clusters", "-o", formats[i]), &none));
		assert_json(none, "{'apiVersion': 'v1', 'kind': 'List', 'items': []}");
	}

	CREATE(store, "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'token'}, 'data': {'k': 'c2VjcmV0'}}");
	assert_true(g_regex_match_simple("^NAME +AGE\ntoken +\\d+s\n$", GET(0, "secrets"), 0, 0));
	assert_contains(GET(0, "secret", "token", "-o", "yaml"), "c2VjcmV0");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_session, close_session)

int main()
{
	test_init();
	const struct CMUnitTest tests[] = {
		CASE(the_cache_gives_back_each_object_exactly),
		cmocka_unit_test(managed_fields_are_cut_out_wherever_they_stand),
		CASE(entries_are_picked_from_and_indexed),
		CASE(clusters_of_every_sort_say_how_they_stand),
		CASE(a_row_follows_its_steps_its_infrastructure_and_its_deletion),
		CASE(rows_are_filtered_and_sorted),
		CASE(a_listing_kept_through_churn_equals_a_new_one_and_one_change_makes_one_row),
		CASE(expanded_and_gathered_rows_stay_when_a_gather_fails),
		CASE(get_prints_tables_and_streams_objects),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
