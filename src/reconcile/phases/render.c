/* The built-in steps: when each is wanted, what it reads, and the objects and checksum that come of that. */
#include "internal.h"

#include <slipway/base/asset.h>
#include <slipway/base/text.h>

#define INPUTS(...)                                                                                                    \
	.inputs = (const char *const[])                                                                                    \
	{                                                                                                                  \
		__VA_ARGS__, nullptr                                                                                           \
	}
#define AGENT_ARGUMENTS "spec.template.spec.containers[0].args"

static Error *require_tag(const cJSON *settings, const char *path, const char *field)
{
	if (json_get(settings, path))
		return nullptr;
	return error_new(ERR_FAILED, "slipway knows images up to Kubernetes 1.%d, and this is %s. Set %s",
	                 (int)json_get_int(settings, "release.minor", 0), json_get_str(settings, "version", ""), field);
}

static Error *check_coredns(const cJSON *settings)
{
	return require_tag(settings, "coredns.tag", json_get_str(settings, "dnsTagField", ""));
}

static Error *check_agent(const cJSON *settings)
{
	if (!json_is(settings, "agent.mode", "DaemonSet") && !json_is(settings, "agent.mode", "Deployment"))
		return error_new(ERR_INVALID, "spec.addons.konnectivity.agent.mode must be DaemonSet or Deployment");
	return require_tag(settings, "agent.version", "spec.addons.konnectivity.agent.version");
}

static Error *check_authority(const cJSON *settings)
{
	if (json_get(settings, "authority"))
		return nullptr;
	return error_new(ERR_FAILED, "the admin kubeconfig has no certificate-authority-data to give to joining machines");
}

/* Kamaji patches a text that spells out every default, so to replace or remove one of those is no mistake. */
static Error *patch_kubelet(const cJSON *settings, cJSON *objects)
{
	cJSON *kubelet = json_get(objects, "[0].data.kubelet");
	JSON_EACH(given, settings, "kubeletPatches") {
		g_autoptr(cJSON) patch = JSON_LIST(json_copy(given));
		g_autoptr(Error) err = json_patch_apply(kubelet, patch);
		if (!err || json_is(given, "op", "remove"))
			continue;
		if (json_is(given, "op", "replace")) {
			json_set(patch->child, "op", json_str("add"));
			g_clear_pointer(&err, error_free);
			err = json_patch_apply(kubelet, patch);
		}
		if (err)
			return error_new(ERR_INVALID, "spec.kubernetes.kubelet.configurationJSONPatches: %s %s: %s",
			                 json_get_str(given, "op", ""), json_get_str(given, "path", ""), err->message);
	}
	return nullptr;
}

static Error *finish_agent(const cJSON *settings, cJSON *objects)
{
	const char *mode = json_get_str(settings, "agent.mode", "");
	cJSON *other = json_find(objects, "kind", str_eq(mode, "DaemonSet") ? "Deployment" : "DaemonSet");
	cJSON_Delete(cJSON_DetachItemViaPointer(objects, other));
	/* Of two values for one flag, the agent takes the later. */
	JSON_EACH(argument, settings, "agent.extraArgs")
		json_set(json_find(objects, "kind", mode), AGENT_ARGUMENTS "[]", json_copy(argument));
	return nullptr;
}

const Phase cluster_admins_phase = { .inputs = (const char *const[]){ nullptr } };
const Phase kubeadm_config_phase = { .kubeadm_phase = "upload-config/kubeadm", INPUTS("config") };
const Phase kubelet_config_phase = {
	.kubeadm_phase = "upload-config/kubelet",
	INPUTS("cgroupDriver", "dnsAddresses", "domain", "kubeletPatches", "release.crashLoopBackOff"),
	.finish = patch_kubelet,
};
const Phase bootstrap_token_phase = {
	.kubeadm_phase = "bootstrap-token",
	INPUTS("authority", "endpoint", "release.preferences"),
	.check = check_authority,
};
const Phase coredns_phase = {
	.addon = true,
	.kubeadm_phase = "addon/coredns",
	.kamaji_addon = "coreDNS",
	.hands_off = "controlplane.cluster.x-k8s.io/skip-coredns",
	INPUTS("coredns", "dnsAddresses", "domain", "release.dnsCache", "release.dnsLiveness", "release.dnsReadiness",
	       "release.dnsProbePorts"),
	.check = check_coredns,
};
const Phase kube_proxy_phase = {
	.addon = true,
	.kubeadm_phase = "addon/kube-proxy",
	.kamaji_addon = "kubeProxy",
	.hands_off = "controlplane.cluster.x-k8s.io/skip-kube-proxy",
	INPUTS("proxy", "anyAddress", "pods", "endpoint"),
};
const Phase konnectivity_phase = {
	.addon = true,
	.kamaji_addon = "konnectivity",
	INPUTS("agent", "host"),
	.check = check_agent,
	.finish = finish_agent,
};

bool phase_applies(const Phase *phase, const cJSON *owner)
{
	return !phase->addon || phase->kubeadm_phase || object_is(owner, KIND_TENANT_CONTROL_PLANE);
}

static bool is_skipped(const char *name, const cJSON *owner)
{
	JSON_EACH(entry, owner, "spec.kubeadmConfigSpec.initConfiguration.skipPhases") {
		const char *skipped = json_get_str(entry, "", "");
		if (name && g_str_has_prefix(name, skipped) && strchr("/", name[strlen(skipped)]))
			return true;
	}
	return false;
}

static bool is_taken_over(const Phase *phase, const cJSON *owner)
{
	return phase->hands_off && object_annotation(owner, phase->hands_off);
}

bool phase_wanted(const Phase *phase, const cJSON *owner)
{
	if (object_is(owner, KIND_TENANT_CONTROL_PLANE))
		return !phase->addon || json_get(json_get(owner, "spec.addons"), phase->kamaji_addon);
	return phase_applies(phase, owner) && !is_skipped(phase->kubeadm_phase, owner) && !is_taken_over(phase, owner);
}

/* A phase is never undone, since machines have joined by it. */
bool phase_removable(const Phase *phase, const cJSON *owner)
{
	return phase->addon && !is_taken_over(phase, owner);
}

cJSON *sorted_keys(const cJSON *map)
{
	GList *keys = nullptr;
	JSON_EACH(member, cJSON_IsObject(map) ? map : nullptr, "")
		keys = g_list_prepend(keys, member->string);
	keys = g_list_sort(keys, (GCompareFunc)strcmp);
	cJSON *list = cJSON_CreateArray();
	for (const GList *key = keys; key; key = key->next)
		cJSON_AddItemToArray(list, json_str(key->data));
	g_list_free(keys);
	return list;
}

char *values_digest(const cJSON *map, GChecksumType type)
{
	g_autoptr(cJSON) keys = sorted_keys(map);
	g_autoptr(GChecksum) sum = g_checksum_new(type);
	JSON_EACH(key, keys, "")
		g_checksum_update(sum, (const guchar *)json_get_str(json_member(map, key->valuestring), "", ""), -1);
	return g_strdup(g_checksum_get_string(sum));
}

static void print_documents(cJSON *config_map)
{
	g_autoptr(cJSON) given = json_take(config_map, "data");
	cJSON *data = cJSON_CreateObject();
	JSON_EACH(value, given, "") {
		g_autofree char *text = cJSON_IsString(value) ? g_strdup(value->valuestring) : yaml_print(value);
		json_set_member(data, value->string, json_str(text));
	}
	json_set(config_map, "data", data);
	g_autofree char *hash = values_digest(data, G_CHECKSUM_SHA256);
	if (object_annotation(config_map, KUBEADM_HASH))
		json_set(config_map, ANNOTATION_PATH(KUBEADM_HASH), json_strf("sha256:%s", hash));
}

Bundle *bundle_new(const char *step, const char *set)
{
	Bundle *bundle = g_new(Bundle, 1);
	*bundle = (Bundle){ .name = set ? g_strconcat(SET_PREFIX, set, nullptr) : g_strdup(step), .step = step };
	return bundle;
}

void bundle_free(Bundle *bundle)
{
	cJSON_Delete(bundle->objects);
	cJSON_Delete(bundle->former);
	cJSON_Delete(bundle->sources);
	cJSON_Delete(bundle->confidential);
	g_free(bundle->checksum);
	g_free(bundle->inputs);
	g_free(bundle->name);
	g_free(bundle);
}

const cJSON *phase_template(const Step *step)
{
	g_autofree char *name = g_strdup_printf("reconcile/phases/templates/%s.yaml", step->name);
	return asset_yaml(name);
}

Bundle *phase_off(const Step *step)
{
	Bundle *bundle = bundle_new(step->name, nullptr);
	bundle->former = json_copy(phase_template(step));
	return bundle;
}

Error *phase_render(const Step *step, const cJSON *settings, Bundle **out)
{
	const Phase *phase = step->data;
	if (phase->check)
		TRY(phase->check(settings));
	/* The template sees nothing else, so the checksum cannot miss an input. */
	g_autoptr(cJSON) inputs = cJSON_CreateObject();
	for (const char *const *path = phase->inputs; *path; path++)
		if (json_get(settings, *path))
			json_set(inputs, *path, json_copy(json_get(settings, *path)));
	g_autoptr(Bundle) bundle = bundle_new(step->name, nullptr);
	TRY(template_fill(phase_template(step), inputs, &bundle->objects));
	if (phase->finish)
		TRY(phase->finish(inputs, bundle->objects));
	JSON_EACH(object, bundle->objects, "")
		if (object_is(object, KIND_CONFIG_MAP))
			print_documents(object);
	g_autofree char *inputs_text = json_print_canonical(inputs), *template = json_print_canonical(phase_template(step));
	g_autofree char *both = g_strconcat(inputs_text, template, nullptr);
	bundle->inputs = text_sha256(inputs_text);
	bundle->checksum = text_sha256(both);
	*out = g_steal_pointer(&bundle);
	return nullptr;
}
