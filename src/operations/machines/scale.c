#include "plan.h"

#include <slipway/operations/scale.h>
#include <slipway/reconcile/machines.h>

/* Each may be made by one that is after it. */
static const char *const group_kinds[] = { KIND_MACHINE_SET, KIND_MACHINE_DEPLOYMENT, KIND_MACHINE_POOL,
	                                       KIND_KUBEADM_CONTROL_PLANE, nullptr };

Error *scale_target(Request *request, Ref ref, cJSON **out)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	for (const char *const *kind = group_kinds; *kind; kind++) {
		if (!object_owner(object, *kind).name)
			continue;
		g_autoptr(cJSON) made = g_steal_pointer(&object);
		TRY(store_get(request->store, object_owner(made, *kind), &object));
	}
	if (!g_strv_contains(group_kinds, object_kind(object)))
		return error_new(
		    ERR_INVALID,
		    "%s cannot be scaled: name a MachineDeployment, a KubeadmControlPlane or one of their Machines",
		    ref_text(ref).text);
	if (object_deleting(object))
		return error_new(ERR_FAILED, "%s is being deleted", ref_text(object_ref(object)).text);
	*out = g_steal_pointer(&object);
	return nullptr;
}

/* The cost is a courtesy: who may not read the template may still scale. */
static void add_effect(Request *request, const cJSON *group, int wanted, Doc *doc)
{
	g_autoptr(cJSON) template = nullptr, cluster = nullptr, infrastructure = nullptr;
	error_free(store_find(request->store, group_infrastructure(group), &template));
	error_free(
	    store_find(request->store, REF(KIND_CLUSTER, object_namespace(group), object_cluster_name(group)), &cluster));
	error_free(store_find(request->store, object_follow(cluster, "spec.infrastructureRef"), &infrastructure));
	Plan plan = plan_of(template);
	if (plan.type)
		plan_load_prices(request, plan.cloud, infrastructure);
	int change = wanted - group_replicas(group), count = ABS(change);
	g_autofree char *cost = plan_cost(request->session, plan, count);
	g_autofree char *price = cost ? g_strdup_printf("%s a month %s", cost, change > 0 ? "more" : "less")
	                              : g_strdup("the price is not known");
	doc_mark(doc, 0, change > 0 ? TONE_PLAIN : TONE_WARN, "%s %d %s%smachine%s: %s",
	         change > 0 ? "Adds" : "Drains and deletes", count, plan.type ?: "", plan.type ? " " : "",
	         count == 1 ? "" : "s", price);
	if (change < 0 && wanted == 1 && object_is(group, KIND_KUBEADM_CONTROL_PLANE))
		doc_mark(doc, 0, TONE_WARN, "The machine that is left will hold the cluster's only etcd");
	if (object_paused(group) || object_paused(cluster))
		doc_mark(doc, 0, TONE_WARN, "It is paused, so nothing happens until it is resumed");
}

Error *scale_group(Request *request, Ref ref, const char *replicas)
{
	int64_t wanted = 0;
	if (!g_ascii_string_to_signed(replicas, 10, G_MININT64, G_MAXINT64, &wanted, nullptr))
		return error_new(ERR_INVALID, "\"%s\" is not a number of machines", replicas);
	g_autoptr(cJSON) group = nullptr;
	TRY(scale_target(request, ref, &group));
	TRY(group_check_replicas(group, wanted));
	RefText name = ref_text(object_ref(group));
	int now = group_replicas(group);
	if (wanted == now) {
		request_say(request, TONE_PLAIN, "%s is already scaled to %d", name.text, now);
		return nullptr;
	}
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.uid", json_str(object_uid(group)) }, { "spec.replicas", json_int(wanted) });
	TRY(request_check_writers(request, group, patch));
	g_autoptr(Doc) effect = doc_new();
	add_effect(request, group, (int)wanted, effect);
	g_autofree char *title = g_strdup_printf("Scale %s from %d to %d?", name.text, now, (int)wanted);
	if (wanted < now || request->face->ask)
		TRY(request_confirm(request, &(Question){ .title = title, .body = effect }));
	else
		request_show(request, effect);
	/* What was agreed to is a change from that number, so another's change meanwhile stops it. */
	g_autoptr(cJSON) guarded = JSON_LIST(
	    JSON_OBJECT({ "op", json_str("test") }, { "path", json_str("/metadata/uid") },
	                { "value", json_str(object_uid(group)) }),
	    json_get(group, "spec.replicas")
	        ? JSON_OBJECT({ "op", json_str("test") }, { "path", json_str("/spec/replicas") },
	                      { "value", json_int(now) })
	        : nullptr,
	    JSON_OBJECT({ "op", json_str("add") }, { "path", json_str("/spec/replicas") }, { "value", json_int(wanted) }));
	TRY(request_journal(request, "scale", object_ref(group), group, patch));
	TRY(error_wrap(store_json_patch(request->store, object_ref(group), guarded, nullptr), "scale from %d", now));
	if (!request->options.dry_run)
		request_say(request, TONE_GOOD, "%s is scaled to %d", name.text, (int)wanted);
	return nullptr;
}
