/* Picking up again. The draft is the operator's own note of where they were; a build's state is in the store. */
#include "internal.h"

#include <slipway/base/file.h>

#include <unistd.h>

constexpr int LARGEST_DRAFT = 65536;

static char *draft_path(bool sandbox)
{
	return file_state_path(sandbox ? "sandbox/guide.json" : "guide.json");
}

cJSON *guide_draft(bool sandbox)
{
	g_autofree char *path = draft_path(sandbox);
	g_autoptr(GString) text = nullptr;
	g_autoptr(cJSON) draft = nullptr;
	g_autoptr(Error) err = file_read(path, LARGEST_DRAFT, &text) ?: json_parse(text->str, text->len, &draft);
	return !err && json_get_str(draft, "answers.name", nullptr) ? g_steal_pointer(&draft) : nullptr;
}

bool guide_draft_is_in(const cJSON *draft, const Session *session)
{
	return draft &&
	       str_eq(json_get_str(draft, "context", nullptr), session->info->local ? nullptr : session->info->name);
}

Error *draft_save(const Guide *guide, int step, bool building)
{
	const Session *session = guide->request->session;
	const char *kubeconfig = session->options.kube.kubeconfig;
	g_autofree char *absolute = kubeconfig ? g_canonicalize_filename(kubeconfig, nullptr) : nullptr;
	g_autoptr(cJSON) draft = JSON_OBJECT(
	    { "cloud", json_str(cloud_about(guide->cloud)->name) },
	    { "context", session->info->local ? nullptr : json_str(session->info->name) },
	    { "kubeconfig", json_str(absolute) }, { "namespace", json_str(guide->namespace) },
	    { "answers", json_copy(guide->begun ?: guide->answers) }, { "output", json_str(guide->kubeconfig_path) },
	    { "step", json_int(step) }, { "building", json_bool(building) });
	g_autofree char *path = draft_path(guide_in_sandbox(guide)), *text = json_print(draft);
	return error_wrap(file_write_private(path, text, strlen(text)), "save the answers");
}

void draft_drop(const Session *session, const char *name)
{
	g_autoptr(cJSON) draft = guide_draft(session->sandbox != nullptr);
	g_autofree char *path = draft_path(session->sandbox != nullptr);
	if (guide_draft_is_in(draft, session) && json_is(draft, "answers.name", name))
		unlink(path);
}

Error *guide_recall(Guide *guide)
{
	g_autoptr(cJSON) secret = nullptr, begun = nullptr;
	g_autoptr(GString) token = nullptr;
	TRY(store_find(guide->request->store, REF(KIND_SECRET, guide->namespace, guide_part_name(guide, "credentials")),
	               &secret));
	const char *answers = object_annotation(secret, ANNOTATION_UNFINISHED);
	if (!answers || object_deleting(secret) || !json_member(json_get(secret, "data"), guide_cloud(guide)->token_key))
		return nullptr;
	TRY(json_parse(answers, strlen(answers), &begun));
	TRY(object_secret_value(secret, guide_cloud(guide)->token_key, &token));
	str_replace(&guide->token, g_strdup(token->str));
	cJSON_Delete(guide->begun);
	guide->begun = g_steal_pointer(&begun);
	return nullptr;
}

Error *guide_build_is_unfinished(Request *request, bool *out)
{
	g_autoptr(cJSON) draft = guide_draft(request->session->sandbox != nullptr), cluster = nullptr;
	*out = false;
	if (!guide_draft_is_in(draft, request->session) || !json_get_bool(draft, "building", false))
		return nullptr;
	const char *name = json_get_str(draft, "answers.name", "");
	TRY(store_find(request->store, REF(KIND_CLUSTER, json_get_str(draft, "namespace", ""), name), &cluster));
	*out = cluster && !object_deleting(cluster);
	if (!*out)
		draft_drop(request->session, name);
	return nullptr;
}
