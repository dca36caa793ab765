-- Format 3: puts each of format 2's deliveries into a group, and each group that was in a message
-- or has ended into a message. Only the owners' windows are forgotten, so each gets a fresh burst.

-- Only a new message lists the jobs that a failure blocks. So a dependant that waits to be named is
-- held, and then placed again. So is a task whose fold has cut its destination's name short.
UPDATE old_deliveries SET fate = 'held', due_ms = 0 WHERE fate = 'folded' AND EXISTS
    (SELECT 1 FROM folds JOIN old_events ON seq = old_deliveries.event
     LEFT JOIN old_deliveries teller
         ON teller.event = folds.event AND teller.destination = old_deliveries.destination
     WHERE folds.id = old_deliveries.fold AND kind != 8 AND CASE
         WHEN array_id = array_job_id
             THEN folds.event IS NULL AND folds.destination != old_deliveries.destination
         ELSE kind IN (1, 13) AND (folds.event IS NULL OR teller.fate = 'queued') END);

-- The deliveries that are not folded. Those with the same message_key share a message, and those
-- with the same group_key a group. The first row of each gives it its id.
CREATE TABLE moves AS
SELECT old_deliveries.*, topic IS 'quiet hours' AS is_quiet,
    CASE WHEN fate = 'held' THEN 5
         WHEN kind IN (24, 25) THEN 4
         WHEN kind BETWEEN 15 AND 20 OR route = '(me notify)' THEN 0
         WHEN topic != 'quiet hours' THEN 3
         ELSE 2 END AS kind,
    CASE WHEN message != '' THEN printf('%Q %s %s', destination, fate, message)
         WHEN fate NOT IN ('queued', 'held')
             THEN printf('%Q %s %s %s', destination, fate, answered_at, answer) END AS message_key,
    NULL AS message_id, NULL AS group_key, NULL AS group_id
FROM old_deliveries CROSS JOIN old_events ON seq = event WHERE fate != 'folded';

CREATE INDEX moves_by_message ON moves (message_key);
UPDATE moves
SET message_id = (SELECT min(rowid) FROM moves same WHERE same.message_key = moves.message_key);
UPDATE moves SET group_key = printf('%Q %Q %d %d %Q %Q %Q', destination, message_id, kind, grouped,
    topic,
    CASE WHEN kind = 2 THEN printf('%Q %Q', owner, route) END,
    CASE WHEN kind IN (0, 4, 5) OR (message_id IS NULL AND NOT grouped) THEN event
         WHEN message_id IS NULL THEN due_ms END);
CREATE INDEX moves_by_group ON moves (group_key);
UPDATE moves SET group_id = (SELECT min(rowid) FROM moves same WHERE same.group_key = moves.group_key);

INSERT INTO messages (id, destination, name, state, size, owed_ms, attempts, answer, answered_at,
    splits, plain, refused_by, was_set_aside, due_ms, since_ms)
SELECT message_id, destination, message,
    CASE WHEN fate = 'sent' THEN 5
         WHEN fate = 'given_up' THEN 6
         WHEN fate = 'passed_on' THEN 7
         WHEN fate = 'dropped' THEN 8
         WHEN message = (SELECT trying FROM destinations WHERE name = destination) THEN 0
         WHEN deferred_until_ms IS NOT NULL THEN 3
         WHEN set_aside THEN 2
         ELSE 1 END,
    coalesce(shared_with + 1, 1), max(due_ms), max(attempts), answer, answered_at, splits, plain,
    refused_by, set_aside, deferred_until_ms, deferred_since_ms
FROM moves WHERE message_key IS NOT NULL GROUP BY message_key;

CREATE INDEX resends_by_message ON resends (message);
UPDATE messages
SET (state, due_ms, since_ms) = (SELECT 4, due_ms, sent_ms FROM resends WHERE message = name)
WHERE state = 5 AND name IN (SELECT message FROM resends);

INSERT INTO delivery_groups (id, kind, destination, route, owner, is_open, rank, ready_ms, due_ms,
    delay, message, window_ends_ms, summary)
SELECT group_id, kind, destination, route, CASE WHEN kind = 3 THEN '' ELSE owner END, kind = 5,
    min(rank), CASE WHEN is_quiet THEN 0 ELSE due_ms END, due_ms, is_quiet, message_id,
    CASE WHEN grouped THEN due_ms END, CASE WHEN kind = 4 THEN event END
FROM moves GROUP BY group_key;

INSERT OR IGNORE INTO deliveries (event, destination, route, mention, passed_on, added_ms, group_id,
    role)
SELECT event, destination, route, CASE WHEN mention THEN nullif(owner, '') END, passed_on, 0,
    group_id, CASE WHEN topic = 'unrouted' THEN 3 ELSE 0 END
FROM moves;

-- An open fold is an array's open group.
INSERT OR IGNORE INTO delivery_groups (kind, destination, route, key, owner, is_open, rank,
    ready_ms, due_ms, kinds_seen, hastened_ms, mention)
SELECT 4, destination, route, cluster || char(10) || array_id, owner, 1, 100, due_ms, due_ms, told,
    soon_ms, CASE WHEN mention THEN nullif(owner, '') END
FROM folds WHERE event IS NULL AND destination IN (SELECT name FROM destinations);

-- A folded delivery joins that group, or else the group of the event that closed its fold.
-- Group 0 takes those that no message will name: an array's later starts, and those whose teller
-- retention has removed.
INSERT OR IGNORE INTO deliveries (event, destination, route, added_ms, group_id, role, told_by)
SELECT event, destination, route, 0, coalesce(group_id, 0), CASE WHEN is_task THEN 1 ELSE 2 END,
    CASE WHEN is_task AND group_id THEN NULL ELSE teller END
FROM (SELECT old.event, old.destination, old.route, folds.event AS teller,
          array_id = array_job_id AND kind != 8 AS is_task,
          CASE WHEN kind = 8 THEN NULL
               WHEN folds.event IS NULL THEN
                   (SELECT id FROM delivery_groups open_group
                    WHERE open_group.kind = 4 AND key = folds.cluster || char(10) || array_id
                        AND open_group.destination = folds.destination)
               ELSE (SELECT group_id FROM deliveries
                     WHERE event = folds.event AND destination = old.destination) END AS group_id
      FROM old_deliveries old CROSS JOIN old_events ON seq = old.event
      LEFT JOIN folds ON folds.id = fold WHERE fate = 'folded');
INSERT INTO delivery_groups (id, kind, destination, route, owner, is_open, message)
SELECT 0, 1, '', '', '', 0, 0 FROM deliveries WHERE group_id = 0 LIMIT 1;
INSERT INTO messages (id, destination, state) SELECT 0, '', 5 FROM delivery_groups WHERE id = 0;

-- A summary lists the completed tasks if any of them waited for it.
UPDATE delivery_groups SET kinds_seen = kinds_seen | (1 << 9) WHERE kind = 4 AND EXISTS
    (SELECT 1 FROM deliveries CROSS JOIN old_events ON seq = event
     WHERE group_id = delivery_groups.id AND old_events.kind = 9);

DROP TABLE moves;
DROP TABLE old_deliveries;
DROP TABLE folds;
DROP TABLE windows;
DROP TABLE resends;
