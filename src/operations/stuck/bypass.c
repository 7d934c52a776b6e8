/* Getting one object past a dead webhook. A bypass is a matchCondition that names the UIDs of objects which are on
 * their way out, so one that a crash leaves behind exempts nothing else. */
#include "drain.h"

#define EXPRESSION_OPENS "oldObject == null || !(oldObject.metadata.uid in ["
#define EXPRESSION_CLOSES "])"
constexpr int CLOSE_TRIES = 5;

static Error *exempt(cJSON *webhook, const char *name, const char *uid)
{
	if (!g_regex_match_simple("^[0-9A-Za-z-]+$", uid, 0, 0))
		return error_new(ERR_FAILED, "its UID cannot stand in a matchCondition");
	cJSON *condition = json_find(json_get(webhook, "matchConditions"), "name", name);
	const char *before = json_get_str(condition, "expression", "");
	const char *others = g_str_has_prefix(before, EXPRESSION_OPENS) ? before + strlen(EXPRESSION_OPENS) : nullptr;
	if (strstr(before, uid))
		return nullptr;
	cJSON *expression = json_strf(EXPRESSION_OPENS "'%s'%s%s", uid, others ? ", " : "", others ?: EXPRESSION_CLOSES);
	if (condition)
		json_set(condition, "expression", expression);
	else
		json_set(webhook, "matchConditions[]", JSON_OBJECT({ "name", json_str(name) }, { "expression", expression }));
	return nullptr;
}

static Error *open_one(Drain *drain, const Node *node, const Refusal *refusal)
{
	Request *request = drain->request;
	Ref ref = object_ref(refusal->configuration);
	TRY(request_consent(request, RISK_BYPASS_WEBHOOK, "exempt %s and what goes with it from the dead webhook %s of %s",
	                    ref_text(drain->brief->root).text, refusal->name, ref_text(ref).text));
	g_autoptr(cJSON) before = nullptr, after = nullptr;
	TRY(store_get(request->store, ref, &before));
	g_autoptr(cJSON) changed = json_copy(before);
	cJSON *webhook = json_find(json_get(changed, "webhooks"), "name", refusal->name);
	const char *name = graph_text(drain->graph, BYPASS_PREFIX "%s", drain->brief->root_uid);
	if (webhook)
		TRY(exempt(webhook, name, node->uid));
	if (json_equal(before, changed))
		return nullptr;
	if (!configuration_has_bypass(before))
		TRY(request_journal(request, "bypass webhook", ref, before, nullptr));
	TRY(store_update(request->store, changed, &after));
	drain_reword(drain, graph_text(drain->graph, "bypass the webhook %s for", refusal->name), node);
	if (!configuration_has_bypass(after))
		return error_new(ERR_FAILED, "this API server has no matchConditions, so %s cannot be bypassed", refusal->name);
	drain_tell(drain, TONE_WARN, node, graph_text(drain->graph, "exempt from the webhook %s", refusal->name));
	return nullptr;
}

Error *bypass_open(Drain *drain, Node *node, const char *operation)
{
	diagnose_webhooks(drain->graph, node, operation);
	while (node->refusals->len) {
		TRY(open_one(drain, node, node->refusals->pdata[0]));
		g_ptr_array_remove_index(node->refusals, 0);
	}
	return nullptr;
}

static Error *close_one(Request *request, const cJSON *configuration)
{
	g_autoptr(cJSON) changed = json_copy(configuration);
	JSON_EACH(webhook, changed, "webhooks") {
		g_autoptr(cJSON) conditions = json_take(webhook, "matchConditions");
		JSON_EACH(condition, conditions, "")
			if (!g_str_has_prefix(json_get_str(condition, "name", ""), BYPASS_PREFIX))
				json_set(webhook, "matchConditions[]", json_copy(condition));
	}
	TRY(store_update(request->store, changed, nullptr));
	if (!request->options.dry_run)
		request_say(request, TONE_GOOD, "%s  bypass removed", ref_text(object_ref(configuration)).text);
	return nullptr;
}

static Error *close_each(Request *request)
{
	g_autoptr(Reader) reader = reader_new(request->store);
	g_autoptr(GPtrArray) configurations = webhook_configurations(reader);
	ARRAY_EACH(const cJSON, configuration, configurations)
		if (configuration_has_bypass(configuration))
			TRY(close_one(request, configuration));
	return nullptr;
}

Error *bypass_close_all(Request *request)
{
	/* Another drain may be at the same configuration. */
	Error *err = close_each(request);
	for (int tries = 1; error_is(err, ERR_CONFLICT) && tries < CLOSE_TRIES; tries++) {
		error_free(err);
		err = close_each(request);
	}
	return err;
}
