/* Deployments, DaemonSets, Pods and budgets. No container runs: a Pod on a ready Node is ready, or has finished. */
#include "tenant.h"

#define ANNOTATION_LOG "slipway.dev/simulated-log"
constexpr int MOST_PODS = 100;

static bool is_ready(const cJSON *object)
{
	return json_is(object_condition(object, "Ready"), "status", "True");
}

static bool tolerates(const cJSON *pod_spec, const cJSON *node)
{
	JSON_EACH(taint, node, "spec.taints") {
		bool tolerated = json_is(taint, "effect", "PreferNoSchedule");
		JSON_EACH(toleration, pod_spec, "tolerations")
			tolerated |=
			    !json_get(toleration, "key") || json_is(toleration, "key", json_get_str(taint, "key", nullptr));
		if (!tolerated)
			return false;
	}
	return true;
}

/* The Nodes take turns. */
static const cJSON *schedule(const cJSON *pod, const cJSON *nodes)
{
	static guint turn;
	g_autoptr(GPtrArray) fitting = g_ptr_array_new();
	JSON_EACH(node, nodes, "")
		if (is_ready(node) && !json_get_bool(node, "spec.unschedulable", false) &&
		    tolerates(json_get(pod, "spec"), node))
			g_ptr_array_add(fitting, node);
	return fitting->len ? fitting->pdata[turn++ % fitting->len] : nullptr;
}

static void set_state(cJSON *pod, const char *phase, bool ready, cJSON *state)
{
	json_set(pod, "status",
	         JSON_OBJECT(
	             { "phase", json_str(phase) },
	             { "conditions[]",
	               JSON_OBJECT({ "type", json_str("Ready") }, { "status", json_str(ready ? "True" : "False") }) },
	             { "containerStatuses[]",
	               JSON_OBJECT({ "name", json_copy(json_get(pod, "spec.containers[0].name")) },
	                           { "ready", json_bool(ready) }, { "restartCount", json_int(0) }, { "state", state }) }));
}

static void run_to_end(Record *cluster, cJSON *pod)
{
	g_autoptr(GString) log = g_string_new(nullptr);
	const cJSON *command = json_get(pod, "spec.containers[0].command");
	bool succeeded = !json_is(command, "[0]", "etcdctl") || etcd_run(cluster, command, log);
	json_set(pod, ANNOTATION_PATH(ANNOTATION_LOG), log->len ? json_str(log->str) : nullptr);
	set_state(pod, succeeded ? "Succeeded" : "Failed", false,
	          JSON_OBJECT({ "terminated.exitCode", json_int(!succeeded) },
	                      { "terminated.message", succeeded ? nullptr : json_str(log->str) }));
}

const char *workloads_log(const cJSON *pod)
{
	return object_annotation(pod, ANNOTATION_LOG) ?: "This Pod is simulated: no container ran.\n";
}

static void advance_pod(Record *cluster, cJSON *pod, const cJSON *nodes)
{
	const char *bound = json_get_str(pod, "spec.nodeName", nullptr);
	const cJSON *node = bound ? json_find(nodes, "metadata.name", bound) : schedule(pod, nodes);
	if (bound && !node) {
		sim_remove(cluster, object_ref(pod));
		return;
	}
	if (json_is(pod, "status.phase", "Succeeded") || json_is(pod, "status.phase", "Failed"))
		return;
	json_set(pod, "spec.nodeName", node ? json_str(object_name(node)) : nullptr);
	bool removed_member = str_eq(object_label(pod, "component"), "etcd") && !etcd_has(cluster, object_name(node));
	if (!node)
		json_set(pod, "status.phase", json_str("Pending"));
	else if (is_ready(node) && !str_eq(json_get_str(pod, "spec.restartPolicy", "Always"), "Always"))
		run_to_end(cluster, pod);
	else
		set_state(pod, "Running", is_ready(node) && !removed_member, JSON_OBJECT({ "running", cJSON_CreateObject() }));
	sim_put(cluster, json_copy(pod));
}

/* Its name carries the owner's generation, so that a change of the owner replaces it. */
static void want_pod(cJSON *wanted, const cJSON *owner, const char *suffix, const char *node)
{
	cJSON *pod =
	    JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("Pod") },
	                { "metadata.name", json_strf("%s-%d-%s", object_name(owner),
	                                             (int)json_get_int(owner, "metadata.generation", 1), suffix) },
	                { "metadata.namespace", json_str(object_namespace(owner)) },
	                { "metadata.labels", json_copy(json_get(owner, "spec.template.metadata.labels")) },
	                { LABEL_PATH(LABEL_SIMULATED), json_str("true") },
	                { "metadata.ownerReferences[]", object_as_owner(owner, true) },
	                { "spec", json_copy(json_get(owner, "spec.template.spec")) }, { "spec.nodeName", json_str(node) });
	g_autofree char *key = g_strjoin("/", object_namespace(pod), object_name(pod), nullptr);
	json_set_member(wanted, key, pod);
}

static void keep_pods(Record *cluster, const cJSON *deployments, const cJSON *daemon_sets, const cJSON *nodes)
{
	g_autoptr(cJSON) wanted = cJSON_CreateObject(), pods = sim_list(cluster, QUERY(.kind = KIND_POD));
	JSON_EACH(deployment, deployments, "")
		for (int i = 0; i < MIN(json_get_int(deployment, "spec.replicas", 1), MOST_PODS); i++) {
			g_autofree char *suffix = g_strdup_printf("%d", i);
			want_pod(wanted, deployment, suffix, nullptr);
		}
	JSON_EACH(daemon_set, daemon_sets, "")
		JSON_EACH(node, nodes, "")
			if (tolerates(json_get(daemon_set, "spec.template.spec"), node))
				want_pod(wanted, daemon_set, object_name(node), object_name(node));
	JSON_EACH(pod, pods, "") {
		g_autofree char *key = g_strjoin("/", object_namespace(pod), object_name(pod), nullptr);
		const char *node = json_get_str(pod, "spec.nodeName", nullptr);
		bool stranded = node && !json_find(nodes, "metadata.name", node);
		if (object_label(pod, LABEL_SIMULATED) && (stranded || !json_member(wanted, key)))
			sim_remove(cluster, object_ref(pod));
		else
			json_set_member(wanted, key, nullptr);
	}
	JSON_EACH(pod, wanted, "")
		sim_put(cluster, json_copy(pod));
}

static void report(Record *cluster, const cJSON *owners, const cJSON *pods)
{
	JSON_EACH(owner, owners, "") {
		int all = 0, ready = 0;
		JSON_EACH(pod, pods, "") {
			all += object_owned_by(pod, object_uid(owner));
			ready += object_owned_by(pod, object_uid(owner)) && is_ready(pod);
		}
		cJSON *available =
		    JSON_OBJECT({ "type", json_str("Available") }, { "status", json_str(ready == all ? "True" : "False") });
		cJSON *status =
		    object_is(owner, KIND_DEPLOYMENT)
		        ? JSON_OBJECT({ "replicas", json_int(all) }, { "updatedReplicas", json_int(all) },
		                      { "readyReplicas", json_int(ready) }, { "availableReplicas", json_int(ready) })
		        : JSON_OBJECT({ "desiredNumberScheduled", json_int(all) }, { "currentNumberScheduled", json_int(all) },
		                      { "updatedNumberScheduled", json_int(all) }, { "numberReady", json_int(ready) },
		                      { "numberAvailable", json_int(ready) });
		json_set(status, "conditions[]", available);
		json_set(status, "observedGeneration", json_copy(json_get(owner, "metadata.generation")));
		json_set(owner, "status", status);
		sim_put(cluster, json_copy(owner));
	}
}

void workloads_advance(Record *cluster)
{
	g_autoptr(cJSON) nodes = sim_list(cluster, QUERY(.kind = KIND_NODE));
	g_autoptr(cJSON) deployments = sim_list(cluster, QUERY(.kind = KIND_DEPLOYMENT));
	g_autoptr(cJSON) daemon_sets = sim_list(cluster, QUERY(.kind = KIND_DAEMON_SET));
	keep_pods(cluster, deployments, daemon_sets, nodes);
	g_autoptr(cJSON) pods = sim_list(cluster, QUERY(.kind = KIND_POD));
	JSON_EACH(pod, pods, "")
		advance_pod(cluster, pod, nodes);
	report(cluster, deployments, pods);
	report(cluster, daemon_sets, pods);
}

/* A count, or a percentage of all, rounded up. */
static int64_t share(const cJSON *budget, const char *path, int all)
{
	const char *percent = json_get_str(budget, path, nullptr);
	return percent ? (g_ascii_strtoll(percent, nullptr, 10) * all + 99) / 100 : json_get_int(budget, path, 0);
}

Error *workloads_evict(Record *cluster, const cJSON *pod)
{
	g_autoptr(cJSON) budgets = sim_list(cluster, QUERY(.kind = KIND_BUDGET, .namespace = object_namespace(pod)));
	JSON_EACH(budget, is_ready(pod) ? budgets : nullptr, "") {
		g_autofree char *selector = selector_from_json(json_get(budget, "spec.selector"));
		if (!selector_matches(selector, json_get(pod, "metadata.labels")))
			continue;
		g_autoptr(cJSON) pods =
		    sim_list(cluster, QUERY(.kind = KIND_POD, .namespace = object_namespace(pod), .labels = selector));
		int all = json_count(pods, ""), ready = 0;
		JSON_EACH(other, pods, "")
			ready += is_ready(other);
		int64_t needed = json_get(budget, "spec.maxUnavailable") ? all - share(budget, "spec.maxUnavailable", all)
		                                                         : share(budget, "spec.minAvailable", all);
		if (ready <= needed)
			return error_new(ERR_WAITING, "Cannot evict pod as it would violate the pod's disruption budget.");
	}
	sim_remove(cluster, object_ref(pod));
	return nullptr;
}
