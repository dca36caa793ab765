#include "common/capture/log_reading.h"

#include <strings.h>

static const char *const names[] = {
    [LOGS_OFF] = "off", [LOGS_CAUSE] = "cause", [LOGS_FACTS] = "facts", [LOGS_QUOTE] = "quote"};

const char *log_reading_name(enum log_reading level)
{
    return names[level];
}

bool log_reading_from_name(struct span name, enum log_reading *level)
{
    for (enum log_reading each = LOGS_OFF; each <= LOGS_QUOTE; each++) {
        if (span_length(name) == strlen(names[each]) &&
            strncasecmp(name.start, names[each], span_length(name)) == 0) {
            *level = each;
            return true;
        }
    }
    return false;
}
