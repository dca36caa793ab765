#include "common/model/incident.h"

#include "common/base/json.h"

json_t *incident_read(const struct event *event)
{
    return event->incident ? json_loads(event->incident, 0, NULL) : NULL;
}

bool incident_each_place(const struct event *event, incident_place_f *visit, const void *context)
{
    json_t *incident = incident_read(event);
    struct event one = *event;
    bool is_stopped = false;
    const char *key;
    json_t *place;
    json_t *unused;

    json_object_foreach (json_object_get(incident, "places"), key, place) {
        json_t *nodes = json_object_get(place, "nodes");

        one.subject = text_member(place, "cause");
        one.snapshot.partition = text_member(place, "partition");
        one.snapshot.nodes = NULL;
        if (json_object_size(nodes) == 0)
            is_stopped = is_stopped || visit(context, &one);
        json_object_foreach (nodes, one.snapshot.nodes, unused)
            is_stopped = is_stopped || visit(context, &one);
    }
    json_decref(incident);
    return is_stopped;
}
