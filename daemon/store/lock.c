#include "daemon/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "daemon/store/store.h"

enum {
    MAX_NOTE_BYTES = 512
};

/* What this process would write at `path`. */
static struct host_note own_note(const char *path)
{
    struct host_note note = {.pid = getpid()};
    char *copy = xstrdup(path);
    struct buffer boot = {0};
    struct stat status;

    gethostname(note.host, sizeof(note.host) - 1);
    files_read("/proc/sys/kernel/random/boot_id", 0, MAX_NOTE_BYTES, &boot, &status);
    snprintf(note.boot, sizeof(note.boot), "%.36s", buffer_text(&boot));
    if (stat(dirname(copy), &status) == 0)
        note.device = (int64_t)status.st_dev;
    buffer_free(&boot);
    free(copy);
    return note;
}

/* The caller frees it. */
static char *own_note_text(const char *path)
{
    struct host_note note = own_note(path);

    return xasprintf("%s\n%s\n%lld\n%lld\n", note.host, note.boot, (long long)note.device,
                     (long long)note.pid);
}

int host_note_write(const char *path, mode_t mode)
{
    char *text = own_note_text(path);
    int result = files_replace(path, span_of(text), mode);

    free(text);
    return result;
}

bool host_note_read(const char *path, struct host_note *note)
{
    struct buffer text = {0};
    struct stat status;
    bool exists = files_read(path, 0, MAX_NOTE_BYTES, &text, &status) == 0 ||
                  (errno != ENOENT && errno != EACCES);
    struct span rest = span_of(buffer_text(&text));
    struct span host = span_split(&rest, '\n');
    struct span boot = span_split(&rest, '\n');

    note->device = span_number(span_split(&rest, '\n'));
    note->pid = span_number(span_split(&rest, '\n'));
    /* A `follow` of release 1.1 writes only "PID HOST", and must still be found and stopped. */
    if (note->pid == UNKNOWN && span_find_byte(host, ' '))
        note->pid = span_number(span_split(&host, ' '));
    snprintf(note->host, sizeof(note->host), "%.*s", (int)span_length(host), host.start);
    snprintf(note->boot, sizeof(note->boot), "%.*s", (int)span_length(boot),
             boot.start ? boot.start : "");
    buffer_free(&text);
    return exists;
}

bool host_note_names_this_host(const struct host_note *note)
{
    char host[sizeof(note->host)] = "";

    gethostname(host, sizeof(host) - 1);
    return strcmp(note->host, host) == 0;
}

/* For a claim from this host. */
static bool is_another_live_process(const struct host_note *claim, const struct host_note *own)
{
    return strcmp(claim->boot, own->boot) == 0 && claim->pid > 0 && claim->pid != own->pid &&
           (kill((pid_t)claim->pid, 0) == 0 || errno == EPERM);
}

int host_claim_check(const char *directory, struct error *err)
{
    char *path = xasprintf("%s/" HOST_NAME, directory);
    struct host_note own = own_note(path);
    struct host_note claim;
    bool claimed = host_note_read(path, &claim);
    char *host = text_harmless(claim.host[0] ? claim.host : "(unknown)", sizeof(claim.host));
    int result = 0;

    if (claimed && !host_note_names_this_host(&claim))
        result = error_set(err,
                           "%s: this database is in use on the host %s, and two hosts cannot share "
                           "it. Run the command there. To move it here, stop jobherald there; if "
                           "it no longer runs there, remove %s",
                           directory, host, path);
    else if (claimed && claim.device != own.device && is_another_live_process(&claim, &own))
        result = error_set(err,
                           "%s: process %lld on this host (%s) uses this database through another "
                           "mount, and two mounts cannot share it. Use the same path as it does; "
                           "if it is no jobherald, remove %s",
                           directory, (long long)claim.pid, host, path);
    free(host);
    free(path);
    return result;
}

static int create_claim(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, files_private_mode(path));

    if (fd < 0)
        return -1;

    char *text = own_note_text(path);
    bool written = dprintf(fd, "%s", text) > 0 && fsync(fd) == 0;

    if (!written)
        unlink(path);
    close_quietly(fd);
    free(text);
    return written ? 0 : -1;
}

/* Claims the state, unless host_claim_check fails. The caller has taken the state's lock. */
static int host_claim_take(const char *directory, struct error *err)
{
    char *path = xasprintf("%s/" HOST_NAME, directory);
    /* Only the exclusive create is sure to ask the server: a client caches that a file is absent.
     */
    int result = create_claim(path);

    if (result < 0 && errno == EEXIST) {
        if (host_claim_check(directory, err) < 0) {
            free(path);
            return -1;
        }
        unlink(path);
        result = create_claim(path);
    }
    if (result < 0)
        error_set(err, "%s: cannot claim the database for this host: %s", path, strerror(errno));
    free(path);
    return result;
}

/* Removes the claim if it is this process's, so that any host may start next. */
static void host_claim_release(const char *directory)
{
    char *path = xasprintf("%s/" HOST_NAME, directory);
    struct host_note claim;

    if (host_note_read(path, &claim) && host_note_names_this_host(&claim) && claim.pid == getpid())
        unlink(path);
    free(path);
}

static int open_lock(const char *directory, int flags)
{
    char *path = xasprintf("%s/" LOCK_NAME, directory);
    int fd = open(path, flags | O_CLOEXEC, files_private_mode(path));

    free(path);
    return fd;
}

static int lock_file(int fd, const char *directory, struct error *err)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return 0;
    if (errno != EAGAIN && errno != EACCES)
        return error_set(
            err, "%s: cannot lock the database's directory: %s; put state_dir on a local disk",
            directory, strerror(errno));
    /* A claim, if there is one, can say where the other process runs. */
    if (host_claim_check(directory, err) < 0)
        return error_prefix(err, "another jobherald is already running");
    return error_set(
        err, "%s: another jobherald is already running on this database (it is locked)", directory);
}

int state_lock_take(struct state_lock *lock, const char *directory, struct error *err)
{
    int fd = -1;

    if (files_make_private_directories(directory) == 0)
        fd = open_lock(directory, O_RDWR | O_CREAT);
    if (fd < 0)
        return error_set(err, "%s: cannot write the database's directory: %s", directory,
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
