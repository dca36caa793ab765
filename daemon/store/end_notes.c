#include "daemon/store/end_notes.h"

#include <time.h>

#include "common/base/text.h"
#include "daemon/report/share.h"
#include "daemon/store/end_counts.h"
#include "daemon/store/events.h"
#include "daemon/store/sql.h"

enum {
    RECENT_EVENTS = 16 /* of one job: more than two runs raise */
};

static bool is_end(const struct event *event)
{
    return event_kinds[event->kind].about == ABOUT_END;
}

static int64_t restarts_of(const struct event *event)
{
    return MAX(event->snapshot.restarts, 0);
}

/* Decided without the store, so that an ordinary end costs nothing. */
static bool may_need_notes(const struct event *event)
{
    if (event->kind == EVENT_REQUEUED)
        return true;
    if (!is_end(event))
        return false;

    int64_t others = (EVENTS_ENDS | EVENT_BIT(EVENT_IDLE)) & ~EVENT_BIT(event->kind);
    bool is_of_earlier_run = event->job.run_restarts == UNKNOWN;

    return restarts_of(event) > 0 || is_of_earlier_run || (MAX(event->job.raised, 0) & others);
}

/* Slurm's ids wrap, and each turn of a scrontab job counts as a job. A submit time is a wall-clock
 * reading, which steps back when summer time ends. */
static bool is_earlier_run(const struct event *earlier, const struct event *later)
{
    return restarts_of(earlier) < restarts_of(later) && earlier->snapshot.cron != 1 &&
           later->snapshot.cron != 1 &&
           difftime(earlier->snapshot.submit_time, later->snapshot.submit_time) <= HOUR;
}

static bool is_same_run(const struct event *first, const struct event *second)
{
    return restarts_of(first) == restarts_of(second) &&
           first->snapshot.submit_time == second->snapshot.submit_time;
}

static bool is_run_before(const struct event *run, const struct event *requeue)
{
    return requeue->kind == EVENT_REQUEUED && restarts_of(run) == restarts_of(requeue) - 1;
}

static void note_standing(struct store *store, const struct event *end, enum end_standing standing)
{
    end_counts_withdraw(store, end->sequence);
    sql_run(store,
            "INSERT INTO end_notes (event, standing) VALUES (?1, ?2)"
            " ON CONFLICT (event) DO UPDATE SET standing = max(coalesce(standing, 0), ?2)",
            ARGS(NUMBER(end->sequence), NUMBER(standing)));
}

static void note_idle_time(struct store *store, const struct event *end, const struct event *idle)
{
    struct share share = share_at(end, 0);

    share_deduct_idle(&share, end, idle);
    sql_run(store,
            "INSERT INTO end_notes (event, idle_cpu_seconds, idle_gpu_seconds) VALUES (?1, ?2, ?3)"
            " ON CONFLICT (event) DO UPDATE SET idle_cpu_seconds = ?2, idle_gpu_seconds = ?3",
            ARGS(NUMBER(end->sequence),
                 NUMBER(sums_whole_seconds(share.sums.cpu_seconds[HELD_IDLE])),
                 NUMBER(sums_whole_seconds(share.sums.gpu_seconds[HELD_IDLE]))));
}

/* A run that is requeued seldom shows an end, so the requeue carries its hours. */
static void note_run_before(struct store *store, const struct event *requeue,
                            const struct event *start)
{
    const struct snapshot *run = &start->snapshot;
    double seconds = difftime(requeue->snapshot.submit_time, run->start_time);

    if (run->start_time == UNKNOWN || seconds <= 0)
        return;
    sql_run(store,
            "REPLACE INTO end_notes (event, standing, cpu_seconds, gpu_seconds)"
            " VALUES (?, ?, ?, ?)",
            ARGS(NUMBER(requeue->sequence), NUMBER(END_REQUEUED),
                 NUMBER(sums_whole_seconds(seconds * (double)MAX(run->cpus, 0))),
                 NUMBER(sums_whole_seconds(seconds * (double)MAX(run->gpus, 0)))));
}

static void compare_end(struct store *store, const struct event *end, const struct event *other)
{
    if (is_earlier_run(end, other))
        note_standing(store, end, END_REQUEUED);
    if (is_run_before(end, other))
        sql_run(store, "DELETE FROM end_notes WHERE event = ?", ARGS(NUMBER(other->sequence)));
    if (is_same_run(end, other) && other->kind == EVENT_IDLE)
        note_idle_time(store, end, other);
    if (is_same_run(end, other) && is_end(other) && other->sequence > end->sequence)
        note_standing(store, end, END_REPLACED);
}

void end_notes_update(struct store *store, int64_t sequence, const struct event *event)
{
    if (!may_need_notes(event))
        return;

    struct event added = *event;
    struct numbers recent =
        sql_numbers(store,
                    "SELECT seq FROM (SELECT seq FROM events INDEXED BY events_by_job"
                    " WHERE job_id = ? AND cluster = ? AND seq < ? ORDER BY seq DESC LIMIT ?)"
                    " ORDER BY seq",
                    ARGS(TEXT(event->snapshot.job_id), TEXT(event->cluster), NUMBER(sequence),
                         NUMBER(RECENT_EVENTS)));

    added.sequence = sequence;
    /* A run's start comes before its end, which then takes back the note on the requeue. */
    for (size_t i = 0; i < recent.count; i++) {
        struct event *other = events_load(store, recent.items[i]);

        if (other && text_equal(other->snapshot.user, added.snapshot.user)) {
            if (other->kind == EVENT_STARTED && is_run_before(other, &added))
                note_run_before(store, &added, other);
            if (is_end(other))
                compare_end(store, other, &added);
            if (is_end(&added))
                compare_end(store, &added, other);
        }
        event_destroy(other);
    }
    free(recent.items);
}
