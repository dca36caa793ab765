#include "daemon/control/socket_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "daemon/store/lock.h"

#define HOST_SUFFIX ".host"

enum {
    CONNECT_SECONDS = 5
};

static bool listen_on(int fd, const struct sockaddr_un *address)
{
    return bind(fd, (const struct sockaddr *)address, sizeof(*address)) == 0 &&
           listen(fd, SOMAXCONN) == 0;
}

static bool connect_to(int fd, const struct sockaddr_un *address)
{
    struct timeval patience = {.tv_sec = CONNECT_SECONDS};

    return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
           connect(fd, (const struct sockaddr *)address, sizeof(*address)) == 0;
}

/* An address has room for 107 bytes only, so it names the directory by a descriptor. */
static int open_socket(const char *path, bool (*attach)(int fd, const struct sockaddr_un *address))
{
    char *copy = xstrdup(path);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    int directory = open(dirname(copy), O_PATH | O_CLOEXEC);
    int fd = directory < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", directory, name);
    if (fd >= 0 && !attach(fd, &address)) {
        close_quietly(fd);
        fd = -1;
    }
    close_quietly(directory);
    free(copy);
    return fd;
}

int socket_file_connect(const char *path)
{
    return open_socket(path, connect_to);
}

char *socket_file_other_host(const char *path)
{
    char *note_path = xasprintf("%s" HOST_SUFFIX, path);
    struct host_note note;
    bool is_elsewhere =
        host_note_read(note_path, &note) && note.host[0] && !host_note_names_this_host(&note);

    free(note_path);
    return is_elsewhere ? text_harmless(note.host, sizeof(note.host)) : NULL;
}

/* Removes the socket or link that a killed daemon has left. */
static void remove_stale(const char *path)
{
    struct stat status;

    if (lstat(path, &status) == 0 && (S_ISSOCK(status.st_mode) || S_ISLNK(status.st_mode)))
        unlink(path);
}

static void note_host(struct socket_file *file, const char *path)
{
    host_note_write(strings_take(&file->made, xasprintf("%s" HOST_SUFFIX, path)), 0644);
}

static void add_link(struct socket_file *file, const char *path, const char *link)
{
    struct stat status;

    if (!link || (lstat(link, &status) == 0 && (int64_t)status.st_ino == files_inode(path)))
        return;
    remove_stale(link);
    if (symlink(path, link) == 0)
        note_host(file, strings_take(&file->made, xstrdup(link)));
}

static int listen_at(struct socket_file *file, const char *path, struct error *err)
{
    int other = socket_file_connect(path);
    char *copy = xstrdup(path);
    const char *directory = dirname(copy);

    if (mkdir(directory, 0755) == 0)
        chmod(directory, 0755);
    free(copy);
    close_quietly(other);
    if (other >= 0)
        return error_set(err, "%s: another daemon answers there", path);
    remove_stale(path);
    if ((file->fd = open_socket(path, listen_on)) < 0)
        return error_set(err, "%s: cannot listen there: %s", path, strerror(errno));
    chmod(strings_take(&file->made, xstrdup(path)), 0666);
    note_host(file, path);
    return 0;
}

int socket_file_open(struct socket_file *file, const char *wanted, const char *state_dir,
                     struct error *err)
{
    const char *runtime = getenv("RUNTIME_DIRECTORY");
    char *in_runtime = NULL;
    char *in_state = xasprintf("%s/" SOCKET_NAME, state_dir);

    if (runtime && runtime[0] == '/')
        in_runtime = xasprintf("%.*s/" SOCKET_NAME, (int)strcspn(runtime, ":"), runtime);

    const char *usual = in_runtime ? in_runtime : in_state;
    const char *path = wanted ? wanted : usual;

    *file = (struct socket_file){.fd = -1};

    int result = listen_at(file, path, err);

    if (result == 0) {
        add_link(file, path, in_runtime);
        add_link(file, path, in_state);
    }
    free(in_runtime);
    free(in_state);
    return result;
}

void socket_file_close(struct socket_file *file)
{
    for (size_t i = 0; i < file->made.count; i++)
        unlink(file->made.items[i]);
    strings_free(&file->made);
    close_quietly(file->fd);
    file->fd = -1;
}
