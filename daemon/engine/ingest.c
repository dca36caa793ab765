#include "daemon/engine/ingest.h"

#include "common/base/clock.h"
#include "common/model/implied_end.h"
#include "daemon/deliver/array_folds.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/jobs/tracker.h"
#include "daemon/store/arrays.h"
#include "daemon/store/cursors.h"
#include "daemon/store/events.h"
#include "daemon/store/jobs.h"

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
    *ingest = (struct ingest){
        cycle, watch, .origin = {watch->settings.cluster, watch->source.id, NULL, cycle->now}};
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

/* What ties the job to others. */
static void note_work(const struct ingest *ingest, const struct job *job,
                      const struct snapshot *snapshot)
{
    struct cycle *cycle = ingest->cycle;

    if (snapshot->array_job_id)
        arrays_note(cycle->store, &ingest->origin, snapshot, job, ingest->history, cycle->now_ms);
    dependencies_note(cycle->store, ingest->origin.cluster, snapshot);
}

static void imply_end(struct ingest *ingest, struct job *job, const struct snapshot *last)
{
    struct snapshot end = *last;

    tracker_imply_end(&ingest->tracker, job, last);
    if ((end.state = implied_end_of_completing(last)))
        note_work(ingest, job, &end);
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
            note_work(ingest, &job, &entry->snapshot);
            ending = seen.ending;
        }
    }
    /* Later, nothing would tell that this end is history. */
    if (ending && ingest->history &&
        ingest->cycle->now - job.written_at > IMPLIED_END_WAIT_SECONDS) {
        imply_end(ingest, &job, &shown->snapshot);
        ending = false;
    }
    if (!snapshot_is_of_node(&first->snapshot))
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

        imply_end(&ingest, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->settings.cluster, last->snapshot.job_id, &last->job);
    }
    event_list_free(&ending);
}

/* A task that has left its range, or was never seen in one, may have no file yet. */
#define UNSEEN_TASKS_WAIT_MS (20 * SECOND_MS)

/* Then every job that waits or runs is captured. */
static bool has_collector(const struct watch *watch)
{
    return watch->reader &&
           batch_queue_status(reader_batches(watch->reader)).collector.health != COLLECTOR_NONE;
}

static void judge_array(struct ingest *ingest, const struct changed_array *array)
{
    struct cycle *cycle = ingest->cycle;
    const char *cluster = ingest->origin.cluster;
    struct array_tally tally = arrays_tally(cycle->store, cluster, array->id.text);

    bool may_lack_files =
        !array_tally_is_finished(&tally) || array_tally_count(&tally, TASK_UNSEEN) > 0;

    tally.was_seen_live |= has_collector(ingest->watch);

    struct event *task = array_tally_is_finished(&tally)
                             ? arrays_any_task(cycle->store, cluster, array->id.text)
                             : NULL;
    struct event *event =
        task ? array_tally_event(&tally, EVENT_ARRAY_FINISHED, task, array->submit_time) : NULL;

    if (event && may_lack_files && cycle->now_ms < array->changed_ms + UNSEEN_TASKS_WAIT_MS) {
        arrays_look_again(cycle->store, cluster, array->id.text,
                          array->changed_ms + UNSEEN_TASKS_WAIT_MS);
    } else if (event && event_ids_claim(cycle->store, &event->id)) {
        ingest->history = array->is_history;
        event->observed_at = array->is_history ? array->changed_at : cycle->now;
        raise_cb(ingest, event);
    } else {
        array_folds_hasten(cycle, cluster, array->id.text);
    }
    event_destroy(event);
    event_destroy(task);
    array_tally_free(&tally);
}

void ingest_finished_arrays(struct cycle *cycle, struct watch *watch)
{
    int64_t deadline_ms = clock_monotonic_ms() + 50;
    struct changed_array array;
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    while (clock_monotonic_ms() < deadline_ms &&
           arrays_take_changed(cycle->store, watch->settings.cluster, watch->source.id,
                               cycle->now_ms, &array))
        if (!array.is_live)
            judge_array(&ingest, &array);
}
