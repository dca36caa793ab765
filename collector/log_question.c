#include "collector/log_question.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/text.h"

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

void log_question_set_run(struct log_question *question, const struct snapshot *run)
{
    question->paths[0] = is_readable(run->std_err) && !text_equal(run->std_err, run->std_out)
                             ? xstrdup(run->std_err)
                             : NULL;
    question->paths[1] =
        is_readable(run->std_out) ? xstrdup(run->std_out) : snapshot_default_log(run);
    question->started_at = run->start_time == UNKNOWN ? UNKNOWN : civil_to_unix(run->start_time);
    question->ended_at = run->end_time == UNKNOWN ? UNKNOWN : civil_to_unix(run->end_time);
    for (size_t file = 0; file < LOG_FILES; file++)
        question->is_runs_own[file] =
            question->paths[file] && is_runs_own(run, question->paths[file]);
}

/* It started later; or it failed beside a run that did not. */
static bool has_last_word(const struct log_question *other, const struct log_question *own)
{
    return own->started_at != UNKNOWN &&
           (other->started_at > own->started_at ||
            (other->failed && !own->failed && other->ended_at >= own->started_at));
}

static bool is_shared(const struct log_question *questions, size_t count,
                      const struct log_question *own, const char *path)
{
    for (const struct log_question *other = questions; path && other < questions + count; other++)
        if (other->uid == own->uid && has_last_word(other, own) &&
            (text_equal(other->paths[0], path) || text_equal(other->paths[1], path)))
            return true;
    return false;
}

void log_questions_note_shared(struct log_question *questions, size_t count)
{
    for (struct log_question *own = questions; own < questions + count; own++)
        for (size_t file = 0; file < LOG_FILES; file++)
            own->is_anothers[file] = is_shared(questions, count, own, own->paths[file]);
}

void log_question_free(struct log_question *question)
{
    for (size_t file = 0; file < LOG_FILES; file++)
        text_replace(&question->paths[file], NULL);
}
