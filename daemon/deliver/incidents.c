#include "daemon/deliver/incidents.h"

#include "common/model/incident.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/deliver/group.h"
#include "daemon/store/events.h"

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
