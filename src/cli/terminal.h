/* A command's Face, and its signals. */
#pragma once

#include "command.h"

/* Shows on standard error, and asks only if that and standard input are a terminal. */
Face terminal_face(Invocation *call);

/* From now on SIGINT, SIGTERM and SIGHUP cancel this request, or none if it is null; a second one ends the program. */
void terminal_cancel_on_signal(Request *request);
