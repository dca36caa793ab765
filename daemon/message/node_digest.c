#include "daemon/message/node_digest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "daemon/message/event_lists.h"

enum {
    MAX_ONE_BY_ONE = 12,
    MAX_IDS_BYTES = 800,
    MAX_REASONS = 3,
};

bool node_digest_fits(const struct event_list *events)
{
    const int64_t failure = EVENT_BIT(EVENT_NODE_FAIL) | EVENT_BIT(EVENT_NODE_DOWN);
    int64_t kinds = 0;
    bool all_by_node = true;

    for (size_t i = 0; i < events->count; i++) {
        if (!text_equal(events->items[i]->cluster, events->items[0]->cluster) ||
            events->items[i]->text.passed_on)
            return false;
        kinds |= EVENT_BIT(events->items[i]->kind);
        all_by_node &= text_equal(events->items[i]->snapshot.requeue_cause, "NODE_FAIL");
    }
    if (kinds == EVENT_BIT(EVENT_NODE_DRAINED) || kinds == EVENT_BIT(EVENT_NODE_BACK))
        return true;
    return (kinds & ~(failure | EVENT_BIT(EVENT_REQUEUED))) == 0 &&
           ((kinds & failure) || all_by_node);
}

static bool is_of_kinds(const struct event *event, const void *kinds)
{
    return event_kind_in(event->kind, *(const int64_t *)kinds);
}

static const char *failed_nodes_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (job->failed_node)
        return job->failed_node;
    return job->left_nodes ? job->left_nodes : job->nodes;
}

static bool names_one_node(const struct event *event, const void *unused)
{
    (void)unused;
    return failed_nodes_of(event) && !strpbrk(failed_nodes_of(event), "[,");
}

/* A job on several nodes does not show which of them failed, so events that name one node are
 * preferred. */
static void write_failed_nodes(struct buffer *hosts, const struct event_list *events)
{
    struct event_list sure = event_lists_choose(events, names_one_node, NULL);

    event_lists_write_hosts(hosts, sure.count > 0 ? &sure : events, failed_nodes_of);
    free(sure.items);
}

static void add_jobs(struct lines *lines, const char *heading, const struct event_list *jobs,
                     bool minimal)
{
    struct buffer line = {0};

    if (jobs->count > MAX_ONE_BY_ONE)
        event_lists_write_ids(&line, jobs, MAX_IDS_BYTES);
    for (size_t i = 0; jobs->count <= MAX_ONE_BY_ONE && i < jobs->count; i++) {
        const struct snapshot *job = &jobs->items[i]->snapshot;
        struct label title = short_label(minimal ? "" : job_title(job).text, 30);

        buffer_printf_item(&line, ", ", "%s (%s%s%s)", title.text[0] ? title.text : "job",
                           short_label(snapshot_label(job).text, 24).text, job->user ? ", " : "",
                           short_label(job->user, 24).text);
    }
    if (jobs->count > 0)
        lines_add(lines, "%s: %s", heading, buffer_text(&line));
    buffer_free(&line);
}

static void add_reasons(struct lines *lines, const struct event_list *nodes)
{
    struct strings reasons = {0};

    for (size_t i = 0; i < nodes->count && reasons.count < MAX_REASONS; i++) {
        const char *reason = nodes->items[i]->snapshot.reason;

        if (!reason || !strings_add_new(&reasons, reason))
            continue;
        if (reasons.count == 1)
            lines_add(lines, "Slurm's reason: %.200s", reason);
        else
            lines_add(lines, "Slurm's reason for %s: %.200s", nodes->items[i]->subject, reason);
    }
    strings_free(&reasons);
}

struct message node_digest_compose(const struct event_list *events, bool minimal)
{
    struct event_list nodes = event_lists_choose(events, is_of_kinds, &(int64_t){EVENTS_NODES});
    struct event_list killed =
        event_lists_choose(events, is_of_kinds, &(int64_t){EVENT_BIT(EVENT_NODE_FAIL)});
    struct event_list requeued =
        event_lists_choose(events, is_of_kinds, &(int64_t){EVENT_BIT(EVENT_REQUEUED)});
    const struct event_kind_row *kind =
        &event_kinds[nodes.count == events->count ? nodes.items[0]->kind : EVENT_NODE_FAIL];
    struct message message = {.tone = kind->tone};
    struct buffer hosts = {0};
    struct line *title = &message.title;
    struct line facts = {0};

    write_failed_nodes(&hosts, nodes.count > 0 ? &nodes : events);
    line_printf(title, "%s: ", kind->heading);
    if (nodes.count == events->count)
        line_printf(title, "%zu nodes, ", nodes.count);
    if (killed.count > 0)
        line_printf(title, "%zu job%s killed %s", killed.count, text_plural((int64_t)killed.count),
                    requeued.count > 0 ? "and " : "on ");
    if (requeued.count > 0)
        line_printf(title, "%zu requeued %s ", requeued.count, killed.count > 0 ? "on" : "from");
    if (hosts.length > 0)
        line_printf(title, "%s", short_label(buffer_text(&hosts), MAX_NAME_BYTES).text);
    else
        line_printf(title, "an unknown node");
    if (hosts.length > MAX_NAME_BYTES)
        lines_add(&message.hints, "Nodes: %s", buffer_text(&hosts));
    add_reasons(&message.hints, &nodes);
    add_jobs(&message.hints, "Killed, so submit them again", &killed, minimal);
    add_jobs(&message.hints, "Requeued by Slurm", &requeued, minimal);
    event_lists_add_blocked(&message.hints, &killed);
    add_cluster_fact(&facts, events->items[0]->cluster);
    lines_take(&message.facts, &facts);
    buffer_free(&hosts);
    free(nodes.items);
    free(killed.items);
    free(requeued.items);
    return message;
}
