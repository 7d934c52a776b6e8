/* What the engine's files share. */
#pragma once

#include "leader.h"
#include "ownership.h"
#include "queue.h"

#include <slipway/engine/engine.h>

/* Enough to keep a distant API server and a cloud busy. The first takes only an operator's requests. */
constexpr int WORKERS = 25;

struct Engine {
	EngineParts parts;
	Queue *queue;
	Leader *leader;
	Ownership *ownership;
	_Atomic bool leading, stopping;
	_Atomic unsigned terms;

	pthread_mutex_t start_lock;
	pthread_t workers[WORKERS];
	bool working; /* the workers have been started, and the cache subscribed to */

	pthread_mutex_t lock; /* for progress and scopes */
	GHashTable *progress; /* a UID to the text of its latest progress */
	GPtrArray *scopes;

	pthread_mutex_t subscribers_lock;
	GArray *subscribers;
};

/* A pass, with what steps do not see. */
typedef struct {
	Pass pass;
	const Reconciler *reconciler;
	const PassOptions *options;
	Turn *turn;
	GPtrArray *scopes;
	GPtrArray *journal_ids;
	cJSON *progress;        /* Null unless the object is ours to walk */
	const char *stopped_at; /* the step that gave the outcome */
	char *note;             /* the running step's */
	const char *risk;       /* the consent that it lacked */
	int64_t again_ms;       /* negative for never */
	bool failed;
} Walk;

/* pass.c: one whole pass over the turn's object. Sets *again_ms to when the next is due, or negative. */
Error *pass_run(Engine *engine, Turn *turn, const PassOptions *options, int64_t *again_ms, cJSON **progress);
/* Puts the store's reply to a patch in place of the pass's object. Takes it. */
void walk_take_reply(Walk *walk, const cJSON *patch, cJSON *reply);

/* walk.c: lists the steps in walk->progress, runs them, and gives the overall state. */
void walk_begin(Walk *walk);
Error *walk_steps(Walk *walk);
/* Asks for another pass, as soon as this error makes one worth while. */
void walk_retry(Walk *walk, const Error *err);
const char *state_of(const Error *outcome);

/* progress.c */
void progress_publish(Walk *walk);
/* A null uid forgets all. */
void progress_forget(Engine *engine, const char *uid);
void engine_notify(Engine *engine, const Ref *ref, const cJSON *progress);

/* triggers.c */
void triggers_start(Engine *engine);
void triggers_stop(Engine *engine);
void triggers_wake_all(Engine *engine);

/* scope.c: an array of scopes, which clears them when it is freed. */
GPtrArray *scopes_new();
