/* Loaded into the daemon with LD_PRELOAD, for the faults that a test cannot cause from outside.
 * support/faults.h is the test's side. It is built without sanitizers. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/faults.h"
#include <linux/magic.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/vfs.h>

enum {
    LOOKUP_STEP_US = 250 * 1000
};

typedef int lookup_f(const char *, const char *, const struct addrinfo *, struct addrinfo **);

static long read_number(const char *link, long fallback)
{
    char text[32] = "";
    int saved = errno;
    long number = readlink(link, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : fallback;

    errno = saved;
    return number;
}

int inotify_add_watch(int fd, const char *name, uint32_t mask)
{
    int number = (int)syscall(SYS_inotify_add_watch, fd, name, mask);

    /* The kernel numbers an instance's watches from 1. */
    if (number <= read_number(FAULT_WATCH_LIMIT, number))
        return number;
    inotify_rm_watch(fd, number);
    errno = ENOSPC;
    return -1;
}

static void stall_lookup(void)
{
    close(open(FAULT_LOOKUP_BEGUN, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    while (access(FAULT_LOOKUP_MAY_END, F_OK) < 0)
        usleep(LOOKUP_STEP_US);
}

int getpwnam_r(const char *name, struct passwd *resultbuf, char *buffer, size_t buflen,
               struct passwd **result)
{
    void *symbol = dlsym(RTLD_NEXT, "getpwnam_r");
    __typeof__(getpwnam_r) *lookup;
    bool is_slow = strcmp(name, FAULT_SLOW_USER) == 0;

    memcpy(&lookup, &symbol, sizeof(lookup));
    if (is_slow)
        stall_lookup();
    return lookup(is_slow ? "root" : name, resultbuf, buffer, buflen, result);
}

/* Every name is loopback, and no query is sent. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    void *symbol = dlsym(RTLD_NEXT, "getaddrinfo");
    lookup_f *lookup;

    memcpy(&lookup, &symbol, sizeof(lookup));
    if (name && strcmp(name, FAULT_SLOW_HOST) == 0)
        stall_lookup();
    return lookup("127.0.0.1", service, req, pai);
}

int fstatfs(int fildes, struct statfs *buf)
{
    int result = (int)syscall(SYS_fstatfs, fildes, buf);

    if (read_number(FAULT_NFS_HOST, 0))
        buf->f_type = NFS_SUPER_MAGIC;
    if (read_number(FAULT_DISK_FULL, 0))
        buf->f_bfree = buf->f_bavail = 0;
    return result;
}

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
    if (strstr(path, FAULT_HUNG_NAME) && read_number(FAULT_HANG, 0)) {
        dprintf(open(FAULT_HANGS_BEGUN, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "\n");
        pause();
    }
    return (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);
}

int gethostname(char *name, size_t len)
{
    static long number;

    number = number ? number : read_number(FAULT_NFS_HOST, 0);
    snprintf(name, len, "host%ld", number);
    return 0;
}

int fcntl(int fd, int cmd, ...)
{
    va_list rest;

    va_start(rest, cmd);

    void *argument = va_arg(rest, void *);

    va_end(rest);
    if (cmd == F_OFD_SETLK && read_number(FAULT_NFS_HOST, 0) > 1)
        return 0;
    return (int)syscall(SYS_fcntl, fd, cmd, argument);
}

ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
    long error = read_number(FAULT_WRITE_ERROR, 0);

    if (!error)
        return syscall(SYS_pwrite64, fd, buf, nbytes, offset);
    errno = (int)error;
    return -1;
}
