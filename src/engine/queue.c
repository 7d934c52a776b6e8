#include "queue.h"

#include <slipway/base/clock.h>

constexpr int64_t NEVER = INT64_MAX;

typedef struct {
	Turn turn; /* first, so that a Turn is its Item */
	bool taken, gone;
	bool reserved; /* for queue_take */
	bool urgent;
	int64_t due_ms;
	uint64_t arrival;
	GSequenceIter *place; /* set while it waits in line */
	GPtrArray *heard;     /* versions that arrived while it was taken */
} Item;

struct Queue {
	pthread_mutex_t lock;
	pthread_cond_t work, urgent_work, released;
	GHashTable *items;
	GSequence *line;
	uint64_t arrivals;
	int taken;
	bool closed;
};

static void item_free(void *data)
{
	Item *item = data;
	g_free((Ref *)item->turn.ref);
	g_ptr_array_unref(item->turn.versions);
	g_ptr_array_unref(item->heard);
	g_free(item);
}

Queue *queue_new()
{
	Queue *queue = g_new(Queue, 1);
	*queue = (Queue){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.urgent_work = PTHREAD_COND_INITIALIZER,
		.released = PTHREAD_COND_INITIALIZER,
		.items = g_hash_table_new_full(ref_key_hash, ref_key_equal, nullptr, item_free),
		.line = g_sequence_new(nullptr),
	};
	return queue;
}

void queue_free(Queue *queue)
{
	g_sequence_free(queue->line);
	g_hash_table_unref(queue->items);
	g_free(queue);
}

void queue_close(Queue *queue)
{
	LOCKED(&queue->lock);
	queue->closed = true;
	pthread_cond_broadcast(&queue->work);
	pthread_cond_broadcast(&queue->urgent_work);
}

static Item *item_for(Queue *queue, Ref ref)
{
	Item *item = g_hash_table_lookup(queue->items, &ref);
	if (item)
		return item;
	item = g_new(Item, 1);
	*item = (Item){
		.turn = { .ref = ref_copy(ref), .versions = g_ptr_array_new_with_free_func(g_free) },
		.due_ms = NEVER,
		.heard = g_ptr_array_new_with_free_func(g_free),
	};
	g_hash_table_insert(queue->items, (Ref *)item->turn.ref, item);
	return item;
}

static int compare_items(const void *a, const void *b, void *)
{
	const Item *left = a, *right = b;
	if (left->urgent != right->urgent)
		return left->urgent ? -1 : 1;
	if (left->due_ms != right->due_ms)
		return left->due_ms < right->due_ms ? -1 : 1;
	return left->arrival < right->arrival ? -1 : left->arrival > right->arrival;
}

static void leave_line(Item *item)
{
	g_clear_pointer(&item->place, g_sequence_remove);
}

static void join_line(Queue *queue, Item *item)
{
	if (item->taken || item->reserved || item->due_ms == NEVER)
		return;
	item->arrival = ++queue->arrivals;
	item->place = g_sequence_insert_sorted(queue->line, item, compare_items, nullptr);
	pthread_cond_signal(&queue->work);
	if (item->urgent)
		pthread_cond_signal(&queue->urgent_work);
}

static void schedule(Queue *queue, Item *item, int64_t delay_ms, bool urgent)
{
	int64_t due_ms = clock_ms() + delay_ms;
	if (due_ms >= item->due_ms && (item->urgent || !urgent))
		return;
	leave_line(item);
	item->due_ms = MIN(item->due_ms, due_ms);
	item->urgent |= urgent;
	join_line(queue, item);
}

void queue_add(Queue *queue, Ref ref, int64_t delay_ms, bool urgent)
{
	LOCKED(&queue->lock);
	schedule(queue, item_for(queue, ref), urgent ? 0 : delay_ms, urgent);
}

static bool dealt_with(const Item *item, const char *version)
{
	return g_ptr_array_find_with_equal_func(item->turn.versions, version, g_str_equal, nullptr);
}

void queue_add_change(Queue *queue, Ref ref, const char *version, bool urgent)
{
	LOCKED(&queue->lock);
	Item *item = item_for(queue, ref);
	item->gone = false;
	if (item->taken && !urgent)
		g_ptr_array_add(item->heard, g_strdup(version));
	else if (item->taken || !dealt_with(item, version))
		schedule(queue, item, 0, urgent);
}

static Item *first_in_line(Queue *queue)
{
	return g_sequence_is_empty(queue->line) ? nullptr : g_sequence_get(g_sequence_get_begin_iter(queue->line));
}

void queue_clear(Queue *queue)
{
	LOCKED(&queue->lock);
	for (Item *item; (item = first_in_line(queue));) {
		leave_line(item);
		item->due_ms = NEVER;
		item->urgent = false;
	}
}

static Turn *hand_out(Queue *queue, Item *item)
{
	leave_line(item);
	item->taken = true;
	item->turn.urgent = item->urgent;
	g_ptr_array_set_size(item->turn.versions, 0);
	queue->taken++;
	return &item->turn;
}

Turn *queue_next(Queue *queue, bool only_urgent)
{
	LOCKED(&queue->lock);
	while (!queue->closed) {
		Item *item = first_in_line(queue);
		if (item && (item->urgent || (!only_urgent && item->due_ms <= clock_ms()))) {
			Turn *turn = hand_out(queue, item);
			item->due_ms = NEVER;
			item->urgent = false;
			/* Someone must keep watch over the next in line. */
			if (first_in_line(queue))
				pthread_cond_signal(&queue->work);
			return turn;
		}
		clock_wait(only_urgent ? &queue->urgent_work : &queue->work, &queue->lock,
		           item && !only_urgent ? item->due_ms : NEVER);
	}
	return nullptr;
}

Turn *queue_take(Queue *queue, Ref ref)
{
	LOCKED(&queue->lock);
	while (item_for(queue, ref)->taken)
		pthread_cond_wait(&queue->released, &queue->lock);
	Item *item = item_for(queue, ref);
	if (item->reserved) {
		item->due_ms = NEVER;
		item->urgent = false;
	}
	item->reserved = false;
	return hand_out(queue, item);
}

void queue_reserve(Queue *queue, Ref ref, bool reserve)
{
	LOCKED(&queue->lock);
	Item *item = item_for(queue, ref);
	leave_line(item);
	item->reserved = reserve;
	join_line(queue, item);
}

void queue_done(Queue *queue, Turn *turn, int64_t again_ms)
{
	LOCKED(&queue->lock);
	Item *item = (Item *)turn;
	ARRAY_EACH(const char, version, item->heard)
		if (!dealt_with(item, version))
			again_ms = 0;
	g_ptr_array_set_size(item->heard, 0);
	if (again_ms >= 0)
		schedule(queue, item, again_ms, false);
	item->taken = false;
	queue->taken--;
	if (item->gone || (item->due_ms == NEVER && !turn->versions->len))
		g_hash_table_remove(queue->items, turn->ref);
	else
		join_line(queue, item);
	pthread_cond_broadcast(&queue->released);
}

void queue_forget(Queue *queue, Ref ref)
{
	LOCKED(&queue->lock);
	Item *item = g_hash_table_lookup(queue->items, &ref);
	if (!item)
		return;
	item->gone = true;
	leave_line(item);
	if (!item->taken)
		g_hash_table_remove(queue->items, &ref);
}

bool queue_is_busy(Queue *queue, Ref ref)
{
	LOCKED(&queue->lock);
	const Item *item = g_hash_table_lookup(queue->items, &ref);
	return item && (item->taken || item->due_ms <= clock_ms());
}

void queue_hurry(Queue *queue, Ref ref)
{
	LOCKED(&queue->lock);
	Item *item = g_hash_table_lookup(queue->items, &ref);
	if (!item || !item->place || !item->due_ms || item->due_ms > clock_ms())
		return;
	leave_line(item);
	item->due_ms = 0;
	join_line(queue, item);
}

int queue_busy_count(Queue *queue)
{
	LOCKED(&queue->lock);
	Item now = { .due_ms = clock_ms(), .arrival = UINT64_MAX };
	return queue->taken + g_sequence_iter_get_position(g_sequence_search(queue->line, &now, compare_items, nullptr));
}
