#include "inspect/explain.h"

#include "common/calendar.h"
#include "common/json.h"
#include "common/text.h"
#include "message/alert.h"
#include "message/event_json.h"
#include "message/line.h"
#include "model/cause.h"
#include "model/task_list.h"
#include "store/arrays.h"
#include "store/cursors.h"
#include "store/destinations.h"
#include "store/jobs.h"
#include "store/meta.h"
#include "store/outbox.h"
#include "store/watches.h"

enum {
    FILES_BLAMED = 3
};

struct label_parts {
    struct label id;
    char separator; /* '_', '+' or 0 */
    int64_t part;
};

static bool split_label(const char *label, struct label_parts *parts)
{
    struct span rest = span_of(label);

    *parts = (struct label_parts){.part = UNKNOWN};
    if (span_take_number(&rest) == UNKNOWN)
        return false;
    parts->id = label_printf("%.*s", (int)(rest.start - label), label);
    parts->separator = *rest.start;
    if (span_take_byte(&rest, '_') || span_take_byte(&rest, '+'))
        parts->part = span_number(rest);
    return !parts->separator || parts->part != UNKNOWN;
}

bool explain_label_is_valid(const char *label)
{
    struct label_parts parts;

    return split_label(label, &parts);
}

static bool is_named(const struct snapshot *job, const struct label_parts *parts)
{
    if (parts->separator == '_')
        return text_equal(job->array_job_id, parts->id.text) &&
               task_list_holds(job->array_task_id, parts->part);
    if (parts->separator == '+')
        return text_equal(job->het_job_id, parts->id.text) &&
               span_number(span_of(job->het_offset)) == parts->part;
    return true;
}

/* Rows on their way into `list`. */
struct collection {
    struct store *store;
    json_t *list;
    const void *wanted;
};

json_t *explain_delivery(const struct stored_delivery *delivery)
{
    return json_pack(
        "{so so so so so so sI sI sb}", "message", line_to_json(delivery->message), "destination",
        line_to_json(delivery->destination), "route", line_to_json(delivery->route), "fate",
        line_to_json(delivery->fate), "answer", line_to_json(delivery->answer), "answered_at",
        time_to_json(delivery->answered_at), "attempts", (json_int_t)delivery->attempts,
        "shared_with", (json_int_t)MAX(delivery->shared_with, 0), "grouped", delivery->grouped);
}

static void teller_cb(void *object, const struct event *event,
                      const struct stored_delivery *delivery)
{
    json_t *teller = explain_delivery(delivery);
    char *summary = alert_summary(event, false);

    json_set_text(teller, "id", hash128_hex(&event->id).text);
    json_set_text(teller, "event", event_kinds[event->kind].name);
    json_object_set_new(teller, "summary", line_to_json(summary));
    json_object_set_new(object, "told_by", teller);
    free(summary);
}

/* An event that was never tried may wait behind one that is being refused. */
static void delivery_cb(void *context, const struct event *event,
                        const struct stored_delivery *delivery)
{
    const struct collection *deliveries = context;
    struct destination_state state = destinations_load(deliveries->store, delivery->destination);
    bool held_up = text_equal(delivery->fate, FATE_QUEUED) &&
                   (state.blocked || state.failures > 0 || !state.configured);
    char *why = !state.configured
                    ? xstrdup("The destination was removed from the settings.")
                    : xasprintf("The destination is %s: %s. %s",
                                state.blocked ? "blocked" : "failing", state.answer, state.remedy);
    json_t *object = explain_delivery(delivery);

    (void)event;
    if (delivery->told_by != UNKNOWN)
        deliveries_find(deliveries->store, delivery->told_by, delivery->destination, teller_cb,
                        object);
    json_object_set_new(object, "held_up", line_to_json(held_up ? why : NULL));
    json_array_append_new(deliveries->list, object);
    free(why);
}

static void event_cb(void *context, const struct stored_event *stored)
{
    const struct collection *events = context;
    json_t *event = event_to_json(&stored->event, false);
    struct collection deliveries = {events->store, json_array(), NULL};

    deliveries_of_event(events->store, stored, delivery_cb, &deliveries);
    json_object_set_new(event, "why_none",
                        long_line_to_json(stored->is_told ? NULL : stored->skipped));
    json_object_set_new(event, "skipped",
                        long_line_to_json(stored->is_told ? stored->skipped : NULL));
    json_object_set_new(event, "cause_name", line_to_json(cause_of(&stored->event).name.text));
    json_object_set_new(event, "deliveries", deliveries.list);
    json_array_append_new(events->list, event);
}

static void step_cb(void *list, const struct timeline_step *step)
{
    json_t *captured =
        line_to_json(step->captured_at == UNKNOWN ? NULL : civil_label(step->captured_at).text);

    json_array_append_new(
        list, json_pack("{so so so so so so}", "observed_at", time_to_json(step->observed_at),
                        "captured_at", captured, "zone", line_to_json(step->zone), "restarts",
                        number_to_json(step->restarts), "state", line_to_json(step->state),
                        "reason", line_to_json(step->reason)));
}

static void job_cb(void *context, const struct event *job, const char *file)
{
    const struct collection *jobs = context;

    if (!is_named(&job->snapshot, jobs->wanted))
        return;
    struct collection events = {jobs->store, json_array(), NULL};
    json_t *timeline = json_array();

    jobs_timeline(jobs->store, job, step_cb, timeline);
    events_of_job(jobs->store, job, event_cb, &events);
    json_array_append_new(jobs->list, json_pack("{so sb so so so so so}", "title",
                                                line_to_json(job_title(&job->snapshot).text),
                                                "held", snapshot_is_held(&job->snapshot), "label",
                                                line_to_json(snapshot_label(&job->snapshot).text),
                                                "job", job_to_json(job), "file", line_to_json(file),
                                                "timeline", timeline, "events", events.list));
}

json_t *explain_job(struct store *store, const char *label)
{
    struct label_parts parts;
    struct collection jobs = {store, json_array(), &parts};

    if (split_label(label, &parts))
        jobs_with_id(store, parts.id.text, job_cb, &jobs);
    return jobs.list;
}

static void file_problem_cb(void *reasons, const char *path, const char *problem)
{
    json_add_line(reasons, "The file %s could not be used: %s.", path, problem);
}

static void watch_cb(void *context, const struct watch_status *watch)
{
    const struct collection *reasons = context;

    cursors_with_problems(reasons->store, watch->source, reasons->wanted, FILES_BLAMED,
                          file_problem_cb, reasons->list);
    if (watch->problem)
        json_add_line(reasons->list, "Watch %s is blind: %s.", watch->name, watch->problem);
    else if (!watch->caught_up)
        json_add_line(reasons->list, "Watch %s has not caught up yet.", watch->name);
    else
        json_add_line(reasons->list,
                      "No capture of it was written to %s (last capture: %s), or its file's "
                      "name does not match the pattern of watch %s.",
                      watch->directory,
                      watch->last_capture_at == UNKNOWN ? "never"
                                                        : local_label(watch->last_capture_at).text,
                      watch->name);
}

json_t *explain_unknown(struct store *store, const char *label, bool running)
{
    struct label_parts parts;
    struct collection reasons = {store, json_array(), parts.id.text};
    int64_t retention_ms = meta_get_number(store, META_RETENTION_MS, 0);

    split_label(label, &parts);
    if (!running)
        json_add_line(reasons.list, "The daemon is not running.");
    watches_each(store, watch_cb, &reasons);
    if (parts.separator)
        json_add_line(reasons.list, "Its captures have no JobId line, and so no array or "
                                    "component id: ask by the plain job id.");
    json_add_line(reasons.list, "It ended more than %s ago, and retention has removed it.",
                  duration_label(retention_ms / SECOND_MS).text);
    return reasons.list;
}

char *explain_failed_tasks(struct store *store, const char *array_id, struct error *err)
{
    struct strings clusters = arrays_clusters(store, array_id);
    char *list = NULL;

    if (clusters.count == 1) {
        struct array_tally tally = arrays_tally(store, clusters.items[0], array_id);
        struct event *task = arrays_any_task(store, clusters.items[0], array_id);

        list = array_tally_to_resubmit(&tally, task ? task->snapshot.array_throttle : UNKNOWN);
        event_destroy(task);
        array_tally_free(&tally);
    } else {
        error_set(err,
                  clusters.count == 0 ? "%s is no array that is known"
                                      : "several clusters have an array %s",
                  array_id);
    }
    strings_free(&clusters);
    return list;
}
