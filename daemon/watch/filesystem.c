#include "daemon/watch/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/hash.h"

int filesystem_describe(int fd, const char *name, bool local, struct file_facts *facts)
{
    const unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME;
    const int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
    struct statx status;
    int result = statx(fd, name, local ? flags : flags | AT_STATX_FORCE_SYNC, wanted, &status);

    /* Where the kernel has no statx, glibc stands in for it, but cannot force a sync. */
    if (result < 0 && errno == EINVAL && !local)
        result = statx(fd, name, flags, wanted, &status);
    if (result < 0)
        return errno;
    if (!S_ISREG(status.stx_mode))
        return ENOENT;

    const int64_t parts[] = {
        (int64_t)status.stx_ino,  (int64_t)status.stx_size, status.stx_mtime.tv_sec,
        status.stx_mtime.tv_nsec, status.stx_ctime.tv_sec,  status.stx_ctime.tv_nsec,
    };
    int64_t seconds = MIN(MAX(status.stx_mtime.tv_sec, 0), INT64_MAX / 2000);

    *facts = (struct file_facts){
        .stamp = hash_bytes(parts, sizeof(parts)) | 1,
        .inode = (int64_t)(status.stx_ino & INT64_MAX),
        .size = (int64_t)status.stx_size,
        .modified_ms = seconds * 1000 + status.stx_mtime.tv_nsec / 1000000,
        .modified_ns = status.stx_mtime.tv_nsec,
    };
    return 0;
}
