#include "gatherer.h"

#include <slipway/base/clock.h>

/* Past this many changed objects, one list costs less than a request for each. */
constexpr int MOST_SINGLE_FETCHES = 100;
constexpr int SERVER_RETRY_S = 5;

struct Gatherer {
	const Table *table;
	Request *request;
	ListingWakeFn *wake;
	void *data;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t asked;
	int64_t whole_due_ms;
	GPtrArray *changed; /* of Ref */
	GQueue done;
	bool stopping;
};

void gathering_free(Gathering *gathering)
{
	cJSON_Delete(gathering->items);
	error_free(gathering->err);
	g_free(gathering);
}

/* False when it is time to stop. *only stays null when everything is due. */
static bool await_work(Gatherer *gatherer, Ref **only)
{
	LOCKED(&gatherer->lock);
	while (!gatherer->stopping && clock_ms() < gatherer->whole_due_ms) {
		if (gatherer->changed->len) {
			*only = g_ptr_array_steal_index(gatherer->changed, 0);
			return true;
		}
		clock_wait(&gatherer->asked, &gatherer->lock, MIN(gatherer->whole_due_ms, clock_ms() + 3600000));
	}
	gatherer->whole_due_ms = INT64_MAX;
	g_ptr_array_set_size(gatherer->changed, 0);
	return !gatherer->stopping;
}

static Error *gather(Gatherer *gatherer, const Ref *only, cJSON *items)
{
	const Table *table = gatherer->table;
	Session *session = gatherer->request->session;
	if (!table->server_kind)
		return table->gather(gatherer->request, items);
	if (only)
		return error_ignore(server_rows(session, *only, items), ERR_NOT_FOUND);
	return server_rows(session, REF(table->server_kind, nullptr, table->only_name), items);
}

static void hand_over(Gatherer *gatherer, Gathering *gathering)
{
	int again_s = gatherer->table->gather_every_s;
	if (gatherer->table->server_kind && gathering->err)
		again_s = SERVER_RETRY_S;
	LOCKED(&gatherer->lock);
	if (again_s)
		gatherer->whole_due_ms = MIN(gatherer->whole_due_ms, clock_ms() + again_s * 1000);
	g_queue_push_tail(&gatherer->done, gathering);
}

static void *run(void *data)
{
	Gatherer *gatherer = data;
	for (;;) {
		g_autofree Ref *only = nullptr;
		if (!await_work(gatherer, &only))
			return nullptr;
		Gathering *gathering = g_new(Gathering, 1);
		gathering->items = cJSON_CreateArray();
		gathering->whole = !only;
		gathering->err = gather(gatherer, only, gathering->items);
		hand_over(gatherer, gathering);
		gatherer->wake(gatherer->data);
	}
}

void gatherer_ask(Gatherer *gatherer, const Ref *only)
{
	LOCKED(&gatherer->lock);
	if (!only || gatherer->changed->len >= MOST_SINGLE_FETCHES)
		gatherer->whole_due_ms = 0;
	else if (!g_ptr_array_find_with_equal_func(gatherer->changed, only, ref_key_equal, nullptr))
		g_ptr_array_add(gatherer->changed, ref_copy(*only));
	pthread_cond_signal(&gatherer->asked);
}

Gathering *gatherer_take(Gatherer *gatherer)
{
	LOCKED(&gatherer->lock);
	return g_queue_pop_head(&gatherer->done);
}

static void show_nothing(void *, const Doc *)
{
}

Gatherer *gatherer_new(Session *session, const Table *table, ListingWakeFn *wake, void *data)
{
	static const Face silent = { .show = show_nothing };
	Gatherer *gatherer = g_new(Gatherer, 1);
	*gatherer = (Gatherer){
		.table = table,
		.request = request_new(session, &silent, &(RequestOptions){}),
		.wake = wake,
		.data = data,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.asked = PTHREAD_COND_INITIALIZER,
		.whole_due_ms = INT64_MAX,
		.changed = g_ptr_array_new_with_free_func(g_free),
	};
	gatherer->thread = thread_start(run, gatherer);
	return gatherer;
}

void gatherer_free(Gatherer *gatherer)
{
	pthread_mutex_lock(&gatherer->lock);
	gatherer->stopping = true;
	pthread_cond_signal(&gatherer->asked);
	pthread_mutex_unlock(&gatherer->lock);
	request_cancel(gatherer->request);
	pthread_join(gatherer->thread, nullptr);
	for (Gathering *gathering; (gathering = g_queue_pop_head(&gatherer->done));)
		gathering_free(gathering);
	request_free(gatherer->request);
	g_ptr_array_unref(gatherer->changed);
	g_free(gatherer);
}
