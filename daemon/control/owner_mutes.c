#include "daemon/control/owner_mutes.h"

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"

enum {
    MAX_MUTES_SHOWN = 8
};

static const struct event *first_job_covered(const struct mute_settings *mute,
                                             const struct event_list *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (filter_passes(&mute->filter, FILTER_JOB, jobs->items[i]))
            return jobs->items[i];
    return NULL;
}

/* The owner's destinations that the mute names. The caller frees the list. */
static struct strings destinations_muted(const struct settings *settings,
                                         const struct mute_settings *mute, const struct event *job,
                                         struct ways ways)
{
    struct strings names = {0};

    for (size_t i = 0; i < ways.count; i++) {
        const struct destination_settings *destination = ways.items[i].destination;

        if (route_names_destination(settings, &mute->to, job, destination) &&
            !strings_contain(&names, destination->name))
            strings_add(&names, destination->name);
    }
    return names;
}

static json_t *mute_to_json(const struct mute_settings *mute, const struct strings *destinations)
{
    char *to = strings_join(destinations, ", ");
    struct buffer events = {0};
    struct buffer only = {0};

    if ((EVENTS_OWNED & ~mute->filter.events) == 0)
        buffer_add(&events, "all");
    else
        event_set_write(&events, mute->filter.events);
    /* Its lists may hold the names and paths of other people's jobs. */
    filter_describe(&mute->filter, FILTER_OWNER, FILTER_OUTCOME, true, &only);

    json_t *object = json_pack("{so so so so}", "events", line_to_json(buffer_text(&events)), "to",
                               line_to_json(to), "only", line_to_json(buffer_text(&only)), "until",
                               time_to_json(mute->until));

    free(to);
    buffer_free(&events);
    buffer_free(&only);
    return object;
}

json_t *owner_mutes_to_json(const struct router *router, const struct event_list *jobs,
                            struct ways ways)
{
    const struct settings *sources[] = {router->settings, router->command_mutes};
    json_t *list = json_array();

    for (size_t source = 0; source < ARRAY_SIZE(sources); source++) {
        for (size_t i = 0; sources[source] && i < sources[source]->mute_count; i++) {
            const struct mute_settings *mute = &sources[source]->mutes[i];
            const struct event *job = first_job_covered(mute, jobs);

            if (!job || !(mute->filter.events & EVENTS_OWNED) || router->now < mute->starts ||
                (mute->until != UNKNOWN && router->now >= mute->until))
                continue;

            struct strings destinations = destinations_muted(router->settings, mute, job, ways);

            if (mute->to.count == 0 || destinations.count > 0)
                json_array_append_new(list, mute_to_json(mute, &destinations));
            strings_free(&destinations);
        }
    }
    return list;
}

void owner_mutes_print(struct call *call, const json_t *mutes)
{
    for (size_t i = 0; i < MIN(json_array_size(mutes), MAX_MUTES_SHOWN); i++) {
        const json_t *mute = json_array_get(mutes, i);
        const char *events = text_member(mute, "events");
        struct buffer line = {0};

        buffer_add(&line, "Muted");
        if (time_member(mute, "until") != UNKNOWN)
            buffer_printf(&line, " until %s", local_label(time_member(mute, "until")).text);
        buffer_printf(&line, ": %s", text_equal(events, "all") ? "all events" : events);
        if (text_member(mute, "to"))
            buffer_printf(&line, ", at %s", text_member(mute, "to"));
        if (text_member(mute, "only"))
            buffer_printf(&line, ", for %s", text_member(mute, "only"));
        call_print(call, "%s.", buffer_text(&line));
        buffer_free(&line);
    }
    if (json_array_size(mutes) > MAX_MUTES_SHOWN)
        call_print(call, "--json lists %zu more mutes.", json_array_size(mutes) - MAX_MUTES_SHOWN);
}
