/* Decides this process's role, on a thread of its own. Any thread may call. */
#pragma once

#include <slipway/engine/engine.h>

typedef struct Leader Leader;

/* changed runs on the leader's thread after each change of role or reason. */
Leader *leader_new(Engine *engine, void (*changed)(Engine *engine, bool leading));
/* Gives up the Lease. */
void leader_free(Leader *leader);
void leader_start(Leader *leader);
bool leader_started(Leader *leader);
void leader_suspend(Leader *leader, bool suspend);

EngineState leader_state(Leader *leader);
/* A Gate's permit, whose data is the Leader: fails unless the Lease is ours at this moment. */
Error *leader_permit(void *data);
/* It cancels a pass, but unlike the operator's no it says when to try again. */
Error *leader_refusal();
