/* findings.h - writes what accounting and a job's log say as the lines that entry_add_findings
 * takes. */
#pragma once

#include "collector/collector.h"
#include "collector/log_child.h"
#include "collector/sacct.h"

/* Appends how the job's run ended and what it used; or, for a job that has not ended, how its run
 * before did. For a COMPLETING job it appends only who cancelled it. `owner` is a uid. Returns
 * false if `runs` lack that run's end. */
bool findings_add_accounting(const struct snapshot *job, int64_t owner,
                             const struct sacct_runs *runs, struct buffer *out);

/* Appends as much as `level` allows. Each level includes the one before. */
void findings_add_log(const struct signatures *signatures, enum log_reading level,
                      const struct log_findings *log, struct buffer *out);
