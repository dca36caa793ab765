/* Finds a job's row in causes.def, and fills in its words. */
#include "common/model/cause.h"

#include <fnmatch.h>
#include <signal.h>

#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/cause_words.h"
#include "common/model/slurm_state.h"

/* Each gives a number above 0 if it holds. That is what a row's `number` is compared with, and what
 * its texts mean by {signal}. */
enum test {
    ALWAYS,
    NEVER_RAN,
    NOT_RUN_AGAIN, /* requeued, and not started since */
    TASK_RANGE,
    EXIT_CODE,
    SHELL_SIGNAL, /* an exit code of 128+n: a shell's way to pass on signal n */
    SIGNAL,
    SIGNAL_NEAR_LIMIT, /* either of those, of a kind and at a time that --signal would send */
    LAUNCH_ERROR,      /* another of Slurm's error codes */
    STEP_SIGNAL,
    STEP_FAILED,
    HAS_LIMIT,
    EARLY, /* well before its time limit */
    EARLY_IN_RESERVATION,
    TIME_USED_UP,
    MEMORY_USED_UP,
    WITH_CACHE,
    HELD,
    PREEMPTED,
    RESERVATION_DELETED,
    LOG_CAUSE,
    NODE_FAILED_BEFORE,
    QUIET,      /* no CPU time and no I/O; or else only its GPUs are unused */
    HUNG,       /* quiet for a good part of its run */
    ONE_CHOICE, /* it waits in one partition, with one QOS */
};

enum {
    ANY = 0, /* any number but zero */
    LAST_PLAIN_SIGNAL = 31,
    LAST_SIGNAL = 64,

    /* Flags, as in struct cause. */
    UNTIMED = 1, /* "after 37s" does not follow the phrase */
    NO_LOG = 2,
    FILES_UNOPENED = 4,
    MEMORY = 8,
    NAMES_STEP = 16,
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
    return job->exit_code > 128 && job->exit_code <= 128 + LAST_PLAIN_SIGNAL ? job->exit_code - 128
                                                                             : 0;
}

static int64_t signal_near_limit(const struct snapshot *job)
{
    int64_t signal = job->signal > 0 ? job->signal : shell_signal(job);
    int64_t left = job->limit_seconds - job->sample.run_seconds;
    bool is_warning = signal == SIGUSR1 || signal == SIGUSR2;
    /* These have other senders too, so they must come closer to the limit. */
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
    case SHELL_SIGNAL:
        return shell_signal(job);
    case SIGNAL:
        return job->signal <= LAST_SIGNAL || job->signal == SIGNAL_OUT_OF_MEMORY ? job->signal : 0;
    case SIGNAL_NEAR_LIMIT:
        return signal_near_limit(job);
    case LAUNCH_ERROR:
        return job->signal > LAST_PLAIN_SIGNAL && job->sample.run_seconds < MINUTE;
    case STEP_SIGNAL:
        return job->step_signal;
    case STEP_FAILED:
        return job->step_exit_code > 0 || job->step_signal > 0;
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
    case PREEMPTED:
        return job->preempted;
    case RESERVATION_DELETED:
        return text_equal(job->state, "RESV_DEL_HOLD") ||
               reason_matches("Reservation*[Dd]eleted", job);
    case LOG_CAUSE:
        return job->log_cause != NULL;
    case NODE_FAILED_BEFORE:
        return text_equal(job->requeue_cause, "NODE_FAIL");
    case QUIET:
        return activity_quiet_seconds(run) > 0 &&
               activity_quiet_seconds(run) >= activity_gpu_unused_seconds(run) / 2;
    case HUNG:
        return activity_quiet_seconds(run) >= MAX(MIN(job->sample.run_seconds / 4, HOUR), MINUTE);
    case ONE_CHOICE:
        return !is_list(job->partition) && !is_list(job->qos);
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

struct cause cause_of(const struct event *event)
{
    const enum event_kind kind = event->kind;
    const struct snapshot *snapshot = &event->snapshot;
    const struct cause_row plain = {.name = event_kinds[kind].name,
                                    .flags = event_kinds[kind].about == ABOUT_END ? 0 : UNTIMED};
    const struct cause_row *row = find_row(kind, snapshot, &event->job);

    row = row ? row : &plain;

    struct cause_facts facts = {event, tested_number(row->test, snapshot, &event->job)};
    struct cause cause = {
        .id = row->test == LOG_CAUSE ? snapshot->log_cause : row->id,
        .from_log = row->test == LOG_CAUSE,
        .no_log = (row->flags & NO_LOG) != 0,
        .files_unopened = (row->flags & FILES_UNOPENED) != 0,
        .about_memory = (row->flags & MEMORY) ||
                        (row->test == LOG_CAUSE &&
                         span_in_list(span_of(snapshot->log_cause), "out_of_memory,killed")),
        .names_step = (row->flags & NAMES_STEP) != 0,
    };
    char phrase[sizeof(cause.phrase)];

    snprintf(phrase, sizeof(phrase), "%s%s", row->phrase ? row->phrase : event_kinds[kind].phrase,
             row->flags & UNTIMED ? "" : "{after}");
    cause_words_fill(row->name, &facts, cause.name.text, sizeof(cause.name.text));
    cause_words_fill(phrase, &facts, cause.phrase, sizeof(cause.phrase));
    if (row->advice && !cause_words_fill(row->advice, &facts, cause.advice, sizeof(cause.advice)))
        cause.advice[0] = '\0';
    return cause;
}

bool cause_is_stuck(const struct snapshot *snapshot)
{
    const char *reason = snapshot->reason;

    /* Nearly every pending job has one of these, and need not meet every glob. */
    if (text_equal(snapshot->state, "PENDING") &&
        (!reason || strcmp(reason, "Priority") == 0 || strcmp(reason, "Resources") == 0))
        return false;
    return find_row(EVENT_STUCK, snapshot, NULL) != NULL;
}

bool cause_will_last(const struct snapshot *snapshot)
{
    return snapshot_is_held(snapshot) || cause_is_stuck(snapshot);
}
