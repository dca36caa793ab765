#include "daemon/store/retention.h"

#include "daemon/store/arrays.h"
#include "daemon/store/covered_time.h"
#include "daemon/store/daily_totals.h"
#include "daemon/store/incidents.h"
#include "daemon/store/jobs.h"
#include "daemon/store/messages.h"
#include "daemon/store/sql.h"
#include "daemon/store/workflows.h"

enum {
    MAX_ROWS = 5000, /* small enough not to hold up an alert */
    /* However short the retention, what a live job or watch uses is kept this long. */
    LEAST_FOR_LIVE = DAY,
    DETECTOR_STATE_LIFE = 2 * DAY,
    SHARED_FAILURE_LIFE = 5 * DAY, /* the usual rate's three, and room for any time zone */
    AWAITED_LIFE = 90 * DAY,
};

_Static_assert(MESSAGE_FIRST_ENDED == 4, "the next lines hold this number");
#define IS_QUEUED                                                                                  \
    "EXISTS (SELECT 1 FROM deliveries CROSS JOIN delivery_groups g ON g.id = group_id"             \
    " LEFT JOIN messages m ON m.id = message WHERE event = seq AND coalesce(m.state, 0) < 4)"
/* The end of a job that was idle must find its `idle` event, or that time would count twice. */
_Static_assert(EVENT_IDLE == 23 && PHASE_ENDED == 2, "the next lines hold these numbers");
#define IS_STILL_IDLE                                                                              \
    "(kind = 23 AND EXISTS (SELECT 1 FROM jobs WHERE jobs.job_id = events.job_id"                  \
    " AND jobs.cluster = events.cluster AND phase != 2))"
#define OLD_EVENTS                                                                                 \
    "(SELECT seq FROM events WHERE observed_at < ?1 AND NOT " IS_QUEUED " AND NOT " IS_STILL_IDLE  \
    " ORDER BY observed_at, seq LIMIT ?2)"
#define OLD_JOBS                                                                                   \
    " WHERE (job_id, cluster) IN (SELECT job_id, cluster FROM jobs INDEXED BY jobs_by_phase"       \
    " LEFT JOIN progress USING (job_id, cluster)"                                                  \
    " WHERE phase = ?1 AND changed_at < ?2 AND coalesce(seen_at, 0) < ?2 AND NOT EXISTS"           \
    " (SELECT 1 FROM events WHERE events.job_id = jobs.job_id AND " IS_QUEUED ") LIMIT ?3)"

/* A group goes with its last delivery, and a message with its last group. */
static void prune_group(struct store *store, int64_t group)
{
    int64_t message = sql_one_number(store, "SELECT message FROM delivery_groups WHERE id = ?",
                                     ARGS(NUMBER(group)));

    groups_note_leaving(store, group);
    sql_run(store,
            "DELETE FROM messages WHERE id = ?1"
            " AND NOT EXISTS (SELECT 1 FROM delivery_groups WHERE message = ?1)",
            ARGS(NUMBER(message)));
}

static bool prune_events(struct store *store, int64_t before)
{
    const struct sql_value *args = ARGS(NUMBER(before), NUMBER(MAX_ROWS));
    struct numbers groups = sql_numbers(
        store, "SELECT DISTINCT group_id FROM deliveries WHERE event IN " OLD_EVENTS, args);
    struct numbers events = sql_numbers(store, "SELECT seq FROM " OLD_EVENTS, args);

    daily_totals_add(store, &events);
    free(events.items);
    sql_run(store, "DELETE FROM end_notes WHERE event IN " OLD_EVENTS, args);
    sql_run(store, "DELETE FROM blocked_jobs WHERE failure IN " OLD_EVENTS, args);
    sql_run(store, "DELETE FROM deliveries WHERE event IN " OLD_EVENTS, args);
    sql_run(store, "DELETE FROM group_waits WHERE event IN " OLD_EVENTS, args);
    for (size_t i = 0; i < groups.count; i++)
        prune_group(store, groups.items[i]);
    free(groups.items);
    return sql_run(store, "DELETE FROM events WHERE seq IN " OLD_EVENTS, args) == MAX_ROWS;
}

/* The row in `jobs` goes last, so that both statements find the same jobs. */
static bool prune_jobs(struct store *store, enum job_phase phase, int64_t before)
{
    const struct sql_value *args = ARGS(NUMBER(phase), NUMBER(before), NUMBER(MAX_ROWS));

    sql_run(store, "DELETE FROM progress" OLD_JOBS, args);
    return sql_run(store, "DELETE FROM jobs" OLD_JOBS, args) == MAX_ROWS;
}

bool retention_prune(struct store *store, int64_t retention, int64_t now, int64_t now_ms)
{
    int64_t before = MAX(now - retention, 0);
    int64_t live_before = MIN(before, MAX(now - LEAST_FOR_LIVE, 0));
    int64_t totals_before = MIN(before, MAX(now - DAILY_TOTALS_LIFE, 0));

    sql_forget_rows(store);

    /* Jobs go before events, so that no job's row takes over its base only to be deleted. */
    bool more = prune_jobs(store, PHASE_ENDED, before);

    more |= prune_jobs(store, PHASE_RUNNING, live_before);
    more |= prune_jobs(store, PHASE_OTHER, live_before);
    more |= prune_jobs(store, PHASE_ENDING, live_before);
    more |= prune_events(store, before);
    if (more || arrays_prune(store, live_before) || workflows_prune(store, live_before))
        return true;
    dependencies_prune(store, MAX(now - DETECTOR_STATE_LIFE, 0));
    daily_totals_prune(store, totals_before);
    covered_time_prune(store, totals_before);
    incidents_prune(store, MAX(now - SHARED_FAILURE_LIFE, live_before));
    sql_run(store, "DELETE FROM tallies WHERE saved_at < ?",
            ARGS(NUMBER(MAX(now - DETECTOR_STATE_LIFE, 0))));
    sql_run(
        store,
        "DELETE FROM routing_notes WHERE used_on < (SELECT min(observed_at) FROM events) / 86400",
        NULL);
    sql_run(store, "DELETE FROM threads WHERE saved_at < ?", ARGS(NUMBER(live_before)));
    sql_run(store, "DELETE FROM mutes WHERE keys IS NOT NULL AND until < ?",
            ARGS(NUMBER(live_before)));
    sql_run(store, "DELETE FROM awaited WHERE asked_at < ?",
            ARGS(NUMBER(MAX(now - AWAITED_LIFE, 0))));
    /* An empty group is kept only for its owner's window, or while its array or workflow is known.
     */
    sql_run(store,
            "DELETE FROM delivery_groups WHERE message IS NULL AND due_ms IS NULL"
            " AND coalesce(window_ends_ms, last_ms, 0) < ?"
            " AND coalesce(key, '') NOT IN (SELECT cluster || char(10) || array_id FROM arrays"
            " UNION ALL SELECT CAST(id AS TEXT) FROM workflows)",
            ARGS(NUMBER(now_ms - HOUR_MS)));
    sql_run(store, "DELETE FROM people WHERE expires_ms < ?", ARGS(NUMBER(now_ms)));
    /* The source stays, because its backfill cutoff must. */
    sql_run(store, "DELETE FROM cursors WHERE source IN (SELECT id FROM sources WHERE used_at < ?)",
            ARGS(NUMBER(live_before)));
    return false;
}
