#include "daemon/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "daemon/store/store.h"

enum {
    MAX_CLAIM_BYTES = 512
};

/* The file has a line for each. */
struct claim {
    char host[72];
    char boot[40];
    int64_t device; /* each mount that has a cache of its own has another */
    int64_t pid;
};

static struct claim own_claim(const char *directory)
{
    struct claim claim = {.pid = getpid()};
    struct buffer boot = {0};
    struct stat status;

    gethostname(claim.host, sizeof(claim.host) - 1);
    files_read("/proc/sys/kernel/random/boot_id", 0, MAX_CLAIM_BYTES, &boot, &status);
    snprintf(claim.boot, sizeof(claim.boot), "%.36s", buffer_text(&boot));
    buffer_free(&boot);
    if (stat(directory, &status) == 0)
        claim.device = (int64_t)status.st_dev;
    return claim;
}

/* False if there is none. One that cannot be read names no host. */
static bool read_claim(const char *path, struct claim *claim)
{
    struct buffer text = {0};
    struct stat status;
    bool exists = files_read(path, 0, MAX_CLAIM_BYTES, &text, &status) == 0 ||
                  (errno != ENOENT && errno != EACCES);
    struct span rest = span_of(buffer_text(&text));
    struct span host = span_split(&rest, '\n');
    struct span boot = span_split(&rest, '\n');

    snprintf(claim->host, sizeof(claim->host), "%.*s", (int)span_length(host), host.start);
    snprintf(claim->boot, sizeof(claim->boot), "%.*s", (int)span_length(boot),
             boot.start ? boot.start : "");
    claim->device = span_number(span_split(&rest, '\n'));
    claim->pid = span_number(span_split(&rest, '\n'));
    buffer_free(&text);
    return exists;
}

/* For a claim from this host. */
static bool is_another_live_process(const struct claim *claim, const struct claim *own)
{
    return strcmp(claim->boot, own->boot) == 0 && claim->pid > 0 && claim->pid != own->pid &&
           (kill((pid_t)claim->pid, 0) == 0 || errno == EPERM);
}

int host_claim_check(const char *directory, struct error *err)
{
    char *path = xasprintf("%s/" HOST_NAME, directory);
    struct claim own = own_claim(directory);
    struct claim claim;
    bool claimed = read_claim(path, &claim);
    char *host = text_harmless(claim.host[0] ? claim.host : "(unknown)", sizeof(claim.host));
    int result = 0;

    if (claimed && strcmp(claim.host, own.host) != 0)
        result = error_set(err,
                           "%s: this state is in use on the host %s, and two hosts cannot share "
                           "it. Run the command there. To move it here, stop jobherald there; if "
                           "it no longer runs there, remove %s",
                           directory, host, path);
    else if (claimed && claim.device != own.device && is_another_live_process(&claim, &own))
        result = error_set(err,
                           "%s: process %lld on this host (%s) uses this state through another "
                           "mount, and two mounts cannot share it. Use the same path as it does; "
                           "if it is no jobherald, remove %s",
                           directory, (long long)claim.pid, host, path);
    free(host);
    free(path);
    return result;
}

static int create_claim(const char *path, const struct claim *claim)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, STATE_FILE_MODE);

    if (fd < 0)
        return -1;

    bool written = dprintf(fd, "%s\n%s\n%lld\n%lld\n", claim->host, claim->boot,
                           (long long)claim->device, (long long)claim->pid) > 0 &&
                   fsync(fd) == 0;

    if (!written)
        unlink(path);
    close_quietly(fd);
    return written ? 0 : -1;
}

/* Claims it, unless that check fails. The caller holds the state's lock. */
static int host_claim_take(const char *directory, struct error *err)
{
    char *path = xasprintf("%s/" HOST_NAME, directory);
    struct claim own = own_claim(directory);
    /* Only the exclusive create is sure to ask the server: a client caches that a file is absent.
     */
    int result = create_claim(path, &own);

    if (result < 0 && errno == EEXIST) {
        if (host_claim_check(directory, err) < 0) {
            free(path);
            return -1;
        }
        unlink(path);
        result = create_claim(path, &own);
    }
    if (result < 0)
        error_set(err, "%s: cannot claim the state for this host: %s", path, strerror(errno));
    free(path);
    return result;
}

/* Removes the claim if it is this process's, so that any host may start next. */
static void host_claim_release(const char *directory)
{
    char *path = xasprintf("%s/" HOST_NAME, directory);
    struct claim own = own_claim(directory);
    struct claim claim;

    if (read_claim(path, &claim) && strcmp(claim.host, own.host) == 0 && claim.pid == own.pid)
        unlink(path);
    free(path);
}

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
