#include "collector/findings.h"

#include <inttypes.h>
#include <pwd.h>

#include "collector/exit_codes.h"
#include "collector/listing.h"
#include "common/base/text.h"

static bool has_ended(const struct snapshot *job)
{
    return slurm_state_find(job->state)->class == STATE_ENDED;
}

static void add_finding(struct buffer *out, enum finding finding, struct span value)
{
    char *text = xstrndup(value.start ? value.start : "", span_length(value));

    neutralise_finding(finding, text, out);
    free(text);
}

static void add_canceller(struct buffer *out, const struct snapshot *job, int64_t owner,
                          int64_t uid)
{
    struct label number = label_printf("%" PRId64, uid);
    const char *name = job->user;

    if (uid != owner) {
        const struct passwd *user = getpwuid((uid_t)uid);

        name = user ? user->pw_name : number.text;
    }
    neutralise_finding(FINDING_CANCELLED_BY, name, out);
}

static void add_steps(struct buffer *out, const struct snapshot *job, const struct sacct_runs *runs,
                      const struct sacct_run *run)
{
    struct step_verdict steps = exit_codes_judge_steps(run, sacct_run_before(runs, run), job);
    struct label code = label_printf("%" PRId64 ":%" PRId64, steps.end.code, steps.end.signal);
    struct label alternative = label_printf("%" PRId64, steps.end.alternative);

    add_finding(out, FINDING_FAILED_STEP, steps.failed_step);
    if (steps.outweighs_slurm)
        add_finding(out, FINDING_STEP_EXIT_CODE, span_of(code.text));
    if (steps.end.alternative != UNKNOWN)
        add_finding(out, FINDING_STEP_EXIT_CODE_OR, span_of(alternative.text));
}

static void add_run(struct buffer *out, const struct snapshot *job, int64_t owner,
                    const struct sacct_runs *runs, const struct sacct_run *run)
{
    if (!has_ended(job)) {
        add_finding(out, FINDING_REQUEUE_CAUSE, run->state);
        add_finding(out, FINDING_LEFT_NODES, sacct_run_row(run).nodes);
        return;
    }

    struct usage usage = sacct_run_usage(run);

    usage_write(&usage, out);
    add_steps(out, job, runs, run);
    if (run->cancelled_by != UNKNOWN && text_equal(job->state, "CANCELLED"))
        add_canceller(out, job, owner, run->cancelled_by);
}

const struct sacct_run *findings_ended_run(const struct sacct_runs *runs,
                                           const struct snapshot *job)
{
    int64_t id = span_number(span_of(job->job_id));
    const struct sacct_run *run = sacct_find(runs, id, span_of(job->submitted_at));

    if (has_ended(job))
        return run;
    if (run && span_is(run->columns[SACCT_SUBMITTED], job->submitted_at))
        return sacct_run_before(runs, run);
    /* A run that is not eligible yet has no row, and nor has one that follows a resize. So the
     * job's last row is the requeued run. */
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].id == id)
            run = &runs->items[i];
    return run;
}

/* A job can stay COMPLETING for ever, and only accounting shows by then who has cancelled it. */
static bool add_early_canceller(struct buffer *out, const struct snapshot *job, int64_t owner,
                                const struct sacct_runs *runs)
{
    const struct sacct_run *run =
        sacct_find(runs, span_number(span_of(job->job_id)), span_of(job->submitted_at));

    if (!run || span_is(run->state, "RUNNING"))
        return false;
    if (run->cancelled_by != UNKNOWN)
        add_canceller(out, job, owner, run->cancelled_by);
    return true;
}

bool findings_add_accounting(const struct snapshot *job, int64_t owner,
                             const struct sacct_runs *runs, struct buffer *out)
{
    if (text_equal(job->state, "COMPLETING"))
        return add_early_canceller(out, job, owner, runs);

    const struct sacct_run *run = findings_ended_run(runs, job);

    if (!run || !run->is_final)
        return false;
    add_run(out, job, owner, runs, run);
    return true;
}

static void add_cause(const struct signatures *signatures, enum log_reading level,
                      const struct log_cause *log, struct buffer *out)
{
    if (log->signature >= 0) {
        const struct signature *found = &signatures->items[log->signature];

        neutralise_finding(FINDING_CAUSE, found->id, out);
        neutralise_finding(FINDING_CAUSE_NAME, found->name, out);
        neutralise_finding(FINDING_CAUSE_SUMMARY, found->summary, out);
        neutralise_finding(FINDING_CAUSE_ADVICE, found->advice, out);
        if (found->is_shared)
            neutralise_finding(FINDING_CAUSE_SHARED, "yes", out);
    }
    if (level < LOGS_FACTS)
        return;
    neutralise_finding(FINDING_FACTS, log->facts, out);
    neutralise_finding(FINDING_FACT_SUMMARY, log->fact_summary, out);
    neutralise_finding(FINDING_FACT_ADVICE, log->fact_advice, out);
    if (level < LOGS_QUOTE)
        return;
    neutralise_finding(FINDING_CAUSE_LINE, log->quote, out);
    for (size_t i = 0; i < log->excerpt.count; i++)
        neutralise_finding(FINDING_EXCERPT, log->excerpt.lines[i], out);
}

void findings_add_log(const struct signatures *signatures, enum log_reading level,
                      const struct log_findings *log, struct buffer *out)
{
    struct usage usage = usage_none();

    add_cause(signatures, level, &log->cause, out);
    if (level < LOGS_FACTS)
        return;
    usage.log.percent = log->progress.percent;
    usage.log.seconds_left = log->progress.seconds_left;
    usage_write(&usage, out);
}

/* A log is read a moment after the entry's capture, so it may have been written since. */
static int64_t age_of(int64_t moment, time_t captured_at)
{
    return moment == UNKNOWN ? UNKNOWN : MAX(captured_at - moment, 0);
}

void findings_add_cause_age(const struct log_findings *log, time_t captured_at, struct buffer *out)
{
    struct usage usage = usage_none();

    if (log->cause.signature != UNKNOWN)
        usage.log.cause_age = age_of(log->status.cause_at, captured_at);
    usage_write(&usage, out);
}

void findings_add_look(const struct signatures *signatures, enum log_reading level,
                       struct look_findings look, struct buffer *out)
{
    struct usage usage = usage_none();

    if (look.status->bytes == UNKNOWN)
        return;
    usage.log.bytes = look.status->bytes;
    usage.log.age = age_of(look.status->written_at, look.captured_at);
    usage.log.work_age = age_of(look.status->worked_at, look.captured_at);
    if (look.cause) {
        usage.log.cause_age = age_of(look.status->cause_at, look.captured_at);
        if (look.run_seconds != UNKNOWN)
            usage.log.cause_age = MIN(usage.log.cause_age, look.run_seconds);
        if (log_status_has_lost_rank(look.status))
            usage.log.rank_gone = 1;
    }
    usage_write(&usage, out);
    if (look.cause)
        add_cause(signatures, level, look.cause, out);
}
