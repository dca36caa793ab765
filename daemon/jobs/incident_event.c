/* common/model/incident.h describes what is written here. */
#include "daemon/jobs/incident_event.h"

#include <inttypes.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/model/hostlist.h"

static int compare_texts(const char *first, const char *second)
{
    return strcmp(first ? first : "", second ? second : "");
}

/* The order in which the failures were read must not show in the event. */
static int compare_failures(const void *first_item, const void *second_item)
{
    const struct shared_failure *first = first_item;
    const struct shared_failure *second = second_item;

    if (first->at != second->at)
        return first->at < second->at ? -1 : 1;
    return compare_texts(first->job_id, second->job_id);
}

/* Finds the object under `key`, or adds an empty one. */
static json_t *member_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static bool add_host_cb(void *set, const char *host)
{
    json_object_set_new(set, host, json_true());
    return false;
}

static void count_cause(json_t *causes, const struct shared_failure *failure)
{
    char *key = xasprintf("%s %s", failure->cause, failure->fact.text);
    json_t *cause = member_object(causes, key);

    if (json_object_size(cause) == 0) {
        json_set_text(cause, "id", failure->cause);
        json_set_text(cause, "name", failure->cause_name);
        if (failure->fact_kind >= 0 && failure->fact_kind < FACT_KIND_COUNT) {
            json_set_text(cause, "fact_kind", fact_kind_name((enum fact_kind)failure->fact_kind));
            json_set_text(cause, "fact", failure->fact.text);
        }
    }
    json_object_set_new(cause, "jobs", json_integer(MAX(number_member(cause, "jobs"), 0) + 1));
    free(key);
}

static void count_place(json_t *places, const struct shared_failure *failure)
{
    char *key = xasprintf("%s %s", failure->cause, failure->partition ? failure->partition : "");
    json_t *place = member_object(places, key);

    json_set_text(place, "cause", failure->cause);
    json_set_text(place, "partition", failure->partition);
    hostlist_each(failure->nodes, add_host_cb, member_object(place, "nodes"));
    free(key);
}

static json_t *sum_up(const struct failure_list *failures, const struct failure_list *blamed)
{
    json_t *incident = json_pack("{s:I}", "began", (json_int_t)failures->items[0].at);
    struct map jobs = {0};
    struct map owners = {0};

    json_set_text(incident, "zone", failures->items[0].zone);
    for (size_t i = 0; i < failures->count; i++) {
        const struct shared_failure *failure = &failures->items[i];

        count_place(member_object(incident, "places"), failure);
        /* A job may hang and then end, or fail in several runs. */
        if (map_find(&jobs, span_of(failure->job_id)))
            continue;
        map_get(&jobs, span_of(failure->job_id), 0);
        map_get(&owners, span_of(failure->owner), 0);
        count_cause(member_object(incident, "causes"), failure);
    }
    for (size_t i = 0; i < blamed->count; i++)
        json_set_text(member_object(incident, "cleared"), blamed->items[i].suspect,
                      blamed->items[i].nodes);
    json_object_set_new(incident, "jobs", json_integer((json_int_t)map_count(&jobs)));
    json_object_set_new(incident, "owners", json_integer((json_int_t)map_count(&owners)));
    map_free(&jobs);
    map_free(&owners);
    return incident;
}

struct event *incident_event_create(const char *cluster, int64_t incident,
                                    struct failure_list *failures,
                                    const struct failure_list *blamed)
{
    if (failures->count == 0)
        return NULL;
    qsort(failures->items, failures->count, sizeof(*failures->items), compare_failures);

    json_t *object = sum_up(failures, blamed);
    char *text = json_dumps(object, JSON_COMPACT);
    struct event event =
        event_of_subject(EVENT_INCIDENT, cluster, "", label_printf("%" PRId64, incident).text);

    event.subject = failures->items[0].cause;
    event.incident = text;

    struct event *copy = event_copy(&event);

    free(text);
    json_decref(object);
    return copy;
}
