#include "daemon/inspect/report.h"

#include "common/base/text.h"
#include "daemon/store/covered_time.h"
#include "daemon/store/daily_totals.h"
#include "daemon/store/shares.h"

struct reading {
    struct period period;
    struct stretch both; /* the period and the one before */
    const char *account;
    const struct report_scope *scopes;
    struct report **reports; /* one for each scope */
    size_t count;
    int64_t totals_end;
};

static bool may_hold_cluster(const struct report_scope *scope, const char *cluster)
{
    return !scope->may_hold_cluster || scope->may_hold_cluster(scope->context, cluster);
}

static void cover_cb(void *context, const struct covered_source *source)
{
    const struct reading *reading = context;

    if (!source->is_watched && stretches_seconds_in(&source->covered, reading->both) == 0)
        return;
    for (size_t i = 0; i < reading->count; i++) {
        const struct report_scope *scope = &reading->scopes[i];
        struct stretch answerable = reading->both;

        if (!may_hold_cluster(scope, source->cluster))
            continue;
        if (scope->needs_events)
            answerable.since = MAX(answerable.since, reading->totals_end);
        report_cover(reading->reports[i], source->cluster, (struct stretch){0});
        for (size_t j = 0; j < source->covered.count; j++)
            report_cover(reading->reports[i], source->cluster,
                         stretch_overlap(source->covered.items[j], answerable));
    }
}

/* While one of a cluster's watches has a gap, the others show only a part of its jobs. */
static void doubt_gaps_cb(void *context, const struct covered_source *source)
{
    const struct reading *reading = context;
    const struct stretches *covered = &source->covered;

    for (size_t j = 0; j < covered->count; j++) {
        struct stretch gap = {covered->items[j].before, INT64_MAX};

        if (j + 1 < covered->count)
            gap.before = covered->items[j + 1].since;
        else if (!source->is_watched)
            break;
        for (size_t i = 0; i < reading->count; i++)
            report_doubt(reading->reports[i], source->cluster, stretch_overlap(gap, reading->both));
    }
}

static void share_cb(void *context, const struct share *share, const struct event *event)
{
    const struct reading *reading = context;

    for (size_t i = 0; i < reading->count; i++) {
        const struct report_scope *scope = &reading->scopes[i];

        if (!scope->holds || scope->holds(scope->context, event))
            report_add_share(reading->reports[i], share);
    }
}

static bool lies_in(struct stretch part, struct stretch whole)
{
    return part.since >= whole.since && part.before <= whole.before;
}

/* A total cannot be cut in two, nor can the total of other accounts be told apart. So a report that
 * would need that lacks those jobs, and says so. */
static void total_cb(void *context, const struct share *total, struct stretch ends)
{
    const struct reading *reading = context;
    bool fits = lies_in(ends, reading->period.current) || lies_in(ends, reading->period.previous);
    bool is_mixed = text_equal(total->account, DAILY_TOTALS_OTHER);
    struct event job = {
        .cluster = total->cluster,
        .snapshot = {.job_id = "", .account = total->account, .partition = total->partition}};

    if (reading->account && !is_mixed && !text_equal(reading->account, total->account))
        return;
    for (size_t i = 0; i < reading->count; i++) {
        const struct report_scope *scope = &reading->scopes[i];
        bool picks_jobs = scope->holds || reading->account;

        if (scope->needs_events ||
            (scope->holds && !is_mixed && !scope->holds(scope->context, &job)))
            continue;
        if (!fits || (is_mixed && picks_jobs))
            report_doubt(reading->reports[i], total->cluster, ends);
        else
            report_add_share(reading->reports[i], total);
    }
}

static json_t *gather(struct store *store, struct reading reading, int64_t now)
{
    json_t *list = json_array();

    reading.both = (struct stretch){reading.period.previous.since, reading.period.current.before};
    reading.totals_end = daily_totals_end(store);
    reading.reports = xcalloc(reading.count, sizeof(struct report *));
    for (size_t i = 0; i < reading.count; i++) {
        reading.reports[i] = report_create(reading.period, reading.account);
        report_lack_nodes_before(reading.reports[i], reading.totals_end);
    }
    covered_time_each(store, now, cover_cb, &reading);
    covered_time_each(store, now, doubt_gaps_cb, &reading);
    daily_totals_each(store, reading.both, total_cb, &reading);
    shares_each(store, reading.both, share_cb, &reading);
    for (size_t i = 0; i < reading.count; i++) {
        json_array_append_new(list, report_to_json(reading.reports[i]));
        report_destroy(reading.reports[i]);
    }
    free(reading.reports);
    return list;
}

json_t *report_gather_each(struct store *store, struct period period,
                           const struct report_scope *scopes, size_t count, int64_t now)
{
    return gather(store, (struct reading){period, .scopes = scopes, .count = count}, now);
}

json_t *report_gather(struct store *store, struct period period, const char *account, int64_t now)
{
    struct report_scope all = {0};
    json_t *reports = gather(
        store, (struct reading){period, .account = account, .scopes = &all, .count = 1}, now);
    json_t *report = json_incref(json_array_get(reports, 0));

    json_decref(reports);
    return report;
}
