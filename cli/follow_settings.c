#include "cli/follow_settings.h"

#include "cli/destination_flags.h"
#include "common/base/text.h"
#include "daemon/destination/type.h"

#define WARNINGS                                                                                   \
    (EVENT_BIT(EVENT_STUCK) | EVENT_BIT(EVENT_IDLE) | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS))
#define NAMED_WINDOW_MS (5 * SECOND_MS) /* the command ends only after its digest */

static bool names_a_task(const struct strings *named)
{
    for (size_t i = 0; i < named->count; i++)
        if (strchr(named->items[i], '_'))
            return true;
    return false;
}

/* With named jobs, the collector captures no others. */
static void set_route(struct route_settings *route, const struct strings *named, int64_t events)
{
    route->each_task = names_a_task(named);
    route->filter.events =
        (events ? events : EVENTS_FAILURES | WARNINGS | EVENT_BIT(EVENT_ARRAY_FINISHED)) &
        ~EVENTS_HEALTH;
    if (named->count > 0) {
        route->filter.events |= EVENTS_ENDS | EVENT_BIT(EVENT_ARRAY_FINISHED);
        route->filter.events &= route->each_task ? ~EVENT_BIT(EVENT_ARRAY_FINISHED) : EVENTS_ALL;
        route->group_window_ms = NAMED_WINDOW_MS;
    } else {
        route->filter.interactive = INTERACTIVE_NO;
        route->filter.assumes_owner = true;
        strings_add(&route->filter.cancelled_by, "!owner");
    }
}

/* Alerts are printed whatever else is done with them. */
static const char *add_terminal(struct settings *settings)
{
    struct destination_settings *terminal = &settings->destinations[0];

    if (destination_type_of(terminal) != &stdout_type) {
        terminal = settings_add_section(settings, SECTION_DESTINATION, "stdout");
        strings_add(&settings->routes[0].to, terminal->name);
    }
    terminal->type = &terminal_type.rules;
    terminal->detail = DETAIL_LOG;
    return terminal->name;
}

/* An interactive job's end is no news, but that it sits idle is. */
static void add_interactive_route(struct settings *settings)
{
    if (settings->routes[0].filter.interactive != INTERACTIVE_NO)
        return;

    struct route_settings *route = settings_add_section(settings, SECTION_ROUTE, "interactive");

    route->filter.events = settings->routes[0].filter.events & EVENT_BIT(EVENT_IDLE);
    route->filter.interactive = INTERACTIVE_YES;
    route->to = strings_copy(&settings->routes[0].to);
}

struct settings *follow_settings(const struct arguments *arguments, const char *folder,
                                 int64_t events, struct settings_report *report)
{
    struct strings captures = {0};

    strings_take(&captures, xasprintf("%s/captures", folder));

    struct settings *settings = destination_flags_settings(arguments, &captures, report);

    strings_free(&captures);
    if (!settings)
        return NULL;
    text_replace(&settings->state_dir, xasprintf("%s/state", folder));
    settings->retention_ms = 30 * DAY_MS;
    for (size_t i = 0; i < settings->destination_count; i++)
        settings->destinations[i].detail = arguments->quote ? DETAIL_LOG : DETAIL_FULL;
    set_route(&settings->routes[0], &arguments->operands, events);

    const char *terminal = add_terminal(settings);

    add_interactive_route(settings);

    /* With named jobs the collector stops on purpose, and says itself what goes wrong. */
    if (arguments->operands.count > 0) {
        settings->watches[0].stale_after_ms = 0;
        return settings;
    }

    struct route_settings *health = settings_add_section(settings, SECTION_ROUTE, "health");

    health->filter.events = EVENTS_HEALTH;
    strings_add(&health->to, terminal);
    return settings;
}
