/* Each directory is read by a child process. A thread would not do: one that is stuck on a dead
 * mount can keep its whole process from ending. */
#include "cli/directory_check.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/replay_input.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/map.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/capture/stream.h"
#include "daemon/watch/walk.h"

/* Reading stops first, to leave time for counting the files. */
enum {
    READING_MS = 1000,
    LISTING_MS = 2000,

    MAX_BYTES_PER_FILE = 16 * 1024 * 1024,
};

_Static_assert(sizeof(struct directory_check) <= PIPE_BUF,
               "a check must cross the pipe in one piece");

struct checker {
    struct directory_check check;
    const struct watch_settings *watch;
    int64_t started_ms;
    struct stream *stream;
    struct map job_ids;
    size_t file_bytes; /* read of the file in hand */
    int64_t file_age_seconds;
};

struct child {
    pid_t pid; /* -1 if it could not be started */
    int pipe;
};

static bool has_spent(const struct checker *checker, int64_t milliseconds)
{
    return clock_monotonic_ms() - checker->started_ms >= milliseconds;
}

static void note_unusable(struct checker *checker, const char *path, const char *cause)
{
    struct directory_check *check = &checker->check;

    if (check->unusable < DIRECTORY_CHECK_EXAMPLES) {
        char *name = text_harmless(path, DIRECTORY_CHECK_TEXT_SIZE / 3);

        snprintf(check->examples[check->unusable], DIRECTORY_CHECK_TEXT_SIZE, "%s: %s", name,
                 cause);
        free(name);
    }
    check->unusable++;
}

static void note_capture(struct checker *checker, const char *path)
{
    struct directory_check *check = &checker->check;

    check->captures++;
    if (stream_file_job(checker->stream).kind == FILE_OF_ANY_JOB && check->forgeable++ == 0) {
        char *name = text_harmless(path, DIRECTORY_CHECK_TEXT_SIZE / 3);

        snprintf(check->forgeable_example, sizeof(check->forgeable_example), "%s", name);
        free(name);
    }
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct checker *checker = context;

    if (repeated)
        return;
    map_get(&checker->job_ids, span_of(snapshot->job_id), 0);
    end_evidence_add(&checker->check.ends, snapshot->state, checker->file_age_seconds);
}

static bool may_go_on(void *context, size_t length)
{
    struct checker *checker = context;

    checker->file_bytes += length;
    if (checker->file_bytes < MAX_BYTES_PER_FILE && !has_spent(checker, LISTING_MS))
        return true;
    checker->check.read_all = false;
    return false;
}

static void read_file(struct checker *checker, const struct walk_file *file)
{
    int descriptor = openat(file->directory_fd, file->name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    struct parser_sink sink = {.snapshot = snapshot_cb, .context = checker};
    const char *cause;

    if (descriptor < 0 ||
        parse_file(descriptor, file->name, UNKNOWN, checker->stream, sink, may_go_on) < 0)
        cause = strerror(errno);
    else
        cause = stream_rejection(checker->stream);
    checker->file_bytes = 0;
    checker->check.files_read++;
    if (cause)
        note_unusable(checker, file->path, cause);
    else
        note_capture(checker, file->path);
    close_quietly(descriptor);
}

static bool file_cb(void *context, const struct walk_file *file)
{
    struct checker *checker = context;
    struct directory_check *check = &checker->check;
    struct stat status = {0};

    if (has_spent(checker, LISTING_MS))
        return false;
    if (!walk_wants(&checker->watch->patterns, file->name)) {
        check->others++;
        return true;
    }
    check->files++;
    if (fstatat(file->directory_fd, file->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (!check->newest[0] || status.st_mtime > check->newest_at)) {
        char *name = text_harmless(file->path, sizeof(check->newest) - 1);

        check->newest_at = status.st_mtime;
        snprintf(check->newest, sizeof(check->newest), "%s", name);
        free(name);
    }
    checker->file_age_seconds = clock_wall_ms() / SECOND_MS - status.st_mtime;
    if (has_spent(checker, READING_MS))
        check->read_all = false;
    else
        read_file(checker, file);
    return true;
}

static bool directory_cb(void *context, int fd, const char *path)
{
    (void)fd;
    (void)path;
    return !has_spent(context, LISTING_MS);
}

static void error_cb(void *context, const char *path, int error)
{
    struct checker *checker = context;

    if (*path)
        note_unusable(checker, path, strerror(error));
    else
        checker->check.error = error;
}

static struct directory_check check_directory(const struct watch_settings *watch)
{
    struct checker checker = {
        .check = {.answered = true, .read_all = true},
        .watch = watch,
        .started_ms = clock_monotonic_ms(),
        .stream = stream_create(),
    };
    /* No patterns here, so that the files which they leave out are counted too. */
    struct walker walker = {
        .recursive = watch->recursive,
        .directory = directory_cb,
        .file = file_cb,
        .error = error_cb,
        .context = &checker,
    };
    struct stat status;

    if (stat(watch->directory, &status) < 0)
        checker.check.error = errno;
    else if (!S_ISDIR(status.st_mode))
        checker.check.error = ENOTDIR;
    else
        checker.check.listed_all = walk(&walker, watch->directory);
    checker.check.jobs = (int64_t)map_count(&checker.job_ids);
    stream_destroy(checker.stream);
    map_free(&checker.job_ids);
    return checker.check;
}

static _Noreturn void run_child(const struct watch_settings *watch, int out)
{
    /* Whoever reads our output must not wait for a child that is stuck. */
    dup2(out, STDOUT_FILENO);
    dup2(out, STDERR_FILENO);

    struct directory_check check = check_directory(watch);

    _exit(write(out, &check, sizeof(check)) < 0);
}

struct directory_check *directory_check_watches(const struct watch_settings *watches, size_t count)
{
    struct directory_check *checks = xcalloc(count, sizeof(*checks));
    struct child *children = xcalloc(count, sizeof(*children));
    int64_t deadline_ms = clock_monotonic_ms() + DIRECTORY_CHECK_LIMIT_SECONDS * SECOND_MS;

    for (size_t i = 0; i < count; i++) {
        children[i].pid = process_fork_with_pipe(&children[i].pipe);
        if (children[i].pid == 0)
            run_child(&watches[i], children[i].pipe);
        if (children[i].pid < 0)
            checks[i] = (struct directory_check){.answered = true, .error = errno};
    }
    for (size_t i = 0; i < count; i++) {
        struct child child = children[i];

        if (child.pid < 0)
            continue;
        if (process_receive(child.pid, child.pipe, deadline_ms, &checks[i], sizeof(checks[i])))
            process_reap(child.pid);
        else
            checks[i] = (struct directory_check){0};
    }
    free(children);
    return checks;
}
