#include <slipway/operations/adopt.h>
#include <slipway/operations/reconcile.h>
#include <slipway/reconcile/account.h>
#include <slipway/reconcile/phases.h>

static void add_member(cJSON *members, const cJSON *object)
{
	if (object && !json_find(members, "metadata.uid", object_uid(object)))
		cJSON_AddItemToArray(members, json_copy(object));
}

/* From fresh reads: what the root refers to, and whatever carries its name. */
static Error *find_members(Request *request, const cJSON *root, cJSON *members)
{
	static const char *const references[] = { "spec.infrastructureRef", "spec.controlPlaneRef" };
	add_member(members, root);
	if (!object_is(root, KIND_CLUSTER))
		return nullptr;
	for (size_t i = 0; i < G_N_ELEMENTS(references); i++) {
		g_autoptr(cJSON) referred = nullptr;
		TRY(store_find(request->store, object_follow(root, references[i]), &referred));
		add_member(members, referred);
	}
	g_autofree char *selector = g_strconcat(LABEL_CLUSTER_NAME "=", object_name(root), nullptr);
	for (const Reconciler *const *each = engine_parts(request->session->engine)->reconcilers; *each; each++) {
		g_autoptr(cJSON) list = nullptr;
		TRY(store_list(request->store,
		               QUERY(.kind = (*each)->kind, .namespace = object_namespace(root), .labels = selector), &list));
		JSON_EACH(object, list, "")
			add_member(members, object);
	}
	return nullptr;
}

static Error *list_obstacles(Request *request, const cJSON *members, Doc *obstacles)
{
	Engine *engine = request->session->engine;
	g_autoptr(GHashTable) installed = g_hash_table_new(nullptr, nullptr);
	JSON_EACH(member, members, "") {
		Ref ref = object_ref(member);
		const Reconciler *reconciler = engine_reconciler(engine, ref.kind);
		const Controller *controller = controller_of_kind(request->session->controllers, ref.kind);
		RunBy run_by;
		TRY(engine_run_by(engine, ref.kind, true, &run_by));
		if (run_by == RUN_BY_UPSTREAM && g_hash_table_add(installed, (Controller *)controller))
			doc_mark(obstacles, 0, TONE_BAD, "%s is installed, and runs each %s", controller->title,
			         kind_name(ref.kind));
		if (!reconciler || reconciler->cleanup_only)
			doc_mark(obstacles, 0, TONE_BAD, "%s: slipway does not implement this kind", ref_text(ref).text);
		g_autoptr(GPtrArray) fields = engine_unsupported_fields(engine, member);
		ARRAY_EACH(const char, field, fields)
			doc_mark(obstacles, 0, TONE_BAD, "%s: slipway does not implement %s", ref_text(ref).text, field);
	}
	return nullptr;
}

/* By the records of an earlier time under slipway, all that was changed since would be drift, and be undone. */
static Error *forget_phases(Request *request, const cJSON *members)
{
	if (engine_manages(request->session->engine, members->child, nullptr))
		return nullptr;
	g_autoptr(cJSON) patch = JSON_OBJECT({ ANNOTATION_PATH(ANNOTATION_PHASES), cJSON_CreateNull() });
	JSON_EACH(member, members, "")
		if (object_annotation(member, ANNOTATION_PHASES))
			TRY(store_patch(request->store, object_ref(member), patch, nullptr));
	return nullptr;
}

/* Members follow their Cluster. Those that need a token get the label too, so that only a process with it leads. */
static Error *label_and_reconcile(Request *request, const cJSON *members)
{
	TRY(forget_phases(request, members));
	JSON_EACH(member, members, "") {
		Ref ref = object_ref(member);
		bool is_root = member == members->child;
		if (!is_root && !engine_reconciler(request->session->engine, ref.kind)->can_serve)
			continue;
		g_autoptr(cJSON) patch = JSON_OBJECT(
		    { "metadata.uid", json_str(object_uid(member)) }, { LABEL_PATH(LABEL_MANAGED), json_str("true") },
		    { ANNOTATION_PATH(ANNOTATION_ADOPTED), is_root ? json_str(object_uid(member)) : nullptr });
		TRY(request_journal(request, "adopt", ref, member, nullptr));
		TRY(store_patch(request->store, ref, patch, nullptr));
	}
	return reconcile_object(request, object_ref(members->child));
}

static Error *confirm(Request *request, const cJSON *members)
{
	g_autoptr(Request) rehearsal = request_rehearsal(request);
	TRY(label_and_reconcile(rehearsal, members));
	g_autoptr(Doc) plan = doc_new();
	doc_add(plan, 0, TONE_PLAIN,
	        "slipway will run these %d objects from now on, and will begin with:", json_count(members, ""));
	ARRAY_EACH(const char, write, rehearsal->gate.writes)
		doc_mark(plan, 1, TONE_PLAIN, "%s", write);
	ARRAY_EACH(const char, risk, request_risks(rehearsal))
		doc_mark(plan, 1, TONE_WARN, "asking about %s", risk);
	g_autofree char *title = g_strdup_printf("Adopt %s?", ref_text(object_ref(members->child)).text);
	return request_confirm(request, &(Question){ .title = title, .body = plan });
}

Error *adopt_object(Request *request, Ref ref)
{
	g_autoptr(cJSON) object = nullptr;
	g_autoptr(cJSON) cluster = nullptr;
	TRY(store_get(request->store, ref, &object));
	TRY(store_find(request->store, REF(KIND_CLUSTER, ref.namespace, object_cluster_name(object)), &cluster));
	const cJSON *root = cluster ? cluster : object;
	if (object_deleting(root))
		return error_new(ERR_FAILED, "%s is being deleted: drain it instead", ref_text(object_ref(root)).text);

	g_autoptr(cJSON) members = cJSON_CreateArray();
	g_autoptr(Doc) obstacles = doc_new();
	TRY(find_members(request, root, members));
	TRY(list_obstacles(request, members, obstacles));
	if (obstacles->len) {
		request_show(request, obstacles);
		return error_new(ERR_FAILED, "%s cannot be adopted, and nothing was changed", ref_text(object_ref(root)).text);
	}
	if (!request->options.dry_run)
		TRY(confirm(request, members));
	return label_and_reconcile(request, members);
}
