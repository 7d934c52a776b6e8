/* The switches of the control API, and the simulated waits that they govern. */
#pragma once

#include "call.h"

const cJSON *settings();
void settings_change(const cJSON *changes);

/* Time stands still within one request. Unix microseconds. */
void time_advance();
int64_t time_now();

/* Takes a record through these statuses, over the time that the named setting gives, to rest in the last. The reply to
 * the request that began it shows the first. Through the control API it is there at once. */
void status_begin(const Call *call, Record *record, const char *setting, const char *const *statuses);
#define STATUSES(...) ((const char *const[]){ __VA_ARGS__, nullptr })
/* These give null for a record that has no status. */
const char *status_now(const Record *record);
const char *status_goal(const Record *record);
bool status_settled(const Record *record);
/* Whether this request began it. */
bool status_is_new(const Record *record);
