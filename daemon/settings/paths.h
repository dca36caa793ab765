/* paths.h - where the settings' files are, and reading them. The caller frees each result. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* The file to read when none is named. */
char *settings_default_path(void);
/* The user's own folder for state, under their home; NULL if they have none. */
char *path_of_own_state(void);

/* `path` made absolute and tidy without looking at the disk. `base` is absolute and holds no links.
 * A leading "~/" is the home directory. */
char *path_resolve(const char *base, const char *path);

/* The absolute directory that holds `file`. A bare name gives the working directory. */
char *path_directory_of(const char *file);

/* As path_resolve, but systemd's $CREDENTIALS_DIRECTORY comes first. NULL if `path` starts with
 * that variable and it is not set. */
char *path_of_secret(const char *base, const char *path);

/* The state directory that the environment implies for a settings file, which may be NULL.
 * NULL if it implies none. */
char *path_of_state(const char *settings_file);

/* Appends a regular file of at most 1 MiB. Anything else is refused, so it never blocks on a FIFO.
 * The reason does not hold the path. */
int path_read_small(const char *path, struct buffer *out, bool *world_readable, struct error *err);
