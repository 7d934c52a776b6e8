/* The work queue: one entry per object, so that no object is ever in two passes at once. Any thread may call. */
#pragma once

#include <slipway/store/object.h>

typedef struct Queue Queue;

/* An object that one thread has taken. */
typedef struct {
	const Ref *ref;
	bool urgent;
	int failures;        /* passes in a row that failed; the taker updates it */
	GPtrArray *versions; /* the taker adds each resourceVersion that it has dealt with */
} Turn;

Queue *queue_new();
void queue_free(Queue *queue);
/* Makes queue_next give null from now on. */
void queue_close(Queue *queue);
/* Drops all that is waiting. */
void queue_clear(Queue *queue);

/* The earliest wish wins. */
void queue_add(Queue *queue, Ref ref, int64_t delay_ms, bool urgent);
/* As queue_add, unless the object's own pass read or wrote this version. */
void queue_add_change(Queue *queue, Ref ref, const char *version, bool urgent);

/* Waits for an object that is due, urgent ones first. */
Turn *queue_next(Queue *queue, bool only_urgent);
/* Waits until nobody else has this object. */
Turn *queue_take(Queue *queue, Ref ref);
/* Keeps it from the workers until queue_take, whose turn then answers all that was due. */
void queue_reserve(Queue *queue, Ref ref, bool reserve);
/* Gives it back, to come up again after again_ms unless that is negative. */
void queue_done(Queue *queue, Turn *turn, int64_t again_ms);
/* For an object that is gone. */
void queue_forget(Queue *queue, Ref ref);

/* Taken, or due now. */
bool queue_is_busy(Queue *queue, Ref ref);
/* As engine_hurry. */
void queue_hurry(Queue *queue, Ref ref);
int queue_busy_count(Queue *queue);
