#include "daemon/message/alert.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "daemon/message/array_summary.h"
#include "daemon/message/hints.h"
#include "daemon/message/message.h"

enum {
    MAX_LONG_FACT_BYTES = 200,
    MAX_SUMMARY_BYTES = 300,
};

char *alert_summary(const struct event *event, bool minimal)
{
    if (!event_has_job(event))
        return text_harmless(event->text.summary ? event->text.summary
                                                 : event_kinds[event->kind].name,
                             MAX_SUMMARY_BYTES);

    const struct snapshot *job = &event->snapshot;
    struct cause cause = cause_of(event);
    struct label id = short_label(snapshot_label(job).text, MAX_NAME_BYTES);
    struct buffer out = {0};

    struct label title = job_title(job);

    if (!minimal && title.text[0])
        buffer_printf(&out, "%s (%s)", title.text, id.text);
    else
        buffer_printf(&out, "%s %s", event->tasks ? "array" : "job", id.text);
    if (event->tasks)
        array_summary_add_counts(&out, event);
    else
        buffer_printf(&out, " %s", cause.phrase);
    return buffer_take(&out);
}

static void add_fact(struct buffer *facts, const char *prefix, const char *text, size_t max_bytes)
{
    if (!text || !*text)
        return;

    char *harmless = text_harmless(text, max_bytes);

    buffer_printf_item(facts, FACT_SEPARATOR, "%s%s", prefix, harmless);
    free(harmless);
}

static void add_gpus(struct buffer *facts, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const char *type = job->gpu_type ? job->gpu_type : event->job.known_gpu_type;
    const char *index = job->gpu_index ? job->gpu_index : event->job.known_gpu_index;

    if (job->gpus <= 0)
        return;
    buffer_separate(facts, FACT_SEPARATOR);
    if (*type)
        buffer_printf(facts, "%" PRId64 " x %s GPU", job->gpus,
                      short_label(type, MAX_WORD_BYTES).text);
    else
        buffer_printf(facts, "%" PRId64 " GPU%s", job->gpus, text_plural(job->gpus));
    /* Each node numbers its own. */
    if (*index && job->node_count <= 1)
        buffer_printf(facts, " (%s)", short_label(index, MAX_WORD_BYTES).text);
}

/* Those that model/fields.def gives a label. */
static void add_fields(struct buffer *facts, const struct snapshot *job, bool minimal)
{
    for (size_t i = 0; i < snapshot_fields.count; i++) {
        const struct field_display *display = &snapshot_displays[i];
        const void *member = field_in(&snapshot_fields.items[i], job);

        if (!display->label || (minimal && display->hidden_by_minimal))
            continue;
        if (snapshot_fields.items[i].type == FIELD_TEXT)
            add_fact(facts, display->label, *(const char *const *)member,
                     display->is_long ? MAX_LONG_FACT_BYTES : MAX_WORD_BYTES);
        else if (*(const int64_t *)member != UNKNOWN)
            add_fact(facts, display->label, label_printf("%" PRId64, *(const int64_t *)member).text,
                     MAX_WORD_BYTES);
    }
}

static void add_facts(struct message *message, const struct event *event, const struct cause *cause,
                      bool minimal)
{
    const struct snapshot *job = &event->snapshot;
    struct buffer facts = {0};

    /* The title has the log's cause in its place. */
    if (cause->from_log && (job->exit_code > 0 || job->signal > 0))
        buffer_printf(&facts, "%s %" PRId64, job->exit_code > 0 ? "exit" : "signal",
                      job->exit_code > 0 ? job->exit_code : job->signal);
    add_fields(&facts, job, minimal);
    add_gpus(&facts, event);
    if (job->cpus > 0)
        buffer_printf_item(&facts, FACT_SEPARATOR, "%" PRId64 " CPU%s", job->cpus,
                           text_plural(job->cpus));

    add_fact(&facts, "cluster ", named_cluster(event), MAX_WORD_BYTES);
    if (facts.length > 0)
        line_add(&message->facts, "%s", buffer_text(&facts));
    buffer_free(&facts);
}

static void add_places(struct message *message, const struct snapshot *job,
                       const struct cause *cause)
{
    const char *in = useful_path(job, job->std_in);
    const char *out = useful_path(job, job->std_out);
    const char *err = useful_path(job, job->std_err);
    const char *doubt = job->log_is_guess == 1 ? ", probably" : "";

    if (!runs_the_script(job) || (cause->no_log && !cause->files_unopened))
        return;
    if (in && cause->files_unopened)
        line_add(&message->places, "Input file: %s", in);
    if (out)
        line_add(&message->places, "%s%s: %s", cause->no_log ? "Output file" : "Log", doubt, out);
    if (err && !text_equal(err, out))
        line_add(&message->places, "%s%s: %s", cause->no_log ? "Error file" : "Errors", doubt, err);

    char *diagnosed = job->log_cause ? snapshot_default_log(job) : NULL;

    if (diagnosed)
        line_add(&message->places, "Log: %s", diagnosed);
    free(diagnosed);
}

/* `written` is Slurm's own text, for a time in a format that we cannot read. */
static char *time_line(const char *verb, int64_t civil, const char *written,
                       const struct snapshot *job)
{
    if (civil == UNKNOWN && !written)
        return NULL;

    struct label time =
        civil != UNKNOWN ? civil_label(civil) : short_label(written, MAX_WORD_BYTES);

    return xasprintf("%s %s%s", verb, time.text, zone_suffix(job).text);
}

static char *footer_of(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    char *footer = NULL;

    if (event_kind_in(event->kind, EVENTS_ENDS | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS)))
        footer = time_line("Ended", job->end_time, job->ended_at, job);
    else if (event->kind == EVENT_STARTED)
        footer = time_line("Started", job->start_time, job->started_at, job);
    if (footer)
        return footer;
    return time_line(event->kind == EVENT_VANISHED ? "Last seen" : "Seen", job->sample.captured_at,
                     NULL, job);
}

static void add_job(struct message *message, const struct event *event, bool minimal)
{
    struct cause cause = cause_of(event);

    add_facts(message, event, &cause, minimal);
    hints_compose(&message->hints, event, &cause);
    if (event->shows_log_line && event->snapshot.log_line)
        line_add(&message->places, "From the log: %s", event->snapshot.log_line);
    if (!minimal)
        add_places(message, &event->snapshot, &cause);
    message->footer = footer_of(event);
}

static void add_subject(struct message *message, const struct event *event, bool minimal)
{
    if (named_cluster(event))
        line_add(&message->facts, "cluster %s", short_label(event->cluster, MAX_WORD_BYTES).text);
    if (event->text.path_hint && *event->text.path_hint && !minimal)
        line_add(&message->hints, "%s", event->text.path_hint);
    line_add_each(&message->hints, event->text.hints);
    if (event->observed_at > 0)
        message->footer = xasprintf("Seen %s UTC", civil_label(event->observed_at).text);
}

struct message alert_compose(const struct event *event, bool minimal)
{
    char *summary = alert_summary(event, minimal);
    struct message message = {
        .tone = event_kinds[event->kind].tone,
        .title = xasprintf("%s: %s", event_kinds[event->kind].heading, summary),
    };

    free(summary);
    if (event->tasks) {
        add_facts(&message, event, &(struct cause){0}, minimal);
        array_summary_compose(&message, event, minimal);
    } else if (event_has_job(event))
        add_job(&message, event, minimal);
    else
        add_subject(&message, event, minimal);
    site_lines_add(&message, &event, 1);
    if (event->text.passed_on)
        line_add(&message.hints, "Sent here because its owner could not be reached by %s.",
                 event->text.passed_on);
    return message;
}
