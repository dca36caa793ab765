#include "watch/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/hash.h"

bool filesystem_is_local(int fd)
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
