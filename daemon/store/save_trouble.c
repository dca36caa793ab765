#include "daemon/store/save_trouble.h"

#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/files.h"
#include "daemon/store/sql.h"

enum {
    LEAST_FREE_BYTES = 256 * 1024
};

/* Some filesystems report no size. Only root may use the reserved blocks. */
static bool disk_is_full(int fd)
{
    struct statfs disk;

    if (fstatfs(fd, &disk) < 0 || disk.f_blocks == 0 || disk.f_bsize <= 0)
        return false;

    uint64_t free_blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;

    return free_blocks <= (uint64_t)((LEAST_FREE_BYTES - 1) / disk.f_bsize);
}

enum save_trouble save_trouble_find(const struct store *store, const struct error *failure)
{
    if (disk_is_full(store->lock.fd))
        return SAVE_DISK_FULL;
    if (!failure)
        return SAVE_FINE;
    return strstr(failure->text, sqlite3_errstr(SQLITE_FULL)) ? SAVE_DISK_FULL : SAVE_FAILING;
}

void save_trouble_show(const struct store *store, enum save_trouble trouble)
{
    struct flock held = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = trouble};
    struct flock rest = {.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = trouble};

    fcntl(store->lock.fd, F_OFD_SETLK, &held);
    if (trouble != SAVE_FINE)
        fcntl(store->lock.fd, F_OFD_SETLK, &rest);
}

enum save_trouble save_trouble_read(const char *directory)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    char *path = xasprintf("%s/" LOCK_NAME, directory);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    close_quietly(fd);
    free(path);
    if (is_locked && (lock.l_len == SAVE_DISK_FULL || lock.l_len == SAVE_FAILING))
        return (enum save_trouble)lock.l_len;
    return SAVE_FINE;
}
