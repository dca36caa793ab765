#include "daemon/deliver/node_groups.h"

#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/store/events.h"

#define GATHER_MS (4 * SECOND_MS)
/* How far apart a node's failure and the requeues that it causes may be read. */
#define SAME_FAILURE_MS (MINUTE_MS + GATHER_MS)

static bool is_node_failure(const struct event *event)
{
    return event->kind == EVENT_NODE_FAIL || event->kind == EVENT_NODE_DOWN;
}

bool node_groups_take(const struct event *event)
{
    return is_node_failure(event) || event_kinds[event->kind].group == GROUP_NODES;
}

bool node_groups_may_explain(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (event->kind != EVENT_REQUEUED || job->preempted == 1)
        return false;
    if (job->requeue_cause)
        return strcmp(job->requeue_cause, "NODE_FAIL") == 0;
    return job->left_nodes != NULL;
}

void node_groups_add(struct cycle *cycle, const struct event *event,
                     const struct route_settings *route, struct delivery *delivery)
{
    bool is_of_failure = is_node_failure(event) || event->kind == EVENT_REQUEUED;
    const char *key = cycle_printf(cycle, "%s\n%s", event->cluster,
                                   event_kinds[is_of_failure ? EVENT_NODE_FAIL : event->kind].name);
    struct delivery_group group = group_latest(cycle, GROUP_KIND_NODES, delivery->destination,
                                               group_shared_route(route), key);

    if (!group.is_open || !group_is_waiting(&group)) {
        group_renew(&group);
        group.is_open = true;
        group.rank = RANK_FAILURE;
        group.ready_ms = group.due_ms = cycle->now_ms + GATHER_MS;
    }
    if (is_node_failure(event))
        group.last_ms = cycle->now_ms;
    group_add(cycle, &group, delivery);
}

/* The nodes that have lately failed in one cluster. They are read once for a whole group. */
struct failed_nodes {
    bool is_read;
    struct strings lists;
    struct node_filter filter;
};

/* Without accounting, a failure of one of its nodes at about that time is the evidence. */
static bool is_explained(const struct cycle *cycle, struct failed_nodes *failed,
                         const struct event *requeue)
{
    if (requeue->snapshot.requeue_cause)
        return true;
    if (!failed->is_read) {
        struct strings found = events_failed_nodes(cycle->store, requeue->cluster,
                                                   cycle->now - SAME_FAILURE_MS / SECOND_MS);

        for (size_t i = 0; i < found.count; i++)
            strings_add_split(&failed->lists, found.items[i]);
        failed->filter = node_filter_create(&failed->lists);
        failed->is_read = true;
        strings_free(&found);
    }
    return failed->lists.count > 0 &&
           node_filter_passes(&failed->filter, &requeue->snapshot.left_nodes, 1);
}

void node_groups_close(struct cycle *cycle, struct delivery_group *group)
{
    struct numbers requeues = deliveries_of_kind_in(cycle->store, group->id, EVENT_REQUEUED);
    bool hears_of_failure =
        group->last_ms != UNKNOWN && cycle->now_ms - group->last_ms <= SAME_FAILURE_MS;
    struct failed_nodes failed = {0};
    int64_t held = UNKNOWN;

    group->is_open = false;
    group_schedule(cycle, group, cycle->now_ms);
    groups_save(cycle->store, group);
    /* A requeue that was passed on to this destination may have replaced its only offer. */
    groups_note_leaving(cycle->store, group->id);
    for (size_t i = 0; i < requeues.count; i++) {
        struct event *requeue = events_load(cycle->store, requeues.items[i]);
        struct delivery delivery;

        if (!deliveries_find(cycle->store, requeues.items[i], group->destination, &delivery,
                             &cycle->texts)) {
            event_destroy(requeue);
            break;
        }

        bool is_offered = delivery.role == ROLE_OFFERED;

        if (!is_explained(cycle, &failed, requeue) || (is_offered && !hears_of_failure)) {
            if (held == UNKNOWN)
                held = group_create_held(cycle, group->destination, cycle->now_ms, 0).id;
            deliveries_save(cycle->store, &delivery, held);
        } else if (is_offered) {
            delivery.role = ROLE_SHOWN;
            deliveries_save(cycle->store, &delivery, group->id);
            events_mark_told(cycle->store, delivery.event);
        }
        event_destroy(requeue);
    }
    node_filter_free(&failed.filter);
    strings_free(&failed.lists);
    free(requeues.items);
}
