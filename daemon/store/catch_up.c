#include "daemon/store/catch_up.h"

#include "daemon/store/deliveries.h"
#include "daemon/store/events.h"
#include "daemon/store/held_events.h"
#include "daemon/store/incidents.h"
#include "daemon/store/receipts.h"
#include "daemon/store/schema.h"
#include "daemon/store/sql.h"
#include "daemon/store/unix_group_waits.h"
#include "daemon/store/workflows.h"

_Static_assert(MESSAGE_FIRST_ENDED == 4 && MESSAGE_SENT == 5 && MESSAGE_GIVEN_UP == 6 &&
                   MESSAGE_DROPPED == 8,
               "the SQL uses these numbers");

#define DELIVERIES_WITH_STATE                                                                      \
    " FROM deliveries d CROSS JOIN events ON seq = d.event"                                        \
    " CROSS JOIN delivery_groups g ON g.id = d.group_id LEFT JOIN messages m ON m.id = g.message"

/* The events that some destination has yet to get, or has given up. */
#define UNSENT_EVENTS                                                                              \
    "(SELECT seq" DELIVERIES_WITH_STATE " WHERE coalesce(m.state, 0) < 4 OR m.state = 6"           \
    " UNION SELECT event FROM group_waits)"

/* A daemon that starts on a new state after a loss takes the outage's failures for history. */
#define IS_HISTORY "routing_note IN (SELECT id FROM routing_notes WHERE note LIKE 'history:%')"

_Static_assert(EVENT_INCIDENT == 36, "the next lines hold this number");
#define IS_INCIDENT "kind = 36"
/* Such an incident may yet reach the partitions of other destinations. */
#define MAY_SPREAD IS_INCIDENT " AND is_told AND observed_at > strftime('%s', 'now') - 86400"

#define HAS_RECEIPT                                                                                \
    "EXISTS (SELECT 1 FROM events e CROSS JOIN receipts r ON r.id = e.id"                          \
    " WHERE e.seq = deliveries.event AND r.destination IN (deliveries.destination, ''))"

/* `query` gives an event's id, a destination and the event's observed_at. */
static void take_receipts(struct store *copy, struct store *replaced, const char *query)
{
    sqlite3_stmt *rows = sql_query(replaced, query, NULL);

    while (sql_row(replaced, rows))
        if (sqlite3_column_bytes(rows, 0) == HASH128_SIZE)
            receipts_add(copy, sqlite3_column_blob(rows, 0), sql_text(rows, 1),
                         sql_number(rows, 2));
}

/* An event that was muted, or that an admin dropped, is settled as well as one that was sent. */
static void take_what_is_settled(struct store *copy, struct store *replaced)
{
    take_receipts(copy, replaced,
                  "SELECT id, '', observed_at FROM events WHERE seq NOT IN " UNSENT_EVENTS
                  " AND NOT coalesce(" IS_HISTORY ", 0) AND NOT (" MAY_SPREAD ")");
    /* Retention has deleted these, which it does only once they are owed to nobody. */
    take_receipts(copy, replaced,
                  "SELECT id, '', NULL FROM event_ids WHERE id NOT IN (SELECT id FROM events)"
                  " AND id NOT IN (SELECT id FROM held_events)");
    take_receipts(copy, replaced,
                  "SELECT events.id, d.destination, observed_at" DELIVERIES_WITH_STATE
                  " WHERE m.state IN (4, 5, 8)");
    /* It may have been restored itself. */
    take_receipts(copy, replaced, "SELECT id, destination, observed_at FROM receipts");
}

/* A watch that was added after the copy was made must not take the outage for history. A source
 * that selects nothing is enough to give its directory that cutoff. */
static void take_cutoffs(struct store *copy, struct store *replaced)
{
    sqlite3_stmt *rows = sql_query(
        replaced, "SELECT directory, cluster, min(cutoff) FROM sources GROUP BY 1, 2", NULL);

    while (sql_row(replaced, rows))
        sql_run(
            copy,
            "INSERT INTO sources (directory, cluster, selection, cutoff, scanned)"
            " SELECT ?1, ?2, '', ?3, 0 WHERE NOT EXISTS"
            " (SELECT 1 FROM sources WHERE directory = ?1 AND cluster = ?2)",
            ARGS(TEXT(sql_text(rows, 0)), TEXT(sql_text(rows, 1)), NUMBER(sql_number(rows, 2))));
}

/* The tracker will not raise the event again, so its workflow must learn of it here. */
static void add_unsent_event(struct store *copy, const struct event *event)
{
    struct origin origin = {copy, event->cluster, .observed_at = event->observed_at};

    workflows_note_event(&origin, event);
    unix_group_waits_add(copy, event->snapshot.user ? event->snapshot.user : NO_LOGIN,
                         events_add(copy, event, false, "it waits for the daemon to start"), false);
}

/* Their captures may be gone by now. The daemon routes each one at its start, as it does an event
 * that waited for its owner's groups. It makes summaries, incidents and health events afresh. */
static void take_unsent_events(struct store *copy, struct store *replaced)
{
    const int64_t kinds = EVENTS_OWNED | event_set_about(ABOUT_NODE);
    struct numbers unsent =
        sql_numbers(replaced, "SELECT * FROM " UNSENT_EVENTS " ORDER BY 1", NULL);

    for (size_t i = 0; i < unsent.count; i++) {
        struct event *event = events_load(replaced, unsent.items[i]);

        if (event && event_kind_in(event->kind, kinds) && event_ids_claim(copy, &event->id))
            add_unsent_event(copy, event);
        event_destroy(event);
    }
    events_save_counts(copy);
    free(unsent.items);
}

#define OWED_GROUPS                                                                                \
    "(SELECT g.id FROM delivery_groups g LEFT JOIN messages m ON m.id = g.message"                 \
    " WHERE coalesce(m.state, 0) < 4 OR m.state = 6)"
#define SETTLED_DELIVERIES " FROM deliveries WHERE group_id IN " OWED_GROUPS " AND " HAS_RECEIPT

/* An event needs its receipts while it is still to be raised or routed, and an incident is routed
 * again as it spreads. One that is in the copy's queue will have no other record of being sent. */
static void remove_needless_receipts(struct store *copy)
{
    sql_script(copy, "DELETE FROM receipts WHERE id IN (SELECT id FROM event_ids) AND id NOT IN"
                     " (SELECT id FROM events WHERE " IS_INCIDENT " OR seq IN " UNSENT_EVENTS
                     " UNION SELECT id FROM held_events)");
}

/* Takes what has been sent since out of the copy's own queue. */
static void remove_settled(struct store *copy)
{
    struct strings destinations =
        sql_texts(copy, "SELECT DISTINCT destination" SETTLED_DELIVERIES, NULL);

    for (size_t i = 0; i < destinations.count; i++)
        messages_dissolve_all(copy, destinations.items[i]);
    strings_free(&destinations);

    struct numbers groups = sql_numbers(copy, "SELECT DISTINCT group_id" SETTLED_DELIVERIES, NULL);

    sql_run(copy, "DELETE" SETTLED_DELIVERIES, NULL);
    for (size_t i = 0; i < groups.count; i++)
        groups_note_leaving(copy, groups.items[i]);
    free(groups.items);
}

/* An older release knows no receipts, so it is given the ids of the events that are settled. */
static void remove_settled_in_old_format(struct store *copy)
{
    sql_script(copy, "DELETE FROM deliveries WHERE fate IN ('queued', 'held') AND " HAS_RECEIPT);
    if (schema_version(copy) == 2)
        sql_script(copy, "DELETE FROM deliveries WHERE fate = 'folded' AND " HAS_RECEIPT
                         " AND NOT EXISTS (SELECT 1 FROM folds CROSS JOIN deliveries summary"
                         " ON summary.event = folds.event WHERE folds.id = deliveries.fold"
                         " AND summary.destination = deliveries.destination);"
                         "UPDATE folds SET due_ms = NULL WHERE event IS NULL AND id NOT IN"
                         " (SELECT fold FROM deliveries WHERE fold IS NOT NULL)");
    sql_script(copy, "INSERT OR IGNORE INTO event_ids SELECT id FROM receipts"
                     " WHERE destination = '';"
                     "DELETE FROM receipts WHERE id IN (SELECT id FROM event_ids)");
}

bool catch_up_prepare(struct store *copy, struct store *replaced, const char *directory)
{
    receipts_create_table(copy);

    bool has_receipts = receipts_read_files(copy, directory);

    if (replaced) {
        take_what_is_settled(copy, replaced);
        take_cutoffs(copy, replaced);
    }
    if (!schema_is_current(copy)) {
        remove_settled_in_old_format(copy);
        return replaced || has_receipts;
    }
    remove_needless_receipts(copy);
    remove_settled(copy);
    if (replaced) {
        take_unsent_events(copy, replaced);
        held_events_copy(copy, replaced);
        incidents_copy(copy, replaced);
    }
    return replaced || has_receipts;
}
