#include <slipway/operations/inspect.h>
#include <slipway/operations/reconcile.h>

constexpr int TAIL_LINES = 1000;
constexpr int TAIL_BYTES = 2 * 1024 * 1024;
constexpr int MOST_PODS = 3;

static const char *container_of(const cJSON *pod)
{
	const char *chosen = object_annotation(pod, "kubectl.kubernetes.io/default-container");
	if (chosen)
		return chosen;
	return json_find(json_get(pod, "spec.containers"), "name", "manager")
	           ? "manager"
	           : json_get_str(pod, "spec.containers[0].name", "");
}

static Tone tone_of_line(const char *line)
{
	bool klog = line[0] && g_ascii_isdigit(line[1]);
	if ((klog && strchr("EF", line[0])) || strstr(line, "ERROR") || strstr(line, "\"level\":\"error\""))
		return TONE_BAD;
	return (klog && line[0] == 'W') || strstr(line, "WARN") ? TONE_WARN : TONE_PLAIN;
}

/* name, unless null, keeps just the lines that have it, if any do. */
static void add_lines(Doc *doc, const char *text, const char *name)
{
	g_autoptr(Doc) lines = doc_new();
	doc_add_verbatim(lines, 0, text);
	bool cut = name && strstr(text, name);
	if (name)
		doc_add(doc, 0, TONE_DIM, cut ? "The lines that name %s:" : "No recent line names %s. All of them:", name);
	for (guint i = lines->len; i-- > 0;) {
		DocLine *line = lines->pdata[i];
		line->tone = tone_of_line(line->text);
		if (cut && !strstr(line->text, name))
			g_ptr_array_remove_index(lines, i);
	}
	doc_append(doc, 0, lines);
}

static Error *add_pod(Request *request, const cJSON *pod, const char *name, Doc *doc)
{
	const char *container = container_of(pod);
	const cJSON *status = json_find(json_get(pod, "status.containerStatuses"), "name", container);
	bool crashed = json_get(status, "state.waiting") && json_get(status, "lastState.terminated");
	doc_add(doc, 0, TONE_HEADING, "%s, container %s%s", ref_text(object_ref(pod)).text, container,
	        crashed ? ", before it last stopped" : "");
	g_autofree char *base = nullptr, *escaped = g_uri_escape_string(container, nullptr, false);
	TRY(store_path(request->store, object_ref(pod), &base));
	g_autofree char *path = g_strdup_printf("%s/log?container=%s&tailLines=%d&limitBytes=%d&previous=%s", base, escaped,
	                                        TAIL_LINES, TAIL_BYTES, crashed ? "true" : "false");
	g_autoptr(GString) text = nullptr;
	g_autoptr(Error) err = store_request(request->store, "GET", path, "*/*", nullptr, &text);
	if (err)
		doc_mark(doc, 0, TONE_BAD, "%s", err->message);
	else if (text->len)
		add_lines(doc, text->str, name);
	else
		doc_add(doc, 0, TONE_DIM, "It has written nothing.");
	return nullptr;
}

static Error *add_workload(Request *request, const cJSON *workload, const char *name, Doc *doc)
{
	g_autofree char *selector = selector_from_json(json_get(workload, "spec.selector"));
	g_autoptr(cJSON) pods = nullptr;
	TRY(store_list(request->store, QUERY(KIND_POD, object_namespace(workload), selector), &pods));
	if (!pods->child)
		doc_mark(doc, 0, TONE_WARN, "%s has no Pod, and so no log.", ref_text(object_ref(workload)).text);
	int count = 0;
	JSON_EACH(pod, pods, "")
		if (++count <= MOST_PODS)
			TRY(add_pod(request, pod, name, doc));
	if (count > MOST_PODS)
		doc_add(doc, 0, TONE_DIM, "And %d more Pods.", count - MOST_PODS);
	return nullptr;
}

static const Controller *controller_awaited(const Controllers *controllers, const cJSON *object)
{
	if (object_deleting(object)) {
		JSON_EACH(name, object, "metadata.finalizers") {
			const Finalizer *known = finalizer_named(controllers, object_kind(object), json_get_str(name, "", ""));
			if (known)
				return known->controller;
		}
	}
	return controller_of_kind(controllers, object_kind(object));
}

static Error *add_own_steps(Request *request, const cJSON *object, Doc *doc)
{
	g_autoptr(cJSON) progress = engine_progress(request->session->engine, object);
	doc_add(doc, 0, TONE_PLAIN, "slipway's own core runs it, and keeps no log but the journal.%s",
	        progress ? " Its last pass:" : "");
	doc_add_progress(doc, 1, progress);
	return nullptr;
}

Error *inspect_logs(Request *request, Ref ref, bool whole, Doc *doc)
{
	g_autoptr(cJSON) object = nullptr;
	TRY(store_get(request->store, ref, &object));
	if (object_is(object, KIND_POD))
		return add_pod(request, object, nullptr, doc);
	if (str_eq(kind_group(ref.kind), "apps") && json_get(object, "spec.selector"))
		return add_workload(request, object, nullptr, doc);
	const Controller *controller = controller_awaited(request->session->controllers, object);
	if (!controller)
		return error_new(ERR_FAILED, "slipway knows no controller for a %s; `controllers` in the settings can name one",
		                 kind_name(ref.kind));
	g_autoptr(cJSON) workload = nullptr;
	TRY(controller_workload(request->store, controller, &workload));
	if (workload)
		return add_workload(request, workload, whole ? nullptr : ref.name, doc);
	RunBy run_by;
	TRY(object_run_by(request, object, &run_by));
	if (run_by == RUN_BY_SLIPWAY)
		return add_own_steps(request, object, doc);
	doc_mark(doc, 0, TONE_WARN, "There is no log to read: no Deployment of %s was found.", controller->title);
	return nullptr;
}
