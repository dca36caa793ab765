/* log_look.h - one look at a running job's log. It runs in the owner's child, opens only a file
 * that has changed, and reads only what is new. */
#pragma once

#include "collector/logs/log_request.h"

/* The request's status and standing cause, brought up to date. */
struct log_findings log_look(const struct signatures *signatures,
                             const struct log_request *request);

/* A last look, at a run that is over and has a standing cause. True if that cause has lasted to the
 * run's `ends` in its files. A file whose end is UNKNOWN is passed over. */
bool log_look_cause_lasts(const struct signatures *signatures, const struct log_request *request,
                          const int64_t ends[LOG_FILES]);
/* The same for the request's recorded error, of which only the files' size in all is known. */
bool log_look_recorded_error_lasts(const struct signatures *signatures,
                                   const struct log_request *request,
                                   const int64_t ends[LOG_FILES]);
