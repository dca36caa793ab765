/* windows.h - an owner's events on one route to one destination, since the window opened. */
#pragma once

#include "daemon/store/store.h"

struct window {
    const char *destination;
    const char *route;
    const char *owner;
    int64_t ends_ms;
    int64_t last_ms;
    int64_t count;
};

/* Fills in the numbers for the three names; zeros if there is no such window. */
void windows_load(struct store *store, struct window *window);
void windows_save(struct store *store, const struct window *window);
