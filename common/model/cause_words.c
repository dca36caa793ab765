#include "common/model/cause_words.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/task_list.h"

#define MEBIBYTE (INT64_C(1) << 20)

/* Appends a word, or returns false. */
typedef bool word_f(struct buffer *out, const struct cause_facts *facts);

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

/* The meaning goes in brackets, unless the name is in brackets already. */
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

static bool add_signal(struct buffer *out, const struct cause_facts *facts)
{
    add_signal_number(out, facts->signal);
    return true;
}

static bool add_exit_code(struct buffer *out, const struct cause_facts *facts)
{
    buffer_printf(out, "%" PRId64, facts->event->snapshot.exit_code);
    return true;
}

static bool add_after(struct buffer *out, const struct cause_facts *facts)
{
    if (facts->event->snapshot.sample.run_seconds != UNKNOWN)
        buffer_printf(out, " after %s",
                      duration_label(facts->event->snapshot.sample.run_seconds).text);
    return true;
}

static bool add_step(struct buffer *out, const struct cause_facts *facts)
{
    const struct snapshot *job = &facts->event->snapshot;

    if (job->step_exit_code > 0) {
        buffer_printf(out, "exited with code %" PRId64, job->step_exit_code);
    } else if (job->step_signal == SIGNAL_OUT_OF_MEMORY) {
        buffer_add(out, "ran out of memory");
    } else if (job->step_signal > 0) {
        buffer_add(out, "was killed by ");
        add_signal_number(out, job->step_signal);
    }
    return job->step_exit_code > 0 || job->step_signal > 0;
}

static bool add_limit(struct buffer *out, const struct cause_facts *facts)
{
    buffer_add(out, duration_label(facts->event->snapshot.limit_seconds).text);
    return facts->event->snapshot.limit_seconds > 0;
}

static bool add_left(struct buffer *out, const struct cause_facts *facts)
{
    buffer_add(out, duration_label(facts->event->snapshot.limit_seconds -
                                   facts->event->snapshot.sample.run_seconds)
                        .text);
    return true;
}

/* Twice the limit: nothing tells how much was missing. */
static bool add_more_time(struct buffer *out, const struct cause_facts *facts)
{
    int64_t minutes = 2 * facts->event->snapshot.limit_seconds / MINUTE;

    buffer_add(out, "--time=");
    if (minutes >= DAY / MINUTE)
        buffer_printf(out, "%" PRId64 "-", minutes / (DAY / MINUTE));
    buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":00", minutes / 60 % 24, minutes % 60);
    return minutes > 0;
}

/* sbatch refuses one of these options beside another. */
static bool add_more_memory(struct buffer *out, const struct cause_facts *facts)
{
    const struct snapshot *job = &facts->event->snapshot;
    struct memory_request request = snapshot_memory_request(job);
    int64_t more = (request.bytes * 3 / 2 + MEBIBYTE - 1) / MEBIBYTE;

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

static bool add_id(struct buffer *out, const struct cause_facts *facts)
{
    struct label id = snapshot_label(&facts->event->snapshot);
    const char *quote = strchr(id.text, '[') ? "'" : "";

    buffer_printf(out, "%s%s%s", quote, id.text, quote);
    return id.text[strspn(id.text, "0123456789_+[]-,:")] == '\0';
}

static bool add_tasks(struct buffer *out, const struct cause_facts *facts)
{
    int64_t count = task_list_count(facts->event->snapshot.array_task_id);

    if (count == UNKNOWN)
        buffer_add(out, "its waiting tasks");
    else
        buffer_printf(out, "%" PRId64 " waiting task%s", count, text_plural(count));
    return true;
}

static bool add_reservation(struct buffer *out, const struct cause_facts *facts)
{
    buffer_printf(out, "%.60s",
                  facts->event->snapshot.reservation ? facts->event->snapshot.reservation : "");
    return facts->event->snapshot.reservation != NULL;
}

/* In "afternotok:23(failed)" it is the condition that has failed, and job 23 has not. */
static bool add_dependency(struct buffer *out, const struct cause_facts *facts)
{
    struct span text = span_of(facts->event->snapshot.dependency);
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

static bool add_by(struct buffer *out, const struct cause_facts *facts)
{
    const struct snapshot *job = &facts->event->snapshot;

    if (job->cancelled_by && text_equal(job->cancelled_by, job->user))
        buffer_add(out, " by its owner");
    else if (text_equal(job->cancelled_by, "root"))
        buffer_add(out, " by root (an admin, or Slurm itself)");
    else if (job->cancelled_by)
        buffer_printf(out, " by %.40s (an admin)", job->cancelled_by);
    return true;
}

static bool add_which_step(struct buffer *out, const struct cause_facts *facts)
{
    const char *step = facts->event->snapshot.failed_step;

    buffer_add(out, step ? label_printf("step %.20s", step).text : "a step");
    return true;
}

static bool add_log_name(struct buffer *out, const struct cause_facts *facts)
{
    const struct snapshot *job = &facts->event->snapshot;

    for (const char *at = job->log_cause_name ? job->log_cause_name : job->log_cause; *at; at++)
        buffer_append(out, *at == '_' ? " " : at, 1);
    return true;
}

static bool add_log_summary(struct buffer *out, const struct cause_facts *facts)
{
    const char *summary = facts->event->snapshot.log_summary;

    if (summary) {
        buffer_printf(out, "%.*s", (int)text_fit(summary, 120), summary);
        return true;
    }
    buffer_add(out, "failed (");
    add_log_name(out, facts);
    buffer_add(out, ")");
    return true;
}

/* The capture's figures make better advice than the log's fixed words. */
static bool add_log_advice(struct buffer *out, const struct cause_facts *facts)
{
    const struct snapshot *job = &facts->event->snapshot;

    if (text_equal(job->log_cause, "out_of_memory") && add_more_memory(out, facts))
        return true;
    buffer_add(out, job->log_advice ? job->log_advice : "");
    return job->log_advice != NULL;
}

static bool add_quiet(struct buffer *out, const struct cause_facts *facts)
{
    buffer_add(out, duration_label(activity_quiet_seconds(&facts->event->job)).text);
    return true;
}

static bool add_gpus_unused(struct buffer *out, const struct cause_facts *facts)
{
    buffer_add(out, duration_label(activity_gpu_unused_seconds(&facts->event->job)).text);
    return true;
}

static bool add_holding(struct buffer *out, const struct cause_facts *facts)
{
    const struct snapshot *job = &facts->event->snapshot;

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
    {"{quiet}", add_quiet},
    {"{gpus_unused}", add_gpus_unused},
    {"{holding}", add_holding},

};

bool cause_words_fill(const char *text, const struct cause_facts *facts, char *out, size_t size)
{
    struct buffer line = {0};
    bool known = true;

    for (const char *brace; (brace = strchr(text, '{')); text = strchr(brace, '}') + 1) {
        size_t word = 0;

        while (!span_starts(span_of(brace), words[word].name))
            if (++word == ARRAY_SIZE(words))
                abort();
        buffer_append(&line, text, (size_t)(brace - text));
        known &= words[word].add(&line, facts);
    }
    buffer_add(&line, text);

    char *harmless = text_harmless(buffer_text(&line), size - 1);

    memcpy(out, harmless, strlen(harmless) + 1);
    free(harmless);
    buffer_free(&line);
    return known;
}
