#include "daemon/report/report.h"

#include "common/base/text.h"
#include "common/model/hostlist.h"

const char *const report_keys[] = {"account", "partition", "node", "cause", "cluster"};

enum report_key report_key_named(const char *name)
{
    enum report_key key = 0;

    while (key < REPORT_KEY_COUNT && strcmp(report_keys[key], name) != 0)
        key++;
    return key;
}

struct report *report_create(struct period period, const char *account)
{
    struct report *report = xcalloc(1, sizeof(*report));

    report->current.stretch = period.current;
    report->previous.stretch = period.previous;
    report->account = xstrdup(account);
    return report;
}

static void free_sums(struct report_sums *sums)
{
    map_free(&sums->days);
    for (size_t i = 0; i < REPORT_KEY_COUNT; i++)
        map_free(&sums->rows[i]);
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    free_sums(&report->current);
    free_sums(&report->previous);
    MAP_EACH (struct report_cluster, cluster, &report->clusters) {
        stretches_free(&cluster->heard);
        stretches_free(&cluster->covered);
    }
    map_free(&report->clusters);
    free(report->account);
    free(report);
}

static const char *name_or_none(const char *name)
{
    return name && *name ? name : REPORT_NO_NAME;
}

static void add_to_row(struct map *rows, const char *name, const struct sums *sums, double part)
{
    size_t length = strlen(name);
    struct report_row *row = map_get(rows, span_of(name), sizeof(*row) + length + 1);

    memcpy(row->name, name, length);
    sums_add(&row->sums, sums, part);
}

struct node_share {
    struct map *rows;
    const struct sums *sums;
    int64_t node_count;
};

static bool count_node_cb(void *context, const char *host)
{
    (void)host;
    ((struct node_share *)context)->node_count++;
    return false;
}

static bool add_to_node_cb(void *context, const char *host)
{
    const struct node_share *share = context;

    add_to_row(share->rows, host, share->sums, 1 / (double)share->node_count);
    return false;
}

/* A job counts on each of its nodes, and they share its hours evenly. */
static void add_to_nodes(struct map *rows, const struct share *share)
{
    struct node_share each = {rows, &share->sums, 0};

    hostlist_each(share->nodes, count_node_cb, &each);
    hostlist_each(share->nodes, add_to_node_cb, &each);
}

void report_add_share(struct report *report, const struct share *share)
{
    struct report_sums *into = &report->current;
    const struct sums *sums = &share->sums;

    if (share->at < into->stretch.since)
        into = &report->previous;
    if (!stretch_holds(into->stretch, share->at) ||
        (report->account && !text_equal(report->account, share->account)))
        return;
    if (!stretch_holds(report->last_day, share->at))
        report->last_day = period_day_of(share->at);

    struct report_day *day = map_get(&into->days, MAP_KEY(report->last_day.since), sizeof(*day));

    day->stretch = report->last_day;
    sums_add(&day->sums, sums, 1);
    sums_add(&into->all, sums, 1);
    add_to_row(&into->rows[BY_ACCOUNT], name_or_none(share->account), sums, 1);
    add_to_row(&into->rows[BY_PARTITION], name_or_none(share->partition), sums, 1);
    add_to_row(&into->rows[BY_CLUSTER], name_or_none(share->cluster), sums, 1);
    add_to_nodes(&into->rows[BY_NODE], share);
    if (*share->cause.text)
        add_to_row(&into->rows[BY_CAUSE], share->cause.text, sums, 1);
}

static struct report_cluster *cluster_named(struct report *report, const char *cluster_name)
{
    const char *name = name_or_none(cluster_name);
    size_t length = strlen(name);
    struct report_cluster *cluster =
        map_get(&report->clusters, span_of(name), sizeof(*cluster) + length + 1);

    memcpy(cluster->name, name, length);
    return cluster;
}

void report_cover(struct report *report, const char *cluster, struct stretch stretch)
{
    stretches_add(&cluster_named(report, cluster)->heard, stretch);
    stretches_add(&cluster_named(report, cluster)->covered, stretch);
}

void report_doubt(struct report *report, const char *cluster, struct stretch stretch)
{
    struct report_cluster *known = map_find(&report->clusters, span_of(name_or_none(cluster)));

    if (known)
        stretches_remove(&known->covered, stretch);
}

void report_lack_nodes_before(struct report *report, int64_t moment)
{
    report->nodes_since = MAX(report->nodes_since, moment);
}
