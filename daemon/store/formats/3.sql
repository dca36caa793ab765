-- All of format 3. A new database starts here, which is far quicker than the steps from format 1.
-- In an upgrade, it adds what is missing.

-- Single values and totals.
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS counters (name TEXT, label TEXT, value INT, PRIMARY KEY (name, label))
    WITHOUT ROWID;

-- Every event ever raised. Retention spares this table, so nothing is said twice.
CREATE TABLE IF NOT EXISTS event_ids (id BLOB PRIMARY KEY) WITHOUT ROWID;

-- In the next three tables, `base` and `packed` hold the job: see packing.h. A field of the job has
-- a column as well only if SQL searches by it.
CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, kind INT NOT NULL, id BLOB NOT NULL,
    observed_at INT, cluster TEXT, job_id TEXT, user TEXT, is_told INT, routing_note INT,
    failure_count INT, owner_groups TEXT, subject TEXT, subject_is_path INT, summary TEXT,
    path_hint TEXT, hints TEXT, incident TEXT, tasks TEXT, ended_at INT, base INT, packed BLOB);
CREATE INDEX IF NOT EXISTS events_by_job ON events (job_id);
CREATE INDEX IF NOT EXISTS events_by_time ON events (observed_at);
CREATE INDEX IF NOT EXISTS node_failures ON events (observed_at) WHERE kind IN (4, 26);

CREATE TABLE IF NOT EXISTS jobs (job_id TEXT, cluster TEXT, source INT, file TEXT, phase INT,
    changed_at INT, timeline TEXT, array_job_id TEXT, array_task_id TEXT, het_job_id TEXT,
    het_offset TEXT, user TEXT, dependency TEXT, start_time INT, end_time INT, zone TEXT, base INT,
    packed BLOB, PRIMARY KEY (job_id, cluster));
CREATE INDEX IF NOT EXISTS jobs_by_phase ON jobs (phase, changed_at);
CREATE INDEX IF NOT EXISTS jobs_by_array ON jobs (array_job_id) WHERE array_job_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS jobs_by_het ON jobs (het_job_id) WHERE het_job_id IS NOT NULL;

CREATE TABLE IF NOT EXISTS progress (job_id TEXT, cluster TEXT, seen_at INT, written_at INT,
    base INT, packed BLOB, PRIMARY KEY (job_id, cluster)) WITHOUT ROWID;

CREATE VIEW IF NOT EXISTS whole_events (seq, whole) AS
    SELECT event.seq, coalesce(earlier.packed, '') || event.packed
    FROM events event LEFT JOIN events earlier ON earlier.seq = event.base;

-- The rows that are based on an event take over its bytes, and its base, before it is deleted.
-- Of the job's events, only the next one can be based on it.
CREATE TRIGGER IF NOT EXISTS keep_packed BEFORE DELETE ON events BEGIN
    UPDATE events SET base = old.base, packed = CAST(old.packed || packed AS BLOB)
    WHERE base = old.seq AND seq = (SELECT seq FROM events
        WHERE job_id = old.job_id AND cluster = old.cluster AND seq > old.seq ORDER BY seq LIMIT 1);
    UPDATE jobs SET base = old.base, packed = CAST(old.packed || packed AS BLOB)
    WHERE base = old.seq AND job_id = old.job_id AND cluster = old.cluster;
    UPDATE progress SET base = old.base, packed = CAST(old.packed || packed AS BLOB)
    WHERE base = old.seq AND job_id = old.job_id AND cluster = old.cluster;
END;

-- See deliveries.h, groups.h, messages.h and blocked_jobs.h.
CREATE TABLE IF NOT EXISTS deliveries (event INT, destination TEXT COLLATE NOCASE, route TEXT,
    mention TEXT, passed_on TEXT, added_ms INT, group_id INT, role INT, told_by INT, is_named INT,
    PRIMARY KEY (event, destination)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS deliveries_by_group ON deliveries (group_id, role, told_by);

CREATE TABLE IF NOT EXISTS delivery_groups (id INTEGER PRIMARY KEY, kind INT, destination TEXT
    COLLATE NOCASE, route TEXT, key TEXT, owner TEXT, is_open INT, rank INT, ready_ms INT,
    due_ms INT, delay INT DEFAULT 0, message INT, window_ends_ms INT, last_ms INT, count INT,
    kinds_seen INT DEFAULT 0, earliest_ms INT, hastened_ms INT, mention TEXT, summary INT);
CREATE INDEX IF NOT EXISTS groups_by_message ON delivery_groups (message, destination, rank,
    due_ms);
CREATE INDEX IF NOT EXISTS groups_by_owner ON delivery_groups (destination, owner) WHERE message IS
    NULL;
CREATE UNIQUE INDEX IF NOT EXISTS groups_by_key ON delivery_groups (kind, key, destination, route)
    WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS open_groups ON delivery_groups (due_ms, rank) WHERE is_open AND message
    IS NULL;

-- An id is never used again, because an answer may come after retention has deleted its message.
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT,
    destination TEXT COLLATE NOCASE, name TEXT, state INT, size INT, owed_ms INT, attempts INT,
    answer TEXT, answered_at INT, is_storm INT DEFAULT 0, splits INT, plain INT, refused_by INT,
    was_set_aside INT, due_ms INT, since_ms INT);
CREATE INDEX IF NOT EXISTS messages_by_state ON messages (destination, state, due_ms);

CREATE TABLE IF NOT EXISTS blocked_jobs (failure INT, destination TEXT COLLATE NOCASE, parent TEXT,
    id TEXT, title TEXT, is_cancelled INT, is_own INT, is_named INT, has_more INT);
CREATE INDEX IF NOT EXISTS blocked_by_failure ON blocked_jobs (failure);
CREATE INDEX IF NOT EXISTS blocked_by_id ON blocked_jobs (id);

-- What ties jobs together, and what the detectors remember.
CREATE TABLE IF NOT EXISTS arrays (cluster TEXT, array_id TEXT, submit_time INT, tasks TEXT,
    task_count INT, was_live INT, source INT, is_history INT, changed_at INT, changed_ms INT,
    due_ms INT, unsettled_ms INT, first_start INT, last_end INT, is_awaited INT,
    PRIMARY KEY (array_id, cluster)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS changed_arrays ON arrays (source, due_ms) WHERE due_ms IS NOT NULL;
CREATE TABLE IF NOT EXISTS array_records (cluster TEXT, array_id TEXT, job_id TEXT, tasks TEXT,
    state INT, cause_id TEXT, cause_name TEXT, had_failed INT DEFAULT 0, facts TEXT, example TEXT,
    PRIMARY KEY (array_id, cluster, job_id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS live_records ON array_records (array_id, cluster) WHERE state < 4;
CREATE INDEX IF NOT EXISTS failed_records ON array_records (array_id, cluster, tasks) WHERE state >
    5;
-- A workflow's id is the key of its groups, so it is never used again.
CREATE TABLE IF NOT EXISTS workflows (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT, cluster TEXT,
    owner TEXT, first_at INT, last_at INT, changes INT, changed_at INT, changed_ms INT, summary INT);
CREATE INDEX IF NOT EXISTS workflows_by_run ON workflows (run);
CREATE TABLE IF NOT EXISTS workflow_jobs (job_id TEXT, cluster TEXT, workflow INT, work INT,
    known_by INT, restarts INT, state INT, change INT, submitted_at INT, over_at INT, cause TEXT,
    is_cancelled INT, step_noun TEXT, step TEXT, sample TEXT, PRIMARY KEY (job_id, cluster))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS steps_by_work ON workflow_jobs (workflow, work);
CREATE INDEX IF NOT EXISTS live_steps ON workflow_jobs (workflow) WHERE state = 0;
CREATE INDEX IF NOT EXISTS failed_steps ON workflow_jobs (workflow, work) WHERE cause NOTNULL;
CREATE TABLE IF NOT EXISTS dependencies (cluster TEXT, parent TEXT, child TEXT, PRIMARY KEY (parent,
    cluster, child)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS held_events (seq INTEGER PRIMARY KEY, due_ms INT, source INT,
    is_history INT, kind INT, id BLOB, observed_at INT, cluster TEXT, user TEXT, array_id TEXT,
    packed BLOB);
CREATE INDEX IF NOT EXISTS held_by_time ON held_events (due_ms);
CREATE INDEX IF NOT EXISTS held_by_owner ON held_events (user, due_ms);
CREATE TABLE IF NOT EXISTS tallies (key BLOB PRIMARY KEY, numbers BLOB, saved_at INT) WITHOUT ROWID;
-- See incidents.h.
CREATE TABLE IF NOT EXISTS shared_failures (`key` INT, role INT, at INT, saved_at INT, zone TEXT,
    job_id TEXT, owner TEXT, `partition` TEXT, nodes TEXT, cause TEXT, cause_name TEXT,
    fact_kind INT, fact TEXT, suspect TEXT, typed_folder INT);
CREATE INDEX IF NOT EXISTS shared_failures_by_key ON shared_failures (`key`, role, at);
CREATE TABLE IF NOT EXISTS outbreaks (cluster TEXT, `key` INT, part INT, `first` INT, `last` INT,
    is_rare INT, incident INT, is_due INT, is_history INT, seen_at INT);

-- The watches. A source is a directory as one watch selects from it.
CREATE TABLE IF NOT EXISTS watches (name TEXT, directory TEXT, source INT, inotify INT,
    poll_interval_ms INT, caught_up INT, files INT, unusable_files INT, unreadable_files INT,
    last_capture_at INT, stale INT, problem TEXT, stale_cause TEXT, stale_remedy TEXT,
    accounting_problem TEXT, logs TEXT, logs_unread TEXT);
CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, directory TEXT, cluster TEXT,
    selection TEXT, cutoff INT, scanned INT, used_at INT, sound_at INT, has_past INT,
    UNIQUE (directory, cluster, selection));
CREATE TABLE IF NOT EXISTS cursors (source INT, path TEXT, stamp INT, inode INT, size INT,
    `offset` INT, line INT, tail_hash INT, modified INT, showing INT, ended INT, problem TEXT,
    problem_line INT, PRIMARY KEY (source, path)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS cursors_with_problems ON cursors (source) WHERE problem IS NOT NULL;

-- For reports: see end_notes.h, daily_totals.h and covered_time.h.
CREATE TABLE IF NOT EXISTS end_notes (event INTEGER PRIMARY KEY, standing INT, cpu_seconds INT,
    gpu_seconds INT, idle_cpu_seconds INT, idle_gpu_seconds INT);
CREATE TABLE IF NOT EXISTS daily_totals (day INT, cluster TEXT, account TEXT, `partition` TEXT,
    cause TEXT, since INT, until INT, completed INT, failed INT, cancelled INT, planned INT,
    used_cpu_seconds INT, used_gpu_seconds INT, failed_cpu_seconds INT, failed_gpu_seconds INT,
    idle_cpu_seconds INT, idle_gpu_seconds INT, hung_cpu_seconds INT, hung_gpu_seconds INT,
    requeued_cpu_seconds INT, requeued_gpu_seconds INT,
    PRIMARY KEY (day, cluster, account, `partition`, cause)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS covered_time (source INT, since INT, until INT,
    PRIMARY KEY (source, since)) WITHOUT ROWID;

-- For metrics: see end_counts.h.
CREATE TABLE IF NOT EXISTS end_counts (cluster TEXT, `partition` TEXT, outcome TEXT, cause TEXT,
    jobs INT, cpu_seconds INT, gpu_seconds INT, withdrawn_jobs INT, withdrawn_cpu_seconds INT,
    withdrawn_gpu_seconds INT, PRIMARY KEY (cluster, `partition`, outcome, cause)) WITHOUT ROWID;

-- Routing. Many events share one long note on who was not told.
CREATE TABLE IF NOT EXISTS routing_notes (id INTEGER PRIMARY KEY, note TEXT, used_on INT);
CREATE TABLE IF NOT EXISTS mutes (name TEXT, until INT, starts INT, keys TEXT, set_by TEXT,
    why TEXT);
CREATE TABLE IF NOT EXISTS choices (login TEXT PRIMARY KEY, off_until INT, via TEXT, events INT)
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS awaited (login TEXT, label TEXT, asked_at INT, PRIMARY KEY (login,
    label)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS group_waits (login TEXT, is_routed INT, event INT, PRIMARY KEY (login,
    is_routed, event)) WITHOUT ROWID;

-- What was sent after the backup that this state was restored from. See receipts.h.
CREATE TABLE IF NOT EXISTS receipts (id BLOB, destination TEXT COLLATE NOCASE, observed_at INT,
    PRIMARY KEY (id, destination)) WITHOUT ROWID;

-- The destinations, and the daemon's own faults.
CREATE TABLE IF NOT EXISTS destinations (name TEXT PRIMARY KEY, type TEXT, configured INT,
    blocked INT, failures INT, losses INT, retry_ms INT, hold_ms INT, last_post_ms INT,
    bucket_ms INT, recent_posts BLOB, answer TEXT, remedy TEXT, answered_at INT, accepted_at INT,
    given_up_at INT, give_up_after_ms INT, answers INT, accepted_by INT, refusals INT,
    refusing_ms INT, refused_new INT, doubts INT, lookup_failures INT, lookup_ms INT,
    `grouping` INT, most_events INT, login_limit INT, penalty_ms INT,
    penalty_server INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS people (destination TEXT, email TEXT, slack_id TEXT, expires_ms INT,
    PRIMARY KEY (destination, email)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS threads (destination TEXT, key BLOB, message TEXT, saved_at INT,
    PRIMARY KEY (destination, key)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS threads_by_time ON threads (saved_at);
CREATE TABLE IF NOT EXISTS episodes (subject TEXT, kind INT, started_ms INT, channel TEXT,
    is_muted INT, PRIMARY KEY (subject, kind)) WITHOUT ROWID;
