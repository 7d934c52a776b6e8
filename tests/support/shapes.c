#include "shapes.h"

#include "sandbox.h"

#include <slipway/base/asset.h>
#include <slipway/base/yaml.h>

static Store *store;
static const char *namespace;
static cJSON *made; /* by "Kind/name", in the order of making */

static const cJSON *read_data(const char *name)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read_file(source_path(name), &file));
	return json_kept(json_copy(yaml_documents(file)->child));
}

const cJSON *shapes()
{
	static const cJSON *all;
	return all = all ?: read_data("tests/data/stuck/shapes.yaml");
}

static const cJSON *part_named(const char *name)
{
	static const cJSON *parts;
	parts = parts ?: read_data("tests/data/stuck/parts.yaml");
	assert_non_null(json_member(parts, name));
	return json_member(parts, name);
}

static cJSON *owner_reference(const char *key, bool blocks)
{
	assert_non_null(json_member(made, key));
	return object_as_owner(json_member(made, key), blocks);
}

static bool is_served(const char *kind, const Resource **out)
{
	g_autoptr(Error) err = store_resolve(store, kind, out);
	return !err;
}

static void make_object(const char *key, const cJSON *description)
{
	g_auto(GStrv) halves = g_strsplit(key, "/", 2);
	const Resource *resource = nullptr;
	assert_eventually(is_served(halves[0], &resource));
	g_autoptr(cJSON) values = JSON_OBJECT({ "namespace", json_str(namespace) }), object = nullptr;
	assert_ok(template_fill(description, values, &object));
	g_autoptr(cJSON) owner = json_take(object, "owner"), blocked = json_take(object, "blocks"),
	                 cloud = json_take(object, "cloud"), status = json_take(object, "status");
	const char *brief[] = { "finalizers", "labels", "annotations", "namespace" };
	for (size_t i = 0; i < G_N_ELEMENTS(brief); i++)
		json_set(object, sandbox_path("metadata.%s", brief[i]), json_take(object, brief[i]));
	json_set(object, "apiVersion", json_str(resource->api_version));
	json_set(object, "kind", json_str(kind_name(resource->kind)));
	json_set(object, "metadata.name", json_str(halves[1]));
	if (resource->namespaced && !*object_namespace(object))
		json_set(object, "metadata.namespace", json_str(namespace));
	if (owner || blocked)
		json_set(object, "metadata.ownerReferences[]", owner_reference((owner ?: blocked)->valuestring, blocked));
	cJSON *created = object_created(store, object);
	if (status)
		created = object_patched(store, created, json_kept(JSON_OBJECT({ "status", json_copy(status) })));
	json_set_member(made, key, json_copy(created));
	if (json_get(cloud, "tagged"))
		json_set(cloud, "body.tags[]", json_str(object_uid(created)));
	if (cloud) {
		g_autofree char *body = json_print(json_get(cloud, "body"));
		sandbox_post(json_get_str(cloud, "path", ""), "%s", body);
	}
}

static void make_objects(const cJSON *objects, const cJSON *changes)
{
	JSON_EACH(description, objects, "") {
		g_autoptr(cJSON) changed = json_copy(description);
		const cJSON *change = json_member(changes, description->string);
		if (change)
			json_merge(&changed, change);
		if (!cJSON_IsNull(change))
			make_object(description->string, changed);
	}
}

/* The garbage collector breaks a loop itself unless all of it is deleting already. */
static void close_loop(const cJSON *owners)
{
	JSON_EACH(owner, owners, "") {
		cJSON *references = JSON_LIST(owner_reference(owner->valuestring, true));
		object_patched(store, json_member(made, owner->string),
		               json_kept(JSON_OBJECT({ "metadata.ownerReferences", references })));
	}
	JSON_EACH(owner, owners, "") {
		const cJSON *object = json_member(made, owner->string);
		assert_ok(store_delete(store, object_ref(object), nullptr, DELETE_FOREGROUND));
		PATCH(store, object, "{'metadata': {'finalizers': ['foregroundDeletion']}}");
	}
}

static void delete_object(const char *words)
{
	g_auto(GStrv) word = g_strsplit(words, " ", 2);
	Ref ref =
	    str_eq(word[0], "Namespace") ? REF(KIND_NAMESPACE, "", namespace) : object_ref(json_member(made, word[0]));
	assert_ok(store_delete(store, ref, nullptr, word[1] ? DELETE_FOREGROUND : DELETE_BACKGROUND));
}

const char *shape_build(Store *in, const char *name)
{
	static int serial;
	const cJSON *shape = json_member(shapes(), name);
	assert_non_null(shape);
	store = in;
	made = json_kept(cJSON_CreateObject());
	g_autofree char *unique = g_strdup_printf("shape-%d", ++serial);
	namespace = str_intern(unique);
	CREATE(store, "{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': '%s'}}", namespace);
	JSON_EACH(part, shape, "parts")
		make_objects(part_named(part->valuestring), json_get(shape, "changes"));
	make_objects(json_get(shape, "objects"), nullptr);
	JSON_EACH(words, shape, "deleted")
		delete_object(words->valuestring);
	close_loop(json_get(shape, "loops"));
	JSON_EACH(key, shape, "awaited")
		assert_eventually(object_deleting(shape_object(key->valuestring)));
	JSON_EACH(patch, shape, "patched")
		object_patched(store, json_member(made, patch->string), patch);
	make_objects(json_get(shape, "afterwards"), nullptr);
	JSON_EACH(part, shape, "lastly")
		make_objects(part_named(part->valuestring), nullptr);
	return namespace;
}

const char *shape_namespace()
{
	return namespace;
}

cJSON *shape_object(const char *kind_and_name)
{
	assert_non_null(json_member(made, kind_and_name));
	return object_now(store, json_member(made, kind_and_name));
}

const char *shape_remains()
{
	g_autoptr(GString) text = g_string_new(nullptr);
	JSON_EACH(object, made, "")
		if (object_now(store, object))
			g_string_append_printf(text, "%s%s", text->len ? " " : "", object->string);
	return str_intern(text->str);
}

void assert_cluster_gone()
{
	assert_string_equal(shape_remains(), "Secret/token");
	assert_int_equal(json_count(shape_object("Secret/token"), "metadata.finalizers"), 0);
	assert_string_equal(sandbox_leftovers(), "");
}

/* Takes err. The API server goes on calling a webhook for a moment after its configuration has gone. */
static bool is_accepted(Error *err)
{
	bool accepted = !err || !strstr(err->message, "failed calling webhook");
	error_free(err);
	return accepted;
}

/* The latest first, so that a dead webhook goes before what it guards. */
void shape_clear()
{
	for (int i = json_count(made, "") - 1; i >= 0; i--) {
		Ref ref = object_ref(cJSON_GetArrayItem(made, i));
		const cJSON *release = JSON("{'metadata': {'finalizers': null}}");
		assert_eventually(is_accepted(store_patch(store, ref, release, nullptr)));
		error_free(store_delete(store, ref, nullptr, DELETE_BACKGROUND));
	}
	made = nullptr;
}
