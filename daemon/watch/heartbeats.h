/* heartbeats.h - follows the heartbeats that collectors leave in a watch's directories. A collector
 * is judged by whether its last good round changes, on our own monotonic clock: its host's clock
 * may be wrong. What is not a regular file in the heartbeat's format counts as no heartbeat. */
#pragma once

#include "common/base/map.h"
#include "common/capture/heartbeat.h"

/* From best to worst: a watch has the health of its worst collector. */
enum collector_health {
    COLLECTOR_NOT_SOUGHT,
    COLLECTOR_NONE,
    COLLECTOR_ALIVE,
    COLLECTOR_UNPROVEN, /* not late, but not yet seen to have a good round */
    COLLECTOR_LATE,     /* and so it stays until a good round */
};

struct collector_status {
    enum collector_health health;
    int64_t good_at; /* monotonic: when a good round was last seen; else 0 */

    /* What any of the collectors reports; see struct heartbeat. */
    bool sees_no_jobs;
    char accounting_failure[HEARTBEAT_LINE_BYTES];
    struct logs_report logs; /* with the lowest level */

    struct covered_ends covered; /* by all of them; empty unless each says */

    /* These three describe a collector that is late. */
    struct heartbeat heartbeat;
    int64_t waited_ms;
    char path[256]; /* of its heartbeat, below the root; harmless */
};

/* A zeroed one is empty. */
struct heartbeats {
    struct map by_path;
    bool check_due;
    struct collector_status status; /* as of the last check */
};

/* Follows the heartbeat at `path` below the root. A new one makes a check due. */
void heartbeats_add(struct heartbeats *heartbeats, const char *path);
/* Follows the heartbeat of the open directory at `path` below the root, if it has one. */
void heartbeats_seek(struct heartbeats *heartbeats, int directory_fd, const char *path);

/* Reads every heartbeat, forgets those that are gone, and sets `status`. */
void heartbeats_check(struct heartbeats *heartbeats, const char *root, bool local);

void heartbeats_free(struct heartbeats *heartbeats);
