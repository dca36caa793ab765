#include "collector/collector.h"

#include <malloc.h>

#include "collector/round.h"
#include "collector/stop_signal.h"
#include "collector/waiting_ends.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/systemd.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define LONGEST_IDLE_MS (2 * MINUTE_MS) /* well below MinJobAge */

enum {
    IDLE_INTERVALS = 4
};

struct collector {
    const struct collector_options *options;
    struct round_memory memory;
    struct heartbeat heartbeat;
    int64_t prune_at; /* monotonic */
    bool failing;
    bool from_squeue_told;
    bool is_idle; /* the last round was a sparing one, and found no live job */
};

static void tell_failure(struct collector *collector, const struct error *err)
{
    char *status = text_harmless(err->text, sizeof(err->text));

    if (!collector->failing)
        log_error("%s%s", err->text, collector->options->once ? "" : "; will keep trying");
    collector->failing = true;
    systemd_notify("STATUS=%s", status);
    free(status);
}

static void tell_success(struct collector *collector, const struct round_result *result)
{
    if (collector->failing)
        log_info("capturing again");
    if (result->from_squeue > 0 && !collector->from_squeue_told) {
        log_warning("scontrol's text about %zu job%s could not be trusted, so squeue's fields were "
                    "written, with what was known before; such records say Source=squeue",
                    result->from_squeue, text_plural((int64_t)result->from_squeue));
        collector->from_squeue_told = true;
    }
    collector->failing = false;
    systemd_notify("STATUS=Jobs listed: %zu, written: %zu", result->listed, result->written);
}

/* A controller that is slow gets a rest too. */
static int64_t period_of(const struct collector *collector, int64_t round_ms)
{
    int64_t interval_ms = collector->options->interval_ms;

    if (collector->is_idle && collector->options->named.count == 0)
        return MAX(interval_ms, MIN(IDLE_INTERVALS * interval_ms, LONGEST_IDLE_MS));
    return MAX(interval_ms, round_ms + interval_ms / 4);
}

static bool has_finished(const struct collector *collector)
{
    return collector->is_idle && collector->options->named.count > 0 &&
           map_count(&collector->memory.waiting_ends) == 0;
}

static int beat(struct collector *collector, struct error *err)
{
    return capture_directory_set_heartbeat(collector->memory.writer.captures, &collector->heartbeat,
                                           err);
}

static int beat_after_round(struct collector *collector, const struct round_result *result,
                            int64_t round_ms, struct error *err)
{
    struct heartbeat *heartbeat = &collector->heartbeat;

    if (result->good)
        heartbeat->good_round_ms = clock_wall_ms();
    heartbeat->period_ms = period_of(collector, round_ms);
    heartbeat_set_failure(heartbeat, result->good ? "" : result->why_not_good.text);
    return beat(collector, err);
}

static void run_round(struct collector *collector)
{
    const struct collector_options *options = collector->options;
    struct round_plan plan = {
        .user = options->user,
        .is_sparing = options->is_sparing,
        .named = &options->named,
        .interval_ms = period_of(collector, 0),
        .keep_ms = options->keep_ms,
        .last = options->once,
    };
    int64_t started_at = clock_monotonic_ms();
    struct round_result result;
    struct error err;
    struct error later_err;

    /* Pruning looks at every file, so it is not done each round. */
    if (started_at >= collector->prune_at) {
        plan.prune_before = (clock_wall_ms() - options->keep_ms) / SECOND_MS;
        collector->prune_at = started_at + MIN(options->keep_ms / 10, HOUR_MS);
    }

    int status = round_run(&plan, &collector->memory, &result, &err);

    if (stop_requested())
        return;
    collector->is_idle = options->is_sparing && result.good && result.live == 0;
    if (!options->once)
        status |= beat_after_round(collector, &result, clock_monotonic_ms() - started_at,
                                   status < 0 ? &later_err : &err);
    else if (status == 0)
        status = capture_directory_remove_heartbeat(collector->memory.writer.captures, &err);
    if (status < 0)
        tell_failure(collector, &err);
    else
        tell_success(collector, &result);
}

static void run_until_stopped(struct collector *collector)
{
    const struct collector_options *options = collector->options;
    struct heartbeat *heartbeat = &collector->heartbeat;
    struct error err;
    int64_t started_at;

    log_info("capturing the jobs of %s into %s", options->user ? options->user : "all users",
             options->directory);
    /* The first round may never end. */
    heartbeat->period_ms = options->interval_ms;
    if (beat(collector, &err) < 0)
        tell_failure(collector, &err);
    systemd_notify("READY=1");
    do {
        started_at = clock_monotonic_ms();
        run_round(collector);
    } while (!has_finished(collector) &&
             !stop_wait(started_at + heartbeat->period_ms - clock_monotonic_ms()));
    systemd_notify("STOPPING=1");

    if (round_write_waiting(&collector->memory, &err) < 0)
        log_error("%s", err.text);
    heartbeat->stopped = true;
    if (beat(collector, &err) < 0)
        log_error("%s", err.text);
}

int collector_run(const struct collector_options *options)
{
    struct collector collector = {.options = options,
                                  .memory.writer = {.logs = options->logs,
                                                    .names_someone = options->is_sparing,
                                                    .readers.signatures = options->signatures}};
    struct error err;

    /* Left to itself, glibc raises this, and then keeps each round's large texts in the heap. */
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    if (stop_listen(&err) < 0 ||
        !(collector.memory.writer.captures = capture_directory_open(options->directory, &err))) {
        log_error("%s", err.text);
        return -1;
    }
    if (options->once)
        run_round(&collector);
    else
        run_until_stopped(&collector);

    int result = has_finished(&collector) ? COLLECTOR_FINISHED : 0;

    waiting_ends_free(&collector.memory.waiting_ends);
    sstat_free(&collector.memory.sstat);
    entry_writer_free(&collector.memory.writer);
    capture_directory_close(collector.memory.writer.captures);
    return options->once && (collector.failing || stop_requested()) ? -1 : result;
}
