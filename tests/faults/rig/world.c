#include "world.h"

#include <slipway/base/file.h>
#include <slipway/cloud/inventory.h>

#include <sqlite3.h>
#include <string.h>

#define EDIT "example.org/edit"
#define OTHER_UID "0badf00d-0000-4000-8000-000000000000"
#define LINODE_TAGS "'tags': ['harbour', '" OTHER_UID "', '" TAG_OWNER OTHER_UID "']"
#define CLOUDSCALE_TAGS "'tags': {'capcs-cluster-harbour': 'owned', 'slipway-owner': '" OTHER_UID "'}"

World world;

/* Those of another cluster with the same name. */
static const char *const lookalikes[][2] = {
	{ "/v4/nodebalancers", "{'label': 'harbour', 'region': 'us-ord', " LINODE_TAGS "}" },
	{ "/v4/networking/firewalls", "{'label': 'harbour', " LINODE_TAGS "}" },
	{ "/v4/networking/reserved/ips", "{'region': 'us-ord', " LINODE_TAGS "}" },
	{ "/v4/linode/instances", "{'label': 'harbour-md', 'region': 'us-ord', " LINODE_TAGS "}" },
	{ "/v4/object-storage/buckets", "{'label': 'logs', 'region': 'us-ord'}" },
	{ "/v4/object-storage/keys", "{'label': 'ba-" OTHER_UID "'}" },
	{ "/v1/load-balancers", "{'name': 'harbour', 'zone': 'rma1', " CLOUDSCALE_TAGS "}" },
	{ "/v1/floating-ips", "{'ip_version': 4, 'region': 'rma', " CLOUDSCALE_TAGS "}" },
	{ "/v1/networks", "{'name': 'harbour', 'zone': 'rma1', " CLOUDSCALE_TAGS "}" },
	{ "/v1/servers", "{'name': 'harbour-md', 'zone': 'rma1', " CLOUDSCALE_TAGS "}" },
};
/* What is not part of another resource. Each holds the start of its owner's UID, in a tag or in its label. */
static const char *const whole_kinds[] = { "nodebalancers", "firewalls", "reserved-ips",   "instances",
	                                       "buckets",       "keys",      "load-balancers", "floating-ips",
	                                       "networks",      "servers",   "server-groups",  nullptr };

static const cJSON *others;
static const char *others_names;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cJSON *edits; /* by UID */
static char *wrong;

void world_begin()
{
	for (size_t i = 0; i < G_N_ELEMENTS(lookalikes); i++)
		sandbox_post(lookalikes[i][0], "%s", lookalikes[i][1]);
	others = sandbox_dump();
	others_names = sandbox_leftovers();
	cJSON_Delete(edits);
	edits = cJSON_CreateObject();
	g_clear_pointer(&wrong, g_free);
}

/* The local store is never left open, so that slipway is the one to recover it after a kill. */
static Error *open_store(Store **out)
{
	g_autofree char *path = file_state_path("store.db");
	static Gate open_gate;
	if (!world.lab)
		return store_open_local(path, "local", out);
	*out = store_with_gate(lab_store(world.lab), &open_gate);
	return nullptr;
}

static Error *read_objects(Store *store, cJSON **out)
{
	const char *const *kinds = ARGV(KIND_CLUSTER, world.cloud->kind, world.cloud->machine_kind, KIND_LINODE_FIREWALL,
	                                KIND_MACHINE, KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT, KIND_KUBEADM_CONTROL_PLANE,
	                                KIND_BUCKET_CLAIM, KIND_BUCKET_ACCESS, KIND_SECRET);
	g_autoptr(cJSON) objects = cJSON_CreateArray();
	for (; *kinds; kinds++) {
		g_autoptr(cJSON) list = nullptr;
		TRY(store_list(store, QUERY(.kind = *kinds, .namespace = world.namespace, .metadata_only = true), &list));
		while (list->child)
			cJSON_AddItemToArray(objects, cJSON_DetachItemFromArray(list, 0));
	}
	*out = g_steal_pointer(&objects);
	return nullptr;
}

static Error *all_objects(cJSON **out)
{
	g_autoptr(Store) store = nullptr;
	TRY(open_store(&store));
	return read_objects(store, out);
}

const cJSON *world_object(const char *kind, const char *name)
{
	g_autoptr(Store) store = nullptr;
	cJSON *object = nullptr;
	assert_ok(open_store(&store));
	assert_ok(store_find(store, REF(kind, world.namespace, name), &object));
	return object ? json_kept(object) : nullptr;
}

static bool is_among(const cJSON *list, const cJSON *resource)
{
	JSON_EACH(each, list, "")
		if (json_equal(each, resource))
			return true;
	return false;
}

cJSON *world_resources(const cJSON *dump, const char *kind)
{
	cJSON *ours = cJSON_CreateArray();
	JSON_EACH(resource, dump, kind)
		if (!is_among(json_get(others, kind), resource))
			cJSON_AddItemToArray(ours, json_copy(resource));
	return ours;
}

void world_edit_objects()
{
	static int serial;
	LOCKED(&lock);
	g_autoptr(Store) store = nullptr;
	g_autoptr(cJSON) objects = nullptr;
	g_autoptr(Error) unreachable = open_store(&store);
	if (!unreachable)
		unreachable = read_objects(store, &objects);
	JSON_EACH(object, objects, "") {
		g_autofree char *value = g_strdup_printf("%d", ++serial);
		g_autoptr(cJSON) patch =
		    JSON_OBJECT({ "metadata.uid", json_str(object_uid(object)) }, { ANNOTATION_PATH(EDIT), json_str(value) });
		g_autoptr(Error) failed = store_patch(store, object_ref(object), patch, nullptr);
		json_set(edits, object_uid(object), failed ? nullptr : json_str(value));
	}
}

static bool is_held(const char *resource, const cJSON *objects)
{
	JSON_EACH(object, objects, "") {
		g_autofree char *start = g_strndup(object_uid(object), 8);
		if (json_count(object, "metadata.finalizers") && strstr(resource, start))
			return true;
	}
	return false;
}

void world_check_deletion(const char *path)
{
	if (g_regex_match_simple("/(configs|devices|pools|listeners|health-monitors|subnets)/", path, 0, 0))
		return;
	g_autofree char *direct = g_strconcat("/sandbox/direct", path, nullptr);
	g_autoptr(HttpReply) resource = nullptr;
	g_autoptr(cJSON) objects = nullptr;
	/* In this order, since once the resource is gone its owner may go. */
	error_free(all_objects(&objects));
	error_free(sandbox_send("GET", direct, nullptr, nullptr, &resource));
	LOCKED(&lock);
	if (objects && resource && resource->status == 200 && !is_held(resource->body->str, objects))
		str_replace(&wrong, g_strdup_printf("%s was deleted when no finalizer held its owner", path));
}

static void assert_file_is_whole()
{
	g_autofree char *path = file_state_path("store.db");
	sqlite3 *db = nullptr;
	sqlite3_stmt *check = nullptr;
	assert_int_equal(sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, nullptr), SQLITE_OK);
	assert_int_equal(sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &check, nullptr), SQLITE_OK);
	assert_int_equal(sqlite3_step(check), SQLITE_ROW);
	assert_string_equal(sqlite3_column_text(check, 0), "ok");
	sqlite3_finalize(check);
	sqlite3_close(db);
}

static void assert_resources_are_safe(const cJSON *dump, const char *kind, const cJSON *objects)
{
	JSON_EACH(resource, others, kind)
		if (!is_among(json_get(dump, kind), resource))
			fail_msg("someone else's resource was touched: %s", json_print(resource));
	g_autoptr(cJSON) ours = world_resources(dump, kind);
	JSON_EACH(resource, ours, "") {
		g_autofree char *text = json_print(resource);
		if (!is_held(text, objects))
			fail_msg("no finalizer holds the owner of one of the %s: %s", kind, text);
	}
}

void assert_world_is_safe()
{
	if (wrong)
		fail_msg("%s", wrong);
	g_autoptr(cJSON) objects = nullptr;
	assert_ok(all_objects(&objects));
	if (!world.lab)
		assert_file_is_whole();
	JSON_EACH(object, objects, "") {
		const char *edit = json_get_str(edits, object_uid(object), nullptr);
		if (edit && !str_eq(edit, object_annotation(object, EDIT)))
			fail_msg("someone else's edit of %s was lost", ref_text(object_ref(object)).text);
	}
	const cJSON *dump = sandbox_dump();
	for (const char *const *kind = whole_kinds; *kind; kind++)
		assert_resources_are_safe(dump, *kind, objects);
}

void assert_world_is_empty()
{
	assert_string_equal(sandbox_leftovers(), others_names);
	g_autoptr(cJSON) objects = nullptr;
	assert_ok(all_objects(&objects));
	JSON_EACH(object, objects, "")
		if (json_count(object, "metadata.finalizers"))
			fail_msg("%s still has a finalizer", ref_text(object_ref(object)).text);
}
