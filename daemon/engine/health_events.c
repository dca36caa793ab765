#include "daemon/engine/health_events.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/deliver/fault.h"
#include "daemon/inspect/health.h"
#include "daemon/store/events.h"
#include "daemon/store/faults.h"

/* A disk that is nearly full may have room for a moment. */
#define ALARM_CALM_MS (10 * SECOND_MS)

/* The subject's first problem, or NULL. A watch may have a destination's name. */
static const json_t *find_problem(const json_t *status, const char *subject)
{
    const json_t *finding;
    size_t index;

    json_array_foreach (json_object_get(status, "findings"), index, finding)
        if (flag_member(finding, "is_problem") && !health_is_of_watch(finding) &&
            text_equal(text_member(finding, "subject"), subject))
            return finding;
    return NULL;
}

static bool has_lasted(const struct health_events *events, const json_t *finding, int64_t now_ms)
{
    const int64_t *found_ms = map_find(&events->found_ms, span_of(text_member(finding, "subject")));
    int64_t patience_ms = health_patience_ms(finding);

    return found_ms && patience_ms != UNKNOWN && now_ms - *found_ms >= patience_ms;
}

static struct event_text describe(struct cycle *cycle, const json_t *finding, const char *cause)
{
    struct event_text text = {text_member(finding, "summary"),
                              .hints = text_member(finding, "remedy")};

    if (cause)
        text.path_hint = cycle_printf(cycle, "Cause: %s.", cause);
    if (!text.hints)
        text.hints = "Run jobherald status to see more.";
    return text;
}

static void end_fault(struct cycle *cycle, const char *subject)
{
    const char *news;

    if (text_equal(subject, HEALTH_OF_STATE)) {
        news = "the database is being saved again";
    } else if (text_equal(subject, HEALTH_OF_SETTINGS)) {
        news = "the settings load again";
    } else if (settings_find_destination(cycle->settings, subject)) {
        news = cycle_printf(cycle, "destination %s is healthy again", subject);
    } else {
        faults_close(cycle->store, subject, EVENT_UNHEALTHY);
        return;
    }
    fault_end(cycle, EVENT_UNHEALTHY, NULL, subject, news);
}

/* Once the store works, it learns of the alarm, so that it can end the fault like any other. */
static void record_alarm(const struct health_events *events, struct cycle *cycle)
{
    const struct event *event = alarm_event(events->alarm);

    if (!event_ids_claim(cycle->store, &event->id))
        return;
    events_add(cycle->store, event, false, "posted directly, because no queue could be saved");
    fault_record(cycle, event, events->alarm_ms);
}

void health_events_raise(struct health_events *events, struct cycle *cycle, const json_t *status)
{
    const json_t *finding;
    size_t index;

    if (!status)
        return;
    if (events->alarm)
        record_alarm(events, cycle);
    json_array_foreach (json_object_get(status, "findings"), index, finding) {
        const char *subject = text_member(finding, "subject");

        if (has_lasted(events, finding, cycle->now_ms) && !text_equal(subject, HEALTH_OF_STATE))
            fault_begin(cycle, EVENT_UNHEALTHY, NULL, subject,
                        describe(cycle, finding, text_member(finding, "cause")));
    }

    struct strings open = faults_subjects(cycle->store, EVENT_UNHEALTHY);

    for (size_t i = 0; i < open.count; i++) {
        bool has_alarm = events->alarm && text_equal(open.items[i], HEALTH_OF_STATE);

        if (!has_alarm && !find_problem(status, open.items[i]))
            end_fault(cycle, open.items[i]);
    }
    strings_free(&open);
}

static void note_findings(struct health_events *events, const json_t *status, int64_t now_ms)
{
    struct map earlier = events->found_ms;
    const json_t *finding;
    size_t index;

    events->found_ms = (struct map){0};
    json_array_foreach (json_object_get(status, "findings"), index, finding) {
        struct span subject = span_of(text_member(finding, "subject"));
        const int64_t *since_ms = map_find(&earlier, subject);

        if (health_patience_ms(finding) != UNKNOWN)
            *(int64_t *)map_get(&events->found_ms, subject, sizeof(int64_t)) =
                since_ms ? *since_ms : now_ms;
    }
    map_free(&earlier);
}

void health_events_end_cycle(struct health_events *events, struct cycle *cycle,
                             const json_t *status, const struct error *failure, struct waker waker)
{
    const json_t *finding = find_problem(status, HEALTH_OF_STATE);

    note_findings(events, status, cycle->now_ms);
    if (finding)
        events->alarm_ends_ms = cycle->now_ms + ALARM_CALM_MS;
    if (finding && !events->alarm && has_lasted(events, finding, cycle->now_ms)) {
        struct event_text text = describe(cycle, finding, failure ? failure->text : NULL);
        struct event event = fault_event(cycle, EVENT_UNHEALTHY, NULL, HEALTH_OF_STATE, text);

        events->alarm = alarm_create(&event);
        events->alarm_ms = cycle->now_ms;
        cycle_error(cycle, "%s. %s", text.summary, text.hints);
    }
    if (events->alarm && cycle->now_ms >= events->alarm_ends_ms) {
        alarm_destroy(events->alarm);
        events->alarm = NULL;
    }
    if (events->alarm)
        alarm_send(events->alarm, cycle, waker);
}

void health_events_free(struct health_events *events)
{
    alarm_destroy(events->alarm);
    map_free(&events->found_ms);
}
