/* The sentences of a job's alert on its cause and history. Each is true or absent, and bears on the
 * event. None but the event's own `blocks` holds a job's name or a path, so `minimal` keeps them.
 */
#include "daemon/message/hints.h"
#include "daemon/message/blocked.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/model/cause_words.h"
#include "common/model/implied_end.h"
#include "common/model/launcher.h"
#include "common/model/log_state.h"
#include "common/model/step_end.h"
#include "daemon/message/exit_code.h"
#include "daemon/message/message.h"
#include "daemon/message/situation.h"
#include "daemon/message/usage_hints.h"

enum {
    TRIVIAL_WAIT_SECONDS = 5 * MINUTE
};

/* Reasons that say no more than the state and the exit code. */
#define PLAIN_REASONS                                                                              \
    "@(NonZeroExitCode|RaisedSignal*|TimeLimit|InactiveLimit|OutOfMemory|NodeDown|DeadLine|"       \
    "DependencyNeverSatisfied)"

static bool is_reason_news(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (!job->reason || fnmatch(PLAIN_REASONS, job->reason, FNM_EXTMATCH) == 0)
        return false;
    /* A job that is cancelled keeps whatever reason it last waited for. */
    if (event->kind == EVENT_CANCELLED)
        return !snapshot_has_run(job) && cause_is_stuck(job);
    /* Before 23.02, any signal is called a launch failure. */
    if (strcmp(job->reason, "JobLaunchFailure") == 0 && job->signal > 0)
        return false;
    return event->kind == EVENT_STUCK || event_kind_in(event->kind, EVENTS_FAILURES);
}

static void add_reason(struct lines *hints, const struct event *event)
{
    char line[200];

    if (event->kind == EVENT_FAILED &&
        text_equal(event->snapshot.reason, REASON_REQUEUED_AND_HELD) &&
        cause_words_fill(
            "Slurm has requeued it, and holds it. To run it again: scontrol release {id}", event,
            line, sizeof(line)))
        lines_add(hints, "%s", line);
    else if (is_reason_news(event))
        lines_add(hints, "Slurm's reason%s: %.200s.",
                  event->kind == EVENT_CANCELLED ? " for its wait" : "", event->snapshot.reason);
}

/* Returns true if it has added a line. */
static bool add_step(struct lines *hints, const struct event *event, const struct cause *cause)
{
    const struct snapshot *job = &event->snapshot;
    /* A launcher runs its one srun by itself, so that step's number tells the owner nothing. */
    bool is_owners_step = job->failed_step && !launch_of(job).launcher;
    char line[200];
    bool has_line =
        event->kind == EVENT_FAILED && !cause->names_step &&
        (is_owners_step || job->step_exit_code != job->exit_code ||
         job->step_signal != job->signal) &&
        cause_words_fill(job->failed_step ? "Its {which_step} {step}." : "One of its steps {step}.",
                         event, line, sizeof(line));

    if (has_line)
        lines_add(hints, "%s", line);
    return has_line;
}

/* One example is enough, if both the job's code and its step's are in doubt. */
static void add_exit_code_doubt(struct lines *hints, const struct event *event,
                                const struct cause *cause, bool shows_step)
{
    const struct snapshot job = exit_code_settle(&event->snapshot);

    if (job.exit_code_or && (cause->from_log || text_equal(cause->id, "exit_code")))
        exit_code_add_doubt(hints, job.exit_code, job.exit_code_or);
    else if (shows_step)
        exit_code_add_doubt(hints, step_failure_of(&job, &event->job).exit_code,
                            job.step_exit_code_or);
}

/* Where Slurm's state gives the cause, what the log shows is only mentioned. */
static void add_log_cause(struct lines *hints, const struct event *event, const struct cause *cause)
{
    const int64_t kinds = EVENT_BIT(EVENT_TIMEOUT) | EVENT_BIT(EVENT_CANCELLED) |
                          EVENT_BIT(EVENT_COMPLETED) | EVENT_BIT(EVENT_REQUEUED);
    const char *id = event->snapshot.log_cause;
    const char *words = "Its log ends in an error: it {log_summary}.";
    char line[400];

    if (!id || cause->from_log || !event_kind_in(event->kind, kinds))
        return;
    if (event->kind == EVENT_REQUEUED)
        words = "The run before {log_summary}.";
    else if (text_equal(id, CAUSE_DIVERGED))
        words = "Before that, it {log_summary}.";
    if (cause_words_fill(words, event, line, sizeof(line)))
        lines_add(hints, "%s", line);
}

static void add_particulars(struct lines *hints, const struct event *event,
                            const struct cause *cause)
{
    const int64_t node_faults =
        EVENT_BIT(EVENT_NODE_FAIL) | EVENT_BIT(EVENT_BOOT_FAIL) | EVENT_BIT(EVENT_REQUEUED);
    const struct snapshot *job = &event->snapshot;

    add_log_cause(hints, event, cause);

    bool shows_step = add_step(hints, event, cause) || cause->names_step;

    add_exit_code_doubt(hints, event, cause, shows_step);
    add_reason(hints, event);
    if (event->kind == EVENT_STARTED && job->limit_seconds > 0)
        lines_add(hints, "The time limit is %s.", duration_label(job->limit_seconds).text);
    if (job->failed_node && event_kind_in(event->kind, node_faults))
        lines_add(hints, "The node that failed: %.200s.", job->failed_node);
    if (!runs_the_script(job) && event_kind_in(event->kind, EVENTS_FAILURES) && !cause->no_log)
        lines_add(hints, "The script and its log belong to component %.20s+0.", job->het_job_id);
    /* The title names only the first dependency that failed. */
    if (text_equal(cause->id, "dependency") && job->dependency && strpbrk(job->dependency, ",?"))
        lines_add(hints, "Dependency: %s.", job->dependency);
}

static void add_wait(struct lines *hints, const struct event *event)
{
    const int64_t kinds = (EVENTS_ENDS & ~EVENT_BIT(EVENT_CANCELLED)) | EVENT_BIT(EVENT_STARTED);
    int64_t wait = snapshot_queue_seconds(&event->snapshot);

    if (wait >= TRIVIAL_WAIT_SECONDS && event_kind_in(event->kind, kinds))
        lines_add(hints, "Waited %s in the queue.", duration_label(wait).text);
}

static void add_restarts(struct lines *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    bool requeued = event->kind == EVENT_REQUEUED;

    if (job->cron == 1 && event_kind_in(event->kind, EVENTS_FAILURES) &&
        event->kind != EVENT_CANCELLED)
        lines_add(hints, "This was one run of a scrontab job.");
    /* Every run of a scrontab job counts as a restart. A loop's title has said it all. */
    if (job->restarts <= 0 || job->cron == 1 ||
        (event->kind == EVENT_RESTART_LOOP && job->restarts == event->job.crashed_runs))
        return;
    if (job->left_nodes)
        lines_add(hints, "It left %.200s.", job->left_nodes);
    /* Until the job runs again, Slurm shows the exit code of the run before. */
    if (requeued && !snapshot_has_run(job) && job->exit_code > 0)
        lines_add(hints, "The run before exited with code %s.",
                  exit_code_label(job->exit_code, job->exit_code_or).text);
    if (job->restarts > 1)
        lines_add(hints, "It has been requeued %" PRId64 " times.", job->restarts);
    else if (!requeued && snapshot_has_run(job))
        lines_add(hints, "It has been requeued once.");
}

static struct label ordinal_label(int64_t number)
{
    static const char *const words[] = {[2] = "Second", "Third",   "Fourth", "Fifth",
                                        "Sixth",        "Seventh", "Eighth", "Ninth"};
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    bool regular = number % 10 > 3 || number % 100 / 10 == 1;

    if (number < (int64_t)ARRAY_SIZE(words))
        return label_printf("%s", words[number]);
    return label_printf("%" PRId64 "%s", number, endings[regular ? 0 : number % 10]);
}

static void add_failure_count(struct lines *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    int64_t offset;

    if (event->failure_count < 2 || event->is_in_incident || job->end_time == UNKNOWN)
        return;

    int64_t observed = civil_from_unix(event->observed_at);
    struct label ordinal = ordinal_label(event->failure_count);

    if (job->zone && zone_offset(span_of(job->zone), &offset))
        observed = event->observed_at + offset;
    if (observed / DAY == job->end_time / DAY)
        lines_add(hints, "%s failure of this script today.", ordinal.text);
    else
        lines_add(hints, "%s failure of this script on %s.", ordinal.text,
                  civil_date_label(job->end_time).text);
}

static void add_time_held(struct lines *hints, const struct event *event)
{
    char line[200];

    if (event_kind_in(event->kind, EVENTS_FAILURES) &&
        cause_words_fill("It held {holding} for {hung_for} after the error.", event, line,
                         sizeof(line)))
        lines_add(hints, AS_OURS("%s"), line);
}

void hints_write_advice(struct line *line, const struct cause *cause)
{
    if (cause->advice_has_facts)
        line_printf(line, "%s", cause->advice);
    else
        line_printf(line, AS_OURS("%s"), cause->advice);
}

void hints_add_advice(struct lines *hints, const struct cause *cause)
{
    struct line line = {0};

    hints_write_advice(&line, cause);
    if (cause->outlook.text[0])
        line_printf_item(&line, " ", AS_OURS("%s"), cause->outlook.text);
    lines_take(hints, &line);
}

void hints_compose(struct lines *hints, const struct event *event, const struct cause *cause)
{
    situation_add(hints, event);
    add_time_held(hints, event);
    hints_add_advice(hints, cause);
    blocked_add_lines(hints, event, false);
    add_particulars(hints, event, cause);
    usage_hints_add(hints, event, cause);
    add_wait(hints, event);
    add_restarts(hints, event);
    add_failure_count(hints, event);
}
