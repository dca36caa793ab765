/* path.h - making directories and replacing files. Each returns 0, or -1 with errno set. */
#pragma once

#include <sys/types.h>

#include "common/span.h"

/* Like mkdir -p. */
int path_make_directories(const char *path, mode_t mode);

/* Writes a hidden file beside `path` and renames it over, so that nobody reads half of it.
 * `mode` is used as it is, whatever the umask. */
int path_replace_file(const char *path, struct span contents, mode_t mode);
