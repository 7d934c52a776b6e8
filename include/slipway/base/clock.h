/* Time: monotonic milliseconds for deadlines, Unix seconds for what objects record. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Counts a suspended machine's sleep too, so a deadline never outlives a closed lid. */
int64_t clock_ms();
int64_t clock_unix();

/* "2027-01-02T03:04:05Z". The caller frees it. */
char *clock_format(int64_t unix_seconds);
/* Now, with the six fractional digits that Kubernetes wants of a MicroTime. The caller frees it. */
char *clock_format_precise();
/* Reads RFC 3339, taking a time with no zone as UTC. Null or nonsense gives 0. */
int64_t clock_parse(const char *text);
/* Reads a Go duration such as "1m30s" or "500ms". Nonsense gives -1. */
int64_t clock_parse_duration_ms(const char *text);

typedef struct {
	char text[16];
} Age;
/* "40s", "41m", "5h", "19d". The text lasts to the end of the expression or the variable. */
Age clock_age(int64_t seconds);

/* Waits on cond until it is signalled or clock_ms reaches deadline_ms. */
void clock_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t deadline_ms);
