/* Before and after the rounds: what will go, the plan, the one question, and what is still billed. */
#include "drain.h"

static void brief_clear(Brief *brief)
{
	g_free(brief->root_uid);
	cJSON_Delete(brief->dependents);
	cJSON_Delete(brief->reads);
	g_hash_table_unref(brief->tokens);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Brief, brief_clear)

/* The owner references that lead to a dependent go with its owners, so an unfinished run's record is the only trace. */
static Error *recall(Request *request, Brief *brief)
{
	g_autoptr(cJSON) entries = nullptr;
	const cJSON *latest = nullptr;
	TRY(journal_read(request->session->journal, &entries));
	JSON_EACH(entry, entries, "")
		if (json_get(entry, "detail.dependents") && json_is(entry, "location", request->session->info->location) &&
		    json_is(entry, "detail.kind", brief->root.kind) && json_is(entry, "name", brief->root.name) &&
		    str_eq(json_get_str(entry, "namespace", ""), brief->root.namespace))
			latest = entry;
	if (!latest || json_is(latest, "outcome", "done") ||
	    (brief->root_uid && !json_is(latest, "detail.uid", brief->root_uid)))
		return nullptr;
	str_replace(&brief->root_uid, g_strdup(json_get_str(latest, "detail.uid", "")));
	JSON_EACH(dependent, latest, "detail.dependents")
		cJSON_AddItemToArray(brief->dependents, json_copy(dependent));
	return nullptr;
}

static cJSON *dependent_json(const Node *node)
{
	Ref secret = credentials_secret(node->object);
	bool collected = node->parent && g_ptr_array_find(node->parent->collected, node, nullptr);
	return JSON_OBJECT({ "kind", json_str(node->ref.kind) }, { "namespace", json_str(node->ref.namespace) },
	                   { "name", json_str(node->ref.name) }, { "uid", json_str(node->uid) },
	                   { "collected", collected ? json_bool(true) : nullptr },
	                   { "secret.namespace", secret.name ? json_str(secret.namespace) : nullptr },
	                   { "secret.name", json_str(secret.name) });
}

static Error *record_dependents(Graph *graph, Brief *brief)
{
	g_autoptr(GHashTable) recorded = g_hash_table_new(g_str_hash, g_str_equal);
	JSON_EACH(dependent, brief->dependents, "") {
		Node *node = nullptr;
		TRY(graph_add(graph, dependent_ref(dependent), &node));
		if (node && json_is(dependent, "uid", node->uid))
			node_doom(node);
		g_hash_table_add(recorded, (char *)json_get_str(dependent, "uid", ""));
	}
	graph_collect(graph);
	ARRAY_EACH(const Node, node, graph->nodes)
		if (node->doomed && !g_hash_table_contains(recorded, node->uid))
			cJSON_AddItemToArray(brief->dependents, dependent_json(node));
	return nullptr;
}

/* With nobody to ask, the operator's token is the one that slipway was started with. */
static Error *find_token(Request *request, const Brief *brief, CloudId cloud, const char *fault, char **out)
{
	if (brief->options.token || !request->face->ask_secret || request->options.yes || request->options.dry_run) {
		*out = g_strdup(brief->options.token ?: "");
		return nullptr;
	}
	static const char *const choices[] = { "Use slipway's own token", "Type a token", nullptr };
	g_autoptr(Error) none = clouds_check_token(request->session->clouds, cloud);
	g_autoptr(Doc) body = doc_new();
	doc_add(body, 0, TONE_PLAIN, "The clean-up needs a token for the same %s account. It is not stored.",
	        cloud_about(cloud)->title);
	int chosen = 1;
	if (!none)
		TRY(request->face->choose(request->face->data, &(Question){ .title = fault, .body = body }, choices, &chosen));
	if (chosen == 0) {
		*out = g_strdup("");
		return nullptr;
	}
	g_autofree char *prompt = g_strdup_printf("%s. Type a token for the same account", fault);
	return request->face->ask_secret(request->face->data, prompt, out);
}

static Error *read_bills(Request *request, Graph *graph, Brief *brief, Bills *bills)
{
	ARRAY_EACH(const Node, node, graph->nodes) {
		const char *token = nullptr;
		if (!node->doomed)
			continue;
		ARRAY_EACH(const Hold, hold, node->holds) {
			const char *fault = token_fault(graph, node, hold);
			char *given = nullptr;
			CloudId cloud;
			if (fault && kind_cloud(node->ref.kind, &cloud) && !brief->options.release &&
			    !g_hash_table_contains(brief->tokens, fault)) {
				TRY(find_token(request, brief, cloud, fault, &given));
				g_hash_table_insert(brief->tokens, g_strdup(fault), given);
			}
			token = fault ? g_hash_table_lookup(brief->tokens, fault) : token;
		}
		bills_of(bills, graph, node, token);
	}
	return nullptr;
}

/* A deletion cannot be taken back, and revokes a bucket's keys first: whoever wants the data must be able to say so
 * before it begins. With nobody to ask, the safe steps are done and the bucket stops it. */
static Error *ask_about_data(Request *request, const GPtrArray *foreseen)
{
	static const char opening[] = RISK_EMPTY_BUCKET ": ";
	ARRAY_EACH(const char, consent, foreseen)
		if (g_str_has_prefix(consent, opening))
			TRY(error_ignore(request_consent(request, RISK_EMPTY_BUCKET, "%s", consent + strlen(opening)),
			                 ERR_CONSENT));
	return nullptr;
}

static Error *confirm(Request *request, Graph *graph, const Brief *brief, const Bills *bills, bool begins)
{
	g_autoptr(Doc) plan = doc_new();
	g_autoptr(GPtrArray) foreseen = g_ptr_array_new_with_free_func(g_free);
	TRY(plan_write(plan, request, graph, brief, bills, foreseen));
	bool large = str_eq(brief->root.kind, KIND_CLUSTER) || str_eq(brief->root.kind, KIND_NAMESPACE) ||
	             str_eq(brief->root.kind, KIND_CRD);
	bool unpauses = !brief->options.release && brief->paused;
	g_autofree char *title = g_strdup_printf("%s %s?", begins ? "Delete" : "Drain", ref_text(brief->root).text);
	TRY(request_confirm(request,
	                    &(Question){ title, plan, large && (begins || unpauses) ? brief->root.name : nullptr }));
	return ask_about_data(request, foreseen);
}

static Error *journal(Request *request, const Brief *brief, const Bills *bills, const Node *root)
{
	g_autoptr(cJSON) detail = JSON_OBJECT({ "kind", json_str(brief->root.kind) }, { "uid", json_str(brief->root_uid) },
	                                      { "dependents", json_copy(brief->dependents) },
	                                      { "release", brief->options.release ? json_bool(true) : nullptr });
	ARRAY_EACH(const Bill, bill, bills_all(bills))
		json_set(detail, "cloud[]",
		         json_strf("%s %s of %s", item_noun(bill->cloud, bill->type), bill->id, ref_text(*bill->owner).text));
	return request_journal(request, brief->options.delete ? "delete" : "drain", brief->root,
	                       root ? root->object : nullptr, detail);
}

static Error *remove_bypass(Request *request, const Node *root)
{
	g_autofree char *title = g_strdup_printf("Remove the bypass that a drain left in %s?", ref_text(root->ref).text);
	TRY(request_confirm(request, &(Question){ .title = title }));
	TRY(request_journal(request, "remove bypass", root->ref, root->object, nullptr));
	return bypass_close_all(request);
}

/* What could not be listed was not recorded, and so was not seen to go. */
static Error *doubt_dependents(const Graph *graph, Ref root)
{
	const Error *hidden = g_str_has_suffix(root.kind, ".cluster.x-k8s.io") ? graph_hides_parts(graph) : nullptr;
	return hidden ? error_new(ERR_FAILED, "%s is gone, but some of what depended on it may be left, and be billed: %s",
	                          ref_text(root).text, hidden->message)
	              : nullptr;
}

static Error *see_through(Request *request, const Graph *recorded, const Brief *brief, Bills *bills)
{
	Error *outcome = drain_run(request, brief);
	g_autoptr(Error) unclosed = bypass_close_all(request);
	if (unclosed && !error_is(unclosed, ERR_CANCELLED))
		request_say(request, TONE_WARN, "A webhook bypass may be left: %s", unclosed->message);
	if (request->options.dry_run || error_is(outcome, ERR_CANCELLED))
		return outcome;
	g_autoptr(Doc) ending = doc_new();
	outcome = outcome ?: doubt_dependents(recorded, brief->root);
	if (!outcome)
		doc_mark(ending, 0, TONE_GOOD, "%s is gone, with all that depended on it%s", ref_text(brief->root).text,
		         reader_unread(recorded->reader)->len ? ", as far as could be read" : "");
	bills_report_left(bills, ending);
	request_show(request, ending);
	return outcome;
}

Error *drain_with(Request *request, Ref ref, const DrainOptions *options)
{
	g_autoptr(Findings) findings = findings_new();
	g_autoptr(Graph) graph = graph_new(request, findings);
	g_autoptr(Bills) bills = bills_new(request->session);
	Node *root = nullptr;
	TRY(graph_add(graph, ref, &root));
	bool begins = root && !root->deleting;
	if (begins && !options->delete && configuration_has_bypass(root->object))
		return remove_bypass(request, root);
	if (begins && !options->delete)
		return error_new(ERR_FAILED, "%s is not being deleted, so there is nothing to drain", ref_text(root->ref).text);

	g_auto(Brief) brief = {
		.root = root ? root->ref : ref,
		.root_uid = root ? g_strdup(root->uid) : nullptr,
		.options = *options,
		.dependents = cJSON_CreateArray(),
		.tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
	TRY(recall(request, &brief));
	if (!brief.root_uid)
		return error_new(ERR_NOT_FOUND, "%s does not exist", ref_text(ref).text);
	if (root)
		node_doom(root);
	if (begins)
		TRY(request_check_writers(request, root->object, nullptr));
	TRY(record_dependents(graph, &brief));
	TRY(pause_choose(request, graph, &brief));
	if (brief.options.release)
		TRY(pause_check_release(graph));
	TRY(read_bills(request, graph, &brief, bills));
	brief.reads = reader_settle(graph->reader);
	TRY(confirm(request, graph, &brief, bills, begins));
	TRY(journal(request, &brief, bills, root));
	return see_through(request, graph, &brief, bills);
}

Error *delete_object(Request *request, Ref ref)
{
	return drain_with(request, ref, &(DrainOptions){ .delete = true });
}

Error *drain_object(Request *request, Ref ref)
{
	return drain_with(request, ref, &(DrainOptions){});
}
