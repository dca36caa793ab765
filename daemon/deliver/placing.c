#include "daemon/deliver/placing.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/log_state.h"
#include "daemon/deliver/array_groups.h"
#include "daemon/deliver/chain.h"
#include "daemon/deliver/node_groups.h"
#include "daemon/deliver/workflow_groups.h"
#include "daemon/store/events.h"

/* The event that explains another may be read a little later. */
#define EXPLANATION_WAIT_MS (3 * SECOND_MS)
#define LONGEST_HOLD_MS MINUTE_MS

enum {
    CLOSING_LIMIT_MS = 50,
    RANK_PLACED_NEXT = UNKNOWN - 1, /* or lower: a held group that another waits for */
};

/* A delivery on its way into a group. */
struct placing {
    struct cycle *cycle;
    const struct event *event;
    struct delivery delivery;
    const struct route_settings *route;
    enum grouping grouping; /* of the destination */
    bool is_awaited;        /* the owner asked for it with `me notify` */
    bool has_waited;        /* for an event that may explain it */
};

/* The destination or the route may have left the settings since the delivery was made. */
static struct placing placing_of(struct cycle *cycle, const struct event *event,
                                 struct delivery delivery)
{
    const struct route_settings *route = settings_find_route(cycle->settings, delivery.route);

    return (struct placing){
        cycle,
        event,
        delivery,
        .route = route ? route : &cycle->settings->choice_route,
        .grouping = cycle_grouping_of(cycle, delivery.destination),
        .is_awaited = route == &cycle->settings->notify_route,
        .has_waited = cycle->now_ms - delivery.added_ms >= EXPLANATION_WAIT_MS,
    };
}

static const char *owner_of(const struct event *event)
{
    return event->snapshot.user ? event->snapshot.user : "";
}

static enum group_kind choose_kind(const struct placing *placing)
{
    const struct event *event = placing->event;

    if (placing->grouping == GROUPING_NONE)
        return GROUP_KIND_BUNDLE;
    if (event->tasks)
        return GROUP_KIND_ARRAY;
    if (placing->delivery.passed_on)
        return placing->delivery.role == ROLE_TASK ? GROUP_KIND_ARRAY : GROUP_KIND_BUNDLE;
    if (placing->grouping == GROUPING_CHANNEL && !placing->is_awaited &&
        (node_groups_take(event) || (node_groups_may_explain(event) && !placing->has_waited)))
        return GROUP_KIND_NODES;
    if (placing->is_awaited || !event_has_job(event))
        return GROUP_KIND_ALONE;
    if (chain_is_dependant(event) && !placing->has_waited)
        return GROUP_KIND_HELD;
    if (array_groups_take(placing->route, event) && event->kind != EVENT_STARTED &&
        !array_groups_is_first(placing->cycle, event, placing->route,
                               placing->delivery.destination))
        return GROUP_KIND_ARRAY;
    if (workflow_groups_take(placing->cycle, event, placing->route, placing->delivery.destination))
        return GROUP_KIND_WORKFLOW;
    return GROUP_KIND_OWNER;
}

static void add_alone(struct placing *placing)
{
    struct delivery_group group = groups_blank(GROUP_KIND_ALONE, placing->delivery.destination);

    group.route = placing->route->name;
    group.owner = owner_of(placing->event);
    group.rank = RANK_ALONE;
    group_schedule(placing->cycle, &group, placing->cycle->now_ms);
    group_add(placing->cycle, &group, &placing->delivery);
}

static void add_to_bundle(struct placing *placing)
{
    struct cycle *cycle = placing->cycle;
    const char *owner = placing->grouping == GROUPING_NONE ? "" : owner_of(placing->event);
    const char *route = placing->delivery.passed_on ? "" : group_shared_route(placing->route);
    /* A program's own events must not wait behind a flood that is passed on to it. */
    bool goes_last = placing->delivery.passed_on && placing->grouping == GROUPING_NONE;
    struct delivery_group group =
        group_latest(cycle, GROUP_KIND_BUNDLE, placing->delivery.destination, route,
                     goes_last ? "passed on" : owner);
    bool must_wait = *route && group_is_quiet_now(cycle, placing->route);

    if (group_is_waiting(&group) && must_wait == (group.due_ms > cycle->now_ms)) {
        deliveries_save(cycle->store, &placing->delivery, group.id);
        return;
    }
    group_renew(&group);
    group.owner = owner;
    group.rank = goes_last ? RANK_WARNING : RANK_FAILURE;
    group_schedule(cycle, &group, cycle->now_ms);
    group_add(cycle, &group, &placing->delivery);
}

static enum group_rank rank_of(const struct event *event)
{
    switch (event_kinds[event->kind].group) {
    case GROUP_FAILURES:
        return RANK_FAILURE;
    case GROUP_PROGRESS:
        return RANK_PROGRESS;
    default:
        return RANK_WARNING;
    }
}

/* Counts one more event in the owner's window, and opens a new window if the last has ended. */
static void count_in_window(struct delivery_group *group, const struct route_settings *route,
                            int64_t now_ms)
{
    if (now_ms >= group->window_ends_ms) {
        /* A storm that runs on through the window's end has had its single alerts. */
        bool is_storming =
            group->count > route->burst && now_ms - group->last_ms < route->group_window_ms;

        group->count = is_storming ? route->burst : 0;
        group->window_ends_ms = now_ms + route->group_window_ms;
    }
    group->count++;
    group->last_ms = now_ms;
}

/* Failures, warnings and progress each have a burst of their own. Returns when the delivery's group
 * is ready. */
static int64_t add_to_owners(struct placing *placing)
{
    struct cycle *cycle = placing->cycle;
    const struct route_settings *route = placing->route;
    const char *owner = owner_of(placing->event);
    enum group_rank rank = rank_of(placing->event);
    struct delivery_group group =
        group_latest(cycle, GROUP_KIND_OWNER, placing->delivery.destination, route->name,
                     cycle_printf(cycle, "%s\n%d", owner, rank));

    count_in_window(&group, route, cycle->now_ms);

    /* A window that outlasted the quiet hours would make a second digest. */
    bool is_quiet = group_is_quiet_now(cycle, route);
    bool waits_for_digest = group.count > route->burst && !is_quiet;
    bool may_join =
        (is_quiet && group.due_ms > cycle->now_ms && group.delay == DELAY_QUIET_HOURS) ||
        (waits_for_digest && group.ready_ms == group.window_ends_ms);

    if (!may_join || !group_is_waiting(&group)) {
        group_renew(&group);
        group.owner = owner;
        group.rank = rank + MIN(group.count, RANK_SUMMARY - RANK_FAILURE - 1);
        group_schedule(cycle, &group, waits_for_digest ? group.window_ends_ms : cycle->now_ms);
    }
    /* This warning may be the first failure of an array or a workflow, which a summary follows. */
    if (placing->event->kind == EVENT_COMPLETED_WITH_ERRORS)
        group.rank = RANK_SUMMARY - 1;
    group_add(cycle, &group, &placing->delivery);
    return group.ready_ms;
}

/* Jobs are placed again in the order of their ids, so that a chain's parents come first. Whole
 * seconds keep the jobs that were read together in that order. */
static void hold(struct placing *placing, int64_t until_ms)
{
    struct delivery_group group =
        group_create_held(placing->cycle, placing->delivery.destination, until_ms,
                          span_number(span_of(placing->event->snapshot.job_id)));

    deliveries_save(placing->cycle->store, &placing->delivery, group.id);
}

/* A parent that is due is placed next, and the dependant right after it, so that a chain is walked
 * once in whatever order it came. Returns false if the dependant can wait no longer. */
static bool wait_for_parent(struct placing *placing, struct delivery_group *parents)
{
    struct cycle *cycle = placing->cycle;
    struct delivery_group own =
        groups_load(cycle->store, placing->delivery.group_id, &cycle->texts);
    bool is_circular = parents->rank <= RANK_PLACED_NEXT;

    if (is_circular || cycle->now_ms - placing->delivery.added_ms >= LONGEST_HOLD_MS)
        return false;
    if (parents->due_ms > cycle->now_ms || parents->id == own.id) {
        hold(placing, MAX(parents->due_ms, own.due_ms + 1));
        return true;
    }
    parents->due_ms = own.due_ms;
    parents->rank = MIN(own.rank - 1, RANK_PLACED_NEXT);
    groups_save(cycle->store, parents);
    return true;
}

/* A dependant goes with the failure that blocks it, if that is still to be sent. Returns true if it
 * has been placed. */
static bool follow_parent(struct placing *placing)
{
    struct cycle *cycle = placing->cycle;
    struct delivery_group parents;

    if (!chain_find_waiting_parent(cycle, placing->event, placing->delivery.destination, &parents))
        return false;
    if (parents.kind == GROUP_KIND_HELD)
        return wait_for_parent(placing, &parents);

    bool is_for_another = placing->grouping == GROUPING_PER_OWNER &&
                          strcmp(parents.owner, owner_of(placing->event)) != 0;
    bool is_too_late = group_is_quiet_for_longer(cycle, &parents, placing->route->name);

    if (parents.kind == GROUP_KIND_ALONE || is_for_another || is_too_late)
        return false;
    placing->delivery.role = ROLE_SHOWN;
    deliveries_save(cycle->store, &placing->delivery, parents.id);
    return true;
}

/* Returns true if the delivery has joined another event's. */
static bool join_chain(struct placing *placing)
{
    if (placing->grouping == GROUPING_NONE || placing->is_awaited ||
        !chain_is_dependant(placing->event))
        return false;
    if (chain_join_naming_message(placing->cycle, placing->event, &placing->delivery))
        return true;
    return placing->has_waited && !placing->delivery.passed_on && follow_parent(placing);
}

/* The event says all that the job's last one of that kind does. So it tells that one too, if that
 * is still waiting. */
static void tell_too(struct placing *placing, enum event_kind kind)
{
    struct cycle *cycle = placing->cycle;
    const struct event *event = placing->event;
    int64_t sequence =
        events_latest_of_job(cycle->store, event->cluster, event->snapshot.job_id, EVENT_BIT(kind));
    struct delivery lesser;

    if (!deliveries_find(cycle->store, sequence, placing->delivery.destination, &lesser,
                         &cycle->texts))
        return;

    struct delivery_group old = groups_load(cycle->store, lesser.group_id, &cycle->texts);
    struct delivery_group own =
        groups_load(cycle->store, placing->delivery.group_id, &cycle->texts);

    if (old.kind != GROUP_KIND_OWNER || old.message != UNKNOWN ||
        group_is_quiet_for_longer(cycle, &own, lesser.route))
        return;
    lesser.role = ROLE_IMPLIED;
    lesser.told_by = placing->delivery.event;
    deliveries_save(cycle->store, &lesser, own.id);
}

static void place(struct placing *placing)
{
    struct cycle *cycle = placing->cycle;
    const struct event *event = placing->event;
    struct delivery *delivery = &placing->delivery;
    enum group_kind kind = choose_kind(placing);
    int64_t ready_ms = cycle->now_ms;

    if (delivery->role == ROLE_OFFERED && kind != GROUP_KIND_NODES) {
        deliveries_remove(cycle->store, delivery);
        return;
    }
    delivery->told_by = UNKNOWN;
    if (delivery->role != ROLE_OFFERED)
        delivery->role = ROLE_SHOWN;
    if (join_chain(placing))
        return;

    switch (kind) {
    case GROUP_KIND_ALONE:
        add_alone(placing);
        return;
    case GROUP_KIND_BUNDLE:
        add_to_bundle(placing);
        return;
    case GROUP_KIND_ARRAY:
        array_groups_add(cycle, event, placing->route, delivery);
        return;
    case GROUP_KIND_HELD:
        hold(placing, (cycle->now_ms / SECOND_MS + 1) * SECOND_MS + EXPLANATION_WAIT_MS);
        return;
    case GROUP_KIND_NODES:
        node_groups_add(cycle, event, placing->route, delivery);
        break;
    case GROUP_KIND_WORKFLOW:
        workflow_groups_add(cycle, event, placing->route, delivery);
        break;
    case GROUP_KIND_OWNER:
        ready_ms = add_to_owners(placing);
        break;
    }
    if (array_groups_take(placing->route, event))
        array_groups_note_first(cycle, event, placing->route, delivery, ready_ms);
    if (kind != GROUP_KIND_WORKFLOW)
        workflow_groups_note_first(cycle, event, placing->route, delivery, ready_ms);
    if (event->kind == EVENT_COMPLETED_WITH_ERRORS)
        tell_too(placing, EVENT_COMPLETED);
    if (kind == GROUP_KIND_OWNER && log_state_hung_seconds(&event->job, &event->snapshot) > 0)
        tell_too(placing, EVENT_HUNG);
}

bool placing_is_later_start(struct cycle *cycle, const struct event *event,
                            const struct route_settings *route,
                            const struct destination_settings *destination)
{
    return event->kind == EVENT_STARTED && destination->type->grouping != GROUPING_NONE &&
           array_groups_take(route, event) &&
           !array_groups_is_first(cycle, event, route, destination->name);
}

void placing_add(struct cycle *cycle, const struct event *event, struct delivery delivery)
{
    struct placing placing = placing_of(cycle, event, delivery);

    place(&placing);
}

static bool is_muted_at_fallback(const struct placing *placing)
{
    if (placing->event->tasks)
        return array_groups_mute_passed_on(placing->cycle, placing->event,
                                           placing->delivery.destination);
    if (placing->event->text.steps)
        return cycle_mutes_as_failure(placing->cycle, placing->event,
                                      placing->delivery.destination);
    return cycle_mutes(placing->cycle, placing->event, placing->delivery.destination);
}

static void drop_muted(struct placing *placing)
{
    struct cycle *cycle = placing->cycle;
    const char *name = placing->delivery.destination;
    struct stored_message message = messages_create(cycle->store, name);
    struct delivery_group group = groups_blank(GROUP_KIND_ALONE, name);

    group.message = message.id;
    placing->delivery.role = ROLE_SHOWN;
    placing->delivery.told_by = UNKNOWN;
    group_add(cycle, &group, &placing->delivery);
    messages_note_answer(cycle->store, &message, "it was muted here when it was passed on",
                         cycle->now);
    messages_end(cycle->store, &message, MESSAGE_DROPPED);
}

/* A task that was passed on needs no second summary if the fallback has had that one by a route of
 * its own. Returns true if it has joined it. A task that the summary does not list is shown. */
static bool join_summary_at_fallback(struct placing *placing)
{
    struct cycle *cycle = placing->cycle;
    struct delivery *task = &placing->delivery;
    struct delivery summary;

    if (task->role != ROLE_TASK || placing->grouping == GROUPING_NONE ||
        !deliveries_find(cycle->store, task->told_by, task->destination, &summary, &cycle->texts))
        return false;

    struct delivery_group group = groups_load(cycle->store, summary.group_id, &cycle->texts);

    if (group.is_open)
        return false;
    if (placing->event->kind == EVENT_COMPLETED &&
        !event_kind_in(EVENT_COMPLETED, group.kinds_seen)) {
        task->role = ROLE_SHOWN;
        return false;
    }
    task->told_by = UNKNOWN;
    deliveries_save(cycle->store, task, summary.group_id);
    return true;
}

/* Places one of a held group's deliveries. */
static void place_again(struct cycle *cycle, struct delivery_group *group)
{
    struct delivery delivery;

    if (!deliveries_first_in(cycle->store, group->id, &delivery, &cycle->texts)) {
        groups_note_leaving(cycle->store, group->id);
        return;
    }
    if (group->copying != UNKNOWN) {
        deliveries_pass_on(cycle->store, group, delivery.passed_on);
        return;
    }

    struct event *event = events_load(cycle->store, delivery.event);
    struct placing placing = placing_of(cycle, event, delivery);

    if (!event)
        deliveries_remove(cycle->store, &delivery);
    else if (delivery.passed_on && is_muted_at_fallback(&placing))
        drop_muted(&placing);
    else if (!delivery.passed_on || !join_summary_at_fallback(&placing))
        place(&placing);
    event_destroy(event);
}

int64_t placing_close_due(struct cycle *cycle)
{
    int64_t deadline_ms = clock_monotonic_ms() + CLOSING_LIMIT_MS;
    struct delivery_group group;

    while (groups_first_open(cycle->store, &group, &cycle->texts)) {
        int64_t due_ms = group.due_ms - (group.delay == DELAY_QUIET_HOURS ? DELAY_SLACK_MS : 0);

        if (due_ms > cycle->now_ms || clock_monotonic_ms() > deadline_ms)
            return due_ms;
        if (group.kind == GROUP_KIND_NODES)
            node_groups_close(cycle, &group);
        else if (group.kind == GROUP_KIND_ARRAY)
            array_groups_close(cycle, &group);
        else if (group.kind == GROUP_KIND_WORKFLOW)
            workflow_groups_close(cycle, &group);
        else
            place_again(cycle, &group);
    }
    return INT64_MAX;
}
