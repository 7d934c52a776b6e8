/* One contract, run on a real API server, which is the oracle, and on the local store. After it comes what only
 * an API server can show of the cache and the tables. */
#include "../support/lab.h"
#include "../support/objects.h"

#include <slipway/base/clock.h>
#include <slipway/operations/listing.h>

#include <string.h>

#define HOLD "example.org/hold"
#define VERSION(object) json_get_str(object, "metadata.resourceVersion", "")
#define GENERATION(object) json_get_int(object, "metadata.generation", 0)

static Lab *lab;
static Store *store;
static char ns[16];

static int fresh_namespace(void **)
{
	static int count;
	g_snprintf(ns, sizeof ns, "test-%d", ++count);
	CREATE(store, "{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': '%s'}}", ns);
	return 0;
}

/* metadata and rest are members to add, each starting with a comma. */
static cJSON *map(const char *name, const char *metadata, const char *rest)
{
	return JSON("{" CONFIG_MAP_HEAD ", 'metadata': {'namespace': '%s', 'name': '%s' %s} %s}", ns, name, metadata, rest);
}

static cJSON *new_map(const char *name, const char *metadata, const char *rest)
{
	return object_created(store, map(name, metadata, rest));
}

static cJSON *new_cluster(const char *name)
{
	return CREATE(store,
	              "{" CLUSTER_HEAD ", 'metadata': {'namespace': '%s', 'name': '%s'}, 'spec': {'paused': false},"
	              " 'status': {'phase': 'Failed'}}",
	              ns, name);
}

static cJSON *new_dependent(const char *name, const cJSON *owner, bool blocks, const char *metadata)
{
	cJSON *object = map(name, metadata, "");
	json_set(object, "metadata.ownerReferences[]", object_as_owner(owner, blocks));
	return object_created(store, object);
}

static cJSON *applied(const cJSON *object, bool force)
{
	cJSON *result = nullptr;
	assert_ok(store_apply(store, object, force, &result));
	return json_kept(result);
}

static void start_deleting(const cJSON *object, Propagation propagation)
{
	assert_ok(store_delete(store, object_ref(object), nullptr, propagation));
}

static void release(const cJSON *object)
{
	PATCH(store, object, "{'metadata': {'finalizers': null}}");
}

static const char *listed(const Query *query)
{
	g_autoptr(cJSON) list = nullptr;
	assert_ok(store_list(store, query, &list));
	g_autoptr(GString) names = g_string_new(nullptr);
	JSON_EACH(item, list, "") {
		assert_string_equal(object_kind(item), query->kind);
		g_string_append_printf(names, "%s%s", names->len ? " " : "", object_name(item));
	}
	return str_intern(names->str);
}

TEST(a_new_object_gets_its_identity_and_holds_its_name)
{
	cJSON *made = new_map("a", "", ", 'data': {'k': 'v'}");
	assert_int_equal(strlen(object_uid(made)), 36);
	assert_true(clock_parse(json_get_str(made, "metadata.creationTimestamp", nullptr)) > 0);
	assert_int_equal(GENERATION(made), 0);
	assert_true(json_equal(made, object_now(store, made)));
	assert_error(store_create(store, map("a", "", ""), nullptr), ERR_EXISTS, "already exists");

	cJSON *absent = nullptr;
	assert_error(store_get(store, REF(KIND_CONFIG_MAP, ns, "b"), &absent), ERR_NOT_FOUND, "not found");
	assert_error(store_patch(store, REF(KIND_CONFIG_MAP, ns, "b"), JSON("{}"), nullptr), ERR_NOT_FOUND, "not found");
	assert_error(store_get(store, REF("Teapot.example.org", ns, "b"), &absent), ERR_NO_KIND, "Teapot");

	cJSON *drawn = CREATE(store, "{" CONFIG_MAP_HEAD ", 'metadata': {'namespace': '%s', 'generateName': 'web-'}}", ns);
	assert_true(g_regex_match_simple("^web-[a-z0-9]{5}$", object_name(drawn), 0, 0));
}

TEST(what_is_invalid_is_refused_by_field)
{
	static const char *const cases[][4] = {
		{ "Upper", "", "", "metadata.name" },
		{ "a..b", "", "", "metadata.name" },
		{ "a-", "", "", "metadata.name" },
		{ "a", ", 'labels': {'a b': 'c'}", "", "metadata.labels" },
		{ "a", ", 'labels': {'a': '-c'}", "", "metadata.labels" },
		{ "a", ", 'labels': {'a': 1}", "", "labels" },
		{ "a", ", 'annotations': {'a/b/c': ''}", "", "metadata.annotations" },
		{ "a", ", 'finalizers': ['not a name']", "", "metadata.finalizers" },
		{ "a", ", 'ownerReferences': [{'apiVersion': 'v1', 'kind': 'Pod', 'name': 'p'}]", "", "uid" },
		{ "a", "", ", 'data': {'a/b': ''}", "data" },
		{ "a", "", ", 'data': {'a': true}", "data" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_error(store_create(store, map(cases[i][0], cases[i][1], cases[i][2]), nullptr), ERR_INVALID,
		             cases[i][3]);
	cJSON *large = map("a", "", "");
	json_set(large, "data.k", json_strf("%*s", 1024 * 1024 + 1, ""));
	assert_error(store_create(store, large, nullptr), ERR_INVALID, "1048576");
	assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns)), "");

	cJSON *frozen = new_map("frozen", "", ", 'immutable': true");
	assert_error(store_patch(store, object_ref(frozen), JSON("{'data': {'a': 'b'}}"), nullptr), ERR_INVALID,
	             "immutable");
}

TEST(a_stale_version_or_another_uid_conflicts)
{
	cJSON *first = new_map("a", "", "");
	cJSON *second = PATCH(store, first, "{'data': {'k': 'v'}}");
	assert_string_not_equal(VERSION(first), VERSION(second));
	Ref ref = object_ref(first);
	assert_error(store_update(store, first, nullptr), ERR_CONFLICT, "modified");
	assert_error(store_patch(store, ref, JSON("{'metadata': {'resourceVersion': '%s'}}", VERSION(first)), nullptr),
	             ERR_CONFLICT, "modified");
	assert_error(store_patch(store, ref, JSON("{'metadata': {'uid': 'other'}}"), nullptr), ERR_CONFLICT, "");
	assert_error(store_delete(store, ref, "other", DELETE_BACKGROUND), ERR_CONFLICT, "");
	assert_true(json_equal(second, object_now(store, first)));

	json_set(second, "data.k", json_str("w"));
	assert_ok(store_update(store, second, nullptr));
	assert_json(json_get(object_now(store, first), "data"), "{'k': 'w'}");
	cJSON *cluster = new_cluster("c");
	json_set(cluster, "metadata.resourceVersion", nullptr);
	assert_error(store_update(store, cluster, nullptr), ERR_INVALID, "resourceVersion");
}

TEST(a_write_that_changes_nothing_keeps_the_version)
{
	cJSON *sent = map("a", ", 'labels': {'a': 'b'}", ", 'data': {'k': 'v'}");
	cJSON *made = applied(sent, false);
	assert_string_equal(VERSION(applied(sent, false)), VERSION(made));
	assert_string_equal(VERSION(PATCH(store, made, "{'data': {'k': 'v', 'absent': null}}")), VERSION(made));
	assert_string_equal(VERSION(PATCH(store, made, "{'metadata': {'annotations': {}}}")), VERSION(made));
	assert_ok(store_update(store, made, nullptr));
	assert_string_equal(VERSION(object_now(store, made)), VERSION(made));
}

TEST(status_is_written_apart_and_only_spec_moves_the_generation)
{
	cJSON *cluster = new_cluster("c");
	assert_null(json_get(cluster, "status"));
	assert_int_equal(GENERATION(cluster), 1);

	cluster = PATCH(store, cluster, "{'status': {'phase': 'Pending'}, 'spec': {'paused': true}}");
	assert_true(json_is(cluster, "status.phase", "Pending"));
	assert_false(json_get_bool(cluster, "spec.paused", true));
	assert_ok(store_patch(store, object_ref(cluster), JSON("{'status': {'phase': 'Failed'}}"), nullptr));
	cluster = PATCH(store, cluster, "{'metadata': {'annotations': {'a': 'b'}, 'generation': 9}}");
	assert_true(json_is(cluster, "status.phase", "Pending"));
	assert_int_equal(GENERATION(cluster), 1);

	assert_int_equal(GENERATION(PATCH(store, cluster, "{'spec': {'paused': true}}")), 2);
	PATCH(store, cluster, "{'metadata': {'finalizers': ['" HOLD "']}}");
	start_deleting(cluster, DELETE_BACKGROUND);
	assert_int_equal(GENERATION(object_now(store, cluster)), 3);
}

TEST(apply_drops_what_it_no_longer_sends_and_keeps_what_others_wrote)
{
	cJSON *made = applied(map("a", ", 'labels': {'ours': '1'}, 'finalizers': ['example.org/ours']",
	                          ", 'data': {'kept': '1', 'dropped': '1', 'taken': '1'}"),
	                      false);
	PATCH(store, made,
	      "{'metadata': {'labels': {'theirs': '1'}, 'finalizers': ['example.org/ours', '" HOLD "']},"
	      " 'data': {'theirs': '1', 'taken': '2'}}");
	cJSON *again = applied(map("a", "", ", 'data': {'kept': '2'}"), false);
	assert_json(json_get(again, "data"), "{'kept': '2', 'theirs': '1', 'taken': '2'}");
	assert_json(json_get(again, "metadata.labels"), "{'theirs': '1'}");
	assert_json(json_get(again, "metadata.finalizers"), "['" HOLD "']");

	cJSON *shared = new_map("shared", "", ", 'data': {'k': 'v'}");
	applied(map("shared", "", ", 'data': {'k': 'v'}"), false);
	assert_json(json_get(applied(map("shared", "", ""), false), "data"), "{'k': 'v'}");
	start_deleting(shared, DELETE_BACKGROUND);
	json_set(shared, "metadata.managedFields", nullptr);
	assert_error(store_apply(store, shared, true, nullptr), ERR_CONFLICT, "");
}

TEST(apply_takes_an_edited_field_only_by_force)
{
	cJSON *sent = map("a", "", ", 'data': {'k': 'ours'}");
	PATCH(store, applied(sent, false), "{'data': {'k': 'edited'}}");
	assert_error(store_apply(store, sent, false, nullptr), ERR_CONFLICT, ".data.k");
	assert_true(json_is(applied(sent, true), "data.k", "ours"));
	assert_null(json_get(applied(map("a", "", ""), false), "data"));
}

TEST(a_json_patch_is_all_or_nothing)
{
	cJSON *made =
	    new_map("a", ", 'finalizers': ['x.io/a', 'x.io/c'], 'annotations': {'x.io/k': '1'}", ", 'data': {'a': '1'}");
	Ref ref = object_ref(made);
	assert_ok(store_json_patch(store, ref,
	                           JSON("[{'op': 'test', 'path': '/metadata/annotations/x.io~1k', 'value': '1'},"
	                                " {'op': 'add', 'path': '/metadata/finalizers/1', 'value': 'x.io/b'},"
	                                " {'op': 'add', 'path': '/metadata/finalizers/-', 'value': 'x.io/d'},"
	                                " {'op': 'replace', 'path': '/metadata/finalizers/0', 'value': 'x.io/z'},"
	                                " {'op': 'copy', 'from': '/data/a', 'path': '/data/b'},"
	                                " {'op': 'move', 'from': '/data/a', 'path': '/data/c'}]"),
	                           nullptr));
	assert_error(
	    store_json_patch(store, ref,
	                     JSON("[{'op': 'remove', 'path': '/data/b'}, {'op': 'test', 'path': '/data/c', 'value': '2'}]"),
	                     nullptr),
	    ERR_CONFLICT, "");
	cJSON *now = object_now(store, made);
	assert_json(json_get(now, "metadata.finalizers"), "['x.io/z', 'x.io/b', 'x.io/c', 'x.io/d']");
	assert_json(json_get(now, "data"), "{'b': '1', 'c': '1'}");
}

TEST(finalizers_hold_an_object_and_none_joins_once_it_is_deleting)
{
	g_autoptr(cJSON) held = json_copy(new_map("a", ", 'finalizers': ['" HOLD "']", ""));
	assert_ok(store_add_finalizer(store, &held, "example.org/second"));
	start_deleting(held, DELETE_BACKGROUND);
	cJSON *deleting = object_now(store, held);
	assert_true(object_deleting(deleting));
	start_deleting(held, DELETE_BACKGROUND);
	assert_string_equal(VERSION(object_now(store, held)), VERSION(deleting));
	assert_true(object_deleting(PATCH(store, held, "{'metadata': {'deletionTimestamp': null}}")));
	assert_error(store_create(store, map("a", "", ""), nullptr), ERR_EXISTS, "already exists");
	assert_error(
	    store_patch(store, object_ref(held), JSON("{'metadata': {'finalizers': ['example.org/late']}}"), nullptr),
	    ERR_INVALID, "no new finalizers");

	g_autoptr(cJSON) stale = json_copy(held);
	assert_ok(store_remove_finalizer(store, &held, HOLD));
	assert_error(store_remove_finalizer(store, &stale, HOLD), ERR_CONFLICT, "");
	assert_ok(store_remove_finalizer(store, &held, "example.org/second"));
	assert_null(object_now(store, held));
	start_deleting(held, DELETE_BACKGROUND);
}

TEST(dependents_go_with_the_last_of_their_owners)
{
	cJSON *owner = new_map("owner", "", ""), *other = new_map("other", "", "");
	cJSON *child = new_dependent("child", owner, true, "");
	cJSON *grandchild = new_dependent("grandchild", child, false, "");
	cJSON *held = new_dependent("held", owner, true, ", 'finalizers': ['" HOLD "']");
	cJSON *shared = map("shared", "", "");
	json_set(shared, "metadata.ownerReferences",
	         JSON_LIST(object_as_owner(owner, false), object_as_owner(other, false)));
	object_created(store, shared);

	start_deleting(owner, DELETE_BACKGROUND);
	assert_null(object_now(store, owner));
	assert_eventually(!object_now(store, grandchild) && object_deleting(object_now(store, held)));
	assert_eventually(json_count(object_now(store, shared), "metadata.ownerReferences") == 1);
	assert_true(object_owned_by(object_now(store, shared), object_uid(other)));

	new_map("owner", "", "");
	cJSON *late = new_dependent("late", owner, false, "");
	assert_eventually(!object_now(store, late));
}

TEST(a_foreground_deletion_waits_for_the_dependents_that_block)
{
	cJSON *owner = new_map("owner", "", "");
	cJSON *child = new_dependent("child", owner, true, "");
	cJSON *grandchild = new_dependent("grandchild", child, true, ", 'finalizers': ['" HOLD "']");
	cJSON *loose = new_dependent("loose", owner, false, ", 'finalizers': ['" HOLD "']");
	start_deleting(owner, DELETE_FOREGROUND);
	assert_eventually(object_deleting(object_now(store, grandchild)) && object_deleting(object_now(store, loose)));
	assert_true(object_has_finalizer(object_now(store, owner), "foregroundDeletion"));
	assert_true(object_has_finalizer(object_now(store, child), "foregroundDeletion"));
	release(grandchild);
	assert_eventually(!object_now(store, owner));
	assert_null(object_now(store, child));
	assert_non_null(object_now(store, loose));
}

TEST(an_orphaning_deletion_leaves_the_dependents)
{
	cJSON *owner = new_map("owner", "", "");
	cJSON *child = new_dependent("child", owner, true, "");
	start_deleting(owner, DELETE_ORPHAN);
	assert_eventually(!object_now(store, owner));
	assert_non_null(object_now(store, child));
	assert_null(json_get(object_now(store, child), "metadata.ownerReferences"));
}

TEST(a_namespace_goes_after_its_content)
{
	cJSON *plain = new_map("plain", "", ""), *held = new_map("held", ", 'finalizers': ['" HOLD "']", "");
	cJSON *namespace = JSON("{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': '%s'}}", ns);
	assert_true(json_is(object_now(store, namespace), "status.phase", "Active"));
	start_deleting(namespace, DELETE_BACKGROUND);
	assert_eventually(!object_now(store, plain) && object_deleting(object_now(store, held)));
	assert_true(json_is(object_now(store, namespace), "status.phase", "Terminating"));
	assert_json(json_get(PATCH(store, namespace, "{'spec': {'finalizers': null}}"), "spec.finalizers"),
	            "['kubernetes']");
	assert_error(store_create(store, map("new", "", ""), nullptr), ERR_DENIED, "being terminated");
	release(held);
	assert_eventually(!object_now(store, namespace));
	assert_error(store_delete(store, REF(KIND_NAMESPACE, "", "kube-system"), nullptr, DELETE_BACKGROUND), ERR_DENIED,
	             "may not be deleted");
}

TEST(string_data_becomes_data)
{
	cJSON *secret = CREATE(store,
	                       "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': '%s', 'name': 's'},"
	                       " 'data': {'a': 'MQ==', 'b': 'MQ=='}, 'stringData': {'b': '2'}}",
	                       ns);
	secret = PATCH(store, secret, "{'stringData': {'c': '3'}}");
	assert_json(json_get(secret, "data"), "{'a': 'MQ==', 'b': 'Mg==', 'c': 'Mw=='}");
	assert_null(json_get(secret, "stringData"));
	assert_true(json_is(secret, "type", "Opaque"));
	assert_error(store_patch(store, object_ref(secret), JSON("{'type': 'example.org/other'}"), nullptr), ERR_INVALID,
	             "immutable");
	assert_error(store_patch(store, object_ref(secret), JSON("{'data': {'a': '!'}}"), nullptr), ERR_INVALID, "base64");

	g_autoptr(cJSON) brief = nullptr;
	assert_ok(store_list(store, QUERY(.kind = KIND_SECRET, .namespace = ns, .metadata_only = true), &brief));
	assert_true(object_is(brief->child, KIND_SECRET));
	assert_null(json_get(brief, "[0].data"));
}

TEST(lists_are_ordered_and_selected)
{
	new_map("c", "", "");
	new_map("b", ", 'labels': {'env': 'test', 'size': '10', 'empty': ''}", "");
	PATCH(store, new_map("a", ", 'labels': {'env': 'test'}", ""),
	      "{'metadata': {'labels': {'env': 'prod', 'size': '2'}}}");
	static const char *const cases[][2] = {
		{ "", "a b c" },
		{ "env=prod", "a" },
		{ " env == test ", "b" },
		{ "env!=prod", "b c" },
		{ "env", "a b" },
		{ "!env", "c" },
		{ "empty=", "b" },
		{ "size>5", "b" },
		{ "size<5", "a" },
		{ "env in (prod, test),size!=2", "b" },
		{ "env notin (prod)", "b c" },
		{ "env=test,size=2", "" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns, .labels = cases[i][0])),
		                    cases[i][1]);
	static const char *const bad[] = { "env in prod", "a=b=c", "=b", "a,", "size>x", "a b", "a in (b", "-a", "!a=b" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		cJSON *list = nullptr;
		assert_error(store_list(store, QUERY(.kind = KIND_CONFIG_MAP, .labels = bad[i]), &list), ERR_INVALID, "");
	}
	assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns, .fields = "metadata.name=b")), "b");
	assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns, .fields = "metadata.name!=b")), "a c");
	assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .labels = "size=10")), "b");
	assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = "nowhere")), "");
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void log_event(const WatchEvent *event, void *log)
{
	g_autoptr(cJSON) object = json_scan_parse(JSON_SPAN(event->text, event->length));
	LOCKED(&log_lock);
	g_string_append_printf(log, "%c%s ", "[+-]!"[event->type], object_name(object));
}

static bool has_logged(const GString *log, const char *ending)
{
	LOCKED(&log_lock);
	return g_str_has_suffix(log->str, ending);
}

TEST(a_watch_lists_and_then_follows_its_selection)
{
	cJSON *a = new_map("a", ", 'labels': {'w': '1'}", ""), *b = new_map("b", "", "");
	assert_eventually(str_eq(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns, .may_lag = true)), "a b"));
	g_autoptr(GString) log = g_string_new(nullptr);
	g_autoptr(Watch) watch =
	    store_watch(store, QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns, .labels = "w"), log_event, log);
	assert_eventually(has_logged(log, "[ +a ] "));
	PATCH(store, b, "{'data': {'unseen': ''}}");
	PATCH(store, a, "{'data': {'k': ''}}");
	assert_eventually(has_logged(log, "] +a "));
	PATCH(store, b, "{'metadata': {'labels': {'w': '1'}}}");
	assert_eventually(has_logged(log, "] +a +b "));
	PATCH(store, a, "{'metadata': {'labels': null}}");
	assert_eventually(has_logged(log, "+b -a "));
	start_deleting(a, DELETE_BACKGROUND);
	start_deleting(b, DELETE_BACKGROUND);
	assert_eventually(has_logged(log, "[ +a ] +a +b -a -b "));
}

TEST(a_dry_run_foretells_the_write_and_makes_none)
{
	cJSON *before =
	    PATCH(store, applied(map("a", "", ", 'data': {'old': '1', 'k': '1'}"), false), "{'data': {'theirs': '1'}}");
	cJSON *sent = map("a", "", ", 'data': {'k': '2'}");
	g_autoptr(GPtrArray) writes = g_ptr_array_new_with_free_func(g_free);
	Gate gate = { .dry_run = true, .writes = writes };
	g_autoptr(Store) dry = store_with_gate(store, &gate);
	assert_ok(store_apply(dry, sent, false, nullptr));
	assert_error(store_apply(dry, map("a", "", ", 'data': {'theirs': '2'}"), false, nullptr), ERR_CONFLICT,
	             ".data.theirs");
	cJSON *foretold = object_now(dry, sent), *planned = object_created(dry, map("b", "", ""));
	assert_ok(store_delete(dry, object_ref(sent), nullptr, DELETE_BACKGROUND));
	assert_null(object_now(dry, sent));
	assert_int_equal(writes->len, 3);
	g_autoptr(cJSON) tried = nullptr;
	assert_ok(store_try_apply(store, sent, &tried));

	assert_true(json_equal(before, object_now(store, sent)));
	assert_null(object_now(store, planned));
	const cJSON *data = json_get(applied(sent, false), "data");
	assert_true(json_equal(json_get(foretold, "data"), data));
	assert_true(json_equal(json_get(tried, "data"), data));
}

TEST(read_only_refuses_every_write)
{
	cJSON *before = new_cluster("c");
	g_autoptr(Store) reader = nullptr;
	if (store_info(store)->local)
		assert_ok(store_open_local(store_info(store)->location, "local", &reader));
	else
		assert_ok(store_open_kube(&(KubeOptions){ .kubeconfig = lab_kubeconfig(lab) }, &reader));
	store_set_read_only(reader);
	Ref ref = object_ref(before);
	Error *refusals[] = {
		store_create(reader, map("a", "", ""), nullptr),
		store_apply(reader, map("a", "", ""), true, nullptr),
		store_update(reader, before, nullptr),
		store_patch(reader, ref, JSON("{'spec': {'paused': true}}"), nullptr),
		store_patch_status(reader, ref, JSON("{'status': {'phase': 'Failed'}}"), nullptr),
		store_json_patch(reader, ref, JSON("[{'op': 'remove', 'path': '/spec/paused'}]"), nullptr),
		store_delete(reader, ref, nullptr, DELETE_BACKGROUND),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
		assert_error(refusals[i], ERR_DENIED, "read-only");
	assert_true(json_equal(before, object_now(reader, before)));
	assert_string_equal(listed(QUERY(.kind = KIND_CONFIG_MAP, .namespace = ns)), "");
}

static Session *session_for(const char *kubeconfig)
{
	Session *session = nullptr;
	assert_ok(session_open(&(SessionOptions){ .kube.kubeconfig = kubeconfig, .namespace = ns }, &session));
	return session;
}

static const char *first_cell(Listing *listing, const char *title)
{
	listing_update(listing, 0);
	CellBuffer buffer;
	const Column *columns = listing_table(listing)->columns;
	for (int i = 0; listing_count(listing) && columns[i].title; i++)
		if (str_eq(columns[i].title, title))
			return str_intern(listing_cell(listing, listing_row(listing, 0), i, &buffer));
	return nullptr;
}

static CacheHealth health_of(Listing *listing)
{
	listing_update(listing, 0);
	return listing_status(listing).health;
}

TEST(any_kind_has_the_servers_columns_and_they_follow_changes)
{
	cJSON *made = new_map("a", ", 'finalizers': ['" HOLD "']", ", 'data': {'k': 'v'}");
	const char *printed = assert_run(0, "slipway", "--kubeconfig", lab_kubeconfig(lab), "get", "cm", "-n", ns);
	assert_true(g_regex_match_simple("^NAME +DATA +AGE\na +1 +\\d+s\n$", printed, 0, 0));
	assert_contains(assert_run(1, "slipway", "--kubeconfig", lab_kubeconfig(lab), "get", "cm/b", "-n", ns),
	                "not found");
	assert_contains(assert_run(0, "slipway", "--kubeconfig", lab_kubeconfig(lab), "get", "ns", ns), "Active");

	g_autoptr(Session) session = session_for(lab_kubeconfig(lab));
	const Table *table = nullptr;
	assert_ok(table_for_kind(session, "cm", &table));
	g_autoptr(Listing) listing = listing_new(session, table, nullptr, nullptr);
	assert_eventually(str_eq(first_cell(listing, "DATA"), "1"));
	PATCH(store, made, "{'data': {'more': ''}}");
	assert_eventually(str_eq(first_cell(listing, "DATA"), "2"));
	start_deleting(made, DELETE_BACKGROUND);
	assert_eventually(g_str_has_prefix(first_cell(listing, "STATE"), "Deleting"));
}

TEST(forbidden_is_never_empty_and_one_namespace_will_do)
{
	new_cluster("mine");
	const char *user = lab_user(
	    lab, ns, "[{'apiGroups': ['cluster.x-k8s.io'], 'resources': ['clusters'], 'verbs': ['list', 'watch']}]");
	assert_contains(assert_run(1, "slipway", "--kubeconfig", user, "get", "clusters", "-A"), "forbidden");
	g_autoptr(Run) as_json = RUN("slipway", "--kubeconfig", user, "get", "clusters", "-A", "-o", "json");
	assert_int_equal(as_json->status, 1);
	assert_string_equal(as_json->out, "");

	g_autoptr(Session) session = session_for(user);
	g_autoptr(Listing) listing = listing_new(session, table_named("clusters"), nullptr, nullptr);
	assert_eventually(health_of(listing) == CACHE_CURRENT && str_eq(first_cell(listing, "NAME"), "mine"));
	assert_true(listing_status(listing).partial);
	assert_error(cache_await(session->cache, KIND_SECRET, clock_ms() + 60000), ERR_DENIED, "forbidden");
}

TEST(rows_outlast_the_server_marked_as_stale)
{
	new_cluster("kept");
	g_autoptr(Session) session = session_for(lab_kubeconfig(lab));
	g_autoptr(Listing) listing = listing_new(session, table_named("clusters"), nullptr, nullptr);
	assert_eventually(health_of(listing) == CACHE_CURRENT && str_eq(first_cell(listing, "RUN BY"), "nobody"));
	lab_kill(lab);
	assert_eventually(health_of(listing) == CACHE_STALE);
	assert_string_equal(first_cell(listing, "NAME"), "kept");
	assert_true(listing_status(listing).as_of > 0 && listing_status(listing).problem);
	assert_lacks(assert_run(1, "slipway", "--kubeconfig", lab_kubeconfig(lab), "get", "clusters"), "No clusters");
}

#define CASE(name) cmocka_unit_test_setup(name, fresh_namespace)

int main()
{
	test_init();
	const struct CMUnitTest contract[] = {
		CASE(a_new_object_gets_its_identity_and_holds_its_name),
		CASE(what_is_invalid_is_refused_by_field),
		CASE(a_stale_version_or_another_uid_conflicts),
		CASE(a_write_that_changes_nothing_keeps_the_version),
		CASE(status_is_written_apart_and_only_spec_moves_the_generation),
		CASE(apply_drops_what_it_no_longer_sends_and_keeps_what_others_wrote),
		CASE(apply_takes_an_edited_field_only_by_force),
		CASE(a_json_patch_is_all_or_nothing),
		CASE(finalizers_hold_an_object_and_none_joins_once_it_is_deleting),
		CASE(string_data_becomes_data),
		CASE(lists_are_ordered_and_selected),
		CASE(a_watch_lists_and_then_follows_its_selection),
		CASE(a_dry_run_foretells_the_write_and_makes_none),
		CASE(read_only_refuses_every_write),
		CASE(dependents_go_with_the_last_of_their_owners),
		CASE(a_foreground_deletion_waits_for_the_dependents_that_block),
		CASE(an_orphaning_deletion_leaves_the_dependents),
		CASE(a_namespace_goes_after_its_content),
	};
	const struct CMUnitTest server_only[] = {
		CASE(any_kind_has_the_servers_columns_and_they_follow_changes),
		CASE(forbidden_is_never_empty_and_one_namespace_will_do),
		CASE(rows_outlast_the_server_marked_as_stale),
	};
	assert_ok(store_open_local(scratch_path("store.db"), "local", &store));
	int failures = cmocka_run_group_tests_name("local store", contract, nullptr, nullptr);
	store_free(store);

	lab = LAB(.crds = ARGV(KIND_CLUSTER), .controllers = true);
	store = lab_store(lab);
	failures += cmocka_run_group_tests_name("API server", contract, nullptr, nullptr);
	failures += cmocka_run_group_tests_name("tables on an API server", server_only, nullptr, nullptr);
	lab_stop(lab);
	return failures;
}
