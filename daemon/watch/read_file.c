/* Decides whether to read a file now, from where, and when to come back.
 * A cursor gets the file's stamp only when nothing is left to do for that stamp. So if work is
 * dropped, or the daemon dies, the next scan finds the file again. */
#include "watch/read_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "watch/file_pass.h"
#include "watch/walk.h"

enum {
    PIECE_BYTES = 512 * 1024,      /* of entries in one reading */
    SLICE_BYTES = 8 * 1024 * 1024, /* of one file, before others get a turn */
    SMALL_FILE_BYTES = 128 * 1024,
    BANNER_BYTES = 4096,   /* this much may yet prove to be the start of a capture */
    COARSE_TIME_MS = 2000, /* two writes this close may leave the same stamp */
    HISTORY_QUIET_MS = 250,
    FIRST_RETRY_MS = 10, /* doubles each time */
    MAX_RETRY_DOUBLINGS = 9,
    STALE_RETRIES = 3,
};

struct file_read {
    struct reader_state *state;
    struct pending_read *pending;
    struct file *file;
    int parent_fd;
    const char *name;
    int64_t now;
    struct file_pass pass;

    /* Since the last read. */
    bool changed;
    bool grew;
    bool rewritten; /* in place, to the same size */
};

static bool sees_every_write(const struct reader_state *state)
{
    return state->local && state->inotify;
}

static bool is_quiet(const struct file_read *current)
{
    return current->now - current->pending->quiet_since >= current->state->settle_ms;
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
        log_warning("%s/%s: %s", current->state->directory, current->file->path, problem);
}

/* A capture's first bytes look like no capture, so that verdict waits for the writer to finish. */
static void judge_rejection(const struct file_read *current, const char *rejection)
{
    const struct file_pass *pass = &current->pass;
    const struct file *file = current->file;
    struct pending_read *pending = current->pending;
    bool is_old = clock_wall_ms() - pass->facts.modified_ms >= current->state->settle_ms;
    bool is_known = file->unusable && (current->grew || text_equal(rejection, file->problem));

    /* Only a pass from byte 0 has seen what kind of file it is. */
    if (pass->start.offset == 0 && !is_known) {
        set_problem(current, NULL, UNKNOWN);
        pending->rejection = rejection;
    }
    if (pending->rejection && file_pass_is_done(pass) && (is_old || is_quiet(current)))
        set_problem(current, pending->rejection, UNKNOWN);
}

static void judge(const struct file_read *current)
{
    const struct file_pass *pass = &current->pass;
    const char *rejection = stream_rejection(pass->stream);
    int64_t bad_line = current->file->problem ? current->file->problem_line : UNKNOWN;

    if (bad_line != UNKNOWN && bad_line < pass->start.line)
        return; /* the first bad record lies before this pass */
    if (pass->builder.problem[0])
        set_problem(current, pass->builder.problem, pass->builder.problem_line);
    else if (rejection && pass->facts.size > 0)
        judge_rejection(current, rejection);
    else
        set_problem(current, NULL, UNKNOWN);
}

static void hand_over(struct file_read *current, const struct cursor *cursor)
{
    struct reader_state *state = current->state;
    struct file *file = current->file;
    struct batch *batch = xcalloc(1, sizeof(*batch));
    enum urgency urgency = current->pending->part == PART_FRESH ? URGENCY_FRESH : URGENCY_BACKLOG;

    if (file->known_to_loop && !current->pass.builder.has_news)
        urgency = URGENCY_ROUTINE;
    batch->kind = BATCH_FILE;
    batch->path = xstrdup(file->path);
    batch->cursor = *cursor;
    batch->problem = xstrdup(file->problem);
    batch->history = reader_state_is_history(state, current->pass.facts.modified_ms);
    batch_builder_move(&current->pass.builder, batch);

    file->cursor = *cursor;
    file->known_to_loop = true;
    file->running = current->pass.builder.running;
    current->pending->read_stamp = current->pass.facts.stamp;
    current->pending->read_size = current->pass.facts.size;
    current->pending->reread_at = 0;
    current->pending->retries = 0;
    current->pending->closed = false;
    file_table_set_error(&state->files, file, 0);
    reader_state_note_age(state, file);
    batch_queue_put(state->batches, batch, urgency);
}

/* When a file that was read to its end needs another look although it does not change; 0 if it
 * needs none. */
static int64_t plan_reread(const struct file_read *current)
{
    struct reader_state *state = current->state;
    struct pending_read *pending = current->pending;

    if (stream_is_waiting(current->pass.stream) || pending->rejection)
        return pending->quiet_since + state->settle_ms;
    read_queue_set_first_scan(&state->queue, pending, false);
    if (!sees_every_write(state) && current->now - pending->quiet_since < COARSE_TIME_MS &&
        llabs(clock_wall_ms() - current->pass.facts.modified_ms) <= COARSE_TIME_MS)
        return pending->quiet_since + COARSE_TIME_MS;
    return 0;
}

static int finish(struct file_read *current)
{
    struct read_queue *queue = &current->state->queue;
    struct cursor cursor = file_pass_cursor(&current->pass);
    bool touched;
    int error = file_pass_confirm(&current->pass, &cursor, &touched);

    if (error)
        return error;
    judge(current);

    int64_t reread_at = touched ? current->now + FIRST_RETRY_MS : plan_reread(current);
    if (!reread_at)
        cursor.stamp = current->pass.facts.stamp;
    hand_over(current, &cursor);
    current->pending->reread_at = reread_at;
    if (reread_at)
        read_queue_wait(queue, current->file, reread_at);
    else
        read_queue_drop(queue, current->file);
    return 0;
}

static bool may_resume(const struct file_read *current)
{
    const struct file *file = current->file;

    /* Only the start of a file tells why it is no capture, and a restart forgets that. */
    if (!file->cursor.showing && !file->problem && !current->pending->read_stamp)
        return false;
    if (current->changed)
        return current->grew;
    /* An unseen rewrite may have kept both the stamp and the last snapshot. */
    return sees_every_write(current->state) || current->pass.facts.size > SMALL_FILE_BYTES;
}

/* True if the file has had its turn, and a later pass would start further on than this one. */
static bool should_break_off(const struct file_pass *pass, int64_t slice_start)
{
    struct position next;
    struct span bytes;

    return pass->position - slice_start >= SLICE_BYTES &&
           stream_tail(pass->stream, &next, &bytes) && next.offset > pass->start.offset;
}

static int hand_over_piece(struct file_read *current)
{
    struct cursor cursor = file_pass_cursor(&current->pass);
    bool touched;
    int error = file_pass_confirm(&current->pass, &cursor, &touched);

    if (!error) {
        judge(current);
        hand_over(current, &cursor);
    }
    return error;
}

static int read_and_hand_over(struct file_read *current)
{
    struct file_pass *pass = &current->pass;
    int error = open_file(current);

    current->pending->put_off_until = 0;
    pass->ending = is_quiet(current) ? ENDING_SETTLED : ENDING_FOR_NOW;
    if (!error)
        error = file_pass_begin(pass, &current->file->cursor, may_resume(current));

    for (int64_t slice_start = pass->position; !error && !file_pass_is_done(pass);) {
        if (!batch_queue_note_alive(current->state->batches))
            return EAGAIN;
        if (should_break_off(pass, slice_start)) {
            error = hand_over_piece(current);
            read_queue_continue(&current->state->queue, current->file);
            return error;
        }
        if (pass->builder.bytes >= PIECE_BYTES)
            error = hand_over_piece(current);
        if (!error)
            error = file_pass_step(pass);
    }
    return error ? error : finish(current);
}

static void compare(struct file_read *current)
{
    const struct file_facts *facts = &current->pass.facts;
    const struct cursor *cursor = &current->file->cursor;
    struct pending_read *pending = current->pending;
    int64_t old_stamp = pending->read_stamp ? pending->read_stamp : cursor->stamp;
    int64_t old_size = pending->read_stamp ? pending->read_size : cursor->size;
    bool same_file = current->file->known_to_loop && facts->inode == cursor->inode;

    if (facts->stamp != pending->seen_stamp || pending->quiet_since == UNKNOWN) {
        pending->seen_stamp = facts->stamp;
        pending->quiet_since = current->now;
    }
    current->changed = facts->stamp != old_stamp;
    current->grew = same_file && facts->size > old_size;
    current->rewritten = same_file && current->changed && facts->size == old_size && old_size > 0;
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
    compare(current);
    return 0;
}

static bool is_busy_log(const struct file_read *current)
{
    const struct cursor *cursor = &current->file->cursor;
    const struct pending_read *pending = current->pending;
    bool unusable = current->file->unusable || (pending->rejection && cursor->size > BANNER_BYTES);
    bool broken_off = pending->read_stamp && cursor->size < pending->read_size;

    return unusable && current->grew && !broken_off &&
           clock_wall_ms() / SECOND_MS - cursor->modified <=
               current->state->settle_ms / SECOND_MS + 1;
}

/* A rewrite in place may be half new and half old, and a job's log is not worth a read for
 * every line. Neither waits longer than `settle`, however often it changes. */
static bool put_off(const struct file_read *current)
{
    struct pending_read *pending = current->pending;

    if (current->file->error || !((current->rewritten && !pending->closed) || is_busy_log(current)))
        return false;
    if (!pending->put_off_until)
        pending->put_off_until = current->now + current->state->settle_ms;
    if (current->now >= pending->put_off_until)
        return false;
    read_queue_wait(&current->state->queue, current->file, pending->put_off_until);
    return true;
}

/* The first file in an empty directory makes a first scan possible. Old files tend to arrive
 * many at a time, and all of them are history. */
static void prompt_first_scan(const struct file_read *current)
{
    struct reader_state *state = current->state;
    bool history = reader_state_is_history(state, current->pass.facts.modified_ms);

    if (state->cutoff_ms != UNKNOWN && state->first_scan == FIRST_SCAN_EMPTY)
        state->first_scan_scan_at = current->now + (history ? HISTORY_QUIET_MS : 0);
}

static int look(struct file_read *current)
{
    struct reader_state *state = current->state;
    struct pending_read *pending = current->pending;
    int error =
        filesystem_describe(current->parent_fd, current->name, state->local, &current->pass.facts);

    if (error)
        return error;
    current->now = clock_monotonic_ms();
    prompt_first_scan(current);
    compare(current);
    if (!current->changed && pending->written && (error = check_for_hidden_write(current)))
        return error;
    pending->written = false;
    pending->removed = false;
    /* What is written from now on is news anyway, and must not hold the first scan open. */
    if (current->changed && pending->read_stamp &&
        !reader_state_is_history(state, current->pass.facts.modified_ms))
        read_queue_set_first_scan(&state->queue, pending, false);

    if (current->changed || current->file->error)
        return put_off(current) ? 0 : read_and_hand_over(current);
    if (current->file->cursor.stamp != 0)
        read_queue_drop(&state->queue, current->file);
    else if (current->now < pending->reread_at)
        read_queue_wait(&state->queue, current->file, pending->reread_at);
    else
        return read_and_hand_over(current);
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
        log_warning("cannot read %s/%s: %s", state->directory, file->path, strerror(error));
    file_table_set_error(&state->files, file, error);
    read_queue_drop(&state->queue, file);
}

void read_file(struct reader_state *state, struct pending_read *pending)
{
    struct file_read current = {
        .state = state,
        .pending = pending,
        .file = pending->file,
        .pass = {.stream = state->stream, .fd = -1, .local = state->local},
    };

    int root_fd = reader_state_open_root(state);

    if (root_fd < 0) {
        read_queue_drop(&state->queue, pending->file);
        return;
    }
    current.parent_fd = walk_open_parent(root_fd, current.file->path, &current.name);

    int error = current.parent_fd < 0 ? errno : look(&current);
    batch_builder_free(&current.pass.builder);
    if (current.pass.fd >= 0)
        close(current.pass.fd);
    if (current.parent_fd >= 0 && current.parent_fd != root_fd)
        close(current.parent_fd);
    if (error)
        handle_failure(state, pending, error);
}
