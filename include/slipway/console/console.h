/* The full-screen face. */
#pragma once

#include <slipway/operations/session.h>

typedef struct {
	SessionOptions session;
	const char *view;  /* a view or kind to open on; null for Clusters */
	const char *theme; /* Null: the settings', else the default */
	bool guide;        /* open on the guide, and on no store until it has asked for one */
} ConsoleOptions;

/* Opens its own sessions, and returns when the operator quits, with the terminal restored. */
Error *console_run(const ConsoleOptions *options);

typedef struct {
	const char *section; /* "Any object", "Clusters" */
	const char *keys;    /* "j Down" */
	const char *help;
} KeyHelp;

/* Calls each for every key and every ":" command, a section at a time: what help and the manual list. */
void console_each_key(void (*each)(const KeyHelp *key, void *data), void *data);
/* The built-in themes and the user's own, sorted. Release it with g_strfreev. */
char **console_theme_names();
