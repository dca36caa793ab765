#include "engine/ingest.h"

#include "deliver/enqueue.h"
#include "jobs/tracker.h"
#include "store/cursors.h"
#include "store/event_ids.h"
#include "store/events.h"
#include "store/jobs.h"
#include "store/timeline.h"

/* One watch's batches on their way in. */
struct ingest {
    struct cycle *cycle;
    struct tracker tracker;
    struct origin origin; /* of the batch in hand */
    bool history;
    struct ingest_result result;
};

static void raise_cb(void *context, const struct event *event)
{
    struct ingest *ingest = context;

    if (ingest->history) {
        events_add(ingest->cycle->store, event,
                   "history: its file was older than the watch's backfill at the first scan");
        ingest->result.history_events++;
    } else {
        enqueue_event(ingest->cycle, event);
    }
}

static void ingest_init(struct ingest *ingest, struct cycle *cycle, const char *cluster)
{
    *ingest = (struct ingest){.cycle = cycle};
    ingest->tracker = (struct tracker){
        .store = event_ids_tracker_store(cycle->store),
        .thresholds = &cycle->settings->thresholds,
        .cluster = cluster,
        .now = cycle->now,
        .raise = raise_cb,
        .raise_context = ingest,
    };
}

/* Returns true if the entry changed what the job shows. */
static bool take_entry(struct ingest *ingest, struct job *job, const struct batch_entry *entry)
{
    struct snapshot snapshot = entry->snapshot;
    bool changed = tracker_observe(&ingest->tracker, job, &snapshot, false).changed;

    for (size_t i = 0; i < entry->repeat_count; i++) {
        snapshot.sample = entry->repeats[i];
        changed |= tracker_observe(&ingest->tracker, job, &snapshot, true).changed;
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

static void take_file(struct ingest *ingest, const struct watch_settings *watch, int64_t source,
                      const struct batch *batch)
{
    int64_t observed_at = batch->history ? MAX(batch->cursor.modified, 0) : ingest->cycle->now;
    char *file = xasprintf("%s/%s", watch->directory, batch->path);

    ingest->history = batch->history;
    ingest->origin = (struct origin){watch->cluster, source, file, observed_at};
    ingest->tracker.now = observed_at;
    ingest->tracker.file = batch->path;
    if (batch->entry_count > 0) {
        const struct batch_entry *end = batch->entries + batch->entry_count;

        for (const struct batch_entry *entry = batch->entries; entry < end;)
            entry = take_job(ingest, entry, end);
        ingest->result.captured |= !batch->history;
    }
    cursors_save(ingest->cycle->store, source, batch->path, &batch->cursor, batch->problem);
    free(file);
}

struct ingest_result ingest_batches(struct cycle *cycle, const struct watch_settings *watch,
                                    int64_t source, const struct batch *batches,
                                    struct strings *unknown_states)
{
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch->cluster);
    ingest.tracker.unknown_states = unknown_states;
    for (const struct batch *batch = batches; batch; batch = batch->next) {
        switch (batch->kind) {
        case BATCH_FILE:
            take_file(&ingest, watch, source, batch);
            break;
        case BATCH_GONE:
            cursors_forget(cycle->store, source, batch->path);
            break;
        case BATCH_SCANNED:
            sources_mark_scanned(cycle->store, source);
            ingest.result.scanned = true;
            break;
        }
    }
    return ingest.result;
}

void ingest_vanished(struct cycle *cycle, const struct watch_settings *watch, int64_t source,
                     int64_t since, int64_t before)
{
    struct event_list silent = jobs_take_silent(cycle->store, source, since, before);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch->cluster);
    for (size_t i = 0; i < silent.count; i++) {
        struct event *last = silent.items[i];

        tracker_vanish(&ingest.tracker, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->cluster, last->snapshot.job_id, &last->job);
    }
    event_list_free(&silent);
}
