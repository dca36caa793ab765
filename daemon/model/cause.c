/* To teach jobherald a cause, add a row to `causes`, above any more general one. */
#include "model/cause.h"

#include <fnmatch.h>

#include "common/buffer.h"

/* What a row's `number` is compared with, and what its texts mean by {n} and {signal}. */
enum test {
    ALWAYS,
    NEVER_RAN,
    NOT_RUN_AGAIN, /* requeued, and not started since */
    EXIT_CODE,
    SHELL_SIGNAL, /* an exit code of 128+n: a shell's way to pass on signal n */
    SIGNAL,
    STEP_SIGNAL,
    STEP_EXIT_CODE,
    MEMORY_USED_UP,
    TIME_USED_UP,
};

enum {
    ANY = 0, /* any number but zero */
    LAST_SIGNAL = 64,
    /* Slurm's own error codes, masked to look like signals. */
    CANNOT_OPEN_OUTPUT = 53,
    OUT_OF_MEMORY = 125,
    /* Flags. */
    UNTIMED = 1,
    NO_LOG = 2,
    OUTPUT_UNOPENED = 4,
    MEMORY = 8,
    NOT_STARTED = UNTIMED | NO_LOG,
};

#define MORE_MEMORY "Ask for more memory with --mem."
#define SIGKILL_ADVICE                                                                             \
    "SIGKILL often comes from a memory limit, but Slurm does not say that it did here."
#define OVER_LIMIT(what) "cannot start: it asks for more " what " than a limit allows"
#define RESUBMIT "Lower the request with scontrol update, or cancel it and submit again."

static const struct cause_row {
    enum event_kind kind;
    enum test test;
    int64_t number;
    const char *reason; /* a glob that Slurm's Reason must match, or NULL */
    const char *name;
    const char *phrase; /* NULL for the kind's own */
    const char *advice;
    int flags;
} causes[] = {
    {EVENT_FAILED, SIGNAL, CANNOT_OPEN_OUTPUT, NULL, "output file not opened",
     "failed at launch: its output file could not be opened",
     "The script never ran. Check that the folder for --output and --error exists, is writable "
     "and has space.",
     NOT_STARTED | OUTPUT_UNOPENED},
    {EVENT_FAILED, SIGNAL, OUT_OF_MEMORY, NULL, "out of memory", "ran out of memory", MORE_MEMORY,
     MEMORY},
    {EVENT_FAILED, STEP_SIGNAL, OUT_OF_MEMORY, NULL, "out of memory in a step",
     "ran out of memory in a job step", MORE_MEMORY, MEMORY},
    {EVENT_FAILED, EXIT_CODE, 126, NULL, "exit 126 (not executable)",
     "exited with code 126 (command not executable)",
     "A shell exits with 126 when it cannot execute a file: check its permissions and format.", 0},
    {EVENT_FAILED, EXIT_CODE, 127, NULL, "exit 127 (command not found)",
     "exited with code 127 (command not found)",
     "A shell exits with 127 when it cannot find a command: check PATH and the loaded modules.", 0},
    {EVENT_FAILED, SHELL_SIGNAL, 9, NULL, "exit {n} ({signal})", "exited with code {n} ({signal})",
     "A shell exits with 137 when a command is killed. " SIGKILL_ADVICE, MEMORY},
    {EVENT_FAILED, SHELL_SIGNAL, ANY, NULL, "exit {n} ({signal})",
     "exited with code {n} ({signal})", "A shell exits with 128+n when a command dies of signal n.",
     0},
    {EVENT_FAILED, EXIT_CODE, ANY, "NonZeroExitCode", "exit {n}", "exited with code {n}", NULL, 0},
    {EVENT_FAILED, NEVER_RAN, 0, NULL, "failed before starting", "failed before it started", NULL,
     NOT_STARTED},
    {EVENT_FAILED, EXIT_CODE, ANY, NULL, "exit {n}", "exited with code {n}", NULL, 0},
    {EVENT_FAILED, SIGNAL, 9, NULL, "{signal}", "was killed by {signal}", SIGKILL_ADVICE, MEMORY},
    {EVENT_FAILED, SIGNAL, ANY, NULL, "{signal}", "was killed by {signal}", NULL, 0},

    {EVENT_CANCELLED, NOT_RUN_AGAIN, 0, NULL, "cancelled",
     "was cancelled while waiting to run again", NULL, UNTIMED},
    {EVENT_CANCELLED, NEVER_RAN, 0, "DependencyNeverSatisfied", "dependency failed",
     "was cancelled before it started: a dependency failed", NULL, NOT_STARTED},
    {EVENT_CANCELLED, NEVER_RAN, 0, NULL, "cancelled before starting",
     "was cancelled before it started", NULL, NOT_STARTED},

    {EVENT_TIMEOUT, ALWAYS, 0, "InactiveLimit", "inactive", "was ended as inactive",
     "Its srun or salloc stopped answering Slurm.", 0},
    {EVENT_TIMEOUT, ALWAYS, 0, NULL, "time limit", NULL,
     "If it was still making progress, ask for more time (--time) or save checkpoints.", 0},
    {EVENT_OUT_OF_MEMORY, ALWAYS, 0, NULL, "out of memory", NULL, MORE_MEMORY, MEMORY},
    {EVENT_NODE_FAIL, ALWAYS, 0, NULL, "node failure", NULL,
     "Slurm lost the node, and has not requeued the job: submit it again.", 0},
    {EVENT_PREEMPTED, ALWAYS, 0, NULL, "preempted", NULL,
     "Slurm gave its resources to a job of higher priority.", 0},
    {EVENT_BOOT_FAIL, ALWAYS, 0, NULL, "node did not boot", NULL,
     "The script never ran: submit it again.", NOT_STARTED},
    {EVENT_DEADLINE, NEVER_RAN, 0, NULL, "deadline", "could not start in time to meet its deadline",
     "Submit it again with a later --deadline or a shorter --time.", NOT_STARTED},

    {EVENT_COMPLETED, STEP_SIGNAL, OUT_OF_MEMORY, NULL, "completed", NULL,
     "The script exited with 0, but one of its steps ran out of memory.", MEMORY},
    {EVENT_COMPLETED, STEP_EXIT_CODE, ANY, NULL, "completed", NULL,
     "The script exited with 0, but one of its steps failed.", 0},

    {EVENT_REQUEUED, ALWAYS, 0, "*[Hh]eld*", "requeued and held", "was requeued and is held",
     "It will not run again until it is released with scontrol release.", UNTIMED},
    {EVENT_MEMORY_HIGH, MEMORY_USED_UP, 0, NULL, "memory high", "is over its memory limit",
     "Slurm may end the job at any moment.", 0},
    {EVENT_MEMORY_HIGH, ALWAYS, 0, NULL, "memory high", NULL,
     "Slurm may end the job if it goes over.", 0},
    {EVENT_TIME_HIGH, TIME_USED_UP, 0, NULL, "time running out", "has reached its time limit",
     "Slurm may end the job at any moment.", UNTIMED},
    {EVENT_TIME_HIGH, ALWAYS, 0, NULL, "time running out", NULL,
     "Save its work now, or ask an admin to extend the limit.", UNTIMED},
    {EVENT_VANISHED, ALWAYS, 0, NULL, "vanished", NULL,
     "Other jobs are still captured. Ask sacct what became of this one.", UNTIMED},

    /* These rows also decide what counts as stuck. */
    {EVENT_STUCK, ALWAYS, 0, "DependencyNeverSatisfied", "dependency failed",
     "will never start: a dependency failed",
     "Cancel it, or change its Dependency with scontrol update.", NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "*fail*requeued_held", "held after a failed launch",
     "is held after a failed launch", "It waits until it is released with scontrol release.",
     NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "JobHoldMaxRequeue", "requeued too often",
     "is held: it was requeued too often", "It waits until it is released with scontrol release.",
     NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "BadConstraints", "bad constraints",
     "cannot start: no node meets its constraints", "Check --constraint, --gres and --nodes.",
     NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "PartitionTimeLimit", "over a time limit", OVER_LIMIT("time"),
     RESUBMIT, NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "*MaxWallDurationPerJob*", "over a time limit", OVER_LIMIT("time"),
     RESUBMIT, NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "MaxMemPerLimit", "over a memory limit", OVER_LIMIT("memory"),
     RESUBMIT, NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "@(QOS|Assoc)Max*Per@(Job|Node)*", "over a limit",
     OVER_LIMIT("resources"), RESUBMIT, NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "QOSMin*", "under a minimum",
     "cannot start: it asks for less than its QOS requires", NULL, NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "Partition@(Config|NodeLimit)", "does not fit its partition",
     "cannot start: its request does not fit the partition",
     "Compare it with scontrol show partition.", NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "@(InvalidAccount|AccountNotAllowed)", "account not allowed",
     "cannot start: its account is not valid here", "Check --account.", NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "@(InvalidQOS|QOSNotAllowed|Job's_QOS_not_permitted*)",
     "QOS not allowed", "cannot start: its QOS is not valid here", "Check --qos.", NOT_STARTED},
    {EVENT_STUCK, ALWAYS, 0, "ReservationDeleted", "reservation deleted",
     "cannot start: its reservation was deleted", NULL, NOT_STARTED},
};

/* Linux's numbers, which are the same on x86, Arm and POWER. */
static struct label signal_label(int64_t number)
{
    static const char *const names[] = {
        [1] = "SIGHUP",
        [2] = "SIGINT, interrupt",
        [3] = "SIGQUIT",
        [4] = "SIGILL, illegal instruction",
        [5] = "SIGTRAP",
        [6] = "SIGABRT, abort",
        [7] = "SIGBUS, bus error",
        [8] = "SIGFPE, arithmetic error",
        [9] = "SIGKILL",
        [10] = "SIGUSR1",
        [11] = "SIGSEGV, segmentation fault",
        [12] = "SIGUSR2",
        [13] = "SIGPIPE, broken pipe",
        [14] = "SIGALRM",
        [15] = "SIGTERM",
        [24] = "SIGXCPU, CPU time limit",
        [25] = "SIGXFSZ, file size limit",
        [31] = "SIGSYS, bad system call",
    };

    if (number > 0 && (size_t)number < ARRAY_SIZE(names) && names[number])
        return label_printf("%s", names[number]);
    return label_printf("signal %lld", (long long)number);
}

/* The number that the test looks at; zero or less if the snapshot has none. */
static int64_t tested_number(enum test test, const struct snapshot *job)
{
    switch (test) {
    case EXIT_CODE:
        return job->exit_code;
    case SHELL_SIGNAL:
        return job->exit_code > 128 && job->exit_code < 128 + 32 ? job->exit_code - 128 : 0;
    case SIGNAL:
        return job->signal <= LAST_SIGNAL || job->signal == OUT_OF_MEMORY ? job->signal : 0;
    case STEP_SIGNAL:
        return job->step_signal;
    case STEP_EXIT_CODE:
        return job->step_exit_code;
    case NEVER_RAN:
        return !snapshot_has_run(job);
    case NOT_RUN_AGAIN:
        return job->restarts > 0 && !snapshot_has_run(job);
    case MEMORY_USED_UP:
        return job->memory_bytes > 0 && job->sample.used_memory > job->memory_bytes;
    case TIME_USED_UP:
        return job->limit_seconds > 0 && job->sample.run_seconds >= job->limit_seconds;
    case ALWAYS:
        break;
    }
    return 1;
}

static const struct cause_row *find_row(enum event_kind kind, const struct snapshot *job)
{
    for (const struct cause_row *row = causes; row < causes + ARRAY_SIZE(causes); row++) {
        int64_t number = row->kind == kind ? tested_number(row->test, job) : 0;

        if (number > 0 && (row->number == ANY || row->number == number) &&
            (!row->reason || (job->reason && fnmatch(row->reason, job->reason, FNM_EXTMATCH) == 0)))
            return row;
    }
    return NULL;
}

static struct label fill_in(const char *text, const struct cause_row *row,
                            const struct snapshot *job)
{
    struct buffer out = {0};

    while (*text) {
        if (span_starts(span_of(text), "{n}")) {
            buffer_printf(&out, "%lld", (long long)job->exit_code);
        } else if (span_starts(span_of(text), "{signal}")) {
            struct label signal = signal_label(tested_number(row->test, job));
            const char *comma = strchr(signal.text, ',');

            /* The meaning goes in brackets, unless the name is in brackets already. */
            if (comma && text[strlen("{signal}")] != ')')
                buffer_printf(&out, "%.*s (%s)", (int)(comma - signal.text), signal.text,
                              comma + 2);
            else
                buffer_add(&out, signal.text);
        } else {
            buffer_append(&out, text++, 1);
            continue;
        }
        text = strchr(text, '}') + 1;
    }

    struct label label = label_printf("%s", buffer_text(&out));
    buffer_free(&out);
    return label;
}

struct cause cause_of(enum event_kind kind, const struct snapshot *snapshot)
{
    const struct cause_row *row = find_row(kind, snapshot);
    const char *phrase = row && row->phrase ? row->phrase : event_kinds[kind].phrase;

    if (!row)
        return (struct cause){.phrase = label_printf("%s", phrase),
                              .name = label_printf("%s", event_kinds[kind].name),
                              .untimed = event_kinds[kind].about != ABOUT_END};
    return (struct cause){
        .phrase = fill_in(phrase, row, snapshot),
        .name = fill_in(row->name, row, snapshot),
        .advice = row->advice,
        .untimed = (row->flags & UNTIMED) != 0,
        .no_log = (row->flags & NO_LOG) != 0,
        .output_unopened = (row->flags & OUTPUT_UNOPENED) != 0,
        .about_memory = (row->flags & MEMORY) != 0,
    };
}

bool cause_is_stuck(const struct snapshot *snapshot)
{
    const char *reason = snapshot->reason;

    /* Nearly every pending job has one of the first two, and need not meet every glob. */
    if (!reason || strcmp(reason, "Priority") == 0 || strcmp(reason, "Resources") == 0)
        return false;
    return find_row(EVENT_STUCK, snapshot) != NULL;
}
