#include <slipway/operations/apply.h>
#include <slipway/operations/reconcile.h>

#include <string.h>

constexpr int AT_ONCE = 16;
/* How long a CRD from the same files may take to be served. */
constexpr int NEW_KIND_TRIES = 40;
constexpr int NEW_KIND_PAUSE_US = 250'000;

typedef struct {
	const YamlFile *file;
	cJSON *object;  /* in the file */
	cJSON *current; /* in the store, if it would change */
	cJSON *outcome; /* as the store would leave it, where it could be asked */
	bool exists, unchanged, managed;
	bool premature; /* its namespace or its kind comes with these files, so the store cannot judge it yet */
	Error *fault;
} Manifest;

typedef struct {
	Request *request;
	GPtrArray *manifests;
	GHashTable *by_ref;
	GHashTable *new_kinds;
} Batch;

static void manifest_free(void *data)
{
	Manifest *manifest = data;
	cJSON_Delete(manifest->current);
	cJSON_Delete(manifest->outcome);
	error_free(manifest->fault);
	g_free(manifest);
}

/* Takes err, and says where. What the store calls malformed is bad input; the rest keeps its kind. */
static Error *located(const Manifest *manifest, const cJSON *node, Error *err)
{
	if (!err)
		return nullptr;
	Error *placed = yaml_error(manifest->file, node, "%s", err->message);
	if (err->http_status != 400 && err->http_status != 422)
		placed->kind = err->kind;
	error_free(err);
	return placed;
}

/* The node of the field that a store's complaint names, else the whole document. */
static const cJSON *blamed_node(const cJSON *object, const char *complaint)
{
	const char *start = strstr(complaint, "spec.");
	g_autofree char *path = start ? g_strndup(start, strcspn(start, "\": ,")) : g_strdup("");
	for (char *dot; !json_get(object, path) && (dot = strrchr(path, '.'));)
		*dot = '\0';
	return json_get(object, path) ? json_get(object, path) : object;
}

static Error *collect(Batch *batch, const YamlFile *file, cJSON *object)
{
	if (!cJSON_IsObject(object))
		return yaml_error(file, object,
		                  "not a Kubernetes object: a map with apiVersion, kind and metadata is expected");
	if (g_str_has_suffix(json_get_str(object, "kind", ""), "List") && json_member(object, "items")) {
		JSON_EACH(item, object, "items")
			TRY(collect(batch, file, item));
		return nullptr;
	}
	static const char *const required[] = { "apiVersion", "kind", "metadata.name" };
	for (size_t i = 0; i < G_N_ELEMENTS(required); i++) {
		const cJSON *value = json_get(object, required[i]);
		if (str_empty(cJSON_GetStringValue(value)))
			return yaml_error(file, value ? value : object, "%s %s", required[i],
			                  value && !cJSON_IsString(value) ? "must be a string: put it in quotes" : "is missing");
	}
	const cJSON *namespace = json_get(object, "metadata.namespace");
	if (namespace && !cJSON_IsString(namespace))
		return yaml_error(file, namespace, "metadata.namespace must be a string: put it in quotes");
	if (object_is(object, KIND_CRD))
		g_hash_table_add(batch->new_kinds, (char *)kind_of(json_get_str(object, "spec.group", ""),
		                                                   json_get_str(object, "spec.names.kind", "")));
	Manifest manifest = { .file = file, .object = object };
	g_ptr_array_add(batch->manifests, g_memdup2(&manifest, sizeof manifest));
	return nullptr;
}

/* Spells its kind as the store does, and settles its namespace. */
static Error *place(Batch *batch, Manifest *manifest)
{
	Session *session = batch->request->session;
	cJSON *object = manifest->object;
	const Resource *resource = nullptr;
	Error *err = store_resolve(session->store, object_kind(object), &resource);
	if (error_is(err, ERR_NO_KIND) && g_hash_table_contains(batch->new_kinds, object_kind(object))) {
		manifest->premature = true;
		error_free(err);
		return nullptr;
	}
	TRY(located(manifest, json_get(object, "kind"), err));
	if (g_ascii_strcasecmp(resource->kind, object_kind(object)) != 0)
		return yaml_error(manifest->file, json_get(object, "kind"), "no kind %s in %s. Did you mean %s in %s?",
		                  json_get_str(object, "kind", ""), json_get_str(object, "apiVersion", ""),
		                  kind_name(resource->kind), resource->api_version);
	str_replace(&json_get(object, "kind")->valuestring, g_strdup(kind_name(resource->kind)));

	const char *namespace = object_namespace(object), *asked = session->options.namespace;
	if (resource->namespaced && *namespace && asked && !str_eq(namespace, asked))
		return yaml_error(manifest->file, json_get(object, "metadata.namespace"), "the namespace is %s, but -n says %s",
		                  namespace, asked);
	if (!resource->namespaced || !*namespace)
		json_set(object, "metadata.namespace", resource->namespaced ? json_str(session->namespace) : nullptr);
	/* What `get -o yaml` prints applies as it is. */
	json_set(object, "metadata.managedFields", nullptr);
	json_set(object, "metadata.creationTimestamp", nullptr);
	json_set(object, ANNOTATION_PATH(ANNOTATION_PROGRESS), nullptr);

	Ref ref = object_ref(object);
	const Manifest *twin = g_hash_table_lookup(batch->by_ref, &ref);
	if (twin)
		return yaml_error(manifest->file, object, "%s is given twice; the other is on line %d", ref_text(ref).text,
		                  yaml_line(twin->file, twin->object));
	g_hash_table_insert(batch->by_ref, ref_copy(ref), manifest);
	return nullptr;
}

static Error *choose_owner(Batch *batch, Manifest *manifest)
{
	Engine *engine = batch->request->session->engine;
	const Reconciler *reconciler = engine_reconciler(engine, object_kind(manifest->object));
	if (!reconciler)
		return nullptr;
	const char *label = object_label(manifest->object, LABEL_MANAGED),
	           *held = object_label(manifest->current, LABEL_MANAGED);
	RunBy run_by = RUN_BY_NOBODY;
	g_autoptr(Error) unknown =
	    manifest->exists ? object_run_by(batch->request, label ? manifest->object : manifest->current, &run_by)
	                     : engine_run_by(engine, reconciler->kind, !label || str_eq(label, "true"), &run_by);
	if (unknown && unknown->kind != ERR_DENIED)
		return g_steal_pointer(&unknown);
	if (unknown && !manifest->exists)
		request_say(batch->request, TONE_WARN, "%s is left observed: %s", ref_text(object_ref(manifest->object)).text,
		            unknown->message);
	/* What is labelled may be run by a slipway that can tell, so it is waited for and not passed over. */
	if (unknown && manifest->exists && str_eq(label ?: held, "true"))
		run_by = RUN_BY_SLIPWAY;
	manifest->managed = run_by == RUN_BY_SLIPWAY && !reconciler->cleanup_only;
	/* An apply drops what it once sent and no longer does. */
	if (!label && (held || (!manifest->exists && run_by == RUN_BY_SLIPWAY)))
		json_set(manifest->object, LABEL_PATH(LABEL_MANAGED), json_str(held ? held : "true"));
	if (!manifest->managed)
		return nullptr;
	g_autoptr(GPtrArray) fields = engine_unsupported_fields(engine, manifest->object);
	g_autofree char *names = g_strjoinv(", ", (char **)fields->pdata);
	return fields->len ? error_new(ERR_INVALID, "slipway does not implement %s", names) : nullptr;
}

static cJSON *without_bookkeeping(cJSON *object)
{
	static const char *const paths[] = { "metadata.managedFields", "metadata.resourceVersion", "metadata.generation" };
	for (size_t i = 0; object && i < G_N_ELEMENTS(paths); i++)
		json_set(object, paths[i], nullptr);
	return object;
}

static Error *check(Batch *batch, Manifest *manifest)
{
	Session *session = batch->request->session;
	Ref ref = object_ref(manifest->object);
	TRY(store_find(session->store, ref, &manifest->current));
	manifest->exists = manifest->current != nullptr;
	if (!manifest->exists) {
		json_set(manifest->object, "metadata.uid", nullptr);
		json_set(manifest->object, "metadata.resourceVersion", nullptr);
	} else if (object_deleting(manifest->current)) {
		return error_new(ERR_FAILED, "%s is being deleted. Apply it once it is gone", ref_text(ref).text);
	}
	TRY(choose_owner(batch, manifest));
	if (manifest->premature || session->read_only)
		return nullptr;
	Error *err = store_try_apply(session->store, manifest->object, &manifest->outcome);
	if (g_hash_table_contains(batch->by_ref, &REF(KIND_NAMESPACE, "", ref.namespace)))
		err = error_ignore(err, ERR_NOT_FOUND);
	manifest->unchanged = !err && manifest->exists &&
	                      json_equal(without_bookkeeping(manifest->current), without_bookkeeping(manifest->outcome));
	if (manifest->unchanged || !manifest->exists) {
		g_clear_pointer(&manifest->current, cJSON_Delete);
		g_clear_pointer(&manifest->outcome, cJSON_Delete);
	}
	return err;
}

static void check_one(size_t index, void *data)
{
	Batch *batch = data;
	Manifest *manifest = batch->manifests->pdata[index];
	manifest->fault = check(batch, manifest);
}

static void show_difference(Request *request, const Manifest *manifest)
{
	g_autoptr(cJSON) before = object_redacted(manifest->current);
	g_autoptr(cJSON) after = object_redacted(manifest->outcome);
	g_autofree char *old_text = yaml_print(before), *new_text = yaml_print(after);
	g_autoptr(Doc) doc = doc_new();
	doc_add(doc, 0, TONE_HEADING, "%s", ref_text(object_ref(before)).text);
	doc_add_diff(doc, 1, old_text, new_text);
	request_show(request, doc);
}

static Error *approve(Request *request, Manifest *manifest)
{
	if (manifest->fault) {
		const cJSON *node = blamed_node(manifest->object, manifest->fault->message);
		return located(manifest, node, g_steal_pointer(&manifest->fault));
	}
	if (!manifest->current || !manifest->outcome)
		return nullptr;
	if (request->options.dry_run)
		show_difference(request, manifest);
	g_autoptr(cJSON) patch = json_merge_diff(manifest->current, manifest->outcome);
	return request_check_writers(request, manifest->current, patch);
}

typedef struct {
	Request *request;
	Manifest *manifests[AT_ONCE];
	GPtrArray *writes[AT_ONCE];
	size_t count;
} Wave;

static Error *send_manifest(Store *store, const Manifest *manifest)
{
	Error *err = store_apply(store, manifest->object, true, nullptr);
	for (int tries = 0; manifest->premature && error_is(err, ERR_NO_KIND) && tries < NEW_KIND_TRIES; tries++) {
		error_free(err);
		g_usleep(NEW_KIND_PAUSE_US);
		err = store_apply(store, manifest->object, true, nullptr);
	}
	return err;
}

/* A gate is for one thread, so each write has its own. */
static void send_one(size_t index, void *data)
{
	Wave *wave = data;
	Manifest *manifest = wave->manifests[index];
	Gate gate = wave->request->gate;
	gate.writes = wave->writes[index] = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(Store) store = store_with_gate(wave->request->store, &gate);
	manifest->fault = manifest->unchanged ? nullptr : send_manifest(store, manifest);
}

static void say_outcome(Request *request, const Manifest *manifest)
{
	request_say(request, manifest->unchanged ? TONE_DIM : TONE_GOOD, "%s %s",
	            ref_text(object_ref(manifest->object)).text,
	            manifest->unchanged ? "unchanged"
	            : manifest->exists  ? "changed"
	                                : "created");
}

/* Empties the wave. All that was written is reported, even if one failed. */
static Error *send_wave(Wave *wave)
{
	Request *request = wave->request;
	TRY(request_wait(request, 0));
	for (size_t i = 0; i < wave->count; i++) {
		const Manifest *manifest = wave->manifests[i];
		if (!manifest->unchanged)
			TRY(request_journal(request, "apply", object_ref(manifest->object), manifest->current, nullptr));
	}
	threads_run_each(wave->count, AT_ONCE, send_one, wave);
	Error *first = nullptr;
	for (size_t i = 0; i < wave->count; i++) {
		Manifest *manifest = wave->manifests[i];
		g_ptr_array_extend_and_steal(request->gate.writes, wave->writes[i]);
		if (!manifest->fault)
			say_outcome(request, manifest);
		else if (!first)
			first = located(manifest, manifest->object, g_steal_pointer(&manifest->fault));
	}
	wave->count = 0;
	return first;
}

/* A file's order may matter from one kind to the next, as for a Role and its binding, but not among the kinds that
 * the core reconciles, which wait for each other. */
static bool may_join(const Wave *wave, const Manifest *manifest)
{
	const Manifest *first = wave->manifests[0];
	return wave->count < AT_ONCE &&
	       (object_is(manifest->object, object_kind(first->object)) || (first->managed && manifest->managed));
}

static Error *write_all(Request *request, const GPtrArray *manifests)
{
	Wave wave = { .request = request };
	ARRAY_EACH(Manifest, manifest, manifests) {
		if (wave.count && !may_join(&wave, manifest))
			TRY(send_wave(&wave));
		wave.manifests[wave.count++] = manifest;
	}
	return send_wave(&wave);
}

static Error *plan_all(Request *request, const GPtrArray *manifests)
{
	ARRAY_EACH(const Manifest, manifest, manifests) {
		TRY(request_wait(request, 0));
		if (manifest->unchanged)
			say_outcome(request, manifest);
		else if (manifest->premature)
			TRY(gate_admit(&request->gate, "apply %s", ref_text(object_ref(manifest->object)).text));
		else
			TRY(located(manifest, manifest->object, send_manifest(request->store, manifest)));
	}
	return nullptr;
}

static bool holds_others(const Manifest *manifest)
{
	return object_is(manifest->object, KIND_NAMESPACE) || object_is(manifest->object, KIND_CRD);
}

static int holders_first(const void *a, const void *b)
{
	return holds_others(*(Manifest *const *)b) - holds_others(*(Manifest *const *)a);
}

static Error *check_all(Batch *batch, const GPtrArray *files)
{
	ARRAY_EACH(const YamlFile, file, files)
		JSON_EACH(document, yaml_documents(file), "")
			TRY(collect(batch, file, document));
	if (!batch->manifests->len)
		return error_new(ERR_INVALID, "the input holds no objects");
	ARRAY_EACH(Manifest, manifest, batch->manifests)
		TRY(place(batch, manifest));
	/* A dry run's handle is for one thread only. */
	bool alone = batch->request->session->info->local || batch->request->options.dry_run;
	threads_run_each(batch->manifests->len, alone ? 1 : AT_ONCE, check_one, batch);
	ARRAY_EACH(Manifest, manifest, batch->manifests)
		TRY(approve(batch->request, manifest));
	return nullptr;
}

Error *apply_files(Request *request, const GPtrArray *files, GPtrArray *managed)
{
	g_autoptr(GPtrArray) manifests = g_ptr_array_new_with_free_func(manifest_free);
	g_autoptr(GHashTable) by_ref = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, nullptr);
	g_autoptr(GHashTable) new_kinds = g_hash_table_new(g_str_hash, g_str_equal);
	TRY(error_hint(check_all(&(Batch){ request, manifests, by_ref, new_kinds }, files), "Nothing was applied."));
	g_ptr_array_sort(manifests, holders_first); /* which is stable */
	TRY(request->options.dry_run ? plan_all(request, manifests) : write_all(request, manifests));
	ARRAY_EACH(const Manifest, manifest, manifests)
		if (managed && manifest->managed)
			g_ptr_array_add(managed, ref_copy(object_ref(manifest->object)));
	return nullptr;
}

Error *apply_text(Request *request, const char *name, const char *text, GPtrArray *managed)
{
	g_autoptr(YamlFile) file = nullptr;
	TRY(yaml_read(name, text, strlen(text), YAML_KUBECTL, &file));
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	g_ptr_array_add(files, file);
	return apply_files(request, files, managed);
}
