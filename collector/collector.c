/* The collector's loop: it runs a round in each period, keeps the heartbeat, and tells the log and
 * systemd when rounds begin or cease to fail. */
#include "collector/collector.h"

#include <malloc.h>

#include "collector/covered_ends.h"
#include "collector/logs/log_access.h"
#include "collector/program.h"
#include "collector/round.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/systemd.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define LONGEST_IDLE_MS (2 * MINUTE_MS)

enum {
    IDLE_INTERVALS = 4,
    ROUNDS_PER_JOB_AGE =
        3, /* so that an end is still listed after a round that was late or failed */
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

static void tell_success(struct collector *collector, const struct round *round)
{
    if (collector->failing)
        log_info("capturing again");
    /* A user's collector writes squeue's fields as a rule. */
    if (round->from_squeue > 0 && !collector->options->is_for_user &&
        !collector->from_squeue_told) {
        log_warning("scontrol's text about %zu job%s could not be trusted, so squeue's fields were "
                    "written, with what was known before; such records say Source=squeue",
                    round->from_squeue, text_plural((int64_t)round->from_squeue));
        collector->from_squeue_told = true;
    }
    collector->failing = false;
    systemd_notify("STATUS=Jobs listed: %zu, written: %zu", round->listed,
                   collector->writer.written);
}

/* Short enough that Slurm forgets no end unseen. But under a rate limit, long enough that a round
 * earns its own calls and one more. */
static int64_t fit_to_slurm(const struct collector *collector, int64_t interval_ms)
{
    int64_t calls = collector->options->is_for_user ? USER_ROUND_CALLS : SITE_ROUND_CALLS;

    if (collector->config.min_job_age_ms > 0)
        interval_ms = MIN(interval_ms, collector->config.min_job_age_ms / ROUNDS_PER_JOB_AGE);
    return MAX(interval_ms, (calls + 1) * allowance_ms_per_call(&collector->allowance));
}

/* From the start of one round to the next. Even after a slow round, the controller gets a rest. */
static int64_t period_of(const struct collector *collector, int64_t round_ms)
{
    int64_t interval_ms = fit_to_slurm(collector, collector->options->interval_ms);

    if (collector->is_idle && collector->options->named.count == 0)
        return fit_to_slurm(collector,
                            MAX(interval_ms, MIN(IDLE_INTERVALS * interval_ms, LONGEST_IDLE_MS)));
    return MAX(interval_ms, round_ms + interval_ms / 4);
}

static bool has_finished(const struct collector *collector)
{
    return collector->is_idle && collector->options->named.count > 0 &&
           map_count(&collector->writer.pending) == 0;
}

static int beat(struct collector *collector, struct error *err)
{
    return capture_directory_set_heartbeat(collector->writer.captures, &collector->heartbeat, err);
}

static void beat_after_round(struct collector *collector, struct round *round, int64_t round_ms)
{
    struct heartbeat *heartbeat = &collector->heartbeat;
    struct error err;
    int result;

    if (!round->is_incomplete)
        heartbeat->good_round_ms = clock_wall_ms();
    heartbeat->period_ms = period_of(collector, round_ms);
    heartbeat->once = collector->options->once;
    heartbeat->sees_no_jobs =
        visibility_lacks_jobs(&collector->visibility, &collector->config, collector->options->user);
    if (!round->is_incomplete && !heartbeat->sees_no_jobs && !heartbeat->once)
        covered_ends_note_round(collector, (heartbeat->good_round_ms - round_ms) / SECOND_MS);
    heartbeat_set_line(heartbeat->failure, round->why_incomplete.text);
    heartbeat_set_line(heartbeat->accounting_failure, collector->writer.sacct.outage.text);

    /* A single round leaves a heartbeat only to report a problem. */
    if (heartbeat->once && round->failed)
        return;
    if (heartbeat->once && !heartbeat->sees_no_jobs && !heartbeat->accounting_failure[0])
        result = capture_directory_remove_heartbeat(collector->writer.captures, &err);
    else
        result = beat(collector, &err);
    if (result < 0)
        round_fail(round, &err);
}

static void run_round(struct collector *collector)
{
    const struct collector_options *options = collector->options;
    struct round round = {collector, .period_ms = period_of(collector, 0)};
    int64_t started_at = clock_monotonic_ms();

    /* Pruning looks at every file, so it is not done each round. */
    if (started_at >= collector->prune_at) {
        round.prune_before = (clock_wall_ms() - options->keep_ms) / SECOND_MS;
        collector->prune_at = started_at + MIN(options->keep_ms / 10, HOUR_MS);
    }
    round_run(&round, options->is_for_user ? round_for_user : round_for_site);
    if (stop_requested())
        return;
    collector->is_idle = options->is_for_user && !round.is_incomplete && round.live == 0;
    beat_after_round(collector, &round, clock_monotonic_ms() - started_at);
    if (round.failed)
        tell_failure(collector, &round.failure);
    else
        tell_success(collector, &round);
}

static struct logs_report report_on_logs(const struct collector_options *options)
{
    struct logs_report report = {.is_known = true, .level = options->logs};

    if (options->logs != LOGS_OFF) {
        report.lacks_rights = !log_access_can_become(options->user);
        report.homes_hidden = log_access_homes_are_hidden();
    }
    return report;
}

static void run_until_stopped(struct collector *collector)
{
    const struct collector_options *options = collector->options;
    struct heartbeat *heartbeat = &collector->heartbeat;
    struct round last = {.collector = collector};
    struct error err;
    int64_t started_at;

    log_info("capturing the jobs of %s into %s", options->user ? options->user : "all users",
             options->directory);
    heartbeat->logs = report_on_logs(options);
    covered_ends_resume(collector);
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

    /* This round asks squeue nothing, so every delayed end has expired. */
    round_run(&last, round_write_expired_ends);
    if (last.failed)
        log_error("%s", last.failure.text);
    heartbeat->stopped = true;
    if (beat(collector, &err) < 0)
        log_error("%s", err.text);
}

int collector_run(const struct collector_options *options)
{
    struct collector collector = {options, .writer.options = options};
    struct error err;
    int result = 0;

    collector.writer.sacct.cluster = options->cluster;
    /* A user's job may run on any cluster of a federation. A site has a collector for each. */
    collector.writer.sacct.asks_federation = options->is_for_user && !options->cluster;
    /* Left to itself, glibc raises this, and then keeps each round's large texts in the heap. */
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    if (stop_listen(&err) < 0 ||
        !(collector.writer.captures = capture_directory_open(options->directory, &err))) {
        log_error("%s", err.text);
        return -1;
    }
    if (options->once)
        run_round(&collector);
    else
        run_until_stopped(&collector);
    if (options->once && (collector.failing || stop_requested()))
        result = -1;
    else if (has_finished(&collector))
        result = COLLECTOR_FINISHED;
    sstat_free(&collector.sstat);
    entry_writer_free(&collector.writer);
    capture_directory_close(collector.writer.captures);
    return result;
}
