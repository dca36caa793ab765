/* log_news.h - what the new bytes of a running job's log show. */
#pragma once

#include "collector/diagnose/divergence.h"
#include "collector/diagnose/live_lines.h"

enum {
    LOG_NEWS_BYTES = 64 * 1024,        /* the most text of one look, with its context */
    LOG_NEWS_CONTEXT_BYTES = 4 * 1024, /* of old bytes, since a look may end anywhere */
};

/* What one look at a file leaves for the next. It holds no pointers, and any bytes are safe in it.
 * Zero it for a new run, and for a file that was replaced or cut short. It stays under 512 bytes.
 */
struct log_memory {
    struct live_state lines;
    struct divergence divergence;
};

struct log_news {
    /* The new bytes hold a sign of work. Beside an error, the work came before that error. */
    bool shows_work;
    /* The last line is a warning or a heartbeat, so the work may be older than the last write. */
    bool ends_in_chatter;
    /* A launcher has said that a rank has gone, and other ranks remain. Every look gives this for
     * as long as it holds: it ends with work, and when the other ranks go too. */
    bool rank_has_gone;
    /* A fatal error in the new lines, that no work follows; or else a divergence, whose signature
     * is of the kind SIGNATURE_DIVERGENCE; or else none. */
    struct diagnosis cause;
};

/* The last `new_bytes` of `text` are new. Before them come the LOG_NEWS_CONTEXT_BYTES that the run
 * wrote before, or all that it wrote if that is less. If more is new than fits, give the last
 * LOG_NEWS_BYTES, all as new. `task_count` is the job's, or UNKNOWN.
 *
 * The caller keeps the first fatal error until a later look shows work. If
 * that look has an error too, it replaces the old one. A divergence is given by every look for as
 * long as it holds, unless there is an error to give. */
struct log_news log_news_read(const struct signatures *signatures, struct span text,
                              size_t new_bytes, int64_t task_count, struct log_memory *memory);
