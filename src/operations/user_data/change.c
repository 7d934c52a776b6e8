/* Writing user-data. A template is replaced, since editing one in place rolls nothing; so is a Secret that is
 * immutable or that other groups use too. Anything else is patched. */
#include "source.h"

#include <slipway/base/text.h>
#include <slipway/operations/reconcile.h>
#include <slipway/reconcile/machines.h>

constexpr int TRIES = 4;
constexpr int LONGEST_STEM = 54;

typedef struct {
	const Source *source;
	cJSON *groups;  /* those that the change reaches */
	cJSON *patch;   /* of the holder; null when nothing differs */
	cJSON *changed; /* the holder as it would be, or what takes its place */
	bool replaces, exists;
} Plan;

static void plan_clear(Plan *plan)
{
	cJSON_Delete(plan->groups);
	cJSON_Delete(plan->patch);
	cJSON_Delete(plan->changed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static const char *data_path(const Source *source)
{
	return source_spec_path(source) ? source_spec_path(source) : "data";
}

/* Only Cluster API's marks and ours are kept: with those of Flux or Helm, they would prune it. */
static cJSON *successor_metadata(const Source *source, const cJSON *value)
{
	const cJSON *old = source->holder;
	g_autofree char *content = json_print_canonical(value), *stem = source_stem(source);
	g_autofree char *seed = g_strconcat(object_uid(old), content, nullptr), *digest = text_sha256(seed);
	cJSON *metadata = JSON_OBJECT({ "name", json_strf("%.*s-%.8s", LONGEST_STEM, stem, digest) },
	                              { "namespace", json_str(object_namespace(old)) },
	                              { "annotations[" ANNOTATION_REPLACES "]", json_str(object_name(old)) });
	cJSON *labels = cJSON_CreateObject();
	JSON_EACH(label, old, "metadata.labels")
		if (g_str_has_prefix(label->string, "cluster.x-k8s.io/") || g_str_has_prefix(label->string, "clusterctl.") ||
		    str_eq(label->string, LABEL_MANAGED))
			json_set_member(labels, label->string, json_copy(label));
	json_set(metadata, "labels", labels);
	JSON_EACH(owner, old, "metadata.ownerReferences")
		if (object_is(owner, KIND_CLUSTER))
			json_set(metadata, "ownerReferences[]", json_copy(owner));
	return metadata;
}

/* Going back to the one before keeps the machines that a rollout has not reached yet. One of the new name is what an
 * interrupted try left. */
static Error *plan_successor(Store *store, Plan *plan)
{
	const Source *source = plan->source;
	const cJSON *value = json_get(plan->changed, data_path(source));
	json_set(plan->changed, "status", nullptr);
	json_set(plan->changed, "metadata", successor_metadata(source, value));
	const char *names[] = { object_annotation(source->holder, ANNOTATION_REPLACES), object_name(plan->changed) };
	for (size_t i = 0; i < G_N_ELEMENTS(names) && !plan->exists; i++) {
		g_autoptr(cJSON) other = nullptr;
		TRY(store_find(store, REF(object_kind(source->holder), object_namespace(source->holder), names[i]), &other));
		plan->exists = other && !object_deleting(other) && json_equal(json_get(other, data_path(source)), value);
		if (plan->exists)
			json_set(plan->changed, "metadata.name", json_str(object_name(other)));
	}
	return nullptr;
}

static Error *plan_change(Store *store, const Source *source, const Change *change, Plan *plan)
{
	plan->source = source;
	g_autoptr(cJSON) empty = cJSON_CreateObject();
	const cJSON *now = json_get(source->holder, data_path(source));
	cJSON *difference = json_merge_diff(now ? now : empty, change->value);
	if (!difference)
		return nullptr;
	plan->patch = JSON_OBJECT({ data_path(source), difference });
	plan->changed = json_copy(source->holder);
	json_merge(&plan->changed, plan->patch);

	TRY(source_users(store, source, &plan->groups));
	int users = cJSON_GetArraySize(plan->groups);
	bool shared_secret = !source_spec_path(source) && source->group && users > 1;
	plan->replaces = users > 0 && (shared_secret || object_is(source->holder, KIND_KUBEADM_CONFIG_TEMPLATE) ||
	                               json_get_bool(source->holder, "immutable", false));
	if (!plan->replaces)
		return nullptr;
	if (source->group) {
		cJSON_Delete(plan->groups);
		plan->groups = JSON_LIST(json_copy(source->group));
	}
	return plan_successor(store, plan);
}

static cJSON *repointing(const Plan *plan)
{
	return JSON_OBJECT({ source_spec_path(plan->source) ? GROUP_TEMPLATE ".name" : GROUP_SECRET,
	                     json_str(object_name(plan->changed)) });
}

/* A group that slipway's own core runs would stop at a field that the core does not implement. */
static Error *check_supported(Request *request, const Plan *plan)
{
	Engine *engine = request->session->engine;
	const cJSON *holder = plan->source->holder, *user = plan->groups->child ? plan->groups->child : holder;
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_find(request->store, REF(KIND_CLUSTER, object_namespace(user), object_cluster_name(user)), &cluster));
	RunBy run_by = RUN_BY_NOBODY;
	g_autoptr(Error) unknown =
	    engine_run_by(engine, KIND_KUBEADM_CONFIG, engine_manages(engine, user, cluster), &run_by);
	if (unknown || run_by != RUN_BY_SLIPWAY || !source_spec_path(plan->source))
		return nullptr;
	g_autoptr(cJSON) config = JSON_OBJECT({ "apiVersion", json_strf("%s/v1beta2", kind_group(KIND_KUBEADM_CONFIG)) },
	                                      { "kind", json_str(kind_name(KIND_KUBEADM_CONFIG)) },
	                                      { "spec", json_copy(json_get(plan->changed, data_path(plan->source))) });
	g_autoptr(GPtrArray) fields = engine_unsupported_fields(engine, config);
	return fields->len
	           ? error_new(ERR_INVALID, "slipway does not implement the KubeadmConfig's %s", (char *)fields->pdata[0])
	           : nullptr;
}

static Error *check_plan(Request *request, const Plan *plan)
{
	TRY(check_supported(request, plan));
	if (!plan->replaces) {
		TRY(store_try_patch(request->store, object_ref(plan->source->holder), plan->patch));
		return request_check_writers(request, plan->source->holder, plan->patch);
	}
	g_autoptr(cJSON) patch = repointing(plan), tried = nullptr;
	if (!plan->exists)
		TRY(store_try_apply(request->store, plan->changed, &tried));
	JSON_EACH(group, plan->groups, "")
		TRY(request_check_writers(request, group, patch));
	return nullptr;
}

static Error *describe_plan(Request *request, const Plan *plan, Doc *doc)
{
	bool only_comments = !source_spec_path(plan->source) && !json_get(plan->patch, "data.value") && !plan->replaces;
	if (only_comments) {
		doc_mark(doc, 0, TONE_PLAIN, "What machines get is the same, so none is replaced");
		return nullptr;
	}
	JSON_EACH(group, plan->groups, "")
		TRY(doc_add_effect(doc, request, group, plan->replaces));
	if (!plan->groups->child)
		doc_mark(doc, 0, TONE_PLAIN, "No node group uses it, so it reaches only new machines");
	if (plan->replaces)
		doc_mark(doc, 0, TONE_PLAIN, "%s takes the place of %s, which is kept",
		         ref_text(object_ref(plan->changed)).text, object_name(plan->source->holder));
	return nullptr;
}

static Error *confirm_plan(Request *request, const Plan *plan, const Change *change)
{
	const Source *source = plan->source;
	g_autoptr(Doc) body = doc_new();
	doc_add_diff(body, 0, source->text, change->text);
	TRY(describe_plan(request, plan, body));
	g_autofree char *title =
	    g_strdup_printf("%s the user-data of %s?", change->undoes ? "Undo the last change to" : "Change",
	                    ref_text(object_ref(source->group ? source->group : source->holder)).text);
	return request_confirm(request, &(Question){ .title = title, .body = body });
}

/* A status write moves resourceVersion without touching the data, so a conflict is looked into and tried again. */
static Error *patch_unless_changed(Store *store, const cJSON *object, const char *watched, const cJSON *change)
{
	for (int tries = 1;; tries++) {
		g_autoptr(cJSON) fresh = nullptr, patch = json_copy(change);
		TRY(store_get(store, object_ref(object), &fresh));
		if (!str_eq(object_uid(fresh), object_uid(object)) ||
		    !json_equal(json_get(fresh, watched), json_get(object, watched)))
			return error_new(ERR_CONFLICT, "%s was changed by someone else meanwhile, and is left as it is",
			                 ref_text(object_ref(object)).text);
		json_set(patch, "metadata.resourceVersion", json_copy(json_get(fresh, "metadata.resourceVersion")));
		g_autoptr(Error) err = store_patch(store, object_ref(object), patch, nullptr);
		if (!error_is(err, ERR_CONFLICT) || tries == TRIES)
			return g_steal_pointer(&err);
	}
}

static Error *carry_out(Store *store, const Plan *plan)
{
	if (!plan->replaces)
		return patch_unless_changed(store, plan->source->holder, data_path(plan->source), plan->patch);
	if (!plan->exists)
		TRY(store_create(store, plan->changed, nullptr));
	g_autoptr(cJSON) patch = repointing(plan);
	JSON_EACH(group, plan->groups, "")
		TRY(patch_unless_changed(store, group, "spec.template.spec.bootstrap", patch));
	return nullptr;
}

/* The core does not watch Secrets, and would otherwise take up to a minute to notice. */
static Error *wake_groups(Request *request, const Plan *plan)
{
	if (plan->replaces || source_spec_path(plan->source))
		return nullptr;
	JSON_EACH(group, plan->groups, "") {
		if (object_annotation(group, ANNOTATION_CHECKSUM))
			TRY(wake_object(request, object_ref(group)));
	}
	return nullptr;
}

static Error *check_unchanged(Request *request, const Source *source)
{
	g_autoptr(Source) now = nullptr;
	TRY(source_again(request, source, &now));
	if (str_eq(object_uid(now->holder), object_uid(source->holder)) && str_eq(now->text, source->text))
		return nullptr;
	g_autoptr(Doc) doc = doc_new();
	doc_mark(doc, 0, TONE_WARN, "Meanwhile, %s became:", ref_text(object_ref(now->holder)).text);
	doc_add_diff(doc, 1, source->text, now->text);
	request_show(request, doc);
	return error_new(ERR_CONFLICT, "the user-data was changed by someone else meanwhile, so nothing was written");
}

Error *change_make(Request *request, const Source *source, const Change *change)
{
	g_auto(Plan) plan = {};
	TRY(check_unchanged(request, source));
	TRY(plan_change(request->store, source, change, &plan));
	if (!plan.patch) {
		request_say(request, TONE_PLAIN, "Nothing was changed: the data is the same.");
		return nullptr;
	}
	TRY(check_plan(request, &plan));
	TRY(confirm_plan(request, &plan, change));
	TRY(check_unchanged(request, source));
	TRY(history_record(request, source, change, !plan.replaces));
	TRY(carry_out(request->store, &plan));
	error_free(wake_groups(request, &plan));
	if (!request->options.dry_run)
		request_say(request, TONE_GOOD, "Saved in %s", ref_text(object_ref(plan.changed)).text);
	return nullptr;
}
