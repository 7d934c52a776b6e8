/* From a group's templates to a Machine and its parts. */
#include "internal.h"
#include "kubeadm.h"

#include <slipway/base/text.h>

constexpr int TEMPLATE_POLL_MS = 3000;
/* Secrets' values are not watched. */
constexpr int SECRET_POLL_MS = 60'000;
constexpr int SUFFIX_LENGTH = 5;
/* With the suffix, a name still fits a host name and a label's value. */
constexpr int LONGEST_PREFIX = 57;
#define BOOTSTRAP_GROUP "bootstrap.cluster.x-k8s.io"

static void blueprint_clear(void *scope)
{
	Blueprint *blueprint = scope;
	cJSON_Delete(blueprint->infrastructure);
	cJSON_Delete(blueprint->bootstrap);
	g_free(blueprint->checksum);
	*blueprint = (Blueprint){};
}

static const ScopeType blueprint_scope = { sizeof(Blueprint), .clear = blueprint_clear };

static bool is_control_plane(const Pass *pass)
{
	return object_is(pass->object, KIND_KUBEADM_CONTROL_PLANE);
}

static cJSON *api_version_like(const cJSON *object, const char *group)
{
	return json_strf("%s/%s", group, object_is_v1beta1(object) ? "v1beta1" : "v1beta2");
}

static Error *read_required(Pass *pass, Ref ref, const char *what, cJSON **out)
{
	if (!ref.name)
		return error_new(ERR_INVALID, "it names no %s", what);
	TRY(store_find(pass->store, ref, out));
	return *out ? nullptr
	            : error_retry_after(error_new(ERR_WAITING, "there is no %s", ref_text(ref).text), TEMPLATE_POLL_MS);
}

static Error *read_template(Pass *pass, Ref ref, const char *what, cJSON **out)
{
	if (ref.name && !g_str_has_suffix(kind_name(ref.kind), "Template"))
		return error_new(ERR_INVALID, "%s is not a template", ref_text(ref).text);
	TRY(read_required(pass, ref, what, out));
	return take_ownership(pass, *out, pass->cluster, false);
}

/* *user_data is what of it goes into the checksum. */
static Error *read_bootstrap(Pass *pass, Blueprint *blueprint, cJSON **user_data)
{
	Ref template = object_follow(pass->object, "spec.template.spec.bootstrap.configRef");
	if (is_control_plane(pass)) {
		blueprint->bootstrap =
		    JSON_OBJECT({ "apiVersion", api_version_like(pass->object, BOOTSTRAP_GROUP) },
		                { "kind", json_str("KubeadmConfigTemplate") },
		                { "spec.template.spec", json_copy(json_get(pass->object, "spec.kubeadmConfigSpec")) });
	} else if (template.name) {
		TRY(read_template(pass, template, "bootstrap template", &blueprint->bootstrap));
	} else {
		const char *name = json_get_str(pass->object, "spec.template.spec.bootstrap.dataSecretName", nullptr);
		g_autoptr(cJSON) secret = nullptr;
		TRY(read_required(pass, REF(KIND_SECRET, pass->ref.namespace, name), "configRef or dataSecretName", &secret));
		pass_again_in(pass, SECRET_POLL_MS);
		*user_data = json_take(secret, "data.value");
		return *user_data ? nullptr : error_new(ERR_FAILED, "Secret %s has no key \"value\"", name);
	}
	*user_data = kubeadm_normalized(json_get(blueprint->bootstrap, "spec.template.spec"));
	return nullptr;
}

static const char *group_version(const Pass *pass)
{
	return json_get_str(pass->object, is_control_plane(pass) ? "spec.version" : "spec.template.spec.version", nullptr);
}

/* It covers what the user wrote, and nothing that slipway adds: a newer slipway must come to the same sum. */
static char *checksum_of(const Pass *pass, const Blueprint *blueprint, cJSON *user_data)
{
	g_autoptr(cJSON) inputs = JSON_OBJECT(
	    { "version", json_str(group_version(pass)) }, { "userData", user_data },
	    { "infrastructure", kubeadm_normalized(json_get(blueprint->infrastructure, "spec.template.spec")) });
	/* What a schema fills in, and what changes nothing on a machine. */
	if (json_is(inputs, "infrastructure.interfaceGeneration", "legacy_config"))
		json_set(inputs, "infrastructure.interfaceGeneration", nullptr);
	if (json_is(inputs, "userData.format", "cloud-config"))
		json_set(inputs, "userData.format", nullptr);
	g_autofree char *text = json_print_canonical(inputs);
	return text_sha256(text);
}

Error *blueprint_of(Pass *pass, const Blueprint **out)
{
	Blueprint *blueprint = pass_scope(pass, &blueprint_scope);
	if (!blueprint->checksum) {
		blueprint_clear(blueprint);
		cJSON *user_data = nullptr;
		TRY(read_template(pass, group_infrastructure(pass->object), "infrastructureRef", &blueprint->infrastructure));
		TRY(read_bootstrap(pass, blueprint, &user_data));
		blueprint->checksum = checksum_of(pass, blueprint, user_data);
	}
	*out = blueprint;
	return nullptr;
}

/* The metadata and spec that the group gives each of its Machines. */
static cJSON *skeleton_of(const Pass *pass)
{
	const cJSON *template = json_get(pass->object, is_control_plane(pass) ? "spec.machineTemplate" : "spec.template");
	bool flat = is_control_plane(pass) && object_is_v1beta1(pass->object);
	const char *cluster = object_name(pass->cluster);
	cJSON *machine =
	    JSON_OBJECT({ "metadata.labels", json_copy(json_get(template, "metadata.labels")) },
	                { "metadata.annotations", json_copy(json_get(template, "metadata.annotations")) },
	                { LABEL_PATH(LABEL_CLUSTER_NAME), json_str(cluster) },
	                { "spec", json_copy(json_get(template, flat ? "" : "spec")) },
	                { "spec.clusterName", json_str(cluster) }, { "spec.version", json_str(group_version(pass)) });
	json_set(machine, "spec.metadata", nullptr);
	if (is_control_plane(pass))
		json_set(machine, LABEL_PATH(LABEL_CONTROL_PLANE), json_str(""));
	if (strlen(pass->ref.name) <= LONGEST_PREFIX + 1 + SUFFIX_LENGTH)
		json_set(machine,
		         is_control_plane(pass) ? LABEL_PATH("cluster.x-k8s.io/control-plane-name")
		                                : LABEL_PATH("cluster.x-k8s.io/set-name"),
		         json_str(pass->ref.name));
	return machine;
}

static cJSON *kind_made_from(const cJSON *template)
{
	const char *kind = json_get_str(template, "kind", "");
	return json_strf("%.*s", (int)(strlen(kind) - strlen("Template")), kind);
}

static cJSON *part_reference(const Pass *pass, const cJSON *template, const char *name)
{
	cJSON *reference = JSON_OBJECT({ "kind", kind_made_from(template) }, { "name", json_str(name) });
	if (object_is_v1beta1(pass->object)) {
		json_set(reference, "apiVersion", json_copy(json_get(template, "apiVersion")));
		json_set(reference, "namespace", json_str(pass->ref.namespace));
	} else {
		json_set(reference, "apiGroup", json_str(kind_group(object_kind(template))));
	}
	return reference;
}

static cJSON *part_from(const cJSON *template, const cJSON *machine, const char *name)
{
	cJSON *part =
	    JSON_OBJECT({ "apiVersion", json_copy(json_get(template, "apiVersion")) }, { "kind", kind_made_from(template) },
	                { "metadata", json_copy(json_get(template, "spec.template.metadata")) },
	                { "metadata.name", json_str(name) }, { "metadata.namespace", json_str(object_namespace(machine)) },
	                { "metadata.ownerReferences[]", object_as_owner(machine, true) });
	/* Schemas refuse an empty spec, or an empty part of one. */
	g_autoptr(cJSON) spec = json_copy(json_get(template, "spec.template.spec"));
	if (spec && spec->child)
		json_set(part, "spec", g_steal_pointer(&spec));
	g_autoptr(cJSON) labels = JSON_OBJECT({ "metadata.labels", json_copy(json_get(machine, "metadata.labels")) });
	json_merge(&part, labels);
	if (*object_name(template)) {
		json_set(part, ANNOTATION_PATH("cluster.x-k8s.io/cloned-from-name"), json_str(object_name(template)));
		json_set(part, ANNOTATION_PATH("cluster.x-k8s.io/cloned-from-groupkind"), json_str(object_kind(template)));
	}
	return part;
}

static Error *ensure_part(Pass *pass, const cJSON *machine, const char *path, bool bootstrap)
{
	Ref ref = object_follow(machine, path);
	g_autoptr(cJSON) existing = nullptr;
	TRY(store_find(pass->store, ref, &existing));
	if (existing || !ref.name)
		return nullptr;
	const Blueprint *blueprint = nullptr;
	TRY(blueprint_of(pass, &blueprint));
	const cJSON *template = bootstrap ? blueprint->bootstrap : blueprint->infrastructure;
	if (!template)
		return nullptr;
	g_autoptr(cJSON) part = part_from(template, machine, ref.name);
	return store_create(pass->store, part, nullptr);
}

static Error *ensure_parts(Pass *pass, const cJSON *machine)
{
	TRY(ensure_part(pass, machine, "spec.infrastructureRef", false));
	return ensure_part(pass, machine, "spec.bootstrap.configRef", true);
}

/* The Machine comes before its parts, so that a crash leaves nothing without an owner. */
Error *blueprint_make_machine(Pass *pass, cJSON *annotations)
{
	g_autoptr(cJSON) extra = JSON_OBJECT({ "metadata.annotations", annotations });
	const Blueprint *blueprint = nullptr;
	TRY(blueprint_of(pass, &blueprint));
	g_autofree char *suffix = pki_random(SUFFIX_LENGTH);
	g_autofree char *name = g_strdup_printf("%.*s-%s", LONGEST_PREFIX, pass->ref.name, suffix);
	g_strdelimit(name, ".", '-');

	g_autoptr(cJSON) machine = skeleton_of(pass);
	json_merge(&machine, extra);
	json_set(machine, "apiVersion", api_version_like(pass->object, kind_group(KIND_MACHINE)));
	json_set(machine, "kind", json_str("Machine"));
	json_set(machine, "metadata.name", json_str(name));
	json_set(machine, "metadata.namespace", json_str(pass->ref.namespace));
	json_set(machine, "metadata.ownerReferences[]", object_as_owner(pass->object, true));
	json_set(machine, "metadata.finalizers[]", json_str(FINALIZER_MACHINE));
	json_set(machine, "spec.infrastructureRef", part_reference(pass, blueprint->infrastructure, name));
	if (blueprint->bootstrap)
		json_set(machine, "spec.bootstrap",
		         JSON_OBJECT({ "configRef", part_reference(pass, blueprint->bootstrap, name) }));
	g_autoptr(cJSON) created = nullptr;
	TRY(store_create(pass->store, machine, &created));
	return ensure_parts(pass, created);
}

Error *blueprint_tend_machine(Pass *pass, const cJSON *machine)
{
	static const char *const in_place[] = { "metadata.labels", "spec.deletion", "spec.nodeDrainTimeout",
		                                    "spec.nodeDeletionTimeout", "spec.nodeVolumeDetachTimeout" };
	g_autoptr(cJSON) skeleton = skeleton_of(pass);
	cJSON *patch = cJSON_CreateObject();
	for (size_t i = 0; i < G_N_ELEMENTS(in_place); i++)
		if (json_count(skeleton, in_place[i]) || json_get_str(skeleton, in_place[i], nullptr))
			json_set(patch, in_place[i], json_take(skeleton, in_place[i]));
	/* A hook that its owner has taken off a deleting machine must stay off. */
	if (!object_deleting(machine) && json_count(skeleton, "metadata.annotations"))
		json_set(patch, "metadata.annotations", json_take(skeleton, "metadata.annotations"));
	TRY(patch_other(pass->store, machine, patch));
	return object_deleting(machine) || json_get(machine, "spec.providerID") ? nullptr : ensure_parts(pass, machine);
}

cJSON *checksum_patch(const char *checksum)
{
	return JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_CHECKSUM), json_str(checksum) });
}
