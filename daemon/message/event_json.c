#include "daemon/message/event_json.h"

#include "common/base/json.h"
#include "common/model/activity.h"
#include "common/model/cause.h"
#include "common/model/job.h"
#include "common/model/launcher.h"
#include "daemon/message/alert.h"
#include "daemon/message/incident_alert.h"

static void set_number(json_t *object, const char *name, int64_t number)
{
    json_object_set_new(object, name, number_to_json(number));
}

/* A member that is no field of the snapshot follows the field that it belongs with, `name`. */
static void set_members_after(json_t *object, const char *name, const struct seen_job *seen)
{
    const char *previous = seen->job.previous_state;

    if (strcmp(name, "job_id") == 0) {
        json_set_text(object, "subject", NULL);
        json_object_set_new(object, "observed_at", time_to_json(seen->job.seen_at));
    } else if (strcmp(name, "state") == 0) {
        json_set_text(object, "previous_state", *previous ? previous : NULL);
    } else if (strcmp(name, "zone") == 0) {
        set_number(object, "wait_seconds", snapshot_wait_seconds(&seen->snapshot));
        set_number(object, "run_seconds", seen->snapshot.sample.run_seconds);
    } else if (strcmp(name, "memory_bytes") == 0) {
        set_number(object, "peak_memory_bytes", seen->job.peak_memory);
    } else if (strcmp(name, "cancelled_by") == 0) {
        set_number(object, "cpu_seconds", seen->job.cpu_seconds);
        set_number(object, "gpu_percent", activity_gpu_percent(&seen->job, seen->snapshot.gpus));
        set_number(object, "peak_gpu_memory_bytes", seen->job.peak_gpu_memory);
        set_number(object, "read_bytes", seen->job.read_bytes);
        set_number(object, "written_bytes", seen->job.written_bytes);
    }
}

static json_t *name_to_json(struct span name, bool minimal)
{
    if (minimal || !name.start)
        return json_null();
    return json_stringn(name.start, span_length(name));
}

static json_t *workflow_to_json(const struct snapshot *job, bool minimal)
{
    struct launch launch = launch_of(job);

    if (!launch.launcher)
        return json_null();
    return json_pack("{ss so so so}", "launcher", launch.launcher->id, "run",
                     name_to_json(launch.run, minimal), "step", name_to_json(launch.step, minimal),
                     "sample", name_to_json(launch.sample, minimal));
}

static void set_job(json_t *object, const struct seen_job *seen, bool minimal)
{
    struct snapshot without_arguments = seen->snapshot;
    const struct snapshot *job = &without_arguments;
    struct span path = snapshot_script(job);
    char *script = path.start ? xstrndup(path.start, span_length(path)) : NULL;

    without_arguments.command = script;
    json_set_text(object, "cluster", seen->cluster);
    for (size_t i = 0; i < snapshot_fields.count; i++) {
        const struct field_display *display = &snapshot_displays[i];
        const void *member = field_in(&snapshot_fields.items[i], job);

        if (!display->json)
            continue;
        if (minimal && display->hidden_by_minimal)
            json_set_text(object, display->json, NULL);
        else if (snapshot_fields.items[i].type == FIELD_TEXT)
            json_set_text(object, display->json, *(const char *const *)member);
        else if (display->is_flag && *(const int64_t *)member != UNKNOWN)
            json_object_set_new(object, display->json, json_boolean(*(const int64_t *)member));
        else
            set_number(object, display->json, *(const int64_t *)member);
        set_members_after(object, display->json, seen);
    }
    json_object_set_new(object, "workflow", workflow_to_json(&seen->snapshot, minimal));
    /* These members exist only for a component of a heterogeneous job. */
    if (job->het_job_id) {
        json_set_text(object, "het_job_id", job->het_job_id);
        json_set_text(object, "het_offset", job->het_offset);
    }
    free(script);
}

json_t *job_to_json(const struct seen_job *seen)
{
    json_t *object = json_object();

    set_job(object, seen, false);
    return object;
}

static json_t *links_to_json(const struct message *message)
{
    json_t *links = json_array();

    for (size_t i = 0; i < message->link_urls.count; i++)
        json_array_append_new(links, json_pack("{s:s, s:s}", "name", message->link_names.items[i],
                                               "url", message->link_urls.items[i]));
    return links;
}

static json_t *shown_facts(const char *stored, const struct event *event)
{
    struct facts facts = facts_read(stored, event->fact_access);

    return facts_to_json(&facts);
}

static json_t *excerpt_to_json(const char *excerpt)
{
    json_t *lines = json_array();

    for (struct span rest = span_of(excerpt); span_length(rest) > 0;) {
        struct span line = span_split(&rest, '\n');

        json_array_append_new(lines, json_stringn(line.start, span_length(line)));
    }
    return lines;
}

/* A stored cause has all its example's facts, and the template. The reader gets what they may see.
 */
static json_t *array_to_json(const struct event *event)
{
    json_t *object = array_outcome_to_json(event->tasks);

    for (size_t i = 0; i < event->tasks->cause_count; i++) {
        const struct array_cause *cause = &event->tasks->causes[i];
        json_t *item = json_array_get(json_object_get(object, "causes"), i);
        char *example = array_cause_example(cause, event->fact_access);

        json_set_text(item, "example", example);
        json_object_set_new(item, "facts", shown_facts(cause->facts, event));
        free(example);
    }
    return object;
}

json_t *event_to_json(const struct event *event, bool minimal)
{
    struct message message = alert_compose(event, minimal);
    char *summary = alert_summary(event, minimal);
    struct seen_job job = event_job(event);
    json_t *object = json_object();
    json_t *hints = json_array();

    for (size_t i = 0; i < message.advice.count; i++)
        json_array_append_new(hints, json_string(line_text(&message.advice.items[i])));
    for (size_t i = 0; i < message.hints.count; i++)
        json_array_append_new(hints, json_string(line_text(&message.hints.items[i])));
    json_set_text(object, "id", hash128_hex(&event->id).text);
    json_set_text(object, "event", event_kinds[event->kind].name);
    set_job(object, &job, minimal);
    /* These two keep the places that set_job gave them. */
    json_set_text(object, "subject", event_subject(event, minimal));
    json_object_set_new(object, "observed_at", time_to_json(event->observed_at));
    json_set_text(object, "cause", event_has_job(event) ? cause_of(event).id : NULL);
    json_object_set_new(object, "planned", json_boolean(event_is_planned(event)));
    if (event->tasks)
        json_object_set_new(object, "array", array_to_json(event));
    json_object_set_new(object, "facts", shown_facts(event->snapshot.log_facts, event));
    if (event->kind == EVENT_INCIDENT)
        incident_alert_add_to_json(object, event);
    else if (event->incident)
        json_object_set_new(object, "withdrawn", json_true());
    if (event->is_in_incident || event->causes_in_incident)
        json_object_set_new(object, "in_incident", json_true());
    if (event->shows_log_line) {
        json_set_text(object, "log_line", event->snapshot.log_line);
        json_object_set_new(object, "log_excerpt", excerpt_to_json(event->snapshot.log_excerpt));
    }
    json_set_text(object, "summary", summary);
    json_object_set_new(object, "hints", hints);
    if (message.link_urls.count > 0)
        json_object_set_new(object, "links", links_to_json(&message));
    free(summary);
    message_free(&message);
    return object;
}
