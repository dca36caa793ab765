#include "daemon/deliver/readers.h"

#include "common/base/text.h"
#include "daemon/deliver/unix_groups.h"
#include "daemon/route/job_scope.h"
#include "daemon/store/deliveries.h"

/* A destination through which jobs come to the readers: their own, or one that falls back on it. */
struct inlet {
    const struct destination_settings *destination;
    struct job_scope scope;
};

struct readers {
    struct cycle *cycle;
    const struct destination_settings *destination;
    const struct event *failure;
    struct inlet *inlets;
    size_t inlet_count;
};

static bool is_per_owner(const struct destination_settings *destination)
{
    return destination->type->grouping == GROUPING_PER_OWNER;
}

static void add_inlet(struct readers *readers, const struct destination_settings *destination)
{
    readers->inlets = array_grow(readers->inlets, readers->inlet_count, sizeof(struct inlet));
    readers->inlets[readers->inlet_count++] =
        (struct inlet){destination, job_scope_of(readers->cycle->settings, destination)};
}

/* Adds each destination that has had the failure, and falls back on that one. */
static void add_inlets_before(struct readers *readers, const struct destination_settings *fallback)
{
    struct cycle *cycle = readers->cycle;
    const struct settings *settings = cycle->settings;
    struct delivery delivery;

    for (const struct destination_settings *from = settings->destinations;
         from < settings->destinations + settings->destination_count; from++)
        if (from->fallback && strcasecmp(from->fallback, fallback->name) == 0 &&
            deliveries_find(cycle->store, readers->failure->sequence, from->name, &delivery,
                            &cycle->texts))
            add_inlet(readers, from);
}

struct readers *readers_create(struct cycle *cycle, const struct destination_settings *destination,
                               const struct event *failure, bool is_passed_on)
{
    struct readers *readers = xcalloc(1, sizeof(*readers));

    *readers = (struct readers){cycle, destination, .failure = failure};
    add_inlet(readers, destination);
    if (is_passed_on)
        add_inlets_before(readers, destination);
    return readers;
}

void readers_destroy(struct readers *readers)
{
    for (size_t i = 0; i < readers->inlet_count; i++)
        job_scope_free(&readers->inlets[i].scope);
    free(readers->inlets);
    free(readers);
}

/* Gives the event its owner's Unix groups. Returns false if a filter needs them, and they are not
 * known. */
static bool find_groups(const struct readers *readers, struct event *event, bool is_own)
{
    struct cycle *cycle = readers->cycle;

    if (!settings_name_group(cycle->settings, NULL) &&
        !(cycle->command_mutes && settings_name_group(cycle->command_mutes, NULL)))
        return true;
    if (is_own) {
        event->owner_groups = readers->failure->owner_groups;
        return true;
    }
    if (!event->snapshot.user)
        return false;

    const struct strings *names =
        unix_groups_find(cycle->unix_groups, event->snapshot.user, cycle->now_ms).names;

    if (names)
        event->owner_groups = strings_take(&cycle->texts, strings_join(names, ","));
    return names != NULL;
}

/* A mute of only some kinds of event does not keep the job from the destination. */
static bool is_muted(const struct cycle *cycle, struct event event, const char *destination)
{
    static const enum event_kind kinds[] = {EVENT_FAILED, EVENT_CANCELLED};

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        event.kind = kinds[i];
        if (!cycle_mutes(cycle, &event, destination))
            return false;
    }
    return true;
}

bool readers_may_know(const struct readers *readers, const struct seen_job *job)
{
    bool is_own = text_equal(job->snapshot.user, readers->failure->snapshot.user);

    if (is_per_owner(readers->destination))
        return is_own;

    struct event event = event_of_job(EVENT_STUCK, job->cluster, &job->snapshot, &job->job);

    if (!find_groups(readers, &event, is_own) ||
        is_muted(readers->cycle, event, readers->destination->name))
        return false;
    for (size_t i = 0; i < readers->inlet_count; i++) {
        const struct inlet *inlet = &readers->inlets[i];

        if ((is_own || !is_per_owner(inlet->destination)) && inlet->scope.is_routed &&
            job_scope_holds(&inlet->scope, &event) &&
            !is_muted(readers->cycle, event, inlet->destination->name))
            return true;
    }
    return false;
}
