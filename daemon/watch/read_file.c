/* Decides whether to read a file now, from where, and when to come back.
 * A cursor gets the file's stamp only when nothing is left to do for that stamp. So if work is
 * dropped, or the daemon dies, the next sweep finds the file again. */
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
    PIECE_BYTES = 512 * 1024,     /* of entries in one reading */
    TURN_BYTES = 8 * 1024 * 1024, /* of one file, before others get a turn */
    SMALL_FILE_BYTES = 128 * 1024,
    BANNER_BYTES = 4096,   /* this much may yet prove to be the start of a capture */
    COARSE_TIME_MS = 2000, /* two writes this close may leave the same stamp */
    HISTORY_QUIET_MS = 250,
    FIRST_RETRY_MS = 10, /* doubles each time */
    MAX_RETRY_DOUBLINGS = 9,
    STALE_RETRIES = 3,
};

struct visit {
    struct tree *tree;
    struct work *work;
    struct file *file;
    int parent_fd;
    const char *name;
    int64_t now;
    struct tail tail;

    /* Since the last read. */
    bool changed;
    bool grew;
    bool rewritten; /* in place, to the same size */
};

static bool sees_every_write(const struct tree *tree)
{
    return tree->local && tree->inotify;
}

static bool is_quiet(const struct visit *visit)
{
    return visit->now - visit->work->quiet_since >= visit->tree->settle_ms;
}

static int open_file(struct visit *visit)
{
    if (visit->tail.fd < 0)
        visit->tail.fd = openat(visit->parent_fd, visit->name,
                                O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return visit->tail.fd < 0 ? errno : 0;
}

static void set_problem(const struct visit *visit, const char *problem)
{
    visit->work->rejection = NULL;
    if (files_set_problem(&visit->tree->files, visit->file, problem) && problem)
        log_warning("%s/%s: %s", visit->tree->directory, visit->file->path, problem);
}

/* A capture's first bytes look like no capture, so that verdict waits for the writer to finish. */
static void judge_rejection(const struct visit *visit, const char *rejection)
{
    const struct tail *tail = &visit->tail;
    const struct file *file = visit->file;
    struct work *work = visit->work;
    bool is_old = clock_wall_ms() - tail->facts.modified_ms >= visit->tree->settle_ms;
    bool is_known = file->unusable && (visit->grew || text_equal(rejection, file->problem));

    /* Only a pass from byte 0 has seen what kind of file it is. */
    if (tail->start.offset == 0 && !is_known) {
        set_problem(visit, NULL);
        work->rejection = rejection;
    }
    if (work->rejection && tail_is_done(tail) && (is_old || is_quiet(visit)))
        set_problem(visit, work->rejection);
}

static void judge(const struct visit *visit)
{
    const struct tail *tail = &visit->tail;
    const char *rejection = stream_rejection(tail->stream);
    int64_t bad_line = files_problem_line(visit->file->problem);

    if (bad_line != UNKNOWN && bad_line < tail->start.line)
        return; /* the first bad record lies before this pass */
    if (tail->harvest.problem[0])
        set_problem(visit, tail->harvest.problem);
    else if (rejection && tail->facts.size > 0)
        judge_rejection(visit, rejection);
    else
        set_problem(visit, NULL);
}

static void hand_over(struct visit *visit, const struct cursor *cursor)
{
    struct tree *tree = visit->tree;
    struct file *file = visit->file;
    struct reading *reading = xcalloc(1, sizeof(*reading));
    enum urgency urgency = visit->work->lane == LANE_FRESH ? URGENCY_FRESH : URGENCY_BACKLOG;

    if (file->known_to_loop && !visit->tail.harvest.has_news)
        urgency = URGENCY_ROUTINE;
    reading->kind = READING_FILE;
    reading->path = xstrdup(file->path);
    reading->cursor = *cursor;
    reading->problem = xstrdup(file->problem);
    reading->history = tree_is_history(tree, visit->tail.facts.modified_ms);
    harvest_move(&visit->tail.harvest, reading);

    file->cursor = *cursor;
    file->known_to_loop = true;
    file->running = visit->tail.harvest.running;
    visit->work->read_stamp = visit->tail.facts.stamp;
    visit->work->read_size = visit->tail.facts.size;
    visit->work->reread_at = 0;
    visit->work->retries = 0;
    visit->work->closed = false;
    files_set_error(&tree->files, file, 0);
    tree_note_age(tree, file);
    handover_put(tree->handover, reading, urgency);
}

/* When a file that was read to its end needs another look although it does not change; 0 if it
 * needs none. */
static int64_t plan_reread(const struct visit *visit)
{
    struct tree *tree = visit->tree;
    struct work *work = visit->work;

    if (stream_is_waiting(visit->tail.stream) || work->rejection)
        return work->quiet_since + tree->settle_ms;
    agenda_set_first_scan(&tree->agenda, work, false);
    if (!sees_every_write(tree) && visit->now - work->quiet_since < COARSE_TIME_MS &&
        llabs(clock_wall_ms() - visit->tail.facts.modified_ms) <= COARSE_TIME_MS)
        return work->quiet_since + COARSE_TIME_MS;
    return 0;
}

static int finish(struct visit *visit)
{
    struct agenda *agenda = &visit->tree->agenda;
    struct cursor cursor = tail_cursor(&visit->tail);
    bool touched;
    int error = tail_confirm(&visit->tail, &cursor, &touched);

    if (error)
        return error;
    judge(visit);

    int64_t reread_at = touched ? visit->now + FIRST_RETRY_MS : plan_reread(visit);
    if (!reread_at)
        cursor.stamp = visit->tail.facts.stamp;
    hand_over(visit, &cursor);
    visit->work->reread_at = reread_at;
    if (reread_at)
        agenda_wait(agenda, visit->file, reread_at);
    else
        agenda_drop(agenda, visit->file);
    return 0;
}

static bool may_resume(const struct visit *visit)
{
    const struct file *file = visit->file;

    /* Only the start of a file tells why it is no capture, and a restart forgets that. */
    if (!file->cursor.showing && !file->problem && !visit->work->read_stamp)
        return false;
    if (visit->changed)
        return visit->grew;
    /* An unseen rewrite may have kept both the stamp and the last snapshot. */
    return sees_every_write(visit->tree) || visit->tail.facts.size > SMALL_FILE_BYTES;
}

/* True if the file has had its turn, and a later pass would start further on than this one. */
static bool should_break_off(const struct tail *tail, int64_t turn_start)
{
    struct position next;
    struct span bytes;

    return tail->position - turn_start >= TURN_BYTES && stream_tail(tail->stream, &next, &bytes) &&
           next.offset > tail->start.offset;
}

static int hand_over_piece(struct visit *visit)
{
    struct cursor cursor = tail_cursor(&visit->tail);
    bool touched;
    int error = tail_confirm(&visit->tail, &cursor, &touched);

    if (!error) {
        judge(visit);
        hand_over(visit, &cursor);
    }
    return error;
}

static int read_file(struct visit *visit)
{
    struct tail *tail = &visit->tail;
    int error = open_file(visit);

    visit->work->put_off_until = 0;
    tail->ending = is_quiet(visit) ? ENDING_SETTLED : ENDING_FOR_NOW;
    if (!error)
        error = tail_begin(tail, &visit->file->cursor, may_resume(visit));

    for (int64_t turn_start = tail->position; !error && !tail_is_done(tail);) {
        if (!handover_pulse(visit->tree->handover))
            return EAGAIN;
        if (should_break_off(tail, turn_start)) {
            error = hand_over_piece(visit);
            agenda_continue(&visit->tree->agenda, visit->file);
            return error;
        }
        if (tail->harvest.bytes >= PIECE_BYTES)
            error = hand_over_piece(visit);
        if (!error)
            error = tail_step(tail);
    }
    return error ? error : finish(visit);
}

static void compare(struct visit *visit)
{
    const struct file_facts *facts = &visit->tail.facts;
    const struct cursor *cursor = &visit->file->cursor;
    struct work *work = visit->work;
    int64_t old_stamp = work->read_stamp ? work->read_stamp : cursor->stamp;
    int64_t old_size = work->read_stamp ? work->read_size : cursor->size;
    bool same_file = visit->file->known_to_loop && facts->inode == cursor->inode;

    if (facts->stamp != work->seen_stamp || work->quiet_since == UNKNOWN) {
        work->seen_stamp = facts->stamp;
        work->quiet_since = visit->now;
    }
    visit->changed = facts->stamp != old_stamp;
    visit->grew = same_file && facts->size > old_size;
    visit->rewritten = same_file && visit->changed && facts->size == old_size && old_size > 0;
}

/* Two writes within one tick of the kernel's clock leave the same stamp. */
static int check_for_hidden_write(struct visit *visit)
{
    int error = open_file(visit);

    if (error || tail_matches(&visit->tail, &visit->file->cursor))
        return error;
    visit->file->cursor.stamp = 0;
    visit->work->read_stamp = UNKNOWN;
    visit->work->read_size = visit->tail.facts.size;
    visit->work->quiet_since = visit->now;
    compare(visit);
    return 0;
}

static bool is_busy_log(const struct visit *visit)
{
    const struct cursor *cursor = &visit->file->cursor;
    const struct work *work = visit->work;
    bool unusable = visit->file->unusable || (work->rejection && cursor->size > BANNER_BYTES);
    bool broken_off = work->read_stamp && cursor->size < work->read_size;

    return unusable && visit->grew && !broken_off &&
           clock_wall_ms() / SECOND_MS - cursor->modified <= visit->tree->settle_ms / SECOND_MS + 1;
}

/* A rewrite in place may be half new and half old, and a job's log is not worth a read for
 * every line. Neither waits longer than `settle`, however often it changes. */
static bool put_off(const struct visit *visit)
{
    struct work *work = visit->work;

    if (visit->file->error || !((visit->rewritten && !work->closed) || is_busy_log(visit)))
        return false;
    if (!work->put_off_until)
        work->put_off_until = visit->now + visit->tree->settle_ms;
    if (visit->now >= work->put_off_until)
        return false;
    agenda_wait(&visit->tree->agenda, visit->file, work->put_off_until);
    return true;
}

/* The first file in an empty directory makes a first scan possible. Old files tend to arrive
 * many at a time, and all of them are history. */
static void prompt_first_scan(const struct visit *visit)
{
    struct tree *tree = visit->tree;
    bool history = tree_is_history(tree, visit->tail.facts.modified_ms);

    if (tree->cutoff_ms != UNKNOWN && tree->first_scan == FIRST_SCAN_EMPTY)
        tree->first_scan_sweep_at = visit->now + (history ? HISTORY_QUIET_MS : 0);
}

static int look(struct visit *visit)
{
    struct tree *tree = visit->tree;
    struct work *work = visit->work;
    int error = filesystem_describe(visit->parent_fd, visit->name, tree->local, &visit->tail.facts);

    if (error)
        return error;
    visit->now = clock_monotonic_ms();
    prompt_first_scan(visit);
    compare(visit);
    if (!visit->changed && work->written && (error = check_for_hidden_write(visit)))
        return error;
    work->written = false;
    work->removed = false;
    /* What is written from now on is news anyway, and must not hold the first scan open. */
    if (visit->changed && work->read_stamp && !tree_is_history(tree, visit->tail.facts.modified_ms))
        agenda_set_first_scan(&tree->agenda, work, false);

    if (visit->changed || visit->file->error)
        return put_off(visit) ? 0 : read_file(visit);
    if (visit->file->cursor.stamp != 0)
        agenda_drop(&tree->agenda, visit->file);
    else if (visit->now < work->reread_at)
        agenda_wait(&tree->agenda, visit->file, work->reread_at);
    else
        return read_file(visit);
    return 0;
}

static void handle_failure(struct tree *tree, struct work *work, int error)
{
    struct file *file = work->file;

    /* NFS gives ESTALE for a file that another host has just replaced. */
    if (error == EAGAIN || (error == ESTALE && work->retries < STALE_RETRIES)) {
        agenda_wait(&tree->agenda, file, clock_monotonic_ms() + (FIRST_RETRY_MS << work->retries));
        if (work->retries < MAX_RETRY_DOUBLINGS)
            work->retries++;
        return;
    }
    if (walk_is_gone(error) && (work->removed || !file->known_to_loop)) {
        tree_forget_file(tree, file);
        return;
    }
    if (walk_is_gone(error))
        error = 0; /* a sweep will forget it */
    if (error && !file->error)
        log_warning("cannot read %s/%s: %s", tree->directory, file->path, strerror(error));
    files_set_error(&tree->files, file, error);
    agenda_drop(&tree->agenda, file);
}

void visit_file(struct tree *tree, struct work *work)
{
    struct visit visit = {
        .tree = tree,
        .work = work,
        .file = work->file,
        .tail = {.stream = tree->stream, .fd = -1, .local = tree->local},
    };

    int root_fd = tree_open_root(tree);

    if (root_fd < 0) {
        agenda_drop(&tree->agenda, work->file);
        return;
    }
    visit.parent_fd = walk_open_parent(root_fd, visit.file->path, &visit.name);

    int error = visit.parent_fd < 0 ? errno : look(&visit);
    harvest_free(&visit.tail.harvest);
    if (visit.tail.fd >= 0)
        close(visit.tail.fd);
    if (visit.parent_fd >= 0 && visit.parent_fd != root_fd)
        close(visit.parent_fd);
    if (error)
        handle_failure(tree, work, error);
}
