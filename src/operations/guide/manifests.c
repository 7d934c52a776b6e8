/* From answers to Cluster API objects. */
#include "internal.h"

#include <slipway/base/asset.h>
#include <slipway/operations/endpoint.h>
#include <slipway/reconcile/endpoint.h>

/* Clear of Linode's private network and of the one that is made on cloudscale. */
#define POD_RANGE "10.244.0.0/16"

const char *guide_part_name(const Guide *guide, const char *suffix)
{
	g_autofree char *name = g_strconcat(guide_answer(guide, "name"), "-", suffix, nullptr);
	return str_intern(name);
}

static cJSON *allowed_cidrs(const Guide *guide)
{
	if (str_eq(guide_answer(guide, "allow"), EVERYONE))
		return nullptr;
	g_autoptr(cJSON) access = cJSON_CreateObject();
	json_set_member(access, "6443", endpoint_split_cidrs(guide_answer(guide, "allow")));
	g_autofree char *text = json_print(access);
	return JSON_OBJECT({ "[" ANNOTATION_ALLOWED_CIDRS "]", json_str(text) });
}

static cJSON *values_of(const Guide *guide)
{
	const GuideCloud *cloud = guide_cloud(guide);
	const char *key = guide_answer(guide, "sshKey");
	cJSON *values = json_copy(guide->answers);
	g_autoptr(cJSON) derived = JSON_OBJECT(
	    { "namespace", json_str(guide->namespace) }, { "podRange", json_str(POD_RANGE) },
	    { "controlPlanes", json_int(guide_count(guide, "controlPlanes")) },
	    { "workers", json_int(guide_count(guide, "workers")) },
	    { "clusterKind", json_str(kind_name(cloud->cluster_kind)) },
	    { "templateKind", json_str(kind_name(cloud->machine_template_kind)) }, { "annotations", allowed_cidrs(guide) },
	    { "sshKeys", str_eq(key, NONE) ? nullptr : JSON_LIST(json_str(key)) });
	json_merge(&values, derived);
	/* A CloudscaleMachine has no field for keys, so they go in the user-data. */
	if (guide->cloud == CLOUD_CLOUDSCALE && !str_eq(key, NONE))
		json_set(values, "users[]",
		         JSON_OBJECT({ "name", json_str(cloud->ssh_user) }, { "shell", json_str("/bin/bash") },
		                     { "sudo", json_str("ALL=(ALL) NOPASSWD:ALL") }, { "sshAuthorizedKeys[]", json_str(key) }));
	if (!guide_has_addon(guide, "kube-proxy"))
		json_set(values, "init.skipPhases[]", json_str("addon/kube-proxy"));
	if (!guide_count(guide, "workers")) {
		json_set(values, "init.nodeRegistration.taints", cJSON_CreateArray());
		json_set(values, "join.nodeRegistration.taints", cJSON_CreateArray());
	}
	return values;
}

static Error *render_into(cJSON *list, const char *asset, const cJSON *values)
{
	g_autoptr(cJSON) documents = nullptr;
	TRY(template_render_all(asset, values, &documents));
	while (documents->child)
		cJSON_AddItemToArray(list, cJSON_DetachItemFromArray(documents, 0));
	return nullptr;
}

Error *guide_manifests(const Guide *guide, cJSON **out)
{
	g_autoptr(cJSON) values = values_of(guide), list = cJSON_CreateArray(), flannel = nullptr;
	TRY(render_into(list, "operations/guide/cluster.yaml", values));
	TRY(render_into(list, guide_cloud(guide)->templates, values));
	if (guide_has_addon(guide, "flannel")) {
		TRY(template_render_all("operations/guide/flannel.yaml", values, &flannel));
		g_autofree char *text = guide_print_manifests(flannel);
		json_set(values, "flannel", json_str(text));
		TRY(render_into(list, "operations/guide/resource-set.yaml", values));
	}
	*out = g_steal_pointer(&list);
	return nullptr;
}

cJSON *guide_secret(const Guide *guide)
{
	g_autofree char *answers = json_print(guide->answers);
	cJSON *secret =
	    JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Secret") },
	                { "metadata.name", json_str(guide_part_name(guide, "credentials")) },
	                { "metadata.namespace", json_str(guide->namespace) },
	                { LABEL_PATH(LABEL_CLUSTER_NAME), json_str(guide_answer(guide, "name")) },
	                { ANNOTATION_PATH(ANNOTATION_UNFINISHED), json_str(answers) }, { "data", cJSON_CreateObject() });
	json_set_member(json_get(secret, "data"), guide_cloud(guide)->token_key, json_base64(guide->token));
	return secret;
}

char *guide_print_manifests(const cJSON *manifests)
{
	GString *text = g_string_new(nullptr);
	JSON_EACH(manifest, manifests, "") {
		g_autofree char *document = yaml_print(manifest);
		g_string_append_printf(text, "%s%s", text->len ? "---\n" : "", document);
	}
	return g_string_free(text, false);
}
