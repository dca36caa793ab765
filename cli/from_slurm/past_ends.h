/* past_ends.h - the runs that accounting has seen end, each given once, as the daemon would have
 * understood it. */
#pragma once

#include "common/base/error.h"
#include "common/base/stretches.h"
#include "common/model/snapshot.h"

/* It lives until the callback returns. */
struct past_end {
    struct snapshot job;
    const char *cluster;
    int64_t at; /* Unix time */
    int64_t uid;
    bool was_requeued; /* so only the run has ended, and `job` need not show an end */
};

struct past_ends_sink {
    void (*end)(void *context, const struct past_end *end);
    void (*tick)(void *context); /* several times a second, while sacct runs */
    void *context;
};

/* `cluster` is NULL for this host's own. past_ends_destroy accepts NULL. */
struct past_ends *past_ends_create(const char *cluster, struct past_ends_sink sink,
                                   struct error *err);
void past_ends_destroy(struct past_ends *ends);

/* Gives the sink the ends in `stretch`, in any order. A stretch should be a day at most, and follow
 * the one before. After a failure the sink may have had some of them. */
int past_ends_read(struct past_ends *ends, struct stretch stretch, struct error *err);
/* Sets *has_any if a run ended in `stretch`, and gives the sink none. */
int past_ends_probe(struct past_ends *ends, struct stretch stretch, bool *has_any,
                    struct error *err);
