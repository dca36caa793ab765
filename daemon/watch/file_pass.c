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

static void restart(struct file_pass *pass, struct position start, int64_t showing, bool ended)
{
    stream_begin(pass->stream, batch_builder_begin(&pass->builder, showing, ended), start);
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

/* One read fetches both the old tail, to check, and the first new bytes. */
static bool resume(struct file_pass *pass, const struct cursor *cursor)
{
    size_t old = (size_t)(cursor->size - cursor->offset);
    size_t length = old + chunk_at(pass, cursor->size);

    restart(pass, (struct position){cursor->offset, cursor->line}, cursor->showing, cursor->ended);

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
    restart(pass, STREAM_START, cursor->showing, false);
    return file_pass_step(pass);
}

struct cursor file_pass_cursor(const struct file_pass *pass)
{
    struct cursor cursor = {
        .inode = pass->facts.inode,
        .size = pass->position,
        .line = 1,
        .modified = pass->facts.modified_ms / SECOND_MS,
        .showing = pass->builder.showing,
        .ended = pass->builder.ended,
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
