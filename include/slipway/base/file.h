/* Files that may hold secrets, and where slipway keeps its own. */
#pragma once

#include <slipway/base/error.h>

/* Reads a file, pipe or device ("-" is standard input), refusing more than limit bytes. The result has a NUL
 * after its end. A missing file is ERR_NOT_FOUND; any other failure is ERR_INVALID. */
Error *file_read(const char *path, size_t limit, GString **out);
/* Replaces the file in one step, with mode 0600, making its directory with 0700. */
Error *file_write_private(const char *path, const char *data, size_t length);
/* As file_write_private, but ERR_EXISTS rather than write over a file. */
Error *file_create_private(const char *path, const char *data, size_t length);

/* NAME in $XDG_STATE_HOME/slipway and $XDG_CONFIG_HOME/slipway. Nothing is created. The caller frees them. */
char *file_state_path(const char *name);
char *file_config_path(const char *name);
/* Makes the directory that path is in, with mode 0700. */
Error *file_make_parent(const char *path);
