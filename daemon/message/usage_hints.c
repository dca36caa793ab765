#include "daemon/message/usage_hints.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/job.h"

#define GIBIBYTE (INT64_C(1) << 30)

enum {
    REAL_RUN_SECONDS = MINUTE,
    LOW_GPU_PERCENT = 20,
    ENOUGH_GPU_SAMPLES = 5,
    HIGH_PERCENT = 80,
    MIN_SPARKLINE_SLOTS = 5,
};

/* What to ask for. A figure is 0 where the request was about right, or is not known. */
struct need {
    double used_cpus;
    int64_t cpus_per_task;
    int64_t memory;
};

static bool memory_covers(const struct event *event, int64_t flag)
{
    return (MAX(event->job.peak_covers, 0) & flag) != 0;
}

/* True if the samples of memory measure all that the allocation is for. */
static bool memory_is_whole_job(const struct event *event)
{
    return memory_covers(event, MEMORY_OF_ALL_TASKS) ||
           (event->snapshot.node_count <= 1 && event->snapshot.task_count <= 1);
}

/* Samples that stop early say nothing of the rest. */
static bool covers_the_run(const struct event *event, int64_t sampled_at)
{
    return sampled_at >= event->snapshot.sample.run_seconds / 2;
}

/* A job needs half as much again as it used. That is advised only where it would at least halve the
 * request. */
static struct need need_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const struct job *run = &event->job;
    struct need need = {0};

    if (run->cpu_seconds != UNKNOWN && job->cpus >= 4 &&
        covers_the_run(event, run->cpu_sampled_at)) {
        double used = (double)run->cpu_seconds / (double)run->cpu_sampled_at;

        if (used * 3 <= (double)job->cpus) {
            need.used_cpus = MAX(used, 0.01);
            need.cpus_per_task = (int64_t)(used * 1.5 / (double)MAX(job->task_count, 1)) + 1;
        }
    }
    if (run->peak_memory > 0 && run->peak_memory <= job->memory_bytes / 3 &&
        job->memory_bytes >= 2 * GIBIBYTE && memory_is_whole_job(event) &&
        covers_the_run(event, run->sampled_run_seconds))
        need.memory = run->peak_memory / 2 * 3;
    return need;
}

static void add_used(struct buffer *out, const struct event *event, struct need need)
{
    const struct snapshot *job = &event->snapshot;
    double peak = (double)event->job.peak_memory / GIBIBYTE;
    int64_t gpu_percent = activity_gpu_percent(&event->job, job->gpus);

    if (need.used_cpus >= 0.5)
        buffer_printf(out, "%.0f of %" PRId64 " CPUs", MAX(need.used_cpus, 1), job->cpus);
    else if (need.used_cpus > 0)
        buffer_printf(out, "under 1 of %" PRId64 " CPUs", job->cpus);
    if (need.memory > 0 && peak >= 0.1 && peak < 1)
        buffer_printf_item(out, " and ", "%.1f of %s", peak, size_label(job->memory_bytes).text);
    else if (need.memory > 0)
        buffer_add_item(out, " and ",
                        size_share_label(event->job.peak_memory, job->memory_bytes).text);
    if (gpu_percent != UNKNOWN && gpu_percent < LOW_GPU_PERCENT &&
        event->job.gpu_samples >= ENOUGH_GPU_SAMPLES)
        buffer_printf_item(out, " and ", "%" PRId64 "%% of its GPU%s", gpu_percent,
                           text_plural(job->gpus));
}

static void add_options(struct buffer *out, const struct snapshot *job, struct need need)
{
    struct memory_request request = snapshot_memory_request(job);
    int64_t cpus = need.cpus_per_task * MAX(job->task_count, 1);
    bool fewer_cpus = cpus > 0 && cpus < job->cpus;
    int64_t shares = job->node_count;
    int64_t memory = need.memory;

    if (job->memory_per_gpu > 0)
        shares = job->gpus;
    else if (job->memory_per_cpu > 0)
        shares = fewer_cpus ? cpus : job->cpus;
    /* Memory that is asked for by the CPU would shrink with the CPUs. */
    if (memory <= 0 && fewer_cpus && job->memory_per_cpu > 0)
        memory = job->memory_bytes;

    int64_t gibibytes = (memory / MAX(shares, 1) + GIBIBYTE - 1) / GIBIBYTE;

    if (fewer_cpus)
        buffer_printf(out, "-c %" PRId64, need.cpus_per_task);
    if (memory > 0 &&
        (gibibytes * GIBIBYTE < request.bytes || (fewer_cpus && job->memory_per_cpu > 0)))
        buffer_printf_item(out, " ", "%s=%" PRId64 "G", request.option, MAX(gibibytes, 1));
}

/* Adds a line if the job completed or timed out after a real run, and used far less than it asked
 * for. Returns true if the line states its memory. */
static bool add_request_advice(struct lines *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    bool crashed = job->log_cause || job->step_exit_code > 0 ||
                   (job->step_signal > 0 && event->kind == EVENT_COMPLETED);
    bool hung = activity_quiet_seconds(&event->job) > job->sample.run_seconds / 4;

    if ((event->kind != EVENT_COMPLETED && event->kind != EVENT_TIMEOUT) || crashed || hung ||
        job->interactive == 1 || job->sample.run_seconds < REAL_RUN_SECONDS)
        return false;

    struct need need = need_of(event);
    struct buffer used = {0};
    struct buffer options = {0};

    add_used(&used, event, need);
    add_options(&options, job, need);
    if (options.length > 0)
        lines_add(hints, "Used %s. Try " AS_COMMAND("%s") ".", buffer_text(&used),
                  buffer_text(&options));
    else if (used.length > 0)
        lines_add(hints, "Used %s.", buffer_text(&used));
    buffer_free(&used);
    buffer_free(&options);
    return need.memory > 0;
}

static double peak_percent(const struct event *event)
{
    int64_t allocated = event->snapshot.memory_bytes;

    return allocated > 0 ? (double)event->job.peak_memory * 100 / (double)allocated : 0;
}

static void add_sample_age(struct line *line, const struct event *event)
{
    int64_t sampled = event->job.sampled_run_seconds;
    int64_t age = event->snapshot.sample.run_seconds - sampled;
    bool ended = event_kind_in(event->kind, EVENTS_ENDS);

    if (sampled == UNKNOWN || age < 0)
        return;
    if (age > 0)
        line_printf(line, ", sampled %s %s", duration_label(age).text,
                    ended ? "before the end" : "earlier");
    else if (ended)
        line_printf(line, ", sampled at the end");
}

static void add_peak(struct lines *hints, const struct event *event, const struct cause *cause)
{
    const struct snapshot *job = &event->snapshot;
    int64_t peak = event->job.peak_memory;
    double percent = peak_percent(event);
    bool is_high = percent >= HIGH_PERCENT;
    struct line line = {0};

    if (memory_is_whole_job(event) && percent > 0)
        line_printf(&line, "Peak RAM %s (%s%.0f%%)", size_share_label(peak, job->memory_bytes).text,
                    percent < 1 ? "under " : "", MAX(percent, 1));
    else
        line_printf(&line, "Peak RAM %s%s", size_label(peak).text,
                    memory_is_whole_job(event) ? "" : " in its largest task");
    /* Without this, a low peak would seem to contradict a cause that is about memory. */
    if (cause->about_memory && !is_high && memory_is_whole_job(event)) {
        add_sample_age(&line, event);
        line_printf(&line, ". Samples can miss a sudden rise");
    } else if (is_high && memory_covers(event, MEMORY_WITH_CACHE)) {
        line_printf(&line,
                    ". That includes the page cache of files that it read, so alone it is no "
                    "sign of trouble");
    }
    line_printf(&line, ".");
    lines_take(hints, &line);
}

/* Bars rise from zero to the highest sample. A stretch with no sample has no bar. */
static void add_sparkline(struct lines *hints, const struct job *job)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct line line = {0};
    int64_t highest = 0;
    int64_t lowest = INT64_MAX;
    size_t filled = 0;

    for (size_t slot = 0; slot < MEMORY_SLOTS; slot++) {
        int64_t bytes = job_memory_slot(job, slot);

        highest = MAX(highest, bytes);
        /* Every job starts low. */
        if (bytes > 0 && filled++ > 0)
            lowest = MIN(lowest, bytes);
    }
    if (filled < MIN_SPARKLINE_SLOTS || highest <= 0 || lowest > highest * 3 / 4)
        return;
    line_printf(&line, "RAM over the run, relative to its peak: ");
    for (size_t slot = 0; slot < MEMORY_SLOTS; slot++) {
        int64_t bytes = job_memory_slot(job, slot);

        if (bytes > 0)
            line_printf(&line, "%s", bars[(bytes * (int64_t)ARRAY_SIZE(bars) - 1) / highest]);
    }
    lines_take(hints, &line);
}

/* For captures that have no CPU time, this is the only sign of a hang. */
static void add_stalled_io(struct lines *hints, const struct event *event)
{
    const struct job *run = &event->job;
    int64_t seconds = run->activity_at - run->io_changed_at;

    if (event->kind == EVENT_TIMEOUT && run->cpu_seconds == UNKNOWN &&
        run->io_changed_at != UNKNOWN &&
        seconds >= MAX(event->snapshot.sample.run_seconds / 4, HOUR))
        lines_add(
            hints,
            "Its counts of bytes read and written did not move in its last %s, so it may have "
            "hung.",
            duration_label(seconds).text);
}

void usage_hints_add(struct lines *hints, const struct event *event, const struct cause *cause)
{
    const int64_t own_ends = EVENT_BIT(EVENT_FAILED) | EVENT_BIT(EVENT_TIMEOUT);
    bool may_be_cause = cause->about_memory || (event_kind_in(event->kind, own_ends) &&
                                                peak_percent(event) >= HIGH_PERCENT);

    add_stalled_io(hints, event);
    if (add_request_advice(hints, event) || event->job.peak_memory <= 0 ||
        (!may_be_cause && event->kind != EVENT_COMPLETED))
        return;
    add_peak(hints, event, cause);
    if (may_be_cause)
        add_sparkline(hints, &event->job);
}
