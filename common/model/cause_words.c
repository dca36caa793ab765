#include "common/model/cause_words.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/array.h"
#include "common/model/log_state.h"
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
    bool run_is_over;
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

/* "6m" or "41h": seconds would only distract, and a job's time is thought of in hours. */
static struct label rough_duration_label(int64_t seconds)
{
    if (seconds >= 10 * HOUR && seconds < 3 * DAY)
        return label_printf("%" PRId64 "h", seconds / HOUR);
    return duration_label(seconds < 2 * MINUTE ? seconds : seconds / MINUTE * MINUTE);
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

static void add_time_option(struct buffer *out, int64_t minutes)
{
    buffer_add(out, "--time=");
    if (minutes >= DAY / MINUTE)
        buffer_printf(out, "%" PRId64 "-", minutes / (DAY / MINUTE));
    buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":00", minutes / 60 % 24, minutes % 60);
}

/* Asks for twice the limit, since nothing tells how much more time the job needed. */
static bool add_more_time(struct buffer *out, const struct filling *filling)
{
    int64_t minutes = 2 * filling->job->limit_seconds / MINUTE;

    add_time_option(out, minutes);
    return minutes > 0;
}

/* A fifth more than the job's pace implies, in round figures, since a pace varies. */
static bool add_time_by_pace(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;
    int64_t needed = MAX(job->sample.run_seconds, job->limit_seconds) + filling->run->seconds_left;
    int64_t with_margin = needed + needed / 5;
    int64_t step = MINUTE;

    if (with_margin > 10 * HOUR)
        step = HOUR;
    else if (with_margin > HOUR)
        step = 10 * MINUTE;
    buffer_printf(out, "At that pace it needs about %s. Try ",
                  duration_label((needed + step / 2) / step * step).text);
    add_time_option(out, (with_margin / step + 1) * step / MINUTE);
    return true;
}

static bool add_done_percent(struct buffer *out, const struct filling *filling)
{
    if (filling->run->done_percent > 0)
        buffer_printf(out, "%" PRId64 "%%", filling->run->done_percent);
    else
        buffer_add(out, "under 1%");
    return true;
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

static bool add_successor(struct buffer *out, const struct filling *filling)
{
    buffer_printf(out, "%" PRId64, filling->job->successor);
    return filling->job->successor > 0;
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

/* A job that is still running has not "stopped", and may only have printed the error. */
static bool add_live_summary(struct buffer *out, const struct filling *filling)
{
    static const char stopped[] = "stopped with ";
    struct buffer summary = {0};

    add_log_summary(&summary, filling);
    add_comma_after_facts(&summary, filling);
    if (span_starts(buffer_span(&summary), stopped))
        buffer_printf(out, "reported %s", summary.data + strlen(stopped));
    else
        buffer_add(out, buffer_text(&summary));
    buffer_free(&summary);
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

static bool add_no_io(struct buffer *out, const struct filling *filling)
{
    bool has_trickled = filling->run->io_changed_at > filling->run->quiet_since;

    buffer_add(out, has_trickled ? "next to no I/O" : "no I/O");
    return true;
}

/* GPUs are what others wait for. */
static bool add_holding(struct buffer *out, const struct filling *filling)
{
    const struct snapshot *job = filling->job;

    if (job->gpus > 0)
        buffer_printf(out, "%" PRId64 " GPU%s", job->gpus, text_plural(job->gpus));
    else
        buffer_printf(out, "%" PRId64 " CPU%s", MAX(job->cpus, 1), text_plural(MAX(job->cpus, 1)));
    if (job->gpus <= 0 && job->memory_bytes > 0)
        buffer_printf(out, " and %s", size_label(job->memory_bytes).text);
    if (job->node_count > 1)
        buffer_printf(out, " on %" PRId64 " nodes", job->node_count);
    return true;
}

static bool add_for_the_rest(struct buffer *out, const struct filling *filling)
{
    int64_t left = filling->job->limit_seconds - filling->job->sample.run_seconds;

    if (filling->job->limit_seconds > 0 && left > 0)
        buffer_printf(out, " for another %s", rough_duration_label(left).text);
    return true;
}

static bool add_ago(struct buffer *out, const struct filling *filling)
{
    int64_t moment = MAX(filling->run->error_at, filling->run->diverged_at);

    if (filling->run_is_over)
        buffer_printf(out, "after %s", rough_duration_label(moment).text);
    else
        buffer_printf(out, "%s ago",
                      rough_duration_label(filling->job->sample.run_seconds - moment).text);
    return true;
}

static bool add_still_running(struct buffer *out, const struct filling *filling)
{
    buffer_add(out, filling->run_is_over ? "has ended since" : "is still running");
    return true;
}

static bool add_hung_for(struct buffer *out, const struct filling *filling)
{
    int64_t seconds = log_state_hung_seconds(filling->run, filling->job);

    buffer_add(out, rough_duration_label(seconds).text);
    return seconds > 0;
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
    {"{successor}", add_successor},
    {"{tasks}", add_tasks},
    {"{reservation}", add_reservation},
    {"{dependency}", add_dependency},
    {"{by}", add_by},
    {"{which_step}", add_which_step},
    {"{log_name}", add_log_name},
    {"{log_summary}", add_log_summary},
    {"{live_summary}", add_live_summary},
    {"{log_advice}", add_log_advice},
    {"{comma}", add_comma_after_facts},
    {"{quiet}", add_quiet},
    {"{gpus_unused}", add_gpus_unused},
    {"{no_io}", add_no_io},
    {"{holding}", add_holding},
    {"{for_the_rest}", add_for_the_rest},
    {"{ago}", add_ago},
    {"{still_running}", add_still_running},
    {"{hung_for}", add_hung_for},
    {"{done}", add_done_percent},
    {"{time_by_pace}", add_time_by_pace},
};

bool cause_words_fill_with_signal(const char *text, const struct event *event, int64_t signal,
                                  char *out, size_t size)
{
    const struct filling filling = {&event->snapshot, &event->job, signal, event->fact_access,
                                    event->run_is_over};
    struct buffer line = {0};
    bool known = true;

    for (const char *brace; (brace = strchr(text, '{')); text = strchr(brace, '}') + 1) {
        size_t word = 0;

        while (!span_starts(span_of(brace), words[word].name))
            if (++word == ARRAY_SIZE(words))
                abort();
        buffer_append(&line, text, (size_t)(brace - text));
        known &= words[word].add(&line, &filling);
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
    return cause_words_fill_with_signal(text, event, 0, out, size);
}
