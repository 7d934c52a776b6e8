#include "process.h"

#include <slipway/base/clock.h>
#include <slipway/base/file.h>

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int PATIENCE_MS = 90'000;
#define CLOSED_PORT_URL "http://127.0.0.1:1"

struct Process {
	GPid pid;
	const char *log;
	char *output;
};

static const char *scratch;

/* Takes text. */
static const char *keep(char *text)
{
	const char *kept = str_intern(text);
	g_free(text);
	return kept;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	remove(path);
	return 0;
}

static void remove_scratch()
{
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *unique_path(const char *stem)
{
	static int count;
	return keep(g_strdup_printf("%s/%s-%d", scratch, stem, g_atomic_int_add(&count, 1)));
}

void test_init()
{
	static const char *const foreign[] = { "KUBE",   "LINODE_", "CLOUDSCALE_", "AWS_", "XDG_",
		                                   "VISUAL", "EDITOR",  "NO_COLOR",    "AWS_" };
	base_init();
	scratch = keep(g_dir_make_tmp("slipway-test-XXXXXX", nullptr));
	atexit(remove_scratch);
	g_auto(GStrv) names = g_listenv();
	for (char **name = names; *name; name++)
		for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
			if (g_str_has_prefix(*name, foreign[i]))
				g_unsetenv(*name);
	g_setenv("LINODE_URL", CLOSED_PORT_URL, true);
	g_setenv("CLOUDSCALE_API_URL", CLOSED_PORT_URL, true);
	g_setenv("LC_ALL", "C.UTF-8", true);
	test_fresh_home(nullptr);
}

int test_fresh_home(void **)
{
	const char *home = unique_path("home");
	g_setenv("HOME", home, true);
	return g_mkdir_with_parents(home, 0700);
}

const char *scratch_path(const char *name)
{
	return keep(g_build_filename(scratch, name, nullptr));
}

const char *scratch_file(const char *name, const char *content)
{
	assert_ok(file_write_private(scratch_path(name), content, strlen(content)));
	return scratch_path(name);
}

const char *source_path(const char *name)
{
	return keep(g_canonicalize_filename(name, SOURCE_ROOT));
}

const char *build_path(const char *name)
{
	return keep(g_canonicalize_filename(name, BUILD_ROOT));
}

const char *shared_path(const char *name)
{
	const char *shared = source_path("../shared");
	return g_file_test(shared, G_FILE_TEST_IS_DIR) ? keep(g_build_filename(shared, name, nullptr)) : nullptr;
}

static void die_with_parent(void *)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_DFL);
}

static GPid spawn(const char *const *argv, const char *in, const char *out, const char *err)
{
	g_auto(GStrv) words = g_strdupv((char **)argv);
	if (g_str_has_prefix(argv[0], "slipway"))
		str_replace(&words[0], g_strdup(build_path(argv[0])));
	int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
	int fds[] = { open(in, O_RDONLY | O_CLOEXEC), open(out, flags, 0600), open(err, flags, 0600) };
	GPid pid = 0;
	GError *failure = nullptr;
	if (!g_spawn_async_with_fds(nullptr, words, nullptr, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
	                            die_with_parent, nullptr, &pid, fds[0], fds[1], fds[2], &failure))
		assert_ok(error_from_glib(ERR_FAILED, failure));
	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
		close(fds[i]);
	return pid;
}

static int reap(GPid pid)
{
	int status = 0;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static char *contents(const char *path)
{
	char *text = nullptr;
	assert_true(g_file_get_contents(path, &text, nullptr, nullptr));
	return text;
}

Run *run_program(const char *const *argv, const char *input)
{
	const char *in = input ? unique_path("in") : "/dev/null", *out = unique_path("out"), *err = unique_path("err");
	if (input)
		assert_ok(file_write_private(in, input, strlen(input)));
	Run *run = g_new0(Run, 1);
	run->status = reap(spawn(argv, in, out, err));
	run->out = contents(out);
	run->err = contents(err);
	return run;
}

void run_free(Run *run)
{
	g_free(run->out);
	g_free(run->err);
	g_free(run);
}

const char *check_run(const char *const *argv, int status, const char *file, int line)
{
	g_autoptr(Run) run = run_program(argv, nullptr);
	if (run->status != status) {
		g_autofree char *command = g_strjoinv(" ", (char **)argv);
		fprintf(stderr, "%s\nexited %d, not %d:\n%s%s", command, run->status, status, run->out, run->err);
		_fail(file, line);
	}
	return keep(g_strconcat(run->out, run->err, nullptr));
}

Process *process_start(const char *const *argv)
{
	Process *process = g_new0(Process, 1);
	process->log = unique_path("log");
	process->pid = spawn(argv, "/dev/null", process->log, process->log);
	return process;
}

int process_id(const Process *process)
{
	return process->pid;
}

const char *process_output(Process *process)
{
	str_replace(&process->output, contents(process->log));
	return process->output;
}

int process_stop(Process *process, int signal)
{
	if (signal)
		kill(process->pid, signal);
	int status = reap(process->pid);
	if (status == SANITIZER_EXIT_STATUS)
		fail_msg("a sanitizer stopped the program:\n%s", process_output(process));
	g_free(process->output);
	g_free(process);
	return status;
}

void check_patience(int64_t *since, const char *condition, const char *file, int line)
{
	if (!*since)
		*since = clock_ms();
	int64_t waited = clock_ms() - *since;
	if (waited > PATIENCE_MS) {
		print_error("never came true: %s\n", condition);
		_fail(file, line);
	}
	g_usleep(CLAMP(waited / 8, 5, 250) * 1000);
}
