/* Watches that passes share, and that wake their objects. They hold nothing of what they see. */
#pragma once

#include <slipway/engine/step.h>

typedef struct {
	pthread_mutex_t lock; /* never taken by a watch's callback */
	GHashTable *by_query;
	_Atomic int starting;
} Feeds;

/* Both take a Feeds *, as a ScopeType wants. */
void feeds_init(void *scope);
void feeds_clear(void *scope);
/* names, a JSON list, replaces what the pass's object last asked of this query; null is for every object. Watches that
 * start `together` cause one more pass when the last has answered, and not one each. */
void feeds_listen(Feeds *feeds, Pass *pass, Store *store, const Query *query, const cJSON *names, bool together);
