/* The one thread's wait for its sockets. */
#pragma once

#include <stdint.h>
#include <sys/epoll.h>

typedef struct Watch Watch;
/* Embed it as the first member of what it serves. */
struct Watch {
	int fd;
	void (*ready)(Watch *watch); /* may be null, only to end the wait */
	uint32_t events;
};

/* Sets the epoll events to wait for; 0 is none. */
void loop_watch(Watch *watch, uint32_t events);
/* Serves at most one watch, so a callback may free any other. A negative time is no limit. */
void loop_wait(int timeout_ms);
