/* log_end.h - what the logs of a run that is over show. It runs in the owner's child. */
#pragma once

#include "collector/logs/log_request.h"

/* For a request of any purpose but LOG_FOR_LOOK. */
struct log_findings log_end_read(const struct signatures *signatures,
                                 const struct log_request *request);
