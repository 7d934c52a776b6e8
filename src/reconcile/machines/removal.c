/* Hooks, draining and volumes: what a Machine waits for before its instance is deleted. */
#include "internal.h"

#include <slipway/engine/risk.h>

constexpr int POLL_MS = 2000;
/* After this, Pods that are still stopping are as much in the way as those that refuse. */
constexpr int STOPPING_PATIENCE_S = 600;
constexpr int BLIP_PATIENCE_S = 20;
#define HOOK_SUFFIX ".delete.hook.machine.cluster.x-k8s.io"

Error *cluster_lives_on(Pass *pass, bool *out)
{
	*out = pass->cluster && !object_deleting(pass->cluster);
	Ref owner = object_owner(pass->object, KIND_KUBEADM_CONTROL_PLANE);
	g_autoptr(cJSON) control_plane = nullptr;
	if (*out && owner.name) {
		TRY(store_find(pass->store, owner, &control_plane));
		*out = control_plane && !object_deleting(control_plane);
	}
	return nullptr;
}

Error *instance_going(Pass *pass, bool *out)
{
	g_autoptr(cJSON) instance = nullptr;
	TRY(store_find(pass->store, object_follow(pass->object, "spec.infrastructureRef"), &instance));
	*out = !instance || object_deleting(instance);
	return nullptr;
}

static int64_t seconds_deleting(const Pass *pass)
{
	return clock_unix() - clock_parse(json_get_str(pass->object, "metadata.deletionTimestamp", nullptr));
}

bool removal_timed_out(const Pass *pass, const char *field, int64_t fallback_s)
{
	g_autofree char *old_path = g_strconcat("spec.", field, nullptr);
	g_autofree char *path = g_strconcat("spec.deletion.", field, "Seconds", nullptr);
	const char *duration = json_get_str(pass->object, old_path, nullptr);
	int64_t limit_s =
	    duration ? clock_parse_duration_ms(duration) / 1000 : json_get_int(pass->object, path, fallback_s);
	return limit_s > 0 && seconds_deleting(pass) >= limit_s;
}

Error *removal_blocked(Pass *pass, Error *cause, const char *risk, const char *skipping)
{
	g_autoptr(Error) held = cause;
	if (error_is(held, ERR_CONFLICT) || error_is(held, ERR_CANCELLED))
		return g_steal_pointer(&held);
	int retry_ms = MAX(held->retry_after_ms, POLL_MS);
	/* A control plane that is changing drops a connection now and then. */
	bool blip = error_is(held, ERR_UNAVAILABLE) && held->http_status != 429 && seconds_deleting(pass) < BLIP_PATIENCE_S;
	if (pass->managed && (!pass->requested || (blip && !pass->gate->dry_run)))
		return error_retry_after(error_new(ERR_WAITING, "%s", held->message), retry_ms);
	Error *refusal = pass_consent(pass, risk, "%s Machine %s, although %s", skipping, pass->ref.name, held->message);
	if (!refusal)
		pass_note(pass, "skipped: %s", held->message);
	return error_retry_after(refusal, retry_ms);
}

/* Whether there is still something on the machine to be careful of. */
static Error *care_is_owed(Pass *pass, bool *out)
{
	bool lives_on = false, going = false;
	TRY(cluster_lives_on(pass, &lives_on));
	if (lives_on)
		TRY(instance_going(pass, &going));
	*out = lives_on && !going;
	return nullptr;
}

static Error *await_hooks(Pass *pass)
{
	JSON_EACH(hook, pass->object, "metadata.annotations") {
		if (!g_str_has_prefix(hook->string, pass->step->data) || str_eq(hook->string, HOOK_ETCD))
			continue;
		bool owed = false;
		TRY(care_is_owed(pass, &owed));
		const char *owner = json_get_str(hook, "", "");
		if (owed)
			TRY(removal_blocked(
			    pass,
			    error_new(ERR_WAITING, "the hook %s%s%s has not finished", hook->string, *owner ? " of " : "", owner),
			    RISK_SKIP_HOOK, "Go on deleting"));
	}
	return nullptr;
}

static bool node_is_lost(const cJSON *node)
{
	return json_is(object_condition(node, "Ready"), "status", "Unknown");
}

static bool pod_stays(const cJSON *pod, const cJSON *node)
{
	return object_annotation(pod, "kubernetes.io/config.mirror") || object_owner(pod, KIND_DAEMON_SET).name ||
	       str_eq(object_label(pod, "cluster.x-k8s.io/drain"), "skip") ||
	       /* No kubelet is there to confirm that it has stopped. */
	       (object_deleting(pod) && node_is_lost(node));
}

static Error *evict(Store *tenant, const cJSON *pod)
{
	g_autofree char *pod_path = nullptr;
	TRY(store_path(tenant, object_ref(pod), &pod_path));
	g_autofree char *path = g_strconcat(pod_path, "/eviction", nullptr);
	g_autoptr(cJSON) eviction = JSON_OBJECT({ "apiVersion", json_str("policy/v1") }, { "kind", json_str("Eviction") },
	                                        { "metadata.name", json_str(object_name(pod)) },
	                                        { "metadata.namespace", json_str(object_namespace(pod)) });
	g_autoptr(GString) reply = nullptr;
	Error *err = store_request(tenant, "POST", path, nullptr, eviction, &reply);
	if (err && err->http_status == 404)
		g_clear_pointer(&err, error_free);
	return error_wrap(err, "%s cannot be evicted", ref_text(object_ref(pod)).text);
}

/* Evicts all that it can. *stopping counts the Pods that are on their way. */
static Error *evict_pods(Store *tenant, const cJSON *node, int *stopping)
{
	TRY(patch_other(tenant, node, JSON_OBJECT({ "spec.unschedulable", json_bool(true) })));
	g_autofree char *fields = g_strconcat("spec.nodeName=", object_name(node), nullptr);
	g_autoptr(cJSON) pods = nullptr;
	TRY(store_list(tenant, QUERY(.kind = KIND_POD, .fields = fields, .metadata_only = true), &pods));
	Error *first_refusal = nullptr;
	JSON_EACH(pod, pods, "") {
		if (pod_stays(pod, node))
			continue;
		++*stopping;
		Error *err = object_deleting(pod) ? nullptr : evict(tenant, pod);
		if (first_refusal)
			error_free(err);
		else
			first_refusal = err;
	}
	return first_refusal;
}

static Error *check_volumes(Store *, const cJSON *node, int *detaching)
{
	*detaching = node_is_lost(node) ? 0 : json_count(node, "status.volumesAttached");
	return nullptr;
}

/* Something that has to leave the Node. */
typedef struct {
	Error *(*clear)(Store *tenant, const cJSON *node, int *left);
	const char *exemption, *timeout; /* the Machine's annotation and field that waive it */
	const char *left, *skipping;
} Clearance;

static Error *try_clearance(Pass *pass, const Clearance *clearance, int *left)
{
	Store *tenant = nullptr;
	g_autoptr(cJSON) node = nullptr;
	TRY(tenant_of(pass, &tenant));
	TRY(store_find(tenant, REF(KIND_NODE, "", machine_node(pass->object)), &node));
	return node ? clearance->clear(tenant, node, left) : nullptr;
}

static Error *clear_node(Pass *pass)
{
	const Clearance *clearance = pass->step->data;
	bool owed = false;
	TRY(care_is_owed(pass, &owed));
	if (!owed || !machine_node(pass->object) || object_annotation(pass->object, ANNOTATION_ETCD_REMOVED) ||
	    object_annotation(pass->object, clearance->exemption) || removal_timed_out(pass, clearance->timeout, 0))
		return nullptr;
	int left = 0;
	Error *err = try_clearance(pass, clearance, &left);
	if (!err && left) {
		err = error_retry_after(error_new(ERR_WAITING, "%s: %d", clearance->left, left), POLL_MS / 4);
		if (seconds_deleting(pass) < STOPPING_PATIENCE_S)
			return err;
	}
	return err ? removal_blocked(pass, err, RISK_SKIP_EVICTION, clearance->skipping) : nullptr;
}

static const Clearance pods = {
	.clear = evict_pods,
	.exemption = "machine.cluster.x-k8s.io/exclude-node-draining",
	.timeout = "nodeDrainTimeout",
	.left = "Pods are still stopping",
	.skipping = "Stop without evicting them the Pods on",
};

static const Clearance volumes = {
	.clear = check_volumes,
	.exemption = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach",
	.timeout = "nodeVolumeDetachTimeout",
	.left = "volumes are still attached",
	.skipping = "Go on deleting",
};

const Step removal_steps[] = {
	{ .name = "etcd member", .cleanup = remove_etcd_member },
	{ .name = "Pre-terminate hooks", .cleanup = await_hooks, .data = "pre-terminate" HOOK_SUFFIX },
	{ .name = "Volumes", .cleanup = clear_node, .data = &volumes },
	{ .name = "Drain", .cleanup = clear_node, .data = &pods },
	{ .name = "Quorum", .cleanup = await_quorum },
	{ .name = "Pre-drain hooks", .cleanup = await_hooks, .data = "pre-drain" HOOK_SUFFIX },
	{},
};
