#include "terminal.h"

#include <slipway/base/clock.h>

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

constexpr int LONGEST_ANSWER = 4096;
/* `timeout` and a lost connection each signal twice, which must not cut a clean-up short as insisting does. */
constexpr int SAME_SIGNAL_MS = 250;

static sem_t signalled;
static _Atomic int64_t signalled_ms;
static _Atomic bool lent;
static pthread_mutex_t cancel_lock = PTHREAD_MUTEX_INITIALIZER;
static Request *cancellable;

static void on_signal(int number)
{
	/* Ctrl-C inside an editor is the editor's. */
	if (lent && number == SIGINT)
		return;
	int64_t first_ms = 0;
	if (atomic_compare_exchange_strong(&signalled_ms, &first_ms, clock_ms()))
		sem_post(&signalled);
	else if (clock_ms() - first_ms > SAME_SIGNAL_MS)
		_exit(128 + number);
}

static void *cancel_when_signalled(void *)
{
	while (sem_wait(&signalled) != 0)
		continue;
	LOCKED(&cancel_lock);
	if (cancellable)
		request_cancel(cancellable);
	return nullptr;
}

void terminal_cancel_on_signal(Request *request)
{
	LOCKED(&cancel_lock);
	cancellable = request;
	if (!request)
		return;
	sem_init(&signalled, 0, 0);
	pthread_detach(thread_start(cancel_when_signalled, nullptr));
	/* Without SA_RESTART, so that a prompt is interrupted too. */
	const struct sigaction action = { .sa_handler = on_signal };
	sigaction(SIGINT, &action, nullptr);
	sigaction(SIGTERM, &action, nullptr);
	sigaction(SIGHUP, &action, nullptr);
}

static void show(void *, const Doc *doc)
{
	print_doc(stderr, doc);
}

static Error *declined()
{
	return error_new(ERR_CANCELLED, "cancelled");
}

static Error *read_answer(const char *prompt, char **out)
{
	char line[LONGEST_ANSWER];
	fputs(prompt, stderr);
	if (!fgets(line, sizeof line, stdin)) {
		fputc('\n', stderr);
		return declined();
	}
	*out = g_strdup(g_strstrip(line));
	return nullptr;
}

static void show_question(const Invocation *call, const Question *question, const char *const *choices)
{
	g_autoptr(Doc) doc = doc_new();
	doc_add(doc, 0, TONE_HEADING, "%s", question->title);
	if (call->session)
		doc_add(doc, 1, TONE_PLAIN, "In %s (%s)", call->session->info->name, call->session->info->location);
	doc_append(doc, 1, question->body);
	for (int i = 0; choices && choices[i]; i++)
		doc_add(doc, 1, TONE_PLAIN, "%d  %s", i + 1, choices[i]);
	if (question->type_name)
		doc_add(doc, 0, TONE_PLAIN, "Type %s to go ahead.", question->type_name);
	print_doc(stderr, doc);
	/* What was typed before the question is no answer to it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
}

static Error *ask(void *data, const Question *question)
{
	show_question(data, question, nullptr);
	g_autofree char *answer = nullptr;
	TRY(read_answer(question->type_name ? "Name: " : "Go ahead? [y/N] ", &answer));
	bool agreed = question->type_name ? str_eq(answer, question->type_name)
	                                  : !g_ascii_strcasecmp(answer, "y") || !g_ascii_strcasecmp(answer, "yes");
	return agreed ? nullptr : declined();
}

static Error *choose(void *data, const Question *question, const char *const *choices, int *chosen)
{
	show_question(data, question, choices);
	g_autofree char *answer = nullptr;
	TRY(read_answer("Number, or Enter to cancel: ", &answer));
	gint64 number = 0;
	if (!g_ascii_string_to_signed(answer, 10, 1, g_strv_length((char **)choices), &number, nullptr))
		return declined();
	*chosen = (int)number - 1;
	return nullptr;
}

static Error *ask_secret(void *, const char *prompt, char **secret)
{
	g_autoptr(Doc) doc = doc_new();
	doc_add(doc, 0, TONE_HEADING, "%s", prompt);
	struct termios before, hidden;
	tcgetattr(STDIN_FILENO, &before);
	hidden = before;
	hidden.c_lflag = (hidden.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
	print_doc(stderr, doc);
	g_autofree char *answer = nullptr;
	Error *err = read_answer("(not shown) ", &answer);
	tcsetattr(STDIN_FILENO, TCSANOW, &before);
	TRY(err);
	if (!*answer)
		return declined();
	*secret = g_steal_pointer(&answer);
	return nullptr;
}

static void lend_terminal(bool lend, void *)
{
	lent = lend;
}

Face terminal_face(Invocation *call)
{
	Face face = { .show = show, .lend_terminal = lend_terminal, .data = call };
	if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
		face.ask = ask;
		face.choose = choose;
		face.ask_secret = ask_secret;
	}
	return face;
}
