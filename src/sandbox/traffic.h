/* What is known and planned about clients' requests: the log, injected faults and rate limits. None of it is saved. */
#pragma once

#include "api.h"

/* Gives the entry's number, from 1. */
int64_t traffic_record(const Call *call);
void traffic_answered(int64_t entry, int status);
/* The caller owns these: the latest entries, and {calls, writes, faults_hit, faults_pending}. */
cJSON *traffic_log();
cJSON *traffic_counts();
void traffic_clear_log();

/* Copies a fault that has passed its rules. */
void fault_add(const cJSON *fault);
void faults_clear();
/* Counts the call against every fault, and gives a copy of the first that hits it, or null. */
cJSON *fault_for(const Call *call);
/* Replaces the reply with the fault's status. */
void fault_reply(const cJSON *fault, const Api *api, Call *call);

/* Whether the call has the "method" and "path" of a fault or a limit. Either may be missing. */
bool traffic_matches(const cJSON *pattern, const Call *call);
/* Counts the call against {name, limit, seconds} for its token, sets the headers, and refuses with 429 past it. */
bool limit_admit(Call *call, const cJSON *limit);
void limits_clear();
