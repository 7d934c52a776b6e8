/* A command is one row: parsing, --help, completion and the man page all read it. */
#pragma once

#include <slipway/operations/request.h>

#include <stdio.h>

typedef struct {
	const char *name; /* without its dashes */
	char letter;
	const char *value; /* its placeholder, such as "FILE"; null for a switch */
	const char *help;
} Flag;

#define STEP_FLAG                                                                                                      \
	{ .name = "step", .value = "NAME", .help = "Only this phase or add-on, as `get phases` or `get addons` names it" }

typedef enum { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_YAML } Output;

typedef struct Command Command;

typedef struct {
	const Command *command;
	char **args; /* what follows the command's name, without flags; ends with null */
	Output output;
	SessionOptions session_options;
	RequestOptions request_options;
	const Face *face;
	Session *session; /* both null for a command that needs no store */
	Request *request;
	GHashTable *flags;
	const void *data; /* the command's own, across run_in_session */
} Invocation;

struct Command {
	const char *name;  /* one word or two: "why", "user-data edit" */
	const char *usage; /* its arguments: "KIND/NAME" */
	const char *summary;
	const char *help; /* a short paragraph */
	const char *const *examples;
	const Flag *flags; /* its own; ends with a row of zeros. A name means the same in every command */
	int min_args, max_args;
	enum {
		NEEDS_NOTHING,
		NEEDS_SNAPSHOT, /* a session with `once` */
		NEEDS_SESSION,
	} needs;
	bool changes;                               /* takes --dry-run, --yes and --allow, and names its store first */
	void (*warn)(const char *text, void *data); /* for the server's warnings, if a plain line will not do */
	/* ERR_INVALID exits 2 and any other error 1. An error with an empty message is not printed. */
	Error *(*run)(Invocation *call);
};

/* Ends with null. */
extern const Command *const commands[];

/* The last value given, or null. */
const char *flag_value(const Invocation *call, const char *name);
/* Every value given, as strings; null when there is none. */
const GPtrArray *flag_values(const Invocation *call, const char *name);
bool flag_set(const Invocation *call, const char *name);

/* To standard output, as YAML with -o yaml and else as JSON. */
void print_data(const Invocation *call, const cJSON *value);
/* Wrapped and coloured if the stream is a terminal. */
void print_doc(FILE *stream, const Doc *doc);

/* The whole of a command that does one operation to the KIND/NAME in its first argument. */
Error *run_on_target(Invocation *call, Error *(*operation)(Request *request, Ref ref));
/* Opens the session and the request around run: for a command that first has to settle which store it means. */
Error *run_in_session(Invocation *call, Error *(*run)(Invocation *call));
