/* cycle_context.h - one transaction of the daemon's loop, and what every stage needs during it.
 * A turn can fail and be taken again, so nothing outside the store may change until it commits:
 * even its log lines wait. */
#pragma once

#include "settings/settings.h"
#include "store/store.h"

struct turn {
    struct store *store;
    const struct settings *settings;
    int64_t now;    /* Unix time, for people and for records */
    int64_t now_ms; /* the steady clock, for scheduling */
    struct strings errors;
    struct strings warnings;
    struct strings notes;
};

#define turn_error(turn, ...) strings_take(&(turn)->errors, xasprintf(__VA_ARGS__))
#define turn_warning(turn, ...) strings_take(&(turn)->warnings, xasprintf(__VA_ARGS__))
#define turn_note(turn, ...) strings_take(&(turn)->notes, xasprintf(__VA_ARGS__))

/* Logs the lines if the turn was committed, and frees them. */
void turn_end(struct turn *turn, bool committed);
