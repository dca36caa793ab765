/* From the bottom up: read_file finds the file, read_if_due decides whether to read it,
 * parse_to_end parses it, and hand_over passes each batch on. A cursor gets the file's stamp only
 * when nothing is left to do for that stamp. So if its pending read is dropped, or the daemon dies,
 * the next scan finds the file again. */
#include "daemon/watch/read_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/capture/header.h"
#include "daemon/watch/file_pass.h"
#include "daemon/watch/walk.h"

enum {
    DEFER_MS = 1000,
    LONGEST_APPEND = 8192,
    BANNER_BYTES = 4096,           /* this much may yet prove to be the start of a capture */
    COARSE_TIME_MS = 2000,         /* two writes this close may leave the same stamp */
    BATCH_BYTES = 512 * 1024,      /* of snapshots in one batch */
    SLICE_BYTES = 8 * 1024 * 1024, /* of one file, before others are read */
    SMALL_FILE_BYTES = 128 * 1024,
    HISTORY_QUIET_MS = 250,
    FIRST_RETRY_MS = 10, /* doubles each time */
    MAX_RETRY_DOUBLINGS = 9,
    STALE_RETRIES = 3,
};

/* How a file has changed since its last read. */
struct file_change {
    bool changed;
    bool grew;
    bool rewritten; /* in place, to the same size */
};

/* One turn of a file in the read queue. */
struct file_read {
    struct reader_state *state;
    struct pending_read *pending;
    struct file *file;
    int parent_fd;
    const char *name;
    int64_t now;
    struct file_pass pass;
    struct file_change change;
};

static bool only_says_running(struct span text)
{
    const char *state = span_find(text, "JobState=");

    /* With no header first, these may be the last bytes of a rewrite. */
    if (!state || !span_find((struct span){text.start, state}, HEADER_MARK))
        return false;
    for (text.start = state; text.start; text.start = span_find(text, "JobState=")) {
        text.start += strlen("JobState=");
        if (!span_starts(text, "RUNNING "))
            return false;
    }
    return true;
}

/* A file in the root takes one system call. A deeper one must be reached without following links.
 */
static int open_queued_file(struct reader_state *state, const char *path)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct buffer *full = &state->append_path;
    const char *name;

    if (!strchr(path, '/')) {
        buffer_resize(full, 0);
        buffer_add(full, state->settings.directory);
        buffer_add(full, "/");
        buffer_add(full, path);
        return open(buffer_text(full), flags);
    }
    int parent = walk_open_parent(reader_state_open_root(state), path, &name);
    if (parent < 0)
        return -1;
    int fd = openat(parent, name, flags);
    close(parent);
    return fd;
}

static bool append_is_routine(struct reader_state *state, const struct file *file)
{
    char bytes[LONGEST_APPEND];
    int fd = open_queued_file(state, file->path);

    if (fd < 0)
        return false;
    ssize_t length = pread(fd, bytes, sizeof(bytes), file->cursor.size);
    close(fd);
    return length > 0 && length < LONGEST_APPEND &&
           only_says_running((struct span){bytes, bytes + length});
}

bool can_defer_append(struct reader_state *state, struct pending_read *pending, int64_t now)
{
    if (!pending->written || pending->removed || !pending->file->running || pending->read_stamp ||
        (pending->deferred_until && now >= pending->deferred_until) ||
        !append_is_routine(state, pending->file))
        return false;
    pending->deferred_until = now - now % DEFER_MS + DEFER_MS;
    read_queue_wait(&state->queue, pending->file, pending->deferred_until);
    return true;
}

/* Also notes since when the file has been quiet. */
static struct file_change compare_with_last_read(struct pending_read *pending,
                                                 const struct file_facts *facts, int64_t now)
{
    const struct cursor *cursor = &pending->file->cursor;
    int64_t old_stamp = pending->read_stamp ? pending->read_stamp : cursor->stamp;
    int64_t old_size = pending->read_stamp ? pending->read_size : cursor->size;
    bool same_file = pending->file->known_to_loop && facts->inode == cursor->inode;

    if (facts->stamp != pending->seen_stamp || pending->quiet_since == UNKNOWN) {
        pending->seen_stamp = facts->stamp;
        pending->quiet_since = now;
    }
    return (struct file_change){
        .changed = facts->stamp != old_stamp,
        .grew = same_file && facts->size > old_size,
        .rewritten =
            same_file && facts->stamp != old_stamp && facts->size == old_size && old_size > 0,
    };
}

static bool is_busy_log(const struct reader_state *state, const struct pending_read *pending,
                        struct file_change change)
{
    const struct cursor *cursor = &pending->file->cursor;
    bool unusable = pending->file->unusable || (pending->rejection && cursor->size > BANNER_BYTES);
    bool broken_off = pending->read_stamp && cursor->size < pending->read_size;

    return unusable && change.grew && !broken_off &&
           clock_wall_ms() / SECOND_MS - cursor->modified <=
               state->settings.settle_ms / SECOND_MS + 1;
}

/* A rewrite in place may be half new and half old, and a job's log is not worth a read for every
 * line. Returns true if it has put such a read off, never by more than `settle`. */
static bool put_off_read(struct reader_state *state, struct pending_read *pending,
                         struct file_change change, int64_t now)
{
    bool may_be_half_written = change.rewritten && !pending->closed;

    if (pending->file->error || !(may_be_half_written || is_busy_log(state, pending, change)))
        return false;
    if (!pending->put_off_until)
        pending->put_off_until = now + state->settings.settle_ms;
    if (now >= pending->put_off_until)
        return false;
    read_queue_wait(&state->queue, pending->file, pending->put_off_until);
    return true;
}

/* When a file that was read to its end needs another read although it does not change; 0 if it
 * needs none. `unfinished`: its last record is not ready. */
static int64_t next_read_at(struct reader_state *state, struct pending_read *pending,
                            const struct file_facts *facts, bool unfinished, int64_t now)
{
    if (unfinished || pending->rejection)
        return pending->quiet_since + state->settings.settle_ms;
    read_queue_set_first_scan(&state->queue, pending, false);
    if (!(state->local && state->inotify) && now - pending->quiet_since < COARSE_TIME_MS &&
        llabs(clock_wall_ms() - facts->modified_ms) <= COARSE_TIME_MS)
        return pending->quiet_since + COARSE_TIME_MS;
    return 0;
}

static bool is_quiet(const struct file_read *current)
{
    return current->now - current->pending->quiet_since >= current->state->settings.settle_ms;
}

static int open_file(struct file_read *current)
{
    if (current->pass.fd < 0)
        current->pass.fd = openat(current->parent_fd, current->name,
                                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return current->pass.fd < 0 ? errno : 0;
}

static void set_problem(const struct file_read *current, const char *problem, int64_t line)
{
    current->pending->rejection = NULL;
    if (file_table_set_problem(&current->state->files, current->file,
                               (struct file_problem){problem, line}))
        log_warning("%s/%s: %s", current->state->settings.directory, current->file->path, problem);
}

/* A capture's first bytes look like no capture, so that problem waits for the writer to finish. */
static void note_rejection(const struct file_read *current, const char *rejection)
{
    const struct file_pass *pass = &current->pass;
    const struct file *file = current->file;
    struct pending_read *pending = current->pending;
    bool is_old = clock_wall_ms() - pass->facts.modified_ms >= current->state->settings.settle_ms;
    bool is_known =
        file->unusable && (current->change.grew || text_equal(rejection, file->problem));

    /* Only a pass from byte 0 has seen what kind of file it is. */
    if (pass->start.offset == 0 && !is_known) {
        set_problem(current, NULL, UNKNOWN);
        pending->rejection = rejection;
    }
    if (pending->rejection && file_pass_is_done(pass) && (is_old || is_quiet(current)))
        set_problem(current, pending->rejection, UNKNOWN);
}

static void update_problem(const struct file_read *current)
{
    const struct file_pass *pass = &current->pass;
    const char *rejection = stream_rejection(pass->stream);
    int64_t bad_line = current->file->problem ? current->file->problem_line : UNKNOWN;

    if (bad_line != UNKNOWN && bad_line < pass->start.line)
        return; /* the first bad record lies before this pass */
    if (pass->problem[0])
        set_problem(current, pass->problem, pass->problem_line);
    else if (rejection && pass->facts.size > 0)
        note_rejection(current, rejection);
    else
        set_problem(current, NULL, UNKNOWN);
}

static enum urgency urgency_of(const struct file_read *current)
{
    if (current->file->known_to_loop && !current->pass.has_news)
        return URGENCY_ROUTINE;
    return current->pending->part == PART_FRESH ? URGENCY_FRESH : URGENCY_BACKLOG;
}

/* Hands over the batch so far, unless the file was rewritten meanwhile. After the last batch, the
 * pending read is dropped or waits. */
static int hand_over(struct file_read *current)
{
    struct reader_state *state = current->state;
    struct pending_read *pending = current->pending;
    struct file_pass *pass = &current->pass;
    struct file *file = current->file;
    struct batch *batch = pass->batch;
    enum urgency urgency = urgency_of(current);
    bool done = file_pass_is_done(pass);
    bool touched;

    batch->cursor = file_pass_cursor(pass);
    int error = file_pass_confirm(pass, &batch->cursor, &touched);
    if (error)
        return error;
    update_problem(current);
    if (!done)
        pending->reread_at = 0;
    else if (touched)
        pending->reread_at = current->now + FIRST_RETRY_MS;
    else
        pending->reread_at = next_read_at(state, pending, &pass->facts,
                                          stream_is_waiting(pass->stream), current->now);
    batch->cursor.stamp = done && !pending->reread_at ? pass->facts.stamp : 0;
    batch->problem = xstrdup(file->problem);
    batch->problem_line = file->problem ? file->problem_line : UNKNOWN;
    batch->history = reader_state_is_history(state, pass->facts.modified_ms);
    batch->cutoff_ms = reader_state_cutoff_of_captures(state, pass->facts.modified_ms);

    file->cursor = batch->cursor;
    file->known_to_loop = true;
    file->running = pass->running;
    file->is_plain = pass->is_plain;
    file->job = pass->file_job;
    file_table_set_error(&state->files, file, 0);
    reader_state_note_age(state, file);
    pending->read_stamp = pass->facts.stamp;
    pending->read_size = pass->facts.size;
    pending->retries = 0;
    pending->closed = false;
    if (pending->reread_at)
        read_queue_wait(&state->queue, file, pending->reread_at);
    else if (done)
        read_queue_drop(&state->queue, file);

    pass->batch = done ? NULL : batch_create(BATCH_FILE, file->path);
    pass->has_news = false;
    batch_queue_put(state->batches, batch, urgency);
    return 0;
}

static bool may_resume(const struct file_read *current)
{
    const struct file *file = current->file;

    /* Only the start of a file tells why it is no capture, and a restart forgets that. */
    if (!file->cursor.showing && !file->problem && !current->pending->read_stamp)
        return false;
    if (current->change.changed)
        return current->change.grew;
    /* An unseen rewrite may have kept both the stamp and the last snapshot. */
    return (current->state->local && current->state->inotify) ||
           current->pass.facts.size > SMALL_FILE_BYTES;
}

/* True if the file has had its slice, and a later pass would start further on than this one. */
static bool should_break_off(const struct file_pass *pass, int64_t slice_start)
{
    struct position next;
    struct span bytes;

    return pass->position - slice_start >= SLICE_BYTES &&
           stream_tail(pass->stream, &next, &bytes) && next.offset > pass->start.offset;
}

static int parse_to_end(struct file_read *current)
{
    struct file_pass *pass = &current->pass;
    int error = open_file(current);

    current->pending->put_off_until = 0;
    pass->batch = batch_create(BATCH_FILE, current->file->path);
    pass->ending = is_quiet(current) ? ENDING_SETTLED : ENDING_FOR_NOW;
    if (!error)
        error = file_pass_begin(pass, &current->file->cursor, may_resume(current));

    for (int64_t slice_start = pass->position; !error && !file_pass_is_done(pass);) {
        if (!batch_queue_note_alive(current->state->batches))
            return EAGAIN;
        if (should_break_off(pass, slice_start)) {
            error = hand_over(current);
            read_queue_continue(&current->state->queue, current->file);
            return error;
        }
        if (pass->batch->bytes >= BATCH_BYTES)
            error = hand_over(current);
        if (!error)
            error = file_pass_step(pass);
    }
    return error ? error : hand_over(current);
}

/* Two writes within one tick of the kernel's clock leave the same stamp. */
static int check_for_hidden_write(struct file_read *current)
{
    int error = open_file(current);

    if (error || file_pass_matches(&current->pass, &current->file->cursor))
        return error;
    current->file->cursor.stamp = 0;
    current->pending->read_stamp = UNKNOWN;
    current->pending->read_size = current->pass.facts.size;
    current->pending->quiet_since = current->now;
    current->change = compare_with_last_read(current->pending, &current->pass.facts, current->now);
    return 0;
}

/* The first file in an empty directory makes a first scan possible. Old files tend to arrive
 * many at a time, and all of them are history. */
static void prompt_first_scan(const struct file_read *current)
{
    struct reader_state *state = current->state;
    bool history = reader_state_is_history(state, current->pass.facts.modified_ms);

    if (state->cutoff_ms != UNKNOWN && state->first_scan == FIRST_SCAN_EMPTY)
        state->extra_scan_at = current->now + (history ? HISTORY_QUIET_MS : 0);
}

static int read_if_due(struct file_read *current)
{
    struct reader_state *state = current->state;
    struct pending_read *pending = current->pending;
    int error =
        filesystem_describe(current->parent_fd, current->name, state->local, &current->pass.facts);

    if (error)
        return error;
    current->now = clock_monotonic_ms();
    prompt_first_scan(current);
    current->change = compare_with_last_read(current->pending, &current->pass.facts, current->now);
    if (!current->change.changed && pending->written && (error = check_for_hidden_write(current)))
        return error;
    pending->written = false;
    pending->removed = false;
    /* What is written from now on is news anyway, and must not keep the first scan open. */
    if (current->change.changed && pending->read_stamp &&
        !reader_state_is_history(state, current->pass.facts.modified_ms))
        read_queue_set_first_scan(&state->queue, pending, false);

    if (current->change.changed || current->file->error) {
        if (put_off_read(state, pending, current->change, current->now))
            return 0;
        return parse_to_end(current);
    }
    if (current->file->cursor.stamp != 0)
        read_queue_drop(&state->queue, current->file);
    else if (current->now < pending->reread_at)
        read_queue_wait(&state->queue, current->file, pending->reread_at);
    else
        return parse_to_end(current);
    return 0;
}

static void handle_failure(struct reader_state *state, struct pending_read *pending, int error)
{
    struct file *file = pending->file;

    /* NFS gives ESTALE for a file that another host has just replaced. */
    if (error == EAGAIN || (error == ESTALE && pending->retries < STALE_RETRIES)) {
        read_queue_wait(&state->queue, file,
                        clock_monotonic_ms() + (FIRST_RETRY_MS << pending->retries));
        if (pending->retries < MAX_RETRY_DOUBLINGS)
            pending->retries++;
        return;
    }
    if (walk_is_gone(error) && (pending->removed || !file->known_to_loop)) {
        reader_state_forget_file(state, file);
        return;
    }
    if (walk_is_gone(error))
        error = 0; /* a scan will forget it */
    if (error && !file->error)
        log_warning("cannot read %s/%s: %s", state->settings.directory, file->path,
                    strerror(error));
    file_table_set_error(&state->files, file, error);
    read_queue_drop(&state->queue, file);
}

void read_file(struct reader_state *state, struct pending_read *pending)
{
    struct file_read current = {
        .state = state,
        .pending = pending,
        .file = pending->file,
        .pass = {.stream = state->stream,
                 .fd = -1,
                 .local = state->local,
                 .is_plain = pending->file->is_plain,
                 .path = pending->file->path,
                 .file_job = pending->file->job},
    };

    int root_fd = reader_state_open_root(state);

    if (root_fd < 0) {
        read_queue_drop(&state->queue, pending->file);
        return;
    }
    current.parent_fd = walk_open_parent(root_fd, current.file->path, &current.name);

    int error = current.parent_fd < 0 ? errno : read_if_due(&current);
    batches_free(current.pass.batch);
    close_quietly(current.pass.fd);
    if (current.parent_fd >= 0 && current.parent_fd != root_fd)
        close(current.parent_fd);
    if (error)
        handle_failure(state, pending, error);
}
