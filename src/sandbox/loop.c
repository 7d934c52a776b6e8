#include "loop.h"

static int poller()
{
	static int fd = -1;
	if (fd < 0)
		fd = epoll_create1(EPOLL_CLOEXEC);
	return fd;
}

void loop_watch(Watch *watch, uint32_t events)
{
	if (events == watch->events)
		return;
	int operation = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
	epoll_ctl(poller(), operation, watch->fd, &(struct epoll_event){ .events = events, .data.ptr = watch });
	watch->events = events;
}

void loop_wait(int timeout_ms)
{
	struct epoll_event event;
	if (epoll_wait(poller(), &event, 1, timeout_ms) != 1)
		return;
	Watch *watch = event.data.ptr;
	if (watch->ready)
		watch->ready(watch);
}
