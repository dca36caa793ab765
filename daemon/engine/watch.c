#include "daemon/engine/watch.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/deliver/fault.h"
#include "daemon/engine/freshness.h"
#include "daemon/engine/ingest.h"
#include "daemon/store/cursors.h"
#include "daemon/store/faults.h"
#include "daemon/store/meta.h"
#include "daemon/store/watches.h"

struct watch *watch_create(const struct watch_settings *settings, int64_t now_ms)
{
    struct watch *watch = xcalloc(1, sizeof(*watch));

    watch->settings = *settings;
    settings_own_section(SECTION_WATCH, &watch->settings);
    watch->started_ms = now_ms;
    watch->unattended_ms = now_ms;
    watch->started_file_ms = clock_file_ms();
    watch->captured_ms = UNKNOWN;
    watch->unreadable_ms = UNKNOWN;
    watch->healthy_ms = UNKNOWN;
    return watch;
}

void watch_destroy(struct watch *watch)
{
    reader_destroy(watch->reader);
    silence_forget(&watch->silence);
    batches_free(watch->pending);
    strings_free(&watch->unknown_states);
    settings_free_section(SECTION_WATCH, &watch->settings);
    free(watch);
}

/* A large backlog, or a file server that does not answer, holds nothing up for longer. */
#define LONGEST_CATCH_UP_MS (30 * SECOND_MS)

/* True in its first moments, while it reads what was written before it started. */
static bool is_catching_up(const struct watch *watch, const struct cycle *cycle)
{
    return cycle->now_ms - watch->started_ms < LONGEST_CATCH_UP_MS &&
           (!watch->reader || !batch_queue_status(reader_batches(watch->reader)).caught_up);
}

static void register_source(struct watch *watch, struct cycle *cycle)
{
    int64_t cutoff_ms = MAX(clock_file_ms() - watch->settings.backfill_ms, 0);
    char *patterns = strings_join(&watch->settings.patterns, ",");
    const char *selection =
        cycle_printf(cycle, "%s%s", watch->settings.recursive ? "**/" : "", patterns);

    watch->source = sources_register(cycle->store, watch->settings.name, watch->settings.directory,
                                     watch->settings.cluster, selection, cutoff_ms, cycle->now);
    free(patterns);
}

void watch_ingest(struct watch *watch, struct cycle *cycle, enum take take)
{
    if (watch->reader) {
        if (!watch->pending)
            watch->pending = batch_queue_take(reader_batches(watch->reader), take);
        ingest_batches(cycle, watch);
    } else {
        register_source(watch, cycle);
    }
    cycle->is_catching_up |= is_catching_up(watch, cycle);
}

static void restore_cb(void *reader, const char *path, const struct cursor *cursor,
                       struct file_problem problem)
{
    reader_restore(reader, path, cursor, problem);
}

static int start_reader(struct watch *watch, struct store *store, struct waker waker,
                        struct error *err)
{
    int64_t cutoff_ms = watch->source.scanned ? UNKNOWN : watch->source.cutoff_ms;
    struct reader *reader = reader_create(&watch->settings, cutoff_ms, waker);

    cursors_each(store, watch->source.id, restore_cb, reader);
    if (store_check(store, err) < 0 || reader_start(reader, err) < 0) {
        reader_destroy(reader);
        return error_prefix(err, "watch %s", watch->settings.name);
    }
    watch->reader = reader;
    log_info("watch %s: watching %s", watch->settings.name, watch->settings.directory);
    return 0;
}

int watch_end_cycle(struct watch *watch, const struct cycle *cycle, struct waker waker,
                    struct error *err)
{
    if (!watch->reader)
        return start_reader(watch, cycle->store, waker, err);

    batches_free(watch->pending);
    watch->pending = NULL;

    watch->history_events += watch->ingested.history_events;
    if (watch->ingested.scanned && watch->history_events > 0)
        log_info("watch %s: first scan done; %" PRId64 " event%s in captures older than backfill "
                 "recorded as history, not posted",
                 watch->settings.name, watch->history_events, text_plural(watch->history_events));
    return 0;
}

/* A directory that is being replaced is missing for a moment, and file servers pause. */
#define UNREADABLE_GRACE_MS (3 * SECOND_MS)
#define STUCK_MS (10 * SECOND_MS)

/* Why the watch cannot be read, or NULL. */
static const char *find_problem(const struct watch *watch, struct cycle *cycle,
                                const struct reader_status *status)
{
    if (status->stuck_ms >= STUCK_MS)
        return cycle_printf(cycle, "the reader is stuck: the filesystem of %s does not answer",
                            watch->settings.directory);
    return status->problem[0] ? cycle_printf(cycle, "%s", status->problem) : NULL;
}

/* `root_unreadable`: the problem is the whole directory's, not that of something in it. */
static void check_readable(struct watch *watch, struct cycle *cycle, const char *problem,
                           bool root_unreadable, bool caught_up)
{
    const struct watch_settings *settings = &watch->settings;

    if (!problem)
        watch->unreadable_ms = UNKNOWN;
    else if (watch->unreadable_ms == UNKNOWN || root_unreadable != watch->root_unreadable)
        watch->unreadable_ms = cycle->now_ms;
    watch->root_unreadable = root_unreadable;
    if (!problem && caught_up) {
        fault_end(cycle, EVENT_WATCH_UNREADABLE, settings->cluster, settings->name,
                  cycle_printf(cycle, "watch %s can be read again", settings->name));
        watch->told_in_part = false;
    }
    if (!problem || cycle->now_ms - watch->unreadable_ms < UNREADABLE_GRACE_MS)
        return;

    /* An open fault about one unreadable file must not hide the loss of all the others. */
    if (root_unreadable && watch->told_in_part)
        faults_close(cycle->store, settings->name, EVENT_WATCH_UNREADABLE);
    watch->told_in_part = !root_unreadable;

    fault_begin(cycle, EVENT_WATCH_UNREADABLE, settings->cluster, settings->name,
                (struct event_text){
                    .summary = cycle_printf(cycle, "watch %s cannot be read%s", settings->name,
                                            root_unreadable ? "" : " in full"),
                    .path_hint = cycle_printf(cycle, "Cause: %s.", problem),
                    .hints = root_unreadable
                                 ? "Jobs that end meanwhile are reported once it can be read again."
                                 : "Its other files are still read.",
                });
}

/* A job that ran when a backup was made may have ended in a capture that is gone by the restore.
 * A time after our own start comes from a clock that was wrong. */
int64_t watch_history_ends_at(const struct watch *watch, const struct cycle *cycle)
{
    int64_t started_at = cycle->now - (cycle->now_ms - watch->started_ms) / SECOND_MS - 1;
    int64_t restored_at = meta_get_number(cycle->store, META_RESTORED_AT, 0);

    return MIN(MAX(watch->source.cutoff_ms / SECOND_MS, restored_at), started_at);
}

/* A job has vanished only if others were captured well after it: else the writer has stopped. */
static void check_vanished(struct watch *watch, struct cycle *cycle, bool healthy, bool caught_up)
{
    int64_t after_ms = cycle->settings->thresholds.vanished_after_ms;
    bool writing =
        watch->captured_ms != UNKNOWN && cycle->now_ms - watch->captured_ms < after_ms / 2;

    if (!healthy || !writing)
        watch->healthy_ms = UNKNOWN;
    else if (watch->healthy_ms == UNKNOWN)
        watch->healthy_ms = cycle->now_ms;
    if (watch->healthy_ms == UNKNOWN || !caught_up || cycle->now_ms < watch->vanish_check_ms ||
        cycle->now_ms - watch->healthy_ms < after_ms)
        return;
    watch->vanish_check_ms = cycle->now_ms + MIN(after_ms / 4, MINUTE_MS);
    ingest_vanished(cycle, watch, watch_history_ends_at(watch, cycle),
                    cycle->now - after_ms / SECOND_MS);
}

static const char *why_logs_are_unread(const struct collector_status *collector)
{
    if (collector->health == COLLECTOR_NONE)
        return LOGS_UNREAD_NO_COLLECTOR;
    if (collector->logs.lacks_rights)
        return LOGS_UNREAD_NO_RIGHTS;
    if (collector->logs.homes_hidden)
        return LOGS_UNREAD_HOMES_HIDDEN;
    if (collector->logs.is_known && collector->logs.level == LOGS_OFF)
        return LOGS_UNREAD_OFF;
    return NULL;
}

static struct watch_status check_watch(struct watch *watch, struct cycle *cycle)
{
    struct reader_status status = {.newest_modified = UNKNOWN};

    if (watch->reader)
        status = batch_queue_status(reader_batches(watch->reader));
    const char *problem = find_problem(watch, cycle, &status);
    bool root_unreadable = status.root_unreadable || status.stuck_ms >= STUCK_MS;
    struct staleness staleness = freshness_check(watch, cycle, &status, !root_unreadable);
    const char *accounting_failure = status.collector.accounting_failure;
    const struct logs_report *logs = &status.collector.logs;

    check_readable(watch, cycle, problem, root_unreadable, status.caught_up);
    if (!root_unreadable)
        watch_coverage_note(watch, cycle, &status, staleness.is_stale);
    check_vanished(watch, cycle, !problem && !staleness.is_stale, status.caught_up);
    if (status.caught_up) {
        ingest_implied_ends(cycle, watch);
        ingest_finished_arrays(cycle, watch);
    }
    return (struct watch_status){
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
        .stale = staleness.is_stale,
        .problem = problem,
        .stale_cause = staleness.cause,
        .stale_remedy = staleness.remedy,
        .accounting_problem =
            accounting_failure[0] ? cycle_printf(cycle, "%s", accounting_failure) : NULL,
        .logs = logs->is_known ? log_reading_name(logs->level) : NULL,
        .logs_unread = root_unreadable ? NULL : why_logs_are_unread(&status.collector),
    };
}

void watch_health_check(struct watch *watches, struct cycle *cycle, int64_t *saved)
{
    struct watch_status *rows = NULL;
    size_t count = 0;
    int64_t fingerprint = 1;

    for (struct watch *watch = watches; watch; watch = watch->next) {
        rows = array_grow(rows, count, sizeof(*rows));
        rows[count] = check_watch(watch, cycle);
        fingerprint = fields_hash(&watch_fields, &rows[count++], fingerprint);
    }
    if (fingerprint != *saved)
        watches_save(cycle->store, rows, count);
    *saved = fingerprint;
    free(rows);
}
