#include "../command.h"

#include <slipway/base/clock.h>
#include <slipway/base/text.h>

typedef struct {
	Session *session;
	EngineState last_state;
	GHashTable *last_lines; /* a Ref * to what was last logged of it */
} Log;

/* Takes fields. */
static void log_line(const char *event, cJSON *fields)
{
	g_autoptr(cJSON) owned = fields;
	g_autofree char *now = clock_format_precise();
	g_autoptr(cJSON) line = JSON_OBJECT({ "time", json_str(now) }, { "event", json_str(event) });
	json_merge(&line, owned);
	g_autofree char *text = json_print(line), *redacted = text_redact(text), *safe = text_sanitize(redacted);
	fprintf(stderr, "%s\n", safe);
}

static void log_warning(const char *text, void *)
{
	log_line("warning", JSON_OBJECT({ "message", json_str(text) }));
}

static void log_role(Log *log)
{
	static const char *const roles[] = {
		[ROLE_STARTING] = "starting",   [ROLE_IDLE] = "idle",       [ROLE_STANDING_BY] = "standing by",
		[ROLE_FOLLOWING] = "following", [ROLE_LEADING] = "leading",
	};
	EngineState state = engine_state(log->session->engine);
	if (state.role != log->last_state.role || !str_eq(state.reason, log->last_state.reason))
		log_line("role", JSON_OBJECT({ "role", json_str(roles[state.role]) },
		                             { "reason", *state.reason ? json_str(state.reason) : nullptr }));
	log->last_state = state;
}

/* One line each time that a pass ends differently from the one before. */
static void log_pass(Log *log, Ref ref, const cJSON *progress)
{
	const char *state = json_get_str(progress, "state", "running"),
	           *message = json_get_str(progress, "message", nullptr);
	bool deleting = json_get_bool(progress, "deleting", false);
	g_autofree char *summary =
	    g_strdup_printf("%s %d %s", state, (int)json_get_int(progress, "generation", 0), message ? message : "");
	if (str_eq(state, "running") || str_eq(g_hash_table_lookup(log->last_lines, &ref), summary))
		return;
	if (deleting && str_eq(state, "done"))
		g_hash_table_remove(log->last_lines, &ref);
	else
		g_hash_table_insert(log->last_lines, ref_copy(ref), g_steal_pointer(&summary));
	log_line(deleting ? "clean-up" : "reconcile",
	         JSON_OBJECT({ "kind", json_str(kind_name(ref.kind)) }, { "namespace", json_str(ref.namespace) },
	                     { "name", json_str(ref.name) }, { "state", json_str(state) },
	                     { "message", json_str(message) }));
}

static void on_engine(const Ref *ref, const cJSON *progress, void *data)
{
	if (ref)
		log_pass(data, *ref, progress);
	else
		log_role(data);
}

static Error *run(Invocation *call)
{
	Session *session = call->session;
	g_autoptr(GHashTable) last_lines = g_hash_table_new_full(ref_key_hash, ref_key_equal, g_free, g_free);
	Log log = { .session = session, .last_lines = last_lines };
	log_line("start", JSON_OBJECT({ "version", json_str(SLIPWAY_VERSION) }, { "store", json_str(session->info->name) },
	                              { "location", json_str(session->info->location) }));
	engine_subscribe(session->engine, on_engine, &log);
	engine_start(session->engine);
	g_autoptr(Error) stopped = nullptr;
	while (!stopped)
		stopped = request_wait(call->request, G_MAXINT);
	engine_unsubscribe(session->engine, on_engine, &log);
	log_line("stop", JSON_OBJECT({ "reason", json_str(stopped->message) }));
	return nullptr;
}

const Command serve_command = {
	.name = "serve",
	.summary = "Run the core with no screen",
	.help =
	    "Reconciles every managed object until SIGTERM or Ctrl-C, logging JSON lines to standard error. Several may "
	    "run against one store: one leads, and another takes over when it stops.",
	.examples = (const char *const[]){ "slipway serve --context prod-mgmt", "slipway --local serve", nullptr },
	.needs = NEEDS_SESSION,
	.warn = log_warning,
	.run = run,
};
