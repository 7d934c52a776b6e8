/* The walk over a table of steps, in either direction. */
#include "internal.h"

#include <slipway/base/text.h>

/* An object's annotations share 256 KiB, and a server may answer with a page of HTML. */
constexpr int LONGEST_NOTE = 600;
/* In case what a step waits for is something that nobody watches. */
constexpr int WAITING_RESYNC_MS = 120'000;

typedef struct {
	int64_t first_ms, longest_ms;
} Backoff;

const char *state_of(const Error *outcome)
{
	if (!outcome)
		return "done";
	if (outcome->kind == ERR_WAITING)
		return "waiting";
	if (outcome->kind == ERR_CONSENT)
		return "consent";
	return error_retryable(outcome) || outcome->kind == ERR_CANCELLED ? "retrying" : "failed";
}

void walk_retry(Walk *walk, const Error *err)
{
	static const Backoff conflict = { 10, 5000 }, outage = { 500, 60000 }, refusal = { 30000, 600000 };
	if (err->retry_after_ms || err->kind == ERR_WAITING) {
		pass_again_in(&walk->pass, err->retry_after_ms ? err->retry_after_ms : WAITING_RESYNC_MS);
		return;
	}
	walk->failed = true;
	bool passing = err->kind == ERR_UNAVAILABLE || err->kind == ERR_CANCELLED;
	Backoff backoff = err->kind == ERR_CONFLICT ? conflict : passing ? outage : refusal;
	int64_t delay_ms = MIN(backoff.first_ms << MIN(walk->turn->failures, 16), backoff.longest_ms);
	/* Spread out, so that objects which failed together do not come back together. */
	pass_again_in(&walk->pass, delay_ms + g_random_int_range(0, (int)delay_ms / 4 + 1));
}

static void flatten(const Step *table, bool deleting, GPtrArray *steps)
{
	for (const Step *step = table; step->name || step->include; step++)
		if (step->include)
			flatten(step->include, deleting, steps);
		else if (!deleting && (step->ensure || step->wanted))
			g_ptr_array_add(steps, (Step *)step);
		else if (deleting && step->cleanup && !step->in_tenant)
			g_ptr_array_insert(steps, 0, (Step *)step);
}

/* The steps in the order of this walk. */
static GPtrArray *steps_of(const Walk *walk)
{
	GPtrArray *steps = g_ptr_array_new();
	flatten(walk->reconciler->steps, walk->pass.deleting, steps);
	return steps;
}

static cJSON *pending_row(const char *name)
{
	return JSON_OBJECT({ "name", json_str(name) }, { "state", json_str("pending") });
}

void walk_begin(Walk *walk)
{
	Pass *pass = &walk->pass;
	g_autoptr(cJSON) last = engine_progress(pass->engine, pass->object);
	/* A pass in the background starts from the last one's rows, so that one which finds nothing new shows nothing. */
	bool continues =
	    json_get_bool(last, "deleting", false) == pass->deleting && (!pass->requested || walk->options->only_step);
	walk->progress =
	    JSON_OBJECT({ "state", json_str("running") }, { "deleting", pass->deleting ? json_bool(true) : nullptr },
	                { "steps", cJSON_CreateArray() });
	g_autoptr(GPtrArray) steps = steps_of(walk);
	ARRAY_EACH(const Step, step, steps) {
		const cJSON *row = continues ? json_find(json_get(last, "steps"), "name", step->name) : nullptr;
		json_set(walk->progress, "steps[]", row ? json_copy(row) : pending_row(step->name));
	}
}

static void set_row(Walk *walk, cJSON *row, const char *state, const char *note)
{
	g_autofree char *safe = note ? text_redact(note) : nullptr;
	g_autofree char *valid = safe ? g_utf8_make_valid(safe, -1) : nullptr;
	if (valid && g_utf8_strlen(valid, -1) > LONGEST_NOTE)
		*g_utf8_offset_to_pointer(valid, LONGEST_NOTE) = '\0';
	if (json_is(row, "state", state) && str_eq(json_get_str(row, "note", nullptr), valid))
		return;
	json_set(row, "state", json_str(state));
	json_set(row, "note", json_str(valid));
	progress_publish(walk);
}

static Error *run_step(Walk *walk, const Step *step, cJSON *row)
{
	Pass *pass = &walk->pass;
	if (pass->engine->stopping)
		return error_new(ERR_CANCELLED, "slipway is stopping");
	pass->step = step;
	g_clear_pointer(&walk->note, g_free);
	bool off = !pass->deleting && step->wanted && !step->wanted(pass);
	if (!off && json_is(row, "state", "pending"))
		set_row(walk, row, "running", nullptr);
	StepFn *run = pass->deleting || off ? step->cleanup : step->ensure;
	const GPtrArray *writes = pass->gate->writes;
	guint earlier = writes ? writes->len : 0;
	Error *err = run ? run(pass) : nullptr;
	if (pass->deleting && writes && writes->len > earlier)
		json_set(row, "acted", json_bool(true));
	/* A conflict is over by the next pass, which comes at once. */
	if (error_is(err, ERR_CONFLICT) || error_is(err, ERR_CANCELLED))
		return err;
	set_row(walk, row, off && !err ? "off" : state_of(err), err ? err->message : walk->note);
	return err;
}

Error *walk_steps(Walk *walk)
{
	Pass *pass = &walk->pass;
	const char *only = walk->options->only_step;
	g_autoptr(GPtrArray) steps = steps_of(walk);
	cJSON *row = json_first(walk->progress, "steps");
	Error *outcome = nullptr;
	for (guint i = 0; i < steps->len; i++, row = row->next) {
		const Step *step = steps->pdata[i];
		if (only && !str_eq(only, step->name))
			continue;
		if (outcome) {
			if (!error_is(outcome, ERR_CONFLICT) && !json_is(row, "state", "off")) {
				json_set(row, "state", json_str("pending"));
				json_set(row, "note", nullptr);
			}
			continue;
		}
		Error *err = run_step(walk, step, row);
		if (!err)
			continue;
		walk_retry(walk, err);
		if (step->optional && !pass->deleting && !only && err->kind != ERR_CANCELLED && err->kind != ERR_CONFLICT) {
			error_free(err);
			continue;
		}
		walk->stopped_at = step->name;
		outcome = error_wrap(err, "%s", step->name);
	}
	pass->step = nullptr;
	return outcome;
}
