#include "watch/file_pass.h"

#include <errno.h>
#include <unistd.h>

#include "common/hash.h"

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
static bool has_tail(const struct tail *tail, const struct cursor *cursor)
{
    return cursor->offset >= 0 && cursor->offset <= cursor->size &&
           cursor->size <= tail->facts.size && cursor->size - cursor->offset <= MAX_TAIL_BYTES;
}

bool tail_matches(const struct tail *tail, const struct cursor *cursor)
{
    if (!has_tail(tail, cursor))
        return false;

    size_t length = (size_t)(cursor->size - cursor->offset);
    char *bytes = xrealloc(NULL, length + 1);
    bool matches = read_exactly(tail->fd, bytes, length, cursor->offset) == 0 &&
                   hash_bytes(bytes, length) == cursor->tail_hash;

    free(bytes);
    return matches;
}

bool tail_is_done(const struct tail *tail)
{
    return tail->position == tail->facts.size;
}

static void restart(struct tail *tail, struct position start, int64_t showing, bool ended)
{
    stream_begin(tail->stream, harvest_begin(&tail->harvest, showing, ended), start);
    tail->start = start;
    tail->position = start.offset;
}

static size_t chunk_at(const struct tail *tail, int64_t offset)
{
    return (size_t)MIN(tail->facts.size - offset, CHUNK_BYTES);
}

static void push(struct tail *tail, size_t length)
{
    tail->position += (int64_t)length;
    stream_push(tail->stream, length, tail_is_done(tail) ? tail->ending : ENDING_MORE);
}

int tail_step(struct tail *tail)
{
    size_t length = chunk_at(tail, tail->position);
    char *room = stream_reserve(tail->stream, length);
    int error = read_exactly(tail->fd, room, length, tail->position);

    if (!error)
        push(tail, length);
    return error;
}

/* One read fetches both the old tail, to check, and the first new bytes. */
static bool resume(struct tail *tail, const struct cursor *cursor)
{
    size_t old = (size_t)(cursor->size - cursor->offset);
    size_t length = old + chunk_at(tail, cursor->size);

    restart(tail, (struct position){cursor->offset, cursor->line}, cursor->showing, cursor->ended);

    char *room = stream_reserve(tail->stream, length);
    if (read_exactly(tail->fd, room, length, cursor->offset) != 0 ||
        hash_bytes(room, old) != cursor->tail_hash)
        return false;
    push(tail, length);
    return true;
}

int tail_begin(struct tail *tail, const struct cursor *cursor, bool may_resume)
{
    if (may_resume && cursor->offset > 0 && has_tail(tail, cursor) && resume(tail, cursor))
        return 0;
    restart(tail, STREAM_START, cursor->showing, false);
    return tail_step(tail);
}

struct cursor tail_cursor(const struct tail *tail)
{
    struct cursor cursor = {
        .inode = tail->facts.inode,
        .size = tail->position,
        .line = 1,
        .modified = tail->facts.modified_ms / SECOND_MS,
        .showing = tail->harvest.showing,
        .ended = tail->harvest.ended,
    };
    struct position start;
    struct span bytes;

    if (stream_tail(tail->stream, &start, &bytes)) {
        cursor.offset = start.offset;
        cursor.line = start.line;
        cursor.tail_hash = hash_bytes(bytes.start, span_length(bytes));
    }
    /* An empty file is halfway through a rewrite, and will most likely show the same again. */
    if (tail->start.offset == 0 && tail->position > 0 && stream_rejection(tail->stream))
        cursor.showing = 0;
    return cursor;
}

int tail_confirm(const struct tail *tail, const struct cursor *cursor, bool *touched)
{
    const struct file_facts *before = &tail->facts;
    struct file_facts now;
    int error = filesystem_describe(tail->fd, "", tail->local, &now);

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
    return now.size > before->size && tail_matches(tail, cursor) ? 0 : EAGAIN;
}
