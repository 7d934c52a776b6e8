/* The command line. */
#pragma once

/* Runs a command or the console, and gives the exit status. */
int cli_main(int argc, char **argv);
