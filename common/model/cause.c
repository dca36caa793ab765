/* Finds a job's row in causes.def, and fills in its words. */
#include "common/model/cause.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/array.h"
#include "common/model/job.h"
#include "common/model/step_end.h"

#define MEBIBYTE (INT64_C(1) << 20)

enum {
    MAX_LOG_SUMMARY_BYTES = 240
};

/* What the words in braces are filled from. */
struct filling {
    const struct snapshot *job;
    const struct job *run;
    int64_t signal;
    enum fact_access fact_access;
};

/* Appends the value of one word in braces. Returns false if that is not known. */
typedef bool word_f(struct buffer *out, const struct filling *filling);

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

/* The signal's meaning goes in brackets, unless its name is in brackets already. */
static void add_signal_number(struct buffer *out, int64_t number)
{
    struct label signal = signal_label(number);
    const char *comma = strchr(signal.text, ',');
    const char *open = strrchr(buffer_text(out), '(');

    if (comma && (!open || strchr(open, ')')))
        buffer_printf(out, "%.*s (%s)", (int)(comma - signal.text), signal.text, comma + 2);
    else
        buffer_add(out, signal.text);
}

static bool add_signal(struct buffer *out, const struct filling *filling)
{
    add_signal_number(out, filling->signal);
    return true;
}

struct label exit_code_label(int64_t code, const char *alternative)
{
    int64_t other = span_number(span_of(alternative));

    if (other == UNKNOWN)
        return label_printf("%" PRId64, code);
    return label_printf("%" PRId64 " or %" PRId64, code, other);
}

static bool add_exit_code(struct buffer *out, const struct filling *filling)
{
    buffer_add(out, exit_code_label(filling->job->exit_code, filling->job->exit_code_or).text);
    return true;
}

static bool add_after(struct buffer *out, const struct filling *filling)
{
    if (filling->job->sample.run_seconds != UNKNOWN)
        buffer_printf(out, " after %s", duration_label(filling->job->sample.run_seconds).text);
    return true;
}

static bool add_step(struct buffer *out, const struct filling *filling)
{
    struct step_end end = step_failure_of(filling->job, filling->run);

    if (end.exit_code > 0) {
        buffer_printf(out, "exited with code %s",
                      exit_code_label(end.exit_code, filling->job->step_exit_code_or).text);
    } else if (end.signal == SIGNAL_OUT_OF_MEMORY) {
        buffer_add(out, "ran out of memory");
    } else if (end.signal > 0) {
        buffer_add(out, "was killed by ");
        add_signal_number(out, end.signal);
    }
    return end.exit_code > 0 || end.signal > 0;
}

static bool add_limit(struct buffer *out, const struct filling *filling)
{
    buffer_add(out, duration_label(filling->job->limit_seconds).text);
    return filling->job->limit_seconds > 0;
}

static bool add_left(struct buffer *out, const struct filling *filling)
{
    int64_t left = filling->job->limit_seconds - filling->job->sample.run_seconds;

    buffer_add(out, duration_label(left).text);
    return true;
}

/* Asks for twice the limit, since nothing tells how much more time the job needed. */
static bool add_more_time(struct buffer *out, const struct filling *filling)
{
    int64_t minutes = 2 * filling->job->limit_seconds / MINUTE;

    buffer_add(out, "--time=");
    if (minutes >= DAY / MINUTE)
        buffer_printf(out, "%" PRId64 "-", minutes / (DAY / MINUTE));
    buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":00", minutes / 60 % 24, minutes % 60);
    return minutes > 0;
}

/* Raises the memory option that the job used, since sbatch refuses a second one beside it. Where
 * Slurm only polls, a job can be far above its request before it is ended. */
static bool add_more_memory(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;
    struct memory_request request = snapshot_memory_request(job);
    int64_t on_one_node =
        MAX(filling->run->peak_task_memory, filling->run->peak_memory / MAX(job->node_count, 1));
    int64_t too_little = MAX(request.bytes, on_one_node / request.on_each_node);
    int64_t more = (too_little / 2 * 3 + MEBIBYTE - 1) / MEBIBYTE;

    if (request.bytes <= 0)
        return false;
    buffer_printf(out, "It had %s%s", size_label(request.bytes).text, request.each);
    if (request.is_whole_node)
        buffer_add(out, ", which is all that the node has. Use less, or a larger node.");
    else if (more > 1024)
        buffer_printf(out, ". Try %s=%" PRId64 "G.", request.option, (more + 1023) / 1024);
    else
        buffer_printf(out, ". Try %s=%" PRId64 "M.", request.option, more);
    return true;
}

static bool add_id(struct buffer *out, const struct filling *filling)
{
    struct label id = snapshot_label(filling->job);
    const char *quote = strchr(id.text, '[') ? "'" : "";

    buffer_printf(out, "%s%s%s", quote, id.text, quote);
    return id.text[strspn(id.text, "0123456789_+[]-,:")] == '\0';
}

static bool add_tasks(struct buffer *out, const struct filling *filling)
{
    int64_t count = task_list_count(filling->job->array_task_id);

    if (count == UNKNOWN)
        buffer_add(out, "its waiting tasks");
    else
        buffer_printf(out, "%" PRId64 " waiting task%s", count, text_plural(count));
    return true;
}

static bool add_reservation(struct buffer *out, const struct filling *filling)
{
    if (!filling->job->reservation)
        return false;
    buffer_printf(out, "%.60s", filling->job->reservation);
    return true;
}

/* In "afternotok:23(failed)" it is the condition that has failed, and job 23 has not. */
static bool add_dependency(struct buffer *out, const struct filling *filling)
{
    struct span text = span_of(filling->job->dependency);
    const char *failed = span_find(text, "(failed)");
    struct span item = {failed, failed};

    while (failed && item.start > text.start && item.start[-1] != ',' && item.start[-1] != '?')
        item.start--;

    struct span type = span_split(&item, ':');
    bool is_array = span_length(item) > 2 && item.end[-1] == '*';
    struct label job =
        label_printf("%s %.*s", is_array ? "array" : "job",
                     (int)MIN(span_length(item) - 2 * is_array, 24), item.start ? item.start : "");

    if (item.start && span_is(type, "afterok"))
        buffer_printf(out, "its dependency, %s, did not succeed", job.text);
    else if (item.start && span_is(type, "afternotok"))
        buffer_printf(out, "it was to run only if %s failed, but that succeeded", job.text);
    else if (item.start && span_is(type, "aftercorr"))
        buffer_printf(out, "its dependency, the same task of %s, did not succeed", job.text);
    else
        buffer_add(out, "its dependency cannot be met");
    return true;
}

static bool add_by(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;

    if (job->cancelled_by && text_equal(job->cancelled_by, job->user))
        buffer_add(out, " by its owner");
    else if (text_equal(job->cancelled_by, "root"))
        buffer_add(out, " by root (an admin, or Slurm itself)");
    else if (job->cancelled_by)
        buffer_printf(out, " by %.40s (an admin)", job->cancelled_by);
    return true;
}

static bool add_which_step(struct buffer *out, const struct filling *filling)
{
    const char *step = filling->job->failed_step;

    buffer_add(out, step ? label_printf("step %.20s", step).text : "a step");
    return true;
}

static bool add_log_name(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;

    for (const char *at = job->log_cause_name ? job->log_cause_name : job->log_cause; *at; at++)
        buffer_append(out, *at == '_' ? " " : at, 1);
    return true;
}

static bool add_log_summary(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;
    struct facts facts = facts_read(job->log_facts, filling->fact_access);
    struct buffer summary = {0};

    if (!job->log_summary) {
        buffer_add(out, "failed (");
        add_log_name(out, filling);
        buffer_add(out, ")");
        return true;
    }
    facts_summary(job->log_fact_summary, job->log_summary, &facts, &summary);
    buffer_append(out, summary.data, text_fit(summary.data, MAX_LOG_SUMMARY_BYTES));
    buffer_free(&summary);
    return true;
}

/* In "at fit.py line 212, after 2h" the comma keeps the run time apart from the log's facts. */
static bool add_comma_after_facts(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;

    if (job->log_summary && job->sample.run_seconds != UNKNOWN &&
        strcmp(buffer_text(out), job->log_summary) != 0)
        buffer_add(out, ",");
    return true;
}

/* The capture's figures make better advice than the log's fixed words. */
static bool add_log_advice(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;
    struct facts facts = facts_read(job->log_facts, filling->fact_access);

    if (text_equal(job->log_cause, "out_of_memory") && add_more_memory(out, filling))
        return true;
    if (facts_fill(job->log_fact_advice, &facts, out))
        return true;
    buffer_add(out, job->log_advice ? job->log_advice : "");
    return job->log_advice != NULL;
}

static bool add_quiet(struct buffer *out, const struct filling *filling)
{
    buffer_add(out, duration_label(activity_quiet_seconds(filling->run)).text);
    return true;
}

static bool add_gpus_unused(struct buffer *out, const struct filling *filling)
{
    buffer_add(out, duration_label(activity_gpu_unused_seconds(filling->run)).text);
    return true;
}

static bool add_holding(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;

    if (job->gpus > 0)
        buffer_printf(out, "%" PRId64 " GPU%s%s", job->gpus, text_plural(job->gpus),
                      job->memory_bytes > 0 ? ", " : " and ");
    buffer_printf(out, "%" PRId64 " CPU%s", MAX(job->cpus, 1), text_plural(MAX(job->cpus, 1)));
    if (job->memory_bytes > 0)
        buffer_printf(out, " and %s", size_label(job->memory_bytes).text);
    return true;
}

static const struct {
    const char *name;
    word_f *add;
} words[] = {
    {"{n}", add_exit_code},
    {"{signal}", add_signal},
    {"{after}", add_after},
    {"{step}", add_step},
    {"{limit}", add_limit},
    {"{left}", add_left},
    {"{more_time}", add_more_time},
    {"{more_memory}", add_more_memory},
    {"{id}", add_id},
    {"{tasks}", add_tasks},
    {"{reservation}", add_reservation},
    {"{dependency}", add_dependency},
    {"{by}", add_by},
    {"{which_step}", add_which_step},
    {"{log_name}", add_log_name},
    {"{log_summary}", add_log_summary},
    {"{log_advice}", add_log_advice},
    {"{comma}", add_comma_after_facts},
    {"{quiet}", add_quiet},
    {"{gpus_unused}", add_gpus_unused},
    {"{holding}", add_holding},
};

static bool fill(const char *text, const struct filling *filling, char *out, size_t size)
{
    struct buffer line = {0};
    bool known = true;

    for (const char *brace; (brace = strchr(text, '{')); text = strchr(brace, '}') + 1) {
        size_t word = 0;

        while (!span_starts(span_of(brace), words[word].name))
            if (++word == ARRAY_SIZE(words))
                abort();
        buffer_append(&line, text, (size_t)(brace - text));
        known &= words[word].add(&line, filling);
    }
    buffer_add(&line, text);

    char *harmless = text_harmless(buffer_text(&line), size - 1);

    memcpy(out, harmless, strlen(harmless) + 1);
    free(harmless);
    buffer_free(&line);
    return known;
}

bool cause_words_fill(const char *text, const struct event *event, char *out, size_t size)
{
    return fill(text, &(struct filling){&event->snapshot, &event->job, 0, event->fact_access}, out,
                size);
}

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
    NODE_FAILED_BEFORE,
    QUIET,      /* no CPU time and no I/O, as against only unused GPUs */
    HUNG,       /* quiet for a good part of its run */
    ONE_CHOICE, /* it waits in one partition, with one QOS */
    STALLED,    /* ONE_CHOICE, and nothing of its owner's has run for a while */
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
    case NODE_FAILED_BEFORE:
        return text_equal(job->requeue_cause, "NODE_FAIL");
    case QUIET:
        return activity_quiet_seconds(run) > 0 &&
               activity_quiet_seconds(run) >= activity_gpu_unused_seconds(run) / 2;
    case HUNG:
        return activity_quiet_seconds(run) >= MAX(MIN(job->sample.run_seconds / 4, HOUR), MINUTE);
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

struct cause cause_of(const struct event *event)
{
    const enum event_kind kind = event->kind;
    const struct snapshot *snapshot = &event->snapshot;
    const struct cause_row plain = {.name = event_kinds[kind].name,
                                    .flags = event_kinds[kind].about == ABOUT_END ? 0 : UNTIMED};
    const struct cause_row *row = find_row(kind, snapshot, &event->job);

    if (!row)
        row = &plain;

    struct filling filling = {snapshot, &event->job,
                              tested_number(row->test, snapshot, &event->job), event->fact_access};
    struct cause cause = {
        .id = row->test == LOG_CAUSE ? snapshot->log_cause : row->id,
        .from_log = row->test == LOG_CAUSE,
        .advice_has_facts = row->test == LOG_CAUSE && snapshot->log_fact_advice,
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
    fill(row->name, &filling, cause.name.text, sizeof(cause.name.text));
    fill(phrase, &filling, cause.phrase, sizeof(cause.phrase));
    if (row->advice && !fill(row->advice, &filling, cause.advice, sizeof(cause.advice)))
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

bool cause_is_user_limit(const struct snapshot *snapshot)
{
    return text_equal(snapshot->state, "PENDING") && has_one_choice(snapshot) &&
           reason_matches(USER_LIMITS, snapshot);
}

bool cause_will_last(const struct snapshot *snapshot)
{
    return snapshot_is_held(snapshot) || cause_is_stuck(snapshot);
}
