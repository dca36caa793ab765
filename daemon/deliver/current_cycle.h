/* current_cycle.h - one transaction of the daemon's loop, and what every stage needs during it.
 * A cycle can fail and be taken again, so nothing outside the store may change until it commits:
 * even its log lines wait. */
#pragma once

#include "common/base/log.h"
#include "daemon/settings/settings.h"
#include "daemon/store/store.h"

struct cycle {
    struct store *store;
    const struct settings *settings;
    const struct settings *command_mutes; /* may be NULL */
    struct unix_groups *unix_groups;
    int64_t now;                      /* Unix time, for people and for records */
    int64_t now_ms;                   /* the queue clock, for scheduling */
    bool is_catching_up;              /* a watch has just started, and has more to read */
    struct strings log[LOG_INFO + 1]; /* by priority */
    struct strings texts;
};

/* Formatted text that lives until the cycle ends. */
#define cycle_printf(cycle, ...) strings_take(&(cycle)->texts, xasprintf(__VA_ARGS__))

#define cycle_error(cycle, ...) strings_take(&(cycle)->log[LOG_ERR], xasprintf(__VA_ARGS__))
#define cycle_warning(cycle, ...) strings_take(&(cycle)->log[LOG_WARNING], xasprintf(__VA_ARGS__))
#define cycle_note(cycle, ...) strings_take(&(cycle)->log[LOG_INFO], xasprintf(__VA_ARGS__))

/* For a destination that has left the settings, it is the last that it had. */
enum grouping cycle_grouping_of(const struct cycle *cycle, const char *destination);

/* True if a mute keeps the event from the destination now. */
bool cycle_mutes(const struct cycle *cycle, const struct event *event, const char *destination);
/* The same for the failures that a summary tells of. */
bool cycle_mutes_as_failure(const struct cycle *cycle, const struct event *summary,
                            const char *destination);

/* Logs the lines if the cycle was committed, and frees them. */
void cycle_end(struct cycle *cycle, bool committed);
