#include "collector/logs/log_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/files.h"

enum {
    MARKED_BYTES = 256
};

static bool take_facts(struct log_file *file, int folder, const char *path, int flags)
{
    struct statx *facts = &file->facts;

    if (statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, facts) < 0)
        return false;
    file->size = (int64_t)facts->stx_size;
    file->modified = facts->stx_mtime.tv_sec;
    return S_ISREG(facts->stx_mode) && facts->stx_uid == geteuid();
}

bool log_file_stat(struct log_file *file, const char *path)
{
    file->fd = -1;
    return path && take_facts(file, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);
}

/* The path is looked at first, because merely opening a device or a pipe can do something. */
bool log_file_open(struct log_file *file, const char *path)
{
    if (!log_file_stat(file, path))
        return false;
    file->fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (file->fd >= 0 && take_facts(file, file->fd, "", AT_EMPTY_PATH))
        return true;
    log_file_close(file);
    return false;
}

void log_file_close(struct log_file *file)
{
    close_quietly(file->fd);
    file->fd = -1;
}

struct span log_file_read(const struct log_file *file, int64_t from, int64_t to, char *room)
{
    ssize_t length = to > from ? pread(file->fd, room, (size_t)(to - from), from) : 0;

    return (struct span){room, room + MAX(length, 0)};
}

static int64_t hash_before(const struct log_file *file, int64_t offset)
{
    char room[MARKED_BYTES];
    int64_t wanted = MIN(offset, MARKED_BYTES);
    struct span bytes = log_file_read(file, offset - wanted, offset, room);

    if ((int64_t)span_length(bytes) != wanted)
        return UNKNOWN;
    return hash_bytes(bytes.start, span_length(bytes));
}

struct log_mark log_file_mark(const struct log_file *file)
{
    return (struct log_mark){file->size, file->modified, hash_before(file, file->size)};
}

bool log_file_continues(const struct log_file *file, const struct log_mark *mark)
{
    return file->size >= mark->size && hash_before(file, mark->size) == mark->tail_hash;
}

int64_t log_file_start_of_run(const struct log_file *file, const struct log_request *request,
                              size_t index)
{
    const struct log_mark *mark = &request->marks[index];
    int64_t started_at = request->started_at;

    if (request->is_runs_own[index])
        return 0;
    if (started_at != UNKNOWN && file->modified < started_at - LOG_CLOCK_SLACK_SECONDS)
        return file->size;
    if (mark->size > 0 && (started_at == UNKNOWN || request->may_have_started_later ||
                           mark->modified <= started_at)) {
        /* A run that empties the file may write the very same again. */
        bool rewritten = file->size == mark->size && file->modified > mark->modified;

        return log_file_continues(file, mark) && !rewritten ? mark->size : 0;
    }
    if (started_at != UNKNOWN && (file->facts.stx_mask & STATX_BTIME) &&
        file->facts.stx_btime.tv_sec >= started_at)
        return 0;
    return UNKNOWN;
}

struct span log_find_last_notice(struct span text)
{
    struct span notice = {0};

    while (text.start) {
        struct span line = span_split(&text, '\n');

        if (span_find(line, "*** JOB ") && span_find(line, " CANCELLED AT "))
            notice = line;
    }
    return notice;
}
