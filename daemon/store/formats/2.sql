-- Format 2, of release 1.1. A released step never changes.

ALTER TABLE events ADD COLUMN tasks TEXT;
ALTER TABLE destinations ADD COLUMN trying TEXT;
ALTER TABLE deliveries ADD COLUMN refused_by INT;
ALTER TABLE deliveries ADD COLUMN set_aside INT DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN passed_on TEXT;
ALTER TABLE deliveries ADD COLUMN topic TEXT;
ALTER TABLE deliveries ADD COLUMN fold INT;
ALTER TABLE deliveries ADD COLUMN deferred_until_ms INT;
ALTER TABLE deliveries ADD COLUMN deferred_since_ms INT;
CREATE INDEX outbox_deferred ON deliveries (destination, deferred_until_ms, event) WHERE fate =
    'queued' AND deferred_until_ms IS NOT NULL;
CREATE TABLE threads (destination TEXT, key BLOB, message TEXT, saved_at INT,
    PRIMARY KEY (destination, key)) WITHOUT ROWID;
CREATE INDEX threads_by_time ON threads (saved_at);
CREATE INDEX given_up ON deliveries (destination, answered_at) WHERE fate = 'given_up';
CREATE INDEX held_deliveries ON deliveries (due_ms, event) WHERE fate = 'held';
CREATE INDEX node_failures ON events (observed_at) WHERE kind IN (4, 26);

-- A fold is the deliveries that another event's words stand for.
CREATE TABLE folds (id INTEGER PRIMARY KEY, destination TEXT, cluster TEXT, array_id TEXT,
    route TEXT, owner TEXT, mention INT, told INT, held INT, due_ms INT, soon_ms INT, event INT);
CREATE INDEX open_folds ON folds (array_id) WHERE event IS NULL;
CREATE INDEX due_folds ON folds (due_ms) WHERE event IS NULL;
CREATE TABLE arrays (cluster TEXT, array_id TEXT, submit_time INT, tasks TEXT, task_count INT,
    was_live INT, source INT, is_history INT, changed_at INT, changed_ms INT, due_ms INT,
    PRIMARY KEY (array_id, cluster)) WITHOUT ROWID;
CREATE INDEX changed_arrays ON arrays (source, due_ms) WHERE due_ms IS NOT NULL;
CREATE TABLE array_records (cluster TEXT, array_id TEXT, job_id TEXT, tasks TEXT, state INT,
    cause_id TEXT, cause_name TEXT, PRIMARY KEY (array_id, cluster, job_id)) WITHOUT ROWID;
CREATE INDEX live_records ON array_records (array_id, cluster) WHERE state < 4;
CREATE INDEX failed_records ON array_records (array_id, cluster, tasks) WHERE state > 5;
INSERT INTO array_records SELECT cluster, array_job_id, job_id, array_task_id, CASE WHEN state =
    'PENDING' THEN 2 WHEN phase != 2 THEN 3 WHEN state = 'COMPLETED' THEN 5 WHEN state = 'CANCELLED'
    THEN 7 ELSE 8 END, NULL, CASE WHEN state = 'FAILED' AND exit_code > 0 THEN 'exit ' || exit_code
    ELSE lower(state) END FROM jobs WHERE array_job_id IN (SELECT array_job_id FROM jobs WHERE phase
    != 2);
CREATE TABLE dependencies (cluster TEXT, parent TEXT, child TEXT, PRIMARY KEY (parent, cluster,
    child)) WITHOUT ROWID;

-- See mutes.h, choices.h and group_waits.h.
ALTER TABLE mutes ADD COLUMN starts INT;
ALTER TABLE mutes ADD COLUMN keys TEXT;
ALTER TABLE mutes ADD COLUMN set_by TEXT;
ALTER TABLE mutes ADD COLUMN why TEXT;
CREATE TABLE choices (login TEXT PRIMARY KEY, off_until INT, via TEXT, events INT) WITHOUT ROWID;
CREATE TABLE awaited (login TEXT, label TEXT, asked_at INT, PRIMARY KEY (login, label))
    WITHOUT ROWID;
CREATE TABLE group_waits (login TEXT, is_routed INT, event INT, PRIMARY KEY (login, is_routed,
    event)) WITHOUT ROWID;

-- Many events share one long text on who was not told.
CREATE TABLE routing_notes (id INTEGER PRIMARY KEY, note TEXT, used_on INT);
ALTER TABLE events ADD COLUMN routing_note INT;
UPDATE destinations SET answers = 0, accepted_by = 0, refusals = 0, refusing_ms = 0, refused_new =
    0, doubts = 0, lookup_failures = 0, lookup_ms = 0, trying = (SELECT min(message) FROM deliveries
    WHERE fate = 'queued' AND destination = name AND message > '');
UPDATE deliveries SET refused_by = 0 WHERE fate = 'queued' AND message != (SELECT trying FROM
    destinations WHERE name = destination);
CREATE INDEX outbox_refused ON deliveries (destination, set_aside, refused_by) WHERE fate = 'queued'
    AND refused_by IS NOT NULL;
CREATE INDEX outbox_by_rank ON deliveries (destination, rank, due_ms, event, owner, route, grouped,
    topic) WHERE fate = 'queued' AND message IS NULL;
CREATE INDEX outbox_by_owner ON deliveries (destination, owner, due_ms) WHERE fate = 'queued' AND
    message IS NULL;
CREATE TABLE resends (destination TEXT, due_ms INT, message TEXT, first_event INT, last_event INT,
    sent_at INT, sent_ms INT, PRIMARY KEY (destination, due_ms, message)) WITHOUT ROWID;
