-- Format 3: makes way for the tables that 3.sql replaces, and adds columns to those that stay.
-- The numbers in the files of this step are those of format 3's enums. schema.c has their order.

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

ALTER TABLE arrays ADD COLUMN unsettled_ms INT;
ALTER TABLE arrays ADD COLUMN first_start INT;
ALTER TABLE arrays ADD COLUMN last_end INT;
ALTER TABLE arrays ADD COLUMN is_awaited INT;
ALTER TABLE array_records ADD COLUMN had_failed INT DEFAULT 0;
ALTER TABLE array_records ADD COLUMN facts TEXT;
ALTER TABLE array_records ADD COLUMN example TEXT;
ALTER TABLE episodes ADD COLUMN channel TEXT;
ALTER TABLE episodes ADD COLUMN is_muted INT;
ALTER TABLE cursors ADD COLUMN problem_line INT;
ALTER TABLE sources ADD COLUMN sound_at INT;
ALTER TABLE sources ADD COLUMN has_past INT;
