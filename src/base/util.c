#include <slipway/base/util.h>

#include <cJSON.h>
#include <signal.h>

void base_init(void)
{
	/* Allocation aborts, so no caller checks it, and g_free releases what cJSON made. */
	cJSON_InitHooks(&(cJSON_Hooks){ .malloc_fn = g_malloc, .free_fn = g_free });
	/* GLib sets up its error tables on first use, which ThreadSanitizer takes for a race. */
	g_error_free(g_error_new_literal(G_FILE_ERROR, 0, ""));
	signal(SIGPIPE, SIG_IGN);
}

const char *str_intern(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static GStringChunk *strings;
	if (!text)
		return NULL;
	LOCKED(&lock);
	if (!strings)
		strings = g_string_chunk_new(1024);
	return g_string_chunk_insert_const(strings, text);
}

pthread_t thread_start(void *(*run)(void *data), void *data)
{
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, run, data);
	if (failure)
		g_error("cannot start a thread: %s", g_strerror(failure));
	return thread;
}
