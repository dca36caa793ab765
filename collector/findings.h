/* findings.h - writes what accounting and a job's log say as the lines that entry_add_findings
 * takes. */
#pragma once

#include "collector/collector.h"
#include "collector/logs/log_findings.h"
#include "collector/sacct.h"

/* Appends how the job's run ended and what it used; or, for a job that has not ended, how its run
 * before did. For a COMPLETING job it appends only who cancelled it. `owner` is a uid. Returns
 * false if `runs` lack that run's end. */
bool findings_add_accounting(const struct snapshot *job, int64_t owner,
                             const struct sacct_runs *runs, struct buffer *out);

/* Accounting's row for the run that has ended: the entry's own run, or the one that was requeued.
 * NULL if there is none. */
const struct sacct_run *findings_ended_run(const struct sacct_runs *runs,
                                           const struct snapshot *job);

/* Appends what the logs of a run that is over show, as much as `level` allows. Each level includes
 * the one before. */
void findings_add_log(const struct signatures *signatures, enum log_reading level,
                      const struct log_findings *log, struct buffer *out);
/* Appends since when the cause of an end has stood, if looks have shown that. */
void findings_add_cause_age(const struct log_findings *log, time_t captured_at, struct buffer *out);

/* What looks at a running job's log have shown. */
struct look_findings {
    const struct log_status *status;
    const struct log_cause *cause; /* NULL if none stands */
    time_t captured_at;            /* of the entry */
    int64_t run_seconds;           /* or UNKNOWN */
};

void findings_add_look(const struct signatures *signatures, enum log_reading level,
                       struct look_findings look, struct buffer *out);
