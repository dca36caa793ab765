#include "engine/ingest.h"

#include "deliver/enqueue.h"
#include "jobs/tracker.h"
#include "store/events.h"
#include "store/jobs.h"
#include "store/timeline.h"

/* One batch on its way in. */
struct ingest {
    struct cycle *cycle;
    struct ingest_result *result;
    struct tracker_store store;
    struct tracker tracker;
    struct origin origin;
    bool history;
};

static void raise_cb(void *context, const struct event *event)
{
    struct ingest *ingest = context;

    if (ingest->history) {
        enqueue_for_nobody(ingest->cycle, event);
        ingest->result->history_events++;
    } else {
        enqueue_event(ingest->cycle, event);
    }
}

static void ingest_init(struct ingest *ingest, struct cycle *cycle, const char *cluster,
                        int64_t observed_at)
{
    *ingest = (struct ingest){.cycle = cycle, .store = events_tracker_store(cycle->store)};
    ingest->tracker = (struct tracker){
        .store = &ingest->store,
        .thresholds = &cycle->settings->thresholds,
        .cluster = cluster,
        .now = observed_at,
        .raise = raise_cb,
        .raise_context = ingest,
    };
}

/* Returns true if the entry changed what the job shows. */
static bool take_entry(struct ingest *ingest, struct job *job, const struct batch_entry *entry)
{
    struct snapshot snapshot = entry->snapshot;
    struct observation seen = tracker_observe(&ingest->tracker, job, &snapshot);
    bool changed = seen.changed;

    for (size_t i = 0; i < entry->repeat_count; i++) {
        snapshot.sample = entry->repeats[i];
        seen = tracker_observe_repeat(&ingest->tracker, job, &snapshot, seen);
        changed |= seen.changed;
    }
    return changed;
}

/* Takes the entries from `first` on that are about one job, and returns the one after them. */
static const struct batch_entry *take_job(struct ingest *ingest, const struct batch_entry *first,
                                          const struct batch_entry *end)
{
    struct store *store = ingest->cycle->store;
    const char *job_id = first->snapshot.job_id;
    struct job job = jobs_load(store, ingest->origin.cluster, job_id);
    const struct batch_entry *shown = NULL;
    const struct batch_entry *entry = first;
    struct buffer steps = {0};

    for (; entry < end && strcmp(entry->snapshot.job_id, job_id) == 0; entry++) {
        if (take_entry(ingest, &job, entry)) {
            timeline_add(&steps, ingest->origin.observed_at, &entry->snapshot);
            shown = entry;
        }
    }
    jobs_save(store, ingest->origin.cluster, job_id, &job);
    if (shown)
        jobs_save_snapshot(store, &ingest->origin, &shown->snapshot, buffer_text(&steps));
    buffer_free(&steps);
    return entry;
}

static void take_file(struct cycle *cycle, const struct watch_settings *watch, int64_t source,
                      const struct batch *batch, struct ingest_result *result)
{
    int64_t observed_at = batch->history ? MAX(batch->cursor.modified, 0) : cycle->now;
    char *file = xasprintf("%s/%s", watch->directory, batch->path);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch->cluster, observed_at);
    ingest.result = result;
    ingest.history = batch->history;
    ingest.origin = (struct origin){watch->cluster, source, file, observed_at};
    if (batch->entry_count > 0) {
        const struct batch_entry *end = batch->entries + batch->entry_count;

        for (const struct batch_entry *entry = batch->entries; entry < end;)
            entry = take_job(&ingest, entry, end);
        result->captured |= !batch->history;
    }
    cursors_save(cycle->store, source, batch);
    free(file);
}

struct ingest_result iningest_watches(struct cycle *cycle, const struct watch_settings *watch,
                                      int64_t source, const struct batch *batches)
{
    struct ingest_result result = {0};

    for (const struct batch *batch = batches; batch; batch = batch->next) {
        switch (batch->kind) {
        case BATCH_FILE:
            take_file(cycle, watch, source, batch, &result);
            break;
        case BATCH_GONE:
            cursors_forget(cycle->store, source, batch->path);
            break;
        case BATCH_SCANNED:
            sources_mark_scanned(cycle->store, source);
            result.scanned = true;
            break;
        }
    }
    return result;
}

void ingest_vanished(struct cycle *cycle, const struct watch_settings *watch, int64_t source,
                     int64_t since, int64_t before)
{
    struct event_list silent = jobs_take_silent(cycle->store, source, since, before);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch->cluster, cycle->now);
    for (size_t i = 0; i < silent.count; i++) {
        struct event *last = silent.items[i];

        tracker_vanish(&ingest.tracker, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->cluster, last->snapshot.job_id, &last->job);
    }
    event_list_free(&silent);
}
