/* --help, from the command table. */
#pragma once

#include "command.h"

/* With no command: the list of those whose names start with group, or of all if it is null. */
void help_print(const Command *command, const char *group);
/* "-n, --namespace NAME". The caller frees it. */
char *flag_synopsis(const Flag *flag);
