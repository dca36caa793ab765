/* socket_file.h - the control socket on disk: making it, finding it, and saying where it runs. */
#pragma once

#include "common/base/error.h"
#include "common/base/string_list.h"

#define SOCKET_NAME "control.sock"
#define PACKAGED_SOCKET "/run/jobherald/" SOCKET_NAME

struct socket_file {
    int fd;
    struct strings made; /* the paths of the socket, its links and its note of the host */
};

/* Listens at `wanted`, or else in systemd's runtime directory, or else in `state_dir`. Those two
 * get a link to it. Anyone who can reach it may connect. */
int socket_file_open(struct socket_file *file, const char *wanted, const char *state_dir,
                     struct error *err);
/* Removes all that was made. */
void socket_file_close(struct socket_file *file);

/* Returns the connection, or -1 with errno set. */
int socket_file_connect(const char *path);
/* The host whose daemon has that socket, if it is another; or NULL. The caller frees it. */
char *socket_file_other_host(const char *path);
