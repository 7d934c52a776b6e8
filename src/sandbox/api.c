#include "api.h"

#include "cloudscale/cloudscale.h"
#include "linode/linode.h"
#include "tenant/tenant.h"

#include <stdio.h>

Error *api_start()
{
	cloud_register(&linode_cloud);
	cloud_register(&cloudscale_cloud);
	time_advance();
	settings();
	forward_start(tenant_accept);
	return state_commit();
}

static bool rewrite(Call *call, const char *prefix, const char *root)
{
	const char *rest = path_after(call->path, prefix);
	if (rest)
		str_replace(&call->path, g_strconcat(root, "/", rest, nullptr));
	return rest;
}

const Api *api_for(Call *call)
{
	static const Api *const apis[] = { &linode_api, &cloudscale_api, &control_api };
	if (g_str_has_prefix(json_get_str(call->headers, "authorization", ""), "AWS4-"))
		return &s3_api;
	call->direct = rewrite(call, "/sandbox/direct", "");
	rewrite(call, "/v4beta", "/v4");
	for (size_t i = 0; i < G_N_ELEMENTS(apis); i++)
		if (path_after(call->path, apis[i]->root))
			return apis[i];
	return &s3_api;
}

void api_run(const Api *api, Call *call)
{
	time_advance();
	if (!api->serve(call, path_after(call->path, api->root) ?: "")) {
		state_rollback();
		api->explain(call);
		return;
	}
	forward_sync(state_pending());
	g_autoptr(Error) err = state_commit();
	if (err) {
		/* Going on would acknowledge changes that a restart forgets. */
		fprintf(stderr, "slipway-sandbox: save the state: %s\n", err->message);
		exit(1);
	}
}
