#include "daemon/report/coverage.h"

const char *const coverage_names[] = {"none", "partial", "full"};

enum coverage coverage_in(struct coverage_of of, struct stretch stretch, bool has_ends)
{
    struct stretch answerable = stretch;
    bool has_some = false;
    bool has_all = true;

    if (of.needs_nodes)
        answerable.since = MAX(stretch.since, of.report->nodes_since);
    MAP_EACH (struct report_cluster, cluster, &of.report->clusters) {
        if (of.cluster && strcmp(of.cluster, cluster->name) != 0)
            continue;
        has_some |= stretches_seconds_in(&cluster->heard, answerable) > 0;
        has_all &= stretches_seconds_in(&cluster->covered, answerable) == stretch_seconds(stretch);
    }
    if (has_some && has_all)
        return COVERAGE_FULL;
    return has_some || has_ends ? COVERAGE_PARTIAL : COVERAGE_NONE;
}

struct stretch coverage_extent(const struct report *report, struct stretch stretch)
{
    struct stretch extent = {stretch.before, stretch.since};

    MAP_EACH (struct report_cluster, cluster, &report->clusters)
        for (size_t i = 0; i < cluster->heard.count; i++) {
            struct stretch part = stretch_overlap(cluster->heard.items[i], stretch);

            if (stretch_seconds(part) > 0)
                extent = (struct stretch){MIN(extent.since, part.since),
                                          MAX(extent.before, part.before)};
        }
    return extent;
}

struct stretches coverage_gaps(const struct report_cluster *cluster, struct stretch stretch)
{
    struct stretches gaps = {0};

    stretches_add(&gaps, stretch);
    for (size_t i = 0; i < cluster->covered.count; i++)
        stretches_remove(&gaps, cluster->covered.items[i]);
    return gaps;
}
