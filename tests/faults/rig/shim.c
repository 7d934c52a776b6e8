/* Preloaded into slipway: kills it at a commit of the local store, fills its disk, and moves its clock. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include "dials.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No wait on sockets lasts longer, so that a call soon sees that it has timed out. */
constexpr int SLICE_MS = 50;
constexpr long NS_IN_MS = 1'000'000;
constexpr long NS_IN_S = 1'000'000'000;

static Dials at_rest = { .kill_phase = -1 }, *dials = &at_rest;

typedef struct Sleeper {
	pthread_cond_t *cond;
	LIST_ENTRY(Sleeper) links;
} Sleeper;
static LIST_HEAD(, Sleeper) sleepers;
static pthread_mutex_t sleepers_lock = PTHREAD_MUTEX_INITIALIZER;

static void *wake_sleepers(void *unused)
{
	while (sem_wait(&dials->jumped) == 0) {
		Sleeper *sleeper = nullptr;
		pthread_mutex_lock(&sleepers_lock);
		LIST_FOREACH(sleeper, &sleepers, links)
		pthread_cond_broadcast(sleeper->cond);
		pthread_mutex_unlock(&sleepers_lock);
	}
	return unused;
}

[[gnu::constructor]] static void start()
{
	int fd = open(getenv(DIALS_VARIABLE), O_RDWR | O_CLOEXEC);
	dials = mmap(nullptr, sizeof *dials, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (dials == MAP_FAILED)
		abort();
	close(fd);
	/* Signals must go on reaching the threads that slipway meant them for. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_create(&(pthread_t){}, nullptr, wake_sleepers, nullptr);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

/* SQLite ends each commit with this. A killed process loses nothing that it wrote, so the disk is spared. */
int fdatasync(int)
{
	if (dials_count_write(dials))
		raise(SIGKILL);
	return 0;
}

/* How much of a write fits on the disk: when it is full, half, and then none. */
static size_t room_for(int fd, size_t length, bool *dies)
{
	struct stat file;
	if (dials->refusals <= 0 || dials->writes < dials->full_from || fd <= STDERR_FILENO || fstat(fd, &file) != 0 ||
	    !S_ISREG(file.st_mode))
		return length;
	*dies = dials->tears;
	return dials->refusals-- % 2 ? length / 2 : 0;
}

static ssize_t write_what_fits(long call, int fd, const void *data, size_t length, off64_t offset)
{
	bool dies = false;
	size_t room = room_for(fd, length, &dies);
	bool refused = length && !room;
	ssize_t written = refused ? -1 : syscall(call, fd, data, room, offset);
	if (dies)
		raise(SIGKILL);
	if (refused)
		errno = ENOSPC;
	return written;
}

ssize_t write(int fd, const void *buf, size_t n)
{
	return write_what_fits(SYS_write, fd, buf, n, 0);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	return write_what_fits(SYS_pwrite64, fd, buf, n, offset);
}

static struct timespec later(struct timespec time, int64_t ms)
{
	int64_t ns = time.tv_nsec + ms * NS_IN_MS;
	return (struct timespec){ time.tv_sec + ns / NS_IN_S, ns % NS_IN_S };
}

/* Only the clock of deadlines moves: dates must go on agreeing with the servers'. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
	if (clock_id == CLOCK_BOOTTIME)
		*tp = later(*tp, dials->ahead_ms);
	return result;
}

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *abstime)
{
	Sleeper self = { cond };
	pthread_mutex_lock(&sleepers_lock);
	LIST_INSERT_HEAD(&sleepers, &self, links);
	pthread_mutex_unlock(&sleepers_lock);
	int result = pthread_cond_clockwait(cond, mutex, CLOCK_REALTIME, abstime);
	pthread_mutex_lock(&sleepers_lock);
	LIST_REMOVE(&self, links);
	pthread_mutex_unlock(&sleepers_lock);
	return result;
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
	struct timespec slice = later((struct timespec){}, timeout < SLICE_MS ? timeout : SLICE_MS);
	return ppoll(fds, nfds, timeout < 0 ? nullptr : &slice, nullptr);
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
	return epoll_pwait(epfd, events, maxevents, timeout < SLICE_MS ? timeout : SLICE_MS, nullptr);
}
