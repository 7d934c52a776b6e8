/* The reconcile core: decides what is ours, leads when it should, and runs passes on its workers.
 * Any thread may call; only the calls that return Error * wait on the network. */
#pragma once

#include <slipway/engine/controllers.h>
#include <slipway/engine/journal.h>
#include <slipway/engine/step.h>

/* All borrowed for the engine's life. */
typedef struct {
	Store *store;
	Cache *cache;
	Clouds *clouds;
	Journal *journal;
	const Controllers *controllers;
	const Reconciler *const *reconcilers; /* ends with null */
	bool read_only;
} EngineParts;

/* Starts nothing: until engine_start it only runs the passes that are asked for. */
Engine *engine_new(const EngineParts *parts);
/* Lets passes under way end, and gives up the Lease. */
void engine_free(Engine *engine);
const EngineParts *engine_parts(const Engine *engine);
/* Null when slipway has no steps for the kind. */
const Reconciler *engine_reconciler(const Engine *engine, const char *kind);

/* Begins watching for managed objects, and leading when there are some. Calling it again does nothing. */
void engine_start(Engine *engine);
/* Gives up the Lease before returning, as for Ctrl-Z, or lets it be taken again. */
void engine_suspend(Engine *engine, bool suspend);

typedef enum {
	ROLE_STARTING,
	ROLE_IDLE,        /* nothing is managed */
	ROLE_STANDING_BY, /* it cannot or may not serve what is managed; `reason` says why */
	ROLE_FOLLOWING,   /* another process leads; `reason` names it */
	ROLE_LEADING,
} EngineRole;

typedef struct {
	EngineRole role;
	char reason[400];
	int busy;      /* objects in a pass or due for one */
	unsigned term; /* 0 unless it leads, and new each time that it takes the lead. Queued passes last one term */
} EngineState;
EngineState engine_state(Engine *engine);
/* Whether any slipway leads in this store, asked of the store: the engine need not have started. */
Error *engine_is_led(Engine *engine, bool *out);

/* Queues a pass, if it leads. */
void engine_wake(Engine *engine, Ref ref);
/* As engine_wake, for an operator: ahead of background work, with pass->requested set. */
void engine_request(Engine *engine, Ref ref);
/* Keeps an object from the workers until a whole engine_run, so that a core that is starting does not do it too. */
void engine_reserve(Engine *engine, Ref ref, bool reserve);
/* In a pass, or due for one. */
bool engine_is_busy(Engine *engine, Ref ref);
/* If a pass is due and waits its turn, it goes ahead of other background work. */
void engine_hurry(Engine *engine, Ref ref);

typedef enum {
	RUN_BY_NOBODY,   /* not managed, and no upstream controller is installed */
	RUN_BY_UPSTREAM, /* its kind's controller is installed, healthy or not */
	RUN_BY_SLIPWAY,
} RunBy;

/* Who runs objects of this kind; managed says whether one, or its Cluster, carries the label. If the controller
 * cannot be looked for, that is the error. The answer is kept current by a watch. */
Error *engine_run_by(Engine *engine, const char *kind, bool managed, RunBy *out);
/* The same without waiting: false until it is known, and subscribers hear when it is. */
bool engine_run_by_known(Engine *engine, const char *kind, bool managed, RunBy *out);
/* Whether it, or its Cluster (which may be null), carries the label; always so in the local store. */
bool engine_manages(const Engine *engine, const cJSON *object, const cJSON *cluster);
bool engine_manages_entry(Engine *engine, const Entry *entry);
/* For a survey: the cache's entries of a kind that slipway runs and that are not being deleted, in a new array. */
GPtrArray *engine_entries(Engine *engine, const char *kind);
/* The paths of the spec fields that its reconciler would refuse, as strings in a new array. */
GPtrArray *engine_unsupported_fields(const Engine *engine, const cJSON *object);

/* ERR_CONSENT unless the operator allows it. text says what would be done. */
typedef Error *ConsentFn(const char *risk, const char *text, void *data);

typedef struct {
	Store *store; /* the operator's handle, and the gate that it was made with */
	Gate *gate;
	/* Clean up a deleting object for a controller that is not there to do it, whoever owns it and whoever leads.
	 * Without this the object must be ours, and unless it is a dry run this process must lead. */
	bool drain;
	const char *only_step; /* run just this one */
	const char *token;
	GHashTable *listings; /* as in Pass */
	ConsentFn *consent;
	void *consent_data;
} PassOptions;

/* Runs one pass on the calling thread, once no other has the object. It gives the walk's outcome: null when all is
 * done, or the object is gone. progress, unless null, gets the steps as engine_progress gives them, or stays null. */
Error *engine_run(Engine *engine, Ref ref, const PassOptions *options, cJSON **progress);
/* The same without starting the core: the Lease is held for this one pass, and is not renewed. It does nothing, and
 * *progress stays null, if the core has been started or the Lease is not free. */
Error *engine_run_briefly(Engine *engine, Ref ref, const PassOptions *options, cJSON **progress);

/* The latest pass over an object, from this process if it ran one, else from the object's annotation; or null.
 *   {"state": S, "generation": N, "deleting": true, "message": "...", "steps": [{"name", "state": S, "note"}]}
 * S is "pending", "running", "done", "off", "waiting", "retrying", "consent" (with "risk"), "failed" or "paused".
 * A clean-up that has changed something also has "acted": true.
 * object needs only metadata.uid and that annotation. The caller owns the result. */
cJSON *engine_progress(Engine *engine, const cJSON *object);

/* ref and progress are null when the engine's own state changed, as when a pass has ended. It runs on any thread, must
 * be quick, and may call only engine_state. */
typedef void EngineFn(const Ref *ref, const cJSON *progress, void *data);
void engine_subscribe(Engine *engine, EngineFn *notify, void *data);
/* When it returns, notify is not running and will not run again. */
void engine_unsubscribe(Engine *engine, EngineFn *notify, void *data);
