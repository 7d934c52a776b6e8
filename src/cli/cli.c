#include "arguments.h"
#include "help.h"
#include "terminal.h"

#include <slipway/base/text.h>
#include <slipway/cli/cli.h>
#include <slipway/console/console.h>
#include <slipway/operations/table.h>

#include <locale.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* kubectl's "KIND NAME" means what "KIND/NAME" does. */
static void join_target(Invocation *call)
{
	char **args = call->args;
	if (!call->command->usage || !g_str_has_prefix(call->command->usage, "KIND/NAME") || !args[0] || !args[1] ||
	    strchr(args[0], '/') || strchr(args[1], '/'))
		return;
	str_replace(&args[0], g_strconcat(args[0], "/", args[1], nullptr));
	g_free(args[1]);
	memmove(&args[1], &args[2], (g_strv_length(&args[2]) + 1) * sizeof *args);
}

static void print_warning(const char *text, void *)
{
	fprintf(stderr, "Warning: %s\n", text);
}

Error *run_in_session(Invocation *call, Error *(*run)(Invocation *call))
{
	g_autoptr(Session) session = nullptr;
	call->session_options.kube.warn = call->command->warn ?: print_warning;
	TRY(session_open(&call->session_options, &session));
	g_autoptr(Request) request = request_new(session, call->face, &call->request_options);
	call->session = session;
	call->request = request;
	if (call->command->changes)
		request_say(request, TONE_DIM, "Store: %s (%s)", session->info->name, session->info->location);
	/* A command that only reads has nothing to finish, so a signal just ends it. */
	terminal_cancel_on_signal(call->session_options.once ? nullptr : request);
	Error *err = run(call);
	terminal_cancel_on_signal(nullptr);
	request_finish(request, err);
	return err;
}

static Error *run_command(Invocation *call)
{
	const Command *command = call->command;
	join_target(call);
	int count = (int)g_strv_length(call->args);
	if (count < command->min_args || count > command->max_args)
		return error_new(ERR_INVALID, "usage: slipway %s %s", command->name, command->usage ? command->usage : "");
	const Face face = terminal_face(call);
	call->face = &face;
	return command->needs == NEEDS_NOTHING ? command->run(call) : run_in_session(call, command->run);
}

/* The first word of commands such as "user-data edit". */
static bool is_group(const char *word)
{
	for (const Command *const *command = commands; word && *command; command++)
		if (g_str_has_prefix((*command)->name, word) && (*command)->name[strlen(word)] == ' ')
			return true;
	return false;
}

static Error *refuse_group(const char *group, const char *typed)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, nullptr, true);
	for (const Command *const *command = commands; *command; command++)
		if (g_str_has_prefix((*command)->name, group) && (*command)->name[strlen(group)] == ' ')
			g_ptr_array_add(names, (char *)(*command)->name + strlen(group) + 1);
	g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
	const char *nearest = typed ? text_nearest(typed, (const char *const *)names->pdata) : nullptr;
	Error *err = error_new(ERR_INVALID, "%s needs one of its commands: %s", group, all);
	return nearest ? error_hint(err, "Did you mean %s %s?", group, nearest) : err;
}

/* Only the store knows that "service" is no slip for "serve". With no terminal there is no console to open. */
static bool is_kind_to_open(const Invocation *call, const char *word)
{
	g_autoptr(Session) session = nullptr;
	const Resource *resource = nullptr;
	if (!isatty(STDOUT_FILENO))
		return false;
	g_autoptr(Error) err =
	    session_open(&call->session_options, &session) ?: store_resolve(session->store, word, &resource);
	return !err;
}

/* A lone word may be a kind for the console to open on. */
static Error *refuse_mistyped_command(const Invocation *call)
{
	const char *word = call->args[0];
	if (!word || (table_named(word) && !call->args[1]))
		return nullptr;
	if (is_group(word))
		return refuse_group(word, call->args[1]);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
	for (const Command *const *command = commands; *command; command++)
		g_ptr_array_add(names, g_strndup((*command)->name, strcspn((*command)->name, " ")));
	for (const Table *const *table = tables; *table; table++)
		g_ptr_array_add(names, g_strdup((*table)->name));
	const char *nearest = text_nearest(word, (const char *const *)names->pdata);
	if (!call->args[1] && (!nearest || is_kind_to_open(call, word)))
		return nullptr;
	Error *err = error_new(ERR_INVALID, "unknown command \"%s\"", word);
	return nearest ? error_hint(err, "Did you mean %s?", nearest) : error_hint(err, "See slipway --help.");
}

static Error *dispatch(int argc, char **argv)
{
	g_auto(Invocation) call = {};
	TRY(arguments_parse(argc, argv, &call));
	if (flag_set(&call, "version")) {
		puts("slipway " SLIPWAY_VERSION);
		return nullptr;
	}
	bool help_word = !call.command && str_eq(call.args[0], "help");
	if (help_word || flag_set(&call, "help")) {
		int used;
		char **topic = call.args + help_word;
		help_print(help_word ? command_named(topic, &used) : call.command, is_group(*topic) ? *topic : nullptr);
		return nullptr;
	}
	if (call.command)
		return run_command(&call);
	TRY(refuse_mistyped_command(&call));
	return console_run(&(ConsoleOptions){
	    .session = call.session_options, .view = call.args[0], .theme = flag_value(&call, "theme") });
}

/* As after `| head`. errno cannot say: the write that failed may have been long ago, or on another thread. */
static bool reader_has_left()
{
	struct pollfd output = { .fd = fileno(stdout) };
	return poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP));
}

int cli_main(int argc, char **argv)
{
	/* Only for characters: numbers and dates are read and written one way everywhere. */
	setlocale(LC_CTYPE, "");
	g_autoptr(Error) err = dispatch(argc, argv);
	if ((fflush(stdout) != 0 || ferror(stdout)) && !err)
		err = error_new(ERR_FAILED, "%s", reader_has_left() ? "" : "the output could not be written");
	if (err && *err->message) {
		g_autoptr(Doc) doc = doc_new();
		doc_add(doc, 0, TONE_BAD, "slipway: %s", err->message);
		print_doc(stderr, doc);
	}
	return !err ? 0 : err->kind == ERR_INVALID ? 2 : 1;
}

Error *run_on_target(Invocation *call, Error *(*operation)(Request *request, Ref ref))
{
	g_autofree Ref *target = nullptr;
	TRY(request_target(call->request, call->args[0], &target));
	return operation(call->request, *target);
}
