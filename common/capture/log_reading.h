/* log_reading.h - how much of a job's log the collector passes on. */
#pragma once

#include "common/base/span.h"

/* Each level includes the one before. */
enum log_reading {
    LOGS_OFF,
    LOGS_CAUSE,
    LOGS_FACTS,
    LOGS_QUOTE, /* the error's own lines too */
};

const char *log_reading_name(enum log_reading level);
/* Ignores case. False if no level has that name. */
bool log_reading_from_name(struct span name, enum log_reading *level);
