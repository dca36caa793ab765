#include "daemon/watch/file_pass.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "common/model/snapshot.h"

enum {
    CHUNK_BYTES = 128 * 1024,
    MAX_TAIL_BYTES = 3 * MAX_RECORD_BYTES, /* more than a stream ever holds */
};

static int read_exactly(int fd, char *into, size_t length, int64_t offset)
{
    while (length > 0) {
        ssize_t got = pread(fd, into, length, offset);

        if (got <= 0)
            return got == 0 ? EAGAIN : errno;
        into += got;
        offset += got;
        length -= (size_t)got;
    }
    return 0;
}

/* A cursor may come from the store, so its numbers are checked before they size a buffer. */
static bool has_tail(const struct file_pass *pass, const struct cursor *cursor)
{
    return cursor->offset >= 0 && cursor->offset <= cursor->size &&
           cursor->size <= pass->facts.size && cursor->size - cursor->offset <= MAX_TAIL_BYTES;
}

bool file_pass_matches(const struct file_pass *pass, const struct cursor *cursor)
{
    if (!has_tail(pass, cursor))
        return false;

    size_t length = (size_t)(cursor->size - cursor->offset);
    char *bytes = xrealloc(NULL, length + 1);
    bool matches = read_exactly(pass->fd, bytes, length, cursor->offset) == 0 &&
                   hash_bytes(bytes, length) == cursor->tail_hash;

    free(bytes);
    return matches;
}

bool file_pass_is_done(const struct file_pass *pass)
{
    return pass->position == pass->facts.size;
}

static void note_showing(struct file_pass *pass, const struct snapshot *snapshot)
{
    enum state_class class = slurm_state_find(snapshot->state)->class;
    int64_t job = hash_text(snapshot->job_id);
    const int64_t parts[] = {job, snapshot->restarts, snapshot->submit_time,
                             hash_text(snapshot->state), hash_text(snapshot->reason)};
    int64_t showing = hash_bytes(parts, sizeof(parts)) | 1;
    bool same_listing = pass->job != UNKNOWN && job != pass->job &&
                        snapshot->sample.captured_at == pass->captured_at;

    pass->has_news |= showing != pass->showing;
    pass->showing = showing;
    pass->ended = class == STATE_ENDED && (pass->ended || !same_listing);
    pass->running = class == STATE_RUNNING;
    pass->job = job;
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct file_pass *pass = context;

    if (!repeated)
        note_showing(pass, snapshot);
    pass->captured_at = snapshot->sample.captured_at;
    batch_add(pass->batch, snapshot, repeated);
}

/* Nodes change seldom, so each change counts as news, even one that was read before. */
static void node_change_cb(void *context, const struct node_change *change)
{
    struct file_pass *pass = context;

    pass->has_news = true;
    pass->showing = change->at | 1;
    pass->ended = false;
    pass->running = false;
    batch_add_node_change(pass->batch, change);
}

static void problem_cb(void *context, int64_t line, const char *cause)
{
    struct file_pass *pass = context;

    if (pass->problem[0])
        return;
    pass->problem_line = line;
    snprintf(pass->problem, sizeof(pass->problem), "line %" PRId64 ": %s", line, cause);
}

static void start_at(struct file_pass *pass, struct position start, int64_t showing, bool ended)
{
    stream_begin(pass->stream, (struct parser_sink){snapshot_cb, problem_cb, pass, node_change_cb},
                 start);
    if (start.offset == 0)
        pass->file_job = (struct file_job){0};
    stream_set_file(pass->stream, pass->path, pass->file_job);
    pass->showing = showing;
    pass->ended = ended;
    pass->job = UNKNOWN;
    pass->start = start;
    pass->position = start.offset;
}

static size_t chunk_at(const struct file_pass *pass, int64_t offset)
{
    return (size_t)MIN(pass->facts.size - offset, CHUNK_BYTES);
}

static void push(struct file_pass *pass, size_t length)
{
    pass->position += (int64_t)length;
    stream_push(pass->stream, length, file_pass_is_done(pass) ? pass->ending : ENDING_MORE);
    pass->is_plain = stream_is_plain(pass->stream);
    pass->file_job = stream_file_job(pass->stream);
}

int file_pass_step(struct file_pass *pass)
{
    size_t length = chunk_at(pass, pass->position);
    char *room = stream_reserve(pass->stream, length);
    int error = read_exactly(pass->fd, room, length, pass->position);

    if (!error)
        push(pass, length);
    return error;
}

static void ignore_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    (void)context;
    (void)snapshot;
    (void)repeated;
}

/* Only the start of a file tells whom it is for, and a restart forgets that. */
static bool recall_file_job(struct file_pass *pass)
{
    stream_begin(pass->stream, (struct parser_sink){.snapshot = ignore_cb}, STREAM_START);
    stream_set_file(pass->stream, pass->path, (struct file_job){0});
    for (int64_t at = 0; at < pass->facts.size && !file_job_is_settled(&pass->file_job);) {
        size_t length = MIN(chunk_at(pass, at), (size_t)MAX(at, FORM_BYTES));

        if (read_exactly(pass->fd, stream_reserve(pass->stream, length), length, at) != 0)
            return false;
        at += (int64_t)length;
        stream_push(pass->stream, length, at == pass->facts.size ? pass->ending : ENDING_MORE);
        pass->file_job = stream_file_job(pass->stream);
    }
    return true;
}

/* One read fetches both the old tail, to check, and the first new bytes. */
static bool resume(struct file_pass *pass, const struct cursor *cursor)
{
    size_t old = (size_t)(cursor->size - cursor->offset);
    size_t length = old + chunk_at(pass, cursor->size);

    /* A file that is no capture has shown nothing up to its cursor. */
    if (pass->file_job.kind == FILE_UNSEEN && cursor->showing && !recall_file_job(pass))
        return false;
    start_at(pass, (struct position){cursor->offset, cursor->line}, cursor->showing, cursor->ended);
    if (!pass->is_plain) {
        char head[FORM_BYTES];
        size_t head_length = (size_t)MIN(pass->facts.size, FORM_BYTES);

        if (read_exactly(pass->fd, head, head_length, 0) != 0)
            return false;
        stream_detect_form(pass->stream, (struct span){head, head + head_length});
    }

    char *room = stream_reserve(pass->stream, length);
    if (read_exactly(pass->fd, room, length, cursor->offset) != 0 ||
        hash_bytes(room, old) != cursor->tail_hash)
        return false;
    push(pass, length);
    return true;
}

int file_pass_begin(struct file_pass *pass, const struct cursor *cursor, bool may_resume)
{
    if (may_resume && cursor->offset > 0 && has_tail(pass, cursor) && resume(pass, cursor))
        return 0;
    start_at(pass, STREAM_START, cursor->showing, false);
    return file_pass_step(pass);
}

struct cursor file_pass_cursor(const struct file_pass *pass)
{
    struct cursor cursor = {
        .inode = pass->facts.inode,
        .size = pass->position,
        .line = 1,
        .modified = pass->facts.modified_ms / SECOND_MS,
        .showing = pass->showing,
        .ended = pass->ended,
    };
    struct position start;
    struct span bytes;

    if (stream_tail(pass->stream, &start, &bytes)) {
        cursor.offset = start.offset;
        cursor.line = start.line;
        cursor.tail_hash = hash_bytes(bytes.start, span_length(bytes));
    }
    /* An empty file is halfway through a rewrite, and will most likely show the same again. */
    if (pass->start.offset == 0 && pass->position > 0 && stream_rejection(pass->stream))
        cursor.showing = 0;
    return cursor;
}

int file_pass_confirm(const struct file_pass *pass, const struct cursor *cursor, bool *touched)
{
    const struct file_facts *before = &pass->facts;
    struct file_facts now;
    int error = filesystem_describe(pass->fd, "", pass->local, &now);

    if (error)
        return error;
    *touched = now.stamp != before->stamp;
    if (!*touched)
        return 0;
    if (now.inode != before->inode)
        return EAGAIN;
    /* Renamed or deleted, but not written to. There may be no second chance to read it. */
    if (now.size == before->size && now.modified_ms == before->modified_ms &&
        now.modified_ns == before->modified_ns)
        return 0;
    return now.size > before->size && file_pass_matches(pass, cursor) ? 0 : EAGAIN;
}
