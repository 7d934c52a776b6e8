#include "lab.h"

#include <slipway/base/yaml.h>

#include <glob.h>

#define CRDS "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

static cJSON *small_crd(const cJSON *family, const cJSON *row)
{
	const char *group = json_get_str(family, "group", ""), *kind = json_get_str(row, "kind", "");
	g_autofree char *singular = g_ascii_strdown(kind, -1), *regular = g_strconcat(singular, "s", nullptr);
	const char *plural = json_get_str(row, "plural", regular);
	cJSON *crd =
	    json_from("{'metadata': {'name': '%s.%s', 'annotations': {'api-approved.kubernetes.io': 'unapproved'}},"
	              " 'spec': {'group': '%s', 'scope': '%s', 'names': {'kind': '%s', 'plural': '%s'}}}",
	              plural, group, group, json_get_str(row, "scope", "Namespaced"), kind, plural);
	json_set(crd, "spec.names.shortNames", json_copy(json_get(row, "short")));
	JSON_EACH(version, family, "versions")
		json_set(crd, "spec.versions[]",
		         json_from("{'name': '%s', 'served': true, 'storage': %s, 'subresources': {%s}, 'schema': "
		                   "{'openAPIV3Schema': {'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}}}",
		                   version->valuestring, json_count(crd, "spec.versions") ? "false" : "true",
		                   json_get_bool(row, "status", true) ? "'status': {}" : ""));
	return crd;
}

/* Null when there is none to be had. */
static cJSON *upstream_crd(const cJSON *small)
{
	g_autofree char *pattern = g_strdup_printf("upstream/crds/*/%s_%s.yaml", json_get_str(small, "spec.group", ""),
	                                           json_get_str(small, "spec.names.plural", ""));
	glob_t found;
	if (!shared_path(pattern) || glob(shared_path(pattern), 0, nullptr, &found) != 0)
		return nullptr;
	g_autoptr(YamlFile) file = nullptr;
	assert_ok(yaml_read_file(found.gl_pathv[0], &file));
	globfree(&found);
	return json_copy(json_first(yaml_documents(file), ""));
}

static void keep_only_v1beta1(cJSON *crd)
{
	cJSON *old = json_copy(json_find(json_get(crd, "spec.versions"), "name", "v1beta1"));
	if (!old)
		return;
	json_set(old, "storage", json_bool(true));
	json_set(old, "deprecated", nullptr);
	json_set(crd, "spec.versions", JSON_LIST(old));
}

static cJSON *crd_for(const LabOptions *options, const cJSON *family, const cJSON *row)
{
	g_autoptr(cJSON) small = small_crd(family, row);
	cJSON *crd = options->upstream_crds ? upstream_crd(small) : nullptr;
	if (!crd)
		crd = g_steal_pointer(&small);
	if (options->v1beta1_only)
		keep_only_v1beta1(crd);
	return crd;
}

static bool is_served(const Lab *lab, const cJSON *crd)
{
	JSON_EACH(version, crd, "spec.versions") {
		g_autofree char *path =
		    g_strdup_printf("/apis/%s/%s", json_get_str(crd, "spec.group", ""), json_get_str(version, "name", ""));
		g_autoptr(cJSON) listed = nullptr;
		lab_call(lab, "GET", path, nullptr, &listed);
		if (!json_find(json_get(listed, "resources"), "name", json_get_str(crd, "spec.names.plural", "")))
			return false;
	}
	return true;
}

void lab_install(Lab *lab, const char *const *kinds)
{
	g_autoptr(YamlFile) table = nullptr;
	assert_ok(yaml_read_file(source_path("tests/data/crds/kinds.yaml"), &table));
	g_autoptr(cJSON) installed = cJSON_CreateArray();
	JSON_EACH(family, yaml_documents(table), "[0]") {
		const char *group = json_get_str(family, "group", "");
		JSON_EACH(row, family, "kinds") {
			g_autofree char *kind = g_strconcat(json_get_str(row, "kind", ""), ".", group, nullptr);
			if (g_strv_contains(kinds, "*") || g_strv_contains(kinds, group) || g_strv_contains(kinds, kind))
				cJSON_AddItemToArray(installed, crd_for(lab_options(lab), family, row));
		}
	}
	assert_true(json_count(installed, "") > 0);
	JSON_EACH(crd, installed, "") {
		g_autoptr(cJSON) reply = nullptr;
		if (lab_call(lab, "POST", CRDS, json_copy(crd), &reply) != 201 && !json_is(reply, "reason", "AlreadyExists"))
			fail_msg("install a CRD: %s", json_get_str(reply, "message", "no reply"));
	}
	JSON_EACH(crd, installed, "")
		assert_eventually(is_served(lab, crd));
}
