#include "daemon/engine/ingest.h"

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/model/implied_end.h"
#include "daemon/deliver/array_groups.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/deliver/incidents.h"
#include "daemon/deliver/workflow_groups.h"
#include "daemon/jobs/array_tracker.h"
#include "daemon/jobs/incident.h"
#include "daemon/jobs/planned_ends.h"
#include "daemon/jobs/tracker.h"
#include "daemon/store/arrays.h"
#include "daemon/store/cursors.h"
#include "daemon/store/events.h"
#include "daemon/store/held_events.h"
#include "daemon/store/jobs.h"
#include "daemon/store/receipts.h"
#include "daemon/store/workflows.h"

/* The record of a leg's successor may be read a little later than the leg's end. */
#define SUCCESSOR_WAIT_MS (3 * SECOND_MS)

/* One watch's batches on their way in. */
struct ingest {
    struct cycle *cycle;
    struct watch *watch; /* NULL for a held event */
    struct tracker tracker;
    const struct batch *batch; /* in hand */
    struct origin origin;      /* of the entry in hand */
};

static void raise_cb(void *context, const struct event *event)
{
    struct ingest *ingest = context;
    int64_t retried = workflows_note_event(&ingest->origin, event);

    if (retried != UNKNOWN)
        workflow_groups_note_retry(ingest->cycle, retried);
    if (ingest->origin.is_history) {
        events_add(ingest->cycle->store, event, false, NOTE_OF_HISTORY);
        if (ingest->watch)
            ingest->watch->ingested.history_events++;
        return;
    }

    /* An event that is raised again after a restore keeps its place in reports. */
    int64_t first_raised_at = receipts_observed_at(ingest->cycle->store, &event->id);
    struct event dated = *event;

    if (first_raised_at != UNKNOWN)
        dated.observed_at = first_raised_at;
    enqueue_event(ingest->cycle, &dated);
}

/* An owner's later events wait behind one that is held. */
static bool hold_cb(void *context, const struct event *event)
{
    struct ingest *ingest = context;
    int64_t due_ms = ingest->cycle->now_ms + SUCCESSOR_WAIT_MS;

    if (!planned_ends_depends_on_others(event))
        due_ms = held_events_due_of_owner(ingest->cycle->store, event->snapshot.user);
    if (due_ms == UNKNOWN)
        return false;
    held_events_add(&ingest->origin, event, due_ms);
    ingest->watch->ingested.history_events += ingest->origin.is_history;
    return true;
}

/* For no cluster yet. */
static void ingest_init_blank(struct ingest *ingest, struct cycle *cycle)
{
    *ingest = (struct ingest){.cycle = cycle};
    ingest->origin =
        (struct origin){cycle->store, .observed_at = cycle->now, .now_ms = cycle->now_ms};
    ingest->tracker = (struct tracker){
        .store = event_ids_tracker_store(cycle->store),
        .arrays = arrays_tracker_store(&ingest->origin),
        .thresholds = &cycle->settings->thresholds,
        .now = cycle->now,
        .written_at = cycle->now,
        .raise = raise_cb,
        .hold = hold_cb,
        .raise_context = ingest,
    };
}

static void ingest_init(struct ingest *ingest, struct cycle *cycle, struct watch *watch)
{
    ingest_init_blank(ingest, cycle);
    ingest->watch = watch;
    ingest->origin.cluster = ingest->tracker.cluster = watch->settings.cluster;
    ingest->origin.source = watch->source.id;
    ingest->tracker.unknown_states = &watch->unknown_states;
}

/* When the entry says that it was captured, or UNKNOWN. Its zone may be off by up to a day. */
static int64_t own_time_of(const struct batch_entry *entry)
{
    if (entry->node_change)
        return entry->node_change->at > 0 ? entry->node_change->at : UNKNOWN;

    const struct snapshot *job = &entry->snapshot;
    const struct sample *last = &entry->repeats.last;
    enum state_class class = slurm_state_find(job->state)->class;
    int64_t civil = last->captured_at;
    int64_t offset;

    if (civil == UNKNOWN && class == STATE_ENDED)
        civil = job->end_time;
    else if (civil == UNKNOWN && snapshot_has_run(job) && job->start_time != UNKNOWN &&
             last->run_seconds != UNKNOWN)
        civil = job->start_time + last->run_seconds;
    if (civil == UNKNOWN)
        return UNKNOWN;
    if (job->zone && zone_offset(span_of(job->zone), &offset))
        return civil - offset;
    return civil_to_unix(civil);
}

/* Decides whether the entry is news or history, and when it counts as seen. A plain `cp` gives an
 * old capture a new file time, so a first scan goes by the capture's own time too. */
static void date_entry(struct ingest *ingest, const struct batch_entry *entry)
{
    const struct batch *batch = ingest->batch;
    int64_t own_time = batch->cutoff_ms > 0 ? own_time_of(entry) : UNKNOWN;
    int64_t written_at = MAX(batch->cursor.modified, 0);
    bool is_history = batch->history;

    if (own_time != UNKNOWN && own_time + DAY < MIN(batch->cutoff_ms / SECOND_MS, written_at)) {
        is_history = true;
        written_at = own_time;
    }
    ingest->origin.is_history = is_history;
    ingest->origin.observed_at = is_history ? written_at : ingest->cycle->now;
    ingest->tracker.now = ingest->origin.observed_at;
    ingest->tracker.is_history = is_history;
    ingest->tracker.written_at = MIN(written_at, ingest->cycle->now);
}

/* `changed` is true if any of its snapshots changed what the job shows. */
static struct observation take_entry(struct ingest *ingest, struct job *job,
                                     const struct batch_entry *entry)
{
    struct snapshot snapshot = entry->snapshot;
    struct observation seen = tracker_observe(&ingest->tracker, job, &snapshot, false);

    for (struct span rest = buffer_span(&entry->repeats.changes);
         repeats_take(&rest, &snapshot.sample);)
        seen.changed |= tracker_observe(&ingest->tracker, job, &snapshot, true).changed;
    return seen;
}

/* Takes the entries from `first` on that are about one job, and returns how many they are. */
static size_t take_job(struct ingest *ingest, const struct batch_entry *first,
                       const struct batch_entry *end)
{
    struct store *store = ingest->cycle->store;
    const char *job_id = first->snapshot.job_id;
    struct job job = jobs_load(store, ingest->origin.cluster, job_id);
    const struct batch_entry *shown = NULL;
    const struct batch_entry *entry = first;
    struct buffer steps = {0};
    bool ending = false;

    for (; entry < end && !entry->node_change && strcmp(entry->snapshot.job_id, job_id) == 0;
         entry++) {
        date_entry(ingest, entry);

        struct observation seen = take_entry(ingest, &job, entry);

        if (seen.changed) {
            timeline_add(&steps, ingest->origin.observed_at, &entry->snapshot);
            shown = entry;
            dependencies_note(store, ingest->origin.cluster, &entry->snapshot);
            ending = seen.ending;
        }
    }
    /* ingest_implied_ends could not know that the job's file is history, and would post its end. */
    if (ending && ingest->origin.is_history &&
        ingest->cycle->now - job.written_at > IMPLIED_END_WAIT_SECONDS) {
        tracker_imply_end(&ingest->tracker, &job, &shown->snapshot);
        ending = false;
    }
    jobs_save(store, ingest->origin.cluster, job_id, &job);
    if (shown)
        jobs_save_snapshot(&ingest->origin, &shown->snapshot, ending, buffer_text(&steps));
    if (shown && !job_has_ended(&job))
        workflows_note_live(&ingest->origin, &shown->snapshot);
    buffer_free(&steps);
    return (size_t)(entry - first);
}

static void take_file(struct ingest *ingest, const struct batch *batch)
{
    struct watch *watch = ingest->watch;
    char *file = xasprintf("%s/%s", watch->settings.directory, batch->path);

    ingest->batch = batch;
    ingest->origin.file = file;
    ingest->tracker.file = batch->path;
    for (size_t i = 0; i < batch->entry_count;) {
        const struct batch_entry *entry = &batch->entries[i];

        if (entry->node_change) {
            date_entry(ingest, entry);
            tracker_observe_node(&ingest->tracker, entry->node_change);
            i++;
        } else {
            i += take_job(ingest, entry, batch->entries + batch->entry_count);
        }
    }
    if (batch->entry_count > 0 && !ingest->origin.is_history)
        watch->captured_ms = ingest->cycle->now_ms;
    cursors_save(ingest->cycle->store, watch->source.id, batch->path, &batch->cursor,
                 (struct file_problem){batch->problem, batch->problem_line});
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

static void incident_cb(void *cycle, const struct event *event, bool is_history)
{
    incidents_raise(cycle, event, is_history);
}

void ingest_incidents(struct cycle *cycle, struct watch *watch)
{
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    incident_take_due(&ingest.tracker, incident_cb, cycle);
}

void ingest_vanished(struct cycle *cycle, struct watch *watch, int64_t since, int64_t before)
{
    struct seen_jobs silent = jobs_take_silent(cycle->store, watch->source.id, since, before);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    for (size_t i = 0; i < silent.count; i++) {
        struct seen_job *last = silent.items[i];

        tracker_vanish(&ingest.tracker, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->settings.cluster, last->snapshot.job_id, &last->job);
    }
    seen_jobs_free(&silent);
}

void ingest_implied_ends(struct cycle *cycle, struct watch *watch)
{
    struct seen_jobs ending =
        jobs_take_ending(cycle->store, watch->source.id, cycle->now - IMPLIED_END_WAIT_SECONDS);
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    for (size_t i = 0; i < ending.count; i++) {
        struct seen_job *last = ending.items[i];

        tracker_imply_end(&ingest.tracker, &last->job, &last->snapshot);
        jobs_save(cycle->store, watch->settings.cluster, last->snapshot.job_id, &last->job);
    }
    seen_jobs_free(&ending);
}

bool ingest_held_events(struct cycle *cycle)
{
    int64_t deadline_ms = clock_monotonic_ms() + 50;
    struct ingest ingest;

    ingest_init_blank(&ingest, cycle);
    for (struct event *event; (event = held_events_take(&ingest.origin, cycle->now_ms));) {
        ingest.origin.cluster = ingest.tracker.cluster = event->cluster;
        ingest.tracker.now = event->observed_at;
        tracker_release(&ingest.tracker, event);
        event_destroy(event);
        if (clock_monotonic_ms() > deadline_ms)
            return false;
    }
    return true;
}

/* How long an array that seems finished waits for the files of its unseen tasks. */
#define UNSEEN_TASKS_WAIT_MS (20 * SECOND_MS)

static bool has_collector(const struct watch *watch)
{
    return watch->reader &&
           batch_queue_status(reader_batches(watch->reader)).collector.health != COLLECTOR_NONE;
}

static void judge_array(struct ingest *ingest, const struct changed_array *array)
{
    struct cycle *cycle = ingest->cycle;
    const char *cluster = ingest->origin.cluster;
    int64_t wait_until_ms = array->changed_ms + UNSEEN_TASKS_WAIT_MS;

    ingest->origin.is_history = array->is_history;
    ingest->tracker.now = array->is_history ? array->changed_at : cycle->now;

    enum array_verdict verdict =
        array_tracker_finish(&ingest->tracker, array->id.text, has_collector(ingest->watch),
                             cycle->now_ms < wait_until_ms);

    if (verdict == ARRAY_MAY_LACK_FILES)
        arrays_look_again(cycle->store, cluster, array->id.text, wait_until_ms);
    else if (verdict == ARRAY_NO_NEWS)
        array_groups_hasten(cycle, cluster, array->id.text);
}

void ingest_finished_arrays(struct cycle *cycle, struct watch *watch)
{
    int64_t deadline_ms = clock_monotonic_ms() + 50;
    struct changed_array array;
    struct ingest ingest;

    ingest_init(&ingest, cycle, watch);
    while (clock_monotonic_ms() < deadline_ms &&
           arrays_take_changed(cycle->store, watch->settings.cluster, watch->source.id,
                               cycle->now_ms, &array)) {
        const char *cluster = watch->settings.cluster;
        int64_t held_until_ms = held_events_due_of_array(cycle->store, cluster, array.id.text);

        /* A task's end that is held may yet doom the array, or turn out to be planned. */
        if (held_until_ms != UNKNOWN)
            arrays_look_again(cycle->store, cluster, array.id.text,
                              MAX(held_until_ms, cycle->now_ms + 1));
        else if (array.is_live)
            array_groups_warn_if_doomed(cycle, cluster, array.id.text);
        else if (array.is_settled)
            judge_array(&ingest, &array);
    }
}
