/* Taking a control-plane machine out of etcd, by running etcdctl in Pods on a machine that stays. etcd's image has no
 * shell, so one Pod lists the members and another removes one. */
#include "internal.h"

#include <slipway/base/asset.h>
#include <slipway/engine/risk.h>

constexpr int POD_POLL_MS = 500;
constexpr int POD_PATIENCE_S = 120;
#define SKIPPING "Risk etcd's quorum by leaving in it"

Error *etcd_check_member(Store *tenant, const cJSON *machine, char **image)
{
	g_autofree char *name = g_strconcat("etcd-", machine_node(machine), nullptr);
	g_autoptr(cJSON) pod = nullptr;
	TRY(store_find(tenant, REF(KIND_POD, "kube-system", name), &pod));
	if (!json_is(object_condition(pod, "Ready"), "status", "True"))
		return error_new(ERR_WAITING, "etcd on Machine %s is not ready", object_name(machine));
	if (image)
		*image = g_strdup(json_get_str(pod, "spec.containers[0].image", ""));
	return nullptr;
}

/* One that never got an instance, or whose control plane never came up, is in no etcd. */
static Error *may_be_member(Pass *pass, bool *out)
{
	*out = false;
	if (!machine_in_control_plane(pass->object) || !json_get(pass->object, "spec.providerID") ||
	    object_annotation(pass->object, ANNOTATION_ETCD_REMOVED))
		return nullptr;
	bool lives_on = false, going = false;
	g_autoptr(cJSON) control_plane = nullptr;
	TRY(cluster_lives_on(pass, &lives_on));
	TRY(instance_going(pass, &going));
	TRY(store_find(pass->store, object_owner(pass->object, KIND_KUBEADM_CONTROL_PLANE), &control_plane));
	bool initialized = control_plane_initialized(control_plane) || control_plane_initialized(pass->cluster) ||
	                   machine_node(pass->object);
	bool done_upstream = !pass->managed && going && !object_annotation(pass->object, HOOK_ETCD);
	*out = lives_on && control_plane && initialized && !done_upstream &&
	       !json_get(control_plane, "spec.kubeadmConfigSpec.clusterConfiguration.etcd.external");
	return nullptr;
}

/* One that is unwell goes ahead, since the quorum of a well one may be waiting for just that. */
static bool leaves_before(const cJSON *a, bool a_well, const cJSON *b, bool b_well)
{
	if (object_annotation(a, ANNOTATION_ETCD_REMOVED))
		return true;
	if (a_well != b_well)
		return b_well;
	int order =
	    strcmp(json_get_str(a, "metadata.deletionTimestamp", ""), json_get_str(b, "metadata.deletionTimestamp", ""));
	return order ? order < 0 : strcmp(object_name(a), object_name(b)) < 0;
}

typedef struct {
	char *node, *image;
} Survivor;

static void survivor_clear(Survivor *survivor)
{
	g_free(survivor->node);
	g_free(survivor->image);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survivor, survivor_clear)

/* Succeeds if it is this machine's turn, and most of the members that remain are well. */
static Error *find_survivor(Pass *pass, Survivor *out)
{
	Store *tenant = nullptr;
	g_autoptr(cJSON) machines = nullptr;
	TRY(tenant_of(pass, &tenant));
	TRY(list_in_cluster(pass, KIND_MACHINE, &machines));
	g_autofree char *own_image = nullptr;
	if (machine_node(pass->object))
		TRY(error_ignore(etcd_check_member(tenant, pass->object, &own_image), ERR_WAITING));
	int remaining = 0, well = 0;
	JSON_EACH(other, machines, "") {
		if (!machine_in_control_plane(other) || !machine_node(other) || str_eq(object_uid(other), pass->uid))
			continue;
		g_autofree char *image = nullptr;
		TRY(error_ignore(etcd_check_member(tenant, other, &image), ERR_WAITING));
		if (object_deleting(other) && leaves_before(other, image != nullptr, pass->object, own_image != nullptr))
			return error_new(ERR_WAITING, "Machine %s leaves the control plane first", object_name(other));
		remaining++;
		well += image != nullptr;
		if (image && (!out->node || !object_deleting(other))) {
			str_replace(&out->node, g_strdup(machine_node(other)));
			str_replace(&out->image, g_steal_pointer(&image));
		}
	}
	if (!remaining)
		return error_new(ERR_WAITING, "it is the last control-plane machine, and holds the cluster's only etcd");
	if (well <= remaining / 2)
		return error_new(ERR_WAITING, "only %d of the %d etcd members that would remain are ready", well, remaining);
	return nullptr;
}

static Error *record_removal(Pass *pass)
{
	return pass_patch(pass, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_ETCD_REMOVED), json_str("true") }));
}

/* Its API server will go on taking connections when its etcd is gone, and answer none of them. */
static Error *leave_balancer(Pass *pass)
{
	g_autoptr(cJSON) instance = nullptr;
	TRY(store_find(pass->store, object_follow(pass->object, "spec.infrastructureRef"), &instance));
	if (!instance || !pass->managed)
		return nullptr;
	return patch_other(pass->store, instance, JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_LEAVING), json_str("true") }));
}

Error *await_quorum(Pass *pass)
{
	bool member = false;
	TRY(may_be_member(pass, &member));
	if (!member)
		return nullptr;
	g_auto(Survivor) survivor = {};
	Error *err = find_survivor(pass, &survivor);
	return err ? removal_blocked(pass, err, RISK_SKIP_ETCD, SKIPPING) : leave_balancer(pass);
}

static char *pod_name(const Pass *pass, const char *verb)
{
	return g_strdup_printf("slipway-etcd-%s-%.8s", verb, pass->uid);
}

static Error *delete_pods(Pass *pass, Store *tenant)
{
	g_autofree char *list = pod_name(pass, "list"), *remove = pod_name(pass, "remove");
	TRY(store_delete(tenant, REF(KIND_POD, "kube-system", remove), nullptr, DELETE_BACKGROUND));
	return store_delete(tenant, REF(KIND_POD, "kube-system", list), nullptr, DELETE_BACKGROUND);
}

static Error *read_log(Store *tenant, const cJSON *pod, GString **out)
{
	g_autofree char *pod_path = nullptr;
	TRY(store_path(tenant, object_ref(pod), &pod_path));
	g_autofree char *path = g_strconcat(pod_path, "/log?limitBytes=65536", nullptr);
	return store_request(tenant, "GET", path, "*/*", nullptr, out);
}

/* Runs `etcdctl member VERB [ID]`, leaving *finished null until it has succeeded. */
static Error *run_etcdctl(Pass *pass, Store *tenant, const char *verb, const char *id, cJSON **finished)
{
	g_autofree char *name = pod_name(pass, verb);
	g_autoptr(cJSON) pod = nullptr;
	TRY(store_find(tenant, REF(KIND_POD, "kube-system", name), &pod));
	if (!pod) {
		g_auto(Survivor) survivor = {};
		TRY(find_survivor(pass, &survivor));
		g_autoptr(cJSON) values =
		    JSON_OBJECT({ "name", json_str(name) }, { "node", json_str(survivor.node) },
		                { "image", json_str(survivor.image) }, { "verb", json_str(verb) }, { "id", json_str(id) });
		TRY(template_render("reconcile/machines/etcdctl.yaml", values, &pod));
		return store_create(tenant, pod, nullptr);
	}
	if (object_deleting(pod))
		return nullptr;
	if (json_is(pod, "status.phase", "Succeeded")) {
		*finished = g_steal_pointer(&pod);
		return nullptr;
	}
	if (!json_is(pod, "status.phase", "Failed") && clock_unix() - created_at(pod) < POD_PATIENCE_S)
		return nullptr;
	/* The next try starts from a new list. */
	TRY(delete_pods(pass, tenant));
	g_autofree char *said =
	    g_strdup(json_get_str(pod, "status.containerStatuses[0].state.terminated.message", "it did not finish"));
	return error_new(ERR_FAILED, "etcdctl member %s failed: %s", verb, g_strchomp(said));
}

/* A member that was added but never started has no name, and a Node that was never seen may have had any. */
static bool is_this_member(const cJSON *machine, const char *name, const char *peer_url)
{
	if (*name && machine_node(machine))
		return str_eq(name, machine_node(machine));
	if (str_eq(name, object_name(machine)))
		return true;
	JSON_EACH(address, machine, "status.addresses") {
		g_autofree char *host = g_strdup_printf("//%s:", json_get_str(address, "address", ""));
		if (strstr(peer_url, host))
			return true;
	}
	return false;
}

/* Lines read "ID, STATUS, NAME, PEER URL, CLIENT URL, LEARNER". *id stays null when the machine is not among them. */
static Error *find_member(const cJSON *machine, const char *listing, char **id)
{
	g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
	int members = 0;
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ", ", -1);
		if (g_strv_length(fields) < 5 || !*fields[0] || fields[0][strspn(fields[0], "0123456789abcdef")])
			continue;
		members++;
		if (is_this_member(machine, fields[2], fields[3]))
			str_replace(id, g_strdup(fields[0]));
	}
	return members ? nullptr : error_new(ERR_FAILED, "etcdctl listed no members");
}

static Error *try_removal(Pass *pass, bool *done)
{
	Store *tenant = nullptr;
	TRY(tenant_of(pass, &tenant));
	g_autoptr(cJSON) listed = nullptr, removed = nullptr;
	TRY(run_etcdctl(pass, tenant, "list", nullptr, &listed));
	if (!listed)
		return nullptr;
	g_autoptr(GString) listing = nullptr;
	g_autofree char *id = nullptr;
	TRY(read_log(tenant, listed, &listing));
	TRY(find_member(pass->object, listing->str, &id));
	if (id)
		TRY(run_etcdctl(pass, tenant, "remove", id, &removed));
	*done = !id || removed;
	return *done ? delete_pods(pass, tenant) : nullptr;
}

Error *remove_etcd_member(Pass *pass)
{
	bool member = false, done = false;
	TRY(may_be_member(pass, &member));
	if (!member)
		return nullptr;
	Error *err = try_removal(pass, &done);
	if (err)
		TRY(removal_blocked(pass, err, RISK_SKIP_ETCD, SKIPPING));
	else if (!done)
		return error_retry_after(error_new(ERR_WAITING, "etcdctl is removing it"), POD_POLL_MS);
	return record_removal(pass);
}
