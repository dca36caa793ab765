#include "daemon/deliver/enqueue.h"

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/array.h"
#include "daemon/deliver/array_groups.h"
#include "daemon/deliver/node_groups.h"
#include "daemon/deliver/placing.h"
#include "daemon/deliver/unix_groups.h"
#include "daemon/deliver/workflow_groups.h"
#include "daemon/route/choices.h"
#include "daemon/route/route.h"
#include "daemon/store/choices.h"
#include "daemon/store/events.h"
#include "daemon/store/meta.h"
#include "daemon/store/receipts.h"
#include "daemon/store/unix_group_waits.h"

enum {
    RELEASE_LIMIT_MS = 50
};

static struct delivery delivery_for(const struct cycle *cycle, int64_t sequence,
                                    const char *destination, const char *route)
{
    return (struct delivery){.event = sequence,
                             .destination = destination,
                             .route = route,
                             .added_ms = cycle->now_ms,
                             .group_id = UNKNOWN};
}

static bool has_had(struct cycle *cycle, int64_t sequence, const struct target *target)
{
    struct delivery delivery;

    return deliveries_find(cycle->store, sequence, target->destination->name, &delivery,
                           &cycle->texts);
}

/* A channel that would hear of the job's death by a node hears of its requeue in the same message.
 */
static void offer_requeue(struct cycle *cycle, const struct router *router, int64_t sequence,
                          const struct event *event)
{
    struct event killed = *event;

    killed.kind = EVENT_NODE_FAIL;
    killed.snapshot.notify = 0;

    struct routing routing = route_event(router, &killed);

    for (const struct target *target = routing.targets; target < routing.targets + routing.count;
         target++) {
        struct delivery delivery =
            delivery_for(cycle, sequence, target->destination->name, target->route->name);

        delivery.role = ROLE_OFFERED;
        if (target->destination->type->grouping == GROUPING_CHANNEL &&
            !route_is_muted(router, event, target->destination) &&
            !has_had(cycle, sequence, target) &&
            !receipts_has(cycle->store, &event->id, target->destination->name))
            placing_add(cycle, event, delivery);
    }
    routing_free(&routing);
}

/* Tasks that end before they start do so in one record. */
static bool take_awaited_tasks(struct cycle *cycle, const struct snapshot *range)
{
    struct strings labels = awaited_labels(cycle->store, range->user);
    bool is_awaited = false;

    for (size_t i = 0; i < labels.count; i++) {
        struct span task = span_of(labels.items[i]);

        if (span_is(span_split(&task, '_'), range->array_job_id) &&
            task_list_holds(range->array_task_id, span_number(task)))
            is_awaited |= awaited_take(cycle->store, range->user, labels.items[i]);
    }
    strings_free(&labels);
    return is_awaited;
}

/* An array's id is also that of its last task, and stands for the whole. */
static bool take_awaited(struct cycle *cycle, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;

    if (event->kind == EVENT_ARRAY_FINISHED)
        return awaited_take(cycle->store, job->user, job->array_job_id);
    if (!event_kind_in(event->kind, EVENTS_ENDS | EVENT_BIT(EVENT_VANISHED)))
        return false;
    if (snapshot_is_task_range(job))
        return take_awaited_tasks(cycle, job);

    bool by_id = !text_equal(job->job_id, job->array_job_id) &&
                 awaited_take(cycle->store, job->user, job->job_id);
    bool is_part = job->het_job_id || (job->array_job_id && job->array_task_id);

    return (is_part && awaited_take(cycle->store, job->user, snapshot_label(job).text)) || by_id;
}

static struct router router_for(struct cycle *cycle, const struct event *event)
{
    struct router router = {cycle->settings, cycle->now, .command_mutes = cycle->command_mutes};

    if (event->snapshot.user && choices_can_notify(cycle->settings)) {
        router.choice = choices_load(cycle->store, event->snapshot.user, &cycle->texts);
        router.is_awaited = take_awaited(cycle, event);
    }
    return router;
}

/* An event that is not sent again must still count for its array or workflow, or that would get no
 * summary. */
static void note_sent(struct cycle *cycle, const struct event *event, const struct target *target)
{
    struct delivery delivery =
        delivery_for(cycle, UNKNOWN, target->destination->name, target->route->name);

    delivery.mention = target->mention ? event->snapshot.user : NULL;
    if (target->destination->type->grouping == GROUPING_NONE)
        return;
    if (array_groups_take(target->route, event))
        array_groups_note_first(cycle, event, target->route, &delivery, cycle->now_ms);
    workflow_groups_note_first(cycle, event, target->route, &delivery, cycle->now_ms);
}

/* An end that its owner caused or planned is no news, so it is not missed. */
static void count_unheard(struct cycle *cycle, const struct event *event, enum unheard_reason why)
{
    const struct filter_condition not_owners_doing = {&filter_key_owners_doing,
                                                      .choice = CHOICE_NO};

    if (event_kind_in(event->kind, EVENTS_FAILURES) && !event_is_planned(event) &&
        filter_key_owners_doing.passes(&not_owners_doing, event))
        counters_add(cycle->store, COUNTER_UNHEARD, unheard_reasons[why].name, 1);
}

/* `sequence` is UNKNOWN for an event that is not stored yet. One that is may have been routed
 * before, and then goes only where it has not been. Without `is_final` it will be routed again. */
static void route_and_queue(struct cycle *cycle, struct router router, const struct event *event,
                            int64_t sequence, bool is_final)
{
    struct routing routing = route_event(&router, event);
    bool is_stored = sequence != UNKNOWN;

    if (routing.count == 0 && is_final)
        count_unheard(cycle, event, routing.why_unheard);
    for (size_t i = routing.count; i-- > 0;) {
        const struct target *target = &routing.targets[i];

        if (receipts_has(cycle->store, &event->id, target->destination->name)) {
            note_sent(cycle, event, target);
            routing_skip(&routing, i, "was dealt with before the database was restored");
        } else if (placing_is_later_start(cycle, event, target->route, target->destination)) {
            routing_skip(&routing, i, "gets only the first start of an array");
        }
    }
    if (is_stored)
        events_set_routing(cycle->store, sequence, event, routing.count > 0, routing.skipped);
    else
        sequence = events_add(cycle->store, event, routing.count > 0, routing.skipped);
    for (const struct target *target = routing.targets; target < routing.targets + routing.count;
         target++) {
        struct delivery delivery =
            delivery_for(cycle, sequence, target->destination->name, target->route->name);

        delivery.mention = target->mention ? event->snapshot.user : NULL;
        if (!is_stored || !has_had(cycle, sequence, target))
            placing_add(cycle, event, delivery);
    }
    if (event->kind == EVENT_ARRAY_FINISHED && array_groups_finish(cycle, event, sequence))
        events_mark_told(cycle->store, sequence);
    if (node_groups_may_explain(event) && !routing.is_muted)
        offer_requeue(cycle, &router, sequence, event);
    routing_free(&routing);
}

static bool filters_name_unix_group(const struct cycle *cycle, const char *group)
{
    return settings_name_group(cycle->settings, group) ||
           (cycle->command_mutes && settings_name_group(cycle->command_mutes, group));
}

/* An event is stored with only those of its owner's Unix groups that some filter names. */
static const char *list_unix_groups(struct cycle *cycle, const struct strings *names)
{
    struct buffer list = {0};

    for (size_t i = 0; names && i < names->count; i++)
        if (filters_name_unix_group(cycle, names->items[i]))
            buffer_add_item(&list, ",", names->items[i]);
    return names ? strings_take(&cycle->texts, buffer_take(&list)) : NULL;
}

void enqueue_event(struct cycle *cycle, const struct event *event)
{
    const char *login = event->snapshot.user;

    if (!login || !filters_name_unix_group(cycle, NULL)) {
        route_and_queue(cycle, router_for(cycle, event), event, UNKNOWN, true);
        return;
    }

    struct unix_membership membership = unix_groups_find(cycle->unix_groups, login, cycle->now_ms);
    struct event with_groups = *event;

    with_groups.owner_groups = list_unix_groups(cycle, membership.names);
    /* An owner's events keep their order. */
    if (membership.state == MEMBERSHIP_KNOWN && !unix_group_waits_has_unrouted(cycle->store, login))
        route_and_queue(cycle, router_for(cycle, event), &with_groups, UNKNOWN, true);
    else
        unix_group_waits_add(
            cycle->store, login,
            events_add(cycle->store, event, false, "its owner's groups are being looked up"),
            false);
}

void enqueue_again(struct cycle *cycle, const struct event *event, int64_t sequence)
{
    route_and_queue(cycle, router_for(cycle, event), event, sequence, true);
}

void enqueue_recovery(struct cycle *cycle, const struct event *event, const char *fault_channel)
{
    struct router router = router_for(cycle, event);

    router.fault_channel = fault_channel;
    route_and_queue(cycle, router, event, UNKNOWN, true);
}

/* Returns false if there was no time for all. */
static bool release_waits(struct cycle *cycle, const char *login, struct unix_membership membership,
                          bool is_routed, int64_t deadline_ms)
{
    const char *list = list_unix_groups(cycle, membership.names);

    for (struct event *event;
         (event =
              events_load(cycle->store, unix_group_waits_take(cycle->store, login, is_routed)));) {
        event->owner_groups = list;
        route_and_queue(cycle, router_for(cycle, event), event, event->sequence,
                        membership.state == MEMBERSHIP_KNOWN);
        if (membership.state != MEMBERSHIP_KNOWN)
            unix_group_waits_add(cycle->store, login, event->sequence, true);
        event_destroy(event);
        if (clock_monotonic_ms() > deadline_ms)
            return false;
    }
    return true;
}

bool enqueue_waiting(struct cycle *cycle)
{
    int64_t deadline_ms = clock_monotonic_ms() + RELEASE_LIMIT_MS;
    struct strings logins = unix_group_waits_logins(cycle->store);
    bool is_done = true;

    for (size_t i = 0; i < logins.count && is_done; i++) {
        const char *login = logins.items[i];
        struct unix_membership membership = {MEMBERSHIP_KNOWN, NULL};

        if (strcmp(login, NO_LOGIN) != 0)
            membership = unix_groups_find(cycle->unix_groups, login, cycle->now_ms);
        if (membership.state == MEMBERSHIP_OVERDUE &&
            unix_group_waits_has_unrouted(cycle->store, login))
            cycle_warning(cycle,
                          "the groups of %s cannot be looked up yet; routes that need them get "
                          "this owner's events later",
                          login);
        if (membership.state == MEMBERSHIP_KNOWN)
            is_done = release_waits(cycle, login, membership, true, deadline_ms);
        if (membership.state != MEMBERSHIP_COMING && is_done)
            is_done = release_waits(cycle, login, membership, false, deadline_ms);
    }
    strings_free(&logins);
    return is_done;
}

void enqueue_for(struct cycle *cycle, const struct event *event, const char *destination)
{
    int64_t sequence = events_add(cycle->store, event, true, NULL);

    if (!receipts_has(cycle->store, &event->id, destination))
        placing_add(cycle, event, delivery_for(cycle, sequence, destination, ""));
}
