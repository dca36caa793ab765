/* silence.h - tells whether a watch that has no collector's heartbeat is quiet because the cluster
 * is idle, or because its captures have stopped. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/watch/strays.h"

struct watch;

/* What is known of the time since the last capture. A zeroed one knows nothing. */
struct silence {
    int64_t began_ms; /* on the queue clock, like the next two */
    int64_t search_due_ms;
    int64_t strays_since_ms;
    struct stray_search *search; /* NULL unless one is under way */
    int64_t search_after;        /* what that was asked for */
    bool is_examined;            /* a search has ended */
    bool jobs_were_running;
    struct strays strays;
    bool strays_are_many; /* more than one stray file, such as a README, would explain */
};

enum silence_verdict {
    SILENCE_UNDECIDED,
    SILENCE_HARMLESS,
    SILENCE_JOBS_UNSEEN,
    SILENCE_ONLY_STRAYS,
};

/* Call about once a second. `began_ms` is when the last capture came, or else since when one has
 * been awaited. `is_stale` is true if the watch has been reported already. */
enum silence_verdict silence_judge(struct watch *watch, struct cycle *cycle, int64_t began_ms,
                                   bool is_stale);
/* Leaves it zeroed. */
void silence_forget(struct silence *silence);
