#include "daemon/settings/doubts.h"

#include <fnmatch.h>

#include "common/base/text.h"
#include "common/model/snapshot.h"

void doubt_mute(struct place place, const struct mute_settings *mute)
{
    const struct filter *filter = &mute->filter;

    if (mute->until == UNKNOWN && filter->count == 0 && mute->to.count == 0 &&
        (filter->events & EVENTS_FAILURES) == EVENTS_FAILURES)
        problem_warning(place,
                        "this mute has no filter and no end, so it silences every failure for "
                        "ever; add a filter such as user, or until");
}

void doubt_metrics_file(struct place place, const char *path)
{
    if (path && fnmatch("*.prom", path, 0) != 0)
        problem_warning(
            place, "metrics_file does not end in .prom, so the node exporter will not read it");
}

void doubt_routes(struct place place, const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (event_kind_in(EVENT_FAILED, settings->routes[i].filter.events))
            return;
    problem_warning(place,
                    "failures go nowhere: no route has the event failed, or the group failures");
}
