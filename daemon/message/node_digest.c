#include "daemon/message/node_digest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "common/model/launcher.h"
#include "daemon/message/blocked.h"
#include "daemon/message/event_lists.h"
#include "daemon/message/job_title.h"

enum {
    MAX_ONE_BY_ONE = 12,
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

/* A job on several nodes does not show which of them failed. If one of them is known to have, the
 * known nodes stand for it. */
static void add_jobs_nodes(struct ranges *hosts, const struct event_list *events)
{
    struct event_list sure = event_lists_choose(events, names_one_node, NULL);
    struct strings names = {0};
    bool needs_known = false;

    for (size_t i = 0; i < sure.count; i++)
        strings_add(&names, failed_nodes_of(sure.items[i]));

    struct node_filter known = node_filter_create(&names);

    for (size_t i = 0; i < events->count; i++) {
        const char *nodes = failed_nodes_of(events->items[i]);

        if (!event_has_job(events->items[i]))
            continue;
        if (sure.count > 0 && !names_one_node(events->items[i], NULL) &&
            node_filter_passes(&known, &nodes, 1))
            needs_known = true;
        else
            event_lists_add_hosts(hosts, &(struct event_list){&events->items[i], 1},
                                  failed_nodes_of);
    }
    if (needs_known)
        event_lists_add_hosts(hosts, &sure, failed_nodes_of);
    node_filter_free(&known);
    strings_free(&names);
    free(sure.items);
}

static void add_jobs(struct lines *lines, const char *heading, const struct event_list *jobs,
                     bool minimal)
{
    struct buffer line = {0};

    if (jobs->count > MAX_ONE_BY_ONE ||
        (jobs->count > 0 && jobs->items[jobs->count - 1]->is_counted)) {
        event_lists_add_ids(lines, heading, jobs);
        return;
    }
    for (size_t i = 0; i < jobs->count; i++) {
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

/* A launcher's job cannot be submitted again by hand. */
static const char *heading_of_killed(const struct event_list *killed)
{
    for (size_t i = 0; i < killed->count; i++)
        if (launch_of(&killed->items[i]->snapshot).launcher)
            return "Killed";
    return killed->count == 1 ? "Killed, so submit it again" : "Killed, so submit them again";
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

/* Names every node whose state has changed, unless the title's `hosts` are just those. */
static void add_changed_nodes(struct lines *lines, const struct event_list *nodes,
                              const struct buffer *hosts)
{
    struct ranges changed = {0};
    struct buffer names = {0};

    event_lists_add_hosts(&changed, nodes, failed_nodes_of);
    ranges_write(&changed, &names, MAX_NODES_BYTES);
    if (names.length > MAX_NAME_BYTES || strcmp(buffer_text(&names), buffer_text(hosts)) != 0) {
        event_lists_add_hosts(&changed, nodes, failed_nodes_of);
        ranges_add_lines(
            &changed, lines,
            nodes->count > 0 && nodes->items[0]->kind == EVENT_NODE_DOWN ? "Down" : "Nodes", 0);
    }
    buffer_free(&names);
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
    struct ranges in_title = {0};
    struct buffer hosts = {0};
    struct line *title = &message.title;
    struct line facts = {0};

    line_printf(title, "%s: ", kind->heading);
    if (nodes.count == events->count) {
        event_lists_add_hosts(&in_title, &nodes, failed_nodes_of);

        size_t count = ranges_count(&in_title);

        line_printf(title, "%zu node%s, ", count, text_plural((int64_t)count));
    } else {
        add_jobs_nodes(&in_title, events);
    }
    ranges_write(&in_title, &hosts, MAX_NODES_BYTES);
    if (killed.count > 0)
        line_printf(title, "%zu job%s killed %s", killed.count, text_plural((int64_t)killed.count),
                    requeued.count > 0 ? "and " : "on ");
    if (requeued.count > 0)
        line_printf(title, "%zu requeued %s ", requeued.count, killed.count > 0 ? "on" : "from");
    if (hosts.length > 0)
        line_printf(title, "%s", short_label(buffer_text(&hosts), MAX_NAME_BYTES).text);
    else
        line_printf(title, "an unknown node");
    if (hosts.length > MAX_NAME_BYTES && nodes.count < events->count)
        lines_add(&message.hints, "The jobs' nodes: %s", buffer_text(&hosts));
    add_changed_nodes(&message.hints, &nodes, &hosts);
    add_reasons(&message.hints, &nodes);
    add_jobs(&message.hints, heading_of_killed(&killed), &killed, minimal);
    add_jobs(&message.hints, "Requeued by Slurm", &requeued, minimal);
    event_lists_add_listing_command(&message.hints, events);
    for (size_t i = 0; i < killed.count; i++)
        blocked_add_lines(&message.hints, killed.items[i], true);
    add_cluster_fact(&facts, events->items[0]->cluster);
    lines_take(&message.facts, &facts);
    buffer_free(&hosts);
    free(nodes.items);
    free(killed.items);
    free(requeued.items);
    return message;
}
