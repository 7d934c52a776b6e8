/* Turns passes' progress into a log that is worth reading: each change of a step once, and a wait only if it lasts.
 * The caller does the locking. */
#pragma once

#include <slipway/operations/doc.h>

typedef struct StepLines StepLines;
StepLines *step_lines_new();
void step_lines_free(StepLines *lines);

void step_lines_follow(StepLines *lines, Ref ref);
bool step_lines_follows(const StepLines *lines, Ref ref);
/* Adds to doc what is new in this progress, and follows the object from now on. */
void step_lines_add(StepLines *lines, Ref ref, const cJSON *progress, Doc *doc);
/* Adds the waits that have lasted, and gives when the next one will have, or INT64_MAX. */
int64_t step_lines_add_due(StepLines *lines, Doc *doc);
