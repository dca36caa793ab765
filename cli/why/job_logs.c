#include "cli/why/job_logs.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/why/lost_logs.h"
#include "collector/findings.h"
#include "collector/logs/log_readers.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/implied_end.h"
#include "daemon/message/message.h"

#define READING_LIMIT_MS (3 * SECOND_MS) /* for all of an array's logs */

enum {
    MAX_BATCH = 500,
    /* For how long after a job's end it may itself still write. */
    OWN_END_SLACK_SECONDS = 2,
    KILL_SLACK_SECONDS = MINUTE,
};

struct reading {
    const struct signatures *signatures;
    int64_t deadline_ms;
    struct log_readers readers;
    struct lost_logs lost;
    struct log_request requests[MAX_BATCH];
    struct found_job *requesters[MAX_BATCH];
    size_t count;
    size_t unread; /* jobs for whose logs there was no time */
};

struct snapshot job_logs_snapshot(const struct found_job *job)
{
    struct snapshot snapshot = job->seen.snapshot;

    if (!job->lost_logs[0] && !job->lost_logs[1])
        return snapshot;

    char *by_default = snapshot_default_log(&snapshot);

    snapshot.std_out = job->lost_logs[1] ? job->lost_logs[1] : job->lost_logs[0];
    snapshot.std_err = job->lost_logs[0];
    snapshot.log_is_guess = !text_equal(snapshot.std_out, by_default);
    free(by_default);
    return snapshot;
}

/* A collector reads a log at the job's end. By now it may be gone, or hold a later job's lines. */
static bool is_still_the_runs(const struct log_request *request, size_t file, struct lines *notes)
{
    static const char *const names[LOG_FILES] = {"error file", "log"};
    const char *path = request->paths[file];
    int slack = request->was_ended_by_slurm ? KILL_SLACK_SECONDS : OWN_END_SLACK_SECONDS;
    struct stat status;

    if (lstat(path, &status) < 0 || (S_ISREG(status.st_mode) && access(path, R_OK) < 0))
        lines_add(notes, "The %s cannot be read from here: %s.", names[file], strerror(errno));
    else if (!S_ISREG(status.st_mode) || status.st_uid != geteuid())
        lines_add(notes, "The %s was not read, because it is not a plain file of yours.",
                  names[file]);
    else if (!request->is_runs_own[file] && request->ended_at != UNKNOWN &&
             status.st_mtime > request->ended_at + slack)
        lines_add(notes,
                  "The %s was not read. It has changed since the job ended, so its lines may be "
                  "another job's.",
                  names[file]);
    else
        return true;
    return false;
}

static void log_read_cb(void *context, size_t index, const struct log_findings *log)
{
    struct reading *reading = context;
    struct found_job *job = reading->requesters[index];
    struct buffer findings = {0};

    if (log && reading->requests[index].purpose == LOG_FOR_LOOK) {
        struct look_findings look = {&log->status, log_findings_standing(log),
                                     job->entry.captured_at, job->seen.snapshot.sample.run_seconds};

        findings_add_look(reading->signatures, LOGS_QUOTE, look, &findings);
    } else if (log) {
        findings_add_log(reading->signatures, LOGS_QUOTE, log, &findings);
    }
    reading->unread += !log;
    found_job_add_findings(job, &findings);
}

static void read_batch(struct reading *reading)
{
    log_readers_run(&reading->readers, reading->signatures, reading->requests, reading->count,
                    MAX(reading->deadline_ms - clock_monotonic_ms(), 0), log_read_cb, reading);
    while (reading->count > 0)
        log_request_free(&reading->requests[--reading->count]);
}

static bool has_log(const struct found_job *job)
{
    const struct snapshot *run = &job->seen.snapshot;

    if (job->entry.summary.implies_end || implied_end_of_completing(run))
        return true;
    return job->entry.summary.class == STATE_ENDED && snapshot_has_run(run) &&
           runs_the_script(run) && run->batch != 0 && run->signal != SIGNAL_LAUNCH_FAILED;
}

/* Returns false, with a note, if the job's logs must not or cannot be read. */
static bool locate_logs(struct reading *reading, struct found_job *job)
{
    const struct snapshot *run = &job->seen.snapshot;

    if (job->row.uid != geteuid()) {
        lines_add(&job->notes, "The job belongs to %s, so its log was not read.", run->user);
        return false;
    }
    if (job->line.start || lost_logs_find(&reading->lost, job))
        return true;
    lines_add(&job->notes,
              "Slurm has forgotten where this job's log is, and no log in " AS_PATH(
                  "%s") " has the job's id in its name.",
              run->work_dir ? run->work_dir : "its working directory");
    lines_add(&job->notes, "If you have the log: " AS_COMMAND("jobherald diagnose LOG"));
    return false;
}

/* Takes over the request. */
static void add_request(struct reading *reading, struct found_job *job, struct log_request *request)
{
    if (!log_request_has_paths(request)) {
        log_request_free(request);
        return;
    }
    reading->requesters[reading->count] = job;
    reading->requests[reading->count++] = *request;
    if (reading->count == MAX_BATCH)
        read_batch(reading);
}

static void request_look(struct reading *reading, struct found_job *job)
{
    const struct snapshot *run = &job->seen.snapshot;
    struct log_request request = log_request_of_look(job->row.uid, run);

    for (size_t file = 0; file < LOG_FILES; file++)
        request.is_anothers[file] = log_may_be_siblings(run, request.paths[file]);
    add_request(reading, job, &request);
}

static void request_logs(struct reading *reading, struct found_job *job)
{
    if (!locate_logs(reading, job))
        return;

    struct snapshot run = job_logs_snapshot(job);

    if (implied_end_of_completing(&run))
        run.state = implied_end_of_completing(&run);

    struct log_request request = log_request_of_end(job->row.uid, &run);

    log_request_set_run(&request, &run);
    for (size_t file = 0; file < LOG_FILES; file++) {
        /* A lost log was chosen for the id in its name. */
        request.is_runs_own[file] |= !job->line.start && run.restarts <= 0;
        if (request.paths[file] && !is_still_the_runs(&request, file, &job->notes))
            text_replace(&request.paths[file], NULL);
    }
    add_request(reading, job, &request);
}

static void request_all(struct reading *reading, struct inquiry *inquiry, bool completed)
{
    MAP_EACH (struct found_job, job, &inquiry->jobs) {
        if (span_is(job->row.state, "COMPLETED") != completed || !has_log(job))
            continue;
        if (clock_monotonic_ms() < reading->deadline_ms)
            request_logs(reading, job);
        else
            reading->unread++;
    }
}

void job_logs_read(struct inquiry *inquiry, const struct signatures *signatures)
{
    struct reading *reading = xcalloc(1, sizeof(*reading));

    reading->signatures = signatures;
    reading->deadline_ms = clock_monotonic_ms() + READING_LIMIT_MS;
    /* If time runs out in a large array, its failures have been read. */
    request_all(reading, inquiry, false);
    request_all(reading, inquiry, true);
    MAP_EACH (struct found_job, job, &inquiry->jobs)
        if (!inquiry->is_whole_array && job->entry.summary.class == STATE_RUNNING &&
            job->row.uid == geteuid())
            request_look(reading, job);
    read_batch(reading);
    if (reading->unread > 0 && inquiry->is_whole_array)
        lines_add(&inquiry->notes, "There was no time to read the logs of %zu of its tasks.",
                  reading->unread);
    else if (reading->unread > 0)
        lines_add(&inquiry->notes, "Its log could not be read in time.");
    log_readers_free(&reading->readers);
    lost_logs_free(&reading->lost);
    free(reading);
}
