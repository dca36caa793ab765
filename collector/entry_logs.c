#include "collector/entry_logs.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/model/implied_end.h"

/* Zeroed for no entry. */
static struct owned_snapshot read_entry(const struct stored_entry *entry)
{
    return entry ? entry_read_snapshot(entry->text) : (struct owned_snapshot){0};
}

/* The run's last entry, but for one that shows only a passing flag; or NULL. */
static const struct stored_entry *find_last(const struct job_file *file, int64_t restarts)
{
    for (size_t i = file->count; i-- > 0;)
        if (file->entries[i].summary.restarts == restarts &&
            file->entries[i].summary.class < STATE_FLAG)
            return &file->entries[i];
    return NULL;
}

/* The run as it was first seen running has the paths from before any rename. */
static struct log_request request_of_end(const struct entry_of_job *entry,
                                         const struct job_file *file, int64_t restarts)
{
    struct log_request request = log_request_of_end(entry->uid, entry->job);
    struct owned_snapshot start = read_entry(job_file_first_running(file, restarts));

    log_request_set_run(&request, start.snapshot.std_out ? &start.snapshot : entry->job);
    free(start.text);
    return request;
}

/* A waiting run's PreemptTime is that of the run before it. */
static bool shows_interruption(const struct stored_entry *entry)
{
    if (!entry || entry->summary.class == STATE_WAITING || entry->summary.class == STATE_HELD_FLAG)
        return false;

    struct owned_snapshot seen = read_entry(entry);
    bool shows = seen.snapshot.preempted == 1 ||
                 span_in_list(span_of(seen.snapshot.state), "PREEMPTED,NODE_FAIL");

    free(seen.text);
    return shows;
}

static bool was_interrupted(const struct entry_of_job *entry, const struct job_file *file)
{
    return entry->run_before.was_interrupted || entry->job->preempted == 1 ||
           (file->count > 0 && shows_interruption(&file->entries[file->count - 1]));
}

/* For a run that no round saw running, and that has the same paths as the next. */
static void set_unseen_run(struct log_request *request, const struct entry_of_job *entry,
                           const struct job_file *file)
{
    struct snapshot run = *entry->job;
    struct owned_snapshot last = read_entry(find_last(file, --run.restarts));
    bool has_ended = last.text && snapshot_has_run(&last.snapshot);

    run.start_time = UNKNOWN;
    if (has_ended)
        run.start_time = last.snapshot.start_time;
    else if (last.text)
        run.start_time = MAX(last.snapshot.submit_time, last.snapshot.eligible_time);
    log_request_set_run(request, &run);
    request->may_have_started_later = !has_ended;
    if (entry->run_before.started_at > 0)
        request->started_at = entry->run_before.started_at;
    free(last.text);
}

static struct log_request request_of_requeue(const struct entry_of_job *entry,
                                             const struct job_file *file)
{
    const struct snapshot *job = entry->job;
    struct owned_snapshot start = read_entry(job_file_first_running(file, job->restarts - 1));
    bool is_interrupted = was_interrupted(entry, file);
    /* The exit code of the run before stays until the next run starts. */
    struct log_request request = {LOG_FOR_REQUEUE, entry->uid, .next_started_at = UNKNOWN,
                                  .failed = job->exit_code > 0 && !is_interrupted};

    request.was_ended_by_slurm = !request.failed;
    if (start.snapshot.std_out)
        log_request_set_run(&request, &start.snapshot);
    else
        set_unseen_run(&request, entry, file);
    request.ended_at = job->submit_time == UNKNOWN ? UNKNOWN : civil_to_unix(job->submit_time);
    if (snapshot_has_run(job))
        request.next_started_at = job->start_time == UNKNOWN ? 0 : civil_to_unix(job->start_time);
    /* Such a run's errors are not why it ended. Its files are still marked for the next run. */
    for (size_t index = 0; index < LOG_FILES; index++)
        request.is_anothers[index] = is_interrupted;
    free(start.text);
    return request;
}

static struct recorded_cause recall_cause(const struct job_file *file, const struct snapshot *job)
{
    struct owned_snapshot look = read_entry(job_file_last_look(file, job->restarts));
    const struct sample *sample = &look.snapshot.sample;
    struct recorded_cause cause = {0};

    if (look.snapshot.log_cause && look.snapshot.submit_time == job->submit_time) {
        int64_t captured_at = civil_to_unix(sample->captured_at);

        cause = (struct recorded_cause){xstrdup(look.snapshot.log_cause),
                                        captured_at - sample->log.cause_age,
                                        captured_at - sample->log.age, sample->log.bytes};
    }
    free(look.text);
    return cause;
}

/* A scrontab job's runs count as restarts, but are no requeues. */
static bool is_first_after_requeue(const struct entry_of_job *entry, const struct job_file *file)
{
    const struct snapshot *job = entry->job;

    return job->restarts > 0 && job->cron != 1 && !find_last(file, job->restarts);
}

struct log_request entry_logs_request(const struct entry_of_job *entry,
                                      const struct capture_directory *captures,
                                      const struct log_watch *watch)
{
    const struct snapshot *job = entry->job;
    bool has_ended = slurm_state_find(job->state)->class == STATE_ENDED;
    int64_t restarts = has_ended ? job->restarts : job->restarts - 1;
    struct log_request request = {.purpose = LOG_FOR_MARKS, .uid = entry->uid};
    struct job_file file = {0};

    if (!entry->is_written)
        file = capture_directory_read(captures, entry->id);
    if (has_ended || implied_end_of_run_before(job))
        request = request_of_end(entry, &file, restarts);
    else if (!entry->is_written && is_first_after_requeue(entry, &file))
        request = request_of_requeue(entry, &file);
    else
        log_request_set_run(&request, job);
    if (request.purpose != LOG_FOR_MARKS)
        log_watch_inform(watch, entry->id, restarts, &request);
    if (has_ended && !request.status)
        request.recorded = recall_cause(&file, job);
    job_file_free(&file);
    return request;
}
