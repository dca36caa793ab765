/* heartbeat.h - the file in which a running collector tells the daemon how its rounds go. Pure. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/stretches.h"
#include "common/capture/log_reading.h"

#define HEARTBEAT_NAME ".heartbeat"

enum {
    MAX_HEARTBEAT_BYTES = 1024,
    HEARTBEAT_LINE_BYTES = 256,
    MAX_COVERED_STRETCHES = 12, /* as many as fit beside the longest lines */
};

/* The stretches of Unix time in which every job that ended is in the captures, in order. Accounting
 * may fill a gap later. A collector of release 1.1 gives none. */
struct covered_ends {
    struct stretch items[MAX_COVERED_STRETCHES];
    size_t count;
};

/* The caller frees the set. */
struct stretches covered_ends_to_set(const struct covered_ends *ends);
/* Keeps the latest stretches. */
struct covered_ends covered_ends_of_set(const struct stretches *set);

/* Whether a collector reads jobs' logs. */
struct logs_report {
    bool is_known; /* a collector of release 1.1 does not say */
    enum log_reading level;
    /* What keeps it from reading them, if the level is not off. */
    bool lacks_rights;
    bool homes_hidden;
};

struct heartbeat {
    /* Unix time on the collector's host, so a reader may only ask whether it has changed.
     * 0 until the first good round since its start. */
    int64_t good_round_ms;
    int64_t period_ms; /* from the start of one round to the next */
    bool stopped;
    bool once;         /* left by `capture --once`, so no further round is promised */
    bool sees_no_jobs; /* Slurm's PrivateData hides the other users' jobs from the collector */
    char failure[HEARTBEAT_LINE_BYTES];            /* why the last round was not good, or empty */
    char accounting_failure[HEARTBEAT_LINE_BYTES]; /* why accounting does not answer, or empty */
    struct logs_report logs;
    struct covered_ends covered;
};

/* Makes `text` one harmless line that fits. */
void heartbeat_set_line(char line[HEARTBEAT_LINE_BYTES], const char *text);

void heartbeat_write(const struct heartbeat *heartbeat, struct buffer *out);

/* False if `text` is no heartbeat. Lines that it does not know are skipped. */
bool heartbeat_parse(struct span text, struct heartbeat *heartbeat);
