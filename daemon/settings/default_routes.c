#include "daemon/settings/default_routes.h"

#include "common/base/text.h"

struct filter default_filter_of_owners(void)
{
    struct filter filter = {.events = EVENTS_FAILURES | EVENT_BIT(EVENT_STUCK) |
                                      EVENT_BIT(EVENT_IDLE) |
                                      EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS)};

    filter_add(&filter, (struct filter_condition){&filter_key_owners_doing, .choice = CHOICE_NO});
    return filter;
}

static struct filter filter_for(enum grouping grouping)
{
    switch (grouping) {
    case GROUPING_PER_OWNER:
        return default_filter_of_owners();
    case GROUPING_CHANNEL:
        return (struct filter){.events = EVENTS_FAILURES | EVENTS_HEALTH | EVENT_BIT(EVENT_STUCK)};
    case GROUPING_NONE:
        break;
    }
    return (struct filter){.events = EVENTS_FAILURES | EVENTS_HEALTH};
}

static bool is_fallback(const struct settings *settings, const char *destination)
{
    for (size_t i = 0; i < settings->destination_count; i++)
        if (text_equal(settings->destinations[i].fallback, destination))
            return true;
    return false;
}

/* An owner who gets a direct message needs no mail too. */
static bool is_alternative(const struct settings *settings,
                           const struct destination_settings *destination)
{
    if (destination->type->grouping != GROUPING_PER_OWNER)
        return false;
    return is_fallback(settings, destination->name) ||
           (strings_contain(&settings->may_choose, destination->name) &&
            strcmp(settings->may_choose.items[0], destination->name) != 0);
}

static void add_route_for(struct settings *settings, enum grouping grouping)
{
    struct strings to = {0};

    for (size_t i = 0; i < settings->destination_count; i++) {
        const struct destination_settings *destination = &settings->destinations[i];

        if (destination->type && destination->type->grouping == grouping &&
            !is_alternative(settings, destination))
            strings_add(&to, destination->name);
    }
    if (to.count == 0)
        return;

    struct route_settings *route = settings_add_section(settings, SECTION_ROUTE, "default");

    route->filter = filter_for(grouping);
    route->to = to;
}

void default_routes_add(struct settings *settings)
{
    if (settings->route_count > 0)
        return;
    add_route_for(settings, GROUPING_CHANNEL);
    add_route_for(settings, GROUPING_PER_OWNER);
    add_route_for(settings, GROUPING_NONE);
}
