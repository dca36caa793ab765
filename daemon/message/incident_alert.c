#include "daemon/message/incident_alert.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/cause_words.h"
#include "common/model/incident.h"
#include "common/model/shared_failure.h"
#include "common/model/workflow_outcome.h"
#include "daemon/message/event_lists.h"
#include "daemon/message/message.h"

enum {
    MAX_CAUSES_IN_TITLE = 2,
    MAX_PARTITIONS_BYTES = 300,
    MAX_JSON_NODES_BYTES = 8000,
};

static bool shows_fact(const json_t *cause, const struct event *event)
{
    return text_member(cause, "fact") && event->fact_access != FACTS_NONE;
}

/* The caller frees the result. */
static char *name_of(const json_t *cause, const struct event *event)
{
    struct label name = short_label(text_member(cause, "name"), MAX_WORD_BYTES);

    if (!name.text[0])
        name = words_of_id(text_member(cause, "id"));
    if (shows_fact(cause, event))
        return xasprintf("%s (%s)", name.text, text_member(cause, "fact"));
    return xstrdup(name.text);
}

char *incident_alert_causes(const struct event *event)
{
    json_t *incident = incident_read(event);
    struct strings names = {0};
    struct buffer out = {0};
    const char *key;
    json_t *cause;

    json_object_foreach (json_object_get(incident, "causes"), key, cause) {
        char *name = name_of(cause, event);

        if (strings_add_new(&names, name) && names.count <= MAX_CAUSES_IN_TITLE)
            buffer_add_item(&out, " and ", name);
        free(name);
    }
    if (names.count > MAX_CAUSES_IN_TITLE)
        buffer_add(&out, ", among others");
    strings_free(&names);
    json_decref(incident);
    return buffer_take(&out);
}

/* The caller empties the result. */
static struct ranges nodes_of(json_t *incident)
{
    struct ranges nodes = {0};
    const char *key;
    const char *node;
    json_t *place;
    json_t *unused;

    json_object_foreach (json_object_get(incident, "places"), key, place)
        json_object_foreach (json_object_get(place, "nodes"), node, unused)
            ranges_add(&nodes, short_label(node, MAX_NAME_BYTES).text, true);
    return nodes;
}

/* Sets `count`. The caller frees the result. */
static char *list_nodes(struct ranges nodes, size_t max_bytes, int64_t *count)
{
    struct buffer list = {0};

    *count = (int64_t)ranges_count(&nodes);
    ranges_write(&nodes, &list, max_bytes);
    return buffer_take(&list);
}

static struct ranges cleared_nodes_of(json_t *incident)
{
    struct ranges nodes = {0};
    const char *id;
    json_t *node;

    json_object_foreach (json_object_get(incident, "cleared"), id, node)
        ranges_add(&nodes, short_label(json_string_value(node), MAX_NAME_BYTES).text, true);
    return nodes;
}

/* A job that is held lists each partition that it may run in. */
static struct strings partitions_of(json_t *incident)
{
    struct strings listed = {0};
    struct strings partitions = {0};
    const char *key;
    json_t *place;

    json_object_foreach (json_object_get(incident, "places"), key, place)
        if (text_member(place, "partition"))
            strings_add_split(&listed, text_member(place, "partition"));
    for (size_t i = 0; i < listed.count; i++)
        strings_add_new(&partitions, short_label(listed.items[i], MAX_WORD_BYTES).text);
    strings_free(&listed);
    return partitions;
}

char *incident_alert_summary(const struct event *event)
{
    json_t *incident = incident_read(event);
    char *causes = incident_alert_causes(event);
    int64_t node_count;

    free(list_nodes(nodes_of(incident), MAX_NODES_BYTES, &node_count));

    char *summary =
        xasprintf("%s: %" PRId64 " jobs of %" PRId64 " owners on %" PRId64 " nodes", causes,
                  number_member(incident, "jobs"), number_member(incident, "owners"), node_count);

    free(causes);
    json_decref(incident);
    return summary;
}

static void add_causes(struct lines *hints, json_t *causes, const struct event *event)
{
    struct strings advices = {0};
    struct line counts = {0};
    const char *key;
    json_t *cause;

    json_object_foreach (causes, key, cause) {
        const char *advice = shared_cause_find(text_member(cause, "id"))->advice;
        char *name = name_of(cause, event);

        if (advice && strings_add_new(&advices, advice))
            lines_add(hints, AS_OURS("%s"), advice);
        line_printf_item(&counts, ", ", "%" PRId64 " x %s", number_member(cause, "jobs"), name);
        free(name);
    }
    if (json_object_size(causes) > 1)
        lines_take(hints, &counts);
    line_free(&counts);
    strings_free(&advices);
}

static void add_places(struct lines *hints, json_t *incident)
{
    struct strings partitions = partitions_of(incident);
    char *list = strings_join(&partitions, ", ");
    char *short_list = text_harmless(list, MAX_PARTITIONS_BYTES);
    int64_t node_count;
    char *nodes = list_nodes(nodes_of(incident), MAX_NODES_BYTES, &node_count);

    if (partitions.count > 0)
        lines_add(hints, "Partition" AS_OURS("%s") ": %s", text_plural((int64_t)partitions.count),
                  short_list);
    lines_add(hints, "Nodes: %s", nodes);
    free(nodes);
    free(short_list);
    free(list);
    strings_free(&partitions);
}

void incident_alert_add_hints(struct lines *hints, const struct event *event)
{
    json_t *incident = incident_read(event);
    struct label zone = zone_suffix(&(struct snapshot){.zone = text_member(incident, "zone")});
    int64_t cleared_count;
    char *cleared = list_nodes(cleared_nodes_of(incident), MAX_NODES_BYTES, &cleared_count);

    lines_add(hints, "It began at %s%s, and more jobs may fail.",
              civil_label(number_member(incident, "began")).text, zone.text);
    add_causes(hints, json_object_get(incident, "causes"), event);
    if (cleared_count > 0)
        lines_add(hints, "%s looked suspect at first, but " AS_OURS("%s") " probably not at fault.",
                  cleared, cleared_count == 1 ? "is" : "are");
    add_places(hints, incident);
    free(cleared);
    json_decref(incident);
}

/* A host list as Slurm writes one, or null. */
static json_t *nodes_to_json(struct ranges nodes, int64_t *count)
{
    char *list = list_nodes(nodes, MAX_JSON_NODES_BYTES, count);

    for (char *comma = list; (comma = strstr(comma, ", "));)
        memmove(comma + 1, comma + 2, strlen(comma + 2) + 1);

    json_t *json = text_to_json(*count > 0 ? list : NULL);

    free(list);
    return json;
}

static json_t *causes_to_json(json_t *causes, const struct event *event)
{
    json_t *list = json_array();
    const char *key;
    json_t *cause;

    json_object_foreach (causes, key, cause) {
        json_t *facts = json_object();

        if (shows_fact(cause, event))
            json_set_text(facts, text_member(cause, "fact_kind"), text_member(cause, "fact"));
        json_array_append_new(list,
                              json_pack("{s:O, s:O, s:o}", "id", json_object_get(cause, "id"),
                                        "jobs", json_object_get(cause, "jobs"), "facts", facts));
    }
    return list;
}

void incident_alert_add_to_json(json_t *object, const struct event *event)
{
    json_t *incident = incident_read(event);
    json_t *causes = causes_to_json(json_object_get(incident, "causes"), event);
    struct strings partitions = partitions_of(incident);
    char *partition_list = strings_join(&partitions, ",");
    struct label began = civil_label(number_member(incident, "began"));
    int64_t node_count;
    int64_t cleared_count;

    began.text[strcspn(began.text, " ")] = 'T';
    json_set_text(object, "cause", event->subject);
    json_object_set(object, "facts", json_object_get(json_array_get(causes, 0), "facts"));
    json_set_text(object, "partition", partitions.count > 0 ? partition_list : NULL);
    json_object_set_new(object, "nodes", nodes_to_json(nodes_of(incident), &node_count));
    json_set_text(object, "zone", text_member(incident, "zone"));
    json_object_set_new(object, "incident",
                        json_pack("{s:s, s:I, s:I, s:I, s:o, s:o}", "began_at", began.text, "jobs",
                                  (json_int_t)number_member(incident, "jobs"), "owners",
                                  (json_int_t)number_member(incident, "owners"), "nodes",
                                  (json_int_t)node_count, "causes", causes, "cleared_nodes",
                                  nodes_to_json(cleared_nodes_of(incident), &cleared_count)));
    free(partition_list);
    strings_free(&partitions);
    json_decref(incident);
}

static void add_others_hit(struct lines *hints, struct strings *names)
{
    char *list = strings_join(names, ", ");

    if (names->count > 0)
        lines_add(hints,
                  "Other people's jobs were hit too (%s), so the fault is probably the cluster's.",
                  list);
    free(list);
    strings_free(names);
}

void incident_alert_add_for_digest(struct lines *hints, const struct event_list *events)
{
    struct strings names = {0};

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];
        struct cause cause = event->is_in_incident ? cause_of(event) : (struct cause){0};

        /* The name of a hung job's cause says that it hung, too. */
        if (cause.from_log)
            cause_words_fill("{log_name}", event, cause.name.text, sizeof(cause.name.text));
        if (event->is_in_incident)
            strings_add_new(&names, cause.name.text);
    }
    add_others_hit(hints, &names);
}

void incident_alert_add_for_tasks(struct lines *hints, const struct event *summary)
{
    struct strings names = {0};

    for (size_t i = 0; i < summary->tasks->cause_count; i++)
        if (summary->causes_in_incident & (UINT64_C(1) << i))
            strings_add_new(&names,
                            short_label(summary->tasks->causes[i].name, MAX_WORD_BYTES).text);
    add_others_hit(hints, &names);
}

void incident_alert_add_for_steps(struct lines *hints, const struct event *summary)
{
    struct workflow_outcome outcome = workflow_outcome_read(summary->text.steps);
    struct strings names = {0};

    for (size_t i = 0; i < outcome.step_count; i++)
        if (summary->causes_in_incident & (UINT64_C(1) << i))
            strings_add_new(&names, short_label(outcome.steps[i].cause, MAX_WORD_BYTES).text);
    add_others_hit(hints, &names);
    workflow_outcome_free(&outcome);
}
