/* The templates that a ClusterClass made for one MachineDeployment or MachineSet. */
#include "drain.h"

#define LABEL_TOPOLOGY_OWNED "topology.cluster.x-k8s.io/owned"

static const char *const template_paths[] = { "spec.template.spec.infrastructureRef",
	                                          "spec.template.spec.bootstrap.configRef" };

static Error *is_used(Graph *graph, const Node *node, const char *path, Ref template, bool *used)
{
	static const char *const kinds[] = { KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_SET };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		const GPtrArray *users = reader_all(graph->reader, kinds[i], node->ref.namespace);
		if (!users)
			return error_new(ERR_FAILED, "what else uses %s could not be read", ref_text(template).text);
		ARRAY_EACH(const cJSON, user, users)
			*used |= !object_deleting(user) && ref_equal(object_follow(user, path), template);
	}
	return nullptr;
}

Error *delete_unused_templates(Graph *graph, const Node *node)
{
	for (size_t i = 0; i < G_N_ELEMENTS(template_paths); i++) {
		g_autoptr(cJSON) template = nullptr;
		bool used = false;
		TRY(store_find(graph->store, object_follow(node->object, template_paths[i]), &template));
		if (!object_label(template, LABEL_TOPOLOGY_OWNED))
			continue;
		TRY(is_used(graph, node, template_paths[i], object_ref(template), &used));
		if (!used)
			TRY(store_delete(graph->store, object_ref(template), object_uid(template), DELETE_BACKGROUND));
	}
	return nullptr;
}
