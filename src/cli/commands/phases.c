#include "../command.h"

#include <slipway/operations/phases.h>

static Error *run_diff(Invocation *call)
{
	g_autofree Ref *ref = nullptr;
	g_autoptr(cJSON) steps = nullptr;
	TRY(request_target(call->request, call->args[0], &ref));
	TRY(phases_diff(call->request, *ref, flag_value(call, "step"), &steps));
	g_autoptr(Doc) doc = doc_new();
	bool differs = phases_diff_describe(steps, doc);
	if (call->output == OUTPUT_TABLE)
		print_doc(stdout, doc);
	else
		print_data(call, steps);
	return differs ? error_new(ERR_FAILED, "%s", "") : nullptr;
}

const Command diff_command = {
	.name = "diff",
	.usage = "KIND/NAME",
	.summary = "Compare a cluster with its phases and add-ons",
	.help = "Reads the cluster, managed or observed, and shows how it differs from what slipway would apply. It "
	        "changes nothing, and exits 1 if anything differs. With --step it also shows that step's last repair.",
	.examples =
	    (const char *const[]){ "slipway diff cluster/harbour", "slipway diff tcp/demo --step coredns", nullptr },
	.flags = (const Flag[]){ STEP_FLAG, {} },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = run_diff,
};

static Error *run_join_command(Invocation *call)
{
	g_autofree Ref *ref = nullptr;
	g_autofree char *command = nullptr;
	TRY(request_target(call->request, call->args[0], &ref));
	TRY(phases_join_command(call->request, *ref, &command));
	if (!call->request_options.dry_run)
		puts(command);
	return nullptr;
}

const Command join_command = {
	.name = "join-command",
	.usage = "KIND/NAME",
	.summary = "Make a token, and print the kubeadm command that joins a node with it",
	.help = "For a machine that slipway does not make, such as a TenantControlPlane's worker. Whoever has the token "
	        "can join the cluster until it expires, in an hour.",
	.examples = (const char *const[]){ "slipway join-command tcp/demo", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SESSION,
	.changes = true,
	.run = run_join_command,
};
