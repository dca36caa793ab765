#include "daemon/jobs/same_work.h"

#include <inttypes.h>

#include "common/base/text.h"

static int64_t job_of_spool_file(struct span script)
{
    const char *folder = span_find_last(script, "/job");

    if (!folder)
        return UNKNOWN;

    struct span rest = {folder + strlen("/job"), script.end};
    int64_t id = span_take_number(&rest);

    return span_is(rest, "/slurm_script") ? id : UNKNOWN;
}

int64_t same_work_copied_job(const struct snapshot *job)
{
    return job_of_spool_file(snapshot_script(job));
}

char *same_work_key_of_copy(const struct snapshot *job, int64_t original)
{
    return xasprintf("%s\ncopy of %" PRId64, job->user, original);
}

char *same_work_key(const struct snapshot *job)
{
    if (!job->command)
        return xasprintf("%s\nnamed %s\n%" PRId64, job->user, job->name, job->limit_seconds);

    struct span script = snapshot_script(job);
    int64_t original = job_of_spool_file(script);
    bool is_relative = *script.start != '/' && job->work_dir;

    if (original != UNKNOWN)
        return same_work_key_of_copy(job, original);
    if (span_starts(script, "./"))
        script.start += strlen("./");
    if (is_relative)
        return xasprintf("%s\n%s/%.*s", job->user, job->work_dir, (int)span_length(script),
                         script.start);
    return xasprintf("%s\n%.*s", job->user, (int)span_length(script), script.start);
}

const char *same_work_arguments(const struct snapshot *job)
{
    return job->command ? snapshot_script(job).end : "";
}

/* Legs are often numbered, as in "md1" and "md2". */
static bool differ_only_in_numbers(const char *one, const char *other)
{
    if (!one || !other)
        return one == other;
    for (;; one++, other++) {
        one += strspn(one, "0123456789");
        other += strspn(other, "0123456789");
        if (!*one || *one != *other)
            return *one == *other;
    }
}

/* A next leg may add an argument, such as --resume. Slurm names a copy of a script for the copy. */
bool same_work_is_done_by(const struct snapshot *leg, const struct snapshot *next)
{
    struct span arguments = span_of(same_work_arguments(next));
    const char *earlier = same_work_arguments(leg);

    if (!span_starts(arguments, earlier) || !strchr(" ", arguments.start[strlen(earlier)]))
        return false;
    return same_work_copied_job(next) != UNKNOWN || (text_equal(next->work_dir, leg->work_dir) &&
                                                     differ_only_in_numbers(next->name, leg->name));
}
