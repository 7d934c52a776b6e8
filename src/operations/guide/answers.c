/* The guide with no screen: answers from a file. */
#include "internal.h"

#include <slipway/base/text.h>
#include <slipway/operations/apply.h>

static const cJSON *answers_in(const YamlFile *file)
{
	return yaml_documents(file)->child;
}

static bool names(const cJSON *answers, const char *cloud)
{
	return !g_ascii_strcasecmp(json_get_str(answers, "cloud", ""), cloud);
}

static Error *check_key(const YamlFile *file, const cJSON *member)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, "cloud", "kubeconfig", nullptr);
	for (const GuideQuestion *question = guide_questions; question->key; question++)
		g_strv_builder_add(builder, question->key);
	g_auto(GStrv) known = g_strv_builder_end(builder);
	if (yaml_replaced_line(file, member))
		return yaml_error(file, member, "%s is also given on line %d", member->string,
		                  yaml_replaced_line(file, member));
	if (g_strv_contains((const char *const *)known, member->string))
		return nullptr;
	if (strcasestr(member->string, "token"))
		return yaml_error(file, member,
		                  "a token does not belong in this file: set LINODE_TOKEN or CLOUDSCALE_API_TOKEN");
	const char *nearest = text_nearest(member->string, (const char *const *)known);
	g_autofree char *all = g_strjoinv(", ", known);
	Error *err = yaml_error(file, member, "unknown answer \"%.40s\"", member->string);
	return nearest ? error_hint(err, "Did you mean %s?", nearest) : error_hint(err, "Known here: %s", all);
}

Error *guide_read_answers(const char *path, YamlFile **out, bool *sandbox)
{
	g_autoptr(YamlFile) file = nullptr;
	Error *err = yaml_read_file(path, &file);
	if (err) {
		err->kind = ERR_INVALID;
		return err;
	}
	const cJSON *answers = answers_in(file);
	if (!cJSON_IsObject(answers) || answers->next)
		return yaml_error(file, answers ? answers->next ?: answers : nullptr,
		                  "the answers are one map, such as {cloud: linode}");
	JSON_EACH(member, answers, "")
		TRY(check_key(file, member));
	*sandbox = names(answers, "sandbox");
	if (!*sandbox && !names(answers, "linode") && !names(answers, "cloudscale"))
		return yaml_error(file, json_member(answers, "cloud") ?: answers,
		                  "cloud must be linode, cloudscale or sandbox");
	*out = g_steal_pointer(&file);
	return nullptr;
}

/* As it would have been typed. An empty value is refused rather than defaulted: "allow:" must not open the API. */
static Error *text_of(const YamlFile *file, const cJSON *node, GString *text)
{
	if (cJSON_IsNull(node) || cJSON_IsObject(node) || cJSON_IsRaw(node))
		return error_new(ERR_INVALID, "give a word, a number or a list, or leave it out for the default");
	JSON_EACH(element, node, "") {
		g_string_append(text, element == node->child ? "" : ",");
		TRY(text_of(file, element, text));
	}
	g_autofree char *printed = json_print(node);
	if (!cJSON_IsArray(node))
		g_string_append(text, cJSON_IsString(node) ? node->valuestring : yaml_spelling(file, node) ?: printed);
	return nullptr;
}

static Error *take(Guide *guide, const YamlFile *file, const GuideQuestion *question)
{
	const cJSON *node = json_member(answers_in(file), question->key);
	g_autoptr(GString) text = g_string_new(nullptr);
	g_autofree char *fallback = node ? nullptr : question->fallback(guide);
	Error *err = node ? text_of(file, node, text) : nullptr;
	err = err ?: guide_take(guide, question, fallback ?: text->str);
	if (!error_is(err, ERR_INVALID))
		return err;
	g_autoptr(Error) refusal = err;
	return yaml_error(file, node ?: answers_in(file), "%s: %s", question->key, refusal->message);
}

static Error *take_kubeconfig_path(Guide *guide, const YamlFile *file)
{
	const cJSON *node = json_member(answers_in(file), "kubeconfig");
	const char *path = json_get_str(node, "", "");
	if (!node)
		return nullptr;
	if (!*path)
		return yaml_error(file, node, "kubeconfig: give the path of a new file");
	guide->kubeconfig_path = guide_expand_path(path);
	if (!guide->begun && g_file_test(guide->kubeconfig_path, G_FILE_TEST_EXISTS))
		return yaml_error(file, node, "kubeconfig: %s exists, and is never written over", path);
	return nullptr;
}

/* A dry run needs no token, so that manifests can be made where there is none. */
static Error *sign_in(Guide *guide)
{
	const char *found = nullptr;
	g_autoptr(Error) missing = clouds_own_token(guide->request->session->clouds, guide->cloud, &found);
	g_autofree char *token = g_strdup(missing ? guide->token : found);
	if (token)
		return guide_sign_in(guide, token);
	if (!error_is(missing, ERR_DENIED))
		return g_steal_pointer(&missing);
	if (!guide->request->options.dry_run)
		return error_new(ERR_DENIED, "there is no token in %s. %s", guide_cloud(guide)->token_found_in,
		                 guide_cloud(guide)->token_help);
	guide_fill_defaults(guide);
	return nullptr;
}

static Error *take_all(Guide *guide, const YamlFile *file)
{
	/* Left to count upwards, the default name would build another cluster on every run. */
	const cJSON *name = json_member(answers_in(file), "name");
	if (!name)
		return yaml_error(file, answers_in(file), "name is missing");
	json_set(guide->answers, "name", json_str(json_get_str(name, "", "")));
	if (g_regex_match_simple("^[a-z0-9-]{1,63}\\z", guide_answer(guide, "name"), G_REGEX_RAW, 0))
		TRY(guide_recall(guide));
	TRY(sign_in(guide));
	for (const GuideQuestion *question = guide_questions; question->key; question++)
		TRY(take(guide, file, question));
	TRY(take_kubeconfig_path(guide, file));
	if (guide_must_start_over(guide))
		return error_new(ERR_INVALID,
		                 "%s is half built from other answers. Put those back, or first run: slipway delete cluster/%s",
		                 guide_answer(guide, "name"), guide_answer(guide, "name"));
	return nullptr;
}

Error *guide_from_answers(Request *request, const YamlFile *file, cJSON **manifests)
{
	g_autoptr(Guide) guide =
	    guide_new(request, nullptr, names(answers_in(file), "cloudscale") ? CLOUD_CLOUDSCALE : CLOUD_LINODE);
	TRY(guide_check_store(guide));
	TRY(take_all(guide, file));
	g_autoptr(Doc) summary = doc_new();
	guide_summarize(guide, summary);
	request_show(request, summary);
	if (request->options.dry_run) {
		TRY(guide_manifests(guide, manifests));
		g_autofree char *text = guide_print_manifests(*manifests);
		TRY(gate_admit(&request->gate, "keep the token in Secret %s/%s", guide->namespace,
		               guide_part_name(guide, "credentials")));
		return apply_text(request, "the manifests", text, nullptr);
	}
	TRY(guide_confirm(guide));
	Error *err = guide_build(guide);
	if (!err || !guide->begun)
		return err;
	g_autofree char *slipway = guide_invocation(guide);
	return error_hint(
	    err,
	    "Nothing is lost. To retry, run this again, with an answer changed if need be. To remove all that was made: %s delete cluster/%s",
	    slipway, guide_answer(guide, "name"));
}
