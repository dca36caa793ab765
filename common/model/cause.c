/* Finds a job's row in causes.def. */
#include "common/model/cause.h"

#include <fnmatch.h>
#include <signal.h>

#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/cause_words.h"
#include "common/model/launcher.h"
#include "common/model/launcher_advice.h"
#include "common/model/log_state.h"
#include "common/model/step_end.h"

/* A test gives a number above 0 if it is true of the job. A row's `number` is compared with that
 * number, and {signal} in the row's texts stands for it. */
enum test {
    ALWAYS,
    NEVER_RAN,
    NOT_RUN_AGAIN, /* requeued, and not started since */
    TASK_RANGE,
    EXIT_CODE,
    EXIT_CODE_IN_DOUBT, /* it may be 128 higher */
    SHELL_SIGNAL,       /* an exit code of 128+n: a shell's way to pass on signal n */
    SIGNAL,
    SIGNAL_NEAR_LIMIT,   /* a signal or a SHELL_SIGNAL, of a kind and at a time that --signal would
                            send */
    LIMIT_AND_LOG_CAUSE, /* both SIGNAL_NEAR_LIMIT and LOG_CAUSE */
    LAUNCH_ERROR,        /* one of Slurm's error codes in place of a signal */
    STEP_SIGNAL,
    STEP_FAILED,
    HAS_LIMIT,
    EARLY, /* well before its time limit */
    EARLY_IN_RESERVATION,
    TIME_USED_UP,
    MEMORY_USED_UP,
    WITH_CACHE,
    HELD,
    HELD_FOR_EXIT_CODE, /* by the site's RequeueExitHold */
    PREEMPTED,
    RESERVATION_DELETED,
    LOG_CAUSE,
    OWN_STEP_FAILED, /* it is a workflow's step, and its log says only that this step failed */
    LOG_DIVERGED,    /* LOG_CAUSE, and that is no fatal error */
    ERROR_THEN_HANG, /* LOG_CAUSE, at the end of a run that was `hung` */
    KNOWN_PACE,      /* its log shows how far it had come */
    NODE_FAILED_BEFORE,
    PLAN, /* an enum planned_end */
    SESSION,
    QUIET,      /* no CPU time and no I/O, as against only unused GPUs */
    HUNG,       /* quiet for a good part of its run */
    ONE_CHOICE, /* it waits in one partition, with one QOS */
    STALLED,    /* ONE_CHOICE, and nothing of its owner's has run for a while */
};

enum {
    ANY = 0, /* any number but zero */
    LAST_PLAIN_SIGNAL = 31,
    LAST_SIGNAL = 64,
    LONGEST_PACE_SECONDS = 365 * DAY, /* Slurm's longest time limit */

    /* Flags, as in struct cause. */
    UNTIMED = 1, /* "after 37s" does not follow the phrase */
    NO_LOG = 2,
    FILES_UNOPENED = 4,
    MEMORY = 8,
    NAMES_STEP = 16,
    FROM_LOG = 32,
    NOT_STARTED = UNTIMED | NO_LOG,
};

static const struct cause_row {
    enum event_kind kind;
    enum test test;
    int64_t number;
    const char *reason;
    const char *id;
    const char *name;
    const char *phrase;
    const char *advice;
    int flags;
} causes[] = {
#include "common/model/causes.def"
};

static int64_t shell_signal(const struct snapshot *job)
{
    if (job->exit_code <= 128 || job->exit_code > 128 + LAST_PLAIN_SIGNAL)
        return 0;
    return job->exit_code - 128;
}

static int64_t signal_near_limit(const struct snapshot *job)
{
    int64_t signal = job->signal > 0 ? job->signal : shell_signal(job);
    int64_t left = job->limit_seconds - job->sample.run_seconds;
    bool is_warning = signal == SIGUSR1 || signal == SIGUSR2;
    /* These signals have other senders too, so they must come closer to the limit. */
    bool may_be_warning = signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
                          signal == SIGALRM || signal == SIGXCPU;

    if (job->limit_seconds <= 0 || job->sample.run_seconds == UNKNOWN || left <= 0)
        return 0;
    if (is_warning)
        return left <= MAX(MIN(job->limit_seconds / 2, HOUR), 2 * MINUTE) ? signal : 0;
    return may_be_warning && left <= MIN(job->limit_seconds / 10, 15 * MINUTE) ? signal : 0;
}

/* Slurm looks at time limits twice a minute, and may end a job that much too soon. */
static bool ended_early(const struct snapshot *job)
{
    return job->sample.run_seconds != UNKNOWN &&
           job->sample.run_seconds + MINUTE < job->limit_seconds;
}

static bool is_list(const char *text)
{
    return text && strchr(text, ',');
}

static bool has_one_choice(const struct snapshot *job)
{
    return !is_list(job->partition) && !is_list(job->qos);
}

static bool reason_matches(const char *glob, const struct snapshot *job)
{
    return job->reason && fnmatch(glob, job->reason, FNM_EXTMATCH) == 0;
}

static int64_t tested_number(enum test test, const struct snapshot *job, const struct job *run)
{
    switch (test) {
    case NEVER_RAN:
        return !snapshot_has_run(job);
    case NOT_RUN_AGAIN:
        return job->restarts > 0 && !snapshot_has_run(job);
    case TASK_RANGE:
        return snapshot_is_task_range(job) && !snapshot_has_run(job);
    case EXIT_CODE:
        return job->exit_code;
    case EXIT_CODE_IN_DOUBT:
        return job->exit_code > 0 && job->exit_code_or;
    case SHELL_SIGNAL:
        return shell_signal(job);
    case SIGNAL:
        return job->signal <= LAST_SIGNAL || job->signal == SIGNAL_OUT_OF_MEMORY ? job->signal : 0;
    case SIGNAL_NEAR_LIMIT:
        return signal_near_limit(job);
    case LIMIT_AND_LOG_CAUSE:
        return job->log_cause ? signal_near_limit(job) : 0;
    case LAUNCH_ERROR:
        return job->signal > LAST_PLAIN_SIGNAL && job->sample.run_seconds < MINUTE;
    case STEP_SIGNAL:
        return step_failure_of(job, run).signal;
    case STEP_FAILED:
        return step_has_failed(job, run);
    case HAS_LIMIT:
        return job->limit_seconds;
    case EARLY:
        return ended_early(job);
    case EARLY_IN_RESERVATION:
        return job->reservation && ended_early(job);
    case TIME_USED_UP:
        return job->limit_seconds > 0 && job->sample.run_seconds >= job->limit_seconds;
    case MEMORY_USED_UP:
        return job->memory_bytes > 0 && job->sample.used_memory > job->memory_bytes;
    case WITH_CACHE:
        return MAX(job->sample.memory_covers, 0) & MEMORY_WITH_CACHE;
    case HELD:
        return snapshot_is_held(job);
    case HELD_FOR_EXIT_CODE:
        return text_equal(job->state, "SPECIAL_EXIT") && job->exit_code > 0;
    case PREEMPTED:
        return job->preempted;
    case RESERVATION_DELETED:
        return text_equal(job->state, "RESV_DEL_HOLD") ||
               reason_matches("Reservation*[Dd]eleted", job);
    case LOG_CAUSE:
        return job->log_cause != NULL;
    case OWN_STEP_FAILED:
        return text_equal(job->log_cause, CAUSE_WORKFLOW_STEP) && launch_of(job).run.start;
    case LOG_DIVERGED:
        return text_equal(job->log_cause, CAUSE_DIVERGED);
    case ERROR_THEN_HANG:
        return job->log_cause && log_state_hung_seconds(run, job) > 0;
    case KNOWN_PACE:
        return job->limit_seconds > 0 && run->done_percent != UNKNOWN && run->seconds_left > 0 &&
               run->seconds_left < LONGEST_PACE_SECONDS / 2;
    case NODE_FAILED_BEFORE:
        return text_equal(job->requeue_cause, "NODE_FAIL");
    case PLAN:
        return job->plan;
    case SESSION:
        return job->interactive;
    case QUIET:
        return activity_quiet_seconds(run) > 0 &&
               activity_quiet_seconds(run) >= activity_gpu_unused_seconds(run) / 2;
    case HUNG:
        return activity_shows_hang(run, job->sample.run_seconds);
    case ONE_CHOICE:
        return has_one_choice(job);
    case STALLED:
        return has_one_choice(job) && job->sample.stalled_seconds > 0;
    case ALWAYS:
        break;
    }
    return 1;
}

static const struct cause_row *find_row(enum event_kind kind, const struct snapshot *job,
                                        const struct job *run)
{
    for (const struct cause_row *row = causes; row < causes + ARRAY_SIZE(causes); row++) {
        int64_t number = row->kind == kind ? tested_number(row->test, job, run) : 0;

        if (number > 0 && (row->number == ANY || row->number == number) &&
            (!row->reason || reason_matches(row->reason, job)))
            return row;
    }
    return NULL;
}

static void adapt_to_launcher(struct cause *cause, const struct event *event,
                              const struct cause_row *row)
{
    const struct launcher *launcher = launch_of(&event->snapshot).launcher;
    bool is_unexplained = event->kind == EVENT_FAILED && !cause->advice[0] && !cause->no_log &&
                          (!cause->from_log || row->test == OWN_STEP_FAILED);

    if (!launcher)
        return;
    launcher_reword_advice(&event->snapshot, cause->advice, sizeof(cause->advice));
    if (is_unexplained && launcher->advice.where_to_look)
        snprintf(cause->advice, sizeof(cause->advice), "%s", launcher->advice.where_to_look);
    if (launcher->may_retry && event_kind_in(event->kind, EVENTS_FAILURES) &&
        event->kind != EVENT_CANCELLED)
        cause->outlook = label_printf("%s may retry it.", launcher->title);
}

/* Takes the place of a cause's own advice, which may send the owner to look for a mistake. */
static const char *advice_in_incident(const struct event *event)
{
#define OTHERS_HIT "Other people's jobs were hit too, so the fault is probably the cluster's."
    if (event->kind == EVENT_STUCK)
        return OTHERS_HIT " Once that is fixed: scontrol release {id}";
    if (slurm_state_find(event->snapshot.state)->class != STATE_ENDED)
        return OTHERS_HIT;
    return OTHERS_HIT " Submit it again once that is fixed.";
}

struct cause cause_of(const struct event *event)
{
    const enum event_kind kind = event->kind;
    const struct snapshot *snapshot = &event->snapshot;
    const struct cause_row plain = {.name = event_kinds[kind].name,
                                    .flags = event_kinds[kind].about == ABOUT_END ? 0 : UNTIMED};
    const struct cause_row *row = find_row(kind, snapshot, &event->job);

    if (!row)
        row = &plain;

    int64_t signal = tested_number(row->test, snapshot, &event->job);
    bool from_log = (row->flags & FROM_LOG) != 0;
    struct cause cause = {
        .id = from_log ? snapshot->log_cause : row->id,
        .from_log = from_log,
        .advice_has_facts = from_log && snapshot->log_fact_advice,
        .no_log = (row->flags & NO_LOG) != 0,
        .files_unopened = (row->flags & FILES_UNOPENED) != 0,
        .about_memory =
            (row->flags & MEMORY) ||
            (from_log && span_in_list(span_of(snapshot->log_cause), "out_of_memory,killed")),
        .names_step = (row->flags & NAMES_STEP) != 0,
    };
    char phrase[sizeof(cause.phrase)];

    snprintf(phrase, sizeof(phrase), "%s%s", row->phrase ? row->phrase : event_kinds[kind].phrase,
             row->flags & UNTIMED ? "" : "{after}");
    cause_words_fill_with_signal(row->name, event, signal, cause.name.text,
                                 sizeof(cause.name.text));
    cause_words_fill_with_signal(phrase, event, signal, cause.phrase, sizeof(cause.phrase));

    const char *advice = event->is_in_incident ? advice_in_incident(event) : row->advice;

    if (advice && !cause_words_fill(advice, event, cause.advice, sizeof(cause.advice)))
        cause.advice[0] = '\0';
    adapt_to_launcher(&cause, event, row);
    return cause;
}

bool cause_is_stuck(const struct snapshot *snapshot)
{
    const char *reason = snapshot->reason;

    /* Nearly every pending job has one of these, and need not meet every glob. */
    if (text_equal(snapshot->state, "PENDING") &&
        (!reason || strcmp(reason, "Priority") == 0 || strcmp(reason, "Resources") == 0))
        return false;
    return find_row(EVENT_STUCK, snapshot, &(struct job){0}) != NULL;
}

bool cause_is_user_limit(const struct snapshot *snapshot)
{
    return text_equal(snapshot->state, "PENDING") && has_one_choice(snapshot) &&
           reason_matches(USER_LIMITS, snapshot);
}

bool cause_will_last(const struct snapshot *snapshot)
{
    return snapshot_is_held(snapshot) || cause_is_stuck(snapshot);
}
