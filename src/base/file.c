#include <slipway/base/file.h>
#include <slipway/base/util.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static Error *read_to_end(int fd, size_t limit, GString *text)
{
	char chunk[16384];
	for (;;) {
		ssize_t count = read(fd, chunk, sizeof chunk);
		if (count == 0)
			return nullptr;
		if (count < 0 && errno != EINTR)
			return error_new(ERR_INVALID, "%s", g_strerror(errno));
		g_string_append_len(text, chunk, MAX(count, 0));
		if (text->len > limit) {
			g_autofree char *size = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
			return error_new(ERR_INVALID, "larger than the limit of %s", size);
		}
	}
}

Error *file_read(const char *path, size_t limit, GString **out)
{
	bool is_stdin = str_eq(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_new(errno == ENOENT ? ERR_NOT_FOUND : ERR_INVALID, "%s: %s", path, g_strerror(errno));
	g_autoptr(GString) text = g_string_new(nullptr);
	Error *err = read_to_end(fd, limit, text);
	if (!is_stdin)
		close(fd);
	if (!err)
		*out = g_steal_pointer(&text);
	return error_wrap(err, "%s", is_stdin ? "standard input" : path);
}

Error *file_make_parent(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	if (g_mkdir_with_parents(parent, 0700) != 0)
		return error_new(ERR_FAILED, "create %s: %s", parent, g_strerror(errno));
	return nullptr;
}

Error *file_write_private(const char *path, const char *data, size_t length)
{
	TRY(file_make_parent(path));
	GError *failure = nullptr;
	if (!g_file_set_contents_full(path, data, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &failure))
		return error_from_glib(ERR_FAILED, failure);
	return nullptr;
}

Error *file_create_private(const char *path, const char *data, size_t length)
{
	TRY(file_make_parent(path));
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_new(errno == EEXIST ? ERR_EXISTS : ERR_FAILED, "create %s: %s", path, g_strerror(errno));
	close(fd);
	Error *err = file_write_private(path, data, length);
	if (err)
		unlink(path);
	return err;
}

/* GLib's own look-ups keep their first answer, which would tie a process to one home. */
static char *xdg_path(const char *variable, const char *below_home, const char *name)
{
	const char *root = g_getenv(variable), *home = g_getenv("HOME");
	if (root && g_path_is_absolute(root))
		return g_build_filename(root, "slipway", name, nullptr);
	return g_build_filename(str_empty(home) ? g_get_home_dir() : home, below_home, "slipway", name, nullptr);
}

char *file_state_path(const char *name)
{
	return xdg_path("XDG_STATE_HOME", ".local/state", name);
}

char *file_config_path(const char *name)
{
	return xdg_path("XDG_CONFIG_HOME", ".config", name);
}
