-- Format 3: gives stored texts their own columns, and mends what release 1.0 left. Release 1.1 may
-- have worked on those rows since.

-- `detail` was the summary, then a line that is empty or names a path, and then the other hints.
-- Release 1.0 wrote no empty line.
UPDATE old_events SET summary = substr(detail, 1, instr(detail || char(10), char(10)) - 1),
    hints = substr(detail, instr(detail || char(10), char(10)) + 1) WHERE detail IS NOT NULL;
UPDATE old_events
SET path_hint = nullif(substr(hints, 1, instr(hints || char(10), char(10)) - 1), ''),
    hints = substr(hints, instr(hints || char(10), char(10)) + 1)
WHERE unicode(hints) = 10 OR instr(hints, '/') BETWEEN 1 AND instr(hints || char(10), char(10));

UPDATE old_events SET subject_is_path = 1 WHERE kind IN (16, 17, 19) AND instr(subject, '/');
UPDATE cursors SET problem_line = 0 + substr(problem, 6) WHERE problem GLOB 'line *';

-- Release 1.0 kept in `why_none` why nobody was told.
INSERT INTO routing_notes
SELECT min(seq), why_none, max(observed_at) / 86400 FROM old_events WHERE why_none != ''
GROUP BY why_none;
CREATE INDEX notes_by_text ON routing_notes (note);
UPDATE old_events SET routing_note = (SELECT min(id) FROM routing_notes WHERE note = why_none)
WHERE why_none != '' AND routing_note IS NULL;
DROP INDEX notes_by_text;

-- Release 1.0 kept a spelling that it had dropped beside the new one.
DELETE FROM destinations WHERE NOT configured AND EXISTS
    (SELECT 1 FROM destinations other
     WHERE other.name = destinations.name COLLATE NOCASE AND other.configured);

-- Release 1.0 did not store what a job waits for. So the files of the waiting jobs that no later
-- release has seen are read again, unless that could raise events for runs that have ended.
DELETE FROM cursors WHERE (source, path) IN
    (SELECT source, substr(file, length(directory) + 2)
     FROM old_jobs CROSS JOIN old_progress USING (job_id, cluster) JOIN sources ON id = source
     WHERE state = 'PENDING' AND written_at IS NULL AND cron IS NOT 1
         AND file NOT IN (SELECT file FROM old_jobs WHERE phase = 2));

-- The step to format 2 gave records only to the tasks of live arrays, and no array a row.
-- A task that is a day older than another's first run is of an earlier array with the same id.
CREATE TABLE old_arrays AS
SELECT cluster, array_job_id, max(CASE WHEN restarts > 0 THEN 0 ELSE submit_time END) - 86400 AS since
FROM old_jobs WHERE array_job_id IS NOT NULL GROUP BY array_job_id, cluster;
CREATE UNIQUE INDEX old_arrays_by_id ON old_arrays (array_job_id, cluster);
CREATE VIEW old_tasks AS
SELECT * FROM old_jobs CROSS JOIN old_arrays USING (array_job_id, cluster)
WHERE coalesce(submit_time >= since, 1);

INSERT OR IGNORE INTO array_records (cluster, array_id, job_id, tasks, state, cause_name)
SELECT cluster, array_job_id, job_id, array_task_id,
    CASE WHEN state = 'PENDING' THEN 2 WHEN phase != 2 THEN 3 WHEN state = 'COMPLETED' THEN 5
         WHEN state = 'CANCELLED' THEN 7 ELSE 8 END,
    CASE WHEN state = 'FAILED' AND exit_code > 0 THEN 'exit ' || exit_code ELSE lower(state) END
FROM old_tasks;
INSERT OR IGNORE INTO arrays (cluster, array_id, submit_time, task_count, was_live, source,
    is_history, changed_at)
SELECT cluster, array_job_id, min(submit_time), 0, max(phase != 2), source, 0, max(changed_at)
FROM old_tasks GROUP BY array_job_id, cluster;
DROP VIEW old_tasks;
DROP TABLE old_arrays;

-- A task that has a failure among its events, and has not failed now, was requeued.
UPDATE array_records SET had_failed = 1
WHERE state <= 5 AND (job_id, cluster) IN
    (SELECT job_id, cluster FROM old_events WHERE kind < 8 AND array_job_id IS NOT NULL);
