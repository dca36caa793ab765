/* rule_log.h - the error that a Snakemake rule leaves in its own log, while the job's log only
 * names that file. It runs in the owner's child. */
#pragma once

#include "collector/logs/log_request.h"

/* If `best` is only the workflow's report that the job's own step failed, replaces it with what the
 * rule's log shows. A log that a retry has written to since is not read. If it shows no cause,
 * its last lines still take the place of the report's, which say nothing of the error. */
void rule_log_prefer(const struct signatures *signatures, const struct log_request *request,
                     struct diagnosis *best);
