/* A kind is a table of steps. Reconciling walks it forwards, deleting and draining walk it backwards, and a dry run
 * is the same walk through a gate that sends nothing. */
#pragma once

#include <slipway/cloud/clouds.h>
#include <slipway/store/cache.h>

typedef struct Engine Engine;
typedef struct Pass Pass;
typedef struct Step Step;

/* Looks before it acts, is safe to repeat, and never sleeps. Its result decides what comes next:
 *   null                           the next step;
 *   ERR_WAITING                    another pass when something watched changes, or after retry_after_ms if set;
 *   ERR_CONFLICT, ERR_UNAVAILABLE  another pass after a back-off, or after retry_after_ms if set;
 *   anything else                  reported as failed, and tried again on a change, a request or a slow back-off. */
typedef Error *StepFn(Pass *pass);

/* A table ends with a row of zeros. */
struct Step {
	const char *name;
	StepFn *ensure, *cleanup;   /* either may be null. A cleanup succeeds only once the thing is confirmed gone */
	bool (*wanted)(Pass *pass); /* if set and false, going forwards runs cleanup */
	bool optional;              /* going forwards, its failure or wait does not stop the walk */
	bool in_tenant;             /* skipped when deleting: what it made goes with the tenant */
	const void *data;           /* for steps that share their functions; read it as pass->step->data */
	const Step *include;        /* in place of all the above: another table, walked here */
};

typedef struct {
	const char *kind;
	/* Calls engine_wake for what the change concerns, as a CacheFn may. Null wakes the objects in the same cluster. */
	void (*wake)(Engine *engine, const Entry *changed);
} Trigger;

typedef struct {
	const char *kind;
	const char *finalizer;             /* Null for none */
	const char *const *old_finalizers; /* other names that the same clean-up satisfies */
	const Step *steps;
	bool root;         /* it can be managed without belonging to a Cluster */
	bool solitary;     /* it owns nothing that has steps, and its own read no cache: a pass needs no core around it */
	bool cleanup_only; /* slipway cannot create it: only its deletion is ever run */

	/* The spec fields it implements; any other that is set and not empty is refused by name. "spec.a" allows all
	 * below it, "spec.a[].b" reaches into lists, and "spec.a=30" allows only that value. Null allows any. */
	const char *const *fields;
	/* Its own changes and those of what it owns always wake an object; these do too. Ends with a row of zeros. */
	const Trigger *triggers;

	/* All four are optional. */
	/* False leaves the object to someone else, such as another driver. */
	Error *(*claims)(Pass *pass, bool *ours);
	/* Without I/O: has this process what the object needs, such as a token? If for none, it does not lead. */
	Error *(*can_serve)(Engine *engine, const cJSON *object);
	/* After the walk, on failure too: fills pass->status from what the steps found. */
	void (*report)(Pass *pass, const Error *outcome);
	/* About once a minute while leading, on a worker: lists the cloud and wakes whatever differs. */
	void (*survey)(Engine *engine);
} Reconciler;

/* Does its clean-up satisfy this finalizer? */
bool reconciler_removes(const Reconciler *reconciler, const char *finalizer);

/* One walk over one object, on one thread. */
struct Pass {
	Engine *engine;
	Store *store; /* writes pass `gate` */
	Gate *gate;   /* give it to cloud clients and tenant stores too */
	Ref ref;
	const char *uid;
	cJSON *object;    /* freshly read; pass_patch replaces it, so hold no pointer into it across that */
	cJSON *status;    /* a draft of its status, written once at the end if it changed */
	cJSON *cluster;   /* its Cluster, freshly read (a copy, if it is one), or null */
	const Step *step; /* the one running */
	bool deleting;
	bool managed;      /* false when draining for an upstream controller */
	bool requested;    /* an operator asked for this pass: look at the real thing, not at a listing */
	bool alone;        /* only this step is run, and nothing is reported */
	const char *token; /* one that the operator gave in place of a missing Secret, or null */
	/* Or null. Indexes that the passes of one sweep share, by name; it frees keys and unrefs values. */
	GHashTable *listings;
};

/* Takes a merge patch for the object's metadata or spec, and sends it if it changes anything. */
Error *pass_patch(Pass *pass, cJSON *patch);
/* Deletes what the reference at path names, unless that is another cluster's, and waits until it is gone. */
Error *pass_delete_part(Pass *pass, const char *path);
/* What the running step found, shown beside its name: "NodeBalancer 4101 at 192.0.2.14". Describe the state and not
 * the action, so that an idle pass says the same and writes nothing. */
void pass_note(Pass *pass, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/* Asks for another pass within this time, even if all goes well. */
void pass_again_in(Pass *pass, int64_t ms);
/* Sets a condition in the draft status, in the shape of the object's version. message may be null. */
void pass_condition(Pass *pass, const char *type, bool holds, const char *reason, const char *message);
/* Sets a condition from a walk's outcome: true with good_reason, or false with the step and the error's words. */
void pass_condition_from(Pass *pass, const char *type, const char *good_reason, const Error *outcome);
/* Succeeds if the operator allows this risk (see risk.h), else ERR_CONSENT. The text says what would be done. */
Error *pass_consent(Pass *pass, const char *risk, const char *fmt, ...) G_GNUC_PRINTF(3, 4);
/* Before repairing drift: journals what is about to be overwritten. The pass adds what followed. */
Error *pass_journal(Pass *pass, const char *action, Ref ref, const cJSON *before, const cJSON *detail);

/* A struct that starts zeroed, found again by the address of its type. */
typedef struct {
	size_t size;
	void (*init)(void *scope), (*clear)(void *scope); /* optional */
} ScopeType;
/* What steps share within one pass. */
void *pass_scope(Pass *pass, const ScopeType *type);
/* What passes share while the engine lives, such as watches on tenants. It needs a lock of its own. */
void *engine_scope(Engine *engine, const ScopeType *type);
