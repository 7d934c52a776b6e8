#include "terminal.h"

#include <slipway/base/clock.h>

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <vterm.h>

constexpr int PATIENCE_MS = 60'000;

struct Term {
	GPid pid; /* 0 once it has ended */
	int status;
	int master, slave; /* the slave stays open here, so that the modes outlast the program */
	pthread_t reader;
	int reading;
	char *result;

	pthread_mutex_t mutex;
	VTerm *vterm;
	GString *bytes;
	bool alternate_screen, cursor_hidden;
};

static void send_bytes(const char *bytes, size_t length, void *data)
{
	const Term *term = data;
	for (ssize_t count; length && (count = write(term->master, bytes, length)) > 0; length -= count)
		bytes += count;
}

static int property_set(VTermProp property, VTermValue *value, void *data)
{
	Term *term = data;
	if (property == VTERM_PROP_ALTSCREEN)
		term->alternate_screen = value->boolean;
	if (property == VTERM_PROP_CURSORVISIBLE)
		term->cursor_hidden = !value->boolean;
	return true;
}

/* libvterm 0.1 spoils a character that is split between two writes. */
static size_t whole_characters(const GString *bytes, size_t from)
{
	const char *last = g_utf8_find_prev_char(bytes->str + from, bytes->str + bytes->len);
	bool partial = last && g_utf8_get_char_validated(last, bytes->str + bytes->len - last) == (gunichar)-2;
	return partial ? (size_t)(last - bytes->str) : bytes->len;
}

static void *read_output(void *data)
{
	Term *term = data;
	char bytes[8192];
	for (size_t fed = 0;;) {
		bool last_round = !g_atomic_int_get(&term->reading);
		bool readable = poll(&(struct pollfd){ term->master, POLLIN }, 1, 20) > 0;
		ssize_t count = readable ? read(term->master, bytes, sizeof bytes) : 0;
		if (count <= 0 && last_round)
			return nullptr;
		LOCKED(&term->mutex);
		for (ssize_t i = 0; i < count; i++)
			if (bytes[i])
				g_string_append_c(term->bytes, bytes[i]);
		size_t whole = whole_characters(term->bytes, fed);
		vterm_input_write(term->vterm, term->bytes->str + fed, whole - fed);
		fed = whole;
	}
}

static void stop_reading(Term *term)
{
	if (g_atomic_int_compare_and_exchange(&term->reading, true, false))
		pthread_join(term->reader, nullptr);
}

static void take_terminal(void *)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setsid();
	ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

static void spawn(Term *term, const TermOptions *options)
{
	g_auto(GStrv) argv = g_strdupv((char **)options->argv);
	if (g_str_has_prefix(argv[0], "slipway"))
		str_replace(&argv[0], g_strdup(build_path(argv[0])));
	g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "TERM", "xterm-256color", true);
	env = g_environ_unsetenv(g_environ_unsetenv(env, "LINES"), "COLUMNS");
	for (const char *const *setting = options->env; setting && *setting; setting++) {
		g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
		env = g_environ_setenv(env, parts[0], parts[1], true);
	}
	GError *failure = nullptr;
	if (!g_spawn_async_with_fds(nullptr, argv, env, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, take_terminal,
	                            nullptr, &term->pid, term->slave, term->slave, term->slave, &failure))
		assert_ok(error_from_glib(ERR_FAILED, failure));
}

Term *term_start(const TermOptions *options)
{
	static const VTermScreenCallbacks callbacks = { .settermprop = property_set };
	int columns = options->columns ? options->columns : 80, rows = options->rows ? options->rows : 24;
	Term *term = g_new(Term, 1);
	*term = (Term){
		.master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC),
		.reading = true,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.vterm = vterm_new(rows, columns),
		.bytes = g_string_new(nullptr),
	};
	assert_int_equal(unlockpt(term->master), 0);
	term->slave = open(ptsname(term->master), O_RDWR | O_NOCTTY | O_CLOEXEC);
	vterm_set_utf8(term->vterm, true);
	vterm_output_set_callback(term->vterm, send_bytes, term);
	VTermScreen *screen = vterm_obtain_screen(term->vterm);
	vterm_screen_enable_altscreen(screen, true);
	vterm_screen_set_callbacks(screen, &callbacks, term);
	vterm_screen_reset(screen, true);
	term_resize(term, columns, rows);
	spawn(term, options);
	term->reader = thread_start(read_output, term);
	return term;
}

int term_pid(const Term *term)
{
	return term->pid;
}

static bool has_ended(Term *term)
{
	int status = 0;
	if (term->pid && waitpid(term->pid, &status, WNOHANG) == term->pid) {
		term->pid = 0;
		term->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		stop_reading(term);
	}
	return !term->pid;
}

int term_wait(Term *term)
{
	assert_eventually(has_ended(term));
	if (term->status == SANITIZER_EXIT_STATUS || term->status == 128 + SIGSEGV) {
		const char *report = strstr(term_bytes(term), "Sanitizer");
		fprintf(stderr, "%s\n", report ? report : term_screen(term));
		fail_msg("the program ended with status %d", term->status);
	}
	return term->status;
}

void term_stop(Term *term)
{
	if (!has_ended(term)) {
		kill(term->pid, SIGTERM);
		assert_int_equal(term_wait(term), 0);
	}
	term_hang_up(term);
	close(term->slave);
	vterm_free(term->vterm);
	g_string_free(term->bytes, true);
	g_free(term->result);
	g_free(term);
}

void term_hang_up(Term *term)
{
	stop_reading(term);
	if (term->master >= 0)
		close(term->master);
	term->master = -1;
}

void term_type(Term *term, const char *text)
{
	send_bytes(text, strlen(text), term);
}

void term_press(Term *term, const char *keys)
{
	static const char *const spellings[][2] = {
		{ "Enter", "\r" },     { "Esc", "\033" },     { "Tab", "\t" },         { "Space", " " },
		{ "Up", "\033[A" },    { "Down", "\033[B" },  { "Right", "\033[C" },   { "Left", "\033[D" },
		{ "PgUp", "\033[5~" }, { "PgDn", "\033[6~" }, { "Backspace", "\177" },
	};
	g_auto(GStrv) names = g_strsplit(keys, " ", -1);
	for (char **name = names; *name; name++) {
		char control[] = { (char)((*name)[strlen(*name) - 1] & 0x1f), '\0' };
		const char *bytes = g_str_has_prefix(*name, "Ctrl-") ? control : *name;
		for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
			bytes = str_eq(*name, spellings[i][0]) ? spellings[i][1] : bytes;
		term_type(term, bytes);
	}
}

void term_paste(Term *term, const char *text)
{
	LOCKED(&term->mutex);
	vterm_keyboard_start_paste(term->vterm);
	term_type(term, text);
	vterm_keyboard_end_paste(term->vterm);
}

void term_resize(Term *term, int columns, int rows)
{
	LOCKED(&term->mutex);
	vterm_set_size(term->vterm, rows, columns);
	ioctl(term->master, TIOCSWINSZ, &(struct winsize){ .ws_row = rows, .ws_col = columns });
}

static const char *keep_result(Term *term, char *text)
{
	str_replace(&term->result, text);
	return text;
}

static char *row_text(const Term *term, int row, int first_column)
{
	int rows = 0, columns = 0;
	vterm_get_size(term->vterm, &rows, &columns);
	size_t size = (size_t)columns * VTERM_MAX_CHARS_PER_CELL * 4;
	char *text = g_malloc0(size + 1);
	vterm_screen_get_text(vterm_obtain_screen(term->vterm), text, size,
	                      (VTermRect){ row, row + 1, first_column, columns });
	return g_strchomp(text);
}

const char *term_screen(Term *term)
{
	LOCKED(&term->mutex);
	int rows = 0, columns = 0;
	vterm_get_size(term->vterm, &rows, &columns);
	GString *screen = g_string_new(nullptr);
	for (int row = 0; row < rows; row++) {
		g_autofree char *text = row_text(term, row, 0);
		g_string_append_printf(screen, "%s\n", text);
	}
	return keep_result(term, g_string_free(screen, false));
}

const char *term_line(Term *term, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(term_screen(term), "\n", -1);
	for (char **line = lines; *line; line++)
		if (strstr(*line, text))
			return keep_result(term, g_strdup(*line));
	return "";
}

const char *term_bytes(Term *term)
{
	LOCKED(&term->mutex);
	return keep_result(term, g_strdup(term->bytes->str));
}

static int color_of(VTermColor color)
{
	return VTERM_COLOR_IS_INDEXED(&color) && !(color.type & VTERM_COLOR_DEFAULT_MASK) ? color.indexed.idx : -1;
}

static bool find_cell(Term *term, const char *text, VTermScreenCell *cell)
{
	LOCKED(&term->mutex);
	int rows = 0, columns = 0;
	vterm_get_size(term->vterm, &rows, &columns);
	for (int at = 0; at < rows * columns; at++) {
		g_autofree char *rest = row_text(term, at / columns, at % columns);
		if (g_str_has_prefix(rest, text))
			return vterm_screen_get_cell(vterm_obtain_screen(term->vterm), (VTermPos){ at / columns, at % columns },
			                             cell);
	}
	return false;
}

Look term_look(Term *term, const char *text)
{
	VTermScreenCell cell = {};
	assert_eventually(find_cell(term, text, &cell));
	return (Look){ color_of(cell.fg), color_of(cell.bg), cell.attrs.bold, cell.attrs.reverse };
}

bool term_is_ordinary(Term *term)
{
	struct termios modes = {};
	tcgetattr(term->slave, &modes);
	LOCKED(&term->mutex);
	return !term->alternate_screen && !term->cursor_hidden && (modes.c_lflag & ICANON) && (modes.c_lflag & ECHO);
}

static char *on_one_line(const char *text)
{
	GString *line = g_string_new(nullptr);
	for (; *text; text++)
		if (!g_ascii_isspace(*text) || !g_ascii_isspace(text[1]))
			g_string_append_c(line, g_ascii_isspace(*text) ? ' ' : *text);
	return g_string_free(line, false);
}

void check_screen(Term *term, const char *row, const char *text, bool wanted, const char *file, int line)
{
	g_autofree char *sought = on_one_line(text);
	for (int64_t start = clock_ms();; g_usleep(CLAMP((clock_ms() - start) / 8, 3, 100) * 1000)) {
		bool ended = has_ended(term);
		g_autofree char *shown = on_one_line(row ? term_line(term, row) : term_screen(term));
		if ((strstr(shown, sought) != nullptr) == wanted)
			return;
		if (ended || clock_ms() - start > PATIENCE_MS)
			break;
	}
	fprintf(stderr, "the screen %s \"%s\"%s%s:\n%s", wanted ? "never showed" : "kept showing", text,
	        row ? " beside " : "", row ? row : "", term_screen(term));
	if (has_ended(term))
		fprintf(stderr, "the program ended with status %d\n", term_wait(term));
	_fail(file, line);
}
