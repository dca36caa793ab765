#include "daemon/engine/watch.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/engine/ingest.h"
#include "daemon/store/cursors.h"

struct watch *watch_create(const struct watch_settings *settings, int64_t now_ms)
{
    struct watch *watch = xcalloc(1, sizeof(*watch));

    watch->settings = *settings;
    settings_own_section(SECTION_WATCH, &watch->settings);
    watch->started_ms = now_ms;
    watch->captured_ms = UNKNOWN;
    watch->unreadable_ms = UNKNOWN;
    watch->healthy_ms = UNKNOWN;
    return watch;
}

void watch_destroy(struct watch *watch)
{
    reader_destroy(watch->reader);
    batches_free(watch->pending);
    strings_free(&watch->unknown_states);
    settings_free_section(SECTION_WATCH, &watch->settings);
    free(watch);
}

void watch_ingest(struct watch *watch, struct cycle *cycle, enum take take)
{
    if (!watch->reader) {
        int64_t cutoff_ms = MAX(clock_file_ms() - watch->settings.backfill_ms, 0);
        char *patterns = strings_join(&watch->settings.patterns, ",");
        const char *selection =
            cycle_printf(cycle, "%s%s", watch->settings.recursive ? "**/" : "", patterns);

        watch->source = sources_register(cycle->store, watch->settings.directory,
                                         watch->settings.cluster, selection, cutoff_ms, cycle->now);
        free(patterns);
        return;
    }
    if (!watch->pending)
        watch->pending = batch_queue_take(reader_batches(watch->reader), take);
    ingest_batches(cycle, watch);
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
        log_info("watch %s: first scan done; %" PRId64 " event%s in files older than backfill "
                 "recorded as history, not posted",
                 watch->settings.name, watch->history_events, text_plural(watch->history_events));
    return 0;
}
