#include "daemon/deliver/current_cycle.h"

#include "daemon/route/route.h"
#include "daemon/store/destinations.h"

enum grouping cycle_grouping_of(const struct cycle *cycle, const char *destination)
{
    const struct destination_settings *found =
        settings_find_destination(cycle->settings, destination);

    if (found)
        return found->type->grouping;
    return (enum grouping)destinations_load(cycle->store, destination).grouping;
}

bool cycle_mutes(const struct cycle *cycle, const struct event *event, const char *destination)
{
    struct router router = {cycle->settings, cycle->now, .command_mutes = cycle->command_mutes};

    return route_is_muted(&router, event, settings_find_destination(cycle->settings, destination));
}

bool cycle_mutes_as_failure(const struct cycle *cycle, const struct event *summary,
                            const char *destination)
{
    struct event failure = *summary;

    failure.kind = EVENT_FAILED;
    return cycle_mutes(cycle, &failure, destination);
}

void cycle_end(struct cycle *cycle, bool committed)
{
    for (int priority = LOG_INFO; priority >= LOG_ERR; priority--) {
        for (size_t i = 0; committed && i < cycle->log[priority].count; i++)
            log_line(priority, "%s", cycle->log[priority].items[i]);
        strings_free(&cycle->log[priority]);
    }
    strings_free(&cycle->texts);
}
