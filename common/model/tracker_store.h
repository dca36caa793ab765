/* tracker_store.h - the memory that the job tracker needs beyond one job. */
#pragma once

#include "common/base/hash.h"
#include "common/model/event.h"

enum {
    DETECTOR_NUMBERS = 64
};

/* A few numbers kept under a key for a while. */
struct detector_state {
    int64_t numbers[DETECTOR_NUMBERS];
    size_t count;
};

struct tracker_store {
    /* Notes an event's id for ever. Returns false if it was noted before. */
    bool (*claim)(void *context, const struct hash128 *id);
    bool (*is_claimed)(void *context, const struct hash128 *id);
    /* An unknown key gives a state with no numbers. */
    void (*load)(void *context, const struct hash128 *key, struct detector_state *state);
    void (*save)(void *context, const struct hash128 *key, const struct detector_state *state);
    /* The `started` event of a job's run, or NULL. The caller destroys it. */
    struct event *(*find_start)(void *context, const char *cluster, const char *job_id,
                                int64_t restarts);
    /* Shown each new event of a job. NULL for a store that is given the events anyway. */
    event_f *note_event;
    void *context;
};
