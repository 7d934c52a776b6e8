/* How an object stands, in the words that every table uses. All of it is quick. */
#pragma once

#include <slipway/operations/table.h>

/* A deletion that has taken this long is called stuck. */
constexpr int STUCK_AFTER_S = 600;

RowState row_state(Tone tone, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/* "Deleting 40s", and in time "Stuck 41m". */
RowState row_state_deleting(int64_t since);
/* From what engine_progress gave: "Machines 4/7", "NodeBalancer failed". The text is "" when it is done, or null. */
RowState row_state_of_progress(const cJSON *progress);
/* For an object of any kind. The text is "" when it tells nothing of its state. */
RowState row_state_of_object(Session *session, const cJSON *object);

/* Whether an entry of status.conditions tells of something wrong or under way, and how badly; else TONE_GOOD. */
Tone condition_tone(const cJSON *condition);
/* A line for each such condition, with its message. It returns how many there were. */
int doc_add_conditions(Doc *doc, int depth, const cJSON *object);
/* For a deleting object: since when, and the finalizers that hold it. */
void doc_add_deletion(Doc *doc, const cJSON *object);
