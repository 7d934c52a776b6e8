/* Comparing a tenant with its steps, running one of them, and making a join token. */
#include <slipway/base/clock.h>
#include <slipway/base/pki.h>
#include <slipway/base/text.h>
#include <slipway/operations/phases.h>
#include <slipway/operations/reconcile.h>
#include <slipway/reconcile/phases.h>
#include <slipway/reconcile/tenant.h>

typedef struct {
	cJSON *owner, *cluster;
} Subject;

static void subject_clear(Subject *subject)
{
	cJSON_Delete(subject->owner);
	cJSON_Delete(subject->cluster);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static Error *subject_read(Request *request, Ref ref, Subject *subject)
{
	TRY(store_get(request->store, ref, &subject->owner));
	if (object_is(subject->owner, KIND_CLUSTER)) {
		subject->cluster = g_steal_pointer(&subject->owner);
		TRY(store_find(request->store, object_follow(subject->cluster, "spec.controlPlaneRef"), &subject->owner));
	} else {
		TRY(store_find(request->store, REF(KIND_CLUSTER, ref.namespace, object_cluster_name(subject->owner)),
		               &subject->cluster));
	}
	if (object_is(subject->owner, KIND_TENANT_CONTROL_PLANE) ||
	    (object_is(subject->owner, KIND_KUBEADM_CONTROL_PLANE) && subject->cluster))
		return nullptr;
	return error_new(ERR_INVALID,
	                 "%s has no phases: those belong to a TenantControlPlane, or a Cluster's KubeadmControlPlane",
	                 ref_text(ref).text);
}

static Error *check_step_name(const cJSON *owner, const char *name)
{
	g_autoptr(GString) names = g_string_new(nullptr);
	for (const Step *step = phase_steps; step->name; step++) {
		if (!step->data || !phase_applies(step->data, owner))
			continue;
		if (!name || str_eq(step->name, name) || g_str_has_prefix(name, SET_PREFIX))
			return nullptr;
		g_string_append_printf(names, "%s, ", step->name);
	}
	return error_new(ERR_INVALID, "there is no step \"%s\". The steps are %sand " SET_PREFIX "NAME", name, names->str);
}

/* The entries that one pass made are within a moment of each other. */
static void add_repair(const cJSON *journal, const cJSON *owner, cJSON *step)
{
	JSON_EACH(entry, journal, "") {
		if (!json_is(entry, "action", "repair") || !json_is(entry, "detail.owner", object_uid(owner)) ||
		    !json_is(entry, "detail.step", json_get_str(step, "name", "")))
			continue;
		const char *time = json_get_str(entry, "time", "");
		if (clock_parse(time) > clock_parse(json_get_str(step, "repair.time", nullptr)) + 1)
			json_set(step, "repair", JSON_OBJECT({ "time", json_str(time) }));
		cJSON *object = json_copy(json_get(entry, "detail"));
		json_set(object, "journal", json_copy(json_get(entry, "id")));
		json_set(step, "repair.objects[]", object);
	}
}

Error *phases_diff(Request *request, Ref ref, const char *step, cJSON **out)
{
	g_auto(Subject) subject = {};
	TRY(subject_read(request, ref, &subject));
	TRY(check_step_name(subject.owner, step));
	g_autoptr(cJSON) steps = nullptr, journal = nullptr;
	TRY(phases_compare(request->session->engine, request->store, &request->gate, subject.owner, subject.cluster, step,
	                   &steps));
	if (!steps->child)
		return error_new(ERR_NOT_FOUND, "no ClusterResourceSet %s selects it", step + strlen(SET_PREFIX));
	TRY(journal_read(request->session->journal, &journal));
	JSON_EACH(each, steps, "")
		add_repair(journal, subject.owner, each);
	*out = g_steal_pointer(&steps);
	return nullptr;
}

static void describe_object(const cJSON *object, bool repaired, int depth, Doc *doc)
{
	static const char *const words[][3] = {
		{ "missing", "is missing", "had been deleted" },
		{ "different", "differs", "had been edited" },
		{ "unwanted", "is no longer wanted", "had remained" },
	};
	const char *spared = json_get_str(object, "spared", nullptr), *id = json_get_str(object, "journal", nullptr);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (json_is(object, "verdict", words[i][0]))
			doc_mark(doc, depth, repaired ? TONE_PLAIN : TONE_WARN, "%s %s", json_get_str(object, "name", ""),
			         words[i][1 + repaired]);
	if (spared)
		doc_add(doc, depth + 1, TONE_DIM, "Left alone: %s.", spared);
	if (id)
		doc_add(doc, depth + 1, TONE_DIM, "As it was: slipway journal %s", id);
	if (json_is(object, "verdict", "different"))
		doc_add_diff(doc, depth + 1, json_get_str(object, "live", ""), json_get_str(object, "wanted", ""));
}

static bool describe_step(const cJSON *step, bool alone, Doc *doc)
{
	const char *name = json_get_str(step, "name", ""), *error = json_get_str(step, "error", nullptr);
	int count = json_count(step, "objects"), differing = 0;
	JSON_EACH(object, step, "objects")
		differing += !json_is(object, "verdict", "same");
	if (error)
		doc_mark(doc, 0, TONE_BAD, "%s: %s", name, error);
	else if (differing)
		doc_mark(doc, 0, TONE_WARN, "%s: %d of %d objects (- in the cluster, + as slipway would have it)", name,
		         differing, count);
	else if (!json_get(step, "checksum"))
		doc_mark(doc, 0, TONE_DIM, "%s: off", name);
	else
		doc_mark(doc, 0, TONE_GOOD, "%s: %s", name,
		         json_get(step, "once") ? "applied once, and not compared since" : "no difference");
	JSON_EACH(object, step, "objects")
		if (!json_is(object, "verdict", "same"))
			describe_object(object, false, 1, doc);
	const cJSON *repair = json_get(step, "repair");
	if (repair)
		doc_add(doc, 1, TONE_HEADING, "Repaired %s ago",
		        clock_age(MAX(0, clock_unix() - clock_parse(json_get_str(repair, "time", nullptr)))).text);
	JSON_EACH(object, alone ? repair : nullptr, "objects")
		describe_object(object, true, 1, doc);
	if (alone && count > differing)
		doc_add(doc, 1, TONE_HEADING, "As they should be");
	JSON_EACH(object, alone ? step : nullptr, "objects")
		if (json_is(object, "verdict", "same"))
			doc_mark(doc, 1, TONE_GOOD, "%s", json_get_str(object, "name", ""));
	return error || differing;
}

bool phases_diff_describe(const cJSON *steps, Doc *doc)
{
	bool differs = false;
	JSON_EACH(step, steps, "")
		differs |= describe_step(step, json_count(steps, "") == 1, doc);
	return differs;
}

static Error *release_held(Request *request, const cJSON *owner, const char *step)
{
	g_autoptr(cJSON) records = phases_records(owner), steps = nullptr, fresh = nullptr;
	Ref ref = object_ref(owner);
	if (!json_get(json_member(records, step), "held"))
		return nullptr;
	TRY(phases_diff(request, ref, step, &steps));
	g_autoptr(Doc) body = doc_new();
	phases_diff_describe(steps, body);
	g_autofree char *title =
	    g_strdup_printf("Apply %s over what %s has?", step, object_cluster_name(owner) ?: ref.name);
	TRY(request_confirm(request, &(Question){ .title = title, .body = body }));

	TRY(store_get(request->store, ref, &fresh));
	g_autoptr(cJSON) latest = phases_records(fresh);
	if (json_member(latest, step))
		json_set(json_member(latest, step), "released", json_bool(true));
	g_autofree char *text = json_print_canonical(latest);
	g_autoptr(cJSON) patch =
	    JSON_OBJECT({ "metadata.resourceVersion", json_copy(json_get(fresh, "metadata.resourceVersion")) },
	                { ANNOTATION_PATH(ANNOTATION_PHASES), json_str(text) });
	return store_patch(request->store, ref, patch, nullptr);
}

static Error *say_outcome(Request *request, Ref ref, const char *step)
{
	g_autoptr(cJSON) owner = nullptr;
	TRY(store_get(request->store, ref, &owner));
	g_autoptr(cJSON) records = phases_records(owner);
	const cJSON *record = json_member(records, step);
	const char *note = json_get_str(record, "note", nullptr);
	if (!record)
		return error_new(ERR_NOT_FOUND, "%s has no %s", ref_text(ref).text, step);
	request_say(request, json_is(record, "state", "drifted") ? TONE_WARN : TONE_GOOD, "%s is %s%s%s", step,
	            json_get_str(record, "state", ""), note ? ": " : "", note ?: "");
	return nullptr;
}

Error *phases_run_step(Request *request, Ref ref, const char *step)
{
	g_auto(Subject) subject = {};
	TRY(subject_read(request, ref, &subject));
	TRY(check_step_name(subject.owner, step));
	ref = object_ref(subject.owner);
	bool is_set = g_str_has_prefix(step, SET_PREFIX);
	RunBy run_by, sets_run_by = RUN_BY_SLIPWAY;
	TRY(object_run_by(request, subject.owner, &run_by));
	if (is_set)
		TRY(engine_run_by(request->session->engine, KIND_CLUSTER_RESOURCE_SET, true, &sets_run_by));
	if (sets_run_by == RUN_BY_UPSTREAM)
		return reconcile_object(request, REF(KIND_CLUSTER_RESOURCE_SET, ref.namespace, step + strlen(SET_PREFIX)));
	if (run_by != RUN_BY_SLIPWAY)
		return reconcile_object(request, ref);
	if (object_paused(subject.owner) || object_paused(subject.cluster) || object_deleting(subject.owner))
		return error_new(ERR_FAILED, "%s is %s", ref_text(ref).text,
		                 object_deleting(subject.owner) ? "being deleted" : "paused: resume it first");
	TRY(release_held(request, subject.owner, step));
	EngineState core = {};
	if (!request->options.dry_run)
		TRY(await_core(request, &core));
	/* Another process can be asked only for a whole pass. */
	PassOptions options = request_pass_options(request);
	options.only_step = is_set ? STEP_RESOURCE_SETS : step;
	TRY(core.role == ROLE_FOLLOWING ? reconcile_object(request, ref)
	                                : engine_run(request->session->engine, ref, &options, nullptr));
	return request->options.dry_run ? nullptr : say_outcome(request, ref, step);
}

Error *phases_join_command(Request *request, Ref ref, char **out)
{
	g_auto(Subject) subject = {};
	TRY(subject_read(request, ref, &subject));
	g_autofree char *endpoint = nullptr, *authority = nullptr, *pin = nullptr, *token = tenant_token_new();
	g_autoptr(Store) tenant = nullptr;
	TRY(phases_endpoint(request->store, subject.owner, subject.cluster, &endpoint, &authority));
	TRY(pki_pin(authority, &pin));
	TRY(tenant_open(request->session->engine, request->store, &request->gate,
	                tenant_owner(subject.owner, subject.cluster), &tenant));
	TRY(request_journal(request, "make a join token for", object_ref(subject.owner), nullptr, nullptr));
	TRY(tenant_token_ensure(tenant, token, JOIN_TOKEN_DESCRIPTION));
	/* Its next pass learns when the token expires. */
	if (engine_manages(request->session->engine, subject.owner, subject.cluster))
		TRY(wake_object(request, object_ref(subject.owner)));
	g_autofree char *address = *endpoint == '[' ? g_shell_quote(endpoint) : g_strdup(endpoint);
	*out = g_strdup_printf("kubeadm join %s --token %s --discovery-token-ca-cert-hash %s", address, token, pin);
	return nullptr;
}
