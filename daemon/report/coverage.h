/* coverage.h - how much of a stretch of time a report has data for. Pure. */
#pragma once

#include "daemon/report/report.h"

enum coverage {
    COVERAGE_NONE,
    COVERAGE_PARTIAL,
    COVERAGE_FULL,
};

extern const char *const coverage_names[];

/* A question to a report. */
struct coverage_of {
    const struct report *report;
    const char *cluster; /* NULL for all */
    bool needs_nodes;
};

/* `has_ends` says that something was counted there, which is then at least partly covered. */
enum coverage coverage_in(struct coverage_of of, struct stretch stretch, bool has_ends);
/* From the first moment of `stretch` that any cluster covers, to the last. It may be empty. */
struct stretch coverage_extent(const struct report *report, struct stretch stretch);
/* What one cluster lacks of `stretch`. The caller frees the result. */
struct stretches coverage_gaps(const struct report_cluster *cluster, struct stretch stretch);
