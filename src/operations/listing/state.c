#include <slipway/base/clock.h>
#include <slipway/operations/state.h>

RowState row_state(Tone tone, const char *fmt, ...)
{
	RowState state = { .tone = tone };
	va_list args;
	va_start(args, fmt);
	g_vsnprintf(state.text, sizeof state.text, fmt, args);
	va_end(args);
	return state;
}

RowState row_state_deleting(int64_t since)
{
	if (clock_unix() - since >= STUCK_AFTER_S)
		return (RowState){ .tone = TONE_BAD, .text = "Stuck", .since = since };
	return (RowState){ .tone = TONE_BUSY, .text = "Deleting", .since = since, .until = since + STUCK_AFTER_S };
}

RowState row_state_of_progress(const cJSON *progress)
{
	const char *state = json_get_str(progress, "state", "done");
	if (str_eq(state, "done") || str_eq(state, "off"))
		return (RowState){};
	if (str_eq(state, "paused"))
		return row_state(TONE_WARN, "Paused");
	/* The step that gave the pass its state, counted among those that apply. */
	const char *name = nullptr;
	int place = 0, count = 0;
	JSON_EACH(step, progress, "steps") {
		count += !json_is(step, "state", "off");
		if (!name && json_is(step, "state", state)) {
			name = json_get_str(step, "name", "");
			place = count;
		}
	}
	Tone tone = tone_of_progress(state);
	if (str_eq(state, "consent"))
		return row_state(tone, "Needs consent");
	if (str_eq(state, "failed") || str_eq(state, "retrying"))
		return name ? row_state(tone, "%s %s", name, state)
		            : row_state(tone, str_eq(state, "failed") ? "Failed" : "Retrying");
	return name ? row_state(TONE_BUSY, "%s %d/%d", name, place, count) : row_state(TONE_BUSY, "Reconciling");
}

RowState row_state_of_object(Session *session, const cJSON *object)
{
	if (object_deleting(object))
		return row_state_deleting(clock_parse(json_get_str(object, "metadata.deletionTimestamp", nullptr)));
	if (object_paused(object))
		return row_state(TONE_WARN, "Paused");
	g_autoptr(cJSON) progress = engine_progress(session->engine, object);
	RowState working = row_state_of_progress(progress);
	if (*working.text)
		return working;
	const cJSON *ready = object_condition(object, "Available");
	if (!ready)
		ready = object_condition(object, "Ready");
	if (json_is(object, "status.phase", "Succeeded"))
		return row_state(TONE_DIM, "Done");
	if (ready ? json_is(ready, "status", "True") : json_get_bool(object, "status.ready", progress != nullptr))
		return row_state(TONE_GOOD, "Ready");
	return ready || json_get(object, "status.ready") ? row_state(TONE_WARN, "Not ready") : (RowState){};
}

Tone condition_tone(const cJSON *condition)
{
	static const char *const activities[] = { "Deleting",  "Paused",   "Remediating", "RollingOut", "ScalingDown",
		                                      "ScalingUp", "Updating", "Reconciling", nullptr };
	static const char *const faults[] = { "Pressure",  "Unavailable", "Failure", "Failed",
		                                  "Remaining", "Stalled",     "Degraded" };
	const char *type = json_get_str(condition, "type", "");
	bool holds = json_is(condition, "status", "True");
	if (g_strv_contains(activities, type))
		return holds ? TONE_BUSY : TONE_GOOD;
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		if (g_str_has_suffix(type, faults[i]))
			return holds ? TONE_BAD : TONE_GOOD;
	return holds ? TONE_GOOD : json_is(condition, "status", "False") ? TONE_BAD : TONE_WARN;
}

int doc_add_conditions(Doc *doc, int depth, const cJSON *object)
{
	int count = 0;
	const char *said = "";
	JSON_EACH(condition, object, "status.conditions") {
		Tone tone = condition_tone(condition);
		if (tone == TONE_GOOD)
			continue;
		count++;
		const char *reason = json_get_str(condition, "reason", ""), *message = json_get_str(condition, "message", "");
		int64_t since = clock_parse(json_get_str(condition, "lastTransitionTime", nullptr));
		doc_mark(doc, depth, tone, "%s is %s%s%s%s%s", json_get_str(condition, "type", ""),
		         json_get_str(condition, "status", "Unknown"), since ? " for " : "",
		         since ? clock_age(MAX(0, clock_unix() - since)).text : "", *reason ? ": " : "", reason);
		/* Summary conditions repeat the message of their cause. */
		if (*message && !str_eq(message, said))
			doc_add(doc, depth + 1, TONE_PLAIN, "%s", said = message);
	}
	return count;
}

void doc_add_deletion(Doc *doc, const cJSON *object)
{
	if (!object_deleting(object))
		return;
	int64_t since = clock_parse(json_get_str(object, "metadata.deletionTimestamp", nullptr));
	g_autoptr(GString) holders = g_string_new(nullptr);
	JSON_EACH(finalizer, object, "metadata.finalizers")
		g_string_append_printf(holders, "%s%s", holders->len ? ", " : ", held by ", json_get_str(finalizer, "", ""));
	doc_mark(doc, 0, row_state_deleting(since).tone, "Deleting for %s%s.", clock_age(MAX(0, clock_unix() - since)).text,
	         holders->str);
}
