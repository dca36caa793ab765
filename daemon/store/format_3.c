/* The numbers here are those of format 3's enums, which a later format may change. */
#include "daemon/store/format_3.h"

#include <stddef.h>

#define IS_SUMMARY "event_kind IN (24, 25)"
#define IS_ALONE "(event_kind BETWEEN 15 AND 20 OR route = '(me notify)')"
#define IS_QUIET "topic IS 'quiet hours'"
/* The first row of those that share a key gives them its number as their id. */
#define ID_OF(key) "(SELECT min(rowid) FROM moves same WHERE same." key " = moves." key ")"
#define FOLD_ID "((SELECT coalesce(max(rowid), 0) FROM moves) + folds.id)"
#define OLD_FOLDED                                                                                 \
    " FROM old_deliveries d JOIN folds ON folds.id = fold JOIN events ON seq = d.event"
#define IS_TASK_OF(array_id) "(array_job_id IS " array_id " AND events.kind IN (0,1,2,3,4,5,6,7,9))"

const char *const format_3_deliveries[] = {
    "ALTER TABLE deliveries RENAME TO old_deliveries",
    "CREATE TABLE deliveries (event INT, destination TEXT COLLATE NOCASE, route TEXT, mention TEXT,"
    " passed_on TEXT, added_ms INT, group_id INT, role INT, told_by INT, is_named INT,"
    " PRIMARY KEY (event, destination)) WITHOUT ROWID",
    "CREATE INDEX deliveries_by_group ON deliveries (group_id, role, told_by)",

    "CREATE TABLE delivery_groups (id INTEGER PRIMARY KEY, kind INT,"
    " destination TEXT COLLATE NOCASE, route TEXT, key TEXT, owner TEXT, is_open INT, rank INT,"
    " ready_ms INT, due_ms INT, delay INT DEFAULT 0, message INT, window_ends_ms INT, last_ms INT,"
    " count INT, kinds_seen INT DEFAULT 0, earliest_ms INT, hastened_ms INT, mention TEXT,"
    " summary INT)",
    "CREATE INDEX groups_by_message ON delivery_groups (message, destination, rank, due_ms)",
    "CREATE INDEX groups_by_owner ON delivery_groups (destination, owner) WHERE message IS NULL",
    "CREATE UNIQUE INDEX groups_by_key ON delivery_groups (kind, key, destination, route)"
    " WHERE key IS NOT NULL",
    "CREATE INDEX open_groups ON delivery_groups (due_ms, rank) WHERE is_open AND message IS NULL",

    "CREATE TABLE messages (id INTEGER PRIMARY KEY, destination TEXT COLLATE NOCASE, name TEXT,"
    " state INT, size INT, owed_ms INT, attempts INT, answer TEXT, answered_at INT,"
    " is_storm INT DEFAULT 0, splits INT, plain INT, refused_by INT, was_set_aside INT, due_ms INT,"
    " since_ms INT)",
    "CREATE INDEX messages_by_state ON messages (destination, state, due_ms)",

    "CREATE TABLE blocked_jobs (failure INT, destination TEXT COLLATE NOCASE, parent TEXT, id TEXT,"
    " title TEXT, is_cancelled INT, is_named INT, has_more INT)",
    "CREATE INDEX blocked_by_failure ON blocked_jobs (failure)",
    "CREATE INDEX blocked_by_id ON blocked_jobs (id)",

    /* Each delivery that is not folded, with keys for the message and the group that it joins. */
    "CREATE TABLE moves AS SELECT d.*, events.kind AS event_kind,"
    " CASE WHEN message > '' THEN destination || fate || message"
    " WHEN fate NOT IN ('queued', 'held') THEN printf('%s %s %s %s', destination, fate,"
    " answered_at, answer) END AS message_key, NULL AS group_key, NULL AS message_id,"
    " NULL AS group_id FROM old_deliveries d JOIN events ON seq = event WHERE fate != 'folded'",
    "UPDATE moves SET group_key = printf('%s\n%s\n%s\n%s', destination, message_key,"
    " CASE WHEN topic IS NULL OR " IS_QUIET " OR fate != 'queued' THEN owner || '\n' || route END,"
    " CASE WHEN " IS_SUMMARY " OR fate = 'held' OR (message_key IS NULL AND NOT grouped) THEN event"
    " WHEN message_key IS NULL THEN printf('%s %s', due_ms, topic) END)",
    "CREATE INDEX moves_by_message ON moves (message_key)",
    "CREATE INDEX moves_by_group ON moves (group_key)",
    "UPDATE moves SET message_id = " ID_OF("message_key") ", group_id = " ID_OF("group_key"),

    "INSERT INTO messages (id, destination, name, state, size, owed_ms, attempts, answer,"
    " answered_at, splits, plain, refused_by, was_set_aside, due_ms, since_ms)"
    " SELECT message_id, destination, message,"
    " CASE fate WHEN 'sent' THEN 5 WHEN 'given_up' THEN 6 WHEN 'passed_on' THEN 7"
    " WHEN 'dropped' THEN 8 ELSE CASE"
    " WHEN message = (SELECT trying FROM destinations WHERE name = destination) THEN 0"
    " WHEN deferred_until_ms IS NOT NULL THEN 3 WHEN set_aside THEN 2 ELSE 1 END END,"
    " coalesce(shared_with + 1, 1), max(due_ms), attempts, answer, answered_at, splits, plain,"
    " refused_by, set_aside, deferred_until_ms, deferred_since_ms"
    " FROM moves WHERE message_id IS NOT NULL GROUP BY message_id",
    "CREATE INDEX resends_by_message ON resends (message)",
    "UPDATE messages SET (state, due_ms, since_ms) = (SELECT 4, due_ms, sent_ms FROM resends"
    " WHERE message = name) WHERE state = 5 AND name IN (SELECT message FROM resends)",

    "INSERT INTO delivery_groups (id, kind, destination, route, owner, is_open, rank, ready_ms,"
    " due_ms, delay, message, window_ends_ms, summary)"
    " SELECT group_id, CASE WHEN fate = 'held' THEN 5 WHEN " IS_SUMMARY " THEN 4"
    " WHEN " IS_ALONE " THEN 0 WHEN topic IS NULL OR " IS_QUIET " THEN 2 ELSE 3 END,"
    " destination, route, owner, fate = 'held', min(rank),"
    " CASE WHEN " IS_QUIET " THEN 0 ELSE due_ms END, due_ms, " IS_QUIET ", message_id,"
    " CASE WHEN grouped THEN due_ms END, CASE WHEN " IS_SUMMARY " THEN event END"
    " FROM moves GROUP BY group_id",
    "INSERT OR IGNORE INTO deliveries (event, destination, route, mention, passed_on, added_ms,"
    " group_id, role) SELECT event, destination, route, CASE WHEN mention THEN nullif(owner, '') "
    "END,"
    " passed_on, CASE WHEN fate = 'held' THEN due_ms - 3000 ELSE 0 END, group_id,"
    " CASE topic WHEN 'unrouted' THEN 3 ELSE 0 END FROM moves",

    /* An open fold is an array's open group. The starts in it were never going to be sent. */
    "INSERT OR IGNORE INTO delivery_groups (id, kind, destination, route, key, owner, is_open, "
    "rank,"
    " ready_ms, due_ms, kinds_seen, hastened_ms, mention)"
    " SELECT " FOLD_ID ", 4, destination, route, cluster || '\n' || array_id, owner, 1, 100,"
    " due_ms, due_ms, told, soon_ms, CASE WHEN mention THEN nullif(owner, '') END"
    " FROM folds WHERE event IS NULL",
    "INSERT OR IGNORE INTO deliveries (event, destination, route, added_ms, group_id, role)"
    " SELECT d.event, d.destination, d.route, 0, " FOLD_ID ", " IS_TASK_OF("array_id") OLD_FOLDED
    " WHERE folds.event IS NULL AND events.kind != 8",
    "UPDATE delivery_groups SET kinds_seen = kinds_seen | (1 << 9) WHERE is_open AND EXISTS"
    " (SELECT 1 FROM deliveries CROSS JOIN events ON seq = event"
    " WHERE group_id = delivery_groups.id AND events.kind = 9)",

    /* A closed fold joins the group of the event that tells it. If that is still owed, a dependant
     * is shown, until a message has named it. */
    "INSERT OR IGNORE INTO deliveries (event, destination, route, added_ms, group_id, role, "
    "told_by)"
    " SELECT event, destination, route, 0, group_id, role, CASE WHEN role = 2 THEN teller END FROM"
    " (SELECT d.event, d.destination, d.route, group_id, teller.event AS teller, CASE"
    " WHEN summary IS NOT NULL AND " IS_TASK_OF(
        "array_id") " THEN 1"
                    " WHEN events.kind IN (1, 13) AND coalesce(m.state, 0) < 4 THEN 0 ELSE 2 END "
                    "AS "
                    "role" OLD_FOLDED " JOIN deliveries teller ON teller.event = folds.event AND "
                    "teller.destination = d.destination"
                    " JOIN delivery_groups g ON g.id = group_id LEFT JOIN messages m ON m.id = "
                    "g.message)",

    "INSERT OR IGNORE INTO delivery_groups (kind, destination, route, key, owner, is_open, rank,"
    " window_ends_ms, last_ms, count) SELECT 2, destination, replace(route, ',progress', ''),"
    " owner || CASE WHEN route LIKE '%,progress' THEN '\n1000' ELSE '\n1' END, owner, 0, 0,"
    " ends_ms, last_ms, count FROM windows WHERE route != ''",

    "ALTER TABLE array_records ADD COLUMN had_failed INT DEFAULT 0",
    "UPDATE array_records SET had_failed = 1 WHERE state <= 5 AND EXISTS (SELECT 1 FROM events"
    " WHERE events.job_id = array_records.job_id AND events.cluster = array_records.cluster AND "
    "kind < 8)",

    "DROP TABLE moves; DROP TABLE old_deliveries; DROP TABLE folds; DROP TABLE windows;"
    " DROP TABLE resends",
    /* Release 1.0 kept a spelling that it had dropped, with no queue, beside the new one. */
    "DELETE FROM destinations WHERE NOT configured AND EXISTS (SELECT 1 FROM destinations other"
    " WHERE other.name = destinations.name COLLATE NOCASE AND other.configured)",
    NULL,
};
