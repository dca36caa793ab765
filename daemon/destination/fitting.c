#include "daemon/destination/fitting.h"

enum {
    /* Trials grow from here, so that a storm is never rendered with all of its ids. */
    FIRST_TRIAL = 32,
    TRIAL_GROWTH = 8,
    /* Events that would take more messages than this are a storm. */
    MOST_MESSAGES = 5,
};

/* Renders the first `count` events. Replaces the fit's request, and returns true, if the service
 * has room for them or `must_fit` is set. */
static bool try_first(const struct destination_type *type, const struct post *post, size_t count,
                      bool must_fit, struct fit *fit)
{
    struct post part = *post;
    bool is_cut = false;

    part.events = &(struct event_list){post->events->items, count};
    part.is_cut = &is_cut;

    struct request request = type->render(&part);

    if (is_cut && !must_fit) {
        request_free(&request);
        return false;
    }
    request_free(&fit->request);
    fit->request = request;
    fit->kept = count;
    return true;
}

/* Only a job's id can be left to `jobherald history`. */
static bool may_be_counted(const struct event *event)
{
    return event_has_job(event) && !event->tasks && event->blocked.count == 0;
}

static int urgency_of(const struct event *event)
{
    if (!may_be_counted(event))
        return 0;
    return event_kind_in(event->kind, EVENTS_FAILURES) ? 1 : 2;
}

static int compare_urgency(const void *first_item, const void *second_item)
{
    const struct event *first = *(const struct event *const *)first_item;
    const struct event *second = *(const struct event *const *)second_item;
    int order = urgency_of(first) - urgency_of(second);

    if (order != 0)
        return order;
    return first->sequence > second->sequence ? 1 : -1;
}

/* Finds how many of the events fit in one message, to within an eighth. */
static void search(const struct destination_type *type, const struct post *post, struct fit *fit)
{
    size_t all = post->events->count;
    size_t too_many = MIN(all, FIRST_TRIAL);

    while (try_first(type, post, too_many, false, fit) && too_many < all)
        too_many = MIN(all, too_many * TRIAL_GROWTH);
    while (too_many > fit->kept + fit->kept / 8 + 1) {
        size_t middle = (fit->kept + too_many) / 2;

        if (!try_first(type, post, middle, false, fit))
            too_many = middle;
    }
}

/* The counts and the command that lists the rest need room too. Leaves the fit as it is if the
 * events that must be named leave none. */
static void try_as_storm(const struct destination_type *type, const struct post *post,
                         struct fit *fit)
{
    const struct event_list *events = post->events;

    for (size_t named = fit->kept * 2 / 3; named > 0 && !fit->is_storm; named /= 2) {
        if (!may_be_counted(events->items[named]))
            break;
        for (size_t i = named; i < events->count; i++)
            events->items[i]->is_counted = true;
        fit->is_storm = try_first(type, post, events->count, false, fit);
    }
}

/* Returns true if any of the events is a workflow's summary. */
static bool shorten_summaries(const struct event_list *events)
{
    bool has_any = false;

    for (size_t i = 0; i < events->count; i++) {
        events->items[i]->is_brief = events->items[i]->text.steps != NULL;
        has_any |= events->items[i]->is_brief;
    }
    return has_any;
}

struct fit fitting_render(const struct destination_type *type, const struct post *post)
{
    const struct event_list *events = post->events;
    struct fit fit = {0};

    if (type->rules.grouping == GROUPING_NONE) {
        try_first(type, post, events->count, true, &fit);
        return fit;
    }
    qsort(events->items, events->count, sizeof(*events->items), compare_urgency);
    search(type, post, &fit);
    if (fit.kept < events->count && shorten_summaries(events)) {
        fit.kept = 0;
        search(type, post, &fit);
    }
    if (fit.kept == 0) {
        /* An alert names its job however it is cut. A summary must leave its lists out. */
        fit.is_storm = events->items[0]->is_counted = events->items[0]->tasks != NULL;
        try_first(type, post, 1, true, &fit);
    } else if (events->count > fit.kept * MOST_MESSAGES) {
        try_as_storm(type, post, &fit);
    }
    return fit;
}
