#include "cli/replay_input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "daemon/watch/walk.h"

enum {
    PIECE_BYTES = 128 * 1024,
    PROGRESS_DELAY_MS = 300,
    PROGRESS_STEP_MS = 100,
    PROBLEMS_SHOWN = 5, /* for each file */
};

enum input_result {
    READ_WELL,
    NO_CAPTURE,
    UNREADABLE,
};

int parse_file(int fd, const char *path, int64_t size, struct stream *stream,
               struct parser_sink sink, piece_f *piece_cb)
{
    int64_t total = 0;

    stream_begin(stream, sink, STREAM_START);
    stream_set_file(stream, path, (struct file_job){0});
    for (bool more = true; more;) {
        ssize_t length =
            TEMP_FAILURE_RETRY(read(fd, stream_reserve(stream, PIECE_BYTES), PIECE_BYTES));

        if (length < 0)
            return -1;
        total += length;
        more = length > 0 && piece_cb(sink.context, (size_t)length) && total != size;
        stream_push(stream, (size_t)length, more ? ENDING_MORE : ENDING_SETTLED);
    }
    return 0;
}

struct replay_input replay_input_open(struct parser_sink sink)
{
    return (struct replay_input){sink, .stream = stream_create(),
                                 .next_progress_ms = isatty(STDERR_FILENO)
                                                         ? clock_monotonic_ms() + PROGRESS_DELAY_MS
                                                         : INT64_MAX};
}

void replay_input_close(struct replay_input *input)
{
    replay_input_hide_progress(input);
    stream_destroy(input->stream);
}

void replay_input_hide_progress(struct replay_input *input)
{
    if (input->progress_shown)
        fprintf(stderr, "\r%48s\r", "");
    input->progress_shown = false;
}

static bool show_progress(void *context, size_t length)
{
    struct replay_input *input = context;

    input->bytes += (int64_t)length;
    if (clock_monotonic_ms() < input->next_progress_ms)
        return true;
    fflush(stdout);
    fprintf(stderr, "\r%-48s",
            label_printf("Reading: %s so far, in file %" PRId64, size_label(input->bytes).text,
                         input->files)
                .text);
    input->progress_shown = true;
    input->next_progress_ms = clock_monotonic_ms() + PROGRESS_STEP_MS;
    return true;
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    const struct replay_input *input = context;

    input->sink.snapshot(input->sink.context, snapshot, repeated);
}

static void node_change_cb(void *context, const struct node_change *change)
{
    const struct replay_input *input = context;

    input->sink.node_change(input->sink.context, change);
}

static void problem_cb(void *context, int64_t line, const char *cause)
{
    struct replay_input *input = context;

    replay_input_hide_progress(input);
    if (++input->problems <= PROBLEMS_SHOWN)
        log_warning("%s:%" PRId64 ": %s", input->name, line, cause);
    else if (input->problems == PROBLEMS_SHOWN + 1)
        log_warning("%s: more records are left out", input->name);
}

static enum input_result unreadable(struct replay_input *input, const char *name, const char *cause)
{
    replay_input_hide_progress(input);
    log_error("%s: %s", name, cause);
    return UNREADABLE;
}

/* `size` is UNKNOWN for a pipe. */
static enum input_result read_open_file(struct replay_input *input, int fd, int64_t size,
                                        bool named)
{
    struct parser_sink sink = {snapshot_cb, problem_cb, input, node_change_cb};

    input->files++;
    input->problems = 0;
    /* The number in a pipe's name, such as /dev/fd/63, is no job's. */
    const char *path = size == UNKNOWN ? NULL : input->name;

    if (parse_file(fd, path, size, input->stream, sink, show_progress) < 0)
        return unreadable(input, input->name, strerror(errno));

    const char *rejection = stream_rejection(input->stream);
    if (!rejection)
        return READ_WELL;
    replay_input_hide_progress(input);
    /* A record that was left out has been named with its own cause. */
    if (input->problems == 0)
        log_line(named ? LOG_ERR : LOG_WARNING, "%s: %s", input->name, rejection);
    return NO_CAPTURE;
}

/* Opening a pipe does not wait for a writer: with none, it reads as empty. */
static enum input_result read_file(struct replay_input *input, const char *path, bool named)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (named ? 0 : O_NOFOLLOW));
    struct stat status;
    enum input_result result;

    if (fd < 0)
        return unreadable(input, path, strerror(errno));
    if (fstat(fd, &status) < 0 || (S_ISFIFO(status.st_mode) && fcntl(fd, F_SETFL, 0) < 0)) {
        result = unreadable(input, path, strerror(errno));
    } else if (S_ISREG(status.st_mode) || (named && S_ISFIFO(status.st_mode))) {
        input->name = path;
        input->modified = MAX(status.st_mtime, 0);
        result =
            read_open_file(input, fd, S_ISREG(status.st_mode) ? status.st_size : UNKNOWN, named);
    } else {
        result = unreadable(input, path, "a device, not a regular file");
    }
    close(fd);
    return result;
}

struct path_list {
    struct replay_input *input;
    const char *root;
    struct strings paths;
    bool failed;
};

static char *below(const char *root, const char *path)
{
    return xasprintf("%s%s%s", root, root[strlen(root) - 1] == '/' || !*path ? "" : "/", path);
}

static bool list_file_cb(void *context, const struct walk_file *file)
{
    struct path_list *list = context;

    strings_take(&list->paths, below(list->root, file->path));
    return true;
}

static void list_error_cb(void *context, const char *path, int error)
{
    struct path_list *list = context;
    char *full = below(list->root, path);

    unreadable(list->input, full, strerror(error));
    list->failed = true;
    free(full);
}

static int compare_paths(const void *first, const void *second)
{
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

static int read_directory(struct replay_input *input, const char *root,
                          const struct strings *patterns)
{
    struct path_list list = {.input = input, .root = root};
    struct walker walker = {.patterns = patterns,
                            .recursive = true,
                            .file = list_file_cb,
                            .error = list_error_cb,
                            .context = &list};

    walk(&walker, root);
    if (list.paths.count > 0)
        qsort(list.paths.items, list.paths.count, sizeof(char *), compare_paths);
    else if (!list.failed)
        log_warning("%s: no files to read", root);
    for (size_t i = 0; i < list.paths.count; i++)
        list.failed |= read_file(input, list.paths.items[i], false) == UNREADABLE;
    strings_free(&list.paths);
    return list.failed ? -1 : 0;
}

int replay_input_read(struct replay_input *input, const char *path, const struct strings *patterns)
{
    struct stat status;

    if (strcmp(path, "-") == 0) {
        input->name = "stdin";
        input->modified = clock_wall_ms() / SECOND_MS;
        return read_open_file(input, STDIN_FILENO, UNKNOWN, true) == READ_WELL ? 0 : -1;
    }
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return read_directory(input, path, patterns);
    return read_file(input, path, true) == READ_WELL ? 0 : -1;
}
