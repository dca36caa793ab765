/* Each sentence is true or absent. None holds a job's name or a path, so `minimal` keeps them. */
#include "message/hints.h"

#include <inttypes.h>

#include "common/calendar.h"
#include "common/text.h"
#include "message/line.h"

enum {
    TRIVIAL_WAIT_SECONDS = MINUTE,
    MIN_SPARKLINE_SLOTS = 5,
};

static void add_time_limit(struct strings *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    int64_t left = job->limit_seconds - job->sample.run_seconds;
    struct label limit = duration_label(job->limit_seconds);

    if (job->limit_seconds <= 0)
        return;
    if (event->kind == EVENT_TIMEOUT && !text_equal(job->reason, "InactiveLimit"))
        line_add(hints, "The time limit was %s.", limit.text);
    if (event->kind == EVENT_STARTED)
        line_add(hints, "The time limit is %s.", limit.text);
    if (event->kind != EVENT_TIME_HIGH || job->sample.run_seconds == UNKNOWN)
        return;
    if (left > 0)
        line_add(hints, "%s left of its %s limit.", duration_label(left).text, limit.text);
    else
        line_add(hints, "Nothing is left of its %s limit.", limit.text);
}

static void add_memory_limit(struct strings *hints, const struct snapshot *job)
{
    if (job->memory_bytes <= 0)
        return;
    if (job->node_count > 1)
        line_add(hints, "The memory limit was %s in all, over %" PRId64 " nodes.",
                 size_label(job->memory_bytes).text, job->node_count);
    else
        line_add(hints, "The memory limit was %s.", size_label(job->memory_bytes).text);
}

static void add_particulars(struct strings *hints, const struct event *event,
                            const struct cause *cause)
{
    const struct snapshot *job = &event->snapshot;

    add_time_limit(hints, event);
    if (cause->about_memory)
        add_memory_limit(hints, job);
    if (job->failed_node &&
        event_kind_in(event->kind, EVENT_BIT(EVENT_NODE_FAIL) | EVENT_BIT(EVENT_BOOT_FAIL)))
        line_add(hints, "The node that failed: %.200s.", job->failed_node);
    if (event->kind == EVENT_STUCK && job->reason)
        line_add(hints, "Slurm's reason: %.200s.", job->reason);
    if (!runs_the_script(job) && event_kind_in(event->kind, EVENTS_FAILURES) && !cause->no_log)
        line_add(hints, "The script and its log belong to component %.20s+0.", job->het_job_id);
    if (job->dependency && text_equal(job->reason, "DependencyNeverSatisfied"))
        line_add(hints, "Dependency: %s.", job->dependency);
}

/* An exit code, early, and nothing that explains it. */
static bool is_plain_early_failure(const struct event *event, const struct cause *cause)
{
    const struct snapshot *job = &event->snapshot;

    return event->kind == EVENT_FAILED && !cause->advice && !cause->no_log && job->exit_code > 0 &&
           job->signal <= 0 && job->step_signal <= 0 && job->sample.run_seconds != UNKNOWN &&
           job->sample.run_seconds < MINUTE;
}

static void add_wait(struct strings *hints, const struct event *event, const struct cause *cause)
{
    const struct snapshot *job = &event->snapshot;
    int64_t wait = snapshot_wait_seconds(job);
    /* A scrontab job's wait is its schedule. */
    bool waited = wait >= TRIVIAL_WAIT_SECONDS && job->cron != 1 &&
                  event_kind_in(event->kind, EVENTS_ENDS | EVENT_BIT(EVENT_STARTED));
    bool early = is_plain_early_failure(event, cause);

    if (early && waited)
        line_add(hints, "Waited %s, then failed in its first minute: look for a start-up error.",
                 duration_label(wait).text);
    else if (early)
        line_add(hints, "Failed in its first minute: look for a start-up error.");
    else if (waited)
        line_add(hints, "Waited %s in the queue.", duration_label(wait).text);
}

static void add_restarts(struct strings *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    /* Every run of a scrontab job counts as a restart. */
    if (job->restarts <= 0 || job->cron == 1)
        return;
    if (event->kind == EVENT_REQUEUED)
        line_add(hints, "This is restart %" PRId64 ".", job->restarts);
    else if (job->restarts == 1)
        line_add(hints, "It had been requeued once.");
    else
        line_add(hints, "It had been requeued %" PRId64 " times.", job->restarts);
    /* Until the job runs again, Slurm shows the exit code of the run before. */
    if (event->kind == EVENT_REQUEUED && !snapshot_has_run(job) && job->exit_code > 0)
        line_add(hints, "The run before exited with code %" PRId64 ".", job->exit_code);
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
    struct buffer line = {0};

    /* The sample is one node's, so it cannot be set against the memory of several. */
    if (job->node_count == 1 && job->memory_bytes > 0) {
        double percent = (double)peak * 100 / (double)job->memory_bytes;

        buffer_printf(&line, "Peak RAM %s (%s%.0f%%)",
                      size_share_label(peak, job->memory_bytes).text, percent < 1 ? "under " : "",
                      MAX(percent, 1));
    } else {
        buffer_printf(&line, "Peak RAM %s%s", size_label(peak).text,
                      job->node_count > 1 ? " on one node" : "");
    }
    add_sample_age(&line, event);
    /* Or a low figure would seem to contradict the cause. */
    if (cause->about_memory && peak < job->memory_bytes)
        buffer_add(&line, ". Samples can miss a sudden rise");
    line_add(hints, "%s.", buffer_text(&line));
    buffer_free(&line);
}

/* Bars rise from zero to the highest sample. A stretch with no sample has no bar. */
static void add_sparkline(struct strings *hints, const struct job *job)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct buffer line = {0};
    int64_t highest = 0;
    size_t filled = 0;

    for (size_t slot = 0; slot < MEMORY_SLOTS; slot++) {
        highest = MAX(highest, job_memory_slot(job, slot));
        filled += job_memory_slot(job, slot) > 0;
    }
    if (filled < MIN_SPARKLINE_SLOTS || highest <= 0)
        return;
    for (size_t slot = 0; slot < MEMORY_SLOTS; slot++) {
        int64_t bytes = job_memory_slot(job, slot);

        if (bytes > 0)
            buffer_add(&line, bars[(bytes * (int64_t)ARRAY_SIZE(bars) - 1) / highest]);
    }
    line_add(hints, "RAM over the run, relative to its peak: %s", buffer_text(&line));
    buffer_free(&line);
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

static void add_failure_count(struct strings *hints, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    int64_t offset;

    if (event->failure_count < 2 || job->end_time == UNKNOWN)
        return;

    int64_t observed = job->zone && zone_offset(span_of(job->zone), &offset)
                           ? event->observed_at + offset
                           : civil_from_unix(event->observed_at);
    struct label day = observed / DAY == job->end_time / DAY
                           ? label_printf("today")
                           : label_printf("on %s", civil_date_label(job->end_time).text);

    line_add(hints, "%s failure of this script %s.", ordinal_label(event->failure_count).text,
             day.text);
}

void hints_compose(struct strings *hints, const struct event *event, const struct cause *cause)
{
    /* At these, the memory of the run is yet to come. */
    const int64_t beginnings = EVENT_BIT(EVENT_STARTED) | EVENT_BIT(EVENT_REQUEUED);

    add_particulars(hints, event, cause);
    if (cause->advice)
        line_add(hints, "%s", cause->advice);
    add_wait(hints, event, cause);
    add_restarts(hints, event);
    if (event->job.peak_memory > 0 && !event_kind_in(event->kind, beginnings)) {
        add_peak(hints, event, cause);
        add_sparkline(hints, &event->job);
    }
    add_failure_count(hints, event);
}
