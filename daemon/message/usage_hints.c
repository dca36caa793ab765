#include "daemon/message/usage_hints.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/job.h"
#include "common/model/launcher.h"
#include "common/model/step_end.h"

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

/* On several nodes, a total that is no more than its largest task's has left the others out. */
static bool lacks_a_step_or_node(const struct event *event)
{
    const struct job *run = &event->job;

    if (run->is_partial != UNKNOWN)
        return run->is_partial;
    return event->snapshot.node_count > 1 && memory_covers(event, MEMORY_OF_ALL_TASKS) &&
           run->peak_memory <= run->peak_task_memory;
}

/* True if the samples of memory are sums over the job, and not only of its largest task. */
static bool memory_is_of_all_tasks(const struct event *event)
{
    return memory_covers(event, MEMORY_OF_ALL_TASKS) ||
           (event->snapshot.node_count <= 1 && event->snapshot.task_count <= 1);
}

/* Samples that stop early say nothing of the rest, and many a job needs the most at its end. */
static bool covers_the_run(const struct event *event, int64_t sampled_at)
{
    int64_t seconds = event->snapshot.sample.run_seconds;

    return seconds - sampled_at <= MIN(seconds / 2, MAX(seconds / 10, MINUTE));
}

/* At the end, accounting adds up every task's peak. A running job's total is only that of a moment,
 * so between two samples each task may have been as large as the largest ever was. */
static int64_t most_memory_held(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const struct job *run = &event->job;
    int64_t tasks = MAX(job->task_count, 1);

    if (job->sample.used_memory > 0)
        return run->peak_memory;
    return MAX(run->peak_memory, MIN(run->peak_task_memory, INT64_MAX / tasks) * tasks);
}

/* A job needs half as much again as it used, and the CPUs of its busiest minute. That is advised
 * only where it would at least halve the request. */
static struct need need_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const struct job *run = &event->job;
    int64_t memory = most_memory_held(event);
    struct need need = {0};

    if (lacks_a_step_or_node(event))
        return need;
    /* Slurm also gives a CPU time of 0 where it has not measured one. */
    if (run->cpu_seconds > 0 && job->cpus >= 4 && covers_the_run(event, run->cpu_sampled_at)) {
        double used = (double)run->cpu_seconds / (double)run->cpu_sampled_at;
        double needed = MAX(used * 1.5, (double)run->peak_cpu_percent / 100);

        if (needed * 2 <= (double)job->cpus) {
            need.used_cpus = MAX(used, 0.01);
            need.cpus_per_task = (int64_t)(needed / (double)MAX(job->task_count, 1)) + 1;
        }
    }
    if (run->peak_memory > 0 && memory <= job->memory_bytes / 3 &&
        job->memory_bytes >= 2 * GIBIBYTE && memory_is_of_all_tasks(event) &&
        covers_the_run(event, run->sampled_run_seconds))
        need.memory = memory / 2 * 3;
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

/* The whole GiB to request for each node, CPU or GPU, so that the job has `bytes`. Slurm does not
 * say how a job's memory was spread, so one node must have room for all of it. A step gets only the
 * memory of its own CPUs or GPUs, so one task's share of them must have room for the largest task.
 */
static int64_t gibibytes_to_request(const struct snapshot *job, int64_t bytes, int64_t task_bytes)
{
    int64_t on_each_node = snapshot_memory_request(job).on_each_node;
    int64_t of_each_task = on_each_node * MAX(job->node_count, 1) / MAX(job->task_count, 1);
    int64_t each = MAX(bytes / on_each_node, task_bytes / MAX(of_each_task, 1));

    return MAX((each + GIBIBYTE - 1) / GIBIBYTE, 1);
}

static void add_options(struct buffer *out, const struct event *event, struct need need)
{
    const struct snapshot *job = &event->snapshot;
    struct memory_request request = snapshot_memory_request(job);
    int64_t task_bytes = need.memory;
    struct snapshot smaller = *job;
    bool has_fewer_cpus = need.cpus_per_task > 0 && need.cpus_per_task < job->cpus_per_task;
    /* Memory that is asked for by the CPU shrinks with the CPUs. */
    bool memory_shrinks =
        has_fewer_cpus && job->memory_bytes > 0 && strcmp(request.option, "--mem-per-cpu") == 0;

    if (event->job.peak_task_memory > 0)
        task_bytes = event->job.peak_task_memory / 2 * 3;
    if (has_fewer_cpus) {
        smaller.cpus = need.cpus_per_task * MAX(job->task_count, 1);
        buffer_printf(out, "-c %" PRId64, need.cpus_per_task);
    }

    /* To start with, what leaves the job the memory that it had. */
    int64_t gibibytes = (request.bytes + GIBIBYTE - 1) / GIBIBYTE;

    if (memory_shrinks)
        gibibytes = (job->memory_bytes / smaller.cpus + GIBIBYTE - 1) / GIBIBYTE;
    if (need.memory > 0)
        gibibytes = MIN(gibibytes, gibibytes_to_request(&smaller, need.memory, task_bytes));
    if (memory_shrinks || gibibytes * GIBIBYTE < request.bytes)
        buffer_printf_item(out, " ", "%s=%" PRId64 "G", request.option, gibibytes);
}

/* Adds a line if the job completed or timed out after a real run, and used far less than it asked
 * for. Returns true if the line states its memory. */
static bool add_request_advice(struct lines *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    bool crashed = job->log_cause || step_has_failed(job, &event->job);
    bool hung = activity_quiet_seconds(&event->job) > job->sample.run_seconds / 4;

    if ((event->kind != EVENT_COMPLETED && event->kind != EVENT_TIMEOUT) || crashed || hung ||
        job->interactive == 1 || job->sample.run_seconds < REAL_RUN_SECONDS)
        return false;

    const struct launcher *launcher = launch_of(job).launcher;
    struct need need = need_of(event);
    struct buffer used = {0};
    struct buffer options = {0};

    add_used(&used, event, need);
    add_options(&options, event, need);
    if (options.length > 0 && launcher && launcher->advice.ask_for_less)
        lines_add(hints, "Used %s. " AS_OURS("%s"), buffer_text(&used),
                  launcher->advice.ask_for_less);
    else if (options.length > 0 && !launcher)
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

    if (lacks_a_step_or_node(event))
        line_printf(&line, "Peak RAM at least %s", size_label(peak).text);
    else if (memory_is_of_all_tasks(event) && percent > 0)
        line_printf(&line, "Peak RAM %s (%s%.0f%%)", size_share_label(peak, job->memory_bytes).text,
                    percent < 1 ? "under " : "", MAX(percent, 1));
    else
        line_printf(&line, "Peak RAM %s%s", size_label(peak).text,
                    memory_is_of_all_tasks(event) ? "" : " in its largest task");
    /* Without this, a low peak would seem to contradict a cause that is about memory. */
    if (cause->about_memory && !is_high && memory_is_of_all_tasks(event)) {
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
