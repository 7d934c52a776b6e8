/* Which differences are drift. slipway owns the fields that it sends: what the server defaults, and what others add
 * beside them, is not compared. */
#include "internal.h"

/* Replaced whole by any writer, so that an addition to one changes its meaning. */
static const char *const indivisible[] = { "rules", "subjects", "selector", "nodeSelector", "tolerations", nullptr };
/* The documents in a ConfigMap that kubeadm prints in a style of its own. */
static const char *const documents[] = { "ClusterConfiguration", "kubelet",         "kubeconfig",
	                                     "config.conf",          "kubeconfig.conf", nullptr };
/* The lists that a server merges element by element. */
static const char *const merged[] = { "containers",   "initContainers",   "env",      "ports", "volumes",
	                                  "volumeMounts", "imagePullSecrets", "webhooks", nullptr };

static bool is_one_of(const char *const *names, const cJSON *value)
{
	return value->string && g_strv_contains(names, value->string);
}

/* A server leaves these out of what it stores. */
static bool is_zero(const cJSON *value)
{
	JSON_EACH(member, value, "")
		if (cJSON_IsArray(value) || !is_zero(member))
			return false;
	return !cJSON_IsTrue(value) && !cJSON_IsRaw(value) && str_empty(value->valuestring) && value->valuedouble == 0;
}

static bool same_document(const cJSON *wanted, const cJSON *live)
{
	g_autoptr(cJSON) ours = nullptr, theirs = nullptr;
	if (!is_one_of(documents, wanted) || !cJSON_IsString(wanted) || !cJSON_IsString(live))
		return false;
	error_free(yaml_parse("", wanted->valuestring, &ours));
	error_free(yaml_parse("", live->valuestring, &theirs));
	return cJSON_IsObject(ours) && json_equal(ours, theirs);
}

/* What tells a list's elements apart, or null if only their order does. */
static const char *merge_key(const cJSON *list)
{
	const char *key = str_eq(list->string, "volumeMounts") ? "mountPath" : "name";
	JSON_EACH(element, list, "")
		if (!json_get_str(element, key, nullptr))
			return nullptr;
	return is_one_of(merged, list) ? key : nullptr;
}

static cJSON *project(const cJSON *wanted, const cJSON *live, bool whole);

static cJSON *project_list(const cJSON *wanted, const cJSON *live, bool whole)
{
	const char *key = whole ? nullptr : merge_key(wanted);
	cJSON *seen = cJSON_CreateArray();
	const cJSON *next = live->child;
	JSON_EACH(element, wanted, "") {
		const cJSON *counterpart = key ? json_find(live, key, json_get_str(element, key, "")) : next;
		if (counterpart)
			cJSON_AddItemToArray(seen, project(element, counterpart, whole));
		next = next ? next->next : nullptr;
	}
	for (; next && !key; next = next->next)
		cJSON_AddItemToArray(seen, json_copy(next));
	return seen;
}

static cJSON *project_map(const cJSON *wanted, const cJSON *live, bool whole)
{
	cJSON *seen = cJSON_CreateObject();
	JSON_EACH(member, wanted, "") {
		/* The hash follows from the text, whose style may differ. */
		const cJSON *counterpart = str_eq(member->string, KUBEADM_HASH) ? member : json_member(live, member->string);
		json_set_member(seen, member->string, project(member, counterpart, whole));
	}
	JSON_EACH(member, whole ? live : nullptr, "")
		if (!json_member(wanted, member->string) && !is_zero(member))
			json_set_member(seen, member->string, json_copy(member));
	return seen;
}

static cJSON *project(const cJSON *wanted, const cJSON *live, bool whole)
{
	whole |= is_one_of(indivisible, wanted);
	if (cJSON_IsNull(wanted) || (!live && is_zero(wanted)) || json_equal(wanted, live) || same_document(wanted, live))
		return json_copy(wanted);
	if (cJSON_IsObject(wanted) && (cJSON_IsObject(live) || (!live && str_eq(wanted->string, "annotations"))))
		return project_map(wanted, live, whole);
	if (cJSON_IsArray(wanted) && cJSON_IsArray(live))
		return project_list(wanted, live, whole);
	return json_copy(live);
}

cJSON *owned_fields(const cJSON *wanted, const cJSON *live)
{
	return project(wanted, live, false);
}

void yield_replicas(cJSON *wanted, const cJSON *live)
{
	JSON_EACH(writer, live, "metadata.managedFields")
		if (json_get(writer, "fieldsV1.f:spec.f:replicas") && !json_is(writer, "manager", "slipway"))
			json_set(wanted, "spec.replicas", nullptr);
}
