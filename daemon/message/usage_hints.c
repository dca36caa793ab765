#include "daemon/message/usage_hints.h"

#include "common/base/buffer.h"
#include "daemon/message/line.h"
#include "daemon/message/request_advice.h"

enum {
    HIGH_PERCENT = 80,
    MIN_SPARKLINE_SLOTS = 5,
};

static bool memory_covers(const struct event *event, int64_t flag)
{
    return (MAX(event->job.peak_covers, 0) & flag) != 0;
}

static double peak_percent(const struct event *event)
{
    int64_t allocated = event->snapshot.memory_bytes;

    return allocated > 0 ? (double)event->job.peak_memory * 100 / (double)allocated : 0;
}

static void add_sample_age(struct buffer *line, const struct event *event)
{
    int64_t sampled = event->job.sampled_run_seconds;
    int64_t age = event->snapshot.sample.run_seconds - sampled;
    bool ended = event_kind_in(event->kind, EVENTS_ENDS);

    if (sampled == UNKNOWN || age < 0)
        return;
    if (age > 0)
        buffer_printf(line, ", sampled %s %s", duration_label(age).text,
                      ended ? "before the end" : "earlier");
    else if (ended)
        buffer_add(line, ", sampled at the end");
}

static void add_peak(struct strings *hints, const struct event *event, const struct cause *cause)
{
    const struct snapshot *job = &event->snapshot;
    int64_t peak = event->job.peak_memory;
    double percent = peak_percent(event);
    bool is_high = percent >= HIGH_PERCENT;
    struct buffer line = {0};

    if (memory_is_whole_job(event) && percent > 0)
        buffer_printf(&line, "Peak RAM %s (%s%.0f%%)",
                      size_share_label(peak, job->memory_bytes).text, percent < 1 ? "under " : "",
                      MAX(percent, 1));
    else
        buffer_printf(&line, "Peak RAM %s%s", size_label(peak).text,
                      memory_is_whole_job(event) ? "" : " in its largest task");
    /* Or a low figure would seem to contradict the cause. */
    if (cause->about_memory && !is_high && memory_is_whole_job(event)) {
        add_sample_age(&line, event);
        buffer_add(&line, ". Samples can miss a sudden rise");
    } else if (is_high && memory_covers(event, MEMORY_WITH_CACHE)) {
        buffer_add(&line, ". That includes the page cache of files that it read, so alone it is no "
                          "sign of trouble");
    }
    line_add(hints, "%s.", buffer_text(&line));
    buffer_free(&line);
}

/* Bars rise from zero to the highest sample. A stretch with no sample has no bar. */
static void add_sparkline(struct strings *hints, const struct job *job)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct buffer line = {0};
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
    for (size_t slot = 0; slot < MEMORY_SLOTS; slot++) {
        int64_t bytes = job_memory_slot(job, slot);

        if (bytes > 0)
            buffer_add(&line, bars[(bytes * (int64_t)ARRAY_SIZE(bars) - 1) / highest]);
    }
    line_add(hints, "RAM over the run, relative to its peak: %s", buffer_text(&line));
    buffer_free(&line);
}

/* For captures that have no CPU time, this is the only sign of a hang. */
static void add_stalled_io(struct strings *hints, const struct event *event)
{
    const struct job *run = &event->job;
    int64_t seconds = run->activity_at - run->io_changed_at;

    if (event->kind == EVENT_TIMEOUT && run->cpu_seconds == UNKNOWN &&
        run->io_changed_at != UNKNOWN &&
        seconds >= MAX(event->snapshot.sample.run_seconds / 4, HOUR))
        line_add(hints,
                 "Its counts of bytes read and written did not move in its last %s, so it may have "
                 "hung.",
                 duration_label(seconds).text);
}

void usage_hints_compose(struct strings *hints, const struct event *event,
                         const struct cause *cause)
{
    const int64_t own_ends = EVENT_BIT(EVENT_FAILED) | EVENT_BIT(EVENT_TIMEOUT);
    bool may_be_cause = cause->about_memory || (event_kind_in(event->kind, own_ends) &&
                                                peak_percent(event) >= HIGH_PERCENT);

    add_stalled_io(hints, event);
    if (request_advice_add(hints, event) || event->job.peak_memory <= 0 ||
        (!may_be_cause && event->kind != EVENT_COMPLETED))
        return;
    add_peak(hints, event, cause);
    if (may_be_cause)
        add_sparkline(hints, &event->job);
}
