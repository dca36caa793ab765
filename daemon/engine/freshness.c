#include "daemon/engine/freshness.h"

#include "common/base/clock.h"
#include "daemon/deliver/fault.h"
#include "daemon/store/faults.h"

#define CHECK_THE_WRITER "Check what writes the captures: until it is back, failed jobs go unseen."

/* With neither member set, the fault stays as it is, as it must after a restart. */
struct verdict {
    struct staleness stale;
    const char *recovery; /* follows "watch NAME" */
};

static struct verdict fresh(const char *recovery)
{
    return (struct verdict){.recovery = recovery};
}

static struct verdict stale(const char *summary, const char *cause, const char *remedy)
{
    return (struct verdict){.stale = {.summary = summary, .cause = cause, .remedy = remedy}};
}

static bool is_reported(const struct watch *watch, const struct cycle *cycle)
{
    return faults_started_ms(cycle->store, watch->settings.name, EVENT_WATCH_STALE) != UNKNOWN;
}

static struct verdict describe_blind(const struct watch *watch, struct cycle *cycle)
{
    return stale(
        cycle_printf(cycle, "the collector of watch %s sees no other user's jobs",
                     watch->settings.name),
        "Slurm has PrivateData=jobs, and the collector is not root, so it sees only its own jobs",
        "Run jobherald capture as root or SlurmUser, or make its user an operator with sacctmgr.");
}

static struct verdict describe_late_follow(struct cycle *cycle,
                                           const struct collector_status *collector)
{
    const char *failure = collector->heartbeat.failure;

    return stale(cycle_printf(cycle, "follow has not seen your jobs for %s",
                              duration_label(collector->waited_ms / SECOND_MS).text),
                 cycle_printf(cycle, "%s", failure[0] ? failure : "it gets no answer from Slurm"),
                 "It keeps trying, and will say when it sees them again. If squeue works for you "
                 "on its host, stop follow and start it again.");
}

static struct verdict describe_late(const struct watch_settings *settings, struct cycle *cycle,
                                    const struct collector_status *collector)
{
    if (settings->is_of_follow)
        return describe_late_follow(cycle, collector);

    const char *failure = collector->heartbeat.failure;
    struct label waited = duration_label(collector->waited_ms / SECOND_MS);
    const char *news = cycle_printf(cycle, "has been silent for %s", waited.text);
    const char *cause = "the collector has died, hangs, or cannot write its heartbeat";
    const char *step = "Read the log of jobherald capture, and start it again";

    if (collector->heartbeat.stopped) {
        news = "is stopped";
        cause = "the collector was told to stop, and has not been started since";
        step = "Start jobherald capture again";
    } else if (failure[0]) {
        news = cycle_printf(cycle, "has been failing for %s", waited.text);
        cause = cycle_printf(cycle, "%s", failure);
        step = "Check that jobherald capture can reach Slurm and write its files";
    }
    /* With a duration for stale_after, removing the heartbeat's file would not help. */
    if (settings->stale_after_ms == STALE_AFTER_AUTO)
        cause = cycle_printf(cycle, "%s. If the collector was retired, remove %s/%s", cause,
                             settings->directory, collector->path);
    return stale(cycle_printf(cycle, "the collector of watch %s %s", settings->name, news), cause,
                 cycle_printf(cycle, "%s: until it is back, failed jobs go unseen.", step));
}

static struct verdict describe_quiet(const struct watch *watch, struct cycle *cycle,
                                     int64_t quiet_ms, const char *cause)
{
    return stale(cycle_printf(cycle, "watch %s has had no capture for %s", watch->settings.name,
                              duration_label(quiet_ms / SECOND_MS).text),
                 cause, CHECK_THE_WRITER);
}

/* For a site's own script, or a collector that cron runs. */
static struct verdict judge_silence(struct watch *watch, struct cycle *cycle, bool caught_up)
{
    const char *directory = watch->settings.directory;
    int64_t began_ms = MAX(watch->captured_ms, watch->unattended_ms);
    bool was_reported = is_reported(watch, cycle);
    const char *cause;

    if (watch->captured_ms > watch->silence.began_ms && watch->captured_ms == began_ms) {
        silence_judge(watch, cycle, began_ms, false);
        return fresh("is getting captures again");
    }
    if (!caught_up)
        return (struct verdict){0};

    enum silence_verdict verdict = silence_judge(watch, cycle, began_ms, was_reported);

    if (verdict == SILENCE_UNDECIDED)
        return (struct verdict){0};
    if (verdict == SILENCE_HARMLESS)
        return fresh("is no longer stale");
    if (verdict == SILENCE_ONLY_STRAYS || watch->silence.strays_are_many)
        cause = cycle_printf(cycle, "files arrive in %s, but none is read as a capture: %s",
                             directory, watch->silence.strays.example);
    else
        cause =
            cycle_printf(cycle, "jobs were running, but nothing is being written to %s", directory);
    return describe_quiet(watch, cycle, cycle->now_ms - began_ms, cause);
}

static struct verdict judge_auto(struct watch *watch, struct cycle *cycle,
                                 const struct reader_status *reader)
{
    enum collector_health health = reader->collector.health;

    if (health == COLLECTOR_NONE && watch->unattended_ms == UNKNOWN) {
        watch->unattended_ms = cycle->now_ms;
        return fresh("no longer expects a collector");
    }
    if (health == COLLECTOR_NONE)
        return judge_silence(watch, cycle, reader->caught_up);
    if (health != COLLECTOR_NOT_SOUGHT)
        watch->unattended_ms = UNKNOWN;
    if (health == COLLECTOR_LATE)
        return describe_late(&watch->settings, cycle, &reader->collector);
    if (health == COLLECTOR_ALIVE)
        return fresh("is no longer stale");
    return (struct verdict){0};
}

/* A collector's good round counts as a write, for an idle cluster gives it nothing to write. */
static struct verdict judge_writes(const struct watch *watch, struct cycle *cycle,
                                   const struct collector_status *collector)
{
    const struct watch_settings *settings = &watch->settings;
    int64_t written_ms = watch->captured_ms;

    if (collector->good_at > 0)
        written_ms = MAX(written_ms, cycle->now_ms - (clock_monotonic_ms() - collector->good_at));

    int64_t quiet_ms = cycle->now_ms - MAX(watch->started_ms, written_ms);

    if (quiet_ms < settings->stale_after_ms)
        return fresh(written_ms == UNKNOWN ? NULL : "is getting captures again");
    if (collector->health == COLLECTOR_LATE)
        return describe_late(settings, cycle, collector);
    return describe_quiet(
        watch, cycle, quiet_ms,
        cycle_printf(cycle, "nothing is being written to %s", settings->directory));
}

static struct verdict judge(struct watch *watch, struct cycle *cycle,
                            const struct reader_status *reader)
{
    if (reader->collector.sees_no_jobs && reader->collector.health != COLLECTOR_LATE)
        return describe_blind(watch, cycle);
    if (watch->settings.stale_after_ms == STALE_AFTER_AUTO)
        return judge_auto(watch, cycle, reader);
    if (watch->settings.stale_after_ms > 0)
        return judge_writes(watch, cycle, &reader->collector);
    return fresh("is no longer expected to stay fresh");
}

static const char *describe_recovery(const struct watch_settings *settings, struct cycle *cycle,
                                     const char *recovery)
{
    if (settings->is_of_follow)
        return "follow sees your jobs again";
    return cycle_printf(cycle, "watch %s %s", settings->name, recovery);
}

struct staleness freshness_check(struct watch *watch, struct cycle *cycle,
                                 const struct reader_status *reader, bool readable)
{
    const struct watch_settings *settings = &watch->settings;

    watch->newest_capture_at = MAX(watch->newest_capture_at, reader->newest_modified);

    struct verdict verdict = judge(watch, cycle, reader);
    struct staleness staleness = readable ? verdict.stale : (struct staleness){0};

    if (verdict.recovery)
        fault_end(cycle, EVENT_WATCH_STALE, settings->cluster, settings->name,
                  describe_recovery(settings, cycle, verdict.recovery));
    if (staleness.summary && settings->stale_after_ms != 0)
        fault_begin(cycle, EVENT_WATCH_STALE, settings->cluster, settings->name,
                    (struct event_text){staleness.summary,
                                        cycle_printf(cycle, "Cause: %s.", staleness.cause),
                                        .hints = staleness.remedy});
    staleness.is_stale = is_reported(watch, cycle);
    return staleness;
}
