#include "daemon/deliver/fault.h"

#include <inttypes.h>

#include "daemon/deliver/enqueue.h"
#include "daemon/route/health_routes.h"
#include "daemon/route/route.h"
#include "daemon/store/events.h"
#include "daemon/store/faults.h"

/* The fault's start is in milliseconds, because two can begin within one second. */
static struct label fault_label(enum event_kind kind, int64_t started_ms)
{
    return label_printf("%s %" PRId64, event_kinds[kind].name, started_ms);
}

static struct event health_event(const struct cycle *cycle, enum event_kind kind,
                                 const char *cluster, const char *subject, struct label fault_name,
                                 struct event_text text)
{
    struct event event = event_of_subject(kind, cluster, subject, fault_name.text);

    event.observed_at = cycle->now;
    event.text = text;
    event.subject_is_path = cluster && strchr(subject, '/');
    return event;
}

struct event fault_event(const struct cycle *cycle, enum event_kind kind, const char *cluster,
                         const char *subject, struct event_text text)
{
    return health_event(cycle, kind, cluster, subject, fault_label(kind, cycle->now_ms), text);
}

static struct fault_audience audience_of(const struct cycle *cycle, const struct event *event)
{
    struct router router = {cycle->settings, cycle->now, .command_mutes = cycle->command_mutes};

    return route_fault_audience(&router, event);
}

void fault_record(struct cycle *cycle, const struct event *event, int64_t started_ms)
{
    struct fault_audience audience = audience_of(cycle, event);

    faults_open(cycle->store, event->subject, event->kind, started_ms, audience.channel,
                audience.is_muted);
}

static bool has_outlasted_its_mute(const struct cycle *cycle, const struct event *event)
{
    return faults_is_muted(cycle->store, event->subject, event->kind) &&
           !audience_of(cycle, event).is_muted;
}

void fault_begin(struct cycle *cycle, enum event_kind kind, const char *cluster,
                 const char *subject, struct event_text text)
{
    struct event event = fault_event(cycle, kind, cluster, subject, text);
    int64_t started_ms = faults_started_ms(cycle->store, subject, kind);

    if (started_ms == UNKNOWN)
        started_ms = cycle->now_ms;
    else if (!has_outlasted_its_mute(cycle, &event))
        return;
    fault_record(cycle, &event, started_ms);
    if (event_ids_claim(cycle->store, &event.id))
        enqueue_event(cycle, &event);
    cycle_error(cycle, "%s. %s%s%s", text.summary, text.path_hint ? text.path_hint : "",
                text.path_hint ? " " : "", text.hints);
}

void fault_end(struct cycle *cycle, enum event_kind kind, const char *cluster, const char *subject,
               const char *summary)
{
    int64_t started_ms = faults_started_ms(cycle->store, subject, kind);

    if (started_ms == UNKNOWN)
        return;
    summary = cycle_printf(cycle, "%s after %s", summary,
                           duration_label((cycle->now_ms - started_ms) / SECOND_MS).text);

    struct event event =
        health_event(cycle, EVENT_RECOVERED, cluster, subject, fault_label(kind, started_ms),
                     (struct event_text){.summary = summary});
    char *channel = faults_channel(cycle->store, subject, kind);

    faults_close(cycle->store, subject, kind);
    if (event_ids_claim(cycle->store, &event.id))
        enqueue_recovery(cycle, &event, channel);
    free(channel);
    cycle_note(cycle, "%s", summary);
}
