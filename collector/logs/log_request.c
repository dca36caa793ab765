#include "collector/logs/log_request.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/implied_end.h"
#include "common/model/launcher.h"

enum {
    LONGEST_ROUND_MS = 60000
};

static bool is_readable(const char *path)
{
    return path && path[0] == '/' && strcmp(path, "/dev/null") != 0;
}

/* Looks from the slash at `from` on. An id of a digit or two could be in any name by chance, and so
 * must stand alone. */
static bool has_number_after(const char *from, const char *number)
{
    for (const char *at = from; number && (at = strstr(at + 1, number));)
        if (!is_digit(at[-1]) && !is_letter(at[-1]) && !is_digit(at[strlen(number)]))
            return true;
    return false;
}

/* Looks in the file's name. */
static bool has_number(const char *path, const char *number)
{
    return has_number_after(strrchr(path, '/'), number);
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

bool log_may_be_siblings(const struct snapshot *job, const char *path)
{
    if (!path || !job->array_job_id)
        return false;
    /* The last task has the array's own id. */
    return !has_number_after(path, job->array_task_id) &&
           (!has_number_after(path, job->job_id) || text_equal(job->job_id, job->array_job_id));
}

struct log_request log_request_of_end(int64_t uid, const struct snapshot *job)
{
    struct log_request request = {LOG_FOR_END, uid, .run_seconds = job->sample.run_seconds};

    request.failed = implied_end_of_run_before(job) || text_equal(job->state, "FAILED");
    request.was_ended_by_slurm = !request.failed && !text_equal(job->state, "COMPLETED");
    request.timed_out = text_equal(job->state, "TIMEOUT");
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
    if (run->work_dir && request->failed)
        request->work_dir = xstrdup(run->work_dir);
    request->is_workflow_step = launch_of(run).run.start != NULL;
    request->task_count = run->task_count;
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

struct log_request log_request_of_look(int64_t uid, const struct snapshot *run)
{
    struct log_request request = {.purpose = LOG_FOR_LOOK, .uid = uid};
    /* Of a heterogeneous job, only the first component has the script. */
    bool is_later_component = span_number(span_of(run->het_offset)) > 0;

    if (run->batch == 1 && !is_later_component)
        log_request_set_run(&request, run);
    return request;
}

bool log_request_has_paths(const struct log_request *request)
{
    return request->paths[0] || request->paths[1];
}

void log_request_free(struct log_request *request)
{
    for (size_t file = 0; file < LOG_FILES; file++)
        text_replace(&request->paths[file], NULL);
    text_replace(&request->work_dir, NULL);
    text_replace(&request->recorded.id, NULL);
}

struct hash128 log_request_key(const struct log_request *request, size_t file)
{
    return hash128_printf("%lld\n%s", (long long)request->uid,
                          request->paths[file] ? request->paths[file] : "");
}
