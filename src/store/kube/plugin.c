/* Runs a kubeconfig's exec plugin. */
#include "login.h"

#include <slipway/base/clock.h>
#include <slipway/base/json_scan.h>
#include <slipway/base/text.h>

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int OUTPUT_LIMIT = 1 << 20;
/* Long enough to log in through a browser. */
constexpr int PATIENCE_S = 300;
constexpr int CANCEL_CHECK_MS = 100;

typedef struct {
	bool interactive; /* it has standard input */
	bool speaks;      /* its standard error is the terminal, where it may show a login code */
	GString *out, *err;
} Session;

static GStrv arguments(const cJSON *exec)
{
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	g_strv_builder_add(argv, json_get_str(exec, "command", ""));
	JSON_EACH(argument, exec, "args")
		g_strv_builder_add(argv, json_get_str(argument, "", ""));
	return g_strv_builder_end(argv);
}

static GStrv environment(const Kubeconfig *config, bool interactive)
{
	GStrv variables = g_get_environ();
	JSON_EACH(variable, config->exec, "env")
		variables =
		    g_environ_setenv(variables, json_get_str(variable, "name", "_"), json_get_str(variable, "value", ""), true);
	g_autoptr(cJSON) info = JSON_OBJECT(
	    { "apiVersion", json_copy(json_get(config->exec, "apiVersion")) }, { "kind", json_str("ExecCredential") },
	    { "spec.interactive", json_bool(interactive) }, { "spec.cluster", json_copy(config->exec_cluster) });
	g_autofree char *text = json_print(info);
	return g_environ_setenv(variables, "KUBERNETES_EXEC_INFO", text, true);
}

static void restore_signals(void *)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
	signal(SIGPIPE, SIG_DFL);
}

static void drain(struct pollfd *pipe, GString *text)
{
	char piece[4096];
	if (!pipe->revents)
		return;
	ssize_t length = read(pipe->fd, piece, sizeof piece);
	if (length > 0) {
		g_string_append_len(text, piece, length);
		return;
	}
	close(pipe->fd);
	pipe->fd = -1;
}

/* Waits for the process rather than its pipes, which a browser that it opened may keep. */
static Error *collect(GPid pid, struct pollfd *pipes, const HttpCancel *cancel, Session *session, int *status)
{
	int64_t deadline_ms = clock_ms() + PATIENCE_S * 1000L;
	for (bool exited = false;;) {
		exited = exited || waitpid(pid, status, WNOHANG) != 0;
		int wait_ms = pipes[0].fd < 0 ? 2 : CANCEL_CHECK_MS;
		if (poll(pipes, 2, exited ? 0 : wait_ms) == 0 && exited)
			return nullptr;
		drain(&pipes[0], session->out);
		drain(&pipes[1], session->err);
		Error *err = http_pause(cancel, 0);
		if (!err && clock_ms() > deadline_ms)
			err = error_new(ERR_DENIED, "it did not finish in %d s", PATIENCE_S);
		if (!err && session->out->len + session->err->len > OUTPUT_LIMIT)
			err = error_new(ERR_DENIED, "it printed more than 1 MiB");
		if (err && !exited && kill(pid, SIGKILL) == 0)
			waitpid(pid, nullptr, 0);
		TRY(err);
	}
}

static Error *run(const Kubeconfig *config, const HttpCancel *cancel, Session *session)
{
	g_auto(GStrv) argv = arguments(config->exec);
	g_auto(GStrv) variables = environment(config, session->interactive);
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD;
	if (session->interactive)
		flags |= G_SPAWN_CHILD_INHERITS_STDIN;
	struct pollfd pipes[] = { { .fd = -1, .events = POLLIN }, { .fd = -1, .events = POLLIN } };
	GError *failure = nullptr;
	GPid pid = 0;
	if (!g_spawn_async_with_pipes(nullptr, argv, variables, flags, restore_signals, nullptr, &pid, nullptr,
	                              &pipes[0].fd, session->speaks ? nullptr : &pipes[1].fd, &failure))
		return error_hint(error_from_glib(ERR_DENIED, failure), "%s",
		                  json_get_str(config->exec, "installHint", "Install it, or put it on PATH."));
	int status = 0;
	Error *err = collect(pid, pipes, cancel, session, &status);
	for (size_t i = 0; i < G_N_ELEMENTS(pipes); i++)
		if (pipes[i].fd >= 0)
			close(pipes[i].fd);
	if (err || g_spawn_check_wait_status(status, &failure))
		return err;
	err = error_from_glib(ERR_DENIED, failure);
	g_autofree char *said = text_redact(g_strstrip(session->err->str));
	return *said ? error_hint(err, "It said: %.1000s", said) : err;
}

/* Never quotes the output, which may hold a token. */
static Error *read_credential(const cJSON *exec, const GString *output, cJSON **out)
{
	g_autoptr(cJSON) reply = json_scan_parse(JSON_SPAN(output->str, output->len));
	const char *version = json_get_str(exec, "apiVersion", "");
	if (!json_is(reply, "apiVersion", version))
		return error_new(ERR_DENIED, "it did not print an ExecCredential of %s", version);
	bool has_pair = json_get(reply, "status.clientCertificateData") && json_get(reply, "status.clientKeyData");
	if (str_empty(json_get_str(reply, "status.token", nullptr)) && !has_pair)
		return error_new(ERR_DENIED, "it gave neither a token nor a certificate and key");
	*out = json_take(reply, "status");
	return nullptr;
}

static Error *converse(const Kubeconfig *config, const KubeOptions *options, const HttpCancel *cancel, cJSON **out)
{
	g_autoptr(GString) output = g_string_new("");
	g_autoptr(GString) complaint = g_string_new("");
	Session session = { .out = output, .err = complaint };
	session.interactive = !json_is(config->exec, "interactiveMode", "Never") && isatty(STDIN_FILENO);
	if (!session.interactive && json_is(config->exec, "interactiveMode", "Always"))
		return error_new(ERR_DENIED, "it needs a terminal, and standard input is not one");
	bool lent = session.interactive && options->lend_terminal;
	session.speaks = isatty(STDERR_FILENO) && (lent || !options->lend_terminal);
	if (lent)
		options->lend_terminal(true, options->lend_data);
	Error *err = run(config, cancel, &session);
	if (lent)
		options->lend_terminal(false, options->lend_data);
	return err ? err : read_credential(config->exec, output, out);
}

Error *plugin_run(const Kubeconfig *config, const KubeOptions *options, const HttpCancel *cancel, cJSON **out)
{
	return error_wrap(converse(config, options, cancel, out), "log in to %s with %s", config->context,
	                  json_get_str(config->exec, "command", ""));
}
