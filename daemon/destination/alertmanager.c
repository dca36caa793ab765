/* Prometheus Alertmanager, API v2. An alert's labels are its identity, so they hold only what any
 * two daemons that raise the event agree on. All else is an annotation. */
#include "common/base/calendar.h"
#include "common/base/text.h"
#include "daemon/destination/http_service.h"
#include "daemon/message/alert.h"

enum {
    MAX_LABEL_BYTES = 200
};

static void set_text(json_t *object, const char *name, const char *text, size_t max_bytes)
{
    if (!text || !*text)
        return;

    char *harmless = text_harmless(text, max_bytes);

    json_object_set_new(object, name, json_string(harmless));
    free(harmless);
}

static json_t *labels_of(const struct event *event, bool minimal)
{
    static const char *const severities[] = {
        [TONE_GOOD] = "info",
        [TONE_NEUTRAL] = "info",
        [TONE_WARNING] = "warning",
        [TONE_BAD] = "error",
    };
    const struct snapshot *job = &event->snapshot;
    json_t *labels =
        json_pack("{s:s+, s:s, s:s, s:s}", "alertname", "jobherald_", event_kinds[event->kind].name,
                  "event", event_kinds[event->kind].name, "event_id", hash128_hex(&event->id).text,
                  "severity", severities[event_kinds[event->kind].tone]);

    set_text(labels, "cluster", event->cluster, MAX_LABEL_BYTES);
    set_text(labels, "job_id", job->job_id, MAX_LABEL_BYTES);
    set_text(labels, "user", job->user, MAX_LABEL_BYTES);
    set_text(labels, "account", job->account, MAX_LABEL_BYTES);
    /* One daemon may see a requeued job waiting in several partitions, another running in one. */
    if (event->kind != EVENT_REQUEUED)
        set_text(labels, "partition", job->partition, MAX_LABEL_BYTES);
    set_text(labels, "subject", event_subject(event, minimal), MAX_LABEL_BYTES);
    return labels;
}

static json_t *annotations_of(const struct event *event, bool minimal)
{
    struct message message = alert_compose(event, minimal);
    char *text = message_text(&message, false);
    struct span description = span_of(text);

    span_split(&description, '\n');
    description = span_trim(description);

    json_t *annotations = json_pack("{s:s, s:s%}", "summary", line_text(&message.title),
                                    "description", description.start, span_length(description));

    set_text(annotations, "nodes", event->snapshot.nodes, MESSAGE_MAX_LINE_BYTES);
    free(text);
    message_free(&message);
    return annotations;
}

static struct request render(const struct post *post)
{
    bool minimal = post->destination->detail == DETAIL_MINIMAL;
    /* Alerts are states, and events are not: each stays long enough to be routed, then ends. */
    int64_t end = post->now + post->destination->firing_for_ms / SECOND_MS;
    json_t *alerts = json_array();

    for (size_t i = 0; i < post->events->count; i++) {
        const struct event *event = post->events->items[i];
        int64_t start = event->observed_at > 0 ? MIN(event->observed_at, post->now) : post->now;

        json_array_append_new(alerts,
                              json_pack("{s:o, s:o, s:s, s:s}", "labels", labels_of(event, minimal),
                                        "annotations", annotations_of(event, minimal), "startsAt",
                                        utc_label(start).text, "endsAt", utc_label(end).text));
    }
    return request_of_json(post->destination->url, alerts);
}

static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = http_judge_unless_page(destination, response, now);

    if (response->status == 404 || response->status == 405 || response->status == 410)
        answer.remedy = "Check that the URL is Alertmanager's, and ends in /api/v2/alerts.";
    return answer;
}

const struct destination_type alertmanager_type = {
    .rules = {"alertmanager", GROUPING_NONE, HTTP_KEYS "firing_for", .required = "url",
              .default_path = "/api/v2/alerts", .own_urls = "*/api/v2/alerts",
              .url_is_public = true},
    .max_events = 100,
    .transport = &http_transport,
    .render = render,
    .judge = judge,
    .resends = true,
};
