-- Format 3: the tables that it adds or replaces. The numbers in the files of this step are those of
-- format 3's enums. schema.c has the order of the files.

ALTER TABLE events RENAME TO old_events;
ALTER TABLE jobs RENAME TO old_jobs;
ALTER TABLE progress RENAME TO old_progress;
ALTER TABLE deliveries RENAME TO old_deliveries;
DROP INDEX events_by_job;
DROP INDEX events_by_time;
DROP INDEX node_failures;
DROP INDEX jobs_by_phase;
DROP INDEX jobs_by_array;
DROP INDEX jobs_by_het;

-- In the next three tables, `base` and `packed` hold the job: see packing.h. A field of the job has
-- a column as well only if SQL searches by it.
CREATE TABLE events (seq INTEGER PRIMARY KEY, kind INT NOT NULL, id BLOB NOT NULL, observed_at INT,
    cluster TEXT, job_id TEXT, user TEXT, is_told INT, routing_note INT, failure_count INT,
    owner_groups TEXT, subject TEXT, subject_is_path INT, summary TEXT, path_hint TEXT, hints TEXT,
    tasks TEXT, base INT, packed BLOB);
CREATE INDEX events_by_job ON events (job_id);
CREATE INDEX events_by_time ON events (observed_at);
CREATE INDEX node_failures ON events (observed_at) WHERE kind IN (4, 26);

CREATE TABLE jobs (job_id TEXT, cluster TEXT, source INT, file TEXT, phase INT, changed_at INT,
    timeline TEXT, array_job_id TEXT, array_task_id TEXT, het_job_id TEXT, het_offset TEXT,
    user TEXT, dependency TEXT, start_time INT, end_time INT, zone TEXT, base INT, packed BLOB,
    PRIMARY KEY (job_id, cluster));
CREATE INDEX jobs_by_phase ON jobs (phase, changed_at);
CREATE INDEX jobs_by_array ON jobs (array_job_id) WHERE array_job_id IS NOT NULL;
CREATE INDEX jobs_by_het ON jobs (het_job_id) WHERE het_job_id IS NOT NULL;

CREATE TABLE progress (job_id TEXT, cluster TEXT, seen_at INT, written_at INT, base INT,
    packed BLOB, PRIMARY KEY (job_id, cluster)) WITHOUT ROWID;

CREATE VIEW whole_events (seq, whole) AS
    SELECT event.seq, coalesce(earlier.packed, '') || event.packed
    FROM events event LEFT JOIN events earlier ON earlier.seq = event.base;

-- The rows that are based on an event take over its bytes, and its base, before it is deleted.
-- Of the job's events, only the next one can be based on it.
CREATE TRIGGER keep_packed BEFORE DELETE ON events BEGIN
    UPDATE events SET base = old.base, packed = CAST(old.packed || packed AS BLOB)
    WHERE base = old.seq AND seq = (SELECT seq FROM events
        WHERE job_id = old.job_id AND cluster = old.cluster AND seq > old.seq ORDER BY seq LIMIT 1);
    UPDATE jobs SET base = old.base, packed = CAST(old.packed || packed AS BLOB)
    WHERE base = old.seq AND job_id = old.job_id AND cluster = old.cluster;
    UPDATE progress SET base = old.base, packed = CAST(old.packed || packed AS BLOB)
    WHERE base = old.seq AND job_id = old.job_id AND cluster = old.cluster;
END;

-- See deliveries.h, groups.h, messages.h and blocked_jobs.h.
CREATE TABLE deliveries (event INT, destination TEXT COLLATE NOCASE, route TEXT, mention TEXT,
    passed_on TEXT, added_ms INT, group_id INT, role INT, told_by INT, is_named INT,
    PRIMARY KEY (event, destination)) WITHOUT ROWID;
CREATE INDEX deliveries_by_group ON deliveries (group_id, role, told_by);

CREATE TABLE delivery_groups (id INTEGER PRIMARY KEY, kind INT, destination TEXT COLLATE NOCASE,
    route TEXT, key TEXT, owner TEXT, is_open INT, rank INT, ready_ms INT, due_ms INT,
    delay INT DEFAULT 0, message INT, window_ends_ms INT, last_ms INT, count INT,
    kinds_seen INT DEFAULT 0, earliest_ms INT, hastened_ms INT, mention TEXT, summary INT);
CREATE INDEX groups_by_message ON delivery_groups (message, destination, rank, due_ms);
CREATE INDEX groups_by_owner ON delivery_groups (destination, owner) WHERE message IS NULL;
CREATE UNIQUE INDEX groups_by_key ON delivery_groups (kind, key, destination, route)
    WHERE key IS NOT NULL;
CREATE INDEX open_groups ON delivery_groups (due_ms, rank) WHERE is_open AND message IS NULL;

CREATE TABLE messages (id INTEGER PRIMARY KEY, destination TEXT COLLATE NOCASE, name TEXT,
    state INT, size INT, owed_ms INT, attempts INT, answer TEXT, answered_at INT,
    is_storm INT DEFAULT 0, splits INT, plain INT, refused_by INT, was_set_aside INT, due_ms INT,
    since_ms INT);
CREATE INDEX messages_by_state ON messages (destination, state, due_ms);

CREATE TABLE blocked_jobs (failure INT, destination TEXT COLLATE NOCASE, parent TEXT, id TEXT,
    title TEXT, is_cancelled INT, is_named INT, has_more INT);
CREATE INDEX blocked_by_failure ON blocked_jobs (failure);
CREATE INDEX blocked_by_id ON blocked_jobs (id);

ALTER TABLE array_records ADD COLUMN had_failed INT DEFAULT 0;
ALTER TABLE cursors ADD COLUMN problem_line INT;
