#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

void close_quietly(int fd)
{
    int saved = errno;

    if (fd >= 0)
        close(fd);
    errno = saved;
}

int files_read(const char *path, int flags, size_t enough, struct buffer *out, struct stat *status)
{
    const size_t step = 16 * 1024;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
    ssize_t got = fd < 0 || fstat(fd, status) < 0 ? -1 : S_ISREG(status->st_mode);

    while (got > 0 && out->length <= enough &&
           (got = read(fd, buffer_reserve(out, step), step)) > 0)
        buffer_resize(out, out->length + (size_t)got);

    close_quietly(fd);
    return got < 0 ? -1 : 0;
}

int files_make_directories(const char *path, mode_t mode)
{
    char *prefix = xstrndup(path, strlen(path));

    /* A parent that cannot be made shows as the last mkdir's error. */
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, mode);
        *slash = '/';
    }
    free(prefix);
    return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -1;
}

static mode_t first_umask;

/* Before main, because reading the umask changes it for a moment. */
__attribute__((constructor)) static void note_umask(void)
{
    first_umask = umask(0);
    umask(first_umask);
}

/* The mode of the nearest directory above `path` that exists, or 0. */
static mode_t mode_above(const char *path)
{
    char *copy = xstrdup(path);
    char *parent = dirname(copy);
    struct stat status = {0};

    while (stat(parent, &status) < 0 && strcmp(parent, ".") != 0 && strcmp(parent, "/") != 0)
        parent = dirname(parent);
    free(copy);
    return status.st_mode;
}

int files_make_private_directories(const char *path)
{
    bool is_shared = (mode_above(path) & S_ISGID) && !(first_umask & S_IRGRP);

    return files_make_directories(path, is_shared ? 0750 : 0700);
}

mode_t files_private_mode(const char *path)
{
    mode_t directory = mode_above(path);

    /* A directory that everyone may read says nothing of its group, so the umask decides. */
    if ((directory & S_IROTH) && (first_umask & S_IRGRP))
        return 0600;
    return 0600 | (directory & S_IRGRP);
}

static int write_all(int fd, struct span contents)
{
    while (contents.start < contents.end) {
        ssize_t written = write(fd, contents.start, span_length(contents));

        if (written < 0 && errno != EINTR)
            return -1;
        contents.start += MAX(written, 0);
    }
    return 0;
}

int files_replace(const char *path, struct span contents, mode_t mode)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *hidden = xasprintf("%.*s.%s.tmp", (int)(name - path), path, name);

    /* One fixed name, so that a crash leaves no litter that grows. */
    unlink(hidden);
    int fd = open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool written = fd >= 0 && fchmod(fd, mode) == 0 && write_all(fd, contents) == 0;
    bool closed = fd >= 0 && close(fd) == 0;
    int result = written && closed ? rename(hidden, path) : -1;
    int failure = errno;

    if (result < 0)
        unlink(hidden);
    free(hidden);
    errno = failure;
    return result;
}

bool files_are_local(int fd)
{
    static const uint32_t local_types[] = {
        0x0000EF53, /* ext2, ext3 and ext4 */
        0x58465342, /* XFS */
        0x9123683E, /* Btrfs */
        0x2FC12FC1, /* ZFS */
        0xF2F52010, /* F2FS */
        0xCA451A4E, /* bcachefs */
        0x01021994, /* tmpfs */
        0x858458F6, /* ramfs */
        0x794C7630, /* overlayfs */
    };
    struct statfs status;

    if (fstatfs(fd, &status) < 0)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(local_types); i++)
        if ((uint32_t)status.f_type == local_types[i])
            return true;
    return false;
}

int64_t files_inode(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        return (int64_t)(status.st_ino & INT64_MAX);
    return errno == ENOENT ? 0 : UNKNOWN;
}
