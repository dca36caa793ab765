#include "message/event_json.h"

#include "common/calendar.h"
#include "common/text.h"
#include "message/message.h"

enum {
    MAX_VALUE_BYTES = 8192 /* twice the longest path */
};

/* jansson would leave out a member that is not UTF-8, without a word. */
static json_t *text_to_json(const char *text)
{
    struct buffer valid = {0};

    if (!text)
        return json_null();
    text_add_repaired(&valid, span_of(text));

    json_t *value =
        json_stringn(buffer_text(&valid), text_fit(buffer_text(&valid), MAX_VALUE_BYTES));

    buffer_free(&valid);
    return value;
}

static void set_text(json_t *object, const char *name, const char *text)
{
    json_object_set_new(object, name, text_to_json(text));
}

static void set_number(json_t *object, const char *name, int64_t number)
{
    json_object_set_new(object, name, number < 0 ? json_null() : json_integer(number));
}

static void set_job(json_t *object, const struct event *event, bool minimal)
{
    const struct snapshot *job = &event->snapshot;
    const char *previous = event->job.previous_state;
    bool hide_subject = minimal && event->subject && strchr(event->subject, '/');

    set_text(object, "cluster", event->cluster);
    set_text(object, "job_id", job->job_id);
    set_text(object, "subject", hide_subject ? NULL : event->subject);
    set_text(object, "observed_at",
             event->observed_at < 0 ? NULL : utc_label(event->observed_at).text);
    set_text(object, "array_job_id", job->array_job_id);
    set_text(object, "array_task_id", job->array_task_id);
    set_number(object, "restarts", job->restarts);
    set_text(object, "name", minimal ? NULL : job->name);
    set_text(object, "user", job->user);
    set_text(object, "account", job->account);
    set_text(object, "partition", job->partition);
    set_text(object, "qos", job->qos);
    set_text(object, "nodes", job->nodes);
    set_text(object, "state", job->state);
    set_text(object, "previous_state", *previous ? previous : NULL);
    set_text(object, "reason", text_equal(job->reason, "None") ? NULL : job->reason);
    set_number(object, "exit_code", job->exit_code);
    set_number(object, "signal", job->signal);
    set_text(object, "submitted_at", job->submitted_at);
    set_text(object, "started_at", job->started_at);
    set_text(object, "ended_at", job->ended_at);
    set_text(object, "zone", job->zone);
    set_number(object, "wait_seconds", snapshot_wait_seconds(job));
    set_number(object, "run_seconds", job->sample.run_seconds);
    set_number(object, "limit_seconds", job->limit_seconds);
    set_number(object, "cpus", job->cpus);
    set_number(object, "gpus", job->gpus);
    set_number(object, "memory_bytes", job->memory_bytes);
    set_number(object, "peak_memory_bytes", event->job.peak_memory);
    set_text(object, "command", minimal ? NULL : job->command);
    set_text(object, "work_dir", minimal ? NULL : job->work_dir);
    set_text(object, "stdout", minimal ? NULL : job->std_out);
    set_text(object, "stderr", minimal ? NULL : job->std_err);
    /* Only a component has these, so every other object has the documented fields alone. */
    if (job->het_job_id) {
        set_text(object, "het_job_id", job->het_job_id);
        set_text(object, "het_offset", job->het_offset);
    }
}

json_t *job_to_json(const struct event *event)
{
    json_t *object = json_object();

    set_job(object, event, false);
    return object;
}

json_t *event_to_json(const struct event *event, bool minimal)
{
    struct message message = message_of_event(event, minimal);
    char *summary = event_summary(event, minimal);
    json_t *object = json_object();
    json_t *hints = json_array();

    for (size_t i = 0; i < message.hints.count; i++)
        json_array_append_new(hints, json_string(message.hints.items[i]));
    set_text(object, "id", hash128_hex(&event->id).text);
    set_text(object, "event", event_kinds[event->kind].name);
    set_job(object, event, minimal);
    set_text(object, "summary", summary);
    json_object_set_new(object, "hints", hints);
    free(summary);
    message_free(&message);
    return object;
}
