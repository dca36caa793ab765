#include "daemon/inspect/explain.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/array.h"
#include "common/model/cause.h"
#include "common/model/snapshot.h"
#include "daemon/message/alert.h"
#include "daemon/message/event_json.h"
#include "daemon/message/job_title.h"
#include "daemon/message/message.h"
#include "daemon/store/arrays.h"
#include "daemon/store/cursors.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/events.h"
#include "daemon/store/incidents.h"
#include "daemon/store/jobs.h"
#include "daemon/store/meta.h"
#include "daemon/store/watches.h"
#include "daemon/store/workflows.h"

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

/* The context of a callback that adds the store's rows to the JSON `list`. */
struct collection {
    struct store *store;
    json_t *list;
    const void *wanted;
    const char *owner;
    struct map *tellers; /* see teller_of */
};

static bool may_see(const char *owner, const struct snapshot *job)
{
    return !owner || text_equal(job->user, owner);
}

struct event explain_event_for(const char *owner, const struct event *event)
{
    struct event shown = *event;

    if (owner && text_equal(event->snapshot.user, owner))
        shown.fact_access = FACTS_ALL;
    return shown;
}

json_t *explain_delivery(const struct delivery_report *delivery)
{
    return json_pack(
        "{so so so so so so sI sI sb sb sb sb sb}", "message", line_to_json(delivery->message),
        "destination", line_to_json(delivery->destination), "route", line_to_json(delivery->route),
        "fate", line_to_json(delivery->fate), "answer", line_to_json(delivery->answer),
        "answered_at", time_to_json(delivery->answered_at), "attempts",
        (json_int_t)delivery->attempts, "shared_with", (json_int_t)MAX(delivery->shared_with, 0),
        "grouped", delivery->is_grouped, "quiet_hours", delivery->delay == DELAY_QUIET_HOURS,
        "postponed", delivery->delay == DELAY_RETRY && !delivery->message, "only_counted",
        delivery->is_counted, "awaits_workflow", delivery->awaits_workflow);
}

static void teller_cb(void *teller, const struct delivery_report *delivery)
{
    *(json_t **)teller = explain_delivery(delivery);
}

/* The delivery of the event whose words name a folded one, or NULL. All of an array's tasks share
 * one, which is large, so it is read once. */
static json_t *teller_of(const struct collection *job, const struct delivery_report *folded)
{
    struct hash128 key = hash128_printf("%" PRId64 " %s", folded->told_by, folded->destination);
    json_t **teller = map_get(job->tellers, MAP_KEY(key), sizeof(*teller));
    struct event *event = *teller ? NULL : events_load(job->store, folded->told_by);

    if (!event)
        return *teller;

    bool is_visible = may_see(job->owner, &event->snapshot);
    struct event shown = explain_event_for(job->owner, event);
    char *summary = is_visible ? alert_summary(&shown, false) : xstrdup("another job's end");

    deliveries_report(job->store, folded->told_by, folded->destination, teller_cb, teller);
    json_set_text(*teller, "id", is_visible ? hash128_hex(&event->id).text : NULL);
    json_set_text(*teller, "event", is_visible ? event_kinds[event->kind].name : NULL);
    json_object_set_new(*teller, "summary", line_to_json(summary));
    free(summary);
    event_destroy(event);
    return *teller;
}

/* Why an event that is queued may not have been tried yet, or NULL. The caller frees it. */
static char *why_held_up(const struct collection *job, const char *destination)
{
    struct destination_state state = destinations_load(job->store, destination);
    const char *condition = state.blocked ? "blocked" : "failing";

    if (!state.configured)
        return xstrdup("The destination was removed from the settings.");
    if (!state.blocked && state.failures == 0)
        return NULL;
    /* The destination's last answer may name another owner. */
    if (job->owner)
        return xasprintf("The destination is %s.", condition);
    return xasprintf("The destination is %s: %s. %s", condition, state.answer, state.remedy);
}

static void delivery_cb(void *context, const struct delivery_report *delivery)
{
    const struct collection *deliveries = context;
    bool is_queued = text_equal(delivery->fate, FATE_QUEUED);
    char *why = is_queued ? why_held_up(deliveries, delivery->destination) : NULL;
    json_t *object = explain_delivery(delivery);
    json_t *teller = delivery->told_by == UNKNOWN ? NULL : teller_of(deliveries, delivery);

    if (teller) {
        json_object_set(object, "told_by", teller);
        json_object_set(object, "only_counted", json_object_get(teller, "only_counted"));
    }
    json_object_set_new(object, "held_up", line_to_json(why));
    json_array_append_new(deliveries->list, object);
    free(why);
}

static json_t *reasons_to_json(const char *skipped)
{
    json_t *reasons = json_array();

    for (struct span rest = span_of(skipped); rest.start;) {
        struct span reason = span_split(&rest, '\n');
        char *line = xstrndup(reason.start, span_length(reason));

        json_array_append_new(reasons, joined_lines_to_json(line));
        free(line);
    }
    return reasons;
}

/* What an incident has to do with the event, or null. */
static json_t *incident_note_of(struct store *store, const struct event *event)
{
    struct shared_failure failure;

    if (!shared_failure_of(event, &failure))
        return json_null();

    struct outbreaks outbreaks = incidents_outbreaks(store, event->cluster);
    struct strings nodes = incidents_nodes_blamed_by(store, &failure);
    struct buffer note = {0};

    if (outbreaks_find(&outbreaks, &failure)) {
        buffer_add(&note, "It is part of an incident: other people's jobs were hit too.");
        for (size_t i = 0; i < nodes.count; i++)
            buffer_printf(&note, " So the node_suspect that it raised for %s was withdrawn.",
                          nodes.items[i]);
    }

    json_t *json = line_to_json(buffer_text(&note));

    buffer_free(&note);
    strings_free(&nodes);
    free(outbreaks.items);
    return json;
}

static void event_cb(void *context, const struct stored_event *stored)
{
    const struct collection *events = context;

    /* Slurm reuses job ids, so an event with this id may be another owner's. */
    if (!may_see(events->owner, &stored->event.snapshot))
        return;

    struct event shown = explain_event_for(events->owner, &stored->event);
    json_t *event = event_to_json(&shown, false);
    struct collection deliveries = {events->store, json_array(), NULL, events->owner,
                                    events->tellers};

    deliveries_report(events->store, stored->event.sequence, NULL, delivery_cb, &deliveries);
    json_object_set_new(event, "why_none",
                        joined_lines_to_json(stored->is_told ? NULL : stored->skipped));
    json_object_set_new(event, "skipped",
                        joined_lines_to_json(stored->is_told ? stored->skipped : NULL));
    json_object_set_new(event, "routing_reasons", reasons_to_json(stored->skipped));
    json_object_set_new(event, "cause_name", line_to_json(cause_of(&stored->event).name.text));
    json_object_set_new(event, "incident_note", incident_note_of(events->store, &stored->event));
    json_object_set_new(event, "deliveries", deliveries.list);
    json_array_append_new(events->list, event);
}

/* The latest summary of a failed step's run, unless it is older than the failure. */
static void add_run_summary(struct collection *events, const struct seen_job *job)
{
    struct store *store = events->store;
    int64_t workflow = workflows_find(store, job->cluster, &job->snapshot);

    if (workflow == UNKNOWN)
        return;

    struct strings texts = {0};
    int64_t failure =
        events_latest_of_job(store, job->cluster, job->snapshot.job_id, STEP_FAILURES);
    int64_t latest = workflows_load(store, workflow, &texts).summary;
    struct event *summary =
        failure != UNKNOWN && latest > failure ? events_load(store, latest) : NULL;

    if (summary)
        event_cb(events, &(struct stored_event){.event = *summary, .is_told = true});
    event_destroy(summary);
    strings_free(&texts);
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

static void job_cb(void *context, const struct seen_job *job, const char *file)
{
    const struct collection *jobs = context;

    if (!is_named(&job->snapshot, jobs->wanted) || !may_see(jobs->owner, &job->snapshot))
        return;
    struct collection events = {jobs->store, json_array(), NULL, jobs->owner, jobs->tellers};
    json_t *timeline = json_array();
    char *title = job_title_with_sample(&job->snapshot);

    jobs_timeline(jobs->store, job, step_cb, timeline);
    events_of_job(jobs->store, job, event_cb, &events);
    add_run_summary(&events, job);
    json_array_append_new(jobs->list,
                          json_pack("{so sb so so so so so}", "title", line_to_json(title), "held",
                                    snapshot_is_held(&job->snapshot), "label",
                                    line_to_json(snapshot_label(&job->snapshot).text), "job",
                                    job_to_json(job), "file", line_to_json(file), "timeline",
                                    timeline, "events", events.list));
    free(title);
}

json_t *explain_job(struct store *store, const char *label, const char *owner)
{
    struct label_parts parts;
    struct map tellers = {0};
    struct collection jobs = {store, json_array(), &parts, owner, &tellers};

    if (split_label(label, &parts))
        jobs_with_id(store, parts.id.text, job_cb, &jobs);
    MAP_EACH (json_t *, teller, &tellers)
        json_decref(*teller);
    map_free(&tellers);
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

json_t *explain_unknown(struct store *store, const char *label, bool running, const char *owner)
{
    struct label_parts parts;
    struct collection reasons = {store, json_array(), parts.id.text, .owner = owner};
    int64_t retention_ms = meta_get_number(store, META_RETENTION_MS, 0);

    split_label(label, &parts);
    if (!running)
        json_add_line(reasons.list, "The daemon is not running.");
    if (owner)
        json_add_line(reasons.list,
                      "It is not a job of %s, or has not been seen yet: that can take a minute.",
                      owner);
    else
        watches_each(store, watch_cb, &reasons);
    if (parts.separator)
        json_add_line(reasons.list, "Its captures have no JobId line, and so no array or "
                                    "component id: ask by the plain job id.");
    json_add_line(reasons.list, "It ended more than %s ago, and retention has removed it.",
                  duration_label(retention_ms / SECOND_MS).text);
    return reasons.list;
}

static struct strings clusters_of_array(struct store *store, const char *array_id,
                                        const char *owner)
{
    struct strings all = arrays_clusters(store, array_id);
    struct strings visible = {0};

    for (size_t i = 0; i < all.count; i++) {
        struct seen_job *task = owner ? arrays_any_task(store, all.items[i], array_id) : NULL;

        if (!owner || (task && may_see(owner, &task->snapshot)))
            strings_add(&visible, all.items[i]);
        seen_job_destroy(task);
    }
    strings_free(&all);
    return visible;
}

char *explain_failed_tasks(struct store *store, const char *array_id, const char *owner,
                           struct error *err)
{
    struct strings clusters = clusters_of_array(store, array_id, owner);
    char *list = NULL;

    if (clusters.count == 1) {
        struct array_tally tally = arrays_tally(store, clusters.items[0], array_id);
        struct seen_job *task = arrays_any_task(store, clusters.items[0], array_id);

        list = array_tally_to_resubmit(&tally, task ? task->snapshot.array_throttle : UNKNOWN);
        if (!*list) {
            error_set(err, "array %s has no task to run again", array_id);
            text_replace(&list, NULL);
        }
        seen_job_destroy(task);
        array_tally_free(&tally);
    } else {
        error_set(err,
                  clusters.count == 0 ? "%s is not a known array"
                                      : "several clusters have an array %s",
                  array_id);
    }
    strings_free(&clusters);
    return list;
}

struct progress_search {
    const char *owner;
    int64_t kinds; /* the kinds of event that end the job or array */
    struct job_progress progress;
};

static void end_cb(void *context, const struct stored_event *stored)
{
    struct progress_search *search = context;

    const struct event *event = &stored->event;

    if (!event_kind_in(event->kind, search->kinds) || !may_see(search->owner, &event->snapshot))
        return;

    const struct array_outcome *tasks = event->tasks;
    struct event shown = explain_event_for(search->owner, event);

    text_replace(&search->progress.end, alert_summary(&shown, false));
    if (tasks)
        search->progress.has_completed =
            tasks->failed + tasks->cancelled + tasks->unseen == 0 && tasks->continued <= 0;
    else
        search->progress.has_completed = event->kind == EVENT_COMPLETED;
}

struct job_progress explain_progress(struct store *store, const char *label, const char *owner)
{
    struct progress_search search = {.owner = owner};
    struct label_parts parts;
    struct seen_job *job =
        split_label(label, &parts)
            ? jobs_find_of_owner(store, owner, parts.id.text, parts.separator, parts.part)
            : NULL;

    /* A task that has not started is in its array's own record. */
    if (!job && parts.separator == '_' &&
        (job = jobs_find_of_owner(store, owner, parts.id.text, 0, 0)) &&
        !is_named(&job->snapshot, &parts)) {
        seen_job_destroy(job);
        job = NULL;
    }
    if (!job)
        return search.progress;

    bool is_array = !parts.separator && text_equal(job->snapshot.array_job_id, parts.id.text);

    search.progress.is_known = true;
    search.kinds = is_array ? EVENT_BIT(EVENT_ARRAY_FINISHED) : EVENTS_ENDS;
    if (slurm_state_find(job->snapshot.state)->class == STATE_ENDED) {
        events_of_job(store, job, end_cb, &search);
        if (!search.progress.end && !is_array)
            search.progress.end = xstrdup(job->snapshot.state);
    }
    seen_job_destroy(job);
    return search.progress;
}
