#include "daemon/store/lock.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/files.h"
#include "daemon/store/host_claim.h"
#include "daemon/store/layout.h"

static int open_lock(const char *directory, int flags)
{
    char *path = xasprintf("%s/" LOCK_NAME, directory);
    int fd = open(path, flags | O_CLOEXEC, STATE_FILE_MODE);

    free(path);
    return fd;
}

static int lock_file(int fd, const char *directory, struct error *err)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return 0;
    if (errno != EAGAIN && errno != EACCES)
        return error_set(err,
                         "%s: cannot lock the state directory: %s; put state_dir on a local disk",
                         directory, strerror(errno));
    /* The claim says better where it runs. */
    if (host_claim_check(directory, err) < 0)
        return error_prefix(err, "another jobherald is already running");
    return error_set(err, "%s: another jobherald is already running on this state (it is locked)",
                     directory);
}

int state_lock_take(struct state_lock *lock, const char *directory, struct error *err)
{
    int fd = files_make_directories(directory, STATE_DIRECTORY_MODE) == 0
                 ? open_lock(directory, O_RDWR | O_CREAT)
                 : -1;

    if (fd < 0)
        return error_set(err, "%s: cannot write the state directory: %s", directory,
                         strerror(errno));

    bool shared = !files_are_local(fd);

    if (lock_file(fd, directory, err) < 0 || (shared && host_claim_take(directory, err) < 0)) {
        close_quietly(fd);
        return -1;
    }
    *lock = (struct state_lock){fd, shared};
    return 0;
}

void state_lock_release(struct state_lock *lock, const char *directory)
{
    if (lock->fd >= 0 && lock->shared)
        host_claim_release(directory);
    close_quietly(lock->fd);
    lock->fd = -1;
}

bool state_is_locked(const char *directory)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    int fd = open_lock(directory, O_RDONLY);
    bool locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    close_quietly(fd);
    return locked;
}
