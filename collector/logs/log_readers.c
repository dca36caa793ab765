#include "collector/logs/log_readers.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/logs/log_child.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"

enum {
    MAX_CHILDREN = 64,
    MAX_OF_ONE_OWNER = 8, /* children, with those that are stuck */
    SHARED_CHILDREN = 32, /* beyond this many, an owner gets only one */
    MAX_MARKS = 20000,
    POLL_MS = 20, /* by which a deadline may be overrun */
};

struct child {
    pid_t pid;
    int64_t uid;
    size_t index; /* of the request that it works on */
    size_t end;   /* of its requests */
    int64_t deadline_ms;
    struct log_findings *findings;
    size_t received;    /* bytes of those */
    bool was_cut_short; /* by its own deadline, or by that of the call */
};

/* One call of log_readers_run. */
struct reading {
    struct log_readers *readers;
    const struct signatures *signatures;
    struct log_request *requests;
    size_t count;
    log_read_f *done;
    void *context;
    int64_t deadline_ms;
    struct child children[MAX_CHILDREN];
    struct pollfd pipes[MAX_CHILDREN];
    size_t running;
    bool *is_begun; /* by the first request of a turn */
    size_t begun;   /* requests */
};

/* True if the end of a log that two runs share is more likely the other run's: that one started
 * later, or it failed while this one, which did not, was running. At a requeue too little is known
 * to tell. */
static bool has_last_word(const struct log_request *other, const struct log_request *own)
{
    if (own->purpose == LOG_FOR_REQUEUE)
        return other != own;
    return own->started_at != UNKNOWN &&
           (other->started_at > own->started_at ||
            (other->failed && !own->failed && other->ended_at >= own->started_at));
}

static bool is_shared(const struct log_request *requests, size_t count,
                      const struct log_request *own, const char *path)
{
    for (const struct log_request *other = requests; path && other < requests + count; other++)
        if (other->uid == own->uid && has_last_word(other, own) &&
            (text_equal(other->paths[0], path) || text_equal(other->paths[1], path)))
            return true;
    return false;
}

/* Sets is_anothers, for runs that are seen together. Whoever asks for a look knows that better. */
static void note_shared_logs(struct log_request *requests, size_t count)
{
    for (struct log_request *own = requests; own < requests + count; own++)
        for (size_t file = 0; file < LOG_FILES && own->purpose != LOG_FOR_LOOK; file++)
            own->is_anothers[file] |= is_shared(requests, count, own, own->paths[file]);
}

static void recall_marks(struct log_readers *readers, struct log_request *request)
{
    for (size_t file = 0; file < LOG_FILES; file++) {
        struct hash128 key = log_request_key(request, file);
        struct log_mark *mark = map_find(&readers->marks, MAP_KEY(key));

        request->marks[file] = mark ? *mark : (struct log_mark){0};
        /* Even if this reading fails, the next run must not begin where the run before did. */
        if (mark && request->purpose == LOG_FOR_REQUEUE)
            map_remove(&readers->marks, mark);
    }
}

/* What a run that is under way has already written must not count as an older run's. */
static void keep_marks(struct log_readers *readers, const struct log_request *request,
                       const struct log_findings *findings)
{
    for (size_t file = 0; file < LOG_FILES; file++) {
        const struct log_mark *mark = &findings->marks[file];

        if (mark->size <= 0 ||
            (request->purpose == LOG_FOR_MARKS && request->may_write_from != UNKNOWN &&
             mark->modified >= request->may_write_from))
            continue;

        struct hash128 key = log_request_key(request, file);

        *(struct log_mark *)map_get(&readers->marks, MAP_KEY(key), sizeof(*mark)) = *mark;
        if (map_count(&readers->marks) > MAX_MARKS)
            map_remove(&readers->marks, map_first(&readers->marks));
    }
}

static void reap(struct log_readers *readers)
{
    MAP_EACH (struct child, child, &readers->unreaped) {
        int status;

        if (!process_has_ended(child->pid, &status))
            continue;
        if (WIFEXITED(status) && WEXITSTATUS(status) == LOG_CHILD_NO_RIGHTS &&
            !readers->lacks_rights) {
            readers->lacks_rights = true;
            log_warning("cannot read other users' logs, so their alerts will have no cause; that "
                        "needs root, with CAP_SETUID and CAP_SETGID");
        }
        map_remove(&readers->unreaped, child);
    }
}

static size_t stuck_children_of(const struct log_readers *readers, int64_t uid)
{
    size_t count = 0;

    MAP_EACH (const struct child, child, &readers->unreaped)
        count += child->uid == uid && child->was_cut_short;
    return count;
}

size_t log_readers_count_stuck(struct log_readers *readers, int64_t uid)
{
    reap(readers);
    return stuck_children_of(readers, uid);
}

static size_t running_children_of(const struct reading *reading, int64_t uid)
{
    size_t count = 0;

    for (size_t i = 0; i < reading->running; i++)
        count += reading->children[i].uid == uid;
    return count;
}

static size_t children_of(const struct reading *reading, int64_t uid)
{
    size_t count = running_children_of(reading, uid);

    MAP_EACH (const struct child, child, &reading->readers->unreaped)
        count += child->uid == uid;
    return count;
}

/* The end of the requests that share a child with the one at `first`. */
static size_t end_of_turn(const struct reading *reading, size_t first)
{
    const struct log_request *requests = reading->requests;
    size_t end = first + 1;

    while (end < reading->count && requests[first].purpose == LOG_FOR_LOOK &&
           requests[end].purpose == LOG_FOR_LOOK && requests[end].uid == requests[first].uid)
        end++;
    return end;
}

static void give_up(struct reading *reading, size_t first, size_t end)
{
    for (size_t index = first; index < end; index++)
        reading->done(reading->context, index, NULL);
}

static int64_t deadline_of(const struct log_request *request)
{
    if (request->patience_ms > 0)
        return clock_monotonic_ms() + request->patience_ms;
    return clock_monotonic_ms() + LOG_CHILD_LIMIT_SECONDS * SECOND_MS;
}

static void start(struct reading *reading, size_t first, size_t end)
{
    const struct log_request *request = &reading->requests[first];
    int pipe_end = -1;
    /* Before the child sets its own alarm, so that this has passed when the alarm ends it. */
    int64_t deadline_ms = deadline_of(request);
    pid_t pid = process_fork_with_pipe(&pipe_end);

    if (pid == 0)
        log_child_main(reading->signatures, request, end - first, pipe_end);
    if (pid < 0) {
        give_up(reading, first, end);
        return;
    }
    reading->pipes[reading->running] = (struct pollfd){.fd = pipe_end, .events = POLLIN};
    reading->children[reading->running++] =
        (struct child){pid, request->uid, first,
                       end, deadline_ms,  .findings = xcalloc(1, sizeof(struct log_findings))};
}

/* A look may have had only a moment, which is too little to give up the causes of ends for. */
static void note_hang(struct log_readers *readers, struct log_request *request)
{
    request->has_hung = true;
    if (request->purpose != LOG_FOR_LOOK)
        map_get(&readers->hung_owners, MAP_KEY(request->uid), 0);
}

/* The child is never waited for: a hung filesystem can keep even a killed process alive. */
static void finish(struct reading *reading, size_t slot)
{
    struct child child = reading->children[slot];
    int64_t now_ms = clock_monotonic_ms();

    kill(child.pid, SIGKILL);
    close(reading->pipes[slot].fd);
    free(child.findings);
    child.findings = NULL;
    child.was_cut_short =
        child.index < child.end && now_ms >= MIN(child.deadline_ms, reading->deadline_ms);
    if (child.was_cut_short && now_ms >= child.deadline_ms)
        note_hang(reading->readers, &reading->requests[child.index]);
    *(struct child *)map_get(&reading->readers->unreaped, MAP_KEY(child.pid), sizeof(child)) =
        child;
    reading->running--;
    reading->pipes[slot] = reading->pipes[reading->running];
    reading->children[slot] = reading->children[reading->running];
    give_up(reading, child.index, child.end);
}

/* Reads from a pipe that is ready. Returns false once the child has no more to give. */
static bool receive(struct reading *reading, struct child *child, int fd)
{
    ssize_t length = read(fd, (char *)child->findings + child->received,
                          sizeof(*child->findings) - child->received);

    if (length <= 0)
        return false;
    child->received += (size_t)length;
    if (child->received < sizeof(*child->findings))
        return true;
    child->received = 0;
    log_findings_confine(child->findings, reading->signatures);
    keep_marks(reading->readers, &reading->requests[child->index], child->findings);
    reading->done(reading->context, child->index++, child->findings);
    if (child->index == child->end)
        return false;
    child->deadline_ms = deadline_of(&reading->requests[child->index]);
    return true;
}

static void serve_children(struct reading *reading)
{
    poll(reading->pipes, reading->running, reading->running > 0 ? POLL_MS : 1);

    /* `done` may be slow, and a child that answers meanwhile has not hung. */
    int64_t now_ms = clock_monotonic_ms();

    for (size_t slot = reading->running; slot-- > 0;) {
        struct child *child = &reading->children[slot];
        const struct pollfd *pipe_end = &reading->pipes[slot];

        if ((pipe_end->revents && !receive(reading, child, pipe_end->fd)) ||
            now_ms >= MIN(child->deadline_ms, reading->deadline_ms))
            finish(reading, slot);
    }
}

/* Returns false if the turn must wait for one of its owner's children. */
static bool begin_turn(struct reading *reading, size_t first, size_t end)
{
    int64_t uid = reading->requests[first].uid;

    if (clock_monotonic_ms() >= reading->deadline_ms ||
        map_find(&reading->readers->hung_owners, MAP_KEY(uid)) ||
        stuck_children_of(reading->readers, uid) >= MAX_OF_ONE_OWNER)
        give_up(reading, first, end);
    else if (children_of(reading, uid) < MAX_OF_ONE_OWNER)
        start(reading, first, end);
    else
        return false;
    return true;
}

/* Goes on until `in_all` children run, and passes over the owners who have `each`. */
static void begin_turns(struct reading *reading, size_t each, size_t in_all)
{
    for (size_t first = 0, end;
         reading->begun < reading->count && first < reading->count && reading->running < in_all;
         first = end) {
        end = end_of_turn(reading, first);
        if (!reading->is_begun[first] &&
            running_children_of(reading, reading->requests[first].uid) < each &&
            begin_turn(reading, first, end)) {
            reading->is_begun[first] = true;
            reading->begun += end - first;
        }
    }
}

void log_readers_run(struct log_readers *readers, const struct signatures *signatures,
                     struct log_request *requests, size_t count, int64_t limit_ms, log_read_f *done,
                     void *context)
{
    struct reading reading = {readers,
                              signatures,
                              requests,
                              count,
                              done,
                              context,
                              .deadline_ms = clock_monotonic_ms() + limit_ms,
                              .is_begun = xcalloc(count, sizeof(bool))};

    note_shared_logs(requests, count);
    for (size_t i = 0; i < count; i++)
        recall_marks(readers, &requests[i]);
    while (reading.begun < count || reading.running > 0) {
        reap(readers);
        /* Every owner gets one child first, so that a few on a hung mount cannot take them all. */
        begin_turns(&reading, 1, MAX_CHILDREN);
        begin_turns(&reading, MAX_OF_ONE_OWNER, SHARED_CHILDREN);
        serve_children(&reading);
    }
    /* The last children get a moment to exit, so that a lack of rights is logged in this round. */
    poll(NULL, 0, count > 0 ? 2 : 0);
    reap(readers);
    free(reading.is_begun);
}

void log_readers_begin_round(struct log_readers *readers)
{
    map_free(&readers->hung_owners);
}

void log_readers_free(struct log_readers *readers)
{
    map_free(&readers->hung_owners);
    map_free(&readers->marks);
    map_free(&readers->unreaped);
}
