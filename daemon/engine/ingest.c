#include "engine/ingest.h"

#include "deliver/enqueue.h"
#include "jobs/tracker.h"
#include "model/implied_end.h"
#include "store/cursors.h"
#include "store/event_ids.h"
#include "store/events.h"
#include "store/jobs.h"
#include "store/timeline.h"

/* One watch's batches on their way in. */
struct ingest {
    struct cycle *cycle;
    struct watch *watch;
    struct tracker tracker;
    struct origin origin; /* of the batch in hand */
    bool history;
};

static void raise_cb(void *context, const struct event *event)
{
    struct ingest *ingest = context;

    if (ingest->history) {
        events_add(ingest->cycle->store, event, false,
                   "history: its file was older than the watch's backfill at the first scan");
        ingest->watch->ingested.history_events++;
    } else {
        enqueue_event(ingest->cycle, event);
    }
}

static void ingest_init(struct ingest *ingest, struct cycle *cycle, struct watch *watch)
{
    *ingest = (struct ingest){.cycle = cycle, .watch = watch};
    ingest->tracker = (struct tracker){
        .store = event_ids_tracker_store(cycle->store),
        .thresholds = &cycle->settings->thresholds,
        .cluster = watch->settings.cluster,
        .now = cycle->now,
        .written_at = cycle->now,
        .raise = raise_cb,
        .raise_context = ingest,
        .unknown_states = &watch->unknown_states,
    };
}

/* `changed` is true if any of its snapshots changed what the job shows. */
static struct observation take_entry(struct ingest *ingest, struct job *job,
                                     const struct batch_entry *entry)
{
    struct snapshot snapshot = entry->snapshot;
    struct observation seen = tracker_observe(&ingest->tracker, job, &snapshot, false);

    for (size_t i = 0; i < entry->repeat_count; i++) {
        snapshot.sample = entry->repeats[i];
        seen.changed |= tracker_observe(&ingest->tracker, job, &snapshot, true).changed;
    }
    return seen;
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
    bool ending = false;

    for (; entry < end && strcmp(entry->snapshot.job_id, job_id) == 0; entry++) {
        struct observation seen = take_entry(ingest, &job, entry);

        if (seen.changed) {
            timeline_add(&steps, ingest->origin.observed_at, &entry->snapshot);
            shown = entry;
            ending = seen.ending;
        }
    }
    /* Later, nothing would tell that this end is history. */
    if (ending && ingest->history &&
        ingest->cycle->now - job.written_at > IMPLIED_END_WAIT_SECONDS) {
        tracker_imply_end(&ingest->tracker, &job, &shown->snapshot);
        ending = false;
    }
    jobs_save(store, ingest->origin.cluster, job_id, &job);
    if (shown)
        jobs_save_snapshot(store, &ingest->origin, &shown->snapshot, ending, buffer_text(&steps));
    buffer_free(&steps);
    return entry;
}

static void take_file(struct ingest *ingest, const struct batch *batch)
{
    struct watch *watch = ingest->watch;
    int64_t observed_at = batch->history ? MAX(batch->cursor.modified, 0) : ingest->cycle->now;
    char *file = xasprintf("%s/%s", watch->settings.directory, batch->path);

    ingest->history = batch->history;
    ingest->origin = (struct origin){watch->settings.cluster, watch->source.id, file, observed_at};
    ingest->tracker.now = observed_at;
    ingest->tracker.file = batch->path;
    ingest->tracker.written_at = MIN(MAX(batch->cursor.modified, 0), ingest->cycle->now);
    if (batch->entry_count > 0) {
        const struct batch_entry *end = batch->entries + batch->entry_count;

        for (const struct batch_entry *entry = batch->entries; entry < end;)
            entry = take_job(ingest, entry, end);
        if (!batch->history)
            watch->captured_ms = ingest->cycle->now_ms;
    }
    cursors_save(ingest->cycle->store, watch->source.id, batch->path, &batch->cursor,
                 batch->problem);
    free(file);
}

void ingest_batches(struct cycle *cycle, struct watch *watch)
{
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    memset(&watch->ingested, 0, sizeof(watch->ingested));
    for (const struct batch *batch = watch->pending; batch; batch = batch->next) {
        if (batch->kind == BATCH_FILE) {
            take_file(&ingest, batch);
        } else if (batch->kind == BATCH_GONE) {
            cursors_forget(cycle->store, watch->source.id, batch->path);
        } else {
            sources_mark_scanned(cycle->store, watch->source.id);
            watch->ingested.scanned = true;
        }
    }
}

void ingest_vanished(struct cycle *cycle, struct watch *watch, int64_t since, int64_t before)
{
    struct event_list silent = jobs_take_silent(cycle->store, watch->source.id, since, before);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    for (size_t i = 0; i < silent.count; i++) {
        struct event *last = silent.items[i];

        tracker_vanish(&ingest.tracker, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->settings.cluster, last->snapshot.job_id, &last->job);
    }
    event_list_free(&silent);
}

void ingest_implied_ends(struct cycle *cycle, struct watch *watch)
{
    struct event_list ending =
        jobs_take_ending(cycle->store, watch->source.id, cycle->now - IMPLIED_END_WAIT_SECONDS);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    for (size_t i = 0; i < ending.count; i++) {
        struct event *last = ending.items[i];

        tracker_imply_end(&ingest.tracker, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->settings.cluster, last->snapshot.job_id, &last->job);
    }
    event_list_free(&ending);
}
