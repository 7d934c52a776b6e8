/* Small things that every module uses. */
#pragma once

#include <glib.h>
#include <pthread.h>

/* Once, first thing in main, before any thread starts. */
void base_init();

/* Either may be null. */
static inline bool str_eq(const char *a, const char *b)
{
	return g_strcmp0(a, b) == 0;
}

static inline bool str_empty(const char *text)
{
	return !text || !*text;
}

/* A copy that lives as long as the process, for the few distinct kinds and namespaces. Null gives null. */
const char *str_intern(const char *text);

/* Replaces *slot, freeing what it held. Takes text. */
static inline void str_replace(char **slot, char *text)
{
	g_free(*slot);
	*slot = text;
}

/* ARRAY_EACH(const Row, row, rows) walks a GPtrArray, which may be null and holds no null. */
#define ARRAY_EACH(Type, item, array)                                                                                  \
	for (Type * item, *item##_at_ = nullptr; (item = array_at(array, GPOINTER_TO_UINT(item##_at_))) != nullptr;        \
	     item##_at_ = GUINT_TO_POINTER(GPOINTER_TO_UINT(item##_at_) + 1))

/* Null past the end. */
static inline void *array_at(const GPtrArray *array, guint index)
{
	return array && index < array->len ? array->pdata[index] : nullptr;
}

/* Failing to start one aborts, as allocation does. */
pthread_t thread_start(void *(*run)(void *data), void *data);

/* Calls run for each index below count, on up to this many threads of which the caller's is one. */
void threads_run_each(size_t count, size_t threads, void (*run)(size_t index, void *data), void *data);

/* Holds a pthread mutex until the end of the block. GMutex is not used: ThreadSanitizer cannot see it. */
#define LOCKED(mutex)                                                                                                  \
	[[gnu::cleanup(mutex_release), maybe_unused]] pthread_mutex_t *G_PASTE(held_, __LINE__) = mutex_hold(mutex)

static inline pthread_mutex_t *mutex_hold(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void mutex_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}
