/* The local store's file: its format, its privacy, several processes at once, and backups. */
#include "../support/objects.h"

#include <slipway/base/file.h>
#include <slipway/store/cache.h>

#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

constexpr int WRITERS = 4;
#define ROUNDS 25

static Store *open_store(const char *path)
{
	Store *store = nullptr;
	assert_ok(store_open_local(path, "local", &store));
	return store;
}

static Store *open_own_store()
{
	g_autofree char *path = file_state_path("store.db");
	return open_store(path);
}

static void run_sql(const char *path, const char *sql)
{
	sqlite3 *db = nullptr;
	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_int_equal(sqlite3_exec(db, sql, nullptr, nullptr, nullptr), SQLITE_OK);
	sqlite3_close(db);
}

static GString *content_of(const char *path)
{
	GString *content = nullptr;
	assert_ok(file_read(path, SIZE_MAX, &content));
	return content;
}

static int mode_of(const char *path)
{
	struct stat status;
	assert_int_equal(stat(path, &status), 0);
	return (int)status.st_mode & 0777;
}

static cJSON *new_secret(Store *store)
{
	return CREATE(store, "{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'namespace': 'shop', 'name': 'ca',"
	                     " 'labels': {'a': 'b'}}, 'data': {'key': 'UFJJVkFURUtFWQ=='}}");
}

TEST(the_file_is_private_and_keeps_its_objects_and_identity)
{
	const char *path = scratch_path("kept.db"), *identity = nullptr, *again = nullptr;
	Store *store = open_store(path);
	cJSON *secret = new_secret(store);
	assert_ok(store_identity(store, &identity));
	assert_int_equal(mode_of(path), 0600);
	assert_int_equal(mode_of(scratch_path("kept.db-wal")), 0600);
	store_free(store);

	chmod(path, 0644);
	store = open_store(path);
	assert_int_equal(mode_of(path), 0600);
	assert_true(json_equal(object_now(store, secret), secret));
	assert_ok(store_identity(store, &again));
	assert_string_equal(identity, again);
	assert_ok(store_delete(store, REF(KIND_NAMESPACE, "", "shop"), nullptr, DELETE_BACKGROUND));
	store_free(store);
	g_autoptr(GString) content = content_of(path);
	assert_null(memmem(content->str, content->len, "UFJJVkFURUtFWQ", 14));
}

static void assert_refused_untouched(const char *path, ErrorKind kind, const char *part)
{
	g_autoptr(GString) before = content_of(path);
	Store *store = nullptr;
	assert_error(store_open_local(path, "local", &store), kind, part);
	g_autoptr(GString) after = content_of(path);
	assert_true(g_string_equal(before, after));
}

TEST(a_newer_or_foreign_file_is_refused_untouched)
{
	const char *newer = scratch_path("newer.db"), *foreign = scratch_path("foreign.db");
	Store *running = open_store(newer);
	run_sql(newer, "PRAGMA user_version = 2");
	assert_error(store_create(running, JSON("{" CONFIG_MAP_HEAD ", 'metadata': {'name': 'a'}}"), nullptr), ERR_FAILED,
	             "format 2");
	store_free(running);
	assert_refused_untouched(newer, ERR_FAILED, "format 2");
	run_sql(foreign, "CREATE TABLE notes (text)");
	assert_refused_untouched(foreign, ERR_INVALID, "not a slipway store");
	assert_refused_untouched(scratch_file("notes.txt", "Neither SQLite nor empty.\n"), ERR_INVALID,
	                         "not a slipway store");
}

TEST(it_holds_every_kind_that_the_code_names)
{
	g_autoptr(Store) store = open_store(scratch_path("kinds.db"));
	g_autoptr(GString) header = content_of(source_path("include/slipway/store/kinds.h"));
	g_auto(GStrv) pieces = g_regex_split_simple("#define KIND_\\w+ \"([^\"]+)\"", header->str, 0, 0);
	assert_true(g_strv_length(pieces) > 60);
	for (guint i = 1; i < g_strv_length(pieces); i += 2) {
		const Resource *resource = nullptr;
		assert_ok(store_resolve(store, pieces[i], &resource));
		assert_string_equal(resource->kind, pieces[i]);
	}
	assert_error(
	    store_create(store, JSON("{'apiVersion': 'cluster.x-k8s.io/v9', 'kind': 'Cluster', 'metadata': {'name': 'a'}}"),
	                 nullptr),
	    ERR_NO_KIND, "v1beta2");
}

TEST(a_label_selector_becomes_text_that_cannot_widen)
{
	g_autofree char *text = selector_from_json(JSON("{'matchLabels': {'a': 'b'}, 'matchExpressions': ["
	                                                "{'key': 'c', 'operator': 'NotIn', 'values': ['d', 'e']},"
	                                                "{'key': 'f', 'operator': 'DoesNotExist'}]}"));
	assert_string_equal(text, "a=b,c notin (d,e),!f");
	static const char *const bad[] = {
		"{'matchLabels': {'a': 'b,!c'}}",
		"{'matchExpressions': [{'key': 'a', 'operator': 'Near', 'values': ['b']}]}",
		"{'matchExpressions': [{'key': 'a', 'operator': 'NotIn'}]}",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		g_autofree char *selector = selector_from_json(JSON("%s", bad[i]));
		assert_error(selector_check(selector), ERR_INVALID, "selector");
		assert_false(selector_matches(selector, JSON("{'a': 'b'}")));
	}
}

/* What each of the other processes does: adds one to a shared count, as often as asked, by read and guarded write. */
static int count_up(const char *path, int rounds)
{
	base_init();
	g_autoptr(Store) store = open_store(path);
	cJSON *first = JSON("{" CLUSTER_HEAD ", 'metadata': {'namespace': 'default', 'name': 'count'}}");
	assert_ok(error_ignore(store_create(store, first, nullptr), ERR_EXISTS));
	while (rounds > 0) {
		cJSON *counter = object_now(store, first);
		json_set(counter, "spec.count", json_int(json_get_int(counter, "spec.count", 0) + 1));
		Error *err = store_update(store, counter, nullptr);
		rounds -= !err;
		assert_ok(error_ignore(err, ERR_CONFLICT));
	}
	return 0;
}

static int64_t cached_count(Cache *cache)
{
	g_autoptr(Entry) entry = cache_get(cache, REF(KIND_CLUSTER, "default", "count"));
	g_autoptr(cJSON) counter = entry ? entry_parse(entry) : nullptr;
	return json_get_int(counter, "spec.count", 0);
}

typedef struct {
	Store *store;
	Error *outcomes[200];
} Crowd;

/* Two writers go for each name. */
static void create_one(size_t index, void *data)
{
	Crowd *crowd = data;
	g_autoptr(cJSON) object =
	    JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("ConfigMap") },
	                { "metadata.namespace", json_str("shop") }, { "metadata.name", json_strf("n%zu", index / 2) });
	crowd->outcomes[index] = store_create(crowd->store, object, nullptr);
}

TEST(a_refused_write_does_not_undo_those_that_share_its_commit)
{
	g_autoptr(Store) store = open_store(scratch_path("crowded.db"));
	Crowd crowd = { store };
	threads_run_each(G_N_ELEMENTS(crowd.outcomes), 16, create_one, &crowd);
	for (size_t i = 0; i < G_N_ELEMENTS(crowd.outcomes); i += 2) {
		g_autoptr(Error) one = crowd.outcomes[i], other = crowd.outcomes[i + 1];
		assert_true(one ? one->kind == ERR_EXISTS && !other : error_is(other, ERR_EXISTS));
	}
	g_autoptr(cJSON) stored = nullptr;
	assert_ok(store_list(store, QUERY(.kind = "ConfigMap"), &stored));
	assert_int_equal(cJSON_GetArraySize(stored), G_N_ELEMENTS(crowd.outcomes) / 2);
}

TEST(processes_share_a_file_and_see_each_others_writes)
{
	const char *path = scratch_path("shared.db"), *self = build_path("tests/store-local");
	Process *writers[WRITERS];
	for (int i = 0; i < WRITERS; i++)
		writers[i] = process_start(ARGV(self, path, G_STRINGIFY(ROUNDS)));
	g_autoptr(Store) store = open_store(path);
	g_autoptr(Cache) cache = cache_new(store, nullptr);
	cache_want(cache, KIND_CLUSTER);
	for (int i = 0; i < WRITERS; i++)
		assert_int_equal(process_stop(writers[i], 0), 0);
	assert_eventually(cached_count(cache) == WRITERS * ROUNDS);

	Process *endless = process_start(ARGV(self, path, "1000000"));
	assert_eventually(cached_count(cache) > WRITERS * ROUNDS + 5);
	process_stop(endless, SIGKILL);
	cJSON *counter = PATCH(store, JSON("{" CLUSTER_HEAD ", 'metadata': {'name': 'count'}}"), "{}");
	assert_int_equal(json_get_int(counter, "spec.count", 0) + 1, json_get_int(counter, "metadata.generation", 0));
	assert_eventually(cached_count(cache) == json_get_int(counter, "spec.count", 0));
}

TEST(a_backup_restores_the_same_objects_and_never_over_others)
{
	const char *file = scratch_path("backup.db"), *identity = nullptr, *restored = nullptr;
	assert_contains(assert_run(1, "slipway", "backup", file), "nothing to back up");
	g_autoptr(Store) store = open_own_store();
	cJSON *secret = new_secret(store);
	assert_ok(store_identity(store, &identity));
	assert_contains(assert_run(0, "slipway", "backup", file), "private keys");
	assert_int_equal(mode_of(file), 0600);
	assert_contains(assert_run(1, "slipway", "backup", file), "exists");
	assert_contains(assert_run(1, "slipway", "restore", file), "already holds 1 object");

	test_fresh_home(nullptr);
	assert_contains(assert_run(2, "slipway", "restore", scratch_path("absent.db")), "No such file");
	assert_contains(assert_run(2, "slipway", "restore", scratch_file("a.yaml", "kind: Cluster\n")),
	                "not a slipway store");
	g_autoptr(GString) whole = content_of(file);
	assert_ok(file_write_private(scratch_path("cut.db"), whole->str, whole->len / 2));
	assert_contains(assert_run(2, "slipway", "restore", scratch_path("cut.db")), "cut.db");
	assert_contains(assert_run(0, "slipway", "restore", file, "--dry-run"), "restore 1 object");
	assert_contains(assert_run(1, "slipway", "restore", file, "--read-only"), "read-only");
	assert_contains(assert_run(0, "slipway", "restore", file), "Restored 1 object");

	g_autoptr(Store) fresh = open_own_store();
	assert_ok(store_identity(fresh, &restored));
	assert_string_equal(identity, restored);
	g_autoptr(cJSON) found = nullptr;
	assert_ok(store_list(fresh, QUERY(.kind = KIND_SECRET, .labels = "a=b"), &found));
	assert_string_equal(object_uid(found->child), object_uid(secret));
	assert_true(json_equal(json_get(found, "[0].data"), json_get(secret, "data")));
}

int main(int argc, char **argv)
{
	if (argc == 3)
		return count_up(argv[1], (int)g_ascii_strtoll(argv[2], nullptr, 10));
	test_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_file_is_private_and_keeps_its_objects_and_identity),
		cmocka_unit_test(a_newer_or_foreign_file_is_refused_untouched),
		cmocka_unit_test(it_holds_every_kind_that_the_code_names),
		cmocka_unit_test(a_label_selector_becomes_text_that_cannot_widen),
		cmocka_unit_test(a_refused_write_does_not_undo_those_that_share_its_commit),
		cmocka_unit_test(processes_share_a_file_and_see_each_others_writes),
		cmocka_unit_test_setup(a_backup_restores_the_same_objects_and_never_over_others, test_fresh_home),
	};
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
