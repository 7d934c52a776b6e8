/* The full-screen face. */
#pragma once

#include <slipway/operations/session.h>

typedef struct {
	SessionOptions session;
	const char *view;  /* a view or kind to open on; NULL for Clusters */
	const char *theme; /* NULL: the settings', else the default */
} ConsoleOptions;

/* Opens its own sessions, and returns when the operator quits, with the terminal restored. */
Error *console_run(const ConsoleOptions *options);
