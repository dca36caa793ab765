#include "daemon/inspect/metrics.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/json.h"
#include "common/base/text.h"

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
    {"unheard_failures_total", "Failures that were routed to nobody, by reason.", NULL,
     "unheard_failures", AS_EACH_MEMBER, "reason"},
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
    {"watch_unusable_files", "Files in a watch that are not captures.", "watch", "unusable_files",
     AS_NUMBER, NULL},
    {"watch_unreadable_files", "Files and subdirectories in a watch that cannot be read.", "watch",
     "unreadable_files", AS_NUMBER, NULL},
};

/* Counters with a sample for each series in `ends`. */
static const struct end_metric {
    const char *name;
    const char *help;
    const char *member;
} end_metrics[] = {
    {"jobs_ended_total", "Jobs that ended.", "jobs"},
    {"lost_cpu_seconds_total", "CPU time that failed jobs held.", "lost_cpu_seconds"},
    {"lost_gpu_seconds_total", "GPU time that failed jobs held.", "lost_gpu_seconds"},
    {"jobs_withdrawn_total", "Ended jobs that then ran again, or were given another end.",
     "withdrawn_jobs"},
    {"lost_cpu_withdrawn_seconds_total", "The lost CPU time of withdrawn jobs.",
     "withdrawn_lost_cpu_seconds"},
    {"lost_gpu_withdrawn_seconds_total", "The lost GPU time of withdrawn jobs.",
     "withdrawn_lost_gpu_seconds"},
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

static void add_heading(struct buffer *out, const char *name, const char *help)
{
    buffer_printf(out, "# HELP jobherald_%s %s\n# TYPE jobherald_%s %s\n", name, help, name,
                  strstr(name, "_total") ? "counter" : "gauge");
}

static void add_end_samples(struct buffer *out, const struct end_metric *metric, const json_t *ends)
{
    static const char *const names[] = {"cluster", "partition", "outcome", "cause"};
    const json_t *series;
    size_t index;

    add_heading(out, metric->name, metric->help);
    json_array_foreach (ends, index, series) {
        int64_t value = number_member(series, metric->member);
        struct buffer labels = {0};

        if (value == UNKNOWN)
            continue;
        for (size_t i = 0; i < ARRAY_SIZE(names); i++)
            add_label(&labels, names[i], text_member(series, names[i]));
        buffer_printf(out, "jobherald_%s{%s} %" PRId64 "\n", metric->name, buffer_text(&labels),
                      value);
        buffer_free(&labels);
    }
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

        add_heading(&out, metric->name, metric->help);
        if (!metric->label)
            add_samples(&out, metric, status, now);
        for (size_t i = 0; metric->label && i < json_array_size(list); i++)
            add_samples(&out, metric, json_array_get(list, i), now);
    }
    for (size_t i = 0; i < ARRAY_SIZE(end_metrics); i++)
        add_end_samples(&out, &end_metrics[i], json_object_get(status, "ends"));
    return buffer_take(&out);
}
