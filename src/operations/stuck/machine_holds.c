/* What holds a Machine before its instance is deleted: hooks, and the draining of its Node. */
#include "graph.h"

#define HOOKS ".delete.hook.machine.cluster.x-k8s.io/"

typedef struct {
	const char *reason;        /* of the condition Deleting */
	const char *old_condition; /* false at that stage, in v1beta1 */
	const char *hooks;         /* the prefix of the annotations that hold it there; null for a drain */
} Stage;

static const Stage stages[] = {
	{ "WaitingForPreDrainHook", "PreDrainDeleteHookSucceeded", "pre-drain" HOOKS },
	{ "DrainingNode", "DrainingSucceeded" },
	{ "WaitingForVolumeDetach", "VolumeDetachSucceeded" },
	{ "WaitingForPreTerminateHook", "PreTerminateDeleteHookSucceeded", "pre-terminate" HOOKS },
};

static const cJSON *deleting_condition(const cJSON *machine)
{
	const cJSON *condition = object_condition(machine, "Deleting")
	                             ?: json_find(json_get(machine, "status.v1beta2.conditions"), "type", "Deleting");
	return json_is(condition, "status", "True") ? condition : nullptr;
}

/* Null when it reports none of them. */
static const Stage *present_stage(const cJSON *machine, const char **message)
{
	const cJSON *deleting = deleting_condition(machine);
	for (const Stage *stage = stages; stage < stages + G_N_ELEMENTS(stages); stage++) {
		const cJSON *old = object_condition(machine, stage->old_condition);
		*message = json_get_str(deleting ?: old, "message", stage->reason);
		if (deleting ? json_is(deleting, "reason", stage->reason) : json_is(old, "status", "False"))
			return stage;
	}
	return nullptr;
}

GPtrArray *machine_hooks(const cJSON *machine)
{
	const char *message;
	const Stage *stage = present_stage(machine, &message);
	GPtrArray *hooks = g_ptr_array_new();
	JSON_EACH(annotation, machine, "metadata.annotations")
		if (stage ? stage->hooks && g_str_has_prefix(annotation->string, stage->hooks)
		          : !!strstr(annotation->string, HOOKS))
			g_ptr_array_add(hooks, annotation);
	return hooks;
}

static void diagnose_hooks(Graph *graph, Node *node)
{
	g_autoptr(GPtrArray) hooks = machine_hooks(node->object);
	const char *names = nullptr, *evidence = nullptr;
	ARRAY_EACH(const cJSON, hook, hooks) {
		const char *name = strchr(hook->string, '/') + 1, *owner = json_get_str(hook, "", "");
		if (*owner)
			name = graph_text(graph, "%s (owned by %s)", name, owner);
		names = names ? graph_text(graph, "%s and %s", names, name) : name;
		evidence = evidence ?: graph_text(graph, "It has the annotation %s", hook->string);
	}
	if (!names)
		return;
	graph_block(
	    graph,
	    (Blocker){
	        .cause = CAUSE_HOOK_PENDING,
	        .at = node,
	        .summary = graph_text(graph, "it waits for the hook %s", names),
	        .evidence = evidence,
	        .remedy = "Let the hook's owner finish. If it never will, drain removes the annotation, with your consent",
	        .forcing = strstr(names, "kcp-cleanup") ? "a dead etcd member, and the instance running"
	                                                : "the hook's work undone, and the instance running",
	    });
}

void diagnose_machine(Graph *graph, Node *node, const Hold *hold)
{
	bool served = hold->server == SERVER_HEALTHY || hold->server == SERVER_SLIPWAY || hold->server == SERVER_UNKNOWN;
	if (!served || !hold_has_due(hold) || node_pause(graph, node))
		return;
	const char *message;
	const Stage *stage = present_stage(node->object, &message);
	if (!stage || stage->hooks) {
		diagnose_hooks(graph, node);
		return;
	}
	g_autofree char *line = g_strdelimit(g_strdup(message), "\n", ' ');
	graph_block(graph,
	            (Blocker){
	                .cause = CAUSE_DRAIN_BLOCKED,
	                .at = node,
	                .summary = str_eq(stage->reason, "DrainingNode") ? "its Node cannot be drained"
	                                                                 : "its Node's volumes do not detach",
	                .evidence = graph_text(graph, "%s", line),
	                .remedy = "In the workload cluster, satisfy the disruption budget or stop what is named; or set "
	                          "spec.deletion.nodeDrainTimeoutSeconds",
	                .forcing = "an outage for those Pods, and the instance running",
	            });
}
