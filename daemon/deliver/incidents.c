#include "daemon/deliver/incidents.h"

#include "common/model/incident.h"
#include "common/model/workflow_outcome.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/deliver/group.h"
#include "daemon/deliver/workflow_summary.h"
#include "daemon/store/events.h"
#include "daemon/store/incidents.h"

#define WHY_WITHDRAWN "it was withdrawn, because an incident explains it"

/* Gives the delivery a message of its own, unless it has one. */
static struct stored_message isolate(struct cycle *cycle, struct delivery *delivery,
                                     int64_t old_message)
{
    struct stored_message old = {0};

    if (messages_load(cycle->store, old_message, delivery->destination, &old) && old.size == 1)
        return old;

    struct stored_message own = messages_create(cycle->store, delivery->destination);
    struct delivery_group group = groups_blank(GROUP_KIND_ALONE, delivery->destination);

    group.message = own.id;
    group_add(cycle, &group, delivery);
    if (old.size > 1)
        messages_measure(cycle->store, &old);
    return own;
}

static void drop_if_owed(struct cycle *cycle, int64_t sequence, const char *destination)
{
    struct delivery delivery;

    if (!deliveries_find(cycle->store, sequence, destination, &delivery, &cycle->texts))
        return;

    int64_t old_message = groups_load(cycle->store, delivery.group_id, &cycle->texts).message;

    if (old_message != UNKNOWN && messages_state(cycle->store, old_message) >= MESSAGE_FIRST_ENDED)
        return;

    struct stored_message message = isolate(cycle, &delivery, old_message);

    messages_note_answer(cycle->store, &message, WHY_WITHDRAWN, cycle->now);
    messages_end(cycle->store, &message, MESSAGE_DROPPED);
}

/* A program gets every event, so it gets this one too. */
static void withdraw(struct cycle *cycle, int64_t sequence, const struct event *incident)
{
    const struct settings *settings = cycle->settings;

    events_set_incident(cycle->store, sequence, incident->incident);
    for (size_t i = 0; i < settings->destination_count; i++)
        if (settings->destinations[i].type->grouping != GROUPING_NONE)
            drop_if_owed(cycle, sequence, settings->destinations[i].name);
}

void incidents_raise(struct cycle *cycle, const struct event *event, bool is_history)
{
    json_t *incident = incident_read(event);
    const char *suspect;
    json_t *node;

    json_object_foreach (json_object_get(incident, "cleared"), suspect, node)
        withdraw(cycle, events_find(cycle->store, suspect), event);
    json_decref(incident);

    bool is_new = event_ids_claim(cycle->store, &event->id);

    if (is_new && is_history) {
        events_add(cycle->store, event, false, NOTE_OF_HISTORY);
    } else if (is_new) {
        enqueue_event(cycle, event);
    } else {
        int64_t sequence = events_find(cycle->store, hash128_hex(&event->id).text);

        events_set_incident(cycle->store, sequence, event->incident);
        if (sequence != UNKNOWN && !is_history)
            enqueue_again(cycle, event, sequence);
    }
}

static void mark_job(struct cycle *cycle, struct event *event)
{
    struct shared_failure failure;

    if (!shared_failure_of(event, &failure))
        return;

    struct outbreaks outbreaks = incidents_outbreaks(cycle->store, event->cluster);

    event->is_in_incident = outbreaks_find(&outbreaks, &failure) != NULL;
    free(outbreaks.items);
}

/* The newest job of each step stands for the others. */
static void mark_steps(struct cycle *cycle, struct event *summary)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    const struct workflow workflow = {.cluster = summary->cluster};

    for (size_t i = 0; i < outcome.step_count; i++) {
        struct event *failure =
            workflow_summary_load_failure(cycle->store, &workflow, outcome.steps[i].newest_job);

        if (failure)
            mark_job(cycle, failure);
        if (failure && failure->is_in_incident)
            summary->causes_in_incident |= UINT64_C(1) << i;
        event_destroy(failure);
    }
    workflow_outcome_free(&outcome);
}

void incidents_mark(struct cycle *cycle, struct event *event)
{
    if (event->text.steps)
        mark_steps(cycle, event);
    else
        mark_job(cycle, event);
}
