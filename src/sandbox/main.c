/* slipway-sandbox: simulated clouds on loopback. It prints its URL, then serves until it is stopped. */
#include "api.h"
#include "loop.h"
#include "server.h"

#include <slipway/base/file.h>

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

static char *directory;
static int port;
static gboolean shared, show_version;
static bool stopping;

static const GOptionEntry options[] = {
	{ "state", 0, 0, G_OPTION_ARG_FILENAME, &directory, "Keep the accounts in this directory, not only in memory",
	  "DIR" },
	{ "port", 0, 0, G_OPTION_ARG_INT, &port, "Listen here, not on the last run's port or a free one", "PORT" },
	{ "shared", 0, 0, G_OPTION_ARG_NONE, &shared, "Stop once nothing holds a lock on DIR/users.lock", nullptr },
	{ "version", 0, 0, G_OPTION_ARG_NONE, &show_version, "Print the version", nullptr },
	{},
};

static Error *parse_options(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("- simulated Linode and cloudscale.ch APIs on loopback");
	g_option_context_add_main_entries(context, options, nullptr);
	GError *failure = nullptr;
	if (!g_option_context_parse(context, &argc, &argv, &failure))
		return error_from_glib(ERR_INVALID, failure);
	if (argc > 1)
		return error_new(ERR_INVALID, "unexpected argument %s", argv[1]);
	if (port < 0 || port > 65535)
		return error_new(ERR_INVALID, "--port must be from 1 to 65535");
	return shared && !directory ? error_new(ERR_INVALID, "--shared needs --state") : nullptr;
}

/* ERR_EXISTS when the lock is held and the operation does not wait. */
static Error *lock(const char *name, int operation, int *fd)
{
	*fd = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (*fd >= 0 && flock(*fd, operation) == 0)
		return nullptr;
	return error_new(errno == EWOULDBLOCK ? ERR_EXISTS : ERR_FAILED, "lock %s/%s: %s", directory, name,
	                 g_strerror(errno));
}

/* The lock is kept to the end, so a new user waits for this process to go before it starts the next. */
static void *stop_when_unused(void *)
{
	int fd = -1;
	error_free(lock("users.lock", LOCK_EX, &fd));
	kill(getpid(), SIGTERM);
	return nullptr;
}

static void stop(Watch *)
{
	stopping = true;
}

static void catch_signals()
{
	static Watch watch = { .ready = stop };
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, nullptr);
	signal(SIGPIPE, SIG_IGN);
	watch.fd = signalfd(-1, &signals, SFD_CLOEXEC);
	loop_watch(&watch, EPOLLIN);
}

static int last_port()
{
	g_autofree char *text = nullptr;
	return directory && g_file_get_contents("port", &text, nullptr, nullptr) ? (int)g_ascii_strtoll(text, nullptr, 10)
	                                                                         : 0;
}

static void announce(int at)
{
	printf("http://127.0.0.1:%d\n", at);
	fflush(stdout);
}

static Error *start()
{
	TRY(state_open(directory ? "clouds.db" : nullptr));
	TRY(api_start());
	/* The same port keeps the endpoints that clients have stored. */
	g_autoptr(Error) taken = server_start(port ?: last_port());
	if (taken)
		TRY(port ? g_steal_pointer(&taken) : server_start(0));
	g_autofree char *text = g_strdup_printf("%d\n", server_port());
	return directory ? file_write_private("port", text, strlen(text)) : nullptr;
}

static Error *detach()
{
	pthread_t thread;
	if (!freopen("/dev/null", "w", stdout) || !freopen("errors.log", "w", stderr) ||
	    pthread_create(&thread, nullptr, stop_when_unused, nullptr) != 0)
		return error_new(ERR_FAILED, "detach: %s", g_strerror(errno));
	pthread_detach(thread);
	return nullptr;
}

static Error *run()
{
	int starting = -1, running = -1;
	if (directory) {
		umask(077);
		if (g_mkdir_with_parents(directory, 0700) != 0 || chdir(directory) != 0)
			return error_new(ERR_INVALID, "%s: %s", directory, g_strerror(errno));
		/* Whoever holds this finds either no sandbox or one whose port is written. */
		TRY(lock("starting.lock", LOCK_EX, &starting));
		g_autoptr(Error) err = lock("running.lock", LOCK_EX | LOCK_NB, &running);
		if (error_is(err, ERR_EXISTS) && shared) {
			announce(last_port());
			return nullptr;
		}
		if (error_is(err, ERR_EXISTS))
			return error_new(ERR_FAILED, "a sandbox is already running on %s, at port %d", directory, last_port());
		TRY(g_steal_pointer(&err));
	}
	catch_signals();
	TRY(start());
	close(starting);
	announce(server_port());
	if (shared)
		TRY(detach());
	while (!stopping)
		server_turn();
	state_close();
	close(running);
	return nullptr;
}

int main(int argc, char **argv)
{
	base_init();
	setlocale(LC_CTYPE, "");
	g_autoptr(Error) err = parse_options(argc, argv);
	if (!err && show_version)
		puts("slipway-sandbox " SLIPWAY_VERSION);
	else if (!err)
		err = run();
	if (err)
		fprintf(stderr, "slipway-sandbox: %s\n", err->message);
	return !err ? 0 : err->kind == ERR_INVALID ? 2 : 1;
}
