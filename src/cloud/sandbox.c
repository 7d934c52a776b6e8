#include <slipway/cloud/sandbox.h>

#include <slipway/base/file.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

struct Sandbox {
	int lock; /* shared with every other user; the sandbox stops when it can have it alone */
	char *url;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_detach)

static char *find_program()
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", nullptr);
	g_autofree char *folder = g_path_get_dirname(self ?: "/");
	g_autofree char *beside = g_build_filename(folder, "slipway-sandbox", nullptr);
	return g_find_program_in_path(beside) ?: g_find_program_in_path("slipway-sandbox");
}

/* It must outlive this process's terminal, since other slipways may be using it. */
static void leave_terminal(void *)
{
	setsid();
}

/* A second sandbox on one directory only prints the first one's URL. */
static Error *start(const char *directory, char **url)
{
	g_autofree char *program = find_program();
	if (!program)
		return error_new(ERR_FAILED, "slipway-sandbox is neither beside slipway nor on PATH");
	const char *argv[] = { program, "--state", directory, "--shared", nullptr };
	int fds[2];
	GError *failure = nullptr;
	if (pipe2(fds, O_CLOEXEC) != 0)
		return error_new(ERR_FAILED, "%s", g_strerror(errno));
	bool started = g_spawn_async_with_fds(nullptr, (char **)argv, nullptr, G_SPAWN_STDIN_FROM_DEV_NULL, leave_terminal,
	                                      nullptr, nullptr, -1, fds[1], fds[1], &failure);
	close(fds[1]);
	char line[1024] = "";
	FILE *output = fdopen(fds[0], "r");
	bool answered = fgets(line, sizeof line, output);
	fclose(output);
	if (!started)
		return error_from_glib(ERR_FAILED, failure);
	if (!g_str_has_prefix(g_strchomp(line), "http://127.0.0.1:"))
		return error_new(ERR_FAILED, "%s", answered ? line : "slipway-sandbox stopped without a word");
	*url = g_strdup(line);
	return nullptr;
}

Error *sandbox_attach(const char *directory, Sandbox **out)
{
	g_autofree char *path = g_build_filename(directory, "users.lock", nullptr);
	TRY(file_make_parent(path));
	g_autoptr(Sandbox) sandbox = g_new0(Sandbox, 1);
	sandbox->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (sandbox->lock < 0 || flock(sandbox->lock, LOCK_SH) != 0)
		return error_new(ERR_FAILED, "lock %s: %s", path, g_strerror(errno));
	TRY(error_wrap(start(directory, &sandbox->url), "start the sandbox"));
	*out = g_steal_pointer(&sandbox);
	return nullptr;
}

const char *sandbox_url(const Sandbox *sandbox)
{
	return sandbox->url;
}

void sandbox_detach(Sandbox *sandbox)
{
	if (!sandbox)
		return;
	close(sandbox->lock);
	g_free(sandbox->url);
	g_free(sandbox);
}
