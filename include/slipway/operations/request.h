/* One thing that an operator asked for. An operation is straight-line code, Error *name(Request *, ...), that talks
 * to the operator only through these calls. A command runs it on the main thread; the console runs it on a thread
 * of its own and answers with dialogs. */
#pragma once

#include <slipway/engine/risk.h>
#include <slipway/operations/doc.h>
#include <slipway/operations/session.h>

typedef struct {
	const char *title;     /* "Delete Cluster shop/edge?" The face adds the store's name */
	const Doc *body;       /* what will go or change, and what it costs; may be null */
	const char *type_name; /* if set, the operator must type this */
} Question;

/* What a face provides. Each call blocks until it is answered; declining is ERR_CANCELLED. A face with nobody to
 * ask leaves ask, choose, ask_secret and edit null. */
typedef struct {
	void (*show)(void *data, const Doc *doc); /* progress: it adds to what was shown before */
	Error *(*ask)(void *data, const Question *question);
	Error *(*choose)(void *data, const Question *question, const char *const *choices, int *chosen);
	Error *(*ask_secret)(void *data, const char *prompt, char **secret);
	/* Brackets a program that needs the terminal, such as an editor. */
	void (*lend_terminal)(bool lend, void *data);
	void *data;
} Face;

typedef struct {
	bool dry_run, yes;
	const char *const *allow; /* risks, ending with null; may be null. Borrowed */
	int64_t timeout_ms;       /* 0: wait until it is done, blocked or cancelled */
} RequestOptions;

typedef struct {
	Session *session;
	const Face *face;
	RequestOptions options;
	Gate gate;    /* urgent; gate.writes lists what has been written, or planned */
	Store *store; /* writes pass gate */
} Request;

/* Borrows session and face. */
Request *request_new(Session *session, const Face *face, const RequestOptions *options);
/* A dry run of the same request that shows nothing and assumes every consent: run the operation's own code in it,
 * then read gate.writes and request_risks. */
Request *request_rehearsal(const Request *request);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)
/* Closes its journal entries with the writes and the outcome, and in a dry run shows the plan. The faces call it. */
void request_finish(Request *request, const Error *outcome);

void request_say(Request *request, Tone tone, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
void request_show(Request *request, const Doc *doc);
/* Shows each step of any pass in this process as it changes, for the objects that are followed. A step that is waiting
 * is shown by request_wait, once that has lasted. */
void request_follow(Request *request, Ref ref);
/* The same, but from now on only for the passes that the calling thread makes. */
void request_follow_own(Request *request, Ref ref);
/* Shows the steps that differ from those last shown for the object. */
void request_show_progress(Request *request, Ref ref, const cJSON *progress);

/* The one confirmation. --yes and a dry run pass; with nobody to ask it is refused, naming --yes. */
Error *request_confirm(Request *request, const Question *question);
/* Consent for one risk, by --allow or by asking; the same text is asked only once. Else ERR_CONSENT, naming the flag.
 */
Error *request_consent(Request *request, const char *risk, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
/* "RISK: text" for each consent that a dry run assumed. */
const GPtrArray *request_risks(const Request *request);
/* Before an edit, scale, pause or delete: if another writer would undo it, names it, shows the patch (null for a
 * deletion) and needs consent. */
Error *request_check_writers(Request *request, const cJSON *object, const cJSON *patch);
/* Before a change: see journal_begin. A dry run records nothing. */
Error *request_journal(Request *request, const char *action, Ref ref, const cJSON *before, const cJSON *detail);

/* Options for engine_run that write through this request and ask it for consent. */
PassOptions request_pass_options(Request *request);

/* Sleeps until the cache or the engine changes, request_poke is called, or at most max_ms. It fails once the
 * request is cancelled (ERR_CANCELLED) or its time is up (ERR_WAITING). */
Error *request_wait(Request *request, int64_t max_ms);
/* Any thread may call these two. */
void request_poke(Request *request);
void request_cancel(Request *request);

/* Reads "KIND/NAME" (or "KIND/NAMESPACE/NAME") in the session's namespace. Release *out with g_free. */
Error *request_target(Request *request, const char *text, Ref **out);
