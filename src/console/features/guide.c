/* The first menu, and the guide. Its first two questions choose the store, so they come before its job. */
#include "../app.h"

#include <slipway/operations/guide.h>

#define GO_ON "go-on"
#define SIMULATED "sandbox-"
/* No context's name starts so. */
#define LOCAL "--local"

static int guides_running;

static Error *ask(Request *request, const GuidePrompt *prompt, char **answer)
{
	Form form = { prompt->title,
		          prompt->aside,
		          prompt->body,
		          prompt->error,
		          .initial = prompt->initial,
		          .choices = prompt->choices,
		          .open_ended = prompt->open_ended,
		          .several = prompt->several,
		          .secret = prompt->secret,
		          .leave = prompt->leave,
		          .in_series = true };
	return job_ask(request, &form, answer);
}

static CloudId cloud_named(const char *name)
{
	return g_str_has_suffix(name, cloud_about(CLOUD_CLOUDSCALE)->name) ? CLOUD_CLOUDSCALE : CLOUD_LINODE;
}

static Error *run_guide(Request *request, Ref, cJSON *args)
{
	static const GuideFace face = { ask, job_show_only };
	bool went_back = false;
	g_atomic_int_inc(&guides_running);
	g_autoptr(Error) err = guide_interview(request, &face, cloud_named(json_get_str(args, "cloud", "")),
	                                       json_get_bool(args, "resume", false), &went_back);
	g_atomic_int_add(&guides_running, -1);
	json_set(args, "back", json_bool(went_back));
	json_set(args, "left", json_bool(error_is(err, ERR_CANCELLED)));
	json_set(args, "unfit", error_is(err, ERR_NO_KIND) ? json_str(err->message) : nullptr);
	return error_ignore(error_ignore(g_steal_pointer(&err), ERR_CANCELLED), ERR_NO_KIND);
}

static void ask_store(Console *console, const char *cloud, const char *trouble);
static void ask_cloud(Console *console, const char *trouble);

static void guide_ended(Console *console, Ref, const cJSON *args)
{
	const char *unfit = json_get_str(args, "unfit", nullptr);
	bool back = unfit || json_get_bool(args, "back", false);
	if (!back && !json_get_bool(args, "left", false))
		return;
	console_open(console, tables[0]->name);
	if (!back)
		console_say(console, TONE_PLAIN,
		            "Nothing is lost, and a build that has begun goes on. n returns to the guide.");
	else if (unfit && !console->session->sandbox)
		ask_store(console, json_get_str(args, "cloud", ""), unfit);
	else
		ask_cloud(console, unfit);
}

static void start_guide(Console *console, const char *cloud, bool resume)
{
	cJSON *args = JSON_OBJECT({ "cloud", json_str(cloud) }, { "resume", json_bool(resume) });
	job_start(console, &(JobSpec){ "new cluster", JOB_SCREEN, .args = args, .run = run_guide, .done = guide_ended });
}

/* place is SIMULATED, LOCAL or a context's name. */
static Error *enter_store(Console *console, const char *place, const char *kubeconfig)
{
	const Session *now = console->session;
	const SessionOptions *first = &console->options->session;
	if (now && str_eq(place, now->sandbox ? SIMULATED : now->info->local ? LOCAL : now->info->name))
		return nullptr;
	SessionOptions options = { .read_only = first->read_only,
		                       .namespace = first->namespace,
		                       .local = str_eq(place, LOCAL),
		                       .sandbox = str_eq(place, SIMULATED) };
	if (!options.local && !options.sandbox)
		options.kube = (KubeOptions){ .kubeconfig = kubeconfig, .context = place };
	return console_switch(console, &options);
}

static void store_chosen(Console *console, const char *answer, void *cloud)
{
	g_autoptr(Error) err = answer ? enter_store(console, answer, console->options->session.kube.kubeconfig) : nullptr;
	if (err)
		ask_store(console, cloud, err->message);
	else if (answer)
		start_guide(console, cloud, false);
	else
		ask_cloud(console, nullptr);
}

static Doc *help_with_warning(const Console *console, const char *help)
{
	Doc *body = doc_new();
	doc_add(body, 0, TONE_DIM, "%s", help);
	if (jobs_list(console, body))
		doc_add(body, 0, TONE_WARN, "Going to another store cancels what is running.");
	return body;
}

/* It starts on the local store: a context is chosen only by hand, or by --context. */
static void ask_store(Console *console, const char *cloud, const char *trouble)
{
	const KubeOptions *kube = &console->options->session.kube;
	g_autoptr(cJSON) contexts = nullptr;
	error_free(kube_contexts(kube, &contexts));
	g_autoptr(cJSON) choices = JSON_LIST(form_choice(LOCAL, "On this machine", "in a file; nothing else is needed"));
	JSON_EACH(context, contexts, "")
		json_set(choices, "[]",
		         form_choice(json_get_str(context, "name", ""), nullptr, json_get_str(context, "server", nullptr)));
	g_autoptr(Doc) body = help_with_warning(
	    console,
	    contexts
	        ? "That is its description, its keys and your token. A context of your kubeconfig needs Cluster API's CRDs."
	        : "That is its description, its keys and your token. No kubeconfig was found, so there is one choice.");
	Form form = { "Where should the cluster's state be kept?",  .body = body,   .error = trouble, .choices = choices,
		          .initial = trouble ? nullptr : kube->context, .leave = "back" };
	form_open(console, &form, store_chosen, nullptr, (void *)str_intern(cloud));
}

static Error *go_on(Console *console, bool sandbox)
{
	g_autoptr(cJSON) draft = guide_draft(sandbox);
	TRY(enter_store(console, sandbox ? SIMULATED : json_get_str(draft, "context", LOCAL),
	                json_get_str(draft, "kubeconfig", nullptr)));
	start_guide(console, json_get_str(draft, "cloud", ""), true);
	return nullptr;
}

static void cloud_chosen(Console *console, const char *answer, void *)
{
	g_autoptr(Error) err = nullptr;
	if (!answer && !console->session && !console->options->guide && !console->interrupted)
		guide_welcome(console, nullptr);
	else if (!answer)
		console->quit = !console->session;
	else if (g_str_has_suffix(answer, GO_ON))
		err = go_on(console, g_str_has_prefix(answer, SIMULATED));
	else if (!g_str_has_prefix(answer, SIMULATED))
		ask_store(console, answer, nullptr);
	else if (!(err = enter_store(console, SIMULATED, nullptr)))
		start_guide(console, answer, false);
	if (err)
		ask_cloud(console, err->message);
}

/* Null when nothing was left unfinished. */
static cJSON *draft_choice(bool sandbox)
{
	g_autoptr(cJSON) draft = guide_draft(sandbox);
	g_autofree char *label = g_strconcat("Go on with ", json_get_str(draft, "answers.name", ""), nullptr);
	g_autofree char *note =
	    g_strdup_printf("%s, in %s", json_get_bool(draft, "building", false) ? "half built" : "not yet built",
	                    sandbox ? "the sandbox" : json_get_str(draft, "cloud", ""));
	return draft ? form_choice(sandbox ? SIMULATED GO_ON : GO_ON, label, note) : nullptr;
}

static void ask_cloud(Console *console, const char *trouble)
{
	bool real = !console->options->session.sandbox;
	g_autoptr(cJSON) choices =
	    JSON_LIST(real ? draft_choice(false) : nullptr, draft_choice(true),
	              real ? form_choice("linode", "Linode", "needs an API token") : nullptr,
	              real ? form_choice("cloudscale", "cloudscale.ch", "needs an API token") : nullptr,
	              form_choice(SIMULATED "linode", "Sandbox: Linode", "simulated: no account, no cost"),
	              form_choice(SIMULATED "cloudscale", "Sandbox: cloudscale", "simulated too"));
	g_autoptr(Doc) body = help_with_warning(console, "Nothing is made until you have seen the plan and its cost. "
	                                                 "Enter takes each default, Esc goes back, and Ctrl-C leaves.");
	bool practising = console->session && console->session->sandbox && json_is(choices, "[0].value", "linode");
	Form form = { "Which cloud is the new cluster for?",
		          .body = body,
		          .error = trouble,
		          .choices = choices,
		          .initial = practising ? SIMULATED "linode" : nullptr,
		          .leave = console->session          ? "cancel"
		                   : console->options->guide ? "quit"
		                                             : "back" };
	form_open(console, &form, cloud_chosen, nullptr, nullptr);
}

void guide_open(Console *console, const Target *)
{
	if (console->options->session.read_only && console->session)
		console_say(console, TONE_WARN, "slipway was started with --read-only.");
	else if (g_atomic_int_get(&guides_running))
		job_show_latest(console, nullptr);
	else
		ask_cloud(console, nullptr);
}

static Error *look_for_build(Request *request, Ref, cJSON *args)
{
	bool unfinished = false;
	TRY(guide_build_is_unfinished(request, &unfinished));
	json_set(args, "unfinished", json_bool(unfinished));
	return nullptr;
}

static void build_found(Console *console, Ref, const cJSON *args)
{
	if (json_get_bool(args, "unfinished", false))
		start_guide(console, json_get_str(args, "cloud", ""), true);
}

static Error *look_for_own_cluster(Request *request, Ref, cJSON *args)
{
	g_autofree char *name = nullptr;
	error_free(guide_local_cluster_at(request->session->info->location, &name));
	json_set(args, "name", json_str(name));
	return nullptr;
}

static void point_to_local(Console *console, Ref, const cJSON *args)
{
	if (json_get(args, "name"))
		console_say(console, TONE_WARN,
		            "This is the inside of %s. Its machines are in the local store: type :ctx " LOCAL,
		            json_get_str(args, "name", ""));
}

void guide_resume(Console *console)
{
	if (!console->session->info->local)
		job_start(console, &(JobSpec){ "look in the local store", JOB_QUIET, .run = look_for_own_cluster,
		                               .done = point_to_local });
	g_autoptr(cJSON) draft = guide_draft(console->session->sandbox != nullptr);
	if (!json_get_bool(draft, "building", false) || console->session->read_only)
		return;
	if (guide_draft_is_in(draft, console->session))
		job_start(console, &(JobSpec){ "look for an unfinished cluster", JOB_QUIET, .args = g_steal_pointer(&draft),
		                               .run = look_for_build, .done = build_found });
	else
		console_say(console, TONE_WARN, "%s is half built in another store. n goes on with it.",
		            json_get_str(draft, "answers.name", ""));
}

static void welcomed(Console *console, const char *answer, void *)
{
	g_autoptr(Error) err = nullptr;
	console->quit = !answer;
	if (str_eq(answer, "guide"))
		ask_cloud(console, nullptr);
	else if (answer)
		err = g_str_has_suffix(answer, GO_ON) ? go_on(console, g_str_has_prefix(answer, SIMULATED))
		                                      : enter_store(console, answer, nullptr);
	if (err)
		guide_welcome(console, err->message);
}

void guide_welcome(Console *console, const char *trouble)
{
	g_autoptr(Doc) body = doc_new();
	doc_add(body, 0, TONE_PLAIN, "slipway builds Kubernetes clusters, keeps them in shape, and says why one is stuck.");
	doc_add(body, 0, TONE_DIM,
	        "No kubeconfig was found. If you have a management cluster, start with --kubeconfig FILE.");
	g_autoptr(cJSON) choices = JSON_LIST(draft_choice(false), draft_choice(true),
	                                     form_choice("guide", "Build a first cluster", "step by step, from a token"),
	                                     form_choice(SIMULATED, "Try the sandbox", "a simulated fleet, at no cost"),
	                                     form_choice(LOCAL, "Use the local store", "clusters kept in a file here"));
	form_open(console,
	          &(Form){ "Welcome to slipway", .body = body, .error = trouble, .choices = choices, .leave = "quit" },
	          welcomed, nullptr, nullptr);
}
