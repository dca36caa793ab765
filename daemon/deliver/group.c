#include "daemon/deliver/group.h"

#include "daemon/settings/quiet_hours.h"

struct delivery_group group_latest(struct cycle *cycle, enum group_kind kind,
                                   const char *destination, const char *route, const char *key)
{
    struct delivery_group group = groups_blank(kind, destination);

    group.route = route;
    group.key = key;
    groups_find_latest(cycle->store, &group, &cycle->texts);
    return group;
}

bool group_is_waiting(const struct delivery_group *group)
{
    return group->due_ms != UNKNOWN && group->message == UNKNOWN;
}

void group_renew(struct delivery_group *group)
{
    group->id = group->message = group->summary = UNKNOWN;
    group->ready_ms = group->due_ms = UNKNOWN;
    group->delay = DELAY_NONE;
}

const char *group_shared_route(const struct route_settings *route)
{
    return route->quiet_hours == UNKNOWN ? "" : route->name;
}

bool group_is_quiet_now(const struct cycle *cycle, const struct route_settings *route)
{
    return quiet_hours_end(route->quiet_hours, cycle->now) != UNKNOWN;
}

bool group_is_quiet_for_longer(const struct cycle *cycle, const struct delivery_group *group,
                               const char *route)
{
    struct delivery_group other = {.route = route};

    group_schedule(cycle, &other, cycle->now_ms);
    return group->delay == DELAY_QUIET_HOURS && group->due_ms > other.due_ms + DELAY_SLACK_MS;
}

void group_schedule(const struct cycle *cycle, struct delivery_group *group, int64_t ready_ms)
{
    const struct route_settings *route =
        *group->route ? settings_find_route(cycle->settings, group->route) : NULL;
    int64_t wait_seconds = MAX(ready_ms - cycle->now_ms, 0) / SECOND_MS;
    int64_t end = route ? quiet_hours_end(route->quiet_hours, cycle->now + wait_seconds) : UNKNOWN;

    group->ready_ms = ready_ms;
    if (end == UNKNOWN) {
        group->due_ms = MAX(ready_ms, cycle->now_ms);
    } else {
        group->due_ms = cycle->now_ms + (end - cycle->now) * SECOND_MS;
        group->delay = DELAY_QUIET_HOURS;
    }
}

void group_reschedule_quiet(struct cycle *cycle)
{
    struct group_list quiet = groups_in_quiet_hours(cycle->store, cycle->now_ms, &cycle->texts);

    for (struct delivery_group *group = quiet.items; group < quiet.items + quiet.count; group++) {
        group_schedule(cycle, group, group->ready_ms);
        groups_save(cycle->store, group);
    }
    free(quiet.items);
}

void group_add(struct cycle *cycle, struct delivery_group *group, struct delivery *delivery)
{
    groups_save(cycle->store, group);
    deliveries_save(cycle->store, delivery, group->id);
}

struct delivery_group group_create_held(struct cycle *cycle, const char *destination,
                                        int64_t due_ms, int64_t rank)
{
    struct delivery_group group = groups_blank(GROUP_KIND_HELD, destination);

    group.is_open = true;
    group.ready_ms = group.due_ms = due_ms;
    group.rank = rank;
    groups_save(cycle->store, &group);
    return group;
}
