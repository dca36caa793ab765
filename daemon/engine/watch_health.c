#include "engine/watch_health.h"

#include <inttypes.h>

#include "common/buffer.h"
#include "common/hash.h"
#include "deliver/fault.h"
#include "store/health.h"

/* A directory that is being replaced is missing for a moment, and file servers pause. */
#define FAULT_GRACE_MS (3 * SECOND_MS)
#define STUCK_MS (10 * SECOND_MS)

/* Why the watch cannot be read, or NULL. The caller frees it. */
static char *find_fault(const struct watch *watch, const struct reader_status *status)
{
    if (status->stuck_ms >= STUCK_MS)
        return xasprintf("the reader is stuck: the filesystem of %s does not answer",
                         watch->settings.directory);
    return status->problem[0] ? xstrdup(status->problem) : NULL;
}

static void recover(struct watch *watch, struct turn *turn, enum event_kind kind, const char *news)
{
    char *summary = xasprintf("watch %s %s", watch->settings.name, news);

    episode_end(turn, kind, watch->settings.cluster, watch->settings.name, summary);
    free(summary);
}

/* `blind`: the fault is the whole directory's, not that of something in it. */
static void check_readable(struct watch *watch, struct turn *turn, const char *fault, bool blind,
                           bool caught_up)
{
    const struct watch_settings *settings = &watch->settings;

    if (!fault)
        watch->faulty_ms = UNKNOWN;
    else if (watch->faulty_ms == UNKNOWN || blind != watch->blind)
        watch->faulty_ms = turn->now_ms;
    watch->blind = blind;
    if (!fault && caught_up) {
        recover(watch, turn, EVENT_WATCH_UNREADABLE, "can be read again");
        watch->told_in_part = false;
    }
    if (!fault || turn->now_ms - watch->faulty_ms < FAULT_GRACE_MS)
        return;

    /* One closed file must not hide the loss of all the others. */
    if (blind && watch->told_in_part)
        episodes_close(turn->store, settings->name, EVENT_WATCH_UNREADABLE);
    watch->told_in_part = !blind;

    char *detail = xasprintf(
        "watch %s cannot be read%s\nCause: %s.\n%s", settings->name, blind ? "" : " in full", fault,
        blind ? "Jobs that end meanwhile are reported once it can be read again."
              : "Its other files are still read.");
    episode_begin(turn, EVENT_WATCH_UNREADABLE, settings->cluster, settings->name, detail);
    free(detail);
}

/* Returns true while the watch is stale. One that cannot be read has had its alert already. */
static bool check_fresh(struct watch *watch, struct turn *turn, bool readable)
{
    const struct watch_settings *settings = &watch->settings;
    int64_t quiet_ms = turn->now_ms - MAX(watch->started_ms, watch->captured_ms);

    if (settings->stale_after_ms == 0) {
        recover(watch, turn, EVENT_WATCH_STALE, "is no longer expected to stay fresh");
    } else if (quiet_ms >= settings->stale_after_ms && readable) {
        char *detail = xasprintf("watch %s has had no capture for %s\nNothing is being written to "
                                 "%s.\nCheck what writes the captures: until it is back, failed "
                                 "jobs go unseen.",
                                 settings->name, duration_label(quiet_ms / SECOND_MS).text,
                                 settings->directory);

        episode_begin(turn, EVENT_WATCH_STALE, settings->cluster, settings->name, detail);
        free(detail);
    } else if (quiet_ms < settings->stale_after_ms && watch->captured_ms != UNKNOWN) {
        recover(watch, turn, EVENT_WATCH_STALE, "is getting captures again");
    }
    return episodes_started_ms(turn->store, settings->name, EVENT_WATCH_STALE) != UNKNOWN;
}

/* A job has vanished only if others were captured well after it: else the writer has stopped. */
static void check_vanished(struct watch *watch, struct turn *turn, bool healthy, bool caught_up)
{
    int64_t after_ms = turn->settings->thresholds.vanished_after_ms;
    bool writing =
        watch->captured_ms != UNKNOWN && turn->now_ms - watch->captured_ms < after_ms / 2;

    if (!healthy || !writing)
        watch->healthy_ms = UNKNOWN;
    else if (watch->healthy_ms == UNKNOWN)
        watch->healthy_ms = turn->now_ms;
    if (watch->healthy_ms == UNKNOWN || !caught_up || turn->now_ms < watch->vanish_check_ms ||
        turn->now_ms - watch->healthy_ms < after_ms)
        return;
    watch->vanish_check_ms = turn->now_ms + MIN(after_ms / 4, MINUTE_MS);

    /* History cannot vanish. A cutoff after our own start comes from a clock that was wrong. */
    int64_t started_at = turn->now - (turn->now_ms - watch->started_ms) / SECOND_MS - 1;
    intake_vanished(turn, &watch->settings, watch->source.id,
                    MIN(watch->source.cutoff_ms / SECOND_MS, started_at),
                    turn->now - after_ms / SECOND_MS);
}

/* The caller frees the report's problem. */
static struct watch_report check_watch(struct watch *watch, struct turn *turn)
{
    struct reader_status status = {.newest_modified = UNKNOWN};

    if (watch->reader)
        status = reader_status(watch->reader);
    char *fault = find_fault(watch, &status);
    bool blind = status.blind || status.stuck_ms >= STUCK_MS;
    bool stale = check_fresh(watch, turn, !blind);

    check_readable(watch, turn, fault, blind, status.caught_up);
    check_vanished(watch, turn, !fault && !stale, status.caught_up);
    return (struct watch_report){
        .name = watch->settings.name,
        .directory = watch->settings.directory,
        .source = watch->source.id,
        .inotify = status.inotify && status.local,
        .poll_interval_ms = status.poll_interval_ms,
        .caught_up = status.caught_up,
        .files = status.files,
        .unusable_files = status.unusable_files,
        .unreadable_files = status.unreadable_files,
        .last_capture_at = status.newest_modified,
        .stale = stale,
        .problem = fault,
    };
}

void monitor_watches(struct watch *watches, struct turn *turn, int64_t *saved)
{
    struct watch_report *reports = NULL;
    struct buffer all = {0};
    size_t count = 0;

    for (struct watch *watch = watches; watch; watch = watch->next) {
        struct watch_report report = check_watch(watch, turn);

        reports = array_grow(reports, count, sizeof(*reports));
        reports[count++] = report;
        buffer_printf(&all, "%s\n%s\n%s\n", report.name, report.directory,
                      report.problem ? report.problem : "");
        report.name = report.directory = report.problem = NULL;
        buffer_append(&all, &report, sizeof(report));
    }

    int64_t fingerprint = hash_bytes(buffer_text(&all), all.length);
    if (fingerprint != *saved) {
        watches_clear(turn->store);
        for (size_t i = 0; i < count; i++)
            watches_add(turn->store, &reports[i]);
        *saved = fingerprint;
    }
    for (size_t i = 0; i < count; i++)
        free((char *)reports[i].problem);
    free(reports);
    buffer_free(&all);
}
