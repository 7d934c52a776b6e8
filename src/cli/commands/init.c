#include "../command.h"

#include <slipway/console/console.h>
#include <slipway/operations/guide.h>

static void print_manifests(const Invocation *call, const cJSON *manifests)
{
	g_autoptr(cJSON) list =
	    JSON_OBJECT({ "apiVersion", json_str("v1") }, { "kind", json_str("List") }, { "items", json_copy(manifests) });
	g_autofree char *text = guide_print_manifests(manifests);
	if (call->output == OUTPUT_YAML)
		fputs(text, stdout);
	else if (call->output == OUTPUT_JSON)
		print_data(call, list);
}

static Error *run_answers(Invocation *call)
{
	g_autoptr(cJSON) manifests = nullptr;
	TRY(guide_from_answers(call->request, call->data, &manifests));
	if (manifests)
		print_manifests(call, manifests);
	return nullptr;
}

static Error *run(Invocation *call)
{
	SessionOptions *options = &call->session_options;
	if (options->read_only && !call->request_options.dry_run)
		return error_new(ERR_INVALID, "init builds a cluster, which --read-only forbids");
	if (!flag_value(call, "answers")) {
		if (call->request_options.dry_run || !call->face->ask)
			return error_new(ERR_INVALID, "%s, init needs --answers FILE",
			                 call->face->ask ? "with --dry-run" : "with no terminal");
		return console_run(&(ConsoleOptions){ .session = *options, .theme = flag_value(call, "theme"), .guide = true });
	}
	g_autoptr(YamlFile) file = nullptr;
	bool sandbox = false;
	TRY(guide_read_answers(flag_value(call, "answers"), &file, &sandbox));
	options->sandbox |= sandbox;
	/* Never whichever context happens to be current. */
	options->local |= !options->sandbox && !options->kube.kubeconfig && !options->kube.context;
	call->data = file;
	return run_in_session(call, run_answers);
}

const Command init_command = {
	.name = "init",
	.usage = "[--answers FILE]",
	.summary = "Build a first cluster, step by step",
	.help =
	    "Asks for a cloud, a token and a few choices, shows the plan and its cost, builds the cluster and writes "
	    "its kubeconfig. If it is interrupted, the next start goes on. With --answers there is no screen, the token "
	    "comes from where the cloud's own tools keep it, and the state is kept in the local store unless --context, "
	    "--kubeconfig or --sandbox says otherwise; --dry-run -o yaml then prints the manifests, which hold no secret.",
	.examples = (const char *const[]){ "slipway init", "slipway --sandbox init",
	                                   "slipway init --answers answers.yaml --dry-run -o yaml", nullptr },
	.flags = (const Flag[]){ { "answers", 0, "FILE", "Take the answers from this YAML file" }, {} },
	.changes = true,
	.run = run,
};
