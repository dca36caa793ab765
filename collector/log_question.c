#include "collector/log_question.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/text.h"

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

void log_request_set_run(struct log_request *request, const struct snapshot *run)
{
    if (is_readable(run->std_err) && !text_equal(run->std_err, run->std_out))
        request->paths[0] = xstrdup(run->std_err);
    if (is_readable(run->std_out))
        request->paths[1] = xstrdup(run->std_out);
    else
        request->paths[1] = snapshot_default_log(run);
    request->started_at = run->start_time == UNKNOWN ? UNKNOWN : civil_to_unix(run->start_time);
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

void log_requests_note_shared(struct log_request *requests, size_t count)
{
    for (struct log_request *own = requests; own < requests + count; own++)
        for (size_t file = 0; file < LOG_FILES; file++)
            own->is_anothers[file] = is_shared(requests, count, own, own->paths[file]);
}

void log_request_free(struct log_request *request)
{
    for (size_t file = 0; file < LOG_FILES; file++)
        text_replace(&request->paths[file], NULL);
}
