#include "engine/ingest.h"

#include "deliver/enqueue.h"
#include "jobs/tracker.h"
#include "store/events.h"
#include "store/jobs.h"
#include "store/timeline.h"

/* One reading on its way in. */
struct inflow {
    struct turn *turn;
    struct intake *result;
    struct ledger ledger;
    struct tracker tracker;
    struct origin origin;
    bool history;
};

static void raise_cb(void *context, const struct event *event)
{
    struct inflow *inflow = context;

    if (inflow->history) {
        dispatch_history(inflow->turn, event);
        inflow->result->history_events++;
    } else {
        dispatch_event(inflow->turn, event);
    }
}

static void inflow_init(struct inflow *inflow, struct turn *turn, const char *cluster,
                        int64_t observed_at)
{
    *inflow = (struct inflow){.turn = turn, .ledger = events_ledger(turn->store)};
    inflow->tracker = (struct tracker){
        .ledger = &inflow->ledger,
        .thresholds = &turn->settings->thresholds,
        .cluster = cluster,
        .now = observed_at,
        .raise = raise_cb,
        .raise_context = inflow,
    };
}

/* Returns true if the entry changed what the job shows. */
static bool take_entry(struct inflow *inflow, struct job *job, const struct reading_entry *entry)
{
    struct snapshot snapshot = entry->snapshot;
    struct observation seen = tracker_observe(&inflow->tracker, job, &snapshot);
    bool changed = seen.changed;

    for (size_t i = 0; i < entry->repeat_count; i++) {
        snapshot.sample = entry->repeats[i];
        seen = tracker_observe_repeat(&inflow->tracker, job, &snapshot, seen);
        changed |= seen.changed;
    }
    return changed;
}

/* Takes the entries from `first` on that are about one job, and returns the one after them. */
static const struct reading_entry *
take_job(struct inflow *inflow, const struct reading_entry *first, const struct reading_entry *end)
{
    struct store *store = inflow->turn->store;
    const char *job_id = first->snapshot.job_id;
    struct job job = jobs_load(store, inflow->origin.cluster, job_id);
    const struct reading_entry *shown = NULL;
    const struct reading_entry *entry = first;
    struct buffer steps = {0};

    for (; entry < end && strcmp(entry->snapshot.job_id, job_id) == 0; entry++) {
        if (take_entry(inflow, &job, entry)) {
            timeline_add(&steps, inflow->origin.observed_at, &entry->snapshot);
            shown = entry;
        }
    }
    jobs_save(store, inflow->origin.cluster, job_id, &job);
    if (shown)
        jobs_save_snapshot(store, &inflow->origin, &shown->snapshot, buffer_text(&steps));
    buffer_free(&steps);
    return entry;
}

static void take_file(struct turn *turn, const struct watch_settings *watch, int64_t source,
                      const struct reading *reading, struct intake *result)
{
    int64_t observed_at = reading->history ? MAX(reading->cursor.modified, 0) : turn->now;
    char *file = xasprintf("%s/%s", watch->directory, reading->path);
    struct inflow inflow;

    inflow_init(&inflow, turn, watch->cluster, observed_at);
    inflow.result = result;
    inflow.history = reading->history;
    inflow.origin = (struct origin){watch->cluster, source, file, observed_at};
    if (reading->entry_count > 0) {
        const struct reading_entry *end = reading->entries + reading->entry_count;

        for (const struct reading_entry *entry = reading->entries; entry < end;)
            entry = take_job(&inflow, entry, end);
        result->captured |= !reading->history;
    }
    cursors_save(turn->store, source, reading);
    free(file);
}

struct intake intake_readings(struct turn *turn, const struct watch_settings *watch, int64_t source,
                              const struct reading *readings)
{
    struct intake result = {0};

    for (const struct reading *reading = readings; reading; reading = reading->next) {
        switch (reading->kind) {
        case READING_FILE:
            take_file(turn, watch, source, reading, &result);
            break;
        case READING_GONE:
            cursors_forget(turn->store, source, reading->path);
            break;
        case READING_SCANNED:
            sources_mark_scanned(turn->store, source);
            result.scanned = true;
            break;
        }
    }
    return result;
}

void intake_vanished(struct turn *turn, const struct watch_settings *watch, int64_t source,
                     int64_t since, int64_t before)
{
    struct event_list silent = jobs_take_silent(turn->store, source, since, before);
    struct inflow inflow;

    inflow_init(&inflow, turn, watch->cluster, turn->now);
    for (size_t i = 0; i < silent.count; i++) {
        struct event *last = silent.items[i];

        tracker_vanish(&inflow.tracker, &last->job, &last->snapshot);
        jobs_save(turn->store, watch->cluster, last->snapshot.job_id, &last->job);
    }
    event_list_free(&silent);
}
