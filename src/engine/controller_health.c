/* Whether a controller is there and working, judged by its Deployment or DaemonSet, its Lease and its Pods. */
#include <slipway/base/clock.h>
#include <slipway/engine/controllers.h>

typedef struct {
	cJSON *workloads, *leases;
} Traces;

static void traces_clear(Traces *traces)
{
	cJSON_Delete(traces->workloads);
	cJSON_Delete(traces->leases);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Traces, traces_clear)

static Error *find_traces(Store *store, const Controller *controller, Traces *traces)
{
	g_autofree char *by_name = g_strconcat("metadata.name=", controller->deployment, nullptr);
	g_autofree char *by_lease = g_strconcat("metadata.name=", controller->lease, nullptr);
	Query queries[5];
	size_t count = 0;
	if (controller->lease)
		queries[count++] = (Query){ .kind = KIND_LEASE, .fields = by_lease };
	for (int i = 0; i < 2; i++) {
		const char *kind = i ? KIND_DAEMON_SET : KIND_DEPLOYMENT;
		if (controller->deployment)
			queries[count++] = (Query){ .kind = kind, .fields = by_name };
		if (controller->label)
			queries[count++] = (Query){ .kind = kind, .labels = controller->label };
	}

	g_autoptr(cJSON) lists = nullptr;
	TRY(store_list_all(store, queries, count, &lists));
	*traces = (Traces){ cJSON_CreateArray(), cJSON_CreateArray() };
	JSON_EACH(list, lists, "")
		JSON_EACH(found, list, "")
			cJSON_AddItemToArray(object_is(found, KIND_LEASE) ? traces->leases : traces->workloads, json_copy(found));
	return nullptr;
}

static int64_t lease_expiry(const cJSON *lease)
{
	return clock_parse(json_get_str(lease, "spec.renewTime", nullptr)) +
	       json_get_int(lease, "spec.leaseDurationSeconds", 15);
}

static const cJSON *newest_lease(const cJSON *leases)
{
	const cJSON *newest = nullptr;
	JSON_EACH(lease, leases, "")
		if (!newest || lease_expiry(lease) > lease_expiry(newest))
			newest = lease;
	return newest;
}

/* A Lease is held under a Pod's name, which starts with its Deployment's: that finds one of any name. */
static Error *find_holder(Store *store, const cJSON *lease, cJSON *workloads)
{
	g_autoptr(cJSON) neighbours = nullptr;
	TRY(store_list(store, QUERY(.kind = KIND_DEPLOYMENT, .namespace = object_namespace(lease)), &neighbours));
	JSON_EACH(deployment, neighbours, "") {
		g_autofree char *prefix = g_strconcat(object_name(deployment), "-", nullptr);
		if (g_str_has_prefix(json_get_str(lease, "spec.holderIdentity", ""), prefix))
			cJSON_AddItemToArray(workloads, json_copy(deployment));
	}
	return nullptr;
}

static bool workload_ready(const cJSON *workload)
{
	return json_get_int(workload, "status.readyReplicas", json_get_int(workload, "status.numberReady", 0)) > 0;
}

/* Only adds detail, so Pods that cannot be read are passed over. */
static void describe_pods(Store *store, const cJSON *workload, GString *text)
{
	g_autofree char *selector = selector_from_json(json_get(workload, "spec.selector"));
	g_autoptr(cJSON) pods = nullptr;
	error_free(
	    store_list(store, QUERY(.kind = KIND_POD, .namespace = object_namespace(workload), .labels = selector), &pods));
	const cJSON *pod = json_first(pods, "");
	if (!pod)
		return;
	const char *state = json_get_str(pod, "status.phase", "Pending");
	int64_t restarts = 0;
	JSON_EACH(container, pod, "status.containerStatuses") {
		state =
		    json_get_str(container, "state.waiting.reason", json_get_str(container, "state.terminated.reason", state));
		restarts += json_get_int(container, "restartCount", 0);
	}
	g_string_append_printf(text, "; Pod %s is %s", object_name(pod), state);
	if (restarts)
		g_string_append_printf(text, " after %" G_GINT64_FORMAT " restarts", restarts);
}

static void describe_workload(Store *store, const cJSON *workload, GString *text)
{
	g_string_append(text, ref_text(object_ref(workload)).text);
	if (workload_ready(workload)) {
		g_string_append(text, " is ready");
	} else if (json_get_int(workload, "spec.replicas", 1) == 0) {
		g_string_append(text, " is scaled to zero");
	} else {
		g_string_append(text, " has no ready replica");
		describe_pods(store, workload, text);
	}
}

static char *describe(Store *store, const Controller *controller, const cJSON *workload, const cJSON *lease)
{
	GString *text = g_string_new(nullptr);
	if (workload)
		describe_workload(store, workload, text);
	else if (controller->deployment)
		g_string_append_printf(text, "No namespace has a Deployment %s", controller->deployment);
	else
		g_string_append(text, "No Deployment was found");

	int64_t overdue = clock_unix() - lease_expiry(lease);
	if (lease && overdue > 0)
		g_string_append_printf(text, "; %s expired %s ago", ref_text(object_ref(lease)).text, clock_age(overdue).text);
	else if (lease)
		g_string_append_printf(text, "; %s is held", ref_text(object_ref(lease)).text);
	else if (controller->lease && !workload)
		g_string_append_printf(text, ", and there is no Lease %s", controller->lease);
	return g_string_free(text, false);
}

static bool lease_live(const cJSON *lease)
{
	return lease && lease_expiry(lease) >= clock_unix();
}

static Error *find_workload(Store *store, const Controller *controller, Traces *traces, const cJSON **out)
{
	TRY(find_traces(store, controller, traces));
	const cJSON *lease = newest_lease(traces->leases);
	if (lease && !lease_live(lease) && !traces->workloads->child)
		TRY(find_holder(store, lease, traces->workloads));
	*out = traces->workloads->child;
	JSON_EACH(candidate, traces->workloads, "")
		if (workload_ready(candidate))
			*out = candidate;
	return nullptr;
}

Error *controller_workload(Store *store, const Controller *controller, cJSON **out)
{
	g_auto(Traces) traces = {};
	const cJSON *workload = nullptr;
	TRY(error_wrap(find_workload(store, controller, &traces, &workload), "look for %s", controller->title));
	*out = json_copy(workload);
	return nullptr;
}

Error *controller_health(Store *store, const Controller *controller, ControllerHealth *out, char **evidence)
{
	g_auto(Traces) traces = {};
	const cJSON *workload = nullptr;
	TRY(error_wrap(find_workload(store, controller, &traces, &workload), "look for %s", controller->title));
	const cJSON *lease = newest_lease(traces.leases);
	bool working = (!workload || workload_ready(workload)) && (!lease || lease_live(lease));
	if (workload || controller->built_in)
		*out = working ? CONTROLLER_HEALTHY : CONTROLLER_UNHEALTHY;
	else
		*out = lease_live(lease) ? CONTROLLER_HEALTHY : CONTROLLER_ABSENT;
	if (evidence)
		*evidence = describe(store, controller, workload, lease);
	return nullptr;
}
