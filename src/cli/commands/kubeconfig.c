#include "../command.h"

#include <slipway/reconcile/tenant.h>

static Error *run(Invocation *call)
{
	const char *name = call->args[0];
	g_autofree char *target = g_strconcat(strchr(name, '/') ? "" : KIND_CLUSTER "/", name, nullptr);
	g_autofree Ref *ref = nullptr;
	TRY(request_target(call->request, target, &ref));
	if (!str_eq(ref->kind, KIND_CLUSTER) && !str_eq(ref->kind, KIND_TENANT_CONTROL_PLANE))
		return error_new(ERR_INVALID, "%s has no kubeconfig: name a Cluster or a TenantControlPlane",
		                 ref_text(*ref).text);
	g_autoptr(cJSON) owner = nullptr;
	g_autoptr(GString) kubeconfig = nullptr;
	TRY(store_get(call->request->store, *ref, &owner));
	TRY(tenant_kubeconfig(call->request->store, owner, &kubeconfig));
	fwrite(kubeconfig->str, 1, kubeconfig->len, stdout);
	return nullptr;
}

const Command kubeconfig_command = {
	.name = "kubeconfig",
	.usage = "CLUSTER",
	.summary = "Print a cluster's admin kubeconfig",
	.help = "It holds a private key with every right in that cluster, so keep it in a file that only you can read. "
	        "For a Kamaji control plane, write tcp/NAME.",
	.examples = (const char *const[]){ "(umask 077; slipway kubeconfig harbour > harbour.kubeconfig)", nullptr },
	.min_args = 1,
	.max_args = 1,
	.needs = NEEDS_SNAPSHOT,
	.run = run,
};
