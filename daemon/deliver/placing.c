#include "daemon/deliver/placing.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"
#include "daemon/deliver/array_folds.h"
#include "daemon/deliver/chain.h"
#include "daemon/deliver/pacing.h"
#include "daemon/store/destinations.h"
#include "daemon/store/events.h"

#define HOLD_MS                                                                                    \
    (3 * SECOND_MS)               /* for the event that explains this one, which may be read later \
                                   */
#define GATHER_MS (4 * SECOND_MS) /* for all that one node's failure brings */
#define TOPIC_NODE_FAILURE "node failure"

enum {
    RELEASE_LIMIT_MS = 50,
    RANK_OF_PROGRESS = 1000, /* so that failures go first */
};

/* Successes have windows of their own, and so never use up a burst. */
static void add_to_window(struct cycle *cycle, const struct event *event,
                          const struct route_settings *route, struct delivery delivery)
{
    bool is_progress = event_kinds[event->kind].group == GROUP_PROGRESS;
    struct window window = {delivery.destination,
                            is_progress ? cycle_printf(cycle, "%s,progress", route->name)
                                        : route->name,
                            .owner = delivery.owner};

    windows_load(cycle->store, &window);
    pacing_count_in_window(&window, route, cycle->now_ms);
    windows_save(cycle->store, &window);
    delivery.rank = window.count + (is_progress ? RANK_OF_PROGRESS : 0);
    delivery.grouped = window.count > route->burst;
    delivery.due_ms = delivery.grouped ? window.ends_ms : cycle->now_ms;
    quiet_add(cycle, delivery);
}

/* Returns false if the topic's message is not being gathered, and may not be begun. */
static bool add_to_topic(struct cycle *cycle, const char *topic, bool may_begin,
                         struct delivery delivery)
{
    struct window window = {delivery.destination, "", .owner = topic};

    windows_load(cycle->store, &window);
    if (window.ends_ms <= cycle->now_ms && !may_begin)
        return false;
    if (window.ends_ms <= cycle->now_ms) {
        window.ends_ms = cycle->now_ms + GATHER_MS;
        windows_save(cycle->store, &window);
    }
    delivery.topic = topic;
    delivery.grouped = true;
    delivery.due_ms = window.ends_ms;
    return quiet_add(cycle, delivery);
}

/* Without accounting, a failure of its node at about that time is the evidence. */
static bool follows_node_failure(const struct cycle *cycle, const struct event *requeue)
{
    const struct snapshot *job = &requeue->snapshot;

    if (job->requeue_cause || job->preempted == 1 || !job->left_nodes)
        return text_equal(job->requeue_cause, "NODE_FAIL");

    struct strings failed =
        events_failed_nodes(cycle->store, requeue->cluster, cycle->now - MINUTE);
    struct strings own = {0};

    strings_add_split(&own, job->left_nodes);

    struct node_filter filter = node_filter_create(&own);
    bool shares_node = node_filter_passes(&filter, (const char *const *)failed.items, failed.count);

    node_filter_free(&filter);
    strings_free(&own);
    strings_free(&failed);
    return shares_node;
}

static bool join_node_failure(struct cycle *cycle, const struct event *requeue,
                              struct delivery delivery)
{
    bool is_routed = !text_equal(delivery.topic, TOPIC_UNROUTED);

    if (!follows_node_failure(cycle, requeue) ||
        !add_to_topic(cycle, TOPIC_NODE_FAILURE, is_routed, delivery))
        return false;
    events_mark_told(cycle->store, delivery.event);
    return true;
}

static void add_to_fold(struct cycle *cycle, const struct telling *telling,
                        struct delivery delivery)
{
    delivery.fate = FATE_FOLDED;
    delivery.fold =
        telling->fold != UNKNOWN ? telling->fold : folds_add_closed(cycle->store, telling->event);
    outbox_add(cycle->store, &delivery);
}

/* Another's direct message, or a post that mentions another, has not told this owner. */
static bool join_chain(struct cycle *cycle, const struct event *event, bool is_personal,
                       struct delivery delivery)
{
    struct telling telling;

    if (!chain_find_telling(cycle->store, event, delivery.destination, &telling) ||
        ((is_personal || delivery.mention) && strcmp(telling.owner.text, delivery.owner) != 0))
        return false;
    add_to_fold(cycle, &telling, delivery);
    return true;
}

/* The warning says all that the `completed` just before it does. */
static void replace_completed(struct cycle *cycle, const struct event *event,
                              const struct delivery *delivery)
{
    struct telling completed;

    if (folds_find_telling(cycle->store, delivery->destination, event->cluster,
                           event->snapshot.job_id, EVENT_BIT(EVENT_COMPLETED), &completed) &&
        completed.is_loose)
        folds_take_in(cycle->store, folds_add_closed(cycle->store, delivery->event),
                      completed.event, delivery->destination);
}

static bool is_dependant(const struct event *event)
{
    return (event->kind == EVENT_STUCK || event->kind == EVENT_CANCELLED) &&
           event->snapshot.dependency && !snapshot_has_run(&event->snapshot);
}

static const char *topic_of(const struct event *event)
{
    if (event->kind == EVENT_NODE_FAIL || event->kind == EVENT_NODE_DOWN)
        return TOPIC_NODE_FAILURE;
    return event_kinds[event->kind].group == GROUP_NODES ? event_kinds[event->kind].heading : NULL;
}

static void place(struct cycle *cycle, const struct event *event, struct delivery delivery,
                  bool may_hold)
{
    const struct destination_settings *destination =
        settings_find_destination(cycle->settings, delivery.destination);
    const struct route_settings *route = settings_find_route(cycle->settings, delivery.route);
    bool is_channel = destination && destination->type->grouping == GROUPING_CHANNEL;
    bool may_follow_node =
        is_channel && event->kind == EVENT_REQUEUED && event->snapshot.preempted != 1;

    if ((may_follow_node && join_node_failure(cycle, event, delivery)) ||
        (is_dependant(event) && join_chain(cycle, event, !is_channel, delivery)))
        return;
    if (may_hold && ((may_follow_node && event->snapshot.left_nodes) || is_dependant(event))) {
        delivery.fate = FATE_HELD;
        delivery.due_ms = cycle->now_ms + HOLD_MS;
        outbox_add(cycle->store, &delivery);
    } else if (text_equal(delivery.topic, TOPIC_UNROUTED)) {
        return;
    } else if (!route) {
        outbox_add(cycle->store, &delivery);
    } else if (is_channel && topic_of(event)) {
        array_folds_note_told(cycle, event, route, &delivery);
        add_to_topic(cycle, topic_of(event), true, delivery);
    } else if (!array_folds_take(cycle, event, route, delivery)) {
        if (event->kind == EVENT_COMPLETED_WITH_ERRORS)
            replace_completed(cycle, event, &delivery);
        add_to_window(cycle, event, route, delivery);
    }
}

void placing_add(struct cycle *cycle, const struct event *event, struct delivery delivery)
{
    place(cycle, event, delivery, true);
}

void placing_release(struct cycle *cycle)
{
    int64_t deadline_ms = clock_monotonic_ms() + RELEASE_LIMIT_MS;
    struct delivery delivery;
    struct event *event;

    while (clock_monotonic_ms() < deadline_ms &&
           (event = folds_take_held(cycle->store, cycle->now_ms, &delivery, &cycle->texts))) {
        place(cycle, event, delivery, false);
        event_destroy(event);
    }
}
