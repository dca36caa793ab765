-- Format 1, of release 1.0. A released step never changes.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Every event ever raised. Retention spares this table, so nothing is said twice.
CREATE TABLE event_ids (id BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE events (seq INTEGER PRIMARY KEY, kind INT NOT NULL, id BLOB NOT NULL, observed_at INT,
    cluster TEXT, subject TEXT, detail TEXT, failure_count INT, why_none TEXT, job_id TEXT,
    array_job_id TEXT, array_task_id TEXT, het_job_id TEXT, het_offset TEXT, name TEXT, user TEXT,
    account TEXT, `partition` TEXT, qos TEXT, nodes TEXT, failed_node TEXT, state TEXT, reason TEXT,
    dependency TEXT, submitted_at TEXT, started_at TEXT, ended_at TEXT, zone TEXT, command TEXT,
    work_dir TEXT, std_out TEXT, std_err TEXT, gpu_type TEXT, gpu_index TEXT, submit_time INT,
    start_time INT, end_time INT, restarts INT, exit_code INT, signal INT, step_exit_code INT,
    step_signal INT, limit_seconds INT, node_count INT, cpus INT, gpus INT, memory_bytes INT,
    mail_events INT, batch INT, cron INT, quiet INT, captured_at INT, run_seconds INT,
    used_memory INT, run_restarts INT, run_submit_time INT, raised INT, base_state TEXT,
    previous_state TEXT, shown INT, last_captured_at INT, last_run_seconds INT, seen_at INT,
    peak_memory INT, sampled_run_seconds INT, slot_seconds INT, memory_slots BLOB, known_gpus INT,
    known_mail_events INT, known_gpu_type TEXT, known_gpu_index TEXT);
CREATE INDEX events_by_job ON events (job_id);
CREATE INDEX events_by_time ON events (observed_at);

-- A job is two rows: `jobs` changes with its state, and `progress` with every snapshot.
CREATE TABLE jobs (cluster TEXT, source INT, file TEXT, phase INT, changed_at INT, timeline TEXT,
    job_id TEXT, array_job_id TEXT, array_task_id TEXT, het_job_id TEXT, het_offset TEXT, name TEXT,
    user TEXT, account TEXT, `partition` TEXT, qos TEXT, nodes TEXT, failed_node TEXT, state TEXT,
    reason TEXT, dependency TEXT, submitted_at TEXT, started_at TEXT, ended_at TEXT, zone TEXT,
    command TEXT, work_dir TEXT, std_out TEXT, std_err TEXT, gpu_type TEXT, gpu_index TEXT,
    submit_time INT, start_time INT, end_time INT, restarts INT, exit_code INT, signal INT,
    step_exit_code INT, step_signal INT, limit_seconds INT, node_count INT, cpus INT, gpus INT,
    memory_bytes INT, mail_events INT, batch INT, cron INT, quiet INT, captured_at INT,
    run_seconds INT, used_memory INT, PRIMARY KEY (job_id, cluster));
CREATE INDEX jobs_by_phase ON jobs (phase, changed_at);
CREATE INDEX jobs_by_array ON jobs (array_job_id) WHERE array_job_id IS NOT NULL;
CREATE INDEX jobs_by_het ON jobs (het_job_id) WHERE het_job_id IS NOT NULL;
CREATE TABLE progress (job_id TEXT, cluster TEXT, run_restarts INT, run_submit_time INT, raised INT,
    base_state TEXT, previous_state TEXT, shown INT, last_captured_at INT, last_run_seconds INT,
    seen_at INT, peak_memory INT, sampled_run_seconds INT, slot_seconds INT, memory_slots BLOB,
    known_gpus INT, known_mail_events INT, known_gpu_type TEXT, known_gpu_index TEXT,
    PRIMARY KEY (job_id, cluster)) WITHOUT ROWID;
CREATE TABLE tallies (key BLOB PRIMARY KEY, numbers BLOB, saved_at INT) WITHOUT ROWID;

-- A source is a directory as one watch selects from it.
CREATE TABLE sources (id INTEGER PRIMARY KEY, directory TEXT, cluster TEXT, selection TEXT,
    cutoff INT, scanned INT, used_at INT, UNIQUE (directory, cluster, selection));
CREATE TABLE cursors (source INT, path TEXT, stamp INT, inode INT, size INT, `offset` INT, line INT,
    tail_hash INT, modified INT, showing INT, ended INT, problem TEXT, PRIMARY KEY (source, path))
    WITHOUT ROWID;
CREATE INDEX cursors_with_problems ON cursors (source) WHERE problem IS NOT NULL;

-- The outbox is the deliveries whose fate is still 'queued'.
CREATE TABLE deliveries (event INT, destination TEXT, route TEXT, owner TEXT, mention INT, rank INT,
    grouped INT, due_ms INT, message TEXT, plain INT DEFAULT 0, splits INT DEFAULT 0, attempts INT
    DEFAULT 0, fate TEXT DEFAULT 'queued', answer TEXT, answered_at INT, shared_with INT,
    PRIMARY KEY (event, destination)) WITHOUT ROWID;
CREATE INDEX outbox ON deliveries (destination, message, due_ms) WHERE fate = 'queued';
CREATE TABLE windows (destination TEXT, route TEXT, owner TEXT, ends_ms INT, last_ms INT, count INT,
    PRIMARY KEY (destination, route, owner)) WITHOUT ROWID;
CREATE TABLE destinations (name TEXT PRIMARY KEY, type TEXT, configured INT, blocked INT,
    failures INT, losses INT, retry_ms INT, hold_ms INT, last_post_ms INT, bucket_ms INT,
    recent_posts BLOB, answer TEXT, remedy TEXT, answered_at INT, accepted_at INT, given_up_at INT)
    WITHOUT ROWID;
CREATE TABLE people (destination TEXT, email TEXT, slack_id TEXT, expires_ms INT,
    PRIMARY KEY (destination, email)) WITHOUT ROWID;

-- The daemon's own health.
CREATE TABLE episodes (subject TEXT, kind INT, started_ms INT, PRIMARY KEY (subject, kind))
    WITHOUT ROWID;
CREATE TABLE watches (name TEXT, directory TEXT, source INT, inotify INT, poll_interval_ms INT,
    caught_up INT, files INT, unusable_files INT, unreadable_files INT, last_capture_at INT,
    stale INT, problem TEXT);
CREATE TABLE mutes (name TEXT, until INT);
CREATE TABLE counters (name TEXT, label TEXT, value INT, PRIMARY KEY (name, label)) WITHOUT ROWID;
