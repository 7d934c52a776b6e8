/* What a step may ask of its pass. */
#include "internal.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

Error *pass_patch(Pass *pass, cJSON *patch)
{
	g_autoptr(cJSON) owned = patch;
	g_autoptr(cJSON) patched = json_copy(pass->object);
	json_merge(&patched, patch);
	if (json_equal(patched, pass->object))
		return nullptr;
	json_set(owned, "metadata.uid", json_str(pass->uid));
	cJSON *reply = nullptr;
	TRY(store_patch(pass->store, pass->ref, owned, &reply));
	walk_take_reply((Walk *)pass, owned, reply);
	return nullptr;
}

void pass_note(Pass *pass, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	str_replace(&((Walk *)pass)->note, g_strdup_vprintf(fmt, args));
	va_end(args);
}

void pass_again_in(Pass *pass, int64_t ms)
{
	Walk *walk = (Walk *)pass;
	ms = MAX(ms, 0);
	walk->again_ms = walk->again_ms < 0 ? ms : MIN(walk->again_ms, ms);
}

void pass_condition(Pass *pass, const char *type, bool holds, const char *reason, const char *message)
{
	cJSON *condition = json_find(json_get(pass->status, "conditions"), "type", type);
	if (!condition)
		json_set(pass->status, "conditions[]", condition = JSON_OBJECT({ "type", json_str(type) }));
	const char *status = holds ? "True" : "False";
	if (!json_is(condition, "status", status)) {
		g_autofree char *now = clock_format(clock_unix());
		json_set(condition, "status", json_str(status));
		json_set(condition, "lastTransitionTime", json_str(now));
	}
	g_autofree char *safe = text_redact(message ? message : "");
	bool old_shape = object_is_v1beta1(pass->object);
	json_set(condition, "reason", json_str(reason));
	json_set(condition, "message", old_shape && !*safe ? nullptr : json_str(safe));
	if (old_shape)
		json_set(condition, "severity", holds ? nullptr : json_str("Warning"));
}

void pass_condition_from(Pass *pass, const char *type, const char *good_reason, const Error *outcome)
{
	if (!outcome) {
		pass_condition(pass, type, true, good_reason, nullptr);
		return;
	}
	const char *step = ((Walk *)pass)->stopped_at;
	g_autoptr(GString) reason = g_string_new(outcome->kind == ERR_WAITING ? "WaitingFor" : "");
	/* A reason is one word in camel case. */
	for (const char *at = step = step ? step : "Reconcile"; *at; at++)
		if (g_ascii_isalnum(*at))
			g_string_append_c(reason, at == step || !g_ascii_isalnum(at[-1]) ? g_ascii_toupper(*at) : *at);
	if (outcome->kind != ERR_WAITING)
		g_string_append(reason, "Failed");
	pass_condition(pass, type, false, reason->str, outcome->message);
}

Error *pass_consent(Pass *pass, const char *risk, const char *fmt, ...)
{
	Walk *walk = (Walk *)pass;
	va_list args;
	va_start(args, fmt);
	g_autofree char *text = g_strdup_vprintf(fmt, args);
	va_end(args);
	Error *err = walk->options->consent
	                 ? walk->options->consent(risk, text, walk->options->consent_data)
	                 : error_hint(error_new(ERR_CONSENT, "%s", text), "That needs consent: --allow %s", risk);
	if (err)
		walk->risk = risk;
	return err;
}

Error *pass_journal(Pass *pass, const char *action, Ref ref, const cJSON *before, const cJSON *detail)
{
	if (pass->gate->dry_run || pass->gate->read_only)
		return nullptr;
	char *id = nullptr;
	TRY(journal_begin(pass->engine->parts.journal, action, ref, before, detail, &id));
	g_ptr_array_add(((Walk *)pass)->journal_ids, id);
	return nullptr;
}

Error *pass_delete_part(Pass *pass, const char *path)
{
	g_autoptr(cJSON) part = nullptr, left = nullptr;
	TRY(store_find(pass->store, object_follow(pass->object, path), &part));
	if (!part || object_is_anothers_part(part, pass->object))
		return nullptr;
	if (!object_deleting(part))
		TRY(store_delete(pass->store, object_ref(part), object_uid(part), DELETE_BACKGROUND));
	TRY(store_find(pass->store, object_ref(part), &left));
	return left ? error_new(ERR_WAITING, "%s %s is being deleted", kind_name(object_kind(part)), object_name(part))
	            : nullptr;
}

bool reconciler_removes(const Reconciler *reconciler, const char *finalizer)
{
	return str_eq(finalizer, reconciler->finalizer) ||
	       (reconciler->old_finalizers && g_strv_contains(reconciler->old_finalizers, finalizer));
}
