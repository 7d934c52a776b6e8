/* What a change of user-data does to a group's machines, which read theirs only at first boot. */
#include "source.h"

#include <slipway/reconcile/machines.h>

static char *describe_rollout(const cJSON *group, int64_t count)
{
	int64_t at_once =
	    object_is(group, KIND_MACHINE_DEPLOYMENT) ? deployment_surge(group) + deployment_unavailable(group) : 1;
	if (count == 1)
		return g_strdup("replaces 1 machine");
	if (at_once <= 1)
		return g_strdup_printf("replaces %" G_GINT64_FORMAT " machines, one at a time", count);
	return g_strdup_printf("replaces %" G_GINT64_FORMAT " machines, up to %" G_GINT64_FORMAT " at a time", count,
	                       MIN(at_once, count));
}

Error *doc_add_effect(Doc *doc, Request *request, const cJSON *group, bool repointed)
{
	Engine *engine = request->session->engine;
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_find(request->store, REF(KIND_CLUSTER, object_namespace(group), object_cluster_name(group)), &cluster));
	RunBy run_by = RUN_BY_UPSTREAM;
	/* Who may not look for the controller may still edit, and is told the larger effect. */
	g_autoptr(Error) unknown =
	    engine_run_by(engine, object_kind(group), engine_manages(engine, group, cluster), &run_by);
	if (unknown)
		run_by = engine_manages(engine, group, cluster) ? RUN_BY_SLIPWAY : RUN_BY_UPSTREAM;

	/* A rollout's surge is not replaced. */
	int64_t count = json_get_int(group, "status.replicas", group_replicas(group));
	count = MIN(count, json_get_int(group, "spec.replicas", count));
	/* Upstream notices only a new reference; slipway's core compares checksums. */
	bool rolls = object_is(group, KIND_KUBEADM_CONTROL_PLANE) ||
	             (object_is(group, KIND_MACHINE_DEPLOYMENT) && (repointed || run_by == RUN_BY_SLIPWAY));
	RefText name = ref_text(object_ref(group));
	if (!rolls || count == 0 || json_is(deployment_strategy(group), "type", "OnDelete")) {
		doc_mark(doc, 0, TONE_PLAIN, "%s: reaches only new machines", name.text);
		return nullptr;
	}
	bool paused = object_paused(group) || object_paused(cluster) || json_get_bool(group, "spec.paused", false);
	g_autofree char *rollout = describe_rollout(group, count);
	doc_mark(doc, 0, TONE_WARN, "%s: %s%s", name.text, rollout,
	         run_by == RUN_BY_NOBODY ? ", once a controller runs it; none does now"
	         : paused                ? ", once it is no longer paused"
	                                 : "");
	return nullptr;
}
