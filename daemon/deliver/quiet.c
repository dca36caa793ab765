#include "daemon/deliver/quiet.h"

#include "daemon/settings/quiet_hours.h"

/* `due_ms` itself, unless it falls in the route's quiet hours. */
static int64_t due_after_quiet(const struct cycle *cycle, const char *route_name,
                               const char *destination, int64_t due_ms)
{
    const struct route_settings *route = settings_find_route(cycle->settings, route_name);
    int64_t end = route ? quiet_hours_end(route->quiet_hours,
                                          cycle->now + (due_ms - cycle->now_ms) / SECOND_MS)
                        : UNKNOWN;

    return end == UNKNOWN ? due_ms
                          : outbox_quiet_due(cycle->store, destination,
                                             cycle->now_ms + (end - cycle->now) * SECOND_MS);
}

bool quiet_add(struct cycle *cycle, struct delivery delivery)
{
    const struct route_settings *route = settings_find_route(cycle->settings, delivery.route);
    bool is_quiet_now = route && quiet_hours_end(route->quiet_hours, cycle->now) != UNKNOWN;
    /* A window that outlasts the quiet hours would make a second digest. */
    int64_t usual_ms = is_quiet_now ? cycle->now_ms : delivery.due_ms;
    int64_t due_ms = due_after_quiet(cycle, delivery.route, delivery.destination, usual_ms);

    if (is_quiet_now || due_ms != usual_ms) {
        delivery.due_ms = due_ms;
        delivery.topic = TOPIC_QUIET_HOURS;
        delivery.grouped = true;
    }
    return outbox_add(cycle->store, &delivery);
}

void quiet_reschedule(struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->settings->destination_count; i++) {
        const char *name = cycle->settings->destinations[i].name;
        struct strings routes = outbox_quiet_routes(cycle->store, name, cycle->now_ms);

        for (size_t j = 0; j < routes.count; j++)
            outbox_move_quiet(cycle->store, name, routes.items[j], cycle->now_ms,
                              due_after_quiet(cycle, routes.items[j], name, cycle->now_ms));
        strings_free(&routes);
    }
}
