/* Running programs from a test, in a scratch home with no real kubeconfig, token or cloud address. */
#pragma once

#include "check.h"

/* Call first in main, in place of base_init. It makes the scratch home, clears every variable that could name a real
 * cluster or account, and points each cloud's URL at a closed port on loopback. */
void test_init();
/* Gives the next test an empty home and XDG directories. It fits cmocka's setup. */
int test_fresh_home(void **state);
/* A path in the scratch directory, which goes when the test program ends. These results last as long too. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *content);
/* A path below the source tree, or the build tree. */
const char *source_path(const char *name);
const char *build_path(const char *name);
/* A path below ../shared; null when that is not there, in which case a test checks less but is not skipped. */
const char *shared_path(const char *name);

typedef struct {
	int status; /* 128 + the signal, if it was killed */
	char *out, *err;
} Run;
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, nullptr })
/* "slipway" and "slipway-sandbox" are those just built; any other program is found on PATH. input may be null. */
Run *run_program(const char *const *argv, const char *input);
#define RUN(...) run_program(ARGV(__VA_ARGS__), nullptr)
/* Fails the test, showing the output, unless it exits so. It gives standard output then standard error, joined,
 * in text that lasts until the program ends. */
#define assert_run(status, ...) check_run(ARGV(__VA_ARGS__), status, __FILE__, __LINE__)
const char *check_run(const char *const *argv, int status, const char *file, int line);

/* A program in the background, writing to a file. It dies with the test program. */
typedef struct Process Process;
Process *process_start(const char *const *argv);
int process_id(const Process *process);
/* All that it has written so far, in text that lasts until the next call. */
const char *process_output(Process *process);
/* Sends the signal unless it is 0, waits, frees it and gives its status. */
int process_stop(Process *process, int signal);

/* Tries the condition until it holds. The limit is generous, since it is only there to end a failing test. */
#define assert_eventually(condition)                                                                                   \
	for (int64_t since_ = 0; !(condition);)                                                                            \
	check_patience(&since_, #condition, __FILE__, __LINE__)
void check_patience(int64_t *since, const char *condition, const char *file, int line);
