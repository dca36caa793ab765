/* r_output.h - the error that R CMD BATCH leaves in SCRIPT.Rout, while it prints nothing. It runs
 * in the owner's child. */
#pragma once

#include "collector/logs/log_request.h"

/* Replaces `best` if just one such file in the run's working directory was written as the run
 * ended, and ends in an error. If several do, any of them may be another job's. */
void r_output_prefer(const struct signatures *signatures, const struct log_request *request,
                     struct diagnosis *best);
