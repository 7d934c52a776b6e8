/* One run of the guide: its answers, its store and its account. */
#include "internal.h"

#include <slipway/cloud/catalogue.h>

static const GuideCloud clouds[CLOUD_COUNT] = {
	[CLOUD_LINODE] = {
		.templates = "operations/guide/linode.yaml",
		.cluster_kind = KIND_LINODE_CLUSTER,
		.machine_template_kind = KIND_LINODE_MACHINE_TEMPLATE,
		.token_key = "apiToken",
		.token_found_in = "LINODE_TOKEN or linode-cli's settings",
		.token_help = "Make one at https://cloud.linode.com/profile/tokens, with Read/Write for Linodes, "
		              "NodeBalancers and Firewalls.",
		.region = "us-ord",
		.plan = "g6-standard-2",
		.ssh_user = "root",
	},
	[CLOUD_CLOUDSCALE] = {
		.templates = "operations/guide/cloudscale.yaml",
		.cluster_kind = KIND_CLOUDSCALE_CLUSTER,
		.machine_template_kind = KIND_CLOUDSCALE_MACHINE_TEMPLATE,
		.token_key = "token",
		.token_found_in = "CLOUDSCALE_API_TOKEN",
		.token_help = "Make one with write access at https://control.cloudscale.ch, under your project's API Tokens.",
		.region = "rma",
		.plan = "flex-4-2",
		.ssh_user = "ubuntu",
	},
};

Guide *guide_new(Request *request, const GuideFace *face, CloudId cloud)
{
	Guide guide = { request, face, cloud, g_strdup(request->session->namespace), .answers = cJSON_CreateObject() };
	return g_memdup2(&guide, sizeof guide);
}

void guide_free(Guide *guide)
{
	g_free(guide->namespace);
	g_free(guide->token);
	g_free(guide->kubeconfig_path);
	cloud_free(guide->account);
	cJSON_Delete(guide->catalogue);
	cJSON_Delete(guide->answers);
	cJSON_Delete(guide->begun);
	g_free(guide);
}

const GuideCloud *guide_cloud(const Guide *guide)
{
	return &clouds[guide->cloud];
}

bool guide_in_sandbox(const Guide *guide)
{
	return guide->request->session->sandbox != nullptr;
}

const char *guide_answer(const Guide *guide, const char *key)
{
	return json_get_str(guide->answers, key, "");
}

int guide_count(const Guide *guide, const char *key)
{
	return (int)g_ascii_strtoll(guide_answer(guide, key), nullptr, 10);
}

bool guide_has_addon(const Guide *guide, const char *addon)
{
	return strstr(guide_answer(guide, "addons"), addon) != nullptr;
}

Ref guide_cluster(const Guide *guide)
{
	return REF(KIND_CLUSTER, guide->namespace, str_intern(guide_answer(guide, "name")));
}

/* Upstream's controllers would build these manifests too, but leave the API open and no Node matched to a Machine. */
Error *guide_check_store(const Guide *guide)
{
	const Session *session = guide->request->session;
	const char *const kinds[] = { KIND_CLUSTER, KIND_KUBEADM_CONTROL_PLANE, KIND_KUBEADM_CONFIG_TEMPLATE,
		                          KIND_CLUSTER_RESOURCE_SET, guide_cloud(guide)->cluster_kind };
	if (session->read_only && !guide->request->options.dry_run)
		return error_new(ERR_NO_KIND, "%s is open read-only", session->info->name);
	for (size_t i = 0; !session->info->local && i < G_N_ELEMENTS(kinds); i++) {
		const Resource *resource = nullptr;
		g_autoptr(Error) err = store_resolve(session->store, kinds[i], &resource);
		if (error_is(err, ERR_NO_KIND))
			return error_new(ERR_NO_KIND, "%s has no CRD for %s. The local store needs none", session->info->name,
			                 kind_name(kinds[i]));
		RunBy run_by = RUN_BY_SLIPWAY;
		if (!err)
			err = engine_run_by(session->engine, kinds[i], true, &run_by);
		if (err)
			return error_new(ERR_NO_KIND, "%s: %s", session->info->name, err->message);
		if (run_by != RUN_BY_SLIPWAY)
			return error_new(ERR_NO_KIND,
			                 "%s has its own controller for %s, and the guide's clusters are for slipway to run. "
			                 "Choose the local store",
			                 session->info->name, kind_name(kinds[i]));
	}
	return nullptr;
}

const char *guide_found_token(const Guide *guide)
{
	const char *token = nullptr;
	g_autoptr(Error) err = clouds_own_token(guide->request->session->clouds, guide->cloud, &token);
	return err ? nullptr : token;
}

Error *guide_sign_in(Guide *guide, const char *token)
{
	g_autoptr(Cloud) account = nullptr;
	g_autoptr(cJSON) catalogue = nullptr;
	TRY(cloud_open(guide->request->session->clouds, guide->cloud, token, &guide->request->gate, &account));
	TRY(catalogue_check_token(account));
	TRY(catalogue_read(account, &catalogue));
	if (!json_count(catalogue, "regions"))
		return error_new(ERR_FAILED, "%s offers no region that can hold a cluster", cloud_info(account)->title);
	str_replace(&guide->token, g_strstrip(g_strdup(token)));
	cloud_free(guide->account);
	cJSON_Delete(guide->catalogue);
	guide->account = g_steal_pointer(&account);
	guide->catalogue = g_steal_pointer(&catalogue);
	guide_fill_defaults(guide);
	return nullptr;
}

char *guide_expand_path(const char *path)
{
	if (g_str_has_prefix(path, "~/"))
		return g_build_filename(g_getenv("HOME") ?: g_get_home_dir(), path + 2, nullptr);
	return g_canonicalize_filename(path, nullptr);
}
