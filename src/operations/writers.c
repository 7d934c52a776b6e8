/* Finding another writer that would undo an operator's change. */
#include <slipway/operations/request.h>
#include <slipway/reconcile/machines.h>

static const struct {
	const char *title;
	const char *mark, *value; /* what shows that it writes the object; a null value is any */
	const char *named_by;     /* where its own name for the source is, if not in the mark */
	const char *unless;       /* it has been told to keep off when this is "disabled" */
	const char *only_field;   /* it undoes only changes of this */
} writers[] = {
	{ .title = "the Cluster's ClusterClass topology",
	  .mark = LABEL_PATH("topology.cluster.x-k8s.io/owned"),
	  .named_by = LABEL_PATH(LABEL_CLUSTER_NAME) },
	{ .title = "the Flux Kustomization",
	  .mark = LABEL_PATH("kustomize.toolkit.fluxcd.io/name"),
	  .unless = ANNOTATION_PATH("kustomize.toolkit.fluxcd.io/reconcile") },
	{ .title = "the Flux HelmRelease", .mark = LABEL_PATH("helm.toolkit.fluxcd.io/name") },
	{ .title = "the Argo CD application", .mark = ANNOTATION_PATH("argocd.argoproj.io/tracking-id") },
	{ .title = "the Argo CD application", .mark = LABEL_PATH("argocd.argoproj.io/instance") },
	{ .title = "the Helm release",
	  .mark = LABEL_PATH("app.kubernetes.io/managed-by"),
	  .value = "Helm",
	  .named_by = ANNOTATION_PATH("meta.helm.sh/release-name") },
	{ .title = "the cluster autoscaler, with a maximum of",
	  .mark = ANNOTATION_PATH("cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"),
	  .only_field = "spec.replicas" },
};

static char *marked_writer(const cJSON *object, const cJSON *patch)
{
	/* A Cluster carries the topology's label too, but is its source. */
	for (size_t i = object_is(object, KIND_CLUSTER); i < G_N_ELEMENTS(writers); i++) {
		const char *mark = json_get_str(object, writers[i].mark, nullptr);
		if (!mark || (writers[i].value && !str_eq(mark, writers[i].value)) ||
		    (writers[i].unless && json_is(object, writers[i].unless, "disabled")) ||
		    (writers[i].only_field && !json_get(patch, writers[i].only_field)))
			continue;
		return g_strdup_printf("%s %s", writers[i].title,
		                       writers[i].named_by ? json_get_str(object, writers[i].named_by, "") : mark);
	}
	return nullptr;
}

/* A Cluster only adopts what it refers to; any other controlling owner makes the object, and makes it again. */
static char *generating_owner(const cJSON *object, const cJSON *patch)
{
	if (patch && json_count(patch, "") == (json_get(patch, "metadata") != nullptr))
		return nullptr;
	JSON_EACH(owner, object, "metadata.ownerReferences")
		if (json_get_bool(owner, "controller", false) && !object_is(owner, KIND_CLUSTER))
			return g_strdup_printf("its owner, %s", ref_text(object_resolve(object, owner)).text);
	return nullptr;
}

/* To delete such a Machine is to ask for another. *group has no name for any other object. */
static Error *group_of_failed_machine(Request *request, const cJSON *object, Ref *group)
{
	if (!object_is(object, KIND_MACHINE) || machine_ready(object))
		return nullptr;
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_find(request->store, REF(KIND_CLUSTER, object_namespace(object), object_cluster_name(object)), &cluster));
	Ref set = object_owner(object, KIND_MACHINE_SET);
	if (engine_manages(request->session->engine, object, cluster))
		*group = set.name ? set : object_owner(object, KIND_KUBEADM_CONTROL_PLANE);
	return nullptr;
}

Error *request_check_writers(Request *request, const cJSON *object, const cJSON *patch)
{
	if (!patch && object_deleting(object))
		return nullptr;
	Ref group = {};
	if (!patch)
		TRY(group_of_failed_machine(request, object, &group));
	if (group.name) {
		request_say(request, TONE_PLAIN, "It is not ready, and %s will make another.", ref_text(group).text);
		return nullptr;
	}
	g_autofree char *writer = marked_writer(object, patch);
	if (!writer && !(writer = generating_owner(object, patch)))
		return nullptr;
	if (patch) {
		g_autoptr(cJSON) change = JSON_OBJECT({ "apiVersion", json_copy(json_get(object, "apiVersion")) },
		                                      { "kind", json_copy(json_get(object, "kind")) },
		                                      { "metadata.name", json_str(object_name(object)) });
		JSON_EACH(member, patch, "")
			if (!str_eq(member->string, "metadata"))
				json_set_member(change, member->string, json_copy(member));
		json_set(change, "metadata.labels", json_copy(json_get(patch, "metadata.labels")));
		json_set(change, "metadata.annotations", json_copy(json_get(patch, "metadata.annotations")));
		g_autoptr(cJSON) safe = object_redacted(change);
		g_autofree char *yaml = yaml_print(safe);
		g_autoptr(Doc) doc = doc_new();
		doc_mark(doc, 0, TONE_WARN, "To make this last, make the change in the source of %s:", writer);
		doc_add_verbatim(doc, 1, yaml);
		request_show(request, doc);
	}
	return request_consent(request, RISK_OTHER_WRITER, "%s is written by %s, which would %s",
	                       ref_text(object_ref(object)).text, writer, patch ? "undo this change" : "create it again");
}
