#include "collect/log_question.h"

#include <stdlib.h>

#include "common/calendar.h"
#include "common/text.h"

static bool is_readable(const char *path)
{
    return path && path[0] == '/' && strcmp(path, "/dev/null") != 0;
}

/* An id of a digit or two could be in any name by chance, and so must stand alone. */
static bool holds_number(const char *path, const char *number)
{
    for (const char *at = strrchr(path, '/'); number && (at = strstr(at + 1, number));)
        if (!is_digit(at[-1]) && !is_letter(at[-1]) && !is_digit(at[strlen(number)]))
            return true;
    return false;
}

static bool is_runs_own(const struct snapshot *job, const char *path)
{
    return job->restarts <= 0 &&
           (holds_number(path, job->job_id) ||
            (holds_number(path, job->array_job_id) && holds_number(path, job->array_task_id)));
}

bool log_may_be_reused(const struct snapshot *job)
{
    return !snapshot_is_task_range(job) &&
           ((is_readable(job->std_err) && !is_runs_own(job, job->std_err)) ||
            (is_readable(job->std_out) && !is_runs_own(job, job->std_out)));
}

/* Accounting does not tell a job's paths, so for one that was never captured the default is tried.
 */
static char *default_path(const struct snapshot *run)
{
    if (run->std_out || run->batch != 1 || !run->work_dir)
        return NULL;
    return xasprintf("%s/slurm-%s.out", run->work_dir,
                     run->array_job_id ? snapshot_label(run).text : run->job_id);
}

void log_question_set_run(struct log_question *question, const struct snapshot *run)
{
    question->paths[0] = is_readable(run->std_err) && !text_equal(run->std_err, run->std_out)
                             ? xstrdup(run->std_err)
                             : NULL;
    question->paths[1] = is_readable(run->std_out) ? xstrdup(run->std_out) : default_path(run);
    question->started_at = run->start_time == UNKNOWN ? UNKNOWN : civil_to_unix(run->start_time);
    for (size_t file = 0; file < LOG_FILES; file++)
        question->is_runs_own[file] =
            question->paths[file] && is_runs_own(run, question->paths[file]);
}

void log_question_free(struct log_question *question)
{
    for (size_t file = 0; file < LOG_FILES; file++)
        text_replace(&question->paths[file], NULL);
}
