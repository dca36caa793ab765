#include "daemon/inspect/status.h"

#include <inttypes.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/store/cursors.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/jobs.h"
#include "daemon/store/meta.h"
#include "daemon/store/mutes.h"
#include "daemon/store/watches.h"

enum {
    FILE_PROBLEMS_SHOWN = 10,
    MISSED_HEARTBEATS = 3,
};

struct gathering {
    struct store *store;
    int64_t now;
    json_t *problems; /* each reason that the whole is not healthy */
    json_t *watches;
    json_t *destinations;
    size_t watches_done;
};

static void file_problem_cb(void *list, const char *path, const char *problem)
{
    json_array_append_new(
        list, json_pack("{so so}", "path", line_to_json(path), "problem", line_to_json(problem)));
}

static void watch_cb(void *context, const struct watch_status *watch)
{
    const struct gathering *gathering = context;
    json_t *files = json_array();

    cursors_with_problems(gathering->store, watch->source, "", FILE_PROBLEMS_SHOWN, file_problem_cb,
                          files);
    if (watch->problem)
        json_add_line(gathering->problems, "watch %s: %s", watch->name, watch->problem);
    else if (watch->stale)
        json_add_line(gathering->problems, "watch %s is stale", watch->name);
    json_array_append_new(
        gathering->watches,
        json_pack("{so so sb ss sf sb sI sI sI so sb so so}", "name", line_to_json(watch->name),
                  "directory", line_to_json(watch->directory), "healthy",
                  !watch->problem && !watch->stale, "method",
                  watch->inotify ? "inotify" : "polling", "poll_interval_seconds",
                  (double)watch->poll_interval_ms / 1000, "caught_up", watch->caught_up == 1,
                  "files", (json_int_t)watch->files, "unusable_files",
                  (json_int_t)watch->unusable_files, "unreadable_files",
                  (json_int_t)watch->unreadable_files, "last_capture_at",
                  time_to_json(watch->last_capture_at), "stale", watch->stale == 1, "problem",
                  line_to_json(watch->problem), "file_problems", files));
}

static json_t *totals_of(struct store *store, const char *destination)
{
    static const char *const counters[] = {FATE_SENT, FATE_GIVEN_UP, FATE_DROPPED, FATE_PASSED_ON};
    json_t *totals = json_object();

    for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
        json_object_set_new(totals, counters[i],
                            json_integer(counters_get(store, counters[i], destination)));
    return totals;
}

static void add_destination(const struct gathering *gathering, const char *name)
{
    struct store *store = gathering->store;
    struct destination_state state = destinations_load(store, name);
    /* The end of this second, so that what became due in it counts. */
    int64_t now_ms = (gathering->now + 1) * SECOND_MS + meta_queue_clock_lead_ms(store);
    struct queue_size queue = deliveries_queue_size(store, name, now_ms);
    /* What is owed includes the tasks that wait for a summary, which a queue's size leaves out. */
    int64_t queued = state.configured ? queue.queued : deliveries_count_owed(store, name);
    int64_t due_since =
        queue.due == 0 ? UNKNOWN : gathering->now - (now_ms - 1 - queue.due_since_ms) / SECOND_MS;
    /* A few full mailboxes are no fault, as long as other mail is taken. */
    bool defers_all =
        state.accepted_at < gathering->now - HOUR && messages_defer_several(store, name);
    bool failing = queue.due > 0 && (state.failures > 0 || defers_all);
    bool losing = state.losses > 0 && state.given_up_at >= gathering->now - DAY;
    const char *condition = "ok";

    if (!state.configured)
        condition = "removed";
    else if (state.blocked)
        condition = "blocked";
    else if (failing)
        condition = "retrying";
    else if (losing)
        condition = "losing alerts";
    /* A removed destination is shown while it has a queue, and for a day after it gave up alerts.
     */
    if (!state.configured && queued == 0 && state.given_up_at < gathering->now - DAY)
        return;
    if (!state.configured && queued > 0)
        json_add_line(gathering->problems,
                      "destination %s is not in the settings, but has %" PRId64 " queued: "
                      "put it back, or run jobherald queue drop",
                      name, queued);
    if (state.configured && (state.blocked || failing || losing))
        json_add_line(gathering->problems, "destination %s is %s: %s", name, condition,
                      state.answer[0] ? state.answer : "see the log");
    json_array_append_new(
        gathering->destinations,
        json_pack("{so ss ss so so so so so so so so so so}", "name", line_to_json(name), "type",
                  state.type, "state", condition, "queued", number_to_json(queued), "due",
                  number_to_json(queue.due), "oldest_queued_at", time_to_json(due_since),
                  "last_answer", line_to_json(state.answer), "remedy", line_to_json(state.remedy),
                  "last_answer_at", time_to_json(state.answered_at), "last_accepted_at",
                  time_to_json(state.accepted_at), "last_given_up_at",
                  time_to_json(state.given_up_at), "failed_posts",
                  json_integer(counters_get(store, COUNTER_FAILED_POSTS, name)), "deliveries",
                  totals_of(store, name)));
}

static void mute_cb(void *list, const struct stored_mute *mute)
{
    json_array_append_new(
        list, json_pack("{so so so so so so so}", "name", line_to_json(mute->name), "until",
                        time_to_json(mute->until), "starts", time_to_json(mute->starts), "id",
                        number_to_json(mute->keys ? span_number(span_of(mute->name)) : UNKNOWN),
                        "keys", mute->keys ? json_loads(mute->keys, 0, NULL) : json_null(),
                        "set_by", line_to_json(mute->set_by), "why", line_to_json(mute->why)));
}

static json_t *event_totals(struct store *store)
{
    json_t *totals = json_object();

    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (event_kinds[kind].group != GROUP_UNROUTED)
            json_object_set_new(
                totals, event_kinds[kind].name,
                json_integer(counters_get(store, COUNTER_EVENTS, event_kinds[kind].name)));
    return totals;
}

json_t *status_gather(struct store *store, bool running, int64_t now)
{
    struct gathering gathering = {store, now, .problems = json_array(), .watches = json_array(),
                                  .destinations = json_array()};
    json_t *mutes = json_array();
    int64_t heartbeat_at = meta_get_number(store, META_HEARTBEAT_AT, UNKNOWN);
    char *reload_error = meta_get_text(store, META_RELOAD_ERROR);
    struct strings names = destinations_names(store);

    if (!running)
        json_add_line(gathering.problems, "the daemon is not running");
    else if (now - heartbeat_at > (int64_t)MISSED_HEARTBEATS * HEARTBEAT_SECONDS)
        json_add_line(gathering.problems,
                      "the daemon has saved nothing for %s: it hangs, or its "
                      "disk is full",
                      duration_label(now - heartbeat_at).text);
    if (reload_error)
        json_add_line(gathering.problems, "the last reload failed: %s", reload_error);
    watches_each(store, watch_cb, &gathering);
    for (size_t i = 0; i < names.count; i++)
        add_destination(&gathering, names.items[i]);
    mutes_each(store, now, mute_cb, mutes);

    json_t *status = json_pack(
        "{sb so sb so so so so so so so so}", "healthy", json_array_size(gathering.problems) == 0,
        "problems", gathering.problems, "running", running, "pid",
        number_to_json(running ? meta_get_number(store, META_PID, UNKNOWN) : UNKNOWN), "started_at",
        time_to_json(meta_get_number(store, META_STARTED_AT, UNKNOWN)), "heartbeat_at",
        time_to_json(heartbeat_at), "reload_error", line_to_json(reload_error), "watches",
        gathering.watches, "destinations", gathering.destinations, "mutes", mutes, "events",
        event_totals(store));

    strings_free(&names);
    free(reload_error);
    return status;
}

static void warning_cb(void *context, const struct watch_status *watch)
{
    struct gathering *gathering = context;
    struct end_evidence evidence = {0};

    if (watch->files > 0 && watch->caught_up)
        evidence = jobs_end_evidence(gathering->store, watch->source, gathering->now);
    json_object_set_new(json_array_get(gathering->watches, gathering->watches_done++), "warning",
                        line_to_json(end_evidence_warning(&evidence)));
}

void status_add_details(struct store *store, json_t *status, int64_t now)
{
    watches_each(store, warning_cb,
                 &(struct gathering){store, now, .watches = json_object_get(status, "watches")});

    const json_t *destinations = json_object_get(status, "destinations");
    json_t *destination;
    size_t index;

    json_array_foreach (destinations, index, destination) {
        const char *name = text_member(destination, "name");

        json_object_set_new(destination, "owed",
                            number_to_json(deliveries_count_owed(store, name)));
        json_object_set_new(destination, "retriable",
                            number_to_json(messages_count_given_up(store, name, 0)));
    }
}

/* How a member of the status becomes a metric's value. */
enum metric_form {
    AS_NUMBER,
    AS_FLAG,
    AS_TIME,
    AS_AGE, /* seconds since that time; 0 if there is none */
    AS_IS_NULL,
    AS_IS_BLOCKED,
    AS_EACH_MEMBER, /* one sample for each member of an object, labelled `each` */
};

/* The metrics' names are a promise to users: add new ones, and change none. */
static const struct metric {
    const char *name;
    const char *help;
    const char *label; /* "watch" or "destination": one sample each. NULL: one in all */
    const char *member;
    enum metric_form form;
    const char *each;
} metrics[] = {
    {"healthy", "1 if jobherald status would exit with 0.", NULL, "healthy", AS_FLAG, NULL},
    {"heartbeat_timestamp_seconds", "When the daemon last saved a sign of life.", NULL,
     "heartbeat_at", AS_TIME, NULL},
    {"last_reload_successful", "0 while the last reload has failed.", NULL, "reload_error",
     AS_IS_NULL, NULL},
    {"events_total", "Events raised, by kind.", NULL, "events", AS_EACH_MEMBER, "event"},
    {"deliveries_total", "Events that have left a destination's queue, by outcome.", "destination",
     "deliveries", AS_EACH_MEMBER, "outcome"},
    {"failed_posts_total", "Requests that a destination did not accept.", "destination",
     "failed_posts", AS_NUMBER, NULL},
    {"queue_length", "Events that are due, and wait for a destination.", "destination", "due",
     AS_NUMBER, NULL},
    {"queue_oldest_age_seconds", "How long the oldest of them has waited.", "destination",
     "oldest_queued_at", AS_AGE, NULL},
    {"destination_blocked", "1 while a destination refuses every message.", "destination", "state",
     AS_IS_BLOCKED, NULL},
    {"watch_healthy", "1 while a watch is readable and not stale.", "watch", "healthy", AS_FLAG,
     NULL},
    {"watch_last_capture_timestamp_seconds", "When the newest capture was written.", "watch",
     "last_capture_at", AS_TIME, NULL},
    {"watch_files", "Files in a watch.", "watch", "files", AS_NUMBER, NULL},
    {"watch_unusable_files", "Files in a watch that are no capture.", "watch", "unusable_files",
     AS_NUMBER, NULL},
    {"watch_unreadable_files", "Files and subdirectories in a watch that cannot be read.", "watch",
     "unreadable_files", AS_NUMBER, NULL},
};

static int64_t read_value(const struct metric *metric, const json_t *object, int64_t now)
{
    int64_t moment;

    switch (metric->form) {
    case AS_FLAG:
        return flag_member(object, metric->member);
    case AS_TIME:
        return time_member(object, metric->member);
    case AS_AGE:
        moment = time_member(object, metric->member);
        return moment == UNKNOWN ? 0 : MAX(now - moment, 0);
    case AS_IS_NULL:
        return text_member(object, metric->member) == NULL;
    case AS_IS_BLOCKED:
        return text_equal(text_member(object, metric->member), "blocked");
    default:
        return number_member(object, metric->member);
    }
}

static void add_label(struct buffer *labels, const char *name, const char *value)
{
    buffer_printf_item(labels, ",", "%s=\"", name);
    for (; value && *value; value++)
        buffer_printf(labels, "%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value);
    buffer_add(labels, "\"");
}

static void add_sample(struct buffer *out, const struct metric *metric, const json_t *object,
                       const char *each, int64_t value)
{
    struct buffer labels = {0};

    if (value == UNKNOWN)
        return;
    if (metric->label)
        add_label(&labels, metric->label, text_member(object, "name"));
    if (each)
        add_label(&labels, metric->each, each);
    buffer_printf(out, "jobherald_%s%s%s%s %" PRId64 "\n", metric->name, labels.length ? "{" : "",
                  buffer_text(&labels), labels.length ? "}" : "", value);
    buffer_free(&labels);
}

static void add_samples(struct buffer *out, const struct metric *metric, json_t *object,
                        int64_t now)
{
    const char *name;
    json_t *value;

    if (metric->form != AS_EACH_MEMBER) {
        add_sample(out, metric, object, NULL, read_value(metric, object, now));
        return;
    }
    json_object_foreach (json_object_get(object, metric->member), name, value)
        add_sample(out, metric, object, name, json_integer_value(value));
}

char *metrics_text(json_t *status, int64_t now)
{
    struct buffer out = {0};

    buffer_add(&out, "# HELP jobherald_build_info The version that runs.\n"
                     "# TYPE jobherald_build_info gauge\n"
                     "jobherald_build_info{version=\"" JOBHERALD_VERSION "\"} 1\n");
    for (const struct metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics); metric++) {
        bool is_of_watches = text_equal(metric->label, "watch");
        json_t *list = json_object_get(status, is_of_watches ? "watches" : "destinations");

        buffer_printf(&out, "# HELP jobherald_%s %s\n# TYPE jobherald_%s %s\n", metric->name,
                      metric->help, metric->name,
                      strstr(metric->name, "_total") ? "counter" : "gauge");
        if (!metric->label)
            add_samples(&out, metric, status, now);
        for (size_t i = 0; metric->label && i < json_array_size(list); i++)
            add_samples(&out, metric, json_array_get(list, i), now);
    }
    return buffer_take(&out);
}
