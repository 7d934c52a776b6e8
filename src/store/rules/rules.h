/* The parts of write_outcome and query_matches, some of which the local store uses by themselves. */
#pragma once

#include "../backend.h"

#define FINALIZER_FOREGROUND "foregroundDeletion"
#define FINALIZER_ORPHAN "orphan"

/* As write_outcome, but it also gives an object that goes. */
Error *write_result(const Write *write, const cJSON *current, cJSON **out);
/* It is deleting, and nothing holds it any longer. */
bool object_released(const cJSON *object);
void object_drop_finalizer(cJSON *object, const char *finalizer);
Error *error_absent(Ref ref);

/* What an API server checks without a schema. current is null for a new object. */
Error *object_validate(const cJSON *object, const cJSON *current);
bool label_key_valid(const char *key);
bool label_value_valid(const char *value);

/* Server-side apply of `sent` onto object, by the owners in its metadata.managedFields, which it updates. */
Error *fields_apply(cJSON *object, const cJSON *sent, bool force);
/* Records who owns what after any other write. current is null for a new object. */
void fields_record_update(cJSON *object, const cJSON *current);

/* The first "key=value" that the selector demands, for use with an index; or null. The caller frees it. */
char *selector_equality(const char *selector);
Error *query_check(const Query *query);
