#include "collector/log_readers.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/model/implied_end.h"

enum {
    CHILD_LIMIT_SECONDS = 3,
    LONGEST_ROUND_MS = 60000,
    MAX_CHILDREN = 64,
    MAX_OF_ONE_OWNER = 8, /* children, with those that are stuck */
    MAX_MARKS = 20000,
    POLL_MS = 100,
};

struct child {
    pid_t pid;
    int64_t uid;
    size_t index; /* of its request */
    int64_t deadline_ms;
};

/* One call of log_readers_run. */
struct reading {
    struct log_readers *readers;
    const struct signatures *signatures;
    struct log_request *requests;
    log_read_f *done;
    void *context;
    int64_t deadline_ms;
    struct map hung_owners; /* by uid: a child of theirs has run out of time */
    struct child children[MAX_CHILDREN];
    struct pollfd pipes[MAX_CHILDREN];
    size_t running;
};

static bool is_readable(const char *path)
{
    return path && path[0] == '/' && strcmp(path, "/dev/null") != 0;
}

/* Looks in the file's name. An id of a digit or two could be in any name by chance, and so must
 * stand alone. */
static bool has_number(const char *path, const char *number)
{
    for (const char *at = strrchr(path, '/'); number && (at = strstr(at + 1, number));)
        if (!is_digit(at[-1]) && !is_letter(at[-1]) && !is_digit(at[strlen(number)]))
            return true;
    return false;
}

static bool is_runs_own(const struct snapshot *job, const char *path)
{
    return job->restarts <= 0 &&
           (has_number(path, job->job_id) ||
            (has_number(path, job->array_job_id) && has_number(path, job->array_task_id)));
}

bool log_may_be_reused(const struct snapshot *job)
{
    return !snapshot_is_task_range(job) &&
           ((is_readable(job->std_err) && !is_runs_own(job, job->std_err)) ||
            (is_readable(job->std_out) && !is_runs_own(job, job->std_out)));
}

struct log_request log_request_of_end(int64_t uid, const struct snapshot *job)
{
    struct log_request request = {.uid = uid};

    request.failed = implied_end_of_run_before(job) || text_equal(job->state, "FAILED");
    request.was_ended_by_slurm = !request.failed && !text_equal(job->state, "COMPLETED");
    return request;
}

void log_request_set_run(struct log_request *request, const struct snapshot *run)
{
    if (is_readable(run->std_err) && !text_equal(run->std_err, run->std_out))
        request->paths[0] = xstrdup(run->std_err);
    if (is_readable(run->std_out))
        request->paths[1] = xstrdup(run->std_out);
    else
        request->paths[1] = snapshot_default_log(run);
    if (run->work_dir && strlen(run->work_dir) < sizeof(request->work_dir))
        snprintf(request->work_dir, sizeof(request->work_dir), "%s", run->work_dir);
    request->started_at = run->start_time == UNKNOWN ? UNKNOWN : civil_to_unix(run->start_time);
    request->may_write_from = request->started_at;
    /* A job that Slurm showed as waiting may have run since, and its log is looked at later. */
    if (request->started_at == UNKNOWN && run->submit_time != UNKNOWN)
        request->may_write_from =
            MAX(civil_to_unix(run->submit_time), (clock_wall_ms() - LONGEST_ROUND_MS) / SECOND_MS);
    request->ended_at = run->end_time == UNKNOWN ? UNKNOWN : civil_to_unix(run->end_time);
    for (size_t file = 0; file < LOG_FILES; file++)
        request->is_runs_own[file] = request->paths[file] && is_runs_own(run, request->paths[file]);
}

/* True if the end of a log that two runs share is more likely the other run's: that one started
 * later, or it failed while this one, which did not, was running. */
static bool has_last_word(const struct log_request *other, const struct log_request *own)
{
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

/* Sets is_anothers, for runs that are seen together. */
static void note_shared_logs(struct log_request *requests, size_t count)
{
    for (struct log_request *own = requests; own < requests + count; own++)
        for (size_t file = 0; file < LOG_FILES; file++)
            own->is_anothers[file] = is_shared(requests, count, own, own->paths[file]);
}

static struct hash128 mark_key(const struct log_request *request, size_t file)
{
    return hash128_printf("%lld\n%s", (long long)request->uid,
                          request->paths[file] ? request->paths[file] : "");
}

/* What a run that is under way has already written must not count as an older run's. */
static void keep_marks(struct log_readers *readers, const struct log_request *request,
                       const struct log_findings *findings)
{
    for (size_t file = 0; file < LOG_FILES; file++) {
        const struct log_mark *mark = &findings->marks[file];
        struct hash128 key = mark_key(request, file);

        if (mark->size <= 0 || (request->marks_only && request->may_write_from != UNKNOWN &&
                                mark->modified >= request->may_write_from))
            continue;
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
            !readers->lack_of_rights_told) {
            readers->lack_of_rights_told = true;
            log_warning("cannot read other users' logs, so their alerts will have no cause; that "
                        "needs root, with CAP_SETUID and CAP_SETGID");
        }
        map_remove(&readers->unreaped, child);
    }
}

static size_t children_of(const struct reading *reading, int64_t uid)
{
    size_t count = 0;

    for (size_t i = 0; i < reading->running; i++)
        count += reading->children[i].uid == uid;
    MAP_EACH (const struct child, child, &reading->readers->unreaped)
        count += child->uid == uid;
    return count;
}

static void start(struct reading *reading, size_t index)
{
    struct log_request *request = &reading->requests[index];
    int pipe_end = -1;

    for (size_t file = 0; file < LOG_FILES; file++) {
        struct hash128 key = mark_key(request, file);
        const struct log_mark *mark = map_find(&reading->readers->marks, MAP_KEY(key));

        request->marks[file] = mark ? *mark : (struct log_mark){0};
    }

    /* Before the child sets its own alarm, so that this has passed when the alarm ends it. */
    int64_t deadline_ms = clock_monotonic_ms() + CHILD_LIMIT_SECONDS * SECOND_MS;
    pid_t pid = process_fork_with_pipe(&pipe_end);

    if (pid == 0)
        log_child_main(reading->signatures, request, pipe_end, CHILD_LIMIT_SECONDS);
    if (pid < 0) {
        reading->done(reading->context, index, NULL);
        return;
    }
    reading->pipes[reading->running] = (struct pollfd){.fd = pipe_end, .events = POLLIN};
    reading->children[reading->running++] =
        (struct child){pid, request->uid, index, MIN(deadline_ms, reading->deadline_ms)};
}

#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')

/* The child ran as the job's owner, so nothing that it wrote is trusted to be in bounds. */
static void end_texts(struct log_findings *findings)
{
    END_TEXT(findings->quote);
    END_TEXT(findings->facts);
    END_TEXT(findings->fact_summary);
    END_TEXT(findings->fact_advice);
    findings->excerpt.count = MIN(findings->excerpt.count, EXCERPT_LINES);
    for (size_t i = 0; i < EXCERPT_LINES; i++)
        END_TEXT(findings->excerpt.lines[i]);
}

/* The child is never waited for: a hung filesystem can keep even a killed process alive. */
static void finish(struct reading *reading, size_t slot)
{
    struct log_readers *readers = reading->readers;
    struct child child = reading->children[slot];
    struct log_findings findings;
    bool is_whole =
        process_receive(child.pid, reading->pipes[slot].fd, 0, &findings, sizeof(findings)) &&
        findings.signature < (int64_t)reading->signatures->count;

    *(struct child *)map_get(&readers->unreaped, MAP_KEY(child.pid), sizeof(child)) = child;
    reading->running--;
    reading->pipes[slot] = reading->pipes[reading->running];
    reading->children[slot] = reading->children[reading->running];
    if (is_whole) {
        end_texts(&findings);
        keep_marks(readers, &reading->requests[child.index], &findings);
    } else if (clock_monotonic_ms() >= child.deadline_ms) {
        map_get(&reading->hung_owners, MAP_KEY(child.uid), 0);
    }
    reading->done(reading->context, child.index, is_whole ? &findings : NULL);
}

void log_readers_run(struct log_readers *readers, const struct signatures *signatures,
                     struct log_request *requests, size_t count, int64_t limit_ms, log_read_f *done,
                     void *context)
{
    struct reading reading = {readers, signatures, requests,
                              done,    context,    .deadline_ms = clock_monotonic_ms() + limit_ms};
    bool *is_begun = xcalloc(count, sizeof(bool));

    note_shared_logs(requests, count);
    for (size_t begun = 0; begun < count || reading.running > 0;) {
        reap(readers);
        for (size_t i = 0; i < count && reading.running < MAX_CHILDREN; i++) {
            bool too_late = clock_monotonic_ms() >= reading.deadline_ms ||
                            map_find(&reading.hung_owners, MAP_KEY(requests[i].uid));

            if (is_begun[i] ||
                (!too_late && children_of(&reading, requests[i].uid) >= MAX_OF_ONE_OWNER))
                continue;
            is_begun[i] = true;
            begun++;
            if (too_late)
                done(context, i, NULL);
            else
                start(&reading, i);
        }
        poll(reading.pipes, reading.running, reading.running > 0 ? POLL_MS : 1);
        for (size_t slot = reading.running; slot-- > 0;)
            if (reading.pipes[slot].revents ||
                clock_monotonic_ms() >= reading.children[slot].deadline_ms)
                finish(&reading, slot);
    }
    /* The last children get a moment to exit, so that a lack of rights is logged in this round. */
    poll(NULL, 0, count > 0 ? 2 : 0);
    reap(readers);
    map_free(&reading.hung_owners);
    free(is_begun);
    for (size_t i = 0; i < count; i++)
        for (size_t file = 0; file < LOG_FILES; file++)
            free(requests[i].paths[file]);
}

void log_readers_free(struct log_readers *readers)
{
    map_free(&readers->marks);
    map_free(&readers->unreaped);
}
