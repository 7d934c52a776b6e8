#include "machines.h"

#include <slipway/base/file.h>
#include <slipway/base/yaml.h>
#include <slipway/userdata/userdata.h>

static Store *store;

int machines_setup(void **)
{
	test_fresh_home(nullptr);
	sandbox_reset(nullptr);
	g_autofree char *path = file_state_path("store.db");
	assert_ok(store_open_local(path, "local", &store));
	return 0;
}

int machines_teardown(void **)
{
	g_clear_pointer(&store, store_free);
	return 0;
}

Store *machines_store()
{
	return store;
}

const char *example_with(const char *example, const char *changes)
{
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read_file(source_path(example), &file));
	cJSON *patches = JSON("%s", changes);
	json_set(patches, "Secret.stringData.token", json_str(SANDBOX_TOKEN));
	g_autoptr(GString) text = g_string_new(nullptr);
	JSON_EACH(given, yaml_documents(file), "") {
		if (cJSON_IsNull(json_member(patches, json_get_str(given, "kind", ""))))
			continue;
		g_autoptr(cJSON) object = json_copy(given);
		if (json_get(patches, json_get_str(given, "kind", "")))
			json_merge(&object, json_get(patches, json_get_str(given, "kind", "")));
		g_autofree char *yaml = yaml_print(object);
		g_string_append_printf(text, "---\n%s", yaml);
	}
	return scratch_file("example.yaml", text->str);
}

void example_build(const char *example, const char *changes)
{
	assert_run(0, SLIPWAY("apply", "-f", example_with(example, changes), "--wait"));
}

void machines_settle()
{
	assert_run(0, SLIPWAY("reconcile", HARBOUR));
}

const cJSON *stored(const char *kind, const char *name)
{
	cJSON *object = nullptr;
	assert_ok(store_find(store, REF(kind, "default", name), &object));
	return object ? json_kept(object) : nullptr;
}

const cJSON *machines_of(const char *group)
{
	g_autofree char *labels = g_strdup_printf("cluster.x-k8s.io/%s-name=%s",
	                                          g_str_has_suffix(group, "-cp") ? "control-plane" : "deployment", group);
	cJSON *machines = nullptr;
	assert_ok(store_list(store, QUERY(.kind = KIND_MACHINE, .labels = labels), &machines));
	return json_kept(machines);
}

const char *names_of(const char *group)
{
	g_autoptr(GList) names = nullptr;
	JSON_EACH(machine, machines_of(group), "")
		names = g_list_insert_sorted(names, (char *)object_name(machine), (GCompareFunc)strcmp);
	g_autoptr(GString) text = g_string_new(nullptr);
	for (GList *name = names; name; name = name->next)
		g_string_append_printf(text, "%s%s", text->len ? " " : "", (char *)name->data);
	return str_intern(text->str);
}

const char *instance_id_of(const cJSON *machine)
{
	const char *id = strstr(json_get_str(machine, "spec.providerID", ""), "://");
	assert_non_null(id);
	return id + strlen("://");
}

const char *user_data_of(const cJSON *machine)
{
	bool linode = g_str_has_prefix(json_get_str(machine, "spec.providerID", ""), "linode");
	const GString *bytes = sandbox_user_data(linode ? "instances" : "servers", instance_id_of(machine));
	g_autoptr(GString) text = nullptr;
	assert_ok(userdata_unpack(bytes->str, bytes->len, &text));
	return str_intern(text->str);
}

Store *tenant_store()
{
	Store *tenant = nullptr;
	assert_ok(store_open_untrusted("harbour", assert_run(0, SLIPWAY("kubeconfig", "harbour")), &tenant));
	return tenant;
}
