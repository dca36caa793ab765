#include "daemon/message/job_title.h"

#include "common/base/text.h"
#include "common/model/launcher.h"
#include "daemon/message/message.h"

enum {
    MAX_STEP_BYTES = 44,
    MAX_SAMPLE_BYTES = 32,
};

static struct label span_label(struct span span, size_t max_bytes)
{
    char *text = xstrndup(span.start, span_length(span));
    struct label label = short_label(text, max_bytes);

    free(text);
    return label;
}

/* The names of a pipeline's steps begin alike, so it is the start of a long one that is cut. */
static struct label step_label(struct span step)
{
    if (span_length(step) <= MAX_STEP_BYTES)
        return span_label(step, MAX_STEP_BYTES);

    struct span last = {step.end - MAX_STEP_BYTES + strlen("…"), step.end};
    const char *underscore = span_find_byte(last, '_');

    if (!underscore)
        return span_label(step, MAX_STEP_BYTES);
    last.start = underscore;
    return label_printf("…%s", span_label(last, MAX_STEP_BYTES).text);
}

struct label job_title(const struct snapshot *job)
{
    struct launch launch = launch_of(job);

    if (!launch.launcher)
        return span_label(snapshot_title(job), MAX_NAME_BYTES);
    if (!launch.step.start || span_is(launch.step, launch.launcher->title))
        return label_printf("%s job", launch.launcher->title);
    return label_printf("%s %s %s", launch.launcher->title, launch.step_noun,
                        step_label(launch.step).text);
}

char *job_title_with_sample(const struct snapshot *job)
{
    struct launch launch = launch_of(job);

    if (!launch.sample.start)
        return xstrdup(job_title(job).text);
    return xasprintf("%s (%s %s)", job_title(job).text, launch.launcher->sample_noun,
                     span_label(launch.sample, MAX_SAMPLE_BYTES).text);
}

/* A workflow's summary looks like one of its jobs, but has no id. */
static bool shows_sample(const struct snapshot *job, bool minimal)
{
    return !minimal && job->job_id && launch_of(job).sample.start;
}

static struct label id_label(const struct snapshot *job)
{
    return short_label(snapshot_label(job).text, MAX_NAME_BYTES);
}

char *job_subject(const struct snapshot *job, const char *noun, bool minimal)
{
    struct label title = job_title(job);

    if (shows_sample(job, minimal))
        return job_title_with_sample(job);
    if (minimal || !title.text[0])
        return xasprintf("%s %s", noun, id_label(job).text);
    return xasprintf("%s (%s)", title.text, id_label(job).text);
}

struct label job_id_beside_subject(const struct snapshot *job, bool minimal)
{
    if (!shows_sample(job, minimal))
        return (struct label){""};
    return label_printf("job %s", id_label(job).text);
}
