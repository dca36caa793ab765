#include "daemon/settings/doubts.h"

#include <fnmatch.h>

#include "common/base/text.h"
#include "common/model/snapshot.h"

static bool matches_an_exit_code(const char *glob)
{
    for (int code = 0; code <= UINT8_MAX; code++)
        if (fnmatch(glob, label_printf("%d", code).text, 0) == 0)
            return true;
    return false;
}

/* Why no job can match, or NULL. */
static const char *why_no_match(const char *key, const char *glob)
{
    if (span_in_list(span_of(key), "from,previous_state"))
        return slurm_state_any_matches(glob)
                   ? NULL
                   : "it takes the state before the event, such as RUNNING, and no date";
    if (strcmp(key, "exit_code") == 0)
        return matches_an_exit_code(glob) ? NULL : "an exit code is a number from 0 to 255";
    if (strcmp(key, "work_dir") == 0 && !strchr("/*?[", glob[0]))
        return "it is compared with a whole path, so start it with / or *";
    if (span_in_list(span_of(key), "name,cluster,group,comment,command,work_dir"))
        return NULL;
    if (strcmp(key, "user") == 0 && (glob[0] == '@' || glob[0] == '%'))
        return "user takes logins, and no groups; there is a key group";
    return strpbrk(glob, " \t") ? "it holds a space; put commas between the items" : NULL;
}

void doubt_filter_item(const struct setting_value *value, const char *item)
{
    const char *why = why_no_match(value->setting->name, item + (item[0] == '!'));

    if (why)
        problem_warning(value->place, "%s has an item%s that never matches: %s",
                        value->setting->name, problem_quote(item).text, why);
}

static bool has_filter(const struct mute_settings *mute)
{
    FOR_EACH_SETTING (key, SECTION_MUTE)
        if ((key->type == SETTING_GLOBS || key->type == SETTING_HOSTS) &&
            ((const struct strings *)((const char *)mute + key->offset))->count > 0)
            return true;
    return false;
}

void doubt_mute(struct place place, const struct mute_settings *mute)
{
    const struct filter *filter = &mute->filter;

    if (mute->until == UNKNOWN && !has_filter(mute) && filter->min_runtime_ms == 0 &&
        filter->interactive == INTERACTIVE_ANY && mute->to.count == 0 &&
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
