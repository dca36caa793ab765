#include "daemon/message/workflow.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/model/launcher.h"
#include "common/model/workflow_outcome.h"
#include "daemon/message/event_lists.h"
#include "daemon/message/incident_alert.h"

enum {
    /* For a service that has no room for more. The rest of its message lists the jobs. */
    BRIEF_STEPS = 4,
    BRIEF_SAMPLES = 2,
};

static const char *const retry_headings[RETRY_COUNT] = {
    [RETRY_NONE] = "Not completed",
    [RETRY_LIVE] = "Being retried",
    [RETRY_PERHAPS] = "Perhaps completed by a retry",
    [RETRY_COMPLETED] = "Completed by a retry",
};

/* The last part of the folder that the workflow runs in, or "". That is the run itself, if the run
 * is a folder that does not lie within the job's. */
static struct label folder_of(const struct snapshot *job, struct span run)
{
    const char *work_dir = job->work_dir ? job->work_dir : "";
    bool is_run = span_starts(run, "/") && !(*work_dir && span_starts(run, work_dir));
    char *folder = is_run ? xstrndup(run.start, span_length(run)) : xstrdup(work_dir);
    const char *slash = strrchr(folder, '/');
    struct label name = short_label(slash ? slash + 1 : folder, MAX_WORD_BYTES);

    free(folder);
    return name;
}

static void add_counts(struct buffer *out, const struct workflow_outcome *outcome)
{
    const char *noun = outcome->counts_jobs ? "job" : "step";
    int64_t failed = outcome->failed;

    if (failed == 0) {
        buffer_printf(out, "%" PRId64 " %s%s cancelled", outcome->cancelled, noun,
                      text_plural(outcome->cancelled));
    } else if (workflow_outcome_is_clear(outcome) && failed == 1) {
        buffer_printf(out, "a retry has completed the %s that failed", noun);
    } else if (workflow_outcome_is_clear(outcome) && failed == 2) {
        buffer_printf(out, "retries have completed both %ss that failed", noun);
    } else if (workflow_outcome_is_clear(outcome)) {
        buffer_printf(out, "retries have completed all %" PRId64 " %ss that failed", failed, noun);
    } else {
        buffer_printf(out, "%" PRId64 " %s%s failed", failed, noun, text_plural(failed));
        add_count(out, outcome->completed, "since completed by a retry");
        add_count(out, outcome->perhaps_completed, "perhaps completed by a retry");
        add_count(out, outcome->retrying, "being retried");
        add_count(out, outcome->cancelled, "more cancelled");
    }
}

char *workflow_title(const struct event *summary, bool minimal)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    struct launch launch = launch_of(&summary->snapshot);
    struct label folder = folder_of(&summary->snapshot, launch.run);
    struct buffer out = {0};

    buffer_printf(&out, "%s run", launch.launcher ? launch.launcher->title : "Workflow");
    if (!minimal && folder.text[0])
        buffer_printf(&out, " in %s", folder.text);
    buffer_add(&out, ": ");
    add_counts(&out, &outcome);
    if (outcome.is_live)
        buffer_add(&out, "; the run goes on");
    workflow_outcome_free(&outcome);
    return buffer_take(&out);
}

enum tone workflow_tone(const struct event *summary)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    bool is_open_to_hope =
        outcome.completed + outcome.perhaps_completed + outcome.retrying == outcome.failed;

    workflow_outcome_free(&outcome);
    if (summary->kind == EVENT_WORKFLOW_SUMMARY && is_open_to_hope)
        return TONE_WARNING;
    return event_kinds[summary->kind].tone;
}

static void add_more(struct line *line, int64_t more)
{
    if (more > 0)
        line_printf(line, " and %" PRId64 " more", more);
}

/* "rule align (samples S7, S8): ". */
static void add_name(struct line *line, const struct failed_step *step, const struct event *summary)
{
    const struct launcher *launcher = launch_of(&summary->snapshot).launcher;
    int64_t most = summary->is_brief ? BRIEF_SAMPLES : INT64_MAX;
    int64_t named = 0;

    if (!step->step)
        return;
    line_printf(line, AS_OURS("%s") " %s", step->step_noun,
                short_label(step->step, MAX_NAME_BYTES).text);
    if (step->samples)
        line_printf(line, " (");
    if (step->samples && launcher && launcher->sample_noun)
        line_printf(line, AS_OURS("%s%s "), launcher->sample_noun, text_plural(step->sample_count));
    for (struct span rest = span_of(step->samples); rest.start && named < most; named++) {
        struct span sample = span_split(&rest, '\n');

        line_printf(line, AS_OURS("%s") "%.*s", named > 0 ? ", " : "", (int)span_length(sample),
                    sample.start);
    }
    add_more(line, step->sample_count - named);
    line_printf(line, AS_OURS("%s: "), step->samples ? ")" : "");
}

/* ", jobs 101,104-106". */
static void add_jobs(struct line *line, const struct failed_step *step)
{
    struct ranges ids = {0};
    struct buffer list = {0};

    for (struct span rest = span_of(step->job_ids); rest.start;) {
        struct span id = span_split(&rest, '\n');

        ranges_add(&ids, label_printf("%.*s", (int)span_length(id), id.start).text, false);
    }

    int64_t named = (int64_t)ranges_count(&ids);

    ranges_write(&ids, &list, LIST_LINE_BYTES);
    line_printf(line, ", job" AS_OURS("%s") " %s", text_plural(step->job_count),
                buffer_text(&list));
    add_more(line, step->job_count - named);
    buffer_free(&list);
}

/* "Job 101 could not import einops.", if the reader may know that. */
static void add_example(struct line *line, const struct failed_step *step, enum fact_access access)
{
    struct array_cause cause = {.facts = step->facts, .example = step->example};
    char *example = step->example ? array_cause_example(&cause, access) : NULL;

    if (example)
        line_printf(line, " Job %s %s.", step->newest_job, example);
    free(example);
}

static void add_step(struct lines *hints, const struct failed_step *step,
                     const struct event *summary, bool minimal)
{
    struct line line = {0};

    line_printf(&line, AS_OURS("%s: "), retry_headings[step->retry]);
    if (!minimal)
        add_name(&line, step, summary);
    line_printf(&line, "%s", short_label(step->cause, MAX_WORD_BYTES).text);
    if (!summary->is_brief)
        add_jobs(&line, step);
    line_printf(&line, ".");
    if (!summary->is_brief)
        add_example(&line, step, summary->fact_access);
    lines_take(hints, &line);
}

void workflow_add_steps(struct lines *hints, const struct event *summary, bool minimal)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    int64_t others = outcome.other_jobs;

    for (size_t i = 0; i < outcome.step_count; i++) {
        if (summary->is_brief && i >= BRIEF_STEPS)
            others += outcome.steps[i].job_count;
        else
            add_step(hints, &outcome.steps[i], summary, minimal);
    }
    if (others > 0)
        lines_add(hints,
                  "The steps of %" PRId64 " more failed job" AS_OURS("%s") " do not fit here.",
                  others, text_plural(others));
    incident_alert_add_for_steps(hints, summary);
    if (outcome.perhaps_completed > 0)
        lines_add(hints, "Later jobs have completed, but Slurm does not show whether they were "
                         "retries or other samples.");
    workflow_outcome_free(&outcome);
}

void workflow_add_log(struct lines *places, const struct event *summary)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    const char *log = useful_path(&summary->snapshot, summary->snapshot.std_out);

    if (outcome.log_job && log)
        lines_add(places, "Log of %s: " AS_PATH("%s"), outcome.log_job, log);
    workflow_outcome_free(&outcome);
}

/* The step whose line gives the job's id, or NULL. */
static const struct failed_step *find_step(const struct workflow_outcome *outcome,
                                           const char *job_id)
{
    for (size_t i = 0; i < outcome->step_count; i++)
        for (struct span rest = span_of(outcome->steps[i].job_ids); rest.start;)
            if (span_is(span_split(&rest, '\n'), job_id))
                return &outcome->steps[i];
    return NULL;
}

static bool is_failure_of(const struct event *event, const struct event *summary, struct span run)
{
    if (!event_kind_in(event->kind, STEP_FAILURES) || event->snapshot.array_job_id ||
        !text_equal(event->cluster, summary->cluster) ||
        !text_equal(event->snapshot.user, summary->snapshot.user))
        return false;

    struct span own = launch_of(&event->snapshot).run;

    return own.start && span_length(own) == span_length(run) &&
           memcmp(own.start, run.start, span_length(run)) == 0;
}

const struct event *workflow_find_summary(const struct event_list *events)
{
    const struct event *summary = NULL;

    for (size_t i = 0; i < events->count && !summary; i++)
        if (events->items[i]->text.steps)
            summary = events->items[i];
    if (!summary)
        return NULL;

    struct span run = launch_of(&summary->snapshot).run;

    /* A failure that came after the summary would make its title untrue. */
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i] != summary && (events->items[i]->sequence > summary->sequence ||
                                            !is_failure_of(events->items[i], summary, run)))
            return NULL;
    return summary;
}

struct event_list workflow_unnamed(const struct event *summary, const struct event_list *events)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    struct event_list unnamed = {.items = xcalloc(events->count, sizeof(struct event *))};

    for (size_t i = 0; i < events->count; i++) {
        struct event *event = events->items[i];

        if (event != summary && (summary->is_brief || event->is_counted ||
                                 !find_step(&outcome, event->snapshot.job_id)))
            unnamed.items[unnamed.count++] = event;
    }
    workflow_outcome_free(&outcome);
    return unnamed;
}

struct event_list workflow_unfinished(const struct event *summary, const struct event_list *events)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    struct event_list found = {.items = xcalloc(events->count, sizeof(struct event *))};

    for (size_t step = 0; step < outcome.step_count; step++)
        for (size_t i = 0; i < events->count && outcome.steps[step].retry == RETRY_NONE; i++)
            if (text_equal(events->items[i]->snapshot.job_id, outcome.steps[step].newest_job))
                found.items[found.count++] = events->items[i];
    workflow_outcome_free(&outcome);
    return found;
}
