/* divergence.h - a loss, energy or residual that was a number, and has stopped being one. */
#pragma once

#include "collector/diagnose/diagnose.h"
#include "collector/diagnose/metrics.h"

enum {
    DIVERGED_REPORTS = 10, /* in a row */
    FOLLOWED_METRICS = 12,
};

/* A metric that has been a number. */
struct followed_metric {
    uint32_t name;       /* 0: the place is free */
    uint32_t steps[2];   /* of its last bad reports. Ranks may print two steps in any order */
    uint8_t bad_reports; /* in a row */
    uint8_t good_lines;  /* since its last bad report: lines whose metrics were all numbers */
    uint8_t quantity;
    uint8_t value;       /* its last */
    uint8_t is_repeated; /* so it is no setting that was printed once */
};

/* Zeroed at first. It holds no pointers, and any bytes are safe in it. */
struct divergence {
    struct followed_metric metrics[FOLLOWED_METRICS];
    struct metric_table table;
    uint32_t epoch; /* a hash of the last heading such as "Epoch 3/50" */
};

/* Reads the next lines of a log. Returns the last that reports a followed metric as no number; or
 * an absent span. */
struct span divergence_read(struct divergence *divergence, struct span lines);

/* It has no signature unless a metric has diverged. `line` is the one to show, and may be absent.
 */
struct diagnosis divergence_diagnose(const struct signatures *signatures,
                                     const struct divergence *divergence, struct span line);
