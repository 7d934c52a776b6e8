/* Going to another view, namespace or context. */
#include "../app.h"
#include "features.h"

#define ALL_NAMESPACES "all"
/* No context's name starts so, and they read as the flags do. */
#define LOCAL "--local"
#define SANDBOX "--sandbox"

static int table_count()
{
	int count = 0;
	while (tables[count])
		count++;
	return count;
}

void switch_tab(Console *console, const Target *target)
{
	int index = target->key[0] - '1';
	if (index < table_count())
		list_open(console, tables[index], nullptr);
}

void step_tab(Console *console, const Target *target)
{
	const Listing *listing = list_current(console);
	int count = table_count(), next = 0;
	for (int i = 0; listing && i < count; i++)
		if (tables[i] == listing_table(listing))
			next = (i + target->argument + count) % count;
	list_open(console, tables[next], nullptr);
}

void previous_view(Console *console, const Target *)
{
	if (console->previous_table)
		list_open(console, console->previous_table, nullptr);
}

void show_all_namespaces(Console *console, const Target *)
{
	stores_set_namespace(console, nullptr);
}

void enter_namespace(Console *console, const Target *target)
{
	list_open(console, tables[0], nullptr);
	stores_set_namespace(console, target->ref.name);
}

/* Someone who may not list them can still type one. */
static Error *ask_namespace(Request *request, Ref, cJSON *args)
{
	g_autoptr(cJSON) namespaces = nullptr;
	g_autoptr(Error) err =
	    store_list(request->store, QUERY(KIND_NAMESPACE, .metadata_only = true, .may_lag = true), &namespaces);
	g_autoptr(cJSON) choices = JSON_LIST(form_choice(ALL_NAMESPACES, nullptr, "every namespace"));
	JSON_EACH(namespace, namespaces, "")
		cJSON_AddItemToArray(choices, json_str(object_name(namespace)));
	g_autofree char *answer = nullptr;
	Form form = { .title = "Namespace", .error = err ? err->message : nullptr, .choices = choices, .open_ended = true };
	TRY(job_ask(request, &form, &answer));
	json_set(args, "name", str_eq(answer, ALL_NAMESPACES) ? nullptr : json_str(answer));
	return nullptr;
}

static void namespace_chosen(Console *console, Ref, const cJSON *args)
{
	stores_set_namespace(console, json_get_str(args, "name", nullptr));
}

void pick_namespace(Console *console, const Target *)
{
	job_start(console, &(JobSpec){ "list namespaces", JOB_QUIET, .run = ask_namespace, .done = namespace_chosen });
}

static Error *ask_kind(Request *request, Ref, cJSON *args)
{
	g_autoptr(GPtrArray) resources = nullptr;
	TRY(store_resources(request->store, &resources, nullptr));
	g_autoptr(cJSON) choices = cJSON_CreateArray();
	ARRAY_EACH(const Resource, resource, resources) {
		g_autofree char *short_names =
		    resource->short_names ? g_strjoinv(", ", (char **)resource->short_names) : nullptr;
		g_autofree char *note = g_strconcat(resource->api_version, "  ", short_names, nullptr);
		if (resource->listable)
			cJSON_AddItemToArray(choices, form_choice(resource->kind, resource->plural, note));
	}
	g_autofree char *answer = nullptr;
	TRY(job_ask(request, &(Form){ .title = "Kind", .choices = choices }, &answer));
	json_set(args, "kind", json_str(answer));
	return nullptr;
}

static void kind_chosen(Console *console, Ref, const cJSON *args)
{
	console_open(console, json_get_str(args, "kind", ""));
}

void pick_kind(Console *console, const Target *)
{
	job_start(console, &(JobSpec){ "list kinds", JOB_QUIET, .run = ask_kind, .done = kind_chosen });
}

static void context_chosen(Console *console, const char *name, void *)
{
	if (!name)
		return;
	const SessionOptions *first = &console->options->session;
	SessionOptions options = { .read_only = first->read_only,
		                       .local = str_eq(name, LOCAL),
		                       .sandbox = str_eq(name, SANDBOX) };
	if (!options.local && !options.sandbox)
		options.kube = (KubeOptions){ .kubeconfig = first->kube.kubeconfig, .context = name };
	g_autoptr(Error) err = console_switch(console, &options);
	if (err)
		console_say(console, TONE_BAD, "%s", err->message);
}

void switch_context(Console *console, const char *name)
{
	const SessionOptions *first = &console->options->session;
	if (first->sandbox) {
		console_say(console, TONE_WARN, "With --sandbox nothing real is opened. Start slipway without it.");
		return;
	}
	if (name && !jobs_list(console, nullptr)) {
		context_chosen(console, name, nullptr);
		return;
	}
	g_autoptr(cJSON) contexts = nullptr;
	g_autoptr(Error) err = error_ignore(kube_contexts(&first->kube, &contexts), ERR_NOT_FOUND);
	g_autoptr(cJSON) choices = cJSON_CreateArray();
	JSON_EACH(context, contexts, "")
		cJSON_AddItemToArray(
		    choices, form_choice(json_get_str(context, "name", ""), nullptr, json_get_str(context, "server", nullptr)));
	cJSON_AddItemToArray(choices, form_choice(LOCAL, "local", "the local store"));
	cJSON_AddItemToArray(choices, form_choice(SANDBOX, "sandbox", "a simulated cloud"));
	g_autoptr(Doc) body = doc_new();
	if (jobs_list(console, body))
		doc_add(body, 0, TONE_WARN, "A switch cancels what is running.");
	const Session *session = console->session;
	const char *current = session->sandbox ? SANDBOX : session->info->local ? LOCAL : session->info->name;
	Form form = { "Context", .body = body, .error = err ? err->message : nullptr, .choices = choices,
		          .initial = name ? name : current };
	form_open(console, &form, context_chosen, nullptr, nullptr);
}
