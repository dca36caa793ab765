/* covered_time.h - the stretches of time in which all ends of a source's jobs were read. A report
 * has no data for any other time. Times are Unix time. */
#pragma once

#include "common/base/stretches.h"
#include "common/base/units.h"
#include "daemon/store/store.h"

enum {
    /* How far a sound watch's record may lag: it is saved once a minute, after a round. */
    COVERED_TIME_LAG = 5 * MINUTE,
    EVENTS_SEARCHED_AT_ONCE = 100000, /* few enough not to hold up an alert */
};

/* How far covered_time_reach_back has come. A zeroed one is at the start. */
struct past_search {
    int64_t next_event;
    int64_t earliest; /* of the captures so far */
};

void covered_time_add(struct store *store, int64_t source, struct stretch stretch);
/* Takes back all from that moment on. */
void covered_time_cut(struct store *store, int64_t source, int64_t moment);
void covered_time_prune(struct store *store, int64_t before);

/* When the source was last known to get every end. UNKNOWN if it never has, or no longer does. */
int64_t covered_time_sound_at(struct store *store, int64_t source);
void covered_time_set_sound_at(struct store *store, int64_t source, int64_t moment);

/* True if the source's first scan is over, and covered_time_reach_back has yet to finish. */
bool covered_time_lacks_past(struct store *store, int64_t source);
/* Covers the time from the cluster's first capture until its covered time begins, or if it has none
 * until `before`. With many events, that takes several calls with the same `search`. */
void covered_time_reach_back(struct store *store, int64_t source, int64_t before,
                             struct past_search *search);
/* For a database whose release kept no such record: covers the time of its events, except while a
 * watch was stale. */
void covered_time_from_events(struct store *store);

/* False while a watch that can be read has yet to read up to that moment. */
bool covered_time_has_reached(struct store *store, int64_t moment);

struct covered_source {
    const char *cluster;
    bool is_watched;          /* by the present settings */
    struct stretches covered; /* of a sound watch, up to `now` */
};

typedef void covered_source_f(void *context, const struct covered_source *source);
void covered_time_each(struct store *store, int64_t now, covered_source_f *visit, void *context);
