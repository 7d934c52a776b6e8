#include "terminal.h"

#include <slipway/base/clock.h>

#include <curses.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#define PASTE_MARKS_ON "\033[?2004h"
#define PASTE_MARKS_OFF "\033[?2004l"
/* Plain text, a visible cursor and the main screen, for a crash, when curses cannot be called. */
#define LAST_WORDS PASTE_MARKS_OFF "\033[m\033[?25h\033[?1049l"
constexpr int WAKE = 0;

static const int watched_signals[] = { SIGWINCH, SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGTSTP };
static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };

static struct {
	SCREEN *screen;
	struct termios ordinary_modes;
	struct sigaction before[NSIG];
	int pipe[2]; /* a byte for each signal, or WAKE. It stays open, since other threads outlive the screen */
	int wake_pending;
	bool left; /* in its ordinary modes */

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	bool open, wanted, lent;
} terminal = { .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

static void put(int fd, const char *bytes, size_t length)
{
	[[maybe_unused]] ssize_t written = write(fd, bytes, length);
}

static void send_text(const char *text)
{
	put(STDOUT_FILENO, text, strlen(text));
}

static void note_signal(int number)
{
	int saved = errno;
	put(terminal.pipe[1], &(char){ (char)number }, 1);
	errno = saved;
}

static void restore_and_die(int number)
{
	send_text(LAST_WORDS);
	tcsetattr(STDIN_FILENO, TCSANOW, &terminal.ordinary_modes);
	sigaction(number, &terminal.before[number], nullptr);
	raise(number);
}

static void catch_signals(const int *numbers, size_t count, void (*handler)(int))
{
	for (size_t i = 0; i < count; i++)
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
		          &terminal.before[numbers[i]]);
}

static void release_signals(const int *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sigaction(numbers[i], &terminal.before[numbers[i]], nullptr);
}

static void take_size()
{
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static void set_left(bool left)
{
	if (terminal.left == left)
		return;
	terminal.left = left;
	send_text(left ? PASTE_MARKS_OFF : PASTE_MARKS_ON);
	if (left) {
		endwin();
	} else {
		take_size();
		doupdate();
	}
}

static bool is_known(const char *name)
{
	int status = 0;
	if (setupterm(name, STDOUT_FILENO, &status) != OK)
		return false;
	del_curterm(cur_term);
	return true;
}

static Error *start_curses()
{
	const char *name = g_getenv("TERM");
	/* A new terminal's name is often unknown at the far end of SSH; all of them speak xterm. */
	terminal.screen = str_empty(name) ? nullptr : newterm(is_known(name) ? name : "xterm-256color", stdout, stdin);
	if (terminal.screen && tigetstr("cup"))
		return nullptr;
	if (terminal.screen)
		endwin();
	return error_new(ERR_INVALID,
	                 "TERM=%s cannot show the console. Set TERM, or use a command such as `slipway get clusters`",
	                 name ? name : "");
}

Error *terminal_open()
{
	if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.ordinary_modes) != 0)
		return error_new(ERR_INVALID, "the console needs a terminal. Over SSH use `ssh -t`; in a script, a command "
		                              "such as `slipway get clusters`");
	GError *failure = nullptr;
	if (!g_unix_open_pipe(terminal.pipe, FD_CLOEXEC, &failure) ||
	    !g_unix_set_fd_nonblocking(terminal.pipe[1], true, &failure))
		return error_from_glib(ERR_FAILED, failure);
	/* First, so that curses installs no handlers of its own. */
	catch_signals(watched_signals, G_N_ELEMENTS(watched_signals), note_signal);
	TRY(start_curses());
	catch_signals(fatal_signals, G_N_ELEMENTS(fatal_signals), restore_and_die);
	raw();
	noecho();
	nonl();
	typeahead(-1);
	curs_set(0);
	leaveok(stdscr, true);
	idlok(stdscr, true);
	if (has_colors()) {
		start_color();
		use_default_colors();
	}
	send_text(PASTE_MARKS_ON);
	LOCKED(&terminal.mutex);
	terminal.open = true;
	return nullptr;
}

void terminal_close()
{
	set_left(true);
	release_signals(fatal_signals, G_N_ELEMENTS(fatal_signals));
	release_signals(watched_signals, G_N_ELEMENTS(watched_signals));
	/* A dying shell passes its hang-up on, and that second one must not cut short the tidying up. */
	signal(SIGHUP, SIG_IGN);
	delscreen(terminal.screen);
	LOCKED(&terminal.mutex);
	terminal.open = false;
	pthread_cond_broadcast(&terminal.changed);
}

bool terminal_has_color()
{
	return has_colors();
}

void terminal_wake()
{
	if (g_atomic_int_compare_and_exchange(&terminal.wake_pending, false, true))
		note_signal(WAKE);
}

void terminal_lend(bool lend, void *)
{
	LOCKED(&terminal.mutex);
	while (lend && terminal.open && terminal.wanted)
		pthread_cond_wait(&terminal.changed, &terminal.mutex);
	terminal.wanted = lend;
	terminal_wake();
	pthread_cond_broadcast(&terminal.changed);
	while (lend && terminal.open && !terminal.lent)
		pthread_cond_wait(&terminal.changed, &terminal.mutex);
}

bool terminal_is_lent()
{
	return terminal.lent;
}

/* True when the terminal has changed hands. */
static bool settle_loan()
{
	LOCKED(&terminal.mutex);
	if (terminal.wanted == terminal.lent)
		return false;
	terminal.lent = terminal.wanted;
	set_left(terminal.lent);
	pthread_cond_broadcast(&terminal.changed);
	return true;
}

static void read_signals(TerminalEvents *events)
{
	char numbers[64];
	ssize_t count = read(terminal.pipe[0], numbers, sizeof numbers);
	for (ssize_t i = 0; i < count; i++) {
		int number = (unsigned char)numbers[i];
		events->woken |= number == WAKE;
		events->repaint |= number == SIGWINCH;
		events->stop |= number == SIGTSTP;
		/* During a loan, Ctrl-C is meant for the borrower. */
		events->quit |=
		    number == SIGHUP || number == SIGTERM || ((number == SIGINT || number == SIGQUIT) && !terminal.lent);
	}
	if (events->woken)
		g_atomic_int_set(&terminal.wake_pending, false);
	if (events->repaint && !terminal.left)
		take_size();
}

TerminalEvents terminal_wait(int64_t deadline_ms)
{
	TerminalEvents events = {};
	struct pollfd fds[] = { { terminal.pipe[0], POLLIN }, { STDIN_FILENO, POLLIN } };
	poll(fds, terminal.lent ? 1 : 2, deadline_ms ? (int)MAX(deadline_ms - clock_ms(), 0) : -1);
	if (fds[0].revents)
		read_signals(&events);
	events.repaint |= settle_loan();
	events.readable = fds[1].revents && !terminal.lent;
	return events;
}

void terminal_stop(void (*pause)(bool paused, void *data), void *data)
{
	set_left(true);
	pause(true, data);
	struct sigaction ours;
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	kill(0, SIGTSTP);
	sigaction(SIGTSTP, &ours, nullptr);
	pause(false, data);
	set_left(terminal.lent);
}

void terminal_copy(const char *text)
{
	g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
	g_autofree char *sequence = g_strdup_printf("\033]52;c;%s\a", encoded);
	send_text(sequence);
}
