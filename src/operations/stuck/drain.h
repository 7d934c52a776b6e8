/* One deletion being seen through. It goes in rounds: walk the graph afresh, then make every move that is due. All
 * that it needs to go on after a crash is in the store and the journal. */
#pragma once

#include "bills.h"

#include <slipway/operations/delete.h>

#include <stdatomic.h>

/* What is decided before the first write. A rehearsal and the real run share it. */
typedef struct {
	Ref root;
	char *root_uid;
	DrainOptions options;
	cJSON *dependents;  /* [{kind, namespace, name, uid, collected, secret}], the root among them */
	cJSON *reads;       /* of the walk that found them */
	bool paused;        /* something was, and the operator has chosen what to do */
	GHashTable *tokens; /* what is wrong with a Secret, to the token given in its place; "" is slipway's own */
} Brief;

typedef struct {
	Request *request;
	const Brief *brief;
	Findings *findings;
	GHashTable *attempts; /* by UID and finalizer */
	GHashTable *watches;  /* by UID */
	GHashTable *settled;  /* the UIDs of dependents that need no more looking at */
	GHashTable *told;     /* what has been said already */
	cJSON *reads;         /* of the last round's walk */
	atomic_bool changed;
	bool halted;        /* the last round could do nothing, and had nothing to wait for */
	bool pause_pending; /* nothing else may be done until it is settled */

	/* Of the present round. */
	Graph *graph;
	bool moved;
	bool awaits_core;
	GPtrArray *waits, *obstacles; /* sentences */
	GHashTable *stopped;          /* nodes that cannot go on */
	GHashTable *listings;         /* shared by its passes, until listings_end_ms */
	int64_t listings_end_ms;
	int64_t again_ms;
	Error *fatal;
} Drain;

/* plan.c. foreseen gains "RISK: text" for each consent that the drain is going to need. */
Error *plan_write(Doc *doc, Request *request, const Graph *graph, const Brief *brief, const Bills *bills,
                  GPtrArray *foreseen);

/* rounds.c */
Ref dependent_ref(const cJSON *dependent);
/* Runs rounds until all is gone or nothing can move. A dry run ends at the first wait. */
Error *drain_run(Request *request, const Brief *brief);
/* Takes the outcome of a move on a node, and is true if it succeeded. */
bool drain_outcome(Drain *drain, const Node *node, Error *outcome);
void drain_wait_for(Drain *drain, const Node *node, const char *what);
/* Says a thing once. */
void drain_tell(Drain *drain, Tone tone, const Node *node, const char *text);

/* moves.c */
void drain_node(Drain *drain, Node *node);
void drain_delete(Drain *drain, Node *node);
void drain_delete_due(Drain *drain, const Hold *hold);
/* Each gets past a dead webhook first, and is true if the write was made. drain_patch takes the patch; its purpose
 * precedes the object's name in the plan and the journal: "unpause". */
bool drain_patch(Drain *drain, Node *node, cJSON *patch, const char *purpose);
/* Gives the latest write better words than the store's. */
void drain_reword(Drain *drain, const char *purpose, const Node *node);
bool drain_remove_finalizer(Drain *drain, Node *node, const char *name);

/* passes.c: finalizers that someone serves */
void drain_serve(Drain *drain, Node *node, const Hold *hold);
void attempt_free(void *attempt);

/* overrides.c: what needs consent */
void drain_force(Drain *drain, Node *node, const Hold *hold);
/* True if it stands in the way of the Machine's finalizer. */
bool drain_machine_holds(Drain *drain, Node *node, const Hold *hold);

/* pause.c */
Error *pause_choose(Request *request, Graph *graph, Brief *brief);
/* Refuses a release that would let some clean-up go ahead, or leave a part that nothing marks as paused. */
Error *pause_check_release(Graph *graph);
/* Unpauses, or prepares to release, all that is paused and doomed. */
void pause_settle(Drain *drain);
/* Lets a paused node go with no clean-up. */
void pause_release(Drain *drain, Node *node);

/* bypass.c */
/* Exempts the node from the dead webhooks that would refuse this operation, with consent. */
Error *bypass_open(Drain *drain, Node *node, const char *operation);
/* Removes every bypass in the store, whoever made it. */
Error *bypass_close_all(Request *request);

/* templates.c */
/* What a topology finalizer owes: deletes the templates that only this object uses. */
Error *delete_unused_templates(Graph *graph, const Node *node);
