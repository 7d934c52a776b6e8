/* What was done, by whom, and the objects as they were: a private file of JSON lines that several processes share. */
#pragma once

#include <slipway/store/store.h>

typedef struct Journal Journal;

/* It does no I/O. */
Journal *journal_new(const char *path, const StoreInfo *store);
void journal_free(Journal *journal);

/* Records an action before it is taken: if this fails, do not take it. before is the object as it is, or null, and
 * is redacted here. detail is anything else worth keeping, or null. id may be null; the caller frees it. */
Error *journal_begin(Journal *journal, const char *action, Ref ref, const cJSON *before, const cJSON *detail,
                     char **id);
/* Records what followed: the writes made, as a gate describes them, and the failure if any. */
Error *journal_end(Journal *journal, const char *id, const GPtrArray *writes, const Error *outcome);

/* A JSON list, oldest first, of {id, time, who, store, location, action, kind, namespace, name, before, detail,
 * writes, outcome}. The outcome is "done", the failure, or absent if the action never ended. */
Error *journal_read(Journal *journal, cJSON **out);
