#include <slipway/base/util.h>

#include <cJSON.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

constexpr unsigned MOST_FILES = 65536;

void base_init()
{
	/* Allocation aborts, so no caller checks it, and g_free releases what cJSON made. */
	cJSON_InitHooks(&(cJSON_Hooks){ .malloc_fn = g_malloc, .free_fn = g_free });
	/* GLib sets up its error tables on first use, which ThreadSanitizer takes for a race. */
	g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
	signal(SIGPIPE, SIG_IGN);
	/* Each tenant keeps a connection, and the usual soft limit is 1,024 files. */
	struct rlimit files = {};
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ CLAMP(MOST_FILES, files.rlim_cur, files.rlim_max), files.rlim_max });
#ifdef M_ARENA_MAX
	/* With a heap for each thread, what one frees is of no use to the others, and memory creeps up for hours. */
	mallopt(M_ARENA_MAX, 2);
#endif
}

const char *str_intern(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static GStringChunk *strings;
	if (!text)
		return nullptr;
	LOCKED(&lock);
	if (!strings)
		strings = g_string_chunk_new(1024);
	return g_string_chunk_insert_const(strings, text);
}

pthread_t thread_start(void *(*run)(void *data), void *data)
{
	pthread_t thread;
	int failure = pthread_create(&thread, nullptr, run, data);
	if (failure)
		g_error("cannot start a thread: %s", g_strerror(failure));
	return thread;
}

typedef struct {
	size_t count;
	void (*run)(size_t index, void *data);
	void *data;
	_Atomic size_t next;
} Batch;

static void *run_in_turn(void *data)
{
	Batch *batch = data;
	for (size_t index; (index = batch->next++) < batch->count;)
		batch->run(index, batch->data);
	return nullptr;
}

void threads_run_each(size_t count, size_t threads, void (*run)(size_t index, void *data), void *data)
{
	Batch batch = { count, run, data };
	g_autofree pthread_t *helpers = g_new(pthread_t, threads);
	size_t started = 0;
	while (started + 1 < MIN(count, threads))
		helpers[started++] = thread_start(run_in_turn, &batch);
	run_in_turn(&batch);
	while (started)
		pthread_join(helpers[--started], nullptr);
}
