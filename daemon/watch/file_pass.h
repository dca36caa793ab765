/* file_pass.h - parses an open file into a batch: from its cursor if the file still matches that,
 * else from byte 0.
 * A function that returns int gives 0 or an errno value; EAGAIN if the file changed under it. */
#pragma once

#include "common/capture/stream.h"
#include "daemon/watch/batch.h"
#include "daemon/watch/walk.h"

struct file_pass {
    /* The caller sets these. Nothing past facts.size is read. */
    struct stream *stream;
    int fd;
    bool local;
    struct file_facts facts;
    enum ending ending; /* for the last chunk */
    bool is_plain;      /* the file is known to need no decoding; each pass updates this */
    const char *path;
    struct file_job file_job; /* as of the cursor, or zeroed; each pass updates this too */

    struct batch *batch; /* the snapshots so far. The caller takes it, or frees it */
    bool has_news;       /* one of those snapshots differs from what was showing before */
    char problem[160];   /* "line N: cause" for the first bad record; else empty */
    int64_t problem_line;
    int64_t showing; /* this and `ended` are as in struct cursor */
    bool ended;
    bool running; /* the last snapshot shows a running job */
    /* Of the snapshot before, to tell where a listing of several jobs starts. */
    int64_t captured_at;
    int64_t job;

    struct position start;
    int64_t position; /* of the next byte to read */
};

/* True if the file still has the bytes that the cursor hashed. */
bool file_pass_matches(const struct file_pass *pass, const struct cursor *cursor);

/* Reads the first chunk: at the cursor if `may_resume` and its hash matches. */
int file_pass_begin(struct file_pass *pass, const struct cursor *cursor, bool may_resume);
/* Reads the next chunk. */
int file_pass_step(struct file_pass *pass);
bool file_pass_is_done(const struct file_pass *pass);

/* The cursor after what was read so far, with stamp 0. Its offset is 0 if a later pass cannot
 * resume. */
struct cursor file_pass_cursor(const struct file_pass *pass);

/* Checks that what was read up to `cursor` overlapped no rewrite. Sets `touched` if the file
 * changed in a way that does no harm to that, as by an append. */
int file_pass_confirm(const struct file_pass *pass, const struct cursor *cursor, bool *touched);
