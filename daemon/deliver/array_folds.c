#include "daemon/deliver/array_folds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/deliver/pacing.h"
#include "daemon/route/route.h"
#include "daemon/store/events.h"
#include "daemon/store/folds.h"

/* A little under an hour, so that the summary has arrived by then. */
#define FAILURES_WAIT_MS (HOUR_MS - 30 * SECOND_MS)
#define SUCCESSES_WAIT_MS DAY_MS

enum {
    SUMMARIES_A_CYCLE = 4,
    RANK_OF_SUMMARY = 100, /* after the first failure, should that still wait */
};

static bool is_folded_by(const struct route_settings *route, const struct event *event)
{
    const int64_t kinds = EVENTS_ENDS | EVENT_BIT(EVENT_STARTED);
    const struct snapshot *job = &event->snapshot;
    bool asks_for_tasks = route->follow_mail_type && job->mail_events != UNKNOWN &&
                          (job->mail_events & MAIL_ARRAY_TASKS);

    return job->array_job_id && event_kind_in(event->kind, kinds) && !route->each_task &&
           !asks_for_tasks;
}

static struct fold open_fold(struct cycle *cycle, const struct event *event,
                             const struct delivery *delivery)
{
    struct folds folds = folds_open(cycle->store, event->cluster, event->snapshot.array_job_id,
                                    delivery->destination);
    struct fold fold = {UNKNOWN,
                        label_printf("%s", delivery->destination),
                        label_printf("%s", delivery->route),
                        label_printf("%s", delivery->owner),
                        .due_ms = UNKNOWN,
                        .soon_ms = UNKNOWN};

    if (folds.count > 0)
        fold = folds.items[0];
    free(folds.items);
    fold.mention |= delivery->mention;
    return fold;
}

void array_folds_note_told(struct cycle *cycle, const struct event *event,
                           const struct route_settings *route, const struct delivery *delivery)
{
    if (!is_folded_by(route, event))
        return;

    struct fold fold = open_fold(cycle, event, delivery);

    fold.told |= EVENT_BIT(event->kind);
    folds_save(cycle->store, event->cluster, event->snapshot.array_job_id, &fold);
}

/* Slurm's own mail says nothing of an array's failures until its end. */
static bool goes_at_once(const struct event *event, const struct route_settings *route,
                         const struct fold *fold)
{
    if (event->kind == EVENT_STARTED)
        return !event_kind_in(EVENT_STARTED, fold->told);
    return event->kind != EVENT_COMPLETED && event->kind != EVENT_CANCELLED &&
           !route->follow_mail_type && !(fold->told & EVENTS_FAILURES);
}

bool array_folds_take(struct cycle *cycle, const struct event *event,
                      const struct route_settings *route, struct delivery delivery)
{
    if (!is_folded_by(route, event))
        return false;

    struct fold fold = open_fold(cycle, event, &delivery);
    bool at_once = goes_at_once(event, route, &fold);

    if (at_once) {
        fold.told |= EVENT_BIT(event->kind);
    } else if (event->kind != EVENT_STARTED) {
        int64_t due_ms =
            cycle->now_ms + (event->kind == EVENT_COMPLETED ? SUCCESSES_WAIT_MS : FAILURES_WAIT_MS);

        fold.due_ms = fold.held > 0 ? MIN(fold.due_ms, due_ms) : due_ms;
        fold.soon_ms =
            fold.held > 0 ? fold.soon_ms : cycle->now_ms + route->group_window_ms * 3 / 4;
        fold.held++;
    }
    folds_save(cycle->store, event->cluster, event->snapshot.array_job_id, &fold);
    if (at_once)
        return false;
    delivery.fate = FATE_FOLDED;
    delivery.fold = fold.id;
    outbox_add(cycle->store, &delivery);
    return true;
}

/* Returns false if a mute stops it. */
static bool queue_summary(struct cycle *cycle, const struct fold *fold, const struct event *summary,
                          int64_t sequence)
{
    const struct destination_settings *destination =
        settings_find_destination(cycle->settings, fold->destination.text);
    struct router router = {cycle->settings, cycle->now, .command_mutes = cycle->command_mutes};
    struct delivery delivery = {.event = sequence,
                                .destination =
                                    destination ? destination->name : fold->destination.text,
                                .route = fold->route.text,
                                .owner = fold->owner.text,
                                .mention = fold->mention,
                                .rank = RANK_OF_SUMMARY};

    delivery.due_ms =
        folds_last_task_due(cycle->store, fold, summary->snapshot.array_job_id, cycle->now_ms);
    if (route_is_muted(&router, summary, destination)) {
        delivery.fate = FATE_DROPPED;
        outbox_add(cycle->store, &delivery);
        return false;
    }
    quiet_add(cycle, delivery);
    return true;
}

bool array_folds_finish(struct cycle *cycle, const struct event *summary, int64_t sequence)
{
    struct folds folds =
        folds_open(cycle->store, summary->cluster, summary->snapshot.array_job_id, NULL);
    bool is_told = false;

    for (size_t i = 0; i < folds.count; i++) {
        const struct fold *fold = &folds.items[i];

        /* The alert of an array's only task has said it all. */
        if (fold->held > 0 || ((fold->told & EVENTS_FAILURES) && summary->tasks->total != 1))
            is_told |= queue_summary(cycle, fold, summary, sequence);
        folds_close(cycle->store, fold->id, sequence);
    }
    free(folds.items);
    return is_told;
}

void array_folds_hasten(struct cycle *cycle, const char *cluster, const char *array_id)
{
    struct folds folds = folds_open(cycle->store, cluster, array_id, NULL);

    for (struct fold *fold = folds.items; fold < folds.items + folds.count; fold++) {
        fold->due_ms = MIN(fold->due_ms, fold->soon_ms);
        folds_save(cycle->store, cluster, array_id, fold);
    }
    free(folds.items);
}

static struct event *interim_summary(struct cycle *cycle, const char *cluster, const char *array_id,
                                     const char *owner)
{
    struct seen_job *task = arrays_any_task(cycle->store, cluster, array_id);
    struct array_tally tally = arrays_tally(cycle->store, cluster, array_id);
    struct snapshot pruned = {0};

    fields_reset(&snapshot_fields, &pruned);
    pruned.array_job_id = array_id;
    pruned.user = owner;

    struct event *summary = event_of_array(EVENT_ARRAY_SO_FAR, cluster,
                                           task ? &task->snapshot : &pruned, &tally, cycle->now);

    summary->observed_at = cycle->now;
    seen_job_destroy(task);
    array_tally_free(&tally);
    return summary;
}

void array_folds_send_due(struct cycle *cycle)
{
    struct label array_id;
    char *cluster;

    for (int i = 0;
         i < SUMMARIES_A_CYCLE && folds_first_due(cycle->store, cycle->now_ms, &cluster, &array_id);
         i++) {
        struct folds folds = folds_open(cycle->store, cluster, array_id.text, NULL);
        struct event *summary = folds.count > 0 ? interim_summary(cycle, cluster, array_id.text,
                                                                  folds.items->owner.text)
                                                : NULL;
        int64_t sequence = summary ? events_add(cycle->store, summary, true, NULL) : UNKNOWN;

        for (struct fold *fold = folds.items; fold < folds.items + folds.count; fold++) {
            if (fold->held == 0 || fold->due_ms > cycle->now_ms)
                continue;
            queue_summary(cycle, fold, summary, sequence);
            folds_close(cycle->store, fold->id, sequence);

            /* An empty one takes its place, so that the last summary comes here too. */
            fold->id = fold->due_ms = fold->soon_ms = UNKNOWN;
            fold->held = 0;
            fold->told |= EVENT_BIT(EVENT_FAILED);
            folds_save(cycle->store, cluster, array_id.text, fold);
        }
        event_destroy(summary);
        free(folds.items);
        free(cluster);
    }
}
