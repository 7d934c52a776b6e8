/* From argv to an Invocation. */
#pragma once

#include "command.h"

/* Those of every command and of the console, and those of the commands that change something. */
extern const Flag global_flags[], change_flags[];

/* Leaves call->command null when the first word names none; call->args then holds every word. */
Error *arguments_parse(int argc, char **argv, Invocation *call);
void invocation_clear(Invocation *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

/* The command that these words begin with, or null. Sets *used to the length of its name, in words. */
const Command *command_named(char *const *words, int *used);
