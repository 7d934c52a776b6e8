/* What an object's status says of it, in whichever of the usual shapes it uses. */
#include "graph.h"

static const cJSON *summary_condition(const cJSON *object)
{
	return object_condition(object, "Ready") ?: object_condition(object, "Available");
}

static const char *condition_words(const cJSON *condition)
{
	const char *message = json_get_str(condition, "message", "");
	return *message ? message : json_get_str(condition, "reason", "it is not ready");
}

static const char *failure_message(const cJSON *object)
{
	static const char *const paths[] = {
		"status.failureMessage",
		"status.deprecated.v1beta1.failureMessage",
		"status.error.message",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (!str_empty(json_get_str(object, paths[i], nullptr)))
			return json_get_str(object, paths[i], nullptr);
	return nullptr;
}

const char *object_failure(const cJSON *object)
{
	/* Being on its way in or out is no failure. */
	static const char *const passing[] = { "Deleting", "Deleted", "Provisioning", "Creating", "Pending", nullptr };
	const cJSON *ready = object_condition(object, "Ready");
	const char *reason = json_get_str(ready, "reason", "");
	bool failing = json_is(ready, "status", "False") && !g_strv_contains(passing, reason) && !strstr(reason, "Waiting");
	return failure_message(object) ?: failing ? condition_words(ready) : nullptr;
}

/* A flag gives no reason, but slipway's latest pass does. */
static const char *why_false(Graph *graph, const cJSON *object, const char *flag)
{
	g_autoptr(cJSON) progress = engine_progress(graph->session->engine, object);
	const char *message = json_get_str(progress, "message", nullptr);
	return message ? graph_text(graph, "%s", message) : graph_text(graph, "its %s is false", flag);
}

const char *node_unready(Graph *graph, const Node *node)
{
	static const char *const flags[] = {
		"status.ready",
		"status.bucketReady",
		"status.readyToUse",
		"status.accessGranted",
		"status.initialization.provisioned",
		"status.initialization.dataSecretCreated",
	};
	const cJSON *object = node->object, *condition = summary_condition(object);
	if (node->deleting)
		return "it is being deleted";
	if (failure_message(object))
		return failure_message(object);
	if (condition && !json_is(condition, "status", "True")) {
		g_autofree char *line = g_strdelimit(g_strdup(condition_words(condition)), "\n", ' ');
		return graph_text(graph, "%s", line);
	}
	if (condition)
		return nullptr;
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (json_get(object, flags[i]))
			return json_get_bool(object, flags[i], false) ? nullptr : why_false(graph, object, flags[i]);
	int64_t wanted = json_get_int(object, "spec.replicas", -1), ready = json_get_int(object, "status.readyReplicas", 0);
	if (wanted >= 0)
		return ready >= wanted ? nullptr : graph_text(graph, "%d of %d replicas are ready", (int)ready, (int)wanted);
	const char *state = json_get_str(object, "status.kubernetesResources.version.status",
	                                 json_get_str(object, "status.phase", nullptr));
	static const char *const good[] = { "Ready", "Running", "Provisioned", "Active", "Bound", "Succeeded", nullptr };
	if (state)
		return g_strv_contains(good, state) ? nullptr : graph_text(graph, "it is %s", state);
	return controller_of_kind(graph->session->controllers, node->ref.kind) ? "nothing has reported on it yet" : nullptr;
}
