/* KubeadmConfig: one machine's user-data, written once, and the token that lets it join. */
#include "bootstrap.h"
#include "internal.h"

#include <slipway/cloud/instance.h>
#include <slipway/reconcile/account.h>

/* In the bootstrap Secret until the machine has joined. */
#define TOKEN_KEY "bootstrap-token"
constexpr int TOKEN_CHECK_MS = 600'000;
constexpr int SECRET_POLL_MS = 3000;

/* Replaces each item's {"secret": {"name", "key"}} at `from` by that value at `to`. */
static Error *inline_secrets(Pass *pass, cJSON *items, const char *from, const char *to)
{
	JSON_EACH(item, items, "") {
		g_autoptr(cJSON) source = json_take(item, from), secret = nullptr;
		if (!source)
			continue;
		Ref ref = REF(KIND_SECRET, pass->ref.namespace, json_get_str(source, "secret.name", ""));
		TRY(store_find(pass->store, ref, &secret));
		if (!secret)
			return error_retry_after(error_new(ERR_WAITING, "there is no %s", ref_text(ref).text), SECRET_POLL_MS);
		g_autoptr(GString) value = nullptr;
		TRY(object_secret_value(secret, json_get_str(source, "secret.key", ""), &value));
		if (!g_utf8_validate_len(value->str, value->len, nullptr))
			return error_new(ERR_INVALID, "%s does not hold text: store it as base64, and set the file's encoding",
			                 ref_text(ref).text);
		json_set(item, to, json_str(value->str));
	}
	return nullptr;
}

static Error *add_cluster_keys(Pass *pass, cJSON *spec)
{
	for (const ClusterKey *key = cluster_keys; key->suffix; key++) {
		g_auto(KeyPair) pair = {};
		TRY(cluster_key_read(pass, key, &pair));
		json_set(spec, "files[]", bootstrap_file(key->cert_path, "0640", pair.cert));
		json_set(spec, "files[]", bootstrap_file(key->key_path, "0600", pair.key));
	}
	return nullptr;
}

static Error *prepare_join(Pass *pass, char **token, char **pin)
{
	if (json_get(pass->cluster, "spec.controlPlaneRef") && !control_plane_initialized(pass->cluster))
		return error_new(ERR_WAITING, "the control plane is not up yet");
	g_auto(KeyPair) ca = {};
	TRY(cluster_key_read(pass, &cluster_keys[0], &ca));
	TRY(pki_pin(ca.cert, pin));
	if (!json_get(pass->object, "spec.joinConfiguration.discovery.bootstrapToken.token"))
		*token = tenant_token_new();
	return nullptr;
}

static bool cloud_has_firewalls(const cJSON *machine)
{
	CloudId cloud;
	return !kind_cloud(object_follow(machine, "spec.infrastructureRef").kind, &cloud) ||
	       instance_driver(cloud)->has_firewalls;
}

static Error *create_secret(Pass *pass, const cJSON *machine)
{
	if (!cluster_provisioned(pass->cluster))
		return error_new(ERR_WAITING, "the cluster has no endpoint yet");
	g_autoptr(cJSON) spec = kubeadm_normalized(json_get(pass->object, "spec"));
	KubeadmNode node = {
		.spec = spec,
		.cluster = pass->cluster,
		.name = object_name(machine),
		.version = json_get_str(machine, "spec.version", nullptr),
		.control_plane = machine_in_control_plane(machine),
		.first = machine_in_control_plane(machine) && object_annotation(machine, ANNOTATION_FIRST),
	};
	if (node.version || node.first)
		TRY(kubeadm_check_version(node.version));
	g_autofree char *token = nullptr, *pin = nullptr;
	if (!node.first)
		TRY(prepare_join(pass, &token, &pin));
	node.token = token;
	node.pin = pin;
	TRY(inline_secrets(pass, json_get(spec, "files"), "contentFrom", "content"));
	TRY(inline_secrets(pass, json_get(spec, "users"), "passwdFrom", "passwd"));
	if (node.control_plane)
		TRY(add_cluster_keys(pass, spec));
	g_autoptr(GString) text = nullptr;
	TRY(bootstrap_render(&node, !cloud_has_firewalls(machine), &text));
	return create_cluster_secret(pass, pass->ref.name,
	                             JSON_OBJECT({ "value", json_base64(text->str) },
	                                         { "format", json_base64(json_get_str(spec, "format", "cloud-config")) },
	                                         { TOKEN_KEY, json_base64(token) }));
}

static Error *find_secret(Pass *pass, cJSON **out)
{
	const char *name = json_get_str(pass->object, "status.dataSecretName", pass->ref.name);
	return store_find(pass->store, REF(KIND_SECRET, pass->ref.namespace, name), out);
}

static Error *ensure_user_data(Pass *pass)
{
	g_autoptr(cJSON) machine = nullptr, secret = nullptr;
	TRY(owning_machine(pass, &machine));
	TRY(find_secret(pass, &secret));
	if (json_get(machine, "spec.providerID"))
		return nullptr;
	if (secret && object_owner(secret, KIND_KUBEADM_CONFIG).name == nullptr)
		return error_new(ERR_FAILED, "Secret %s is in the way of its user-data", object_name(secret));
	return secret ? nullptr : create_secret(pass, machine);
}

static Error *ensure_token(Pass *pass)
{
	g_autoptr(cJSON) machine = nullptr, secret = nullptr;
	TRY(find_secret(pass, &secret));
	if (!json_get(secret, "data." TOKEN_KEY))
		return nullptr;
	g_autoptr(GString) token = nullptr;
	Store *tenant = nullptr;
	TRY(object_secret_value(secret, TOKEN_KEY, &token));
	TRY(owning_machine(pass, &machine));
	if (object_deleting(pass->cluster))
		return error_new(ERR_WAITING, "the cluster is being deleted");
	TRY(tenant_of(pass, &tenant));
	if (machine_node(machine) || object_deleting(machine)) {
		TRY(tenant_token_remove(tenant, token->str));
		return patch_other(pass->store, secret, JSON_OBJECT({ "data." TOKEN_KEY, json_null() }));
	}
	pass_again_in(pass, TOKEN_CHECK_MS);
	g_autofree char *description = g_strconcat("For Machine ", object_name(machine), nullptr);
	return tenant_token_ensure(tenant, token->str, description);
}

/* Naming the Secret is what lets the instance be made, so it comes after the token. */
static void report(Pass *pass, const Error *outcome)
{
	json_set(pass->status, "observedGeneration", json_copy(json_get(pass->object, "metadata.generation")));
	pass_condition_from(pass, "Ready", "Ready", outcome);
	if (outcome || json_get(pass->status, "dataSecretName"))
		return;
	json_set(pass->status, "dataSecretName", json_str(pass->ref.name));
	json_set(pass->status, object_is_v1beta1(pass->object) ? "ready" : "initialization.dataSecretCreated",
	         json_bool(true));
}

const Reconciler kubeadm_config_reconciler = {
	.kind = KIND_KUBEADM_CONFIG,
	.steps =
	    (const Step[]){
	        { .name = "User-data", .ensure = ensure_user_data },
	        { .name = "Token", .ensure = ensure_token },
	        {},
	    },
	.fields = (const char *const[]){ KUBEADM_FIELDS("spec."), nullptr },
	.triggers = (const Trigger[]){ { KIND_MACHINE, wake_machine_parts }, { KIND_CLUSTER, wake_unready }, {} },
	.report = report,
};
